package parser

import (
	"fmt"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) script(list []ast.Statement) []ast.Statement {
	return p.statements(list, 0, len(p.tokens)-1)
}

// statements reads the tokens from start up to limit. The keywords of a block, such as IF .. THEN, count
// as steps of their own, so that blocks need no nesting.
func (p *parser) statements(list []ast.Statement, start, limit int) []ast.Statement {
	for end := -1; start < limit; {
		if p.tokens[start].Text == ";" {
			start++
			continue
		}
		if end < start {
			for end = start; end < limit && p.tokens[end].Text != ";"; {
				end++
			}
		}
		p.end, p.failed, p.problems, p.current, p.depth = end, false, nil, current{opening: start}, 0
		p.seek(start)
		if p.definesBody() {
			p.end = min(lexer.StatementEnd(p.tokens, start, p.dialect), limit)
		}
		statement := ast.Statement{Pos: p.pos(), End: p.base + p.tokens[p.end-1].End, Guarded: p.guardedFrom > 0}
		node, control := p.step(start)
		if p.failed {
			node = p.salvage(start, p.end).Unparsed
			p.problems = append(p.problems, p.failure)
		}
		if p.holes = p.holes || p.textHasHoles && p.hasHoles(start, p.i); p.holes {
			node = p.settleHoles(start, node)
		}
		if node == nil && p.targets != nil {
			node = &ast.Evaluate{}
		}
		statement.Node, statement.Problems, statement.Control = node, p.problems, control
		statement.Holes, statement.Into, statement.Declares = p.holes, p.targets, p.declares
		added := len(list)
		list = append(list, p.before...)
		if !control || node != nil || p.problems != nil {
			list = append(list, statement)
		}
		list = append(list, p.attached...)
		p.setBlockEnds(list[added:], start, statement.Guarded)
		start = max(p.i, start+1)
	}
	return list
}

// setBlockEnds gives the statements of one step the branches and loops that token i is in.
func (p *parser) setBlockEnds(statements []ast.Statement, i int, guarded bool) {
	if len(statements) == 0 || !p.inScript() && !p.declaring {
		return
	}
	outline := p.template().Outline()
	for n := range statements {
		s := &statements[n]
		if end := outline.BlockEnd(i); end < p.limit {
			s.BlockEnd = p.base + p.tokens[end].Start
		}
		if end := outline.LoopEnd(i); end > 0 {
			s.LoopEnd = p.base + p.tokens[end].Start
		}
		s.Guarded = s.Guarded || guarded
	}
}

// step reads one statement, or one control step of a script.
func (p *parser) step(start int) (node ast.Node, control bool) {
	switch {
	case p.tokens[p.end-1].End-p.tokens[start].Start > MaxBytes:
		p.fail(ast.Limit, fmt.Sprintf("the statement is longer than %d MiB", MaxBytes>>20))
		return nil, false
	case p.tokens[p.end-1].Cut, p.cut && p.tokens[p.end].Kind == lexer.EOF:
		p.seek(p.end - 1)
		p.fail(ast.CutOff, "the text ends inside a string, a quoted name or a comment")
		return nil, false
	}
	node = p.control()
	if p.i > start {
		return node, true
	}
	node = p.statement()
	if q, ok := node.(*ast.Query); ok && p.into != nil {
		p.into.Query, node = q, p.into
	}
	if !p.done() && !p.accept("->>") {
		p.expected("the end of the statement")
	}
	return node, false
}

func (p *parser) statement() ast.Node {
	switch {
	case p.atAny("select", "with", "from", "(", "values", "table", "pivot", "unpivot", "pivot_wider", "pivot_longer"), p.atModify():
		return p.queryStatement()
	case p.accept("create"), p.peek(1).Text == "table" && p.accept("replace"):
		return p.create()
	case p.at("replace"):
		return p.modify(nil)
	case p.accept("alter"):
		return p.alter()
	case p.accept("drop"):
		return p.drop(lineage.ChangeDrop)
	case p.accept("undrop"):
		return p.drop(lineage.ChangeUndrop)
	case p.accept("truncate"):
		return p.truncate()
	case p.accept("rename"):
		return p.renameTables()
	case p.atAny("grant", "revoke"):
		return p.grant()
	case p.at("apply"):
		return p.flow(ast.Table{})
	case p.at("using"): // Athena's USING EXTERNAL FUNCTION
		p.skipInlineFunctions()
		return p.queryStatement()
	case p.at("attach"):
		return p.attachPolicy()
	case p.accept("copy"):
		return p.copyStatement()
	case p.accept("unload"):
		return p.unload()
	case p.accept("export"):
		return p.export()
	case p.accept("load"):
		return p.loadData()
	case p.accept("cache"):
		return p.cache()
	case p.accept("summarize"):
		return p.tableOrQuery()
	case p.accept("explain"):
		return p.explain()
	case p.accept("call"):
		return p.callStatement()
	case p.accept("do"):
		return p.routineBody(&ast.Routine{})
	case p.atAny("execute", "exec"):
		return p.execute()
	case p.accept("declare"):
		return p.declaration()
	case p.acceptAny("vacuum", "analyze", "analyse", "optimize"):
		return p.maintenance()
	}
	return p.sessionStatement()
}

// maintenance reads a statement that tends a table, which fails without the columns that it lists.
func (p *parser) maintenance() ast.Node {
	defer p.skipRest()
	var queries []*ast.Expr
	p.skipGroup()
	for p.acceptAny("full", "freeze", "verbose", "analyze", "analyse", "compression", "table") {
	}
	for more := true; more && p.atName(); more = p.accept(",") {
		q := p.selectTable(p.relation())
		columns := p.optionalNameList()
		for p.skipTo(",", "zorder", "for", "where"); !p.done() && !p.at(",") && !p.at(")"); p.skipTo(",", "zorder", "for") {
			switch {
			case p.accept("where"):
				q.Select.Where = p.expr()
			case p.acceptAll("zorder", "by"), p.acceptAll("for", "columns"):
				for p.accept("("); p.tok.IsName(); p.accept(",") {
					columns = append(columns, p.dottedName()[0])
				}
			default:
				p.next()
			}
		}
		q.Select.Items = p.columnItems(columns, p.pos())
		if columns != nil || q.Select.Where != nil {
			queries = append(queries, p.subqueryOf(q))
		}
	}
	return p.evaluate(queries...)
}

func (p *parser) queryStatement() ast.Node {
	// Snowflake's WITH name AS PROCEDURE .. CALL name(..) runs its body.
	if p.at("with") && p.peek(2).Text == "as" && p.peek(3).Text == "procedure" {
		p.seek(p.i + 4)
		p.skipGroup()
		return p.routineBody(&ast.Routine{})
	}
	var inline string
	if (p.atPair("with", "function") || p.atPair("with", "session")) && p.peek(2).IsName() && p.peek(2).Text != "as" {
		start := p.i
		p.skipInlineFunctions()
		p.keep(&inline, start)
	}
	with := p.with()
	switch {
	case p.directory():
		q := p.parenthesized(p.query())
		q.With = with
		return &ast.Export{Query: q}
	case p.atModify():
		return p.modify(with)
	case p.at("from") && p.multiInsertFollows():
		return p.fromInserts(with)
	}
	q := p.queryAfter(with)
	addOptions(&q.Options, inline)
	return q
}

// skipInlineFunctions passes Trino's WITH SESSION and WITH FUNCTION, and Athena's external functions, whose bodies can hold no query.
func (p *parser) skipInlineFunctions() {
	// WITH also comes before a time zone, and before a function's properties.
	for p.next(); !p.done() && !p.at("select") && !p.atPair("insert", "into") && (!p.at("with") || p.peek(1).Text == "time" || p.peek(1).Text == "("); {
		if p.accept("function") && p.tok.IsName() {
			p.inlineFunctions = append(p.inlineFunctions, p.fold(p.tok))
		}
		p.skip()
	}
}

// explain gives the statement only if it is run.
func (p *parser) explain() ast.Node {
	runs := false
	if p.at("(") && !startsQuery(p.peek(1)) {
		for p.next(); !p.done() && !p.accept(")"); p.next() {
			if off := p.peek(1).Text; (p.at("analyze") || p.at("analyse")) && off != "false" && off != "off" {
				runs = true
			}
		}
	} else {
		runs = p.acceptAny("analyze", "analyse")
		p.accept("verbose")
	}
	if !runs || !p.descend() {
		p.skipRest()
		return nil
	}
	return p.statement()
}

// cache reads Spark's CACHE TABLE t AS query, which makes a temporary view.
func (p *parser) cache() ast.Node {
	if p.at("select") {
		return p.query()
	}
	p.accept("lazy")
	p.expect("table")
	create := &ast.Create{Table: p.table(), View: true, Temporary: true}
	if p.accept("options") {
		p.skipGroup()
	}
	p.accept("as")
	if p.done() {
		return nil
	}
	create.Query = p.query()
	return create
}
