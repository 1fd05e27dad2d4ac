package derive

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/store"
)

// executionLog is the store as an impact.Log.
type executionLog struct{ store *store.Store }

func (l executionLog) SplitDays(ctx context.Context, activities []uint64, spans []impact.Span) (map[uint64][]impact.DayCount, error) {
	bounds := make([][2]int64, len(spans))
	for i, span := range spans {
		bounds[i] = [2]int64{int64(span.Since), int64(span.Until)}
	}
	counts, err := l.store.SplitDays(ctx, activities, bounds)
	byActivity := map[uint64][]impact.DayCount{}
	for _, count := range counts {
		byActivity[count.Activity] = append(byActivity[count.Activity], dayCount(count))
	}
	return byActivity, err
}

func (l executionLog) Newest(ctx context.Context, activities []uint64, before impact.Instant, limit int) (map[uint64][]impact.Sighting, error) {
	runs, err := l.store.NewestRuns(ctx, activities, int64(before), limit)
	byActivity := map[uint64][]impact.Sighting{}
	for _, run := range runs {
		byActivity[run.Activity] = append(byActivity[run.Activity], impact.Sighting{Reference: run.Reference, At: impact.Instant(run.At)})
	}
	return byActivity, err
}
