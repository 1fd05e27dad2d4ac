package layout

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/downwind-data/downwind/internal/lists"
)

const (
	indent = "  "
	// A longer cell pushes the rest of its own row along, and leaves the other rows as they are.
	maxColumnWidth = 56
)

// UsedColumns lists the columns that have something in any row.
func (s Section) UsedColumns() []int {
	var used []int
	for i := range s.Header {
		if slices.ContainsFunc(s.Rows, func(r Row) bool { return r.Cells[i] != "" }) {
			used = append(used, i)
		}
	}
	return used
}

func writeText(w *bufio.Writer, sections []Section) {
	for i, s := range sections {
		if i > 0 {
			fmt.Fprintln(w)
		}
		margin := ""
		if s.Heading != "" {
			fmt.Fprintln(w, Plain(s.Heading))
			margin = indent
		}
		for _, line := range s.Lines {
			fmt.Fprintln(w, margin+Plain(line))
		}
		if len(s.Rows) > 0 {
			writeTextTable(w, s, margin)
		}
		for _, item := range s.List {
			fmt.Fprintln(w, margin+"- "+Plain(item))
		}
		for line := range strings.Lines(PlainLines(s.Code)) {
			fmt.Fprintln(w, margin+strings.TrimSuffix(line, "\n"))
		}
	}
}

func writeTextTable(w *bufio.Writer, s Section, margin string) {
	columns := s.UsedColumns()
	header := lists.Map(s.Header, strings.ToUpper)
	rows := append([]Row{{Cells: header}}, s.Rows...)
	widths := make([]int, len(header))
	for _, r := range rows {
		for _, i := range columns {
			if width := uniseg.StringWidth(Plain(r.Cells[i])); width <= maxColumnWidth {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, r := range rows {
		line := margin
		for _, i := range columns {
			cell := Plain(r.Cells[i])
			line += cell + strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell))) + indent
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
		for _, detail := range slices.Concat(r.Details, lists.Present(r.URL)) {
			fmt.Fprintln(w, margin+indent+indent+Plain(detail))
		}
	}
}

func MarkdownOf(sections []Section) string {
	var blocks []string
	for i, s := range sections {
		if s.Heading != "" && i == 0 {
			blocks = append(blocks, "## "+MarkdownText(s.Heading))
		} else if s.Heading != "" {
			blocks = append(blocks, "### "+MarkdownText(s.Heading))
		}
		blocks = append(blocks, lists.Map(s.Lines, MarkdownText)...)
		if len(s.Rows) > 0 {
			blocks = append(blocks, markdownTable(s))
		}
		if len(s.List) > 0 {
			blocks = append(blocks, "- "+strings.Join(lists.Map(s.List, MarkdownText), "\n- "))
		}
		if s.Code != "" {
			// Nothing inside an indented block can end it, as it could a fenced one.
			blocks = append(blocks, "    "+strings.ReplaceAll(PlainLines(strings.TrimRight(s.Code, "\n")), "\n", "\n    "))
		}
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

func markdownTable(s Section) string {
	columns := s.UsedColumns()
	detailed := slices.ContainsFunc(s.Rows, func(r Row) bool { return len(r.Details) > 0 || r.URL != "" })
	line := func(r Row) string {
		cells := lists.Map(columns, func(i int) string { return MarkdownText(r.Cells[i]) })
		if detailed {
			details := lists.Map(r.Details, MarkdownText)
			if r.URL != "" {
				details = append(details, MarkdownURL(r.URL))
			}
			cells = append(cells, strings.Join(details, "<br>"))
		}
		return "| " + strings.Join(cells, " | ") + " |"
	}
	rule := Row{Cells: slices.Repeat([]string{"---"}, len(s.Header)), Details: []string{"---"}}
	return strings.Join(lists.Map(append([]Row{{Cells: s.Header, Details: []string{s.Detail}}, rule}, s.Rows...), line), "\n")
}
