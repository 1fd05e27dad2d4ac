package render

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

// History is the view of what may have moved a number. An item is one event.
func History(h *client.History) layout.View {
	return layout.View{
		Value:   h,
		Caveats: gaps(h.Coverage).List,
		Sections: func() []layout.Section {
			s := layout.Section{Heading: titled("History of "+h.Name, len(h.Events)), Header: []string{"When (UTC)", "Event", "Dataset", "Depth", "By"},
				Detail: "What", Rows: lists.Map(h.Events, eventRow)}
			return []layout.Section{orElse(s, "Nothing was seen to change here or upstream in this window. The data itself may have."), gaps(h.Coverage)}
		},
		Records: layout.Records([]string{"at", "kind", "change", "dataset", "namespace", "depth", "columns", "summary", "before", "after",
			"workload", "principal", "source", "reference", "sql"}, h.Events, func(e client.Event) []string {
			evidence := conv.Value(e.Evidence)
			return []string{words.Instant(e.At), e.Kind, conv.Value(e.Change), e.Dataset.Name, e.Dataset.Namespace, words.Digits(e.Depth), words.Cell(e.Columns),
				e.Summary, conv.Value(e.Before), conv.Value(e.After), conv.Value(e.Workload).Name, conv.Value(e.Principal).Name,
				evidence.Source, evidence.Reference, conv.Value(evidence.Sql)}
		}),
	}
}

func eventRow(e client.Event) layout.Row {
	event, by := words.Constant(*cmp.Or(e.Change, &e.Kind)), conv.Value(e.Workload).Name
	if principal := conv.Value(e.Principal).Name; !strings.HasPrefix(by, principal) {
		by = strings.TrimPrefix(by+" as "+principal, " as ")
	}
	r := layout.Row{Cells: []string{words.Minute(e.At), event, e.Dataset.Name, words.Digits(e.Depth), by}, Details: []string{e.Summary}}
	oneLine := func(sql *string) string { return words.OneLine(*cmp.Or(sql, new("(none)"))) }
	if e.Kind == "SQL_CHANGED" && conv.Value(e.Before)+conv.Value(e.After) != "" {
		r.Details = append(r.Details, "before: "+oneLine(e.Before), "after:  "+oneLine(e.After))
	}
	if e.Evidence != nil {
		r.Details = append(r.Details, strings.TrimSpace("seen in "+e.Evidence.Source+" "+e.Evidence.Reference))
	}
	return r
}

// Restatement is the view of one, with who had the old figures. An item is one reader.
func Restatement(r client.Restatement) layout.View {
	return layout.View{
		Value:    r,
		Caveats:  append([]string{r.Advice}, gaps(r.Coverage).List...),
		Sections: func() []layout.Section { return append(restatementSections(r), gaps(r.Coverage)) },
		Records: layout.Records([]string{"reader", "id", "kind", "owners", "tier", "certainty", "depth", "queryCount", "lastSeen", "exports"}, r.Readers, func(c client.Reader) []string {
			return []string{c.Entity.Name, c.Entity.Id, c.Entity.Kind, words.Cell(ownerNames(c.Entity.Owners)), words.Optional(c.Entity.Tier, words.Digits), c.Certainty,
				words.Digits(c.Depth), words.Digits(c.QueryCount), words.Optional(c.LastSeen, words.Instant), strconv.FormatBool(c.Exports)}
		}),
	}
}

func restatementSections(r client.Restatement) []layout.Section {
	readers := layout.Section{Heading: titled("Had the old figures", len(r.Readers)),
		Header: []string{"Consumer", "Kind", "Owner", "Tier", "Depth", "Runs", "Last seen", "Note"}}
	for _, c := range r.Readers {
		notes := joinNotes(", ", when(c.Exports, "exports"), when(c.Certainty == "POSSIBLE", "possible"))
		readers.Rows = append(readers.Rows, layout.Row{Cells: []string{c.Entity.Name, words.Constant(c.Entity.Kind), words.Some(ownerNames(c.Entity.Owners)), words.Optional(c.Entity.Tier, words.Digits),
			words.Digits(c.Depth), words.Digits(c.QueryCount), words.Optional(c.LastSeen, words.Date), notes}})
	}
	return []layout.Section{{Heading: fmt.Sprintf("%s, %s: %s", r.Name, span(client.Span{Since: r.From, Until: r.To}), r.Advice),
		Lines: []string{fmt.Sprintf("Restated on %s by %s: %s", words.Date(r.RestatedAt), r.Owner, r.Reason)}, List: r.AdviceReasons}, readers}
}

// Restatements is the view of several. An item is one restatement.
func Restatements(all []client.Restatement) layout.View {
	return layout.View{
		Value: map[string]any{"restatements": all},
		Sections: func() []layout.Section {
			if len(all) == 0 {
				return []layout.Section{{Lines: []string{"No restatement has been recorded."}}}
			}
			return lists.FlatMap(all, restatementSections)
		},
		Records: layout.Records([]string{"id", "name", "from", "to", "restatedAt", "owner", "reason", "external", "author", "advice", "readers"}, all, func(r client.Restatement) []string {
			return []string{r.Id, r.Name, words.Instant(r.From), words.Instant(r.To), words.Instant(r.RestatedAt), r.Owner, r.Reason, strconv.FormatBool(r.External),
				r.Author, r.Advice, words.Cell(lists.Map(r.Readers, func(c client.Reader) string { return c.Entity.Name }))}
		}),
	}
}

// Journal is the view of what people have recorded. An item is one entry.
func Journal(entries []client.JournalEntry) layout.View {
	return layout.View{
		Value: map[string]any{"journal": entries},
		Sections: func() []layout.Section {
			return []layout.Section{{Heading: titled("Journal", len(entries)), Header: []string{"Recorded (UTC)", "Kind", "Subject", "Author"}, Detail: "Body",
				Rows: lists.Map(entries, func(e client.JournalEntry) layout.Row {
					return layout.Row{Cells: []string{words.Minute(e.RecordedAt), e.Kind, e.Subject, conv.Value(e.Author)}, Details: []string{cmp.Or(conv.Value(e.Body), "withdrawn")}}
				})}}
		},
		Records: layout.Records([]string{"recordedAt", "kind", "subject", "author", "body"}, entries, func(e client.JournalEntry) []string {
			return []string{words.Instant(e.RecordedAt), e.Kind, e.Subject, conv.Value(e.Author), conv.Value(e.Body)}
		}),
	}
}
