package service

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/downwind-data/downwind/impact"
)

// world is a store and a builder on the fake clock of a synctest bubble.
type world struct {
	*snapshots
	t                         *testing.T
	revision, builds, seconds atomic.Int64
	broken                    atomic.Bool
}

func inWorld(t *testing.T, following bool, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t}
		w.snapshots = newSnapshots(w.revision.Load, func(ctx context.Context) (*impact.Graph, error) {
			w.builds.Add(1)
			graph := &impact.Graph{Edition: impact.Edition{Revision: w.revision.Load()}}
			if sleep(ctx, time.Duration(w.seconds.Load())*time.Second); w.broken.Load() {
				panic("broken")
			}
			return graph, nil
		})
		defer w.close()
		if following {
			go w.follow(t.Context(), slog.New(slog.DiscardHandler))
			synctest.Wait()
		}
		test(w)
	})
}

func (w *world) want(revision int64, wait time.Duration) {
	w.t.Helper()
	started := time.Now()
	graph, err := w.get(w.t.Context())
	if err != nil || graph.Revision != revision || time.Since(started) != wait {
		w.t.Fatalf("got %v, %v after %s; want revision %d after %s", graph, err, time.Since(started), revision, wait)
	}
}

func TestOneShotBuildsOnceHoweverLongItTakes(t *testing.T) {
	inWorld(t, false, func(w *world) {
		w.seconds.Store(60)
		w.revision.Store(1)
		if !errors.Is(w.ready(), errLoading) {
			w.t.Error("ready before any build")
		}
		w.want(1, time.Minute)
		w.want(1, 0)
		if w.builds.Load() != 1 || w.ready() != nil {
			w.t.Errorf("%d builds; ready: %v", w.builds.Load(), w.ready())
		}
	})
}

func TestQuestionSeesAWriteUnlessBuildsAreSlow(t *testing.T) {
	inWorld(t, true, func(w *world) {
		w.seconds.Store(1)
		w.revision.Store(1)
		w.want(1, time.Second)

		w.seconds.Store(30)
		w.revision.Store(2)
		w.want(1, patience)

		time.Sleep(time.Minute)
		w.revision.Store(3)
		w.want(2, 0)
		time.Sleep(2 * time.Minute)
		w.want(3, 0)
	})
}

func TestFailedBuildIsAnErrorAndNotAnOldAnswer(t *testing.T) {
	inWorld(t, true, func(w *world) {
		w.broken.Store(true)
		w.revision.Store(1)
		if graph, err := w.get(w.t.Context()); err == nil || w.ready() == nil {
			w.t.Errorf("got %v", graph)
		}
		w.broken.Store(false)
		w.want(1, 0)
	})
}

func TestSnapshotsAreKeptForCursorsWithinLimits(t *testing.T) {
	inWorld(t, true, func(w *world) {
		for revision := range int64(2 * keepMost) {
			w.revision.Store(revision)
			w.want(revision, 0)
			if _, ok := w.at(impact.Edition{}); !ok {
				w.t.Fatal("lost a snapshot that is being paged through")
			}
		}
		if _, ok := w.at(impact.Edition{Revision: 1}); ok {
			w.t.Error("kept too many")
		}
		time.Sleep(keepFor + time.Second)
		_, old := w.at(impact.Edition{})
		if _, current := w.at(impact.Edition{Revision: w.revision.Load()}); old || !current {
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
