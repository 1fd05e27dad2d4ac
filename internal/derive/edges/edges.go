// Package edges lays out the graph.
//
// In: the lineage of the replay, the jobs, the objects, and the bound statements with their attribution. Out: the graph's datasets,
// workloads and edges, and the last layer of tables, in which stars have carried columns from table to table.
//
// Each job, statement, object and the like gives a piece of the graph. A piece is first a list of links, and is then led past
// scratch tables and views. Only once all pieces have shown their columns does it become edges.
package edges

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/locations"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/replay"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

type Input struct {
	Attribution *attribute.Stage
	Replay      *replay.Stage
	Jobs        *jobs.Stage
	Objects     *objects.Stage
	Locations   *locations.Stage
}

type Stage struct {
	Tables tables.Edited
	Nodes

	// byKind has the keys of the results that each kind comes from. The three after it are keyed by pieceKey.
	byKind        [kinds]keyed.Results[*piece]
	raw, resolved keyed.Results[*piece]
	built         keyed.Results[built]
	// These list lineage by its target's sum: that of the replay and the jobs, all of it, and that of views once it is resolved.
	direct, lineage, views keyed.Index[*lineageGroup]
	// logged lists activities by job, and fed the jobs that now make another table from one, by its sum.
	logged  keyed.Index[keyed.Key]
	fed     keyed.Index[keyed.Key]
	columns columns
	// reusable is the last graph, as long as its datasets and edges are still the right ones.
	reusable *impact.Graph
}

func (s *Stage) Update(in Input) {
	s.link(in)
	s.resolved.Update(func(key keyed.Key, l *keyed.Lookups) *piece {
		if p := s.raw.Get(nil, key); p != nil {
			r := &resolver{lineage: &s.lineage, activities: &in.Attribution.Activities, known: in.Jobs.Tables.Tables(l)}
			return r.resolve(p)
		}
		return nil
	}, s.raw.Keys())
	keyed.File(&s.views, s.resolved.Changes(), func(p *piece, give func(keyed.Key, *lineageGroup)) {
		for _, g := range p.lineage {
			if g.ofView {
				give(tableKey(g.target), g)
			}
		}
	}).Commit()
	s.addColumns(in)
	s.updateNodes(in, &s.Tables.Layer)
	s.twins.Update(func(word keyed.Key, l *keyed.Lookups) []impact.Twin {
		return findTwins(s.datasets.byLastWord.Get(nil, word), s.Tables.Tables(l), func(id tables.ID) bool { return s.Made(l, id) })
	}, s.datasets.byLastWord.Commit())
	s.built.Update(func(key keyed.Key, l *keyed.Lookups) built {
		if p := s.resolved.Get(nil, key); p != nil {
			return build(p, s.Find(l))
		}
		return built{}
	}, s.resolved.Keys())
	if s.datasets.byFamily.Keys() != nil || (s.reusable != nil && !lists.All(s.built.Changes(), keepsEdges)) {
		s.reusable = nil
	}
}

func tableKey(table tables.ID) keyed.Key { return keyed.Key(table.Sum()) }

// Made reports whether a table's making has been seen, even if it is made of no other.
func (s *Stage) Made(l *keyed.Lookups, table tables.ID) bool {
	return made(s.lineage.Get(l, tableKey(table)))
}

func made(groups []*lineageGroup) bool {
	return slices.ContainsFunc(groups, func(g *lineageGroup) bool { return !g.within })
}

// Query is what a view reads, and the doubts about what it may read besides.
type Query struct {
	Sources []tables.ID
	Doubts  []flow.Doubt
}

// Queries gives those that a view has now.
func (s *Stage) Queries(l *keyed.Lookups, view tables.ID) (queries []Query) {
	for _, g := range s.views.Get(l, tableKey(view)) {
		if impact.Union(g.basis.Live...).Contains(impact.Forever - 1) {
			queries = append(queries, Query{flow.Sources(g.links), g.doubts})
		}
	}
	return queries
}

// Graph lays out a graph, to which finish adds the rest. It goes through everything, and copies only pointers and edges.
func (s *Stage) Graph(revision int64, log impact.Log, finish func(impact.Assembler)) *impact.Graph {
	var assembler impact.Assembler
	if s.reusable != nil {
		assembler = impact.Reassemble(revision, log, s.reusable)
	} else {
		assembler = impact.Assemble(revision, log, nodesOf(s.datasets.all.Get(nil, keyed.Only)), s.Tables.Tables(nil).Estate.Aliases)
	}
	s.addNodes(assembler)
	s.addPieces(assembler)
	finish(assembler)
	s.reusable = assembler.Graph()
	return s.reusable
}

func (s *Stage) addPieces(assembler impact.Assembler) {
	pieces := make([]built, 0, s.built.Len())
	var all []*impact.Object
	var edges, readings, bases int
	for _, b := range s.built.All() {
		pieces, edges = append(pieces, b), edges+len(b.edges)
		for _, part := range b.parts {
			if part.reading != nil {
				readings++
			} else {
				bases++
			}
		}
	}
	assembler.Expect(edges, readings, bases)
	// The edges to readings come last, which spares a sweep reading them.
	for _, b := range pieces {
		for _, part := range b.parts {
			if part.reading == nil {
				assembler.AddLineage(part.basis, b.edges[part.from:part.to])
			}
		}
	}
	for _, b := range pieces {
		for _, part := range b.parts {
			if part.reading != nil {
				assembler.AddReading(part.reading, b.edges[part.from:part.to]...)
			}
		}
		if b.rest != nil {
			assembler.AddUnlinked(b.rest.unlinked)
			all = append(all, b.rest.objects...)
		}
	}
	assembler.AddObjects(all)
}
