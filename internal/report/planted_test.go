package report_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

const plantedTables = 6

// company is a generated story, with what its report must say.
type company struct {
	random *rand.Rand
	// The logs run from New Year to the end of the week from monday, less a hole.
	monday, holeFrom, holeTo time.Time
	logs                     [2]strings.Builder
	// rhythms has each planted consumer's, or nothing where it has none to speak of.
	rhythms map[string]string
	// analysts made one-off queries in the week.
	analysts map[string]bool
}

func newCompany(seed uint64) *company {
	c := &company{random: rand.New(rand.NewPCG(seed, 5)), analysts: map[string]bool{}}
	c.monday = time.Date(2026, 7, 6+7*c.random.IntN(10), 0, 0, 0, 0, time.UTC)
	c.holeFrom = time.Date(2026, time.Month(4+c.random.IntN(3)), 2+c.random.IntN(8), 0, 0, 0, 0, time.UTC)
	c.holeTo = c.holeFrom.AddDate(0, 0, 4+c.random.IntN(13))
	for day := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); day.Before(c.monday.AddDate(0, 0, 7)); day = day.AddDate(0, 0, 1) {
		if day.Before(c.holeFrom) || !day.Before(c.holeTo) {
			c.live(day)
		}
	}
	c.rhythms = map[string]string{
		"BI / Metabase dashboard 81": "DAILY", "BI / Metabase question 8": "WEEKLY", "ETL": "", "CONTROLLER / Excel": "MONTHLY",
		"TAXES / vat": "QUARTERLY", "PARTNER / feed": "WEEKLY", "nightly.build": "DAILY", "SHOP / store route orders#show": "DAILY",
	}
	return c
}

func (c *company) live(day time.Time) {
	log := &c.logs[0]
	if day.After(c.holeFrom) {
		log = &c.logs[1]
	}
	run := func(who, sql string, args ...any) {
		at := day.Add(time.Duration(c.random.IntN(86400)) * time.Second)
		fmt.Fprintf(log, "%s %s | %s\n", at.Format("01-02T15:04:05"), who, fmt.Sprintf(sql, args...))
	}
	const metabase = `select a from mart.m0 -- {"client":"Metabase","%s":%d,"userId":%d}`
	const dbt = `create or replace table %s.m0 as select a, b from t0 /* {"app": "dbt", "target_name": %q, "node_id": "model.shop.m0"} */`
	runID, workday := fmt.Sprintf("%016x", c.random.Uint64()), day.Weekday() != time.Saturday && day.Weekday() != time.Sunday
	run("ETL", dbt, "mart", "prod")
	run(`ETL tag={"dag_id":"nightly","task_id":"build","run_id":"`+runID+`"}`, "select t1.a, t2.b from t1, t2")
	run("WATCH client=MonteCarlo", "select max(d) from t3")
	run("CATALOG role=SCANNER", "select * from t%d limit 5", c.random.IntN(plantedTables))
	run("SHOP", "select b from t3 where a = %d /*action='show',application='store',controller='orders',traceparent='00-%s-01'*/", day.YearDay(), runID)
	if day.Weekday() == time.Tuesday {
		run("PARTNER tag=feed_"+day.Format("20060102")+"_"+runID, "copy into 's3://out/%s' from (select a from t4)", runID)
		run("BI", metabase, "cardId", 8, 1)
	}
	if day.AddDate(0, 0, 1).Day() == 1 {
		run("CONTROLLER client=EXCEL.EXE", "select b from mart.m0")
		if day.Month()%3 == 0 {
			run("TAXES tag=vat_"+day.Format(time.DateOnly), "select sum(c) from t1")
		}
	}
	if day.Equal(c.monday.AddDate(0, 0, 2)) || c.random.IntN(40) == 0 {
		run("ETL", "select c from t%d", c.random.IntN(plantedTables-1))
	}
	if !workday {
		return
	}
	run("BI", metabase, "dashboardId", 8, c.random.IntN(30))
	run("BI", metabase, "dashboardId", 81, c.random.IntN(30))
	run("ENGINEER", dbt, "dbt_"+[]string{"dev", "ci"}[day.Day()%2], []string{"dev", "ci"}[day.Day()%2])
	for range 4 {
		analyst := c.random.IntN(40)
		run(fmt.Sprintf("ANALYST%d role=TEAM%d", analyst, analyst%3), "select a as x%d from t%d", c.random.IntN(30), c.random.IntN(plantedTables-1))
		if !day.Before(c.monday) {
			c.analysts[fmt.Sprint("ANALYST", analyst)] = true
		}
	}
}

func (c *company) story() string {
	ddl := ""
	for i := range plantedTables {
		ddl += fmt.Sprintf("create table shop.raw.t%d (a int, b int, c int, d int);\n", i)
	}
	return fmt.Sprintf(`-- config --
rules: [{role: SCANNER, upkeep: true}]
consumers: [{name: Board, kind: dashboard, url: "https://metabase.example.com/dashboard/8", reads: [{dataset: mart.m0}]}]
-- ddl --
%s-- events --
- {at: 01-01, job: model.shop.m0, inputs: [shop.raw.t0], outputs: [shop.mart.m0]}
- {at: 01-01, job: nightly.build, inputs: [shop.raw.t1]}
-- log covers=01-01..%s --
%s-- log covers=%s..%s --
%s`, ddl, c.holeFrom.Format("01-02"), &c.logs[0], c.holeTo.Format("01-02"), c.monday.AddDate(0, 0, 7).Format("01-02"), &c.logs[1])
}

func load(t *testing.T, text string) (*scenario.World, config.Estate) {
	story := scenario.Parse(t, text)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	return world, story.Config.Estate
}

func TestPlantedConsumersAreNamedAndNoOthers(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			c := newCompany(seed)
			world, _ := load(t, c.story())
			r := build(t, world.Graph(), report.Request{Window: weekOf(c.monday)})
			rhythms, analysts := map[string]string{}, map[string]bool{}
			for _, f := range r.Findings {
				name := f.Workload.Name
				if !f.Headline {
					analysts[name] = true
					continue
				}
				rhythms[name] = f.Rhythm
				if name == "ETL" {
					rhythms[name] = ""
				} else if f.State != "CONTINUING" {
					t.Errorf("%s is %s", name, f.State)
				}
			}
			if diff := cmp.Diff(c.rhythms, rhythms) + cmp.Diff(c.analysts, analysts); diff != "" {
				t.Errorf("headlines and one-offs (-planted +reported):\n%s", diff)
			}
			if len(r.SilentConsumers) > 0 || len(r.Teams) > 3 {
				t.Errorf("silent consumers %v, teams %v", r.SilentConsumers, r.Teams)
			}
		})
	}
}

// TestUnusedColumnsAgreeWithImpact lets the walk judge the one pass, with whole logs and with a hole.
func TestUnusedColumnsAgreeWithImpact(t *testing.T) {
	t.Parallel()
	c := newCompany(1)
	world, _ := load(t, c.story())
	g, verdicts := world.Graph(), map[string]bool{}
	for _, since := range []time.Time{c.holeFrom, c.holeTo} {
		window := weekOf(c.monday)
		window.Since = impact.At(since)
		unused, err := report.FindUnused(t.Context(), g, "", window, func(*impact.Dataset) bool { return true })
		if err != nil {
			t.Fatal(err)
		}
		for _, u := range unused {
			for _, name := range u.Columns {
				column, err := g.Column(u.Dataset+"."+name, u.Namespace)
				if err != nil {
					t.Fatal(err)
				}
				answer, err := g.Impact(t.Context(), impact.Place{Dataset: column.Dataset, Column: column}, window)
				verdicts[u.Verdict] = true
				if err != nil || string(answer.Verdict) != u.Verdict {
					t.Errorf("%s is listed as %s, and its impact says %s (%v)", column.FullName(), u.Verdict, answer.Verdict, err)
				}
			}
		}
	}
	if len(verdicts) != 2 {
		t.Errorf("the verdicts were only %v", verdicts)
	}
}

// lookalikes are readers that a pattern, a name or a careless quote would confuse.
const lookalikes = `-- ddl --
create table shop.raw.orders (id int, "mixed Case" int, "*" int, "null" int);
create table shop.raw."orders" (id int);
-- events --
- {at: 03-01, job: build, inputs: [shop.raw.orders], outputs: [shop.mart.b]}
-- log --
02-01 ETL | select id from "orders"
03-02 ETL | insert into mart.b select id from orders
03-02 ETL | select "mixed Case", "*", "null" from orders
03-02 ETL tag=export | select id from orders
03-02 ETL tag=export_20260302 | select id from orders
03-02 ETL tag=export_all | select id from orders
03-02 ETL tag=ETL | select id from orders
03-02 etl | select id from orders
03-02 E* | select id from orders
03-02 yes tag=}],{"a":#&*x\ | select id from orders
03-02 BI | select id from orders -- {"client":"Metabase","dashboardId":8}
03-02 OTHER_BI | select id from orders -- {"client":"Metabase","dashboardId":8}
03-02 BI | select * from orders -- {"client":"Metabase"}
`

func TestPastingASuggestionRemovesExactlyItsFinding(t *testing.T) {
	c := newCompany(2)
	for name, story := range map[string]string{"company": c.story(), "lookalikes": lookalikes} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			window := weekOf(map[string]time.Time{"company": c.monday, "lookalikes": time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)}[name])
			world, estate := load(t, story)
			after := func(pasted string) (*report.Report, map[string]int64) {
				consumers, err := configfile.ParseConsumers("pasted.yaml", []byte(pasted))
				if err != nil {
					t.Fatalf("%v in\n%s", err, pasted)
				}
				with := estate
				with.Consumers = slices.Concat(estate.Consumers, consumers)
				g, err := derive.New(world.Store, with, world.Pipeline.Tools).Build(t.Context())
				if err != nil || len(g.Faults) > 0 {
					t.Fatalf("%v %v after\n%s", err, g.Faults, pasted)
				}
				r, counts := build(t, g, report.Request{Window: window}), map[string]int64{}
				for _, f := range r.Findings {
					counts[f.ID] = f.QueryCount
				}
				return r, counts
			}
			before, counts := after("")
			all := ""
			for _, f := range before.Findings {
				want := maps.Clone(counts)
				delete(want, f.ID)
				if _, got := after(f.Declaration); !maps.Equal(got, want) {
					t.Errorf("after pasting\n%s(-want +got):\n%s", f.Declaration, cmp.Diff(want, got))
				}
				all += f.Declaration
			}
			if _, left := after(all); len(left) > 0 || len(counts) < 10 {
				t.Errorf("pasting all %d leaves %v", len(counts), left)
			}
		})
	}
}
