package keyed

import (
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/downwind-data/downwind/internal/lists"
)

// batchSize bounds the results that are in hand at once.
const batchSize = 8 << 10

// Only is the key of a result that stands alone.
const Only Key = 0

// Results holds a value for each key. The zero value stands for none. No value may be changed once it is in.
type Results[V any] struct {
	byKey map[Key]result[V]
	// changed has the keys that the latest update changed, in order, and before the values that some of them had.
	changed []Key
	before  map[Key]V

	readers Readers
	queue   *queue
	// inOrder has the keys, once All has been called, and added those that have come since.
	inOrder, added []Key
	// redone counts the keys that have been worked out.
	redone int
}

type result[V any] struct {
	value V
	// slot is 0 until it has looked something up.
	slot uint32
}

type Change[V any] struct {
	Key      Key
	Old, New V
}

func isZero[V any](value *V) bool { return reflect.ValueOf(value).Elem().IsZero() }

func (r *Results[V]) Get(l *Lookups, key Key) V {
	r.readers.Note(l, key)
	return r.byKey[key].value
}

// Keys lists those that the latest update changed.
func (r *Results[V]) Keys() []Key { return slices.Clip(r.changed) }

// Changes gives what the latest update changed, in order of key. After a first load that is everything, so the list is not kept.
func (r *Results[V]) Changes() []Change[V] {
	return lists.Map(r.changed, func(key Key) Change[V] { return Change[V]{key, r.before[key], r.byKey[key].value} })
}

// AllKeys lists those that have a value or have looked something up, in no order.
func (r *Results[V]) AllKeys() []Key { return slices.Collect(maps.Keys(r.byKey)) }

// Len is the length of AllKeys.
func (r *Results[V]) Len() int { return len(r.byKey) }

// Stale reports whether a key has been marked since the latest update.
func (r *Results[V]) Stale() bool { return r.queue != nil && len(r.queue.marked) > 0 }

// All visits the values in order of key. It notes no lookup, and counts as an update.
func (r *Results[V]) All() iter.Seq2[Key, V] {
	if r.inOrder == nil {
		r.inOrder, r.added = []Key{}, r.AllKeys()
	}
	slices.Sort(r.added)
	r.inOrder, r.added = slices.Compact(merge(r.inOrder, r.added, Key.Compare)), nil
	return func(yield func(Key, V) bool) {
		for _, key := range r.inOrder {
			if value := r.byKey[key].value; !isZero(&value) && !yield(key, value) {
				return
			}
		}
	}
}

// Update works out again the keys that are marked, and some more. Work runs on every core, and may look in r only at its own key.
func (r *Results[V]) Update(work func(Key, *Lookups) V, more ...[]Key) {
	_ = r.UpdateAfter(func([]Key) error { return nil }, work, more...)
}

// UpdateAfter is Update for work that reads from the store. Before each batch of keys, fetch reads what they need.
func (r *Results[V]) UpdateAfter(fetch func([]Key) error, work func(Key, *Lookups) V, more ...[]Key) error {
	if r.queue == nil {
		r.queue = &queue{slots: make([]slot, 1)}
	}
	keys := append(slices.Concat(more...), r.queue.marked...)
	slices.Sort(keys)
	r.changed, r.before, r.queue.marked = nil, nil, nil
	type outcome struct {
		value   V
		lookups Lookups
		same    bool
	}
	for batch := range slices.Chunk(slices.Compact(keys), batchSize) {
		if err := fetch(batch); err != nil {
			return err
		}
		outcomes := make([]outcome, len(batch))
		lists.InParallel(batch, func(i int, key Key) {
			o := &outcomes[i]
			o.value = work(key, &o.lookups)
			o.same = Same(o.value, r.byKey[key].value)
		})
		for i, o := range outcomes {
			r.put(batch[i], o.value, o.same, o.lookups)
		}
		r.redone += len(batch)
	}
	return nil
}

// UpdateOnly is Update for a result that stands alone. It is worked out at first, when it is marked, and if redo is set.
func (r *Results[V]) UpdateOnly(redo bool, work func(*Lookups) V) {
	var keys []Key
	if redo || r.queue == nil {
		keys = []Key{Only}
	}
	r.Update(func(_ Key, l *Lookups) V { return work(l) }, keys)
}

// Set gives some keys values that were worked out elsewhere.
func (r *Results[V]) Set(values map[Key]V) {
	r.Update(func(key Key, _ *Lookups) V { return values[key] }, slices.Collect(maps.Keys(values)))
}

func (r *Results[V]) put(key Key, value V, same bool, lookups Lookups) {
	kept, had := r.byKey[key]
	r.queue.slots[kept.slot].version++
	if !same {
		if !isZero(&kept.value) {
			r.before = lists.Put(r.before, key, kept.value)
		}
		r.changed, kept.value = append(r.changed, key), value
		r.readers.Mark(key)
	}
	if len(lookups.noted) > 0 && kept.slot == 0 {
		kept.slot, r.queue.slots = uint32(len(r.queue.slots)), append(r.queue.slots, slot{key: key})
	}
	for _, each := range lookups.noted {
		each.in.add(each.key, r.queue, kept.slot)
	}
	if len(lookups.noted) == 0 && isZero(&kept.value) {
		delete(r.byKey, key)
		return
	}
	r.byKey = lists.Put(r.byKey, key, kept)
	if !had && r.inOrder != nil {
		r.added = append(r.added, key)
	}
}

// Tally visits each value that has gone with -1, and each that has come with 1.
func Tally[V any](changes []Change[V], visit func(value V, sign int)) {
	for _, c := range changes {
		if !isZero(&c.Old) {
			visit(c.Old, -1)
		}
		if !isZero(&c.New) {
			visit(c.New, 1)
		}
	}
}

// Parts collects the changed parts of results, each of which has a key of its own, for Set.
type Parts[P any] map[Key]P

// Split adds the parts of some changed results. A part may have moved from one to another.
func Split[V, P any](parts Parts[P], changes []Change[V], each func(value V, give func(Key, P))) Parts[P] {
	if parts == nil {
		parts = Parts[P]{}
	}
	var none P
	Tally(changes, func(value V, sign int) {
		each(value, func(key Key, part P) {
			if _, moved := parts[key]; sign > 0 {
				parts[key] = part
			} else if !moved {
				parts[key] = none
			}
		})
	})
	return parts
}

// GiveAll is Split's function for parts that are in a map.
func GiveAll[M ~map[Key]P, P any](parts M, give func(Key, P)) {
	for key, part := range parts {
		give(key, part)
	}
}

// merge adds one sorted list to another, whose array it may use.
func merge[T any](list, more []T, compare func(a, b T) int) []T {
	end := len(list)
	list = append(list, more...)
	for i := len(more) - 1; i >= 0; i-- {
		at, _ := slices.BinarySearchFunc(list[:end], more[i], compare)
		copy(list[at+i+1:], list[at:end])
		list[at+i], end = more[i], at
	}
	return list
}
