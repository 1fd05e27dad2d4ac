package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

var upgradeWords = map[string]string{
	"ANY_ORDER": "Producers and consumers can upgrade in any order.", "CONSUMERS_FIRST": "Consumers must upgrade first.",
	"PRODUCERS_FIRST": "Producers must upgrade first.",
	"TOGETHER":        "Neither side can upgrade first: change both at once, or serve old and new side by side.",
}

func hurt(a client.Affected) bool { return a.Effect != "UNAFFECTED" }

func reviewSummary(r *client.Review) []string {
	hurting := map[string]bool{}
	for _, f := range r.Findings {
		for _, a := range f.Affected {
			if hurt(a) && a.Counts && f.Waiver == nil {
				hurting[a.Consumer.Entity.Id] = true
			}
		}
	}
	summary := []string{fmt.Sprintf("%s: %s, %s affected", r.Outcome, impact.Counted(len(r.Findings), "finding"), impact.Counted(len(hurting), "consumer"))}
	if r.Versioned {
		summary = append(summary, versionWords(r))
	}
	return summary
}

func versionWords(r *client.Review) string {
	if r.VersionBump == nil {
		return "The version bump is not known. " + upgradeWords[r.Upgrade]
	}
	return "It needs a " + words.Constant(*r.VersionBump) + " version. " + upgradeWords[r.Upgrade]
}

func location(f client.Finding) string {
	return strings.TrimSuffix(conv.Value(f.File)+":"+words.Optional(f.Line, strconv.Itoa), ":")
}

// logOnly reports whether nothing but the logs shows that a consumer depends on the change.
func logOnly(c client.Consumer) bool { return c.Unobserved != nil || c.Entity.Kind == "READER" }

func affectedRow(a client.Affected) layout.Row {
	c := a.Consumer
	marks := joinNotes(", ", when(a.Certainty != "CERTAIN", "possible"), when(logOnly(c), "logs only"), when(a.Updated, "updated by this change"),
		when(!a.Counts && !a.Updated, "upkeep"), when(c.Exports, "exports"))
	return layout.Row{Cells: []string{a.Effect, words.Constant(c.Entity.Kind), c.Entity.Name, words.Some(ownerNames(c.Entity.Owners)), words.Optional(c.LastSeen, words.Date),
		marks}, Details: []string{a.Reason}}
}

// findingSections shows a finding with up to most rows of its consumers.
func findingSections(f client.Finding, rows []layout.Row, most int) []layout.Section {
	s := layout.Section{Heading: fmt.Sprintf("%s %s", f.Outcome, f.Code), Lines: []string{f.Message}, Detail: "Why",
		Header: []string{"Effect", "Kind", "Consumer", "Owners", "Last use", "Notes"}}
	if at := location(f); at != "" {
		s.Heading += " at " + at
	}
	if w := f.Waiver; w != nil {
		s.Heading = "Waived: " + s.Heading
		s.Lines = append(s.Lines, fmt.Sprintf("Waived by %s through %s: %s", w.Owner, words.Date(w.ExpiresAt.Add(-time.Second)), w.Reason))
	} else if f.Outcome != "SAFE" {
		s.Lines = append(s.Lines, "Finding "+f.Id)
	}
	s.Lines = append(s.Lines, f.Notes...)
	sections := []layout.Section{s}
	if kind := conv.Value(f.Kind); f.Before != nil && (kind == "MEANING_CHANGED" || f.Code == "GRAIN_CHANGED") {
		sections[0].Code = "- " + strings.ReplaceAll(*f.Before, "\n", "\n- ") + "\n+ " + strings.ReplaceAll(conv.Value(f.After), "\n", "\n+ ")
	}
	if shown := min(most, len(rows)); shown > 0 {
		table := layout.Section{Header: s.Header, Detail: s.Detail, Rows: rows[:shown]}
		if left := len(rows) - shown; left > 0 {
			table.List = []string{impact.Counted(left, "more consumer") + " left out here."}
		}
		sections = append(sections, table)
	}
	if len(f.Advice) > 0 && f.Waiver == nil {
		sections = append(sections, layout.Section{Lines: []string{"Next: " + strings.Join(f.Advice, " ")}})
	}
	return sections
}

func reviewCoverage(r *client.Review) layout.Section {
	s := gaps(r.Coverage)
	s.Heading = "Coverage"
	return s
}

// Review shows a review. Its Markdown for a pull request is ReviewComment's.
func Review(r *client.Review) layout.View {
	sections := func() []layout.Section {
		summary := reviewSummary(r)
		all := []layout.Section{{Heading: summary[0], Lines: summary[1:]}}
		for _, f := range r.Findings {
			all = append(all, findingSections(f, lists.Map(f.Affected, affectedRow), len(f.Affected))...)
		}
		return append(all, reviewCoverage(r))
	}
	records := func() [][]string {
		all := [][]string{{"finding", "code", "outcome", "dataset", "column", "location", "message", "waived", "effect", "certainty", "kind",
			"consumer", "owners", "last_seen", "reason"}}
		for _, f := range r.Findings {
			head := []string{f.Id, f.Code, f.Outcome, conv.Value(f.Dataset), conv.Value(f.Column), location(f), f.Message, strconv.FormatBool(f.Waiver != nil)}
			for _, a := range f.Affected {
				e := a.Consumer.Entity
				all = append(all, slices.Concat(head, []string{a.Effect, a.Certainty, e.Kind, e.Name, words.Cell(ownerNames(e.Owners)),
					words.Optional(a.Consumer.LastSeen, words.Instant), a.Reason}))
			}
			if len(f.Affected) == 0 {
				all = append(all, slices.Concat(head, make([]string, len(all[0])-len(head))))
			}
		}
		return all
	}
	return layout.View{Value: r, Caveats: append(reviewSummary(r), gaps(r.Coverage).List...), Sections: sections, Records: records}
}

func nodeName(n client.Node) string { return cmp.Or(n.FullName, n.Name) }
