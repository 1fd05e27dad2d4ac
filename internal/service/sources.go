package service

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	firstRetry = 5 * time.Second
	// A failing source is tried at least this often, unless its own interval is longer.
	lastRetry    = 15 * time.Minute
	checkTimeout = 2 * time.Minute
)

// ErrNoSources means that a pull was asked for, and there is nothing to pull.
var ErrNoSources = errors.New("no source is configured: name files to ingest, or list sources in a file given with --config")

type feed struct {
	ingest.Feed
	interval time.Duration
	// busy is held during a pull.
	busy chan struct{}
	// next is when it is to be pulled, while its schedule rests.
	next atomic.Pointer[time.Time]
}

func feedsOf(config *configfile.File) []*feed {
	return lists.Map(config.Sources, func(s configfile.Source) *feed {
		return &feed{Feed: ingest.Feed{Name: s.Name, Kind: s.Kind, Open: s.Open}, interval: s.Interval, busy: make(chan struct{}, 1)}
	})
}

// Pull pulls each source once, and returns when the answers include what they gave.
// With an error, the report is of what was done before it, or nil.
func (s *Service) Pull(ctx context.Context) (*ingest.Report, error) {
	if len(s.feeds) == 0 {
		return nil, ErrNoSources
	}
	report, err := s.pull(ctx, s.feeds...)
	if err != nil {
		return report, err
	}
	return report, s.snapshots.catchUp(ctx)
}

func (s *Service) pull(ctx context.Context, feeds ...*feed) (*ingest.Report, error) {
	var held []ingest.Feed
	for _, f := range feeds {
		select {
		case f.busy <- struct{}{}:
			defer func() { <-f.busy }()
			held = append(held, f.Feed)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s.ingest(ctx, func() (*ingest.Report, error) { return s.pipeline.Pull(ctx, s.log, held...) })
}

func (s *Service) schedule(ctx context.Context, f *feed) {
	log := s.log.With("source", f.Name)
	failures := 0
	for rest := time.Duration(0); f.rest(ctx, rest); {
		report, err := s.pull(ctx, f)
		if ctx.Err() != nil {
			return
		}
		if err == nil && report.Sources[0].Error != "" {
			err = errors.New(report.Sources[0].Error)
		}
		if err != nil {
			failures++
			rest = backOff(f.interval, failures)
			log.Error("pull failed", "error", err, "retry_in", rest.Round(time.Millisecond))
			continue
		}
		failures, rest = 0, f.interval
		for _, rejection := range report.Sources[0].Rejections {
			log.Warn("record rejected", "record", rejection.String())
		}
		if report.Stored+report.Rejected > 0 {
			log.Info("pulled", "stored", report.Stored, "duplicate", report.Duplicate, "skipped", report.Skipped, "rejected", report.Rejected)
		}
	}
}

func (f *feed) rest(ctx context.Context, d time.Duration) bool {
	f.next.Store(new(time.Now().Add(d).UTC()))
	defer f.next.Store(nil)
	return sleep(ctx, d)
}

// backOff doubles with each failure. Its jitter keeps sources that failed together from retrying together.
func backOff(interval time.Duration, failures int) time.Duration {
	rest := min(min(firstRetry, interval)<<min(failures-1, 20), max(lastRetry, interval))
	return rest - rand.N(rest/5)
}

// Check is the outcome of trying one thing that a source needs.
type Check struct {
	Source string `json:"source"`
	What   string `json:"what"`
	// Problem is empty on success.
	Problem string `json:"problem,omitempty"`
}

func (s *Service) Check(ctx context.Context) []Check { return CheckSources(ctx, s.config) }

// CheckSources is Check for when no store is open.
func CheckSources(ctx context.Context, config *configfile.File) []Check {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	bySource := make([][]Check, len(config.Sources))
	var checking sync.WaitGroup
	for i := range config.Sources {
		checking.Go(func() { bySource[i] = check(ctx, &config.Sources[i]) })
	}
	checking.Wait()
	return append([]Check{}, slices.Concat(bySource...)...)
}

func check(ctx context.Context, s *configfile.Source) (checks []Check) {
	defer func() {
		if fault := recover(); fault != nil {
			checks = append(checks, Check{s.Name, "the check itself", fmt.Sprint("a fault in Downwind: ", fault)})
		}
	}()
	live, err := s.Open()
	if err != nil {
		return []Check{{s.Name, "settings", err.Error()}}
	}
	return lists.Map(live.Check(ctx), func(c source.Check) Check { return Check{s.Name, c.What, c.Problem} })
}
