// Package stages runs every stage in turn, and assembles the graph. It needs no store.
//
// Each stage keeps its results, and works out again only those that rested on something which has changed: see package keyed.
// None changes what another has given. Each takes the evidence in an order fixed by its content and its own times,
// so the order in which it arrives cannot change an answer.
package stages

import (
	"cmp"
	"context"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/agreement"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/coverage"
	"github.com/downwind-data/downwind/internal/derive/doubts"
	"github.com/downwind-data/downwind/internal/derive/edges"
	"github.com/downwind-data/downwind/internal/derive/environments"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/jobs"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/locations"
	"github.com/downwind-data/downwind/internal/derive/objects"
	"github.com/downwind-data/downwind/internal/derive/replay"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/derive/timeline"
	"github.com/downwind-data/downwind/internal/lineage"
)

// News is the evidence that has come since the last update.
type News struct {
	// Activities has those that are new or have run again, and nil for one that has gone. What they refer to must be in Logs.
	Activities   map[keyed.Key]*evidence.Activity
	Declarations []*evidence.Declaration
	Journal      lineage.Journal
}

type Stages struct {
	Logs     evidence.Logs
	Analyses bind.Analyses
	Journal  lineage.Journal

	Tables       tables.Stage
	Environments environments.Stage
	Units        bind.Units
	Schema       schema.Stage
	Bind         bind.Stage
	Agreement    agreement.Stage
	Objects      objects.Stage
	Locations    locations.Stage
	Replay       replay.Stage
	Jobs         jobs.Stage
	Attribution  attribute.Stage
	Edges        edges.Stage
	Doubts       doubts.Stage
	Coverage     coverage.Stage
	Timeline     timeline.Stage

	// Watch, if set, is called after each stage.
	Watch func(stage string)

	estate     *tables.Estate
	executions evidence.Executions
}

func New(estate *tables.Estate, executions evidence.Executions) *Stages {
	s := &Stages{estate: estate, executions: executions}
	s.Units.Logs, s.Units.Analyses = &s.Logs, &s.Analyses
	return s
}

// mostPasses allows for a pass that finds the users' own schemas, and for a chain of routines that set the search path.
const mostPasses = 8

// Update takes in some evidence. After an error, the stages are of no further use.
func (s *Stages) Update(ctx context.Context, news News) error {
	for range mostPasses {
		if err := s.pass(ctx, news); err != nil || !s.Units.Stale() {
			return err
		}
		news = News{}
	}
	return nil
}

func (s *Stages) pass(ctx context.Context, news News) error {
	s.Logs.Activities.Set(news.Activities)
	s.Journal = append(slices.Clip(s.Journal), news.Journal...)
	declarations, journalChanged := &s.Environments.Declarations, len(news.Journal) > 0
	history := &schema.History{Declarations: declarations, Executions: s.executions}
	lastWritten := func(table tables.ID, known *tables.Tables) impact.Instant {
		return jobs.LastWritten(table, &s.Tables, declarations, known)
	}

	var err error
	run := func(stage string, update func()) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return
		}
		update()
		if s.Watch != nil {
			s.Watch(stage)
		}
	}
	run("tables", func() { err = s.Tables.Update(s.estate, &s.Logs, news.Declarations) })
	run("environments", func() { s.Environments.Update(news.Declarations, s.Tables.Tables(nil).Names) })
	run("units", func() { s.Units.Update(declarations, s.Schema.Tables.Early(&s.Tables.Layer)) })
	run("schema", func() {
		s.Schema.Update(schema.Input{Declarations: declarations, Units: &s.Units, Tables: &s.Tables.Layer})
	})
	run("bind", func() { s.Bind.Update(&s.Units, &s.Schema.Tables) })
	run("agreement", func() { s.Agreement.Update(&s.Bind.Statements) })
	run("objects", func() {
		err = s.Objects.Update(ctx, objects.Input{History: history, Statements: &s.Bind.Statements, Definitions: &s.Schema.Definitions,
			Tables: &s.Bind.Tables.Layer, Unsteady: &s.Units.Unsteady})
	})
	run("locations", func() { s.Locations.Update(&s.Objects) })
	run("replay", func() {
		err = s.Replay.Update(ctx, replay.Input{History: history, Statements: &s.Objects.Statements, Definitions: &s.Objects.Definitions,
			Tables: &s.Objects.Tables.Layer, LastWritten: lastWritten})
	})
	run("jobs", func() {
		s.Jobs.Update(jobs.Input{Declarations: declarations, Definitions: &s.Objects.Definitions, Journal: s.Journal, JournalChanged: journalChanged,
			Objects: &s.Objects, Tables: &s.Replay.Tables.Layer, Analyses: &s.Analyses})
	})
	run("attribute", func() {
		s.Attribution.Update(attribute.Input{Replay: &s.Replay, Jobs: &s.Jobs, Declarations: declarations})
	})
	run("edges", func() {
		s.Edges.Update(edges.Input{Attribution: &s.Attribution, Replay: &s.Replay, Jobs: &s.Jobs, Objects: &s.Objects, Locations: &s.Locations})
	})
	run("doubts", func() {
		s.Doubts.Update(doubts.Input{Replay: &s.Replay, Attribution: &s.Attribution, Objects: &s.Objects, Locations: &s.Locations, Graph: &s.Edges})
	})
	run("coverage", func() {
		s.Coverage.Update(coverage.Input{Logs: &s.Logs, Declarations: declarations, Journal: s.Journal, JournalChanged: journalChanged,
			Tables: &s.Edges.Tables.Layer})
	})
	run("timeline", func() {
		err = s.Timeline.Update(ctx, timeline.Input{Logs: &s.Logs, Executions: s.executions, Declarations: declarations,
			Definitions: &s.Objects.Definitions, Attribution: &s.Attribution, Replay: &s.Replay, Jobs: &s.Jobs, Graph: &s.Edges})
	})
	return err
}

// Graph lays out the results as they are. It goes through all of them, but copies only pointers and edges.
func (s *Stages) Graph(revision int64, log impact.Log) *impact.Graph {
	g := s.Edges.Graph(revision, log, func(assembler impact.Assembler) {
		raised := s.Doubts.All()
		for _, w := range s.Coverage.Warehouses.All() {
			w = new(*w)
			w.Doubts, w.Agreement = raised[w.Namespace], s.Agreement.Of(w.Namespace)
			assembler.AddWarehouse(w)
		}
	})
	g.Journal, g.DeprecationPolicy = s.Journal, s.estate.Deprecations
	g.Faults, g.Timeline = slices.Concat(s.Jobs.Faults(), s.Attribution.Faults()), s.Timeline.Timeline()
	return g
}
