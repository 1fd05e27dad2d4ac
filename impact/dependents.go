package impact

import (
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Dependent is one step downstream of a dataset: another dataset, on one basis, or a reading.
type Dependent struct {
	Dataset *Dataset
	Basis   *Basis
	Reading *Reading
	Links   []Link
}

type Link struct {
	// From is nil for a link from the rows alone, or with Every from all columns.
	From  *Column
	Every bool
	// To is nil for a link to all of a dataset, or to a reading.
	To      *Column
	Uses    lineage.Uses
	Flags   Flags
	Certain bool
}

// Dependents gives what depends directly on a dataset at the end of a window. A logged statement is among
// them whenever it ran: Consumer.Reads says which count.
func (g *Graph) Dependents(d *Dataset, window Window) []*Dependent {
	type key struct {
		*Dataset
		*Basis
		*Reading
	}
	var found lists.Ordered[key, *Dependent]
	for _, i := range g.edgesFrom(d) {
		e := &g.edges[i]
		live, certain := g.State(e, window.End())
		if !live {
			continue
		}
		k := key{Basis: g.BasisOf(e), Reading: g.ReadingAt(e.To)}
		link := Link{From: g.places[e.From].Column, Every: e.From == d.Any(), Uses: e.Uses, Flags: e.Flags, Certain: certain}
		if k.Reading == nil {
			k.Dataset, link.To = g.places[e.To].Dataset, g.places[e.To].Column
		}
		dependent := found.Ensure(k, func() *Dependent { return &Dependent{Dataset: k.Dataset, Basis: k.Basis, Reading: k.Reading} })
		dependent.Links = append(dependent.Links, link)
	}
	return found.All
}

// Definitions gives the SQL that a dataset is made by at the end of a window.
func (g *Graph) Definitions(d *Dataset, window Window) []*Text {
	var texts []*Text
	for e := range g.Edges(d.Whole(), Upstream) {
		if live, _ := g.State(e, window.End()); live {
			texts = append(texts, g.BasisOf(e).Texts...)
		}
	}
	return lists.Unique(texts)
}

type ConsumerRead struct {
	Reading *Reading
	// Activity is nil for a declaration.
	Activity *Activity
	// View is the one that it reads through, where only base objects show that.
	View *Dataset
	// Edge ends the best path to the reading, which the rest describes.
	Edge            *Edge
	Uses            lineage.Uses
	Certain, Values bool
}

// Reads yields the declarations and statements that make it a consumer.
// Those of a dataset are the reads through it that only base objects show.
func (c *Consumer) Reads(yield func(ConsumerRead) bool) {
	for _, r := range c.reads {
		if !yield(ConsumerRead{r.reading, r.activity, r.view(), &c.impact.g.edges[r.edge], r.uses, r.rank&certain != 0, r.values}) {
			return
		}
	}
}

// Propose gives a direct, certain consumer that does not exist yet. It has no path, and has never been seen.
func (a *Impact) Propose(w *Workload) *Consumer {
	return &Consumer{Workload: w, impact: a, arrival: arrival{rank: direct | certain | inUse, depth: 1, values: true}}
}

// Proposed reports whether Propose made the consumer, so that it has no Path.
func (c *Consumer) Proposed() bool { return c.walk == nil }

func (c *Consumer) Answer() *Impact { return c.impact }

// Caller gives a workload as the direct consumer of something that is no dataset, such as a function. It has no path.
func (g *Graph) Caller(w *Workload, window Window) *Consumer {
	return (&Impact{Window: window, g: g}).Propose(w)
}

// Activities yields every logged statement, whether or not it reads a table.
func (g *Graph) Activities(yield func(*Activity) bool) {
	for _, a := range g.unlinked {
		if !yield(a) {
			return
		}
	}
	g.loggedReads(func(a *Activity, _ *Reading) bool { return yield(a) })
}
