package model

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/history"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

func (d *Dataset) History(window *Window, first *int, after *string) (*HistoryEventConnection, error) {
	return d.view.history(d.ID, window, first, after)
}

func (c *Column) History(window *Window, first *int, after *string) (*HistoryEventConnection, error) {
	return c.view.history(c.ID(), window, first, after)
}

func (v View) history(id string, window *Window, first *int, after *string) (*HistoryEventConnection, error) {
	var gaps []impact.Gap
	p, err := paginateDuring(v, window, first, after, []any{"history", id}, func(v View) ([]*history.Event, error) {
		place, err := v.find(id)
		if err != nil {
			return nil, err
		}
		ledger, err := v.ledger()
		if err != nil {
			return nil, err
		}
		found := history.Of(ledger, place, v.window)
		gaps = found.Gaps
		return found.Events, nil
	})
	return &HistoryEventConnection{Nodes: lists.Map(p.items, p.newEvent), TotalCount: p.total, PageInfo: p.info, Coverage: newCoverage(gaps)}, err
}

func (v View) newEvent(e *history.Event) *HistoryEvent {
	event := &HistoryEvent{At: e.At.Time(), Kind: string(e.Kind), Change: conv.Optional(e.Change), Dataset: v.newDataset(e.Dataset), Depth: e.Depth,
		Columns: append([]string{}, e.Columns...), Summary: e.Summary, Before: conv.Optional(e.Before), After: conv.Optional(e.After),
		Restatement: v.newRestatement(e.Restatement)}
	if e.Source != "" {
		event.Evidence = newEvidence(impact.Evidence{Sighting: e.Sighting, SQL: e.SQL})
	}
	if e.Workload != nil {
		event.Workload = newWorkload(e.Workload)
	}
	if e.Principal != nil {
		event.Principal = newPrincipal(e.Principal)
	}
	return event
}

func (v View) ledger() (*history.Ledger, error) {
	return once(v, question{"ledger", v.graph, v.window.Now}, func() (*history.Ledger, error) { return history.OpenLedger(v.graph, v.window.Now) })
}

type Restatement struct {
	*history.Restatement
	Name    string
	Dataset *Dataset

	view View
}

func (v View) newRestatement(r *history.Restatement) *Restatement {
	if r == nil {
		return nil
	}
	restatement := &Restatement{Restatement: r, Name: r.Target.FullName(), view: v}
	if r.Dataset != nil {
		restatement.Name, restatement.Dataset = r.Dataset.Name, v.newDataset(r.Dataset)
	}
	return restatement
}

func (d *Dataset) LastRestatement() (*Restatement, error) {
	ledger, err := d.view.ledger()
	if err != nil {
		return nil, err
	}
	return d.view.newRestatement(ledger.Last(d.Dataset)), nil
}

func (Queries) Restatements(ctx context.Context, name, namespace *string, first *int, after *string) (*RestatementConnection, error) {
	p, err := paginate(viewOf(ctx), first, after, []any{"restatements", conv.Value(name), conv.Value(namespace)}, func(v View) ([]*history.Restatement, error) {
		ledger, err := v.ledger()
		if err != nil {
			return nil, err
		}
		if name == nil {
			return ledger.All, nil
		}
		d, err := v.graph.Dataset(*name, conv.Value(namespace))
		return lists.Filter(ledger.All, func(r *history.Restatement) bool { return r.Dataset == d }), err
	})
	return &RestatementConnection{Nodes: lists.Map(p.items, p.newRestatement), TotalCount: p.total, PageInfo: p.info}, err
}

func (Queries) PreviewRestatement(ctx context.Context, in RestateInput) (*Restatement, error) {
	v := viewOf(ctx)
	return v.restate(in, func(lineage.Entry) (View, error) { return v, nil })
}

func (Mutations) Restate(ctx context.Context, in RestateInput) (*Restatement, error) {
	v := viewOf(ctx)
	return v.restate(in, func(entry lineage.Entry) (View, error) { return v.record(ctx, entry) })
}

// restate drafts an entry, and reads it in the view that keep gives.
func (v View) restate(in RestateInput, keep func(lineage.Entry) (View, error)) (*Restatement, error) {
	ledger, err := v.ledger()
	if err != nil {
		return nil, err
	}
	entry, err := ledger.Restate(in.Name, conv.Value(in.Namespace), history.Correction{From: in.From, To: conv.Value(in.To),
		RestatedAt: conv.Value(in.RestatedAt), Owner: in.Owner, Reason: in.Reason, External: conv.Value(in.External)}, v.author(in.Author))
	if err == nil {
		v, err = keep(entry)
	}
	if err == nil {
		ledger, err = v.ledger()
	}
	if err != nil {
		return nil, err
	}
	r, err := ledger.Read(entry)
	return v.newRestatement(r), err
}

// exposure is worked out in a view, which may be one that a cursor pinned.
func (r *Restatement) exposure(ctx context.Context, v View) (*history.Exposure, error) {
	return once(v, question{"exposure", v.graph, r.Restatement}, func() (*history.Exposure, error) {
		return r.Exposure(ctx, v.graph, v.window.Now)
	})
}

func (r *Restatement) Advice(ctx context.Context) (string, error) {
	exposure, err := r.exposure(ctx, r.view)
	return string(conv.Value(exposure).Advice), err
}

func (r *Restatement) AdviceReasons(ctx context.Context) ([]string, error) {
	exposure, err := r.exposure(ctx, r.view)
	return conv.Value(exposure).Reasons, err
}

func (r *Restatement) Coverage(ctx context.Context) (*report.Coverage, error) {
	exposure, err := r.exposure(ctx, r.view)
	return newCoverage(conv.Value(exposure).Gaps), err
}

func (r *Restatement) Readers(ctx context.Context, first *int, after *string) (*ConsumerConnection, error) {
	return r.view.consumerPage(first, after, []any{"readers", r.ID}, func(v View) (*impact.Impact, []*impact.Consumer, error) {
		exposure, err := r.exposure(ctx, v)
		if err != nil {
			return nil, nil, err
		}
		return exposure.Impact, exposure.Readers, nil
	})
}
