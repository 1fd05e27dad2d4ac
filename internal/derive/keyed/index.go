package keyed

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lists"
)

// Member is what an Index lists. Compare gives an order that depends on content alone.
type Member[M any] interface {
	comparable
	Compare(M) int
}

// Index holds a list of members for each key, in order. A member may be in a list more than once.
type Index[M Member[M]] struct {
	// Changed has the keys whose lists the latest Commit changed.
	Changed []Key

	byKey   map[Key][]M
	readers Readers
	pending map[Key]*edits[M]
}

type edits[M any] struct{ added, removed []M }

// Get gives a list that is good until the next Commit.
func (x *Index[M]) Get(l *Lookups, key Key) []M {
	x.readers.Note(l, key)
	return slices.Clip(x.byKey[key])
}

// Add and Remove take effect at the next Commit.
func (x *Index[M]) Add(key Key, member M) { x.Count(key, member, 1) }

func (x *Index[M]) Remove(key Key, member M) { x.Count(key, member, -1) }

// Count is Add for a sign of 1, and Remove for -1.
func (x *Index[M]) Count(key Key, member M, sign int) {
	e := lists.Ensure(&x.pending, key, func() *edits[M] { return &edits[M]{} })
	if sign > 0 {
		e.added = append(e.added, member)
	} else {
		e.removed = append(e.removed, member)
	}
}

// File takes out the members that some results gave before they changed, and adds those that they give now.
func File[V any, M Member[M]](x *Index[M], changes []Change[V], each func(value V, give func(Key, M))) *Index[M] {
	Tally(changes, func(value V, sign int) {
		each(value, func(key Key, member M) { x.Count(key, member, sign) })
	})
	return x
}

// Commit gives the keys whose lists have changed.
func (x *Index[M]) Commit() []Key {
	x.Changed = nil
	for key, e := range x.pending {
		slices.SortStableFunc(e.added, M.Compare)
		slices.SortStableFunc(e.removed, M.Compare)
		if slices.Equal(e.added, e.removed) {
			continue
		}
		switch list := x.byKey[key]; {
		case list == nil:
			x.byKey = lists.Put(x.byKey, key, lists.Trimmed(without(e.added, e.removed)))
		case e.removed == nil:
			x.byKey[key] = merge(list, e.added, M.Compare)
		default:
			x.byKey[key] = without(merge(list, e.added, M.Compare), e.removed)
		}
		if len(x.byKey[key]) == 0 {
			delete(x.byKey, key)
		}
		x.Changed = append(x.Changed, key)
		x.readers.Mark(key)
	}
	x.pending = nil
	return x.Changed
}

// without overwrites the list.
func without[M comparable](list, removed []M) []M {
	if removed == nil {
		return list
	}
	counts := make(map[M]int, len(removed))
	for _, member := range removed {
		counts[member]++
	}
	return slices.DeleteFunc(list, func(member M) bool {
		if counts[member] == 0 {
			return false
		}
		counts[member]--
		return true
	})
}
