package impact

import (
	"slices"
	"sync"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Hop is one step of a path. It ends at Workload if that is set, and otherwise at To.
type Hop struct {
	From, To Place
	Workload *Workload
	Uses     lineage.Uses
	Certain  bool

	bases      []*Basis
	activities []*Activity
}

// Path gives one shortest, most certain way from the origin to the consumer.
func (c *Consumer) Path() []*Hop {
	w := c.walk
	last := c.lastHops()
	var path []*Hop
	for v := w.entry(c.from); v.edge != noEdge; v = w.entry(v.parent) {
		path = append(path, c.impact.lineageHop(w, v.parent, v.edge))
	}
	slices.Reverse(path)
	return append(path, last...)
}

// lastHops gives the step into the consumer, or two when it goes through a view known only from base objects.
func (c *Consumer) lastHops() []*Hop {
	g, w := c.impact.g, c.walk
	e := &g.edges[c.edge]
	reading := g.ReadingAt(e.To)
	if reading == nil {
		return []*Hop{c.impact.lineageHop(w, c.from, c.edge)}
	}
	start := w.entry(c.from).node
	hop := &Hop{From: g.places[start], Workload: c.Workload, Uses: c.uses}
	_, hop.Certain = g.State(e, w.at)
	for _, s := range c.reads {
		switch {
		case s.walk.entry(s.from).node != start:
		case s.activity != nil:
			hop.activities = append(hop.activities, s.activity)
		default:
			hop.bases = append(hop.bases, s.reading.Basis)
		}
	}
	if e.Flags&ThroughView == 0 {
		return []*Hop{hop}
	}
	intoView := *hop
	intoView.To, intoView.Workload, intoView.Uses = Place{Dataset: reading.Tables[e.Table].Dataset}, nil, 0
	if c.Workload == nil {
		return []*Hop{&intoView}
	}
	hop.From = intoView.To
	return []*Hop{&intoView, hop}
}

// lineageHop describes an edge between datasets, with every live edge that runs beside it.
func (a *Impact) lineageHop(w *walk, from, edge int32) *Hop {
	g := a.g
	e := &g.edges[edge]
	hop := &Hop{From: g.places[w.entry(from).node], To: g.places[e.To]}
	for _, i := range a.parallel.candidates(g, e) {
		if other := &g.edges[i]; other.To == e.To {
			if live, certain := g.State(other, w.at); live {
				basis := g.BasisOf(other)
				hop.Uses |= other.Uses
				hop.Certain = hop.Certain || certain
				hop.bases = append(hop.bases, basis)
				hop.activities = append(hop.activities, basis.Activities...)
			}
		}
	}
	return hop
}

// parallelEdges finds the edges that have the same ends. It starts from their source, so that no path waits
// for a snapshot's upstream index, and so it sorts out the edges of each hub that it meets.
type parallelEdges struct {
	mutex sync.Mutex
	hubs  map[Node]map[Node][]int32
}

// candidates gives edges from a lineage edge's source, among them all those to its end.
func (p *parallelEdges) candidates(g *Graph, e *Edge) []int32 {
	const hubDegree = 256
	all := g.downstream.of(e.From)
	if len(all) < hubDegree {
		return all
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return lists.Ensure(&p.hubs, e.From, func() map[Node][]int32 {
		toPlaces := lists.Filter(all, func(i int32) bool { return g.edges[i].To < g.firstReading })
		return lists.GroupBy(toPlaces, func(i int32) Node { return g.edges[i].To })
	})[e.To]
}

// LastSeen is the newest execution or declaration, before the window's end, that makes it a consumer.
// It is Always when the only evidence has no time.
func (c *Consumer) LastSeen() Instant {
	until := c.impact.Window.Until
	last := Always
	bases := []*Basis{}
	if c.Workload == nil {
		hop := c.lastHops()[0]
		bases = hop.bases
		for _, a := range hop.activities {
			last = max(last, a.LastBefore(until))
		}
	}
	for _, s := range c.reads {
		if s.activity != nil {
			last = max(last, s.last)
		} else {
			bases = append(bases, s.reading.Basis)
		}
	}
	for _, basis := range bases {
		if seen := basis.sightingsBefore(until); len(seen) > 0 {
			last = max(last, seen[len(seen)-1].At)
		}
	}
	return last
}

// LastBefore gives its newest execution before a time, or Always. On a day that the time splits, it may be early.
func (a *Activity) LastBefore(until Instant) Instant {
	days := a.DaysIn(Span{Always, until})
	if len(days) == 0 {
		return Always
	}
	if day := days[len(days)-1]; day.Latest < until {
		return day.Latest
	}
	return days[len(days)-1].Earliest
}
