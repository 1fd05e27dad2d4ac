package derive

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/store"
)

type executionLog struct{ store *store.Store }

func (l executionLog) SplitDay(ctx context.Context, activities []uint64, span impact.Span) (func(uint64) impact.DayCount, error) {
	count, err := l.store.SplitDay(ctx, activities, storeSpan(span))
	return func(activity uint64) impact.DayCount { return dayCount(count(activity)) }, err
}

func (l executionLog) Newest(ctx context.Context, activities []uint64, during impact.Spans, limit int) (map[uint64][]impact.Sighting, error) {
	runs, err := l.store.NewestRuns(ctx, activities, lists.Map(during, storeSpan), limit)
	byActivity := map[uint64][]impact.Sighting{}
	for _, run := range runs {
		byActivity[run.Activity] = append(byActivity[run.Activity], impact.Sighting{Reference: run.Reference, At: impact.Instant(run.At)})
	}
	return byActivity, err
}

func storeSpan(s impact.Span) store.Span {
	return store.Span{Since: int64(s.Since), Until: int64(s.Until)}
}

func dayCount(d store.DayCount) impact.DayCount {
	return impact.DayCount{Runs: d.Runs, Earliest: impact.Instant(d.Earliest), Latest: impact.Instant(d.Latest)}
}
