package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/report"
)

// reportOutline is a report in words, which each format for people lays out in its own way.
type reportOutline struct {
	*report.Report
	title, period string
	groups        []ownerGroup
	// tables follow the findings, and end with what could not be seen.
	tables []section
}

// ownerGroup has each finding in full under the first of its owners, and by name under the others.
type ownerGroup struct {
	title, contact string
	findings       []*report.Finding
	elsewhere      []string
}

var stateOrder = map[usage.State]int{usage.StateNew: 0, usage.StateContinuing: 1, usage.StateGone: 2}

func outlineReport(r *report.Report) reportOutline {
	o := reportOutline{Report: r, title: reportTitle(r), period: periodWords(r.Window, r.Location())}
	byID := make(map[string]*report.Finding, len(r.Findings))
	for _, f := range r.Findings {
		byID[f.ID] = f
	}
	for _, g := range r.Groups {
		group := ownerGroup{title: "Data with no owner"}
		if g.Owner != nil {
			group.title = "Data owned by " + g.Owner.Name
			if contact := text(g.Owner.Contact); contact != g.Owner.Name {
				group.contact = contact
			}
		}
		for _, id := range g.FindingIDs {
			if f := byID[id]; g.Owner == nil || r.Owner != nil || strings.EqualFold(f.DataOwners[0].Name, g.Owner.Name) {
				group.findings = append(group.findings, f)
			} else {
				group.elsewhere = append(group.elsewhere, fmt.Sprintf("%s (see %s)", f.Workload.Name, f.DataOwners[0].Name))
			}
		}
		slices.SortStableFunc(group.findings, func(a, b *report.Finding) int { return stateOrder[a.State] - stateOrder[b.State] })
		o.groups = append(o.groups, group)
	}
	o.tables = slices.DeleteFunc([]section{deprecationTable(r), teamTable(r), acknowledgedTable(r), upkeepTable(r), silentTable(r), unusedTable(r), datasetTable(r), accountTable(r)},
		func(s section) bool { return len(s.rows) == 0 })
	unseen := section{heading: "What could not be seen", list: each(r.Coverage.Gaps, func(g report.Gap) string { return g.Message })}
	if r.Coverage.Complete {
		unseen.lines = []string{"The logs cover the whole period, and every statement in them was understood."}
	}
	o.tables = append(o.tables, unseen)
	return o
}

func reportTitle(r *report.Report) string {
	if r.Owner != nil {
		return "Unobserved consumers of data owned by " + *r.Owner
	}
	return "Unobserved consumers"
}

// periodWords names the last day that is inside the period, where that is whole days.
func periodWords(s report.Span, zone *time.Location) string {
	const day, moment = "Mon 2 Jan 2006", "2 Jan 2006 15:04"
	since, until := s.Since.In(zone), s.Until.In(zone)
	if since.Format(time.TimeOnly) == "00:00:00" && until.Format(time.TimeOnly) == "00:00:00" {
		return fmt.Sprintf("%s to %s, %s", since.Format(day), until.AddDate(0, 0, -1).Format(day), zone)
	}
	return fmt.Sprintf("%s to %s, %s", since.Format(moment), until.Format(moment), zone)
}

func (g ownerGroup) heading() string {
	return ownerWords(report.Owner{Name: g.title, Contact: &g.contact})
}

func ownerWords(o report.Owner) string {
	if contact := text(o.Contact); contact != "" && contact != o.Name {
		return o.Name + " (" + contact + ")"
	}
	return o.Name
}

var reasonWords = map[string]string{
	"UNKNOWN_PRINCIPAL": "Nothing declared uses this account.",
	"UNKNOWN_WORKLOAD":  "It shares its account with declared consumers, and is none of them.",
	"UNDECLARED_READ":   "It is declared, and does not declare these reads.",
}

// activityWords says how often a finding reads, when it last did, and when it is next due.
func activityWords(f *report.Finding, period report.Span) string {
	rhythm := report.RhythmWords(f.Rhythm)
	rhythm = strings.ToUpper(rhythm[:1]) + rhythm[1:]
	if f.State == usage.StateGone {
		return fmt.Sprintf("%s until %s. Not seen in the %s of logs since.", rhythm, date(f.LastSeen), coveredWords(f.DaysCovered))
	}
	said := fmt.Sprintf("%s. %s in this period, the last on %s.", rhythm, report.Counted(f.QueryCount, "read"), date(f.LastSeen))
	if f.LastSeen.Before(period.Since) {
		said = fmt.Sprintf("%s. No read in this period; the last was on %s.", rhythm, date(f.LastSeen))
	}
	if f.NextExpected != nil {
		return said + " Next expected on " + date(*f.NextExpected) + "."
	} else if f.QueryCount == 0 {
		return said + " That was at a month's turn, so it may be monthly or quarterly."
	}
	return said
}

func coveredWords(days float64) string { return report.Counted(int(days), "day") }

func columnWords(r report.Read) string {
	switch {
	case r.Columns == nil:
		return "any column"
	case len(r.Columns) == 0:
		return "its rows"
	case r.Columns[0] == "*":
		return "every column"
	}
	return some(r.Columns)
}

func readWords(f *report.Finding) string {
	return some(each(f.Datasets, func(r report.Read) string { return r.Name + " (" + columnWords(r) + ")" }))
}

func askWords(f *report.Finding) string {
	if f.Service && len(f.Ask) == 1 && f.Ask[0] == (report.Owner{Name: f.Principal.Name}) {
		return "whoever holds the login " + f.Principal.Name
	}
	return some(each(f.Ask, ownerWords))
}

func marks(f *report.Finding) (all []string) {
	if f.Exports {
		all = append(all, "exports")
	}
	if f.Tier != nil {
		all = append(all, "tier "+number(*f.Tier))
	}
	return all
}

// tableOf shows the first of some items, and says how many it leaves to the JSON.
func tableOf[T any](heading, about string, header []string, items []T, cells func(T) []string) section {
	const most = 15
	s := section{heading: heading, header: header, lines: []string{about}}
	for _, item := range items[:min(len(items), most)] {
		s.rows = append(s.rows, row{cells: cells(item)})
	}
	if len(items) > most {
		s.lines[0] += fmt.Sprintf(" These are the first %d of %s; the JSON form has all.", most, report.Number(len(items)))
	}
	return s
}

func teamTable(r *report.Report) section {
	return tableOf("One-off queries, by team", "People who came by with no pattern. The CSV form names each.",
		[]string{"Team", "People", "Queries", "Most read"}, r.Teams, func(t report.Team) []string {
			return []string{cmp.Or(text(t.Name), "No team known"), report.Number(t.People), report.Number(t.QueryCount),
				strings.Join(t.Datasets[:min(len(t.Datasets), 2)], ", ")}
		})
}

func acknowledgedTable(r *report.Report) section {
	known := slices.DeleteFunc(slices.Clone(r.Findings), func(f *report.Finding) bool { return f.Acknowledgement == nil })
	return tableOf("Acknowledged", "Each returns to the headlines when it expires.",
		[]string{"Workload", "Expires", "By", "Note"}, known, func(f *report.Finding) []string {
			return []string{f.Workload.Name, date(f.Acknowledgement.Expires), f.Acknowledgement.Author, f.Acknowledgement.Note}
		})
}

func upkeepTable(r *report.Report) section {
	return tableOf("Upkeep", "Scanners, monitors and non-production work.",
		[]string{"Workload", "Queries", "Rhythm", "Datasets"}, r.Upkeep, func(f *report.Finding) []string {
			return []string{f.Workload.Name, report.Number(f.QueryCount), report.RhythmWords(f.Rhythm), report.Number(len(f.Datasets))}
		})
}

func silentTable(r *report.Report) section {
	return tableOf("Declared, and no longer seen", "Lineage still lists these, and the logs have stopped showing them.",
		[]string{"Consumer", "Was", "Last seen", "Logs since", "Owner"}, r.SilentConsumers, func(s report.SilentConsumer) []string {
			return []string{s.Workload.Name, report.RhythmWords(s.Rhythm), date(s.LastSeen), coveredWords(s.DaysCovered), some(each(s.Workload.Owners, ownerWords))}
		})
}

func deprecationTable(r *report.Report) section {
	return tableOf("Deprecations that need a push", "These are overdue, or the number left has not fallen for two weeks.",
		[]string{"Deprecated", "Stage", "Remove on", "Owner", "Left"}, r.Deprecations, func(d report.Deprecation) []string {
			return []string{d.Name, words(string(d.Stage)), date(d.RemoveOn), d.Owner, cmp.Or(some(d.Left), "nobody")}
		})
}

func unusedTable(r *report.Report) section {
	return tableOf("Columns with no use seen", "Nothing declares these, and the logs show no read but upkeep.",
		[]string{"Dataset", "Columns", "Logs cover"}, r.UnusedColumns, func(u report.UnusedColumns) []string {
			covered := report.Counted(int(u.DaysCovered+0.5), "day")
			if slices.ContainsFunc(u.Coverage.Gaps, func(g report.Gap) bool { return g.Code == "COVERAGE_ASSUMED" }) {
				covered += ", assumed"
			}
			return []string{u.Dataset, some(u.Columns), covered}
		})
}

func datasetTable(r *report.Report) section {
	return tableOf("Datasets with unobserved reads", "Those with most come first.",
		[]string{"Dataset", "Has owner", "Stated consumers", "Reads", "Accounted for"}, r.Datasets, func(d report.DatasetUsage) []string {
			return []string{d.Name, map[bool]string{true: "yes", false: "no"}[d.HasOwner], report.Number(d.StatedConsumers),
				report.Number(d.QueryCount), optional(d.AccountedShare, report.Percent)}
		})
}

func accountTable(r *report.Report) section {
	return tableOf("Shared accounts", "An unresolved read names no dashboard, job or tag. Tag it, or ingest the tool's own export.",
		[]string{"Account", "Workloads", "Reads", "Unresolved"}, r.Accounts, func(a report.Account) []string {
			return []string{a.Principal.Name, report.Number(a.Workloads), report.Number(a.QueryCount), report.Percent(a.UnresolvedShare)}
		})
}
