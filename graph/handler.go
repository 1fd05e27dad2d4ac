// Package graph serves the GraphQL API that schema.graphqls describes.
package graph

//go:generate go tool gqlgen generate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"runtime/debug"
	"sync"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/server/auth"
)

type Backend = model.Backend

type resolvers struct{}

func (resolvers) Query() generated.QueryResolver       { return model.Queries{} }
func (resolvers) Mutation() generated.MutationResolver { return model.Mutations{} }

// NewHandler serves GraphQL to the process that has the store open, which may ask and record anything.
func NewHandler(backend Backend) http.Handler {
	handler := newHandler(backend, nil)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(auth.With(r.Context(), auth.Owner)))
	})
}

// NewLimitedHandler serves it to others, by POST and GET. GET refuses mutations, and POST allows them to an auth.Caller with admin.
func NewLimitedHandler(backend Backend, limits config.Limits) http.Handler {
	return newHandler(backend, newBudget(limits))
}

func newHandler(backend Backend, budget *budget) http.Handler {
	server := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: resolvers{}}))
	server.AddTransport(transport.GET{})
	server.AddTransport(transport.POST{})
	documents := newDocuments()
	server.SetQueryCache(documents)
	server.Use(documents)
	server.Use(extension.Introspection{})
	server.SetErrorPresenter(presentError)
	server.SetRecoverFunc(func(_ context.Context, cause any) error {
		slog.Error("a GraphQL field panicked", "cause", cause, "stack", string(debug.Stack()))
		return fmt.Errorf("internal error: %v", cause)
	})
	server.AroundResponses(finish)
	server.AroundOperations(authorize)
	if budget != nil {
		server.AroundOperations(budget.meterOperation)
		server.AroundRootFields(meterRootField)
		server.AroundFields(meterField)
	}
	server.AroundOperations(func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
		ctx = impact.ShareCounts(ctx)
		exchangeOf(ctx).request = newRequest(ctx, backend)
		return next(ctx)
	})
	server.AroundFields(resolveField(backend))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		outcome, _ := r.Context().Value(outcomeKey{}).(*Outcome)
		e := &exchange{response: w, outcome: cmp.Or(outcome, &Outcome{})}
		server.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), exchangeKey{}, e)))
	})
}

func newRequest(ctx context.Context, backend Backend) *model.Request {
	return model.NewRequest(ctx, backend, auth.Caller(ctx).Name, &exchangeOf(ctx).spent)
}

// mutating keeps two mutations from each being checked against a journal that lacks the other.
var mutating sync.Mutex

// resolveField gives the root fields of a query one snapshot. Each mutation gets its own, which holds what those before it recorded.
// It also makes null of a zero value other than false, where the schema allows null.
func resolveField(backend Backend) graphql.FieldMiddleware {
	return func(ctx context.Context, next graphql.Resolver) (value any, err error) {
		field := graphql.GetFieldContext(ctx)
		switch {
		case !field.IsResolver:
		case field.Object == "Mutation":
			mutating.Lock()
			defer mutating.Unlock()
			ctx, err = newRequest(ctx, backend).Attach(ctx)
		default:
			ctx, err = exchangeOf(ctx).request.Attach(ctx)
		}
		if err == nil {
			value, err = next(ctx)
		}
		if value == nil || value != false && !field.Field.Definition.Type.NonNull && reflect.ValueOf(value).IsZero() {
			return nil, err
		}
		return value, err
	}
}

func presentError(ctx context.Context, err error) *gqlerror.Error {
	if exchangeOf(ctx).errors.Add(1) > maxErrors {
		return nil
	}
	presented := graphql.DefaultErrorPresenter(ctx, err)
	code := model.CodeInternal
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		code = refusal.Code
	} else if _, ok := errors.AsType[impact.Refusal](err); ok {
		code = model.CodeBadInput
	} else if name, ok := errors.AsType[*impact.NameError](err); ok {
		code = model.CodeNotFound
		if name.Ambiguous {
			code = model.CodeAmbiguous
		}
		presented.Extensions = lists.Put(presented.Extensions, "candidates", any(name.Candidates))
	} else if field := graphql.GetFieldContext(ctx); field == nil || field.Args == nil && field.Field.Field != nil && len(field.Field.Arguments) > 0 {
		// The request, or a field's arguments, could not be read.
		code = model.CodeBadInput
	}
	lists.Ensure(&presented.Extensions, "code", func() any { return code })
	return presented
}
