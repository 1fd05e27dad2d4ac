package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

// evidence is the store's content, decoded, as of a revision.
type evidence struct {
	revision      int64
	shapes        map[uint64]store.Shape
	accesses      map[uint64]*lineage.Access
	contents      map[uint64]*content
	sessionStates map[uint64]*sessionState
	signatures    map[string]*workload.Signature
	declarations  []declaration
	records       map[uint64]*record
	journal       lineage.Journal
}

// content is what a declaration states.
type content struct {
	lineage.Content
	id uint64
	// order settles ties between declarations of one time, in the same way in every store.
	order uint64
}

type declaration struct {
	*content
	source   string
	at       impact.Instant
	undated  bool
	runID    string
	runState lineage.RunState
}

// record is a stored activity with its days. Snapshots share the days, so they are never changed in place.
type record struct {
	store.Activity
	signature *workload.Signature
	days      []impact.DayCount
	// edited is the revision whose load made days, and may go on adding to them.
	edited int64
	// latest is its newest execution, unless that has since been regrouped into another activity.
	latest store.Run
}

func (r *record) lastRun() impact.Instant { return r.days[len(r.days)-1].Latest }

func newEvidence() *evidence {
	return &evidence{
		shapes: map[uint64]store.Shape{}, accesses: map[uint64]*lineage.Access{}, contents: map[uint64]*content{},
		sessionStates: map[uint64]*sessionState{}, signatures: map[string]*workload.Signature{}, records: map[uint64]*record{},
	}
}

func dayCount(d store.DayCount) impact.DayCount {
	return impact.DayCount{Runs: d.Runs, Earliest: impact.Instant(d.Earliest), Latest: impact.Instant(d.Latest)}
}

// orderedRecords leaves out the activities whose executions have all been regrouped into others.
func (e *evidence) orderedRecords() []*record {
	records := slices.DeleteFunc(slices.Collect(maps.Values(e.records)), func(r *record) bool { return len(r.days) == 0 })
	slices.SortFunc(records, func(a, b *record) int { return cmp.Compare(a.ID, b.ID) })
	return records
}

// stateOrder places the events of one run that have the same time.
var stateOrder = map[lineage.RunState]int{
	lineage.RunStart: -2, lineage.RunRunning: -1, lineage.RunComplete: 1, lineage.RunAbort: 2, lineage.RunFail: 2,
}

func (e *evidence) orderedDeclarations() []declaration {
	slices.SortFunc(e.declarations, func(a, b declaration) int {
		if a.at != b.at {
			return cmp.Compare(a.at, b.at)
		}
		return cmp.Or(cmp.Compare(stateOrder[a.runState], stateOrder[b.runState]), strings.Compare(a.runID, b.runID),
			cmp.Compare(a.order, b.order), strings.Compare(a.source, b.source), strings.Compare(string(a.runState), string(b.runState)))
	})
	return e.declarations
}

// clock times the statements of declarations, taken in order. The first file with no time of its own
// to speak of a subject holds for all earlier time, and a later one from when it was ingested.
type clock map[clockKey]impact.Instant

type clockKey struct {
	source  string
	subject any
}

func (c clock) timeOf(d declaration, subject any) impact.Instant {
	if !d.undated {
		return d.at
	}
	key := clockKey{d.source, subject}
	if first, seen := c[key]; seen && first != d.at {
		return d.at
	}
	c[key] = d.at
	return impact.Always
}

// sighting is the declaration as evidence. A file with no time of its own shows none.
func (d declaration) sighting(subject string, at impact.Instant) impact.Sighting {
	return impact.Sighting{Source: d.source, Reference: cmp.Or(d.runID, subject), At: at}
}

// listings gives the times at which each scope was listed in full.
type listings map[string][]impact.Instant

func findListings(declarations []declaration) listings {
	found := listings{}
	for _, d := range declarations {
		// Without a time, the members that did not change were not stored again, and would seem to be missing.
		if d.Listed != "" && !d.undated {
			found[d.Listed] = append(found[d.Listed], d.at)
		}
	}
	return found
}

// end gives the first listing that left out a member declared at one time and next at another.
func (l listings) end(scope string, declared, next impact.Instant) (impact.Instant, bool) {
	i, _ := slices.BinarySearch(l[scope], declared+1)
	if declared == impact.Always || i == len(l[scope]) || l[scope][i] >= next {
		return 0, false
	}
	return l[scope][i], true
}
