package parser

import (
	"cmp"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// selectAll builds SELECT * over some entries.
func (p *parser) selectAll(from ...*ast.From) *ast.Query {
	q := p.queries.New()
	q.Select = p.selects.New()
	q.Select.Items = p.items.Copy(ast.Item{Expr: p.node(ast.Star, "")})
	q.Select.From = p.fromLists.Copy(from...)
	return q
}

// selectTable builds SELECT * over a table.
func (p *parser) selectTable(table ast.Table) *ast.Query { return p.selectAll(p.fromTable(table)) }

// selectQuery reads a SELECT. Its FROM is given when that came first.
func (p *parser) selectQuery(from []*ast.From) *ast.Query {
	q, s := p.queries.New(), p.selects.New()
	q.Select, s.From = s, from
	if p.accept("select") {
		p.selectList(q)
	} else if p.atScript() {
		p.next()
		call := p.node(ast.Call, "transform", p.exprList()...)
		s.Items = p.items.Copy(ast.Item{Expr: call, Aliases: p.scriptOutputs(call)})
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
			p.groupBy(q)
		case "having":
			s.Having = p.condition()
		case "qualify":
			s.Qualify = p.condition()
		case "window":
			p.windowClause(s)
		case "start", "connect":
			p.connectBy(q)
		case "using":
			if !p.usingSample(q) {
				return q
			}
		default:
			return q
		}
	}
}

func (p *parser) selectList(q *ast.Query) {
	s := q.Select
	if p.at("with") && p.peek(1).Kind == lexer.Word { // a privacy clause
		start := p.i
		p.seek(start + 2)
		if p.accept("options") {
			p.skipGroup()
		}
		p.keep(&q.Options, start)
	}
	for {
		switch next := p.peek(1); {
		case p.accept("distinct"):
			if s.Distinct = !p.acceptAll("on", "("); !s.Distinct {
				s.DistinctOn = p.exprList()
				p.expect(")")
			}
		case p.accept("all"), p.acceptAll("as", "value"):
		case p.at("into") && p.procedural && p.dialect.PLpgSQL:
			p.selectInto()
		case p.acceptAll("as", "struct"):
			s.AsStruct = true
		case p.at("top") && (next.Kind == lexer.Number || next.Kind == lexer.Parameter || next.Text == "(" && p.peek(3).Text == ")"):
			p.next()
			q.Limit = p.exprLists.Copy(p.top())
			p.acceptOption(&q.Limit[0].Options, "percent")
			p.withTies(q)
		default:
			if !p.dialect.PostgresGrammar || !p.done() && !p.at(")") && !p.at("from") && !p.at("into") && !endsClause(p.tok.Text) {
				s.Items = p.itemList()
			}
			if p.accept("exclude") {
				grouped := p.accept("(")
				s.Exclude = commaList(p, s.Exclude, p.dottedName)
				if grouped {
					p.accept(")")
				}
			}
			return
		}
	}
}

func (p *parser) top() *ast.Expr {
	grouped := p.accept("(")
	e := p.node(ast.Literal, p.value())
	p.next()
	if grouped {
		p.expect(")")
	}
	return e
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
		if !p.accept(",") || p.at("from") || p.at(")") || p.at("|>") || p.atTrailingSetOperator() || p.done() && !p.dialect.PostgresGrammar {
			break
		}
	}
	return items
}

// atTrailingSetOperator tells UNION or EXCEPT after a list's last comma from a column of that name.
func (p *parser) atTrailingSetOperator() bool {
	next := p.peek(1).Text
	return p.at("union") || p.atSetOperator() && (next == "all" || next == "distinct" || next == "select" || next == "union" || next == "outer")
}

func (p *parser) item() ast.Item {
	start := p.i
	if alias := p.prefixAlias(); p.i > start {
		return ast.Item{Alias: alias, Expr: p.expr()}
	}
	item := ast.Item{Expr: p.expr()}
	if item.Expr.Kind == ast.Call && item.Expr.Text == "transform" && p.dialect.HiveClauses && (p.at("using") || p.atPair("row", "format")) {
		item.Aliases = p.scriptOutputs(item.Expr)
		return item
	}
	if p.at("as") && p.peek(1).Kind == lexer.String {
		item.Alias = p.dialect.Case.Quoted(p.peek(1).Value(p.text, p.dialect))
		p.seek(p.i + 2)
		return item
	}
	item.Alias = p.alias()
	if p.atPair("as", "(") {
		p.next()
		item.Aliases = p.nameList()
	}
	return item
}

// atScript reports whether Hive's MAP or REDUCE, which stand for SELECT TRANSFORM, starts here.
func (p *parser) atScript() bool {
	if !p.dialect.HiveClauses || !p.at("map") && !p.at("reduce") || !p.startsOperand(1) {
		return false
	}
	const farthest = 256
	for n := 2; n < farthest && p.peek(n).Text != "from" && p.peek(n).Text != "join"; n++ {
		if p.peek(n).Text == "using" {
			return p.peek(n+1).Kind == lexer.String || p.peek(n+1).Kind == lexer.Parameter
		}
	}
	return false
}

// scriptOutputs reads the rest of TRANSFORM .. USING 'script', and gives the names of the columns that it makes.
func (p *parser) scriptOutputs(call *ast.Expr) []string {
	defer p.keep(&call.Options, p.i)
	p.skipTo("using")
	p.seek(p.i + 2)
	names := []string{"key", "value"}
	if p.accept("as") && p.at("(") {
		names = p.nameList()
	} else if p.previous() == "as" {
		for names = nil; names == nil || p.accept(","); {
			names = append(names, p.name())
			if p.tok.IsName() && !p.at("row") && !p.at("recordreader") && !p.atClause() {
				p.dataType()
			}
		}
	}
	if p.at("row") || p.at("recordreader") {
		p.skipTo("from", "where", "cluster", "distribute", "sort", "insert")
	}
	return names
}

// selectInto reads INTO: variables in a script, and otherwise a new table.
func (p *parser) selectInto() {
	p.next()
	temporary := p.temporary()
	variables := p.inScript() || p.at(":") || p.tok.Kind == lexer.Parameter
	if !p.accept("table") && variables && !temporary {
		p.accept("strict")
		p.targets = commaList(p, p.targets, p.variable)
		return
	}
	p.into = &ast.Create{Table: p.table(), Temporary: temporary}
}

// where reads a WHERE clause, if there is one.
func (p *parser) where() *ast.Expr {
	if !p.at("where") {
		return nil
	}
	return p.condition()
}

// condition reads the keyword at the cursor and the expression after it.
func (p *parser) condition() *ast.Expr {
	p.next()
	start := p.i
	if p.acceptAll("current", "of") {
		return p.node(ast.Literal, p.name())
	}
	e := p.expr()
	return cmp.Or(p.endOfPart(start), e)
}

func (p *parser) groupBy(q *ast.Query) {
	s := q.Select
	p.next()
	_ = p.acceptAll("and", "order") || p.accept("each")
	p.expect("by")
	if p.at("all") && !p.startsOperand(1) || p.at("all") && p.peek(1).Kind == lexer.Word && p.clauseIsNext() || p.at("*") ||
		p.dialect.GroupByAuto && p.at("auto") && (!p.startsOperand(1) && p.peek(1).Text != "," && p.peek(1).Text != "." || p.clauseIsNext()) {
		p.next()
		s.GroupByAll = true
		return
	}
	p.accept("all")
	p.acceptOption(&q.Options, "distinct")
	start := p.i
	s.GroupBy = p.groupKeys()
	if p.atPair("with", "rollup") || p.atPair("with", "cube") {
		p.keepNext(&q.Options, 2)
	}
	if p.atPair("grouping", "sets") {
		s.GroupBy = append(s.GroupBy, p.groupKeys()...)
	}
	if unknown := p.endOfPart(start); unknown != nil {
		s.GroupBy = p.exprLists.Copy(unknown)
	}
}

func (p *parser) clauseIsNext() bool {
	start := p.i
	p.next()
	clause := p.atClause()
	p.seek(start)
	return clause
}

func (p *parser) groupKeys() []*ast.Expr {
	var keys []*ast.Expr
	depth := p.depth
	for p.descend(); ; {
		key := p.groupingSets()
		if key == nil {
			key = p.direction(p.expr())
		}
		keys = p.exprLists.Append(keys, key)
		if !p.accept(",") || p.done() || p.at(")") || p.at("order") || p.at("having") {
			p.depth = depth
			return keys
		}
	}
}

// groupingSets reads GROUPING SETS (..), if that is at the cursor.
func (p *parser) groupingSets() *ast.Expr {
	if !p.acceptAll("grouping", "sets", "(") {
		return nil
	}
	defer p.expect(")")
	return p.node(ast.Call, "grouping sets", p.groupKeys()...)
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

func (p *parser) connectBy(q *ast.Query) {
	s, start := q.Select, p.i
	if !p.acceptAll("start", "with") && !p.acceptAll("connect", "by") {
		p.expected("CONNECT BY")
	}
	p.accept("nocycle")
	p.keep(&q.Options, start)
	p.inConnectBy = true
	s.Connect = append(s.Connect, p.exprList()...)
	p.inConnectBy = false
}
