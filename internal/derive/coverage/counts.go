package coverage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/lists"
)

// How much a log must hold before its make-up speaks against a person's word. A small log can look like anything.
const (
	enoughWrites     = 20
	enoughSlow       = 5
	enoughSlowOfRole = 10
	// A warehouse is busy all day when it runs this many statements, over this long.
	busyRuns, busyHours = 24, 22 * impact.OneDay / 24
	// enoughForEdges is how many statements show that a silence before or after them is no chance.
	enoughForEdges = 1000
)

// counts has a warehouse's executions by day, to set against what people state of its logs.
type counts struct {
	days, sampledDays map[int32]impact.DayCount
	databases         map[string]*databaseCounts
	// runs counts those before the horizon too, which the rest leaves out.
	runs    map[int32]int64
	horizon impact.Instant
}

type databaseCounts struct {
	// shown holds the days on which a statement was logged, and not just an error.
	shown map[int32]bool
	// roles counts what a server's own log holds of each, since its settings choose among statements.
	roles map[string]map[int32]statementMix
}

type statementMix struct {
	// whole counts what only full logging shows: a statement that neither writes nor was logged for a reason of its own.
	whole int64
	// slow counts the reads that were logged for being slow.
	slow int64
	// errors counts the statements that only their errors show, and unlogged those of them that had begun to read.
	errors, unlogged int64
	// writes counts the rest.
	writes int64
}

func (m statementMix) plus(o statementMix, times int64) statementMix {
	return statementMix{m.whole + o.whole*times, m.slow + o.slow*times, m.errors + o.errors*times, m.unlogged + o.unlogged*times, m.writes + o.writes*times}
}

func statementMixOf(a *evidence.Activity) statementMix {
	switch query, writes := a.SQL.Queries && !a.SQL.Writes, a.SQL.Writes; {
	case a.Sampled && a.Failed && query && !a.Refused:
		return statementMix{errors: 1, unlogged: 1}
	case a.Sampled && a.Failed:
		return statementMix{errors: 1}
	case a.Shape == 0:
		return statementMix{}
	case a.Sampled && query:
		return statementMix{slow: 1}
	case a.Sampled || writes:
		return statementMix{writes: 1}
	}
	return statementMix{whole: 1}
}

// widened gives a span that also has the days on which an activity differs from what it was. Either may be nil.
func widened(span impact.Span, before, now *evidence.Activity) impact.Span {
	a, b := cmp.Or(before, &evidence.Activity{}).Days, cmp.Or(now, &evidence.Activity{}).Days
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for _, days := range [2][]impact.DayCount{a, b} {
		if len(days) == 0 {
			continue
		}
		since, until := impact.Instant(days[0].Earliest.Day())*impact.OneDay, impact.Instant(days[len(days)-1].Earliest.Day()+1)*impact.OneDay
		if span == (impact.Span{}) {
			span.Since = since
		}
		span = impact.Span{Since: min(span.Since, since), Until: max(span.Until, until)}
	}
	return span
}

// recounted counts again the whole days of a span, or all if there are no counts yet or the horizon has moved.
func (c *counts) recounted(activities []*evidence.Activity, stale impact.Span, w *warehouseLogs) *counts {
	if c == nil || c.horizon != w.horizon() {
		c, stale = &counts{horizon: w.horizon()}, impact.Span{Since: impact.Always, Until: impact.Forever}
	}
	if stale == (impact.Span{}) {
		return c
	}
	forget(c.runs, stale)
	forget(c.days, stale)
	forget(c.sampledDays, stale)
	for _, database := range c.databases {
		forget(database.shown, stale)
		for _, days := range database.roles {
			forget(days, stale)
		}
	}
	for _, a := range activities {
		if days := (&impact.Activity{Days: a.Days}).DaysIn(stale); len(days) > 0 {
			c.count(a, days, w.sampled)
		}
	}
	return c
}

func forget[T any](days map[int32]T, span impact.Span) {
	for _, day := range daysIn(days, span) {
		delete(days, day)
	}
}

func (c *counts) executions() (total int64) {
	for _, runs := range c.runs {
		total += runs
	}
	return total
}

// count adds some days of an activity. The few executions that outlive an expiry say nothing of the logs that they were in.
func (c *counts) count(a *evidence.Activity, own []impact.DayCount, sampled bool) {
	database := lists.Ensure(&c.databases, a.Database, func() *databaseCounts { return &databaseCounts{} })
	serverLog := slices.Contains(a.LoggedBy().SelectiveLogs, a.Source)
	var each statementMix
	var role map[int32]statementMix
	if serverLog {
		each = statementMixOf(a)
		role = lists.Ensure(&database.roles, a.Principal, func() map[int32]statementMix { return map[int32]statementMix{} })
	}
	days := &c.days
	if a.Sampled || sampled {
		days = &c.sampledDays
	}
	shows := !a.Sampled || each.slow+each.writes > 0
	for _, day := range own {
		number := day.Earliest.Day()
		c.runs = lists.Put(c.runs, number, c.runs[number]+day.Runs)
		if day.Earliest < c.horizon {
			continue
		}
		// A server logs its errors even while it logs no statement.
		if !serverLog || !a.Failed || !a.Sampled {
			*days = lists.Put(*days, number, joinDay((*days)[number], day))
		}
		if shows {
			database.shown = lists.Put(database.shown, number, true)
		}
		if serverLog {
			role[number] = role[number].plus(each, day.Runs)
		}
	}
}

func joinDay(sum, day impact.DayCount) impact.DayCount {
	if sum.Runs == 0 {
		return day
	}
	return impact.DayCount{Runs: sum.Runs + day.Runs, Earliest: min(sum.Earliest, day.Earliest), Latest: max(sum.Latest, day.Latest)}
}

// daysIn gives, in order, the days of a map that a span touches.
func daysIn[T any](days map[int32]T, span impact.Span) []int32 {
	first, last := span.Since.Day(), (span.Until - 1).Day()
	if int(last)-int(first) >= len(days) {
		return slices.DeleteFunc(slices.Sorted(maps.Keys(days)), func(day int32) bool { return day < first || day > last })
	}
	var held []int32
	for day := first; day <= last; day++ {
		if _, ok := days[day]; ok {
			held = append(held, day)
		}
	}
	return held
}

// of gives the counts that may be a database's: its own, and those of statements that name none. With no name, it gives all.
func (c *counts) of(database string) []*databaseCounts {
	if database == "" {
		return slices.Collect(maps.Values(c.databases))
	}
	return lists.Present(c.databases[database], c.databases[""])
}

// shows reports whether a statement of the database was logged on one of a span's days.
func (c *counts) shows(database string, span impact.Span) bool {
	return slices.ContainsFunc(c.of(database), func(d *databaseCounts) bool { return len(daysIn(d.shown, span)) > 0 })
}

const logEverything = "Set log_statement = all or log_min_duration_statement = 0."

// contradictions gives what the executions of a span show to be missing from it.
func (c *counts) contradictions(database string, span impact.Span) []impact.Hole {
	var holes []impact.Hole
	add := func(name, text string, spans ...impact.Span) {
		holes = append(holes, impact.Hole{Code: impact.GapLogsIncomplete, Name: name, Text: text, Spans: spans})
	}
	var all statementMix
	roles := map[string]statementMix{}
	for _, d := range c.of(database) {
		for role, days := range d.roles {
			for _, day := range daysIn(days, span) {
				all, roles[role] = all.plus(days[day], 1), roles[role].plus(days[day], 1)
			}
		}
	}
	switch {
	case all.whole > 0:
		for role, own := range roles {
			if own.whole == 0 && own.slow >= enoughSlowOfRole {
				add("slow statements of "+role, fmt.Sprintf("Every read by %s in them is slow, as when only slow statements are logged. %s", role, logEverything), span)
			}
		}
	case all.slow >= enoughSlow:
		add("slow statements", "Every read in them is slow, as when only slow statements are logged. "+logEverything, span)
	case all.writes+all.slow >= enoughWrites || all.unlogged > 0 && all.writes > 0:
		add("only writes", "They hold writes and not one fast read, as when log_statement is mod or ddl. "+logEverything, span)
	case database == "" && all.errors > 0 && all.writes+all.slow == 0:
		// Where the database is known, it has no statement, and that is said instead.
		add("only errors", "They hold errors and no statement, as under the server's default settings. "+logEverything, span)
	case all == statementMix{} && len(daysIn(c.days, span)) == 0 && len(daysIn(c.sampledDays, span)) > 0:
		add("sampled", "All that was read of that time is a sample. Ingest the full logs.", span)
	}
	if silent := c.silentDays(span); len(silent) > 0 {
		add("silent days", "They hold nothing of those days, though the warehouse is busy day and night on others, so files may be missing.", silent...)
	}
	return holes
}

// silentDays gives the whole days of a span on which nothing was logged of a warehouse that otherwise never rests.
func (c *counts) silentDays(span impact.Span) impact.Spans {
	days := daysIn(c.days, span)
	var logged []impact.Span
	var busy int
	var runs int64
	for _, number := range days {
		day := c.days[number]
		runs += day.Runs
		if day.Runs >= busyRuns && day.Latest-day.Earliest >= busyHours {
			busy++
		}
		logged = append(logged, impact.Span{Since: impact.Instant(number) * impact.OneDay, Until: impact.Instant(number+1) * impact.OneDay})
	}
	if busy < 2 || 2*busy < len(days) {
		return nil
	}
	if runs < enoughForEdges {
		span = impact.Span{Since: logged[0].Since, Until: logged[len(logged)-1].Until}
	}
	return slices.DeleteFunc(impact.Union(logged...).Missing(span), func(s impact.Span) bool { return s.Until-s.Since < impact.OneDay })
}
