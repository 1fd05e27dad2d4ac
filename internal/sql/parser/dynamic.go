package parser

import (
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/template"
)

func (p *parser) template() *template.Script {
	if p.templates == nil {
		p.templates = template.NewScript(p.text, p.tokens, p.first, p.limit, p.dialect)
		for _, parameter := range p.parameterTypes {
			p.templates.Declare(parameter.Variable, parameter.Type[len(parameter.Type)-1])
		}
	}
	return p.templates
}

func (p *parser) isOneString(site template.Site) bool {
	return site.End == site.Start+1 && p.tokens[site.Start].Kind == lexer.String
}

// texts gives what a site can hold. A built text builds no more, since their number would multiply.
func (p *parser) texts(site template.Site) []template.Text {
	if p.built && !p.isOneString(site) {
		return nil
	}
	return p.template().Texts(site)
}

// identifier gives the name that the IDENTIFIER or TABLE at token i is given.
func (p *parser) identifier(i int) []string {
	if p.tokens[i+2].Kind == lexer.String && p.tokens[i+3].Text == ")" {
		return p.nameInString(&p.tokens[i+2])
	}
	for _, site := range p.template().Sites(i) {
		if texts := p.texts(site); len(texts) == 1 {
			return p.nameIn(texts[0].SQL)
		}
	}
	return []string{p.hole()}
}

func (p *parser) execute() ast.Node {
	next := p.peek(1)
	switch after := p.peek(2); {
	case next.Text == "immediate" && (after.Text == "begin" || after.Text == "declare"):
		p.seek(p.i + 2)
		return nil
	case next.Text == "immediate", p.procedural && next.Text != "task", !next.IsName():
		return p.dynamicSQL()
	case after.IsName() && after.Text != "using":
		p.note(ast.RoutineCall, "what this runs is not in the statement")
		p.skipRest()
		return nil
	}
	p.next()
	setting := &ast.Setting{Kind: ast.Execute, Names: []string{p.name()}}
	p.skipRest()
	return setting
}

// dynamicSQL reads EXECUTE as the statements that it can run.
func (p *parser) dynamicSQL() ast.Node {
	defer p.skipRest()
	if !p.at("execute") || p.peek(2).Text == "from" {
		p.note(ast.Dynamic, "the statement to execute is not in the text")
		return nil
	}
	site := p.template().Sites(p.i)[0]
	// These variables have names that no script can use.
	at := strconv.Itoa(int(p.pos()))
	inputs, result := "filling "+at, "result "+at
	p.seek(site.Start)
	p.addBefore(p.evaluate(p.expr()), []string{inputs})
	given, fromArguments := 0, p.namesFromArguments(site)
	for !p.failed && !p.done() {
		switch {
		case p.accept("into"):
			p.accept("strict")
			p.targets = commaList(p, p.targets, p.variable)
		case p.accept("using"):
			given = p.usingValues(fromArguments)
		default:
			p.expected("INTO or USING")
		}
	}
	if p.failed {
		p.problems = append(p.problems, ast.Problem{Kind: ast.Dynamic, Pos: p.failure.Pos, Message: notKnown})
		return nil
	}
	script := p.builtScript(site, given > 0)
	script.TextVariable, script.NamesFromArguments = inputs, fromArguments
	if p.targets == nil {
		return script
	}
	for i := range script.Body {
		if s := &script.Body[i]; s.Into == nil {
			s.Into, s.BlockEnd = [][]string{{result}}, -1
		}
	}
	assignment := ast.Statement{Pos: p.pos(), End: p.pos(), Node: p.valueOf(result), Control: true, Into: p.targets, Declares: p.declares}
	p.attached, p.targets = append(p.attached, assignment), nil
	return script
}

// namesFromArguments reports whether a site is like format('select ($1).%I', tg_argv[0]): nothing but a trigger's
// arguments go into its text, and only as names.
func (p *parser) namesFromArguments(site template.Site) bool {
	found := false
	for _, t := range p.tokens[site.Start:site.End] {
		found = found || t.Text == "tg_argv"
		if t.Kind == lexer.Parameter || t.IsName() && t.Text != "tg_argv" && t.Text != "format" && t.Text != "quote_ident" {
			return false
		}
	}
	if !found {
		return false
	}
	texts := p.texts(site)
	return texts != nil && !slices.ContainsFunc(texts, func(text template.Text) bool { return ast.HasRawHole(text.SQL) })
}

const notKnown = "the statement to execute is not known until run time"

// usingValues reads the values that a statement's markers take, and gives how many there are.
func (p *parser) usingValues(passed bool) int {
	var values []*ast.Expr
	for more := true; more; more = p.accept(",") {
		if value := p.named(p.expr()); value.Kind == ast.Row {
			values = append(values, value.Args...)
		} else {
			values = append(values, value)
		}
	}
	for i, value := range values {
		name := strconv.Itoa(i + 1)
		if value.Kind == ast.Named {
			name = value.Text
		}
		p.addBefore(&ast.Evaluate{Exprs: []*ast.Expr{value}, Passed: passed && value.Kind == ast.Column}, []string{name})
	}
	return len(values)
}

// builtScript parses each text that a site can hold. With numbered, each ? in them is a variable.
func (p *parser) builtScript(site template.Site, numbered bool) *ast.Routine {
	cursor := p.i
	p.seek(site.Start)
	script, texts := &ast.Routine{Built: !p.isOneString(site)}, p.texts(site)
	if texts == nil {
		script.Built, script.Body = false, []ast.Statement{p.unseenBody(notKnown)}
	}
	for _, text := range texts {
		var inner *parser
		if script.Built {
			inner = p.enterText(text.SQL, p.pos())
		} else {
			inner = p.enterString()
		}
		if inner == nil {
			return script
		}
		inner.built = inner.built || script.Built
		if numbered {
			inner.numberMarkers()
		}
		script.Body = inner.script(script.Body)
	}
	for i := range script.Body {
		script.Body[i].Guarded = script.Body[i].Guarded || len(texts) > 1
	}
	p.seek(cursor)
	return script
}

func (p *parser) numberMarkers() {
	p.markers = map[int]int{}
	for i, t := range p.tokens {
		if t.Kind == lexer.Parameter && p.text[t.Start:t.End] == "?" {
			p.markers[i] = len(p.markers) + 1
		}
	}
}

// textArguments gives the queries that the function at token i is given as text, or by their tables' names.
func (p *parser) textArguments(i int) (queries []*ast.Expr) {
	function := p.tokens[i].Text
	if !template.HasSites(p.tokens, i, p.dialect) || function == "identifier" || function == "table" || function == "execute" {
		return nil
	}
	// The columns of these functions are those of the query.
	kind := ast.Subquery
	if function == "dblink" || function == "query" || function == "to_query" || function == "query_table" {
		kind = ast.TableArgument
	}
	add := func(q *ast.Query) {
		e := p.subqueryOf(q)
		e.Kind, queries = kind, append(queries, e)
	}
	for _, site := range p.template().Sites(i) {
		if site.IsName {
			texts := p.texts(site)
			if len(texts) == 0 {
				add(p.selectTable(ast.Table{Name: []string{p.hole()}, Pos: p.pos()}))
			}
			for _, text := range texts {
				add(p.selectTable(ast.Table{Name: p.nameIn(text.SQL), Pos: p.pos()}))
			}
			continue
		}
		script := p.builtScript(site, false)
		var others []ast.Statement
		for _, s := range script.Body {
			if q, ok := s.Node.(*ast.Query); ok && s.Problems == nil {
				p.holes = p.holes || s.Holes
				add(q)
			} else if s.Node == nil && s.Problems != nil {
				p.note(s.Problems[0].Kind, function+" runs SQL that is not known until run time")
			} else {
				others = append(others, s)
			}
		}
		if others != nil {
			script.Body = others
			p.attached = append(p.attached, ast.Statement{Pos: p.pos(), End: p.pos(), Node: script})
		}
	}
	return queries
}
