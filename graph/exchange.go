package graph

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/server/auth"
)

// maxErrors bounds a response's errors. One wrong argument under a list is an error for every item.
const maxErrors = 100

// Outcome is what a log may say of a request. It has the schema's words, and none of the caller's.
type Outcome struct {
	Fields   string
	Mutation bool
	// Code is that of the first error.
	Code string
}

type (
	outcomeKey  struct{}
	exchangeKey struct{}
)

func WithOutcome(ctx context.Context, outcome *Outcome) context.Context {
	return context.WithValue(ctx, outcomeKey{}, outcome)
}

// exchange is one request, with its one operation.
type exchange struct {
	response      http.ResponseWriter
	outcome       *Outcome
	request       *model.Request
	meter         *meter
	errors, spent atomic.Int64
}

func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

// refusal is an error that stands for the whole answer.
type refusal struct {
	status        int
	code, message string
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status, code, fmt.Sprintf(format, args...)}
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) presented() *gqlerror.Error {
	return &gqlerror.Error{Message: r.message, Extensions: map[string]any{"code": r.code}}
}

// respond has no data, since part of an answer would look like all of it.
func (e *exchange) respond(r *refusal) *graphql.Response {
	if r.status == http.StatusServiceUnavailable {
		e.response.Header().Set("Retry-After", "1")
	}
	e.response.WriteHeader(r.status)
	e.outcome.Code = r.code
	return &graphql.Response{Errors: gqlerror.List{r.presented()}}
}

// finish drops the data if it has nulls that no error explains.
func finish(ctx context.Context, next graphql.ResponseHandler) *graphql.Response {
	e, response := exchangeOf(ctx), next(ctx)
	if response == nil || len(response.Errors) == 0 {
		return response
	}
	e.outcome.Code, _ = response.Errors[0].Extensions["code"].(string)
	if e.errors.Load() > maxErrors {
		response.Data = nil
		more := refusal{code: e.outcome.Code, message: fmt.Sprintf("there are more than these %d errors, so no data is given", maxErrors)}
		response.Errors = append(response.Errors, more.presented())
	}
	return response
}

// authorize holds every mutation, present and to come, to the scope admin.
func authorize(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	e, operation := exchangeOf(ctx), graphql.GetOperationContext(ctx)
	fields := graphql.CollectFields(operation, operation.Operation.SelectionSet, []string{"Query", "Mutation"})
	names := lists.Map(fields, func(field graphql.CollectedField) string { return field.Name })
	e.outcome.Fields, e.outcome.Mutation = strings.Join(lists.Distinct(names), ","), operation.Operation.Operation != ast.Query
	if err := auth.Caller(ctx).Need(auth.Admin); e.outcome.Mutation && err != nil {
		return graphql.OneShot(e.respond(refuse(http.StatusForbidden, model.CodeForbidden, "%v", err)))
	}
	return next(ctx)
}
