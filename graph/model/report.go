package model

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/store"
)

// These GraphQL types are plain data of other packages.
type (
	// Acknowledgement is the GraphQL type of that name.
	Acknowledgement = impact.Acknowledgement
	// Attribution is the GraphQL enum of that name.
	Attribution = impact.Attribution
	// AttributionCount is the GraphQL type of that name.
	AttributionCount = report.AttributionCount
	// DatasetUsage is the GraphQL type of that name.
	DatasetUsage = report.DatasetUsage
	// FindingRead is the GraphQL type of that name.
	FindingRead = report.Read
	// FindingState is the GraphQL enum of that name.
	FindingState = usage.State
	// ReportPeriod is the GraphQL type of that name.
	ReportPeriod = report.Period
	// TeamSummary is the GraphQL type of that name.
	TeamSummary = report.Team
)

// Reports gives what reports need besides a snapshot.
type Reports interface {
	// ReportZone is where a report's days begin.
	ReportZone() *time.Location
	// KeptReports lists those made on schedule, oldest first.
	KeptReports(ctx context.Context) ([]store.Report, error)
	// KeptReport is nil for an unknown id.
	KeptReport(ctx context.Context, id string) (*report.Report, error)
}

// Report is the GraphQL type of that name.
type Report struct {
	*report.Report

	view View
	key  string
	// in gives the same report as of the view that a cursor pinned.
	in func(View) (*report.Report, error)
}

// Report resolves Query.report.
func (v View) Report(ctx context.Context, reports Reports, window *Window, owner *string, upkeep *bool) (*Report, error) {
	period, zone := valueOf(window), reports.ReportZone()
	if period.Since == nil && period.Until == nil {
		week := report.LastFullWeek(v.request.now.In(zone))
		period = Window{&week.Since, &week.Until}
	} else if period.Since == nil {
		period.Since = new(period.Until.In(zone).AddDate(0, 0, -7))
	}
	v, err := v.during(&period)
	if err != nil {
		return nil, err
	}
	if err := v.checkOwner(valueOf(owner)); err != nil {
		return nil, err
	}
	var made sync.Map
	r := &Report{view: v, key: fmt.Sprintln(valueOf(owner), valueOf(upkeep)), in: func(v View) (*report.Report, error) {
		once, _ := made.LoadOrStore(v, sync.OnceValues(func() (*report.Report, error) {
			return report.Build(ctx, v.graph, report.Request{Window: v.window, Zone: zone, Owner: valueOf(owner), Upkeep: valueOf(upkeep)})
		}))
		return once.(func() (*report.Report, error))()
	}}
	r.Report, err = r.in(v)
	return r, err
}

func (v View) checkOwner(owner string) error {
	const shown = 10
	known := map[string]bool{}
	for _, d := range v.graph.Datasets("") {
		if owner == "" || report.IsOwner(owner, d.Owners) {
			return nil
		}
		for _, o := range d.Owners {
			known[o.Name] = true
		}
	}
	if owner == "" {
		return nil
	}
	names := slices.Sorted(maps.Keys(known))
	return &impact.NameError{Name: owner, What: "owner of a dataset", Candidates: append([]string{}, names[:min(len(names), shown)]...), Total: len(names)}
}

// KeptReport resolves Query.keptReport.
func (v View) KeptReport(ctx context.Context, reports Reports, id string) (*Report, error) {
	kept, err := reports.KeptReport(ctx, id)
	if err == nil && kept == nil {
		err = &Error{CodeNotFound, fmt.Sprintf("no report with the id %q has been kept", id)}
	}
	return &Report{Report: kept, view: v, key: id, in: func(View) (*report.Report, error) { return kept, nil }}, err
}

// KeptReports resolves Query.keptReports.
func (v View) KeptReports(ctx context.Context, reports Reports, first *int, after *string) (*KeptReportConnection, error) {
	p, err := paginate(v, first, after, []any{"keptReports"}, func(v View) ([]store.Report, error) {
		all, err := reports.KeptReports(ctx)
		slices.Reverse(all)
		// One that was made since the first page must not shift the others.
		return slices.DeleteFunc(all, func(r store.Report) bool { return impact.At(r.Due) > v.window.Now }), err
	})
	return &KeptReportConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(r store.Report) *KeptReport {
		return &KeptReport{ID: r.ID, Due: r.Due, Owner: optional(r.Owner), Deliveries: convert(r.Deliveries, func(d store.Delivery) *Delivery {
			return &Delivery{Destination: d.Destination, Delivered: d.Delivered, Attempts: d.Attempts, LastAttempt: optional(d.Attempted), LastError: optional(d.Error)}
		})}
	})}, err
}

func reportPage[T any](r *Report, first *int, after *string, list string, pick func(*report.Report) []T) (page[T], error) {
	return paginate(r.view, first, after, []any{"report", r.key, list}, func(v View) ([]T, error) {
		whole, err := r.in(v)
		if err != nil {
			return nil, err
		}
		return pick(whole), nil
	})
}

// Window resolves the field.
func (r *Report) Window() *Span { return new(Span(r.Report.Window)) }

// Coverage resolves the field.
func (r *Report) Coverage() *Coverage { return keptCoverage(r.Report.Coverage) }

// Totals resolves the field.
func (r *Report) Totals() *ReportTotals {
	t := r.Report.Totals
	return &ReportTotals{Findings: new(StateCounts(t.Findings)), Headline: new(StateCounts(t.Headline)), Acknowledged: t.Acknowledged,
		QueryCount: int(t.QueryCount), UnobservedQueryCount: int(t.UnobservedQueryCount), UpkeepQueryCount: int(t.UpkeepQueryCount)}
}

// Teams resolves the field.
func (r *Report) Teams() []TeamSummary { return r.Report.Teams }

// Trend resolves the field.
func (r *Report) Trend() []ReportPeriod { return r.Report.Trend }

// JSON resolves the field.
func (r *Report) JSON() (string, error) {
	var text strings.Builder
	err := json.NewEncoder(&text).Encode(r.Report)
	return text.String(), err
}

// Groups resolves the field.
func (r *Report) Groups() []*FindingGroup {
	return convert(r.Report.Groups, func(g report.Group) *FindingGroup {
		return &FindingGroup{Owner: (*Owner)(g.Owner), FindingIds: g.FindingIDs}
	})
}

// Findings resolves the field.
func (r *Report) Findings(state *FindingState, headline *bool, first *int, after *string) (*UnobservedFindingConnection, error) {
	if state != nil && !slices.Contains([]usage.State{usage.StateNew, usage.StateContinuing, usage.StateGone}, *state) {
		return nil, badInput("`state` must be NEW, CONTINUING or GONE")
	}
	return findingsOf(reportPage(r, first, after, fmt.Sprintln(valueOf(state), headline == nil, valueOf(headline)), func(whole *report.Report) []*report.Finding {
		return slices.DeleteFunc(slices.Clone(whole.Findings), func(f *report.Finding) bool {
			return (state != nil && f.State != *state) || (headline != nil && f.Headline != *headline)
		})
	}))
}

// Upkeep resolves the field.
func (r *Report) Upkeep(first *int, after *string) (*UnobservedFindingConnection, error) {
	return findingsOf(reportPage(r, first, after, "upkeep", func(whole *report.Report) []*report.Finding { return whole.Upkeep }))
}

func findingsOf(p page[*report.Finding], err error) (*UnobservedFindingConnection, error) {
	return &UnobservedFindingConnection{Nodes: convert(p.items, func(f *report.Finding) *UnobservedFinding { return &UnobservedFinding{f} }), TotalCount: p.total, PageInfo: p.info}, err
}

// Accounts resolves the field.
func (r *Report) Accounts(first *int, after *string) (*AccountConnection, error) {
	return accountsOf(reportPage(r, first, after, "accounts", func(whole *report.Report) []report.Account { return whole.Accounts }))
}

// UnusedColumns resolves the field.
func (r *Report) UnusedColumns(first *int, after *string) (*UnusedColumnsConnection, error) {
	return unusedOf(reportPage(r, first, after, "unused", func(whole *report.Report) []report.UnusedColumns { return whole.UnusedColumns }))
}

// Datasets resolves the field.
func (r *Report) Datasets(first *int, after *string) (*DatasetUsageConnection, error) {
	p, err := reportPage(r, first, after, "datasets", func(whole *report.Report) []DatasetUsage { return whole.Datasets })
	return &DatasetUsageConnection{Nodes: convert(p.items, func(u DatasetUsage) *DatasetUsage { return &u }), TotalCount: p.total, PageInfo: p.info}, err
}

// SilentConsumers resolves the field.
func (r *Report) SilentConsumers(first *int, after *string) (*SilentConsumerConnection, error) {
	p, err := reportPage(r, first, after, "silent", func(whole *report.Report) []report.SilentConsumer { return whole.SilentConsumers })
	return &SilentConsumerConnection{TotalCount: p.total, PageInfo: p.info, Nodes: convert(p.items, func(s report.SilentConsumer) *SilentConsumer {
		return &SilentConsumer{Workload: keptWorkload(s.Workload), LastSeen: s.LastSeen, Rhythm: s.Rhythm, DaysCovered: s.DaysCovered}
	})}, err
}

// UnobservedFinding is the GraphQL type of that name.
type UnobservedFinding struct{ *report.Finding }

// Principal resolves the field.
func (f *UnobservedFinding) Principal() *Principal { return keptPrincipal(f.Finding.Principal) }

// Workload resolves the field.
func (f *UnobservedFinding) Workload() *Workload { return keptWorkload(f.Finding.Workload) }

// Datasets resolves the field.
func (f *UnobservedFinding) Datasets() []FindingRead { return f.Finding.Datasets }

// DataOwners resolves the field.
func (f *UnobservedFinding) DataOwners() []*Owner { return keptOwners(f.Finding.DataOwners) }

// Ask resolves the field.
func (f *UnobservedFinding) Ask() []*Owner { return keptOwners(f.Finding.Ask) }

// A report may be older than the snapshot, so these are made from its own copies.

func keptOwners(owners []report.Owner) []*Owner {
	return convert(owners, func(o report.Owner) *Owner { return new(Owner(o)) })
}

func keptPrincipal(p report.Principal) *Principal {
	return &Principal{ID: p.ID, Name: p.Name, Namespace: p.Namespace}
}

func keptWorkload(w report.Workload) *Workload {
	return &Workload{Tool: w.Tool, URL: w.URL,
		entity: entity{ID: w.ID, Name: w.Name, Namespace: w.Namespace, Kind: w.Kind, Tier: w.Tier, Owners: keptOwners(w.Owners)}}
}

func keptCoverage(c report.Coverage) *Coverage {
	return &Coverage{Complete: c.Complete, Gaps: convert(c.Gaps, func(g report.Gap) *CoverageGap { return new(CoverageGap(g)) })}
}
