package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
)

// barWidth is that of the longest bar of a burn-down.
const barWidth = 30

// Deprecations is the view of them all. An item is one deprecation.
func Deprecations(all []client.DeprecationSummary) View {
	return View{
		value: map[string]any{"deprecations": all},
		sections: func() []section {
			s := section{heading: titled("Deprecations", len(all)), detail: "Warnings",
				header: []string{"Name", "Replacement", "Owner", "Remove on", "Stage", "Left", "Moved", "Cut-over", "Removal"}}
			for _, d := range all {
				s.rows = append(s.rows, row{details: warningsOf(&d), cells: []string{d.Name, text(d.Replacement), d.Owner, date(d.RemoveOn), words(d.Stage),
					number(d.Counts.Left), number(d.Counts.Moved), d.CutOver.State, d.Removal.State}})
			}
			if len(all) == 0 {
				s.lines = []string{"There are none. Record one with `downwind deprecate`."}
			}
			return []section{s}
		},
		records: func() [][]string { return summaryRecords(all...) },
	}
}

func summaryRecords(all ...client.DeprecationSummary) [][]string {
	header := []string{"name", "namespace", "replacement", "owner", "reason", "announcedAt", "usableFrom", "removeOn", "stage",
		"left", "moved", "quiet", "cutOver", "removal", "warnings"}
	return append([][]string{header}, each(all, func(d client.DeprecationSummary) []string {
		return []string{d.Name, d.Namespace, text(d.Replacement), d.Owner, d.Reason, instant(d.AnnouncedAt), instant(d.UsableFrom), instant(d.RemoveOn),
			d.Stage, number(d.Counts.Left), number(d.Counts.Moved), number(d.Counts.Quiet), d.CutOver.State, d.Removal.State, cell(warningsOf(&d))}
	})...)
}

func warningsOf(d *client.DeprecationSummary) (warnings []string) {
	for _, w := range d.Warnings {
		warnings = append(warnings, w.Code+": "+w.Message)
	}
	return warnings
}

// DeprecationSummary is the view of one without its matrix.
func DeprecationSummary(d *client.DeprecationSummary) View {
	return View{value: d, sections: func() []section { return summarySections(d) }, records: func() [][]string { return summaryRecords(*d) }}
}

func summarySections(d *client.DeprecationSummary) []section {
	terms := section{heading: fmt.Sprintf("%s is to be removed on %s: %s", d.Name, minute(d.RemoveOn), words(d.Stage)), list: warningsOf(d),
		lines: []string{fmt.Sprintf("Announced on %s by %s: %s", date(d.AnnouncedAt), d.Owner, d.Reason)}}
	if d.Replacement != nil {
		terms.lines = append(terms.lines, fmt.Sprintf("Replaced by %s, usable from %s.", *d.Replacement, date(d.UsableFrom)))
	}
	if d.Effect != nil {
		terms.lines = append(terms.lines, "The numbers: "+*d.Effect)
	}
	terms.lines = append(terms.lines, fmt.Sprintf("As of %s UTC: %d left, %d moved, %d quiet.", minute(d.Counts.AsOf), d.Counts.Left, d.Counts.Moved, d.Counts.Quiet))
	return []section{terms, gateSection("Cut-over", d.CutOver), gateSection("Removal", d.Removal)}
}

func gateSection(step string, g client.Gate) section {
	s := section{heading: step + ": " + g.State, list: g.Reasons}
	if g.Overridden {
		s.heading += ", and overridden"
	}
	return s
}

// Gate is the view of one gate. An item is one reason.
func Gate(step string, g client.Gate) View {
	return View{value: g, sections: func() []section { return []section{gateSection(step, g)} }, records: func() [][]string {
		return append([][]string{{"state", "overridden", "reason"}},
			each(g.Reasons, func(reason string) []string { return []string{g.State, strconv.FormatBool(g.Overridden), reason} })...)
	}}
}

// Deprecation is the view of one with its matrix. An item is one row of that.
func Deprecation(d *client.Deprecation) View {
	return View{
		value: d,
		sections: func() []section {
			sections := append(summarySections(&d.DeprecationSummary), matrixSection(d), burnDownSection(d.BurnDown), milestoneSection(d.Milestones))
			if decisions := slices.Concat(d.Extensions, d.Overrides); len(decisions) > 0 {
				sections = append(sections, section{heading: "Decisions", list: each(decisions, describeDecision)})
			}
			return append(sections, gaps(d.Coverage))
		},
		records: func() [][]string { return matrixRecords(d.Migrations) },
	}
}

func contactNames(m client.Migration) []string {
	return each(m.Contacts, func(c client.Contact) string { return c.Name })
}

func matrixSection(d *client.Deprecation) section {
	s := section{heading: titled("Migration matrix", len(d.Migrations)), detail: "Use",
		header: []string{"Consumer", "Kind", "Status", "Owner", "Tier", "Move by", "Last old", "Last new", "Next run"},
		lines:  []string{"The logs cover no time, so only what is declared can be seen to move."}}
	if d.JudgedUntil != nil {
		s.lines = []string{fmt.Sprintf("Judged up to %s UTC, the last covered time.", minute(*d.JudgedUntil))}
	}
	for _, m := range d.Migrations {
		notes := []string{strings.Join(each(m.Uses, words), ", ")}
		if len(m.Columns) > 0 {
			notes[0] = strings.TrimPrefix(notes[0]+" of "+some(m.Columns), " of ")
		}
		for _, note := range []struct {
			applies bool
			text    string
		}{{m.Rhythm != nil, words(text(m.Rhythm))}, {m.Certainty == "POSSIBLE", "possible"},
			{m.NewSinceAnnouncement, "NEW since the announcement"}, {m.Overdue, "OVERDUE"}} {
			if note.applies {
				notes = append(notes, note.text)
			}
		}
		if m.Exception != nil {
			notes = append(notes, fmt.Sprintf("excepted until %s: %s", date(m.Exception.ExpiresAt), m.Exception.Reason))
		}
		r := row{cells: []string{m.Consumer.Entity.Name, words(m.Consumer.Entity.Kind), m.Status, some(contactNames(m)), optional(m.Tier, number),
			date(m.MoveBy), optional(m.LastReadOld, date), optional(m.LastReadNew, date), optional(m.NextRun, date)}}
		if detail := strings.TrimPrefix(strings.Join(notes, "; "), "; "); detail != "" {
			r.details = []string{detail}
		}
		s.rows = append(s.rows, r)
	}
	return s
}

func matrixRecords(rows []client.Migration) [][]string {
	header := []string{"consumer", "id", "kind", "status", "certainty", "owners", "contacts", "tier", "uses", "columns", "moveBy", "overdue",
		"lastReadOld", "lastReadNew", "rhythm", "nextRun", "newSinceAnnouncement", "exceptionReason", "exceptionExpiresAt"}
	return append([][]string{header}, each(rows, func(m client.Migration) []string {
		e := m.Consumer.Entity
		return []string{e.Name, e.ID, e.Kind, m.Status, m.Certainty, cell(contactNames(m)),
			cell(slices.DeleteFunc(each(m.Contacts, func(c client.Contact) string { return text(c.Contact) }), func(s string) bool { return s == "" })),
			optional(m.Tier, number), cell(m.Uses), cell(m.Columns), instant(m.MoveBy), strconv.FormatBool(m.Overdue), optional(m.LastReadOld, instant),
			optional(m.LastReadNew, instant), text(m.Rhythm), optional(m.NextRun, instant), strconv.FormatBool(m.NewSinceAnnouncement),
			optional(m.Exception, func(e client.Exception) string { return e.Reason }),
			optional(m.Exception, func(e client.Exception) string { return instant(e.ExpiresAt) })}
	})...)
}

func migrationCells(c client.MigrationCounts) []string {
	return each([]int{c.Left, c.NotStarted, c.UsingBoth, c.Excepted, c.Moved, c.Quiet}, number)
}

func burnDownSection(counts []client.MigrationCounts) section {
	s := section{heading: "Burn-down", header: []string{"As of", "Left", "Not started", "Using both", "Excepted", "Moved", "Quiet", ""}}
	most := barWidth
	for _, c := range counts {
		most = max(most, c.Left)
	}
	for _, c := range counts {
		s.rows = append(s.rows, row{cells: slices.Concat([]string{date(c.AsOf)}, migrationCells(c), []string{strings.Repeat("█", (c.Left*barWidth+most-1)/most)})})
	}
	return s
}

// BurnDown is the view of the counts by week. An item is one week.
func BurnDown(counts []client.MigrationCounts) View {
	return View{value: map[string]any{"burnDown": counts}, sections: func() []section { return []section{burnDownSection(counts)} },
		records: func() [][]string {
			return append([][]string{{"asOf", "left", "notStarted", "usingBoth", "excepted", "moved", "quiet"}},
				each(counts, func(c client.MigrationCounts) []string {
					return append([]string{instant(c.AsOf)}, migrationCells(c)...)
				})...)
		}}
}

func milestoneSection(milestones []client.Milestone) section {
	return section{heading: "Milestones", header: []string{"Date", "Step", "Reached"}, rows: each(milestones, func(m client.Milestone) row {
		step, reached := words(m.Kind), "no"
		if m.Kind == "TIER_MOVES" {
			step = cmp.Or(optional(m.Tier, func(tier int) string { return fmt.Sprintf("tier %d moves", tier) }), "those with no tier move")
		}
		if m.Reached {
			reached = "yes"
		}
		return row{cells: []string{date(m.Date), step, reached}}
	})}
}

func leftNames(d client.Decision) []string {
	return each(d.Left, func(c client.RecordedConsumer) string { return c.Name })
}

func describeDecision(d client.Decision) string {
	what := "canceled the deprecation"
	if d.RemoveOn != nil {
		what = fmt.Sprintf("moved the removal from %s to %s", optional(d.Previous, date), date(*d.RemoveOn))
	} else if d.Fault != nil {
		what = fmt.Sprintf("chose to remove it on time, for a %s fault", words(*d.Fault))
	}
	return fmt.Sprintf("%s: %s %s, with %s left: %s", date(d.DecidedAt), d.Owner, what, cmp.Or(some(leftNames(d)), "nobody"), d.Reason)
}

// Cancellation is the view of the decision to end a deprecation.
func Cancellation(d client.Decision) View {
	return View{value: d, sections: func() []section { return []section{{lines: []string{describeDecision(d)}}} }, records: func() [][]string {
		return [][]string{{"decidedAt", "owner", "reason", "author", "left"}, {instant(d.DecidedAt), d.Owner, d.Reason, d.Author, cell(leftNames(d))}}
	}}
}

// Notices is the view of what to tell each owner. An item is one notice.
func Notices(notices []client.Notice) View {
	owner := func(n client.Notice) client.Contact { return *cmp.Or(n.Owner, &client.Contact{}) }
	return View{
		value: map[string]any{"notices": notices},
		sections: func() []section {
			if len(notices) == 0 {
				return []section{{lines: []string{"Nobody is left to tell."}}}
			}
			return each(notices, func(n client.Notice) section {
				to := cmp.Or(owner(n).Name, "whoever owns these") + optional(owner(n).Contact, func(c string) string { return " (" + c + ")" })
				return section{heading: fmt.Sprintf("To %s: %s", to, n.Subject), lines: strings.Split(n.Body, "\n")}
			})
		},
		records: func() [][]string {
			return append([][]string{{"owner", "contact", "moveBy", "consumers", "subject", "body"}}, each(notices, func(n client.Notice) []string {
				return []string{owner(n).Name, text(owner(n).Contact), instant(n.MoveBy), cell(n.Consumers), n.Subject, strings.ReplaceAll(n.Body, "\n", " ")}
			})...)
		},
	}
}
