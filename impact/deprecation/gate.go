package deprecation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
)

type GateState string

// The states, as the API spells them.
const (
	GateOpen    GateState = "OPEN"
	GateBlocked GateState = "BLOCKED"
	GateUnknown GateState = "UNKNOWN"
)

// Gate is whether a step may be taken, and why.
type Gate struct {
	State   GateState
	Reasons []string
	// Overridden is set when it is not open, and an override that names all who are left has fallen due.
	Overridden bool
}

// newGate is blocked by any obstacle, and unknown with any doubt.
func newGate(obstacles, doubts []string, whyOpen string) Gate {
	switch {
	case len(obstacles) > 0:
		return Gate{State: GateBlocked, Reasons: append(obstacles, doubts...)}
	case len(doubts) > 0:
		return Gate{State: GateUnknown, Reasons: doubts}
	}
	return Gate{State: GateOpen, Reasons: []string{whyOpen}}
}

// CutOver opens when every consumer of tier 1 has moved.
func (m *Matrix) CutOver() Gate {
	obstacles, doubts := m.whoIsLeft("of tier 1 ", func(r *Row) bool { return r.Tier == 1 })
	if usable := impact.At(m.UsableFrom); m.Replacement != nil && usable > m.AsOf {
		obstacles = append(obstacles, fmt.Sprintf("The replacement is not usable until %s.", usable.Date()))
	}
	return newGate(obstacles, append(doubts, m.blindSpots(m.AsOf-monthOfSilence)...), "No consumer of tier 1 is left.")
}

// Removal takes the obstacles and doubts that a review of the drop found, and is what review.RemovalGate ends with. It opens when
// there are none, nobody is left, and logs that were pulled or vouched for show so for longer than the longest reporting cycle.
func (m *Matrix) Removal(reviewObstacles, reviewDoubts []string) Gate {
	obstacles, doubts := m.whoIsLeft("", func(*Row) bool { return true })
	watched := impact.Span{Until: m.AsOf}
	w := m.warehouse
	if w != nil {
		// The newest statements cannot be in the logs yet.
		watched.Until = min(m.AsOf, m.book.now-w.Delay)
	}
	watched.Since = watched.Until - m.longestCycle - 1
	doubts = append(doubts, m.blindSpots(watched.Since)...)
	if missing := m.covered.Missing(watched); w != nil && len(missing) > 0 {
		doubts = append(doubts, fmt.Sprintf(
			"Pulled or stated coverage of %s must be longer than the longest reporting cycle, %s, and is missing as late as %s. "+
				"Pull the logs from a configured source, or state what a file covers with --covers.",
			w.Namespace, impact.Counted(days(m.longestCycle), "day"), missing[len(missing)-1].Until.Date()))
	}
	once := lists.Filter(m.Rows, func(r *Row) bool { return !r.Left() && !m.Gone(r) })
	if len(once) > 0 {
		doubts = append(doubts, fmt.Sprintf("%s read it once, at a quarter's end, and the logs show no other quarter's end: %s.",
			impact.Counted(len(once), "consumer"), sample(once)))
	}
	// A review sees a part of the same time, and would only word these doubts again.
	if doubts == nil {
		doubts = reviewDoubts
	}
	gate := newGate(append(obstacles, reviewObstacles...), doubts,
		fmt.Sprintf("Reviewing the drop gives SAFE, nobody is left, and the logs cover more than %s.", impact.Counted(days(m.longestCycle), "day")))
	if override := m.OverrideInForce(); override != "" && gate.State != GateOpen {
		gate.Overridden, gate.Reasons = true, append(gate.Reasons, override)
	}
	return gate
}

// OverrideInForce describes the override that has fallen due, if any. One that was decided without knowing of some consumer does not count.
func (m *Matrix) OverrideInForce() string {
	for _, o := range slices.Backward(m.Overrides) {
		if impact.At(o.DecidedAt) > m.AsOf || m.RemovalDate(m.AsOf) > m.AsOf {
			continue
		}
		if lists.All(m.Left(), func(r *Row) bool {
			return slices.ContainsFunc(o.Left, func(p Party) bool { return m.isNow(p, r.DirectUser) })
		}) {
			return fmt.Sprintf("%s decided on %s to remove it regardless, for a %s fault: %s",
				o.Owner, impact.At(o.DecidedAt).Date(), strings.ToLower(string(o.Fault)), o.Reason)
		}
	}
	return ""
}

func (m *Matrix) whoIsLeft(which string, counts func(*Row) bool) (obstacles, doubts []string) {
	certain := lists.Filter(m.Left(), func(r *Row) bool { return counts(r) && r.Certain })
	possible := lists.Filter(m.Left(), func(r *Row) bool { return counts(r) && !r.Certain })
	if len(certain) > 0 {
		obstacles = []string{fmt.Sprintf("%s %sleft: %s.", impact.Counted(len(certain), "consumer"), which, sample(certain))}
	}
	if len(possible) > 0 {
		doubts = []string{fmt.Sprintf("%s %sleft, whose use no evidence settles: %s.", impact.Counted(len(possible), "possible consumer"), which, sample(possible))}
	}
	return obstacles, doubts
}

// blindSpots says what could have hidden a consumer since a time.
func (m *Matrix) blindSpots(since impact.Instant) []string {
	if m.Old.Dataset == nil {
		return []string{fmt.Sprintf("No evidence names %s any more, so its consumers cannot be found.", m.Name())}
	}
	return impact.BlockingMessages(m.book.graph.DirectGaps(m.Old, m.window(since)))
}

func (m *Matrix) Gaps() []impact.Gap {
	if m.Old.Dataset == nil {
		return []impact.Gap{{Code: impact.GapNoLogs, Message: m.blindSpots(m.AsOf)[0]}}
	}
	return m.book.graph.DirectGaps(m.Old, m.window(min(impact.At(m.AnnouncedAt), m.AsOf)-lookBack))
}

func sample(rows []*Row) string {
	const shown = 5
	return lists.Abridge(lists.Map(rows, func(r *Row) string { return r.Name }), shown)
}
