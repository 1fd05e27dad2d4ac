package edges

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// built is a piece as the graph has it.
type built struct {
	parts []part
	edges []impact.Edge
	rest  *rest
}

// part is a reading, or else a basis of lineage, with the place of its edges.
type part struct {
	reading  *impact.Reading
	basis    *impact.Basis
	from, to int32
}

// rest is what few pieces have.
type rest struct {
	unlinked []*impact.Activity
	objects  []*impact.Object
}

// keepsEdges reports whether a piece has changed only in its evidence, as it does when it runs again.
func keepsEdges(c keyed.Change[built]) bool {
	return slices.Equal(c.Old.edges, c.New.edges) && slices.EqualFunc(c.Old.parts, c.New.parts, func(a, b part) bool {
		return a.to == b.to && (a.reading == nil) == (b.reading == nil)
	})
}

type builder struct {
	built
	nodes Finder
	bases map[*basis]*impact.Basis
	texts map[flow.TextID]*impact.Text
}

func build(p *piece, nodes Finder) built {
	b := &builder{nodes: nodes}
	for _, g := range p.lineage {
		from := len(b.edges)
		b.addLineage(g)
		b.parts = append(b.parts, part{basis: b.basis(g.basis), from: int32(from), to: int32(len(b.edges))})
	}
	for _, g := range p.readings {
		from, reading := len(b.edges), &impact.Reading{Consumer: nodes.Workload(g.consumer), Basis: b.basis(g.basis), Exports: g.exports,
			Texts: b.addTexts(g.texts...), Activities: lists.Map(g.activities, nodes.Activity), Runs: lists.Map(g.runs, nodes.Workload)}
		b.addReads(reading, g.links)
		b.parts = append(b.parts, part{reading: reading, from: int32(from), to: int32(len(b.edges))})
	}
	if p.unlinked != nil {
		b.rest = &rest{unlinked: lists.Map(p.unlinked, nodes.Activity)}
	}
	if o := p.object; o != nil && (o.On.IsZero() || nodes.Dataset(o.On) != nil) {
		b.rest = &rest{objects: []*impact.Object{{Object: o.Object, Namespace: o.Namespace, Live: o.Live, Job: nodes.Workload(p.job), Texts: b.addTexts(o.Newest().Text)}}}
	}
	b.edges = lists.Trimmed(b.edges)
	return b.built
}

// addTexts gives the graph's text for each, and leaves out the empty ones.
func (b *builder) addTexts(texts ...flow.Text) (nodes []*impact.Text) {
	for _, text := range texts {
		if text.Script != nil {
			nodes = append(nodes, lists.Ensure(&b.texts, text.TextID, func() *impact.Text {
				return &impact.Text{Script: text.Script, Line: text.Line, Digest: text.Digest, Into: b.nodes.Dataset(text.Into)}
			}))
		}
	}
	return nodes
}

func (b *builder) basis(from *basis) *impact.Basis {
	if from == nil || b.bases[from] != nil {
		return b.bases[from]
	}
	made := &impact.Basis{Live: impact.Union(from.Live...), Sightings: impact.SortedSightings(from.Sightings), SQL: from.SQL, Texts: b.addTexts(from.Texts...),
		Activities: lists.Map(from.Activities, b.nodes.Activity), Job: b.nodes.Workload(from.job), Upkeep: from.Upkeep, OmitsFilters: from.omitsFilters}
	if len(made.Activities) > 0 && lists.All(made.Activities, func(a *impact.Activity) bool { return a.Upkeep }) {
		made.Upkeep = true
	}
	b.bases = lists.Put(b.bases, from, made)
	return made
}

func (d *dataset) eachSource(l flow.Link, visit func(impact.Node, *tables.Column)) {
	switch {
	case d == nil:
	case l.Extent == flow.RowsAlone:
		visit(d.node.Whole(), nil)
	case l.Extent == flow.OneColumn:
		if i := d.Index(l.Column.Part()); i >= 0 {
			visit(d.columns[i].Node(), &d.Columns[i])
		}
	case l.Extent == flow.EveryColumn && len(l.Names.All()) == 0 && !l.Copies:
		visit(d.node.Any(), nil)
	default:
		for i := range d.Columns {
			if l.Covers(d.Columns[i].Key) {
				visit(d.columns[i].Node(), &d.Columns[i])
			}
		}
	}
}

func (b *builder) addLineage(g *lineageGroup) {
	target := b.nodes.dataset(g.target)
	if target == nil {
		return
	}
	for _, l := range g.links {
		// A read that stands in for unknown lineage carries nothing if it is only a write.
		if l.Uses == lineage.UseWrite {
			continue
		}
		source := b.nodes.dataset(l.From)
		source.eachSource(l, func(from impact.Node, c *tables.Column) {
			e := impact.Edge{From: from, To: target.node.Whole(), Uses: l.Uses, Flags: l.Flags & (impact.Possible | impact.RowsOnly)}
			name := l.To.Part()
			if l.Copies {
				name = carried(c, source.Table, target.Table)
			}
			if name.Text != "" {
				if i := target.Index(name); i >= 0 {
					e.To = target.columns[i].Node()
				} else if l.Guessed {
					// It fills some column for certain, and so reaches the dataset and its stars.
					e.To = target.node.Any()
				} else {
					return
				}
			}
			if e.From != e.To {
				b.edges = append(b.edges, e)
			}
		})
	}
}

func (b *builder) addReads(reading *impact.Reading, links []flow.Link) {
	for _, l := range links {
		source := b.nodes.dataset(l.From)
		if source == nil {
			continue
		}
		named := source.node
		if !l.Behind.IsZero() {
			if shown := slices.IndexFunc(l.Behind.IDs(), func(id tables.ID) bool { return b.nodes.Dataset(id) != nil }); shown >= 0 {
				named = b.nodes.Dataset(l.Behind.IDs()[shown])
			} else {
				l.Flags &^= impact.ThroughView
			}
		}
		i := slices.IndexFunc(reading.Tables, func(read impact.ReadTable) bool { return read.Dataset == named })
		if i < 0 {
			i, reading.Tables = len(reading.Tables), append(reading.Tables, impact.ReadTable{Dataset: named, Upkeep: true})
		}
		reading.Tables[i].Upkeep = reading.Tables[i].Upkeep && l.Has(impact.Upkeep)
		source.eachSource(l, func(from impact.Node, _ *tables.Column) {
			b.edges = append(b.edges, impact.Edge{From: from, Uses: l.Uses, Flags: l.Flags, Table: uint8(min(i, impact.MaxTable))})
		})
	}
}
