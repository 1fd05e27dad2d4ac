package store

import (
	"context"
	"fmt"
	"strings"
)

// Run is one execution of an activity. At is in microseconds from 1970, as are all times in this file.
type Run struct {
	Activity  uint64
	At        int64
	Reference string
}

// EachRun visits every execution of some activities, oldest first.
// tied is set when the log does not say whether it came after the one before.
func (s *Store) EachRun(ctx context.Context, activities []uint64, visit func(activity uint64, at int64, tied bool)) error {
	if len(activities) == 0 {
		return nil
	}
	var activity uint64
	var place, previous [2]int64
	return each(ctx, s.db, "SELECT activity, epoch_us(started), sequence FROM derived.log WHERE activity IN "+idSet+
		" ORDER BY started, sequence, reference, activity",
		[]any{activities}, []any{&activity, &place[0], &place[1]}, func() error {
			visit(activity, place[0], place == previous)
			previous = place
			return nil
		})
}

// NewestRuns gives up to limit executions of each activity before a time, newest first.
func (s *Store) NewestRuns(ctx context.Context, activities []uint64, before int64, limit int) ([]Run, error) {
	if len(activities) == 0 {
		return nil, nil
	}
	return collect(ctx, s.db, func(r *Run) []any { return []any{&r.Activity, &r.At, &r.Reference} }, `
		SELECT activity, epoch_us(started), reference FROM derived.log
		WHERE started < make_timestamp(?) AND activity IN `+idSet+`
		QUALIFY row_number() OVER (PARTITION BY activity ORDER BY started DESC, reference DESC) <= ?
		ORDER BY started DESC, reference DESC`, before, activities, limit)
}

// SplitDays counts the executions of some activities in each span, a span being part of one day.
// Each count has the span's day.
func (s *Store) SplitDays(ctx context.Context, activities []uint64, spans [][2]int64) ([]DayCount, error) {
	if len(activities) == 0 {
		return nil, nil
	}
	// One branch for each span lets DuckDB skip the row groups outside it.
	branches := make([]string, len(spans))
	for i, span := range spans {
		branches[i] = fmt.Sprintf(`
			SELECT min(started)::DATE - DATE '1970-01-01', activity, sum(runs)::BIGINT, epoch_us(min(started)), epoch_us(max(started))
			FROM derived.log
			WHERE started >= make_timestamp(%d) AND started < make_timestamp(%d) AND activity IN (FROM wanted)
			GROUP BY activity`, span[0], span[1])
	}
	return collect(ctx, s.db, dayFields, "WITH wanted AS "+idSet+strings.Join(branches, " UNION ALL "), activities)
}
