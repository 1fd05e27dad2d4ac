package format

import (
	"cmp"
	_ "embed"
	"html/template"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

const chartHeight = 96

//go:embed report.html
var reportPage string

// The page is tables with inline styles, and has no script, image or font, so that mail shows it as a browser does.
var reportTemplate = template.Must(template.New("report").Funcs(template.FuncMap{
	"plain": layout.Plain, "lines": layout.PlainLines, "name": breakable, "some": words.Some, "tiles": tiles, "chart": chart, "cells": htmlCells,
}).Parse(reportPage))

type htmlTile struct{ Value, Label, Colour string }

type htmlBar struct {
	Label, Hint           string
	Total                 int
	NewHeight, SeenHeight int
	// Partial is set when the logs miss part of the period.
	Partial bool
}

type htmlCell struct {
	Text, Heading string
	Numeric       bool
}

// breakable cuts a name after its dots, so that a narrow screen may wrap it there.
func breakable(name string) []string { return strings.SplitAfter(layout.Plain(name), ".") }

func tiles(totals report.Totals) []htmlTile {
	counts, accounted := totals.Headline, *cmp.Or(totals.Accounted(), new("–"))
	return []htmlTile{{words.Number(counts.New), "new", "#b4410c"}, {words.Number(counts.Continuing), "continuing", "#1c2733"},
		{words.Number(counts.Gone), "gone", "#1a7048"}, {accounted, "of reads declared", "#1c2733"}}
}

// Link is empty unless the workload's URL is that of a web page.
func (e *entry) Link() string {
	if url := conv.Value(e.Workload.URL); config.IsWebURL(url) {
		return url
	}
	return ""
}

// htmlReads has the first few tables that a finding reads, each with its columns, and counts the rest.
type htmlReads struct {
	First [][2]string
	More  int
}

func (e *entry) FirstReads() (reads htmlReads) {
	const most = 5
	for i, like := range report.AlikeReads(e.Datasets) {
		if i < most {
			reads.First = append(reads.First, [2]string{like.Label(), columnWords(report.Merged(like))})
		} else {
			reads.More += len(like.Members)
		}
	}
	return reads
}

func chart(r *report.Report) []htmlBar {
	if len(r.Trend) < 2 {
		return nil
	}
	most := 1
	for _, p := range r.Trend {
		most = max(most, p.New+p.Continuing)
	}
	height := func(n int) int { return (n*chartHeight + most - 1) / most }
	return lists.Map(r.Trend, func(p report.Period) htmlBar {
		const allowance = 0.5
		return htmlBar{Label: p.Since.In(r.Location()).Format("2 Jan"), Total: p.New + p.Continuing, NewHeight: height(p.New), SeenHeight: height(p.Continuing),
			Hint: words.Number(p.New) + " new, " + words.Number(p.Continuing) + " seen before", Partial: p.DaysCovered+allowance < p.Until.Sub(p.Since).Hours()/24}
	})
}

var numeric = regexp.MustCompile(`^[\d,]+%?$`)

// htmlCells has the header as its first row.
func htmlCells(s layout.Section) (rows [][]htmlCell) {
	columns := s.UsedColumns()
	for _, r := range append([]layout.Row{{Cells: s.Header}}, s.Rows...) {
		rows = append(rows, lists.Map(columns, func(i int) htmlCell {
			return htmlCell{r.Cells[i], s.Header[i], i > 0 && lists.All(s.Rows, func(r layout.Row) bool { return numeric.MatchString(r.Cells[i]) })}
		}))
	}
	return rows
}
