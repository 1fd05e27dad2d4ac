package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/client"
)

// groups are in the order in which a reviewer wants them: who would notice, and then what lies between.
var groups = []struct{ kind, heading string }{
	{"DASHBOARD", "Dashboards"},
	{"APPLICATION", "Applications"},
	{"READER", "Readers seen only in the logs"},
	{"JOB", "Jobs"},
	{"DATASET", "Datasets"},
}

// Impact is the view of a blast radius.
func Impact(impact *client.Impact) View {
	return View{
		value:    impact,
		sections: func() []section { return impactSections(impact) },
		records:  func() [][]string { return consumerRecords(impact.Consumers) },
	}
}

// Verdict is the verdict with its reason, in one line.
func Verdict(impact *client.Impact) string { return impact.Verdict + ": " + impact.Reason }

func impactSections(impact *client.Impact) []section {
	top := section{
		heading: fmt.Sprintf("%s in %s", impact.Name, impact.Namespace),
		lines:   []string{Verdict(impact), "Window: " + span(impact.Window)},
	}
	if impact.Dropped {
		top.lines = append(top.lines, "The newest evidence says that this "+words(impact.Kind)+" has been dropped.")
	}
	sections := []section{top}
	add := func(heading string, belongs func(client.Consumer) bool) {
		s := section{
			header: []string{"Name", "Certainty", "Reach", "Depth", "Uses", "Runs", "Last seen", "Owners", "Notes"},
			detail: "How it is reached",
		}
		for _, consumer := range impact.Consumers {
			if belongs(consumer) {
				s.rows = append(s.rows, consumerRow(consumer))
			}
		}
		if s.heading = titled(heading, len(s.rows)); len(s.rows) > 0 {
			sections = append(sections, s)
		}
	}
	for _, group := range groups {
		add(group.heading, func(c client.Consumer) bool { return !c.Upkeep && c.Entity.Kind == group.kind })
	}
	add("Upkeep: change these too", func(c client.Consumer) bool { return c.Upkeep })
	if len(impact.UnobservedPrincipals) > 0 {
		sections = append(sections, principalSummary(impact.UnobservedPrincipals))
	}
	return append(sections, gaps(impact.Coverage))
}

func consumerRow(c client.Consumer) row {
	runs := ""
	if c.QueryCount > 0 {
		runs = number(c.QueryCount)
	}
	// That a reader belongs to its own account tells a person nothing.
	accounts := names(c.Principals)
	owned := slices.DeleteFunc(owners(c.Entity), func(owner string) bool { return slices.Contains(accounts, owner) })
	r := row{
		cells: []string{
			c.Entity.Name, words(c.Certainty), words(c.Reach), number(c.Depth), words(strings.Join(c.Uses, ", ")), runs,
			optional(c.LastSeen, date), some(owned), strings.Join(notes(c), ", "),
		},
		url: text(c.Entity.URL),
	}
	// Every path starts at what was asked about, and a workload's ends at the workload.
	if steps := path(c.Path); len(steps) > 0 {
		if c.Entity.Kind != "DATASET" || steps[len(steps)-1] == c.Entity.Name {
			steps = steps[:len(steps)-1]
		}
		if len(steps) > 1 {
			r.details = append(r.details, "via "+strings.Join(steps[1:], " → "))
		}
	}
	r.details = append(r.details, evidence(c.Path)...)
	return r
}

func notes(c client.Consumer) []string {
	var all []string
	note := func(applies bool, text string) {
		if applies {
			all = append(all, text)
		}
	}
	note(c.Upkeep, words(c.Entity.Kind))
	note(c.Entity.Tier != nil, "tier "+optional(c.Entity.Tier, strconv.Itoa))
	note(c.Rhythm != nil, optional(c.Rhythm, words))
	note(c.Exports, "exports")
	note(c.Dormant, "dormant")
	note(c.Unobserved != nil && c.Entity.Kind != "READER", optional(c.Unobserved, words))
	note(len(c.Principals) > 0 && c.Entity.Kind != "READER", "as "+some(names(c.Principals)))
	return all
}

func owners(entity client.Entity) []string {
	var all []string
	for _, owner := range entity.Owners {
		all = append(all, owner.Name)
	}
	return all
}

func path(hops []client.Hop) []string {
	var steps []string
	for i, hop := range hops {
		if i == 0 {
			steps = append(steps, cmp.Or(hop.From.FullName, hop.From.Name))
		}
		steps = append(steps, cmp.Or(hop.To.FullName, hop.To.Name))
	}
	return steps
}

func evidence(hops []client.Hop) []string {
	var lines []string
	for _, hop := range hops {
		for _, e := range hop.Evidence {
			line := e.Source + " " + e.Reference
			if e.SQL != nil {
				line += ": " + strings.Join(strings.Fields(*e.SQL), " ")
			}
			lines = append(lines, line)
		}
	}
	return slices.Compact(lines)
}

func gaps(coverage client.Coverage) section {
	s := section{heading: "What could not be seen"}
	if coverage.Complete {
		s.lines = []string{"No gap is known."}
	}
	for _, gap := range coverage.Gaps {
		s.list = append(s.list, gap.Code+": "+gap.Message)
	}
	return s
}

// Gaps gives what an answer could not see as lines, for a format that has no room for them.
func Gaps(coverage client.Coverage) []string { return gaps(coverage).list }

func consumerRecords(consumers []client.Consumer) [][]string {
	records := [][]string{{
		"kind", "name", "namespace", "certainty", "reach", "depth", "uses", "queryCount", "lastSeen", "rhythm", "exports",
		"upkeep", "dormant", "unobserved", "principals", "owners", "tier", "tool", "url", "path", "evidence",
	}}
	for _, c := range consumers {
		e := c.Entity
		records = append(records, []string{
			e.Kind, e.Name, e.Namespace, c.Certainty, c.Reach, number(c.Depth), cell(c.Uses), number(c.QueryCount),
			optional(c.LastSeen, instant), text(c.Rhythm), strconv.FormatBool(c.Exports), strconv.FormatBool(c.Upkeep),
			strconv.FormatBool(c.Dormant), text(c.Unobserved), cell(names(c.Principals)), cell(owners(e)),
			optional(e.Tier, strconv.Itoa), text(e.Tool), text(e.URL), strings.Join(path(c.Path), " -> "), cell(evidence(c.Path)),
		})
	}
	return records
}
