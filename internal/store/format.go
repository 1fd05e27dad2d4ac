package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"embed"
	"errors"
	"fmt"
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

func (s *Store) migrate(ctx context.Context, steps []string) error {
	format, err := s.format(ctx)
	if err != nil {
		return err
	}
	if format > len(steps) {
		return fmt.Errorf("%w (format %d; this one reads up to %d): upgrade Downwind, or name another folder with --store",
			ErrNewerFormat, format, len(steps))
	}
	if format == len(steps) {
		return nil
	}
	err = transact(ctx, s.writer, func(t tx) error {
		for i, step := range steps[format:] {
			if err := t.exec(step); err != nil {
				return fmt.Errorf("upgrade to format %d: %w", format+i+1, err)
			}
		}
		if format == 0 {
			if err := t.exec("INSERT INTO meta VALUES ('format', ''), ('revision', '0'), ('digest_key', ?)", rand.Text()); err != nil {
				return err
			}
		}
		return t.setMeta("format", strconv.Itoa(len(steps)))
	})
	if err != nil {
		return err
	}
	// Schema changes left in the write-ahead log have made DuckDB files unopenable.
	_, err = s.writer.ExecContext(ctx, "CHECKPOINT")
	return err
}

// format is 0 for a new database.
func (s *Store) format(ctx context.Context) (int, error) {
	var tables, format int
	if err := s.db.QueryRowContext(ctx, "SELECT count(*) FROM duckdb_tables()").Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	if err := s.db.QueryRowContext(ctx, "SELECT value::INTEGER FROM meta WHERE key = 'format'").Scan(&format); err != nil {
		return 0, fmt.Errorf("%s is not a Downwind store: %w", databaseFile, err)
	}
	return format, nil
}

func (s *Store) loadMeta(ctx context.Context) error {
	var revision int64
	var key string
	var lastUndated sql.NullTime
	err := s.db.QueryRowContext(ctx, `SELECT
		(SELECT value::BIGINT FROM meta WHERE key = 'revision'),
		(SELECT value FROM meta WHERE key = 'digest_key'),
		(SELECT max(declared) FROM declarations WHERE undated_subject IS NOT NULL)`).Scan(&revision, &key, &lastUndated)
	s.revision.Store(revision)
	s.digestKey, s.lastUndated = []byte(key), lastUndated.Time
	return err
}

func (t tx) setMeta(key, value string) error {
	return t.exec("UPDATE meta SET value = ? WHERE key = ?", value, key)
}
