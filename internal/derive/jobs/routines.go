package jobs

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func RoutineName(o *objects.Object) lineage.ConsumerName {
	return lineage.ConsumerName{Namespace: o.Namespace, Name: o.Label}
}

// followRoutines gives the job of a routine's overloads its lineage over time.
func (reader claimReader) followRoutines(j *record, routines []*objects.Object) {
	newest, byOverloads := routines[len(routines)-1], map[digest.Sum][]*Version{}
	j.Workload.Object, j.Workload.Upkeep = newest.Object, !newest.On.IsZero() && reader.known.Estate.IsNonProduction(reader.known.Get(newest.On))
	for _, change := range changesOf(routines) {
		live := lists.Filter(routines, func(o *objects.Object) bool { return o.Live.Contains(change.at) })
		id := digest.Of().AddNumbers(lists.Map(live, func(o *objects.Object) uint64 { return uint64(o.ID) })...)
		switch {
		case change.at == impact.Forever:
		case len(live) == 0:
			j.endWhere(change.at, nil)
		default:
			versions := lists.Ensure(&byOverloads, id, func() []*Version {
				return lists.Map(routineClaims(live, reader.objects, reader.known), newVersion)
			})
			j.state(versions, &run{first: change.at, finished: true}, change.sighting)
		}
	}
}

type routineChange struct {
	at       impact.Instant
	sighting impact.Sighting
}

// changesOf gives each time at which one of some routines was made or dropped.
func changesOf(routines []*objects.Object) (changes []routineChange) {
	for _, o := range routines {
		for _, span := range o.Live {
			changes = append(changes, routineChange{span.Since, o.Sighting(o.Origins[0])}, routineChange{span.Until, o.Sighting(o.Newest())})
		}
		for _, from := range o.Origins[1:] {
			changes = append(changes, routineChange{from.Sighting.At, o.Sighting(from)})
		}
	}
	slices.SortStableFunc(changes, func(x, y routineChange) int {
		return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(y.sighting.At, x.sighting.At))
	})
	return slices.CompactFunc(changes, func(x, y routineChange) bool { return x.at == y.at })
}

// routineClaims gives one claim for all that some overloads read, and then one for each table that they write.
func routineClaims(overloads []*objects.Object, all *objects.Objects, known *tables.Tables) []Claim {
	sql := overloads[len(overloads)-1].Newest().SQL
	claims := []Claim{{namesColumns: true, SQL: sql}}
	for _, o := range overloads {
		effects, flows := all.EffectsOf(o, known), o.Body.Flows()
		claims[0].Reads, claims[0].Texts = append(claims[0].Reads, o.AfterRenames(effects.Reads)...), flow.AddTexts(claims[0].Texts, o.Body.Text)
		if !o.On.IsZero() {
			flows = slices.Concat(flows, effects.Flows)
		}
		for _, f := range flows {
			if i := slices.IndexFunc(claims, func(c Claim) bool { return c.Output == f.Target }); i >= 0 {
				claims[i].Links = append(claims[i].Links, o.AfterRenames(f.Links)...)
			} else if !f.Clones {
				claims = append(claims, Claim{Output: f.Target, Links: slices.Clone(o.AfterRenames(f.Links)), namesColumns: true, SQL: sql,
					Texts: flow.AddTexts(nil, o.Body.Text)})
			}
		}
	}
	claims[0].Inputs = flow.Sources(claims[0].Reads)
	for i := range claims {
		claims[i].Links, claims[i].Reads = flow.Distinct(claims[i].Links), flow.Distinct(claims[i].Reads)
	}
	return claims
}
