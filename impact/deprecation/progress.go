package deprecation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/downwind-data/downwind/impact"
)

const (
	week = 7 * impact.OneDay
	// maxWeeks bounds a burn-down, which keeps its newest weeks.
	maxWeeks = 104
	// stallAfter is how long the number left may stand before it is not falling.
	stallAfter = 2 * week
)

// moveBy gives a tier's date. Unless the terms say, tier 1 has half of the first notice, tier 2 three
// quarters of it, and the rest until the removal.
func (d *Deprecation) moveBy(tier int, asOf impact.Instant) impact.Instant {
	if i := slices.IndexFunc(d.MoveBy, func(t TierDate) bool { return t.Tier == tier }); i >= 0 {
		return impact.At(d.MoveBy[i].Date)
	}
	start, removal := d.noticeStart(), d.RemovalDate(asOf)
	if tier == 1 && !d.CutOverOn.IsZero() {
		return impact.At(d.CutOverOn)
	}
	if tier != 1 && tier != 2 {
		return removal
	}
	date := start + (impact.At(d.RemoveOn)-start)*impact.Instant(tier+1)/4
	date = max(start, impact.Instant(date.Day())*impact.OneDay)
	if tier == 2 {
		date = max(date, d.moveBy(1, asOf))
	}
	return min(date, removal)
}

// Count is how many rows had each status at a time.
type Count struct {
	At       impact.Instant
	ByStatus map[Status]int
	Left     int
}

func (m *Matrix) Count() Count {
	count := Count{At: m.AsOf, ByStatus: map[Status]int{}, Left: len(m.Left())}
	for _, row := range m.Rows {
		count.ByStatus[row.Status]++
	}
	return count
}

// BurnDown counts the rows at the announcement, at each week from it, and as of the matrix's time.
// It stops a week after the removal.
func (m *Matrix) BurnDown() []Count {
	at, end := impact.At(m.AnnouncedAt), min(m.AsOf, m.removedAt()+week)
	at += max(0, (end-at)/week-maxWeeks) * week
	var counts []Count
	for ; at.Day() < end.Day(); at += week {
		counts = append(counts, m.judgeAll(m.matrixInputs, at).Count())
	}
	return append(counts, m.Count())
}

// Stage sums up how a deprecation is going.
type Stage string

// The stages, as the API spells them.
const (
	UnderWay Stage = "UNDER_WAY"
	// Stalled is when the number left has not fallen for two weeks.
	Stalled Stage = "STALLED"
	// Late is when the removal date has passed and it is still there, or a consumer is left past its own date.
	Late    Stage = "OVERDUE"
	Removed Stage = "REMOVED"
)

func (m *Matrix) Stage() Stage {
	switch before := m.AsOf - stallAfter; {
	case m.removedAt() <= m.AsOf:
		return Removed
	case !m.Undated && m.AsOf >= m.RemovalDate(m.AsOf)+impact.OneDay, slices.ContainsFunc(m.Rows, m.Overdue):
		return Late
	case before >= m.noticeStart() && len(m.Left()) >= max(1, len(m.judgeAll(m.matrixInputs, before).Left())):
		return Stalled
	}
	return UnderWay
}

type MilestoneKind string

// The steps, as the API spells them.
const (
	Announce          MilestoneKind = "ANNOUNCE"
	ReplacementUsable MilestoneKind = "REPLACEMENT_USABLE"
	TierMoves         MilestoneKind = "TIER_MOVES"
	CutOver           MilestoneKind = "CUT_OVER"
	Retire            MilestoneKind = "RETIRE"
)

// Milestone is a step with its date. Reached is set when it is done.
type Milestone struct {
	Kind MilestoneKind
	// Tier is 0 for the consumers that have none.
	Tier    int
	Date    impact.Instant
	Reached bool
}

func (m *Matrix) Milestones() []Milestone {
	announced, usable := impact.At(m.AnnouncedAt), impact.At(m.UsableFrom)
	steps := []Milestone{{Kind: Announce, Date: announced, Reached: announced <= m.AsOf}}
	if m.Replacement != nil && usable > announced {
		steps = append(steps, Milestone{Kind: ReplacementUsable, Date: usable, Reached: usable <= m.AsOf})
	}
	left := map[int]bool{}
	for _, row := range m.Rows {
		left[row.Tier] = left[row.Tier] || row.Left()
	}
	for _, tier := range slices.Sorted(maps.Keys(left)) {
		steps = append(steps, Milestone{Kind: TierMoves, Tier: tier, Date: m.moveBy(tier, m.AsOf), Reached: !left[tier]})
	}
	cutOver := m.moveBy(1, m.AsOf)
	if !m.CutOverOn.IsZero() {
		cutOver = impact.At(m.CutOverOn)
	}
	steps = append(steps, Milestone{Kind: CutOver, Date: cutOver, Reached: m.hasCutOver(cutOver)},
		Milestone{Kind: Retire, Date: m.RemovalDate(m.AsOf), Reached: m.removedAt() <= m.AsOf})
	slices.SortStableFunc(steps, func(a, b Milestone) int { return cmp.Compare(a.Date, b.Date) })
	return steps
}

// hasCutOver reports whether the date has come, the gate is open, and tier 1 has gone. Where there is no tier 1, everybody must have.
func (m *Matrix) hasCutOver(date impact.Instant) bool {
	return date <= m.AsOf && m.CutOver().State == GateOpen &&
		(len(m.Left()) == 0 || slices.ContainsFunc(m.Rows, func(r *Row) bool { return r.Tier == 1 }))
}

// Warning is something wrong with the dates. Its Code is part of the API.
type Warning struct{ Code, Message string }

// ShortNotice is the code of the warning that the notice is under the policy's.
const ShortNotice = "SHORT_NOTICE"

// Warnings checks the dates against the policy and the readers' cycles.
func (m *Matrix) Warnings() []Warning {
	if m.Undated {
		return []Warning{{"NO_REMOVAL_DATE", "The model has no deprecation_date, so its removal date is only a proposal. Set one in dbt, or deprecate it here."}}
	}
	var warnings []Warning
	removal := m.RemovalDate(m.AsOf)
	// "In 30 days" is counted from a moment before the announcement is recorded, and still means 30 days.
	notice := length(removal.Time().Sub(m.noticeStart().Time()).Round(time.Hour))
	if least := length(m.book.policy.LeastNotice()); notice < least {
		warnings = append(warnings, Warning{ShortNotice, fmt.Sprintf("The notice is %s, counted from %s, and the policy asks for %s.",
			impact.Counted(days(notice), "day"), m.noticeStart().Date(), impact.Counted(days(least), "day"))})
	}
	slow := slices.DeleteFunc(m.Left(), func(r *Row) bool { return impact.Instant(r.old.slowest())*impact.OneDay <= notice })
	if len(slow) > 0 {
		warnings = append(warnings, Warning{"NOTICE_UNDER_CYCLE", fmt.Sprintf("The notice of %s is shorter than the cycle of %s, who may not run once in it: %s.",
			impact.Counted(days(notice), "day"), impact.Counted(len(slow), "consumer"), sample(slow))})
	}
	if !m.book.policy.Releases(removal.Time()) {
		warnings = append(warnings, Warning{"OUTSIDE_RELEASE_WINDOW",
			fmt.Sprintf("The removal on %s is in no release window. %s", removal.Date(), m.nextWindow(removal))})
	}
	return warnings
}

func (m *Matrix) nextWindow(after impact.Instant) string {
	const year = 366
	for day := after.Day() + 1; day <= after.Day()+year; day++ {
		if at := impact.Instant(day) * impact.OneDay; m.book.policy.Releases(at.Time()) {
			return fmt.Sprintf("The next opens on %s.", at.Date())
		}
	}
	return "None opens in the year after it."
}
