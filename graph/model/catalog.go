package model

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/search"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
)

var searchKinds = map[SearchKind]search.Kinds{
	SearchKindDataset: search.Datasets, SearchKindColumn: search.Columns,
	SearchKindWorkload: search.Workloads, SearchKindPrincipal: search.Principals,
}

func (Queries) Search(ctx context.Context, text string, kinds []SearchKind, namespace *string, first *int, after *string) (*SearchConnection, error) {
	query := search.Query{Text: text, Namespace: conv.Value(namespace)}
	for _, kind := range kinds {
		query.Kinds |= searchKinds[kind]
	}
	if len(kinds) == 0 {
		query.Kinds = search.Everything
	}
	p, err := paginate(viewOf(ctx), first, after, []any{"search", query}, func(v View) ([]search.Hit, error) {
		hits, err := search.Find(v.graph, query)
		if err != nil {
			return nil, badInput("%v", err)
		}
		return hits, nil
	})
	nodes := lists.Map(p.items, func(hit search.Hit) *SearchResult {
		r := hit.Result(p.graph)
		kind := AllSearchKind[slices.IndexFunc(AllSearchKind, func(k SearchKind) bool { return searchKinds[k] == r.Kind })]
		return &SearchResult{Node: p.newNode(r.Subject), Kind: kind, FullName: r.FullName(), Namespace: r.Namespace(), Approximate: r.Approximate}
	})
	return &SearchConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

func (v View) newNode(s impact.Subject) Node {
	switch {
	case s.Workload != nil:
		return newWorkload(s.Workload)
	case s.Principal != nil:
		return newPrincipal(s.Principal)
	}
	return v.newPlace(s.Place)
}

func (v View) subject(id string) (impact.Subject, error) {
	s, ok := v.graph.Subject(id)
	if !ok {
		return s, notFound("nothing has the id %q", id)
	}
	return s, nil
}

func (Queries) Node(ctx context.Context, id string) (Node, error) {
	v := viewOf(ctx)
	s, err := v.subject(id)
	if err != nil {
		return nil, err
	}
	return v.newNode(s), nil
}

func (Queries) Nodes(ctx context.Context, ids []string) (nodes []Node, err error) {
	if len(ids) > maxSubgraphNodes {
		return nil, badInput("`ids` can have at most %d", maxSubgraphNodes)
	}
	for _, id := range ids {
		node, err := Queries{}.Node(ctx, id)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

type Namespace struct {
	Name                                                     string
	DatasetCount, ColumnCount, WorkloadCount, PrincipalCount int
	HasLogs                                                  bool

	view View
}

func (Queries) Namespaces(ctx context.Context) ([]*Namespace, error) {
	v := viewOf(ctx)
	return lists.Map(v.graph.Namespaces(), func(n *impact.Namespace) *Namespace {
		return &Namespace{n.Name, n.Datasets, n.Columns, n.Workloads, n.Principals, n.HasLogs, v}
	}), nil
}

func (n *Namespace) Schemas(first *int, after *string) (*DatasetSchemaConnection, error) {
	p, err := paginate(n.view, first, after, []any{"schemas", n.Name}, func(v View) ([]*impact.Schema, error) {
		pinned := lists.Find(v.graph.Namespaces(), func(other *impact.Namespace) bool { return other.Name == n.Name })
		return conv.Value(pinned).Schemas, nil
	})
	nodes := lists.Map(p.items, func(s *impact.Schema) *DatasetSchema {
		return &DatasetSchema{Name: s.Name, DatasetCount: len(s.Datasets), ColumnCount: s.Columns,
			NonProduction: lists.All(s.Datasets, p.graph.IsNonProduction)}
	})
	return &DatasetSchemaConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

func (d *Dataset) Schema() string { return d.view.graph.SchemaName(d.Dataset) }

func (d *Dataset) NonProduction() bool { return d.view.graph.IsNonProduction(d.Dataset) }

func (d *Dataset) ColumnCount() int { return d.view.graph.ColumnCount(d.Dataset) }

func (d *Dataset) ColumnUsage(ctx context.Context, window *Window) ([]*ColumnUsage, error) {
	v, err := d.view.during(window)
	if err != nil {
		return nil, err
	}
	all, err := v.graph.ColumnUsage(ctx, d.Dataset, v.window)
	return lists.Map(all, func(u impact.ColumnUsage) *ColumnUsage {
		return &ColumnUsage{Column: v.newColumn(u.Column), Verdict: string(u.Verdict), Reason: u.Reason, CertainConsumers: u.Certain,
			PossibleConsumers: u.Possible, UpkeepConsumers: u.Upkeep, UnobservedConsumers: u.Unobserved,
			ExportingConsumers: u.Exporting, QueryCount: int(u.Runs), LastRead: optionalTime(u.LastRead)}
	}), err
}
