package impact

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/lineage"
)

// randomEstate adds to randomGraph what only the survey looks at: upkeep, exports, writes, views,
// declarations, and workloads that share statements and read before the window.
func randomEstate(seed uint64) *Graph {
	random := rand.New(rand.NewPCG(seed, 8))
	g := randomGraph(random, 8, []int{4, 40}[seed%2], 5+int(seed), 40)
	rarely := func() bool { return random.IntN(7) == 0 }
	workloads := make([]*Workload, 12)
	for i := range workloads {
		workloads[i] = &Workload{Entity: Entity{ID: fmt.Sprint("w", i), Name: fmt.Sprint("w", i), Kind: lineage.KindReader, Upkeep: rarely()},
			Declares: map[*Dataset]Instant{g.datasets[random.IntN(8)]: Forever, g.datasets[random.IntN(8)]: Forever}}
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
		if r := g.reading(e.To); r != nil {
			e.Flags |= []Flags{0, 0, 0, Upkeep, Named}[random.IntN(5)]
			if rarely() {
				e.Uses = lineage.UseWrite
			} else if r.Consumer == nil && rarely() {
				e.Flags, e.Table = e.Flags|Behind, uint8(random.IntN(3))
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
			want := ColumnUsage{Column: d.Columns[i], Verdict: answer.Verdict, Runs: got.Runs, LastRead: got.LastRead}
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

// CheckSubgraphs compares the subgraph of some places with their impact, and a cut one with a whole one.
func CheckSubgraphs(t *testing.T, g *Graph, window Window, every int) (compared int) {
	t.Helper()
	const unbounded = 1 << 20
	draw := func(origin Place, bounds Bounds) *Subgraph {
		sub, err := g.Subgraph(t.Context(), Subject{Place: origin}, bounds, window)
		if err != nil {
			t.Fatal(err)
		}
		return sub
	}
	for i := 0; i < len(g.places); i += every {
		origin := g.places[i]
		down := draw(origin, Bounds{Downstream: unbounded, Nodes: unbounded, Neighbors: unbounded})
		up := draw(origin, Bounds{Upstream: unbounded, Nodes: unbounded, Neighbors: unbounded})
		if down.BeyondDownstream+up.BeyondUpstream != 0 || slices.ContainsFunc(slices.Concat(down.Vertices[1:], up.Vertices[1:]),
			func(v *Vertex) bool { return v.HiddenUpstream+v.HiddenDownstream > 0 }) {
			t.Fatalf("%s: a subgraph with no bounds is cut", origin.FullName())
		}
		compared += checkAgainstImpact(t, g, down, window)

		cut := draw(origin, Bounds{Upstream: 2, Downstream: 2, Nodes: 5, Neighbors: 2})
		for _, side := range []struct {
			whole  *Subgraph
			beyond int
		}{{down, cut.BeyondDownstream}, {up, cut.BeyondUpstream}} {
			left := slices.DeleteFunc(slices.Clone(side.whole.Vertices), func(v *Vertex) bool {
				return slices.ContainsFunc(cut.Vertices, func(shown *Vertex) bool { return shown.Subject == v.Subject })
			})
			if len(left) != side.beyond {
				t.Fatalf("%s: %d are left out, and it says %d", origin.FullName(), len(left), side.beyond)
			}
		}
		marked := slices.ContainsFunc(cut.Vertices, func(v *Vertex) bool { return v.HiddenUpstream+v.HiddenDownstream > 0 })
		if len(cut.Vertices) > 6 || marked != (cut.BeyondDownstream+cut.BeyondUpstream > 0) {
			t.Fatalf("%s: %d vertices, %d and %d beyond, cut marked: %t", origin.FullName(), len(cut.Vertices), cut.BeyondUpstream, cut.BeyondDownstream, marked)
		}
	}
	return compared
}

func checkAgainstImpact(t *testing.T, g *Graph, down *Subgraph, window Window) int {
	t.Helper()
	origin := down.Vertices[0].Place
	answer, err := g.Impact(t.Context(), origin, window)
	if err != nil {
		t.Fatal(err)
	}
	want, got := map[string]bool{}, map[string]bool{}
	for _, c := range answer.Consumers {
		if origin.Column != nil || c.Dataset != origin.Dataset {
			want[c.Entity().ID] = true
		}
	}
	for _, v := range down.Vertices[1:] {
		if v.Consumer == nil || !slices.ContainsFunc(down.Arcs, func(a *Arc) bool { return a.To == v.Subject }) {
			t.Fatalf("from %s, %s is no consumer, or nothing leads to it", origin.FullName(), v.FullName())
		}
		got[v.Consumer.Entity().ID] = true
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("from %s (-impact +subgraph):\n%s", origin.FullName(), diff)
	}
	return len(want)
}

func TestSummariesAgreeWithImpactOnRandomGraphs(t *testing.T) {
	var summed, drawn int
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := randomEstate(seed)
			summed += CheckColumnUsage(t, g, testWindow)
			drawn += CheckSubgraphs(t, g, testWindow, 7)
		})
	}
	if summed < 20_000 || drawn < 3000 {
		t.Errorf("only %d and %d consumers were compared", summed, drawn)
	}
}

func TestUpstreamMirrorsDownstream(t *testing.T) {
	compared := 0
	for seed := range uint64(20) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 5)), 8, 3, 10+int(seed), 0)
		// reached gives the columns in a region, which has all those of a dataset that is in it whole.
		reached := func(r *region, err error) func(*Column) bool {
			if err != nil {
				t.Fatal(err)
			}
			return func(c *Column) bool { return r.paths[Subject{Place: Place{c.Dataset, c}}] != 0 || r.whole[c.Dataset] }
		}
		columns := slices.DeleteFunc(slices.Clone(g.places), func(p Place) bool { return p.Column == nil })
		for _, a := range columns {
			down := reached(g.downstreamOf(t.Context(), Subject{Place: a}, testWindow))
			for _, b := range columns {
				if up := reached(g.upstreamOf(t.Context(), Subject{Place: b}, testWindow)); a != b && down(b.Column) != up(a.Column) {
					t.Fatalf("seed %d: %s and %s disagree", seed, a.FullName(), b.FullName())
				} else if down(b.Column) {
					compared++
				}
			}
		}
	}
	if compared < 200 {
		t.Errorf("only %d pairs were related", compared)
	}
}
