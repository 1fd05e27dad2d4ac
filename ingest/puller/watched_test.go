package puller

import (
	"context"
	"errors"
	"testing"
	"time"
)

// stuck blocks in every call, as the driver's rows do, until it is closed.
type stuck chan struct{}

func (s stuck) Next() bool   { <-s; return false }
func (s stuck) Err() error   { <-s; return nil }
func (s stuck) Close() error { <-s; return nil }

func TestAStalledResultIsAnError(t *testing.T) {
	rows := make(stuck)
	defer close(rows)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx     context.Context
		timeout time.Duration
		want    error
	}{{t.Context(), time.Millisecond, errStalled}, {cancelled, time.Hour, context.Canceled}} {
		w := &stallGuard{cursor: rows, timeout: c.timeout}
		if w.next(c.ctx) || !errors.Is(w.err(), c.want) {
			t.Errorf("got %v, want %v", w.err(), c.want)
		}
		w.close()
	}
}
