// Package usage compares what the logs show with what lineage declares, over one period and against those before it.
package usage

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Survey is every read up to a window's end. It does no work for single executions.
type Survey struct {
	graph  *impact.Graph
	window impact.Window
	reads  []impact.Read
	// covered is keyed by namespace.
	covered map[string]impact.Spans
}

func New(ctx context.Context, g *impact.Graph, window impact.Window) (*Survey, error) {
	reads, err := g.Reads(ctx, window.Span)
	s := &Survey{graph: g, window: window, reads: reads, covered: map[string]impact.Spans{}}
	for _, w := range g.Warehouses() {
		s.covered[w.Namespace] = w.Covered()
	}
	return s, err
}

// Baseline reports whether the logs show no read before the window, and so nothing to compare it with.
func (s *Survey) Baseline() bool {
	return !slices.ContainsFunc(s.reads, func(r impact.Read) bool { return r.Days[0].Earliest < s.window.Since })
}

func (s *Survey) DaysCovered(namespace string, span impact.Span) float64 {
	return impact.Spans{span}.Days() - s.covered[namespace].Missing(span).Days()
}

// Tally counts the reads in a window. Upkeep is counted apart from the others.
type Tally struct{ Runs, Accounted, Upkeep int64 }

func (t *Tally) add(r impact.Read, accounted bool) {
	if r.IsUpkeep() {
		t.Upkeep += r.Runs
		return
	}
	t.Runs += r.Runs
	if accounted {
		t.Accounted += r.Runs
	}
}

// Tally counts the statements that name a dataset that passes a test, and those of each such dataset.
func (s *Survey) Tally(wanted func(*impact.Dataset) bool) (Tally, map[*impact.Dataset]*Tally) {
	return TallyOf(s.reads, s.window.Span, wanted)
}

func TallyOf(reads []impact.Read, window impact.Span, wanted func(*impact.Dataset) bool) (all Tally, each map[*impact.Dataset]*Tally) {
	each = map[*impact.Dataset]*Tally{}
	for _, r := range reads {
		if r.Runs == 0 {
			continue
		}
		undeclared, counts, accounted := r.Undeclared(window), false, true
		for _, table := range r.Reading.Tables {
			if table.Upkeep || !wanted(table.Dataset) {
				continue
			}
			declared := !slices.Contains(undeclared, table.Dataset)
			lists.Ensure(&each, table.Dataset, func() *Tally { return &Tally{} }).add(r, declared)
			counts, accounted = true, accounted && declared
		}
		if counts {
			all.add(r, accounted)
		}
	}
	return all, each
}

// Account says how far one principal's reads could be told apart, upkeep aside.
type Account struct {
	Principal *impact.Principal
	Workloads int
	// Unresolved reads belong to no declared consumer, and to no dashboard, job or tag.
	Runs, Unresolved int64
	By               map[impact.Attribution]int64
	// Shared is set when several workloads, or a tool's users, are behind it.
	Shared bool
}

// Accounts lists the principals that read a wanted dataset in the window, those with most left unresolved first.
func (s *Survey) Accounts(wanted func(*impact.Dataset) bool) []*Account {
	var accounts lists.Ordered[*impact.Principal, *Account]
	seen := map[pair]bool{}
	for _, r := range s.reads {
		if r.Runs == 0 || r.IsUpkeep() || !slices.ContainsFunc(r.Reading.Tables, func(t impact.ReadTable) bool { return !t.Upkeep && wanted(t.Dataset) }) {
			continue
		}
		a := accounts.Ensure(r.Principal, func() *Account { return &Account{Principal: r.Principal, By: map[impact.Attribution]int64{}} })
		if key := (pair{r.Principal, r.Workload}); !seen[key] {
			seen[key] = true
			a.Workloads++
		}
		a.Runs += r.Runs
		a.By[r.Attribution] += r.Runs
		if r.Workload.Kind == lineage.KindReader && !r.Workload.Named {
			a.Unresolved += r.Runs
		}
		a.Shared = a.Shared || r.Workload.Personal || (a.Workloads > 1 && (r.Principal.Service || r.EndUser != ""))
	}
	slices.SortFunc(accounts.All, func(a, b *Account) int {
		return cmp.Or(cmp.Compare(b.Unresolved, a.Unresolved), cmp.Compare(b.Runs, a.Runs),
			strings.Compare(a.Principal.Name, b.Principal.Name), strings.Compare(a.Principal.Namespace, b.Principal.Namespace))
	})
	return accounts.All
}

type pair struct {
	principal *impact.Principal
	workload  *impact.Workload
}
