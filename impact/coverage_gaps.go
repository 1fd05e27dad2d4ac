package impact

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
)

// coverageGaps says what a warehouse's logs could not show of the reads of some of its datasets, or with none, of any.
func (g *Graph) coverageGaps(namespace string, datasets []*Dataset, window Window) []Gap {
	w := g.warehouses[namespace]
	if w == nil {
		return []Gap{{GapNoLogs, fmt.Sprintf(
			"No query logs of %s have been read, so only its declared consumers can be seen. Ingest them with --namespace %s.",
			namespace, shellWord(namespace))}}
	}
	// The newest statements cannot be in the logs yet. That excuses the end of a window, and never all of it.
	due := Span{window.Since, min(window.Until, window.Now-w.Delay)}
	if due.Until <= due.Since {
		due = window.Span
	}

	// Databases that lack the same thing share a gap.
	var found lists.Ordered[string, *logGap]
	for _, names := range w.databasesOf(datasets) {
		for _, s := range w.logGaps(w.coverageOf(names[0]), due) {
			shared := found.Ensure(fmt.Sprint(s.Hole, s.absent), func() *logGap { return s })
			shared.databases = append(shared.databases, names...)
		}
	}
	return lists.Map(found.All, func(s *logGap) Gap { return Gap{s.Code, s.describe()} })
}

// databasesOf groups the databases of some datasets, or with none all of them, by the coverage that they share.
func (w *Warehouse) databasesOf(datasets []*Dataset) [][]string {
	names := lists.Distinct(lists.Map(datasets, (*Dataset).Database))
	if names == nil {
		names = slices.Sorted(maps.Keys(w.Databases))
	}
	if names == nil {
		return [][]string{{""}}
	}
	return slices.SortedFunc(maps.Values(lists.GroupBy(names, w.coverageOf)), slices.Compare)
}

// logGap is one thing that the logs of some databases lack of a window.
type logGap struct {
	Hole
	// absent is set when the time was stated of logs that hold no statement of the databases.
	absent    bool
	databases []string

	warehouse *Warehouse
	coverage  *Coverage
	due       Span
}

func (w *Warehouse) logGaps(c *Coverage, due Span) []*logGap {
	var all []*logGap
	add := func(hole Hole, absent bool) {
		if hole.Spans = (Spans{due}).Within(hole.Spans); len(hole.Spans) > 0 {
			all = append(all, &logGap{Hole: hole, absent: absent, warehouse: w, coverage: c, due: due})
		}
	}
	unvouched := c.Vouched.Missing(due)
	unstated := unvouched.Minus(c.Absent)
	add(Hole{Code: GapLogsIncomplete, Spans: unstated.Minus(w.Assumed)}, false)
	add(Hole{Code: GapLogsIncomplete, Spans: unvouched.Within(c.Absent)}, true)
	add(Hole{Code: GapRejected, Spans: c.Flawed}, false)
	// A lone statement in a window that lacks logs is no span to vouch for.
	if assumed := unstated.Within(w.Assumed); len(all) == 0 || assumed.Days()*float64(OneDay) >= float64(second) {
		add(Hole{Code: GapAssumed, Spans: assumed}, false)
	}
	for _, hole := range c.Holes {
		add(hole, false)
	}
	return all
}

func (s *logGap) describe() string {
	namespace := s.warehouse.Namespace
	switch {
	case s.Code == GapCaveat:
		return namespace + ": " + s.Text
	case s.Text != "":
		return fmt.Sprintf("The logs of %s lack reads from %s. %s If that hides no reader, say why with `%s --note WHY`.%s",
			namespace, s.Spans.describe(), s.Text, s.coverCommand("--waive", s.Name), s.orAsk())
	case s.Code == GapRejected:
		return fmt.Sprintf("Some records in the logs of %s for this window were rejected, and could have read anything. "+
			"`downwind status` names them. Mend them, and ingest the logs again.", namespace)
	case s.absent:
		return fmt.Sprintf("The logs of %s that were stated to cover %s hold no statement of %s, which may not have been logged. "+
			"Ingest its logs with --covers, or if nothing ran there, say so with `%s`.%s",
			namespace, s.Spans.describe(), s.describeDatabases(), s.coverCommand("--database", s.databases[0]), s.orAsk())
	case s.Code == GapAssumed:
		return s.describeAssumed()
	}
	return s.describeMissing()
}

func (s *logGap) describeDatabases() string {
	slices.Sort(s.databases)
	if len(s.databases) == 1 {
		return "the database " + s.databases[0]
	}
	return "the databases " + firstFew(s.databases, len(s.databases))
}

func (s *logGap) describeAssumed() string {
	return fmt.Sprintf("The logs of %s were searched from %s (%s), but nobody has stated that they hold every statement. If they do, say so with `%s`.%s",
		s.warehouse.Namespace, s.Spans.describe(), duration(s.Spans.Days()), s.coverCommand(), s.orAsk())
}

func (s *logGap) describeMissing() string {
	length := Spans{s.due}.Days()
	extent := "miss " + duration(s.Spans.Days())
	if covered := length - s.Spans.Days(); covered*24*60 < 0.5 {
		extent = "miss all"
	} else if covered < length/10 {
		extent = "miss all but " + duration(covered)
	}
	fix := "Ingest the logs for that time with --covers."
	if s.warehouse.Sampled.Overlaps(s.due) {
		fix = "Sampled logs cover no time: ingest full ones."
	}
	ask := s.orAsk()
	if flags := s.windowFlags(s.warehouse.Assumed); ask == "" && flags != "" {
		ask = " Or ask about the days that have logs, with `" + flags + "`."
	}
	return fmt.Sprintf("The logs of %s %s of the window's %s: %s. %s%s", s.warehouse.Namespace, extent, duration(length), s.Spans.describe(), fix, ask)
}

func (s *logGap) orAsk() string {
	if flags := s.windowFlags(s.coverage.Whole()); flags != "" {
		return " Or ask about the covered days, with `" + flags + "`."
	}
	return ""
}

// second is how finely flags give times.
const second = Instant(time.Second / time.Microsecond)

// windowFlags gives the flags that ask about the longest of some spans inside the window, if there is one.
func (s *logGap) windowFlags(spans Spans) string {
	if spans = (Spans{s.due}).Within(spans); len(spans) == 0 {
		return ""
	}
	best := slices.MaxFunc(spans, func(a, b Span) int {
		return cmp.Or(cmp.Compare(a.Until-a.Since, b.Until-b.Since), cmp.Compare(a.Since, b.Since))
	})
	since, until := (best.Since+second-1)/second*second, best.Until/second*second
	if since >= until {
		return ""
	}
	return "--since " + since.flag() + " --until " + until.flag()
}

// coverCommand gives the command that speaks for the logGap's time, or for the latest few of its spans.
func (s *logGap) coverCommand(flags ...string) string {
	const spansShown = 5
	words := []string{"downwind", "cover", "--namespace", shellWord(s.warehouse.Namespace)}
	for _, flag := range flags {
		words = append(words, shellWord(flag))
	}
	for _, span := range s.Spans[max(0, len(s.Spans)-spansShown):] {
		words = append(words, (span.Since/second*second).flag()+".."+((span.Until+second-1)/second*second).flag())
	}
	return strings.Join(words, " ")
}

func (i Instant) flag() string {
	if i == i.dayStart() {
		return i.Time().Format(time.DateOnly)
	}
	return i.Time().Format(time.RFC3339)
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes a name from a log, so that a command which holds it is safe to paste.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (s Spans) describe() string {
	first := lists.Map(s[:min(len(s), namesShown)], func(span Span) string { return fmt.Sprintf("%s to %s", span.Since, span.Until) })
	return firstFew(first, len(s))
}

func duration(days float64) string {
	amount, unit := days, "day"
	switch {
	case days < 2.0/24:
		amount, unit = days*24*60, "minute"
	case days < 2:
		amount, unit = days*24, "hour"
	}
	return Counted(max(1, int(amount+0.5)), unit)
}
