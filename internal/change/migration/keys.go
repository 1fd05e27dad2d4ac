package migration

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// This file checks the rows that a migration spells out against their table's keys, to find a key that is inserted twice.

// row has the constants that are given to some columns. A column whose name is not known goes by its place.
type row map[string]string

// followKeys goes through the writes of a statement, or of the body that it runs.
func (r *replay) followKeys(s statement, inBlock bool) {
	script := parser.Parse(s.text, r.dialect)
	defer script.Release()
	guarded := false
	for node := range ast.All(script.Statements) {
		switch n := node.(type) {
		case *ast.Statement:
			guarded = n.Guarded
		case *ast.Modify:
			if n.Verb != ast.Insert {
				r.forgetKeys(n)
			} else if !guarded && len(n.Actions) == 1 {
				r.insertKeys(n, inBlock)
			}
		}
	}
}

// tableOf gives the table that a write is to, or nil.
func (r *replay) tableOf(write *ast.Modify) *catalog.Table {
	name := write.Target.Name
	if name == nil && len(write.Actions) > 0 {
		name = write.Actions[0].Target.Name
	}
	if name == nil {
		return nil
	}
	return live(r.now, r.Resolve(name, r.session).Name)
}

func (r *replay) insertKeys(insert *ast.Modify, inBlock bool) {
	t := r.tableOf(insert)
	if t == nil || !r.platform.PostgresObjects && !isBookkeeping(t.Name) {
		return
	}
	keys, held := r.now.Keys(t.Name), r.state(t).keys
	// An upsert that sets columns may change any key, and one that skips a row leaves its other keys free.
	if insert.Conflict != nil && (insert.Conflict.Set != nil || len(keys) > 1) {
		r.forgetKeys(insert)
		return
	}
	// A handler may catch the error, a trigger or rule may turn the row aside, and a partition's rows can go through its parent.
	sure := r.platform.PostgresObjects && keys != nil && !inBlock &&
		lists.All(r.now.Around(t.Name), func(o *catalog.Object) bool { return !o.Kind.IsRoutine() && o.Kind != catalog.Partition })
	for _, given := range rowsOf(insert, t) {
		for id, key := range keysOf(given, keys, isBookkeeping(t.Name)) {
			switch {
			case held[id] == nil || insert.Conflict != nil:
				held[id] = key
			case sure:
				r.refuse(t.Name, "it adds a row to %s with the key of an earlier one", r.shown(t.Name))
			default:
				r.report(change.NotUnderstood, "This adds the same row to %s a second time, which a key on that table would refuse.", last(t.Name))
			}
		}
	}
}

// rowsOf gives the rows of an INSERT from VALUES, or from a SELECT that has only a list.
func rowsOf(insert *ast.Modify, t *catalog.Table) []row {
	source, columns := conv.Value(insert.Source), insert.Actions[0].Columns
	if columns == nil && t.Complete {
		columns = t.ColumnNames()
	}
	if only := source.Select; only != nil && only.From == nil && only.Where == nil {
		source.Values = [][]*ast.Expr{lists.Map(only.Items, func(item ast.Item) *ast.Expr { return item.Expr })}
	}
	return lists.Map(source.Values, func(values []*ast.Expr) row {
		given := row{}
		for i, value := range values {
			if text, ok := constant(value); ok && i < len(columns) {
				given[columns[i]] = text
			} else if ok {
				given[strconv.Itoa(i)] = text
			}
		}
		return given
	})
}

// constant gives the value of a string or a whole number, whatever it is cast to.
func constant(e *ast.Expr) (text string, ok bool) {
	for e != nil && e.Kind == ast.Cast {
		e = e.Args[0]
	}
	if e == nil {
		return "", false
	}
	return e.Text, e.Kind == ast.Text || e.Kind == ast.Integer
}

// keysOf gives the keys that a row fills, each under an id. A tool's table is taken to have a key, so with none known all the row counts.
func keysOf(given row, keys [][]string, ofTool bool) map[string]row {
	filled := map[string]row{}
	if keys == nil && ofTool && len(given) > 0 {
		filled[fmt.Sprintf("%q", slices.Sorted(maps.Values(given)))] = given
	}
	for _, columns := range keys {
		key := maps.Clone(given)
		maps.DeleteFunc(key, func(column, _ string) bool { return !slices.Contains(columns, column) })
		if len(key) == len(columns) {
			filled[fmt.Sprintf("%q", key)] = key
		}
	}
	return filled
}

// forgetKeys drops the keys that a write may delete or change. It spares those that WHERE column = constant rules out.
func (r *replay) forgetKeys(write *ast.Modify) {
	t := r.tableOf(write)
	if t == nil {
		return
	}
	var column, value string
	if where := write.Where; where != nil && write.From == nil && where.Kind == ast.Operator && where.Text == "=" && where.Args[0].Kind == ast.Column {
		if text, ok := constant(where.Args[1]); ok {
			column, value = last(where.Args[0].Name), text
		}
	}
	var set []string
	for node := range ast.All(write) {
		if assignment, ok := node.(*ast.Assignment); ok {
			set = append(set, lists.Map(assignment.Columns, last)...)
		}
	}
	maps.DeleteFunc(r.state(t).keys, func(_ string, key row) bool {
		had, tested := key[column]
		changes := slices.ContainsFunc(slices.Collect(maps.Keys(key)), lists.In(set))
		return (!tested || had == value) && (changes || write.Verb != ast.Update && write.Verb != ast.Insert)
	})
}
