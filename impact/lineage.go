package impact

import (
	"cmp"
	"fmt"
	"slices"
)

// Direction is the way that a lineage question walks.
type Direction bool

// The directions.
const (
	Downstream Direction = false
	Upstream   Direction = true
)

// Relative is a column that is computed from another, or that another is computed from.
type Relative struct {
	Column  *Column
	Depth   int
	Certain bool
}

// Lineage is the columns reached from one column, nearest first.
type Lineage struct {
	Relatives []Relative
	Gaps      []Gap
}

// Lineage follows the edges that compute columns. A maxDepth of 0 means no limit.
func (g *Graph) Lineage(origin *Column, direction Direction, maxDepth int, window Window) *Lineage {
	var tableLevel nameSample
	template := walk{at: window.end(), valuesOnly: true, upstream: bool(direction), maxDepth: int32(min(maxDepth, len(g.places)))}
	walks := g.twice(Place{origin.Dataset, origin}, template, func(w *walk, _ *marks) {
		w.cross = func(_, edge int32, _ bool) {
			if e := &g.edges[edge]; g.places[e.From].Column == nil || g.places[e.To].Column == nil {
				tableLevel.add(g.places[e.To].Dataset.Name)
			}
		}
	})

	answer := &Lineage{}
	listed := map[*Column]bool{origin: true}
	var datasets []*Dataset
	for _, w := range walks {
		for _, v := range w.visits {
			place := g.places[v.node]
			if place.Column == nil {
				datasets = append(datasets, place.Dataset)
			} else if !listed[place.Column] {
				listed[place.Column] = true
				answer.Relatives = append(answer.Relatives, Relative{place.Column, int(v.depth), w.certain})
			}
		}
	}
	slices.SortFunc(answer.Relatives, func(a, b Relative) int {
		return cmp.Or(cmp.Compare(a.Depth, b.Depth), cmp.Compare(a.Column.node, b.Column.node))
	})

	if walks[len(walks)-1].cut {
		answer.Gaps = append(answer.Gaps, Gap{GapDepthLimit,
			fmt.Sprintf("More columns lie beyond depth %d. Raise maxDepth, or leave it out.", maxDepth)})
	}
	if tableLevel.any() {
		answer.Gaps = append(answer.Gaps, Gap{GapTableLevel, fmt.Sprintf(
			"Some lineage into %s is known only table to table, so its columns are possible at best, and any not yet seen are missing. "+
				"Ingest the SQL or the query logs of the jobs that write there.", tableLevel.String())})
	}
	answer.Gaps = append(answer.Gaps, twinGaps(datasets)...)
	return answer
}
