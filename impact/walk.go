package impact

import (
	"iter"
	"sync"
)

const (
	seenForRows uint8 = 1 + iota
	seenForValues
)

// noEdge marks a step inside one dataset: from a column to Any, or from Whole to a column.
const noEdge = -1

// walkBatch is how many visits have their edges fetched together.
const walkBatch = 128

// visit is a node as a walk reached it. Following parents gives a shortest path.
type visit struct {
	node   Node
	parent int32
	edge   int32
	depth  int32
	values bool
}

// crossing is an edge, with its index and the visit that it is followed from.
type crossing struct {
	Edge
	index, visit int32
}

// basisState is what a walk needs to know of an edge's basis. It is 0 until the basis has been looked at.
type basisState uint8

const (
	examined basisState = 1 << iota
	ended
	dormant
	upkeepWork
	// omitsFilters is set only where a declared job is to blame.
	omitsFilters
)

// walk is a breadth-first search downstream, over the edges live at one time. It visits a node at most twice:
// by the shortest path, and again if a longer one is the first to carry values.
type walk struct {
	g  *Graph
	at Instant
	// certain walks follow only certain edges.
	certain bool
	// cleared are not reached by the origin's possible edges.
	cleared *clearances

	layout *layout
	// marks holds the visits too. Whoever needs them after the next walk has begun must copy them.
	marks  *marks
	visits []visit
	// metPossible is set when a certain walk passed over a possible edge.
	metPossible bool
}

// walks yields a walk over certain edges for the caller to run, and then, if that passed any over, one over all edges.
func (g *Graph) walks(at Instant) iter.Seq[*walk] {
	return func(yield func(*walk) bool) {
		template := walk{g: g, at: at, layout: Index(g, newLayout), marks: g.takeMarks()}
		sure, all := template, template
		sure.certain = true
		if yield(&sure) && sure.metPossible {
			yield(&all)
		}
		template.marks.release()
		sure.marks, all.marks = nil, nil
	}
}

func (p Place) Node() Node {
	if p.Column != nil {
		return p.Column.node
	}
	return p.Dataset.Whole()
}

// run tells cross of each edge followed, whether or not its end was reached before.
func (w *walk) run(origin Place, cross func(c *crossing, f basisState, values bool)) {
	m := w.marks
	w.visits = m.visits[:0]
	w.reach(origin.Node(), -1, noEdge, 0, seenForValues)
	for first := 0; first < len(w.visits); {
		end := min(first+walkBatch, len(w.visits))
		ahead := w.fetch(first, end)
		for i := range ahead {
			w.follow(&ahead[i], cross)
		}
		first = end
	}
	for _, v := range w.visits {
		m.seen[v.node] = 0
	}
	m.visits = w.visits
}

// fetch copies out the edges of some visits. In a large graph each read here misses the cache, and
// loops that decide nothing on what they read let the processor wait for many at once.
func (w *walk) fetch(first, end int) []crossing {
	lists, ahead, edges := w.marks.lists[:end-first], w.marks.ahead[:0], w.g.edges
	for i := range lists {
		lists[i] = w.g.downstream.of(w.visits[first+i].node)
	}
	for i, list := range lists {
		for _, index := range list {
			ahead = append(ahead, crossing{index: index, visit: int32(first + i)})
		}
	}
	for i := range ahead {
		ahead[i].Edge = edges[ahead[i].index]
	}
	w.marks.ahead = ahead
	return ahead
}

func (w *walk) follow(c *crossing, cross func(*crossing, basisState, bool)) {
	toReading := c.To >= w.g.firstReading
	v := &w.visits[c.visit]
	if toReading && c.OnlyFromOrigin() && v.depth > 0 {
		return
	}
	f := &w.marks.basisStates[w.g.basisIndex(&c.Edge)]
	if *f == 0 {
		*f = w.g.BasisOf(&c.Edge).stateAt(w.at)
	}
	if *f&ended != 0 {
		return
	}
	if c.Flags&Possible != 0 || *f&dormant != 0 {
		w.metPossible = true
		if w.certain || (w.cleared != nil && v.depth == 0 && w.cleared.clearsEdge(w.g, &c.Edge)) {
			return
		}
	}
	values, mark := false, seenForRows
	if v.values && c.Flags&RowsOnly == 0 {
		values, mark = true, seenForValues
	}
	cross(c, *f, values)
	if !toReading && w.marks.seen[c.To] < mark {
		w.reach(c.To, c.visit, c.index, v.depth+1, mark)
	}
}

// basisIndex numbers the bases of lineage, and then the readings.
func (g *Graph) basisIndex(e *Edge) int32 {
	if e.To >= g.firstReading {
		return int32(len(g.bases)) + int32(e.To-g.firstReading)
	}
	return e.basis
}

// stateAt takes a nil basis, which is a logged statement's.
func (b *Basis) stateAt(at Instant) basisState {
	f := examined
	if b == nil {
		return f
	}
	if !b.Live.Contains(at) {
		f |= ended
	}
	if b.Upkeep {
		f |= upkeepWork
	}
	if b.Job != nil && b.Job.Dormant.Contains(at) {
		f |= dormant
	}
	if b.Job != nil && b.OmitsFilters {
		f |= omitsFilters
	}
	return f
}

// reach records a visit, and those that follow from it inside its dataset at no cost.
func (w *walk) reach(n Node, parent, edge, depth int32, mark uint8) {
	entered, seen := int32(len(w.visits)), w.marks.seen
	add := func(n Node, parent, edge int32) {
		if seen[n] < mark {
			seen[n] = mark
			w.visits = append(w.visits, visit{n, parent, edge, depth, mark == seenForValues})
		}
	}
	add(n, parent, edge)
	whole, end := w.layout.bounds(n)
	add(whole+1, entered, noEdge)
	if n == whole {
		for column := whole + 2; column < end; column++ {
			add(column, entered, noEdge)
		}
	}
}

// entry goes back from a visit to the one by which its dataset was entered.
func (w *walk) entry(i int32) visit {
	for w.visits[i].edge == noEdge && w.visits[i].parent >= 0 {
		i = w.visits[i].parent
	}
	return w.visits[i]
}

// marks is the memory of a walk, as large as the graph. It is pooled, and returned clean.
type marks struct {
	seen  []uint8
	slots []int32
	used  []int32
	// basisStates has an entry for each basis, and then each reading.
	basisStates []basisState
	visits      []visit
	lists       [walkBatch][]int32
	ahead       []crossing
}

// spareMarks serves all snapshots, since a new one may come every second.
var spareMarks = sync.Pool{New: func() any { return &marks{} }}

func (g *Graph) takeMarks() *marks {
	m := spareMarks.Get().(*marks)
	m.seen = zeroes(m.seen, len(g.places))
	m.slots = zeroes(m.slots, len(g.places)+len(g.readings))
	m.basisStates = zeroes(m.basisStates, len(g.bases)+len(g.readings))
	return m
}

// zeroes resizes a clean slice, with room for the graph to grow.
func zeroes[T any](clean []T, length int) []T {
	if cap(clean) < length {
		return make([]T, length, length+length/8)
	}
	return clean[:length]
}

// slot gives a key's place in a list that the caller keeps, adding it at next if it has none.
// Keys are less than the number of nodes.
func (m *marks) slot(key int32, next int) (index int, added bool) {
	if m.slots[key] == 0 {
		m.slots[key] = int32(next + 1)
		m.used = append(m.used, key)
		return next, true
	}
	return int(m.slots[key] - 1), false
}

func (m *marks) release() {
	for _, key := range m.used {
		m.slots[key] = 0
	}
	m.used = m.used[:0]
	clear(m.basisStates)
	clear(m.lists[:])
	spareMarks.Put(m)
}
