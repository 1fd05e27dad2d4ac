package ingest

import (
	"context"
	"errors"
	"log/slog"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

// Feed is a configured live source.
type Feed struct {
	Name, Kind string
	// Open gives the source, ready to pull.
	Open func() (source.Live, error)
}

// Pull reads what is new in each feed, one after another, and records how that went. A feed's
// failure is in its Outcome. An error means that the store failed or ctx ended.
// One feed must not be pulled twice at once.
func (p *Pipeline) Pull(ctx context.Context, log *slog.Logger, feeds ...Feed) (*Report, error) {
	w := p.newWriter(ctx)
	report := &Report{}
	var errs []error
	for _, feed := range feeds {
		if ctx.Err() != nil || w.failure() != nil {
			break
		}
		outcome := &Outcome{Name: feed.Name, Kind: feed.Kind}
		report.Sources = append(report.Sources, outcome)
		sink := &liveSink{sink: w.newSink(outcome), log: log.With("source", feed.Name)}
		failure := guarded(func() error { return sink.pull(ctx, feed) })
		if failure != nil {
			outcome.Error = failure.Error()
		}
		if w.sync("", "") != nil {
			break
		}
		errs = append(errs, p.Store.UpdateHealth(context.WithoutCancel(ctx), feed.Name, func(health *store.Health) {
			before := *health
			noteHealth(health, outcome)
			if failure != nil && ctx.Err() != nil {
				// Being stopped is no fault of the source.
				health.LastError, health.LastSuccess = before.LastError, before.LastSuccess
			}
		}))
	}
	return report, errors.Join(append(errs, w.close(ctx, report))...)
}

// liveSink is the source.LiveSink of one pull.
type liveSink struct {
	*sink
	log *slog.Logger
}

func (s *liveSink) pull(ctx context.Context, feed Feed) error {
	live, err := feed.Open()
	if err != nil {
		return err
	}
	stored, err := s.store.Source(ctx, feed.Name)
	if err != nil {
		return err
	}
	return live.Pull(ctx, stored.Position, s)
}

// Add implements source.Sink.
func (s *liveSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

// AddGroup implements source.Sink.
func (s *liveSink) AddGroup(records int, facts ...lineage.Fact) error {
	if err := s.put(records, facts); err != nil || !s.batch.full(s.limit) {
		return err
	}
	return s.send("", "")
}

// Commit implements source.LiveSink.
func (s *liveSink) Commit(position string) error { return s.sync(s.outcome.Name, position) }

// Reading implements source.LiveSink.
func (s *liveSink) Reading(name string) {
	s.reading = name
	s.log.Debug("reading", "from", name)
}
