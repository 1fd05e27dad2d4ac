package parser

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) primary() *ast.Expr {
	switch p.tok.Kind {
	case lexer.Word:
		if e := p.keywordExpr(); e != nil {
			return e
		}
		return p.reference()
	case lexer.Quoted:
		return p.reference()
	case lexer.Number:
		e := p.node(ast.Integer, p.value())
		if strings.ContainsFunc(e.Text, func(c rune) bool { return c < '0' || c > '9' }) {
			e.Kind = ast.Literal
		}
		p.next()
		p.duration(e)
		return e
	case lexer.String, lexer.Parameter, lexer.Stage:
		return p.constant()
	}
	switch p.tok.Text {
	case "(":
		return p.parenthesis()
	case "[":
		if p.dialect.BracketNames && p.peek(1).Kind == lexer.Word && (p.peek(2).Text == "]" || p.peek(2).Kind == lexer.Word) {
			return p.reference()
		}
		return p.list()
	case "{":
		return p.object()
	case "*":
		if p.peek(1).Text == "columns" && p.peek(2).Text == "(" {
			p.next()
			return p.primary()
		}
		return p.star(nil)
	case ":", "&", "$":
		if next := p.peek(1); p.adjacent(1) && (next.IsName() || next.Kind == lexer.Number || next.Kind == lexer.String && p.dialect.ClientCommands || next.Kind == lexer.Parameter) {
			e := p.node(ast.Literal, ":"+cmp.Or(next.Text, next.Value(p.text, p.dialect)))
			p.seek(p.i + 2)
			return e
		}
	case "?":
		return p.constant()
	case "#":
		p.next()
		if p.tok.Kind == lexer.Number {
			e := p.node(ast.Position, p.value())
			p.next()
			return e
		}
	}
	p.expected("an expression")
	return p.node(ast.Literal, "")
}

// duration reads the unit in d + 30 days.
func (p *parser) duration(e *ast.Expr) {
	if !p.dialect.BareDurations && !p.dialect.HiveClauses || !isIntervalUnit(p.tok.Text) || p.i < 2 ||
		p.tokens[p.i-2].Text == "interval" || p.tokens[max(p.i-3, 0)].Text == "interval" {
		return
	}
	sign, next := p.tokens[p.i-2].Text, p.peek(1)
	// At the end of a select item the unit may be an alias, and in Spark it is one.
	if endsItem := next.Text == "," || next.Text == "from"; next.Text == "to" ||
		(sign == "+" || sign == "-") && (!endsItem || p.dialect.BareDurations && strings.HasSuffix(p.tok.Text, "s")) {
		start := p.i
		p.intervalUnits()
		p.keep(&e.Options, start)
	}
}

// constant reads a string, which may be written in parts, or a marker that stands for one.
func (p *parser) constant() *ast.Expr {
	e := p.node(ast.Literal, p.value())
	if p.tok.Kind == lexer.String {
		e.Kind = ast.Text
	} else if n := p.markers[p.i]; n > 0 {
		e.Text = "$" + strconv.Itoa(n)
	}
	p.next()
	if p.tok.Kind == lexer.String || p.tok.Kind == lexer.Parameter {
		var whole strings.Builder
		whole.WriteString(e.Text)
		for p.tok.Kind == lexer.String || p.tok.Kind == lexer.Parameter {
			whole.WriteString(p.value())
			p.next()
		}
		e.Text = whole.String()
	}
	if p.at("uescape") {
		p.keepNext(&e.Options, 2)
	}
	p.duration(e)
	return e
}

// keywordExpr reads the expressions that start with a keyword. It gives nil for an ordinary name.
func (p *parser) keywordExpr() *ast.Expr {
	word, next := p.tok.Text, p.peek(1)
	switch word {
	case "null", "true", "false", "default", "current_date", "current_time", "current_timestamp", "localtime",
		"localtimestamp", "current_user", "session_user", "current_role", "current_schema", "current_catalog":
		if next.Text == "(" || next.Text == "." {
			return nil
		}
		p.next()
		return p.node(ast.Literal, word)
	case "case":
		return p.caseExpr()
	case "exists":
		if next.Text == "(" && (startsQuery(p.peek(2)) || p.peek(2).Text == "(") {
			p.next()
			e := p.parenthesis()
			if e.Kind == ast.Subquery {
				e.Kind = ast.Exists
			}
			return e
		}
	case "interval":
		return p.interval()
	case "array", "struct", "map", "range":
		return p.constructor()
	case "approximate":
		if next.Kind == lexer.Word && p.peek(2).Text == "(" && !lexer.Reserved(next.Text) {
			p.next()
			e := p.reference()
			addOptions(&e.Options, word)
			return e
		}
	case "collation":
		if p.acceptAll("collation", "for") {
			return p.node(ast.Call, "pg_collation_for", p.primary())
		}
	case "next":
		if p.acceptAll("next", "value", "for") {
			return p.node(ast.Literal, p.dataType())
		}
	case "lambda":
		if after := p.peek(2).Text; next.IsName() && (after == ":" || after == ",") && p.dialect.PrefixAliases {
			return p.keywordLambda()
		}
	case "with":
		if next.Text == "(" {
			return p.withExpr()
		}
	case "timestamp", "time", "double", "character", "char", "varchar", "numeric", "decimal", "bit", "national":
		if next.Text == "with" || next.Text == "without" || next.Text == "precision" || next.Text == "varying" ||
			next.Text == "(" && (p.peek(4).Kind == lexer.String || p.peek(4).Text == "with" || p.peek(4).Text == "without") {
			start := p.i
			if name := p.dataType(); p.tok.Kind == lexer.String || p.tok.Kind == lexer.Parameter {
				return p.node(ast.Cast, name, p.constant())
			}
			p.resumeAt(start)
		}
	}
	if lexer.Reserved(word) {
		if next.Text == "(" && word == "like" || next.Text == "." && p.adjacent(1) {
			return nil
		}
		p.expected("an expression")
		return p.node(ast.Literal, "")
	}
	if next.Kind == lexer.String || next.Kind == lexer.Parameter && p.peek(2).Text != "::" {
		p.next()
		return p.node(ast.Cast, word, p.constant())
	}
	return nil
}

// reference reads a column, a qualified star or a call.
func (p *parser) reference() *ast.Expr {
	e := p.node(ast.Column, "")
	e.Quoted = p.tok.Kind == lexer.Quoted
	start := p.i
	var buffer [4]string
	parts := buffer[:0]
	for {
		switch {
		case p.at("["):
			parts = append(parts, p.bracketName())
		case p.tok.Kind == lexer.Word && p.tok.Text[0] == '$':
			e.Kind, e.Text, e.Name = ast.Position, p.tok.Text[1:], p.names.Copy(parts...)
			p.next()
			return e
		case p.tok.Kind == lexer.Quoted && p.dialect.DashedNames:
			parts = append(parts, strings.Split(p.name(), ".")...)
		default:
			parts = append(parts, p.name())
		}
		if !p.at(".") {
			break
		}
		if next := p.peek(1); next.Text == "*" {
			p.next()
			return p.star(p.names.Copy(parts...))
		} else if next.Text == "." && p.dialect.DefaultSchema != "" && p.peek(3).Text == "." {
			parts = append(parts, p.dialect.DefaultSchema)
			p.next()
		} else if !next.IsName() && (next.Text != "[" || !p.dialect.BracketNames) {
			break
		}
		p.next()
	}
	e.Name = p.names.Copy(parts...)
	switch {
	case p.at("(") && (p.peek(1).Text != "+" || p.peek(2).Text != ")"):
		if p.dialect.TablesKeepCase && len(parts) > 1 { // as do the routines in a dataset
			p.seek(start)
			if name := p.table().Name; name != nil {
				e.Name = name
			}
		}
		return p.call(e.Name)
	case len(parts) > 1 && p.tok.Kind == lexer.String:
		return p.node(ast.Cast, parts[len(parts)-1], p.constant())
	case len(parts) > 1 && !p.failed && !p.dialect.PostgresGrammar && (p.previous() == "nextval" || p.previous() == "currval"):
		e.Kind, e.Text = ast.Literal, strings.Join(parts, ".")
	}
	return e
}

func (p *parser) parenthesis() *ast.Expr {
	p.next()
	if p.atQuery() {
		return p.subquery(p.query())
	}
	if p.accept(")") {
		return p.node(ast.Row, "")
	}
	e := p.expr()
	if e.Kind == ast.Subquery && p.atQueryTail() {
		return p.subquery(p.queryFrom(p.parenthesized(e.Query)))
	}
	e = p.named(e)
	if p.at(",") {
		e = p.node(ast.Row, "", e)
		for p.accept(",") && !p.at(")") {
			p.addArg(e, p.named(p.expr()))
		}
	}
	p.expect(")")
	return e
}

// named reads the AS name that may follow a member of a struct.
func (p *parser) named(e *ast.Expr) *ast.Expr {
	if p.accept("as") {
		return p.node(ast.Named, p.name(), e)
	}
	return e
}

func (p *parser) subquery(q *ast.Query) *ast.Expr {
	e := p.subqueryOf(q)
	p.expect(")")
	return e
}

func (p *parser) subqueryOf(q *ast.Query) *ast.Expr {
	e := p.node(ast.Subquery, "")
	e.Query = q
	return e
}

func (p *parser) caseExpr() *ast.Expr {
	e := p.node(ast.Case, "")
	p.next()
	var operand, otherwise *ast.Expr
	if !p.at("when") {
		operand = p.expr()
	}
	p.addArg(e, operand)
	for p.accept("when") {
		condition := p.expr()
		if p.accept(",") {
			condition = p.node(ast.Row, "", append(p.exprList(), condition)...)
		}
		p.addArg(e, condition)
		p.expect("then")
		p.addArg(e, p.expr())
	}
	if p.accept("else") {
		otherwise = p.expr()
	}
	p.addArg(e, otherwise)
	p.expect("end")
	return e
}

// interval reads INTERVAL '1' DAY. It gives nil for a column named interval.
func (p *parser) interval() *ast.Expr {
	next := p.peek(1)
	sign := next.Text == "-" || next.Text == "+"
	if !p.startsOperand(1) || next.Text == "[" || next.Text == "not" || next.Text == ":" && !p.adjacent(2) ||
		p.dialect.PostgresGrammar && (sign || next.Kind == lexer.Word) || sign && !p.unitFollows() {
		return nil
	}
	if after := p.peek(2); next.IsName() && (after.Text == "," || after.Text == "from" || after.Text == ")" || after.Kind == lexer.EOF) {
		return nil
	}
	p.next()
	if p.at("(") && p.peek(3).Kind == lexer.String {
		p.skip()
	}
	e := p.node(ast.Cast, "interval")
	// A marker may stand for a string that holds its own unit.
	if p.tok.Kind == lexer.String || p.tok.Kind == lexer.Parameter && !p.unitFollows() {
		p.addArg(e, p.constant())
	} else {
		p.addArg(e, p.binary(precOther))
	}
	start := p.i
	for p.intervalUnits() && p.tok.Kind >= lexer.String && p.tok.Kind <= lexer.Parameter && isIntervalUnit(p.peek(1).Text) {
		p.next()
	}
	if p.i > start {
		if e.Text += " " + p.spell(start); strings.Contains(e.Text, "?") {
			p.keep(&e.Options, start)
		}
	}
	return e
}

// unitFollows reports whether the value at the cursor is the start of arithmetic that ends in a unit.
func (p *parser) unitFollows() bool {
	const farthest = 16
	for n := 1; n < farthest; n++ {
		if t := p.peek(n); t.Text == "interval" || t.Text == "," && !p.dialect.DatePartLast || t.Kind == lexer.EOF || lexer.Reserved(t.Text) {
			return false
		} else if isIntervalUnit(t.Text) {
			return true
		}
	}
	return false
}

// constructor reads ARRAY[..], ARRAY<T>[..], STRUCT<..>(..), MAP {..} and RANGE<T> '..'.
func (p *parser) constructor() *ast.Expr {
	word, next := p.tok.Text, p.peek(1).Text
	switch {
	case word == "array" && next == "[", word == "map" && next == "{":
		p.next()
		return p.primary()
	case next != "<" && next != "<>":
		return nil
	case word == "range" && p.peek(3).Text != ">", word == "map", next == "<" && !p.peek(2).IsName():
		return nil
	}
	start := p.i
	p.next()
	fields := p.fieldNames()
	p.skipAngles()
	var dataType string
	p.keep(&dataType, start)
	if !p.at("(") {
		e := p.primary()
		addOptions(&e.Options, dataType)
		return e
	}
	e := p.call(p.names.Copy(word))
	addOptions(&e.Options, dataType)
	if e.Kind == ast.Row && len(fields) == len(e.Args) {
		for i, field := range fields {
			e.Args[i] = p.node(ast.Named, field, e.Args[i])
		}
	}
	return e
}

// fieldNames gives the names in the <a T, b U> at the cursor.
func (p *parser) fieldNames() []string {
	var names []string
	for n, depth := 0, 0; p.peek(n).Kind != lexer.EOF; n++ {
		t := p.peek(n)
		if t.Kind == lexer.Symbol {
			depth += strings.Count(t.Text, "<") + strings.Count(t.Text, "(") - strings.Count(t.Text, ">") - strings.Count(t.Text, ")")
		}
		if depth <= 0 {
			break
		}
		if depth == 1 && (n == 0 || t.Text == ",") && p.peek(n+1).IsName() && p.peek(n+2).IsName() {
			names = append(names, p.fold(p.peek(n+1)))
		}
	}
	return names
}

// list reads [a, b] or [f(x) FOR x IN xs IF g(x)].
func (p *parser) list() *ast.Expr {
	e := p.node(ast.Array, "")
	p.next()
	if !p.at("]") {
		e.Args = p.exprList()
	}
	if p.accept("for") {
		lambda := p.node(ast.Lambda, "", e.Args...)
		lambda.Name = commaList(p, nil, p.name)
		p.expect("in")
		e = p.node(ast.Call, "list_transform", p.expr(), lambda)
		if p.accept("if") {
			p.addArg(lambda, p.expr())
		}
	}
	p.expect("]")
	return e
}

// object reads {'key': value}, Snowflake's {*}, and the {fn ..} and {d '..'} of ODBC.
func (p *parser) object() *ast.Expr {
	e := p.node(ast.Row, "")
	p.next()
	if p.tok.Kind == lexer.Word && p.peek(1).Kind != lexer.Symbol {
		p.next()
		e = p.expr()
		p.expect("}")
		return e
	}
	for !p.at("}") && !p.done() {
		p.addArg(e, p.objectMember())
		if !p.accept(",") {
			break
		}
	}
	p.expect("}")
	return e
}

func (p *parser) objectMember() *ast.Expr {
	if p.tok.IsName() && p.peek(1).Text == ":" && !p.dialect.ColonPaths {
		name := p.name()
		p.next()
		return p.node(ast.Named, name, p.expr())
	}
	e := p.expr()
	if p.accept(":") {
		return p.node(ast.Operator, ":", e, p.expr())
	}
	return e
}

// keywordLambda reads lambda x, y: body.
func (p *parser) keywordLambda() *ast.Expr {
	e := p.node(ast.Lambda, "")
	for p.acceptAny("lambda", ",") {
		e.Name = p.names.Append(e.Name, p.name())
	}
	p.expect(":")
	p.addArg(e, p.expr())
	return e
}

// withExpr reads WITH(a AS value, result).
func (p *parser) withExpr() *ast.Expr {
	e := p.node(ast.Lambda, "")
	p.seek(p.i + 2)
	for p.peek(1).Text == "as" {
		e.Name = p.names.Append(e.Name, p.name())
		p.next()
		p.addArg(e, p.expr())
		p.expect(",")
	}
	p.addArg(e, p.expr())
	p.expect(")")
	return e
}
