package model

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type Report struct {
	*report.Report

	view View
	key  string
	// in gives the same report as of the view that a cursor pinned.
	in func(View) (*report.Report, error)
}

func (Queries) Report(ctx context.Context, window *Window, week, owner *string, upkeep *bool) (*Report, error) {
	v := viewOf(ctx)
	period, zone := conv.Value(window), v.request.backend.ReportZone()
	if week != nil {
		day, err := time.ParseInLocation(time.DateOnly, *week, zone)
		if err != nil || window != nil {
			return nil, badInput("`week` must be a day such as 2026-12-21, and takes the place of `window`")
		}
		span := report.LastFullWeek(day.AddDate(0, 0, 7))
		period.Since = &span.Since
		if span.Until.Before(v.request.now) {
			period.Until = &span.Until
		}
	}
	// A date such as 9999-12-31 is how people write "no end". Taken at its word, it would leave every finding gone.
	if period.Until != nil && period.Until.After(v.request.now.AddDate(1, 0, 0)) {
		period.Until = &v.request.now
	}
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
	if err := v.checkOwner(conv.Value(owner)); err != nil {
		return nil, err
	}
	r := &Report{view: v, key: fmt.Sprintln(conv.Value(owner), conv.Value(upkeep))}
	r.in = func(v View) (*report.Report, error) {
		return once(v, question{"report", v, r.key}, func() (*report.Report, error) {
			return report.Build(ctx, v.graph, report.Request{Window: v.window, Zone: zone, Owner: conv.Value(owner), Upkeep: conv.Value(upkeep)})
		})
	}
	r.Report, err = r.in(v)
	return r, err
}

func (v View) checkOwner(owner string) error {
	const shown = 10
	if owner == "" || slices.ContainsFunc(v.graph.Datasets(""), func(d *impact.Dataset) bool { return report.IsOwner(owner, d.Owners) }) {
		return nil
	}
	names := v.owners()
	return &impact.NameError{Name: owner, What: "owner of a dataset", Candidates: append([]string{}, names[:min(len(names), shown)]...), Total: len(names)}
}

func (v View) owners() []string {
	return lists.Distinct(lists.FlatMap(v.graph.Datasets(""), func(d *impact.Dataset) []string {
		return lists.Map(d.Owners, func(o lineage.Owner) string { return o.Name })
	}))
}

func (Queries) Owners(ctx context.Context) ([]string, error) { return viewOf(ctx).owners(), nil }

func (Queries) KeptReport(ctx context.Context, id string) (*Report, error) {
	v := viewOf(ctx)
	kept, err := v.request.backend.KeptReport(ctx, id)
	if err == nil && kept == nil {
		err = notFound("no report with the id %q has been kept", id)
	}
	return &Report{Report: kept, view: v, key: id, in: func(View) (*report.Report, error) { return kept, nil }}, err
}

func (Queries) KeptReports(ctx context.Context, first *int, after *string) (*KeptReportConnection, error) {
	p, err := paginate(viewOf(ctx), first, after, []any{"keptReports"}, func(v View) ([]status.Report, error) {
		all, err := v.request.backend.KeptReports(ctx)
		slices.Reverse(all)
		// One that was made since the first page must not shift the others.
		return slices.DeleteFunc(all, func(r status.Report) bool { return impact.At(r.Due) > v.window.Now }), err
	})
	return &KeptReportConnection{Nodes: pointers(p.items), TotalCount: p.total, PageInfo: p.info}, err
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

func (r *Report) JSON() (string, error) {
	// A report can take a hundred megabytes, and the library's own buffer grows in smaller steps than this one.
	var text bytes.Buffer
	err := jsonv2.MarshalWrite(&text, r.Report, json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	text.WriteByte('\n')
	return text.String(), err
}

func (r *Report) Findings(state *usage.State, headline, acknowledged *bool, first *int, after *string) (*UnobservedFindingConnection, error) {
	if state != nil && !slices.Contains([]usage.State{usage.StateNew, usage.StateContinuing, usage.StateGone}, *state) {
		return nil, badInput("`state` must be NEW, CONTINUING or GONE")
	}
	return findingsOf(reportPage(r, first, after, fmt.Sprintln(conv.Value(state), headline == nil, conv.Value(headline), acknowledged == nil, conv.Value(acknowledged)), func(whole *report.Report) []*report.Finding {
		return lists.Filter(whole.Findings, func(f *report.Finding) bool {
			return isOrAny(state, f.State) && isOrAny(headline, f.Headline) && isOrAny(acknowledged, f.Acknowledgement != nil)
		})
	}))
}

func (r *Report) Upkeep(first *int, after *string) (*UnobservedFindingConnection, error) {
	return findingsOf(reportPage(r, first, after, "upkeep", func(whole *report.Report) []*report.Finding { return whole.Upkeep }))
}

func findingsOf(p page[*report.Finding], err error) (*UnobservedFindingConnection, error) {
	return &UnobservedFindingConnection{Nodes: lists.Map(p.items, func(f *report.Finding) *UnobservedFinding { return &UnobservedFinding{f} }), TotalCount: p.total, PageInfo: p.info}, err
}

func (r *Report) Accounts(first *int, after *string) (*AccountConnection, error) {
	return accountsOf(reportPage(r, first, after, "accounts", func(whole *report.Report) []report.Account { return whole.Accounts }))
}

func (r *Report) UnusedColumns(first *int, after *string) (*UnusedColumnsConnection, error) {
	return unusedOf(reportPage(r, first, after, "unused", func(whole *report.Report) []report.UnusedColumns { return whole.UnusedColumns }))
}

func (r *Report) FetchedColumns(first *int, after *string) (*FetchedColumnsConnection, error) {
	p, err := reportPage(r, first, after, "fetched", func(whole *report.Report) []report.FetchedColumns { return whole.FetchedColumns })
	return &FetchedColumnsConnection{Nodes: pointers(p.items), TotalCount: p.total, PageInfo: p.info}, err
}

func (r *Report) Datasets(first *int, after *string) (*DatasetUsageConnection, error) {
	p, err := reportPage(r, first, after, "datasets", func(whole *report.Report) []report.DatasetUsage { return whole.Datasets })
	return &DatasetUsageConnection{Nodes: pointers(p.items), TotalCount: p.total, PageInfo: p.info}, err
}

func (r *Report) SilentConsumers(first *int, after *string) (*SilentConsumerConnection, error) {
	p, err := reportPage(r, first, after, "silent", func(whole *report.Report) []report.SilentConsumer { return whole.SilentConsumers })
	return &SilentConsumerConnection{TotalCount: p.total, PageInfo: p.info, Nodes: lists.Map(p.items, func(s report.SilentConsumer) *SilentConsumer {
		return &SilentConsumer{Workload: &Workload{s.Workload}, LastSeen: s.LastSeen, Rhythm: s.Rhythm, DaysCovered: s.DaysCovered}
	})}, err
}

type UnobservedFinding struct{ *report.Finding }

func (f *UnobservedFinding) Principal() *Principal { return &Principal{f.Finding.Principal} }

func (f *UnobservedFinding) Workload() *Workload { return &Workload{f.Finding.Workload} }
