package impact

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// separateCounts is how many questions about one window ask the log for themselves, before one query answers for all.
const separateCounts = 3

type sharedCountsKey struct{}

// ShareCounts makes the questions asked under a context share their queries of the log, so that
// the number of queries does not grow with the number of questions.
func ShareCounts(ctx context.Context) context.Context {
	if ctx.Value(sharedCountsKey{}) != nil {
		return ctx
	}
	return context.WithValue(ctx, sharedCountsKey{}, &sync.Map{})
}

// sharedLog is a Log that heeds ShareCounts.
type sharedLog struct {
	Log
	g *Graph
}

// sharedCounts is the split days of every activity, for one snapshot and window.
type sharedCounts struct {
	asked atomic.Int64
	once  sync.Once
	ids   map[uint64]bool
	days  map[uint64][]DayCount
	err   error
}

func (l sharedLog) SplitDays(ctx context.Context, activities []uint64, spans []Span) (map[uint64][]DayCount, error) {
	byWindow, _ := ctx.Value(sharedCountsKey{}).(*sync.Map)
	if byWindow == nil || len(spans) == 0 || len(spans) > 2 {
		return l.Log.SplitDays(ctx, activities, spans)
	}
	type key struct {
		g           *Graph
		first, last Span
	}
	k := key{l.g, spans[0], spans[len(spans)-1]}
	entry, _ := byWindow.LoadOrStore(k, &sharedCounts{})
	shared := entry.(*sharedCounts)
	if shared.asked.Add(1) > separateCounts {
		shared.once.Do(func() {
			shared.ids = l.g.splitActivities(Span{k.first.Since, k.last.Until})
			shared.days, shared.err = l.Log.SplitDays(ctx, slices.Sorted(maps.Keys(shared.ids)), spans)
		})
		if !slices.ContainsFunc(activities, func(id uint64) bool { return !shared.ids[id] }) {
			return shared.days, shared.err
		}
	}
	return l.Log.SplitDays(ctx, activities, spans)
}

// splitActivities gives the activities that ran on both sides of one of a window's ends, on that day.
func (g *Graph) splitActivities(window Span) map[uint64]bool {
	ids := map[uint64]bool{}
	add := func(activities []*Activity) {
		for _, a := range activities {
			if days := a.daysIn(window); len(days) > 0 && (window.splits(days[0]) || window.splits(days[len(days)-1])) {
				ids[a.ID] = true
			}
		}
	}
	for _, r := range g.readings {
		add(r.Activities)
	}
	for _, basis := range g.bases {
		add(basis.Activities)
	}
	for _, a := range Index(g, newDirectory).actors {
		if a.Workload != nil {
			add(a.Workload.Activities)
		} else {
			add(a.Principal.Attributed)
		}
	}
	return ids
}
