package objects

import (
	"context"
	"slices"

	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
)

type Stage struct {
	// All is keyed by id.
	All    keyed.Results[*Object]
	Tables tables.Edited
	// Statements and Definitions are those of the input, followed.
	Statements  keyed.Results[bind.Logged]
	Definitions keyed.Results[*schema.Definition]

	logged, declared keyed.Results[*keyed.Linked[schema.Source]]
	groups           keyed.Groups[schema.Source]
	replayed         keyed.Results[replayed]
	index            keyed.Index[*Object]
	pathSetters      keyed.Results[bind.Logged]
}

type Input struct {
	History     *schema.History
	Statements  *keyed.Results[bind.Logged]
	Definitions *keyed.Results[*schema.Definition]
	Tables      *tables.Layer
	// Unsteady is bind.Units.Unsteady. Which routines set the search path is known only here, and changes what their callers' names mean.
	Unsteady *keyed.Index[keyed.Key]
}

func (s *Stage) Objects(l *keyed.Lookups) *Objects { return &Objects{&s.index, l} }

func (s *Stage) Update(ctx context.Context, in Input) error {
	if err := s.replay(ctx, in); err != nil {
		return err
	}
	changes := s.replayed.Changes()
	s.All.Set(keyed.Split(nil, changes, func(r replayed, give func(keyed.Key, *Object)) {
		for _, o := range r.objects {
			give(o.ID, o)
		}
	}))
	keyed.File(&s.index, s.All.Changes(), file).Commit()
	tables.Apply(&s.Tables, in.Tables, changes, func(r replayed) tables.Edits { return r.edits }, nil)
	s.follow(in)
	return nil
}

// replay has one group for each warehouse: all the DDL that makes or drops objects, and any other on the tables concerned.
func (s *Stage) replay(ctx context.Context, in Input) error {
	s.logged.Update(func(key keyed.Key, l *keyed.Lookups) *keyed.Linked[schema.Source] {
		if logged := in.Statements.Get(nil, key); logged.Statement != nil && logged.HasDDL() {
			return link(key, schema.Source{Logged: logged}, in.Tables.Tables(l))
		}
		return nil
	}, in.Statements.Keys())
	s.declared.Update(func(key keyed.Key, l *keyed.Lookups) *keyed.Linked[schema.Source] {
		d := in.Definitions.Get(nil, key)
		if d == nil || (d.Stated != nil && d.Changes == nil && !d.Stated.Complete && d.Stated.Cleared == nil) {
			return nil
		}
		return link(key, schema.Source{Definition: d}, in.Tables.Tables(l))
	}, in.Definitions.Keys())

	withObjects := func(key keyed.Key) []schema.Source {
		sources := s.groups.Get(key).Values
		if slices.ContainsFunc(sources, func(s schema.Source) bool { return slices.ContainsFunc(s.Steps(), makesObjects) }) {
			return sources
		}
		return nil
	}
	return s.replayed.UpdateAfter(in.History.Fetcher(ctx, withObjects), func(key keyed.Key, l *keyed.Lookups) replayed {
		if sources := withObjects(key); sources != nil {
			return replayAll(sources, in.History, in.Tables.Tables(l).Edit())
		}
		return replayed{}
	}, s.groups.Update(s.logged.Changes(), s.declared.Changes()))
}

func link(id keyed.Key, source schema.Source, known *tables.Tables) *keyed.Linked[schema.Source] {
	keys := source.Changed(known, schema.Moves)
	if d := source.Definition; d != nil && d.Listing != "" {
		keys = append(keys, digest.Of(d.Namespace))
	}
	for c := range source.Changes {
		if c.Table.IsZero() || c.Kind == lineage.ChangeAttach || len(c.Objects)+len(c.Drops) > 0 {
			keys = append(keys, digest.Of(c.Namespace))
		}
		for _, o := range c.Objects {
			for _, hold := range o.Holds {
				keys = append(keys, known.Exact(c.Namespace, hold.Table).ID.Family())
			}
		}
	}
	return keyed.Link(id, source, keys)
}

func (s *Stage) follow(in Input) {
	s.Statements.Update(func(key keyed.Key, l *keyed.Lookups) bind.Logged {
		logged := in.Statements.Get(nil, key)
		if logged.Statement != nil {
			logged.Statement = s.Objects(l).Follow(logged.Statement, logged.Span(), s.Tables.Tables(l))
		}
		return logged
	}, in.Statements.Keys())

	s.Definitions.Update(func(key keyed.Key, l *keyed.Lookups) *schema.Definition {
		d := in.Definitions.Get(nil, key)
		if d == nil || !slices.ContainsFunc(d.Flows, func(f *flow.Flow) bool { return f.Calls != nil }) {
			return d
		}
		// One that is declared again has the same flows, which are followed from its first time on.
		first := evidence.Clock{}.Date(in.History.Declarations.Stating(l, d.Content)[0], 0)
		return d.WithFlows(func(f *flow.Flow) *flow.Flow { return s.Objects(l).followFlow(f, first, s.Tables.Tables(l)) })
	}, in.Definitions.Keys())

	s.pathSetters.Update(func(key keyed.Key, l *keyed.Lookups) bind.Logged {
		logged, x := in.Statements.Get(nil, key), s.Objects(l)
		if logged.Statement == nil || len(logged.Calls)+len(logged.RowChanges) == 0 || x.list(pathSetters, logged.Namespace) == nil ||
			!x.setOffBy(logged.Statement, allTime, s.Tables.Tables(l)).setsPath {
			return bind.Logged{}
		}
		return logged
	}, in.Statements.Keys())
	keyed.File(in.Unsteady, s.pathSetters.Changes(), func(logged bind.Logged, give func(login, unit keyed.Key)) {
		for _, a := range logged.Activities {
			give(a.Login().Key(), logged.ID)
		}
	}).Commit()
}
