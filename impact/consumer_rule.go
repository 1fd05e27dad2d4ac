package impact

import (
	"iter"
	"slices"

	"github.com/downwind-data/downwind/impact/rhythm"
)

// consumerRule decides who is a consumer, given the datasets and readings that some origins reach.
// Impact applies it to one origin, and ColumnUsage to 32 at once.
type consumerRule struct {
	window  Window
	counts  *counter
	cleared *clearances
	// whole is the origin, if that is all of a dataset.
	whole *Dataset
	sink  consumerSink
}

type consumerSink interface {
	// add is told of one way in which a dataset or a workload is a consumer of the read's origins.
	// A dataset that comes with an activity is the view that the activity reads through.
	add(dataset *Dataset, workload *Workload, rank pathRank, read reachedRead)
	// found gives the origins of which a workload is a consumer so far, and those among them that it used in the window.
	found(workload *Workload) (consumed, used originSet)
	// addEarlier is told of the reads from before the window that make no consumer, upkeep aside.
	addEarlier(workload *Workload, reads []reachedRead)
}

// originSet has a bit for each origin of one question.
type originSet uint32

const onlyOrigin originSet = 1

const mostOrigins = 32

func (s originSet) all() iter.Seq[int] { return bitSet{uint64(s)}.all() }

// narrow reports whether the set's first origin is in another set, and keeps only the origins of which the same is true.
func (s *originSet) narrow(other originSet) bool {
	if first := *s & -*s; first&other == 0 {
		*s &^= other
		return false
	}
	*s &= other
	return true
}

// reachedRead is a target, with one of its activities if it is a logged statement.
type reachedRead struct {
	*target
	activity *Activity
	tally
	// origins are those of the target's for which it counts.
	origins    originSet
	unobserved bool
}

func (r reachedRead) isUpkeep() bool {
	return r.rank&inUse == 0 || (r.activity != nil && r.activity.IsUpkeep())
}

func (r reachedRead) exports() bool {
	return r.reading.Exports || (r.activity != nil && r.activity.Exports)
}

func (r reachedRead) isUndeclared() bool {
	return r.activity.readsUndeclared(r.reading, r.tables, r.last)
}

// apply finds every dataset that is reached, every declared consumer, and whoever ran a statement in the window.
// Those who ran one only before it are weighed last.
func (r *consumerRule) apply(targets []target) {
	var workloads []*Workload
	earlier := map[*Workload][]reachedRead{}
	for i := range targets {
		t := &targets[i]
		read := reachedRead{target: t, origins: t.reachedFrom}
		switch {
		case t.dataset != nil:
			if !r.isCleared(&t.dataset.Entity, t.rank) {
				r.sink.add(t.dataset, nil, t.rank.of(&t.dataset.Entity), read)
			}
		case t.reading.Consumer != nil:
			r.admit(t.reading.Consumer, read)
		default:
			for _, a := range t.reading.Activities {
				read.activity, read.tally = a, r.counts.count(a)
				if read.runs > 0 {
					r.admit(a.Workload, read)
				} else if read.last != Always {
					reads := earlier[a.Workload]
					if reads == nil {
						workloads = append(workloads, a.Workload)
					}
					earlier[a.Workload] = append(reads, read)
				}
			}
		}
	}
	for _, workload := range workloads {
		r.weighEarlier(workload, earlier[workload])
	}
}

// isCleared reports whether a person's word keeps an entity out. It never outweighs a certain path.
func (r *consumerRule) isCleared(e *Entity, rank pathRank) bool {
	return rank&certain == 0 && r.cleared.clears(e.ID)
}

// of gives the rank of a path that ends at an entity. Whatever a test or a monitor does is upkeep.
func (rank pathRank) of(e *Entity) pathRank {
	if e.Upkeep {
		return rank &^ inUse
	}
	return rank
}

func (r *consumerRule) admit(workload *Workload, read reachedRead) {
	if r.isCleared(&workload.Entity, read.rank) {
		return
	}
	rank, upkeep := read.rank.of(&workload.Entity), read.isUpkeep()
	if upkeep || (r.whole != nil && workload.goesWith(r.whole)) {
		rank &^= inUse
	}
	read.unobserved = read.activity != nil && !upkeep && read.isUndeclared()
	r.sink.add(nil, workload, rank, read)
	if view := read.view(); view != nil && read.activity != nil {
		read.unobserved = false
		r.sink.add(view, nil, read.rank.of(&view.Entity), read)
	}
}

// weighEarlier keeps a recurring reader until it has missed two cycles, even outside the window.
// Its upkeep counts only if nothing else makes it a consumer, and its other reads only if it made none in the window.
func (r *consumerRule) weighEarlier(workload *Workload, reads []reachedRead) {
	if slices.ContainsFunc(reads, reachedRead.isUpkeep) {
		consumed, _ := r.sink.found(workload)
		r.admitDue(workload, slices.DeleteFunc(slices.Clone(reads), func(read reachedRead) bool { return !read.isUpkeep() }), ^consumed)
		reads = slices.DeleteFunc(reads, reachedRead.isUpkeep)
	}
	_, used := r.sink.found(workload)
	due := r.admitDue(workload, reads, ^used)
	r.sink.addEarlier(workload, slices.DeleteFunc(reads, func(read reachedRead) bool { return read.origins&^due == 0 }))
}

// admitDue admits the reads of those origins that the workload is due to read again, and gives them.
// The origins that have the same reads share one rhythm.
func (r *consumerRule) admitDue(workload *Workload, reads []reachedRead, among originSet) (due originSet) {
	var left originSet
	for _, read := range reads {
		left |= read.origins & among
	}
	for left != 0 {
		alike := left
		var history rhythm.History
		for _, read := range reads {
			if alike.narrow(read.origins) {
				read.activity.addDays(&history, r.window.Until)
			}
		}
		if history.Rhythm().DueOn(r.window.End().Day()) {
			due |= alike
		}
		left &^= alike
	}
	for _, read := range reads {
		read.origins &= due
		if read.origins != 0 {
			r.admit(workload, read)
		}
	}
	return due
}
