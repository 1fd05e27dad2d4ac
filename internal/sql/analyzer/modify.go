package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// target is a table being written.
type target struct {
	id       int32
	relation *relation
	// written holds a column for each one that is given a value.
	written             union
	positional, guessed bool
	conflict            *Conflict
}

func (b *binder) newTarget(table ast.Table) *target {
	if table.Name == nil {
		return &target{id: -1, relation: &relation{alias: table.Alias, columns: []column{{kind: opaque}}}}
	}
	id := b.table(table.Name)
	return &target{id: id, relation: b.tableRelation(id, table.Name, table.Alias)}
}

// modify binds a write, and gives the rows of its RETURNING list.
func (b *binder) modify(m *ast.Modify, outer *scope) *relation {
	if m.With != nil {
		defer b.with(m.With, outer)()
	}
	s := b.newScope(outer)
	if m.Verb == ast.Insert {
		b.insert(m, s)
	} else {
		b.changeRows(m, s)
	}
	if m.Returning != nil && len(s.relations) > 0 {
		for _, version := range append([]string{"old", "new"}, m.Versions...) {
			b.addQualifier(s, version, s.relations[0].columns)
		}
		b.selectList(m.Returning, s)
	}
	return b.newRelation(s.outputs.columns, s.rows)
}

func (b *binder) insert(m *ast.Modify, s *scope) {
	var from *relation
	if m.Source != nil {
		from = b.query(m.Source, s.parent)
		b.inherit(s.rows, from.rows)
	}
	for i := range m.Actions {
		action := &m.Actions[i]
		t := b.newTarget(action.Target)
		rows := b.newScope(s.parent)
		b.inherit(rows.rows, s.rows)
		if from == nil {
			t.positional = action.Columns == nil
			for _, name := range action.Columns {
				b.assign(t, name, column{}, action.Target.Pos)
			}
		} else {
			b.addRelation(rows, from)
			b.clause(action.When, rows, lineage.UseFilter, aliasesLast)
			b.insertValues(t, action, from.columns, rows, m.Source.Values != nil)
		}
		s.relations = b.relationLists.Copy(t.relation)
		b.inherit(rows.rows, s.rows)
		b.clause(action.Replace, s, lineage.UseFilter, aliasesLast)
		if m.Conflict != nil {
			b.conflict(m.Conflict, t, s)
		}
		kind := WriteInsert
		if action.Verb == ast.Overwrite {
			kind = WriteOverwrite
		}
		b.write(t, kind, rows.rows)
	}
}

func (b *binder) insertValues(t *target, action *ast.Action, columns []column, s *scope, unnamed bool) {
	pos := action.Target.Pos
	if action.Values != nil {
		columns, unnamed = nil, true
		for _, e := range action.Values {
			columns = b.columns.Append(columns, b.namedValue(e, s))
		}
	}
	if action.ByName {
		b.fillByName(t, b.excluding(columns, action.Except, s, pos))
		return
	}
	var static, dynamic []string
	for _, partition := range action.Partitions {
		if name := partition.Columns[0][0]; partition.Value != nil {
			static = append(static, name)
			b.assign(t, name, column{}, pos)
		} else if !lineage.ContainsName(action.Columns, name) {
			dynamic = append(dynamic, name)
		}
	}
	names := action.Columns
	if t.positional = names == nil; t.positional && t.id >= 0 && b.tables[t.id].Complete {
		names = slices.DeleteFunc(slices.Clone(b.tables[t.id].Columns), func(name string) bool {
			return lineage.ContainsName(static, name) || lineage.ContainsName(dynamic, name)
		})
	}
	if names == nil {
		b.guessNames(t, columns, dynamic, unnamed, pos)
		return
	}
	listed := len(names)
	names = append(slices.Clip(names), dynamic...)
	for i, place := range b.align(columns, len(names), true) {
		switch {
		case place.column == nil && t.positional:
		case place.column == nil:
			b.assign(t, names[i], column{}, pos)
		case t.positional && i < listed:
			b.checkPosition(place, pos)
			t.set(b, names[i], *place.column)
		default:
			b.checkPosition(place, pos)
			b.assign(t, names[i], *place.column, pos)
		}
	}
	for _, c := range columns {
		b.consume(c.sources)
	}
}

// guessNames fills a table whose columns are unknown, by the names of the query's outputs.
func (b *binder) guessNames(t *target, columns []column, partitions []string, unnamed bool, pos int32) {
	t.guessed = true
	for _, name := range slices.Backward(partitions) {
		if last := len(columns) - 1; last >= 0 && columns[last].kind == listed {
			defer b.assign(t, name, columns[last], pos)
			columns = columns[:last]
		}
	}
	columns = b.columns.Copy(columns...)
	for i := range columns {
		if columns[i].kind == listed && (columns[i].name == "" || unnamed) {
			columns[i].name = unnamedOutput(i)
		}
	}
	if unnamed {
		columns = slices.DeleteFunc(columns, func(c column) bool { return c.sources == nil })
	}
	b.passThrough(t, columns)
}

// fillByName gives each column of the target the source's column of that name.
func (b *binder) fillByName(t *target, columns []column) {
	if t.id < 0 || !b.tables[t.id].Complete {
		b.passThrough(t, columns)
		return
	}
	from := b.newRelation(columns, nil)
	for _, name := range b.tables[t.id].Columns {
		if mark := len(b.stack); from.find(name) != nil || from.isOpen() {
			b.qualified(from, name, &ast.Expr{}, asOutput)
			t.set(b, name, column{sources: b.take(mark)})
		}
	}
}

func (b *binder) passThrough(t *target, columns []column) {
	for _, c := range columns {
		if c.kind != listed {
			t.written.add(b, []column{c})
		} else if t.id >= 0 {
			t.set(b, b.spelling(t.id, c.name), c)
		} else {
			t.set(b, c.name, c)
		}
	}
}

func (b *binder) assign(t *target, name string, value column, pos int32) {
	mark := len(b.stack)
	b.qualified(t.relation, name, &ast.Expr{Pos: pos}, context{uses: lineage.UseWrite})
	named := b.take(mark)
	b.consume(b.withRowTypes(named))
	if named != nil && !b.isHole(name) {
		name = b.entries[named[0].id].name
	}
	t.set(b, name, value)
}

func (t *target) set(b *binder, name string, value column) {
	value.name, value.kind = name, listed
	if existing := t.written.find(name); existing != nil && existing.name == name {
		existing.sources = b.merge(existing.sources, value.sources, 0)
	} else {
		t.written.add(b, []column{value})
	}
}

func (b *binder) assignAll(t *target, list []ast.Assignment, s *scope) {
	for _, assignment := range list {
		value := b.value(assignment.Value, s)
		places := []position{{column: &value, exact: true}}
		if len(assignment.Columns) > 1 && value.members != nil {
			places = b.align(value.members, len(assignment.Columns), true)
		}
		for i, path := range assignment.Columns {
			for n := len(path) - 1; n > 0; n-- {
				if t.relation.answersTo(path[:n]) || n == 1 && t.id >= 0 && lineage.SameName(path[0], b.tables[t.id].Name[len(b.tables[t.id].Name)-1]) && t.relation.find(path[0]) == nil {
					path = path[n:]
					break
				}
			}
			if place := places[min(i, len(places)-1)]; place.column != nil {
				b.assign(t, path[0], *place.column, assignment.Value.Pos)
			}
		}
		b.consume(value.sources)
	}
}

func (b *binder) conflict(c *ast.Conflict, t *target, s *scope) {
	// EXCLUDED holds the row that was to be inserted.
	proposed := b.columns.Copy(t.relation.columns...)
	for _, written := range t.written.columns {
		if written.kind == listed {
			proposed = b.substitute(proposed, written.name, &written)
		}
	}
	b.addQualifier(s, b.Dialect.Case.Unquoted("excluded"), proposed)
	t.conflict = &Conflict{Constraint: c.Constraint}
	mark := len(b.stack)
	b.walkAll(c.Keys, s, context{uses: lineage.UseJoin})
	for _, key := range b.decideRows(s.rows, mark) {
		if e := &b.entries[key.id]; !e.whole && !slices.Contains(t.conflict.Columns, e.name) {
			t.conflict.Columns = append(t.conflict.Columns, e.name)
		}
	}
	b.clause(c.Predicate, s, lineage.UseJoin, aliasesLast)
	b.assignAll(t, c.Set, s)
	b.clause(c.Where, s, lineage.UseFilter, aliasesLast)
}

// changeRows binds UPDATE, DELETE and MERGE.
func (b *binder) changeRows(m *ast.Modify, s *scope) {
	table := m.Target
	repeated := b.targetInFrom(m)
	if repeated != nil {
		table = ast.Table{Name: repeated.Name, Alias: repeated.Alias}
	}
	t := b.newTarget(table)
	if t.id >= 0 {
		b.tables[t.id].use.Read = true
	}
	if repeated == nil {
		b.addRelation(s, t.relation)
	}
	b.from(m.From, s)
	sources := &scope{parent: s.parent, rows: s.rows, relations: s.relations[min(1, len(s.relations)):]}
	own := &scope{parent: s.parent, rows: s.rows, relations: b.relationLists.Copy(t.relation)}
	if m.Using != nil {
		both := b.newScope(s.parent)
		for _, r := range s.relations {
			b.addRelation(both, &b.relations.Copy(*r)[0])
		}
		b.using(m.Using, &ast.From{Join: ast.Semi}, both, 0, 1)
		b.inherit(s.rows, both.rows)
	}
	b.clause(m.On, s, lineage.UseJoin, aliasesLast)
	b.clause(m.Where, s, lineage.UseFilter, aliasesLast)
	for i := range m.Actions {
		action, visible := &m.Actions[i], s
		if action.Unmatched {
			visible = sources
		} else if action.Orphaned {
			visible = own
		}
		b.clause(action.When, visible, lineage.UseFilter, aliasesLast)
		b.assignAll(t, action.Set, visible)
		if action.Values != nil || action.ByName || action.Whole {
			b.insertValues(t, action, b.star(&ast.Expr{Kind: ast.Star}, sources), visible, false)
		}
	}
	b.write(t, [...]WriteKind{ast.Update: WriteUpdate, ast.Delete: WriteDelete, ast.Merge: WriteMerge}[m.Verb], s.rows)
}

// targetInFrom finds the entry of FROM that is the target itself, as in UPDATE t SET .. FROM orders t JOIN ..
func (b *binder) targetInFrom(m *ast.Modify) *ast.From {
	name := m.Target.Name
	for i, f := range m.From {
		if f.Kind != ast.FromTable || m.Verb == ast.Merge {
			continue
		}
		same := slices.Equal(f.Name, name)
		if same && f.Alias == m.Target.Alias && (i == 0 || b.Dialect.TargetInFrom) ||
			b.Dialect.TargetInFrom && m.Target.Alias == "" && len(name) == 1 && f.Alias == name[0] {
			return f
		}
	}
	return nil
}

func (b *binder) write(t *target, kind WriteKind, rows *rowSet) {
	flow := b.flow(b.newRelation(t.written.columns, rows))
	if t.id >= 0 {
		b.out.Writes = append(b.out.Writes, Write{Table: int(t.id), Kind: kind, Flow: flow, Positional: t.positional, Guessed: t.guessed, Conflict: t.conflict})
	}
}

func (b *binder) export(e *ast.Export) {
	result := b.query(e.Query, nil)
	s := b.newScope(nil)
	b.addRelation(s, result)
	for _, key := range e.Keys {
		b.clause(key, s, lineage.UseSort, aliasesLast)
	}
	b.out.Returns, b.out.Exports = new(b.flow(b.newRelation(result.columns, s.rows))), true
}
