package impact

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
)

// Direction is the way that a lineage question walks.
type Direction bool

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

// Lineage is the columns reached from one column. It is not safe for concurrent use.
type Lineage struct {
	Gaps []Gap

	g *Graph
	// found is put in order only as far as it is asked for.
	found []relative
}

// relative packs a depth, a rank and a certainty, so that the nearest sorts first.
type relative uint64

func newRelative(rank int32, depth int, certain bool) relative {
	r := relative(depth)<<33 | relative(rank)<<1
	if certain {
		r |= 1
	}
	return r
}

func (l *Lineage) Len() int { return len(l.found) }

// Relatives lists them all, nearest first.
func (l *Lineage) Relatives() []Relative { return l.Slice(0, l.Len()) }

// Slice gives a part of that list.
func (l *Lineage) Slice(start, end int) []Relative {
	sortPart(l.found, start, end)
	relatives, nodes := make([]Relative, end-start), Index(l.g, newLayout)
	for i, r := range l.found[start:end] {
		relatives[i] = Relative{l.g.places[nodes.ranked(int32(r>>1))].Column, int(r >> 33), r&1 != 0}
	}
	return relatives
}

// sortPart puts from start to end what a full sort would. The values must differ.
func sortPart[T cmp.Ordered](values []T, start, end int) {
	switch {
	case start >= end:
	case len(values) <= 2*(end-start):
		slices.Sort(values)
	default:
		last, less := len(values)-1, 0
		chosen := rand.IntN(len(values))
		pivot := values[chosen]
		values[chosen] = values[last]
		for i, v := range values[:last] {
			values[i], values[less] = values[less], v
			if v < pivot {
				less++
			}
		}
		values[last] = values[less]
		values[less] = pivot
		sortPart(values[:less], start, min(end, less))
		sortPart(values[less+1:], max(0, start-less-1), end-less-1)
	}
}

// Lineage follows the edges that compute columns. A maxDepth of 0 means no limit.
func (g *Graph) Lineage(origin *Column, direction Direction, maxDepth int, window Window) *Lineage {
	answer, nodes := &Lineage{g: g}, Index(g, newLayout)
	reached, tableLevelInto := newBitSet(len(g.places)), newBitSet(len(g.datasets))
	reached.add(int32(origin.node))
	var s *sweep
	for _, certain := range []bool{true, false} {
		s = &sweep{g: g, nodes: nodes, links: g.computations(direction), at: window.End(), certain: certain, tableLevelInto: tableLevelInto}
		s.run(origin.node, maxDepth)
		answer.found = slices.Grow(answer.found, max(0, len(s.queue)-len(answer.found)))
		first := 0
		for depth, end := range s.ends {
			for _, n := range s.queue[first:end] {
				if reached.add(int32(n)) && nodes.isColumn(n) {
					answer.found = append(answer.found, newRelative(nodes.rank(n), depth, certain))
				}
			}
			first = end
		}
		if !s.metPossible {
			break
		}
	}
	var tableLevel nameSample
	for i := range tableLevelInto.all() {
		tableLevel.add(nodes.datasets[i].Name)
	}

	if s.cut {
		answer.Gaps = append(answer.Gaps, Gap{GapDepthLimit,
			fmt.Sprintf("More columns lie beyond depth %d. Raise maxDepth, or leave it out.", maxDepth)})
	}
	if tableLevel.any() {
		answer.Gaps = append(answer.Gaps, Gap{GapTableLevel, fmt.Sprintf(
			"Some lineage into %s is known only table to table, so its columns are possible at best, and any not yet seen are missing. "+
				"Ingest the SQL or the query logs of the jobs that write there.", tableLevel.String())})
	}
	answer.Gaps = append(answer.Gaps, g.twinGaps(slices.DeleteFunc(slices.Collect(maps.Keys(g.twins)), func(d *Dataset) bool {
		return !reached.has(int32(d.Whole())) && !reached.has(int32(d.Any()))
	}))...)
	answer.Gaps = append(answer.Gaps, g.waitingGaps()...)
	return answer
}
