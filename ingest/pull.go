package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lineage/status"
)

// Feed is a configured live source.
type Feed struct {
	Name, Kind string
	Open       func() (source.Live, error)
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
		sink := &liveSink{sink: w.newSink(outcome), pipeline: p, log: log.With("source", feed.Name)}
		failure := catchPanic(func() error { return sink.pull(ctx, feed) })
		if failure != nil {
			outcome.Error = secrets.StripProse(failure.Error())
		}
		if w.sync("", "") != nil {
			break
		}
		noted := *outcome
		errs = append(errs, p.Store.UpdateHealth(context.WithoutCancel(ctx), feed.Name, func(health *status.Health) {
			success := health.LastSuccess
			if failure != nil && ctx.Err() != nil {
				// Being stopped is no fault of the source, and no success.
				noted.Error = health.LastError
			}
			updateHealth(health, &noted)
			if failure != nil {
				health.LastSuccess = success
			}
		}))
	}
	return report, errors.Join(append(errs, w.close(ctx, report))...)
}

type liveSink struct {
	*sink
	pipeline *Pipeline
	log      *slog.Logger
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

func (s *liveSink) Add(facts ...lineage.Fact) error { return s.AddGroup(1, facts...) }

func (s *liveSink) AddGroup(records int, facts ...lineage.Fact) error {
	if err := s.put(s.rejectInvalid(records, facts, source.CheckTimes)); err != nil || !s.batch.full(s.limit) {
		return err
	}
	return s.send("", "")
}

// Reject also keeps an id for the record, so that it counts once when a later pull reads it again.
func (s *liveSink) Reject(line int, cause error) {
	s.sink.Reject(line, cause)
	id := xxh3.HashString(fmt.Sprint(s.reading, line, cause))
	if named, ok := errors.AsType[source.RecordError](cause); ok {
		id = named.Record
	}
	if len(s.outcome.rejected) < maxKnownRejections {
		s.outcome.rejected = append(s.outcome.rejected, id)
	}
}

func (s *liveSink) ReadFile(ctx context.Context, file source.WholeFile) (sound bool, err error) {
	request := Request{Namespace: file.Namespace, Kind: file.Kind, Database: file.Database, Encoding: decode.Encoding(file.Encoding)}
	run, err := s.pipeline.newFileRun(s.writer, request)
	if err != nil {
		return false, err
	}
	info, err := os.Stat(file.Path)
	if err != nil {
		return false, nil //nolint:nilerr // It has just been removed.
	}
	input := inFolder(file.Path, info)
	// Nobody reads the outcome of each pull, so a file of no known kind is a fault, and not only a line of a report.
	input.InFolder = false
	read := run.file(ctx, input)
	run.readHeld(ctx)
	// Its records are counted once they are committed.
	if err := cmp.Or(ctx.Err(), s.sync("", "")); err != nil {
		return false, err
	}
	sound = read.Rejected == 0
	if file.Unsettled {
		read.Rejected, read.Rejections, read.Error = 0, nil, ""
	}
	s.outcome.include(read)
	return sound, nil
}

func (s *liveSink) Commit(position string) error { return s.sync(s.outcome.Name, position) }

func (s *liveSink) Reading(name string) {
	s.reading = name
	s.log.Debug("reading", "from", name)
}
