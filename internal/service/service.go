// Package service is one open store with all that works on it: the pipeline, the live sources and
// the snapshots that answer questions. The server and the one-shot commands both use it.
package service

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

const noteInterval = 5 * time.Second

// Service is safe for concurrent use. It implements graph.Backend.
type Service struct {
	config    *configfile.File
	log       *slog.Logger
	store     *store.Store
	pipeline  *ingest.Pipeline
	events    *ingest.Events
	snapshots *snapshots
	upkeep    *upkeep
	feeds     []*feed
}

// Open opens the store in dir, and makes it if there is none. If another process holds it,
// the error is store.ErrLocked.
func Open(ctx context.Context, dir string, config *configfile.File, log *slog.Logger) (*Service, error) {
	tools, err := workload.NewTools(config.Tools)
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, dir, 0)
	if err != nil {
		return nil, err
	}
	pipeline := &ingest.Pipeline{Store: st, Tools: tools, Warehouses: config.Warehouses, KeepLiterals: config.Privacy.KeepLiterals}
	builder := derive.New(st, config.Estate, tools)
	upkeep := newUpkeep(builder)
	graphs := makers{revision: st.Revision, build: upkeep.build, amend: builder.NewAmender().Amend,
		saved: builder.Saved, save: builder.Save, large: (*impact.Graph).Large, prepare: (*impact.Graph).Prepare}
	return &Service{
		config: config, log: log, store: st, pipeline: pipeline, events: pipeline.NewEvents(), feeds: feedsOf(config),
		snapshots: newSnapshots(graphs, log), upkeep: upkeep,
	}, nil
}

// Close releases the store. Run, and every other call, must have returned.
func (s *Service) Close() error {
	s.snapshots.close()
	return errors.Join(s.events.Note(context.Background()), s.store.Close())
}

// Run keeps the snapshot current and pulls each source on its schedule, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	s.snapshots.follow(ctx, &running)
	running.Go(func() { s.expireOnSchedule(ctx) })
	for _, f := range s.feeds {
		running.Go(func() { s.schedule(ctx, f) })
	}
	for sleep(ctx, noteInterval) {
		if err := s.events.Note(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("cannot record the counts of events", "error", err)
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return ctx.Err() == nil
	}
}

// Complete fills in a request from the configuration.
func (s *Service) Complete(request ingest.Request) ingest.Request {
	return request.Complete(s.config.Warehouses)
}

// Files ingests the inputs, and returns when the answers include them.
// With an error, the report is of what was done before it, or nil.
func (s *Service) Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error) {
	report, err := besideExpiry(ctx, s.upkeep, func() (*ingest.Report, error) { return s.pipeline.Files(ctx, inputs, request) })
	if err != nil {
		return report, err
	}
	return report, s.snapshots.catchUp(ctx)
}

// StoreEvents returns once OpenLineage events, each given as its facts, are durable.
// It also counts those that could not be read.
func (s *Service) StoreEvents(ctx context.Context, events [][]lineage.Fact, rejected []error) error {
	defer s.snapshots.promise()
	return s.events.Store(ctx, events, rejected)
}

// Healthy reports whether the store still works.
func (s *Service) Healthy(ctx context.Context) error { return s.store.Healthy(ctx) }

// Ready reports whether there is a snapshot to answer from.
func (s *Service) Ready() error { return s.snapshots.ready() }

// Snapshot gives the graph to answer a new question from.
func (s *Service) Snapshot(ctx context.Context) (*impact.Graph, error) { return s.snapshots.get(ctx) }

// SnapshotAt gives an earlier graph, if it is still kept.
func (s *Service) SnapshotAt(edition impact.Edition) (*impact.Graph, bool) {
	return s.snapshots.at(edition)
}

// Sources lists the configured sources, tried or not, and then whatever else has been ingested.
func (s *Service) Sources(ctx context.Context) ([]graph.Source, error) {
	if err := s.events.Note(ctx); err != nil {
		return nil, err
	}
	return s.NotedSources(ctx)
}

// NotedSources is Sources without a write, so its counts of events can be a few seconds old.
func (s *Service) NotedSources(ctx context.Context) ([]graph.Source, error) {
	tried, err := s.pipeline.Sources(ctx)
	if err != nil {
		return nil, err
	}
	var sources []graph.Source
	for _, configured := range s.config.Sources {
		source := graph.Source{Name: configured.Name, Warehouse: configured.Warehouse}
		if i := slices.IndexFunc(tried, func(t store.Source) bool { return t.Name == configured.Name }); i >= 0 {
			source.Health = tried[i].Health
			tried = slices.Delete(tried, i, i+1)
		}
		source.Kind = configured.Kind
		sources = append(sources, source)
	}
	for _, t := range tried {
		sources = append(sources, graph.Source{Name: t.Name, Health: t.Health})
	}
	return sources, nil
}
