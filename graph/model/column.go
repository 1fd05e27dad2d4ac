package model

import "github.com/downwind-data/downwind/impact"

// Column is the GraphQL type of that name.
type Column struct {
	Name              string
	Type, Description *string
	Dropped           bool

	view   View
	column *impact.Column
}

func (Column) isNode() {}

func (v View) newColumn(c *impact.Column) *Column {
	return &Column{Name: c.Name, Type: optional(c.Type), Description: optional(c.Description), Dropped: c.Dropped, view: v, column: c}
}

func (v View) newPlace(p impact.Place) Node {
	if p.Column != nil {
		return v.newColumn(p.Column)
	}
	return v.newDataset(p.Dataset)
}

// Column resolves Query.column.
func (v View) Column(name string, namespace *string) (*Column, error) {
	c, err := v.graph.Column(name, valueOf(namespace))
	if err != nil {
		return nil, err
	}
	return v.newColumn(c), nil
}

// ID resolves the field.
func (c *Column) ID() string { return c.column.ID() }

// FullName resolves the field.
func (c *Column) FullName() string { return c.column.FullName() }

// Dataset resolves the field.
func (c *Column) Dataset() *Dataset { return c.view.newDataset(c.column.Dataset) }

// Impact resolves the field.
func (c *Column) Impact(window *Window) (*Impact, error) { return c.view.newImpact(c.ID(), window) }

// Downstream resolves the field.
func (c *Column) Downstream(maxDepth *int, window *Window, first *int, after *string) (*LineageConnection, error) {
	return c.lineage(impact.Downstream, maxDepth, window, first, after)
}

// Upstream resolves the field.
func (c *Column) Upstream(maxDepth *int, window *Window, first *int, after *string) (*LineageConnection, error) {
	return c.lineage(impact.Upstream, maxDepth, window, first, after)
}

func (c *Column) lineage(direction impact.Direction, maxDepth *int, window *Window, first *int, after *string) (*LineageConnection, error) {
	if maxDepth != nil && *maxDepth < 1 {
		return nil, badInput("`maxDepth` must be 1 or more; leave it out for no limit")
	}
	v, err := c.view.during(window)
	if err != nil {
		return nil, err
	}
	var gaps []impact.Gap
	p, err := paginateList(v, first, after, []any{c.ID(), direction, valueOf(maxDepth)}, func(v View) (list[impact.Relative], error) {
		place, err := v.find(c.ID())
		if err != nil {
			return nil, err
		}
		answer := v.graph.Lineage(place.Column, direction, valueOf(maxDepth), v.window)
		gaps = answer.Gaps
		return answer, nil
	})
	edges := convert(p.items, func(r impact.Relative) *LineageEdge {
		return &LineageEdge{Node: p.newColumn(r.Column), Depth: r.Depth, Certainty: certainty(r.Certain)}
	})
	return &LineageConnection{Edges: edges, Nodes: convert(edges, func(e *LineageEdge) *Column { return e.Node }),
		TotalCount: p.total, PageInfo: p.info, Coverage: newCoverage(gaps)}, err
}
