package impact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

// Evidence is a run, query or declaration that shows a hop.
type Evidence struct {
	Sighting
	SQL string
}

func (b *Basis) sightingsBefore(until Instant) []Sighting {
	return b.Sightings[:sort.Search(len(b.Sightings), func(i int) bool { return b.Sightings[i].At >= until })]
}

// Evidence gives the newest evidence for each of some hops, with at most one query for them all.
func (a *Impact) Evidence(ctx context.Context, hops []*Hop, limit int) (map[*Hop][]Evidence, error) {
	until := a.Window.Until
	newest := make(map[*Hop][]*Activity, len(hops))
	var activities []*Activity
	for _, hop := range hops {
		newest[hop] = lastToRun(hop.activities, until, limit)
		activities = append(activities, newest[hop]...)
	}
	runs, err := a.g.newestRuns(ctx, activities, until, limit)
	if err != nil {
		return nil, fmt.Errorf("read evidence: %w", err)
	}

	all := make(map[*Hop][]Evidence, len(hops))
	for _, hop := range hops {
		var found []Evidence
		for _, activity := range newest[hop] {
			for _, run := range runs[activity.ID] {
				run.Source = activity.Source
				found = append(found, Evidence{run, activity.SQL})
			}
		}
		for _, basis := range hop.bases {
			seen := basis.sightingsBefore(until)
			for _, sighting := range seen[max(0, len(seen)-limit):] {
				found = append(found, Evidence{sighting, basis.SQL})
			}
		}
		slices.SortFunc(found, func(x, y Evidence) int {
			return cmp.Or(cmp.Compare(y.At, x.At), strings.Compare(x.Source, y.Source),
				strings.Compare(x.Reference, y.Reference), strings.Compare(y.SQL, x.SQL))
		})
		found = slices.CompactFunc(found, func(x, y Evidence) bool { return x.Sighting == y.Sighting })
		all[hop] = found[:min(limit, len(found))]
	}
	return all, nil
}

// EvidenceBetween gives the newest evidence for the live edges from a place straight to another, or to a workload.
func (g *Graph) EvidenceBetween(ctx context.Context, from Place, to Subject, window Window, limit int) ([]Evidence, error) {
	hop := &Hop{}
	for _, n := range g.usedFrom(from) {
		for e := range g.Edges(n, Downstream) {
			switch live, _ := g.State(e, window.End()); {
			case !live:
			case g.ReadingAt(e.To) != nil:
				hop.addReading(g.ReadingAt(e.To), e, to)
			case g.places[e.To].Dataset == to.Place.Dataset && (to.Place.Column == nil || g.places[e.To].Column == nil || g.places[e.To] == to.Place):
				hop.bases, hop.activities = lists.AddNew(hop.bases, g.BasisOf(e)), append(hop.activities, g.BasisOf(e).Activities...)
			}
		}
	}
	found, err := (&Impact{Window: window, g: g}).Evidence(ctx, []*Hop{hop}, limit)
	return found[hop], err
}

// addReading takes the runs and the declaration that are a workload's, or all runs that go through a view.
func (h *Hop) addReading(r *Reading, e *Edge, to Subject) {
	throughView := e.Flags&ThroughView != 0 && r.Tables[e.Table].Dataset == to.Place.Dataset
	h.activities = append(h.activities, lists.Filter(r.Activities, func(a *Activity) bool { return throughView || a.Workload == to.Workload })...)
	if r.Consumer != nil && r.Consumer == to.Workload {
		h.bases = lists.AddNew(h.bases, r.Basis)
	}
}

// lastToRun picks up to limit activities, the last to run before a time first.
func lastToRun(activities []*Activity, until Instant, limit int) (picked []*Activity) {
	laterFirst := func(x, y *Activity) int {
		return cmp.Or(cmp.Compare(y.LastBefore(until), x.LastBefore(until)), cmp.Compare(x.ID, y.ID))
	}
	for _, a := range activities {
		if i, known := slices.BinarySearchFunc(picked, a, laterFirst); !known && i < limit {
			picked = slices.Insert(picked[:min(len(picked), limit-1)], i, a)
		}
	}
	return picked
}

// newestRuns gives up to limit executions of each activity before a time. The log is asked only for those
// that the snapshot does not name, and only about the times at which they can be.
func (g *Graph) newestRuns(ctx context.Context, activities []*Activity, until Instant, limit int) (map[uint64][]Sighting, error) {
	runs := make(map[uint64][]Sighting, len(activities))
	var ids []uint64
	var spans []Span
	for _, a := range activities {
		days := a.DaysIn(Span{Always, until})
		if _, done := runs[a.ID]; done || len(days) == 0 {
			continue
		}
		last := a.Days[len(a.Days)-1]
		if onlyRun := len(a.Days) == 1 && last.Runs == 1; a.LastReference != "" && last.Latest < until && (limit == 1 || onlyRun) {
			runs[a.ID] = []Sighting{{Reference: a.LastReference, At: last.Latest}}
			continue
		}
		runs[a.ID], ids, spans = nil, append(ids, a.ID), append(spans, spansOfNewest(days, until, limit)...)
	}
	if len(ids) == 0 {
		return runs, nil
	}
	logged, err := g.log.Newest(ctx, ids, Union(spans...), limit)
	maps.Copy(runs, logged)
	return runs, err
}

// spansOfNewest gives spans that hold the last few executions of some days, before a time. Only a day's
// earliest and latest are sure to be there, since one record may stand for many runs.
func spansOfNewest(days []DayCount, until Instant, wanted int) (spans []Span) {
	for _, day := range slices.Backward(days) {
		switch {
		case wanted <= 0:
			return spans
		case day.Latest >= until:
			spans, wanted = append(spans, Span{day.Earliest, until}), wanted-1
		case wanted == 1 || day.Earliest == day.Latest:
			spans, wanted = append(spans, Span{day.Latest, day.Latest + 1}), wanted-1
		default:
			spans, wanted = append(spans, Span{day.Earliest, day.Latest + 1}), wanted-2
		}
	}
	return spans
}
