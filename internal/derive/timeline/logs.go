package timeline

import (
	"context"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (r *recorder) act(a *attribute.Activity, runs lineage.RunGroup) impact.Act {
	return impact.Act{Sighting: impact.Sighting{Source: a.Source, Reference: runs.Reference, At: impact.Instant(runs.First)},
		Workload: r.nodes.Workload(a.Workload), Principal: r.nodes.Principal(a.PrincipalID), SQL: a.SQL.Text}
}

// makesData reports whether a statement computes what ends up in a lasting table, perhaps by way of a temporary one.
func makesData(a attribute.Activity) bool {
	flows := a.Statement.Flows()
	return len(a.Destinations) > 0 && a.SQL.Text != "" &&
		(len(flows) == 0 || slices.ContainsFunc(flows, func(f *flow.Flow) bool { return len(f.Links) > 0 && !f.Clones }))
}

// statementKey is what a failed statement has in common with one that has written something, by which it is known.
func statementKey(a *evidence.Activity) keyed.Key {
	return digest.Of(a.Warehouse, a.Database, a.Schema).AddNumbers(a.Shape)
}

// fileActivity lists an activity under each family whose data it makes, or that its DDL changes.
func fileActivity(a attribute.Activity, give func(family, activity keyed.Key)) {
	if a.Upkeep || (a.Statement.Steps == nil && a.Destinations == nil) {
		return
	}
	var families []keyed.Key
	if makesData(a) {
		families = lists.Map(a.Destinations, tables.ID.Family)
	}
	for c := range (schema.Source{Logged: bind.Logged{Statement: a.Statement}}).Changes {
		if !c.Table.IsZero() {
			families = append(families, c.Table.Family())
		}
	}
	slices.Sort(families)
	for _, family := range slices.Compact(families) {
		give(family, a.Key())
	}
}

func (s *Stage) followLogs(ctx context.Context, in Input) error {
	var changed []keyed.Key
	keyed.Tally(in.Attribution.Activities.Changes(), func(a attribute.Activity, sign int) {
		fileActivity(a, func(family, activity keyed.Key) {
			s.activities.Count(family, activity, sign)
			changed = append(changed, family)
		})
	})
	s.activities.Commit()
	keyed.File(&s.failed, in.Logs.CameOrWent(), func(a *evidence.Activity, give func(statement, activity keyed.Key)) {
		if a.Failed {
			give(statementKey(a), a.Key())
		}
	}).Commit()

	var groups evidence.RunGroups
	fetch := func(families []keyed.Key) (err error) {
		var wanted []*evidence.Activity
		for _, family := range families {
			succeeded, failed := s.writersOf(family, in, nil)
			wanted = append(append(wanted, failed...), lists.Map(succeeded, func(a attribute.Activity) *evidence.Activity { return a.Activity.Activity })...)
		}
		groups, err = evidence.ReadRunGroups(ctx, in.Executions, wanted)
		return err
	}
	return s.logged.UpdateAfter(fetch, func(family keyed.Key, l *keyed.Lookups) events {
		r := newRecorder(in, l)
		succeeded, failed := s.writersOf(family, in, l)
		r.followRuns(family, succeeded, failed, groups)
		return r.events
	}, changed)
}

// writersOf gives a family's activities, and those that failed with the SQL of one that makes its data.
func (s *Stage) writersOf(family keyed.Key, in Input, l *keyed.Lookups) (succeeded []attribute.Activity, failed []*evidence.Activity) {
	inGraph := slices.ContainsFunc(in.Graph.Tables.Families.Get(l, family).Tables, (*tables.Table).InGraph)
	if !inGraph {
		return nil, nil
	}
	for _, id := range s.activities.Get(nil, family) {
		a := in.Attribution.Activities.Get(nil, id)
		succeeded = append(succeeded, a)
		if makesData(a) {
			for _, id := range s.failed.Get(l, statementKey(a.Activity.Activity)) {
				failed = lists.AddNew(failed, in.Logs.Activities.Get(l, id))
			}
		}
	}
	return succeeded, failed
}

func (r *recorder) followRuns(family keyed.Key, all []attribute.Activity, failures []*evidence.Activity, groups evidence.RunGroups) {
	succeeded, failed, writers := map[uint64]*attribute.Activity{}, map[uint64]*evidence.Activity{}, map[keyed.Key]*attribute.Activity{}
	for _, a := range all {
		if makesData(a) {
			writers[statementKey(a.Activity.Activity)] = &a
		}
		a.Destinations = lists.Filter(a.Destinations, func(table tables.ID) bool { return table.Family() == family })
		succeeded[a.ID] = &a
	}
	for _, a := range failures {
		failed[a.ID] = a
	}
	var slots writeSlots
	for _, runs := range groups.Of(slices.Concat(slices.Collect(maps.Keys(succeeded)), slices.Collect(maps.Keys(failed)))) {
		if failure := failed[runs.Activity]; failure != nil {
			writer := writers[statementKey(failure)]
			act := r.act(writer, runs)
			act.Source = failure.Source
			if failure.Principal != writer.Principal {
				act.Workload, act.Principal = nil, r.nodes.Principal(attribute.PrincipalID(failure.Login()))
			}
			r.noteFailure(writer.Destinations, act, runs.Runs)
			continue
		}
		a := succeeded[runs.Activity]
		for c := range (schema.Source{Logged: bind.Logged{Statement: a.Statement}}).Changes {
			if !c.Table.IsZero() && c.Table.Family() == family {
				r.noteChange(*c, "log", r.act(a, runs), len(a.Days) == 1)
			}
		}
		if makesData(*a) {
			slots.add(a, runs, r.known)
		}
	}
	for _, h := range slots.All {
		r.noteRewrites(h)
	}
}
