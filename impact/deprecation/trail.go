package deprecation

import (
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lists"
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

// newTrail follows some dependencies. With sure, only the certain ones count, and no declaration by a dormant job.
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
		var own rhythm.History
		addDays(&own, s.days)
		if r := own.Rhythm(); r.Recurs() {
			t.statements = append(t.statements, r)
			continue
		}
		addDays(&irregular, s.days)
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

func addDays(history *rhythm.History, days []impact.DayCount) {
	for _, day := range days {
		history.Add(day.Earliest.Day(), day.Runs)
	}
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
	s := lists.Ensure(&statements, undated(dependency.Activity.SQL), func() *statement { return &statement{last: impact.Always} })
	addDays(all, ran)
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

// silence is the time since a read, less the holes in the logs.
func (m *Matrix) silence(since impact.Instant) impact.Instant {
	return m.AsOf - since - m.covered.Missing(impact.Span{Since: since, Until: m.AsOf}).Length()
}

// stillUsed reports whether a trail is still in use, or due to be again. other is the same consumer's
// use of the other of the old and the new.
func (m *Matrix) stillUsed(t, other trail) bool {
	switch {
	case t.declared:
		return true
	case len(t.days) == 0:
		// Runs report themselves, so they need no logs.
		return t.runs.Recurs() && !t.runs.Lapsed(m.AsOf.Day(), func(int32, int32) bool { return true })
	case slices.ContainsFunc(t.statements, func(r rhythm.Rhythm) bool { return m.due(r, t, other) }):
		return true
	case t.rhythm.Recurs():
		return m.due(t.rhythm, t, other)
	}
	silence := m.silence(t.lastRead)
	if other.last <= t.lastRead && !other.declared {
		return silence < max(monthOfSilence, 2*m.usualInterval(t))
	}
	if borrowed := other.pace(); borrowed.Recurs() && len(t.days) < 2 {
		return silence < 2*impact.Instant(borrowed.Cycle)*impact.OneDay+lateness
	}
	return silence < 2*m.usualInterval(t)
}

// mayReturn reports whether a statement with no rhythm has yet to be silent for the longest reporting cycle.
func (m *Matrix) mayReturn(t trail) bool {
	return t.unscheduled != impact.Always && m.silence(t.unscheduled) < m.longestCycle
}

// due reports whether a rhythm has yet to miss two visits. Two visits that it made to the other
// instead settle that without the allowance for being late.
func (m *Matrix) due(r rhythm.Rhythm, t, other trail) bool {
	if r.Lapsed(m.AsOf.Day(), m.covered.HasDays) {
		return false
	}
	later, _ := slices.BinarySearch(other.days, t.lastRead.Day()+1)
	return len(other.days)-later < 2 || m.silence(t.lastRead) < max(m.AsOf-t.lastRead, 2*impact.Instant(r.Cycle)*impact.OneDay) ||
		other.days[len(other.days)-1] < r.Last+2*r.Cycle-r.Cycle/10
}

// usualInterval is the middle gap between the days of a trail with no rhythm.
func (m *Matrix) usualInterval(t trail) impact.Instant {
	gaps := rhythm.SortedGaps(nil, t.days)
	if len(gaps) == 0 {
		return leastInterval
	}
	return min(max(leastInterval, impact.Instant(gaps[len(gaps)/2])*impact.OneDay), m.longestCycle)
}

// mayCloseQuarters reports whether a reader came once, at a quarter's turn, and the logs show neither
// the turn before nor the one after.
func (m *Matrix) mayCloseQuarters(t trail) bool {
	const quarter, turn = 91, 7
	if !t.rhythm.MayClosePeriod() || t.rhythm.Last-t.days[0] > turn {
		return false
	}
	last := t.rhythm.Last
	closed := (impact.Instant(last-turn) * impact.OneDay).Time().Month()
	return closed%3 == 0 && !m.covered.HasDays(last-quarter-turn, last-quarter+turn) &&
		(last+quarter+turn >= m.AsOf.Day() || !m.covered.HasDays(last+quarter-turn, last+quarter+turn))
}
