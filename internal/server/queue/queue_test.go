package queue

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := New(1, 1, time.Minute)
		enter := func(ctx context.Context) <-chan error {
			outcome := make(chan error, 1)
			go func() {
				_, err := q.Enter(ctx)
				outcome <- err
			}()
			synctest.Wait()
			return outcome
		}
		leave, err := q.Enter(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		started, waiting := time.Now(), enter(t.Context())
		if err := <-enter(t.Context()); !errors.Is(err, ErrFull) || time.Since(started) > 0 {
			t.Errorf("with no room: %v after %s", err, time.Since(started))
		}
		if err := <-waiting; !errors.Is(err, ErrFull) || time.Since(started) != time.Minute {
			t.Errorf("with no turn: %v after %s", err, time.Since(started))
		}
		ctx, cancel := context.WithCancel(t.Context())
		waiting = enter(ctx)
		cancel()
		if !errors.Is(<-waiting, context.Canceled) {
			t.Error("a caller who left went on waiting")
		}
		waiting = enter(t.Context())
		leave()
		leave()
		if err := <-waiting; err != nil {
			t.Errorf("after a turn ended: %v", err)
		}
		if err := <-enter(t.Context()); !errors.Is(err, ErrFull) {
			t.Errorf("leaving twice made two turns: %v", err)
		}
	})
}
