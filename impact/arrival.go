package impact

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// standing ranks the ways of reaching a consumer. A higher one hides a lower.
type standing uint8

const (
	// direct is not set when a warehouse's list of base objects is all that shows the way.
	direct standing = 1 << iota
	certain
	// working is not set for upkeep.
	working
)

// arrival sums up the best ways that lead to a dataset, a reading or a workload.
type arrival struct {
	standing standing
	depth    int32
	values   bool
	uses     lineage.Uses
	// The last step of the path to show: an edge, followed from a visit of a walk.
	walk       *walk
	from, edge int32
	// pathValues is set when that path is one of those that carry values.
	pathValues bool
}

func (a *arrival) merge(b arrival) {
	if a.walk == nil || b.standing > a.standing {
		*a = b
		return
	}
	if b.standing < a.standing {
		return
	}
	values, uses := a.values || b.values, a.uses
	switch {
	case b.depth < a.depth:
		*a, uses = b, b.uses
	case b.depth == a.depth:
		uses |= b.uses
		if b.pathValues && !a.pathValues {
			*a = b
		}
	}
	a.values, a.uses = values, uses
}

// target is a dataset or a reading that a walk arrived at.
type target struct {
	arrival
	dataset *Dataset
	reading *Reading
	// tables has a bit for each of the reading's tables that leads to it, upkeep aside.
	tables uint64
	// named is set when the reading names a column that is certainly affected.
	named bool
}

// arrivals walks downstream, and gives every dataset and reading reached.
// omitters are the jobs on the way whose lineage leaves out filters.
func (g *Graph) arrivals(origin Place, at Instant) (targets []target, omitters nameSample) {
	own, start := Index(g, newLayout).dataset(origin.Dataset.node), origin.start()
	blamed := newBitSet(len(g.bases) + len(g.readings))
	for w := range g.walks(at) {
		w.run(origin, func(c *crossing, f footing, values bool) {
			if f&omitsFilters != 0 && blamed.add(g.basisIndex(&c.Edge)) {
				omitters.add(g.basisOf(&c.Edge).Job.Name)
			}
			// Datasets are numbered, and then readings.
			key := int32(len(g.datasets)) + int32(c.To-g.firstReading)
			if c.To < g.firstReading {
				if key = w.layout.dataset(c.To); key == own && (origin.Column == nil || c.To == start) {
					return
				}
			}
			i, added := w.marks.slot(key, len(targets))
			if added && len(targets) == cap(targets) {
				// append would grow a long list by only a quarter each time.
				targets = slices.Grow(targets, len(targets))
			}
			if added && c.To < g.firstReading {
				targets = append(targets, target{dataset: w.layout.datasets[key]})
			} else if added {
				targets = append(targets, target{reading: g.reading(c.To)})
			}
			targets[i].arrive(w, c, f, values)
		})
		// Paths are read from the visits later.
		w.visits = slices.Clone(w.visits)
	}
	return targets, omitters
}

func (t *target) arrive(w *walk, c *crossing, f footing, values bool) {
	rank, depth := direct, w.visits[c.visit].depth+1
	if c.Flags&Behind != 0 {
		rank, depth = 0, depth+1
	}
	if w.certain {
		rank |= certain
	}
	if c.Flags&Upkeep == 0 && f&upkeepWork == 0 {
		rank |= working
		t.tables |= 1 << c.Table
		t.named = t.named || (w.certain && c.Flags&Named != 0)
	}
	// Most edges are one more way to somewhere, and no better than the first.
	if t.walk != nil && rank == t.standing && (!values || t.pathValues) && (depth > t.depth || (depth == t.depth && c.Uses&^t.uses == 0)) {
		return
	}
	t.merge(arrival{standing: rank, depth: depth, values: values, uses: c.Uses, walk: w, from: c.visit, edge: c.index, pathValues: values})
}
