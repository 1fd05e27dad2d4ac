package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Commit stores a batch durably, leaving out the rows that are already there.
// It returns the Record of each row that was new, in no order and with repeats.
func (s *Store) Commit(ctx context.Context, batch *Batch) ([]int, error) {
	batch.Pack()
	s.writing.Lock()
	defer s.writing.Unlock()
	c := commit{batch: batch, revision: s.Revision() + 1, lastUndated: s.lastUndated, cache: &s.cache}
	err := transact(ctx, s.writer, func(t tx) error {
		c.tx = t
		return c.write()
	})
	if err != nil {
		s.cache = commitCache{}
		return nil, fmt.Errorf("write to the store: %w", err)
	}
	if len(c.fresh) > 0 {
		if c.logged {
			s.logged.Store(c.revision)
		}
		s.revision.Store(c.revision)
		s.lastUndated = c.lastUndated
	}
	return c.fresh, nil
}

type commit struct {
	tx
	hasher
	batch       *Batch
	revision    int64
	lastUndated time.Time
	cache       *commitCache
	fresh       []int
	// logged is set when something new bears on the roll-up.
	logged bool
}

func (c *commit) write() error {
	if err := inTurn(c.executions, c.sessions, c.declarations, c.tally, c.position); err != nil || len(c.fresh) == 0 {
		return err
	}
	if err := c.contents(); err != nil {
		return err
	}
	return c.setRevision(c.revision)
}

// addShapes stores those that a table lacks.
func (t tx) addShapes(table string, revision int64, shapes []lineage.Shape) error {
	fresh, err := unstored(t, shapes, func(s *lineage.Shape) uint64 { return s.ID }, repeatSearch{table: table, id: "id"})
	if err != nil {
		return err
	}
	return appendRows(t, table, fresh, func(row []driver.Value, s *identified[lineage.Shape]) []driver.Value {
		return append(row, revision, s.id, s.row.Dialect, text(s.row.Text), s.row.Cut)
	})
}

func (t tx) addDocuments(table string, revision int64, documents []Document) error {
	fresh, err := unstored(t, documents, func(d *Document) uint64 { return d.ID }, repeatSearch{table: table, id: "id"})
	if err != nil {
		return err
	}
	return t.appendDocuments(table, revision, fresh)
}

func (c *commit) contents() error {
	fresh, err := c.cache.addContents(c.tx, c.batch.Contents)
	if err != nil {
		return err
	}
	return c.appendDocuments("contents", c.revision, fresh)
}

func (t tx) appendDocuments(table string, revision int64, fresh []identified[Document]) error {
	for _, d := range fresh {
		if err := d.row.encode(); err != nil {
			return err
		}
	}
	return appendRows(t, table, fresh, func(row []driver.Value, d *identified[Document]) []driver.Value {
		return append(row, revision, d.id, text(d.row.Body))
	})
}

func (c *commit) sessions() error {
	fresh, err := unstored(c.tx, c.batch.Sessions, func(s *Session) uint64 { return c.text(s.Warehouse, s.ID, s.Client).sum() },
		repeatSearch{table: "sessions", id: "record"})
	if err != nil {
		return err
	}
	return appendRows(c.tx, "sessions", fresh, func(row []driver.Value, s *identified[Session]) []driver.Value {
		c.fresh, c.logged = append(c.fresh, s.row.Record), true
		return append(row, c.revision, s.id, text(s.row.Warehouse), text(s.row.ID), text(s.row.Client))
	})
}

func (c *commit) declarations() error {
	if len(c.batch.Declarations) == 0 {
		return nil
	}
	fresh, err := c.unstoredDeclarations(c.batch.Declarations)
	if err != nil {
		return err
	}
	reverts, err := c.reverts(c.batch.Declarations)
	if err != nil {
		return err
	}
	zoneless := map[uint64][]int{}
	err = appendRows(c.tx, "declarations", append(fresh, reverts...), func(row []driver.Value, item *identified[Declaration]) []driver.Value {
		d := item.row
		if d.Zone.Supplied {
			zoneless[item.id] = []int{d.Record}
		}
		c.fresh, c.logged = append(c.fresh, d.Record), c.logged || d.Run.QueryID != "" || d.Source == lineage.NamingSource
		at, subject := d.At, driver.Value(nil)
		if at.IsZero() {
			at, subject = c.nextUndated(), keyOf(d.Subject)
		}
		return append(row, c.revision, item.id, d.Content, d.Source, at.UTC(), subject,
			textOrNull(d.Run.ID), textOrNull(string(d.Run.State)), idOrNull(keyOf(d.Run.QueryID)), textOrNull(d.Run.QuerySource),
			textOrNull(d.Consumer.Namespace), textOrNull(d.Consumer.Name), d.Zone.value())
	})
	if err != nil {
		return err
	}
	return c.keepOneZone(zonedDeclarations, zoneless)
}

func (c *commit) unstoredDeclarations(declarations []Declaration) ([]identified[Declaration], error) {
	k := c.cache
	if k.declared == nil || len(k.declared) > maxCached {
		k.declared = map[uint64]bool{}
		err := c.conn.QueryRowContext(c.ctx, "SELECT coalesce(max(declared), 'epoch') FROM declarations WHERE undated_subject IS NULL").Scan(&k.declaredAfter)
		if err != nil {
			return nil, err
		}
	}
	place := repeatSearch{table: "declarations", id: "record", near: nearDeclarations(declarations)}
	isRecent := func(d *Declaration) bool { return d.At.UnixMicro() > k.declaredAfter.UnixMicro() }
	// One whose zone is supplied may have been deleted for another reading.
	if !slices.ContainsFunc(declarations, func(d Declaration) bool { return !isRecent(&d) || d.Zone.Supplied }) {
		place.remembered = k.declared
	}
	fresh, err := unstored(c.tx, declarations, func(d *Declaration) uint64 { return d.hash(&c.hasher) }, place)
	for _, d := range fresh {
		if isRecent(d.row) {
			k.declared[d.id] = true
		}
	}
	return fresh, err
}

// nearDeclarations narrows the search for repeats to the span of some declarations, since a repeat has the same time.
// It is empty if one of them is undated.
func nearDeclarations(declarations []Declaration) string {
	first, last := allTime.Until, allTime.Since
	for i := range declarations {
		at := declarations[i].At
		if at.IsZero() {
			return ""
		}
		first, last = min(first, at.UnixMicro()), max(last, at.UnixMicro())
	}
	return fmt.Sprintf("declared BETWEEN make_timestamp(%d) AND make_timestamp(%d)", first, last)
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
		[]any{subjects}, []any{&subject, &record}, func() {
			if d := last[subject]; d.hash(&c.hasher) == record {
				reverts = append(reverts, identified[Declaration]{record, d})
			}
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
