package parser

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// This file finds the commands in a block or a routine's body.

var (
	// blockCommands are what a block can run besides queries, writes and its own flow of control.
	blockCommands = lexer.WordSet("create alter drop undrop rename revoke grant truncate refresh reassign import security load discard rollback explain do")
	beforeCommand = lexer.WordSet("; begin atomic then else loop")
	// serverFunctions start the names of PostgreSQL's own functions that do more than give a value.
	serverFunctions = strings.Fields("pg_terminate pg_cancel pg_drop pg_create pg_reload pg_promote pg_replication pg_logical pg_import lo_ dblink")
)

// body gives a parser over the script that the rest of the statement is, or holds in a string.
func (p *parser) body() *parser {
	inner := *p
	if p.at("execute") || p.at("begin") || p.at("declare") {
		return &inner
	}
	left := p.tokens[p.i:p.end]
	at := slices.IndexFunc(left, func(t lexer.Token) bool { return t.Kind == lexer.String && p.text[t.Start] == '$' })
	if at < 0 && (p.at("do") || !p.hasAhead("atomic") && !p.hasAhead("return")) {
		at = slices.IndexFunc(left, func(t lexer.Token) bool { return t.Kind == lexer.String })
	}
	if at < 0 {
		inner.next()
		return &inner
	}
	return p.quoted(&left[at])
}

// quoted gives a parser over the SQL in a string.
func (p *parser) quoted(t *lexer.Token) *parser { return p.nested(t.Value(p.text, p.dialect)) }

func (p *parser) commands() []ast.Command {
	if p.bodies > maxBodies {
		return []ast.Command{{Problem: "it holds SQL within SQL too deeply to follow"}}
	}
	found := p.sideEffectCalls()
	for first := p.i; !p.done(); p.next() {
		starts := p.i == first || beforeCommand[p.tokens[p.i-1].Text]
		if !p.at("execute") && (!starts || !blockCommands[p.tok.Text]) {
			continue
		}
		inner := *p
		for !p.done() && !p.at(";") {
			p.next()
		}
		inner.end, inner.failed, inner.bodies = p.i, false, p.bodies+1
		if inner.accept("execute") {
			found = append(found, inner.executed()...)
		} else {
			found = append(found, inner.command())
		}
	}
	return found
}

func (p *parser) executed() []ast.Command {
	p.accept("immediate")
	if next := p.peek(1).Text; p.tok.Kind == lexer.String && (next == "" || next == "into" || next == "using" || next == "loop") {
		return p.quoted(p.tok).commands()
	}
	// These are inert whatever fills their holes.
	p.acceptAll("format", "(")
	if p.tok.Kind == lexer.String {
		template := p.quoted(p.tok)
		inert := template.acceptAny("grant", "analyze", "vacuum", "reindex") || template.acceptAll("comment", "on")
		template.end--
		if inert && !template.hasAhead(";") {
			return nil
		}
	}
	return []ast.Command{{Problem: "it runs SQL that is built at run time"}}
}

// sideEffectCalls finds the calls of built-in functions that change something. It leaves the cursor where it is.
func (p *parser) sideEffectCalls() (found []ast.Command) {
	for n := range p.end - p.i {
		switch name := p.peek(n).Text; {
		case p.peek(n+1).Text != "(":
		case slices.ContainsFunc(serverFunctions, func(prefix string) bool { return strings.HasPrefix(name, prefix) }):
			found = append(found, ast.Command{Problem: "it calls " + name + ", which acts on the server"})
		case name == "setval":
			arguments := *p
			arguments.seek(p.i + n + 2)
			found = append(found, arguments.setval())
		}
	}
	return found
}

func (p *parser) setval() ast.Command {
	p.acceptAll("pg_catalog", ".")
	switch ofTable := p.acceptAll("pg_get_serial_sequence", "("); {
	case p.tok.Kind != lexer.String:
		return ast.Command{Problem: "it sets a sequence whose name is not plain"}
	case ofTable:
		return ast.Command{Kind: ast.AlterSequence, Table: p.nameInString(p.tok)}
	}
	return ast.Command{Kind: ast.AlterSequence, Names: [][]string{p.nameInString(p.tok)}}
}
