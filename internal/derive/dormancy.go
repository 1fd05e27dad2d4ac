package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
)

// dormancy finds when a job had missed several of its usual runs while others in its namespace kept reporting.
func dormancy(runs []*run, heartbeats []impact.Instant) impact.Spans {
	const missed = 3
	var starts []impact.Instant
	var ends []impact.Instant
	for _, r := range runs {
		if r.events[0].runID != "" {
			starts, ends = append(starts, r.events[0].at), append(ends, r.events[len(r.events)-1].at)
		}
	}
	if len(starts) < missed {
		return nil
	}
	gaps := make([]impact.Instant, len(starts)-1)
	for i := range gaps {
		gaps[i] = starts[i+1] - starts[i]
	}
	patience := max(impact.OneDay, missed*slices.Sorted(slices.Values(gaps))[len(gaps)/2])
	var dormant []impact.Span
	lastHeard := impact.Always
	for i := range starts {
		next := impact.Forever
		if i+1 < len(starts) {
			next = starts[i+1]
		}
		lastHeard = max(lastHeard, ends[i])
		if at, _ := slices.BinarySearch(heartbeats, lastHeard+patience+1); at < len(heartbeats) && heartbeats[at] < next {
			dormant = append(dormant, impact.Span{Since: heartbeats[at], Until: next})
			// It came back, so a pause of that length, such as a weekend, is usual for it.
			patience = max(patience, min(next-lastHeard, 2*missed*patience)*9/8)
		}
	}
	return impact.Union(dormant...)
}
