package impact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Evidence is a run, query or declaration that shows a hop.
type Evidence struct {
	Sighting
	SQL string
}

func (b *Basis) sightingsBefore(until Instant) []Sighting {
	return b.Sightings[:sort.Search(len(b.Sightings), func(i int) bool { return b.Sightings[i].At >= until })]
}

// Evidence gives the newest evidence for each of some hops, with one query for them all.
func (a *Impact) Evidence(ctx context.Context, hops []*Hop, limit int) (map[*Hop][]Evidence, error) {
	until := a.Window.Until
	newest := make(map[*Hop][]*Activity, len(hops))
	var ids []uint64
	for _, hop := range hops {
		activities := slices.SortedFunc(slices.Values(hop.activities), func(x, y *Activity) int {
			return cmp.Or(cmp.Compare(y.lastBefore(until), x.lastBefore(until)), cmp.Compare(x.ID, y.ID))
		})
		activities = slices.Compact(activities)
		newest[hop] = activities[:min(limit, len(activities))]
		for _, activity := range newest[hop] {
			ids = append(ids, activity.ID)
		}
	}
	slices.Sort(ids)
	runs, err := a.g.log.Newest(ctx, slices.Compact(ids), until, limit)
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
