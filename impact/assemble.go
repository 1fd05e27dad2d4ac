package impact

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/impact/pack"
)

// Assembler puts a graph together. Ties in answers go to the edge that was added first,
// so edges must be added in an order that depends only on the evidence.
type Assembler struct {
	g *Graph
	// wired is set when the graph has its edges from an earlier one.
	wired bool
}

// Number gives some datasets and their columns the nodes from one on, and gives the next that is free. A dataset keeps its nodes
// in every graph that has it, so graphs can share it and its edges. No answer may depend on the order of nodes.
func Number(datasets []*Dataset, next Node) Node {
	slices.SortFunc(datasets, CompareDatasets)
	for _, d := range datasets {
		d.node, next = next, next+2
		for _, c := range d.Columns {
			c.node, next = next, next+1
		}
	}
	return next
}

// Assemble starts a graph from datasets that have been numbered, with or without nodes between them.
// aliases maps other spellings of namespaces to the ones in use.
func Assemble(revision int64, log Log, datasets []*Dataset, aliases map[string]string) Assembler {
	g := newGraph(revision, log, datasets, aliases)
	g.byID, g.byLastWord = make(map[string]*Dataset, len(datasets)), make(map[string][]*Dataset, len(datasets))
	slices.SortFunc(datasets, CompareDatasets)
	for _, d := range datasets {
		g.firstReading = max(g.firstReading, d.end())
	}
	g.places = make([]Place, g.firstReading)
	for _, d := range datasets {
		g.places[d.Whole()], g.places[d.Any()] = Place{Dataset: d}, Place{Dataset: d}
		for i, c := range d.Columns {
			g.places[d.Any()+1+Node(i)] = Place{d, c}
		}
		g.index(d)
	}
	return Assembler{g: g}
}

// Reassemble starts a graph with the datasets and the edges of another, as the next is when things have only run again.
// It must be given as many readings and bases as that was, in the same order.
func Reassemble(revision int64, log Log, like *Graph) Assembler {
	g := newGraph(revision, log, like.datasets, like.aliases)
	g.byID, g.byLastWord, g.places, g.firstReading = like.byID, like.byLastWord, like.places, like.firstReading
	g.edges, g.downstream, g.upstream = like.edges, like.downstream, like.upstream
	return Assembler{g: g, wired: true}
}

func newGraph(revision int64, log Log, datasets []*Dataset, aliases map[string]string) *Graph {
	g := &Graph{Revision: revision, indexes: &sync.Map{}, content: content{datasets: datasets, aliases: aliases, warehouses: map[string]*Warehouse{},
		twins: map[*Dataset][]*Dataset{}, activities: map[*Workload][]*Activity{}, attributed: map[*Principal][]*Activity{}}}
	g.log = sharedLog{log, g}
	return g
}

// CompareDatasets orders them by namespace and name.
func CompareDatasets(a, b *Dataset) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
}

// DistinctDatasets puts some in order, each once. It overwrites the list.
func DistinctDatasets(datasets []*Dataset) []*Dataset {
	slices.SortFunc(datasets, CompareDatasets)
	return slices.Compact(datasets)
}

// Expect makes room, which spares copying millions of edges as they come.
func (a Assembler) Expect(edges, readings, bases int) {
	a.g.readings, a.g.bases = slices.Grow(a.g.readings, readings), slices.Grow(a.g.bases, bases)
	if !a.wired {
		a.g.edges = slices.Grow(a.g.edges, edges)
	}
}

// AddReading adds a reading with the edges that lead to it, whatever their To.
func (a Assembler) AddReading(r *Reading, edges ...Edge) {
	added := a.addEdges(edges)
	for i := range added {
		added[i].To = a.g.firstReading + Node(len(a.g.readings))
	}
	a.g.readings = append(a.g.readings, r)
}

// AddLineage adds edges between datasets that rest on one basis.
func (a Assembler) AddLineage(basis *Basis, edges []Edge) {
	added := a.addEdges(edges)
	for i := range added {
		added[i].basis = int32(len(a.g.bases))
	}
	a.g.bases = append(a.g.bases, basis)
}

func (a Assembler) addEdges(edges []Edge) (added []Edge) {
	if a.wired {
		return nil
	}
	a.g.edges = append(a.g.edges, edges...)
	return a.g.edges[len(a.g.edges)-len(edges):]
}

// AddAttributed notes that an activity belongs to a declared consumer, and whether it reads anything.
func (a Assembler) AddAttributed(activity *Activity, reads bool) {
	a.g.activities[activity.Workload] = append(a.g.activities[activity.Workload], activity)
	if reads {
		a.g.attributed[activity.Principal] = append(a.g.attributed[activity.Principal], activity)
	}
}

func (a Assembler) AddTwin(t Twin) {
	a.g.twins[t.Dataset], a.g.twins[t.Other] = append(a.g.twins[t.Dataset], t.Other), append(a.g.twins[t.Other], t.Dataset)
}

// AddWorkload makes a declared workload known, even if no edge is its own.
func (a Assembler) AddWorkload(w *Workload) { a.g.workloads = append(a.g.workloads, w) }

func (a Assembler) AddWarehouse(w *Warehouse) { a.g.warehouses[w.Namespace] = w }

func (a Assembler) Graph() *Graph {
	if g := a.g; !a.wired {
		// The function may outlast this graph, and must not keep it.
		nodes, edges := len(g.places)+len(g.readings), g.edges
		g.downstream = newAdjacency(nodes, edges, func(e *Edge) Node { return e.From })
		g.upstream = sync.OnceValue(func() adjacency { return newAdjacency(nodes, edges, func(e *Edge) Node { return e.To }) })
	}
	return a.g
}

// Save writes what Load needs. Only the same build of Downwind can read it.
func (g *Graph) Save(w io.Writer) error { return pack.Write(w, &g.content) }

// Load reads the size bytes that Save wrote. They must be undamaged.
func Load(r io.Reader, size int64, revision int64, log Log) (*Graph, error) {
	var saved content
	if err := pack.Read(r, size, &saved); err != nil {
		return nil, err
	}
	a := Assemble(revision, log, saved.datasets, nil)
	a.g.content = saved
	return a.Graph(), nil
}

// Weight estimates the bytes that a graph does not share with the next: its arrays of edges and nodes, and their indexes.
func (g *Graph) Weight() int {
	const edgeBytes, nodeBytes = 32, 40
	return len(g.edges)*edgeBytes + (len(g.places)+len(g.readings))*nodeBytes
}
