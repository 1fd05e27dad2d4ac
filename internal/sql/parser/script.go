package parser

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// control reads a step of a script that is not a statement of SQL, if one is at the cursor. It may stop before the semicolon.
func (p *parser) control() ast.Node {
	switch word := p.tok.Text; {
	case word == "begin":
		if lexer.OpensBlock(p.tokens[p.i:]) {
			p.next()
			_ = p.accept("atomic") || p.acceptAll("not", "atomic")
			p.blocks, p.declaring = p.blocks+1, false
		}
	case (p.dialect.DeclareSections || p.procedural && p.dialect.PLpgSQL) && p.accept("declare"):
		p.declaring = true
	case word == "declare" && p.peek(2).Text == "handler":
		p.skipTo("begin", "set", "insert", "update", "delete", "select", "resignal")
	case word == "<<", word == "#" && p.inScript(): // <<label>>, or #variable_conflict use_column
		p.seek(p.i + 3)
	case p.declaring:
		return p.declaration()
	case p.peek(1).Text == ":" && p.tok.IsName() && word != "select" && labelledBlocks[p.peek(2).Text]:
		p.seek(p.i + 2)
	case p.atAny("if", "while", "case"):
		p.blocks++
		p.guardedFrom = cmp.Or(p.guardedFrom, p.blocks)
		return p.branchHeading()
	case p.atAny("for", "foreach"):
		p.blocks++
		return p.forLoop()
	case p.acceptAny("loop", "repeat"):
		p.blocks++
	case p.accept("return"):
		return p.returnStep()
	case p.acceptAny("assert", "raise", "signal", "resignal"):
		return p.evaluate(p.looseValues()...)
	case p.accept("let"):
		return p.declaration()
	case p.inScript():
		return p.blockStep()
	}
	return nil
}

var labelledBlocks = lexer.WordSet("begin loop while for repeat")

func (p *parser) inScript() bool { return p.procedural || p.blocks > 0 }

func (p *parser) blockStep() ast.Node {
	switch {
	case p.at("end"):
		if p.blocks = max(p.blocks-1, 0); p.blocks < p.guardedFrom {
			p.guardedFrom = 0
		}
		p.skipRest()
	case p.acceptAny("else", "exception"):
		p.guardedFrom = cmp.Or(p.guardedFrom, p.blocks)
	case p.atAny("elseif", "elsif", "when"):
		return p.branchHeading()
	case p.accept("until"):
		return p.evaluate(p.expr())
	case p.at("perform"):
		p.tok.Text = "select"
		return p.query()
	case p.accept("open"):
		return p.openCursor()
	case p.at("fetch"):
		return p.fetch()
	case p.acceptAny("exit", "continue", "break", "leave", "iterate"):
		if p.acceptAhead("when") {
			return p.evaluate(p.expr())
		}
	case p.peek(1).Text == "(" && p.acceptAny("await", "async"):
		return p.queryOrValue()
	case p.atAny("null", "get", "cancel", "await", "async"):
		p.skipRest()
	default:
		return p.assignment()
	}
	return nil
}

func isTriggerRow(word string) bool { return word == "new" || word == "old" }

// evaluate gives a step for expressions, or nil if there are none.
func (p *parser) evaluate(exprs ...*ast.Expr) ast.Node {
	if len(exprs) == 0 {
		return nil
	}
	return &ast.Evaluate{Exprs: exprs}
}

// addBefore adds a step before the statement being read, whose result goes to some variables.
func (p *parser) addBefore(node ast.Node, into ...[]string) *ast.Statement {
	pos := p.base + p.tokens[p.opening].Start
	p.before = append(p.before, ast.Statement{Pos: pos, End: pos, Node: node, Control: true, Holes: p.holes || p.textHasHoles, Into: into})
	return &p.before[len(p.before)-1]
}

// branchHeading reads IF, WHILE, CASE or WHEN, up to the statements that it guards.
func (p *parser) branchHeading() ast.Node {
	p.next()
	if p.at("when") {
		return nil
	}
	if p.at("sqlstate") {
		p.skipTo("then")
	}
	var node ast.Node
	if !p.at("then") {
		node = p.evaluate(p.exprList()...)
	}
	p.acceptAny("then", "do", "loop")
	return node
}

// queryOrValue reads what a cursor, a loop or a variable takes.
func (p *parser) queryOrValue() ast.Node {
	if p.at("(") {
		switch p.peek(1).Text {
		case "execute", "call", "insert", "update", "delete", "merge", "show", "create", "describe", "desc":
			start := p.i
			p.skip()
			if p.failed || !p.descend() {
				return nil
			}
			end := p.end
			p.end = p.i - 1
			p.seek(start + 1)
			node := p.statement()
			p.end = end
			p.skipRest()
			return node
		}
	}
	switch {
	case p.at("execute"):
		return p.dynamicSQL()
	case p.atQuery(), p.atModify() && p.peek(1).Kind == lexer.Word:
		return p.query()
	}
	value := p.expr()
	if p.at("from") { // PL/pgSQL reads an expression as a query with no SELECT
		q := p.selectQuery(nil)
		q.Select.Items[0].Expr = value
		p.queryTail(q)
		return q
	}
	return p.evaluate(value)
}

func (p *parser) forLoop() ast.Node {
	p.declares = true
	for p.acceptAny("for", "foreach", ",") && !p.atQuery() {
		p.targets = append(p.targets, []string{p.name()})
	}
	if !p.atQuery() {
		p.skipPast("in", "as")
	}
	start, end := p.i, p.end
	p.skipTo("loop", "do")
	body := p.i + 1
	p.end = p.i
	var node ast.Node
	if !p.failed {
		p.seek(start)
		switch {
		case p.atQuery(), p.at("execute"), p.at("(") && startsQuery(p.peek(1)), p.atModify():
			node = p.queryOrValue()
		case p.peek(1).Text != "[" && p.accept("array"):
			node = p.evaluate(p.expr())
		case p.tok.IsName() && (p.i+1 == p.end || p.peek(1).Text == "("): // a cursor
			node = p.valueOf(p.name())
			fallthrough
		default: // a range, whose bounds may hold a query
			p.addBefore(p.evaluate(p.looseValues()...))
		}
	}
	p.end = end
	p.resumeAt(body)
	return node
}

func (p *parser) returnStep() ast.Node {
	defer p.skipRest()
	p.acceptAny("query", "next")
	// A trigger that hands its row back uses none of the fields.
	if p.done() || isTriggerRow(p.tok.Text) && p.i+1 == p.end ||
		p.acceptAll("coalesce", "(", "new", ",", "old", ")") || p.acceptAll("coalesce", "(", "old", ",", "new", ")") {
		return nil
	}
	if p.peek(1).Text == "(" {
		p.accept("table")
	}
	node := p.queryOrValue()
	if step, ok := node.(*ast.Evaluate); ok {
		step.Returned = true
	}
	return node
}

// looseValues reads the subqueries, calls and fields of rows in the rest of a step that is not parsed in full.
func (p *parser) looseValues() []*ast.Expr {
	var exprs []*ast.Expr
	for !p.done() {
		if p.atPair("exists", "(") || p.at("(") && startsQuery(p.peek(1)) || isTriggerRow(p.tok.Text) ||
			p.atName() && (p.previous() == "," || p.previous() == "=") ||
			p.atName() && p.adjacent(1) && (p.peek(1).Text == "(" || p.peek(1).Text == "." && p.peek(2).IsName()) {
			exprs = append(exprs, p.primary())
		} else {
			p.next()
		}
	}
	return exprs
}

func (p *parser) callStatement() ast.Node {
	name := p.table().Name
	if len(name) > 0 && !strings.HasPrefix(strings.ToLower(name[len(name)-1]), "system$") {
		p.note(ast.RoutineCall, "the body of "+strings.Join(name, ".")+" is not in this statement")
	}
	if p.accept("!") {
		p.name()
	}
	defer p.skipRest()
	step := &ast.Evaluate{Procedure: name}
	if p.at("(") && !p.failed {
		step.Exprs = p.call([]string{""}).Args
	}
	return step
}
