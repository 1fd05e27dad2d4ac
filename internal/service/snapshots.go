package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/downwind-data/downwind/impact"
)

const (
	// questionPatience is how long a question waits for a snapshot that has the events acknowledged before it.
	questionPatience = 2 * time.Second
	// A question that waits looks this often for further writes. If there are any, none waits for streamFor.
	streamCheck = 5 * time.Millisecond
	streamFor   = time.Second
	// recentFor is the longest that evidence can wait without ruling out NO_USE_SEEN.
	recentFor = 10 * time.Second
)

var errLoading = errors.New("the graph is still loading")

// makers are the functions that build, load and save a graph. See derive.Builder.
type makers struct {
	revision func() int64
	build    func(context.Context) (*impact.Graph, error)
	saved    func(ctx context.Context, stale bool) (*impact.Graph, error)
	save     func(context.Context, *impact.Graph) error
	prepare  func(*impact.Graph)
}

// snapshots runs one build at a time, and shares it among all who wait for it.
type snapshots struct {
	makers
	log *slog.Logger
	// A build outlasts the caller that started it, and ends with buildContext.
	buildContext context.Context
	cancelBuilds context.CancelFunc
	// promised is the revision of the last write that was acknowledged without waiting for a snapshot.
	promised atomic.Int64

	mutex   sync.Mutex
	current *impact.Graph
	// upToDateAt is the last time at which current is known to have had all that was stored.
	upToDateAt time.Time
	// loaded is set while current is the saved graph, and the builder has yet to read the store.
	loaded bool
	// minRevision is the revision before which graphs hold evidence that was forgotten, and onDisk the one that was last saved or loaded.
	minRevision, onDisk int64
	// err is that of the latest build.
	err      error
	builds   Builds
	building *task
	// following is set once builds run in the background, which lets a question take an older snapshot.
	following   bool
	streamUntil time.Time
	// heldUntil is when builds in the background stop waiting for an ingest.
	heldUntil time.Time
	kept      keptGraphs
}

type task struct {
	started time.Time
	done    chan struct{}
	err     error
}

func newSnapshots(m makers, log *slog.Logger) *snapshots {
	s := &snapshots{makers: m, log: log, onDisk: -1}
	s.buildContext, s.cancelBuilds = context.WithCancel(context.Background())
	return s
}

func (s *snapshots) close() {
	s.cancelBuilds()
	s.mutex.Lock()
	running := s.building
	s.mutex.Unlock()
	if running != nil {
		<-running.done
	}
	s.saveCurrent(context.Background())
}

// saveCurrent only logs a failure, which costs the next start a build.
func (s *snapshots) saveCurrent(ctx context.Context) {
	s.mutex.Lock()
	g, onDisk := s.current, s.onDisk
	s.mutex.Unlock()
	if g == nil || g.Revision == onDisk {
		return
	}
	if err := s.save(ctx, g); err != nil {
		if ctx.Err() == nil {
			s.log.Warn("the next start will have to build the graph", "error", err)
		}
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.onDisk = g.Revision
}

// start begins to make the next graph, unless that has begun. The mutex must be held.
func (s *snapshots) start() *task {
	if s.building != nil {
		return s.building
	}
	t, first, following := &task{started: time.Now(), done: make(chan struct{})}, s.builds.Succeeded == 0, s.following
	s.building = t
	go func() {
		var g *impact.Graph
		var loaded bool
		revision := s.revision()
		defer func() {
			if fault := recover(); fault != nil {
				t.err = fmt.Errorf("a fault in Downwind: %v\n%s", fault, debug.Stack())
			}
			s.finish(t, g, loaded, revision)
		}()
		if first {
			// A server starts from the saved graph even if that is behind the store.
			if g, t.err = s.saved(s.buildContext, following); t.err != nil {
				s.log.Warn("building the graph anew", "error", t.err)
			}
		}
		if loaded = g != nil; !loaded {
			g, t.err = s.build(s.buildContext)
		}
	}()
	return t
}

// finish makes a task's graph current. revision was the store's when the task began.
func (s *snapshots) finish(t *task, g *impact.Graph, loaded bool, revision int64) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	defer close(t.done)
	if t.err != nil {
		t.err = fmt.Errorf("the evidence is stored, but the graph could not be built from it: %w", t.err)
	}
	s.building, s.err = nil, t.err
	s.builds.count(t)
	if t.err != nil || g.Revision < s.minRevision {
		return
	}
	s.current, s.loaded = g, loaded
	if g.Revision >= revision {
		s.upToDateAt = t.started
	}
	if loaded {
		s.onDisk = g.Revision
	}
}

// discardAfter lets go of every graph, one that is being made too, if some work changes the store. Questions are
// answered as before until it ends, and then wait for a build.
func (s *snapshots) discardAfter(work func() error) error {
	before := s.revision()
	err := work()
	if s.revision() != before {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.minRevision, s.current, s.kept = s.revision(), nil, nil
	}
	return err
}

// await returns when the current graph has a revision, or when giveUp, which may be nil, says so.
func (s *snapshots) await(ctx context.Context, revision int64, giveUp func() bool) error {
	for {
		s.mutex.Lock()
		if s.current != nil && s.current.Revision >= revision {
			s.mutex.Unlock()
			return nil
		}
		t := s.start()
		s.mutex.Unlock()
		var check <-chan time.Time
		if giveUp != nil {
			check = time.After(streamCheck)
		}
		select {
		case <-t.done:
			if t.err != nil {
				return t.err
			}
		case <-check:
			if giveUp() {
				return nil
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// catchUp returns when the answers have every write made before the call.
func (s *snapshots) catchUp(ctx context.Context) error { return s.await(ctx, s.revision(), nil) }

// promise makes later questions wait a little for the writes so far.
func (s *snapshots) promise() { s.promised.Store(s.revision()) }

func (s *snapshots) get(ctx context.Context) (*impact.Graph, error) {
	s.mutex.Lock()
	following, exists, failed, streaming := s.following, s.current != nil, s.err != nil, time.Now().Before(s.streamUntil)
	s.mutex.Unlock()
	var err error
	var timedOut bool
	switch {
	case !following || failed:
		err = s.catchUp(ctx)
	case !exists:
		if err = s.await(ctx, 0, nil); err == nil {
			return s.get(ctx)
		}
	case !streaming:
		timedOut, err = s.awaitPromised(ctx)
	}
	if err != nil {
		return nil, err
	}
	if g := s.take(timedOut); g != nil {
		return g, nil
	}
	// It was discarded meanwhile.
	return s.get(ctx)
}

// take gives the current graph, which says so if the store has evidence that it lacks.
func (s *snapshots) take(timedOut bool) *impact.Graph {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.current == nil {
		return nil
	}
	s.kept.use(s.current, s.current)
	if !s.following || s.isUpToDate() {
		return s.current
	}
	g := *s.current
	g.Waiting = impact.Recent
	if timedOut || time.Since(s.upToDateAt) > recentFor {
		g.Waiting = impact.Backlog
	}
	return &g
}

// isUpToDate reports whether the current graph has all that is stored, and notes when it last had. The mutex must be held.
func (s *snapshots) isUpToDate() bool {
	now := time.Now()
	upToDate := s.current != nil && s.current.Revision >= s.revision()
	if upToDate {
		s.upToDateAt = now
	}
	return upToDate
}

// awaitPromised lets whoever sends an event and then asks see it. Under a stream of events no snapshot is
// ever the latest, so there a question takes the one at hand.
func (s *snapshots) awaitPromised(ctx context.Context) (timedOut bool, err error) {
	promised := s.promised.Load()
	deadline := time.Now().Add(questionPatience)
	err = s.await(ctx, promised, func() bool {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if s.promised.Load() != promised {
			s.streamUntil = time.Now().Add(streamFor)
			return true
		}
		// A build that has taken this long is a large one, and not worth waiting for.
		timedOut = !time.Now().Before(deadline) || (s.building != nil && time.Since(s.building.started) >= 2*questionPatience)
		return timedOut
	})
	return timedOut, err
}

func (s *snapshots) at(revision int64) (*impact.Graph, bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	g := s.kept.find(revision)
	if g == nil && s.current != nil && s.current.Revision == revision {
		g = s.current
	}
	if g != nil {
		s.kept.use(g, s.current)
	}
	return g, g != nil
}

func (s *snapshots) ready() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.err == nil && s.builds.Succeeded == 0 {
		return errLoading
	}
	return s.err
}
