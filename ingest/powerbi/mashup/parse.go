package mashup

import "slices"

const maxNesting = 200

type expr any

type (
	textExpr string
	nameExpr string
	// constantExpr is a number, a type or any other literal that names nothing.
	constantExpr struct{}
	listExpr     []expr
	recordExpr   []binding
	letExpr      struct {
		bindings []binding
		result   expr
	}
	functionExpr struct {
		parameters []string
		body       expr
	}
	callExpr struct {
		function  expr
		arguments []expr
	}
	// itemExpr is target{key}.
	itemExpr struct{ target, key expr }
	// fieldExpr is target[name], or with project target[[a], [b]].
	fieldExpr struct {
		target  expr
		names   []string
		project bool
	}
	binaryExpr struct {
		operator    string
		left, right expr
	}
	// choiceExpr is an if, or a try with its otherwise.
	choiceExpr struct{ condition, then, otherwise expr }
)

type binding struct {
	name  string
	value expr
}

// rowName is the parameter of `each`, and the target of a bare [field].
const rowName = "_"

type parser struct {
	lexer
	depth int
}

// parse leaves a fault in place of the expression, to be reported by whatever needs it.
func parse(source string) expr {
	p := &parser{lexer: lexer{source: source}}
	p.advance()
	result := p.expression()
	if p.token.kind != tokenEnd {
		p.fail("unexpected text")
	}
	if p.err != nil {
		return p.err
	}
	return result
}

func (p *parser) at(text string) bool {
	return p.token.text == text && (p.token.kind == tokenWord || p.token.kind == tokenMark)
}

func (p *parser) accept(text string) bool {
	found := p.at(text)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.fail("a missing `" + text + "`")
	}
}

// separated reads items with commas between them, and then the closing mark.
func (p *parser) separated(closing string, item func()) {
	for !p.at(closing) && p.err == nil {
		item()
		if !p.accept(",") {
			break
		}
	}
	p.expect(closing)
}

func (p *parser) identifier() string {
	name := p.token.text
	if p.token.kind != tokenWord && p.token.kind != tokenQuoted {
		p.fail("a missing name or value")
	}
	p.advance()
	return name
}

// operators lists the binary operators, the loosest first.
var operators = [][]string{{".."}, {"??"}, {"or"}, {"and"}, {"is", "as"}, {"=", "<>"}, {"<", ">", "<=", ">="}, {"+", "-", "&"}, {"*", "/"}, {"meta"}}

func (p *parser) expression() expr { return p.binary(0) }

func (p *parser) binary(level int) expr {
	if level == len(operators) {
		return p.unary()
	}
	left := p.binary(level + 1)
	for slices.ContainsFunc(operators[level], p.at) {
		operator := p.token.text
		p.advance()
		switch operator {
		case "is", "as":
			p.skipType()
		case "meta":
			p.unary()
		default:
			left = binaryExpr{operator, left, p.binary(level + 1)}
		}
	}
	return left
}

func (p *parser) unary() expr {
	if p.depth++; p.depth > maxNesting {
		p.fail("too much nesting")
		return constantExpr{}
	}
	defer func() { p.depth-- }()
	switch {
	case p.accept("let"):
		var let letExpr
		p.separated("in", func() { let.bindings = append(let.bindings, p.binding(p.identifier())) })
		let.result = p.expression()
		return let
	case p.accept("if"):
		return p.conditional()
	case p.accept("each"):
		return functionExpr{[]string{rowName}, p.expression()}
	case p.accept("try"):
		attempt := p.expression()
		if p.accept("otherwise") || p.accept("catch") {
			return choiceExpr{constantExpr{}, attempt, p.expression()}
		}
		return attempt
	case p.accept("type"):
		p.skipType()
		return constantExpr{}
	case p.accept("not"), p.accept("-"), p.accept("+"), p.accept("error"):
		return binaryExpr{"-", constantExpr{}, p.unary()}
	}
	if parameters, ok := p.parameters(); ok {
		return functionExpr{parameters, p.expression()}
	}
	return p.postfix(p.primary())
}

func (p *parser) binding(name string) binding {
	p.expect("=")
	return binding{name, p.expression()}
}

func (p *parser) conditional() expr {
	choice := choiceExpr{condition: p.expression()}
	p.expect("then")
	choice.then = p.expression()
	p.expect("else")
	choice.otherwise = p.expression()
	return choice
}

// parameters reads a function's head, and reads nothing if there is none.
func (p *parser) parameters() (names []string, ok bool) {
	before := p.lexer
	if !p.accept("(") {
		return nil, false
	}
	for p.token.kind == tokenWord || p.token.kind == tokenQuoted {
		p.accept("optional")
		names = append(names, p.identifier())
		if p.accept("as") {
			p.skipType()
		}
		if !p.accept(",") {
			break
		}
	}
	if p.accept(")") {
		if p.accept("as") {
			p.skipType()
		}
		if p.accept("=>") {
			return names, true
		}
	}
	p.lexer = before
	return nil, false
}

func (p *parser) skipType() {
	p.accept("nullable")
	opens := func() bool { return p.at("[") || p.at("{") || p.at("(") }
	if !opens() {
		if name := p.identifier(); name != "table" && name != "function" {
			return
		}
	}
	for depth := 0; p.err == nil && (depth > 0 || opens()); p.advance() {
		switch {
		case opens():
			depth++
		case p.at("]") || p.at("}") || p.at(")"):
			depth--
		case p.token.kind == tokenEnd:
			p.fail("an unclosed type")
		}
	}
}

func (p *parser) primary() expr {
	switch first := p.token; {
	case first.kind == tokenText:
		p.advance()
		return textExpr(first.text)
	case first.kind == tokenNumber, p.at("null"), p.at("true"), p.at("false"), p.at("..."):
		p.advance()
		return constantExpr{}
	case p.accept("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.accept("{"):
		return listExpr(p.expressions("}"))
	case p.accept("["):
		return p.bracket()
	}
	p.accept("@")
	return nameExpr(p.identifier())
}

func (p *parser) expressions(closing string) (items []expr) {
	p.separated(closing, func() { items = append(items, p.expression()) })
	return items
}

// bracket reads a record, or a field of the current row.
func (p *parser) bracket() expr {
	before, isField := p.lexer, p.at("[")
	if !isField && !p.at("]") {
		p.fieldName()
		isField = p.at("]")
		p.lexer = before
	}
	if isField {
		return p.field(nameExpr(rowName))
	}
	var record recordExpr
	p.separated("]", func() { record = append(record, p.binding(p.fieldName())) })
	return record
}

// field reads what follows the opening bracket of a field access.
func (p *parser) field(target expr) expr {
	access := fieldExpr{target: target, project: p.at("[")}
	if access.project {
		p.separated("]", func() {
			p.expect("[")
			access.names = append(access.names, p.fieldName())
			p.expect("]")
		})
		return access
	}
	access.names = []string{p.fieldName()}
	p.expect("]")
	return access
}

func (p *parser) postfix(target expr) expr {
	for {
		switch {
		case p.accept("("):
			target = callExpr{target, p.expressions(")")}
		case p.accept("{"):
			target = itemExpr{target, p.expression()}
			p.expect("}")
		case p.accept("["):
			target = p.field(target)
		case !p.accept("?"):
			return target
		}
	}
}
