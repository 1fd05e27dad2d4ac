package render

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	indent = "  "
	// A longer cell pushes the rest of its own row along, and leaves the other rows as they are.
	maxColumnWidth = 56
)

// usedColumns lists the columns that have something in any row.
func (s section) usedColumns() []int {
	var used []int
	for i := range s.header {
		if slices.ContainsFunc(s.rows, func(r row) bool { return r.cells[i] != "" }) {
			used = append(used, i)
		}
	}
	return used
}

func writeText(w *bufio.Writer, sections []section) {
	for i, s := range sections {
		if i > 0 {
			fmt.Fprintln(w)
		}
		margin := ""
		if s.heading != "" {
			fmt.Fprintln(w, Plain(s.heading))
			margin = indent
		}
		for _, line := range s.lines {
			fmt.Fprintln(w, margin+Plain(line))
		}
		if len(s.rows) > 0 {
			writeTextTable(w, s, margin)
		}
		for _, item := range s.list {
			fmt.Fprintln(w, margin+"- "+Plain(item))
		}
		for line := range strings.Lines(PlainLines(s.code)) {
			fmt.Fprintln(w, margin+strings.TrimSuffix(line, "\n"))
		}
	}
}

func writeTextTable(w *bufio.Writer, s section, margin string) {
	columns := s.usedColumns()
	header := make([]string, len(s.header))
	for i, heading := range s.header {
		header[i] = strings.ToUpper(heading)
	}
	rows := append([]row{{cells: header}}, s.rows...)
	widths := make([]int, len(header))
	for _, r := range rows {
		for _, i := range columns {
			if width := uniseg.StringWidth(Plain(r.cells[i])); width <= maxColumnWidth {
				widths[i] = max(widths[i], width)
			}
		}
	}
	for _, r := range rows {
		line := margin
		for _, i := range columns {
			cell := Plain(r.cells[i])
			line += cell + strings.Repeat(" ", max(0, widths[i]-uniseg.StringWidth(cell))) + indent
		}
		fmt.Fprintln(w, strings.TrimRight(line, " "))
		for _, detail := range r.details {
			fmt.Fprintln(w, margin+indent+indent+Plain(detail))
		}
		if r.url != "" {
			fmt.Fprintln(w, margin+indent+indent+Plain(r.url))
		}
	}
}

func writeMarkdown(w *bufio.Writer, sections []section) {
	var blocks []string
	for i, s := range sections {
		if level := "### "; s.heading != "" {
			if i == 0 {
				level = "## "
			}
			blocks = append(blocks, level+markdownText(s.heading))
		}
		for _, line := range s.lines {
			blocks = append(blocks, markdownText(line))
		}
		if len(s.rows) > 0 {
			blocks = append(blocks, markdownTable(s))
		}
		if len(s.list) > 0 {
			blocks = append(blocks, "- "+strings.Join(each(s.list, markdownText), "\n- "))
		}
		if s.code != "" {
			// Nothing inside an indented block can end it, as it could a fenced one.
			blocks = append(blocks, "    "+strings.ReplaceAll(PlainLines(strings.TrimRight(s.code, "\n")), "\n", "\n    "))
		}
	}
	fmt.Fprintln(w, strings.Join(blocks, "\n\n"))
}

func markdownTable(s section) string {
	columns := s.usedColumns()
	detailed := slices.ContainsFunc(s.rows, func(r row) bool { return len(r.details) > 0 || r.url != "" })
	line := func(r row) string {
		cells := each(columns, func(i int) string { return markdownText(r.cells[i]) })
		if detailed {
			details := each(r.details, markdownText)
			if r.url != "" {
				details = append(details, markdownURL(r.url))
			}
			cells = append(cells, strings.Join(details, "<br>"))
		}
		return "| " + strings.Join(cells, " | ") + " |"
	}
	rule := row{cells: slices.Repeat([]string{"---"}, len(s.header)), details: []string{"---"}}
	return strings.Join(each(append([]row{{cells: s.header, details: []string{s.detail}}, rule}, s.rows...), line), "\n")
}

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
