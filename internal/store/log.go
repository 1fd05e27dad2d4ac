package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Run is one execution of an activity. At is in microseconds from 1970, as are all times in this file.
type Run struct {
	Activity  uint64
	At        int64
	Reference string
}

// Span is the time from Since, inclusive, to Until, exclusive.
type Span struct{ Since, Until int64 }

// condition selects the log's rows. DuckDB skips the row groups outside it, as the log is in order of time.
func (s Span) condition() string {
	return fmt.Sprintf("started >= make_timestamp(%d) AND started < make_timestamp(%d)", s.Since, s.Until)
}

func startedSince(since int64) string { return fmt.Sprintf("started >= make_timestamp(%d)", since) }

// logOf is the log of the activities whose ids are the query's first argument.
func logOf(log string) string {
	return log + " JOIN (SELECT number, id FROM derived.activities WHERE id IN " + idSet + ") ON number = activity"
}

func runFields(r *Run) []any { return []any{&r.Activity, &r.At, &r.Reference} }

// EachRun visits every execution of some activities from a time on, oldest first.
// tied is set when the log does not say whether it came after the one before.
func (s *Store) EachRun(ctx context.Context, activities []uint64, since int64, visit func(activity uint64, at int64, tied bool)) error {
	if len(activities) == 0 {
		return nil
	}
	var activity uint64
	var place, previous [2]int64
	return each(ctx, &s.db, "SELECT id, epoch_us(started), sequence FROM "+logOf("derived.log")+" WHERE "+startedSince(since)+
		" ORDER BY started, sequence, reference, id",
		[]any{activities}, []any{&activity, &place[0], &place[1]}, func() {
			visit(activity, place[0], place == previous)
			previous = place
		})
}

// Each span is a scan of its own, which costs as much to start as rowsPerScan do to read.
const (
	maxScans    = 128
	rowsPerScan = 60_000
)

// NewestRuns gives up to limit executions of each activity, newest first. The spans, in order and apart,
// say where to look. It may look between them too.
func (s *Store) NewestRuns(ctx context.Context, activities []uint64, spans []Span, limit int) ([]Run, error) {
	if len(activities) == 0 || len(spans) == 0 {
		return nil, nil
	}
	if len(spans) > 1 {
		var rows, length int64
		err := s.db.QueryRowContext(ctx, "SELECT count(*), coalesce(epoch_us(max(started)) - epoch_us(min(started)), 0) FROM derived.log").Scan(&rows, &length)
		if err != nil {
			return nil, err
		}
		spans = joinNearest(spans, length/max(1, rows/rowsPerScan), maxScans)
	}
	scans := lists.Map(spans, func(span Span) string {
		return "SELECT activity, started, reference FROM derived.log WHERE " + span.condition()
	})
	return collect(ctx, &s.db, runFields, `
		SELECT id, epoch_us(started), reference FROM `+logOf("("+strings.Join(scans, " UNION ALL ")+")")+`
		QUALIFY row_number() OVER (PARTITION BY activity ORDER BY started DESC, reference DESC) <= ?
		ORDER BY started DESC, reference DESC`, activities, limit)
}

// joinNearest closes the short gaps between spans, and then the shortest until there are no more than most.
func joinNearest(spans []Span, shortestGap int64, most int) []Span {
	starts := make([]int, len(spans)-1)
	for i := range starts {
		starts[i] = i + 1
	}
	gapBefore := func(i int) int64 { return spans[i].Since - spans[i-1].Until }
	starts = slices.DeleteFunc(starts, func(i int) bool { return gapBefore(i) < shortestGap })
	slices.SortFunc(starts, func(a, b int) int { return cmp.Compare(gapBefore(b), gapBefore(a)) })
	starts = append(starts[:min(len(starts), most-1)], 0, len(spans))
	slices.Sort(starts)
	joined := make([]Span, len(starts)-1)
	for i := range joined {
		joined[i] = Span{spans[starts[i]].Since, spans[starts[i+1]-1].Until}
	}
	return joined
}

// EachRunGroup visits the run groups of some activities from a time on, oldest first.
func (s *Store) EachRunGroup(ctx context.Context, activities []uint64, since int64, visit func(lineage.RunGroup)) error {
	if len(activities) == 0 {
		return nil
	}
	var group lineage.RunGroup
	return each(ctx, &s.db, `
		SELECT id, literals, epoch_us(min(started)) AS first, epoch_us(max(started)), sum(runs)::BIGINT,
			arg_min(reference, (started, reference)) AS earliest
		FROM `+logOf("derived.log")+` WHERE `+startedSince(since)+`
		GROUP BY id, literals, date_trunc('hour', started) ORDER BY first, min(sequence), earliest, id`,
		[]any{activities}, []any{&group.Activity, &group.Literals, &group.First, &group.Last, &group.Runs, &group.Reference},
		func() { visit(group) })
}
