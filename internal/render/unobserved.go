package render

import (
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
)

const unobservedHeading = "Unobserved principals"

// Unobserved is the view of the principals that lineage does not account for. An item is one workload of one principal.
func Unobserved(answer *client.Unobserved) View {
	return View{
		value:    answer,
		sections: func() []section { return unobservedSections(answer) },
		records:  func() [][]string { return unobservedRecords(answer.UnobservedPrincipals) },
	}
}

func unobservedSections(answer *client.Unobserved) []section {
	heading := unobservedHeading
	if answer.Name != "" {
		heading += " of " + answer.Name
	}
	s := section{
		heading: titled(heading, len(answer.UnobservedPrincipals)),
		header:  []string{"Principal", "Workload", "Reason", "Runs", "Last seen", "Rhythm", "Exports"},
		detail:  "Datasets",
	}
	for _, p := range answer.UnobservedPrincipals {
		for _, w := range p.Workloads {
			workload, exports := w.Workload.Name, ""
			if workload == p.Principal.Name {
				workload = ""
			}
			if w.Exports {
				exports = "yes"
			}
			s.rows = append(s.rows, row{
				cells:   []string{p.Principal.Name, workload, w.Reason, number(w.QueryCount), date(w.LastSeen), words(w.Rhythm), exports},
				details: []string{"reads " + some(names(w.Datasets))},
			})
		}
	}
	if len(s.rows) == 0 {
		s.lines = []string{"The logs show none in this window. `downwind status` says what they cover."}
	}
	if answer.Coverage == nil {
		return []section{s}
	}
	return []section{s, gaps(*answer.Coverage)}
}

// principalSummary has one row for each principal, since its workloads are among the consumers above it.
func principalSummary(principals []client.UnobservedPrincipal) section {
	s := section{
		heading: titled(unobservedHeading, len(principals)),
		header:  []string{"Principal", "Warehouse", "Runs", "Last seen", "Workloads", "Reason"},
	}
	for _, p := range principals {
		reasons := slices.Compact(slices.Sorted(slices.Values(each(p.Workloads, func(w client.UnobservedWorkload) string { return w.Reason }))))
		s.rows = append(s.rows, row{cells: []string{
			p.Principal.Name, p.Principal.Namespace, number(p.QueryCount), date(p.LastSeen), number(len(p.Workloads)), strings.Join(reasons, ", "),
		}})
	}
	return s
}

func unobservedRecords(principals []client.UnobservedPrincipal) [][]string {
	records := [][]string{{"principal", "namespace", "workload", "kind", "tool", "reason", "queryCount", "lastSeen", "rhythm", "exports", "datasets"}}
	for _, p := range principals {
		for _, w := range p.Workloads {
			records = append(records, []string{
				p.Principal.Name, p.Principal.Namespace, w.Workload.Name, w.Workload.Kind, text(w.Workload.Tool), w.Reason,
				number(w.QueryCount), instant(w.LastSeen), w.Rhythm, strconv.FormatBool(w.Exports), cell(names(w.Datasets)),
			})
		}
	}
	return records
}
