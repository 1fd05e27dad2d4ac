package derive_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/stages"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

// memory is a store's evidence, which can be given to the stages a record at a time far sooner than the store could.
// A record is a declaration, or one day of an activity.
type memory struct {
	t      *testing.T
	estate *tables.Estate
	logs   *evidence.Logs
	all    stages.News
	runs   []evidence.Run
	groups []lineage.RunGroup
	// given is what has arrived so far.
	given stages.News
}

func newMemory(t *testing.T, story *scenario.Story, world *scenario.World) *memory {
	m := &memory{t: t, estate: tables.NewEstate(story.Config.Estate), given: stages.News{Activities: map[keyed.Key]*evidence.Activity{}}}
	var err error
	m.logs, m.all, err = derive.New(world.Store, story.Config.Estate, world.Pipeline.Tools).Everything(t.Context())
	m.check(err)
	activities := slices.Collect(maps.Values(m.all.Activities))
	ids := lists.Map(activities, func(a *evidence.Activity) uint64 { return a.ID })
	runs, err := evidence.ReadRuns(t.Context(), world.Store, activities)
	m.check(err)
	groups, err := evidence.ReadRunGroups(t.Context(), world.Store, activities)
	m.check(err)
	m.runs, m.groups = runs.Of(ids), groups.Of(ids)
	return m
}

func (m *memory) check(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *memory) shows(wanted []uint64, since int64, activity uint64, at impact.Instant) bool {
	return int64(at) >= since && slices.Contains(wanted, activity) &&
		slices.ContainsFunc(m.given.Activities[keyed.Key(activity)].Days, func(d impact.DayCount) bool { return d.Earliest.Day() == at.Day() })
}

func (m *memory) EachRun(_ context.Context, activities []uint64, since int64, visit func(uint64, int64, bool)) error {
	tie := int32(-1)
	for _, run := range m.runs {
		if m.shows(activities, since, run.Activity, run.At) {
			visit(run.Activity, int64(run.At), run.Tie == tie)
			tie = run.Tie
		}
	}
	return nil
}

func (m *memory) EachRunGroup(_ context.Context, activities []uint64, since int64, visit func(lineage.RunGroup)) error {
	for _, group := range m.groups {
		if m.shows(activities, since, group.Activity, impact.Instant(group.First)) {
			visit(group)
		}
	}
	return nil
}

// records gives functions that each add one to what is given. A few days come, go and come again, as when a late record regroups them.
func (m *memory) records(random *rand.Rand) (records []func() stages.News) {
	for _, d := range m.all.Declarations {
		records = append(records, func() stages.News {
			m.given.Declarations = append(m.given.Declarations, d)
			return stages.News{Declarations: []*evidence.Declaration{d}}
		})
	}
	for _, key := range slices.Sorted(maps.Keys(m.all.Activities)) {
		whole := m.all.Activities[key]
		present := map[impact.DayCount]bool{}
		for _, day := range whole.Days {
			toggle := func() stages.News {
				present[day] = !present[day]
				a := new(*whole)
				if a.Days = lists.Filter(whole.Days, func(d impact.DayCount) bool { return present[d] }); a.Days == nil {
					a = nil
					delete(m.given.Activities, key)
				} else {
					m.given.Activities[key] = a
				}
				return stages.News{Activities: map[keyed.Key]*evidence.Activity{key: a}}
			}
			records = append(records, toggle)
			if random.IntN(6) == 0 {
				records = append(records, toggle, toggle)
			}
		}
	}
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	return records
}

// atOnce gives new stages that have had all that is given.
func (m *memory) atOnce() *stages.Stages {
	s := stages.New(m.estate, m)
	s.Logs.Shapes, s.Logs.Accesses, s.Logs.Sessions = m.logs.Shapes, m.logs.Accesses, m.logs.Sessions
	m.check(s.Update(m.t.Context(), m.given))
	return s
}

// checkOracle gives a world's records to the stages one at a time, shuffled. After each, the graph must equal one that is made
// from all the evidence at once, and the graph before must be as it was. Now and then it goes on from the former, as after a restart.
func checkOracle(t *testing.T, story *scenario.Story, world *scenario.World, random *rand.Rand) {
	m := newMemory(t, story, world)
	running := m.atOnce()
	before := running.Graph(0, nil)
	described := scenario.Describe(before)
	for i, record := range m.records(random) {
		news := record()
		if err := running.Update(t.Context(), news); errors.Is(err, tables.ErrRenamed) {
			running = m.atOnce()
		} else {
			m.check(err)
		}
		if now := scenario.Describe(before); !slices.Equal(described, now) {
			t.Fatalf("record %d changed the graph before it (-was +is):\n%s", i, cmp.Diff(described, now))
		}
		before = running.Graph(0, nil)
		described = scenario.Describe(before)
		fresh := m.atOnce()
		if want := scenario.Describe(fresh.Graph(0, nil)); !slices.Equal(want, described) {
			t.Fatalf("after record %d, %s (-at once +one at a time):\n%s", i, describeNews(news), cmp.Diff(want, described))
		}
		if random.IntN(40) == 0 {
			running = fresh
		}
	}
}

func describeNews(news stages.News) string {
	for _, a := range news.Activities {
		if a != nil {
			return fmt.Sprint(a.SQL.Text, a.Days)
		}
	}
	if news.Declarations == nil {
		return "the last day of an activity going"
	}
	return fmt.Sprintf("%+v", news.Declarations[0].Content)
}

// chains is an estate of some chains of models, each with a job, a logged build and a reader. Each has its own logins,
// since all of one login's activities are attributed together.
func chains(count int) string {
	var ddl, events, log strings.Builder
	for i := range count {
		fmt.Fprintf(&ddl, "create table shop.raw.t%d (id int, amount int, tax int);\n", i)
		fmt.Fprintf(&events, "- {at: 03-01, job: j%[1]d, inputs: [shop.raw.t%[1]d], outputs: [shop.mart.m%[1]d], columns: {total: [shop.raw.t%[1]d.amount]}}\n", i)
		fmt.Fprintf(&log, "03-02 ETL%[1]d | create or replace table shop.mart.m%[1]d as select amount as total from shop.raw.t%[1]d\n", i)
		fmt.Fprintf(&log, "03-02 BI%[1]d | select total from shop.mart.m%[1]d\n", i)
	}
	return "-- ddl --\n" + ddl.String() + "-- events --\n" + events.String() + "-- log --\n" + log.String()
}

func TestOneRecordRedoesAsManyKeysInALargerEstate(t *testing.T) {
	t.Parallel()
	later := []string{
		"-- events --\n- {at: 03-05, job: j1, inputs: [shop.raw.t1], outputs: [shop.mart.m1], columns: {total: [shop.raw.t1.amount]}}\n",
		"-- events --\n- {at: 03-06, job: j1, inputs: [shop.raw.t1], outputs: [shop.mart.m1], columns: {taxed: [shop.raw.t1.tax]}}\n",
		"-- events --\n- {at: 03-07, job: new, inputs: [shop.mart.m2], outputs: [shop.mart.new], columns: {total: [shop.mart.m2.total]}}\n",
		"-- log --\n03-08 BI3 | select total from shop.mart.m3\n",
		"-- log --\n03-09 ANN | select tax from shop.raw.t3\n",
		"-- log --\n03-10 ETL4 | alter table shop.raw.t4 add column fee int\n",
	}
	redone := func(size int) (counts []int64) {
		story := scenario.Parse(t, chains(size))
		world := scenario.NewWorld(t, story.Config)
		world.Load(story.Records)
		world.Graph()
		var all *stages.Stages
		builder, before := derive.New(world.Store, story.Config.Estate, world.Pipeline.Tools), int64(0)
		builder.Watch(func(s *stages.Stages, _ string) { all = s })
		for _, text := range slices.Concat([]string{""}, later) {
			world.Load(scenario.Parse(t, text).Records)
			if _, err := builder.Build(t.Context()); err != nil {
				t.Fatal(err)
			}
			var total int64
			eachResults(all, func(results reflect.Value) { total += results.FieldByName("redone").Int() })
			counts, before = append(counts, total-before), total
		}
		return counts
	}
	small, large := redone(10), redone(100)
	if large[0] < 9*small[0] || slices.Contains(small, 0) || !slices.Equal(small[1:], large[1:]) {
		t.Errorf("the first load and then each record redid %d keys in the small estate, and %d in the large", small, large)
	}
}
