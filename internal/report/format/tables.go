package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact/usage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

// tableOf shows the first of some items, and says how many it leaves to the JSON.
func tableOf[T any](heading, about string, header []string, items []T, cells func(T) []string) layout.Section {
	const most = 15
	s := layout.Section{Heading: heading, Header: header, Lines: []string{about}}
	for _, item := range items[:min(len(items), most)] {
		s.Rows = append(s.Rows, layout.Row{Cells: lists.Map(cells(item), func(cell string) string { return words.Clip(cell, 2*nameWidth) })})
	}
	if len(items) > most {
		s.Lines[0] += fmt.Sprintf(" These are the first %d of %s; the JSON form has all.", most, words.Number(len(items)))
	}
	return s
}

// leftOutTable counts the headlines that there is no room for, by the first owner of their data.
func leftOutTable(left []*entry) layout.Section {
	counts, total := map[string]map[usage.State]int{}, 0
	for _, e := range left {
		owner := "No owner"
		if len(e.DataOwners) > 0 {
			owner = e.DataOwners[0].Name
		}
		counts[owner] = lists.Count(counts[owner], e.State, 1+len(e.alike))
		total += 1 + len(e.alike)
	}
	owners := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b][usage.StateNew]-counts[a][usage.StateNew], counts[b][usage.StateContinuing]-counts[a][usage.StateContinuing], strings.Compare(a, b))
	})
	return tableOf("Left out", fmt.Sprintf("There is no room for %s of less importance. The CSV form lists each, and --owner gives one owner's report.",
		words.Counted(total, "more finding")), []string{"Data owner", "New", "Continuing", "Gone"}, owners, func(owner string) []string {
		n := counts[owner]
		return []string{owner, words.Number(n[usage.StateNew]), words.Number(n[usage.StateContinuing]), words.Number(n[usage.StateGone])}
	})
}

func teamTable(r *report.Report) layout.Section {
	return tableOf("One-off queries, by team", "People who came by with no pattern. The CSV form names each.",
		[]string{"Team", "People", "Queries", "Most read"}, r.Teams, func(t report.Team) []string {
			read := report.AlikeNames(t.Datasets)
			return []string{cmp.Or(conv.Value(t.Name), "No team known"), words.Number(t.People), words.Number(t.QueryCount),
				strings.Join(read[:min(len(read), 2)], ", ")}
		})
}

func acknowledgedTable(r *report.Report) layout.Section {
	known := lists.Filter(r.Findings, func(f *report.Finding) bool { return f.Acknowledgement != nil })
	return tableOf("Acknowledged", "Each returns to the headlines when it expires.",
		[]string{"Workload", "Expires", "By", "Note"}, known, func(f *report.Finding) []string {
			return []string{f.Workload.Name, words.Date(f.Acknowledgement.Expires), f.Acknowledgement.Author, f.Acknowledgement.Note}
		})
}

func upkeepTable(r *report.Report) layout.Section {
	return tableOf("Upkeep", "Scanners, monitors and non-production work.",
		[]string{"Workload", "Queries", "Rhythm", "Datasets"}, r.Upkeep, func(f *report.Finding) []string {
			return []string{f.Workload.Name, words.Number(f.QueryCount), words.Rhythm(f.Rhythm), words.Number(len(f.Datasets))}
		})
}

func silentTable(r *report.Report) layout.Section {
	return tableOf("Declared, and no longer seen", "Lineage still lists these, and the logs have stopped showing them.",
		[]string{"Consumer", "Was", "Last seen", "Logs since", "Owner"}, r.SilentConsumers, func(s report.SilentConsumer) []string {
			return []string{s.Workload.Name, words.Rhythm(s.Rhythm), words.Date(s.LastSeen), coveredWords(s.DaysCovered), words.Some(lists.Map(s.Workload.Owners, report.Owner.String))}
		})
}

func deprecationTable(r *report.Report) layout.Section {
	return tableOf("Deprecations that need a push", "These are overdue, or the number left has not fallen for two weeks.",
		[]string{"Deprecated", "Stage", "Remove on", "Owner", "Left"}, r.Deprecations, func(d report.Deprecation) []string {
			return []string{d.Name, words.Constant(string(d.Stage)), words.Date(d.RemoveOn), d.Owner, cmp.Or(words.Some(d.Left), "nobody")}
		})
}

func unusedTable(r *report.Report) layout.Section {
	families := report.Alike(r.UnusedColumns, func(u report.UnusedColumns) (string, string) {
		return fmt.Sprintf("%s %q %v", u.Namespace, u.Columns, u.DaysCovered), u.Dataset
	})
	return tableOf("Columns with no use seen", "Nothing declares these, and the logs show no read but upkeep.",
		[]string{"Dataset", "Columns", "Logs cover"}, families, func(like report.Family[report.UnusedColumns]) []string {
			return []string{like.Label(), words.Some(like.Members[0].Columns), words.Counted(int(like.Members[0].DaysCovered+0.5), "day")}
		})
}

func fetchedTable(r *report.Report) layout.Section {
	families := report.Alike(r.FetchedColumns, func(f report.FetchedColumns) (string, string) {
		return fmt.Sprintf("%s %q %q", f.Namespace, f.Columns, f.By), f.Dataset
	})
	return tableOf("Columns that are only fetched",
		"Only the table's own application reads these, along with all the other columns, as an ORM does. Its code says whether it uses them.",
		[]string{"Dataset", "Columns", "Fetched by"}, families, func(like report.Family[report.FetchedColumns]) []string {
			return []string{like.Label(), words.Some(like.Members[0].Columns), words.Some(like.Members[0].By)}
		})
}

func datasetTable(r *report.Report) layout.Section {
	var rows []report.DatasetUsage
	for _, like := range report.Alike(r.Datasets, func(d report.DatasetUsage) (string, string) {
		return fmt.Sprint(d.Namespace, d.HasOwner, d.StatedConsumers), d.Name
	}) {
		sum := report.DatasetUsage{Name: like.Label(), HasOwner: like.Members[0].HasOwner, StatedConsumers: like.Members[0].StatedConsumers}
		for _, d := range like.Members {
			sum.QueryCount, sum.AccountedQueryCount = sum.QueryCount+d.QueryCount, sum.AccountedQueryCount+d.AccountedQueryCount
		}
		rows = append(rows, sum)
	}
	slices.SortStableFunc(rows, func(a, b report.DatasetUsage) int {
		return cmp.Compare(b.QueryCount-b.AccountedQueryCount, a.QueryCount-a.AccountedQueryCount)
	})
	return tableOf("Datasets with unobserved reads", "Those with most come first.",
		[]string{"Dataset", "Has owner", "Stated consumers", "Reads", "Accounted for"}, rows, func(d report.DatasetUsage) []string {
			return []string{d.Name, words.YesNo(d.HasOwner), words.Number(d.StatedConsumers),
				words.Number(d.QueryCount), words.Percent(float64(d.AccountedQueryCount) / float64(d.QueryCount))}
		})
}

func accountTable(r *report.Report) layout.Section {
	return tableOf("Shared accounts", "An unresolved read names no dashboard, job or tag. Tag it, or ingest the tool's own export.",
		[]string{"Account", "Workloads", "Reads", "Unresolved"}, r.Accounts, func(a report.Account) []string {
			return []string{a.Principal.Name, words.Number(a.Workloads), words.Number(a.QueryCount), words.Percent(a.UnresolvedShare)}
		})
}
