package impact

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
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
	g, w := c.impact.g, c.walk
	last := c.lastHops()
	var path []*Hop
	for v := w.entry(c.from); v.edge != noEdge; v = w.entry(v.parent) {
		path = append(path, g.lineageHop(w, v.parent, v.edge))
	}
	slices.Reverse(path)
	return append(path, last...)
}

// lastHops gives the step into the consumer, or two when it goes through a view known only from base objects.
func (c *Consumer) lastHops() []*Hop {
	g, w := c.impact.g, c.walk
	e := &g.edges[c.edge]
	reading := g.reading(e.To)
	if reading == nil {
		return []*Hop{g.lineageHop(w, c.from, c.edge)}
	}
	start := w.entry(c.from).node
	hop := &Hop{From: g.places[start], Workload: c.Workload, Uses: c.uses}
	_, hop.Certain = g.state(e, w.at)
	for _, s := range c.shows {
		switch {
		case s.walk.entry(s.from).node != start:
		case s.activity != nil:
			hop.activities = append(hop.activities, s.activity)
		default:
			hop.bases = append(hop.bases, s.reading.Basis)
		}
	}
	if e.Flags&Behind == 0 {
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
func (g *Graph) lineageHop(w *walk, from, edge int32) *Hop {
	e := &g.edges[edge]
	hop := &Hop{From: g.places[w.entry(from).node], To: g.places[e.To]}
	// The edges are looked for from their source, so that no path waits for the upstream index.
	for _, i := range g.downstream.of(e.From) {
		if other := &g.edges[i]; other.To == e.To {
			if live, certain := g.state(other, w.at); live {
				basis := g.basisOf(other)
				hop.Uses |= other.Uses
				hop.Certain = hop.Certain || certain
				hop.bases = append(hop.bases, basis)
				hop.activities = append(hop.activities, basis.Activities...)
			}
		}
	}
	return hop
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
			last = max(last, a.lastBefore(until))
		}
	}
	for _, s := range c.shows {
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

// lastBefore gives the newest execution before a time that the snapshot alone can vouch for.
func (a *Activity) lastBefore(until Instant) Instant {
	days := a.daysIn(Span{Always, until})
	if len(days) == 0 {
		return Always
	}
	if day := days[len(days)-1]; day.Latest < until {
		return day.Latest
	}
	return days[len(days)-1].Earliest
}
