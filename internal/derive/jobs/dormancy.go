package jobs

import (
	"slices"
	"sort"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// missedRuns is how many of its usual runs a job may miss before it is dormant.
const missedRuns = 3

// pauses are the times for which a job was silent for longer than is usual for it. The last has no end.
type pauses struct {
	// patience is the longest silence that is still usual.
	patience impact.Instant
	silences []impact.Span
}

// consecutive leaves out the runs between which others may have expired, since those gaps were no pauses.
func consecutive(runs []*run, declarations *evidence.Declarations, l *keyed.Lookups) []*run {
	if len(runs) <= lineage.KeptRuns {
		return runs
	}
	expiredBefore, old := impact.Always, 0
	for _, d := range declarations.About(l, evidence.ExpiredRuns) {
		expiredBefore = max(expiredBefore, impact.At(d.Expired.Before))
	}
	for i, r := range slices.Backward(runs) {
		if last := r.events[len(r.events)-1]; last.RunID != "" && last.At < expiredBefore {
			old++
		}
		if old == lineage.KeptRuns {
			return runs[i:]
		}
	}
	return runs
}

// findPauses gives nil for a job that has run too seldom to tell.
func findPauses(runs []*run) *pauses {
	runs = lists.Filter(runs, func(r *run) bool { return r.events[0].RunID != "" })
	if len(runs) < missedRuns {
		return nil
	}
	gaps := make([]impact.Instant, len(runs)-1)
	for i := range gaps {
		gaps[i] = runs[i+1].events[0].At - runs[i].events[0].At
	}
	slices.Sort(gaps)
	p, lastHeard := &pauses{patience: max(impact.OneDay, missedRuns*gaps[len(gaps)/2])}, impact.Always
	for i, r := range runs {
		next := impact.Forever
		if i+1 < len(runs) {
			next = runs[i+1].events[0].At
		}
		if lastHeard = max(lastHeard, r.events[len(r.events)-1].At); lastHeard+p.patience < next {
			p.silences = append(p.silences, impact.Span{Since: lastHeard, Until: next})
		}
	}
	return p
}

// dormant finds when a job had missed several of its usual runs while others in its namespace kept reporting.
func (p *pauses) dormant(others heartbeats) (dormant impact.Spans) {
	patience := p.patience
	for _, silence := range p.silences {
		if heard := others.first(silence.Since + patience + 1); heard < silence.Until {
			dormant = append(dormant, impact.Span{Since: heard, Until: silence.Until})
			// It came back, so a pause of that length, such as a weekend, is usual for it.
			patience = max(patience, min(silence.Until-silence.Since, 2*missedRuns*patience)*9/8)
		}
	}
	return dormant
}

// dormancy goes through all of a namespace's pauses whenever that has a new run. This takes a search for each,
// where a lookup would have each job worked out again.
type dormancy struct {
	spans keyed.Results[impact.Spans]
	// pauses is keyed by namespace, and then by job.
	pauses map[keyed.Key]map[keyed.Key]*pauses
}

func (x *dormancy) update(records []keyed.Change[*record], declarations *evidence.Declarations) {
	changed := map[keyed.Key]impact.Spans{}
	keyed.Tally(records, func(j *record, sign int) {
		namespace := digest.Of(j.Name.Namespace)
		delete(x.pauses[namespace], j.Key())
		changed[j.Key()] = nil
		if sign > 0 && j.pauses != nil {
			x.pauses = lists.Put(x.pauses, namespace, lists.Put(x.pauses[namespace], j.Key(), j.pauses))
		}
	})
	for namespace, jobs := range x.pauses {
		others := findHeartbeats(declarations.Runs.Get(nil, namespace))
		for job, p := range jobs {
			_, isNew := changed[job]
			if dormant := p.dormant(others); isNew || !slices.Equal(dormant, x.spans.Get(nil, job)) {
				changed[job] = dormant
			}
		}
	}
	x.spans.Set(changed)
}

// heartbeats are the events of a namespace's runs, by day. Only the days count that belong to a stretch of at least three
// with no unusual pause between them. A lone record may have a wrong date, and shows nothing of the time around it.
type heartbeats [][]*evidence.Declaration

func findHeartbeats(events []*evidence.Declaration) (steady heartbeats) {
	const (
		stretch = 3
		// A pause is unusual when it is this many times the median, and longer than a long weekend.
		unusual, weekend = 3, 4
	)
	var days heartbeats
	var pauses []int32
	for len(events) > 0 {
		today := events[0].At.Day()
		later := evidence.From(events, impact.Instant(today+1)*impact.OneDay)
		days, events = append(days, events[:len(events)-len(later)]), later
		if len(later) > 0 {
			pauses = append(pauses, later[0].At.Day()-today)
		}
	}
	if len(days) < stretch {
		return nil
	}
	longest, taken := max(weekend, unusual*slices.Sorted(slices.Values(pauses))[(len(pauses)-1)/2]), 0
	for i := range len(days) - stretch + 1 {
		if slices.Max(pauses[i:i+stretch-1]) <= longest {
			steady, taken = append(steady, days[max(i, taken):i+stretch]...), i+stretch
		}
	}
	return steady
}

// first gives the time of the first event at or after since, or impact.Forever.
func (h heartbeats) first(since impact.Instant) impact.Instant {
	i := sort.Search(len(h), func(i int) bool { return h[i][len(h[i])-1].At >= since })
	if i == len(h) {
		return impact.Forever
	}
	return evidence.From(h[i], since)[0].At
}
