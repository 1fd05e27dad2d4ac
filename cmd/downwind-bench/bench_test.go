package main

import (
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/testkit/estate"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func execute(t *testing.T, arguments ...string) (string, error) {
	var out strings.Builder
	cmd := command()
	cmd.SetArgs(arguments)
	cmd.SetOut(&out)
	cmd.SetErr(io.Discard)
	err := cmd.ExecuteContext(t.Context())
	return out.String(), err
}

// The benchmarks check their own counts and totals. This checks that each runs, and says nothing of speed.
func TestEveryBenchmarkGivesAFigure(t *testing.T) {
	dir := t.TempDir()
	all, err := benchmarks()
	if err != nil {
		t.Fatal(err)
	}
	// The estates that grow come last and share one benchmark, so one of logs and one of manifests stand for all.
	only := "pooler,manifests"
	for _, benchmark := range all[:len(all)-len(estate.Growths)] {
		only += "," + benchmark.name
	}
	table, err := execute(t, "--scale", "0.002", "--duration", "100ms", "--dir", dir, "--only", only)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{
		`First load of ACCESS.*\d times: .*read_json. of both: \d`, `csvlog.*\d statements/s .*read_csv.: \d`, `warehouse, by a command.*\d times: `,
		`warehouse, into a server.*\d times: `,
		`Disk.*\d bytes: `, `Start to ready .*\d m?s \|  `, `random columns \|.* p99 \d.*p99 \d`, `while ingesting a log .*, p99 \d`, `weekly report.*\d findings`,
		`One more hour.*at worst \d`, `manifest of 200 models.*at worst \d`, `One event.*at worst \d`, `repeat runs .*at worst \d`, `1 run of 50.*at worst \d`,
		`of a hub .* 4 hubs`, `of the server, at any moment.*\d MB`, `of any command.*\d MB`, `on 99 queries of TPC-DS.*at worst \d`,
		`pooler.: first load.*\d times: `, `manifests.: one more run.*\d times: `,
	} {
		if !regexp.MustCompile(row).MatchString(table) {
			t.Errorf("no row matches %s in\n%s", row, table)
		}
	}
	var left []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	if got, want := strings.Join(left, " "), "estate.json postgres snowflake store"; got != want {
		t.Errorf("the folder holds %s, want %s", got, want)
	}
	if !strings.Contains(table, "PostgreSQL, same totals") {
		testenv.Missing(t, "PostgreSQL, for the hubs' baseline")
	}
}

func TestAFailureCostsOnlyItsOwnRows(t *testing.T) {
	failing, err := exec.LookPath("false")
	if err != nil {
		t.Fatal(err)
	}
	table, err := execute(t, "--scale", "0.002", "--binary", failing, "--only", "load,size,plain")
	want := "`load` |  | failed: downwind ingest: exit status 1 |  |\n| `size` |  | failed: the estate could not be loaded |  |\n| `plain` |  | failed: "
	if err == nil || !strings.Contains(table, want) {
		t.Errorf("got %v, and\n%s", err, table)
	}
}

func TestLong(t *testing.T) {
	table, err := execute(t, "long", "--scale", "0.002", "--total", "18000")
	if want := `(?s)Load 18,000 executions over 400 days.*\d bytes: .* [1-9][\d,]* records went`; err != nil || !regexp.MustCompile(want).MatchString(table) {
		t.Errorf("got %v, and\n%s", err, table)
	}
}

func TestRefusals(t *testing.T) {
	dir := t.TempDir()
	if _, err := execute(t, "generate", "--scale", "0.002", dir); err != nil {
		t.Fatal(err)
	}
	for want, arguments := range map[string][]string{
		"holds the estate of --scale 0.002": {"generate", "--scale", "0.003", dir},
		"the scale is 0":                    {"generate", "--scale", "0", t.TempDir()},
		`no benchmark "speed"`:              {"--only", "hub,speed"},
	} {
		if _, err := execute(t, arguments...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
