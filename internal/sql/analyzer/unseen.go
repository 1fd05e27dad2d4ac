package analyzer

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// Unseen is a table whose name is not known until run time, and what the statement uses of it.
// With no Columns and no AnyColumn, that is its rows alone.
type Unseen struct {
	// Within are the parts of its qualifier that are known, as written: a schema, a database, or both.
	Within Name `json:"within,omitempty"`
	// Table is its bare name, when only the qualifier is not known. Otherwise that starts with Prefix and ends with Suffix.
	Table  string `json:"table,omitempty"`
	Prefix string `json:"prefix,omitempty"`
	Suffix string `json:"suffix,omitempty"`

	Columns   []string `json:"columns,omitempty"`
	AnyColumn bool     `json:"anyColumn,omitempty"`
	// Written is set when the statement puts values in it.
	Written bool `json:"written,omitempty"`
}

// MayBe reports whether it can be the table of that name, in any case. A short name may be in any database.
func (u *Unseen) MayBe(table Name) bool {
	const fullName = 3
	last, fold := len(table)-1, lineage.NameKey
	bare := fold(table[last])
	if u.Table != "" && fold(u.Table) != bare || !strings.HasPrefix(bare, fold(u.Prefix)) || !strings.HasSuffix(bare, fold(u.Suffix)) {
		return false
	}
	return len(table) < fullName || !slices.ContainsFunc(u.Within, func(part string) bool { return !lineage.ContainsName(table[:last], part) })
}

func unseenTable(name Name) Unseen {
	last := len(name) - 1
	u := Unseen{Within: lists.Filter(name[:last], func(part string) bool { return !ast.HasHole(part) })}
	bare := name[last]
	if prefix, isWildcard := strings.CutSuffix(bare, "*"); isWildcard {
		bare = prefix + ast.Hole(0, false)
	}
	if ast.HasHole(bare) {
		u.Prefix, u.Suffix = ast.AroundHoles(bare)
	} else {
		u.Table = bare
	}
	return u
}

// standIn says why a table is bound like any other, and then left out of the result.
type standIn uint8

const (
	ordinary standIn = iota
	// unseen has a hole in its name.
	unseen
	// triggerRow is the table of NEW and OLD, where that is not known.
	triggerRow
)

func (b *binder) addStandIn(name Name, kind standIn) int32 {
	id := b.addTable(Table{Name: name}, name)
	b.tables[id].standIn, b.hasStandIns = kind, true
	return id
}

func (b *binder) isHole(name string) bool { return b.out.Holes && ast.HasHole(name) }

// ArgumentField stands, among the fields of NEW and OLD, for those that a trigger's arguments name.
const ArgumentField = "(argument)"

// isArgumentField reports whether a hole is a field of a trigger's row, pushed since mark, that one of its arguments names.
func (b *binder) isArgumentField(mark int, hole string) bool {
	return b.namesFromArguments && utf8.RuneCountInString(hole) == 1 && len(b.stack) > mark &&
		!slices.ContainsFunc(b.stack[mark:], func(s source) bool { return b.tables[b.entries[s.id].table].standIn != triggerRow })
}

// anyColumn pushes, as possible, every column that a hole may name.
func (b *binder) anyColumn(relations []*relation, c context) {
	for _, r := range relations {
		mark := len(b.stack)
		for i := range r.columns {
			b.push(r.columns[i].sources, c, untouched)
		}
		b.markRead(b.stack[mark:], c.uses, 0)
	}
	b.members = nil
}

func (b *binder) mentions(m *ast.Mentions) {
	for _, mention := range m.Tables {
		name := mention.Table.Name
		relations := []*relation{b.tableRelation(b.table(name), name, "")}
		mark := len(b.stack)
		for _, column := range mention.Columns {
			b.guessAmong(relations, column, asOutput)
		}
		b.stack = b.stack[:mark]
	}
}

// removal takes the stand-ins out of a finished statement, and reports what was used of them.
type removal struct {
	tables []boundTable
	// index gives each table's new index, and unseen what is used of each stand-in.
	index  []int
	unseen []Unseen
}

func (b *binder) removeStandIns() {
	s := &b.out
	r := removal{tables: b.tables, index: make([]int, len(b.tables)), unseen: make([]Unseen, len(b.tables))}
	s.Tables = nil
	for i, t := range b.tables {
		r.index[i] = len(s.Tables)
		if t.standIn == ordinary {
			s.Tables = append(s.Tables, t.use)
		} else {
			r.unseen[i] = unseenTable(t.Name)
			r.unseen[i].AnyColumn = t.use.AnyColumn
		}
	}
	r.removeUses(s)
	r.removeFlows(s)
	for i, t := range b.tables {
		switch u := r.unseen[i]; t.standIn {
		case triggerRow:
			s.RowFields = append(s.RowFields, u.Columns...)
			if u.AnyColumn && !b.passesRow {
				s.RowFields = append(s.RowFields, "*")
			}
		case unseen:
			if u.AnyColumn {
				u.Columns = nil
			}
			s.Unseen = append(s.Unseen, u)
		}
	}
	if s.Unseen == nil {
		return
	}
	if slices.ContainsFunc(s.Gaps, func(g Gap) bool { return g.Code == GapDynamicSQL }) || len(s.Gaps) >= maxGaps {
		s.Unseen = nil
	}
	s.Gaps = s.Gaps[:min(len(s.Gaps), maxGaps-1)]
	b.gap(GapDynamicSQL, 0, "a table's name is not known until run time")
}

// keeps renumbers a table, or reports that it is a stand-in.
func (r *removal) keeps(table *int) bool {
	if r.tables[*table].standIn != ordinary {
		return false
	}
	*table = r.index[*table]
	return true
}

// filter keeps the items for which keep, which may change them, reports true.
func filter[T any](items []T, keep func(*T) bool) (kept []T) {
	for _, item := range items {
		if keep(&item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func (r *removal) removeUses(s *Statement) {
	s.Reads = filter(s.Reads, func(read *Read) bool {
		r.unseen[read.Table].Columns = append(r.unseen[read.Table].Columns, read.Column)
		return r.keeps(&read.Table)
	})
	s.Stars = filter(s.Stars, func(star *Star) bool {
		r.unseen[star.Table].AnyColumn = true
		return r.keeps(&star.Table)
	})
	s.JoinKeys = filter(s.JoinKeys, func(key *[2]ColumnRef) bool { return r.keeps(&key[0].Table) && r.keeps(&key[1].Table) })
	s.GroupKeys = filter(s.GroupKeys, func(key *ColumnRef) bool { return r.keeps(&key.Table) })
	for i := range s.Calls {
		s.Calls[i].Rows = filter(s.Calls[i].Rows, r.keeps)
	}
	for i := range s.Changes {
		c := &s.Changes[i]
		if c.HasOther() {
			c.To = r.index[c.To]
		}
		if c.OfTable() {
			c.Table = r.index[c.Table]
		}
	}
}

func (r *removal) removeFlows(s *Statement) {
	if s.Returns != nil {
		r.flow(s.Returns)
	}
	r.outputs(s.SetsFields)
	s.Writes = filter(s.Writes, func(w *Write) bool {
		r.flow(&w.Flow)
		u := &r.unseen[w.Table]
		u.Written = w.Kind != WriteDelete
		if w.Kind == WriteCreate {
			return r.keeps(&w.Table) // its columns are new
		}
		u.AnyColumn = u.AnyColumn || w.Positional || w.Open || w.Conflict != nil && w.Conflict.Columns == nil
		for _, output := range w.Outputs {
			if !slices.Contains(u.Columns, output.Name) {
				u.Columns = append(u.Columns, output.Name)
			}
		}
		return r.keeps(&w.Table)
	})
}

func (r *removal) flow(f *Flow) {
	r.outputs(f.Outputs)
	f.Rows, f.RowFields = r.sources(f.Rows)
	f.Stars = filter(f.Stars, func(star *Star) bool {
		if r.tables[star.Table].standIn == triggerRow {
			f.RowFields = lists.AddNew(f.RowFields, "*")
		}
		return r.keeps(&star.Table)
	})
}

func (r *removal) outputs(outputs []Output) {
	for i := range outputs {
		outputs[i].Sources, outputs[i].RowFields = r.sources(outputs[i].Sources)
	}
}

func (r *removal) sources(sources []Source) (kept []Source, rowFields []string) {
	kept = filter(sources, func(s *Source) bool {
		if r.tables[s.Table].standIn == triggerRow {
			rowFields = lists.AddNew(rowFields, cmp.Or(s.Column, "*"))
		}
		return r.keeps(&s.Table)
	})
	return kept, rowFields
}
