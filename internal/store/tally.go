package store

import (
	"context"
	"fmt"
)

// Tally counts the distinct executions in any number of batches.
// It lives in a temporary table, which DuckDB can spill, so a huge file needs no more memory.
type Tally struct{ table string }

// NewTally starts a count. End it with EndTally.
func (s *Store) NewTally() *Tally {
	return &Tally{table: fmt.Sprintf("tally_%d", s.tallies.Add(1))}
}

func (t *Tally) create() string {
	return "CREATE TEMP TABLE IF NOT EXISTS " + t.table + " (key UBIGINT)"
}

func (c *commit) tally() error {
	if c.batch.Tally == nil || len(c.batch.packed.rows)+len(c.batch.Passed) == 0 {
		return nil
	}
	if err := c.exec(c.batch.Tally.create()); err != nil {
		return err
	}
	keys := make([]uint64, 0, len(c.batch.Passed)+len(c.batch.packed.rows))
	for _, id := range c.batch.Passed {
		keys = append(keys, keyOf(text(id)))
	}
	for i := range c.batch.packed.rows {
		keys = append(keys, keyOf(c.batch.packed.rows[i].reference))
	}
	return appendRows(c.tx, "temp.main."+c.batch.Tally.table, keys, asColumn)
}

func (s *Store) EndTally(ctx context.Context, tally *Tally) (int64, error) {
	var count int64
	err := s.write(ctx, func(t tx) error {
		if err := t.exec(tally.create()); err != nil {
			return err
		}
		if err := t.conn.QueryRowContext(ctx, "SELECT count(DISTINCT key) FROM "+tally.table).Scan(&count); err != nil {
			return err
		}
		return t.exec("DROP TABLE " + tally.table)
	})
	return count, err
}
