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
	broken, large, repeats   atomic.Bool
	disk                     atomic.Pointer[impact.Graph]
}

func built(revision int64) *impact.Graph {
	return &impact.Graph{Edition: impact.Edition{Revision: revision, Linked: revision}}
}

const amendTime = 50 * time.Millisecond

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.snapshots = newSnapshots(makers{
			revision: w.revision.Load,
			large:    func(*impact.Graph) bool { return w.large.Load() },
			prepare:  func(*impact.Graph) {},
			build: func(ctx context.Context) (*impact.Graph, error) {
				w.begun.Add(1)
				graph := built(w.revision.Load())
				if sleep(ctx, time.Duration(w.seconds.Load())*time.Second); w.broken.Load() {
					panic("broken")
				}
				return graph, nil
			},
			amend: func(ctx context.Context, base *impact.Graph) (*impact.Graph, error) {
				if w.broken.Load() && base.Revision < w.revision.Load() {
					return nil, errors.New("broken")
				}
				graph := built(base.Revision)
				if graph.Revision = w.revision.Load(); graph.Revision > graph.Linked {
					if !w.repeats.Load() {
						graph.Pending = impact.Recent
					}
					sleep(ctx, amendTime)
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

func (w *world) want(revision, linked int64, wait time.Duration) {
	w.t.Helper()
	started := time.Now()
	graph, err := w.get(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	if want := (impact.Edition{Revision: revision, Linked: linked}); graph.Edition != want || time.Since(started) != wait {
		w.t.Fatalf("got %+v after %s; want %+v after %s", graph.Edition, time.Since(started), want, wait)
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
		w.large.Store(true)
		w.disk.Store(built(1))
		w.revision.Store(2)
		if !errors.Is(w.ready(), errLoading) {
			w.t.Error("ready before any build")
		}
		w.want(2, 2, time.Minute)
		w.want(2, 2, 0)
		w.wantBuilds(1)
		if w.close(); w.ready() != nil || w.disk.Load().Revision != 2 {
			w.t.Errorf("saved %+v; ready: %v", w.disk.Load().Edition, w.ready())
		}
	})
}

func TestAServerStartsFromALargeSavedGraphThatIsBehind(t *testing.T) {
	inWorld(t, func(w *world) {
		w.seconds.Store(30)
		w.large.Store(true)
		w.disk.Store(built(1))
		w.revision.Store(5)
		w.serve()
		w.want(5, 1, amendTime)
		time.Sleep(time.Minute)
		w.want(5, 5, 0)
	})
}

func TestAQuestionSeesAnEventByABuildOrElseByAnAmendment(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		w.seconds.Store(1)
		w.event()
		w.want(1, 1, time.Second)

		w.seconds.Store(30)
		w.event()
		w.want(2, 1, slowBuild+streamCheck+amendTime)

		// The build ends with less than has been shown, and must not take that back.
		w.event()
		w.want(3, 1, amendTime)
		time.Sleep(30 * time.Second)
		w.want(3, 2, 0)
		time.Sleep(2 * time.Minute)
		w.want(3, 3, 0)
	})
}

func TestAStreamOfEventsHoldsUpNoQuestionAndStartsFewBuilds(t *testing.T) {
	for repeats, builds := range map[bool]int64{true: 1, false: 3} {
		inWorld(t, func(w *world) {
			w.large.Store(true)
			w.repeats.Store(repeats)
			w.serve()
			w.seconds.Store(20)
			const interval = 2 * time.Millisecond
			go func() {
				for sleep(w.t.Context(), interval) {
					w.event()
				}
			}()
			for range 300 {
				time.Sleep(time.Second)
				started := time.Now()
				g, err := w.get(w.t.Context())
				if lag := time.Duration(w.revision.Load()-g.Revision) * interval; err != nil || lag > time.Second || time.Since(started) > streamCheck {
					w.t.Fatalf("an answer took %s, and was %s behind: %v", time.Since(started), lag, err)
				}
			}
			w.wantBuilds(builds)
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
		w.want(1, 1, 0)
	})
}

func TestAfterAFailedAmendmentAQuestionWaitsForABuild(t *testing.T) {
	inWorld(t, func(w *world) {
		w.large.Store(true)
		w.serve()
		w.seconds.Store(20)
		w.broken.Store(true)
		w.revision.Add(1)
		time.Sleep(followInterval + time.Millisecond)
		w.broken.Store(false)
		if graph, err := w.get(w.t.Context()); err != nil || graph.Linked != 1 {
			w.t.Errorf("got %v, %v", graph, err)
		}
	})
}

func TestSnapshotsAreKeptForCursorsWithinLimits(t *testing.T) {
	inWorld(t, func(w *world) {
		w.serve()
		for revision := range int64(2 * keepMost) {
			w.want(revision, revision, 0)
			if _, ok := w.at(built(0).Edition); !ok {
				w.t.Fatal("lost a snapshot that is being paged through")
			}
			w.event()
		}
		if _, ok := w.at(built(1).Edition); ok {
			w.t.Error("kept too many")
		}
		time.Sleep(keepFor + time.Second)
		_, old := w.at(built(0).Edition)
		if _, current := w.at(built(w.revision.Load()).Edition); old || !current {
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
