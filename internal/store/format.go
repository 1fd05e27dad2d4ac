package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
)

//go:embed migrations/*.sql
var migrationFiles embed.FS

// ErrNewerFormat means that a later release wrote the store.
var ErrNewerFormat = errors.New("it was written by a newer Downwind")

// migrations gives the steps in order. Step N takes a store from format N-1 to format N.
// A released step never changes.
func migrations() []string {
	var steps []string
	for {
		step, err := migrationFiles.ReadFile(fmt.Sprintf("migrations/%d.sql", len(steps)+1))
		if err != nil {
			return steps
		}
		steps = append(steps, string(step))
	}
}

// Format is the format that this release writes.
func Format() int { return len(migrations()) }

type stamp struct {
	format   int
	identity string
	revision int64
}

func readStamp(ctx context.Context, db *sql.DB, newest int) (st stamp, err error) {
	if err := db.QueryRowContext(ctx, "SELECT value::INTEGER FROM meta WHERE key = 'format'").Scan(&st.format); err != nil {
		return st, damaged(err)
	}
	if st.format > newest {
		return st, newerFormat(st.format, newest)
	}
	err = db.QueryRowContext(ctx, `SELECT
		(SELECT value FROM meta WHERE key = 'identity'), (SELECT value::BIGINT FROM meta WHERE key = 'revision')`).Scan(&st.identity, &st.revision)
	if err != nil {
		return st, damaged(err)
	}
	return st, nil
}

func newerFormat(format, newest int) error {
	return fmt.Errorf("%w (format %d; this one reads up to %d), and has not been changed: upgrade Downwind", ErrNewerFormat, format, newest)
}

func (f *folder) openCurrent(ctx context.Context, steps []string) (*sql.DB, error) {
	switch hasFile, hasLog := f.has(databaseFile), f.has(logFile); {
	case !hasFile && hasLog:
		return nil, damaged(fmt.Errorf("%s is there, and %s is not", logFile, databaseFile))
	case !hasFile:
		if err := f.migrate(ctx, 0, steps); err != nil {
			return nil, err
		}
	case hasLog:
		// Opened for writing, DuckDB cuts off what it cannot replay. So look first.
		db, _, err := f.openChecked(ctx, readOnly, len(steps))
		if err != nil {
			return nil, err
		}
		if err := db.Close(); err != nil {
			return nil, err
		}
	}
	db, format, err := f.openChecked(ctx, readWrite, len(steps))
	if err != nil || format == len(steps) {
		return db, err
	}
	if err := checkpointAndClose(ctx, db); err != nil {
		return nil, err
	}
	if err := f.migrate(ctx, format, steps); err != nil {
		return nil, err
	}
	return openDatabase(ctx, f.path(databaseFile), readWrite)
}

// openChecked refuses a database that is damaged, too new, or short of what it once acknowledged.
func (f *folder) openChecked(ctx context.Context, mode string, newest int) (*sql.DB, int, error) {
	// DuckDB's error for a file that it may not open would pass for damage.
	if err := os.Chmod(f.path(databaseFile), private); err != nil {
		return nil, 0, err
	}
	db, err := openDatabase(ctx, f.path(databaseFile), mode)
	if err != nil {
		return nil, 0, damaged(err)
	}
	st, err := readStamp(ctx, db, newest)
	if err == nil {
		err = f.checkAcknowledged(st)
	}
	if err != nil {
		return nil, 0, errors.Join(err, db.Close())
	}
	return db, st.format, nil
}

// checkpointAndClose closes a database with nothing left in its log. Close alone would keep quiet about a failure.
func checkpointAndClose(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "CHECKPOINT")
	return errors.Join(err, db.Close())
}

// migrate takes a closed database from one format, which is 0 if there is none, to the newest.
// It works on a copy, because schema changes left in the log have made DuckDB files unopenable.
func (f *folder) migrate(ctx context.Context, format int, steps []string) error {
	draft, discard, err := f.draft()
	if err != nil {
		return err
	}
	defer discard()
	if format > 0 {
		if err := copyFile(f.path(databaseFile), draft); err != nil {
			return fmt.Errorf("copy it for its upgrade: %w", err)
		}
	}
	err = editDraft(ctx, draft, func(t tx) error {
		for i, step := range steps[format:] {
			if err := t.exec(step); err != nil {
				return fmt.Errorf("upgrade to format %d: %w", format+i+1, err)
			}
		}
		if format == 0 {
			err := t.exec("INSERT INTO meta VALUES ('revision', '0'), ('identity', ?), ('digest_key', ?)", rand.Text(), rand.Text())
			if err != nil {
				return err
			}
		}
		return t.setMeta("format", strconv.Itoa(len(steps)))
	})
	if err != nil {
		return err
	}
	return install(draft, f.path(databaseFile))
}

// editDraft runs one transaction on a draft, and leaves it closed and whole.
func editDraft(ctx context.Context, draft string, work func(tx) error) error {
	db, err := openDatabase(ctx, draft, readWrite)
	if err != nil {
		return err
	}
	conn, err := db.Conn(ctx)
	if err == nil {
		err = errors.Join(transact(ctx, conn, work), conn.Close())
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	return checkpointAndClose(ctx, db)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return writeNew(to, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	})
}

func (s *Store) loadMeta(ctx context.Context) error {
	var st stamp
	var lastUndated sql.NullTime
	err := s.db.QueryRowContext(ctx, `SELECT
		(SELECT value::BIGINT FROM meta WHERE key = 'revision'),
		(SELECT value FROM meta WHERE key = 'identity'),
		(SELECT value FROM meta WHERE key = 'digest_key'),
		(SELECT max(declared) FROM declarations WHERE undated_subject IS NOT NULL)`).Scan(&st.revision, &st.identity, &s.digestKey, &lastUndated)
	if err != nil {
		return damaged(err)
	}
	s.lastUndated = lastUndated.Time
	return s.revision.open(s.folder.path(acknowledgedFile), st.identity, st.revision)
}

func (t tx) setMeta(key, value string) error {
	if err := t.exec("DELETE FROM meta WHERE key = ?", key); err != nil {
		return err
	}
	return t.exec("INSERT INTO meta VALUES (?, ?)", key, value)
}

func (t tx) setRevision(revision int64) error {
	// A statement with a parameter is planned twice.
	return t.exec(fmt.Sprintf("UPDATE meta SET value = '%d' WHERE key = 'revision'", revision))
}
