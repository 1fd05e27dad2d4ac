package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Commit stores a batch durably, leaving out the rows that are already there.
// It returns the Record of each row that was new, in no order and with repeats.
func (s *Store) Commit(ctx context.Context, batch *Batch) ([]int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	c := commit{revision: s.Revision() + 1, lastUndated: s.lastUndated}
	err := transact(ctx, s.writer, func(t tx) error {
		c.tx = t
		return c.write(batch)
	})
	if err != nil {
		return nil, fmt.Errorf("write to the store: %w", err)
	}
	if len(c.fresh) > 0 {
		s.revision.Store(c.revision)
		s.lastUndated = c.lastUndated
	}
	return c.fresh, nil
}

type commit struct {
	tx
	hasher
	revision    int64
	lastUndated time.Time
	fresh       []int
}

func (c *commit) write(batch *Batch) error {
	for _, step := range []func(*Batch) error{c.executions, c.sessions, c.declarations, c.tally, c.position} {
		if err := step(batch); err != nil {
			return err
		}
	}
	if len(c.fresh) == 0 {
		return nil
	}
	if err := c.shapes(batch.Shapes); err != nil {
		return err
	}
	if err := c.documents("accesses", batch.Accesses); err != nil {
		return err
	}
	if err := c.documents("contents", batch.Contents); err != nil {
		return err
	}
	return c.setMeta("revision", strconv.FormatInt(c.revision, 10))
}

type identified[T any] struct {
	id  uint64
	row *T
}

// unstored gives the rows whose ids the query does not find, once each. Its last parameter is the ids.
func unstored[T any](t tx, rows []T, idOf func(*T) uint64, query string, args ...any) ([]identified[T], error) {
	if len(rows) == 0 {
		return nil, nil
	}
	ids := make([]uint64, len(rows))
	for i := range rows {
		ids[i] = idOf(&rows[i])
	}
	seen := make(map[uint64]struct{}, len(rows))
	var id uint64
	err := each(t.ctx, t.conn, query, append(args, ids), []any{&id}, func() error {
		seen[id] = struct{}{}
		return nil
	})
	fresh := make([]identified[T], 0, len(rows)-len(seen))
	for i, id := range ids {
		if _, ok := seen[id]; !ok {
			seen[id] = struct{}{}
			fresh = append(fresh, identified[T]{id, &rows[i]})
		}
	}
	return fresh, err
}

func (c *commit) shapes(shapes []Shape) error {
	fresh, err := unstored(c.tx, shapes, func(s *Shape) uint64 { return s.ID }, "SELECT id FROM shapes WHERE id IN "+idSet)
	if err != nil {
		return err
	}
	return appendRows(c.tx, "shapes", fresh, func(row []driver.Value, s *identified[Shape]) []driver.Value {
		return append(row, c.revision, s.id, s.row.Dialect, text(s.row.Text), s.row.Cut)
	})
}

func (c *commit) documents(table string, documents []Document) error {
	fresh, err := unstored(c.tx, documents, func(d *Document) uint64 { return d.ID }, "SELECT id FROM "+table+" WHERE id IN "+idSet)
	if err != nil {
		return err
	}
	return appendRows(c.tx, table, fresh, func(row []driver.Value, d *identified[Document]) []driver.Value {
		return append(row, c.revision, d.id, text(d.row.Body))
	})
}

func (c *commit) executions(batch *Batch) error {
	if len(batch.Executions) == 0 {
		return nil
	}
	// A repeat has the same time, which spares a scan of the whole table.
	byTime := func(a, b Execution) int { return a.At.Compare(b.At) }
	from, to := slices.MinFunc(batch.Executions, byTime).At, slices.MaxFunc(batch.Executions, byTime).At
	fresh, err := unstored(c.tx, batch.Executions, func(e *Execution) uint64 { return e.hash(&c.hasher) },
		"SELECT DISTINCT record FROM executions WHERE started BETWEEN make_timestamp(?) AND make_timestamp(?) AND record IN "+idSet,
		from.UnixMicro(), to.UnixMicro())
	if err != nil {
		return err
	}
	return appendRows(c.tx, "executions", fresh, func(row []driver.Value, item *identified[Execution]) []driver.Value {
		e := item.row
		c.fresh = append(c.fresh, e.Record)
		var rank uint32
		if e.Shape.ID != 0 {
			rank = e.Shape.rank()
		}
		return append(row, c.revision, item.id, keyOf(e.ID), e.At.UTC(), text(e.Warehouse), text(e.ID), e.Source,
			idOrNull(keyOf(e.ParentID)), idOrNull(keyOf(e.RootID)), textOrNull(e.Principal), textOrNull(e.Role),
			textOrNull(e.Session), e.Sequence, textOrNull(e.Client), textOrNull(e.Tag), textOrNull(e.Comment),
			textOrNull(e.Database), textOrNull(e.Schema), idOrNull(e.Shape.ID), rank, idOrNull(e.Literals),
			idOrNull(e.AccessID), e.Failed, e.Wrapper, e.Sampled, max(e.Runs, 1))
	})
}

func (c *commit) sessions(batch *Batch) error {
	fresh, err := unstored(c.tx, batch.Sessions, func(s *Session) uint64 { return c.text(s.Warehouse, s.ID, s.Client).sum() },
		"SELECT record FROM sessions WHERE record IN "+idSet)
	if err != nil {
		return err
	}
	return appendRows(c.tx, "sessions", fresh, func(row []driver.Value, s *identified[Session]) []driver.Value {
		c.fresh = append(c.fresh, s.row.Record)
		return append(row, c.revision, s.id, text(s.row.Warehouse), text(s.row.ID), text(s.row.Client))
	})
}

func (c *commit) declarations(batch *Batch) error {
	fresh, err := unstored(c.tx, batch.Declarations, func(d *Declaration) uint64 { return d.hash(&c.hasher) },
		"SELECT DISTINCT record FROM declarations WHERE record IN "+idSet)
	if err != nil {
		return err
	}
	reverts, err := c.reverts(batch.Declarations)
	if err != nil {
		return err
	}
	return appendRows(c.tx, "declarations", append(fresh, reverts...), func(row []driver.Value, item *identified[Declaration]) []driver.Value {
		d := item.row
		c.fresh = append(c.fresh, d.Record)
		at, subject := d.At, driver.Value(nil)
		if at.IsZero() {
			at, subject = c.nextUndated(), keyOf(d.Subject)
		}
		return append(row, c.revision, item.id, d.Content, d.Source, at.UTC(), subject,
			textOrNull(d.Run.ID), textOrNull(string(d.Run.State)), idOrNull(keyOf(d.Run.QueryID)), textOrNull(d.Run.QuerySource),
			textOrNull(d.Consumer.Namespace), textOrNull(d.Consumer.Name))
	})
}

// reverts finds the undated declarations that take their subject back to an earlier content.
func (c *commit) reverts(declarations []Declaration) ([]identified[Declaration], error) {
	last := map[uint64]*Declaration{}
	var subjects []uint64
	for i := range declarations {
		if d := &declarations[i]; d.At.IsZero() {
			last[keyOf(d.Subject)] = d
			subjects = append(subjects, keyOf(d.Subject))
		}
	}
	if len(subjects) == 0 {
		return nil, nil
	}
	var reverts []identified[Declaration]
	var subject, record uint64
	err := each(c.ctx, c.conn, `
		SELECT DISTINCT undated_subject, record FROM declarations WHERE undated_subject IN `+idSet+`
		QUALIFY record <> arg_max(record, declared) OVER (PARTITION BY undated_subject)
		ORDER BY ALL`,
		[]any{subjects}, []any{&subject, &record}, func() error {
			if d := last[subject]; d.hash(&c.hasher) == record {
				reverts = append(reverts, identified[Declaration]{record, d})
			}
			return nil
		})
	return reverts, err
}

// nextUndated gives the present time, made later than any given before, so that the order of storing is kept.
func (c *commit) nextUndated() time.Time {
	now := time.Now().Truncate(time.Microsecond)
	if !now.After(c.lastUndated) {
		now = c.lastUndated.Add(time.Microsecond)
	}
	c.lastUndated = now
	return now
}
