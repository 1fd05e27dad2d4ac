package estate

import (
	"bufio"
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

var end = time.Date(2026, 3, 17, 0, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func written(t *testing.T, e *Estate) string {
	t.Helper()
	dir := t.TempDir()
	if err := e.Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestCounts(t *testing.T) {
	e := must(New(Options{Scale: 0.1, End: end}))
	edges, levels, executions := 0, 0, 0
	for range e.Edges() {
		edges++
	}
	for _, d := range e.Datasets {
		levels = max(levels, d.Level+1)
	}
	statements, principals := map[string]bool{}, map[string]bool{}
	for _, log := range []Log{e.Log(0, 40), e.Log(40, e.Days), e.log(e.postgresShapes(), e.ExecutionsIn(Postgres), 0, e.Days)} {
		for run := range log.runs {
			statements[run.sql], principals[run.principal] = true, true
			executions++
		}
	}
	got, want := []int{len(e.Datasets), levels, executions, len(statements), len(principals)}, []int{5000, 25, 1_000_000, 20_000, 500}
	if !slices.Equal(got, want) {
		t.Errorf("datasets, levels, executions, shapes and principals are %v, want %v", got, want)
	}
	if math.Abs(float64(len(e.Columns))/100_000-1) > 0.03 || math.Abs(float64(edges)/300_000-1) > 0.03 {
		t.Errorf("%d columns and %d edges", len(e.Columns), edges)
	}

	truth := e.Truth()
	for _, hub := range e.Hubs {
		if n := len(truth.Downstream(hub)); n < 10_000 {
			t.Errorf("the hub %s has only %d columns downstream", e.ColumnName(hub), n)
		}
	}
	var radii []int
	for column := 0; column < len(e.Columns); column += 97 {
		radii = append(radii, len(truth.Downstream(int32(column))))
	}
	slices.Sort(radii)
	if median, tail := radii[len(radii)/2], radii[len(radii)*99/100]; median > 10 || tail < 300 {
		t.Errorf("the median column has %d downstream, and the 99th percentile %d", median, tail)
	}
	cycles := 0
	for from, to := range e.Edges() {
		if from > to && slices.Contains(truth[to], from) {
			cycles++
		}
	}
	if cycles < 10 {
		t.Errorf("%d cycles", cycles)
	}
}

func TestSameOptionsSameBytes(t *testing.T) {
	options := Options{Scale: MinScale, End: end}
	first, second := written(t, must(New(options))), written(t, must(New(options)))
	options.Executions = 2
	busier := written(t, must(New(options)))
	for name, isLog := range map[string]bool{SnowflakeDDL: false, Events: false, PostgresDDL: false, QueryHistory: true, AccessHistory: true, CSVLog: true} {
		read := func(dir string) []byte { return must(os.ReadFile(filepath.Join(dir, name))) }
		if !bytes.Equal(read(first), read(second)) {
			t.Errorf("%s differs between two runs", name)
		}
		if changed := !bytes.Equal(read(first), read(busier)); changed != isLog {
			t.Errorf("with more executions, %s changed: %v", name, changed)
		}
	}
}

func TestAnswersAgreeWithTruth(t *testing.T) {
	e := must(New(Options{Scale: 0.004, End: end}))
	dir, world := written(t, e), scenario.NewWorld(t, &configfile.File{})
	for namespace, file := range map[string]string{Snowflake: SnowflakeDDL, Postgres: PostgresDDL} {
		report := world.LoadPaths(ingest.Request{Namespace: namespace}, filepath.Join(dir, filepath.Dir(file)))
		if got, want := int(report.Executions), e.ExecutionsIn(namespace); got != want {
			t.Errorf("%s has %d executions, want %d", namespace, got, want)
		}
	}
	g, truth := world.Graph(), e.Truth()
	if got := len(g.Datasets("")); got != len(e.Datasets) {
		t.Errorf("%d datasets, want %d", got, len(e.Datasets))
	}
	window := must(impact.NewWindow(nil, nil, end))
	for column := range int32(len(e.Columns)) {
		var got, want []string
		origin := must(g.Column(e.ColumnName(column), ""))
		for _, r := range g.Lineage(origin, impact.Downstream, 0, window).Relatives() {
			got = append(got, strings.ToLower(r.Column.FullName()))
		}
		for _, reached := range truth.Downstream(column) {
			want = append(want, e.ColumnName(reached))
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Fatalf("%s has %d columns downstream, want %d", e.ColumnName(column), len(got), len(want))
		}
	}
}

// BenchmarkHistories is what a streamed load pays for its input.
func BenchmarkHistories(b *testing.B) {
	e, err := New(Options{Scale: 0.02, Executions: 100, End: time.Date(2026, 9, 1, 0, 0, 0, 0, time.UTC)})
	if err != nil {
		b.Fatal(err)
	}
	log, w := e.Log(0, 1), bufio.NewWriter(io.Discard)
	for b.Loop() {
		log.WriteAccessHistory(w)
		log.WriteQueryHistory(w)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*log.Executions), "ns/execution")
}
