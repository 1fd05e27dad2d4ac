package service

import (
	"slices"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
)

// A snapshot that answered a question is kept for its cursors, within all these limits. The last one
// that was used is kept whatever it weighs, so that paging outlasts a rebuild.
const (
	keepFor    = 10 * time.Minute
	keepAtMost = 32
	keepBytes  = 256 << 20
	// keepHeavyFor is how long one that is over keepBytes waits for the next page.
	keepHeavyFor = 30 * time.Second
)

// keptGraphs is in order of last use, the latest first.
type keptGraphs []keptGraph

type keptGraph struct {
	*impact.Graph
	used time.Time
}

func (k keptGraphs) find(revision int64) *impact.Graph {
	return lists.Find(k, func(g keptGraph) bool { return g.Revision == revision }).Graph
}

func (k *keptGraphs) use(g, current *impact.Graph) {
	if len(*k) > 0 && (*k)[0].Graph == g {
		(*k)[0].used = time.Now()
		return
	}
	*k = slices.Insert(slices.DeleteFunc(*k, func(other keptGraph) bool { return other.Graph == g }), 0, keptGraph{g, time.Now()})
	k.trim(current)
}

func (k *keptGraphs) trim(current *impact.Graph) {
	bytes, count := 0, 0
	*k = slices.DeleteFunc(*k, func(g keptGraph) bool {
		overBefore, idle := bytes > keepBytes, time.Since(g.used)
		count++
		if g.Graph != current {
			bytes += g.Weight()
		}
		return g.Graph != current && (count > keepAtMost || idle > keepFor || overBefore || (bytes > keepBytes && idle > keepHeavyFor))
	})
}
