package render

import (
	"fmt"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
)

// shownFiles is the most files that people are shown one by one. More are summed by kind.
const shownFiles = 30

// Ingest is the view of an ingest. Its items in CSV are the files or sources.
func Ingest(report *ingest.Report) layout.View {
	return layout.View{
		Value:    report,
		Sections: func() []layout.Section { return ingestSections(report) },
		Records: layout.Records([]string{"name", "kind", "read", "stored", "duplicate", "skipped", "rejected", "ignored", "error"}, report.Outcomes(),
			func(o *ingest.Outcome) []string {
				return append(countCells(o.Name, o.Kind, o.Counts), o.Ignored, o.Error)
			}),
	}
}

func countCells(name, kind string, c ingest.Counts) []string {
	return []string{name, kind, words.Digits(c.Read), words.Digits(c.Stored), words.Digits(c.Duplicate), words.Digits(c.Skipped), words.Digits(c.Rejected)}
}

func rowOfKind(files []*ingest.Outcome) layout.Row {
	var sum ingest.Counts
	for _, file := range files {
		sum.Add(file.Counts)
	}
	return layout.Row{Cells: countCells(impact.Counted(len(files), "file"), files[0].Kind, sum)}
}

func ingestSections(report *ingest.Report) []layout.Section {
	table := layout.Section{Header: []string{"Input", "Kind", "Read", "Stored", "Duplicate", "Skipped", "Rejected"}}
	read := lists.Filter(report.Outcomes(), func(o *ingest.Outcome) bool { return o.Ignored == "" })
	if len(read) > shownFiles && len(report.Sources) == 0 {
		table.Rows = lists.Map(lists.Groups(read, func(o *ingest.Outcome) string { return o.Kind }), rowOfKind)
	} else {
		table.Rows = lists.Map(read, func(o *ingest.Outcome) layout.Row { return layout.Row{Cells: countCells(o.Name, o.Kind, o.Counts)} })
	}
	total := layout.Section{Lines: []string{fmt.Sprintf("Read %s: %d stored, %d duplicate, %d skipped, %d rejected.",
		impact.Counted(report.Read, "record"), report.Stored, report.Duplicate, report.Skipped, report.Rejected)}}
	if report.Executions > 0 {
		total.Lines = append(total.Lines, "The logs tell of "+impact.Counted(report.Executions, "execution")+".")
	}
	if report.Covered != nil {
		total.Lines = append(total.Lines, "They cover "+words.Minute(report.Covered.From)+" to "+words.Minute(report.Covered.To)+" UTC.")
	}
	return append(filled(table), total)
}

// Problems gives the lines that tell what an ingest passed over or could not read.
func Problems(report *ingest.Report) []string {
	var lines []string
	var ignored, unnamed int64
	for _, o := range report.Outcomes() {
		if o.Ignored != "" {
			ignored++
			if ignored <= shownFiles {
				lines = append(lines, o.Name+": not read: "+o.Ignored)
			}
		}
		if o.Resumed > 0 {
			lines = append(lines, o.Name+": resumed after "+impact.Counted(o.Resumed, "record"))
		}
		for _, warning := range o.Warnings {
			lines = append(lines, o.Name+": warning: "+warning)
		}
		lines = append(lines, lists.Map(o.Rejections, ingest.Rejection.String)...)
		unnamed += o.Rejected - int64(len(o.Rejections))
		if o.Error != "" {
			lines = append(lines, o.Name+": "+o.Error)
			// A file's unread rest is counted as a rejected record, and has just been named.
			if len(report.Sources) == 0 {
				unnamed--
			}
		}
	}
	if ignored > shownFiles {
		lines = append(lines, "and "+impact.Counted(ignored-shownFiles, "more file")+" not read; --format json names all")
	}
	if unnamed > 0 {
		lines = append(lines, "and "+impact.Counted(unnamed, "more rejected record"))
	}
	if report.NotCovered != "" {
		lines = append(lines, "--covers was not recorded: "+report.NotCovered)
	}
	return lines
}
