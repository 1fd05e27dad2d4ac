package graph

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/99designs/gqlgen/graphql"
	"github.com/vektah/gqlparser/v2/ast"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/server/queue"
)

const (
	defaultCost = 1_000_000
	defaultTime = time.Minute
	// A question is expensive once it has spent this fraction of the limit.
	expensiveFraction   = 20
	defaultExpensive    = 2
	waitingPerExpensive = 3
	// atOnce bounds a question's root fields, and its resolvers, that run together. Each can be a walk of the whole graph.
	atOnce = 4
	// reportDiscount lets through the whole report of a large estate, which has no pages.
	reportDiscount = 4
)

// wholeEstate are the root fields that are expensive however little of them is selected.
var wholeEstate = map[string]bool{"report": true, "unusedColumns": true, "accounts": true}

var errTime = errors.New("the question's time is up")

// budget bounds the cost and the time of each question, and how many expensive ones run at once.
// Cost is counted as the answer is made. An estimate from the page sizes would refuse the commands'
// own questions, whose nested lists could be long and seldom are.
type budget struct {
	cost      int64
	time      time.Duration
	expensive *queue.Queue
}

func newBudget(limits config.Limits) *budget {
	b := &budget{cost: int64(cmp.Or(limits.QuestionCost, defaultCost)), time: cmp.Or(limits.QuestionTime, defaultTime)}
	running := cmp.Or(limits.ExpensiveQuestions, defaultExpensive)
	b.expensive = queue.New(running, running*waitingPerExpensive, b.time/2)
	return b
}

// meter is what one question has spent.
type meter struct {
	*budget
	ctx   context.Context
	stop  context.CancelCauseFunc
	spent *atomic.Int64
	// cheap is how much may be spent without a turn among the expensive.
	cheap            int64
	turn             sync.Once
	leave            func()
	arguments        map[*ast.Field]int64
	roots, resolvers chan struct{}
}

func (b *budget) meterOperation(ctx context.Context, next graphql.OperationHandler) graphql.ResponseHandler {
	e, operation := exchangeOf(ctx), graphql.GetOperationContext(ctx)
	m := &meter{budget: b, spent: &e.spent, cheap: b.cost / expensiveFraction, leave: func() {}, roots: make(chan struct{}, atOnce), resolvers: make(chan struct{}, atOnce)}
	if e.outcome.Mutation {
		// A 503 has the client send it again, which must not happen once it is recorded.
		m.cheap = b.cost
	}
	// gqlgen copies a variable for each field that takes it, before the meter sees the field.
	var total int64
	m.arguments, total = argumentCosts(operation)
	if total > b.cost {
		return graphql.OneShot(e.respond(b.tooCostly()))
	}
	ctx, release := context.WithTimeoutCause(ctx, b.time, errTime)
	m.ctx, m.stop = context.WithCancelCause(ctx)
	e.meter = m
	respond := next(m.ctx)
	return func(ctx context.Context) *graphql.Response {
		defer release()
		defer func() { m.leave() }()
		response := respond(ctx)
		if response != nil && len(response.Errors) == 0 {
			return response
		}
		if refused := m.whyStopped(); refused != nil {
			if e.outcome.Mutation {
				refused.message += ". What it had recorded by then stays: see the journal"
			}
			return e.respond(refused)
		}
		return response
	}
}

func (b *budget) tooCostly() *refusal {
	return refuse(http.StatusUnprocessableEntity, model.CodeTooCostly,
		"the question costs more than the limit of %d: give its lists a smaller `first`, or ask for less at a time", b.cost)
}

func (m *meter) whyStopped() *refusal {
	cause := context.Cause(m.ctx)
	if errors.Is(cause, errTime) {
		return refuse(http.StatusGatewayTimeout, model.CodeTimeout, "the question took longer than the limit of %s: ask for less at a time", m.time)
	}
	refused, _ := errors.AsType[*refusal](cause)
	return refused
}

// spend gives an error once the question is to stop.
func (m *meter) spend(cost int64) error {
	switch spent := m.spent.Add(cost); {
	case spent > m.cost && m.ctx.Err() == nil:
		m.stop(m.tooCostly())
	case spent > m.cheap:
		m.turn.Do(func() {
			if leave, err := m.expensive.Enter(m.ctx); err == nil {
				m.leave = leave
			} else {
				m.stop(refuse(http.StatusServiceUnavailable, model.CodeUnavailable, "too many expensive questions are waiting: ask again shortly"))
			}
		})
	}
	return m.ctx.Err()
}

func meterRootField(ctx context.Context, next graphql.RootResolver) graphql.Marshaler {
	m := exchangeOf(ctx).meter
	m.roots <- struct{}{}
	defer func() { <-m.roots }()
	return next(ctx)
}

func meterField(ctx context.Context, next graphql.Resolver) (any, error) {
	m, field := exchangeOf(ctx).meter, graphql.GetFieldContext(ctx)
	cost := 1 + textCost(field.Field.Alias)
	if len(field.Field.Arguments) > 0 {
		cost += m.arguments[field.Field.Field]
	}
	if field.Object == "Query" && wholeEstate[field.Field.Name] {
		cost += m.cost/expensiveFraction + 1
	}
	if field.IsMethod {
		// The field's own fields run after it returns, so nothing waits here for its own child.
		m.resolvers <- struct{}{}
		defer func() { <-m.resolvers }()
	}
	if err := m.spend(cost); err != nil {
		return nil, err
	}
	value, err := next(ctx)
	// This also checks what the resolver itself has added to the cost.
	cost = valueCost(value)
	if field.Object == "Report" && field.Field.Name == "json" {
		cost /= reportDiscount
	}
	if stopped := m.spend(cost); stopped != nil {
		return nil, stopped
	}
	return value, err
}
