package impact

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/downwind-data/downwind/internal/lineage"
)

// RandomEstate adds to randomGraph what only the rule for consumers looks at: upkeep, exports, writes, views,
// declarations, and workloads that share statements and read before the window.
func RandomEstate(seed uint64) *Graph {
	random := rand.New(rand.NewPCG(seed, 8))
	g := randomGraph(random, 8, []int{4, 40}[seed%2], 5+int(seed), 40)
	rarely := func() bool { return random.IntN(7) == 0 }
	workloads := make([]*Workload, 12)
	for i := range workloads {
		workloads[i] = &Workload{Entity: Entity{ID: fmt.Sprint("w", i), Name: fmt.Sprint("w", i), Kind: lineage.KindReader, Upkeep: rarely()},
			Declares: map[*Dataset]Instant{g.datasets[random.IntN(8)]: Forever, g.datasets[random.IntN(8)]: 150 * OneDay}}
	}
	g.datasets[0].Upkeep = true
	for _, basis := range g.bases {
		basis.Upkeep = rarely()
	}
	for _, r := range g.readings {
		a := r.Activities[0]
		a.Workload, a.Upkeep, a.Exports, r.Exports = workloads[random.IntN(len(workloads))], rarely(), rarely(), rarely()
		a.Principal.ID, r.Tables[0].Upkeep = a.Principal.Name, rarely()
		switch random.IntN(5) {
		case 0:
			r.Activities, r.Consumer, r.Basis = nil, a.Workload, &Basis{Live: Spans{{Always, Forever}}}
		case 1:
			// A quarterly reader, which is still due at the window's end.
			a.Days = nil
			for day := Instant(-270); day < 100; day += 91 {
				a.Days = append(a.Days, DayCount{1, day * OneDay, day * OneDay})
			}
		}
	}
	for i := range g.edges {
		e := &g.edges[i]
		if r := g.ReadingAt(e.To); r != nil {
			e.Flags |= []Flags{0, 0, 0, Upkeep, Named}[random.IntN(5)]
			if rarely() {
				e.Uses = lineage.UseWrite
			} else if r.Consumer == nil && rarely() {
				e.Flags, e.Table = e.Flags|ThroughView, uint8(random.IntN(3))
			}
		}
	}
	return g
}

// CheckColumnUsage compares the summary of each column with its own impact, and counts the consumers.
func CheckColumnUsage(t *testing.T, g *Graph, window Window) (compared int) {
	t.Helper()
	for _, d := range g.datasets {
		all, err := g.ColumnUsage(t.Context(), d, window)
		if err != nil || len(all) != len(d.Columns) {
			t.Fatalf("%s: %d columns, %v", d.Name, len(all), err)
		}
		for i, got := range all {
			answer, err := g.Impact(t.Context(), Place{d, d.Columns[i]}, window)
			if err != nil {
				t.Fatal(err)
			}
			want := ColumnUsage{Column: d.Columns[i], Verdict: answer.Verdict, Reason: answer.Reason}
			want.Runs, want.LastRead = ownReads(t, g, d.Columns[i], window)
			for _, c := range answer.Consumers {
				want.add(c.Upkeep(), c.Certain(), c.Unobserved != "", c.Exports)
			}
			if got != want {
				t.Fatalf("%s:\n got %+v\nwant %+v", want.Column.FullName(), got, want)
			}
			compared += len(answer.Consumers)
		}
	}
	return compared
}

// ownReads counts the executions that certainly read a column itself, and gives the newest.
func ownReads(t *testing.T, g *Graph, c *Column, window Window) (runs int64, last Instant) {
	var nodes []Node
	for _, e := range g.edges {
		if (e.From == c.node || e.From == c.Dataset.Any()) && e.To >= g.firstReading && e.Flags&(Possible|Upkeep) == 0 &&
			e.Uses != lineage.UseWrite && !slices.Contains(nodes, e.To) {
			nodes = append(nodes, e.To)
		}
	}
	reads, _, err := g.readsAt(t.Context(), nodes, window.Span)
	if err != nil {
		t.Fatal(err)
	}
	last = Always
	for _, read := range reads {
		if !read.IsUpkeep() {
			runs, last = runs+read.Runs, max(last, read.Last)
		}
	}
	return runs, last
}

// RandomWindow is the one to ask about in a RandomEstate.
var RandomWindow = testWindow
