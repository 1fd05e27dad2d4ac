package impact

import (
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Fetched is the columns of a table that only its own application reads, and only along with all the others, as an
// ORM does. They are in use, since dropping one fails those statements, but the logs cannot show that anything wants their values.
type Fetched struct {
	Columns []*Column
	By      []string
}

type fetching struct {
	outputs int
	star    bool
	// byOwner is set when only the table's own application ran it.
	byOwner bool
}

// OnlyFetched takes a table's own application to be the consumer that owns it, or else an account that writes to it.
func (g *Graph) OnlyFetched(d *Dataset, window Window) Fetched {
	const fewestColumns = 3
	columns := slices.DeleteFunc(slices.Clone(d.Columns), func(c *Column) bool { return c.Dropped })
	if !d.Complete || d.View || d.Dropped || len(columns) < fewestColumns {
		return Fetched{}
	}
	readings := g.fetchings(d, window)
	// A statement from before the last few columns were added lacks those.
	isWhole := func(n Node) bool {
		f := readings[n]
		return f != nil && f.byOwner && (f.star || 10*(len(columns)-f.outputs) <= len(columns))
	}
	var found Fetched
	starred, wanted := g.usesOf(d.Any(), window, isWhole)
	if wanted {
		return found
	}
	for _, c := range columns {
		if fetched, wanted := g.usesOf(c.node, window, isWhole); !wanted && (fetched || starred) && !isInKey(c) {
			found.Columns = append(found.Columns, c)
		}
	}
	if found.Columns == nil {
		return found
	}
	for n := range readings {
		for _, a := range g.ReadingAt(n).Activities {
			if isWhole(n) && a.worksIn(window.Span) {
				found.By = append(found.By, a.Workload.Name)
			}
		}
	}
	found.By = lists.Distinct(found.By)
	return found
}

// usesOf tells whether anything fetches a node in a reading that passes a test, and whether anything else depends on it.
func (g *Graph) usesOf(n Node, window Window, counts func(reading Node) bool) (fetched, wanted bool) {
	for e := range g.Edges(n, Downstream) {
		if g.countsAsUse(e, window) {
			if !isFetch(e) || !counts(e.To) {
				return false, true
			}
			fetched = true
		}
	}
	return fetched, false
}

func isInKey(c *Column) bool {
	return slices.ContainsFunc(c.Dataset.Keys, func(key []*Column) bool { return slices.Contains(key, c) })
}

// isFetch reports whether a statement only returns the column.
func isFetch(e *Edge) bool {
	return e.Flags&(Possible|ThroughView|Indirect) == 0 && e.Uses != 0 && e.Uses&^(lineage.UseOutput|lineage.UseStar) == 0
}

func (a *Activity) worksIn(span Span) bool {
	return !a.IsUpkeep() && len(a.DaysIn(span)) > 0
}

// countsAsUse is true of live lineage and declarations, and of statements that ran in the window, upkeep aside.
func (g *Graph) countsAsUse(e *Edge, window Window) bool {
	if e.Flags&Upkeep != 0 {
		return false
	}
	if basis := g.BasisOf(e); basis != nil {
		return !basis.Upkeep && g.LiveThenOrNow(e, window.End())
	}
	r := g.ReadingAt(e.To)
	return r == nil || slices.ContainsFunc(r.Activities, func(a *Activity) bool { return a.worksIn(window.Span) })
}

// fetchings describes each logged statement that returns some of a table.
func (g *Graph) fetchings(d *Dataset, window Window) map[Node]*fetching {
	readings, writers := map[Node]*fetching{}, map[*Principal]bool{}
	for _, i := range g.edgesFrom(d) {
		e := &g.edges[i]
		switch r := g.ReadingAt(e.To); {
		case r == nil || r.Consumer != nil:
		case e.Uses&lineage.UseWrite != 0:
			for _, a := range r.Activities {
				writers[a.Principal] = true
			}
		case e.From != d.Whole() && e.Flags&(Possible|Indirect) == 0 && e.Uses&(lineage.UseOutput|lineage.UseStar) != 0:
			f := lists.Ensure(&readings, e.To, func() *fetching { return &fetching{} })
			f.outputs++
			f.star = f.star || e.From == d.Any()
		}
	}
	for n, f := range readings {
		r := g.ReadingAt(n)
		f.byOwner = !r.Exports && !slices.ContainsFunc(r.Activities, func(a *Activity) bool {
			return a.worksIn(window.Span) && (a.Exports || (!writers[a.Principal] && !a.Workload.Owns(d)))
		})
	}
	return readings
}

// fetchedGaps says so where a column is only fetched along with the others.
func (g *Graph) fetchedGaps(origin Place, window Window) []Gap {
	if origin.Column == nil {
		return nil
	}
	// Most columns are ruled out by their own edges, without a look at all of the table's.
	isLogged := func(n Node) bool { return g.ReadingAt(n) != nil && g.ReadingAt(n).Consumer == nil }
	named, wanted := g.usesOf(origin.Column.node, window, isLogged)
	starred, allWanted := g.usesOf(origin.Dataset.Any(), window, isLogged)
	if wanted || allWanted || (!named && !starred) {
		return nil
	}
	fetched := g.OnlyFetched(origin.Dataset, window)
	if !slices.Contains(fetched.Columns, origin.Column) {
		return nil
	}
	return []Gap{{Code: GapFetchedWhole, Message: fmt.Sprintf("Only %s reads it, and only along with all the other columns of its table, as an ORM does. "+
		"The logs cannot show whether the value is used: search the application's code, and take the field out of its model before the column is dropped.",
		firstFew(fetched.By, len(fetched.By)))}}
}
