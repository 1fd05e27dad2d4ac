package usage

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change/migration/framework"
	"github.com/downwind-data/downwind/internal/lists"
)

// Unused is the columns of one dataset that nothing was seen to use, and that have one verdict.
type Unused struct {
	Dataset *impact.Dataset
	Columns []*impact.Column
	// Verdict is NoUseSeen, or Unknown where a use could have been missed.
	Verdict impact.Verdict
	// Gaps has the first of each code among the columns.
	Gaps []impact.Gap
}

// UnusedColumns rules out most columns in one pass, which errs towards use: a read of any age counts, and so do
// lineage declared since the window and upkeep that feeds something in use. It calls none of the rest unused
// unless its own impact does. Excluded datasets and the bookkeeping tables of frameworks are left out.
func UnusedColumns(ctx context.Context, g *impact.Graph, namespace string, window impact.Window, wanted func(*impact.Dataset) bool) ([]Unused, error) {
	used, nonProduction := usedNodes(g, window)
	coverage := map[[2]string][]impact.Gap{}
	var all []Unused
	for _, d := range g.Datasets(namespace) {
		if d.Dropped || d.Upkeep || d.InsideTool || d.Excluded || nonProduction[d] || used[d.Any()] || !wanted(d) {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(d.Columns), func(c *impact.Column) bool { return c.Dropped || used[c.Node()] })
		if len(columns) == 0 || framework.IsBookkeeping(d.Name) {
			continue
		}
		gaps := lists.Ensure(&coverage, [2]string{d.Namespace, d.Database()}, func() []impact.Gap { return g.LogGaps(d, window) })
		// Where the logs fall short, no walk could clear a column.
		if impact.AnyBlocking(gaps) {
			all = append(all, Unused{d, columns, impact.Unknown, gaps})
			continue
		}
		judged, err := judgeUnused(ctx, g, columns, window)
		if err != nil {
			return nil, err
		}
		all = append(all, judged...)
	}
	return all, nil
}

// judgeUnused sorts some columns of one dataset by their verdicts, and leaves out those that prove to be in use.
func judgeUnused(ctx context.Context, g *impact.Graph, columns []*impact.Column, window impact.Window) ([]Unused, error) {
	d := columns[0].Dataset
	groups := []Unused{{Dataset: d, Verdict: impact.NoUseSeen}, {Dataset: d, Verdict: impact.Unknown}}
	for _, c := range columns {
		answer, err := g.Impact(ctx, impact.Place{Dataset: d, Column: c}, window)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(groups, func(u Unused) bool { return u.Verdict == answer.Verdict }); i >= 0 {
			groups[i].Columns = append(groups[i].Columns, c)
			groups[i].Gaps = lists.AddNewFunc(groups[i].Gaps, answer.Gaps, func(a, b impact.Gap) bool { return a.Code == b.Code })
		}
	}
	return slices.DeleteFunc(groups, func(u Unused) bool { return u.Columns == nil }), ctx.Err()
}

// usedNodes also finds the datasets that only non-production work fills.
func usedNodes(g *impact.Graph, window impact.Window) (used []bool, nonProduction map[*impact.Dataset]bool) {
	isUse := func(r *impact.Reading) bool {
		return (r.Consumer != nil && !r.Consumer.Upkeep) || slices.ContainsFunc(r.Activities, func(a *impact.Activity) bool {
			return !a.IsUpkeep() && a.Days[0].Earliest < window.Until
		})
	}
	used, nonProduction = make([]bool, g.PlaceCount()), map[*impact.Dataset]bool{}
	inUse := map[*impact.Dataset]bool{}
	var pending []*impact.Dataset
	use := func(n impact.Node) {
		used[n] = true
		if d := g.PlaceAt(n).Dataset; !inUse[d] {
			inUse[d], pending = true, append(pending, d)
		}
	}
	upkeepInto := map[*impact.Dataset][]impact.Node{}
	edges := g.AllEdges()
	for i := range edges {
		e := &edges[i]
		if !g.LiveThenOrNow(e, window.End()) || e.Flags&impact.Upkeep != 0 {
			continue
		}
		if r := g.ReadingAt(e.To); r != nil {
			if !used[e.From] && isUse(r) {
				use(e.From)
			}
		} else if into := g.PlaceAt(e.To).Dataset; into.Upkeep || g.BasisOf(e).Upkeep {
			upkeepInto[into] = append(upkeepInto[into], e.From)
		} else {
			use(e.From)
			nonProduction[into] = false
		}
	}
	for d := range upkeepInto {
		_, produced := nonProduction[d]
		nonProduction[d] = !produced
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, n := range upkeepInto[pending[0]] {
			use(n)
		}
	}
	return used, nonProduction
}
