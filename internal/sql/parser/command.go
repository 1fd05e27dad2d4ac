package parser

import (
	"github.com/agnivade/levenshtein"

	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// Command says what kind of statement a text is. Unlike Parse, it is strict: a form that it does not know is Unrecognized.
func Command(statement string, d *dialect.Dialect) ast.Command { return open(statement, d).command() }

func (p *parser) command() (c ast.Command) {
	start, verb, second := p.i, p.tok.Text, p.peek(1).Text
	var heading match
	switch altersRelation, _ := p.choice(&heading, alteredRelation, true); {
	case altersRelation:
		c = heading.result(ast.Described)
		p.actions(&c)
	case p.done():
		c.Kind = ast.Inert
	case verb == "do", verb == "execute", (verb == "begin" || verb == "declare") && p.hasAhead(";"):
		c.Kind, c.Parts = ast.Block, p.body().commands()
	case verb == "select", verb == "with":
		c.Kind, c.Parts = ast.Described, p.sideEffectCalls()
		c.OnlyCalls, _ = p.choice(&heading, onlyCall, true)
		c.OnlyCalls = c.OnlyCalls && p.done()
	case verb == "grant", verb == "revoke":
		c = p.privileges()
	default:
		c = p.firstForm(statementForms, "")
	}
	p.seek(start)
	if verb == "create" && (c.Object == "function" || c.Object == "procedure" || c.Object == "macro") {
		p.routineOptions(&c)
	}
	c.Verb = verb
	if problem := p.hiddenEffect(c); problem != "" {
		c.Kind, c.Problem = ast.Unrecognized, problem
	} else if c.Kind == ast.Unrecognized && c.Problem == "" {
		c.Problem = "the effect of " + strings.ToUpper(strings.TrimSpace(verb+" "+second)) + " in this form is not known"
	}
	return c
}

// hiddenEffect says why a command of a known form may do more than that form shows.
func (p *parser) hiddenEffect(c ast.Command) (problem string) {
	switch {
	case slices.ContainsFunc(p.tokens[p.i:p.end], func(t lexer.Token) bool {
		return t.Kind == lexer.Quoted && strings.Contains(p.text[t.Start:t.End], "${")
	}):
		return "a name in it holds a placeholder"
	case p.hasAhead("revoke", "current", "grants"):
		return "what each role may then read is not known"
	case p.accept("explain") && (p.hasAhead("analyze") || p.hasAhead("analyse")):
		return "EXPLAIN ANALYZE runs its statement"
	case c.Object == "schema" && p.accept("create") && p.hasAhead("create"):
		return "it makes objects within CREATE SCHEMA"
	}
	return ""
}

// hasAhead reports whether a run of words is among the tokens that are left.
func (p *parser) hasAhead(words ...string) bool {
	for i := p.i; i+len(words) <= p.end; i++ {
		if slices.EqualFunc(p.tokens[i:i+len(words)], words, func(t lexer.Token, word string) bool { return t.Text == word }) {
			return true
		}
	}
	return false
}

// plainName reads a dotted name. It gives nil if there is none, or if a part of it is filled in at run time.
func (p *parser) plainName() []string {
	if !p.tok.IsName() && p.tok.Kind != lexer.Parameter {
		return nil
	}
	return p.table().Name
}

// eachItem calls read with the cursor bounded to each entry of a list.
func (p *parser) eachItem(read func()) {
	for end, more := p.end, true; more; {
		start := p.i
		for !p.done() && !p.at(",") {
			if p.peek(1).Text == "<" && p.acceptAny("struct", "array", "map") {
				p.skipAngles()
			} else {
				p.skip()
			}
		}
		comma := p.i
		p.end, p.failed = comma, false
		p.seek(start)
		read()
		p.end, more = end, comma < end
		p.seek(comma + 1)
	}
}

// listedVerbs are those that a dialect may give once for a list of entries, as in DROP COLUMN a, b.
var listedVerbs = lexer.WordSet("add drop alter modify change rename swap set unset owner enable disable validate attach detach force replica cluster reset")

// actions reads what follows the name in ALTER TABLE or ALTER VIEW.
func (p *parser) actions(c *ast.Command) {
	if c.Table == nil {
		c.Kind, c.Problem = ast.Unrecognized, "the table's name is not plain"
		return
	}
	if p.accept("as") && !p.done() {
		return
	}
	listed := ""
	p.eachItem(func() {
		verb, implied := p.tok.Text, ""
		if listedVerbs[verb] {
			listed = verb
		} else if listed != "" && !p.dialect.PostgresGrammar {
			verb, implied = listed, listed
		}
		var action ast.Command
		if verb != "add" || !p.atTypo() {
			action = p.firstForm(actionForms, implied)
		}
		if action.Kind == ast.Unrecognized {
			action.Problem = "an action of ALTER is not one that is known"
		}
		action.Verb, action.Table = verb, c.Table
		c.Parts, c.SetsOwner = append(c.Parts, action), action.SetsOwner
	})
}

// atTypo reports whether an ADD has a mistyped COLUMN, or runs on into another statement for lack of a semicolon.
func (p *parser) atTypo() bool {
	word := p.peek(1).Text
	return p.end-p.i > 3 && word != "column" && word != "columns" && levenshtein.ComputeDistance(word, "column") <= 1 ||
		p.hasAhead("alter", "table") || p.hasAhead("drop", "column") || p.hasAhead("drop", "table")
}

// routineOptions describes the routine that the statement creates. It leaves the cursor where it is.
func (p *parser) routineOptions(c *ast.Command) {
	body := p.body()
	c.ReturnsQuery, c.Body = body.hasAhead("return", "query"), body.commands()
	for options := *p; !options.done(); {
		switch {
		case c.Language == "" && options.accept("language") && !options.done():
			c.Language = strings.ToLower(options.value())
		case c.Returns == "" && options.accept("returns"):
			c.ReturnsSet = options.accept("setof")
			if name := options.plainName(); name != nil {
				c.Returns = name[len(name)-1]
			}
		default:
			options.skip()
		}
	}
}

func (p *parser) privileges() ast.Command {
	c, toWhom, end := ast.Command{Kind: ast.Inert}, "to", p.end
	if p.at("revoke") {
		toWhom, c.Kind, c.Problem = "from", ast.Unrecognized, "what a role may then do is not known"
	}
	p.next()
	for onlyOption := p.acceptAll("grant", "option", "for"); p.tok.IsName() && !p.at("on"); p.accept(",") {
		name, columns := p.tok.Text, []string{""}
		p.skipTo("(", ",", "on")
		if p.at("(") {
			columns = p.nameList()
		}
		for i := 0; i < len(columns) && !onlyOption; i++ {
			c.Privileges = append(c.Privileges, ast.Privilege{Name: name, Column: columns[i]})
		}
	}
	on := p.i
	p.skipTo(toWhom)
	if !p.accept(toWhom) {
		return c
	}
	p.end = p.i - 1
	grantee := p.i
	p.seek(on + 1)
	if word := p.tok.Text; p.acceptAny("function", "procedure", "routine", "sequence") {
		c.Object = word
	}
	p.eachItem(func() {
		p.acceptAny("table", "view")
		name := p.plainName()
		if c.Object == "" && !p.done() {
			name = nil
		}
		c.Names = append(c.Names, name)
	})
	p.end = end
	p.seek(grantee)
	p.acceptAny("role", "group", "user")
	c.Grantee = p.plainName()
	p.skipRest()
	c.Scope = p.source(on)
	if toWhom == "from" {
		c.Kind, c.Problem = ast.Revoke, ""
	}
	return c
}

// WrittenTables finds the start of each statement that writes, alters or drops a table, or calls a procedure, in text that need not parse,
// such as a template. The name is nil where it is not plain.
func WrittenTables(text string, d *dialect.Dialect) (tables [][]string) {
	p := open(text, d)
	for i := range p.end {
		var m match
		p.seek(i)
		if writes, _ := p.choice(&m, writtenTable, i == 0 || p.tokens[i-1].Text != "."); writes {
			tables = append(tables, m.command.Table)
		}
	}
	return tables
}

func ConstraintOptions(definition string, d *dialect.Dialect) ast.ConstraintOptions {
	p := open(definition, d)
	return ast.ConstraintOptions{
		NotValid: p.hasAhead("not", "valid"), TestsNulls: p.hasAhead("not", "null") || p.hasAhead("coalesce") || p.hasAhead("distinct"),
		KeyOptions: ast.KeyOptions{Deferred: p.hasAhead("initially", "deferred"), NullsNotDistinct: p.hasAhead("not", "distinct"),
			MatchFull: p.hasAhead("match", "full"), SetsNull: p.hasAhead("set", "null"), SetsDefault: p.hasAhead("set", "default")},
	}
}
