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
		if slices.Sort(values); len(slices.Compact(values)) != size {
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
