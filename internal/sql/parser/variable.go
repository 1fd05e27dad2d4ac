package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// variable reads what a value is assigned to: a variable, or a field or element of one.
func (p *parser) variable() []string {
	if p.tok.Kind == lexer.Parameter {
		name := strings.TrimLeft(p.value(), "$@")
		p.next()
		return []string{name}
	}
	p.accept(":")
	name := p.dottedName()
	for p.at("[") {
		name = append(name, "")
		p.skip()
	}
	return name
}

func (p *parser) valueOf(variable string) ast.Node {
	return p.evaluate(p.node(ast.Literal, ":"+variable))
}

// assignment reads name := value, if that is at the cursor.
func (p *parser) assignment() ast.Node {
	n := 1
	for p.peek(n).Text == "." {
		n += 2
	}
	named := p.tok.IsName() && !p.at("select") || p.tok.Kind == lexer.Parameter
	if operator := p.peek(n).Text; !named || operator != ":=" && operator != "=" && operator != "[" {
		return nil
	}
	p.targets = [][]string{p.variable()}
	p.skipPast(":=", "=")
	return p.queryOrValue()
}

// setVariables reads SET a = value and SET (a, b) = row, from the first name on.
func (p *parser) setVariables() ast.Node {
	for {
		p.oneOrGroup(func() { p.targets = append(p.targets, p.variable()) })
		p.expect("=")
		node := p.evaluate(p.expr())
		if !p.accept(",") {
			return node
		}
		p.addBefore(node, p.targets...)
		p.targets = nil
	}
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
	p.declares = true
	p.targets = commaList(p, p.targets, func() []string { return []string{p.name()} })
	if p.dialect.PLpgSQL {
		p.accept("constant")
		p.declaredType(p.targets[0][0])
	}
	return p.initialValue()
}

// declaredType reads a variable's type, which may be that of a table's row or column.
func (p *parser) declaredType(variable string) {
	if p.acceptAll("alias", "for") {
		p.addBefore(&ast.Evaluate{Types: []ast.Typed{{Variable: variable, Type: p.variable(), IsAlias: true}}})
		return
	}
	dataType := p.typeName()
	last := len(dataType) - 1
	switch ofColumn := p.atPair("%", "type") && last > 0; {
	case ofColumn && isTriggerRow(dataType[0]):
		p.addBefore(p.evaluate(p.columnRef(dataType)))
	case ofColumn:
		q := p.selectTable(ast.Table{Name: dataType[:last], Pos: p.pos()})
		q.Select.Items[0].Expr = p.columnRefs(dataType[last:])[0]
		p.addBefore(p.evaluate(p.subqueryOf(q)))
	case dataType != nil:
		p.addBefore(&ast.Evaluate{Types: []ast.Typed{{Variable: variable, Type: dataType}}})
	}
}

// typeName reads the dotted name that starts a type, if one does.
func (p *parser) typeName() (name []string) {
	for more := !p.at("cursor"); more && p.tok.IsName() && !p.at("default"); more = p.accept(".") {
		name = append(name, p.fold(p.tok))
		p.next()
	}
	return name
}

func (p *parser) initialValue() ast.Node {
	p.skipTo("cursor", "default", ":=", "=")
	if p.accept("cursor") {
		for _, parameter := range p.optionalNameList() {
			p.addBefore(&ast.Evaluate{}, []string{parameter}).Declares = true
		}
		p.skipTo("for", "is")
		if !p.inScript() && !p.declaring {
			p.targets = nil // the client fetches its rows
		}
	}
	p.next()
	if p.done() {
		return nil
	}
	return p.queryOrValue()
}

// openCursor reads OPEN, which may give the cursor its query.
func (p *parser) openCursor() ast.Node {
	cursor, start := p.variable(), p.i
	if p.acceptAhead("for") {
		p.targets = [][]string{cursor}
		return p.queryOrValue()
	}
	p.resumeAt(start)
	return p.evaluate(p.looseValues()...)
}

func (p *parser) fetch() ast.Node {
	defer p.skipRest()
	p.skipTo("into")
	cursor := &p.tokens[p.i-1]
	if !p.accept("into") || !cursor.IsName() {
		return nil
	}
	p.targets = commaList(p, p.targets, p.variable)
	return p.valueOf(p.fold(cursor))
}
