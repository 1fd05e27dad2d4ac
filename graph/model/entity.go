package model

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type Node interface{ isNode() }

type Entity interface {
	Node
	isEntity()
}

type Workload struct{ report.Workload }

func (Workload) isNode()   {}
func (Workload) isEntity() {}

// newWorkload has the URL that was declared, where a report has any page that it can link to.
func newWorkload(w *impact.Workload) *Workload {
	shown := report.WorkloadOf(w)
	shown.URL = conv.Optional(w.URL)
	return &Workload{shown}
}

type Principal struct{ report.Principal }

func (Principal) isNode() {}

func newPrincipal(p *impact.Principal) *Principal { return &Principal{report.PrincipalOf(p)} }

type Dataset struct {
	*impact.Dataset
	view View
}

func (Dataset) isNode()   {}
func (Dataset) isEntity() {}

func (v View) newDataset(d *impact.Dataset) *Dataset { return &Dataset{d, v} }

func (d *Dataset) IsView() bool { return d.View }

func (d *Dataset) Owners() []report.Owner { return report.OwnersOf(d.Dataset.Owners) }

func (Queries) Dataset(ctx context.Context, name string, namespace *string) (*Dataset, error) {
	v := viewOf(ctx)
	d, err := v.graph.Dataset(name, conv.Value(namespace))
	return v.newDataset(d), err
}

func (Queries) Datasets(ctx context.Context, first *int, after, namespace, schema *string, productionFirst *bool) (*DatasetConnection, error) {
	p, err := paginate(viewOf(ctx), first, after, []any{"datasets", conv.Value(namespace), schema, conv.Value(productionFirst)}, func(v View) ([]*impact.Dataset, error) {
		all := v.graph.Datasets(conv.Value(namespace))
		if schema != nil {
			all = v.graph.DatasetsIn(conv.Value(namespace), *schema)
		}
		if !conv.Value(productionFirst) {
			return all, nil
		}
		byRank := lists.GroupBy(all, func(d *impact.Dataset) bool { return d.Dropped || v.graph.IsNonProduction(d) })
		return append(byRank[false], byRank[true]...), nil
	})
	return &DatasetConnection{Nodes: lists.Map(p.items, p.newDataset), TotalCount: p.total, PageInfo: p.info}, err
}

func (d *Dataset) Columns() []*Column {
	return lists.Map(d.Dataset.Columns, d.view.newColumn)
}

func (d *Dataset) Aliases() []*DatasetName {
	return lists.Map(d.Names[1:], func(n impact.Name) *DatasetName { return &DatasetName{Namespace: n.Namespace, Name: n.Text} })
}

func (d *Dataset) Impact(window *Window) (*Impact, error) { return d.view.newImpact(d.ID, window) }
