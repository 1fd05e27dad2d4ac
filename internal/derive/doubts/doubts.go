// Package doubts finds what each statement may have read unseen, and how far that can reach.
//
// In: the bound statements with their attribution, the objects, the locations and the laid-out graph. Out: each warehouse's doubts,
// with their scopes.
package doubts

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/edges"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/locations"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/replay"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Input struct {
	Replay      *replay.Stage
	Attribution *attribute.Stage
	Objects     *objects.Stage
	Locations   *locations.Stage
	Graph       *edges.Stage
}

type Stage struct {
	// policyDrops lists the statements that took a policy off a table, by its sum. cursors lists the activities that declare one, by login.
	policyDrops, cursors keyed.Index[keyed.Key]
	// behind and unlogged are keyed by family, and raised by unit.
	behind           keyed.Results[map[tables.ID][]flow.Doubt]
	raised, unlogged keyed.Results[raised]
}

type raised struct {
	namespace string
	doubts    []impact.Doubt
}

type finder struct {
	Input
	stage   *Stage
	lookups *keyed.Lookups
	known   *tables.Tables
	objects *objects.Objects
	nodes   edges.Finder
}

func (s *Stage) Update(in Input) {
	find := func(l *keyed.Lookups) finder {
		return finder{in, s, l, in.Graph.Tables.Tables(l), in.Objects.Objects(l), in.Graph.Find(l)}
	}
	keyed.File(&s.policyDrops, in.Replay.Statements.Changes(), func(logged bind.Logged, give func(table, unit keyed.Key)) {
		for c := range (schema.Source{Logged: logged}).Changes {
			if slices.ContainsFunc(c.Drops, func(o catalog.Object) bool { return o.Kind == catalog.Policy }) {
				give(keyed.Key(c.Table.Sum()), logged.ID)
			}
		}
	}).Commit()
	keyed.File(&s.cursors, in.Attribution.Activities.Changes(), func(a attribute.Activity, give func(login, activity keyed.Key)) {
		if a.SQL.DeclaresCursor && !a.Upkeep {
			give(a.Login().Key(), a.Key())
		}
	}).Commit()

	families := &in.Graph.Tables.Families
	s.behind.Update(func(family keyed.Key, l *keyed.Lookups) (found map[tables.ID][]flow.Doubt) {
		for _, t := range families.Get(nil, family).Tables {
			if doubts := find(l).behindTable(t.ID, map[tables.ID]bool{}); doubts != nil {
				found = lists.Put(found, t.ID, doubts)
			}
		}
		return found
	}, families.Keys())
	s.unlogged.Update(func(family keyed.Key, _ *keyed.Lookups) (r raised) {
		for _, t := range families.Get(nil, family).Tables {
			if t.Unlogged != "" && t.InGraph() && !t.Dropped {
				r = raised{t.Namespace, append(r.doubts,
					impact.Doubt{Code: impact.GapNotLogged, Detail: t.Name() + ": " + t.Unlogged, Subject: t.Name(), Scope: impact.Scope{Only: flow.BoundsOf(t)}})}
			}
		}
		return r
	}, families.Keys())
	s.raised.Update(func(unit keyed.Key, l *keyed.Lookups) (r raised) {
		f := find(l)
		for a := range in.Replay.Statements.Get(nil, unit).Each {
			for _, d := range f.of(a) {
				if node := f.nodes.Activity(a.ID); !node.Upkeep {
					r = raised{a.Warehouse, append(r.doubts, impact.Doubt{Activity: node, Code: d.Code, Detail: d.Detail,
						Subject: d.Subject, Body: d.Body, Dynamic: d.Dynamic, Scope: f.scope(d, a.Statement)})}
				}
			}
		}
		return r
	}, in.Replay.Statements.Keys())
}

// All gives the doubts by namespace.
func (s *Stage) All() map[string][]impact.Doubt {
	all := map[string][]impact.Doubt{}
	for _, results := range []*keyed.Results[raised]{&s.raised, &s.unlogged} {
		for _, r := range results.All() {
			all[r.namespace] = append(all[r.namespace], r.doubts...)
		}
	}
	return all
}

func (f finder) scope(d flow.Doubt, s *bind.Statement) (scope impact.Scope) {
	database := s.Database
	if !d.Undefined.IsZero() {
		scope.Except, database = f.nodes.Dataset(d.Undefined), f.known.Get(d.Undefined).Database()
	}
	if f.known.Platform(s.Namespace).OwnDatabaseOnly {
		scope.Database = database
	}
	if d.Bounds != nil {
		scope.Only = new(*d.Bounds)
	}
	return scope
}

func (f finder) of(a bind.Activity) []flow.Doubt {
	s := a.Statement
	doubts := flow.AddDoubts(s.Doubts, slices.Concat(f.ofPolicies(a), f.ofPaths(s))...)
	if a.Shape == 0 && len(a.Accesses) == 0 && !s.Failed && !f.known.Platform(a.Warehouse).LogsAllText {
		doubts = flow.AddDoubts(doubts, flow.Doubt{Code: impact.GapUnreadable, Detail: "the log has no SQL for them"})
	}
	for _, l := range s.Reads {
		// A warehouse gives a materialized view or a stream as its own base, and sees through the rest.
		if l.Extent == flow.RowsAlone && !s.Failed && (s.BaseTables == nil || (slices.Contains(s.BaseTables, l.From) && isDerived(f.known.Get(l.From)))) {
			doubts = flow.AddDoubts(doubts, f.stage.behind.Get(f.lookups, l.From.Family())[l.From]...)
		}
	}
	if s.Traced {
		doubts = lists.Filter(doubts, func(d flow.Doubt) bool { return !d.Dynamic && d.Code != impact.GapHiddenRoutine })
	}
	return flow.AddDoubts(doubts, f.loggedElsewhere(a)...)
}

func isDerived(t *tables.Table) bool { return t.View || t.Properties[lineage.DynamicProperty] != "" }

// behindTable gives those that any read of a table raises: about what it is, and about what its query and its policies run.
func (f finder) behindTable(id tables.ID, seen map[tables.ID]bool) []flow.Doubt {
	dataset := f.nodes.Dataset(id)
	if seen[id] || dataset == nil {
		return nil
	}
	seen[id] = true
	var doubts []flow.Doubt
	switch t, undefined := f.known.Get(id), (flow.Doubt{Detail: dataset.Name, Subject: dataset.Name, Undefined: id}); {
	case f.Graph.Made(f.lookups, id) || t.Imported || f.objects.IsImported(t.Namespace, t.Database()):
	case isDerived(t):
		undefined.Code = impact.GapUndefinedView
		doubts = []flow.Doubt{undefined}
	case !t.Defined && !f.isReadPath(t) && (!t.Written || t.Platform.WritableViews):
		undefined.Code = impact.GapUndefinedTable
		doubts = []flow.Doubt{undefined}
	}
	for _, query := range f.Graph.Queries(f.lookups, id) {
		doubts = flow.AddDoubts(doubts, query.Doubts...)
		for _, source := range query.Sources {
			doubts = flow.AddDoubts(doubts, f.behindTable(source, seen)...)
		}
	}
	for _, o := range lists.Filter(f.objects.On(id), (*objects.Object).RunsOnSelect) {
		doubts = flow.AddDoubts(doubts, f.objects.EffectsOf(o, f.known).Doubts...)
	}
	return doubts
}

// isReadPath reports whether a statement has read a place in storage. Whatever else that is, it is no view.
func (f finder) isReadPath(t *tables.Table) bool {
	return locations.Folder(t) != "" && slices.ContainsFunc(f.Replay.Readers(f.lookups, t.ID.Family()), func(s bind.Logged) bool {
		return slices.ContainsFunc(s.Reads, func(l flow.Link) bool { return l.From == t.ID && l.Extent == flow.RowsAlone })
	})
}

// policyDroppedAfter reports whether a logged statement took a policy off a table after a time. A table has at most one.
func (f finder) policyDroppedAfter(table tables.ID, at impact.Instant) bool {
	return slices.ContainsFunc(f.stage.policyDrops.Get(f.lookups, keyed.Key(table.Sum())), func(unit keyed.Key) bool {
		return f.Replay.Statements.Get(f.lookups, unit).Span().End() > at
	})
}

// ofPolicies gives one for each table on which the warehouse has enforced a policy whose columns are not known.
func (f finder) ofPolicies(a bind.Activity) (doubts []flow.Doubt) {
	for _, policy := range a.Statement.Policies {
		t, parts := f.known.Get(policy.Table), lineage.SplitName(policy.Name)
		isDefinition := func(o *objects.Object) bool {
			return o.Kind == catalog.Policy && (policy.Name == "" || lineage.SameName(o.Name, parts[len(parts)-1].Text))
		}
		if !t.Imported && !f.policyDroppedAfter(t.ID, a.LastRun()) && !slices.ContainsFunc(f.objects.On(t.ID), isDefinition) {
			subject := strings.TrimSpace("row access policy "+policy.Name) + " on " + t.Name()
			doubts = append(doubts, flow.Doubt{Code: impact.GapHiddenRoutine, Subject: subject, Bounds: flow.BoundsOf(t),
				Detail: subject + ", whose columns are in POLICY_REFERENCES"})
		}
	}
	return doubts
}

// ofPaths gives one for each table that a read of some path may have been of.
func (f finder) ofPaths(s *bind.Statement) (doubts []flow.Doubt) {
	for _, l := range s.Reads {
		if l.Extent != flow.RowsAlone {
			continue
		}
		path := f.known.Get(l.From)
		if owners := f.Locations.OwnersOf(f.lookups, path); locations.Folder(path) == "" || (owners.Tables != nil && !owners.Possible) {
			continue
		}
		name := strings.TrimSuffix(locations.Folder(path), "/")
		for folder := range strings.SplitSeq(name, "/") {
			for _, t := range f.known.WithBareName(s.Namespace, folder) {
				if !f.Locations.Has(f.lookups, t.ID) && !t.View && !slices.ContainsFunc(s.Flows(), func(f *flow.Flow) bool { return f.Target == t.ID }) {
					doubts = append(doubts, flow.Doubt{Code: impact.GapUndefinedTable, Subject: name, Bounds: flow.BoundsOf(t),
						Detail: name + ", which may hold the files of " + t.Name() + ", whose LOCATION is not known"})
				}
			}
		}
	}
	return doubts
}

// loggedElsewhere gives one for a statement whose reads are in a part of the warehouse's logs that was not ingested.
func (f finder) loggedElsewhere(a bind.Activity) []flow.Doubt {
	switch p := a.LoggedBy(); {
	case a.SQL.FetchesCursor && p.CursorsLoggedApart != "" && f.stage.cursors.Get(f.lookups, a.Login().Key()) == nil:
		return []flow.Doubt{{Code: impact.GapUnreadable, Detail: p.CursorsLoggedApart}}
	case a.SQL.Procedure != "" && slices.Contains(p.ProceduresUnloggedIn, a.Source) && f.objects.Named(a.Warehouse, a.SQL.Procedure) == nil:
		return []flow.Doubt{{Code: impact.GapHiddenRoutine, Detail: a.SQL.Procedure + "()", Subject: a.SQL.Procedure + "()"}}
	}
	return nil
}
