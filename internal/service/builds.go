package service

import (
	"context"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
)

// Builds tells how the making of snapshots has gone since the process started.
type Builds struct {
	Succeeded, Failed int
	// Started and Took are of the build that gave the current snapshot.
	Started time.Time
	Took    time.Duration
	// Behind is set when the store has evidence that the snapshot lacks.
	Behind bool
}

type builds struct {
	mutex    sync.Mutex
	sofar    Builds
	revision int64
}

func (b *builds) timed(build func(context.Context) (*impact.Graph, error)) func(context.Context) (*impact.Graph, error) {
	return func(ctx context.Context) (built *impact.Graph, err error) {
		started := time.Now()
		// A build that panics is counted too.
		defer func() {
			b.mutex.Lock()
			defer b.mutex.Unlock()
			if built == nil || err != nil {
				b.sofar.Failed++
				return
			}
			b.sofar.Succeeded++
			b.sofar.Started, b.sofar.Took, b.revision = started, time.Since(started), built.Revision
		}()
		return build(ctx)
	}
}

// Builds is for metrics.
func (s *Service) Builds() Builds {
	s.builds.mutex.Lock()
	defer s.builds.mutex.Unlock()
	builds := s.builds.sofar
	builds.Behind = builds.Succeeded == 0 || s.builds.revision < s.store.Revision()
	return builds
}
