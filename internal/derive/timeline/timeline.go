// Package timeline writes down what has happened to each dataset, for its history.
//
// In: the definitions, the attributed activities with their runs by the hour, the jobs with their declarations, and the graph's nodes.
// Out: each dataset's changes of schema and of SQL, its failed runs and its releases.
package timeline

import (
	"cmp"
	"context"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/edges"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/replay"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

type Input struct {
	// Logs has the activities that failed too, and Attribution only those that were bound.
	Logs         *evidence.Logs
	Executions   evidence.Executions
	Declarations *evidence.Declarations
	Definitions  *keyed.Results[*schema.Definition]
	Attribution  *attribute.Stage
	Replay       *replay.Stage
	Jobs         *jobs.Stage
	Graph        *edges.Stage
}

type Stage struct {
	// activities and definitions are keyed by the family that they change, and failed by statementKey.
	activities, failed keyed.Index[keyed.Key]
	definitions        keyed.Index[*schema.Definition]
	// logged and defined are keyed by family, and ofJobs by job.
	logged, defined, ofJobs keyed.Results[events]
	// parts and merged are keyed by a table's sum.
	parts  keyed.Index[part]
	merged keyed.Results[merged]
}

type events map[tables.ID]*impact.DatasetEvents

// part is what one result says of one table.
type part struct {
	*impact.DatasetEvents
	table tables.ID
	kind  int
	key   keyed.Key
}

func (p part) Compare(other part) int {
	return cmp.Or(cmp.Compare(p.kind, other.kind), p.key.Compare(other.key))
}

type merged struct {
	dataset *impact.Dataset
	events  *impact.DatasetEvents
}

func (s *Stage) Update(ctx context.Context, in Input) error {
	if err := s.followLogs(ctx, in); err != nil {
		return err
	}
	keyed.File(&s.definitions, in.Definitions.Changes(), func(d *schema.Definition, give func(keyed.Key, *schema.Definition)) {
		if table := d.Table(); !table.IsZero() {
			give(table.Family(), d)
		}
	})
	s.defined.Update(func(family keyed.Key, l *keyed.Lookups) events {
		r := newRecorder(in, l)
		r.followDefinitions(schema.Dated(s.definitions.Get(nil, family), in.Declarations, l))
		return r.events
	}, s.definitions.Commit())
	s.ofJobs.Update(func(job keyed.Key, l *keyed.Lookups) events {
		r := newRecorder(in, l)
		r.followJob(job)
		return r.events
	}, in.Declarations.ByJob.Changed, in.Jobs.Jobs.Keys(), in.Jobs.Versions.Keys())

	for kind, results := range []*keyed.Results[events]{&s.logged, &s.defined, &s.ofJobs} {
		for _, c := range results.Changes() {
			for table, old := range c.Old {
				s.parts.Remove(keyed.Key(table.Sum()), part{old, table, kind, c.Key})
			}
			for table, now := range c.New {
				s.parts.Add(keyed.Key(table.Sum()), part{now, table, kind, c.Key})
			}
		}
	}
	s.merged.Update(func(table keyed.Key, l *keyed.Lookups) merged {
		return merge(s.parts.Get(nil, table), in.Graph.Find(l))
	}, s.parts.Commit())
	return nil
}

func merge(parts []part, nodes edges.Finder) merged {
	if parts == nil || nodes.Dataset(parts[0].table) == nil {
		return merged{}
	}
	all := &impact.DatasetEvents{}
	for _, p := range parts {
		all.Schema, all.Rewrites = append(all.Schema, p.Schema...), append(all.Rewrites, p.Rewrites...)
		all.Failures, all.Releases = append(all.Failures, p.Failures...), append(all.Releases, p.Releases...)
	}
	all.Schema = withoutRepeats(all.Schema)
	return merged{nodes.Dataset(parts[0].table), all}
}

func (s *Stage) Timeline() impact.Timeline {
	timeline := impact.Timeline{}
	for _, m := range s.merged.All() {
		timeline[m.dataset] = m.events
	}
	return timeline
}

// recorder works out one result.
type recorder struct {
	Input
	lookups *keyed.Lookups
	nodes   edges.Finder
	known   *tables.Tables
	events  events
	// types has a table's columns by their names, and names by their ids, where they have those.
	types, names map[sourcedTable]map[string]string
}

func newRecorder(in Input, l *keyed.Lookups) *recorder {
	return &recorder{Input: in, lookups: l, nodes: in.Graph.Find(l), known: in.Graph.Tables.Tables(l)}
}

// sourcedTable is a table as one source has it. Sources spell types and SQL in their own ways, and lag behind each other,
// so each is compared only with itself.
type sourcedTable struct {
	table  tables.ID
	source string
}

func (r *recorder) of(table tables.ID) *impact.DatasetEvents {
	return lists.Ensure(&r.events, table, func() *impact.DatasetEvents { return &impact.DatasetEvents{} })
}

func (r *recorder) noteRewrite(table tables.ID, rewrite impact.Rewrite) {
	r.of(table).Rewrites = append(r.of(table).Rewrites, rewrite)
}

// noteFailure counts one statement's failures on one day together.
func (r *recorder) noteFailure(written []tables.ID, act impact.Act, runs int64) {
	for _, table := range written {
		events := r.of(table)
		if last := len(events.Failures) - 1; last >= 0 && act.SQL != "" && events.Failures[last].SQL == act.SQL &&
			events.Failures[last].At.Day() == act.At.Day() && events.Failures[last].Principal == act.Principal {
			events.Failures[last].Runs += runs
		} else {
			events.Failures = append(events.Failures, impact.Failure{Act: act, Runs: runs})
		}
	}
}
