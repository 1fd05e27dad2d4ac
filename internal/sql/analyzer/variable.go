package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// variables holds where the values of a script's variables come from, in a form that outlasts a statement.
type variables struct {
	// assignments are in the order of the text, by the variable's name in lower case.
	assignments map[string][]assignment
	// reached holds each source that has reached each variable, so that a loop is known to have settled.
	reached map[reach]bool
	// copies counts the sources that have been stored and brought back.
	copies int
}

type reach struct {
	variable, column string
	table            nameKey
}

// assignment is a value, or a row of them.
type assignment struct {
	columns []storedColumn
	rows    []storedSource
	calls   []Call
	// deferred is set when the statement that made it did not read all its columns.
	deferred bool
	// blockEnd is the offset up to which it is sure to have happened. It is 0 for the rest of the script, or else never.
	blockEnd int32
}

const (
	never = -1
	// maxAssignments is how many of one variable's are kept apart, and maxRounds bounds the dry runs of a loop.
	maxAssignments = 32
	maxRounds      = 12
	// maxCopies bounds a whole script, in which each step could carry the sources of all before it.
	maxCopies = 1 << 19
)

type storedColumn struct {
	name    string
	kind    columnKind
	sources []storedSource
}

type storedSource struct {
	source
	table  *boundTable
	column string
	whole  bool
}

func (b *binder) countCopies(sources int) {
	b.assigned.copies += sources
	if sources > 0 && b.assigned.copies > maxCopies {
		panic(overBudget{})
	}
}

func (b *binder) store(variable string, sources []source) []storedSource {
	b.countCopies(len(sources))
	stored := make([]storedSource, 0, len(sources))
	for _, s := range sources {
		e := &b.entries[s.id]
		t := &b.tables[e.table]
		if t.standIn == unseen {
			continue
		}
		if t.stored == nil {
			t.stored = &boundTable{Table: t.Table, use: t.use, standIn: t.standIn}
		}
		if e.root != s.id {
			s.flags &^= sameValue
		}
		stored = append(stored, storedSource{s, t.stored, e.name, e.whole})
		b.assigned.reached[reach{variable, e.name, keyOf(t.Name)}] = true
	}
	return stored
}

func (b *binder) restore(stored []storedSource) []source {
	b.countCopies(len(stored))
	sources := b.sources.Make(len(stored))
	for i, s := range stored {
		id := b.addTable(s.table.Table, s.table.use.Written)
		t := &b.tables[id]
		t.use.Read, t.standIn = t.use.Read || s.table.use.Read, s.table.standIn
		b.hasStandIns = b.hasStandIns || t.standIn != ordinary
		columns := b.tableRelation(id, t.Name, "").columns
		b.spend(len(columns) / wide)
		sources[i] = s.source
		if n := slices.Index(t.Columns, s.column); s.whole {
			sources[i].id = columns[len(columns)-1].sources[0].id
		} else if n >= 0 {
			sources[i].id = columns[n].sources[0].id
		} else {
			sources[i].id = b.columnOf(id, s.column)
		}
	}
	return sources
}

// assignInto gives a statement's result to the variables that take it. result is nil if it has none.
func (b *binder) assignInto(s *ast.Statement, result *relation) {
	if result == nil {
		result = &relation{}
	}
	columns := result.columns
	if len(columns) == 1 && columns[0].members != nil {
		columns = columns[0].members
	}
	mark := len(b.stack)
	b.pushRows(result.rows)
	rows := b.take(mark)
	places := b.align(columns, len(s.Into), true)
	for i, target := range s.Into {
		value := columns
		// Variables that are declared together share one value.
		if place := places[i].column; len(s.Into) > 1 && place != nil && (!s.Declares || len(columns) > 1) {
			value = []column{{sources: b.merge(nil, place.sources, sameName)}}
		}
		if s.Declares && !b.Dialect.ColonVariables {
			b.declare(target[:1])
		}
		b.assignTo(b.withoutAlias(target), value, rows, s.BlockEnd)
	}
}

func (b *binder) assignTo(target []string, value []column, rows []source, blockEnd int32) {
	mark := len(b.stack)
	b.pushColumns(value, asOutput)
	whole := b.take(mark)
	switch {
	case b.isTriggerRow(target[0]):
		b.setField(target, whole)
		return
	case len(target) > 1:
		// The other fields keep their values.
		value, blockEnd = []column{{name: target[1], sources: whole}}, never
		if typed := b.rowOf(b.types[target[0]]); typed != nil && target[1] != "" {
			b.qualified(typed, target[1], &ast.Expr{}, context{uses: lineage.UseWrite})
			b.consume(b.take(mark))
		}
	case !b.defers:
		value = b.asType(value, b.types[target[0]])
	}
	if b.assigned.assignments == nil {
		b.assigned = variables{assignments: map[string][]assignment{}, reached: map[reach]bool{}}
	}
	name := lineage.NameKey(target[0])
	a := assignment{rows: b.store(name, rows), blockEnd: blockEnd, deferred: b.defers}
	if b.dryRun || b.built && blockEnd > 0 {
		a.blockEnd = never
	}
	for _, c := range value {
		a.columns = append(a.columns, storedColumn{c.name, c.kind, b.store(name, c.sources)})
	}
	for _, call := range b.out.Calls {
		if !call.Builtin && !call.Procedure {
			call.Rows = nil
			a.calls = append(a.calls, call)
		}
	}
	list := append(b.assigned.assignments[name], a)
	if a.blockEnd == 0 {
		list = list[len(list)-1:]
	} else if len(list) > maxAssignments {
		list[1] = list[0].joined(list[1])
		list = list[1:]
	}
	b.assigned.assignments[name] = list
}

// joined gives one assignment that stands for two, and no longer tells their columns apart.
func (a assignment) joined(later assignment) assignment {
	sources := lists.FlatMap(slices.Concat(a.columns, later.columns), func(c storedColumn) []storedSource { return c.sources })
	distinct := func(list []storedSource) []storedSource {
		seen := map[reach]bool{}
		return slices.DeleteFunc(list, func(s storedSource) bool {
			key := reach{column: s.column, table: keyOf(s.table.Name)}
			repeated := seen[key]
			seen[key] = true
			return repeated
		})
	}
	a.columns = []storedColumn{{kind: opaque, sources: distinct(sources)}}
	a.deferred = a.deferred || later.deferred
	a.rows = distinct(slices.Concat(a.rows, later.rows))
	a.calls = lists.AddNewFunc(a.calls, later.calls, func(x, y Call) bool { return slices.Equal(x.Name, y.Name) })
	return a
}

func (b *binder) setField(target []string, sources []source) {
	field := "*"
	if len(target) > 1 {
		field = target[1]
		mark := len(b.stack)
		b.rowField(field, &ast.Expr{}, context{uses: lineage.UseWrite})
		b.consume(b.take(mark))
	}
	output := Output{Name: field}
	_, output.Sources = b.reported(nil, sources)
	b.out.SetsFields = append(b.out.SetsFields, output)
}

// withoutAlias gives a dotted name as it is without ALIAS FOR.
func (b *binder) withoutAlias(name []string) []string {
	if other, ok := b.aliases[name[0]]; ok {
		return append([]string{other}, name[1:]...)
	}
	return name
}

// pushVariable pushes the sources of whatever a variable may hold here, and reports whether that is known.
func (b *binder) pushVariable(name string, s *scope, c context) bool {
	if other, ok := b.aliases[name]; ok {
		name = other
		if b.isTriggerRow(name) {
			b.rowField("*", nil, c)
			return true
		}
	}
	var layouts [][]column
	if typed := b.rowOf(b.types[name]); typed != nil {
		layouts = append(layouts, typed.columns)
	}
	assignments := b.assigned.assignments[lineage.NameKey(name)]
	for _, a := range slices.Backward(assignments) {
		if columns := b.restoreAssignment(a, s); columns != nil {
			layouts = append(layouts, columns)
		}
		if a.blockEnd == 0 || b.cursor.offset < int(a.blockEnd) {
			break
		}
	}
	b.members = b.anyOfRows(layouts)
	b.pushColumns(b.members, c)
	return layouts != nil || assignments != nil
}

// restoreAssignment brings an assignment's tables and calls into the statement, and gives its columns.
func (b *binder) restoreAssignment(a assignment, s *scope) (columns []column) {
	own := b.hasOwnReads
	for _, call := range a.calls {
		b.addCall(call)
	}
	b.hasOwnReads = own || a.deferred
	if len(a.rows) > 0 && s != nil && s.rows != nil {
		b.addRows(s.rows, b.restore(a.rows))
	}
	for _, c := range a.columns {
		columns = b.columns.Append(columns, column{name: c.name, kind: c.kind, sources: b.restore(c.sources)})
	}
	return columns
}

// anyOfRows gives the fields of a row that is any of several.
func (b *binder) anyOfRows(layouts [][]column) []column {
	if len(layouts) == 0 {
		return nil
	}
	var u union
	u.add(b, layouts[0])
	differ := false
	for _, layout := range layouts[1:] {
		same := slices.EqualFunc(layout, layouts[0], func(x, y column) bool { return x.name == y.name && x.kind == y.kind })
		if !same {
			differ = true
			u.byName(b, layout)
			continue
		}
		for i := range layout {
			u.join(b, i, &layout[i], 0)
		}
	}
	columns := u.result(b)
	if !differ {
		return columns
	}
	// The fields can be found by name, but any may be in any place.
	mark := len(b.stack)
	b.pushColumns(columns, asOutput)
	anywhere := column{kind: opaque, sources: b.merge(nil, b.take(mark), certain)}
	return b.appendColumns(b.columns.Copy(anywhere), slices.DeleteFunc(columns, func(c column) bool { return c.kind == opaque }))
}

// dryRunLoop binds a loop's statements until no variable gains a source, and keeps only what it learns of them.
// A step can then see what a later one left in the round before.
func (b *binder) dryRunLoop(loop []ast.Statement) {
	if b.dryRun || !slices.ContainsFunc(loop, func(s ast.Statement) bool { return s.Into != nil }) {
		return
	}
	results, start, reached := len(b.results), b.cursor, -1
	b.dryRun = true
	for round := 0; round < maxRounds && len(b.assigned.reached) > reached; round++ {
		reached = len(b.assigned.reached)
		restore := b.isolate()
		b.script(loop)
		restore()
		b.results, b.cursor = b.results[:results], start
	}
	b.dryRun = false
	if pos := loop[0].Pos; len(b.assigned.reached) > reached {
		problem := ast.Problem{Kind: ast.Limit, Pos: pos, Message: "a loop passes values between too many variables to follow"}
		b.statement(&ast.Statement{Pos: pos, End: pos, Problems: []ast.Problem{problem}})
	}
}
