package replay

import (
	"slices"

	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// largestTie bounds the work of ordering the statements of one instant.
const largestTie = 64

type touches struct{ makes, fills, reads, vacates []tables.ID }

func touchesOf(s *bind.Statement) (t touches) {
	for _, step := range s.Steps {
		for _, c := range step.Changes {
			switch {
			case c.Kind.Creates() || c.Kind == lineage.ChangeTruncate:
				t.makes = append(t.makes, c.Table)
			case c.Kind == lineage.ChangeDrop:
				t.vacates = append(t.vacates, c.Table)
			case c.Kind == lineage.ChangeRename:
				t.vacates, t.makes, t.reads = append(t.vacates, c.Table), append(t.makes, c.To), append(t.reads, c.Table)
			case c.Kind == lineage.ChangeSwap:
				t.reads = append(t.reads, c.Table, c.To)
			}
		}
		for _, f := range step.Flows {
			t.fills, t.reads = append(t.fills, f.Target), append(t.reads, flow.Sources(f.Links)...)
		}
	}
	return t
}

// orderTie puts statements that a log gives the same time and no order into the order that makes sense of them.
// A name that exists is vacated before it is made again. One that does not is made, filled, read and then
// vacated, unless nothing reads it: a tie never ends a table for nothing.
func (h *history) orderTie(tied []bind.Activity) []bind.Activity {
	if len(tied) < 2 || len(tied) > largestTie {
		return tied
	}
	all := make(map[uint64]touches, len(tied))
	made, read := map[tables.ID]bool{}, map[tables.ID]bool{}
	for _, a := range tied {
		all[a.ID] = touchesOf(a.Statement)
		for _, t := range all[a.ID].makes {
			made[t] = true
		}
		for _, t := range all[a.ID].reads {
			read[t] = true
		}
	}
	for _, a := range tied {
		for _, t := range all[a.ID].vacates {
			if made[t] && !h.exists(t) {
				h.orderedByReads = lists.Put(h.orderedByReads, t, true)
			}
		}
	}
	makesRoom := func(t tables.ID) bool { return made[t] && (h.exists(t) || !read[t]) }
	shared := func(x, y []tables.ID, test func(tables.ID) bool) bool {
		return slices.ContainsFunc(x, func(t tables.ID) bool { return !t.IsZero() && slices.Contains(y, t) && test(t) })
	}
	precedes := func(x, y touches) bool {
		vacatedLast := func(t tables.ID) bool { return !makesRoom(t) }
		notToMakeRoom := func(t tables.ID) bool { return !makesRoom(t) || !slices.Contains(y.vacates, t) }
		return shared(x.vacates, y.makes, makesRoom) || shared(x.makes, y.fills, notToMakeRoom) ||
			shared(slices.Concat(x.makes, x.fills), y.reads, notToMakeRoom) ||
			shared(slices.Concat(x.makes, x.fills, x.reads), y.vacates, vacatedLast)
	}
	pending, ordered := slices.Clone(tied), make([]bind.Activity, 0, len(tied))
	for len(pending) > 0 {
		// In a cycle none is ready, and the first goes.
		next := max(0, slices.IndexFunc(pending, func(a bind.Activity) bool {
			return !slices.ContainsFunc(pending, func(other bind.Activity) bool { return other.ID != a.ID && precedes(all[other.ID], all[a.ID]) })
		}))
		ordered, pending = append(ordered, pending[next]), slices.Delete(pending, next, next+1)
	}
	return ordered
}
