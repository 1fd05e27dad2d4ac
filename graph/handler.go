// Package graph serves the GraphQL API that schema.graphqls describes.
package graph

//go:generate go tool gqlgen generate

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/99designs/gqlgen/graphql/handler"
	"github.com/99designs/gqlgen/graphql/handler/extension"
	"github.com/99designs/gqlgen/graphql/handler/lru"
	"github.com/99designs/gqlgen/graphql/handler/transport"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/downwind-data/downwind/graph/generated"
	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/impact"
)

const (
	cachedDocuments = 256
	// maxTokens bounds a document, and so the parser's recursion.
	maxTokens = 50_000
)

// Source is a source's health.
type Source = model.Source

// Backend is what the API is served from.
type Backend interface {
	model.Snapshots
	model.Recorder
	model.Reports
	Sources(ctx context.Context) ([]Source, error)
	// NoticeDays is the notice that a breaking change to a contract needs, or 0 for the default.
	NoticeDays() int
}

// NewHandler serves GraphQL by POST and GET. GET refuses mutations.
func NewHandler(backend Backend) http.Handler {
	server := handler.New(generated.NewExecutableSchema(generated.Config{Resolvers: resolver{backend}}))
	server.AddTransport(transport.GET{})
	server.AddTransport(transport.POST{})
	server.SetQueryCache(lru.New[*ast.QueryDocument](cachedDocuments))
	server.SetParserTokenLimit(maxTokens)
	server.Use(extension.Introspection{})
	server.SetErrorPresenter(presentError)
	server.SetRecoverFunc(func(_ context.Context, cause any) error {
		slog.Error("a GraphQL field panicked", "cause", cause, "stack", string(debug.Stack()))
		return fmt.Errorf("internal error: %v", cause)
	})
	server.AroundOperations(func(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
		ctx = impact.ShareCounts(ctx)
		return next(context.WithValue(ctx, requestKey{}, model.NewRequest(ctx, backend, time.Now())))
	})
	return server
}

// presentError gives every error a code.
func presentError(ctx context.Context, err error) *gqlerror.Error {
	presented := graphql.DefaultErrorPresenter(ctx, err)
	if presented.Extensions == nil {
		presented.Extensions = map[string]any{}
	}
	code := model.CodeInternal
	if refusal, ok := errors.AsType[*model.Error](err); ok {
		code = refusal.Code
	} else if name, ok := errors.AsType[*impact.NameError](err); ok {
		if code = model.CodeNotFound; name.Ambiguous {
			code = model.CodeAmbiguous
		}
		presented.Extensions["candidates"] = name.Candidates
	} else if field := graphql.GetFieldContext(ctx); field == nil || field.Args == nil && len(field.Field.Arguments) > 0 {
		// The request, or a field's arguments, could not be read.
		code = model.CodeBadInput
	}
	if _, has := presented.Extensions["code"]; !has {
		presented.Extensions["code"] = code
	}
	return presented
}
