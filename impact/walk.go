package impact

import "github.com/downwind-data/downwind/internal/lineage"

// marks is the memory of a walk, as large as the graph. It is pooled, and returned clean.
type marks struct {
	seen  []uint8
	slots []int32
	used  []Node
}

const (
	seenForRows uint8 = 1 + iota
	seenForValues
)

// noEdge marks a step inside one dataset: from a column to Any, or from Whole to a column.
const noEdge = -1

// visit is a node as a walk reached it. Following parents gives a shortest path.
type visit struct {
	node   Node
	parent int32
	edge   int32
	depth  int32
	values bool
}

// walk is a breadth-first search over the edges live at one time. It visits a node at most twice:
// by the shortest path, and again if a longer one is the first to carry values.
type walk struct {
	g  *Graph
	at Instant
	// certain walks follow only certain edges.
	certain bool
	// valuesOnly walks follow only edges that compute a column, and may go upstream.
	valuesOnly, upstream bool
	// maxDepth is 0 for no limit.
	maxDepth int32
	// cross is told of each edge followed, whether or not its end was reached before.
	cross func(from int32, edge int32, values bool)

	visits []visit
	// doubted is set when a certain walk passed over a possible edge, and cut when maxDepth stopped it.
	doubted, cut bool
}

func (w *walk) run(m *marks, origin Place) {
	start := origin.Dataset.Whole()
	if origin.Column != nil {
		start = origin.Column.node
	}
	links := w.g.downstream
	if w.upstream {
		links = w.g.upstream()
	}
	w.reach(m, visit{node: start, parent: -1, edge: noEdge, values: true})
	for i := int32(0); int(i) < len(w.visits); i++ {
		for _, edge := range links.of(w.visits[i].node) {
			w.follow(m, i, edge)
		}
	}
	for _, v := range w.visits {
		m.seen[v.node] = 0
	}
}

func (w *walk) follow(m *marks, from, edge int32) {
	e, v := &w.g.edges[edge], w.visits[from]
	toReading := e.To >= w.g.firstReading
	if w.valuesOnly && (toReading || e.Flags&RowsOnly != 0) {
		return
	}
	// Whoever only writes a column depends on that column, and not on what else feeds it.
	if toReading && e.Uses == lineage.UseWrite && v.depth > 0 {
		return
	}
	live, certain := w.g.state(e, w.at)
	if !live {
		return
	}
	if w.certain && !certain {
		w.doubted = true
		return
	}
	next := e.To
	if w.upstream {
		next = e.From
	}
	if w.maxDepth > 0 && v.depth >= w.maxDepth {
		w.cut = w.cut || m.seen[next] == 0
		return
	}
	values := v.values && e.Flags&RowsOnly == 0
	w.cross(from, edge, values)
	if !toReading {
		w.reach(m, visit{node: next, parent: from, edge: edge, depth: v.depth + 1, values: values})
	}
}

// reach records a visit, and those that follow from it inside its dataset at no cost.
func (w *walk) reach(m *marks, v visit) {
	mark := seenForRows
	if v.values {
		mark = seenForValues
	}
	if m.seen[v.node] >= mark {
		return
	}
	m.seen[v.node] = mark
	w.visits = append(w.visits, v)

	place := w.g.places[v.node]
	all, some := place.Dataset.Whole(), place.Dataset.Any()
	if w.upstream {
		all, some = some, all
	}
	inside := visit{node: some, parent: int32(len(w.visits) - 1), edge: noEdge, depth: v.depth, values: v.values}
	switch {
	case place.Column != nil:
		w.reach(m, inside)
	case v.node == all:
		w.reach(m, inside)
		for _, column := range place.Dataset.Columns {
			inside.node = column.node
			w.reach(m, inside)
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

// twice runs a walk over certain edges, and then, if that passed any over, one over all edges.
// setUp is called before each.
func (g *Graph) twice(origin Place, template walk, setUp func(w *walk, m *marks)) []*walk {
	m := g.scratch.Get().(*marks)
	var walks []*walk
	for _, certain := range []bool{true, false} {
		w := template
		w.g, w.certain = g, certain
		setUp(&w, m)
		w.run(m, origin)
		walks = append(walks, &w)
		if !w.doubted {
			break
		}
	}
	m.release(g)
	return walks
}

// slot gives a node's place in a list that the caller keeps, adding it at next if it has none.
func (m *marks) slot(n Node, next int) (index int, added bool) {
	if m.slots[n] == 0 {
		m.slots[n] = int32(next + 1)
		m.used = append(m.used, n)
		return next, true
	}
	return int(m.slots[n] - 1), false
}

func (m *marks) release(g *Graph) {
	for _, n := range m.used {
		m.slots[n] = 0
	}
	m.used = m.used[:0]
	g.scratch.Put(m)
}
