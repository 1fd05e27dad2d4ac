// Package store keeps evidence, and the data derived from it, in DuckDB.
// It is the only package that speaks to the database. docs/store.md describes the format.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// storageVersion pins DuckDB's file format, so that a new release of it changes nothing on disk.
const storageVersion = "v2.0.0"

const (
	readWrite = "read_write"
	readOnly  = "read_only"
)

// Store is an open store. It is safe for concurrent use.
type Store struct {
	folder    *folder
	db        pool
	digestKey []byte
	revision  acknowledged

	// DuckDB lets two transactions append at once, but a check for repeats must see every earlier commit.
	writing     sync.Mutex
	writer      *sql.Conn
	lastUndated time.Time
	cache       commitCache
	tallies     atomic.Int64
	// logged is the revision of the last commit that bears on the roll-up.
	logged atomic.Int64

	deriving sync.Mutex
	rolled   *rolled
	// chunkRecords bounds the memory of a roll-up. A chunk is whole hours, so one busy hour may exceed it.
	chunkRecords int
	// restSteps is how many steps of a session are worth a row that spares following them again.
	restSteps int
	// swept is set from the first roll-up on.
	swept     bool
	daySlices daySlices
	// rewritten is the revision of the last rewrite, before which no snapshot may be saved.
	rewritten int64
}

// Open opens the store in dir, and makes or upgrades it as needed.
// If another process holds it, Open waits up to patience and then returns ErrLocked.
func Open(ctx context.Context, dir string, patience time.Duration) (*Store, error) {
	return open(ctx, dir, patience, migrations())
}

func open(ctx context.Context, dir string, patience time.Duration, steps []string) (*Store, error) {
	s := &Store{chunkRecords: 2 * RowGroup, restSteps: 64}
	if err := s.start(ctx, dir, patience, steps); err != nil {
		return nil, errors.Join(fmt.Errorf("open the store in %s: %w", dir, err), s.Close())
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, dir string, patience time.Duration, steps []string) (err error) {
	s.folder, err = lockFolder(ctx, dir, patience)
	if err != nil {
		return err
	}
	s.db.DB, err = s.folder.openCurrent(ctx, steps)
	if err != nil {
		return err
	}
	s.writer, err = s.db.Conn(ctx)
	if err != nil {
		return err
	}
	return s.loadMeta(ctx)
}

// Close writes everything to the main file and releases the store. A second call does nothing.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.deriving.Lock()
	defer s.deriving.Unlock()
	var errs []error
	if s.writer != nil {
		if err := s.writer.Close(); !errors.Is(err, sql.ErrConnDone) {
			errs = append(errs, err)
		}
	}
	if s.db.DB != nil {
		errs = append(errs, s.db.Close())
	}
	errs = append(errs, s.revision.close())
	if s.folder != nil {
		errs = append(errs, s.folder.release())
	}
	return errors.Join(errs...)
}

func (s *Store) write(ctx context.Context, work func(tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return transact(ctx, s.writer, work)
}

// Revision counts the commits that stored something new, or expired something old.
func (s *Store) Revision() int64 { return s.revision.Load() }

// Identity tells this store from any other. A restored store has a new one, since its revisions will
// come to mean other evidence than they did.
func (s *Store) Identity() string { return s.revision.identity }

func (s *Store) DigestKey() []byte { return s.digestKey }

// Healthy runs a query, because Ping still succeeds after DuckDB has given up on a database.
func (s *Store) Healthy(ctx context.Context) error {
	var rows int
	return s.db.QueryRowContext(ctx, "SELECT count(*) FROM meta").Scan(&rows)
}
