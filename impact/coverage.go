package impact

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Covered is the time that the logs cover, stated or assumed.
func (w *Warehouse) Covered() Spans { return Union(slices.Concat(w.Stated, w.Assumed)...) }

// gaps says what a warehouse's logs could not show of a window. The warehouse is nil if it has none.
func (w *Warehouse) gaps(namespace string, origin Place, window Window) []Gap {
	if w == nil {
		return []Gap{{GapNoLogs, fmt.Sprintf(
			"No query logs of %s have been read, so only its declared consumers can be seen. Ingest them with --namespace %s.",
			namespace, namespace)}}
	}
	// The newest statements cannot be in the logs yet. That excuses the end of a window, and never all of it.
	due := Span{window.Since, min(window.Until, window.Now-w.Delay)}
	if due.Until <= due.Since {
		due = window.Span
	}
	var gaps []Gap
	missing := w.Covered().Missing(due)
	if len(missing) > 0 {
		gaps = append(gaps, Gap{GapLogsIncomplete, w.describeMissing(missing, due)})
	} else if w.Flawed.Overlaps(due) {
		gaps = append(gaps, Gap{GapRejected, fmt.Sprintf(
			"Some records in the logs of %s for this window were rejected, and could have read anything. "+
				"`downwind status` names them. Mend them, and ingest the logs again.", namespace)})
	}
	if assumed := w.Stated.Missing(due).Days() - missing.Days(); assumed > 1e-9 {
		gaps = append(gaps, Gap{GapAssumed, fmt.Sprintf(
			"Coverage of %s is assumed for %s of the window, from the times of its executions. "+
				"Pull the logs from a configured source, or state what a file covers with --covers.", namespace, duration(assumed))})
	}
	var caveats []string
	for _, caveat := range w.Caveats {
		if caveat.Since < window.Until && caveat.Until > window.Since && !slices.Contains(caveats, caveat.Text) {
			caveats = append(caveats, caveat.Text)
			gaps = append(gaps, Gap{GapCaveat, namespace + ": " + caveat.Text})
		}
	}
	return append(gaps, w.doubtGaps(origin, window.Span)...)
}

func (w *Warehouse) describeMissing(missing Spans, due Span) string {
	spans := make([]string, len(missing))
	for i, span := range missing {
		spans[i] = fmt.Sprintf("%s to %s", span.Since, span.Until)
	}
	fix := "Ingest the logs for that time, or narrow the window."
	if w.Sampled.Overlaps(due) {
		fix = "Sampled logs cover no time: ingest full ones."
	}
	length := Spans{due}.Days()
	extent := "miss " + duration(missing.Days())
	if covered := length - missing.Days(); covered*24*60 < 0.5 {
		extent = "miss all"
	} else if covered < length/10 {
		extent = "miss all but " + duration(covered)
	}
	return fmt.Sprintf("The logs of %s %s of the window's %s: %s. %s", w.Namespace, extent, duration(length), firstFew(spans, len(spans)), fix)
}

func duration(days float64) string {
	amount, unit := days, "day"
	switch {
	case days < 2.0/24:
		amount, unit = days*24*60, "minute"
	case days < 2:
		amount, unit = days*24, "hour"
	}
	return count(max(1, int(amount+0.5)), unit)
}

// doubtMessages take the number of executions, the warehouse, and a sample of the doubts' details.
var doubtMessages = map[GapCode]string{
	GapUnreadable: "%s in %s could have read anything (%s). " +
		"Ingest the warehouse's access history for them, or logs with the whole text.",
	GapUnparsed: "%s in %s could not be parsed in full (%s). The known tables that they mention count as possibly read. " +
		"`downwind status` lists the commonest.",
	GapUndefinedView:  "%s in %s read views whose definitions are not known (%s). Ingest the DDL or the catalog.",
	GapUndefinedTable: "%s in %s read names that no schema defines (%s), and any may be a view. Ingest the DDL or the catalog.",
	GapHiddenRoutine: "%s in %s called routines whose statements the logs do not show (%s). " +
		"Ingest the DDL, or log with pgaudit.",
}

func (w *Warehouse) doubtGaps(origin Place, window Span) []Gap {
	type doubtSum struct {
		runs    int64
		details nameSample
	}
	sums := map[GapCode]*doubtSum{}
	for _, doubt := range w.Doubts {
		// Whatever the origin is a view of, that hides none of its consumers.
		if (doubt.Code == GapUndefinedTable || doubt.Code == GapUndefinedView) && doubt.Detail == origin.Dataset.Name {
			continue
		}
		// Where schemas are known, a name that they lack and that has this very column is likely a view of it.
		if origin.Column != nil && origin.Dataset.Complete &&
			slices.ContainsFunc(doubt.Columns, func(name string) bool { return strings.EqualFold(name, origin.Column.Key) }) {
			doubt.Code = GapUndefinedView
		}
		days := doubt.daysIn(window)
		if len(days) == 0 {
			continue
		}
		sum := sums[doubt.Code]
		if sum == nil {
			sum = &doubtSum{}
			sums[doubt.Code] = sum
		}
		for _, day := range days {
			sum.runs += day.Runs
		}
		if doubt.Code == GapUnparsed {
			sum.details.add("by " + doubt.Principal.Name)
		} else {
			sum.details.add(doubt.Detail)
		}
	}
	var gaps []Gap
	for _, code := range slices.Sorted(maps.Keys(sums)) {
		sum := sums[code]
		gaps = append(gaps, Gap{code, fmt.Sprintf(doubtMessages[code], count(sum.runs, "statement"), w.Namespace, &sum.details)})
	}
	return gaps
}

// Warehouses lists the namespaces that have logs.
func (g *Graph) Warehouses() []*Warehouse {
	return slices.SortedFunc(maps.Values(g.warehouses), func(a, b *Warehouse) int { return strings.Compare(a.Namespace, b.Namespace) })
}

// checkLogged refuses a namespace with no logs, about which an empty list would read as good news.
func (g *Graph) checkLogged(namespace string) error {
	if namespace == "" || g.warehouses[g.namespace(namespace)] != nil {
		return nil
	}
	logged := slices.Sorted(maps.Keys(g.warehouses))
	return &NameError{Name: namespace, What: "warehouse with logs", Candidates: append([]string{}, logged...), Total: len(logged)}
}

// Unparsed is a logged statement that could not be analysed.
type Unparsed struct {
	Namespace, SQL, Reason string
	Runs                   int64
}

// Unparsed lists such statements, commonest first.
func (g *Graph) Unparsed() []Unparsed {
	runs := map[Unparsed]int64{}
	for _, w := range g.warehouses {
		// A statement with several faults is listed by its first.
		listed := map[*Activity]bool{}
		for _, doubt := range w.Doubts {
			if listed[doubt.Activity] || (doubt.Code != GapUnparsed && doubt.Code != GapUnreadable) {
				continue
			}
			listed[doubt.Activity] = true
			for _, day := range doubt.Days {
				runs[Unparsed{Namespace: w.Namespace, SQL: doubt.SQL, Reason: doubt.Detail}] += day.Runs
			}
		}
	}
	all := make([]Unparsed, 0, len(runs))
	for statement, n := range runs {
		statement.Runs = n
		all = append(all, statement)
	}
	slices.SortFunc(all, func(a, b Unparsed) int {
		return cmp.Or(cmp.Compare(b.Runs, a.Runs), strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.SQL, b.SQL),
			strings.Compare(a.Reason, b.Reason))
	})
	return all
}
