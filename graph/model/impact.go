package model

import (
	"context"

	"github.com/downwind-data/downwind/impact"
)

// Impact is the GraphQL type of that name. It is worked out when a field first needs it,
// since a request for a later page may need only the answer that its cursor pinned.
type Impact struct {
	view   View
	origin string
}

func (v View) newImpact(origin string, window *Window) (*Impact, error) {
	v, err := v.during(window)
	return &Impact{view: v, origin: origin}, err
}

func field[T any](ctx context.Context, i *Impact, get func(*impact.Impact) T) (value T, err error) {
	answer, err := i.view.impact(ctx, i.origin)
	if err == nil {
		value = get(answer)
	}
	return value, err
}

// Verdict resolves the field.
func (i *Impact) Verdict(ctx context.Context) (string, error) {
	return field(ctx, i, func(a *impact.Impact) string { return string(a.Verdict) })
}

// Reason resolves the field.
func (i *Impact) Reason(ctx context.Context) (string, error) {
	return field(ctx, i, func(a *impact.Impact) string { return a.Reason })
}

// Coverage resolves the field.
func (i *Impact) Coverage(ctx context.Context) (*Coverage, error) {
	return field(ctx, i, func(a *impact.Impact) *Coverage { return newCoverage(a.Gaps) })
}

// Window resolves the field.
func (i *Impact) Window() *Span { return newSpan(i.view.window.Span) }

// Consumers resolves the field.
func (i *Impact) Consumers(ctx context.Context, first *int, after *string, filter *ConsumerFilter, orderBy ConsumerOrder) (*ConsumerConnection, error) {
	if err := filter.check(); err != nil {
		return nil, err
	}
	return i.consumers(ctx, first, after, []any{"consumers", i.origin, valueOf(filter), orderBy}, func(_ View, all []*impact.Consumer) []*impact.Consumer {
		return orderBy.sort(filter.apply(all))
	})
}

// consumers cuts a page from those that pick chooses.
func (i *Impact) consumers(ctx context.Context, first *int, after *string, key []any, pick func(View, []*impact.Consumer) []*impact.Consumer) (*ConsumerConnection, error) {
	batch := &pathBatch{}
	p, err := paginate(i.view, first, after, key, func(v View) (_ []*impact.Consumer, err error) {
		if batch.answer, err = v.impact(ctx, i.origin); err != nil {
			return nil, err
		}
		return pick(v, batch.answer.Consumers), nil
	})
	batch.view, batch.consumers = p.View, p.items
	return &ConsumerConnection{Nodes: convert(p.items, batch.newConsumer), TotalCount: p.total, PageInfo: p.info}, err
}

// UnobservedPrincipals resolves the field.
func (i *Impact) UnobservedPrincipals(ctx context.Context, first *int, after *string) (*UnobservedPrincipalConnection, error) {
	return i.view.unobserved(first, after, i.origin, func(v View) ([]*impact.UnobservedPrincipal, error) {
		return field(ctx, &Impact{v, i.origin}, (*impact.Impact).Unobserved)
	})
}

func newCoverage(gaps []impact.Gap) *Coverage {
	return &Coverage{Complete: len(gaps) == 0, Gaps: convert(gaps, func(g impact.Gap) *CoverageGap {
		return &CoverageGap{Code: string(g.Code), Message: g.Message, Blocking: g.Code.Blocking()}
	})}
}

func newSpan(s impact.Span) *Span { return &Span{Since: s.Since.Time(), Until: s.Until.Time()} }

func certainty(certain bool) string {
	if certain {
		return "CERTAIN"
	}
	return "POSSIBLE"
}
