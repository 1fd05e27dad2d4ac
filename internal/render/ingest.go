package render

import (
	"fmt"

	"github.com/downwind-data/downwind/ingest"
)

// shownFiles is the most files that people are shown one by one. More are summed by kind.
const shownFiles = 30

// Report is the view of an ingest. Its items in CSV are the files or sources.
func Report(report *ingest.Report) View {
	return View{
		value:    report,
		sections: func() []section { return reportSections(report) },
		records: func() [][]string {
			records := [][]string{{"name", "kind", "read", "stored", "duplicate", "skipped", "rejected", "ignored", "error"}}
			for _, o := range report.Outcomes() {
				records = append(records, append(countCells(o.Name, o.Kind, o.Counts), o.Ignored, o.Error))
			}
			return records
		},
	}
}

func countCells(name, kind string, c ingest.Counts) []string {
	return []string{name, kind, number(c.Read), number(c.Stored), number(c.Duplicate), number(c.Skipped), number(c.Rejected)}
}

func reportSections(report *ingest.Report) []section {
	table := section{header: []string{"Input", "Kind", "Read", "Stored", "Duplicate", "Skipped", "Rejected"}}
	var kinds []string
	sums, files := map[string]*ingest.Counts{}, map[string]int{}
	for _, o := range report.Outcomes() {
		if o.Ignored != "" {
			continue
		}
		table.rows = append(table.rows, row{cells: countCells(o.Name, o.Kind, o.Counts)})
		if files[o.Kind]++; sums[o.Kind] == nil {
			kinds, sums[o.Kind] = append(kinds, o.Kind), &ingest.Counts{}
		}
		sums[o.Kind].Add(o.Counts)
	}
	if len(table.rows) > shownFiles && len(report.Sources) == 0 {
		table.rows = each(kinds, func(kind string) row { return row{cells: countCells(counted(files[kind], "file"), kind, *sums[kind])} })
	}
	total := section{lines: []string{fmt.Sprintf("Read %s: %d stored, %d duplicate, %d skipped, %d rejected.",
		counted(report.Read, "record"), report.Stored, report.Duplicate, report.Skipped, report.Rejected)}}
	if report.Executions > 0 {
		total.lines = append(total.lines, "The logs tell of "+counted(report.Executions, "execution")+".")
	}
	if report.Covered != nil {
		total.lines = append(total.lines, "They cover "+minute(report.Covered.From)+" to "+minute(report.Covered.To)+" UTC.")
	}
	if len(table.rows) == 0 {
		return []section{total}
	}
	return []section{table, total}
}

// Problems gives the lines that tell what an ingest passed over or could not read.
func Problems(report *ingest.Report) []string {
	var lines []string
	var ignored, unnamed int64
	for _, o := range report.Outcomes() {
		if o.Ignored != "" {
			if ignored++; ignored <= shownFiles {
				lines = append(lines, o.Name+": not read: "+o.Ignored)
			}
		}
		if o.Resumed > 0 {
			lines = append(lines, o.Name+": resumed after "+counted(o.Resumed, "record"))
		}
		for _, warning := range o.Warnings {
			lines = append(lines, o.Name+": warning: "+warning)
		}
		lines = append(lines, each(o.Rejections, ingest.Rejection.String)...)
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
		lines = append(lines, "and "+counted(ignored-shownFiles, "more file")+" not read; --format json names all")
	}
	if unnamed > 0 {
		lines = append(lines, "and "+counted(unnamed, "more rejected record"))
	}
	if report.NotCovered != "" {
		lines = append(lines, "--covers was not recorded: "+report.NotCovered)
	}
	return lines
}
