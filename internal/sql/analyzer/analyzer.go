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
	"github.com/downwind-data/downwind/internal/sql/parser"
	"github.com/downwind-data/downwind/internal/sql/slab"
)

// Input is a parsed text and its surroundings.
type Input struct {
	Text       string
	Statements []ast.Statement
	Dialect    *dialect.Dialect
	Session    Session
	Catalog    Catalog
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
	initial Session
	overlay overlay
	block
	assigned variables
	// guarded is set within a branch that may not run, and dryRun while a loop is bound only for its variables.
	guarded, dryRun bool
	routine         routine
	transaction     transaction
	cursor          cursor
	results         []Statement

	binding
	arena
}

type binding struct {
	out  Statement
	work int
	// scripted is set where a name that no table has is a variable.
	scripted bool
	// result is the rows that it gives.
	result *relation
	// defers is set when the columns of its stars are read only where a variable's fields are used.
	defers bool
	// hasOwnReads is set once it uses a table, a field or a function other than through a variable.
	hasOwnReads bool
	// hasStandIns and hasTypes are set when one of its tables is a stand-in, or has the types of its columns.
	hasStandIns, hasTypes bool
	// passesRow is set when a whole row is only handed on to statements that show what they use of it.
	passesRow  bool
	aliasLists []aliasList
	// flowAggregates is every aggregate met so far.
	flowAggregates Aggregates
	stamp          int32
	evaluation
}

type arena struct {
	tables        []boundTable
	entries       []entry
	stack         []source
	byName        map[nameKey]int32
	byWritten     map[nameKey]int32
	derived       map[entryKey]int32
	ctes          map[string]*relation
	keysSeen      map[[2]int32]bool
	called        map[callKey]int
	sources       slab.Slab[source]
	columns       slab.Slab[column]
	relations     slab.Slab[relation]
	relationLists slab.Slab[*relation]
	scopes        slab.Slab[scope]
	rowSets       slab.Slab[rowSet]
	rowParents    slab.Slab[*rowSet]
}

var binders = sync.Pool{New: func() any {
	return &binder{arena: arena{
		byName: map[nameKey]int32{}, byWritten: map[nameKey]int32{}, derived: map[entryKey]int32{},
		ctes: map[string]*relation{}, keysSeen: map[[2]int32]bool{}, called: map[callKey]int{},
	}}
}}

// Analyze binds each statement in turn. Each sees the tables and the session as those before it left them.
// The result shares no memory with the tree but its strings.
func Analyze(in Input) Result {
	b := binders.Get().(*binder)
	b.Input, b.initial, b.cursor = in, in.Session, cursor{line: 1, column: 1}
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
		if s.LoopEnd > 0 && (i == 0 || statements[i-1].LoopEnd != s.LoopEnd) {
			end := i
			for end < len(statements) && statements[end].LoopEnd == s.LoopEnd {
				end++
			}
			b.dryRunLoop(statements[i:end])
		}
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
	b.moveTo(&b.cursor, s.Pos)
	b.binding = binding{work: baseWork + workPerByte*int(s.End-s.Pos), scripted: b.routine.name != nil}
	b.out = Statement{Line: b.cursor.line, Column: b.cursor.column, Routine: b.routine.name, RoutineKind: b.routine.kind,
		Signature: b.routine.signature, Guarded: b.guarded, Holes: s.Holes}
	for _, problem := range s.Problems {
		b.gap(problemCodes[problem.Kind], problem.Pos, problem.Message)
	}
	switch node := s.Node.(type) {
	case *ast.Query:
		b.returnsInto(b.query(node, nil), s.Into)
	case *ast.Modify:
		if returned := b.modify(node, nil); node.Returning != nil {
			b.returns(returned)
		}
	case *ast.Export:
		b.export(node)
	case *ast.Create:
		b.create(node)
	case *ast.Alter:
		for i := range node.Changes {
			b.change(&node.Changes[i])
		}
	case *ast.Routine:
		for i := range node.Changes {
			b.change(&node.Changes[i])
		}
	case *ast.Setting:
		b.setting(node)
	case *ast.Evaluate:
		b.evaluate(node)
	case *ast.Fill:
		flow := b.flow(b.query(node.Query, nil))
		b.out.Writes = append(b.out.Writes, Write{Table: int(b.table(node.Table)), Kind: WriteCreate, Flow: flow})
	case *ast.Mentions:
		b.mentions(node)
	case *ast.RowTest:
		b.rowTest(node)
	case *ast.Unparsed:
		b.out.Status = Failed
		b.unparsed(node, nil, context{})
	}
	if s.Into != nil {
		b.assignInto(s, b.result)
	}
	// A step that only moves values between variables shows in the statements that use them.
	if !s.Control || b.hasOwnReads || b.out.Gaps != nil || b.out.Effects != nil || b.out.Changes != nil || isReturn(s) && len(b.tables) > 0 {
		b.finish()
		b.results = append(b.results, b.out)
	}
	return true
}

func isReturn(s *ast.Statement) bool {
	step, ok := s.Node.(*ast.Evaluate)
	return s.Into == nil && (!ok || step.Returned)
}

func (b *binder) returns(r *relation) {
	b.result, b.out.Returns = r, new(b.flow(r))
}

func (b *binder) giveUp(s *ast.Statement) {
	end := min(int(s.End), len(b.Text))
	tokens := parser.Salvage(b.Text[min(int(s.Pos), end):end], b.Dialect)
	problem := ast.Problem{Kind: ast.Limit, Pos: s.Pos, Message: "the statement's columns are too many to follow"}
	retry := ast.Statement{Pos: s.Pos, End: s.End, Node: tokens, Problems: []ast.Problem{problem}}
	if b.built || s.Holes {
		retry.Node, retry.Problems = nil, []ast.Problem{problem, {Kind: ast.Dynamic, Pos: s.Pos, Message: problem.Message}}
	}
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
	a.relationLists.Reset()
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

func (b *binder) gap(code GapCode, pos int32, message string) { b.gapAbout("", code, pos, message) }

func (b *binder) gapAbout(name string, code GapCode, pos int32, message string) {
	b.out.Status = max(b.out.Status, Partial)
	message = ast.ShowHoles(message)
	if len(b.out.Gaps) >= maxGaps || slices.ContainsFunc(b.out.Gaps, func(g Gap) bool { return g.Code == code && g.Message == message }) {
		return
	}
	at := b.cursor
	b.moveTo(&at, pos)
	b.out.Gaps = append(b.out.Gaps, Gap{Code: code, Message: message, Line: at.line, Column: at.column, Name: ast.ShowHoles(name)})
}

// cursor is an offset in the text, with its line and column.
type cursor struct{ offset, line, column int }

// moveTo moves forward only, which keeps the cost of a long script linear. All of a built text is at the step that runs it.
func (b *binder) moveTo(p *cursor, pos int32) {
	offset := min(int(pos), len(b.Text))
	if b.built || offset <= p.offset {
		return
	}
	passed := b.Text[p.offset:offset]
	if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
		p.line, p.column, passed = p.line+strings.Count(passed, "\n"), 1, passed[last+1:]
	}
	p.offset, p.column = offset, p.column+utf8.RuneCountInString(passed)
}
