package deprecation

import (
	"slices"
	"strings"
	"unicode"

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
	// unscheduled is the last read by a statement with no rhythm, which may come back at any time. It is Always if there is none.
	unscheduled impact.Instant
	// runs is the rhythm of the reported runs that used it.
	runs rhythm.Rhythm
}

// newTrail follows the dependencies that pass a test. With sure, a declaration by a dormant job does not count.
func newTrail(dependencies []impact.Dependency, asOf impact.Instant, sure bool) trail {
	t := trail{first: impact.Forever, last: impact.Always, lastRead: impact.Always, ended: impact.Always, unscheduled: impact.Always}
	var reads, runs rhythm.History
	statements := map[string]*statement{}
	for _, dependency := range dependencies {
		switch {
		case sure && !dependency.Certain:
		case dependency.Activity != nil:
			t.addReads(dependency, asOf, &reads, statements)
		default:
			t.addDeclaration(dependency.Basis, asOf, &runs, sure)
		}
	}
	var irregular rhythm.History
	for _, s := range statements {
		if r := rhythmOf(s.days); r.Recurs() {
			t.statements = append(t.statements, r)
			continue
		}
		for _, day := range s.days {
			irregular.Add(day.Earliest.Day(), day.Runs)
		}
		if len(s.days) > 1 || !s.byPerson {
			t.unscheduled = max(t.unscheduled, s.last)
		}
	}
	// A job may word its SQL anew each time.
	if r := irregular.Rhythm(); r.Recurs() {
		t.statements = append(t.statements, r)
	}
	t.days, t.rhythm, t.runs = reads.AppendDays(nil), reads.Rhythm(), runs.Rhythm()
	t.last = max(t.last, t.lastRead)
	return t
}

// statement is the reads by one text.
type statement struct {
	days     []impact.DayCount
	last     impact.Instant
	byPerson bool
}

func rhythmOf(days []impact.DayCount) rhythm.Rhythm {
	var history rhythm.History
	for _, day := range days {
		history.Add(day.Earliest.Day(), day.Runs)
	}
	return history.Rhythm()
}

// undated takes the digits out of SQL, since a job that writes the date into a name has a new text each time.
func undated(sql string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, sql)
}

func (t *trail) addReads(dependency impact.Dependency, asOf impact.Instant, all *rhythm.History, statements map[string]*statement) {
	ran := dependency.DaysBefore(asOf)
	if len(ran) == 0 {
		return
	}
	text := undated(dependency.Activity.SQL)
	s := statements[text]
	if s == nil {
		s = &statement{last: impact.Always}
		statements[text] = s
	}
	for _, day := range ran {
		all.Add(day.Earliest.Day(), day.Runs)
	}
	last := ran[len(ran)-1]
	if last.Latest >= asOf {
		last.Latest = last.Earliest
	}
	s.days, s.last, s.byPerson = append(s.days, ran...), max(s.last, last.Latest), byPerson(dependency.Activity)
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
		t.last = max(t.last, seen.At)
		if b.Job != nil && strings.HasPrefix(seen.Source, "openlineage") && seen.At != impact.Always {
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

// silence is the covered time since a read.
func (j judge) silence(since impact.Instant) impact.Instant {
	return j.asOf - since - j.covered.Missing(impact.Span{Since: since, Until: j.asOf}).Length()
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

// awaits reports whether a statement with no rhythm has yet to be silent for the longest reporting cycle.
func (j judge) awaits(t trail) bool {
	return t.unscheduled != impact.Always && j.silence(t.unscheduled) < j.longest
}

// due reports whether a rhythm has yet to miss two visits. Two visits that it made to the other
// instead settle that without the allowance for being late.
func (j judge) due(r rhythm.Rhythm, t, other trail) bool {
	if r.Lapsed(j.asOf.Day(), j.covered.HasDays) {
		return false
	}
	later, _ := slices.BinarySearch(other.days, t.lastRead.Day()+1)
	return len(other.days)-later < 2 || j.silence(t.lastRead) < max(j.asOf-t.lastRead, 2*impact.Instant(r.Cycle)*impact.OneDay) ||
		other.days[len(other.days)-1] < r.Last+2*r.Cycle-r.Cycle/10
}

// usualInterval is the middle gap between the days of a trail with no rhythm.
func (j judge) usualInterval(t trail) impact.Instant {
	gaps := rhythm.SortedGaps(nil, t.days)
	if len(gaps) == 0 {
		return leastInterval
	}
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
	return closed%3 == 0 && !j.covered.HasDays(last-quarter-turn, last-quarter+turn) &&
		(last+quarter+turn >= j.asOf.Day() || !j.covered.HasDays(last+quarter-turn, last+quarter+turn))
}
