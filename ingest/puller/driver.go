package puller

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"
)

// Through queries by a driver. The function cause may add to the driver's errors, as with Because.
func Through(db *sql.DB, cause func(error) error) Query {
	return func(ctx context.Context, text string, each func([]string, [][]byte) error) error {
		result, err := db.QueryContext(ctx, text) //nolint:rowserrcheck // stallGuard does.
		if err != nil {
			return cause(err)
		}
		rows := &stallGuard{cursor: result, timeout: longestStall}
		defer rows.close()
		headings, err := result.Columns()
		if err != nil {
			return cause(err)
		}
		cells, targets := make([][]byte, len(headings)), make([]any, len(headings))
		for i := range cells {
			targets[i] = (*cell)(&cells[i])
		}
		for rows.next(ctx) {
			if err := result.Scan(targets...); err != nil {
				return err
			}
			if err := each(headings, cells); err != nil {
				return err
			}
		}
		// A chunk of the result can fail after rows have come.
		if err := rows.err(); err != nil {
			return cause(err)
		}
		return nil
	}
}

// cell takes a value as the text that an export would hold.
type cell []byte

func (c *cell) Scan(value any) error {
	*c = (*c)[:0]
	switch value := value.(type) {
	case nil:
	case string:
		*c = append(*c, strings.ToValidUTF8(value, "\ufffd")...)
	case []byte:
		*c = append(*c, strings.ToValidUTF8(string(value), "\ufffd")...)
	case time.Time:
		*c = value.AppendFormat(*c, time.RFC3339Nano)
	default:
		*c = fmt.Append(*c, value)
	}
	return nil
}

// longestStall is how long one chunk of a result may take.
const longestStall = 5 * time.Minute

var errStalled = errors.New("the result stopped coming")

type cursor interface {
	Next() bool
	Err() error
	Close() error
}

// stallGuard gives up on a result that stalls. When a chunk fails at the wrong moment, gosnowflake 2.3 misses the
// signal and waits for ever, whatever its context says.
type stallGuard struct {
	cursor
	timeout time.Duration
	// abandoned is why a call of Next was left to run. The cursor must not be touched afterwards, since it would block.
	abandoned error
}

func (w *stallGuard) next(ctx context.Context) bool {
	found, stall := make(chan bool, 1), time.NewTimer(w.timeout)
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

func (w *stallGuard) err() error {
	if w.abandoned != nil {
		return w.abandoned
	}
	return w.Err()
}

func (w *stallGuard) close() {
	if w.abandoned == nil {
		_ = w.Close()
	} else {
		go w.Close()
	}
}
