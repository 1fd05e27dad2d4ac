// Package analyzer binds the names in a syntax tree to tables and columns, and reports what each
// statement reads, writes and changes.
package analyzer

import (
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/slab"
)

// Input is a parsed text and its surroundings.
type Input struct {
	Text       string
	Statements []ast.Statement
	Dialect    *dialect.Dialect
	Session    Session
	Catalog    Catalog
	// Salvage gives what the tokens of a statement suggest, should it be too costly to bind.
	Salvage func(text string, d *dialect.Dialect) *ast.Unparsed
}

// A statement may take baseWork steps, and workPerByte more for each byte of its text. Only one whose
// column lists multiply, such as a tower of SELECT * over self-joins, needs more.
const (
	baseWork    = 4 << 20
	workPerByte = 64
	maxGaps     = 100
)

type overBudget struct{}

// binder holds the state of one text. Its memory is reused.
type binder struct {
	Input
	// initial is the session before the text changed it.
	initial   Session
	overlay   *overlay
	variables map[string]bool
	// types gives a variable's type, and guarded is set within a branch that may not run.
	types       map[string][]string
	guarded     bool
	routine     routine
	transaction transaction
	place       place
	results     []Statement

	binding
	arena
}

// binding is the state of one statement.
type binding struct {
	out  Statement
	work int
	// scripted is set where a name that no table has is a variable.
	scripted bool
	// flowAggregates is every aggregate met so far.
	flowAggregates Aggregates
	stamp          int32
	evaluation
}

type arena struct {
	tables     []boundTable
	entries    []entry
	stack      []source
	byName     map[nameKey]int32
	byWritten  map[nameKey]int32
	derived    map[entryKey]int32
	ctes       map[string]*relation
	keysSeen   map[[2]int32]bool
	called     map[callKey]bool
	sources    slab.Slab[source]
	columns    slab.Slab[column]
	relations  slab.Slab[relation]
	lists      slab.Slab[*relation]
	scopes     slab.Slab[scope]
	rowSets    slab.Slab[rowSet]
	rowParents slab.Slab[*rowSet]
}

var binders = sync.Pool{New: func() any {
	return &binder{arena: arena{
		byName: map[nameKey]int32{}, byWritten: map[nameKey]int32{}, derived: map[entryKey]int32{},
		ctes: map[string]*relation{}, keysSeen: map[[2]int32]bool{}, called: map[callKey]bool{},
	}}
}}

// Analyze binds each statement in turn. Each sees the tables and the session as those before it left them.
// The result shares no memory with the tree but its strings.
func Analyze(in Input) Result {
	b := binders.Get().(*binder)
	b.Input, b.initial, b.place = in, in.Session, place{line: 1, column: 1}
	b.script(in.Statements)
	result := Result{Statements: b.results}
	*b = binder{arena: b.arena}
	binders.Put(b)
	return result
}

func (b *binder) script(statements []ast.Statement) {
	guarded := b.guarded
	defer func() { b.guarded = guarded }()
	for i := range statements {
		s := &statements[i]
		b.guarded = guarded || s.Guarded
		routine, hasBody := s.Node.(*ast.Routine)
		if !hasBody || routine.Name != nil || routine.Body == nil || s.Problems != nil {
			if !b.statement(s) {
				b.giveUp(s)
			}
		}
		if hasBody {
			b.body(routine, s.Pos)
		}
	}
}

// statement reports false if the statement ran over its budget.
func (b *binder) statement(s *ast.Statement) (bound bool) {
	session := b.Session
	defer func() {
		b.reset()
		if r := recover(); r == (overBudget{}) {
			b.Session = session
		} else if r != nil {
			panic(r)
		}
	}()
	b.place.moveTo(b.Text, int(s.Pos))
	b.binding = binding{work: baseWork + workPerByte*int(s.End-s.Pos), scripted: b.routine.name != nil}
	b.out = Statement{Line: b.place.line, Column: b.place.column, Routine: b.routine.name, RoutineKind: b.routine.kind,
		Signature: b.routine.signature, Guarded: b.guarded}
	for _, problem := range s.Problems {
		b.gap(problemCodes[problem.Kind], problem.Pos, problem.Message)
	}
	switch node := s.Node.(type) {
	case *ast.Query:
		b.out.Returns = new(b.flow(b.query(node, nil)))
	case *ast.Modify:
		if returned := b.modify(node, nil); node.Returning != nil {
			b.out.Returns = new(b.flow(returned))
		}
	case *ast.Export:
		b.export(node)
	case *ast.Create:
		b.create(node)
	case *ast.Alter:
		for i := range node.Changes {
			b.change(&node.Changes[i])
		}
	case *ast.Setting:
		b.setting(node)
	case *ast.Evaluate:
		b.evaluate(node)
	case *ast.Guard:
		b.guard(node)
	case *ast.Unparsed:
		b.out.Status = Failed
		b.unparsed(node, nil, context{})
	}
	b.finish()
	b.results = append(b.results, b.out)
	return true
}

func (b *binder) giveUp(s *ast.Statement) {
	end := min(int(s.End), len(b.Text))
	tokens := b.Salvage(b.Text[min(int(s.Pos), end):end], b.Dialect)
	problem := ast.Problem{Kind: ast.Limit, Pos: s.Pos, Message: "the statement's columns are too many to follow"}
	retry := ast.Statement{Pos: s.Pos, End: s.End, Node: tokens, Problems: []ast.Problem{problem}}
	if !b.statement(&retry) {
		retry.Node = &ast.Unparsed{Words: tokens.Words}
		b.statement(&retry)
	}
}

func (b *binder) spend(steps int) {
	if b.work -= steps; b.work < 0 {
		panic(overBudget{})
	}
}

func (a *arena) reset() {
	clear(a.tables)
	a.tables, a.entries, a.stack = a.tables[:0], a.entries[:0], a.stack[:0]
	a.byName, a.byWritten, a.derived = emptied(a.byName), emptied(a.byWritten), emptied(a.derived)
	a.ctes, a.keysSeen, a.called = emptied(a.ctes), emptied(a.keysSeen), emptied(a.called)
	a.sources.Reset()
	a.columns.Reset()
	a.relations.Reset()
	a.lists.Reset()
	a.scopes.Reset()
	a.rowSets.Reset()
	a.rowParents.Reset()
}

// emptied replaces a large map, since clearing one costs its whole size every time.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	const large = 256
	if len(m) > large {
		return map[K]V{}
	}
	clear(m)
	return m
}

var problemCodes = [...]GapCode{
	ast.Syntax: GapSyntax, ast.CutOff: GapCutOff, ast.Limit: GapLimit, ast.Unsupported: GapUnsupported,
	ast.Dynamic: GapDynamicSQL, ast.RoutineCall: GapRoutineCall,
}

func (b *binder) gap(code GapCode, pos int32, message string) {
	b.out.Status = max(b.out.Status, Partial)
	if len(b.out.Gaps) >= maxGaps || slices.ContainsFunc(b.out.Gaps, func(g Gap) bool { return g.Code == code && g.Message == message }) {
		return
	}
	at := b.place
	at.moveTo(b.Text, int(pos))
	b.out.Gaps = append(b.out.Gaps, Gap{Code: code, Message: message, Line: at.line, Column: at.column})
}

// place is an offset in the text, with its line and column.
type place struct{ offset, line, column int }

// moveTo moves forward only, which keeps the cost of a long script linear.
func (p *place) moveTo(text string, offset int) {
	offset = min(offset, len(text))
	if offset <= p.offset {
		return
	}
	passed := text[p.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		p.line, p.column, passed = p.line+strings.Count(passed, "\n"), 1, passed[last+1:]
	}
	p.offset, p.column = offset, p.column+utf8.RuneCountInString(passed)
}
