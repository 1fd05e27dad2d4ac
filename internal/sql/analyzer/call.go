package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// commonFunctions are scalar functions that are not worth listing where they are built in.
var commonFunctions = lexer.WordSet(`abs all any array ascii btrim ceil ceiling char_length character_length chr coalesce collation
	concat concat_ws cube cume_dist current_date current_setting current_time current_timestamp current_schema current_user
	date date_part date_trunc dense_rank exp extract first_value floor format greatest grouping if initcap lag last_value lead
	least left length ln localtime localtimestamp log lower lpad ltrim md5 mod nextval normalize now nth_value ntile nullif overlay
	percent_rank position power random rank regexp_replace repeat replace reverse right rollup round row row_number rpad rtrim
	set_config sign some split_part sqrt strpos substr substring to_char to_date to_json to_jsonb to_number to_timestamp
	translate treat trim trunc unnest upper`)

type callKey struct {
	name             nameKey
	procedure, table bool
	arguments        int
}

func (b *binder) addCall(call Call) {
	b.hasOwnReads = true
	if slices.ContainsFunc(call.Name, b.isHole) {
		b.gap(GapDynamicSQL, 0, "a function's name is not known until run time")
		return
	}
	key := callKey{keyOf(call.Name), call.Procedure, call.Table, call.Arguments}
	if b.called[key] == 0 {
		b.out.Calls = append(b.out.Calls, call)
		b.called[key] = len(b.out.Calls)
		added := &b.out.Calls[len(b.out.Calls)-1]
		added.Name, added.Rows = slices.Clone(call.Name), nil
	}
	listed := &b.out.Calls[b.called[key]-1]
	listed.Possible = listed.Possible && call.Possible
	listed.Rows = lists.AddNew(listed.Rows, call.Rows...)
}

// addScalarCall leaves out a common function, and syntax that reads as a call, which has no name.
// It gives the arguments that are not among the call's Rows.
func (b *binder) addScalarCall(e *ast.Expr, args []*ast.Expr, s *scope) []*ast.Expr {
	if e.Name == nil || e.Name[0] == "pg_catalog" {
		return args
	}
	common := len(e.Name) == 1 && (commonFunctions[e.Text] || aggregateFunctions[e.Text] != 0)
	if common && b.Dialect.IsBuiltin([]string{e.Text}) {
		return args
	}
	call := Call{Name: e.Name, Arguments: len(e.Args), Builtin: b.Dialect.IsBuiltin(e.Name)}
	if b.hasTypes && !call.Builtin && e.Call == nil && !b.isHole(e.Text) {
		args = slices.DeleteFunc(slices.Clone(args), func(arg *ast.Expr) bool {
			tables := b.rowArgument(arg, s)
			call.Rows = append(call.Rows, tables...)
			return tables != nil
		})
	}
	b.addCall(call)
	return args
}

// rowArgument gives the table that an argument, t or t.*, is the row of.
func (b *binder) rowArgument(arg *ast.Expr, s *scope) []int {
	if arg.Kind != ast.Column && arg.Kind != ast.Star || len(arg.Name) != 1 {
		return nil
	}
	var row *relation
	for ; s != nil; s = s.parent {
		if arg.Kind == ast.Column && b.listedMatches(s.relations, arg.Name[0], nil) != nil {
			return nil
		}
		if row == nil {
			row = s.relation(arg.Name)
		}
	}
	return b.typedTable(row)
}

// typedTable gives the table that a relation is, if its columns and their types are known.
func (b *binder) typedTable(r *relation) []int {
	if r == nil || len(r.columns) == 0 || len(r.columns[0].sources) == 0 {
		return nil
	}
	id := b.entries[r.columns[0].sources[0].id].table
	if t := &b.tables[id]; t.Complete && t.Types != nil && len(t.columns) > 0 && &t.columns[0] == &r.columns[0] {
		return []int{int(id)}
	}
	return nil
}

func (b *binder) addTableCall(e *ast.Expr) {
	if e.Kind != ast.Call || e.Name == nil {
		return
	}
	name := e.Name
	if len(name) == 2 && name[0] == "pg_catalog" { // which PostgreSQL's own parser adds to some
		name = name[1:]
	}
	b.addCall(Call{Name: name, Table: true, Arguments: len(e.Args), Builtin: b.Dialect.IsBuiltin(e.Name)})
}

func (b *binder) addSequence(args []*ast.Expr) {
	if len(args) == 0 {
		return
	}
	e := args[0]
	for e.Kind == ast.Cast {
		e = e.Args[0]
	}
	if e.Kind != ast.Text || e.Text == "?" || ast.HasHole(e.Text) {
		return
	}
	b.hasOwnReads = true
	b.out.Sequences = lists.AddNewFunc(b.out.Sequences, []Name{lineage.CaseLower.FoldName(e.Text)}, slices.Equal)
}
