package render

import (
	_ "embed"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/report"
)

const (
	// Mail clients cut a long page short, so after fullCards a finding gets one line, and after briefCards none.
	fullCards, briefCards = 20, 300
	chartHeight           = 96
)

//go:embed report.html
var reportPage string

// The page is tables with inline styles, and has no script, image or font, so that mail shows it as a browser does.
var reportTemplate = template.Must(template.New("report").Funcs(template.FuncMap{"plain": Plain, "lines": PlainLines, "name": breakable}).Parse(reportPage))

type htmlPage struct {
	Title, Period string
	Summary       []string
	Tiles         []htmlTile
	Bars          []htmlBar
	Groups        []htmlGroup
	Tables        []htmlTable
}

type htmlTile struct{ Value, Label, Colour string }

type htmlBar struct {
	Label, Hint           string
	Total                 int
	NewHeight, SeenHeight int
	// Partial is set when the logs miss part of the period.
	Partial bool
}

type htmlGroup struct {
	Title, Contact, Elsewhere string
	Cards                     []htmlCard
	LeftOut                   int
}

type htmlCard struct {
	ID, State, Name, URL, Activity, Reason, Ask string
	Marks                                       []string
	Reads                                       [][2]string
	MoreReads                                   int
	Snippets                                    []snippet
	Brief                                       bool
}

type htmlTable struct {
	Heading     string
	Lines, List []string
	Rows        [][]htmlCell
}

type htmlCell struct {
	Text    string
	Numeric bool
}

// breakable cuts a name after its dots, so that a narrow screen may wrap it there.
func breakable(name string) []string { return strings.SplitAfter(Plain(name), ".") }

func writeReportHTML(w io.Writer, o reportOutline) error {
	counts, accounted := o.Totals.Headline, "–"
	if total := o.Totals.QueryCount; total > 0 {
		accounted = report.Percent(float64(total-o.Totals.UnobservedQueryCount) / float64(total))
	}
	page := htmlPage{Title: o.title, Period: o.period, Summary: o.Summary, Bars: chart(o.Report), Tables: each(o.tables, newHTMLTable), Tiles: []htmlTile{
		{report.Number(counts.New), "new", "#b4410c"}, {report.Number(counts.Continuing), "continuing", "#1c2733"},
		{report.Number(counts.Gone), "gone", "#1a7048"}, {accounted, "of reads declared", "#1c2733"}}}
	ranks := headlineRanks(o.Findings)
	for _, g := range o.groups {
		group := htmlGroup{Title: g.title, Contact: g.contact, Elsewhere: some(g.elsewhere)}
		for _, f := range g.findings {
			if ranks[f] >= briefCards {
				group.LeftOut++
			} else {
				group.Cards = append(group.Cards, newCard(f, o.Window, ranks[f] >= fullCards))
			}
		}
		page.Groups = append(page.Groups, group)
	}
	return reportTemplate.Execute(w, page)
}

// headlineRanks puts the new findings before the others.
func headlineRanks(findings []*report.Finding) map[*report.Finding]int {
	headlines := slices.DeleteFunc(slices.Clone(findings), func(f *report.Finding) bool { return !f.Headline })
	slices.SortStableFunc(headlines, func(a, b *report.Finding) int { return stateOrder[a.State] - stateOrder[b.State] })
	ranks := make(map[*report.Finding]int, len(headlines))
	for i, f := range headlines {
		ranks[f] = i
	}
	return ranks
}

func newCard(f *report.Finding, period report.Span, brief bool) htmlCard {
	const mostReads = 5
	card := htmlCard{ID: f.ID, State: string(f.State), Name: f.Workload.Name, Activity: activityWords(f, period), Reason: reasonWords[f.Reason],
		Ask: askWords(f), Marks: marks(f), Snippets: snippets(f), MoreReads: max(0, len(f.Datasets)-mostReads), Brief: brief}
	if url := text(f.Workload.URL); config.IsWebURL(url) {
		card.URL = url
	}
	for _, read := range f.Datasets[:min(len(f.Datasets), mostReads)] {
		card.Reads = append(card.Reads, [2]string{read.Name, columnWords(read)})
	}
	return card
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
	return each(r.Trend, func(p report.Period) htmlBar {
		const allowance = 0.5
		return htmlBar{Label: p.Since.In(r.Location()).Format("2 Jan"), Total: p.New + p.Continuing, NewHeight: height(p.New), SeenHeight: height(p.Continuing),
			Hint: report.Number(p.New) + " new, " + report.Number(p.Continuing) + " seen before", Partial: p.DaysCovered+allowance < p.Until.Sub(p.Since).Hours()/24}
	})
}

var numeric = regexp.MustCompile(`^[\d,]+%?$`)

// newHTMLTable has the header as its first row.
func newHTMLTable(s section) htmlTable {
	table := htmlTable{Heading: s.heading, Lines: s.lines, List: s.list}
	if len(s.rows) == 0 {
		return table
	}
	columns := s.usedColumns()
	for _, r := range append([]row{{cells: s.header}}, s.rows...) {
		table.Rows = append(table.Rows, each(columns, func(i int) htmlCell {
			return htmlCell{r.cells[i], i > 0 && !slices.ContainsFunc(s.rows, func(r row) bool { return !numeric.MatchString(r.cells[i]) })}
		}))
	}
	return table
}
