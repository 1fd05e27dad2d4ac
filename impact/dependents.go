package impact

import "github.com/downwind-data/downwind/internal/lineage"

// Dependent is one step downstream of a dataset: another dataset, on one basis, or a reading.
type Dependent struct {
	Dataset *Dataset
	Basis   *Basis
	Reading *Reading
	Links   []Link
}

// Link is an edge to a dependent.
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
// them whenever it ran: Consumer.Readings says which count.
func (g *Graph) Dependents(d *Dataset, window Window) []*Dependent {
	type key struct {
		*Dataset
		*Basis
		*Reading
	}
	var all []*Dependent
	found := map[key]*Dependent{}
	for _, n := range g.nodesOf(d) {
		for _, i := range g.downstream.of(n) {
			e := &g.edges[i]
			live, certain := g.state(e, window.end())
			if !live {
				continue
			}
			k := key{Basis: g.basisOf(e), Reading: g.reading(e.To)}
			link := Link{From: g.places[n].Column, Every: n == d.Any(), Uses: e.Uses, Flags: e.Flags, Certain: certain}
			if k.Reading == nil {
				k.Dataset, link.To = g.places[e.To].Dataset, g.places[e.To].Column
			}
			if found[k] == nil {
				found[k] = &Dependent{Dataset: k.Dataset, Basis: k.Basis, Reading: k.Reading}
				all = append(all, found[k])
			}
			found[k].Links = append(found[k].Links, link)
		}
	}
	return all
}

// Definitions gives the SQL that a dataset is made by at the end of a window.
func (g *Graph) Definitions(d *Dataset, window Window) []*Text {
	var texts []*Text
	seen := map[*Text]bool{}
	for _, i := range g.upstream().of(d.Whole()) {
		if live, _ := g.state(&g.edges[i], window.end()); live {
			for _, text := range g.basisOf(&g.edges[i]).Texts {
				if !seen[text] {
					seen[text], texts = true, append(texts, text)
				}
			}
		}
	}
	return texts
}

// Readings yields the declarations and statements that make it a consumer. The activity is nil for a declaration.
func (c *Consumer) Readings(yield func(*Reading, *Activity) bool) {
	for _, s := range c.shows {
		if !yield(s.reading, s.activity) {
			return
		}
	}
}

// Propose gives a direct, certain consumer that does not exist yet. It has no path, and has never been seen.
func (a *Impact) Propose(w *Workload) *Consumer {
	return &Consumer{Workload: w, impact: a, arrival: arrival{standing: direct | certain | working, depth: 1, values: true}}
}

// Proposed reports whether Propose made the consumer, so that it has no Path.
func (c *Consumer) Proposed() bool { return c.walk == nil }

// Answer is the impact that the consumer is part of.
func (c *Consumer) Answer() *Impact { return c.impact }
