package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
)

var upgradeWords = map[string]string{
	"ANY_ORDER": "Producers and consumers can upgrade in any order.", "CONSUMERS_FIRST": "Consumers must upgrade first.",
	"PRODUCERS_FIRST": "Producers must upgrade first.",
	"TOGETHER":        "Neither side can upgrade first: change both at once, or serve old and new side by side.",
}

func hurt(a client.Affected) bool { return a.Effect != "UNAFFECTED" }

// ReviewSummary gives the outcome and what follows from it.
func ReviewSummary(r *client.Review) []string {
	hurting := map[string]bool{}
	for _, f := range r.Findings {
		for _, a := range f.Affected {
			if hurt(a) && a.Counts && f.Waiver == nil {
				hurting[a.Consumer.Entity.ID] = true
			}
		}
	}
	bump := "The version bump is not known."
	if r.VersionBump != nil {
		bump = "It needs a " + words(*r.VersionBump) + " version."
	}
	return []string{fmt.Sprintf("%s: %s, %s affected", r.Outcome, counted(len(r.Findings), "finding"), counted(len(hurting), "consumer")),
		bump + " " + upgradeWords[r.Upgrade]}
}

func location(f client.Finding) string {
	return strings.TrimSuffix(text(f.File)+":"+optional(f.Line, strconv.Itoa), ":")
}

func ownerNames(e client.Entity) []string {
	var owners []string
	for _, owner := range e.Owners {
		owners = append(owners, owner.Name)
	}
	return owners
}

// logOnly reports whether nothing but the logs shows that a consumer depends on the change.
func logOnly(c client.Consumer) bool { return c.Unobserved != nil || c.Entity.Kind == "READER" }

func affectedRow(a client.Affected) row {
	c := a.Consumer
	var marks []string
	for _, mark := range []struct {
		on   bool
		text string
	}{{a.Certainty != "CERTAIN", "possible"}, {logOnly(c), "logs only"}, {!a.Counts, "upkeep"}, {c.Exports, "exports"}} {
		if mark.on {
			marks = append(marks, mark.text)
		}
	}
	return row{cells: []string{a.Effect, words(c.Entity.Kind), c.Entity.Name, some(ownerNames(c.Entity)), optional(c.LastSeen, date),
		strings.Join(marks, ", ")}, details: []string{a.Reason}}
}

// findingSections shows a finding with up to most of its consumers.
func findingSections(f client.Finding, most int) []section {
	s := section{heading: fmt.Sprintf("%s %s", f.Outcome, f.Code), lines: []string{f.Message}, detail: "Why",
		header: []string{"Effect", "Kind", "Consumer", "Owners", "Last use", "Notes"}}
	if at := location(f); at != "" {
		s.heading += " at " + at
	}
	if w := f.Waiver; w != nil {
		s.heading = "Waived: " + s.heading
		s.lines = append(s.lines, fmt.Sprintf("Waived by %s until %s: %s", w.Owner, minute(w.ExpiresAt), w.Reason))
	} else if f.Outcome != "SAFE" {
		s.lines = append(s.lines, "Finding "+f.ID)
	}
	s.lines = append(s.lines, f.Notes...)
	sections := []section{s}
	if kind := text(f.Kind); f.Before != nil && (kind == "MEANING_CHANGED" || f.Code == "GRAIN_CHANGED") {
		sections[0].code = "- " + strings.ReplaceAll(*f.Before, "\n", "\n- ") + "\n+ " + strings.ReplaceAll(text(f.After), "\n", "\n+ ")
	}
	shown := min(most, len(f.Affected))
	if len(f.Affected) > 0 {
		table := section{header: s.header, detail: s.detail, rows: each(f.Affected[:shown], affectedRow)}
		if left := len(f.Affected) - shown; left > 0 {
			table.list = []string{counted(left, "more consumer") + " left out here."}
		}
		sections = append(sections, table)
	}
	if len(f.Advice) > 0 && f.Waiver == nil {
		sections = append(sections, section{lines: []string{"Safe path: " + strings.Join(f.Advice, " ")}})
	}
	return sections
}

func reviewCoverage(r *client.Review) section {
	s := section{heading: "Coverage"}
	for _, gap := range r.Coverage.Gaps {
		s.list = append(s.list, gap.Code+": "+gap.Message)
	}
	if s.list == nil {
		s.lines = []string{"No gap is known."}
	}
	return s
}

// Review shows a review. Its Markdown for a pull request is ReviewComment's.
func Review(r *client.Review) View {
	sections := func() []section {
		summary := ReviewSummary(r)
		all := []section{{heading: summary[0], lines: summary[1:]}}
		for _, f := range r.Findings {
			all = append(all, findingSections(f, len(f.Affected))...)
		}
		return append(all, reviewCoverage(r))
	}
	records := func() [][]string {
		all := [][]string{{"finding", "code", "outcome", "dataset", "column", "location", "message", "waived", "effect", "certainty", "kind",
			"consumer", "owners", "last_seen", "reason"}}
		for _, f := range r.Findings {
			head := []string{f.ID, f.Code, f.Outcome, text(f.Dataset), text(f.Column), location(f), f.Message, strconv.FormatBool(f.Waiver != nil)}
			for _, a := range f.Affected {
				e := a.Consumer.Entity
				all = append(all, slices.Concat(head, []string{a.Effect, a.Certainty, e.Kind, e.Name, cell(ownerNames(e)),
					optional(a.Consumer.LastSeen, instant), a.Reason}))
			}
			if len(f.Affected) == 0 {
				all = append(all, slices.Concat(head, make([]string, len(all[0])-len(head))))
			}
		}
		return all
	}
	return View{value: r, sections: sections, records: records}
}

func nodeName(n client.Node) string { return cmp.Or(n.FullName, n.Name) }
