// Package queue bounds how much work runs at once, and how much waits for its turn.
package queue

import (
	"context"
	"errors"
	"sync"
	"time"
)

// ErrFull means that there was no room to wait, or that no turn came in time.
var ErrFull = errors.New("the queue is full")

// Queue gives turns in the order in which they were asked for.
type Queue struct {
	running, admitted chan struct{}
	timeout           time.Duration
}

// New lets some run, and some more wait for up to the timeout.
func New(running, waiting int, timeout time.Duration) *Queue {
	return &Queue{make(chan struct{}, running), make(chan struct{}, running+waiting), timeout}
}

// Enter waits for a turn, and gives the function that ends it, which may be called more than once.
func (q *Queue) Enter(ctx context.Context) (leave func(), err error) {
	select {
	case q.admitted <- struct{}{}:
	default:
		return nil, ErrFull
	}
	select {
	case q.running <- struct{}{}:
		return sync.OnceFunc(func() {
			<-q.running
			<-q.admitted
		}), nil
	case <-time.After(q.timeout):
		err = ErrFull
	case <-ctx.Done():
		err = ctx.Err()
	}
	<-q.admitted
	return nil, err
}
