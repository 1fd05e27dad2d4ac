package graph_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func loadShop(t *testing.T) (*scenario.Story, *scenario.World, *backend) {
	story := scenario.Read(t, "testdata/shop.txt")
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	return story, world, &backend{snapshots: []*impact.Graph{world.Graph()}}
}

func subjectsOf(g *impact.Graph) []impact.Subject {
	all := g.Actors()
	for _, d := range g.Datasets("") {
		all = append(all, impact.Subject{Place: impact.Place{Dataset: d}})
		for _, c := range d.Columns {
			all = append(all, impact.Subject{Place: impact.Place{Dataset: d, Column: c}})
		}
	}
	return all
}

// TestCatalogQueries is described at the top of its file.
func TestCatalogQueries(t *testing.T) {
	const path = "testdata/catalog_queries.txt"
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	_, _, b := loadShop(t)
	toIDs := []string{"MARCH", `window: {since: "2026-03-01T00:00:00Z", until: "2026-04-01T00:00:00Z"}`}
	toText := []string{`\"`, `"`, `":`, ": ", `"`, "", "[{", "[\n  {", "},{", "},\n  {", ",", ", "}
	for _, s := range subjectsOf(b.snapshots[0]) {
		name := "<" + s.FullName() + ">"
		if s.Principal != nil {
			name = "<@" + s.FullName() + ">"
		}
		toIDs, toText = append(toIDs, name, `"`+s.ID()+`"`), slices.Insert(toText, 0, `"`+s.ID()+`"`, name)
	}
	for i, section := range archive.Files {
		query, want, _ := strings.Cut(string(section.Data), "----\n")
		r := post(t, b, strings.NewReplacer(toIDs...).Replace(query), nil)
		got := strings.NewReplacer(toText...).Replace(string(r.Data)) + "\n"
		if len(r.Errors) > 0 {
			got = fmt.Sprintf("%s: %s\n", r.Errors[0].Extensions.Code, r.Errors[0].Message)
		}
		archive.Files[i].Data = []byte(query + "----\n" + got)
		if got != want && !testenv.Updating() {
			t.Errorf("%s:\ngot:\n%swant:\n%s", section.Name, got, want)
		}
	}
	if testenv.Updating() {
		if err := os.WriteFile(path, txtar.Format(archive), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestIDsSurviveIngestingAgainInAnotherOrder(t *testing.T) {
	story, _, first := loadShop(t)
	slices.Reverse(story.Records)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	world.Load(story.Records)
	second := &backend{snapshots: []*impact.Graph{world.Graph()}}
	kinds := map[string]bool{}
	for _, s := range subjectsOf(first.snapshots[0]) {
		const query = `query($id: ID!) { node(id: $id) { __typename id name } }`
		before, after := post(t, first, query, map[string]any{"id": s.ID()}), post(t, second, query, map[string]any{"id": s.ID()})
		if !strings.Contains(string(after.Data), s.ID()) || string(before.Data) != string(after.Data) {
			t.Errorf("%s: %s became %s %v", s.FullName(), before.Data, after.Data, after.Errors)
		}
		kinds[strings.Split(string(after.Data), ",")[0]] = true
	}
	if len(kinds) != 4 {
		t.Errorf("found only %v", kinds)
	}
}

// TestEveryCatalogListPages takes each list an item at a time, while newer evidence would change it.
func TestEveryCatalogListPages(t *testing.T) {
	_, world, b := loadShop(t)
	old := b.snapshots[0]
	world.Load(scenario.Parse(t, `-- log --
03-09 AARON | select amount from raw.orders join aaa.orders using (id)
03-09 BI tag=aaa | select a.amount from aaa.orders a, raw.orders o`).Records)
	newer := world.Graph()
	principals := map[string]string{}
	for _, s := range old.Actors() {
		if s.Principal != nil {
			principals[s.Principal.Name] = s.ID()
		}
	}
	const march = `window: {since: "2026-03-01T00:00:00Z", until: "2026-04-01T00:00:00Z"}`
	inImpact := func(list string) string {
		return `column(name: "raw.orders.amount") { impact(` + march + `) { ` + list + ` } }`
	}
	inPrincipal := func(list string) string {
		return `node(id: "` + principals["BI"] + `") { ... on Principal { ` + list + ` } }`
	}
	item, cursor := regexp.MustCompile(`"item":("[^"]*"|\{[^}]*\})`), regexp.MustCompile(`"hasNextPage":true,"endCursor":"([^"]+)"`)
	for _, list := range []string{
		`search(query: "orders", PAGE) { nodes { item: fullName } INFO }`,
		inImpact(`consumers(filter: {kinds: [READER]}, orderBy: NAME, PAGE) { nodes { item: entity { name } } INFO }`),
		inImpact(`consumerGroups(by: KIND, PAGE) { nodes { item: key } INFO }`),
		inImpact(`consumerGroups(by: KIND, filter: {kinds: [READER]}) { nodes { consumers(PAGE) { nodes { item: entity { name } } INFO } } }`),
		inPrincipal(`inputs(` + march + `, PAGE) { nodes { item: dataset { name } } INFO }`),
		inPrincipal(`workloads(` + march + `, PAGE) { nodes { item: name } INFO }`),
	} {
		ask := func(page string) string {
			r := post(t, b, "{"+strings.NewReplacer("PAGE", page, "INFO", "pageInfo { hasNextPage endCursor }").Replace(list)+"}", nil)
			if len(r.Errors) > 0 {
				t.Fatalf("%s: %v", list, r.Errors)
			}
			return string(r.Data)
		}
		b.snapshots = []*impact.Graph{old}
		want, page := item.FindAllString(ask("first: 100"), -1), ask("first: 1")
		b.snapshots = append(b.snapshots, newer)
		got := item.FindAllString(page, -1)
		for next := cursor.FindStringSubmatch(page); next != nil; next = cursor.FindStringSubmatch(page) {
			page = ask(`first: 1, after: "` + next[1] + `"`)
			got = append(got, item.FindAllString(page, -1)...)
		}
		if len(want) < 2 || !slices.Equal(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", list, got, want)
		}
	}

	first := post(t, b, "{"+inImpact(`consumers(first: 1, filter: {maxDepth: 2}) { pageInfo { hasNextPage endCursor } }`)+"}", nil)
	after := cursor.FindStringSubmatch(string(first.Data))[1]
	for _, other := range []string{"", "filter: {maxDepth: 3}", "filter: {minDepth: 2}", "filter: {maxDepth: 2}, orderBy: NAME"} {
		r := post(t, b, "{"+inImpact(`consumers(after: "`+after+`", `+other+`) { totalCount }`)+"}", nil)
		if len(r.Errors) != 1 || r.Errors[0].Extensions.Code != "BAD_INPUT" {
			t.Errorf("a cursor was taken with the arguments %q: %v", other, r.Errors)
		}
	}
}

// countingLog stands for the store. Each activity ran twice inside the window on a day that the window splits.
type countingLog struct {
	impact.Log
	queries atomic.Int64
}

func (l *countingLog) SplitDay(_ context.Context, activities []uint64, span impact.Span) (func(uint64) impact.DayCount, error) {
	l.queries.Add(1)
	days := map[uint64]impact.DayCount{}
	for _, id := range activities {
		days[id] = impact.DayCount{Runs: 2, Earliest: span.Since, Latest: span.Since + 1}
	}
	return func(id uint64) impact.DayCount { return days[id] }, nil
}

func (l *countingLog) Newest(context.Context, []uint64, impact.Spans, int) (map[uint64][]impact.Sighting, error) {
	l.queries.Add(1)
	return map[uint64][]impact.Sighting{}, nil
}

// hub is a table whose first column feeds each column of a second. Those are read by readers in turn.
func hub(log impact.Log, columns, readers int, day impact.DayCount) *impact.Graph {
	table := func(name string) *impact.Dataset {
		d := &impact.Dataset{Entity: impact.Entity{ID: name, Name: name, Kind: lineage.KindDataset}, Names: []impact.Name{{Text: name}}}
		for i := range columns {
			d.Columns = append(d.Columns, &impact.Column{Dataset: d, Name: fmt.Sprint("c", i), Key: fmt.Sprint("c", i)})
		}
		return d
	}
	source, wide := table("source"), table("wide")
	datasets := []*impact.Dataset{source, wide}
	impact.Number(datasets, 0)
	a := impact.Assemble(1, log, datasets, nil)
	for _, c := range wide.Columns {
		a.AddLineage(&impact.Basis{Live: impact.Spans{{Since: impact.Always, Until: impact.Forever}}},
			[]impact.Edge{{From: source.Columns[0].Node(), To: c.Node(), Uses: lineage.UseOutput}})
	}
	for i := range readers {
		name := fmt.Sprint("reader", i)
		w := &impact.Workload{Entity: impact.Entity{ID: name, Name: name, Kind: lineage.KindReader}}
		activity := &impact.Activity{ID: uint64(i), Workload: w, Principal: &impact.Principal{ID: "p" + name, Name: name}, Days: []impact.DayCount{day}}
		a.AddWorkload(w)
		a.AddAttributed(activity, true)
		a.AddReading(&impact.Reading{Activities: []*impact.Activity{activity}, Tables: []impact.ReadTable{{Dataset: wide}}},
			impact.Edge{From: wide.Columns[i%columns].Node(), Uses: lineage.UseOutput})
	}
	return a.Graph()
}

func TestTheStoreIsNotAskedForEachNode(t *testing.T) {
	const nodes, window = 200, `window: {since: "2026-03-01T12:00:00Z", until: "2026-04-01T00:00:00Z"}`
	noon := impact.At(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC))
	for query, most := range map[string]int64{
		`{ dataset(name: "wide") { columns { impact(W) { consumers { nodes { queryCount } } } } } }`:                           4,
		`{ dataset(name: "wide") { columnUsage(W) { queryCount } } }`:                                                          4,
		`{ subgraph(id: "source", maxNodes: 1000, maxNeighbors: 1000, W) { nodes { queryCount } } }`:                           1,
		`{ dataset(name: "wide") { impact(W) { consumers(first: 200) { nodes { queryCount path { evidence { sql } } } } } } }`: 2,
		`{ search(query: "reader", kinds: [PRINCIPAL], first: 200) { nodes { node { ... on Principal {
			inputs(W) { nodes { queryCount } } workloads(W) { totalCount } } } } } }`: 4,
	} {
		log := &countingLog{}
		b := &backend{snapshots: []*impact.Graph{hub(log, nodes, nodes, impact.DayCount{Runs: 5, Earliest: noon - 9, Latest: noon + 9})}}
		r := post(t, b, strings.ReplaceAll(query, "W", window), nil)
		if counted := strings.Count(string(r.Data), `"queryCount":2`); counted != nodes || len(r.Errors) > 0 {
			t.Errorf("%s: %d nodes have the store's count: %v", query, counted, r.Errors)
		}
		if asked := log.queries.Load(); asked > most {
			t.Errorf("%s: %d store queries, want at most %d", query, asked, most)
		}
	}
}

// BenchmarkCatalog asks whole requests about a column with 50,000 consumers, through 200 columns.
func BenchmarkCatalog(b *testing.B) {
	yesterday := impact.At(time.Now()) - impact.OneDay
	g := hub(nil, 200, 50_000, impact.DayCount{Runs: 1, Earliest: yesterday, Latest: yesterday})
	server := &backend{snapshots: []*impact.Graph{g}}
	id, _ := json.Marshal(g.Datasets("")[0].Columns[0].ID())
	for _, c := range []struct{ name, query string }{
		{"subgraph", `{ subgraph(id: ` + string(id) + `) { beyondDownstream nodes { node { name } hiddenDownstream } edges { from to } } }`},
		{"groups", `{ column(name: "source.c0") { impact { verdict consumerGroups(by: KIND) { nodes { key totalCount consumers(first: 20) { nodes { entity { name } } } } } } } }`},
		{"filter", `{ column(name: "source.c0") { impact { consumers(filter: {unobserved: true}, orderBy: NAME) { nodes { entity { name } } } } } }`},
		{"columnUsage", `{ dataset(name: "wide") { columnUsage { verdict certainConsumers } } }`},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if r := post(b, server, c.query, nil); len(r.Errors) > 0 {
					b.Fatal(r.Errors)
				}
			}
		})
	}
}
