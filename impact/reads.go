package impact

import (
	"cmp"
	"context"
	"slices"
)

// Read is one activity's use of some datasets, as of a window.
type Read struct {
	*Activity
	Reading *Reading
	// Runs counts its executions in the window. Last is its newest before the window's end.
	Runs int64
	Last Instant

	node Node
}

// Reads lists every activity that read anything before a window's end.
func (g *Graph) Reads(ctx context.Context, window Span) ([]Read, error) {
	nodes := make([]Node, len(g.readings))
	for i := range nodes {
		nodes[i] = g.firstReading + Node(i)
	}
	reads, _, err := g.readsAt(ctx, nodes, window)
	return reads, err
}

// ReadsOf is Reads for the statements that themselves use a column or dataset.
func (g *Graph) ReadsOf(ctx context.Context, place Place, window Span) ([]Read, error) {
	reads, _, err := g.readsAt(ctx, g.readingsOf(place), window)
	return reads, err
}

func (g *Graph) readsAt(ctx context.Context, nodes []Node, window Span) ([]Read, *counter, error) {
	total := 0
	counts, err := g.newCounter(ctx, window, func(visit func(*Activity)) {
		for _, n := range nodes {
			for _, a := range g.reading(n).Activities {
				visit(a)
				total++
			}
		}
	})
	if err != nil {
		return nil, nil, err
	}
	reads := make([]Read, 0, total)
	for _, n := range nodes {
		for _, a := range g.reading(n).Activities {
			if t := counts.count(a); t.last != Always {
				reads = append(reads, Read{a, g.reading(n), t.runs, t.last, n})
			}
		}
	}
	return reads, counts, nil
}

// readingsOf gives the readings one edge from a place, leaving out those that only load it.
func (g *Graph) readingsOf(place Place) []Node {
	var nodes []Node
	for _, n := range g.usedFrom(place) {
		for _, i := range g.downstream.of(n) {
			if e := &g.edges[i]; e.To >= g.firstReading && e.Flags&Upkeep == 0 {
				nodes = append(nodes, e.To)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// IsUpkeep reports whether it is a monitor's, a test's or non-production work.
func (r Read) IsUpkeep() bool { return r.Upkeep || r.Workload.Upkeep }

// Undeclared lists the datasets that it names and its workload does not declare. A read before the
// window stays accounted for by what was declared when it ran.
func (r Read) Undeclared(window Span) (datasets []*Dataset) {
	for _, table := range r.Reading.Tables {
		until, declared := r.Workload.Declares[table.Dataset]
		if !table.Upkeep && (!declared || (until <= window.Since && until < r.Last)) {
			datasets = append(datasets, table.Dataset)
		}
	}
	return datasets
}

// UsedColumns is what some reads use of one dataset.
type UsedColumns struct {
	Columns []*Column
	// Star is set when all of them are used, and Unknown when any may be.
	Star, Unknown bool
}

// ColumnsRead says what some reads use of each of some datasets.
func (g *Graph) ColumnsRead(datasets []*Dataset, reads []Read) []UsedColumns {
	// Each is a node, doubled, and one more if it is only possibly read.
	var sources []Node
	links := g.upstream()
	for _, r := range reads {
		for _, i := range links.of(r.node) {
			switch e := &g.edges[i]; e.Flags & (Upkeep | Possible) {
			case 0:
				sources = append(sources, 2*e.From)
			case Possible:
				sources = append(sources, 2*e.From+1)
			}
		}
	}
	slices.Sort(sources)
	all := make([]UsedColumns, len(datasets))
	for i, d := range datasets {
		used, last := &all[i], d.Any()
		first, _ := slices.BinarySearch(sources, 2*d.Any())
		for own := sources[first:]; len(own) > 0 && own[0]/2 <= d.Any()+Node(len(d.Columns)); own = own[1:] {
			switch n, possible := own[0]/2, own[0]%2 == 1; {
			case n == d.Any():
				used.Star, used.Unknown = used.Star || !possible, used.Unknown || possible
			case n > last:
				used.Columns, last = append(used.Columns, d.Columns[n-d.Any()-1]), n
			}
		}
	}
	return all
}

// DayOfReads counts one principal's reads on one UTC day.
type DayOfReads struct {
	Day       Instant
	Principal *Principal
	Upkeep    bool
	Runs      int64
}

// ReadsByDay counts the statements that use a column or dataset, oldest day first.
func (g *Graph) ReadsByDay(ctx context.Context, place Place, window Span) ([]DayOfReads, error) {
	reads, counts, err := g.readsAt(ctx, g.readingsOf(place), window)
	all := make([]DayOfReads, 0, len(reads))
	for _, read := range reads {
		for _, day := range read.daysIn(window) {
			if window.splits(day) {
				day = counts.inside(read.Activity, day)
			}
			if day.Runs > 0 {
				all = append(all, DayOfReads{Day: day.Earliest.dayStart(), Principal: read.Principal, Upkeep: read.IsUpkeep(), Runs: day.Runs})
			}
		}
	}
	slices.SortFunc(all, func(a, b DayOfReads) int {
		switch {
		case a.Day != b.Day:
			return cmp.Compare(a.Day, b.Day)
		case a.Principal != b.Principal:
			return comparePrincipals(a.Principal, b.Principal)
		}
		return trueFirst(b.Upkeep, a.Upkeep)
	})
	days := all[:0]
	for _, day := range all {
		if last := len(days) - 1; last >= 0 && days[last].Day == day.Day && days[last].Principal == day.Principal && days[last].Upkeep == day.Upkeep {
			days[last].Runs += day.Runs
		} else {
			days = append(days, day)
		}
	}
	return days, err
}

// StatedConsumers counts the declared consumers and datasets that use a dataset directly, at a time or still, upkeep aside.
func (g *Graph) StatedConsumers(d *Dataset, at Instant) int {
	stated := map[*Entity]bool{}
	for _, n := range g.nodesOf(d) {
		for _, i := range g.downstream.of(n) {
			e := &g.edges[i]
			basis := g.basisOf(e)
			if !g.liveThenOrNow(e, at) || basis == nil || basis.Upkeep || e.Flags&Upkeep != 0 {
				continue
			}
			if r := g.reading(e.To); r != nil && r.Consumer.Declares != nil {
				stated[&r.Consumer.Entity] = true
			} else if r == nil && basis.Job == nil && len(basis.Sightings) > 0 {
				stated[&g.places[e.To].Dataset.Entity] = true
			}
		}
	}
	return len(stated)
}

// liveThenOrNow allows for a manifest that is newer than the period asked about, as the only one at hand often is.
func (g *Graph) liveThenOrNow(e *Edge, then Instant) bool {
	basis := g.basisOf(e)
	return basis == nil || basis.Live.Contains(then) || basis.Live.Contains(Forever-1)
}

// DeclaredWorkloads lists the jobs, dashboards and applications that still declare what they read.
func (g *Graph) DeclaredWorkloads() []*Workload {
	var all []*Workload
	seen := map[*Workload]bool{}
	for _, r := range g.readings {
		if w := r.Consumer; w != nil && w.Declares != nil && !seen[w] && r.Basis.Live.Contains(Forever-1) {
			seen[w], all = true, append(all, w)
		}
	}
	return all
}

// Gaps says what a namespace's logs could not show of a window.
func (g *Graph) Gaps(namespace string, window Window) []Gap {
	return append(g.warehouses[namespace].gaps(namespace, Place{Dataset: &Dataset{}}, window), g.ProvisionalGaps()...)
}

// Workloads gives, by id, each that has ever read anything or declared that it does.
func (g *Graph) Workloads() map[string]*Workload {
	all := map[string]*Workload{}
	for _, r := range g.readings {
		if r.Consumer != nil {
			all[r.Consumer.ID] = r.Consumer
		}
		for _, a := range r.Activities {
			all[a.Workload.ID] = a.Workload
		}
	}
	return all
}
