// Package impact holds the column dependency graph, and answers the questions asked of it.
//
// A Graph is an immutable snapshot. Each dataset has a node for each column and two more: Whole is
// reached when all of the dataset is affected, and Any when some part of it is. So a filter, a star
// or table-level lineage is one edge, however many columns there are.
package impact

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Node is an index into a graph's nodes.
type Node int32

// Whole is the node of all of a dataset. As a source it stands for the dataset's rows alone.
func (d *Dataset) Whole() Node { return d.node }

// Any is the source node of whatever depends on every column of a dataset, or may depend on any.
func (d *Dataset) Any() Node { return d.node + 1 }

// Node is the column's node.
func (c *Column) Node() Node { return c.node }

// Flags qualify an edge.
type Flags uint8

// The flags of an edge.
const (
	// Possible edges rest on evidence that does not settle the column.
	Possible Flags = 1 << iota
	// RowsOnly edges decide which rows arrive, and carry no value.
	RowsOnly
	// Upkeep edges lead to a reading that loads the column's own dataset.
	Upkeep
	// Named edges lead to a reading that names the column.
	Named
	// Behind edges lead to a reading that reaches the column through the view in its Table.
	Behind
)

// Edge leads from a column, Whole or Any node to one of those, or to a reading.
type Edge struct {
	From, To Node
	basis    int32
	Uses     lineage.Uses
	Flags    Flags
	// Table is the index in Reading.Tables of the dataset through which a reading is reached.
	Table uint8
}

// MaxTable is the highest Edge.Table. Tables from that index on are treated as one.
const MaxTable = 63

// Log answers for single executions, which a snapshot does not hold.
type Log interface {
	// SplitDay counts some activities' executions in a span that lies within one day.
	SplitDay(ctx context.Context, activities []uint64, span Span) (func(activity uint64) DayCount, error)
	// Newest gives up to limit executions of each activity, among those during some spans.
	Newest(ctx context.Context, activities []uint64, during Spans, limit int) (map[uint64][]Sighting, error)
}

// Graph is a snapshot of everything known. It is safe for concurrent use.
type Graph struct {
	// Revision is the store's revision that it reflects.
	Revision int64
	// Journal is all that people have recorded.
	Journal lineage.Journal
	// Faults are the parts of declarations that could not be applied.
	Faults []Gap
	// Timeline is what has happened to each dataset.
	Timeline Timeline
	// DeprecationPolicy is the configured one.
	DeprecationPolicy config.Deprecation

	log        Log
	datasets   []*Dataset
	readings   []*Reading
	bases      []*Basis
	workloads  []*Workload
	warehouses map[string]*Warehouse
	aliases    map[string]string

	// places has an entry for each node below firstReading.
	places       []Place
	firstReading Node
	edges        []Edge
	downstream   adjacency
	upstream     func() adjacency

	byID       map[string]*Dataset
	byLastPart map[string][]*Dataset
	scratch    sync.Pool
	indexes    sync.Map
}

// Place is a column, or all of a dataset if Column is nil.
type Place struct {
	Dataset *Dataset
	Column  *Column
}

// ID is the column's or the dataset's.
func (p Place) ID() string {
	if p.Column != nil {
		return p.Column.ID()
	}
	return p.Dataset.ID
}

// FullName is the column's or the dataset's.
func (p Place) FullName() string {
	if p.Column != nil {
		return p.Column.FullName()
	}
	return p.Dataset.Name
}

// adjacency lists edge indexes node by node.
type adjacency struct{ starts, edges []int32 }

func (a adjacency) of(n Node) []int32 { return a.edges[a.starts[n]:a.starts[n+1]] }

func newAdjacency(nodes int, edges []Edge, end func(*Edge) Node) adjacency {
	a := adjacency{starts: make([]int32, nodes+2), edges: make([]int32, len(edges))}
	for i := range edges {
		a.starts[end(&edges[i])+2]++
	}
	for n := 2; n < len(a.starts); n++ {
		a.starts[n] += a.starts[n-1]
	}
	for i := range edges {
		next := &a.starts[end(&edges[i])+1]
		a.edges[*next] = int32(i)
		*next++
	}
	return a
}

// Assembler puts a graph together. Ties in answers go to the edge that was added first,
// so edges must be added in an order that depends only on the evidence.
type Assembler struct{ g *Graph }

// Assemble starts a graph from datasets that have all their columns.
// aliases maps other spellings of namespaces to the ones in use.
func Assemble(revision int64, log Log, datasets []*Dataset, aliases map[string]string) Assembler {
	g := &Graph{
		Revision: revision, datasets: datasets, aliases: aliases,
		warehouses: map[string]*Warehouse{}, byID: make(map[string]*Dataset, len(datasets)), byLastPart: map[string][]*Dataset{},
	}
	g.log = sharedLog{log, g}
	slices.SortFunc(datasets, func(a, b *Dataset) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	for _, d := range datasets {
		d.node = Node(len(g.places))
		g.places = append(g.places, Place{Dataset: d}, Place{Dataset: d})
		for _, c := range d.Columns {
			c.node = Node(len(g.places))
			g.places = append(g.places, Place{d, c})
		}
		g.index(d)
	}
	g.firstReading = Node(len(g.places))
	return Assembler{g}
}

// AddReading gives a reading its node.
func (a Assembler) AddReading(r *Reading) Node {
	a.g.readings = append(a.g.readings, r)
	return a.g.firstReading + Node(len(a.g.readings)-1)
}

// AddRead adds an edge to a reading.
func (a Assembler) AddRead(e Edge) { a.g.edges = append(a.g.edges, e) }

// AddLineage adds edges between datasets that rest on one basis.
func (a Assembler) AddLineage(basis *Basis, edges []Edge) {
	for _, e := range edges {
		e.basis = int32(len(a.g.bases))
		a.g.edges = append(a.g.edges, e)
	}
	a.g.bases = append(a.g.bases, basis)
}

// AddWorkload makes a declared workload known, even if no edge is its own.
func (a Assembler) AddWorkload(w *Workload) { a.g.workloads = append(a.g.workloads, w) }

// AddWarehouse says what a namespace's logs cover.
func (a Assembler) AddWarehouse(w *Warehouse) { a.g.warehouses[w.Namespace] = w }

// Graph ends the assembly.
func (a Assembler) Graph() *Graph {
	g := a.g
	nodes := len(g.places) + len(g.readings)
	g.downstream = newAdjacency(nodes, g.edges, func(e *Edge) Node { return e.From })
	g.upstream = sync.OnceValue(func() adjacency {
		return newAdjacency(nodes, g.edges, func(e *Edge) Node { return e.To })
	})
	g.scratch.New = func() any { return &marks{seen: make([]uint8, len(g.places)), slots: make([]int32, nodes)} }
	return g
}

// reading gives the reading at a node, or nil for any other node.
func (g *Graph) reading(n Node) *Reading {
	if n < g.firstReading {
		return nil
	}
	return g.readings[n-g.firstReading]
}

// basisOf is nil for an edge to a logged statement, which counts by when it ran.
func (g *Graph) basisOf(e *Edge) *Basis {
	if r := g.reading(e.To); r != nil {
		return r.Basis
	}
	return g.bases[e.basis]
}

// state says whether an edge is live at a time, and whether it is certain then.
func (g *Graph) state(e *Edge, at Instant) (live, certain bool) {
	basis := g.basisOf(e)
	if basis != nil && !basis.Live.Contains(at) {
		return false, false
	}
	dormant := basis != nil && basis.Job != nil && basis.Job.Dormant.Contains(at)
	return true, e.Flags&Possible == 0 && !dormant
}

// Datasets lists the datasets of a namespace, or all of them, by namespace and name.
func (g *Graph) Datasets(namespace string) []*Dataset {
	if namespace == "" {
		return g.datasets
	}
	namespace = g.namespace(namespace)
	return slices.DeleteFunc(slices.Clone(g.datasets), func(d *Dataset) bool { return d.Namespace != namespace })
}

func (g *Graph) namespace(spelled string) string {
	normal := lineage.NormalNamespace(spelled)
	return cmp.Or(g.aliases[normal], normal)
}
