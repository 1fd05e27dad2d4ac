package impact

import "github.com/downwind-data/downwind/internal/lineage"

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
	g.twice(origin, walk{at: at}, func(w *walk, m *marks) {
		w.cross = func(from, edge int32, values bool) {
			e := &g.edges[edge]
			a := arrival{standing: direct | working, depth: w.visits[from].depth + 1, values: values, uses: e.Uses,
				walk: w, from: from, edge: edge, pathValues: values}
			if w.certain {
				a.standing |= certain
			}
			basis := g.basisOf(e)
			if e.Flags&Upkeep != 0 || (basis != nil && basis.Upkeep) {
				a.standing &^= working
			}
			if e.Flags&Behind != 0 {
				a.standing &^= direct
				a.depth++
			}
			if basis != nil && basis.OmitsFilters && basis.Job != nil {
				omitters.add(basis.Job.Name)
			}

			reached, key := target{reading: g.reading(e.To)}, e.To
			if reached.reading == nil {
				place := g.places[e.To]
				if place.Dataset == origin.Dataset && (origin.Column == nil || origin.Column == place.Column) {
					return
				}
				reached.dataset, key = place.Dataset, place.Dataset.Whole()
			}
			i, added := m.slot(key, len(targets))
			if added {
				targets = append(targets, reached)
			}
			t := &targets[i]
			t.merge(a)
			if a.standing&working != 0 {
				t.tables |= 1 << e.Table
				t.named = t.named || (w.certain && e.Flags&Named != 0)
			}
		}
	})
	return targets, omitters
}
