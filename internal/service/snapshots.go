package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/downwind-data/downwind/impact"
)

const (
	// patience is how long a question waits for a snapshot that has the latest writes.
	patience = 2 * time.Second
	// followInterval is the least rest between builds that no question is waiting for.
	followInterval = 200 * time.Millisecond
	retryInterval  = 10 * time.Second
	// A snapshot that answered a question is kept for its cursors, within both limits.
	keepFor  = 10 * time.Minute
	keepMost = 6
)

var errLoading = errors.New("the graph is still loading")

// snapshots runs one build at a time, and shares each among all who wait for it.
type snapshots struct {
	revision func() int64
	build    func(context.Context) (*impact.Graph, error)
	// A build outlasts the caller that started it, and ends with life.
	life context.Context
	end  context.CancelFunc

	mutex   sync.Mutex
	current *impact.Graph
	// err is that of the latest build, and took is the time of the latest one after the first.
	err     error
	took    time.Duration
	running *build
	// following is set once builds run in the background, which lets a question take an older snapshot.
	following bool
	// kept is in order of last use.
	kept []kept
}

type build struct {
	started time.Time
	done    chan struct{}
	err     error
}

type kept struct {
	graph *impact.Graph
	used  time.Time
}

func newSnapshots(revision func() int64, build func(context.Context) (*impact.Graph, error)) *snapshots {
	s := &snapshots{revision: revision, build: build}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *snapshots) close() {
	s.end()
	s.mutex.Lock()
	running := s.running
	s.mutex.Unlock()
	if running != nil {
		<-running.done
	}
}

// towards gives the build to wait for, or nil once the snapshot has reached a revision.
func (s *snapshots) towards(revision int64) *build {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.current != nil && s.current.Revision >= revision {
		return nil
	}
	if s.running == nil {
		s.running = &build{started: time.Now(), done: make(chan struct{})}
		go s.run(s.running)
	}
	return s.running
}

func (s *snapshots) run(b *build) {
	var graph *impact.Graph
	defer func() {
		if fault := recover(); fault != nil {
			b.err = fmt.Errorf("a fault in Downwind: %v\n%s", fault, debug.Stack())
		}
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if b.err != nil {
			b.err = fmt.Errorf("the evidence is stored, but the graph could not be built from it: %w", b.err)
		} else {
			if s.current != nil {
				s.took = time.Since(b.started)
			}
			s.current = graph
		}
		s.err, s.running = b.err, nil
		close(b.done)
	}()
	graph, b.err = s.build(s.life)
}

// await returns when the snapshot has every write made before the call, or when limit fires.
func (s *snapshots) await(ctx context.Context, limit <-chan time.Time) error {
	revision := s.revision()
	for b := s.towards(revision); b != nil; b = s.towards(revision) {
		select {
		case <-b.done:
			if b.err != nil {
				return b.err
			}
		case <-limit:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *snapshots) catchUp(ctx context.Context) error { return s.await(ctx, nil) }

func (s *snapshots) get(ctx context.Context) (*impact.Graph, error) {
	s.mutex.Lock()
	mayLag := s.following && s.current != nil && s.err == nil
	slow := s.took > patience || s.running != nil && time.Since(s.running.started) > patience
	s.mutex.Unlock()
	var err error
	switch {
	case !mayLag:
		err = s.catchUp(ctx)
	case !slow:
		err = s.await(ctx, time.After(patience))
	}
	if err != nil {
		return nil, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.keep(s.current)
	return s.current, nil
}

func (s *snapshots) keep(graph *impact.Graph) {
	s.kept = slices.DeleteFunc(s.kept, func(k kept) bool { return k.graph == graph })
	s.kept = append(s.kept, kept{graph, time.Now()})
	s.kept = slices.Delete(s.kept, 0, max(0, len(s.kept)-keepMost))
}

func (s *snapshots) at(edition impact.Edition) (*impact.Graph, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, k := range slices.Concat(s.kept, []kept{{graph: s.current}}) {
		if k.graph != nil && k.graph.Edition == edition {
			s.keep(k.graph)
			return k.graph, true
		}
	}
	return nil, false
}

func (s *snapshots) ready() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err == nil && s.current == nil {
		return errLoading
	}
	return s.err
}

// follow builds whenever the store has moved, and rests as long as it builds, to leave time for ingesting.
func (s *snapshots) follow(ctx context.Context, log *slog.Logger) {
	s.mutex.Lock()
	s.following = true
	s.mutex.Unlock()
	for rest := time.Duration(0); sleep(ctx, rest); {
		started := time.Now()
		err := s.catchUp(ctx)
		rest = max(followInterval, time.Since(started))
		if err != nil && ctx.Err() == nil {
			log.Error("cannot build the graph", "error", err)
			rest = retryInterval
		}
		s.mutex.Lock()
		s.kept = slices.DeleteFunc(s.kept, func(k kept) bool { return time.Since(k.used) > keepFor })
		s.mutex.Unlock()
	}
}
