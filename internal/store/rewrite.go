package store

import (
	"context"
	"errors"
	"os"
)

// rewrite edits a copy of the evidence, and puts that in the database's place as a new revision. What the edit
// deletes is then in no file of the store, as it would be in DuckDB's free blocks. One rename decides, so whatever
// stops it leaves the store as it was or with the whole edit. Writers wait, and readers go on.
func (s *Store) rewrite(ctx context.Context, edit func(t tx, revision int64) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.deriving.Lock()
	defer s.deriving.Unlock()
	clean, discard, err := s.folder.draft()
	if err != nil {
		return err
	}
	defer discard()
	revision := s.Revision() + 1
	err = s.copyEdited(ctx, clean, func(t tx) error {
		if err := edit(t, revision); err != nil {
			return err
		}
		return t.setRevision(revision)
	})
	if err != nil {
		return err
	}
	return s.db.alone(ctx, func() error { return s.replaceDatabase(context.WithoutCancel(ctx), clean) })
}

// copyEdited copies twice, since the copy that is edited keeps deleted rows in its blocks.
// The edit is no transaction: nobody sees a draft, and a large one would have to fit in memory.
func (s *Store) copyEdited(ctx context.Context, clean string, edit func(tx) error) error {
	edited, discard, err := s.folder.draft()
	if err != nil {
		return err
	}
	defer discard()
	if _, _, err := s.copyTo(ctx, edited, false); err != nil {
		return err
	}
	db, err := openDatabase(ctx, edited, readWrite)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := edit(tx{ctx, conn}); err != nil {
		return err
	}
	_, _, err = copyChecked(ctx, conn, clean, false)
	return err
}

// replaceDatabase opens whichever database is in place at its end, the old one if a step fails.
func (s *Store) replaceDatabase(ctx context.Context, draft string) error {
	path := s.folder.path(databaseFile)
	err := errors.Join(s.writer.Close(), checkpointAndClose(ctx, s.db.DB),
		os.RemoveAll(s.folder.path(snapshotFile)), os.RemoveAll(s.folder.path(snapshotDraft)))
	if err == nil {
		err = install(draft, path)
	}
	s.cache, s.rolled = commitCache{}, nil
	s.daySlices.forget(everyDay)
	db, reopened := openDatabase(ctx, path, readWrite)
	if reopened != nil {
		return errors.Join(err, reopened)
	}
	s.db.DB = db
	writer, reopened := db.Conn(ctx)
	if reopened != nil {
		return errors.Join(err, reopened)
	}
	s.writer = writer
	st, reopened := readStamp(ctx, db, Format())
	if reopened == nil {
		s.revision.Store(st.revision)
		s.rewritten = st.revision
	}
	return errors.Join(err, reopened)
}
