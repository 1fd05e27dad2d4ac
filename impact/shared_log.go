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

// sharedCounts is the split day of every activity, for one snapshot and one end of a window.
type sharedCounts struct {
	asked atomic.Int64
	once  sync.Once
	ids   map[uint64]bool
	count func(uint64) DayCount
	err   error
}

func (l sharedLog) SplitDay(ctx context.Context, activities []uint64, span Span) (func(uint64) DayCount, error) {
	bySpan, _ := ctx.Value(sharedCountsKey{}).(*sync.Map)
	if bySpan == nil {
		return l.Log.SplitDay(ctx, activities, span)
	}
	type key struct {
		g    *Graph
		span Span
	}
	entry, _ := bySpan.LoadOrStore(key{l.g, span}, &sharedCounts{})
	shared := entry.(*sharedCounts)
	if shared.asked.Add(1) > separateCounts {
		shared.once.Do(func() {
			shared.ids = l.g.splitActivities(span)
			shared.count, shared.err = l.Log.SplitDay(ctx, slices.Sorted(maps.Keys(shared.ids)), span)
		})
		if !slices.ContainsFunc(activities, func(id uint64) bool { return !shared.ids[id] }) {
			return shared.count, shared.err
		}
	}
	return l.Log.SplitDay(ctx, activities, span)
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
