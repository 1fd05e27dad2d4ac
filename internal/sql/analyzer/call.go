package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

// commonFunctions are scalar functions that are the warehouse's own wherever they exist.
var commonFunctions = func() map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(`abs all any array ascii btrim ceil ceiling char_length character_length chr coalesce collation
		concat concat_ws cube cume_dist current_date current_setting current_time current_timestamp current_schema current_user
		date date_part date_trunc dense_rank exp extract first_value floor format greatest grouping if initcap lag last_value lead
		least left length ln localtime localtimestamp log lower lpad ltrim md5 mod nextval normalize now nth_value ntile nullif overlay
		percent_rank position power random rank regexp_replace repeat replace reverse right rollup round row row_number rpad rtrim
		set_config sign some split_part sqrt strpos substr substring to_char to_date to_json to_jsonb to_number to_timestamp
		translate treat trim trunc unnest upper`) {
		set[name] = true
	}
	return set
}()

type callKey struct {
	name             nameKey
	procedure, table bool
}

func (b *binder) addCall(call Call) {
	if key := (callKey{keyOf(call.Name), call.Procedure, call.Table}); !b.called[key] {
		b.called[key], call.Name = true, slices.Clone(call.Name)
		b.out.Calls = append(b.out.Calls, call)
	}
}

// isCommon reports whether a call is of a function that no user defined. Syntax that reads as a call has no name.
func isCommon(e *ast.Expr) bool {
	return e.Name == nil || e.Name[0] == "pg_catalog" || len(e.Name) == 1 && (commonFunctions[e.Text] || aggregateFunctions[e.Text] != 0)
}

func (b *binder) addTableCall(e *ast.Expr) {
	if e.Kind != ast.Call || e.Name == nil {
		return
	}
	name := e.Name
	if len(name) == 2 && name[0] == "pg_catalog" { // which PostgreSQL's own parser adds to some
		name = name[1:]
	}
	// Each database has an INFORMATION_SCHEMA of its own.
	inDatabase := len(e.Name) == 3 && sameSpelling(e.Name[1], "information_schema")
	b.addCall(Call{Name: name, Table: true, Builtin: isCommon(e) || inDatabase || b.Dialect.TableFunctions.Has(e.Name)})
}
