package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type Status struct{ view View }

func (Queries) Status(ctx context.Context) (*Status, error) { return &Status{viewOf(ctx)}, nil }

func (s *Status) Sources(ctx context.Context) ([]*SourceStatus, error) {
	sources, err := s.view.request.backend.Sources(ctx)
	return lists.Map(sources, func(source status.Source) *SourceStatus {
		shown := &SourceStatus{
			Name: source.Name, Kind: source.Kind, Warehouse: conv.Optional(source.Warehouse), LastError: conv.Optional(source.LastError),
			LastAttempt: conv.Optional(source.LastAttempt.UTC()), LastSuccess: conv.Optional(source.LastSuccess.UTC()),
			NewestRecord: conv.Optional(source.Newest.UTC()), Notes: []string{}, Problems: []*SourceProblem{},
			NextAttempt: source.NextAttempt, Removed: source.Removed,
			Stored: int(source.Stored), Duplicate: int(source.Duplicate), Skipped: int(source.Skipped), Rejected: int(source.Rejected),
		}
		for _, p := range source.Problems {
			shown.Problems = append(shown.Problems, &SourceProblem{Kind: string(p.Kind), At: p.At, File: conv.Optional(p.File),
				Records: int(p.Records), Messages: p.Messages, Advice: advice(source, p)})
			if p.Kind != status.Failed {
				shown.Notes = append(shown.Notes, p.Messages...)
			}
		}
		if !source.Newest.IsZero() && !source.Removed {
			shown.LagSeconds = new(int(max(0, s.view.request.now.Sub(source.Newest)/time.Second)))
		}
		return shown
	}), err
}

func advice(s status.Source, p status.Problem) string {
	switch {
	case p.File != "" && p.Kind == status.Warned:
		return "If the warning applies, do as it says and ingest the file again."
	case p.File != "":
		return "Mend the file or export it again, and ingest it under the same name. Its sound records are stored already."
	case p.Kind == status.Warned:
		return "If the warning applies, do as it says. It goes with the next reading that does not give it."
	case p.Kind == status.Rejected && s.Live:
		return "These records are not pulled again. Mend what writes them, and export and ingest any that matter."
	case p.Kind == status.Rejected:
		return "Mend the sender, and send the events again."
	case s.Live:
		return "Run `downwind status --check` to try its connection and grants. The next pull goes on from where this one stopped."
	}
	return "Remove the cause, and send or ingest the records again."
}

func (s *Status) Warehouses() []*WarehouseStatus {
	return lists.Map(s.view.graph.Warehouses(), func(w *impact.Warehouse) *WarehouseStatus {
		covered := w.Covered()
		shown := &WarehouseStatus{Namespace: w.Namespace, Executions: int(w.Executions), DaysCovered: w.Stated.Days(),
			Covered: coveredSpans(w.Stated, false), Holes: []*report.Span{}, Agreement: newAgreement(w.Agreement)}
		for i, span := range covered {
			shown.Covered = append(shown.Covered, coveredSpans(w.Stated.Missing(span), true)...)
			if i > 0 {
				shown.Holes = append(shown.Holes, &report.Span{Since: covered[i-1].Until.Time(), Until: span.Since.Time()})
			}
		}
		slices.SortFunc(shown.Covered, func(a, b *CoveredSpan) int { return cmp.Compare(a.Since.UnixMicro(), b.Since.UnixMicro()) })
		return shown
	})
}

func newAgreement(a impact.Agreement) *Agreement {
	const shown = 20
	if a.Compared == 0 {
		return nil
	}
	agreed, commonest := a.Compared-len(a.Disputed), a.Commonest()
	return &Agreement{Statements: a.Compared, Agreed: agreed, Share: float64(agreed) / float64(a.Compared),
		Disagreements: lists.Map(commonest[:min(len(commonest), shown)], func(d *impact.CommonDisagreement) *Disagreement {
			return &Disagreement{Kind: string(d.Kind), Subject: conv.Optional(d.Subject), Statements: d.Statements, QueryCount: int(d.Runs), SQL: d.SQL}
		})}
}

func coveredSpans(spans impact.Spans, assumed bool) []*CoveredSpan {
	return lists.Map(spans, func(s impact.Span) *CoveredSpan {
		return &CoveredSpan{Since: s.Since.Time(), Until: s.Until.Time(), Assumed: assumed}
	})
}

func (s *Status) UnparsedStatements(first *int, after *string) (*UnparsedStatementConnection, error) {
	p, err := paginate(s.view, first, after, []any{"unparsed"}, func(v View) ([]impact.Unparsed, error) { return v.graph.Unparsed(), nil })
	return &UnparsedStatementConnection{Nodes: pointers(p.items), TotalCount: p.total, PageInfo: p.info}, err
}

func (s *Status) Twins(first *int, after *string) (*TwinConnection, error) {
	p, err := paginate(s.view, first, after, []any{"twins"}, func(v View) ([]impact.Twin, error) { return v.graph.Twins(), nil })
	nodes := lists.Map(p.items, func(t impact.Twin) *Twin {
		return &Twin{Dataset: p.newDataset(t.Dataset), Other: p.newDataset(t.Other), Alias: t.Alias()}
	})
	return &TwinConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}
