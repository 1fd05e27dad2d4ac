package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	// expiryInterval is how often a server looks. The store makes an expiry due at most once a day.
	expiryInterval = time.Hour
	// expiryPatience bounds how long new ingests queue behind an expiry that waits for a long one.
	expiryPatience = time.Minute
	watchInterval  = time.Second
	allIngests     = math.MaxInt32
)

// maintenance lets an expiry or a forget have the builder, and the logs, to itself.
type maintenance struct {
	building sync.Mutex
	builder  *derive.Builder
	// ingests has a unit taken by each file ingest or pull that is running.
	ingests *semaphore.Weighted
}

func newMaintenance(builder *derive.Builder) *maintenance {
	return &maintenance{builder: builder, ingests: semaphore.NewWeighted(allIngests)}
}

func (m *maintenance) build(ctx context.Context) (*impact.Graph, error) {
	m.building.Lock()
	defer m.building.Unlock()
	return m.builder.Build(ctx)
}

// alone runs work that deletes evidence.
func (m *maintenance) alone(ctx context.Context, work func() error) error {
	waiting, stop := context.WithTimeout(ctx, expiryPatience)
	defer stop()
	if m.ingests.Acquire(waiting, allIngests) != nil {
		return errors.Join(ErrIngestInHand, ctx.Err())
	}
	defer m.ingests.Release(allIngests)
	m.building.Lock()
	defer m.building.Unlock()
	return work()
}

// ingest keeps an expiry away from some work, which would otherwise vouch for a span that had just been emptied.
func (s *Service) ingest(ctx context.Context, work func() (*ingest.Report, error)) (*ingest.Report, error) {
	if err := s.maintenance.ingests.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.maintenance.ingests.Release(1)
	defer s.snapshots.hold()()
	return work()
}

// Backup writes a backup of the store, which stays in use meanwhile.
func (s *Service) Backup(ctx context.Context, w io.Writer) error {
	if err := s.noteEvents(ctx); err != nil {
		return err
	}
	return s.store.Backup(ctx, w)
}

func (s *Service) retention(ctx context.Context) (time.Duration, error) {
	return s.store.Retention(ctx, time.Duration(s.config.Retention), config.DefaultRetention)
}

// Expire deletes what is older than the retention and no longer needed.
func (s *Service) Expire(ctx context.Context) (store.Expired, error) {
	retention, err := s.retention(ctx)
	if err != nil {
		return store.Expired{}, err
	}
	var expired store.Expired
	err = s.maintenance.alone(ctx, func() (err error) {
		expired, err = s.maintenance.builder.Expire(ctx, retention, time.Now())
		return err
	})
	return expired, err
}

// ExpireIfDue runs Expire at most once a day, and only if something is old enough. A failure loses nothing,
// and is only logged.
func (s *Service) ExpireIfDue(ctx context.Context) {
	var due bool
	var expired store.Expired
	retention, err := s.retention(ctx)
	if err == nil {
		due, err = s.store.ExpiryDue(ctx, retention, time.Now())
	}
	if err == nil && due {
		expired, err = s.Expire(ctx)
	}
	if err != nil && ctx.Err() == nil {
		s.log.Warn("old evidence was not expired this time", "error", err)
	} else if expired != (store.Expired{}) {
		s.log.Info("expired old evidence", "retention", fmt.Sprintf("%dd", retention/(24*time.Hour)),
			"executions", expired.Executions, "declarations", expired.Declarations, "reports", expired.Reports)
	}
}

// expireOnSchedule lets the first snapshot go first.
func (s *Service) expireOnSchedule(ctx context.Context) {
	for rest := time.Duration(0); sleep(ctx, rest); rest = expiryInterval {
		if s.snapshots.catchUp(ctx) == nil {
			s.ExpireIfDue(ctx)
		}
	}
}

// Watch returns nil when ctx ends, or an error as soon as DuckDB has given up on the store. Only a new start
// mends that, and until then a server could store nothing, and would answer from a snapshot that only ages.
func (s *Service) Watch(ctx context.Context) error {
	for sleep(ctx, watchInterval) {
		if err := s.store.Healthy(ctx); store.Invalidated(err) {
			return fmt.Errorf("the store has failed, so the server stopped: %w", err)
		}
	}
	return nil
}
