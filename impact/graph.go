// Package impact holds the column dependency graph, and answers the questions asked of it.
//
// A Graph is an immutable snapshot. Each dataset has a node for each column and two more: Whole is
// reached when all of the dataset is affected, and Any when some part of it is. So a filter, a star
// or table-level lineage is one edge, however many columns there are.
package impact

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
)

type Node int32

// Whole is the node of all of a dataset. As a source it stands for the dataset's rows alone.
func (d *Dataset) Whole() Node { return d.node }

// Any is the source node of whatever depends on every column of a dataset, or may depend on any.
func (d *Dataset) Any() Node { return d.node + 1 }

// end is the node after its last.
func (d *Dataset) end() Node { return d.node + 2 + Node(len(d.Columns)) }

func (c *Column) Node() Node { return c.node }

type Flags uint8

const (
	// Possible edges rest on evidence that does not settle the column.
	Possible Flags = 1 << iota
	// RowsOnly edges decide which rows arrive, and carry no value.
	RowsOnly
	// Upkeep edges lead to a reading that loads the column's own dataset.
	Upkeep
	// Named edges lead to a reading that names the column.
	Named
	// ThroughView edges lead to a reading that reaches the column through the view in its Table.
	ThroughView
	// Indirect edges lead to a reading that rests on the column only through a key, trigger, policy or routine.
	Indirect
	// Holds edges lead to a key, an index or the like, which a change upstream of its column leaves as it is.
	Holds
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

// OnlyFromOrigin reports whether an edge to a reading counts only from the origin itself. Whoever only writes or holds a column
// depends on that column, and not on what else feeds it.
func (e *Edge) OnlyFromOrigin() bool { return e.Uses == lineage.UseWrite || e.Flags&Holds != 0 }

// MaxTable is the highest Edge.Table. Tables from that index on are treated as one.
const MaxTable = 63

// Log answers for single executions, which a snapshot does not hold.
type Log interface {
	// SplitDay counts some activities' executions in a span that lies within one day.
	SplitDay(ctx context.Context, activities []uint64, span Span) (func(activity uint64) DayCount, error)
	// Newest gives up to limit executions of each activity, among those during some spans.
	Newest(ctx context.Context, activities []uint64, during Spans, limit int) (map[uint64][]Sighting, error)
}

// Waiting says whether the store holds evidence that a graph lacks.
type Waiting uint8

const (
	NothingWaits Waiting = iota
	// Recent is for evidence that arrived within the last few seconds, in a stream that goes on.
	Recent
	Backlog
)

// Graph is a snapshot of everything known. It is safe for concurrent use.
type Graph struct {
	// Revision is the store's revision that it reflects.
	Revision          int64
	Waiting           Waiting
	Journal           lineage.Journal
	DeprecationPolicy config.Deprecation
	// DigestKey is the store's key for digests of literals. It is never saved or shown.
	DigestKey []byte
	content

	log Log

	// places has an entry for each node below firstReading. It is zero for one that no dataset has.
	places       []Place
	firstReading Node
	downstream   adjacency
	upstream     func() adjacency

	byID       map[string]*Dataset
	byLastWord map[string][]*Dataset
	indexes    *sync.Map
}

// content is the part of a graph that is saved. The rest is indexes, or is kept elsewhere.
type content struct {
	// Faults are the parts of declarations that could not be applied.
	Faults   []Gap
	Timeline Timeline

	datasets   []*Dataset
	readings   []*Reading
	bases      []*Basis
	workloads  []*Workload
	objects    []*Object
	unlinked   []*Activity
	warehouses map[string]*Warehouse
	aliases    map[string]string
	edges      []Edge

	// These would tie nodes in circles if they were theirs, and then a change to one would replace them all.
	twins      map[*Dataset][]*Dataset
	activities map[*Workload][]*Activity
	attributed map[*Principal][]*Activity
}

// ActivitiesOf lists the statements of a declared consumer.
func (g *Graph) ActivitiesOf(w *Workload) []*Activity { return g.activities[w] }

// AttributedTo lists a principal's reads that belong to a declared consumer.
func (g *Graph) AttributedTo(p *Principal) []*Activity { return g.attributed[p] }

// Place is a column, or all of a dataset if Column is nil.
type Place struct {
	Dataset *Dataset
	Column  *Column
}

func (p Place) ID() string {
	if p.Column != nil {
		return p.Column.ID()
	}
	return p.Dataset.ID
}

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

// Edges yields those that leave a node in a direction, live or ended.
func (g *Graph) Edges(n Node, direction Direction) iter.Seq[*Edge] {
	return func(yield func(*Edge) bool) {
		for _, i := range g.adjacency(direction).of(n) {
			if !yield(&g.edges[i]) {
				return
			}
		}
	}
}

// AllEdges is read-only.
func (g *Graph) AllEdges() []Edge { return g.edges }

func (g *Graph) adjacency(direction Direction) adjacency {
	if direction == Upstream {
		return g.upstream()
	}
	return g.downstream
}

func (g *Graph) PlaceAt(n Node) Place { return g.places[n] }

// PlaceCount is more than the node of any place.
func (g *Graph) PlaceCount() int { return len(g.places) }

func (g *Graph) ReadingAt(n Node) *Reading {
	if n < g.firstReading {
		return nil
	}
	return g.readings[n-g.firstReading]
}

// BasisOf is nil for an edge to a logged statement, which counts by when it ran.
func (g *Graph) BasisOf(e *Edge) *Basis {
	if r := g.ReadingAt(e.To); r != nil {
		return r.Basis
	}
	return g.bases[e.basis]
}

func (g *Graph) State(e *Edge, at Instant) (live, certain bool) {
	basis := g.BasisOf(e)
	if basis != nil && !basis.Live.Contains(at) {
		return false, false
	}
	dormant := basis != nil && basis.Job != nil && basis.Job.Dormant.Contains(at)
	return true, e.Flags&Possible == 0 && !dormant
}

// NodesOf lists a dataset's Whole, its Any and its columns.
func (g *Graph) NodesOf(d *Dataset) []Node {
	nodes := append(make([]Node, 0, 2+len(d.Columns)), d.Whole(), d.Any())
	for _, c := range d.Columns {
		nodes = append(nodes, c.node)
	}
	return nodes
}

// edgesFrom gives the indexes of the edges that leave any of a dataset's nodes, live or ended, in the order of NodesOf.
func (g *Graph) edgesFrom(d *Dataset) []int32 {
	return g.downstream.edges[g.downstream.starts[d.node]:g.downstream.starts[d.end()]]
}

// usedFrom gives the nodes from which a place's direct uses lead.
func (g *Graph) usedFrom(p Place) []Node {
	if p.Column != nil {
		return []Node{p.Column.node, p.Dataset.Any()}
	}
	return append(g.NodesOf(p.Dataset)[2:], p.Dataset.Any(), p.Dataset.Whole())
}

func (g *Graph) Datasets(namespace string) []*Dataset {
	if namespace == "" {
		return g.datasets
	}
	namespace = g.NamespaceInUse(namespace)
	return slices.DeleteFunc(slices.Clone(g.datasets), func(d *Dataset) bool { return d.Namespace != namespace })
}

func (g *Graph) NamespaceInUse(spelled string) string {
	normal := platform.NormalNamespace(spelled)
	return cmp.Or(g.aliases[normal], normal)
}
