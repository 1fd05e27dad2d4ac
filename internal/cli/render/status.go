package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
	"github.com/downwind-data/downwind/internal/service"
)

// People are shown this many of a long list, and this much of a statement. JSON has everything.
const (
	shownItems = 10
	shownNotes = 3
	shownSQL   = 200
)

// Status is the view of the state of the evidence. Its items in CSV are the sources.
func Status(status *client.Status) layout.View {
	return layout.View{
		Value: status,
		Sections: func() []layout.Section {
			return slices.Concat([]layout.Section{sources(status.Sources), warehouses(status.Warehouses)},
				lists.FlatMap(status.Warehouses, agreement), filled(unparsed(status.UnparsedStatements)), twins(status.Twins))
		},
		Records: sourceRecords(status.Sources),
	}
}

func sources(all []client.SourceStatus) layout.Section {
	s := layout.Section{
		Heading: titled("Sources", len(all)),
		Header:  []string{"Name", "Warehouse", "Last success", "Lag", "Stored", "Duplicate", "Skipped", "Rejected"},
		Detail:  "Notes",
	}
	for _, source := range all {
		success := cmp.Or(words.Optional(source.LastSuccess, words.Minute), "never")
		removed := when(source.Removed, "It is not in the configuration, and is not pulled.")
		s.Rows = append(s.Rows, layout.Row{Details: append(lists.Present(removed), problems(source)...), Cells: []string{
			source.Name, conv.Value(source.Warehouse), success, words.Optional(source.LagSeconds, age),
			words.Digits(source.Stored), words.Digits(source.Duplicate), words.Digits(source.Skipped), words.Digits(source.Rejected),
		}})
	}
	return s
}

// problems gives the newest, each with its time and its first causes, and each piece of advice once.
func problems(source client.SourceStatus) (lines []string) {
	shown := source.Problems[max(0, len(source.Problems)-shownItems):]
	if left := len(source.Problems) - len(shown); left > 0 {
		lines = append(lines, "and "+impact.Counted(left, "earlier problem")+"; --format json has all")
	}
	for i, p := range shown {
		heading := words.Minute(p.At) + " " + p.Kind
		switch {
		case p.Kind == "REJECTED":
			heading += " " + impact.Counted(p.Records, "record")
		case p.Kind == "WARNED" && p.File != nil:
			heading += " " + *p.File
		}
		for _, message := range p.Messages[:min(len(p.Messages), shownNotes)] {
			lines = append(lines, heading+": "+message)
		}
		if !slices.ContainsFunc(shown[i+1:], func(later client.SourceProblem) bool { return later.Advice == p.Advice }) {
			lines = append(lines, "next: "+p.Advice)
		}
	}
	if source.NextAttempt != nil && len(shown) > 0 {
		lines = append(lines, "It is tried again at "+words.Instant(*source.NextAttempt)+".")
	}
	return lines
}

func warehouses(all []client.WarehouseStatus) layout.Section {
	s := layout.Section{Heading: titled("Warehouses with logs", len(all)), Header: []string{"Namespace", "Executions", "Days covered"}, Detail: "Spans"}
	for _, w := range all {
		r := layout.Row{Cells: []string{w.Namespace, words.Digits(w.Executions), fmt.Sprintf("%.1f", w.DaysCovered)}}
		for _, covered := range w.Covered {
			state := "covered"
			if covered.Assumed {
				state = "has logs, but is not covered for every database (see `downwind cover`)"
			}
			r.Details = append(r.Details, span(client.Span{Since: covered.Since, Until: covered.Until})+": "+state)
		}
		for _, hole := range w.Holes {
			r.Details = append(r.Details, span(hole)+": HOLE")
		}
		slices.Sort(r.Details)
		s.Rows = append(s.Rows, r)
	}
	return s
}

func agreement(w client.WarehouseStatus) []layout.Section {
	a := w.Agreement
	if a == nil {
		return nil
	}
	// It is rounded down, so that 100% means all.
	s := layout.Section{Heading: "Agreement with " + w.Namespace, Lines: []string{fmt.Sprintf(
		"The analysis of the SQL matches the warehouse's own list on %s of %s (%.1f%%). Answers count what either shows.",
		words.Digits(a.Agreed), impact.Counted(a.Statements, "statement"), math.Floor(1000*a.Share)/10)}}
	for _, d := range a.Disagreements[:min(len(a.Disagreements), shownItems)] {
		s.Header, s.Detail = []string{"Statements", "Runs", "Difference", "Of"}, "Example"
		s.Rows = append(s.Rows, layout.Row{Cells: []string{words.Digits(d.Statements), words.Digits(d.QueryCount), d.Kind, conv.Value(d.Subject)},
			Details: []string{words.Clip(d.Sql, shownSQL)}})
	}
	return []layout.Section{s}
}

func shortened(total int) []string {
	if total <= shownItems {
		return nil
	}
	return []string{fmt.Sprintf("These are the first %d. --format json has all.", shownItems)}
}

func unparsed(all []client.UnparsedStatement) layout.Section {
	s := layout.Section{
		Heading: titled("Statements that could not be analysed", len(all)), Lines: shortened(len(all)),
		Header: []string{"Runs", "Namespace", "Reason"}, Detail: "Statement",
	}
	for _, statement := range all[:min(len(all), shownItems)] {
		s.Rows = append(s.Rows, layout.Row{Cells: []string{words.Digits(statement.QueryCount), statement.Namespace, statement.Reason}, Details: []string{words.Clip(statement.Sql, shownSQL)}})
	}
	return s
}

func twins(all []client.Twin) []layout.Section {
	if len(all) == 0 {
		return nil
	}
	s := layout.Section{Heading: titled("Names that may be one dataset", len(all)), Lines: shortened(len(all)), Header: []string{"One", "In", "The other", "In"}}
	var aliases []string
	for _, twin := range all[:min(len(all), shownItems)] {
		s.Rows = append(s.Rows, layout.Row{Cells: []string{twin.Dataset.Name, twin.Dataset.Namespace, twin.Other.Name, twin.Other.Namespace}})
		aliases = lists.AddNew(aliases, strings.TrimSpace(twin.Alias))
	}
	return []layout.Section{s, {Heading: "If they are, add to the configuration", Code: strings.Join(aliases, "\n")}}
}

func sourceRecords(all []client.SourceStatus) func() [][]string {
	header := []string{
		"name", "kind", "warehouse", "lastAttempt", "lastSuccess", "lastError", "newestRecord", "lagSeconds",
		"stored", "duplicate", "skipped", "rejected",
	}
	return layout.Records(header, all, func(s client.SourceStatus) []string {
		return []string{
			s.Name, s.Kind, conv.Value(s.Warehouse), words.Optional(s.LastAttempt, words.Instant), words.Optional(s.LastSuccess, words.Instant), conv.Value(s.LastError),
			words.Optional(s.NewestRecord, words.Instant), words.Optional(s.LagSeconds, words.Digits), words.Digits(s.Stored), words.Digits(s.Duplicate),
			words.Digits(s.Skipped), words.Digits(s.Rejected),
		}
	})
}

func Checks(checks []service.Check) layout.View {
	s := layout.Section{Header: []string{"Source", "Check", "Result"}, Detail: "Problem"}
	for _, check := range checks {
		r := layout.Row{Cells: []string{check.Source, check.What, "ok"}}
		if check.Problem != "" {
			r.Cells[2], r.Details = "FAILED", strings.Split(check.Problem, "\n")
		}
		s.Rows = append(s.Rows, r)
	}
	cells := func(c service.Check) []string { return []string{c.Source, c.What, c.Problem} }
	return layout.View{Value: map[string]any{"checks": checks}, Sections: only(s), Records: layout.Records([]string{"source", "what", "problem"}, checks, cells)}
}

// KeptReports is the view of the reports made on schedule. An item is one delivery, or a report that has none.
func KeptReports(kept []client.KeptReport) layout.View {
	var rows [][]string
	for _, r := range kept {
		if len(r.Deliveries) == 0 {
			rows = append(rows, []string{r.Id, words.Instant(r.Due), conv.Value(r.Owner), "", "", "", ""})
		}
		for _, d := range r.Deliveries {
			rows = append(rows, []string{r.Id, words.Instant(r.Due), conv.Value(r.Owner), d.Destination, strconv.FormatBool(d.Delivered), words.Digits(d.Attempts), conv.Value(d.LastError)})
		}
	}
	s := layout.Section{Heading: titled("Kept reports", len(kept)), Rows: plainRows(rows),
		Header: []string{"Id", "Due", "Owner", "Destination", "Delivered", "Attempts", "Last error"}}
	return layout.View{Value: map[string]any{"keptReports": kept},
		Sections: only(orElse(s, "A server keeps one each time that report.schedule, in its configuration, calls for it.")),
		Records:  layout.Records([]string{"id", "due", "owner", "destination", "delivered", "attempts", "lastError"}, rows, slices.Clone)}
}
