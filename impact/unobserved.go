package impact

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact/rhythm"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Reason says why declared lineage does not account for a read.
type Reason string

// The reasons, as the API spells them.
const (
	UnknownPrincipal Reason = "UNKNOWN_PRINCIPAL"
	UnknownWorkload  Reason = "UNKNOWN_WORKLOAD"
	UndeclaredRead   Reason = "UNDECLARED_READ"
)

// UnobservedPrincipal sums up one principal's unobserved reads.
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
	var all rhythm.History
	for _, a := range u.Activities {
		a.addDays(&all, until)
	}
	whole := all.Rhythm()
	// Month-end work is often edited from one close to the next.
	if whole.Recurs() && (u.Service() || (u.Workload.Named && !u.Workload.Personal) || whole.ClosesPeriods()) {
		return whole
	}
	found := rhythm.Rhythm{Kind: rhythm.OneOff, Last: whole.Last}
	for _, a := range u.Activities {
		if len(a.Days) < 2 {
			continue
		}
		var one rhythm.History
		a.addDays(&one, until)
		if r := one.Rhythm(); r.StandsOutFrom(whole) && (!found.Recurs() || r.Last+2*r.Cycle > found.Last+2*found.Cycle) {
			found = r
		}
	}
	return found
}

// Unobserved lists the principals of a namespace, or of all, whose reads in the window
// declared lineage does not account for. The most important come first.
func (g *Graph) Unobserved(ctx context.Context, namespace string, window Window) ([]*UnobservedPrincipal, error) {
	if err := g.checkLogged(namespace); err != nil {
		return nil, err
	}
	namespace = g.namespace(namespace)
	each := func(visit func(*Activity, *Reading)) {
		for _, r := range g.readings {
			for _, a := range r.Activities {
				if namespace == "" || a.Principal.Namespace == namespace {
					visit(a, r)
				}
			}
		}
	}
	counts, err := g.newCounter(ctx, window.Span, func(visit func(*Activity)) {
		each(func(a *Activity, _ *Reading) { visit(a) })
	})
	if err != nil {
		return nil, err
	}
	set := newUnobservedSet(counts)
	each(func(a *Activity, r *Reading) {
		if t := counts.count(a); t.runs > 0 && !a.Upkeep && !a.Workload.Upkeep {
			set.add(a, r, ^uint64(0), t)
		}
	})
	each(func(a *Activity, r *Reading) {
		if u := set.byWorkload[principalWorkload{a.Principal, a.Workload}]; u != nil && !a.Upkeep {
			if t := counts.count(a); t.runs == 0 && len(Read{Activity: a, Reading: r, Last: t.last}.Undeclared(window.Span)) > 0 {
				u.Activities = append(u.Activities, a)
			}
		}
	})
	return set.principals(), nil
}

// visitWithPrincipals visits activities, and with each new principal the reads that decide its Reason.
func visitWithPrincipals(activities []*Activity, seen map[*Principal]bool, visit func(*Activity)) {
	for _, a := range activities {
		visit(a)
		if len(a.Principal.Attributed) > 0 && !seen[a.Principal] {
			seen[a.Principal] = true
			for _, attributed := range a.Principal.Attributed {
				visit(attributed)
			}
		}
	}
}

type principalWorkload struct {
	*Principal
	*Workload
}

type unobservedSet struct {
	counts      *counter
	byPrincipal map[*Principal]*UnobservedPrincipal
	byWorkload  map[principalWorkload]*UnobservedWorkload
	// reasons is filled in by principals.
	reasons map[*Workload]Reason
}

func newUnobservedSet(counts *counter) *unobservedSet {
	return &unobservedSet{counts: counts, byPrincipal: map[*Principal]*UnobservedPrincipal{},
		byWorkload: map[principalWorkload]*UnobservedWorkload{}, reasons: map[*Workload]Reason{}}
}

// add counts an activity if its workload does not declare one of the reading's tables that have a bit in mask.
func (s *unobservedSet) add(a *Activity, r *Reading, mask uint64, t tally) {
	var u *UnobservedWorkload
	for i, table := range r.Tables {
		until, declared := a.Workload.Declares[table.Dataset]
		if table.Upkeep || mask&(1<<min(i, MaxTable)) == 0 || (declared && until > t.last) {
			continue
		}
		if u == nil {
			u = s.entry(a)
		}
		u.Datasets = append(u.Datasets, table.Dataset)
	}
	if u != nil {
		u.Runs += t.runs
		u.LastSeen = max(u.LastSeen, t.last)
		u.Exports = u.Exports || r.Exports || a.Exports
		u.Activities = append(u.Activities, a)
	}
}

func (s *unobservedSet) entry(a *Activity) *UnobservedWorkload {
	key := principalWorkload{a.Principal, a.Workload}
	if u := s.byWorkload[key]; u != nil {
		return u
	}
	p := s.byPrincipal[a.Principal]
	if p == nil {
		p = &UnobservedPrincipal{Principal: a.Principal, LastSeen: Always}
		s.byPrincipal[a.Principal] = p
	}
	u := &UnobservedWorkload{Principal: a.Principal, Workload: a.Workload, LastSeen: Always}
	s.byWorkload[key], p.Workloads = u, append(p.Workloads, u)
	return u
}

func (s *unobservedSet) principals() []*UnobservedPrincipal {
	ranks := make([]unobservedRank, 0, len(s.byPrincipal))
	for _, p := range s.byPrincipal {
		readerReason := UnknownPrincipal
		if slices.ContainsFunc(p.Principal.Attributed, func(a *Activity) bool { return s.counts.count(a).runs > 0 }) {
			readerReason = UnknownWorkload
		}
		for _, u := range p.Workloads {
			if u.Reason = UndeclaredRead; u.Workload.Kind == lineage.KindReader {
				u.Reason = readerReason
			}
			s.reasons[u.Workload] = u.Reason
			u.Rhythm = u.RhythmAt(s.counts.window.Until)
			slices.SortFunc(u.Datasets, func(a, b *Dataset) int { return cmp.Compare(a.node, b.node) })
			u.Datasets = slices.Compact(u.Datasets)
			p.Runs += u.Runs
			p.LastSeen = max(p.LastSeen, u.LastSeen)
		}
		slices.SortFunc(p.Workloads, CompareUnobserved)
		ranks = append(ranks, p.Workloads[0].rank())
	}
	slices.SortFunc(ranks, unobservedRank.compare)
	principals := make([]*UnobservedPrincipal, len(ranks))
	for i, rank := range ranks {
		principals[i] = s.byPrincipal[rank.Principal]
	}
	return principals
}
