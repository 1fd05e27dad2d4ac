package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
	"github.com/downwind-data/downwind/internal/service"
)

// People are shown this many of a long list, and this much of a statement. JSON has everything.
const (
	shownItems = 10
	shownNotes = 3
	shownSQL   = 200
)

// Status is the view of the state of the evidence. Its items in CSV are the sources.
func Status(status *client.Status) View {
	return View{
		value: status,
		sections: func() []section {
			return slices.Concat([]section{sources(status.Sources), warehouses(status.Warehouses)},
				unparsed(status.UnparsedStatements), twins(status.Twins))
		},
		records: func() [][]string { return sourceRecords(status.Sources) },
	}
}

func sources(all []client.SourceStatus) section {
	s := section{
		heading: titled("Sources", len(all)),
		header:  []string{"Name", "Warehouse", "Last success", "Lag", "Stored", "Duplicate", "Skipped", "Rejected"},
		detail:  "Notes",
	}
	for _, source := range all {
		success := "never"
		if source.LastSuccess != nil {
			success = minute(*source.LastSuccess)
		}
		r := row{cells: []string{
			source.Name, text(source.Warehouse), success, optional(source.LagSeconds, age),
			number(source.Stored), number(source.Duplicate), number(source.Skipped), number(source.Rejected),
		}}
		if source.LastError != nil {
			r.details = append(r.details, "FAILED: "+*source.LastError)
		}
		r.details = append(r.details, source.Notes[max(0, len(source.Notes)-shownNotes):]...)
		s.rows = append(s.rows, r)
	}
	return s
}

func warehouses(all []client.WarehouseStatus) section {
	s := section{heading: titled("Warehouses with logs", len(all)), header: []string{"Namespace", "Executions", "Days covered"}, detail: "Spans"}
	for _, w := range all {
		r := row{cells: []string{w.Namespace, number(w.Executions), fmt.Sprintf("%.1f", w.DaysCovered)}}
		for _, covered := range w.Covered {
			line := span(covered.Span) + ": covered"
			if covered.Assumed {
				line = span(covered.Span) + ": assumed to be covered"
			}
			r.details = append(r.details, line)
		}
		for _, hole := range w.Holes {
			r.details = append(r.details, span(hole)+": HOLE")
		}
		slices.Sort(r.details)
		s.rows = append(s.rows, r)
	}
	return s
}

func shortened(total int) []string {
	if total <= shownItems {
		return nil
	}
	return []string{fmt.Sprintf("These are the first %d. --format json has all.", shownItems)}
}

func unparsed(all []client.UnparsedStatement) []section {
	if len(all) == 0 {
		return nil
	}
	s := section{
		heading: titled("Statements that could not be analysed", len(all)), lines: shortened(len(all)),
		header: []string{"Runs", "Namespace", "Reason"}, detail: "Statement",
	}
	for _, statement := range all[:min(len(all), shownItems)] {
		sql := []rune(statement.SQL)
		if len(sql) > shownSQL {
			sql = append(sql[:shownSQL], '…')
		}
		s.rows = append(s.rows, row{cells: []string{number(statement.QueryCount), statement.Namespace, statement.Reason}, details: []string{string(sql)}})
	}
	return []section{s}
}

func twins(all []client.Twin) []section {
	if len(all) == 0 {
		return nil
	}
	s := section{heading: titled("Names that may be one dataset", len(all)), lines: shortened(len(all)), header: []string{"One", "In", "The other", "In"}}
	var aliases []string
	for _, twin := range all[:min(len(all), shownItems)] {
		s.rows = append(s.rows, row{cells: []string{twin.Dataset.Name, twin.Dataset.Namespace, twin.Other.Name, twin.Other.Namespace}})
		if alias := strings.TrimSpace(twin.Alias); !slices.Contains(aliases, alias) {
			aliases = append(aliases, alias)
		}
	}
	return []section{s, {heading: "If they are, add to the configuration", code: strings.Join(aliases, "\n")}}
}

func sourceRecords(all []client.SourceStatus) [][]string {
	records := [][]string{{
		"name", "kind", "warehouse", "lastAttempt", "lastSuccess", "lastError", "newestRecord", "lagSeconds",
		"stored", "duplicate", "skipped", "rejected",
	}}
	for _, s := range all {
		records = append(records, []string{
			s.Name, s.Kind, text(s.Warehouse), optional(s.LastAttempt, instant), optional(s.LastSuccess, instant), text(s.LastError),
			optional(s.NewestRecord, instant), optional(s.LagSeconds, number), number(s.Stored), number(s.Duplicate),
			number(s.Skipped), number(s.Rejected),
		})
	}
	return records
}

// Checks is the view of `status --check`.
func Checks(checks []service.Check) View {
	return View{
		value: map[string]any{"checks": checks},
		sections: func() []section {
			s := section{header: []string{"Source", "Check", "Result"}, detail: "Problem"}
			for _, check := range checks {
				r := row{cells: []string{check.Source, check.What, "ok"}}
				if check.Problem != "" {
					r.cells[2], r.details = "FAILED", strings.Split(check.Problem, "\n")
				}
				s.rows = append(s.rows, r)
			}
			return []section{s}
		},
		records: func() [][]string {
			return append([][]string{{"source", "what", "problem"}},
				each(checks, func(c service.Check) []string { return []string{c.Source, c.What, c.Problem} })...)
		},
	}
}
