package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/store"
)

// Source is a source's health, with the warehouse that it is configured for, if any.
type Source struct {
	Name, Warehouse string
	store.Health
}

// Status is the GraphQL type of that name.
type Status struct {
	view    View
	sources func(context.Context) ([]Source, error)
}

// Status resolves Query.status.
func (v View) Status(sources func(context.Context) ([]Source, error)) *Status {
	return &Status{view: v, sources: sources}
}

// Sources resolves the field.
func (s *Status) Sources(ctx context.Context) ([]*SourceStatus, error) {
	sources, err := s.sources(ctx)
	return convert(sources, func(source Source) *SourceStatus {
		status := &SourceStatus{
			Name: source.Name, Kind: source.Kind, Warehouse: optional(source.Warehouse), LastError: optional(source.LastError),
			LastAttempt: optional(source.LastAttempt.UTC()), LastSuccess: optional(source.LastSuccess.UTC()),
			NewestRecord: optional(source.Newest.UTC()), Notes: append([]string{}, source.Notes...),
			Stored: int(source.Stored), Duplicate: int(source.Duplicate), Skipped: int(source.Skipped), Rejected: int(source.Rejected),
		}
		if !source.Newest.IsZero() {
			status.LagSeconds = new(int(max(0, s.view.request.now.Sub(source.Newest)/time.Second)))
		}
		return status
	}), err
}

// Warehouses resolves the field.
func (s *Status) Warehouses() []*WarehouseStatus {
	return convert(s.view.graph.Warehouses(), func(w *impact.Warehouse) *WarehouseStatus {
		covered := w.Covered()
		status := &WarehouseStatus{Namespace: w.Namespace, Executions: int(w.Executions), DaysCovered: covered.Days(),
			Covered: coveredSpans(w.Stated, false), Holes: []*Span{}}
		for i, span := range covered {
			status.Covered = append(status.Covered, coveredSpans(w.Stated.Missing(span), true)...)
			if i > 0 {
				status.Holes = append(status.Holes, newSpan(impact.Span{Since: covered[i-1].Until, Until: span.Since}))
			}
		}
		slices.SortFunc(status.Covered, func(a, b *CoveredSpan) int { return cmp.Compare(a.Since.UnixMicro(), b.Since.UnixMicro()) })
		return status
	})
}

func coveredSpans(spans impact.Spans, assumed bool) []*CoveredSpan {
	return convert(spans, func(s impact.Span) *CoveredSpan {
		return &CoveredSpan{Since: s.Since.Time(), Until: s.Until.Time(), Assumed: assumed}
	})
}

// UnparsedStatements resolves the field.
func (s *Status) UnparsedStatements(first *int, after *string) (*UnparsedStatementConnection, error) {
	p, err := paginate(s.view, first, after, []any{"unparsed"}, func(v View) ([]impact.Unparsed, error) { return v.graph.Unparsed(), nil })
	nodes := convert(p.items, func(u impact.Unparsed) *UnparsedStatement {
		return &UnparsedStatement{Namespace: u.Namespace, SQL: u.SQL, Reason: u.Reason, QueryCount: int(u.Runs)}
	})
	return &UnparsedStatementConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

// Twins resolves the field.
func (s *Status) Twins(first *int, after *string) (*TwinConnection, error) {
	p, err := paginate(s.view, first, after, []any{"twins"}, func(v View) ([]impact.Twin, error) { return v.graph.Twins(), nil })
	nodes := convert(p.items, func(t impact.Twin) *Twin {
		return &Twin{Dataset: p.newDataset(t.Dataset), Other: p.newDataset(t.Other), Alias: t.Alias()}
	})
	return &TwinConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}
