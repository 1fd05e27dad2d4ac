package impact

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAnyPartIsSortedAsTheWholeWouldBe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 200 {
		values := random.Perm(size)
		start := random.IntN(size + 1)
		end := min(size, start+random.IntN(12))
		sortPart(values, start, end)
		for i := start; i < end; i++ {
			if values[i] != i {
				t.Fatalf("from %d to %d of %v", start, end, values)
			}
		}
		slices.Sort(values)
		if len(slices.Compact(values)) != size {
			t.Fatalf("some of %d values were lost", size)
		}
	}
}

func TestTheLayoutAgreesWithThePlaces(t *testing.T) {
	for _, columns := range []int{0, 4, 200} {
		g := randomGraph(rand.New(rand.NewPCG(1, 2)), 100, columns, 0, 0)
		nodes := newLayout(g)
		for n, place := range g.places {
			if g.datasets[nodes.dataset(Node(n))] != place.Dataset || nodes.isColumn(Node(n)) != (place.Column != nil) {
				t.Fatalf("node %d is not %s", n, place.FullName())
			}
		}
	}
}

func TestAHopFromAHubHasEveryEdgeBesideIt(t *testing.T) {
	g := randomGraph(rand.New(rand.NewPCG(1, 2)), 3, 2, 5000, 50)
	var parallel parallelEdges
	for i := range 5000 {
		e := &g.edges[i]
		want := slices.DeleteFunc(slices.Clone(g.upstream().of(e.To)), func(j int32) bool { return g.edges[j].From != e.From })
		got := slices.DeleteFunc(slices.Clone(parallel.candidates(g, e)), func(j int32) bool { return g.edges[j].To != e.To })
		if !slices.Equal(got, want) {
			t.Fatalf("beside edge %d are %v, want %v", i, got, want)
		}
	}
	if len(parallel.hubs) == 0 {
		t.Error("the graph has no hub")
	}
}

// naiveLineage relaxes every edge until nothing changes. It gives the depth of each node reached.
func naiveLineage(g *Graph, origin Node, direction Direction, at Instant, certainOnly bool) map[Node]int {
	depths := map[Node]int{origin: 0}
	for changed := true; changed; {
		changed = false
		step := func(from, to Node, length int) {
			depth, reached := depths[from]
			if old, known := depths[to]; reached && (!known || depth+length < old) {
				depths[to], changed = depth+length, true
			}
		}
		follow := func(e Edge, length int) { step(e.End(!direction), e.End(direction), length) }
		for _, e := range g.edges {
			if live, certain := g.State(&e, at); live && (certain || !certainOnly) && e.To < g.firstReading && e.Flags&RowsOnly == 0 {
				follow(e, 1)
			}
		}
		for _, d := range g.datasets {
			follow(Edge{From: d.Whole(), To: d.Any()}, 0)
			for _, c := range d.Columns {
				follow(Edge{From: d.Whole(), To: c.node}, 0)
				follow(Edge{From: c.node, To: d.Any()}, 0)
			}
		}
	}
	return depths
}

func TestLineageEqualsANaiveSearch(t *testing.T) {
	compared := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 5))
		g := randomGraph(random, 10, 4, 20+int(seed), 3)
		for _, basis := range g.bases[:5] {
			basis.Live = Spans{{Always, 110 * OneDay}, {130 * OneDay, Forever}}
			basis.Job = &Workload{Dormant: Spans{{135 * OneDay, []Instant{160 * OneDay, Forever}[random.IntN(2)]}}}
		}
		for _, origin := range g.places {
			if origin.Column == nil {
				continue
			}
			direction, maxDepth := Direction(random.IntN(2) == 0), random.IntN(4)
			window := Window{Span: Span{0, Instant(100+random.IntN(100)) * OneDay}}
			sure, all := naiveLineage(g, origin.Node(), direction, window.End(), true), naiveLineage(g, origin.Node(), direction, window.End(), false)
			want, beyond := []Relative{}, false
			for n, place := range g.places {
				depth, certain := sure[Node(n)]
				if certain = certain && (maxDepth == 0 || depth <= maxDepth); !certain {
					depth = all[Node(n)]
				}
				if maxDepth > 0 && depth > maxDepth {
					beyond = true
				} else if depth > 0 && place.Column != nil {
					want = append(want, Relative{place.Column, depth, certain})
				}
			}
			slices.SortStableFunc(want, func(a, b Relative) int { return a.Depth - b.Depth })
			got := g.Lineage(origin.Column, direction, maxDepth, window)
			cut := slices.ContainsFunc(got.Gaps, func(gap Gap) bool { return gap.Code == GapDepthLimit })
			if !slices.Equal(got.Relatives(), want) || cut != beyond {
				t.Fatalf("seed %d, from %s: %v, cut %v, want %v, cut %v", seed, origin.FullName(), got.Relatives(), cut, want, beyond)
			}
			compared += len(want)
		}
	}
	if compared < 1000 {
		t.Errorf("only %d relatives were compared", compared)
	}
}
