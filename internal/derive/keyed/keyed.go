// Package keyed keeps the stages' results up to date, at a cost that follows what has changed.
//
// A stage works out one result for each key, and notes what it looked up on the way, misses included. When one of those
// things changes, the key is marked, and the stage's next Update works it out again. A result that comes out the same
// stops there. A first load is the case in which every key is marked.
//
// The zero value of each type is empty. Any number of goroutines may look things up, as long as none is updating them.
package keyed

import (
	"slices"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/lists"
)

type Key = digest.Sum

// Lookups is what one piece of work has looked up. Whoever keeps no result passes nil.
type Lookups struct{ noted []lookup }

type lookup struct {
	in  *Readers
	key Key
}

// Readers knows which results have looked up each key of something.
type Readers struct {
	byKey  map[Key][]reader
	queues []*queue
}

// reader stands for one result, until that is marked or replaced. There are millions, so it holds no pointer for the collector to follow.
type reader struct{ queue, slot, version uint32 }

// queue has the marked keys of one Results, and a slot for each key that has looked something up.
type queue struct {
	marked []Key
	slots  []slot
}

type slot struct {
	key Key
	// version rises when its result is marked or replaced, which ends the readers of earlier ones.
	version uint32
}

// Note records that a key has been looked up.
func (r *Readers) Note(l *Lookups, key Key) {
	// Work looks up the same few things many times in a row.
	const recent = 4
	if this := (lookup{r, key}); l != nil && !slices.Contains(l.noted[max(0, len(l.noted)-recent):], this) {
		l.noted = append(l.noted, this)
	}
}

// Mark marks the results that have looked up a key.
func (r *Readers) Mark(key Key) {
	for _, each := range r.byKey[key] {
		if q := r.queues[each.queue]; !r.hasEnded(each) {
			q.marked = append(q.marked, q.slots[each.slot].key)
			q.slots[each.slot].version++
		}
	}
	delete(r.byKey, key)
}

func (r *Readers) hasEnded(old reader) bool {
	return r.queues[old.queue].slots[old.slot].version != old.version
}

func (r *Readers) add(key Key, q *queue, slot uint32) {
	r.queues = lists.AddNew(r.queues, q)
	list, by := r.byKey[key], reader{uint32(slices.Index(r.queues, q)), slot, q.slots[slot].version}
	if len(list) > 0 && list[len(list)-1] == by {
		return
	}
	if len(list) == cap(list) {
		list = slices.DeleteFunc(list, r.hasEnded)
		list = slices.Grow(list, len(list)/2)
	}
	r.byKey = lists.Put(r.byKey, key, append(list, by))
}
