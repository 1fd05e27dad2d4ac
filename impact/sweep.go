package impact

// computations are the edges that compute columns, in one direction. Each node's lie side by side with all
// that a sweep needs of them, where the graph's own would cost a miss of the cache each.
type computations struct {
	direction Direction
	starts    []int32
	links     []computation
	// sureFrom gives, for each basis, a time from which it stays live and beyond doubt.
	sureFrom []Instant
}

type computation struct {
	end Node
	// packed is the basis, above the flags.
	packed uint32
}

const (
	possibleLink uint32 = 1 << iota
	tableLevelLink
	linkFlagBits = iota
)

func (g *Graph) computations(direction Direction) *computations {
	type upstream struct{ *computations }
	type downstream struct{ *computations }
	if direction == Upstream {
		return Index(g, func(g *Graph) upstream { return upstream{newComputations(g, Upstream)} }).computations
	}
	return Index(g, func(g *Graph) downstream { return downstream{newComputations(g, Downstream)} }).computations
}

// Prepare builds the index that the first question of what lies downstream would otherwise wait for.
func (g *Graph) Prepare() { g.computations(Downstream) }

func newComputations(g *Graph, direction Direction) *computations {
	c := &computations{direction: direction, starts: make([]int32, len(g.places)+2), sureFrom: make([]Instant, len(g.bases))}
	computes := func(e *Edge) bool { return e.To < g.firstReading && e.Flags&RowsOnly == 0 }
	// The edges to readings mostly come last, and need not be read twice.
	var edges []Edge
	for i := range g.edges {
		if e := &g.edges[i]; computes(e) {
			c.starts[e.End(!direction)+2]++
			edges = g.edges[:i+1]
		}
	}
	for n := 2; n < len(c.starts); n++ {
		c.starts[n] += c.starts[n-1]
	}
	c.links = make([]computation, c.starts[len(c.starts)-1])
	tables := newBitSet(len(g.places))
	for _, e := range Index(g, newLayout).extents {
		tables.add(int32(e.whole))
		tables.add(int32(e.whole) + 1)
	}
	for i := range edges {
		if e := &edges[i]; computes(e) {
			packed := uint32(e.basis) << linkFlagBits
			if e.Flags&Possible != 0 {
				packed |= possibleLink
			}
			if tables.has(int32(e.From)) || tables.has(int32(e.To)) {
				packed |= tableLevelLink
			}
			next := &c.starts[e.End(!direction)+1]
			c.links[*next] = computation{e.End(direction), packed}
			*next++
		}
	}
	for i, basis := range g.bases {
		c.sureFrom[i] = basis.sureFrom()
	}
	return c
}

func (b *Basis) sureFrom() Instant {
	if !b.Live.Contains(Forever - 1) {
		return Forever
	}
	since := b.Live[len(b.Live)-1].Since
	if b.Job != nil && len(b.Job.Dormant) > 0 {
		return max(since, b.Job.Dormant[len(b.Job.Dormant)-1].Until)
	}
	return since
}

// sweep is a breadth-first search of the computations live at one time. Unlike a walk it keeps no paths.
type sweep struct {
	g     *Graph
	nodes *layout
	links *computations
	at    Instant
	// certain sweeps follow only certain edges.
	certain bool
	// tableLevelInto gains each dataset into which an edge was followed that does not name both its columns.
	tableLevelInto bitSet

	seen  bitSet
	queue []Node
	// ends says where in the queue each depth ends.
	ends []int
	// metPossible is set when a certain sweep passed over a possible edge, and cut when its depth stopped it.
	metPossible, cut bool
}

// run takes a maxDepth of 0 for no limit.
func (s *sweep) run(origin Node, maxDepth int) {
	s.seen = newBitSet(len(s.g.places))
	s.reach(origin)
	var lists [walkBatch][]computation
	for first := 0; first < len(s.queue); {
		end, last := len(s.queue), maxDepth > 0 && len(s.ends) >= maxDepth
		s.ends = append(s.ends, end)
		for ; first < end; first = min(first+walkBatch, end) {
			// As in a walk, these reads are made together so that they wait together.
			batch := s.queue[first:min(first+walkBatch, end)]
			for i, n := range batch {
				lists[i] = s.links.links[s.links.starts[n]:s.links.starts[n+1]]
			}
			for i, n := range batch {
				s.follow(n, lists[i], last)
			}
		}
	}
}

func (s *sweep) follow(from Node, links []computation, last bool) {
	for _, link := range links {
		basis, possible := link.packed>>linkFlagBits, link.packed&possibleLink != 0
		if s.at < s.links.sureFrom[basis] {
			f := s.g.bases[basis].stateAt(s.at)
			if f&ended != 0 {
				continue
			}
			possible = possible || f&dormant != 0
		}
		switch {
		case possible && s.certain:
			s.metPossible = true
			continue
		case last:
			s.cut = s.cut || !s.seen.has(int32(link.end))
			continue
		case link.packed&tableLevelLink == 0:
		case s.links.direction == Upstream:
			s.tableLevelInto.add(s.nodes.dataset(from))
		default:
			s.tableLevelInto.add(s.nodes.dataset(link.end))
		}
		if !s.seen.has(int32(link.end)) {
			s.reach(link.end)
		}
	}
}

// reach queues a node, and those that follow from it inside its dataset at no cost.
func (s *sweep) reach(n Node) {
	add := func(n Node) {
		if s.seen.add(int32(n)) {
			s.queue = append(s.queue, n)
		}
	}
	whole, end := s.nodes.bounds(n)
	all, some := whole, whole+1
	if s.links.direction == Upstream {
		all, some = some, all
	}
	add(n)
	add(some)
	if n == all {
		for column := whole + 2; column < end; column++ {
			add(column)
		}
	}
}
