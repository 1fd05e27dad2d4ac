package model

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/go-json-experiment/json/v1"
	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	defaultPageSize = 100
	maxPageSize     = 1000
)

// cursor is a place in one list of one snapshot.
type cursor struct {
	List     uint64
	Revision int64
	Window   impact.Window
	Offset   int64
}

func (c cursor) encode() string {
	// Encoding a struct of integers cannot fail.
	raw, _ := binary.Append(nil, binary.BigEndian, c)
	return base64.RawURLEncoding.EncodeToString(raw)
}

func decodeCursor(text string, list uint64) (c cursor, err error) {
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		_, err = binary.Decode(raw, binary.BigEndian, &c)
	}
	if err != nil || c.List != list || c.Offset < 0 || c.Window.Since >= c.Window.Until {
		return c, badInput("`after` is not an endCursor of this list")
	}
	return c, nil
}

type page[T any] struct {
	View
	items []T
	total int
	info  *PageInfo
}

// paginate cuts a page from the list that load gives. With a cursor, load gets the view that the
// cursor pinned. key tells the list from every other, so that a cursor fits only its own.
func paginate[T any](v View, first *int, after *string, key []any, load func(View) ([]T, error)) (page[T], error) {
	return paginateList(v, first, after, key, func(v View) (list[T], error) {
		items, err := load(v)
		return wholeList[T](items), err
	})
}

// paginateDuring is paginate for a list that has a window of its own.
func paginateDuring[T any](v View, window *Window, first *int, after *string, key []any, load func(View) ([]T, error)) (page[T], error) {
	v, err := v.during(window)
	if err != nil {
		return page[T]{}, err
	}
	return paginate(v, first, after, key, load)
}

// list is one that need make only the items of a page.
type list[T any] interface {
	Len() int
	Slice(start, end int) []T
}

type wholeList[T any] []T

func (l wholeList[T]) Len() int { return len(l) }

func (l wholeList[T]) Slice(start, end int) []T { return l[start:end] }

func paginateList[T any](v View, first *int, after *string, key []any, load func(View) (list[T], error)) (page[T], error) {
	size := *cmp.Or(first, new(defaultPageSize))
	if size < 0 || size > maxPageSize {
		return page[T]{}, badInput("`first` must be from 0 to %d; use `after` for more", maxPageSize)
	}
	name, err := json.Marshal(key)
	if err != nil {
		return page[T]{}, fmt.Errorf("name a list for its cursors: %w", err)
	}
	at := cursor{List: xxh3.Hash(name), Revision: v.graph.Revision, Window: v.window}
	if after != nil {
		if at, err = decodeCursor(*after, at.List); err != nil {
			return page[T]{}, err
		}
		v.window = at.Window
		if at.Revision != v.graph.Revision {
			var kept bool
			if v.graph, kept = v.request.backend.SnapshotAt(at.Revision); !kept {
				return page[T]{}, errCursorExpired
			}
		}
	}
	all, err := load(v)
	if err != nil {
		return page[T]{}, err
	}
	start := int(min(at.Offset, int64(all.Len())))
	end := min(start+size, all.Len())
	info := &PageInfo{HasNextPage: end < all.Len()}
	if end > start {
		at.Offset = int64(end)
		info.EndCursor = new(at.encode())
	}
	return page[T]{View: v, items: all.Slice(start, end), total: all.Len(), info: info}, nil
}

func pointers[T any](items []T) []*T { return lists.Map(items, func(item T) *T { return &item }) }
