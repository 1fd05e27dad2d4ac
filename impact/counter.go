package impact

import (
	"context"
	"fmt"
	"sort"
)

// tally is what an activity did in a window, and before it.
type tally struct {
	runs int64
	// last is its newest execution before the window's end, or Always. Before the window's start it may be
	// a little early, since days that lie wholly outside are not split.
	last Instant
}

// counter counts executions inside a window. Whole days come from the snapshot. Only an activity
// that ran on both sides of one of the window's ends, on that very day, needs the log.
type counter struct {
	window Span
	split  map[uint64][]DayCount
}

func (s Span) splits(day DayCount) bool {
	return (day.Earliest < s.Since && day.Latest >= s.Since) || (day.Earliest < s.Until && day.Latest >= s.Until)
}

// daysIn gives the days on which an activity may have run inside a span.
func (a *Activity) daysIn(s Span) []DayCount {
	from := sort.Search(len(a.Days), func(i int) bool { return a.Days[i].Latest >= s.Since })
	to := sort.Search(len(a.Days), func(i int) bool { return a.Days[i].Earliest >= s.Until })
	return a.Days[from:max(from, to)]
}

// newCounter prepares to count the activities that a function lists, with at most one query.
func (g *Graph) newCounter(ctx context.Context, window Span, activities func(visit func(*Activity))) (*counter, error) {
	var ids []uint64
	activities(func(a *Activity) {
		if days := a.daysIn(window); len(days) > 0 && (window.splits(days[0]) || window.splits(days[len(days)-1])) {
			ids = append(ids, a.ID)
		}
	})
	c := &counter{window: window}
	if len(ids) == 0 {
		return c, nil
	}
	spans := []Span{{window.Since, min(window.Until, window.Since.dayStart()+OneDay)}}
	if lastDay := window.end().dayStart(); lastDay > window.Since {
		spans = append(spans, Span{lastDay, window.Until})
	}
	var err error
	if c.split, err = g.log.SplitDays(ctx, ids, spans); err != nil {
		return nil, fmt.Errorf("count the window's first and last days: %w", err)
	}
	return c, nil
}

func (c *counter) count(a *Activity) tally {
	t := tally{last: Always}
	if before := a.daysIn(Span{Always, c.window.Since}); len(before) > 0 {
		day := before[len(before)-1]
		if t.last = day.Latest; t.last >= c.window.Since {
			t.last = day.Earliest
		}
	}
	for _, day := range a.daysIn(c.window) {
		if c.window.splits(day) {
			day = c.inside(a, day)
		}
		if day.Runs > 0 {
			t.runs += day.Runs
			t.last = day.Latest
		}
	}
	return t
}

// inside gives the part of a day that lies in the window.
func (c *counter) inside(a *Activity, day DayCount) DayCount {
	for _, part := range c.split[a.ID] {
		if part.Earliest.dayStart() == day.Earliest.dayStart() {
			// The log may be newer than the snapshot.
			return DayCount{Runs: min(part.Runs, day.Runs), Earliest: part.Earliest, Latest: min(part.Latest, day.Latest)}
		}
	}
	// The log may also have regrouped the executions since. One that is known to be inside still counts.
	for _, at := range []Instant{day.Latest, day.Earliest} {
		if at >= c.window.Since && at < c.window.Until {
			return DayCount{Runs: 1, Earliest: at, Latest: at}
		}
	}
	return DayCount{}
}
