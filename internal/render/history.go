package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
)

// History is the view of what may have moved a number. An item is one event.
func History(h *client.History) View {
	return View{
		value: h,
		sections: func() []section {
			s := section{heading: titled("History of "+h.Name, len(h.Events)), header: []string{"When (UTC)", "Event", "Dataset", "Depth", "By"},
				detail: "What", rows: each(h.Events, eventRow)}
			if len(h.Events) == 0 {
				s.lines = []string{"Nothing was seen to change here or upstream in this window. The data itself may have."}
			}
			return []section{s, gaps(h.Coverage)}
		},
		records: func() [][]string {
			header := []string{"at", "kind", "change", "dataset", "namespace", "depth", "columns", "summary", "before", "after",
				"workload", "principal", "source", "reference", "sql"}
			return append([][]string{header}, each(h.Events, func(e client.Event) []string {
				evidence := make([]string, 3)
				if e.Evidence != nil {
					evidence = []string{e.Evidence.Source, e.Evidence.Reference, text(e.Evidence.SQL)}
				}
				return append([]string{instant(e.At), e.Kind, text(e.Change), e.Dataset.Name, e.Dataset.Namespace, number(e.Depth), cell(e.Columns),
					e.Summary, text(e.Before), text(e.After), nameOf(e.Workload), nameOf(e.Principal)}, evidence...)
			})...)
		},
	}
}

func nameOf(n *client.Name) string { return optional(n, func(n client.Name) string { return n.Name }) }

func eventRow(e client.Event) row {
	event, by := words(e.Kind), nameOf(e.Workload)
	if e.Change != nil {
		event = words(*e.Change)
	}
	if principal := nameOf(e.Principal); !strings.HasPrefix(by, principal) {
		by = strings.TrimPrefix(by+" as "+principal, " as ")
	}
	r := row{cells: []string{minute(e.At), event, e.Dataset.Name, number(e.Depth), by}, details: []string{e.Summary}}
	oneLine := func(sql *string) string {
		if sql == nil {
			return "(none)"
		}
		return strings.Join(strings.Fields(*sql), " ")
	}
	if e.Kind == "SQL_CHANGED" && text(e.Before)+text(e.After) != "" {
		r.details = append(r.details, "before: "+oneLine(e.Before), "after:  "+oneLine(e.After))
	}
	if e.Evidence != nil {
		r.details = append(r.details, strings.TrimSpace("seen in "+e.Evidence.Source+" "+e.Evidence.Reference))
	}
	return r
}

// Restatement is the view of one, with who had the old figures. An item is one reader.
func Restatement(r *client.Restatement) View {
	return View{
		value:    r,
		sections: func() []section { return append(restatementSections(*r), gaps(r.Coverage)) },
		records: func() [][]string {
			header := []string{"reader", "id", "kind", "owners", "tier", "certainty", "depth", "queryCount", "lastSeen", "exports"}
			return append([][]string{header}, each(r.Readers, func(c client.Reader) []string {
				return []string{c.Entity.Name, c.Entity.ID, c.Entity.Kind, cell(readerOwners(c)), optional(c.Entity.Tier, number), c.Certainty,
					number(c.Depth), number(c.QueryCount), optional(c.LastSeen, instant), strconv.FormatBool(c.Exports)}
			})...)
		},
	}
}

func readerOwners(c client.Reader) (names []string) {
	for _, owner := range c.Entity.Owners {
		names = append(names, owner.Name)
	}
	return names
}

func restatementSections(r client.Restatement) []section {
	readers := section{heading: titled("Had the old figures", len(r.Readers)),
		header: []string{"Consumer", "Kind", "Owner", "Tier", "Depth", "Runs", "Last seen", "Note"}}
	for _, c := range r.Readers {
		var notes []string
		if c.Exports {
			notes = append(notes, "exports")
		}
		if c.Certainty == "POSSIBLE" {
			notes = append(notes, "possible")
		}
		readers.rows = append(readers.rows, row{cells: []string{c.Entity.Name, words(c.Entity.Kind), some(readerOwners(c)), optional(c.Entity.Tier, number),
			number(c.Depth), number(c.QueryCount), optional(c.LastSeen, date), strings.Join(notes, ", ")}})
	}
	return []section{{heading: fmt.Sprintf("%s, %s: %s", r.Name, span(client.Span{Since: r.From, Until: r.To}), r.Advice),
		lines: []string{fmt.Sprintf("Restated on %s by %s: %s", date(r.RestatedAt), r.Owner, r.Reason)}, list: r.AdviceReasons}, readers}
}

// Restatements is the view of several. An item is one restatement.
func Restatements(all []client.Restatement) View {
	return View{
		value: map[string]any{"restatements": all},
		sections: func() (sections []section) {
			for _, r := range all {
				sections = append(sections, restatementSections(r)...)
			}
			if len(all) == 0 {
				return []section{{lines: []string{"No restatement has been recorded."}}}
			}
			return sections
		},
		records: func() [][]string {
			header := []string{"id", "name", "from", "to", "restatedAt", "owner", "reason", "external", "author", "advice", "readers"}
			return append([][]string{header}, each(all, func(r client.Restatement) []string {
				return []string{r.ID, r.Name, instant(r.From), instant(r.To), instant(r.RestatedAt), r.Owner, r.Reason, strconv.FormatBool(r.External),
					r.Author, r.Advice, cell(each(r.Readers, func(c client.Reader) string { return c.Entity.Name }))}
			})...)
		},
	}
}

// Journal is the view of what people have recorded. An item is one entry.
func Journal(entries []client.JournalEntry) View {
	return View{
		value: map[string]any{"journal": entries},
		sections: func() []section {
			return []section{{heading: titled("Journal", len(entries)), header: []string{"Recorded (UTC)", "Kind", "Subject", "Author"}, detail: "Body",
				rows: each(entries, func(e client.JournalEntry) row {
					body := "withdrawn"
					if e.Body != nil {
						body = *e.Body
					}
					return row{cells: []string{minute(e.RecordedAt), e.Kind, e.Subject, text(e.Author)}, details: []string{body}}
				})}}
		},
		records: func() [][]string {
			return append([][]string{{"recordedAt", "kind", "subject", "author", "body"}}, each(entries, func(e client.JournalEntry) []string {
				return []string{instant(e.RecordedAt), e.Kind, e.Subject, text(e.Author), text(e.Body)}
			})...)
		},
	}
}
