package impact

import (
	"math/rand/v2"
	"runtime"
	"testing"
	"weak"
)

func TestAnAnswerIsSharedOnlyForItsOwnQuestionAndIsNotKeptAlive(t *testing.T) {
	g := randomGraph(rand.New(rand.NewPCG(1, 2)), 10, 4, 30, 10)
	ask := func(d *Dataset, window Window) *Impact {
		answer, err := g.SharedImpact(t.Context(), Place{Dataset: d}, window)
		if err != nil || answer.Origin.Dataset != d || answer.Window != window {
			t.Fatalf("asked about %s, and got %+v: %v", d.Name, answer, err)
		}
		return answer
	}
	later := testWindow
	later.Now++
	first := ask(g.datasets[0], testWindow)
	ask(g.datasets[1], testWindow)
	ask(g.datasets[0], later)
	if ask(g.datasets[0], testWindow) != first {
		t.Error("the answer was worked out again")
	}
	kept := weak.Make(first)
	runtime.GC()
	if kept.Value() != nil {
		t.Error("the graph keeps an answer alive")
	}
	ask(g.datasets[0], testWindow)
}
