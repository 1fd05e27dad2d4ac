package model

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/report"
)

func everyDataset(*impact.Dataset) bool { return true }

// Accounts resolves Query.accounts.
func (v View) Accounts(ctx context.Context, window *Window, first *int, after *string) (*AccountConnection, error) {
	v, err := v.during(window)
	if err != nil {
		return nil, err
	}
	return accountsOf(paginate(v, first, after, []any{"accounts"}, func(v View) ([]report.Account, error) {
		survey, err := usage.New(ctx, v.graph, v.window)
		return convert(survey.Accounts(everyDataset), report.NewAccount), err
	}))
}

func accountsOf(p page[report.Account], err error) (*AccountConnection, error) {
	return &AccountConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(a report.Account) *Account {
		return &Account{Principal: keptPrincipal(a.Principal), Workloads: a.Workloads, QueryCount: int(a.QueryCount),
			UnresolvedQueryCount: int(a.UnresolvedQueryCount), UnresolvedShare: a.UnresolvedShare,
			Attributions: convert(a.Attributions, func(c AttributionCount) *AttributionCount { return &c })}
	})}, err
}

// UnusedColumns resolves Query.unusedColumns.
func (v View) UnusedColumns(window *Window, namespace *string, first *int, after *string) (*UnusedColumnsConnection, error) {
	v, err := v.during(window)
	if err != nil {
		return nil, err
	}
	return unusedOf(paginate(v, first, after, []any{"unused", valueOf(namespace)}, func(v View) ([]report.UnusedColumns, error) {
		return report.FindUnused(v.graph, valueOf(namespace), v.window, everyDataset), nil
	}))
}

func unusedOf(p page[report.UnusedColumns], err error) (*UnusedColumnsConnection, error) {
	return &UnusedColumnsConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(u report.UnusedColumns) *UnusedColumns {
		return &UnusedColumns{Dataset: u.Dataset, Namespace: u.Namespace, Columns: u.Columns, Verdict: u.Verdict,
			Window: new(Span(u.Window)), DaysCovered: u.DaysCovered, Coverage: keptCoverage(u.Coverage)}
	})}, err
}

// Usage resolves the field.
func (d *Dataset) Usage(ctx context.Context, window *Window) (*DatasetUsage, error) {
	v, err := d.view.during(window)
	if err != nil {
		return nil, err
	}
	reads, err := v.graph.ReadsOf(ctx, impact.Place{Dataset: d.dataset}, v.window.Span)
	tally, _ := usage.TallyOf(reads, v.window.Span, func(other *impact.Dataset) bool { return other == d.dataset })
	return new(report.NewDatasetUsage(v.graph, d.dataset, tally, v.window)), err
}

// Reads resolves the field.
func (c *Column) Reads(ctx context.Context, window *Window, first *int, after *string) (*DayOfReadsConnection, error) {
	v, err := c.view.during(window)
	if err != nil {
		return nil, err
	}
	p, err := paginate(v, first, after, []any{"reads", c.ID()}, func(v View) ([]impact.DayOfReads, error) {
		place, err := v.find(c.ID())
		if err != nil {
			return nil, err
		}
		return v.graph.ReadsByDay(ctx, place, v.window.Span)
	})
	return &DayOfReadsConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(d impact.DayOfReads) *DayOfReads {
		return &DayOfReads{Day: d.Day.Time(), Principal: newPrincipal(d.Principal), QueryCount: int(d.Runs), Upkeep: d.Upkeep}
	})}, err
}
