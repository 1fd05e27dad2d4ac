package graph

import (
	"context"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/graph/model"
)

// resolver resolves the root fields. The types of package model resolve their own.
type resolver struct{ backend Backend }

func (r resolver) Query() generated.QueryResolver { return r }

type requestKey struct{}

// ask answers a root field from the request's snapshot.
func ask[T any](ctx context.Context, question func(model.View) (T, error)) (answer T, err error) {
	view, err := ctx.Value(requestKey{}).(*model.Request).View()
	if err != nil {
		return answer, err
	}
	return question(view)
}

func (resolver) Column(ctx context.Context, name string, namespace *string) (*model.Column, error) {
	return ask(ctx, func(v model.View) (*model.Column, error) { return v.Column(name, namespace) })
}

func (resolver) Dataset(ctx context.Context, name string, namespace *string) (*model.Dataset, error) {
	return ask(ctx, func(v model.View) (*model.Dataset, error) { return v.Dataset(name, namespace) })
}

func (resolver) Datasets(ctx context.Context, first *int, after, namespace, schema *string) (*model.DatasetConnection, error) {
	return ask(ctx, func(v model.View) (*model.DatasetConnection, error) {
		return v.Datasets(first, after, namespace, schema)
	})
}

func (resolver) UnobservedPrincipals(ctx context.Context, window *model.Window, first *int, after, namespace *string) (*model.UnobservedPrincipalConnection, error) {
	return ask(ctx, func(v model.View) (*model.UnobservedPrincipalConnection, error) {
		return v.UnobservedPrincipals(ctx, window, first, after, namespace)
	})
}

func (r resolver) Status(ctx context.Context) (*model.Status, error) {
	return ask(ctx, func(v model.View) (*model.Status, error) { return v.Status(r.backend.Sources), nil })
}
