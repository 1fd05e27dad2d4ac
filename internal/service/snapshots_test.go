package service

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/downwind-data/downwind/impact"
)

// world is a store and its makers of graphs on the fake clock of a synctest bubble.
type world struct {
	*snapshots
	t                        *testing.T
	revision, begun, seconds atomic.Int64
	broken                   atomic.Bool
	disk                     atomic.Pointer[impact.Graph]
}

func built(revision int64) *impact.Graph {
	return &impact.Graph{Revision: revision}
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.snapshots = newSnapshots(makers{
			revision: w.revision.Load,
			prepare:  func(*impact.Graph) {},
			build: func(ctx context.Context) (*impact.Graph, error) {
				w.begun.Add(1)
				graph := built(w.revision.Load())
				sleep(ctx, time.Duration(w.seconds.Load())*time.Second)
				if w.broken.Load() {
					panic("broken")
				}
				return graph, nil
			},
			saved: func(_ context.Context, stale bool) (*impact.Graph, error) {
				if g := w.disk.Load(); g != nil && (stale || g.Revision == w.revision.Load()) {
					return g, nil
				}
				return nil, nil
			},
			save: func(_ context.Context, g *impact.Graph) error {
				w.disk.Store(g)
				return nil
			},
		}, slog.New(slog.DiscardHandler))
		defer w.close()
		test(w)
	})
}

func (w *world) serve() {
	w.follow(w.t.Context(), &sync.WaitGroup{})
	synctest.Wait()
}

func (w *world) event() {
	w.revision.Add(1)
	w.promise()
}

func (w *world) want(revision int64, waiting impact.Waiting, wait time.Duration) {
	w.t.Helper()
	started := time.Now()
	graph, err := w.get(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	if graph.Revision != revision || graph.Waiting != waiting || time.Since(started) != wait {
		w.t.Fatalf("got revision %d, waiting %d, after %s; want %d, %d, %s", graph.Revision, graph.Waiting, time.Since(started), revision, waiting, wait)
	}
}

func (w *world) wantBuilds(n int64) {
	w.t.Helper()
	if got := w.begun.Load(); got != n {
		w.t.Fatalf("%d builds, want %d", got, n)
	}
}

func TestOneShotBuildsOnceHoweverLongItTakesAndSaves(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seconds.Store(60)
		w.disk.Store(built(1))
		w.revision.Store(2)
		if !errors.Is(w.ready(), errLoading) {
			w.t.Error("ready before any build")
		}
		w.want(2, impact.NothingWaits, time.Minute)
		w.want(2, impact.NothingWaits, 0)
		w.wantBuilds(1)
		w.close()
		if w.ready() != nil || w.disk.Load().Revision != 2 {
			w.t.Errorf("saved %+v; ready: %v", w.disk.Load().Revision, w.ready())
		}
	})
}

func TestABuildWaitsForAShortIngestAndNotForALongOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		commitAndWait := func(d time.Duration, builds int64) {
			w.revision.Add(1)
			time.Sleep(d)
			w.wantBuilds(builds)
		}
		release := w.hold()
		commitAndWait(time.Second, 1)
		release()
		commitAndWait(time.Second, 2)

		defer w.hold()()
		commitAndWait(4*time.Second, 2)
		commitAndWait(2*time.Second, 3)
	})
}

func TestAServerStartsFromASavedGraphThatIsBehind(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seconds.Store(30)
		w.disk.Store(built(1))
		w.revision.Store(5)
		w.serve()
		w.want(1, impact.Backlog, questionPatience)
		time.Sleep(10 * time.Second)
		w.want(1, impact.Backlog, streamCheck)
		time.Sleep(time.Minute)
		w.want(5, impact.NothingWaits, 0)
	})
}

func TestAServerReadsTheStoreBehindASavedGraphThatIsCurrent(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seconds.Store(30)
		w.disk.Store(built(0))
		w.serve()
		time.Sleep(time.Second)
		w.want(0, impact.NothingWaits, 0)
		time.Sleep(time.Hour)
		w.wantBuilds(1)
	})
}

func TestAQuestionSeesAnEventOrElseAGapThatBlocks(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		w.seconds.Store(1)
		w.event()
		w.want(1, impact.NothingWaits, time.Second)

		w.seconds.Store(3)
		w.event()
		w.want(1, impact.Backlog, questionPatience)
		w.want(2, impact.NothingWaits, time.Second)
	})
}

func TestAStreamOfEventsHoldsUpNoQuestionAndBlocksOnlyIfBuildsFallBehind(t *testing.T) {
	for seconds, want := range map[int64]impact.Waiting{1: impact.Recent, 20: impact.Backlog} {
		inWorld(t, func(w *world) {
			w.serve()
			w.seconds.Store(seconds)
			const interval = 2 * time.Millisecond
			go func() {
				for sleep(w.t.Context(), interval) {
					w.event()
				}
			}()
			time.Sleep(recentFor)
			for range 100 {
				time.Sleep(time.Second)
				started := time.Now()
				g, err := w.get(w.t.Context())
				lag := time.Duration(w.revision.Load()-g.Revision) * interval
				if err != nil || g.Waiting != want || (lag > recentFor) != (want == impact.Backlog) || time.Since(started) > streamCheck {
					w.t.Fatalf("an answer took %s, was %s behind, and had waiting %d: %v", time.Since(started), lag, g.Waiting, err)
				}
			}
		})
	}
}

func TestFailedBuildIsAnErrorAndNotAnOldAnswer(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		w.broken.Store(true)
		w.event()
		if graph, err := w.get(w.t.Context()); err == nil || w.ready() == nil {
			w.t.Errorf("got %v", graph)
		}
		w.broken.Store(false)
		w.want(1, impact.NothingWaits, 0)
	})
}

func TestSnapshotsAreKeptForCursorsWithinLimits(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		for revision := range int64(2 * keepAtMost) {
			w.want(revision, impact.NothingWaits, 0)
			if _, ok := w.at(0); !ok {
				w.t.Fatal("lost a snapshot that is being paged through")
			}
			w.event()
		}
		if _, ok := w.at(1); ok {
			w.t.Error("kept too many")
		}
		time.Sleep(keepFor + time.Second)
		_, old := w.at(0)
		if _, current := w.at(w.revision.Load()); old || !current {
			w.t.Errorf("after a while, kept the old one: %t, the current one: %t", old, current)
		}
	})
}

func TestBackOffDoublesUpToALimit(t *testing.T) {
	for _, c := range []struct {
		interval time.Duration
		failures int
		want     time.Duration
	}{
		{time.Hour, 1, firstRetry}, {time.Hour, 3, 4 * firstRetry}, {time.Hour, 1000, time.Hour},
		{time.Second, 1, time.Second}, {time.Second, 1000, lastRetry},
	} {
		if got := backOff(c.interval, c.failures); got > c.want || got < c.want*4/5 {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
