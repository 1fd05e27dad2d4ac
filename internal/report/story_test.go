package report_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func build(t testing.TB, g *impact.Graph, request report.Request) *report.Report {
	t.Helper()
	request.Zone = time.UTC
	r, err := report.Build(t.Context(), g, request)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// TestStories adds these questions, which take since, until and owner:
//
//	report          the summary, the findings and the rest, in brief
//	suggestions     each finding's declaration and exposure
//	weeks           each finding's state in each week, or a dot
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			story := scenario.Read(t, path)
			world := scenario.NewWorld(t, story.Config)
			world.Load(story.Records)
			g := world.Graph()
			story.Check(t, func(q *scenario.Question) string {
				request := report.Request{Window: q.Window(), Owner: q.Options["owner"], Upkeep: slices.Contains(q.Words, "upkeep")}
				switch q.Words[0] {
				case "report":
					return brief(build(t, g, request))
				case "suggestions":
					return suggestions(build(t, g, request))
				case "weeks":
					return weeks(t, g, request.Window)
				}
				return scenario.Answer(g, q)
			})
		})
	}
}

func brief(r *report.Report) string {
	var out strings.Builder
	fmt.Fprintln(&out, strings.Join(r.Summary, "\n"))
	for _, f := range slices.Concat(r.Findings, r.Upkeep) {
		fmt.Fprintf(&out, "%s %s: %s by %s x%d %s headline=%t ask %s", f.State, f.Workload.Name, f.Reason, f.Attribution, f.QueryCount, f.Rhythm, f.Headline, f.Ask[0].Name)
		if f.NextExpected != nil {
			fmt.Fprint(&out, f.NextExpected.Format(", next 01-02"))
		}
		fmt.Fprintln(&out)
	}
	for _, team := range r.Teams {
		fmt.Fprintf(&out, "team %s: %d people x%d\n", *cmp.Or(team.Name, new("unknown")), team.People, team.QueryCount)
	}
	for _, a := range r.Accounts {
		fmt.Fprintf(&out, "account %s: %d of %d unresolved %v\n", a.Principal.Name, a.UnresolvedQueryCount, a.QueryCount, a.Attributions)
	}
	for _, s := range r.SilentConsumers {
		fmt.Fprintf(&out, "silent %s: %s until %s, %.0f days covered\n", s.Workload.Name, s.Rhythm, s.LastSeen.Format("01-02"), s.DaysCovered)
	}
	for _, u := range r.UnusedColumns {
		fmt.Fprintf(&out, "unused %s %v: %.0f days covered\n", u.Dataset, u.Columns, u.DaysCovered)
	}
	for _, f := range r.FetchedColumns {
		fmt.Fprintf(&out, "only fetched %s %v: by %v\n", f.Dataset, f.Columns, f.By)
	}
	for _, gap := range r.Coverage.Gaps {
		fmt.Fprint(&out, "gap ", gap.Code)
		if gap.Code == string(impact.GapDeclaration) || gap.Code == string(impact.GapUnmatched) {
			fmt.Fprint(&out, ": ", gap.Message)
		}
		fmt.Fprintln(&out)
	}
	return out.String()
}

func suggestions(r *report.Report) (text string) {
	for _, f := range r.Findings {
		text += f.Declaration
		if f.Exposure != nil {
			text += "or\n" + *f.Exposure
		}
	}
	return text
}

func weeks(t *testing.T, g *impact.Graph, window impact.Window) string {
	const week = 7 * impact.OneDay
	states := map[string][]byte{}
	for since := window.Since; since < window.Until; since += week {
		for _, f := range build(t, g, report.Request{Window: impact.Window{Span: impact.Span{Since: since, Until: since + week}, Now: window.Now}}).Findings {
			if states[f.Workload.Name] == nil {
				states[f.Workload.Name] = slices.Repeat([]byte{'.'}, int((window.Until-window.Since)/week))
			}
			states[f.Workload.Name][(since-window.Since)/week] = f.State[0]
		}
	}
	var lines []string
	for name, letters := range states {
		lines = append(lines, fmt.Sprintf("%-9s %s\n", name, letters))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// TestToolExports loads the exports before the log, and after a snapshot of it.
func TestToolExports(t *testing.T) {
	t.Parallel()
	dir := testenv.Sample(t, "toolexport")
	log := []string{filepath.Join(dir, "queries.csv")}
	exports := []string{filepath.Join(dir, "looker-history.csv"), filepath.Join(dir, "metabase-executions.csv"), filepath.Join(dir, "tableau-metadata.json")}
	answer := func(config *configfile.File, steps ...[]string) (text string) {
		world := scenario.NewWorld(t, config)
		for _, paths := range steps {
			world.LoadPaths(ingest.Request{Namespace: "trino://trino:8080"}, paths...)
			text = brief(build(t, world.Graph(), report.Request{Window: weekOf(time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC))}))
		}
		return text
	}
	named := answer(&configfile.File{}, exports, log)
	if late := answer(&configfile.File{}, log, exports); late != named {
		t.Errorf("with the exports first:\n%s\nwith them last:\n%s", named, late)
	}
	declared := scenario.Parse(t, `-- config --
consumers:
  - {name: a, url: "https://looker.example.com/dashboards/1204", reads: [{dataset: orders}]}
  - {name: b, url: "https://tableau.example.com/#/site/acme/views/Stores/Overview?:iid=1", reads: [{dataset: orders}]}
  - {name: c, match: [{tool: metabase, id: dashboard 8}], reads: [{dataset: orders}]}
`).Config
	testenv.Golden(t, "testdata/exports.golden", named+"\nWith three of them declared:\n"+answer(declared, log, exports))
}

func weekOf(monday time.Time) impact.Window {
	return impact.Window{Span: impact.Span{Since: impact.At(monday), Until: impact.At(monday.AddDate(0, 0, 7))}, Now: impact.At(scenario.Now)}
}
