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
	return p.atAny("order", "limit", "offset", "fetch", "|>") || p.atSetOperator()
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
	q := p.queryAfter(p.with())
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
			p.queryTail(q)
			if p.atSetOperator() {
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
	p.acceptOption(&branch.Options, "left", "full", "inner")
	branch.ByName = p.accept("outer") || branch.Options != ""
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
		if start := p.i; p.acceptAny("on", "by") {
			p.skipGroup()
			p.keep(&branch.Options, start+1)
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
			offset := p.at("offset")
			p.next()
			for more := !p.accept("all"); more; more = p.accept(",") {
				count := p.count()
				q.Limit = p.exprLists.Append(q.Limit, count)
				if offset {
					addOptions(&count.Options, "skipped")
				}
			}
			p.acceptAny("rows", "row")
		case "fetch":
			p.next()
			p.acceptAny("first", "next")
			count := p.node(ast.Integer, "1")
			if !p.at("row") && !p.at("rows") {
				count = p.count()
			}
			q.Limit = p.exprLists.Append(q.Limit, count)
			p.acceptAny("rows", "row")
			p.accept("only")
			p.withTies(q)
		case "for":
			if next := p.peek(1).Text; next != "update" && next != "share" && next != "no" && next != "key" && next != "read" {
				return
			}
			p.next()
			p.skipTo("limit", "offset", "fetch", "union", "loop", "on", "returning", "into")
		case "using":
			if !p.usingSample(q) {
				return
			}
		case "into":
			if !p.inScript() {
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
	if p.acceptAny("%", "percent") {
		addOptions(&e.Options, "percent")
	}
	return e
}

func (p *parser) withTies(q *ast.Query) {
	if p.atPair("with", "ties") {
		p.keepNext(&q.Options, 2)
	}
}

func (p *parser) usingSample(q *ast.Query) bool {
	start := p.i
	if p.acceptAll("using", "sample") {
		p.sample(&ast.From{})
		p.keep(&q.Options, start)
	}
	return p.i > start
}

func (p *parser) with() []ast.CTE {
	if !p.accept("with") {
		return nil
	}
	recursive := p.peek(1).Text != "as" && p.accept("recursive")
	var ctes []ast.CTE
	for !p.failed {
		if p.peek(1).Text == "as" && p.peek(2).Text == "model" { // a name for a model, which is no table
			p.skipTo(",", "select")
			if p.accept(",") {
				continue
			}
			break
		}
		cte := ast.CTE{Name: p.name(), Recursive: recursive}
		if p.at("(") && !startsQuery(p.peek(1)) {
			cte.Columns = p.nameList()
		}
		var options string
		start := p.i
		if p.acceptAll("using", "key") {
			p.skipGroup()
		}
		if p.acceptAll("max", "recursion", "level") {
			p.next()
		}
		p.keep(&options, start)
		p.accept("as")
		p.accept("not")
		p.accept("materialized")
		p.expect("(")
		cte.Query = p.enclosedQuery()
		for start = p.i; p.acceptAny("search", "cycle"); {
			p.skipPast("set")
			cte.Added = append(cte.Added, p.name())
			if p.at("to") || p.at("using") {
				p.skipPast("using")
				cte.Added = append(cte.Added, p.name())
			}
		}
		p.keep(&options, start)
		addOptions(&cte.Query.Options, options)
		ctes = append(ctes, cte)
		if !p.accept(",") || p.at("select") || p.at("from") || p.at("|>") {
			break
		}
		if p.peek(1).Text != "as" {
			p.accept("recursive")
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
		return p.aliased(p.parenthesized(p.enclosedQuery()))
	case "values", "value":
		return p.aliased(p.values())
	case "table":
		p.next()
		var only string
		p.acceptOption(&only, "only")
		q := p.selectTable(p.relation())
		q.Options = only
		return q
	case "pivot", "pivot_wider", "unpivot", "pivot_longer":
		return p.selectAll(p.pivotStatement())
	}
	p.expected("a query")
	return p.selectAll()
}

// aliased reads the alias that Spark and pipe syntax let a whole query have.
func (p *parser) aliased(q *ast.Query) *ast.Query {
	if !p.at("as") || !p.peek(1).IsName() && p.peek(1).Text != "(" || startsQuery(p.peek(1)) {
		return q
	}
	f := p.fromNode(ast.FromQuery)
	f.Query = q
	return p.selectAll(p.fromSuffixes(f))
}

func (p *parser) values() *ast.Query {
	q := p.queries.New()
	for p.next(); ; {
		grouped := p.at("(")
		row := p.expr()
		if row.Kind == ast.Row && (!grouped || row.Text == "") { // (ROW(a, b)) is one value
			q.Values = append(q.Values, row.Args)
		} else {
			q.Values = append(q.Values, p.exprLists.Copy(row))
		}
		// In FROM, what follows a comma may be the next entry.
		if next := p.peek(1); !p.at(",") || next.Text == "values" || grouped && next.IsName() && p.peek(2).Text != "(" {
			return q
		}
		p.next()
		if p.at(")") || p.done() {
			return q
		}
	}
}
