// Package parser reads every dialect into the syntax tree. It is permissive: it is given SQL that a
// warehouse has accepted, so it reads the union of the grammars wherever they do not conflict.
package parser

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/slab"
	"github.com/downwind-data/downwind/internal/sql/template"
)

const (
	MaxBytes = 8 << 20
	// MaxLevels is the nesting that is always read. A level takes up to stepsPerLevel steps of recursion.
	MaxLevels     = 1000
	stepsPerLevel = 4
	// maxBodies bounds bodies and quoted SQL within one another.
	maxBodies = 8
	// maxProblems is the number of parts that may be skipped before the statement is given up.
	maxProblems = 50
)

type Script struct {
	Statements []ast.Statement

	scan lexer.Scan
	arena
}

type arena struct {
	exprs     slab.Slab[ast.Expr]
	exprLists slab.Slab[*ast.Expr]
	names     slab.Slab[string]
	items     slab.Slab[ast.Item]
	queries   slab.Slab[ast.Query]
	selects   slab.Slab[ast.Select]
	froms     slab.Slab[ast.From]
	fromLists slab.Slab[*ast.From]
}

var scripts = sync.Pool{New: func() any { return new(Script) }}

// Parse reads any text. What it cannot read is in the statements' Problems.
func Parse(text string, d *dialect.Dialect) *Script {
	s := scripts.Get().(*Script)
	p := parser{arena: &s.arena, dialect: d}
	p.load(text, &s.scan)
	s.Statements = p.script(s.Statements[:0])
	return s
}

// Keyword gives the word that opens one of the script's statements, in lower case.
func (s *Script) Keyword(statement *ast.Statement) string {
	i, found := slices.BinarySearchFunc(s.scan.Tokens, statement.Pos, func(t lexer.Token, pos int32) int { return cmp.Compare(t.Start, pos) })
	if !found {
		return ""
	}
	return s.scan.Tokens[i].Text
}

// HasToken reports whether a lower-case word or a symbol stands in the script, outside its literals and comments.
func (s *Script) HasToken(text string) bool {
	return slices.ContainsFunc(s.scan.Tokens, func(t lexer.Token) bool { return t.Text == text })
}

// Release lets another Parse reuse the script's memory. No part of the tree but its strings may be used afterwards.
func (s *Script) Release() {
	s.exprs.Reset()
	s.exprLists.Reset()
	s.names.Reset()
	s.items.Reset()
	s.queries.Reset()
	s.selects.Reset()
	s.froms.Reset()
	s.fromLists.Reset()
	clear(s.Statements)
	scripts.Put(s)
}

// parser is a cursor over tokens. After an error it shows only the end of the statement, so every
// rule returns at once, until a caller that can skip the bad part calls recoverAt.
type parser struct {
	*arena
	dialect *dialect.Dialect

	text string
	// folded is the text in the case of unquoted names, where that is not the tokens' own lower case.
	folded string
	tokens []lexer.Token
	cut    bool
	// base is the offset of text within the outermost text, and bodies how many it is nested in.
	base   int32
	bodies int

	// tok is tokens[i], or the end mark from end on.
	tok    *lexer.Token
	i, end int

	failed   bool
	failure  ast.Problem
	problems []ast.Problem
	depth    int

	// blocks counts the open blocks of a script, and procedural is set in a routine's body.
	blocks     int
	procedural bool
	// guardedFrom is the outermost open block whose statements may not run, or 0.
	guardedFrom int
	declaring   bool
	// inConnectBy is set where PRIOR is an operator, and inPattern where FINAL is.
	inConnectBy, inPattern bool

	// first and limit bound the script's tokens, of which templates is made when it is needed.
	first, limit int
	templates    *template.Script
	// parameterTypes are those of the routine whose body this is.
	parameterTypes []ast.Typed
	// textHasHoles is set when the text holds a hole, and built when a script put it together.
	textHasHoles, built bool
	// markers numbers each ? of a text that is run with USING, by its token.
	markers map[int]int

	current
}

// current is what is known of the statement being read, beside its node.
type current struct {
	// opening is its first token.
	opening int
	// into is the table that SELECT INTO makes, and targets are the variables that take the result.
	into     *ast.Create
	targets  [][]string
	declares bool
	// before are the steps that lead up to it, and attached those that follow from it, such as a table's policies.
	before, attached []ast.Statement
	// inlineFunctions are those that it defines for itself.
	inlineFunctions []string
	// holes is set when a name has one, and unnamed are those that DDL was therefore not given.
	holes   bool
	unnamed [][]string
	// tableHoles has the tokens with holes that were read as a table's name.
	tableHoles map[int]bool
}

var endMark lexer.Token

// open gives a parser at the start of a text.
func open(text string, d *dialect.Dialect) *parser {
	p := &parser{arena: new(arena), dialect: d}
	p.load(text, new(lexer.Scan))
	return p
}

// load scans a text, and puts the cursor at its start.
func (p *parser) load(text string, scan *lexer.Scan) {
	scan.Run(text, p.dialect)
	p.text, p.tokens, p.cut, p.textHasHoles = text, scan.Tokens, scan.Cut, ast.HasHole(text)
	p.limit, p.end = len(p.tokens)-1, len(p.tokens)-1
	if rule := p.dialect.Case; rule == lineage.CaseSensitive || rule == lineage.CaseUpper && lineage.IsASCII(text) {
		p.folded = p.dialect.Case.Unquoted(text)
	}
	p.seek(0)
}

func (p *parser) seek(i int) {
	if i >= p.end {
		p.i, p.tok = p.end, &endMark
		return
	}
	p.i, p.tok = i, &p.tokens[i]
}

// resumeAt is seek, unless there has been an error.
func (p *parser) resumeAt(i int) {
	if p.failed {
		i = p.end
	}
	p.seek(i)
}

func (p *parser) next() { p.seek(p.i + 1) }

// previous gives the word or symbol before the cursor.
func (p *parser) previous() string { return p.tokens[p.i-1].Text }

func (p *parser) peek(n int) *lexer.Token {
	if p.i+n >= p.end {
		return &endMark
	}
	return &p.tokens[p.i+n]
}

func (p *parser) pos() int32 { return p.base + p.tokens[p.i].Start }

func (p *parser) done() bool { return p.i >= p.end }

func (p *parser) at(text string) bool { return p.tok.Text == text }

func (p *parser) atAny(texts ...string) bool { return slices.Contains(texts, p.tok.Text) }

func (p *parser) atPair(first, second string) bool {
	return p.tok.Text == first && p.peek(1).Text == second
}

func (p *parser) accept(text string) bool {
	if p.tok.Text != text {
		return false
	}
	p.next()
	return true
}

// acceptAll takes a sequence of words, or none of them.
func (p *parser) acceptAll(texts ...string) bool {
	for n, text := range texts {
		if p.peek(n).Text != text {
			return false
		}
	}
	p.seek(p.i + len(texts))
	return true
}

func (p *parser) acceptAny(texts ...string) bool {
	found := p.atAny(texts...)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(strings.ToUpper(text))
	}
}

// adjacent reports whether nothing lies between the token n ahead and the one before it.
func (p *parser) adjacent(n int) bool {
	return p.i+n < p.end && p.tokens[p.i+n].Start == p.tokens[p.i+n-1].End
}

func (p *parser) expected(what string) {
	if p.failed {
		return
	}
	if p.done() {
		p.fail(ast.CutOff, "the statement ends where it needs "+what)
		return
	}
	found := "a literal"
	switch {
	case p.tok.Kind == lexer.Symbol, lexer.Reserved(p.tok.Text):
		found = fmt.Sprintf("%q", strings.ToUpper(p.tok.Text))
	case p.tok.IsName():
		found = "a name"
	}
	p.fail(ast.Syntax, "expected "+what+", found "+found)
}

func (p *parser) fail(kind ast.ProblemKind, message string) {
	if !p.failed {
		p.failed, p.failure = true, ast.Problem{Kind: kind, Pos: p.pos(), Message: message}
		p.seek(p.end)
	}
}

// note records a problem that does not stop the parse.
func (p *parser) note(kind ast.ProblemKind, message string) {
	if !p.failed && len(p.problems) < maxProblems {
		p.problems = append(p.problems, ast.Problem{Kind: kind, Pos: p.pos(), Message: message})
	}
}

// descend counts a step of recursion. The caller restores depth.
func (p *parser) descend() bool {
	p.depth++
	if p.depth > (MaxLevels+1)*stepsPerLevel {
		p.fail(ast.Limit, fmt.Sprintf("the statement is nested more than %d levels deep", MaxLevels))
	}
	return !p.failed
}

// source gives the text of the tokens from start up to the cursor.
func (p *parser) source(start int) string {
	if start >= p.i {
		return ""
	}
	return p.text[p.tokens[start].Start:p.tokens[p.i-1].End]
}

func (p *parser) value() string { return p.tok.Value(p.text, p.dialect) }

// skip passes one token, or a bracket with all that it holds.
func (p *parser) skip() {
	for depth := 0; ; {
		switch p.tok.Text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		p.next()
		if depth <= 0 {
			return
		}
		if p.done() {
			p.expected(")")
			return
		}
	}
}

// skipGroup passes a parenthesis, if one opens here.
func (p *parser) skipGroup() {
	if p.at("(") {
		p.skip()
	}
}

// skipTo passes tokens up to one of the words, a closing parenthesis or the end.
func (p *parser) skipTo(texts ...string) {
	for !p.done() && !p.at(")") && !p.atAny(texts...) {
		p.skip()
	}
}

// skipPast is skipTo, and then passes the token at which that stops.
func (p *parser) skipPast(texts ...string) {
	p.skipTo(texts...)
	p.next()
}

// acceptAhead is skipTo, and then takes the word if it was found.
func (p *parser) acceptAhead(texts ...string) bool {
	p.skipTo(texts...)
	return p.acceptAny(texts...)
}

func (p *parser) skipRest() { p.seek(p.end) }

// commaList reads one entry or more, with commas between, and adds them to a list.
func commaList[T any](p *parser, list []T, entry func() T) []T {
	for more := true; more; more = p.accept(",") {
		list = append(list, entry())
	}
	return list
}

// oneOrGroup reads one entry, or a list of them in parentheses.
func (p *parser) oneOrGroup(entry func()) {
	if !p.accept("(") {
		entry()
		return
	}
	for entry(); p.accept(",") && !p.at(")"); {
		entry()
	}
	p.expect(")")
}

// enterString gives a parser over the string at the cursor, and passes it. Like enterText, it may fail and give nil.
func (p *parser) enterString() *parser {
	text, raw := p.value(), p.text[p.tok.Start:p.tok.End]
	base := p.pos() + 1
	if raw[0] == '$' {
		base = p.pos() + int32(len(raw)-len(text))/2 //nolint:gosec // The lexer bounds the length.
	}
	inner := p.enterText(text, base)
	p.next()
	return inner
}

// enterText gives a parser over SQL that this one's text holds or builds. It fails and gives nil if that is nested too deeply.
func (p *parser) enterText(text string, base int32) *parser {
	if p.bodies >= maxBodies {
		p.fail(ast.Limit, fmt.Sprintf("quoted SQL is nested more than %d levels deep", maxBodies))
		return nil
	}
	inner := p.nested(text)
	inner.base, inner.built = base, p.built
	return inner
}

// nested gives a parser over a text that is one level deeper than this one's. The caller bounds the depth.
func (p *parser) nested(text string) *parser {
	inner := &parser{arena: p.arena, dialect: p.dialect, bodies: p.bodies + 1}
	inner.load(text, new(lexer.Scan))
	return inner
}
