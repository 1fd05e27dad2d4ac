//go:build unix

package judge

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// cpuTime counts every thread, so it includes the garbage collector and leaves out other programs.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkTPCDS goes from text to the lineage of all columns, with no cache. With SQLGLOT_PYTHON set to a Python
// that has sqlglot, it measures that on the same queries.
func BenchmarkTPCDS(b *testing.B) {
	e, queries := tpcds(b)
	catalog := e.catalog()
	peer := sqlglotRate(b, e.schema, queries)
	for _, d := range []*dialect.Dialect{dialect.DuckDB, dialect.Snowflake, dialect.Postgres} {
		b.Run(d.Name, func(b *testing.B) {
			b.ReportAllocs()
			start, done := cpuTime(b), 0
			for ; b.Loop(); done++ {
				if result := sql.Analyze(queries[done%len(queries)], d, analyzer.Session{}, catalog); result.Statements[0].Reads == nil {
					b.Fatalf("query %d reads nothing", done%len(queries)+1)
				}
			}
			rate := float64(done) / (cpuTime(b) - start).Seconds()
			if b.ReportMetric(rate, "statements/s"); peer > 0 {
				b.ReportMetric(peer, "sqlglot-statements/s")
				b.ReportMetric(rate/peer, "times-sqlglot")
			}
		})
	}
}

func sqlglotRate(b *testing.B, schema map[string][]string, queries []string) float64 {
	b.Helper()
	python := os.Getenv("SQLGLOT_PYTHON")
	if python == "" {
		return 0
	}
	input, err := json.Marshal(map[string]any{"schema": schema, "queries": queries})
	if err != nil {
		b.Fatal(err)
	}
	command := exec.CommandContext(b.Context(), python, "testdata/sqlglot_rate.py")
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		b.Fatal(err)
	}
	rate, err := strconv.ParseFloat(string(bytes.TrimSpace(output)), 64)
	if err != nil {
		b.Fatal(err)
	}
	return rate
}
