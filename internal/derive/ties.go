package derive

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// largestTie bounds the work of ordering the statements of one instant.
const largestTie = 64

// touches is what a statement does to names.
type touches struct{ makes, fills, reads, vacates []*table }

func (s *statement) touches() touches {
	var t touches
	for _, step := range s.steps {
		for _, c := range step.changes {
			switch {
			case creates(c.kind):
				t.makes = append(t.makes, c.table)
			case c.kind == lineage.ChangeDrop:
				t.vacates = append(t.vacates, c.table)
			case c.kind == lineage.ChangeRename:
				t.vacates, t.makes, t.reads = append(t.vacates, c.table), append(t.makes, c.to), append(t.reads, c.table)
			case c.kind == lineage.ChangeSwap:
				t.reads = append(t.reads, c.table, c.to)
			case c.kind == lineage.ChangeTruncate:
				t.makes = append(t.makes, c.table)
			}
		}
		for _, f := range step.flows {
			t.fills, t.reads = append(t.fills, f.target), append(t.reads, f.sourceTables()...)
		}
	}
	return t
}

// orderTie puts statements that a log gives the same time and no order into the order that makes sense of them.
// A name that exists is vacated before it is made again. One that does not is made, filled, read and then
// vacated, unless nothing reads it: a tie never ends a table for nothing.
func (h *history) orderTie(tied []*activity) []*activity {
	if len(tied) < 2 || len(tied) > largestTie {
		return tied
	}
	all := make(map[*activity]touches, len(tied))
	made, read := map[*table]bool{}, map[*table]bool{}
	for _, a := range tied {
		all[a] = a.touches()
		for _, t := range all[a].makes {
			made[t] = true
		}
		for _, t := range all[a].reads {
			read[t] = true
		}
	}
	makesRoom := func(t *table) bool { return made[t] && (h.exists(t) || !read[t]) }
	shared := func(x, y []*table, test func(*table) bool) bool {
		return slices.ContainsFunc(x, func(t *table) bool { return t != nil && slices.Contains(y, t) && test(t) })
	}
	precedes := func(x, y touches) bool {
		vacatedLast := func(t *table) bool { return !makesRoom(t) }
		notToMakeRoom := func(t *table) bool { return !makesRoom(t) || !slices.Contains(y.vacates, t) }
		return shared(x.vacates, y.makes, makesRoom) || shared(x.makes, y.fills, notToMakeRoom) ||
			shared(slices.Concat(x.makes, x.fills), y.reads, notToMakeRoom) ||
			shared(slices.Concat(x.makes, x.fills, x.reads), y.vacates, vacatedLast)
	}
	pending, ordered := slices.Clone(tied), make([]*activity, 0, len(tied))
	for len(pending) > 0 {
		// In a cycle none is ready, and the first goes.
		next := max(0, slices.IndexFunc(pending, func(a *activity) bool {
			return !slices.ContainsFunc(pending, func(other *activity) bool { return other != a && precedes(all[other], all[a]) })
		}))
		ordered, pending = append(ordered, pending[next]), slices.Delete(pending, next, next+1)
	}
	return ordered
}
