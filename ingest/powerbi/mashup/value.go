package mashup

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// value is what is known of an expression's result: a text, list, *scope (a record), closure,
// libraryName, location, table or cell. Values never change once made.
type value any

type (
	text string
	list []value
	// libraryName is a name that the model does not define, such as Table.SelectRows.
	libraryName string
	closure     struct {
		functionExpr
		env environment
	}
)

// dependencies are what a table or a cell rests on, apart from the sources of its values.
type dependencies struct {
	inputs []lineage.DatasetName
	// rows are the columns that choose rows, or that a step names and so cannot do without.
	rows []lineage.SourceColumn
	// anyColumn is set when any column of the inputs may have been used.
	anyColumn bool
	// unread says what may hide more inputs.
	unread []string
}

// cell is a value that cannot be worked out, and the columns that it comes from.
type cell struct {
	dependencies
	sources []lineage.SourceColumn
	// partialText is set for text of which parts are known.
	partialText string
}

// table stands for a table, and for any one of its rows.
type table struct {
	dependencies
	columns []column
	// open lists the inputs whose other columns are still there under their own names.
	open []lineage.Copy
}

type column struct {
	name    string
	sources []lineage.SourceColumn
	// nested is the right side of a join that has not been expanded.
	nested *table
}

func union[T comparable](a, b []T) []T {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	seen := make(map[T]bool, len(a))
	for _, item := range a {
		seen[item] = true
	}
	a = slices.Clip(a)
	for _, item := range b {
		if !seen[item] {
			seen[item], a = true, append(a, item)
		}
	}
	return a
}

func (t dependencies) and(other dependencies) dependencies {
	return dependencies{union(t.inputs, other.inputs), union(t.rows, other.rows), t.anyColumn || other.anyColumn, union(t.unread, other.unread)}
}

func unreadCell(what string) cell { return cell{dependencies: dependencies{unread: []string{what}}} }

func usedAs(uses lineage.Uses, sources []lineage.SourceColumn) []lineage.SourceColumn {
	sources = slices.Clone(sources)
	for i := range sources {
		sources[i].Uses = uses
	}
	return sources
}

func wholeTable(name lineage.DatasetName) table {
	return table{dependencies: dependencies{inputs: []lineage.DatasetName{name}}, open: []lineage.Copy{{DatasetName: name}}}
}

func (t table) index(name string) int {
	return slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
}

// column finds a column by name. One that no step has made is taken to come from the open inputs.
func (t table) column(name string) column {
	if i := t.index(name); i >= 0 {
		return t.columns[i]
	}
	found, exact := column{name: name}, lineage.Exact(name)
	for _, input := range t.open {
		if name != "" && !slices.Contains(input.Except, exact) {
			found.sources = append(found.sources, lineage.SourceColumn{DatasetName: input.DatasetName, Column: exact, Uses: lineage.UseOutput})
		}
	}
	return found
}

func (t table) sources(names []string) (sources []lineage.SourceColumn) {
	for _, name := range names {
		sources = union(sources, t.column(name).sources)
	}
	return sources
}

// using notes columns that bear on the whole table.
func (t table) using(uses lineage.Uses, names ...string) table {
	t.rows = union(t.rows, usedAs(uses, t.sources(names)))
	return t
}

// naming notes columns that a step names. A refresh fails without them, even if it then drops them.
func (t table) naming(names ...string) table { return t.using(0, names...) }

func (t table) without(names ...string) table {
	t = t.naming(names...)
	t.columns = slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return slices.Contains(names, c.name) })
	exact := lists.Map(names, func(name string) string { return lineage.Exact(name) })
	t.open = slices.Clone(t.open)
	for i := range t.open {
		t.open[i].Except = union(t.open[i].Except, exact)
	}
	return t
}

func (t table) only(names ...string) table {
	return table{dependencies: t.naming(names...).dependencies, columns: lists.Map(names, t.column)}
}

// with adds columns, each in place of any of its name.
func (t table) with(columns ...column) table {
	t.columns = slices.Clone(t.columns)
	for _, c := range columns {
		if i := t.index(c.name); i >= 0 {
			t.columns[i] = c
		} else {
			t.columns = append(t.columns, c)
		}
	}
	return t
}

// computing adds a column that holds a cell.
func (t table) computing(name string, c cell) table {
	t.dependencies = t.and(c.dependencies)
	return t.with(column{name: name, sources: c.sources})
}

// append puts another table's rows under this one's. Columns match by name.
func (t table) append(other table) table {
	both := table{dependencies: t.and(other.dependencies), open: slices.Clone(t.open)}
	for _, input := range other.open {
		if i := slices.IndexFunc(both.open, func(c lineage.Copy) bool { return c.DatasetName == input.DatasetName }); i < 0 {
			both.open = append(both.open, input)
		} else {
			both.open[i].Except = slices.DeleteFunc(slices.Clone(both.open[i].Except), func(name string) bool { return !slices.Contains(input.Except, name) })
		}
	}
	for _, c := range slices.Concat(t.columns, other.columns) {
		if both.index(c.name) < 0 {
			c.sources = union(t.column(c.name).sources, other.column(c.name).sources)
			both.columns = append(both.columns, c)
		}
	}
	return both
}

// texts gives a text alone, or the texts of a list. It reports whether there was nothing else.
func texts(v value) (names []string, literal bool) {
	items, isList := v.(list)
	if !isList {
		items = list{v}
	}
	for _, item := range items {
		if name, ok := item.(text); ok {
			names = append(names, string(name))
		}
	}
	return names, len(names) == len(items)
}

// entries reads a list of lists that each start with a column's name. One such list may stand alone.
func entries(v value) (names []string, rest []list, literal bool) {
	items, literal := v.(list)
	if len(items) > 0 {
		if _, alone := items[0].(text); alone {
			items = list{items}
		}
	}
	for _, item := range items {
		entry, _ := item.(list)
		name, named := entry.at(0).(text)
		literal = literal && named
		if named {
			names, rest = append(names, string(name)), append(rest, entry[1:])
		}
	}
	return names, rest, literal
}

func (l list) at(i int) value {
	if i < len(l) {
		return l[i]
	}
	return nil
}
