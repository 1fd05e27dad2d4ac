// Package store keeps evidence, and the data derived from it, in DuckDB.
// It is the only package that speaks to the database. docs/store.md describes the format.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/duckdb/duckdb-go/v2"
	"github.com/gofrs/flock"
)

const (
	databaseFile = "downwind.duckdb"
	lockFile     = "lock"
	lockRetry    = 50 * time.Millisecond
)

// settings keep DuckDB from fetching code, and leave memory for the graph.
var settings = []string{
	"SET autoinstall_known_extensions = false",
	"SET autoload_known_extensions = false",
	"SET allow_community_extensions = false",
	"SET memory_limit = '640MB'",
}

// ErrLocked means that another process has the store open.
var ErrLocked = errors.New("another downwind process has it open")

// Store is an open store. It is safe for concurrent use.
type Store struct {
	lock      *flock.Flock
	db        *sql.DB
	digestKey []byte
	revision  atomic.Int64

	// DuckDB lets two transactions append at once, but a check for repeats must see every earlier commit.
	writing     sync.Mutex
	writer      *sql.Conn
	lastUndated time.Time
	tallies     atomic.Int64

	deriving sync.Mutex
	cuts     cuts
}

// Exists reports whether dir holds a store.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, databaseFile))
	return err == nil
}

// Open opens the store in dir, and makes or upgrades it as needed.
// If another process holds it, Open waits up to patience and then returns ErrLocked.
func Open(ctx context.Context, dir string, patience time.Duration) (*Store, error) {
	return open(ctx, dir, patience, migrations())
}

func open(ctx context.Context, dir string, patience time.Duration, steps []string) (*Store, error) {
	s := &Store{}
	if err := s.start(ctx, dir, patience, steps); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, dir string, patience time.Duration, steps []string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := s.acquire(ctx, dir, patience); err != nil {
		return err
	}
	if err := s.connect(ctx, dir); err != nil {
		return err
	}
	if err := s.migrate(ctx, steps); err != nil {
		return err
	}
	return s.loadMeta(ctx)
}

// acquire takes a lock of our own, since DuckDB's is dropped if this process ever opens its file.
func (s *Store) acquire(ctx context.Context, dir string, patience time.Duration) error {
	s.lock = flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(0o600))
	for deadline := time.Now().Add(patience); ; time.Sleep(lockRetry) {
		if locked, err := s.lock.TryLock(); locked || err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w: wait for it to end, or run `downwind serve` so that commands can share the store", ErrLocked)
		}
	}
}

func (s *Store) connect(ctx context.Context, dir string) error {
	path, err := filepath.Abs(filepath.Join(dir, databaseFile))
	if err != nil {
		return err
	}
	connector, err := duckdb.NewConnector(path+"?storage_compatibility_version=v2.0.0", nil)
	if err != nil {
		return fmt.Errorf("%s is damaged, or was written by a newer Downwind; it has not been changed: %w", databaseFile, err)
	}
	s.db = sql.OpenDB(connector)
	for _, setting := range settings {
		if _, err := s.db.ExecContext(ctx, setting); err != nil {
			return err
		}
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return err
	}
	s.writer, err = s.db.Conn(ctx)
	return err
}

// Close writes everything to the main file and releases the store.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.deriving.Lock()
	defer s.deriving.Unlock()
	var errs []error
	if s.writer != nil {
		errs = append(errs, s.writer.Close())
	}
	if s.db != nil {
		errs = append(errs, s.db.Close())
	}
	if s.lock != nil {
		errs = append(errs, s.lock.Unlock())
	}
	return errors.Join(errs...)
}

// Revision counts the commits that stored something new.
func (s *Store) Revision() int64 { return s.revision.Load() }

// DigestKey is the store's random key for digests of literals.
func (s *Store) DigestKey() []byte { return s.digestKey }

// Healthy runs a query, because Ping still succeeds after DuckDB has given up on a database.
func (s *Store) Healthy(ctx context.Context) error {
	var rows int
	return s.db.QueryRowContext(ctx, "SELECT count(*) FROM meta").Scan(&rows)
}
