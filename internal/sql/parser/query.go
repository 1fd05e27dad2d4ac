package parser

import (
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func startsQuery(t *lexer.Token) bool {
	return t.Text == "select" || t.Text == "with" || t.Text == "from" || t.Text == "values"
}

// atQuery reports whether a query starts here, other than with a parenthesis.
func (p *parser) atQuery() bool {
	switch p.tok.Text {
	case "select", "from":
		return true
	case "with":
		return p.peek(1).Text != "("
	case "values":
		return p.startsOperand(1) && p.peek(1).Text != "[" && p.peek(1).Text != ":"
	case "table":
		return p.peek(1).IsName() && !p.dialect.DashedNames
	case "pivot", "unpivot", "pivot_wider", "pivot_longer":
		return p.dialect.PivotStatements && (p.peek(1).IsName() || p.peek(1).Text == "(" || p.peek(1).Kind == lexer.String)
	}
	return false
}

// atQueryTail reports whether what follows a query in parentheses continues it.
func (p *parser) atQueryTail() bool {
	switch p.tok.Text {
	case "order", "limit", "offset", "fetch", "|>":
		return true
	}
	return p.atSetOperator()
}

func (p *parser) atSetOperator() bool {
	n := 0
	if p.at("left") || p.at("full") || p.at("inner") {
		n++
	}
	if p.peek(n).Text == "outer" {
		n++
	}
	word := p.peek(n).Text
	return word == "union" || word == "intersect" || word == "except" || word == "minus"
}

func (p *parser) query() *ast.Query {
	depth := p.depth
	if !p.descend() {
		p.depth = depth
		return p.selectAll()
	}
	with := p.with()
	q := p.queryAfter(with)
	p.depth = depth
	return q
}

// queryAfter reads the rest of a query whose WITH has been read.
func (p *parser) queryAfter(with []ast.CTE) *ast.Query {
	var q *ast.Query
	if p.atModify() {
		q = p.queries.New()
		q.Modify = p.modify(nil)
	} else {
		q = p.queryFrom(p.queryTerm())
	}
	q.With = with
	return q
}

func (p *parser) parenthesized(inner *ast.Query) *ast.Query {
	q := p.queries.New()
	q.Branches = []ast.Branch{{Query: inner}}
	return q
}

// queryFrom reads the set operations, ordering and pipes that follow a first term.
func (p *parser) queryFrom(q *ast.Query) *ast.Query {
	p.queryTail(q)
	if p.atSetOperator() {
		q = p.parenthesized(q)
		for p.atSetOperator() {
			branch := p.setOperator()
			if p.at("with") {
				branch.Query = p.query()
			} else {
				branch.Query = p.queryTerm()
			}
			q.Branches = append(q.Branches, branch)
			// Some dialects let a branch have its own LIMIT with no parentheses.
			if p.queryTail(q); p.atSetOperator() {
				branch.Query.OrderBy, branch.Query.Limit, q.OrderBy, q.Limit = q.OrderBy, q.Limit, nil, nil
			}
		}
	}
	depth := p.depth
	for p.accept("|>") && p.descend() {
		q = p.pipe(q)
	}
	p.depth = depth
	return q
}

func (p *parser) setOperator() ast.Branch {
	var branch ast.Branch
	branch.ByName = p.acceptAny("left", "full", "inner")
	branch.ByName = p.accept("outer") || branch.ByName
	switch p.tok.Text {
	case "intersect":
		branch.Operator = ast.Intersect
	case "except", "minus":
		branch.Operator = ast.Except
	}
	p.next()
	if branch.All = p.accept("all"); !branch.All {
		p.accept("distinct")
	}
	p.accept("strict")
	if p.acceptAll("by", "name") || p.accept("corresponding") {
		branch.ByName = true
		if p.acceptAny("on", "by") {
			p.skipGroup()
		}
	}
	return branch
}

func (p *parser) queryTail(q *ast.Query) {
	for {
		switch p.tok.Text {
		case "order", "sort", "cluster", "distribute":
			p.next()
			p.accept("siblings")
			p.expect("by")
			start := p.i
			keys := p.sortKeys()
			if unknown := p.endOfPart(start); unknown != nil {
				keys = p.exprLists.Copy(unknown)
			}
			q.OrderBy = append(q.OrderBy, keys...)
		case "limit", "offset":
			p.next()
			for more := !p.accept("all"); more; more = p.accept(",") {
				q.Limit = p.exprLists.Append(q.Limit, p.count())
			}
			p.acceptAny("rows", "row")
		case "fetch":
			p.next()
			p.acceptAny("first", "next")
			if !p.at("row") && !p.at("rows") {
				q.Limit = p.exprLists.Append(q.Limit, p.count())
			}
			p.acceptAny("rows", "row")
			_ = p.accept("only") || p.acceptAll("with", "ties")
		case "for":
			if next := p.peek(1).Text; next != "update" && next != "share" && next != "no" && next != "key" && next != "read" {
				return
			}
			p.next()
			p.skipTo("limit", "offset", "fetch", "union", "loop", "on", "returning", "into")
		case "into":
			if !p.procedural && p.blocks == 0 {
				return
			}
			p.selectInto()
		default:
			return
		}
	}
}

// count reads the number in LIMIT 10 or LIMIT 10%.
func (p *parser) count() *ast.Expr {
	var e *ast.Expr
	if p.peek(1).Text == "%" {
		e = p.primary()
	} else {
		e = p.expr()
	}
	p.acceptAny("%", "percent")
	return e
}

func (p *parser) with() []ast.CTE {
	if !p.accept("with") {
		return nil
	}
	recursive := p.at("recursive") && p.peek(1).Text != "as"
	if recursive {
		p.next()
	}
	var ctes []ast.CTE
	for !p.failed {
		cte := ast.CTE{Name: p.name(), Recursive: recursive}
		if p.at("(") && !startsQuery(p.peek(1)) {
			cte.Columns = p.nameList()
		}
		if p.acceptAll("using", "key") {
			p.skipGroup()
		}
		if p.acceptAll("max", "recursion", "level") {
			p.next()
		}
		p.accept("as")
		p.accept("not")
		p.accept("materialized")
		p.expect("(")
		cte.Query = p.enclosedQuery()
		for p.acceptAny("search", "cycle") {
			p.skipTo("set")
			p.next()
			cte.Added = append(cte.Added, p.name())
			if p.at("to") || p.at("using") {
				p.skipTo("using")
				p.next()
				cte.Added = append(cte.Added, p.name())
			}
		}
		ctes = append(ctes, cte)
		if !p.accept(",") || p.at("select") || p.at("from") {
			break
		}
		if p.at("recursive") && p.peek(1).Text != "as" {
			p.next()
		}
	}
	return ctes
}

// enclosedQuery reads a query and its closing parenthesis. One that cannot be read costs only itself.
func (p *parser) enclosedQuery() *ast.Query {
	if p.failed {
		return p.selectAll()
	}
	start := p.i
	q := p.query()
	if !p.at(")") {
		p.expected(")")
	}
	if unknown := p.recoverAt(start, nil); unknown != nil {
		q = p.selectAll(p.fromUnknown(unknown))
	}
	p.expect(")")
	return q
}

func (p *parser) queryTerm() *ast.Query {
	switch p.tok.Text {
	case "select":
		return p.selectQuery(nil)
	case "from":
		p.next()
		return p.selectQuery(p.fromList())
	case "(":
		p.next()
		return p.parenthesized(p.enclosedQuery())
	case "values", "value":
		return p.values()
	case "table":
		p.next()
		p.accept("only")
		return p.selectAll(p.fromTable(p.table()))
	case "pivot", "pivot_wider", "unpivot", "pivot_longer":
		return p.selectAll(p.pivotStatement())
	}
	p.expected("a query")
	return p.selectAll()
}

func (p *parser) values() *ast.Query {
	q := p.queries.New()
	for p.next(); ; {
		row := p.expr()
		if row.Kind == ast.Row {
			q.Values = append(q.Values, row.Args)
		} else {
			q.Values = append(q.Values, p.exprLists.Copy(row))
		}
		if !p.at(",") {
			return q
		}
		if p.next(); p.at(")") || p.done() {
			return q
		}
	}
}

// selectAll builds SELECT * over some entries.
func (p *parser) selectAll(from ...*ast.From) *ast.Query {
	q := p.queries.New()
	q.Select = p.selects.New()
	q.Select.Items = p.items.Copy(ast.Item{Expr: p.node(ast.Star, "")})
	q.Select.From = p.fromLists.Copy(from...)
	return q
}

// selectQuery reads a SELECT. Its FROM is given when that came first.
func (p *parser) selectQuery(from []*ast.From) *ast.Query {
	q, s := p.queries.New(), p.selects.New()
	q.Select, s.From = s, from
	if p.accept("select") {
		p.selectList(q)
	} else {
		s.Items = p.items.Copy(ast.Item{Expr: p.node(ast.Star, "")})
	}
	for {
		switch p.tok.Text {
		case "into":
			p.selectInto()
		case "from":
			if s.From != nil {
				return q
			}
			p.next()
			s.From = p.fromList()
		case "lateral":
			s.From = append(s.From, p.lateralView())
		case "where":
			s.Where = p.condition()
		case "group":
			p.groupBy(s)
		case "having":
			s.Having = p.condition()
		case "qualify":
			s.Qualify = p.condition()
		case "window":
			p.windowClause(s)
		case "start", "connect":
			p.connectBy(s)
		case "using":
			if !p.acceptAll("using", "sample") {
				return q
			}
			p.sample()
		default:
			return q
		}
	}
}

func (p *parser) selectList(q *ast.Query) {
	s := q.Select
	if p.at("with") && p.peek(1).Kind == lexer.Word { // a privacy clause
		p.next()
		p.next()
		if p.accept("options") {
			p.skipGroup()
		}
	}
	for {
		switch next := p.peek(1); {
		case p.accept("distinct"):
			if s.Distinct = !p.acceptAll("on", "("); !s.Distinct {
				s.DistinctOn = p.exprList()
				p.expect(")")
			}
		case p.accept("all"), p.acceptAll("as", "value"):
		case p.acceptAll("as", "struct"):
			s.AsStruct = true
		case p.at("top") && (next.Kind == lexer.Number || next.Kind == lexer.Parameter || next.Text == "(" && p.peek(3).Text == ")"):
			p.next()
			q.Limit = p.exprLists.Copy(p.node(ast.Literal, p.value()))
			p.skip()
			p.accept("percent")
			p.acceptAll("with", "ties")
		default:
			if !p.dialect.PostgresGrammar || !p.done() && !p.at(")") && !p.at("from") && !p.at("into") && !endsClause(p.tok.Text) {
				s.Items = p.itemList()
			}
			if p.accept("exclude") {
				for grouped := p.accept("("); ; {
					s.Exclude = append(s.Exclude, p.dottedName())
					if !p.accept(",") {
						_ = grouped && p.accept(")")
						break
					}
				}
			}
			return
		}
	}
}

func (p *parser) itemList() []ast.Item {
	var items []ast.Item
	for !p.failed {
		start := p.i
		item := p.item()
		if !p.at(",") && !p.endsPart() {
			p.expected("a comma or the next clause")
		}
		if unknown := p.recoverAt(start, endsItem); unknown != nil {
			item = ast.Item{Expr: unknown}
			if p.i-start > 2 && p.tokens[p.i-2].Text == "as" && p.tokens[p.i-1].IsName() {
				item.Alias = p.fold(&p.tokens[p.i-1])
			}
		}
		items = p.items.Append(items, item)
		if !p.accept(",") || p.at("from") || p.at(")") || p.at("|>") || p.done() && !p.dialect.PostgresGrammar {
			break
		}
	}
	return items
}

func (p *parser) item() ast.Item {
	if p.dialect.PrefixAliases && p.tok.IsName() && p.peek(1).Text == ":" {
		alias := p.name()
		p.next()
		return ast.Item{Alias: alias, Expr: p.expr()}
	}
	item := ast.Item{Expr: p.expr()}
	if item.Expr.Kind == ast.Call && item.Expr.Text == "transform" && p.dialect.HiveClauses && (p.at("using") || p.atPair("row", "format")) {
		p.skipTo("as", "from") // Hive's TRANSFORM .. USING 'script'
		if p.at("as") && p.peek(1).Text != "(" {
			for p.acceptAny("as", ",") {
				item.Aliases = append(item.Aliases, p.name())
				p.skipTo(",", "from", "row")
			}
		} else if p.accept("as") {
			item.Aliases = p.nameList()
		}
		p.skipTo("from")
		return item
	}
	if p.at("as") && p.peek(1).Kind == lexer.String {
		item.Alias = p.dialect.Quoted.Apply(p.peek(1).Value(p.text, p.dialect))
		p.seek(p.i + 2)
	} else if item.Alias = p.alias(); p.atPair("as", "(") {
		p.next()
		item.Aliases = p.nameList()
	}
	return item
}

// selectInto reads INTO: variables in a script, and otherwise a new table.
func (p *parser) selectInto() {
	p.next()
	temporary := p.temporary()
	variables := p.procedural || p.blocks > 0 || p.at(":") || p.tok.Kind == lexer.Parameter
	if !p.accept("table") && variables && !temporary {
		p.accept("strict")
		for more := true; more; more = p.accept(",") {
			p.unary()
		}
		return
	}
	p.into = &ast.Create{Table: p.table(), Temporary: temporary}
}

// condition reads the keyword at the cursor and the expression after it.
func (p *parser) condition() *ast.Expr {
	p.next()
	start := p.i
	if p.acceptAll("current", "of") {
		return p.node(ast.Literal, p.name())
	}
	e := p.expr()
	if unknown := p.endOfPart(start); unknown != nil {
		return unknown
	}
	return e
}

func (p *parser) groupBy(s *ast.Select) {
	p.next()
	p.acceptAll("and", "order")
	p.expect("by")
	if p.at("all") && !p.startsOperand(1) || p.at("all") && p.peek(1).Kind == lexer.Word && p.clauseAt(1) || p.at("*") {
		p.next()
		s.GroupByAll = true
		return
	}
	p.acceptAny("all", "distinct")
	start := p.i
	s.GroupBy = p.groupKeys()
	_ = p.acceptAll("with", "rollup") || p.acceptAll("with", "cube")
	if p.atPair("grouping", "sets") {
		s.GroupBy = append(s.GroupBy, p.groupKeys()...)
	}
	if unknown := p.endOfPart(start); unknown != nil {
		s.GroupBy = p.exprLists.Copy(unknown)
	}
}

func (p *parser) clauseAt(n int) bool {
	start := p.i
	p.seek(start + n)
	clause := p.atClause()
	p.seek(start)
	return clause
}

func (p *parser) groupKeys() []*ast.Expr {
	var keys []*ast.Expr
	depth := p.depth
	for p.descend(); ; {
		if p.acceptAll("grouping", "sets", "(") {
			keys = p.exprLists.Append(keys, p.node(ast.Call, "grouping sets", p.groupKeys()...))
			p.expect(")")
		} else {
			keys = p.exprLists.Append(keys, p.direction(p.expr()))
		}
		if !p.accept(",") || p.done() || p.at(")") || p.at("order") || p.at("having") {
			p.depth = depth
			return keys
		}
	}
}

func (p *parser) windowClause(s *ast.Select) {
	for p.acceptAny("window", ",") {
		name := p.name()
		p.expect("as")
		w := p.window()
		w.Name = name
		s.Windows = append(s.Windows, w)
	}
}

func (p *parser) connectBy(s *ast.Select) {
	if !p.acceptAll("start", "with") && !p.acceptAll("connect", "by") {
		p.expected("CONNECT BY")
	}
	p.accept("nocycle")
	p.connecting = true
	s.Connect = append(s.Connect, p.exprList()...)
	p.connecting = false
}
