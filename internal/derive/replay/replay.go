// Package replay runs DDL and writes in order of time, to find what each table was made from, and when.
//
// In: the definitions, the bound statements with every run of those that carry lineage, and the tables. Out: each lasting
// table's lineage with its spans and with scratch tables folded in, where each activity's writes end up, and the next layer
// of tables, which says which are hidden or dropped.
//
// Tables are replayed in groups. First those are grouped that one statement changes, as a rename does. That shows which
// are not plain: they were scratch, or were dropped, or lost their data or a column's name. Each of these is then
// grouped with the tables that are made from it too. Any other source is taken to have always been there.
package replay

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Input struct {
	History     *schema.History
	Statements  *keyed.Results[bind.Logged]
	Definitions *keyed.Results[*schema.Definition]
	Tables      *tables.Layer
	// LastWritten gives when a declared job last had a table as an output. One that it wrote after a drop is there again.
	LastWritten func(tables.ID, *tables.Tables) impact.Instant
}

type Stage struct {
	// Statements are those of the input, in which an UPDATE's or DELETE's own filters are among its links where its table is made from others.
	Statements keyed.Results[bind.Logged]
	// Groups has the lineage of each group's tables.
	Groups keyed.Results[Result]
	Tables tables.Edited
	// Destinations is keyed by login.
	Destinations keyed.Results[Destinations]

	// makers lists the units and definitions that make a table from others, by its sum. The next three are keyed by family.
	makers, readers keyed.Index[keyed.Key]
	notPlain        keyed.Results[bool]
	fates           keyed.Results[[]Fate]

	definitions      keyed.Results[*schema.Definition]
	sources, joined  keyed.Results[*keyed.Linked[schema.Source]]
	byDDL, byLineage keyed.Groups[schema.Source]
	surveyed         keyed.Results[[]keyed.Key]
	// These two are keyed by login.
	ends   keyed.Index[destination]
	writes keyed.Index[loggedWrite]
}

type Result struct {
	Lineage []Lineage

	fates []Fate
	ends  []destination
	edits tables.Edits
}

// Fate is what became of a table that was dropped, or whose data moved.
type Fate struct {
	Table     tables.ID
	DroppedAt impact.Instant
	// StillRead is set when a write which still counts is made from it.
	StillRead bool
	// Moves gives the other names that its data went on to have.
	Moves []Move
}

// Lineage is the links into one table that rest on one basis.
type Lineage struct {
	Target tables.ID
	Links  []flow.Link
	Basis  flow.Basis
	// Creates is set when the links are all that the target is made of, and Outputs then lists its named columns.
	Creates bool
	Outputs []lineage.Part
	// Doubts are about what its SQL may read besides.
	Doubts []flow.Doubt
}

// Move says that the data which left a table at one time had another name for a span.
type Move struct {
	Left impact.Instant
	To   tables.ID
	Span impact.Span
}

func (s *Stage) Fate(l *keyed.Lookups, table tables.ID) Fate {
	return lists.Find(s.fates.Get(l, table.Family()), func(f Fate) bool { return f.Table == table })
}

// Readers lists the statements that read a table of a family.
func (s *Stage) Readers(l *keyed.Lookups, family keyed.Key) []bind.Logged {
	return lists.Map(s.readers.Get(l, family), func(unit keyed.Key) bind.Logged { return s.Statements.Get(l, unit) })
}

func (s *Stage) Update(ctx context.Context, in Input) error {
	s.addFilters(in)
	keyed.Tally(s.Statements.Changes(), s.indexStatement)
	s.readers.Commit()
	s.writes.Commit()
	s.sources.Update(func(key keyed.Key, l *keyed.Lookups) *keyed.Linked[schema.Source] {
		source := schema.Source{Definition: s.definitions.Get(nil, key), Logged: s.Statements.Get(nil, key)}
		if source.Definition == nil && (source.Logged.Statement == nil || !source.Logged.CarriesLineage()) {
			return nil
		}
		families := source.Changed(in.Tables.Tables(l), func(*bind.Change) bool { return true })
		eachFlow(source, func(f *flow.Flow) { families = append(families, f.Target.Family()) })
		return keyed.Link(key, source, families)
	}, s.definitions.Keys(), s.Statements.Keys())
	if err := cmp.Or(s.survey(ctx, in), s.replay(ctx, in)); err != nil {
		return err
	}
	groups := s.Groups.Changes()
	tables.Apply(&s.Tables, in.Tables, groups, func(r Result) tables.Edits { return r.edits }, nil)
	s.fates.Set(keyed.Split(nil, groups, func(r Result, give func(keyed.Key, []Fate)) {
		for family, fates := range lists.GroupBy(r.fates, func(f Fate) keyed.Key { return f.Table.Family() }) {
			give(family, fates)
		}
	}))
	s.findDestinations(groups)
	return nil
}

func (s *Stage) indexStatement(logged bind.Logged, sign int) {
	for _, source := range flow.Sources(logged.Reads) {
		s.readers.Count(source.Family(), logged.ID, sign)
	}
	if logged.Steps != nil {
		for _, a := range logged.Activities {
			s.writes.Count(a.Login().Key(), loggedWrite{a.ID, logged.Statement}, sign)
		}
	}
}

// sourcesIfAny gives a group's sources by its key, or none unless one of them passes a test.
func sourcesIfAny(groups *keyed.Groups[schema.Source], test func(schema.Source) bool) func(keyed.Key) []schema.Source {
	return func(key keyed.Key) []schema.Source {
		if sources := groups.Get(key).Values; slices.ContainsFunc(sources, test) {
			return sources
		}
		return nil
	}
}

func eachFlow(source schema.Source, visit func(*flow.Flow)) {
	for _, step := range source.Steps() {
		for _, f := range step.Flows {
			visit(f)
		}
	}
}

// survey finds the tables that are not plain.
func (s *Stage) survey(ctx context.Context, in Input) error {
	withDDL := sourcesIfAny(&s.byDDL, endsTables)
	err := s.surveyed.UpdateAfter(in.History.Fetcher(ctx, withDDL), func(key keyed.Key, l *keyed.Lookups) []keyed.Key {
		h := newHistory(s.byDDL.Get(key), in.Tables.Tables(l).Edit())
		in.History.InOrder(withDDL(key), l, h.define, h.run)
		h.settle(func(tables.ID, *tables.Tables) impact.Instant { return impact.Always })
		return h.notPlain()
	}, s.byDDL.Update(s.sources.Changes()))
	s.notPlain.Set(keyed.Split(nil, s.surveyed.Changes(), func(families []keyed.Key, give func(keyed.Key, bool)) {
		for _, family := range families {
			give(family, true)
		}
	}))
	return err
}

// endsTables reports whether a source has DDL, or may stop being listed.
func endsTables(s schema.Source) bool {
	if d := s.Definition; d != nil {
		return d.Changes != nil || (d.Stated != nil && d.Stated.Scope != "")
	}
	return s.Logged.HasDDL()
}

func (s *Stage) replay(ctx context.Context, in Input) error {
	s.joined.Update(func(key keyed.Key, l *keyed.Lookups) *keyed.Linked[schema.Source] {
		linked := s.sources.Get(nil, key)
		if linked == nil {
			return nil
		}
		var more []keyed.Key
		eachFlow(linked.Value, func(f *flow.Flow) {
			more = append(more, lists.Map(flow.Sources(f.Links), tables.ID.Family)...)
		})
		if more = lists.Filter(more, func(family keyed.Key) bool { return s.notPlain.Get(l, family) }); more == nil {
			return linked
		}
		return keyed.Link(key, linked.Value, append(more, linked.Keys...))
	}, s.sources.Keys())

	// Where nothing writes or ends a table, that its columns were listed again tells nothing.
	acting := sourcesIfAny(&s.byLineage, func(s schema.Source) bool { return s.Definition == nil || s.Definition.Flows != nil || endsTables(s) })
	return s.Groups.UpdateAfter(in.History.Fetcher(ctx, acting), func(key keyed.Key, l *keyed.Lookups) (r Result) {
		sources := acting(key)
		if sources == nil {
			return r
		}
		h := newHistory(s.byLineage.Get(key), in.Tables.Tables(l).Edit())
		in.History.InOrder(sources, l, h.define, h.run)
		h.reviveIfRead(s.Readers)
		h.settle(in.LastWritten)
		r.fates, r.edits = h.fates(), h.editor.Edits(nil)
		r.Lineage, r.ends = h.lineage()
		return r
	}, s.byLineage.Update(s.joined.Changes()))
}

func (s *Stage) addFilters(in Input) {
	fileMade := func(flows []*flow.Flow, by keyed.Key, give func(table, by keyed.Key)) {
		for _, f := range flows {
			if !f.InPlace && len(f.Links) > 0 {
				give(keyed.Key(f.Target.Sum()), by)
			}
		}
	}
	keyed.File(&s.makers, in.Statements.Changes(), func(logged bind.Logged, give func(table, by keyed.Key)) { fileMade(logged.Flows(), logged.ID, give) })
	keyed.File(&s.makers, in.Definitions.Changes(), func(d *schema.Definition, give func(table, by keyed.Key)) { fileMade(d.Flows, d.Key(), give) })
	s.makers.Commit()
	count := func(l *keyed.Lookups) func(*flow.Flow) *flow.Flow {
		return func(f *flow.Flow) *flow.Flow {
			if f.Filters == nil || (s.makers.Get(l, keyed.Key(f.Target.Sum())) == nil && !in.Tables.Tables(l).Get(f.Target).JobOutput) {
				return f
			}
			counted := *f
			counted.Links, counted.Filters = slices.Concat(f.Links, f.Filters), nil
			return &counted
		}
	}
	s.Statements.Update(func(key keyed.Key, l *keyed.Lookups) bind.Logged {
		logged := in.Statements.Get(nil, key)
		if logged.Statement != nil {
			logged.Statement = logged.MapFlows(count(l))
		}
		return logged
	}, in.Statements.Keys())
	s.definitions.Update(func(key keyed.Key, l *keyed.Lookups) *schema.Definition {
		if d := in.Definitions.Get(nil, key); d != nil {
			return d.WithFlows(count(l))
		}
		return nil
	}, in.Definitions.Keys())
}
