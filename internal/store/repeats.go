package store

import (
	"fmt"
	"slices"
	"time"
)

type identified[T any] struct {
	id  uint64
	row *T
}

// repeatSearch says where a repeat of some rows would be.
type repeatSearch struct {
	table, id string
	// near, if set, is a condition that every repeat meets, and that DuckDB can skip most of the table by.
	near string
	// remembered, if set, has the id of every such repeat.
	remembered map[uint64]bool
}

// unstored gives the rows whose ids are not stored, once each.
func unstored[T any](t tx, rows []T, idOf func(*T) uint64, place repeatSearch) ([]identified[T], error) {
	if len(rows) == 0 {
		return nil, nil
	}
	var ids []uint64
	var distinct []identified[T]
	isNew := map[uint64]bool{}
	for i := range rows {
		if id := idOf(&rows[i]); !isNew[id] {
			isNew[id], ids, distinct = true, append(ids, id), append(distinct, identified[T]{id, &rows[i]})
		}
	}
	found, err := place.find(t, ids)
	for _, id := range found {
		delete(isNew, id)
	}
	return slices.DeleteFunc(distinct, func(row identified[T]) bool { return !isNew[row.id] }), err
}

// find gives stored ids, among them all those asked for. Sending DuckDB an id costs several times
// as much as reading one from it, so where few rows are near, as in a log that is in order, it reads them all.
func (s repeatSearch) find(t tx, ids []uint64) ([]uint64, error) {
	if s.remembered != nil {
		return slices.DeleteFunc(ids, func(id uint64) bool { return !s.remembered[id] }), nil
	}
	query := fmt.Sprintf("SELECT %s FROM %s WHERE ", s.id, s.table)
	if s.near != "" {
		few := max(2*len(ids), 256)
		found, err := collect(t.ctx, t.conn, itself[uint64], fmt.Sprint(query, s.near, " LIMIT ", few))
		if err != nil || len(found) < few {
			return found, err
		}
		query += s.near + " AND "
	}
	return collect(t.ctx, t.conn, itself[uint64], query+s.id+" IN "+idSet, ids)
}

// commitCache is what commits keep in memory, each part from when it is first needed. Events come in small commits, for which a
// query of the contents or the declarations would be the largest cost. It must be emptied when rows are deleted, or a commit fails.
type commitCache struct {
	contents map[uint64]struct{}
	// declared has the ids of all that were declared after a time.
	declared      map[uint64]bool
	declaredAfter time.Time
	// traits has the numbers of those that were needed lately.
	traits     map[traits]uint32
	lastTraits uint32
}

// addContents gives those that were not there, for the caller to store.
func (k *commitCache) addContents(t tx, contents []Document) (fresh []identified[Document], err error) {
	if k.contents == nil && len(contents) > 0 {
		all, err := collect(t.ctx, t.conn, itself[uint64], "SELECT id FROM contents")
		if err != nil {
			return nil, err
		}
		k.contents = make(map[uint64]struct{}, len(all))
		for _, id := range all {
			k.contents[id] = struct{}{}
		}
	}
	for i := range contents {
		id := contents[i].ID
		if _, ok := k.contents[id]; !ok {
			k.contents[id], fresh = struct{}{}, append(fresh, identified[Document]{id, &contents[i]})
		}
	}
	return fresh, nil
}
