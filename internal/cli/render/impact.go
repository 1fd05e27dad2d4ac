package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

// groups are in the order in which a reviewer wants them: who would notice, and then what lies between.
var groups = []struct{ kind, heading string }{
	{"DASHBOARD", "Dashboards"},
	{"APPLICATION", "Applications"},
	{"READER", "Readers seen only in the logs"},
	{"JOB", "Jobs"},
	{"DATASET", "Datasets"},
}

func Impact(impact *client.Impact) layout.View {
	return layout.View{
		Value:    impact,
		Caveats:  append([]string{impact.Verdict + ": " + impact.Reason}, gaps(impact.Coverage).List...),
		Sections: func() []layout.Section { return impactSections(impact) },
		Records:  consumerRecords(impact.Consumers),
	}
}

func impactSections(impact *client.Impact) []layout.Section {
	top := layout.Section{
		Heading: fmt.Sprintf("%s in %s", impact.Name, impact.Namespace),
		Lines:   []string{impact.Verdict + ": " + impact.Reason, "Window: " + span(impact.Window)},
	}
	if impact.Dropped {
		top.Lines = append(top.Lines, "The newest evidence says that this "+words.Constant(impact.Kind)+" has been dropped.")
	}
	sections := []layout.Section{mustChange(impact.MustChange)}
	for _, group := range groups {
		sections = append(sections, consumerSection(group.heading, impact, func(c client.Consumer) bool { return !c.Upkeep && c.Entity.Kind == group.kind }))
	}
	sections = append(sections, consumerSection("Upkeep: change these too", impact, func(c client.Consumer) bool { return c.Upkeep }),
		principalSummary(impact.UnobservedPrincipals))
	return slices.Concat([]layout.Section{top}, filled(sections...),
		[]layout.Section{gaps(impact.Coverage)}, filled(doubts(impact.Doubts), settlements(impact.RestsOn)))
}

func consumerSection(heading string, impact *client.Impact, belongs func(client.Consumer) bool) layout.Section {
	rows := lists.Map(lists.Filter(impact.Consumers, belongs), consumerRow)
	return layout.Section{Heading: titled(heading, len(rows)), Rows: rows, Detail: "How it is reached",
		Header: []string{"Name", "Certainty", "Reach", "Depth", "Uses", "Runs", "Last seen", "Owners", "Notes"}}
}

// mustChange names the consumers that need the same step together.
func mustChange(changes []client.RequiredChange) layout.Section {
	s := layout.Section{Heading: titled("Before it can be dropped", len(changes))}
	for _, same := range lists.Groups(changes, func(c client.RequiredChange) string { return c.Step }) {
		names := lists.Map(same, func(c client.RequiredChange) string { return c.Name })
		s.List = append(s.List, words.Some(names)+": "+same[0].Step)
	}
	return s
}

func doubts(open []client.Doubt) layout.Section {
	const longestSQL = 160
	s := layout.Section{Heading: titled("Doubts that `downwind settle` can close", len(open)), Header: []string{"Id", "About", "Can reach", "Runs"}, Detail: "Statement"}
	for _, doubt := range open {
		s.Rows = append(s.Rows, layout.Row{Cells: []string{doubt.Id, doubt.Detail, doubt.Scope, words.Digits(doubt.QueryCount)},
			Details: lists.Present(words.Clip(words.OneLine(conv.Value(doubt.Sql)), longestSQL))})
	}
	return s
}

func settlements(settled []client.Settlement) layout.Section {
	s := layout.Section{Heading: "What the answer rests on"}
	for _, one := range settled {
		s.List = append(s.List, fmt.Sprintf("%s, says %s until %s: %s (%s)", one.Claim, cmp.Or(conv.Value(one.Author), "somebody"), words.Date(one.Expires), one.Note, one.Id))
	}
	return s
}

func consumerRow(c client.Consumer) layout.Row {
	// That a reader belongs to its own account tells a person nothing.
	accounts := principalNames(c.Principals)
	owned := slices.DeleteFunc(ownerNames(c.Entity.Owners), func(owner string) bool { return slices.Contains(accounts, owner) })
	r := layout.Row{
		Cells: []string{
			c.Entity.Name, words.Constant(c.Certainty), words.Constant(c.Reach), words.Digits(c.Depth), words.Constant(strings.Join(c.Uses, ", ")), when(c.QueryCount > 0, words.Digits(c.QueryCount)),
			words.Optional(c.LastSeen, words.Date), words.Some(owned), notes(c),
		},
		URL: conv.Value(c.Entity.Url),
	}
	// Every path starts at what was asked about, and a workload's ends at the workload.
	if steps := path(c.Path); len(steps) > 0 {
		if c.Entity.Kind != "DATASET" || steps[len(steps)-1] == c.Entity.Name {
			steps = steps[:len(steps)-1]
		}
		if len(steps) > 1 {
			r.Details = append(r.Details, "via "+strings.Join(steps[1:], " → "))
		}
	}
	r.Details = append(r.Details, evidence(c.Path)...)
	return r
}

func notes(c client.Consumer) string {
	declared := c.Entity.Kind != "READER"
	return joinNotes(", ",
		when(c.Upkeep, words.Constant(c.Entity.Kind)),
		when(c.Entity.Tier != nil, "tier "+words.Optional(c.Entity.Tier, strconv.Itoa)),
		words.Optional(c.Rhythm, words.Constant),
		when(c.Exports, "exports"),
		when(c.Dormant, "dormant"),
		when(declared, words.Optional(c.Unobserved, words.Constant)),
		when(declared && len(c.Principals) > 0, "as "+words.Some(principalNames(c.Principals))))
}

func path(hops []client.Hop) []string {
	if len(hops) == 0 {
		return nil
	}
	return append([]string{nodeName(hops[0].From)}, lists.Map(hops, func(hop client.Hop) string { return nodeName(hop.To) })...)
}

func evidence(hops []client.Hop) []string {
	var lines []string
	for _, hop := range hops {
		for _, e := range hop.Evidence {
			line := e.Source + " " + e.Reference
			if e.SQL != nil {
				line += ": " + words.OneLine(*e.SQL)
			}
			lines = append(lines, line)
		}
	}
	return slices.Compact(lines)
}

func gaps(coverage client.Coverage) layout.Section {
	s := layout.Section{Heading: "What could not be seen"}
	if coverage.Complete {
		s.Lines = []string{"No gap is known."}
	}
	for _, gap := range coverage.Gaps {
		s.List = append(s.List, gap.Code+": "+gap.Message)
	}
	return s
}

func consumerRecords(consumers []client.Consumer) func() [][]string {
	header := []string{
		"kind", "name", "namespace", "certainty", "reach", "depth", "uses", "queryCount", "lastSeen", "rhythm", "exports",
		"upkeep", "dormant", "unobserved", "principals", "owners", "tier", "tool", "url", "path", "evidence",
	}
	return layout.Records(header, consumers, func(c client.Consumer) []string {
		e := c.Entity
		return []string{
			e.Kind, e.Name, e.Namespace, c.Certainty, c.Reach, words.Digits(c.Depth), words.Cell(c.Uses), words.Digits(c.QueryCount),
			words.Optional(c.LastSeen, words.Instant), conv.Value(c.Rhythm), strconv.FormatBool(c.Exports), strconv.FormatBool(c.Upkeep),
			strconv.FormatBool(c.Dormant), conv.Value(c.Unobserved), words.Cell(principalNames(c.Principals)), words.Cell(ownerNames(e.Owners)),
			words.Optional(e.Tier, strconv.Itoa), conv.Value(e.Tool), conv.Value(e.Url), strings.Join(path(c.Path), " -> "), words.Cell(evidence(c.Path)),
		}
	})
}
