package impact

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"weak"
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
			if days := a.DaysIn(window); len(days) > 0 && (window.splits(days[0]) || window.splits(days[len(days)-1])) {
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
	for _, a := range Index(g, newDirectory).All {
		if a.Workload != nil {
			add(g.activities[a.Workload])
		} else {
			add(g.attributed[a.Principal])
		}
	}
	return ids
}

// SharedImpact is Impact for a question that may come again, as it does for each page of a cursor.
// The answer must not be changed.
func (g *Graph) SharedImpact(ctx context.Context, origin Place, window Window) (*Impact, error) {
	type question struct {
		origin Node
		window Window
	}
	return share(g, question{origin.Node(), window}, func() (*Impact, error) { return g.Impact(ctx, origin, window) })
}

// SharedUnobserved is the same for Unobserved.
func (g *Graph) SharedUnobserved(ctx context.Context, namespace string, window Window) ([]*UnobservedPrincipal, error) {
	type question struct {
		namespace string
		window    Window
	}
	answer, err := share(g, question{namespace, window}, func() (*[]*UnobservedPrincipal, error) {
		principals, err := g.Unobserved(ctx, namespace, window)
		return &principals, err
	})
	return *answer, err
}

// sharedAnswers holds a weak pointer for each question. An answer is found again until the garbage
// collector takes it, so sharing needs no memory of its own.
type sharedAnswers struct{ byQuestion sync.Map }

func share[T any](g *Graph, question any, work func() (*T, error)) (*T, error) {
	question = [2]any{g.Waiting, question}
	answers := &Index(g, func(*Graph) *sharedAnswers { return &sharedAnswers{} }).byQuestion
	if kept, ok := answers.Load(question); ok {
		if answer := kept.(weak.Pointer[T]).Value(); answer != nil {
			return answer, nil
		}
	}
	answer, err := work()
	if err == nil {
		kept := weak.Make(answer)
		answers.Store(question, kept)
		runtime.AddCleanup(answer, func(kept weak.Pointer[T]) { answers.CompareAndDelete(question, kept) }, kept)
	}
	return answer, err
}
