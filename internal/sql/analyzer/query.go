package analyzer

import (
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// query gives the result of a query that can see the names of outer.
func (b *binder) query(q *ast.Query, outer *scope) *relation {
	result, _ := b.queryScope(q, outer)
	return result
}

// queryScope also gives the scope in which the query's ORDER BY is read.
func (b *binder) queryScope(q *ast.Query, outer *scope) (*relation, *scope) {
	if q.With != nil {
		defer b.with(q.With, outer)()
	}
	var s *scope
	switch {
	case q.Select != nil:
		s = b.selectScope(q.Select, outer)
	case len(q.Branches) == 1:
		_, s = b.queryScope(q.Branches[0].Query, outer)
	default:
		s = b.newScope(outer)
		switch {
		case q.Modify != nil:
			returned := b.modify(q.Modify, outer)
			s.outputs.columns = returned.columns
			b.inherit(s.rows, returned.rows)
		case q.Branches != nil:
			b.setOperation(q.Branches, s)
		default:
			s.outputs.columns = b.values(q.Values, s)
		}
		s.relations = b.relationLists.Append(s.relations, b.newRelation(s.outputs.columns, nil))
	}
	if q.OrderBy != nil {
		b.keys(q.OrderBy, s, lineage.UseSort)
	}
	for _, count := range q.Limit {
		b.clause(count, s, lineage.UseFilter, aliasesLast)
	}
	result := b.newRelation(s.outputs.columns, s.rows)
	result.asStruct = s.outputs.asStruct
	return result, s
}

// with defines CTEs, and gives a function that takes them out of scope.
func (b *binder) with(ctes []ast.CTE, outer *scope) (undo func()) {
	shadowed := b.relationLists.Make(len(ctes))
	for i := range ctes {
		shadowed[i] = b.ctes[ctes[i].Name]
	}
	for _, i := range definitionOrder(ctes) {
		b.ctes[ctes[i].Name] = b.cte(&ctes[i], outer)
	}
	return func() {
		for i := range slices.Backward(ctes) {
			b.ctes[ctes[i].Name] = shadowed[i]
		}
	}
}

func (b *binder) cte(cte *ast.CTE, outer *scope) *relation {
	named := func(r *relation) *relation {
		r.columns = b.renamed(r.columns, cte.Columns, 0)
		for _, name := range cte.Added {
			r.columns = b.columns.Append(slices.Clip(r.columns), column{name: name})
		}
		return r
	}
	body := cte.Query
	for len(body.Branches) == 1 && body.With == nil {
		body = body.Branches[0].Query
	}
	recurs := len(body.Branches) > 1 && (cte.Recursive || b.Dialect.ImplicitRecursion) && namesTable(body.Branches[1:], cte.Name)
	// A first branch that names the CTE cannot be an anchor, so the name is a table's.
	if !recurs || !cte.Recursive && namesTable(body.Branches[:1], cte.Name) {
		return named(b.query(cte.Query, outer))
	}
	// Each round lets the columns take in what the last round gave them, until none gains a source.
	anchor := &ast.Query{With: body.With, Branches: body.Branches[:1]}
	result := named(b.query(anchor, outer))
	for before := -1; ; {
		size := 0
		for _, c := range result.columns {
			size += len(c.sources)
		}
		if size <= before {
			return result
		}
		before, b.ctes[cte.Name] = size, result
		result = named(b.query(cte.Query, outer))
	}
}

func (b *binder) values(rows [][]*ast.Expr, s *scope) []column {
	var u union
	for _, row := range rows {
		for i, e := range row {
			if i == len(u.columns) {
				u.add(b, []column{{name: b.valuesName(i)}})
			}
			u.join(b, i, new(b.value(e, s)), 0)
		}
	}
	return u.result(b)
}

func (b *binder) selectScope(q *ast.Select, outer *scope) *scope {
	s := b.newScope(outer)
	s.windows, s.outputs.asStruct = q.Windows, q.AsStruct
	if q.Connect != nil {
		s.pseudo = []string{"level", "connect_by_isleaf", "connect_by_iscycle"}
	}
	b.from(q.From, s)
	b.selectList(q.Items, s)
	if q.Exclude != nil {
		s.outputs = relation{columns: b.excluding(s.outputs.columns, q.Exclude, s, 0)}
	}

	where, having := aliasesLast, aliasesLast
	switch {
	case b.Dialect.AliasesFirst:
		having = aliasesFirst
	case !b.Dialect.StrictHaving:
		having = aliasesAfterListed
	}
	if b.Dialect.AliasesInWhere {
		where = plainAliases
	}
	b.clause(q.Where, s, lineage.UseFilter, where)
	for _, condition := range q.Connect {
		b.clause(condition, s, lineage.UseJoin, aliasesLast)
	}
	b.groupBy(q, s)
	b.clause(q.Having, s, lineage.UseFilter, having)
	b.clause(q.Qualify, s, lineage.UseFilter, max(having, aliasesAfterListed))
	for _, window := range q.Windows {
		// A window that nothing uses still names its columns.
		mark := len(b.stack)
		b.walkAll(window.Keys, s, context{uses: lineage.UseWindow})
		b.stack = b.stack[:mark]
	}
	if q.Distinct {
		b.distinct(s.outputs.columns, s.rows)
	}
	if q.DistinctOn != nil {
		b.flowAggregates |= AggDistinct
		b.groupKeys(b.keys(q.DistinctOn, s, lineage.UseGroup))
	}
	return s
}

func (b *binder) selectList(items []ast.Item, s *scope) {
	if b.Dialect.LateralAliases {
		s.aliases = aliasesAfterListed
	}
	s.outputs.columns = b.columns.Make(len(items))[:0]
	for i := range items {
		item := &items[i]
		if star := b.asStar(item.Expr, s); star != nil {
			for _, c := range b.star(star, s) {
				b.addColumn(&s.outputs, c)
			}
			continue
		}
		b.each = nil
		output := b.value(item.Expr, s)
		output.name, output.aliased = item.Alias, item.Alias != ""
		if !output.aliased {
			output.name = b.impliedName(item.Expr)
		}
		switch {
		case b.each != nil:
			for _, c := range b.each {
				b.only = &c
				c.sources = b.value(item.Expr, s).sources
				c.aggregate = output.aggregate
				if c.kind != listed {
					c.kind = opaque
				}
				b.addColumn(&s.outputs, c)
			}
			b.each, b.only = nil, nil
		case item.Aliases != nil:
			for _, output.name = range item.Aliases {
				b.addColumn(&s.outputs, output)
			}
		case output.name == "" && item.Expr.Kind == ast.Call && len(tableFunctions[item.Expr.Text]) > 0 && b.Dialect.HiveClauses && item.Expr.Text != "flatten":
			for _, output.name = range tableFunctions[item.Expr.Text] {
				b.addColumn(&s.outputs, output)
			}
		case output.name == "" && item.Expr.Kind == ast.Call && b.Dialect.HiveClauses && columnGenerators[item.Expr.Text]:
			output.kind = opaque
			b.addColumn(&s.outputs, output)
		default:
			b.addColumn(&s.outputs, output)
		}
	}
}

// columnGenerators give columns that their arguments name.
var columnGenerators = lexer.WordSet("inline inline_outer stack json_tuple")

// clause makes a condition decide the scope's rows.
func (b *binder) clause(e *ast.Expr, s *scope, use lineage.Uses, rule aliasRule) {
	if e != nil {
		mark := len(b.stack)
		s.aliases = rule
		b.walk(e, s, context{uses: use})
		b.decideRows(s.rows, mark)
	}
}

// keys reads the keys of ORDER BY or DISTINCT ON, where a bare name is first of all an output.
func (b *binder) keys(keys []*ast.Expr, s *scope, use lineage.Uses) []source {
	mark := len(b.stack)
	for _, key := range keys {
		for key.Kind == ast.Sort {
			key = key.Args[0]
		}
		switch {
		case key.Kind == ast.Literal && key.Text == "all":
			b.pushColumns(s.outputs.columns, context{uses: use})
			continue
		case key.Kind == ast.Column && len(key.Name) == 1, b.Dialect.AliasesFirst:
			s.aliases = aliasesFirst
		default:
			s.aliases = aliasesAfterListed
		}
		b.key(key, s, context{uses: use})
	}
	return b.decideRows(s.rows, mark)
}

// key pushes the sources of a key, which may be the position of an output.
func (b *binder) key(e *ast.Expr, s *scope, c context) {
	switch {
	case e.Kind == ast.Integer:
		if n, err := strconv.Atoi(e.Text); err == nil && n > 0 {
			b.pushPosition(s.outputs.columns, n, e.Pos, c)
		}
	case e.Kind == ast.Row, e.Kind == ast.Sort, e.Kind == ast.Call && (e.Text == "rollup" || e.Text == "cube" || e.Text == "grouping sets"):
		for _, arg := range e.Args {
			b.key(arg, s, c)
		}
	default:
		b.walk(e, s, c)
	}
}

func (b *binder) groupBy(q *ast.Select, s *scope) {
	mark, c := len(b.stack), context{uses: lineage.UseGroup}
	s.aliases = plainAliases
	if b.Dialect.AliasesFirst {
		s.aliases = aliasesFirst
	}
	for _, key := range q.GroupBy {
		b.key(key, s, c)
	}
	for i := 0; q.GroupByAll && i < len(s.outputs.columns); i++ {
		if output := &s.outputs.columns[i]; !output.aggregate && !slices.ContainsFunc(output.sources, isWindowKey) {
			b.push(output.sources, c, sameName)
		}
	}
	b.groupKeys(b.decideRows(s.rows, mark))
}

func isWindowKey(s source) bool { return s.uses == lineage.UseWindow && s.flags&sameValue == 0 }

// distinct makes every column decide the rows. That is a use of its own only for one that goes no further.
func (b *binder) distinct(columns []column, rows *rowSet) {
	mark := len(b.stack)
	b.pushColumns(columns, context{uses: lineage.UseGroup})
	sources := b.take(mark)
	b.markRead(sources, lineage.UseGroup, AggDistinct)
	b.addRows(rows, sources)
	b.flowAggregates |= AggDistinct
}
