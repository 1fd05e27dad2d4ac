package impact

import "slices"

// Unused is the columns of one dataset that nothing was seen to use.
type Unused struct {
	Dataset *Dataset
	Columns []*Column
	// Gaps are those of its warehouse. With a blocking one, a use could have been missed.
	Gaps []Gap
}

// Settled reports whether the logs are whole enough for the verdict NoUseSeen.
func (u Unused) Settled() bool {
	return !slices.ContainsFunc(u.Gaps, func(g Gap) bool { return g.Code.Blocking() })
}

// UnusedColumns looks at every column in one pass. It errs towards use: a read of any age counts,
// and so do lineage declared since the window and upkeep that feeds something in use.
func (g *Graph) UnusedColumns(namespace string, window Window) []Unused {
	used, trials := g.usedNodes(window)
	gaps := map[string][]Gap{}
	var all []Unused
	for _, d := range g.Datasets(namespace) {
		if d.Dropped || d.Upkeep || d.Modelled || trials[d] || used[d.Any()] {
			continue
		}
		columns := slices.DeleteFunc(slices.Clone(d.Columns), func(c *Column) bool { return c.Dropped || used[c.node] })
		if len(columns) == 0 {
			continue
		}
		if _, known := gaps[d.Namespace]; !known {
			gaps[d.Namespace] = slices.Clip(g.Gaps(d.Namespace, window))
		}
		all = append(all, Unused{d, columns, append(gaps[d.Namespace], twinGaps([]*Dataset{d})...)})
	}
	return all
}

// usedNodes also finds the trials: the datasets that only non-production work fills.
func (g *Graph) usedNodes(window Window) (used []bool, trials map[*Dataset]bool) {
	working := make([]bool, len(g.readings))
	for i, r := range g.readings {
		working[i] = (r.Consumer != nil && !r.Consumer.Upkeep) || slices.ContainsFunc(r.Activities, func(a *Activity) bool {
			return !a.Upkeep && !a.Workload.Upkeep && a.Days[0].Earliest < window.Until
		})
	}
	used, trials = make([]bool, len(g.places)), map[*Dataset]bool{}
	inUse := map[*Dataset]bool{}
	var pending []*Dataset
	use := func(n Node) {
		used[n] = true
		if d := g.places[n].Dataset; !inUse[d] {
			inUse[d], pending = true, append(pending, d)
		}
	}
	upkeepInto := map[*Dataset][]Node{}
	for i := range g.edges {
		e := &g.edges[i]
		if !g.liveThenOrNow(e, window.end()) || e.Flags&Upkeep != 0 {
			continue
		}
		if e.To >= g.firstReading {
			if working[e.To-g.firstReading] {
				use(e.From)
			}
		} else if into := g.places[e.To].Dataset; into.Upkeep || g.bases[e.basis].Upkeep {
			upkeepInto[into] = append(upkeepInto[into], e.From)
		} else {
			use(e.From)
			trials[into] = false
		}
	}
	for d := range upkeepInto {
		_, produced := trials[d]
		trials[d] = !produced
	}
	for ; len(pending) > 0; pending = pending[1:] {
		for _, n := range upkeepInto[pending[0]] {
			use(n)
		}
	}
	return used, trials
}
