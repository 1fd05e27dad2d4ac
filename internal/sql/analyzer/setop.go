package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// setOperation fills a scope's outputs and rows from the branches of UNION, INTERSECT and EXCEPT.
func (b *binder) setOperation(branches []ast.Branch, s *scope) {
	var u union
	compared := false
	for i, branch := range branches {
		result, inner := b.queryScope(branch.Query, s.parent)
		b.inherit(s.rows, result.rows)
		switch {
		case i == 0:
			u.add(b, result.columns)
			// ORDER BY may go by the first branch's qualifiers.
			for _, r := range inner.relations {
				qualifier := *r
				qualifier.qualifiedOnly = true
				s.relations = b.relationLists.Append(s.relations, &b.relations.Copy(qualifier)[0])
			}
		case branch.ByName:
			u.byName(b, result.columns)
		default:
			u.byPosition(b, result.columns, s.rows)
		}
		compared = compared || i > 0 && (!branch.All || branch.Operator != ast.Union)
		if branch.Operator != ast.Union {
			mark := len(b.stack)
			b.pushColumns(result.columns, context{uses: lineage.UseFilter})
			b.decideRows(s.rows, mark)
		}
	}
	s.outputs.columns = u.result(b)
	b.readColumns(s.outputs.columns)
	if compared {
		b.distinct(s.outputs.columns, s.rows)
	}
}

// union gathers the columns of branches. Their sources are merged once, at the end.
type union struct {
	relation
	more [][]source
}

func (u *union) add(b *binder, columns []column) {
	for _, c := range columns {
		c.aliased, c.aggregate = false, false
		b.addColumn(&u.relation, c)
		u.more = append(u.more, nil)
	}
}

func (u *union) join(b *binder, i int, other *column, drop sourceFlags) {
	b.spend(len(other.sources) + 1)
	for _, s := range other.sources {
		s.flags &^= drop
		u.more[i] = b.sources.Append(u.more[i], s)
	}
	c := &u.columns[i]
	if len(c.members) != len(other.members) || len(c.members) > wide {
		c.members = nil
	}
	c.members = b.columns.Copy(c.members...)
	for m := range c.members {
		c.members[m].sources, c.members[m].members = b.merge(c.members[m].sources, other.members[m].sources, drop), nil
	}
}

func (u *union) result(b *binder) []column {
	for i, more := range u.more {
		if more != nil {
			u.columns[i].sources = b.merge(u.columns[i].sources, more, 0)
		}
	}
	return u.columns
}

func (u *union) byName(b *binder, columns []column) {
	other := relation{columns: columns}
	named := func(r *relation, name string) *column {
		mark := len(b.stack)
		for _, run := range r.ofKind(unlisted, nil) {
			b.pushColumn(run, name, asOutput, certain)
		}
		return &column{sources: b.take(mark)}
	}
	for i := range u.columns {
		if c := &u.columns[i]; c.kind == listed {
			match := other.find(c.name)
			if match == nil {
				match = named(&other, c.name)
			}
			u.join(b, i, match, 0)
		}
	}
	for _, c := range columns {
		if c.kind != listed {
			u.addUnnamed(b, c)
		} else if u.find(c.name) == nil {
			c.sources = b.merge(c.sources, named(&u.relation, c.name).sources, 0)
			u.add(b, []column{c})
		}
	}
}

// addUnnamed joins columns that have no names to the first of their kind, or else adds them.
func (u *union) addUnnamed(b *binder, c column) {
	if i := slices.IndexFunc(u.columns, func(mine column) bool { return mine.kind == c.kind }); i >= 0 {
		u.join(b, i, &c, 0)
	} else {
		u.add(b, []column{c})
	}
}

func (u *union) byPosition(b *binder, columns []column, rows *rowSet) {
	mine, theirs := positioned(u.columns), positioned(columns)
	b.spend(len(u.columns) + len(columns))
	sameLayout := slices.EqualFunc(mine, theirs, func(i, j int) bool { return u.columns[i].isRun() == columns[j].isRun() })
	switch {
	case sameLayout:
		// Stars over unknown tables most likely line up by name, but any column may land anywhere.
		for n, i := range mine {
			other := &columns[theirs[n]]
			if other.kind == listed {
				u.join(b, i, other, sameName)
			} else {
				u.markUnaligned(b, i, other, rows)
				u.join(b, i, other, 0)
			}
		}
	case !u.isOpen():
		for n, place := range b.align(columns, len(mine), true) {
			if place.column != nil {
				b.checkPosition(place, 0)
				u.join(b, mine[n], place.column, sameName)
			}
		}
	default:
		u.intoRuns(b, mine, columns, theirs)
	}
	for j := range columns {
		if columns[j].kind == future {
			u.addUnnamed(b, columns[j])
		}
	}
}

// markUnaligned makes the unknown columns of a later branch bear on the whole result.
func (u *union) markUnaligned(b *binder, i int, other *column, rows *rowSet) {
	first := u.columns[i].sources
	if len(first) == 1 && slices.Equal(first, other.sources) {
		return
	}
	mark := len(b.stack)
	b.push(other.sources, asOutput, untouched)
	b.addRows(rows, b.take(mark))
}

// intoRuns lines up a branch with earlier ones whose columns are not all known.
func (u *union) intoRuns(b *binder, mine []int, columns []column, theirs []int) {
	for len(mine) > 0 && len(theirs) > 0 {
		i, j := mine[0], theirs[0]
		if u.columns[i].isRun() || columns[j].isRun() {
			if i, j = mine[len(mine)-1], theirs[len(theirs)-1]; u.columns[i].isRun() || columns[j].isRun() {
				break
			}
			mine, theirs = mine[:len(mine)-1], theirs[:len(theirs)-1]
		} else {
			mine, theirs = mine[1:], theirs[1:]
		}
		u.join(b, i, &columns[j], sameName)
	}
	for _, i := range mine {
		b.checkPosition(position{column: &u.columns[i]}, 0)
		for _, j := range theirs {
			b.markRead(columns[j].sources, 0, 0)
			u.join(b, i, &columns[j], certain|sameName)
		}
	}
}

func positioned(columns []column) []int {
	indexes := make([]int, 0, len(columns))
	for i := range columns {
		if columns[i].kind == listed || columns[i].isRun() {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
