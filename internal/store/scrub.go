package store

import (
	"context"
	"database/sql/driver"
	"fmt"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Scrubber gives what the pipeline would store today in place of what an earlier release stored.
type Scrubber struct {
	Name, Client, Tag, Comment func(string) string
	Shape                      func(lineage.Shape) lineage.Shape
	Access                     func(Document) Document
	// Content is told a source that declared it.
	Content func(source string, content Document) (Document, error)
	// Quoting takes JSON that may quote the tags and shapes that were given before, as a report does.
	Quoting func(body string) string
	// Health takes a source's, as JSON.
	Health func(body string) string
}

// futureMargin is further than any time zone could move a time.
const futureMargin = 24 * time.Hour

// Scrub finishes the upgrade of a store of format 1, and does nothing to any other. It rewrites what is no longer
// kept, and deletes the records that are dated in the future, which it counts.
func (s *Store) Scrub(ctx context.Context, scrubber Scrubber) (future int64, err error) {
	var due bool
	if err := s.db.QueryRowContext(ctx, "SELECT EXISTS (FROM meta WHERE key = 'unscrubbed')").Scan(&due); err != nil || !due {
		return 0, err
	}
	err = s.rewrite(ctx, func(t tx, _ int64) error {
		sc := scrub{t, scrubber}
		if err := inTurn(sc.columns, sc.shapes, sc.accesses, sc.traits, sc.contents, sc.undatedRecords, sc.quotations); err != nil {
			return err
		}
		future, err = sc.future()
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("upgrade the store in %s to format %d: %w", s.folder.dir, Format(), err)
	}
	return future, nil
}

type scrub struct {
	tx
	Scrubber
}

type textColumn struct {
	table, name string
	rewrite     func(string) string
}

func (s scrub) columns() error {
	return s.rewriteColumns([]textColumn{
		{"traits", "warehouse", s.Name}, {"traits", "principal", s.Name}, {"traits", "role", s.Name},
		{"traits", "default_db", s.Name}, {"traits", "default_schema", s.Name}, {"traits", "client", s.Client},
		{"executions", "warehouse", s.Name}, {"executions", "tag", s.Tag}, {"executions", "comment", s.Comment},
		{"sessions", "warehouse", s.Name}, {"sessions", "client", s.Client},
		{"declarations", "query_source", s.Name}, {"declarations", "consumer_namespace", s.Name}, {"declarations", "consumer_name", s.Name},
		{"sources", "health", s.Health},
	})
}

func (s scrub) quotations() error {
	return s.rewriteColumns([]textColumn{{"reports", "body", s.Quoting}, {"journal", "body", s.Quoting}})
}

func (s scrub) rewriteColumns(columns []textColumn) error {
	for _, c := range columns {
		var changes [][]driver.Value
		var old string
		err := each(s.ctx, s.conn, fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %[1]s <> ''", c.name, c.table), nil, []any{&old}, func() {
			if now := c.rewrite(old); now != old {
				changes = append(changes, []driver.Value{old, text(now)})
			}
		})
		if err == nil {
			err = s.replaceValues(c.table, c.name, "VARCHAR", changes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceValues takes pairs of an old value and a new one. It goes through the table in pieces, to bound memory.
func (s scrub) replaceValues(table, column, kind string, changes [][]driver.Value) error {
	if len(changes) == 0 {
		return nil
	}
	if err := stage(s.tx, "changes", "was "+kind+", now "+kind, changes, asRow); err != nil {
		return err
	}
	const piece = 400_000
	var rows int64
	if err := s.conn.QueryRowContext(s.ctx, "SELECT coalesce(max(rowid) + 1, 0) FROM "+table).Scan(&rows); err != nil {
		return err
	}
	for first := int64(0); first < rows; first += piece {
		err := s.exec(fmt.Sprintf("UPDATE %s SET %s = now FROM changes WHERE %[2]s = was AND %[1]s.rowid >= %[3]d AND %[1]s.rowid < %[4]d",
			table, column, first, first+piece))
		if err != nil {
			return err
		}
	}
	return nil
}

// renumber replaces the rows of a table whose ids are hashes of their text, and the references to them.
func (s scrub) renumber(table, body, referrer, reference string, changed map[uint64]Document) error {
	var ids, bodies [][]driver.Value
	for old, now := range changed {
		ids, bodies = append(ids, []driver.Value{old, now.ID}), append(bodies, []driver.Value{now.ID, text(now.Body)})
	}
	if err := s.replaceValues(referrer, reference, "UBIGINT", ids); err != nil {
		return err
	}
	if err := s.replaceValues(table, "id", "UBIGINT", ids); err != nil {
		return err
	}
	if err := stage(s.tx, "texts", "id UBIGINT, now VARCHAR", bodies, asRow); err != nil {
		return err
	}
	// Rows that differed only in a secret are now one, and the first of them stays.
	return s.exec(fmt.Sprintf(`
		DELETE FROM %s WHERE rowid IN (SELECT rowid FROM %[1]s QUALIFY row_number() OVER (PARTITION BY id ORDER BY revision, rowid) > 1);
		UPDATE %[1]s SET %s = now FROM (SELECT DISTINCT * FROM texts) t WHERE %[1]s.id = t.id`, table, body))
}

func (s scrub) shapes() error {
	changed, cut := map[uint64]Document{}, []uint64{}
	err := inPages(s.tx, shapeColumns, "shapes", "true", pageRows, shapeFields, func(page []lineage.Shape) error {
		for _, old := range page {
			if now := s.Shape(old); now.ID != old.ID {
				changed[old.ID] = Document{ID: now.ID, Body: now.Text}
				if now.Cut {
					cut = append(cut, old.ID)
				}
			}
		}
		return nil
	})
	if err == nil {
		err = s.exec("UPDATE shapes SET cut = true WHERE id IN "+idSet, cut)
	}
	if err != nil {
		return err
	}
	return s.renumber("shapes", "text", "traits", "shape", changed)
}

func (s scrub) accesses() error {
	return s.documents("accesses", "traits", "access", func(old Document) (Document, error) { return s.Access(old), nil })
}

// traits gives one number to those that differed only in a secret, so that a record that is read again is a repeat.
func (s scrub) traits() error {
	err := s.exec("UPDATE traits SET shape_rank = strlen(text) + CASE WHEN cut THEN 0 ELSE 1::BIGINT << 31 END FROM shapes WHERE id = shape")
	if err != nil {
		return err
	}
	var changes [][]driver.Value
	first := map[traits]uint32{}
	err = s.eachTraits("true", func(number uint32, of traits) {
		if first[of] == 0 {
			first[of] = number
		} else {
			changes = append(changes, []driver.Value{number, first[of]})
		}
	})
	if err != nil {
		return err
	}
	return s.replaceValues("executions", "traits", "UINTEGER", changes)
}

func (s scrub) contents() error {
	sources := map[uint64]string{}
	var id uint64
	var source string
	err := each(s.ctx, s.conn, "SELECT content, min(source) FROM declarations GROUP BY content", nil, []any{&id, &source}, func() { sources[id] = source })
	if err != nil {
		return err
	}
	return s.documents("contents", "declarations", "content", func(old Document) (Document, error) { return s.Content(sources[old.ID], old) })
}

func (s scrub) documents(table, referrer, reference string, rewrite func(Document) (Document, error)) error {
	changed := map[uint64]Document{}
	err := inPages(s.tx, "id, body", table, "true", contentRows, documentFields, func(page []Document) error {
		for _, old := range page {
			now, err := rewrite(old)
			if err != nil {
				return fmt.Errorf("stored document %d: %w", old.ID, err)
			}
			if now.ID != old.ID {
				changed[old.ID] = now
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.renumber(table, "body", referrer, reference, changed)
}

// undatedRecords keeps an old dump that is read again a duplicate. As news, it would undo the DDL that was logged since.
func (s scrub) undatedRecords() error {
	var changes [][]driver.Value
	var h hasher
	var d Declaration
	var record uint64
	err := each(s.ctx, s.conn, "SELECT DISTINCT record, content, source FROM declarations WHERE undated_subject IS NOT NULL AND run_id IS NULL",
		nil, []any{&record, &d.Content, &d.Source}, func() {
			changes = append(changes, []driver.Value{record, d.hash(&h)})
		})
	if err != nil {
		return err
	}
	return s.replaceValues("declarations", "record", "UBIGINT", changes)
}

func (s scrub) future() (int64, error) {
	limit := time.Now().Add(futureMargin).UTC()
	executions, err := s.affect("DELETE FROM executions WHERE started > ?", limit)
	if err != nil {
		return 0, err
	}
	// A file's own span ends where its last record does, and is no record itself.
	if err := s.exec("DELETE FROM declarations WHERE declared > ? AND source = 'file'", limit); err != nil {
		return 0, err
	}
	declarations, err := s.affect("DELETE FROM declarations WHERE declared > ? AND undated_subject IS NULL", limit)
	if err != nil {
		return 0, err
	}
	return executions + declarations, s.exec(deleteUnused + "; DELETE FROM meta WHERE key = 'unscrubbed'")
}

// deleteUnused deletes the texts that no record refers to.
const deleteUnused = `
	DELETE FROM traits WHERE number NOT IN (SELECT DISTINCT traits FROM executions);
	DELETE FROM shapes WHERE id IN (SELECT id FROM shapes ANTI JOIN traits ON shape = id);
	DELETE FROM accesses WHERE id IN (SELECT id FROM accesses ANTI JOIN traits ON access = id);
	DELETE FROM contents WHERE id IN (SELECT id FROM contents ANTI JOIN declarations ON content = id)`
