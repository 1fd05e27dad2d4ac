package timeline

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	// fewVariants is the most sets of constants that a statement can have had, for each to count as a change
	// even though it was used only once.
	fewVariants = 3
	// maxRivals bounds the search for the statement that a new one replaced.
	maxRivals = 64
)

// writeSlot is a piece of work that statements take turns at: rebuilding a table, or one workload's adding to it.
type writeSlot struct {
	// target is what the statement itself writes, and none for a temporary or scratch table.
	destination, target tables.ID
	// workload is empty for a rebuild, which replaces whatever anybody ran before.
	workload string
	inPlace  bool
}

// variant is a shape with one set of constants.
type variant struct{ shape, literals uint64 }

// variantSpan is a time for which one variant did a slot's work.
type variantSpan struct {
	variant
	activity *attribute.Activity
	first    lineage.RunGroup
	last     impact.Instant
	// hours counts those in which it ran, and pause is the longest time between two of them.
	hours    int
	pause    impact.Instant
	replaced bool
}

type slotHistory struct {
	writeSlot
	spans  []*variantSpan
	newest map[variant]*variantSpan
	// variants counts each shape's sets of constants.
	variants map[uint64]int
}

// writeSlots finds, from the runs of logged writes, when one statement took the place of another.
type writeSlots struct {
	lists.Ordered[writeSlot, *slotHistory]
}

// add takes runs in order of time.
func (s *writeSlots) add(a *attribute.Activity, runs lineage.RunGroup, known *tables.Tables) {
	slot := writeSlot{workload: a.Workload}
	if flows := a.Statement.Flows(); len(flows) > 0 {
		f := flows[len(flows)-1]
		slot.inPlace = f.InPlace
		// A scratch table may have another name at each run.
		if !known.Get(f.Target).Hidden {
			slot.target = f.Target
		}
		readsItself := slices.ContainsFunc(f.Links, func(l flow.Link) bool { return l.From == f.Target })
		if f.Replaces && len(flows) == 1 && !slot.target.IsZero() && !readsItself {
			slot.workload = ""
		}
	}
	for _, slot.destination = range a.Destinations {
		s.Ensure(slot, func() *slotHistory {
			return &slotHistory{writeSlot: slot, newest: map[variant]*variantSpan{}, variants: map[uint64]int{}}
		}).add(a, runs)
	}
}

func (h *slotHistory) add(a *attribute.Activity, runs lineage.RunGroup) {
	v, at := variant{a.Shape, runs.Literals}, impact.Instant(runs.First)
	current := h.newest[v]
	if current == nil {
		h.variants[v.shape]++
	}
	if current == nil || h.interrupted(current, at) {
		current = &variantSpan{variant: v, activity: a, first: runs, last: at}
		h.newest[v], h.spans = current, append(h.spans, current)
	}
	current.hours++
	current.pause, current.last = max(current.pause, at-current.last), max(current.last, impact.Instant(runs.Last))
}

// interrupted reports whether another statement had taken over before this one came back, as in a rollback.
func (h *slotHistory) interrupted(s *variantSpan, at impact.Instant) bool {
	rival := h.spans[len(h.spans)-1]
	if h.workload == "" {
		return rival != s
	}
	return impact.Instant(rival.first.First) > s.last && s.hours > 1 && at-s.last > s.pause*3/2
}

func (r *recorder) noteRewrites(h *slotHistory) {
	for i, now := range h.spans {
		before := h.predecessor(i)
		if before == nil {
			continue
		}
		before.replaced = true
		// Constants that differ at every run, such as a batch's id, are no change to the statement.
		if before.shape == now.shape && before.hours == 1 && now.hours == 1 && h.variants[now.shape] > fewVariants {
			continue
		}
		r.noteRewrite(h.destination, impact.Rewrite{Act: r.act(now.activity, now.first), Before: before.activity.SQL.Text,
			Dialect: now.activity.Statement.Text.Dialect, Constants: before.literals != now.literals})
	}
}

// predecessor gives the span that had ended when another began, and whose work that one took on.
// One with the same shape is likeliest, and then the one that ran first.
func (h *slotHistory) predecessor(i int) *variantSpan {
	now := h.spans[i]
	if h.workload == "" && i > 0 {
		return h.spans[i-1]
	}
	var found *variantSpan
	for _, s := range h.spans[max(0, i-maxRivals):i] {
		if s.replaced || s.variant == now.variant || s.last+evidence.SameRun > impact.Instant(now.first.First) || !sharesWork(s.activity.Statement, now.activity.Statement) {
			continue
		}
		if found == nil || (found.shape != now.shape && (s.shape == now.shape || s.last > found.last+evidence.SameRun)) {
			found = s
		}
	}
	return found
}

// sharesWork reports whether two statements fill some of the same columns, or where that is not known, read a table in common.
func sharesWork(a, b *bind.Statement) bool {
	if x, y := a.Flows(), b.Flows(); len(x) > 0 && len(y) > 0 {
		return x[len(x)-1].DoesTheWorkOf(y[len(y)-1])
	}
	return slices.ContainsFunc(a.Reads, func(l flow.Link) bool {
		return slices.ContainsFunc(b.Reads, func(m flow.Link) bool { return l.From == m.From })
	})
}
