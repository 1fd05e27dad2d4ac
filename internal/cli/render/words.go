// Package render lays out each command's answer as a layout.View.
package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

func titled(heading string, n int) string { return fmt.Sprintf("%s (%d)", heading, n) }

func span(s client.Span) string {
	return words.Minute(s.Since) + " to " + words.Minute(s.Until) + " UTC"
}

func age(seconds int) string {
	const hour, day = 60 * 60, 24 * 60 * 60
	switch {
	case seconds >= 2*day:
		return impact.Counted(seconds/day, "day")
	case seconds >= 2*hour:
		return impact.Counted(seconds/hour, "hour")
	}
	return impact.Counted(max(0, seconds/60), "minute")
}

func datasetNames(all []client.DatasetName) []string {
	return lists.Map(all, func(n client.DatasetName) string { return n.Name })
}

func principalNames(all []client.PrincipalName) []string {
	return lists.Map(all, func(n client.PrincipalName) string { return n.Name })
}

func ownerNames(owners []client.Owner) []string {
	return lists.Map(owners, func(o client.Owner) string { return o.Name })
}

// when is empty for a note that does not apply.
func when(applies bool, note string) string {
	if applies {
		return note
	}
	return ""
}

func joinNotes(separator string, notes ...string) string {
	return strings.Join(lists.Present(notes...), separator)
}

// only makes the Sections of a view that is small whatever it is about.
func only(sections ...layout.Section) func() []layout.Section {
	return func() []layout.Section { return sections }
}

// orElse puts a line in place of a table that has no rows.
func orElse(s layout.Section, line string) layout.Section {
	if len(s.Rows) == 0 {
		s.Lines = []string{line}
	}
	return s
}

func plainRows(rows [][]string) []layout.Row {
	return lists.Map(rows, func(cells []string) layout.Row { return layout.Row{Cells: cells} })
}

// filled leaves out the sections that have neither a table nor a list.
func filled(sections ...layout.Section) []layout.Section {
	return slices.DeleteFunc(sections, func(s layout.Section) bool { return len(s.Rows)+len(s.List) == 0 })
}
