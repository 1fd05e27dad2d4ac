package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// The precedences of operators, loosest first.
const (
	precNone = iota
	precOr
	precAnd
	precNot
	precCompare
	precOther
	precAdd
	precMultiply
	precUnary
)

func (p *parser) node(kind ast.ExprKind, text string, args ...*ast.Expr) *ast.Expr {
	e := p.exprs.New()
	e.Kind, e.Text, e.Pos, e.Args = kind, text, p.pos(), p.exprLists.Copy(args...)
	return e
}

// columnRef builds a reference to a column, at the cursor.
func (p *parser) columnRef(name []string) *ast.Expr {
	e := p.node(ast.Column, "")
	e.Name = name
	return e
}

func (p *parser) addArg(e, arg *ast.Expr) { e.Args = p.exprLists.Append(e.Args, arg) }

func (p *parser) expr() *ast.Expr { return p.binary(precNone) }

func (p *parser) exprList() []*ast.Expr {
	list := p.exprLists.Append(nil, p.expr())
	for p.accept(",") && !p.at(")") && !p.at("]") {
		list = p.exprLists.Append(list, p.expr())
	}
	return list
}

// binary reads an expression whose operators bind tighter than floor.
func (p *parser) binary(floor int) *ast.Expr {
	depth := p.depth
	if !p.descend() {
		p.depth = depth
		return p.node(ast.Literal, "")
	}
	left := p.unary()
	chain := precNone
	for {
		precedence := p.precedence()
		if precedence <= floor {
			p.depth = depth
			return left
		}
		if precedence == precCompare {
			left, chain = p.comparison(left), precNone
			p.descend()
			continue
		}
		operator := p.operator()
		right := p.quantified(precedence)
		switch {
		case precedence != chain:
			left, chain = p.node(ast.Operator, operator, left, right), precedence
		case operator == left.Text:
			p.addArg(left, right)
		default:
			p.addArg(left, p.node(ast.Operator, operator, right))
		}
	}
}

// precedence gives that of the binary operator at the cursor, if there is one.
func (p *parser) precedence() int {
	switch p.tok.Text {
	case "", ",", ")", "]", "}", "(", "[", "{", ".", ":", "=>", ":=", "|>", "$", "\\", ";", "as", "from":
		return precNone
	case "or", "xor":
		return precOr
	case "and":
		return precAnd
	case "=", "<", ">", "<=", ">=", "<>", "!=", "==", "<=>", "^=", "is", "in", "between", "like", "isnull", "notnull":
		return precCompare
	case "+", "-":
		return precAdd
	case "*", "/", "%", "//", "**":
		return precMultiply
	case "->>":
		if p.dialect.StatementPipes {
			return precNone
		}
	case "not":
		if next := p.peek(1).Text; next == "in" || next == "between" || next == "like" || next == "null" || p.wordOperator(1) {
			return precCompare
		}
	case "div", "mod":
		if p.startsOperand(1) {
			return precMultiply
		}
	case "operator":
		if p.peek(1).Text == "(" {
			return precOther
		}
	case "at":
		if p.peek(1).Text == "time" && p.peek(2).Text == "zone" {
			return precOther
		}
	}
	if p.tok.Kind == lexer.Symbol {
		return precOther
	}
	if p.wordOperator(0) {
		return precCompare
	}
	return precNone
}

// wordOperator reports whether the token n ahead is an operator that could also be an alias.
func (p *parser) wordOperator(n int) bool {
	switch p.peek(n).Text {
	case "ilike", "rlike", "regexp", "glob", "overlaps":
		return p.startsOperand(n+1) || p.peek(n+1).Text == "all"
	case "similar":
		return p.peek(n+1).Text == "to"
	case "member":
		return p.peek(n+1).Text == "of"
	}
	return false
}

// startsOperand reports whether an expression can start at the token n ahead.
func (p *parser) startsOperand(n int) bool {
	switch t := p.peek(n); t.Text {
	case "(", "[", "{", "-", "+", "~", ":", "case", "null", "true", "false", "not":
		return true
	default:
		return t.Kind != lexer.EOF && t.Kind != lexer.Symbol && !lexer.Reserved(t.Text)
	}
}

func (p *parser) operator() string {
	operator := p.tok.Text
	p.next()
	switch operator {
	case "at":
		p.seek(p.i + 2)
		return "at time zone"
	case "operator":
		p.skip()
		return p.tokens[max(p.i-2, 0)].Text
	}
	return operator
}

// quantified reads the right side of an operator, which may be ANY (..) or ALL (..).
func (p *parser) quantified(precedence int) *ast.Expr {
	quantifier := p.tok.Text
	if (quantifier == "any" || quantifier == "all" || quantifier == "some") && (p.peek(1).Text == "(" || p.peek(1).Text == "unnest") {
		p.next()
		return p.node(ast.Operator, quantifier, p.unary())
	}
	return p.binary(precedence)
}

func (p *parser) comparison(left *ast.Expr) *ast.Expr {
	negated := p.accept("not")
	e := p.node(ast.Operator, p.tok.Text, left)
	p.next()
	switch e.Text {
	case "isnull", "null":
		e.Text = "is null"
	case "notnull":
		e.Text, negated = "is null", true
	case "is":
		negated = p.accept("not")
		p.isTest(e)
	case "between":
		p.accept("asymmetric")
		p.acceptOption(&e.Options, "symmetric")
		p.addArg(e, p.binary(precCompare))
		p.expect("and")
		p.addArg(e, p.binary(precCompare))
	case "in":
		p.addArg(e, p.binary(precCompare))
	default:
		switch e.Text {
		case "similar", "member":
			p.next()
		case "!=", "^=":
			e.Text = "<>"
		case "==":
			e.Text = "="
		}
		p.addArg(e, p.quantified(precCompare))
		if p.at("escape") && p.startsOperand(1) {
			p.next()
			p.addArg(e, p.binary(precCompare))
		}
	}
	if negated {
		return p.node(ast.Operator, "not", e)
	}
	return e
}

func (p *parser) isTest(e *ast.Expr) {
	start := p.i
	switch {
	case p.acceptAll("distinct", "from"):
		e.Text = "is distinct from"
		p.addArg(e, p.binary(precCompare))
	case p.accept("null"):
		e.Text = "is null"
	case p.accept("json"):
		e.Text = "is json"
		p.acceptAny("value", "scalar", "array", "object")
		if p.acceptAll("with", "unique") || p.acceptAll("without", "unique") {
			p.accept("keys")
		}
		p.keep(&e.Options, start+1)
	case p.accept("of"):
		p.skipGroup()
		p.keep(&e.Options, start)
	case p.tok.Kind == lexer.Word:
		e.Text = "is " + p.tok.Text
		p.next()
		p.accept("normalized")
	default:
		p.addArg(e, p.binary(precCompare))
	}
}

func (p *parser) unary() *ast.Expr {
	operator, isPrefix := p.tok.Text, false
	switch operator {
	case "not", "!":
		p.next()
		return p.node(ast.Operator, "not", p.binary(precNot))
	case "-", "+", "~", "@", "|/", "||/", "!!", "@@", "@-@", "**", "?-", "?|", "connect_by_root", "variadic":
		isPrefix = true
	case "prior":
		isPrefix = p.inConnectBy
	case "final", "running":
		isPrefix = p.inPattern && p.peek(1).IsName() && p.peek(2).Text == "("
	default:
		// An extension may define any operator. A lone % is likelier a driver's marker, such as %s.
		isPrefix = p.dialect.CustomOperators && p.tok.Kind == lexer.Symbol && operator != "%" && strings.ContainsAny(operator, "~!@#%^&|`")
	}
	if !isPrefix {
		return p.postfix(p.primary())
	}
	p.next()
	return p.node(ast.Operator, operator, p.binary(precUnary))
}

func (p *parser) postfix(e *ast.Expr) *ast.Expr {
	for {
		switch start := p.i; p.tok.Text {
		case "::":
			p.next()
			e = p.node(ast.Cast, p.dataType(), e)
		case "[":
			e = p.subscript(e)
		case ".":
			if p.peek(1).Text == "." {
				return e
			}
			e = p.member(e)
		case ":":
			if !p.dialect.ColonPaths || e.Kind <= ast.Text && (e.Variable() == "" || !p.adjacent(0)) || !p.isKey(1) && p.peek(1).Text != "[" {
				return e
			}
			p.next()
			if !p.at("[") {
				e = p.node(ast.Path, p.value(), e)
				p.next()
			}
		case "collate":
			p.next()
			if p.tok.IsName() {
				p.dottedName()
			} else {
				p.next()
			}
			p.keep(&e.Options, start)
		case "(":
			if !p.acceptAll("(", "+", ")") {
				return e
			}
			p.keep(&e.Options, start)
		case "!":
			if p.dialect.CustomOperators {
				return e
			}
			p.next()
			if p.tok.IsName() && p.peek(1).Text == "(" {
				model := e.Name
				e = p.call(p.names.Copy(p.name())) // a method of a model
				addOptions(&e.Options, strings.Join(model, "."))
			} else {
				p.keep(&e.Options, start)
			}
		case "over":
			if next := p.peek(1); next.Text != "(" && (e.Kind != ast.Column || !next.IsName() || p.clauseIsNext()) {
				return e
			}
			if e = p.node(ast.Call, "", e); e.Args[0].Kind == ast.Column {
				e.Options, e.Args = strings.Join(e.Args[0].Name, "."), nil // a measure of the window's row pattern
			}
			p.callClauses(e)
		case "at":
			if !p.acceptAll("at", "local") {
				return e
			}
			p.keep(&e.Options, start)
		case "":
			// Databricks's ?:: is a cast that cannot fail.
			if p.tok.Kind != lexer.Parameter || p.peek(1).Text != "::" || !p.dialect.ColonPaths {
				return e
			}
			p.seek(p.i + 2)
			e = p.node(ast.Cast, p.dataType(), e)
			e.Options = orNull
		default:
			return e
		}
		p.descend()
	}
}

// isKey reports whether the token n ahead can be a key in a path, where $id is no variable.
func (p *parser) isKey(n int) bool {
	t := p.peek(n)
	return t.IsName() || t.Kind == lexer.Parameter && p.text[t.Start] == '$' && p.adjacent(n)
}

func (p *parser) member(e *ast.Expr) *ast.Expr {
	p.next()
	switch {
	case p.at("*"):
		star := p.star(nil)
		star.Args = p.exprLists.Copy(e)
		return star
	case p.at("["):
		return p.subscript(e)
	case p.peek(1).Text == "(" && p.tok.Kind == lexer.Word && p.peek(2).Text != "+":
		return p.callOn(e, p.names.Copy(p.name()))
	case p.isKey(0) && (e.Kind == ast.Path || e.Kind == ast.Index && p.dialect.ColonPaths):
		e = p.node(ast.Path, p.value(), e)
		p.next()
		return e
	}
	return p.node(ast.Field, p.name(), e)
}

func (p *parser) subscript(e *ast.Expr) *ast.Expr {
	p.next()
	if p.tok.Kind == lexer.String && p.peek(1).Text == "]" {
		e = p.node(ast.Path, p.value(), e)
		p.seek(p.i + 2)
		return e
	}
	e = p.node(ast.Index, "", e)
	for !p.at("]") && !p.done() {
		if start := p.i; p.acceptAny(":", "::", ",", "*") || p.acceptAll("-", ":") {
			p.addArg(e, p.keywords(start))
		} else {
			p.addArg(e, p.expr())
		}
	}
	p.expect("]")
	return e
}

func (p *parser) sortKeys() []*ast.Expr {
	var keys []*ast.Expr
	for {
		var key *ast.Expr
		if p.accept("all") {
			key = p.node(ast.Literal, "all")
		} else {
			key = p.expr()
		}
		keys = p.exprLists.Append(keys, p.direction(key))
		if !p.accept(",") || p.at(")") || p.done() {
			return keys
		}
	}
}

func (p *parser) direction(key *ast.Expr) *ast.Expr {
	if p.at("using") && p.peek(1).Kind == lexer.Symbol {
		key = p.node(ast.Sort, p.peek(1).Text, key)
		p.seek(p.i + 2)
	} else if p.atPair("using", "operator") {
		p.next()
		key = p.node(ast.Sort, p.operator(), key)
	} else if !p.accept("asc") && p.accept("desc") {
		key = p.node(ast.Sort, "desc", key)
	}
	if p.acceptAll("nulls", "first") {
		key = p.node(ast.Sort, "nulls first", key)
	} else if p.acceptAll("nulls", "last") {
		key = p.node(ast.Sort, "nulls last", key)
	}
	return key
}
