package derive

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// binder binds the statements of one text.
type binder struct {
	*build
	*statement
	scope    *scope
	cut      bool
	prepared map[string]string
	// executing guards against a prepared statement that executes itself.
	executing bool
	hasStar   bool
}

func (b *build) bind(u *unit) *statement {
	bound := binder{build: b, scope: u.scope, cut: u.cut, prepared: maps.Clone(u.prepared), hasStar: strings.Contains(u.text, "*"),
		statement: &statement{sound: u.text != "" && !u.cut, temporary: maps.Clone(u.scope.temporary)}}
	if u.text != "" {
		bound.text = &impact.Text{Script: &impact.Script{SQL: u.text, Dialect: u.scope.dialect.Name, Namespace: u.scope.namespace,
			Session: u.scope.session, Analysis: u.analysis.result}}
	}
	if u.cut {
		bound.addDoubt(impact.GapUnreadable, "the log cut the text short")
	}
	bound.addAll(u.analysis.statements())
	bound.reads = distinct(bound.reads)
	if len(bound.steps) > 0 {
		bound.fedBy = feederShapes(bound.usesTemporary)
	}
	return bound.statement
}

func (b *binder) addAll(statements []analyzer.Statement) {
	for i := range statements {
		s := &statements[i]
		if s.Routine == nil {
			b.add(s)
			continue
		}
		b.addToRoutine(s)
	}
}

// boundTable is what an entry of a statement's Tables means. It has several tables if the name is
// ambiguous, and none if it is the warehouse's own.
type boundTable struct {
	tables []*table
	flags  impact.Flags
}

func (b *binder) add(s *analyzer.Statement) {
	b.noteGaps(s)
	b.followEffects(s)
	tables := make([]boundTable, len(s.Tables))
	for i, use := range s.Tables {
		tables[i] = b.bindTable(use, s)
	}
	doubts := b.doubtLinks(s, tables)
	if s.Returns != nil {
		b.result = &flow{links: b.foldTemporary(b.flowLinks(s, s.Returns, tables, doubts)), outputs: outputNames(s.Returns)}
	}
	var flows []*flow
	for _, write := range s.Writes {
		flows = append(flows, b.bindWrite(s, write, tables, doubts)...)
	}
	calls := b.bindCalls(s)
	for _, f := range flows {
		f.calls = calls
	}
	if s.Returns != nil {
		b.result.calls = calls
	}
	// A definition is read by whoever reads what it defines.
	defines := slices.ContainsFunc(s.Changes, func(c analyzer.Change) bool {
		return (c.View && !c.Materialized && c.Kind == lineage.ChangeCreate) || c.Kind == lineage.ChangeClone
	}) || slices.ContainsFunc(s.Writes, func(w analyzer.Write) bool { return w.Kind == analyzer.WriteComputed })
	if b.defines = b.defines || defines; !defines {
		b.reads = append(b.reads, b.foldTemporary(b.readLinks(s, tables, doubts))...)
		b.calls, b.rowFields = union(b.calls, calls), union(b.rowFields, s.RowFields)
	}
	b.exports = b.exports || s.Exports
	b.addStep(s, tables, flows)
}

func (b *binder) noteGaps(s *analyzer.Statement) {
	b.sound = b.sound && s.Status != analyzer.Failed
	for _, gap := range s.Gaps {
		switch gap.Code {
		case analyzer.GapSyntax, analyzer.GapInternal, analyzer.GapLimit, analyzer.GapUnsupported:
			b.addDoubt(impact.GapUnparsed, gap.Message)
		case analyzer.GapCutOff:
			b.addDoubt(impact.GapUnreadable, "the log cut the text short")
		case analyzer.GapDynamicSQL:
			b.addDoubt(impact.GapUnreadable, "SQL built at run time")
		case analyzer.GapEarlierResult:
			if len(s.Writes) > 0 {
				b.addDoubt(impact.GapUnparsed, gap.Message)
			}
		}
	}
}

func (b *binder) followEffects(s *analyzer.Statement) {
	for _, effect := range s.Effects {
		if effect.Kind == analyzer.Prepare {
			b.prepared = with(b.prepared, effect.Name, effect.SQL)
		}
		if effect.Kind != analyzer.Execute || b.executing {
			continue
		}
		text, ok := b.prepared[effect.Name]
		if !ok {
			b.addDoubt(impact.GapUnreadable, "a statement prepared before the log begins")
			continue
		}
		inner := *b
		inner.executing, inner.hasStar = true, strings.Contains(text, "*")
		inner.addAll(b.analyses.analyze(text, b.scope).statements())
	}
}

func (b *binder) bindTable(use analyzer.TableUse, s *analyzer.Statement) boundTable {
	var bound boundTable
	if use.Candidates != nil || s.Status == analyzer.Failed || b.cut {
		bound.flags = impact.Possible
	}
	if use.Temporary {
		bound.tables = []*table{b.bindTemporary(use)}
		return bound
	}
	names := use.Candidates
	if names == nil {
		names = []analyzer.Name{use.Name}
	}
	for _, name := range names {
		if isSystemName(b.scope.platform.Dialect, name) {
			continue
		}
		t := b.names.resolved(b.scope.namespace, name)
		bound.tables = append(bound.tables, t)
		if use.InnerStar && !use.AnyColumn {
			b.narrowed = append(b.narrowed, t)
		}
	}
	return bound
}
