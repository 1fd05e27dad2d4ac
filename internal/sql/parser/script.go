package parser

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// control reads a step of a script that is not a statement of SQL. It may stop before the semicolon.
func (p *parser) control() (ast.Node, bool) {
	scripted := p.procedural || p.blocks > 0
	word, next := p.tok.Text, p.peek(1)
	switch {
	case word == "begin":
		if !lexer.OpensBlock(p.tokens[p.i:]) {
			return nil, false
		}
		p.next()
		_ = p.accept("atomic") || p.acceptAll("not", "atomic")
		p.blocks, p.declaring = p.blocks+1, false
		return nil, true
	case word == "declare" && (p.dialect.DeclareSections || p.procedural && p.dialect.PLpgSQL):
		p.next()
		p.declaring = true
		return nil, true
	case word == "declare" && p.peek(2).Text == "handler":
		p.skipTo("begin", "set", "insert", "update", "delete", "select", "resignal")
		return nil, true
	case word == "<<":
		p.seek(p.i + 3)
		return nil, true
	case word == "#" && scripted:
		p.seek(p.i + 3) // #variable_conflict use_column
		return nil, true
	case p.declaring:
		return p.declaration(), true
	case next.Text == ":" && p.tok.IsName() && word != "select" && opensLabelled(p.peek(2).Text):
		p.seek(p.i + 2)
		return nil, true
	}
	switch word {
	case "if", "while", "case":
		p.blocks++
		p.guardedFrom = cmp.Or(p.guardedFrom, p.blocks)
		return p.test(), true
	case "for", "foreach":
		p.blocks++
		return p.forLoop(), true
	case "loop", "repeat":
		p.blocks++
		p.next()
		return nil, true
	case "assert", "return", "raise", "signal", "resignal":
		return p.exit(), true
	case "let":
		p.next()
		return p.declaration(), true
	}
	if !scripted {
		return nil, false
	}
	return p.blockStep()
}

func opensLabelled(word string) bool {
	return word == "begin" || word == "loop" || word == "while" || word == "for" || word == "repeat"
}

func (p *parser) blockStep() (ast.Node, bool) {
	switch p.tok.Text {
	case "end":
		if p.blocks = max(p.blocks-1, 0); p.blocks < p.guardedFrom {
			p.guardedFrom = 0
		}
		p.skipRest()
	case "else", "exception":
		p.guardedFrom = cmp.Or(p.guardedFrom, p.blocks)
		p.next()
	case "elseif", "elsif", "when":
		return p.test(), true
	case "until":
		p.next()
		return p.evaluate(p.expr()), true
	case "perform":
		p.tok.Text = "select"
		return p.query(), true
	case "open":
		if p.skipTo("for"); p.accept("for") {
			return p.queryOrValue(), true
		}
	case "exit", "continue", "break", "leave", "iterate":
		if p.skipTo("when"); p.accept("when") {
			return p.evaluate(p.expr()), true
		}
	case "null", "get", "cancel":
		p.skipRest()
	case "await", "async":
		if p.next(); p.at("(") {
			return p.queryOrValue(), true
		}
		p.skipRest()
	default:
		return p.assignment()
	}
	return nil, true
}

// assignment reads name := value.
func (p *parser) assignment() (ast.Node, bool) {
	n := 1
	for p.peek(n).Text == "." {
		n += 2
	}
	if operator := p.peek(n).Text; !p.tok.IsName() || p.at("select") || operator != ":=" && operator != "=" && operator != "[" {
		return nil, false
	}
	if !isTriggerRow(p.tok.Text) || n == 1 {
		p.skipTo(":=", "=")
		p.next()
		return p.queryOrValue(), true
	}
	field := p.primary()
	p.skipTo(":=", "=")
	p.next()
	step, _ := declaring(nil, p.queryOrValue()).(*ast.Evaluate)
	if step == nil {
		step = &ast.Evaluate{}
	}
	step.Exprs = append(step.Exprs, field)
	return step, true
}

func isTriggerRow(word string) bool { return word == "new" || word == "old" }

// evaluate gives a step for expressions, or nil if they can read no table.
func (p *parser) evaluate(exprs ...*ast.Expr) ast.Node {
	if !mayRead(exprs) {
		return nil
	}
	return &ast.Evaluate{Exprs: exprs}
}

func mayRead(exprs []*ast.Expr) bool {
	for _, e := range exprs {
		// A dotted name may be a field of a table's row.
		if e != nil && (e.Query != nil || e.Unparsed != nil || e.Kind == ast.Call || len(e.Name) > 1 || e.Name != nil && isTriggerRow(e.Name[0]) || mayRead(e.Args)) {
			return true
		}
	}
	return false
}

// test reads IF, WHILE, CASE or WHEN, up to the statements that it guards.
func (p *parser) test() ast.Node {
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
		p.next()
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

// declaring wraps a step with the names that it declares.
func declaring(names []string, node ast.Node) ast.Node {
	switch node := node.(type) {
	case nil:
		return &ast.Evaluate{Declares: names}
	case *ast.Evaluate:
		node.Declares = names
		return node
	case *ast.Query:
		return &ast.Evaluate{Declares: names, Exprs: []*ast.Expr{{Kind: ast.Subquery, Query: node}}}
	case *ast.Routine:
		node.Body = append(node.Body, ast.Statement{Node: &ast.Evaluate{Declares: names}})
	}
	return node
}

func (p *parser) forLoop() ast.Node {
	var names []string
	for p.acceptAny("for", "foreach", ",") && !p.atQuery() {
		names = append(names, p.name())
	}
	if !p.atQuery() {
		p.skipTo("in", "as")
		p.next()
	}
	start, end := p.i, p.end
	p.skipTo("loop", "do")
	body := p.i + 1
	p.end = p.i
	var node ast.Node
	if !p.failed {
		if p.seek(start); p.atQuery() || p.at("execute") || p.at("(") || p.atModify() {
			node = p.queryOrValue()
		} else {
			for ; !p.done() && node == nil; p.next() { // a range, whose bounds may hold a query
				if p.at("(") && startsQuery(p.peek(1)) {
					node = p.evaluate(p.primary())
				}
			}
		}
	}
	p.end = end
	if p.seek(body); p.failed {
		p.skipRest()
	}
	return declaring(names, node)
}

// exit reads RETURN, RAISE or ASSERT.
func (p *parser) exit() ast.Node {
	returns := p.at("return")
	p.next()
	defer p.skipRest()
	if returns {
		p.acceptAny("query", "next")
		// A trigger that hands its row back uses none of the fields.
		if p.done() || isTriggerRow(p.tok.Text) && p.i+1 == p.end ||
			p.acceptAll("coalesce", "(", "new", ",", "old", ")") || p.acceptAll("coalesce", "(", "old", ",", "new", ")") {
			return nil
		}
		return p.queryOrValue()
	}
	return p.evaluate(p.looseValues()...)
}

// looseValues reads the subqueries, and the uses of NEW and OLD, in the rest of a step that is not parsed in full.
func (p *parser) looseValues() []*ast.Expr {
	var exprs []*ast.Expr
	for !p.done() {
		if p.atPair("exists", "(") || p.at("(") && startsQuery(p.peek(1)) || isTriggerRow(p.tok.Text) {
			exprs = append(exprs, p.primary())
		} else {
			p.next()
		}
	}
	return exprs
}

// declaration reads a variable or a cursor, after DECLARE or LET.
func (p *parser) declaration() ast.Node {
	p.acceptAll("or", "replace")
	if p.peek(1).IsName() && p.peek(1).Text != "default" {
		p.acceptAny("variable", "var")
	}
	if p.tok.Kind == lexer.Parameter {
		p.skipRest()
		return nil
	}
	names := []string{p.name()}
	for p.accept(",") {
		names = append(names, p.name())
	}
	if !p.dialect.PLpgSQL {
		return p.initialValue(names)
	}
	p.accept("constant")
	dataType := p.typeName()
	ofColumn := p.atPair("%", "type") && len(dataType) > 1 && !isTriggerRow(dataType[0])
	node := p.initialValue(names)
	if step, ok := node.(*ast.Evaluate); ok && ofColumn {
		last := len(dataType) - 1
		q := p.selectAll(p.fromTable(ast.Table{Name: dataType[:last], Pos: p.pos()}))
		q.Select.Items[0].Expr = p.columnRefs(dataType[last:])[0]
		step.Exprs = append(step.Exprs, p.subqueryOf(q))
	} else if ok && dataType != nil {
		step.Types = []ast.Typed{{Variable: names[0], Type: dataType}}
	}
	return node
}

// typeName reads the dotted name that starts a type, if one does.
func (p *parser) typeName() (name []string) {
	for more := !p.at("cursor"); more && p.tok.IsName() && !p.at("default"); more = p.accept(".") {
		name = append(name, p.fold(p.tok))
		p.next()
	}
	return name
}

// initialValue reads the rest of a declaration.
func (p *parser) initialValue(names []string) ast.Node {
	p.skipTo("cursor", "default", ":=", "=")
	if p.accept("cursor") {
		if p.at("(") {
			names = append(names, p.nameList()...)
		}
		if p.skipTo("for", "is"); !p.procedural && p.blocks == 0 && !p.declaring {
			p.next()
			return p.query()
		}
	}
	if p.next(); p.done() {
		return declaring(names, nil)
	}
	return declaring(names, p.queryOrValue())
}

func (p *parser) callStatement() ast.Node {
	p.next()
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

func (p *parser) doBlock() ast.Node {
	p.next()
	return p.routineBody(&ast.Routine{})
}

func (p *parser) execute() ast.Node {
	p.next()
	switch {
	case p.accept("immediate"):
		if p.at("begin") || p.at("declare") {
			return nil
		}
		return p.dynamicSQL()
	case p.procedural || !p.tok.IsName():
		return p.dynamicSQL()
	case p.peek(1).IsName() && p.peek(1).Text != "using":
		p.note(ast.RoutineCall, "what this runs is not in the statement")
		p.skipRest()
		return nil
	}
	setting := &ast.Setting{Kind: ast.Execute, Names: []string{p.name()}}
	p.skipRest()
	return setting
}

// dynamicSQL reads the SQL to execute, if that is one string.
func (p *parser) dynamicSQL() ast.Node {
	defer p.skipRest()
	p.accept("(")
	if next := p.peek(1).Text; p.tok.Kind != lexer.String || next == "||" || next == "+" || !lexer.HoldsStatement(p.value(), p.dialect) {
		p.note(ast.Dynamic, "the statement to execute is not known until run time")
		return p.evaluate(p.looseValues()...)
	}
	pos := p.pos()
	script := &ast.Routine{Body: p.embedded(false)}
	if node := p.evaluate(p.looseValues()...); node != nil {
		script.Body = append(script.Body, ast.Statement{Pos: pos, End: pos, Node: node})
	}
	return script
}
