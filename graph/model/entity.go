package model

import (
	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Node is the GraphQL interface of that name.
type Node interface{ isNode() }

// Entity is the GraphQL interface of that name.
type Entity interface {
	Node
	isEntity()
}

// entity has the fields that datasets and workloads share.
type entity struct {
	ID, Name, Namespace, Kind string
	Owners                    []*Owner
	Tier                      *int
}

func (entity) isNode()   {}
func (entity) isEntity() {}

func newEntity(e *impact.Entity) entity {
	return entity{ID: e.ID, Name: e.Name, Namespace: e.Namespace, Kind: string(e.Kind), Tier: optional(e.Tier),
		Owners: convert(e.Owners, func(o lineage.Owner) *Owner { return &Owner{Name: o.Name, Contact: optional(o.Contact)} })}
}

// Workload is the GraphQL type of that name.
type Workload struct {
	entity
	Tool, URL *string
}

func newWorkload(w *impact.Workload) *Workload {
	return &Workload{entity: newEntity(&w.Entity), Tool: optional(w.Tool), URL: optional(w.URL)}
}

// Principal is the GraphQL type of that name.
type Principal struct{ ID, Name, Namespace string }

func (Principal) isNode() {}

func newPrincipal(p *impact.Principal) *Principal {
	return &Principal{ID: p.ID, Name: p.Name, Namespace: p.Namespace}
}

// Dataset is the GraphQL type of that name.
type Dataset struct {
	entity
	IsView, Dropped bool
	Description     *string

	view    View
	dataset *impact.Dataset
}

func (v View) newDataset(d *impact.Dataset) *Dataset {
	return &Dataset{entity: newEntity(&d.Entity), IsView: d.View, Dropped: d.Dropped, Description: optional(d.Description),
		view: v, dataset: d}
}

// Dataset resolves Query.dataset.
func (v View) Dataset(name string, namespace *string) (*Dataset, error) {
	d, err := v.graph.Dataset(name, valueOf(namespace))
	if err != nil {
		return nil, err
	}
	return v.newDataset(d), nil
}

// Datasets resolves Query.datasets.
func (v View) Datasets(first *int, after, namespace, schema *string) (*DatasetConnection, error) {
	p, err := paginate(v, first, after, []any{"datasets", valueOf(namespace), schema}, func(v View) ([]*impact.Dataset, error) {
		if schema != nil {
			return v.graph.DatasetsIn(valueOf(namespace), *schema), nil
		}
		return v.graph.Datasets(valueOf(namespace)), nil
	})
	return &DatasetConnection{Nodes: convert(p.items, p.newDataset), TotalCount: p.total, PageInfo: p.info}, err
}

// Columns resolves the field.
func (d *Dataset) Columns() []*Column {
	return convert(d.view.graph.Columns(d.dataset), d.view.newColumn)
}

// Aliases resolves the field.
func (d *Dataset) Aliases() []*DatasetName {
	return convert(d.dataset.Names[1:], func(n impact.Name) *DatasetName { return &DatasetName{Namespace: n.Namespace, Name: n.Text} })
}

// Impact resolves the field.
func (d *Dataset) Impact(window *Window) (*Impact, error) { return d.view.newImpact(d.ID, window) }
