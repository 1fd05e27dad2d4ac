package store

import (
	"context"
	"database/sql/driver"
	"fmt"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Record adds entries to the journal, all or none, as a new revision.
func (s *Store) Record(ctx context.Context, entries ...lineage.Entry) error {
	for _, e := range entries {
		if !json.Valid(e.Body) {
			return fmt.Errorf("the %s entry on %q is not JSON", e.Kind, e.Subject)
		}
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	revision := s.Revision() + 1
	err := transact(ctx, s.writer, func(t tx) error {
		if err := t.record(revision, entries); err != nil {
			return err
		}
		return t.setRevision(revision)
	})
	if err != nil {
		return fmt.Errorf("write to the journal: %w", err)
	}
	s.revision.Store(revision)
	return nil
}

func (t tx) record(revision int64, entries []lineage.Entry) error {
	var position int32
	return appendRows(t, "journal", entries, func(row []driver.Value, e *lineage.Entry) []driver.Value {
		position++
		return append(row, revision, position, e.Kind, text(e.Subject), text(e.Author), e.At.UTC(), text(string(e.Body)))
	})
}

func readJournal(ctx context.Context, q querier, condition string) (lineage.Journal, error) {
	return collect(ctx, q, func(e *lineage.Entry) []any { return []any{&e.Kind, &e.Subject, &e.Author, &e.At, (*[]byte)(&e.Body)} },
		"SELECT kind, subject, author, recorded, body FROM journal WHERE "+condition+" ORDER BY revision, position")
}

// ContentsFrom gives what one source declared after a revision, and up to another.
func (s *Store) ContentsFrom(ctx context.Context, source string, after, upTo int64) ([]Document, error) {
	return collect(ctx, &s.db, documentFields, `
		SELECT id, body FROM contents WHERE revision > $2 AND revision <= $3
		AND id IN (SELECT content FROM declarations WHERE source = $1 AND revision > $2)`, source, after, upTo)
}
