package parser

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// definesBody reports whether the statement at the cursor may hold semicolons of its own.
func (p *parser) definesBody() bool {
	if !p.atAny("create", "alter", "with") {
		return false
	}
	const longestHeading = 7
	for n := 1; n < longestHeading; n++ {
		switch p.peek(n).Text {
		case "procedure", "function", "task", "trigger", "alert", "rule":
			return true
		case "(":
			return false
		}
	}
	return false
}

// routine reads CREATE FUNCTION, PROCEDURE or MACRO, from its name on.
func (p *parser) routine() *ast.Routine {
	kind := catalog.Function
	if p.previous() == "procedure" {
		kind = catalog.Procedure
	}
	r := p.routineName(kind)
	p.parameters(r)
	if kind == catalog.Procedure && p.dialect.ColonVariables {
		r.Parameters = nil
	}
	return p.routineBody(r)
}

func (p *parser) routineName(kind catalog.Kind) *ast.Routine {
	p.acceptAll("if", "not", "exists")
	if name := p.table().Name; name != nil {
		return &ast.Routine{Name: name, Kind: kind}
	}
	return &ast.Routine{Name: []string{"?"}, Kind: kind}
}

func (p *parser) parameters(r *ast.Routine) {
	if !p.accept("(") {
		return
	}
	for !p.at(")") && !p.done() {
		given := !p.at("out")
		if p.peek(1).IsName() {
			p.acceptAny("in", "out", "inout", "variadic")
		}
		name := ""
		// A word on its own is a type, in the dialects whose parameters need no names.
		if p.tok.IsName() && (!p.dialect.PLpgSQL || p.peek(1).IsName()) {
			name = p.name()
			r.Parameters = append(r.Parameters, name)
		}
		if dataType := p.typeName(); dataType != nil && given {
			r.Types = append(r.Types, ast.Typed{Variable: name, Type: dataType})
			r.Signature += typeFamily(dataType[len(dataType)-1]) + ","
		}
		p.acceptAhead(",")
	}
	p.expect(")")
}

// typeFamilies joins the spellings of a type that a dump and a migration are likely to differ in.
var typeFamilies = map[string]string{"int": "integer", "int4": "integer", "int8": "bigint", "int2": "smallint", "bool": "boolean",
	"varchar": "character", "char": "character", "varying": "character", "decimal": "numeric", "float8": "double", "float": "double",
	"precision": "double", "float4": "real", "timestamptz": "timestamp", "with": "timestamp", "without": "timestamp", "timetz": "time"}

func typeFamily(word string) string {
	word = strings.ToLower(word)
	return cmp.Or(typeFamilies[word], word)
}

func (p *parser) routineBody(r *ast.Routine) *ast.Routine {
	language, body, anonymous := "sql", -1, p.previous() == "do"
	var outputs ast.Routine
	for !p.done() && !p.at("call") {
		next := p.peek(1)
		switch {
		case p.accept("language"):
			language = strings.ToLower(p.value())
			p.next()
		case p.acceptAll("returns", "table"):
			if p.at("<") {
				p.skipAngles()
			} else {
				p.parameters(&outputs)
			}
		case p.dialect.PLpgSQL && p.accept("returns"):
			p.accept("setof")
			r.Returns = p.typeName()
		case p.acceptAll("set", "search_path"):
			p.acceptAny("to", "=")
			r.SearchPath = p.settingNames()
		case p.atPair("execute", "as"):
			p.seek(p.i + 3)
		case p.tok.Kind == lexer.String && anonymous && body < 0:
			body = p.i
			p.next()
		case p.at("as") && (next.Kind == lexer.String || next.Kind == lexer.Parameter):
			body = p.i + 1
			p.seek(p.i + 2)
		case p.at("as"), p.at("return"), p.at("begin"):
			if !p.at("begin") {
				p.next()
			}
			if p.dialect.PivotStatements {
				p.accept("table")
			}
			p.parameterTypes = r.Types
			r.Body = p.inlineBody()
			return r
		default:
			p.skip()
		}
	}
	if body >= 0 && !p.failed {
		p.seek(body)
		if language == "plpgsql" {
			r.Parameters = append(r.Parameters, outputs.Parameters...)
		}
		switch {
		case language == "c" || language == "internal":
		case language != "sql" && language != "plpgsql":
			if !p.dialect.SandboxedFunctions || r.Kind != catalog.Function {
				r.Body = []ast.Statement{p.unseenBody("the body is not written in SQL")}
			}
		case p.tok.Kind != lexer.String || p.value() == "?":
			r.Body = []ast.Statement{p.unseenBody("the body is not in the text")}
		default:
			if inner := p.enterString(); inner != nil {
				inner.parameterTypes = r.Types
				r.Body = inner.inlineBody()
			}
		}
	}
	p.skipRest()
	return r
}

func (p *parser) unseenBody(why string) ast.Statement {
	return ast.Statement{Pos: p.pos(), Problems: []ast.Problem{{Kind: ast.Dynamic, Pos: p.pos(), Message: why}}}
}

// inlineBody reads from the cursor to the end as a routine's body: statements, or one expression.
func (p *parser) inlineBody() []ast.Statement {
	if p.done() {
		return nil
	}
	if p.bodies >= maxBodies {
		p.fail(ast.Limit, "routines are nested too deeply")
		return nil
	}
	inner := parser{
		arena: p.arena, dialect: p.dialect, text: p.text, folded: p.folded, tokens: p.tokens, cut: p.cut,
		base: p.base, bodies: p.bodies + 1, procedural: true, end: p.end,
		first: p.i, limit: p.end, parameterTypes: p.parameterTypes, textHasHoles: p.textHasHoles, built: p.built,
	}
	p.parameterTypes = nil
	start, end := p.i, p.end
	defer p.skipRest()
	inner.seek(start)
	if !inner.atQuery() && !inner.at("begin") && !inner.at("declare") {
		values := []*ast.Expr{inner.expr()}
		for inner.acceptAll(",", "(") { // another overload of a macro
			inner.skipTo()
			inner.acceptAll(")", "as")
			values = append(values, inner.expr())
		}
		inner.accept(";")
		whole := !inner.failed && (inner.done() || inner.at("options"))
		if whole && (values[0].Kind != ast.Column || !lexer.StartsInertStatement(p.tok.Text)) {
			var node ast.Node = &ast.Evaluate{Exprs: values, Returned: true}
			if inner.holes = inner.holes || inner.textHasHoles && inner.hasHoles(start, end); inner.holes {
				node = inner.settleHoles(start, node)
			}
			statement := ast.Statement{Pos: p.pos(), End: p.base + p.tokens[end-1].End, Node: node, Problems: inner.problems, Holes: inner.holes}
			return append([]ast.Statement{statement}, inner.attached...)
		}
	}
	return inner.statements(nil, start, end)
}

// scheduledRoutine reads a task, pipe or alert, whose body follows a keyword.
func (p *parser) scheduledRoutine(kind string) *ast.Routine {
	r := p.routineName(catalog.Task)
	if kind == "alert" {
		p.skipTo("if")
	} else {
		for p.skipTo("as"); p.previous() == "execute" && !p.done(); p.skipTo("as") {
			p.next()
		}
		p.next()
	}
	r.Body = p.inlineBody()
	return r
}
