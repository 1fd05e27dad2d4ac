package deprecation

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/rhythm"
)

const (
	// monthOfSilence is how long a reader with no rhythm may yet turn out to be monthly.
	monthOfSilence = 35 * impact.OneDay
	// leastInterval stands in for the usual interval of a reader with no rhythm.
	leastInterval = 7 * impact.OneDay
	// lateness is how far behind its borrowed interval a reader may be, as over a weekend.
	lateness = 2 * impact.OneDay
)

// trail is one consumer's use of the old or the new, up to a time.
type trail struct {
	// first and last are the times of its first and last read or declaration. last is Always if it has none.
	first, last impact.Instant
	// source is that of the declaration that came first, and empty if the logs did.
	source string
	// lastRead is that of logged reads and reported runs alone.
	lastRead impact.Instant
	// declared is set while a declaration or a definition is live, and ended is when the last one stopped.
	declared bool
	ended    impact.Instant
	// days are those of its logged reads, in order.
	days   []int32
	rhythm rhythm.Rhythm
	// statements holds the rhythm of each recurring statement, since a daily one must not hide a monthly one.
	statements []rhythm.Rhythm
	// runs is the rhythm of the reported runs that used it.
	runs rhythm.Rhythm
}

// newTrail follows the ties that pass a test. With sure, a declaration by a dormant job does not count.
func newTrail(ties []impact.Tie, asOf impact.Instant, sure bool) trail {
	t := trail{first: impact.Forever, last: impact.Always, lastRead: impact.Always, ended: impact.Always}
	var reads, irregular, runs rhythm.History
	for _, tie := range ties {
		switch {
		case sure && !tie.Certain:
		case tie.Activity != nil:
			t.addReads(tie, asOf, &reads, &irregular, len(ties) > 1)
		default:
			t.addDeclaration(tie.Basis, asOf, &runs, sure)
		}
	}
	// A job that writes the date into its SQL has a new statement each time.
	if r := irregular.Rhythm(); r.Recurs() && len(t.statements) > 0 {
		t.statements = append(t.statements, r)
	}
	slices.Sort(t.days)
	t.days, t.rhythm, t.runs = slices.Compact(t.days), reads.Rhythm(), runs.Rhythm()
	t.last = max(t.last, t.lastRead)
	return t
}

func (t *trail) addReads(tie impact.Tie, asOf impact.Instant, all, irregular *rhythm.History, apart bool) {
	ran := tie.DaysBefore(asOf)
	if len(ran) == 0 {
		return
	}
	var own rhythm.History
	for _, day := range ran {
		t.days = append(t.days, day.Earliest.Day())
		if all.Add(day.Earliest.Day(), day.Runs); apart {
			own.Add(day.Earliest.Day(), day.Runs)
		}
	}
	if r := own.Rhythm(); r.Recurs() {
		t.statements = append(t.statements, r)
	} else if apart {
		for _, day := range ran {
			irregular.Add(day.Earliest.Day(), day.Runs)
		}
	}
	last := ran[len(ran)-1]
	if last.Latest >= asOf {
		last.Latest = last.Earliest
	}
	t.begin(ran[0].Earliest, "")
	t.lastRead = max(t.lastRead, last.Latest)
}

func (t *trail) addDeclaration(b *impact.Basis, asOf impact.Instant, runs *rhythm.History, sure bool) {
	lastLive, began := b.LastLive(asOf)
	if !began {
		return
	}
	t.begin(b.Live[0].Since, b.SightingAt(impact.Always).Source)
	t.ended = max(t.ended, lastLive)
	t.declared = t.declared || lastLive == asOf-1 && (!sure || b.Job == nil || !b.Job.Dormant.Contains(lastLive))
	for _, seen := range b.Sightings {
		if seen.At >= asOf {
			break
		}
		if t.last = max(t.last, seen.At); b.Job != nil && strings.HasPrefix(seen.Source, "openlineage") && seen.At != impact.Always {
			runs.Add(seen.At.Day(), 1)
		}
	}
}

func (t *trail) begin(at impact.Instant, source string) {
	if at < t.first {
		t.first, t.source = at, source
	}
}

func (t trail) exists() bool { return t.first != impact.Forever }

// pace is the rhythm of its reads, or else of its runs.
func (t trail) pace() rhythm.Rhythm {
	if t.rhythm.Recurs() || t.runs.Kind == "" {
		return t.rhythm
	}
	return t.runs
}

// slowest is the longest cycle among its statements and itself, in days.
func (t trail) slowest() int32 {
	cycle := t.pace().Cycle
	for _, r := range t.statements {
		cycle = max(cycle, r.Cycle)
	}
	return cycle
}

// judge tells silence from a hole in the logs.
type judge struct {
	asOf    impact.Instant
	covered impact.Spans
	// longest is the longest reporting cycle.
	longest impact.Instant
}

func (j judge) sees(first, last int32) bool {
	return len(j.covered.Missing(impact.Span{Since: impact.Instant(first) * impact.OneDay, Until: impact.Instant(last+1) * impact.OneDay})) == 0
}

// silence is the covered time since a read.
func (j judge) silence(since impact.Instant) impact.Instant {
	silent := j.asOf - since
	for _, hole := range j.covered.Missing(impact.Span{Since: since, Until: j.asOf}) {
		silent -= hole.Until - hole.Since
	}
	return silent
}

// goesOn reports whether a trail is still in use, or due to be again. other is the same consumer's
// use of the other of the old and the new.
func (j judge) goesOn(t, other trail) bool {
	switch {
	case t.declared:
		return true
	case len(t.days) == 0:
		// Runs report themselves, so they need no logs.
		return t.runs.Recurs() && !t.runs.Lapsed(j.asOf.Day(), func(int32, int32) bool { return true })
	case slices.ContainsFunc(t.statements, func(r rhythm.Rhythm) bool { return j.due(r, t, other) }):
		return true
	case t.rhythm.Recurs():
		return j.due(t.rhythm, t, other)
	}
	silence := j.silence(t.lastRead)
	if other.last <= t.lastRead && !other.declared {
		return silence < max(monthOfSilence, 2*j.usualInterval(t))
	}
	if borrowed := other.pace(); borrowed.Recurs() && len(t.days) < 2 {
		return silence < 2*impact.Instant(borrowed.Cycle)*impact.OneDay+lateness
	}
	return silence < 2*j.usualInterval(t)
}

// due reports whether a rhythm has yet to miss two visits. Two visits that it made to the other
// instead settle that without the allowance for being late.
func (j judge) due(r rhythm.Rhythm, t, other trail) bool {
	if r.Lapsed(j.asOf.Day(), j.sees) {
		return false
	}
	later, _ := slices.BinarySearch(other.days, t.lastRead.Day()+1)
	return len(other.days)-later < 2 || j.silence(t.lastRead) < max(j.asOf-t.lastRead, 2*impact.Instant(r.Cycle)*impact.OneDay) ||
		other.days[len(other.days)-1] < r.Last+2*r.Cycle-r.Cycle/10
}

// usualInterval is the middle gap between the days of a trail with no rhythm.
func (j judge) usualInterval(t trail) impact.Instant {
	var gaps []int32
	for i := 1; i < len(t.days); i++ {
		gaps = append(gaps, t.days[i]-t.days[i-1])
	}
	if len(gaps) == 0 {
		return leastInterval
	}
	slices.Sort(gaps)
	return min(max(leastInterval, impact.Instant(gaps[len(gaps)/2])*impact.OneDay), j.longest)
}

// mayCloseQuarters reports whether a reader came once, at a quarter's turn, and the logs show neither
// the turn before nor the one after.
func (j judge) mayCloseQuarters(t trail) bool {
	const quarter, turn = 91, 7
	if !t.rhythm.MayClosePeriod() || t.rhythm.Last-t.days[0] > turn {
		return false
	}
	last := t.rhythm.Last
	closed := (impact.Instant(last-turn) * impact.OneDay).Time().Month()
	return closed%3 == 0 && !j.sees(last-quarter-turn, last-quarter+turn) &&
		(last+quarter+turn >= j.asOf.Day() || !j.sees(last+quarter-turn, last+quarter+turn))
}
