package derive

import (
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/store"
)

// executionLog is the store as an impact.Log.
type executionLog struct{ store *store.Store }

func (l executionLog) SplitDay(ctx context.Context, activities []uint64, span impact.Span) (func(uint64) impact.DayCount, error) {
	count, err := l.store.SplitDay(ctx, activities, storeSpan(span))
	return func(activity uint64) impact.DayCount { return dayCount(count(activity)) }, err
}

func (l executionLog) Newest(ctx context.Context, activities []uint64, during impact.Spans, limit int) (map[uint64][]impact.Sighting, error) {
	spans := make([]store.Span, len(during))
	for i, span := range during {
		spans[i] = storeSpan(span)
	}
	runs, err := l.store.NewestRuns(ctx, activities, spans, limit)
	byActivity := map[uint64][]impact.Sighting{}
	for _, run := range runs {
		byActivity[run.Activity] = append(byActivity[run.Activity], impact.Sighting{Reference: run.Reference, At: impact.Instant(run.At)})
	}
	return byActivity, err
}

func storeSpan(s impact.Span) store.Span {
	return store.Span{Since: int64(s.Since), Until: int64(s.Until)}
}

// noteLatest keeps the executions that are their activities' newest, which spares most questions a look at the log.
func (e *evidence) noteLatest(runs []store.Run) {
	for _, run := range runs {
		if r := e.records[run.Activity]; run.At >= r.latest.At {
			r.latest = run
		}
	}
}

func (r *record) lastReference() string {
	if impact.Instant(r.latest.At) != r.lastRun() {
		return ""
	}
	return r.latest.Reference
}
