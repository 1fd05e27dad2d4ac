package impact

import (
	"context"
	"iter"
	"slices"

	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Reason says why declared lineage does not account for a read.
type Reason string

// The reasons, as the API spells them.
const (
	UnknownPrincipal Reason = "UNKNOWN_PRINCIPAL"
	UnknownWorkload  Reason = "UNKNOWN_WORKLOAD"
	UndeclaredRead   Reason = "UNDECLARED_READ"
)

// ReasonFor takes whether a declared consumer used the same account in the window.
func ReasonFor(w *Workload, sharesAccount bool) Reason {
	switch {
	case w.Kind != lineage.KindReader:
		return UndeclaredRead
	case sharesAccount:
		return UnknownWorkload
	}
	return UnknownPrincipal
}

type UnobservedPrincipal struct {
	Principal *Principal
	Runs      int64
	LastSeen  Instant
	// Workloads are in order of importance.
	Workloads []*UnobservedWorkload
}

// UnobservedWorkload sums up one workload's unobserved reads under one principal.
type UnobservedWorkload struct {
	Principal *Principal
	Workload  *Workload
	Reason    Reason
	Runs      int64
	LastSeen  Instant
	Exports   bool
	Rhythm    rhythm.Rhythm
	Datasets  []*Dataset

	// Activities made the reads, before the window too where that is known.
	Activities []*Activity
}

// Service reports whether a program, and not a person at a keyboard, is likely behind it.
func (u *UnobservedWorkload) Service() bool {
	return u.Workload.Kind != lineage.KindReader || u.Workload.Built || (u.Principal.Service && !u.Workload.Personal)
}

// RhythmAt finds its rhythm from the reads before a time. A person who asks something else each day
// has none: only a statement that comes back counts.
func (u *UnobservedWorkload) RhythmAt(until Instant) rhythm.Rhythm {
	whole := rhythmOfRuns(u.Activities, until)
	// Month-end work is often edited from one close to the next.
	if whole.Recurs() && (u.Service() || (u.Workload.Named && !u.Workload.Personal) || whole.ClosesPeriods()) {
		return whole
	}
	found := rhythm.Rhythm{Kind: rhythm.OneOff, Last: whole.Last}
	statements := byStatement(u.Activities)
	for _, runs := range statements {
		if len(runs) == 1 && len(runs[0].Days) < 2 {
			continue
		}
		r := whole
		if len(statements) > 1 {
			r = rhythmOfRuns(runs, until)
		}
		if r.StandsOutFrom(whole) && (!found.Recurs() || r.Last+2*r.Cycle > found.Last+2*found.Cycle) {
			found = r
		}
	}
	return found
}

func rhythmOfRuns(activities []*Activity, until Instant) rhythm.Rhythm {
	var history rhythm.History
	for _, a := range activities {
		a.addDays(&history, until)
	}
	return history.Rhythm()
}

// byStatement puts together the activities that differ only in how they were sent, as under a name that is new in each run.
func byStatement(activities []*Activity) (statements [][]*Activity) {
	if len(activities) == 1 {
		return [][]*Activity{activities}
	}
	places := map[string]int{}
	for i, a := range activities {
		if place, known := places[a.SQL]; known && a.SQL != "" {
			statements[place] = append(statements[place], a)
		} else {
			places[a.SQL], statements = len(statements), append(statements, activities[i:i+1:i+1])
		}
	}
	return statements
}

// Unobserved lists the principals of a namespace, or of all, whose reads in the window
// declared lineage does not account for, excluded datasets aside. The most important come first.
func (g *Graph) Unobserved(ctx context.Context, namespace string, window Window) ([]*UnobservedPrincipal, error) {
	// An empty list would read as good news about a namespace with no logs.
	if _, err := g.LoggedWarehouse(namespace); err != nil && namespace != "" {
		return nil, err
	}
	namespace = g.NamespaceInUse(namespace)
	isWanted := func(a *Activity) bool { return namespace == "" || a.Principal.Namespace == namespace }
	counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
		for a := range g.loggedReads {
			if isWanted(a) {
				visit(a)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	set := unobservedSet{reasons: g.newReasons(counts)}
	var earlier []Read
	for a, r := range g.loggedReads {
		if !isWanted(a) || a.IsUpkeep() {
			continue
		}
		if t := counts.count(a); t.runs > 0 {
			set.add(a, r, r.included(), t)
		} else {
			earlier = append(earlier, Read{Activity: a, Reading: r, Last: t.last})
		}
	}
	for _, read := range earlier {
		if u := set.Get(principalWorkload{read.Principal, read.Workload}); u != nil && len(read.Undeclared(window.Span)) > 0 {
			u.Activities = append(u.Activities, read.Activity)
		}
	}
	return set.principals(window.Until), nil
}

// included has a bit for each of its tables that is not excluded.
func (r *Reading) included() (mask uint64) {
	for i, table := range r.Tables {
		if !table.Excluded {
			mask |= 1 << min(i, MaxTable)
		}
	}
	return mask
}

// visitWithPrincipals visits activities, and with each new principal the reads that decide its Reason.
func (g *Graph) visitWithPrincipals(activities []*Activity, seen map[*Principal]bool, visit func(*Activity)) {
	for _, a := range activities {
		visit(a)
		if len(g.attributed[a.Principal]) > 0 && !seen[a.Principal] {
			seen[a.Principal] = true
			for _, attributed := range g.attributed[a.Principal] {
				visit(attributed)
			}
		}
	}
}

type principalWorkload struct {
	*Principal
	*Workload
}

// reasons says why reads are unobserved. It remembers which accounts a declared consumer used in the window.
type reasons struct {
	g      *Graph
	counts *counter
	shared map[*Principal]bool
}

func (g *Graph) newReasons(counts *counter) reasons { return reasons{g, counts, map[*Principal]bool{}} }

func (r reasons) of(a *Activity) Reason {
	shared, known := r.shared[a.Principal]
	if !known && len(r.g.attributed[a.Principal]) > 0 {
		shared = slices.ContainsFunc(r.g.attributed[a.Principal], func(other *Activity) bool { return r.counts.count(other).runs > 0 })
		r.shared[a.Principal] = shared
	}
	return ReasonFor(a.Workload, shared)
}

// undeclared yields those of a reading's tables, with a bit in mask, that the workload did not declare when it last ran.
func (a *Activity) undeclared(r *Reading, mask uint64, last Instant) iter.Seq[*Dataset] {
	return func(yield func(*Dataset) bool) {
		for i, table := range r.Tables {
			if table.Upkeep || mask&(1<<min(i, MaxTable)) == 0 {
				continue
			}
			if until, declared := a.Workload.Declares[table.Dataset]; (!declared || until <= last) && !yield(table.Dataset) {
				return
			}
		}
	}
}

func (a *Activity) readsUndeclared(r *Reading, mask uint64, last Instant) bool {
	for range a.undeclared(r, mask, last) {
		return true
	}
	return false
}

type unobservedSet struct {
	lists.Ordered[principalWorkload, *UnobservedWorkload]
	reasons   reasons
	workloads slab[UnobservedWorkload]
}

// add counts an activity if its workload does not declare one of the reading's tables that have a bit in mask.
func (s *unobservedSet) add(a *Activity, r *Reading, mask uint64, t tally) {
	var u *UnobservedWorkload
	for d := range a.undeclared(r, mask, t.last) {
		if u == nil {
			u = s.entry(a)
		}
		u.Datasets = append(u.Datasets, d)
	}
	if u != nil {
		u.Runs += t.runs
		u.LastSeen = max(u.LastSeen, t.last)
		u.Exports = u.Exports || r.Exports || a.Exports
		u.Activities = append(u.Activities, a)
	}
}

func (s *unobservedSet) entry(a *Activity) *UnobservedWorkload {
	return s.Ensure(principalWorkload{a.Principal, a.Workload}, func() *UnobservedWorkload {
		u := s.workloads.new()
		u.Principal, u.Workload, u.Reason, u.LastSeen = a.Principal, a.Workload, s.reasons.of(a), Always
		return u
	})
}

// principals ranks each by its most important workload.
func (s *unobservedSet) principals(until Instant) []*UnobservedPrincipal {
	for _, u := range s.All {
		u.Rhythm = u.RhythmAt(until)
		u.Datasets = DistinctDatasets(u.Datasets)
	}
	SortUnobserved(s.All, func(u *UnobservedWorkload) *UnobservedWorkload { return u })
	var principals lists.Ordered[*Principal, *UnobservedPrincipal]
	for _, u := range s.All {
		p := principals.Ensure(u.Principal, func() *UnobservedPrincipal { return &UnobservedPrincipal{Principal: u.Principal, LastSeen: Always} })
		p.Runs, p.LastSeen, p.Workloads = p.Runs+u.Runs, max(p.LastSeen, u.LastSeen), append(p.Workloads, u)
	}
	return principals.All
}
