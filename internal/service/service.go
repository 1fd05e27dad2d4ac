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

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/trino"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/status"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/workload"
)

const noteInterval = 5 * time.Second

// Service is safe for concurrent use. It implements graph.Backend.
type Service struct {
	config      *configfile.File
	log         *slog.Logger
	store       *store.Store
	pipeline    *ingest.Pipeline
	events      map[string]*ingest.Events
	snapshots   *snapshots
	maintenance *maintenance
	feeds       []*feed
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
	if future, err := pipeline.Scrub(ctx); err != nil {
		return nil, errors.Join(err, st.Close())
	} else if future > 0 {
		log.Warn("the store's upgrade deleted records that are dated in the future", "records", future)
	}
	// One builder only loads and saves graphs, since maintenance replaces its own when evidence is forgotten.
	builder, maintenance := derive.New(st, config.Estate, tools), newMaintenance(derive.New(st, config.Estate, tools))
	graphs := makers{revision: st.Revision, build: maintenance.build, saved: builder.Saved, save: builder.Save, prepare: (*impact.Graph).Prepare}
	return &Service{
		config: config, log: log, store: st, pipeline: pipeline, feeds: feedsOf(config),
		events:    map[string]*ingest.Events{openlineage.Kind: pipeline.NewEvents(openlineage.Kind), trino.Kind: pipeline.NewEvents(trino.Kind)},
		snapshots: newSnapshots(graphs, log), maintenance: maintenance,
	}, nil
}

// Close releases the store. Run, and every other call, must have returned.
func (s *Service) Close() error {
	s.snapshots.close()
	return errors.Join(s.noteEvents(context.Background()), s.store.Close())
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
		if err := s.noteEvents(ctx); err != nil && ctx.Err() == nil {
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

func (s *Service) Complete(request ingest.Request) ingest.Request {
	return request.Complete(s.config.Warehouses)
}

// Files ingests the inputs, and returns when the answers include them.
// With an error, the report is of what was done before it, or nil.
func (s *Service) Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error) {
	namespace := s.Complete(request).Namespace
	isNew, err := s.isNew(ctx, namespace)
	if err != nil {
		return nil, err
	}
	report, err := s.ingest(ctx, func() (*ingest.Report, error) { return s.pipeline.Files(ctx, inputs, request) })
	if err == nil {
		err = s.snapshots.catchUp(ctx)
	}
	if err == nil && isNew {
		err = s.warnOfTypo(ctx, namespace, report)
	}
	return report, err
}

// StoreEvents returns once events of one kind, each given as its facts, are durable.
// It also counts those that could not be read.
func (s *Service) StoreEvents(ctx context.Context, kind string, events [][]lineage.Fact, rejected []error) error {
	defer s.snapshots.promise()
	return s.events[kind].Store(ctx, events, rejected)
}

func (s *Service) noteEvents(ctx context.Context) (err error) {
	for _, events := range s.events {
		err = errors.Join(err, events.Note(ctx))
	}
	return err
}

func (s *Service) Healthy(ctx context.Context) error { return s.store.Healthy(ctx) }

func (s *Service) Ready() error { return s.snapshots.ready() }

func (s *Service) Snapshot(ctx context.Context) (*impact.Graph, error) { return s.snapshots.get(ctx) }

// SnapshotAt gives an earlier graph, if it is still kept.
func (s *Service) SnapshotAt(revision int64) (*impact.Graph, bool) { return s.snapshots.at(revision) }

// Sources lists the configured sources, tried or not, and then whatever else has been ingested.
func (s *Service) Sources(ctx context.Context) ([]status.Source, error) {
	if err := s.noteEvents(ctx); err != nil {
		return nil, err
	}
	return s.NotedSources(ctx)
}

// NotedSources is Sources without a write, so its counts of events can be a few seconds old.
func (s *Service) NotedSources(ctx context.Context) ([]status.Source, error) {
	tried, err := s.pipeline.Sources(ctx)
	if err != nil {
		return nil, err
	}
	var sources []status.Source
	for i, configured := range s.config.Sources {
		source := status.Source{Name: configured.Name, Warehouse: configured.Warehouse, Live: true, NextAttempt: s.feeds[i].next.Load()}
		if i := slices.IndexFunc(tried, func(t store.Source) bool { return t.Name == configured.Name }); i >= 0 {
			source.Health = tried[i].Health
			tried = slices.Delete(tried, i, i+1)
		}
		source.Kind = configured.Kind
		sources = append(sources, source)
	}
	for _, t := range tried {
		source := status.Source{Name: t.Name, Health: t.Health, Live: ingest.IsLive(t.Name)}
		// A command without its configuration cannot tell, and must not hide a failure.
		source.Removed = s.config.IsLoaded() && source.Live
		if source.Removed {
			source.LastError, source.Problems = "", nil
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// NoticeDays gives the configured notice for a breaking change to a contract, or 0.
func (s *Service) NoticeDays() int { return s.config.Review.NoticeDays }

// Record adds entries to the journal, and returns when the answers include them.
func (s *Service) Record(ctx context.Context, entries ...lineage.Entry) error {
	if err := s.store.Record(ctx, entries...); err != nil {
		return err
	}
	return s.snapshots.catchUp(ctx)
}
