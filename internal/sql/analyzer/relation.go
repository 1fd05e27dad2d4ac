package analyzer

import (
	"slices"
	"unicode/utf8"

	"github.com/downwind-data/downwind/internal/lineage"
)

type columnKind uint8

const (
	// listed is one column, with a name.
	listed columnKind = iota
	// unlisted stands for the columns of a table that its schema does not list. Its sources are whole rows.
	unlisted
	// future stands for the columns that a table with a complete schema may gain. It takes no position.
	future
	// opaque stands for unknown columns that all come from its sources, such as those of a table function.
	opaque
	// hiddenOpaque is opaque for names, and no part of a star.
	hiddenOpaque
)

type column struct {
	name    string
	sources []source
	// members are the fields of a struct, or of an array's elements, where the statement builds it.
	members []column
	kind    columnKind
	// aliased is set when the name was given with AS, and aggregate when the value holds an aggregate.
	aliased, aggregate bool
	// spreads is set for the element of an UNNEST, or its unknown fields, where a star gives the fields.
	spreads bool
}

// isRun reports whether the column stands for a run of columns, whose number is not known.
func (c *column) isRun() bool { return c.kind == unlisted || c.kind == opaque }

// relation is anything with columns: a table, a subquery, the result of a function.
type relation struct {
	alias string
	// name is a table's full name, when it has no alias.
	name Name
	// otherName is the name of a table that has an alias, where it can still qualify a column.
	otherName string
	columns   []column
	rows      *rowSet
	// merged lists the columns that USING has replaced.
	merged []string
	// qualifiedOnly keeps the columns from bare names and bare stars.
	qualifiedOnly bool
	// element is set when the alias stands for the first column, and asStruct for SELECT AS STRUCT.
	element, asStruct bool
	// index finds the columns of a wide relation by their names in lower case.
	index map[string][]int
}

const wide = 64

// findColumn gives the first listed column of that name, or else the first in another case.
func findColumn(columns []column, name string) *column {
	var folded *column
	quick := name != "" && lineage.IsASCII(name)
	for i := range columns {
		c := &columns[i]
		if quick && cannotBe(c.name, name) || c.kind != listed || !lineage.SameName(c.name, name) {
			continue
		}
		if c.name == name {
			return c
		}
		if folded == nil {
			folded = c
		}
	}
	return folded
}

// cannotBe rules out most names that differ from an ASCII one, without a call.
func cannotBe(name, ascii string) bool {
	if len(name) < len(ascii) {
		return true
	}
	first, last := name[0], name[len(name)-1]
	return ((first^ascii[0])|(last^ascii[len(ascii)-1]))&^('a'-'A') != 0 && first|last < utf8.RuneSelf
}

func (r *relation) find(name string) *column {
	if len(r.columns) <= wide {
		return findColumn(r.columns, name)
	}
	var folded *column
	for _, i := range r.indexed(lineage.NameKey(name)) {
		if c := &r.columns[i]; c.kind == listed && (c.name == name || folded == nil) {
			folded = c
			if c.name == name {
				break
			}
		}
	}
	return folded
}

func (r *relation) indexed(key string) []int {
	if r.index == nil {
		r.index = make(map[string][]int, len(r.columns))
		for i := range r.columns {
			r.addToIndex(r.columns[i].name, i)
		}
	}
	return r.index[key]
}

func (b *binder) addColumn(r *relation, c column) {
	if r.index != nil {
		r.addToIndex(c.name, len(r.columns))
	}
	r.columns = b.columns.Append(r.columns, c)
}

func (r *relation) addToIndex(name string, i int) {
	key := lineage.NameKey(name)
	r.index[key] = append(r.index[key], i)
}

// ofKind appends the columns of a kind that has no names.
func (r *relation) ofKind(kind columnKind, found []*column) []*column {
	if len(r.columns) > wide {
		for _, i := range r.indexed("") {
			if r.columns[i].kind == kind {
				found = append(found, &r.columns[i])
			}
		}
		return found
	}
	for i := range r.columns {
		if r.columns[i].kind == kind {
			found = append(found, &r.columns[i])
		}
	}
	return found
}

func (r *relation) isOpen() bool {
	return slices.ContainsFunc(r.columns, func(c column) bool { return c.isRun() })
}

// answersTo reports whether a qualifier means this relation.
func (r *relation) answersTo(qualifier []string) bool {
	last := len(qualifier) - 1
	if !lineage.SameName(r.alias, qualifier[last]) || last > 0 && r.name == nil {
		return false
	}
	for i := 1; i <= last && i < len(r.name); i++ {
		if !lineage.SameName(r.name[len(r.name)-1-i], qualifier[last-i]) {
			return false
		}
	}
	return true
}

func (b *binder) newRelation(columns []column, rows *rowSet) *relation {
	r := b.relations.New()
	r.columns, r.rows = columns, rows
	return r
}

// position is a place in a list of columns. column is nil when no column has that place.
// exact is unset where a run of unknown columns may hold the place.
type position struct {
	column *column
	exact  bool
}

// align matches columns to count places. Those before the first run count from the start, and those after
// the last from the end, if the places are all there are.
func (b *binder) align(columns []column, count int, all bool) []position {
	b.spend(count + len(columns))
	placed := positioned(columns)
	head, tail := 0, 0
	for head < len(placed) && !columns[placed[head]].isRun() {
		head++
	}
	var middle *column
	if head < len(placed) {
		for all && !columns[placed[len(placed)-1-tail]].isRun() {
			tail++
		}
		middle = &b.columns.Copy(columns[placed[head]])[0]
		for _, i := range placed[head+1 : len(placed)-tail] {
			middle.sources = b.merge(middle.sources, columns[i].sources, 0)
		}
	}
	places := make([]position, count)
	for i := range places {
		switch {
		case i < head:
			places[i] = position{&columns[placed[i]], true}
		case count-i <= tail:
			places[i] = position{&columns[placed[len(placed)-(count-i)]], true}
		default:
			places[i].column = middle
		}
	}
	return places
}

func (b *binder) renamed(columns []column, names []string, pos int32) []column {
	if len(names) == 0 {
		return columns
	}
	if slices.ContainsFunc(columns, func(c column) bool { return isStarred(&c) }) {
		b.aliasLists = append(b.aliasLists, aliasList{columns, len(names)})
	}
	result := b.columns.Make(len(columns) + len(names))[:0]
	taken := 0
	for i, place := range b.align(columns, len(names), false) {
		c := column{name: names[i]}
		if place.column != nil {
			c.sources, c.members = b.merge(nil, place.column.sources, sameName), place.column.members
			b.checkPosition(place, pos)
		}
		if place.exact {
			taken++
		}
		result = append(result, c)
	}
	for _, c := range columns {
		if c.kind == listed && taken > 0 {
			taken--
		} else {
			result = append(result, c)
		}
	}
	return result
}

// checkPosition reports a place that falls among the unknown columns of a table.
func (b *binder) checkPosition(place position, pos int32) {
	if place.exact {
		return
	}
	for _, s := range place.column.sources {
		if e := &b.entries[s.id]; e.whole && b.tables[e.table].standIn == ordinary {
			b.gap(GapUnknownSchema, pos, "the columns of "+b.tableName(e.table)+" are matched by position, and their order is not known")
		}
	}
}
