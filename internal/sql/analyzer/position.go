package analyzer

import (
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) positional(e *ast.Expr, s *scope, c context) {
	n, err := strconv.Atoi(e.Text)
	if s == nil || err != nil {
		return
	}
	columns := b.allColumns(s)
	if e.Name != nil {
		if r := s.relation(e.Name); r != nil {
			columns = r.columns
		}
	}
	b.pushPosition(columns, n, e.Pos, c)
}

func (b *binder) pushPosition(columns []column, n int, pos int32, c context) {
	for i := range columns {
		switch col := &columns[i]; {
		case col.isRun():
			place := b.align(columns[i:], 1, false)[0]
			b.checkPosition(place, pos)
			b.readPositions(columns[:i])
			b.push(place.column.sources, c, sameName|sameValue)
			return
		case col.kind != listed:
		case n == 1:
			b.readPositions(columns[:i])
			b.pushNamed(col.sources, c, sameName)
			return
		default:
			n--
		}
	}
}

// readPositions reads the columns of a star that come before a place, since another column takes it if one of them goes.
func (b *binder) readPositions(columns []column) {
	b.spend(len(columns) / wide)
	for i := range columns {
		if c := &columns[i]; c.kind == listed && isStarred(c) {
			b.markRead(c.sources, 0, 0)
		}
	}
}

func isStarred(c *column) bool {
	return slices.ContainsFunc(c.sources, func(s source) bool { return s.flags&starred != 0 })
}

// aliasList is some columns, of which the first count were given names by their places.
type aliasList struct {
	columns []column
	count   int
}

// readAliased reads the columns that decide where the aliases in use fall. That is known once all else is bound.
func (b *binder) readAliased() {
	for _, list := range slices.Backward(b.aliasLists) {
		places, lastUsed := positioned(list.columns), -1
		for n, i := range places {
			c := &list.columns[i]
			if c.isRun() && n < list.count {
				b.markAnyColumn(&relation{columns: list.columns[i : i+1]})
			}
			if !isStarred(c) || slices.ContainsFunc(c.sources, func(s source) bool { return b.entries[s.id].read }) {
				lastUsed = n
			}
		}
		// A list may not be longer than the row, and a column after it would take the last alias.
		held := min(lastUsed+1, list.count)
		if list.count >= len(places) {
			held = len(places)
		}
		if held > 0 {
			b.readPositions(list.columns[:places[held-1]+1])
		}
	}
}
