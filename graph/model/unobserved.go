package model

import (
	"context"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type UnobservedPrincipal struct {
	Principal  *Principal
	QueryCount int64
	LastSeen   time.Time

	view       View
	unobserved *impact.UnobservedPrincipal
	list       string
	load       unobservedLoader
}

type unobservedLoader func(View) ([]*impact.UnobservedPrincipal, error)

func (Queries) UnobservedPrincipals(ctx context.Context, window *Window, first *int, after, namespace *string) (*UnobservedPrincipalConnection, error) {
	v, err := viewOf(ctx).during(window)
	if err != nil {
		return nil, err
	}
	return v.unobserved(first, after, conv.Value(namespace), func(v View) ([]*impact.UnobservedPrincipal, error) {
		return v.graph.SharedUnobserved(ctx, conv.Value(namespace), v.window)
	})
}

func (v View) unobserved(first *int, after *string, list string, load unobservedLoader) (*UnobservedPrincipalConnection, error) {
	p, err := paginate(v, first, after, []any{"unobserved", list}, load)
	nodes := lists.Map(p.items, func(u *impact.UnobservedPrincipal) *UnobservedPrincipal {
		return &UnobservedPrincipal{Principal: newPrincipal(u.Principal), QueryCount: u.Runs, LastSeen: u.LastSeen.Time(),
			view: p.View, unobserved: u, list: list, load: load}
	})
	return &UnobservedPrincipalConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

func (u *UnobservedPrincipal) Workloads(first *int, after *string) (*UnobservedWorkloadConnection, error) {
	p, err := paginate(u.view, first, after, []any{"workloads", u.list, u.Principal.ID}, u.workloadsIn)
	nodes := lists.Map(p.items, func(w *impact.UnobservedWorkload) *UnobservedWorkload {
		id := impact.FindingID(w.Principal, w.Workload)
		return &UnobservedWorkload{ID: id, Acknowledgement: p.acknowledgement(id), NextExpected: report.NextExpected(w.Rhythm, p.window.Until),
			Workload: newWorkload(w.Workload), Reason: string(w.Reason), QueryCount: int(w.Runs), Exports: w.Exports,
			LastSeen: w.LastSeen.Time(), Rhythm: string(w.Rhythm.Kind), Datasets: lists.Map(w.Datasets, p.newDataset)}
	})
	return &UnobservedWorkloadConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

func (u *UnobservedPrincipal) workloadsIn(v View) ([]*impact.UnobservedWorkload, error) {
	if v == u.view {
		return u.unobserved.Workloads, nil
	}
	all, err := u.load(v)
	pinned := lists.Find(all, func(other *impact.UnobservedPrincipal) bool { return other.Principal.ID == u.Principal.ID })
	return conv.Value(pinned).Workloads, err
}

func (v View) acknowledgement(finding string) *impact.Acknowledgement {
	all, _ := once(v, question{"acknowledgements", v}, func() (map[string]*impact.Acknowledgement, error) { return v.graph.Acknowledgements(v.window.Now), nil })
	return all[finding]
}
