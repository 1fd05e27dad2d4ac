package derive

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

func (b *build) assemble(log impact.Log, declarations []declaration) *impact.Graph {
	b.links.foldHidden()
	b.links.dropExplained()
	b.links.addColumns()

	var datasets []*impact.Dataset
	for _, t := range b.names.tables {
		if t.known && !t.hidden {
			t.dataset = b.newDataset(t)
			datasets = append(datasets, t.dataset)
		}
	}
	b.findTwins()
	for text, t := range b.links.into {
		text.Into = t.dataset
	}
	assembler := impact.Assemble(b.revision, log, datasets, b.aliases)
	assembler.Expect(b.links.count())
	var edges []impact.Edge
	for _, g := range b.links.lineage {
		finishBasis(g.basis)
		edges, g.links = g.appendEdges(edges[:0]), nil
		assembler.AddLineage(g.basis, edges)
	}
	for _, g := range b.links.readings {
		if g.reading.Basis != nil {
			finishBasis(g.reading.Basis)
		}
		b.links.addReads(g, assembler)
		g.links = nil
	}
	for _, j := range b.jobs.all {
		if len(j.declares) > 0 {
			assembler.AddWorkload(j.Workload)
		}
		for t, until := range j.declares {
			j.Declares = with(j.Declares, t.dataset, max(until, j.Declares[t.dataset]))
		}
	}
	for _, w := range b.coverage(declarations) {
		assembler.AddWarehouse(w)
	}
	g := assembler.Graph()
	g.DeprecationPolicy = b.Deprecations
	return g
}

func finishBasis(basis *impact.Basis) {
	basis.Live = impact.Union(basis.Live...)
	impact.SortSightings(basis.Sightings)
	if len(basis.Activities) > 0 && !slices.ContainsFunc(basis.Activities, func(a *impact.Activity) bool { return !a.Upkeep }) {
		basis.Upkeep = true
	}
}

// modelSchemes are the namespaces of datasets that exist only inside a tool.
var modelSchemes = []string{"dbt", "powerbi"}

func (b *build) newDataset(t *table) *impact.Dataset {
	d := &impact.Dataset{
		Entity: impact.Entity{ID: impact.NewID("dataset", append([]string{t.namespace}, t.keys()...)...), Kind: lineage.KindDataset,
			Namespace: t.namespace, Name: t.name(), Owners: t.owners, Tier: t.tier, Upkeep: b.isNonProduction(t),
			Properties: t.properties},
		Names:    append([]impact.Name{t.graphName()}, t.aliases...),
		Complete: t.complete, Description: t.description, View: t.view, Dropped: t.dropped, Modelled: slices.Contains(modelSchemes, t.platform.Scheme),
	}
	// A model that has only an id for a name shows its label, and is still found by the id.
	if label := t.properties["label"]; label != "" && d.Modelled {
		d.Name, d.Names = label, slices.Insert(d.Names, 0, impact.Name{Namespace: t.namespace, Text: label})
	}
	columns := make([]impact.Column, len(t.columns))
	d.Columns = slices.Grow(d.Columns, len(columns))
	for i, c := range t.shownColumns() {
		columns[i] = impact.Column{Dataset: d, Name: c.shown, Key: c.key, Type: c.kind, Description: c.description, Dropped: c.dropped,
			Nullable: c.nullable, HasDefault: c.hasDefault}
		c.node, d.Columns = &columns[i], append(d.Columns, &columns[i])
	}
	for _, names := range t.uniqueKeys {
		var key []*impact.Column
		for _, name := range names {
			if c := t.find(lineage.ColumnPart(name)); c != nil && !c.dropped {
				key = append(key, c.node)
			}
		}
		if len(key) == len(names) {
			d.Keys = append(d.Keys, key)
		}
	}
	return d
}

// shownColumns puts the newest schema first, then the other columns as they were learned, then the dropped ones.
func (t *table) shownColumns() []*column {
	if slices.Equal(t.columns, t.order) && !slices.ContainsFunc(t.columns, func(c *column) bool { return c.dropped }) {
		return t.columns
	}
	rank := make(map[*column]int, len(t.order))
	for i, c := range t.order {
		rank[c] = i - len(t.order)
	}
	return slices.SortedStableFunc(slices.Values(t.columns), func(a, b *column) int {
		if a.dropped != b.dropped {
			if a.dropped {
				return 1
			}
			return -1
		}
		return cmp.Compare(rank[a], rank[b])
	})
}
