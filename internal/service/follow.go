package service

import (
	"context"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// followInterval is the least rest between builds that no question is waiting for.
	followInterval = 200 * time.Millisecond
	retryInterval  = 10 * time.Second
	saveInterval   = 10 * time.Minute
	// longBuild is the time after which a build has left enough garbage to hand memory back, which costs a collection.
	longBuild = 30 * time.Second
)

// follow starts keeping the snapshot current, until ctx ends. Whoever asks after it returns may get a saved graph.
func (s *snapshots) follow(ctx context.Context, running *sync.WaitGroup) {
	s.mutex.Lock()
	s.following = true
	s.mutex.Unlock()
	s.promise()
	running.Go(func() {
		var saved time.Time
		// It rests as long as it works, to leave time for ingesting and for questions.
		for rest := time.Duration(0); sleep(ctx, rest); {
			started := time.Now()
			err := s.step(ctx)
			rest = min(max(followInterval, time.Since(started)), recentFor/4)
			if err != nil && ctx.Err() == nil {
				s.log.Error("cannot build the graph", "error", err)
				rest = retryInterval
			} else if time.Since(saved) >= saveInterval {
				s.saveCurrent(ctx)
				saved = time.Now()
			}
		}
	})
}

// hold lets a short ingest end before the next build in the background. A build between its commits would bind
// access rows without their SQL, and the next would have to take that back.
func (s *snapshots) hold() (release func()) {
	set := func(until time.Time) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.heldUntil = until
	}
	set(time.Now().Add(recentFor / 2))
	return func() { set(time.Time{}) }
}

// step makes one more graph if the store has moved, and else gets the current one ready for questions. It builds after
// loading a saved graph too, so that the builder has read the store by the time that new evidence comes.
func (s *snapshots) step(ctx context.Context) error {
	s.mutex.Lock()
	s.kept.trim(s.current)
	if g := s.current; s.isUpToDate() && !s.loaded {
		s.mutex.Unlock()
		s.prepare(g)
		return nil
	} else if time.Now().Before(s.heldUntil) {
		s.mutex.Unlock()
		return nil
	}
	t := s.start()
	s.mutex.Unlock()
	select {
	case <-t.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if time.Since(t.started) > longBuild {
		debug.FreeOSMemory()
	}
	return t.err
}

// Builds tells how the making of snapshots has gone since the process started.
type Builds struct {
	Succeeded, Failed int
	// Started and Took are of the build, or the loading, that gave the current snapshot.
	Started time.Time
	Took    time.Duration
	// Behind is set when the store has evidence that the snapshot lacks.
	Behind bool
}

func (b *Builds) count(t *task) {
	if t.err != nil {
		b.Failed++
		return
	}
	b.Succeeded, b.Started, b.Took = b.Succeeded+1, t.started, time.Since(t.started)
}

func (s *Service) Builds() Builds {
	s.snapshots.mutex.Lock()
	defer s.snapshots.mutex.Unlock()
	builds := s.snapshots.builds
	builds.Behind = !s.snapshots.isUpToDate()
	return builds
}
