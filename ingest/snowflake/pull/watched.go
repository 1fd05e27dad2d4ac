package pull

import (
	"context"
	"errors"
	"time"
)

// longestStall is how long one chunk of a result may take.
const longestStall = 5 * time.Minute

var errStalled = errors.New("the result stopped coming")

type cursor interface {
	Next() bool
	Err() error
	Close() error
}

// watched gives up on a result that stalls. When a chunk fails at the wrong moment, gosnowflake 2.3 misses the
// signal and waits for ever, whatever its context says.
type watched struct {
	cursor
	patience time.Duration
	// abandoned is why a call of Next was left to run. The cursor must not be touched afterwards, since it would block.
	abandoned error
}

func (w *watched) next(ctx context.Context) bool {
	found, stall := make(chan bool, 1), time.NewTimer(w.patience)
	defer stall.Stop()
	go func() { found <- w.Next() }()
	select {
	case more := <-found:
		return more
	case <-stall.C:
		w.abandoned = errStalled
	case <-ctx.Done():
		w.abandoned = ctx.Err()
	}
	return false
}

func (w *watched) err() error {
	if w.abandoned != nil {
		return w.abandoned
	}
	return w.Err()
}

func (w *watched) close() {
	if w.abandoned == nil {
		_ = w.Close()
	} else {
		go w.Close()
	}
}
