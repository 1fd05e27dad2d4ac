package analyzer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

var aggregateFunctions = func() map[string]Aggregates {
	functions := map[string]Aggregates{}
	for kind, names := range map[Aggregates]string{
		AggSum:   "sum try_sum fsum sumkahan kahan_sum",
		AggCount: "count count_if countif count_big",
		AggAvg:   "avg mean try_avg favg",
		AggMin:   "min", AggMax: "max",
		AggCount | AggDistinct: "approx_count_distinct approx_distinct approximate_count_distinct hll",
		AggOther | AggDistinct: "collect_set array_unique_agg set_agg",
		AggOther: `any_value arbitrary arrayagg collect_list listagg list group_concat median mode stddev stddev_pop stddev_samp std
			variance variance_pop variance_samp var_pop var_samp corr covar_pop covar_samp skew skewness kurtosis percentile
			percentile_cont percentile_disc percentile_approx approx_percentile approx_quantile approx_quantiles approx_top_count
			approx_top_k approx_top_sum quantile quantile_cont quantile_disc bool_and bool_or every logical_and logical_or
			bit_and bit_or bit_xor max_by min_by arg_max arg_min argmax argmin histogram product entropy geometric_mean checksum
			xmlagg json_arrayagg json_objectagg json_group_array json_group_object map_union first last`,
	} {
		for name := range strings.FieldsSeq(names) {
			functions[name] = kind
		}
	}
	return functions
}()

func aggregateOf(e *ast.Expr) Aggregates {
	kind := aggregateFunctions[e.Text]
	hasClauses := e.Call != nil && (e.Call.Distinct || e.Call.WithinGroup || e.Call.Filter != nil)
	if kind == 0 && (hasClauses || strings.HasSuffix(e.Text, "_agg") || strings.HasPrefix(e.Text, "regr_")) {
		kind = AggOther
	}
	if e.Call != nil && e.Call.Distinct {
		kind |= AggDistinct
	}
	return kind
}

func (b *binder) call(e *ast.Expr, s *scope, c context) {
	inner, args := context{uses: c.uses, aggregates: c.aggregates}, e.Args
	if kind := aggregateOf(e); kind != 0 {
		inner = c.within(lineage.UseAggregate)
		inner.aggregates |= kind
		if kind == AggCount && (len(args) == 0 || len(args) == 1 && countsRows(args[0])) {
			kind, args = AggCountRows, nil
		}
		b.flowAggregates |= kind
		b.sawAggregate = b.sawAggregate || e.Call == nil || e.Call.Over == nil
	}
	args = b.addScalarCall(e, args, s)
	switch e.Text {
	case "set_config":
		b.searchPathCall(args)
	case "nextval", "currval", "setval":
		b.addSequence(args)
	case "schema_to_xml", "schema_to_xml_and_xmlschema", "database_to_xml", "database_to_xml_and_xmlschema":
		b.gap(GapDynamicSQL, e.Pos, e.Text+" reads many tables")
	case "json_populate_record", "jsonb_populate_record", "json_populate_recordset", "jsonb_populate_recordset", "populate_record":
		if fields, _ := b.populate(e, s); fields != nil {
			b.pushColumns(fields, c)
			b.members = fields
			return
		}
	case "to_json", "to_jsonb", "row_to_json", "json_agg", "jsonb_agg", "to_json_string", "hstore":
		inner.wantsRow = true
	case "array_agg", "any_value":
		inner.wantsRow = b.Dialect.ValueTables
	}
	for i, arg := range args {
		if isCondition(e.Text, i, len(args)) {
			b.walk(arg, s, inner.within(lineage.UseCondition))
		} else {
			b.walk(arg, s, inner)
		}
	}
	members := b.members
	if e.Call != nil {
		b.callClauses(e, s, c, inner)
	}
	b.members = nil
	if len(args) == 1 && (e.Text == "array" || e.Text == "array_agg" || e.Text == "any_value" || e.Text == "collect_list" || e.Text == "list") {
		b.members = b.aggregatedFields(members, inner)
	}
}

// aggregatedFields gives the fields of a struct after it has passed through an aggregate.
func (b *binder) aggregatedFields(members []column, c context) []column {
	if c.aggregates == 0 {
		return members
	}
	members = b.columns.Copy(members...)
	for i := range members {
		mark := len(b.stack)
		b.push(members[i].sources, context{uses: lineage.UseAggregate, aggregates: c.aggregates}, 0)
		members[i].sources = b.take(mark)
	}
	return members
}

func countsRows(arg *ast.Expr) bool {
	return arg.Kind <= ast.Text || arg.Kind == ast.Star && arg.Name == nil && arg.Args == nil && arg.Star == nil
}

// isCondition reports whether argument i of n chooses among the others.
func isCondition(function string, i, n int) bool {
	switch function {
	case "if", "iff", "iif", "nvl2":
		return i == 0
	case "decode":
		return n > 2 && (i == 0 || i%2 == 1 && i < n-1)
	}
	return false
}

func (b *binder) callClauses(e *ast.Expr, s *scope, c, inner context) {
	clauses := e.Call
	b.walkAll(clauses.Filter, s, c.within(lineage.UseCondition))
	if ordersValues := clauses.WithinGroup && !strings.HasSuffix(e.Text, "agg"); !ordersValues {
		inner = c.within(lineage.UseWindow)
	}
	b.walkAll(clauses.OrderBy, s, inner)
	for s.parameters != nil && s.parent != nil && s.windows == nil && clauses.Over != nil {
		s = s.parent
	}
	window := clauses.Over
	for hops := 0; window != nil && hops <= len(s.windows); hops++ {
		b.walkAll(window.Keys, s, c.within(lineage.UseWindow))
		base := window.Base
		window = nil
		if base != "" {
			b.spend(len(s.windows))
			if i := slices.IndexFunc(s.windows, func(w *ast.Window) bool { return w.Name == base }); i >= 0 {
				window = s.windows[i]
			}
		}
	}
}

// tableFunctions names the columns of the table functions that have fixed ones.
var tableFunctions = map[string][]string{
	"flatten":               {"seq", "key", "path", "index", "value", "this"},
	"split_to_table":        {"seq", "index", "value"},
	"strtok_split_to_table": {"seq", "index", "value"},
	"json_each":             {"key", "value"},
	"jsonb_each":            {"key", "value"},
	"json_each_text":        {"key", "value"},
	"jsonb_each_text":       {"key", "value"},
	"each":                  {"key", "value"},
	"explode":               {"col"},
	"explode_outer":         {"col"},
	"posexplode":            {"pos", "col"},
	"posexplode_outer":      {"pos", "col"},
	"variant_explode":       {"pos", "key", "value"},
	"generator":             {},

	"json_array_elements": {"value"}, "jsonb_array_elements": {"value"},
	"json_array_elements_text": {"value"}, "jsonb_array_elements_text": {"value"},
}

// elementFunctions are the table functions that give one column, which their alias can name.
var elementFunctions = lexer.WordSet(`unnest generate_series generate_subscripts regexp_split_to_table regexp_matches string_to_table
	json_object_keys jsonb_object_keys jsonb_path_query`)

// functionRelation gives the rows of the table functions in an entry of FROM.
func (b *binder) functionRelation(f *ast.From, s *scope) *relation {
	r := b.newRelation(nil, b.rowSets.New())
	var all []source
	for _, call := range f.Args {
		columns, sources := b.functionColumns(call, f, s)
		r.columns, all = b.appendColumns(r.columns, columns), b.merge(all, sources, sameValue)
	}
	// How many rows there are depends on the arguments, whichever columns are used.
	b.readForRows(r.rows, all, lineage.UseJoin)

	function := f.Args[0].Text
	r.alias = cmp.Or(f.Alias, b.Dialect.Case.Unquoted(function))
	r.element = len(r.columns) > 0 && r.columns[0].kind == listed && (elementFunctions[function] && len(f.Args[0].Args) > 0 || len(tableFunctions[function]) == 1)
	if f.Ordinality && f.Columns == nil {
		r.columns = b.columns.Append(r.columns, column{name: b.Dialect.Case.Unquoted("ordinality"), sources: all})
	}
	if f.Offset != "" {
		r.columns = b.columns.Append(r.columns, column{name: f.Offset, sources: all})
	}
	if f.Columns != nil {
		r.columns = b.namedOutputs(r.columns, f, all)
	}
	return r
}

// namedOutputs applies a column list. A map or a struct gives more columns than a function is known to have.
func (b *binder) namedOutputs(columns []column, f *ast.From, all []source) []column {
	known := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != listed })
	names := len(f.Columns)
	if f.Ordinality {
		names--
	}
	named := b.columns.Make(len(f.Columns))
	for i, name := range f.Columns {
		named[i].sources = all
		if i < len(known) && names <= len(known) {
			named[i] = known[i]
		}
		named[i].name = name
	}
	return b.appendColumns(named, known[min(len(named), len(known)):])
}

func (b *binder) functionColumns(call *ast.Expr, f *ast.From, s *scope) (columns []column, all []source) {
	b.addTableCall(call)
	switch call.Text {
	case "result_scan":
		b.gap(GapEarlierResult, call.Pos, "the rows are the result of another statement")
	case "query":
		if !b.Dialect.FileTables {
			b.gap(GapDynamicSQL, call.Pos, "a connector runs a query that is given as text")
		}
	}
	if strings.Contains(call.Text, "populate_record") {
		if fields, sources := b.populate(call, s); fields != nil {
			return fields, sources
		}
	}
	var arguments []column
	names, fixed := tableFunctions[call.Text]
	mark := len(b.stack)
	for _, arg := range call.Args {
		if arg.Kind == ast.Named && arg.Name != nil { // the COLUMNS of JSON_TABLE
			names, fixed = arg.Name, true
			continue
		}
		if arg.Kind == ast.Named {
			arg = arg.Args[0]
		}
		value := b.value(arg, s)
		if arg.Kind == ast.TableArgument || arg.Kind == ast.Subquery && b.Dialect.ValueTables && call.Text != "unnest" {
			columns = b.appendColumns(columns, value.members)
		}
		b.push(value.sources, asOutput, 0)
		b.intoElements(len(b.stack) - len(value.sources))
		value.sources = b.sources.Copy(b.stack[len(b.stack)-len(value.sources):]...)
		arguments = b.columns.Append(arguments, value)
	}
	if call.Call != nil {
		b.callClauses(call, s, asOutput, asOutput)
	}
	all = b.take(mark)
	for _, name := range names {
		columns = b.columns.Append(columns, column{name: b.Dialect.Case.Unquoted(name), sources: all})
	}
	switch {
	case strings.Contains(call.Text, "explode"):
		if len(arguments) == 1 && len(columns) > 0 {
			columns[len(columns)-1].members = arguments[0].members
		}
		return b.columns.Append(columns, column{kind: hiddenOpaque, sources: all}), all
	case fixed:
		return columns, all
	case call.Text == "unnest" && len(arguments) > 0:
		return b.elements(arguments, f, all), all
	case elementFunctions[call.Text]:
		return b.elements([]column{{sources: all}}, f, all)[:1], all
	}
	return b.columns.Append(columns, column{kind: opaque, sources: b.merge(nil, all, sameValue)}), all
}

// elements gives a column for each array of an UNNEST. The fields of an element can be named as columns too.
func (b *binder) elements(arrays []column, f *ast.From, all []source) []column {
	for i := range arrays {
		arrays[i].name = f.Alias
		if f.Alias == "" || len(arrays) > 1 {
			arrays[i].name = b.Dialect.Case.Unquoted(f.Args[0].Text)
		}
	}
	if !b.Dialect.ValueTables || len(arrays) > 1 {
		return b.columns.Append(arrays, column{kind: hiddenOpaque, sources: all})
	}
	members := arrays[0].members
	if f.Alias == "" && members == nil {
		return b.columns.Copy(column{kind: opaque, sources: all})
	}
	if f.Alias == "" {
		return members
	}
	arrays[0].spreads = members != nil
	if members == nil {
		members = []column{{kind: hiddenOpaque, sources: all, spreads: len(all) > 0}}
	}
	return b.appendColumns(arrays, members)
}

func (b *binder) valuesName(i int) string {
	return b.Dialect.Case.Unquoted(b.Dialect.ValuesPrefix + strconv.Itoa(i+b.Dialect.ValuesBase))
}
