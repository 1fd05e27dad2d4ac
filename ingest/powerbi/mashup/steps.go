package mashup

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// step applies a function of the Table library. It reports false for one that it does not know, and
// for one whose column names are computed.
func (e *evaluator) step(name string, arguments list) (table, bool) {
	if name == "Combine" {
		parts, ok := arguments.at(0).(list)
		var all table
		for _, part := range parts {
			all = all.append(e.table(part))
		}
		return all, ok
	}
	if _, isLocation := arguments.at(0).(location); len(arguments) == 0 || (isLocation && !isTable(arguments[0])) {
		return table{}, false
	}
	t, arguments := e.table(arguments[0]), arguments[1:]
	names, literal := texts(arguments.at(0))
	switch name {
	case "Buffer", "StopFolding", "ReverseRows":
		return t, true
	case "SelectColumns":
		return t.only(names...), literal
	case "RemoveColumns":
		return t.without(names...), literal
	case "ReorderColumns", "FillDown", "FillUp", "AddKey", "ExpandListColumn":
		return t.naming(names...), literal
	case "RenameColumns":
		return rename(t, arguments.at(0))
	case "TransformColumnTypes", "TransformColumns", "ReplaceErrorValues":
		return e.transform(t, arguments.at(0))
	case "ReplaceValue":
		return e.replace(t, arguments)
	case "SelectRows", "FirstN", "LastN", "Skip", "Range", "RemoveFirstN", "RemoveLastN":
		condition := e.perRow(t, arguments.at(0))
		t.dependencies = t.and(condition.dependencies).and(dependencies{rows: usedAs(lineage.UseFilter, condition.sources)})
		return t, true
	case "Distinct", "RemoveRowsWithErrors", "SelectRowsWithErrors":
		return compareRows(t, arguments)
	case "Sort":
		return sortRows(t, arguments.at(0))
	case "Group":
		return e.group(t, names, arguments.at(1)), literal
	case "NestedJoin", "Join":
		return e.join(t, names, arguments, name == "NestedJoin")
	}
	if !literal || len(names) == 0 {
		return t, false
	}
	return e.addColumns(name, t, names, arguments)
}

func (e *evaluator) addColumns(step string, t table, names []string, arguments list) (table, bool) {
	made := func(from table, newNames value) (table, bool) {
		added, literal := texts(newNames)
		for _, name := range added {
			from = from.with(column{name: name, sources: t.sources(names)})
		}
		return from, literal
	}
	switch step {
	case "AddColumn":
		return t.computing(names[0], e.perRow(t, arguments.at(1))), true
	case "AddIndexColumn":
		return t.with(column{name: names[0]}), true
	case "DuplicateColumn":
		return made(t.naming(names...), arguments.at(1))
	case "SplitColumn", "CombineColumns":
		return made(t.without(names...), arguments.at(2))
	case "ExpandTableColumn", "ExpandRecordColumn":
		return expand(t, names[0], arguments)
	}
	return t, false
}

// perRow applies a function to a row of the table. Any other value is taken as it is.
func (e *evaluator) perRow(t table, function value) cell {
	switch function.(type) {
	case closure, libraryName:
		return e.opaque(e.call(function, list{t}))
	}
	return e.opaque(function)
}

func rename(t table, pairs value) (table, bool) {
	names, rest, literal := entries(pairs)
	var renamed []column
	for i, name := range names {
		to, named := rest[i].at(0).(text)
		c := t.column(name)
		c.name, literal = string(to), literal && named
		renamed = append(renamed, c)
	}
	return t.without(names...).with(renamed...), literal
}

// transform changes each named column's values, with functions that may look into other tables.
func (e *evaluator) transform(t table, changes value) (table, bool) {
	names, rest, literal := entries(changes)
	t = t.naming(names...)
	for i, name := range names {
		if _, isFunction := rest[i].at(0).(closure); isFunction || t.index(name) < 0 {
			t = t.computing(name, e.opaque(cell{sources: t.column(name).sources}, rest[i]))
		}
	}
	return t, literal
}

func (e *evaluator) replace(t table, arguments list) (table, bool) {
	names, literal := texts(arguments.at(3))
	others := e.opaque(e.perRow(t, arguments.at(0)), e.perRow(t, arguments.at(1)))
	t = t.naming(names...)
	for _, name := range names {
		t = t.computing(name, e.opaque(cell{sources: t.column(name).sources}, others))
	}
	return t, literal
}

// compareRows handles the steps that look at the named columns, or else at all of them.
func compareRows(t table, arguments list) (table, bool) {
	if len(arguments) > 0 {
		names, literal := texts(arguments[0])
		return t.using(lineage.UseFilter, names...), literal
	}
	for _, c := range t.columns {
		t = t.using(lineage.UseFilter, c.name)
	}
	t.anyColumn = t.anyColumn || len(t.open) > 0
	return t, true
}

func sortRows(t table, criteria value) (table, bool) {
	names, literal := texts(criteria)
	if !literal {
		names, _, literal = entries(criteria)
	}
	return t.using(lineage.UseSort, names...), literal
}

func (e *evaluator) group(t table, keys []string, aggregates value) table {
	grouped := t.using(lineage.UseGroup, keys...).only(keys...)
	names, rest, literal := entries(aggregates)
	grouped.anyColumn = grouped.anyColumn || !literal
	for i, name := range names {
		if countsRows(rest[i].at(0)) {
			grouped = grouped.with(column{name: name})
			continue
		}
		total := e.perRow(t, rest[i].at(0))
		total.sources = usedAs(lineage.UseAggregate, total.sources)
		grouped = grouped.computing(name, total)
	}
	return grouped
}

// countsRows recognises the editor's `each Table.RowCount(_)`, which uses no column.
func countsRows(function value) bool {
	f, _ := function.(closure)
	call, _ := f.body.(callExpr)
	return call.function == nameExpr("Table.RowCount") && len(call.arguments) == 1 && call.arguments[0] == nameExpr(rowName)
}

func (e *evaluator) join(left table, leftKeys []string, arguments list, nested bool) (table, bool) {
	rightKeys, literal := texts(arguments.at(2))
	literal = literal && len(leftKeys) == len(rightKeys)
	left, right := left.using(lineage.UseJoin, leftKeys...), e.table(arguments.at(1)).using(lineage.UseJoin, rightKeys...)
	if !nested {
		// Where both sides are open, a name could belong to either.
		return left.append(right), literal && (left.open == nil || right.open == nil)
	}
	name, named := arguments.at(3).(text)
	left.dependencies = left.and(right.dependencies)
	return left.with(column{name: string(name), nested: &right}), literal && named
}

func expand(t table, name string, arguments list) (table, bool) {
	inner, literal := texts(arguments.at(1))
	outer, renamed := texts(arguments.at(2))
	if !renamed {
		outer = inner
	}
	if !literal || len(outer) != len(inner) || (!renamed && len(arguments) > 2) {
		return t, false
	}
	from := t.column(name)
	if t.index(name) < 0 && len(from.sources) > 0 {
		// A connector offers each foreign key as a column, and does not say which table it leads to.
		t.unread = union(t.unread, []string{"a table reached through a foreign key"})
		t.anyColumn, from.sources = true, nil
		t = t.with(from)
	}
	if from.nested != nil {
		t.dependencies = t.and(from.nested.naming(inner...).dependencies)
	}
	columns := make([]column, len(inner))
	for i := range inner {
		columns[i].sources = slices.Clip(from.sources)
		if from.nested != nil {
			columns[i] = from.nested.column(inner[i])
		}
		columns[i].name = outer[i]
	}
	return t.without(name).with(columns...), true
}
