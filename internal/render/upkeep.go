package render

import (
	"fmt"
	"time"

	"github.com/downwind-data/downwind/internal/store"
)

// summary is a view of one record: a few lines for people, and its fields by their JSON names for CSV.
func summary(value any, header, record []string, lines ...string) View {
	return View{
		value:    value,
		sections: func() []section { return []section{{lines: lines}} },
		records:  func() [][]string { return [][]string{header, record} },
	}
}

func mebibytes(bytes int64) string { return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20)) }

// Backup is the view of `backup` and `restore`. done says what was done with it.
func Backup(done string, m store.Manifest) View {
	return summary(m, []string{"storeFormat", "revision", "madeAt", "rows", "databaseBytes", "sha256"},
		[]string{fmt.Sprint(m.StoreFormat), fmt.Sprint(m.Revision), m.MadeAt.Format(time.RFC3339), fmt.Sprint(m.Rows), fmt.Sprint(m.DatabaseBytes), m.SHA256},
		done, fmt.Sprintf("It has the store as of %s: revision %d, %d rows, %s unpacked.",
			m.MadeAt.Format("2006-01-02 15:04 UTC"), m.Revision, m.Rows, mebibytes(m.DatabaseBytes)))
}

// Compaction is the view of `compact`.
func Compaction(e store.Expired, c store.Compacted) View {
	value := struct {
		Expired store.Expired `json:"expired"`
		store.Compacted
	}{e, c}
	return summary(value, []string{"expiredExecutions", "expiredDeclarations", "expiredReports", "bytesBefore", "bytesAfter"},
		[]string{fmt.Sprint(e.Executions), fmt.Sprint(e.Declarations), fmt.Sprint(e.Reports), fmt.Sprint(c.BytesBefore), fmt.Sprint(c.BytesAfter)},
		fmt.Sprintf("Expired records of executions: %d. Repeated declarations: %d. Reports: %d.", e.Executions, e.Declarations, e.Reports),
		fmt.Sprintf("The store took %s, and now takes %s.", mebibytes(c.BytesBefore), mebibytes(c.BytesAfter)))
}

// Build describes the running program.
type Build struct {
	Version string `json:"version"`
	// Commit is empty where the build did not record one.
	Commit      string `json:"commit"`
	StoreFormat int    `json:"storeFormat"`
	GoVersion   string `json:"goVersion"`
	Platform    string `json:"platform"`
}

// Version is the view of `version`.
func Version(b Build) View {
	details := fmt.Sprintf("store format %d, %s, %s", b.StoreFormat, b.GoVersion, b.Platform)
	if b.Commit != "" {
		details += fmt.Sprintf(", commit %.12s", b.Commit)
	}
	return summary(b, []string{"version", "commit", "storeFormat", "goVersion", "platform"},
		[]string{b.Version, b.Commit, fmt.Sprint(b.StoreFormat), b.GoVersion, b.Platform}, "downwind "+b.Version, details)
}
