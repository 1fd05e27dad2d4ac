package bind

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

type binder struct {
	*unit
	*draft
	*findings
	analyses *Analyses
	prepared map[string]string
	// executing guards against a prepared statement that executes itself.
	executing bool
	// mayHaveStar is for the parts that were not parsed, where a star can hide even in a literal.
	mayHaveStar bool
	// defining is the body that comes next, and inRoutine is set within that.
	defining  *draft
	inRoutine bool
	outcome   session.Outcome
}

// draft is a statement, or a routine's body, while it is being bound.
type draft struct {
	*Statement
	// temporary is the session's temporary tables as it leaves them.
	temporary     temporaries
	usedTemporary []*temporary
}

// findings is what a text's statements, routines and prepared statements share.
type findings struct {
	mentions tables.Mentions
	// versions has every temporary table that a link may lead from.
	versions map[tables.ID]*temporary
	// made counts the things that have been given an id.
	made uint64
}

func (b *binder) nextID() digest.Sum {
	b.made++
	return b.id.AddNumbers(b.made)
}

func bindUnit(u *unit, analyses *Analyses) *binder {
	s := &Statement{ID: u.id, Namespace: u.scope.namespace, Database: u.scope.session.Database, Parsed: u.text != "" && !u.cut, pieces: u.script}
	b := &binder{unit: u, analyses: analyses, prepared: maps.Clone(u.prepared), mayHaveStar: strings.Contains(u.text, "*"),
		draft: &draft{Statement: s, temporary: maps.Clone(u.scope.temporary)}, findings: &findings{}}
	for _, t := range u.scope.temporary {
		b.versions = lists.Put(b.versions, t.ID, t)
	}
	if u.text != "" {
		s.Text = flow.Text{TextID: flow.TextID{Statement: u.id}, Script: &impact.Script{SQL: u.text, Dialect: u.scope.dialect.Name,
			Namespace: u.scope.namespace, Session: u.scope.session, Analysis: u.analysis}}
	}
	if u.cut {
		s.addDoubt(impact.GapUnreadable, "the log cut the text short")
	}
	b.addAll(u.analysis.Result(), u.outcome)
	s.Reads = flow.Distinct(s.Reads)
	if len(s.Steps) > 0 {
		s.FedBy = feederShapes(b.usedTemporary)
	}
	if u.failed {
		b.keepPossibleReads()
	} else if len(u.accesses) > 0 {
		b.reconcile()
	}
	b.noteAccessRows()
	return b
}

// keepPossibleReads leaves of a statement that failed after it was bound only that it possibly reads what it names.
func (b *binder) keepPossibleReads() {
	b.Failed, b.Parsed, b.Steps, b.Result = true, false, nil, nil
	b.Doubts = lists.Filter(b.Doubts, func(d flow.Doubt) bool { return d.Code != impact.GapUnparsed })
	b.Reads = lists.Filter(b.Reads, func(l flow.Link) bool { return b.table(l.From).Known })
	b.Reads = lists.Changed(b.Reads, func(l flow.Link) flow.Link {
		// A name in it must not become a column, since the lack of one may be why it failed.
		if l.Extent == flow.OneColumn {
			l.Extent, l.Names = flow.KnownColumns, flow.NamesOf([]string{l.Column.Text()})
		}
		return l.With(impact.Possible)
	})
}

// addAll binds a text whose transaction had an outcome, unless the text's own transactions give a statement a worse one.
func (b *binder) addAll(result *analyzer.Result, outcome session.Outcome) {
	var own []session.Outcome
	if b.scope.platform.RollsBackDDL && len(result.Statements) > 1 {
		own = session.OutcomesInText(result.Statements)
	}
	for i := range result.Statements {
		if result.Statements[i].Routine != nil {
			b.addToRoutine(result, i)
			continue
		}
		b.outcome, b.defining = outcome, nil
		if own != nil {
			b.outcome = max(outcome, own[i])
		}
		b.add(result, i)
	}
}

// boundTable is what an entry of a statement's Tables means. It has several tables if the name is
// ambiguous, and none if it is the warehouse's own.
type boundTable struct {
	ids   []tables.ID
	flags impact.Flags
	// namesakes are possibly meant instead, under a search path that is not proven.
	namesakes []tables.ID
}

// parsed is one statement of the analyzer's, with its tables bound.
type parsed struct {
	*analyzer.Statement
	bound []boundTable
	// unparsed is what the parts that were cut or not understood may read.
	unparsed []flow.Link
}

func (b *binder) add(result *analyzer.Result, index int) {
	s := &parsed{Statement: &result.Statements[index]}
	earlierDoubts := len(b.Doubts)
	b.noteGaps(s)
	b.followSession(s)
	for _, use := range s.Tables {
		s.bound = append(s.bound, b.bindTable(use, s))
	}
	s.unparsed = b.unparsedLinks(s)
	calls, doubts := b.bindCalls(s), slices.Clip(b.Doubts[earlierDoubts:])
	if s.Returns != nil {
		b.Result = &flow.Flow{ID: b.nextID(), Links: b.foldTemporary(s.flowLinks(s.Returns, s.unparsed)), Outputs: outputNames(s.Returns),
			Calls: calls, Doubts: doubts}
	}
	var flows []*flow.Flow
	for _, write := range s.Writes {
		// A generated column is an object, whose lineage ends when it is dropped.
		if write.Kind != analyzer.WriteComputed {
			flows = append(flows, b.bindWrite(s, write)...)
		}
	}
	for _, f := range flows {
		f.Calls, f.Doubts = calls, doubts
	}
	if s.onlyDefines() {
		b.OnlyDefines = true
	} else {
		b.Reads = append(b.Reads, b.foldTemporary(b.readLinks(s))...)
		b.Calls, b.RowFields = lists.AddNew(b.Calls, calls...), lists.AddNew(b.RowFields, s.RowFields...)
		b.RowSets, b.RowChanges = append(b.RowSets, s.rowSets()...), append(b.RowChanges, s.rowChanges()...)
		for _, name := range s.Sequences {
			b.Sequences = append(b.Sequences, name)
		}
	}
	b.Exports = b.Exports || s.Exports
	b.addStep(s, result.CatalogChanges(index), flows)
}

// onlyDefines reports whether it is read by whoever reads what it defines, and not by whoever runs it.
func (s *parsed) onlyDefines() bool {
	return slices.ContainsFunc(s.Changes, func(c analyzer.Change) bool {
		return (c.View && !c.Materialized && c.Kind == lineage.ChangeCreate) || c.Kind == lineage.ChangeClone
	}) || slices.ContainsFunc(s.Writes, func(w analyzer.Write) bool { return w.Kind == analyzer.WriteComputed })
}

func (b *binder) noteGaps(s *parsed) {
	b.Parsed = b.Parsed && s.Status != analyzer.Failed
	for _, gap := range s.Gaps {
		switch gap.Code {
		case analyzer.GapSyntax, analyzer.GapInternal, analyzer.GapLimit, analyzer.GapUnsupported:
			b.addDoubt(impact.GapUnparsed, gap.Message)
		case analyzer.GapCutOff:
			b.addDoubt(impact.GapUnreadable, "the log cut the text short")
		case analyzer.GapDynamicSQL:
			b.noteDynamic(s)
		case analyzer.GapEarlierResult:
			if len(s.Writes) > 0 {
				b.addDoubt(impact.GapUnparsed, gap.Message)
			}
		}
	}
}

func (b *binder) noteDynamic(s *parsed) {
	dynamic := flow.Doubt{Code: impact.GapUnreadable, Detail: "SQL built at run time", Dynamic: true}
	if s.Unseen == nil {
		b.Doubts = flow.AddDoubts(b.Doubts, dynamic)
	}
	for _, bounds := range s.Unseen {
		dynamic.Bounds = &bounds
		b.Doubts = flow.AddDoubts(b.Doubts, dynamic)
	}
}

// followSession notes what a statement does to the session, and binds the prepared statement that it executes.
func (b *binder) followSession(s *parsed) {
	for _, effect := range s.Effects {
		switch effect.Kind {
		case ast.SearchPath:
			b.SetsPath = true
		case ast.DefaultPath:
			b.SetsDefaultPath = true
		case ast.Prepare:
			b.prepared = lists.Put(b.prepared, effect.Name, effect.SQL)
		case ast.Execute:
			b.execute(effect.Name)
		}
	}
}

func (b *binder) execute(name string) {
	switch text, ok := b.prepared[name]; {
	case b.executing:
	case !ok:
		b.addDoubt(impact.GapUnreadable, "a statement prepared before the log begins")
	default:
		inner := *b
		inner.executing, inner.mayHaveStar = true, strings.Contains(text, "*")
		inner.addAll(b.analyses.analyze(text, b.scope).Result(), b.outcome)
	}
}

func (b *binder) bindTable(use analyzer.TableUse, s *parsed) boundTable {
	bound := boundTable{flags: flow.PossibleIf(use.Candidates != nil || s.Status == analyzer.Failed || b.cut)}
	if use.Temporary {
		bound.ids = []tables.ID{b.bindTemporary(use)}
		return bound
	}
	names := use.Candidates
	if names == nil {
		names = []analyzer.Name{use.Name}
	}
	for _, name := range names {
		if b.scope.platform.IsSystemName(name) {
			continue
		}
		t := b.scope.known.Exact(b.scope.namespace, name)
		// A statement that failed vouches for no name.
		if !b.failed {
			b.mentions.Name(b.scope.known, t, name)
		}
		bound.ids = append(bound.ids, t.ID)
		if !b.SetsPath {
			bound.namesakes = b.scope.namesakes(use, t.ID)
		}
		if use.InnerStar && !use.AnyColumn {
			b.UnderInnerStar = append(b.UnderInnerStar, t.ID)
		}
	}
	return bound
}

func (b *binder) table(id tables.ID) *tables.Table {
	if t := b.versions[id]; t != nil {
		return t.Table
	}
	return b.scope.known.Get(id)
}

// addToRoutine binds a statement of the routine that is being defined. What that defines in turn, it does not define yet.
func (b *binder) addToRoutine(result *analyzer.Result, i int) {
	if b.defining != nil {
		inner := *b
		inner.draft, inner.inRoutine = b.defining, true
		inner.add(result, i)
	}
}
