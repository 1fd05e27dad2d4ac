package impact

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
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

// loggedReads yields each activity that reads anything, with its reading.
func (g *Graph) loggedReads(yield func(*Activity, *Reading) bool) {
	for _, r := range g.readings {
		for _, a := range r.Activities {
			if !yield(a, r) {
				return
			}
		}
	}
}

// ReadsAfter lists the activities that first read anything at a time or later.
func (g *Graph) ReadsAfter(at Instant) (reads []Read) {
	for i, r := range g.readings {
		for _, a := range r.Activities {
			if a.Days[0].Earliest >= at {
				reads = append(reads, Read{Activity: a, Reading: r, Last: a.Days[len(a.Days)-1].Latest, node: g.firstReading + Node(i)})
			}
		}
	}
	return reads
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
			for _, a := range g.ReadingAt(n).Activities {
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
		for _, a := range g.ReadingAt(n).Activities {
			if t := counts.count(a); t.last != Always {
				reads = append(reads, Read{a, g.ReadingAt(n), t.runs, t.last, n})
			}
		}
	}
	return reads, counts, nil
}

// readingsOf gives the readings one edge from a place, leaving out those that only load it.
func (g *Graph) readingsOf(place Place) []Node {
	var nodes []Node
	for _, n := range g.usedFrom(place) {
		for e := range g.Edges(n, Downstream) {
			if e.To >= g.firstReading && e.Flags&Upkeep == 0 {
				nodes = append(nodes, e.To)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Undeclared lists the datasets that it names and its workload does not declare, the excluded ones aside. A read before the
// window stays accounted for by what was declared when it ran.
func (r Read) Undeclared(window Span) (datasets []*Dataset) {
	for d := range r.undeclared(r.Reading, math.MaxUint64, min(window.Since, r.Last-1)) {
		if !d.Excluded {
			datasets = append(datasets, d)
		}
	}
	return datasets
}

type UsedColumns struct {
	Columns []*Column
	// Star is set when all of them are used, and Unknown when any may be.
	Star, Unknown bool
}

func (g *Graph) ColumnsRead(datasets []*Dataset, reads []Read) []UsedColumns {
	// Each is a node, doubled, and one more if it is only possibly read.
	var sources []Node
	links := g.upstream()
	for _, r := range reads {
		for _, i := range links.of(r.node) {
			switch e := &g.edges[i]; e.Flags & (Upkeep | Possible | Indirect) {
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
		for _, day := range read.DaysIn(window) {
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
		return TrueFirst(b.Upkeep, a.Upkeep)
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
	for _, i := range g.edgesFrom(d) {
		e := &g.edges[i]
		basis := g.BasisOf(e)
		if !g.LiveThenOrNow(e, at) || basis == nil || basis.Upkeep || e.Flags&Upkeep != 0 {
			continue
		}
		if r := g.ReadingAt(e.To); r != nil && r.Consumer.Declares != nil {
			stated[&r.Consumer.Entity] = true
		} else if r == nil && basis.Job == nil && len(basis.Sightings) > 0 {
			stated[&g.places[e.To].Dataset.Entity] = true
		}
	}
	return len(stated)
}

// LiveThenOrNow allows for a manifest that is newer than the period asked about, as the only one at hand often is.
func (g *Graph) LiveThenOrNow(e *Edge, then Instant) bool {
	basis := g.BasisOf(e)
	return basis == nil || basis.Live.Contains(then) || basis.Live.Contains(Forever-1)
}

// DeclaredWorkloads lists the jobs, dashboards and applications that still declare what they read.
func (g *Graph) DeclaredWorkloads() []*Workload {
	var all []*Workload
	for _, r := range g.readings {
		if w := r.Consumer; w != nil && w.Declares != nil && r.Basis.Live.Contains(Forever-1) {
			all = append(all, w)
		}
	}
	return lists.Unique(all)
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

// Owns reports whether a declared consumer lists a dataset among its own tables.
func (w *Workload) Owns(d *Dataset) bool {
	return slices.ContainsFunc(w.Owned, func(p config.TablePattern) bool { return p.Matches(d.Name) })
}

// Declarations gives, by name, the place in which a person made each declaration.
func (g *Graph) Declarations() map[string]string {
	all := map[string]string{}
	for _, r := range g.readings {
		if r.Consumer == nil || len(r.Basis.Sightings) == 0 {
			continue
		}
		if s := r.Basis.Sightings[0]; s.Source == DeclaredInConfiguration || s.Source == DeclaredInJournal {
			all[s.Reference] = s.Source
		}
	}
	for _, entry := range g.Journal.Current(config.ConsumerEntry) {
		all[entry.Subject] = cmp.Or(all[entry.Subject], DeclaredInJournal)
	}
	return all
}

// DatasetsLike gives up to limit of the datasets that match a pattern, in one namespace or in all.
func (g *Graph) DatasetsLike(pattern config.TablePattern, namespace string, limit int) (found []*Dataset) {
	candidates := slices.Values(g.byLastWord[LastWord(string(pattern))])
	if strings.Contains(LastWord(string(pattern)), "*") {
		candidates = g.containing(pattern.LongestText())
	}
	if namespace != "" {
		namespace = g.NamespaceInUse(namespace)
	}
	for d := range candidates {
		if len(found) == limit {
			break
		}
		if (namespace == "" || d.Namespace == namespace) && pattern.Matches(d.Name) {
			found = append(found, d)
		}
	}
	return found
}

// unquotedNames has that of each dataset, in order.
type unquotedNames []string

// containing yields the datasets whose names have some text, which is far quicker to test than a pattern.
func (g *Graph) containing(text string) iter.Seq[*Dataset] {
	names := Index(g, func(g *Graph) unquotedNames {
		return lists.Map(g.datasets, func(d *Dataset) string { return config.Unquoted(d.Name) })
	})
	return func(yield func(*Dataset) bool) {
		for i, name := range names {
			if strings.Contains(name, text) && !yield(g.datasets[i]) {
				return
			}
		}
	}
}
