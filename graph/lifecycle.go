package graph

import (
	"context"
	"sync"

	"github.com/downwind-data/downwind/graph/model"
)

func (resolver) Deprecation(ctx context.Context, name string, namespace *string) (*model.Deprecation, error) {
	return ask(ctx, func(v model.View) (*model.Deprecation, error) { return v.Deprecation(name, namespace) })
}

func (resolver) Deprecations(ctx context.Context, first *int, after *string) (*model.DeprecationConnection, error) {
	return ask(ctx, func(v model.View) (*model.DeprecationConnection, error) { return v.Deprecations(first, after) })
}

func (resolver) Restatements(ctx context.Context, name, namespace *string, first *int, after *string) (*model.RestatementConnection, error) {
	return ask(ctx, func(v model.View) (*model.RestatementConnection, error) {
		return v.Restatements(name, namespace, first, after)
	})
}

func (resolver) PreviewRestatement(ctx context.Context, input model.RestateInput) (*model.Restatement, error) {
	input.Author = authorOf(ctx, input.Author)
	return ask(ctx, func(v model.View) (*model.Restatement, error) { return v.PreviewRestatement(input) })
}

// deciding keeps two mutations from each being checked against a journal that lacks the other.
var deciding sync.Mutex

func decide[Input, T any](ctx context.Context, backend Backend, input Input,
	mutation func(model.View, context.Context, model.Recorder, Input) (*T, error)) (*T, error) {
	deciding.Lock()
	defer deciding.Unlock()
	return change(ctx, backend, func(v model.View) (*T, error) { return mutation(v, ctx, backend, input) })
}

func (r resolver) Deprecate(ctx context.Context, input model.DeprecateInput) (*model.Deprecation, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.Deprecate)
}

func (r resolver) ExtendDeprecation(ctx context.Context, input model.ExtendDeprecationInput) (*model.Deprecation, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.ExtendDeprecation)
}

func (r resolver) GrantException(ctx context.Context, input model.GrantExceptionInput) (*model.Deprecation, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.GrantException)
}

func (r resolver) OverrideRemoval(ctx context.Context, input model.OverrideRemovalInput) (*model.Deprecation, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.OverrideRemoval)
}

func (r resolver) CancelDeprecation(ctx context.Context, input model.CancelDeprecationInput) (*model.DeprecationDecision, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.CancelDeprecation)
}

func (r resolver) Restate(ctx context.Context, input model.RestateInput) (*model.Restatement, error) {
	input.Author = authorOf(ctx, input.Author)
	return decide(ctx, r.backend, input, model.View.Restate)
}
