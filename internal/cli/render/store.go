package render

import (
	"fmt"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/report/layout"
	"github.com/downwind-data/downwind/internal/report/words"
	"github.com/downwind-data/downwind/internal/service"
	"github.com/downwind-data/downwind/internal/store"
)

// summary is a view of one record: a few lines for people, and its fields by their JSON names for CSV.
func summary(value any, header, record []string, lines ...string) layout.View {
	return layout.View{Value: value, Sections: only(layout.Section{Lines: lines}), Records: func() [][]string { return [][]string{header, record} }}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// Backup is the view of `backup` and `restore`. done says what was done with it.
func Backup(done string, m store.Manifest) layout.View {
	return summary(m, []string{"storeFormat", "revision", "madeAt", "rows", "databaseBytes", "sha256"},
		[]string{fmt.Sprint(m.StoreFormat), fmt.Sprint(m.Revision), m.MadeAt.Format(time.RFC3339), fmt.Sprint(m.Rows), fmt.Sprint(m.DatabaseBytes), m.SHA256},
		done, fmt.Sprintf("It has the store as of %s: revision %d, %d rows, %s unpacked.",
			m.MadeAt.Format("2006-01-02 15:04 UTC"), m.Revision, m.Rows, mebibytes(m.DatabaseBytes)))
}

func Compaction(e store.Expired, c store.Compacted) layout.View {
	value := struct {
		Expired store.Expired `json:"expired"`
		store.Compacted
	}{e, c}
	return summary(value, []string{"expiredExecutions", "expiredDeclarations", "expiredReports", "bytesBefore", "bytesAfter"},
		[]string{fmt.Sprint(e.Executions), fmt.Sprint(e.Declarations), fmt.Sprint(e.Reports), fmt.Sprint(c.BytesBefore), fmt.Sprint(c.BytesAfter)},
		fmt.Sprintf("Expired records of executions: %d. Repeated declarations: %d. Reports: %d.", e.Executions, e.Declarations, e.Reports),
		fmt.Sprintf("The store took %s, and now takes %s.", mebibytes(c.BytesBefore), mebibytes(c.BytesAfter)))
}

type Build struct {
	Version string `json:"version"`
	// Commit is empty where the build did not record one.
	Commit      string `json:"commit"`
	StoreFormat int    `json:"storeFormat"`
	GoVersion   string `json:"goVersion"`
	Platform    string `json:"platform"`
}

func Version(b Build) layout.View {
	details := fmt.Sprintf("store format %d, %s, %s", b.StoreFormat, b.GoVersion, b.Platform)
	if b.Commit != "" {
		details += fmt.Sprintf(", commit %.12s", b.Commit)
	}
	return summary(b, []string{"version", "commit", "storeFormat", "goVersion", "platform"},
		[]string{b.Version, b.Commit, fmt.Sprint(b.StoreFormat), b.GoVersion, b.Platform}, "downwind "+b.Version, details)
}

// Forgotten is the view of what `forget` deleted, or would. Its items in CSV are the kinds of record.
func Forgotten(f service.Forgotten) layout.View {
	return layout.View{
		Value:    f,
		Sections: only(forgottenSections(f)...),
		Records: layout.Records([]string{"kind", "count", "first", "last"}, f.Records, func(r store.Records) []string {
			return []string{r.Kind, words.Digits(r.Count), words.Optional(r.First, words.Instant), words.Optional(r.Last, words.Instant)}
		}),
	}
}

func forgottenSections(f service.Forgotten) []layout.Section {
	var spared []string
	for _, r := range f.Spared {
		spared = append(spared, fmt.Sprintf("Left: %s of the kind %s, where it is only named. To forget that kind, add --kind %[2]s.", impact.Counted(r.Count, "record"), r.Kind))
	}
	if len(f.Records) == 0 {
		return []layout.Section{{Lines: append([]string{"Nothing of " + f.Namespace + " matches. `downwind status` lists the namespaces and kinds."}, spared...)}}
	}
	heading, withdrawn, last := "Would forget, of ", "Coverage would be withdrawn", "Nothing was changed. To delete these for good, run this again with --yes."
	if f.Done {
		heading, withdrawn, last = "Forgot, of ", "Coverage is withdrawn", "Backups that were made before still hold them."
	}
	table := layout.Section{Heading: heading + f.Namespace, Header: []string{"Kind", "Records", "First", "Last"}}
	for _, r := range f.Records {
		table.Rows = append(table.Rows, layout.Row{Cells: []string{r.Kind, words.Digits(r.Count), words.Optional(r.First, words.Minute), words.Optional(r.Last, words.Minute)}})
	}
	var lines []string
	if f.Reports > 0 {
		lines = append(lines, "With them: "+impact.Counted(f.Reports, "kept report")+" that may show them.")
	}
	if f.Withdrawn != nil {
		lines = append(lines, withdrawn+openSpan(*f.Withdrawn)+".")
	}
	return []layout.Section{table, {Lines: append(append(lines, spared...), last)}}
}

func openSpan(s lineage.Span) (text string) {
	if s.From.After(lineage.AllTime.From) {
		text = " from " + words.Minute(s.From)
	}
	if s.To.Before(lineage.AllTime.To) {
		text += " until " + words.Minute(s.To)
	}
	if text == "" {
		return " for all time"
	}
	return text + " UTC"
}
