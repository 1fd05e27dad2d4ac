package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	databaseFile     = "downwind.duckdb"
	logFile          = databaseFile + ".wal"
	restoredFile     = databaseFile + ".restored"
	draftsFolder     = databaseFile + ".drafts"
	acknowledgedFile = "acknowledged"
	lockFile         = "lock"
)

// companions match the files that belong to one database, and would mislead another.
// The folder may hold a person's files too, so nothing else in it is ever removed.
var companionFiles = []string{logFile + "*", databaseFile + ".tmp", acknowledgedFile, "snapshot", "snapshot.*", "address", "address.*"}

const (
	private       = 0o600
	privateFolder = 0o700
	lockRetry     = 50 * time.Millisecond
)

var ErrLocked = errors.New("another downwind process has it open")

// Exists reports whether dir holds a store, or what is left of one.
func Exists(dir string) bool {
	f := folder{dir: dir}
	return f.has(databaseFile) || f.has(logFile) || f.has(restoredFile)
}

// folder is a store's folder, held by this process alone.
type folder struct {
	dir string
	// DuckDB's own lock is dropped if this process ever opens its file.
	lock *flock.Flock
}

// lockFolder makes dir if need be, locks it, and clears up after a process that was killed.
func lockFolder(ctx context.Context, dir string, patience time.Duration) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// DuckDB takes what follows for options.
	if strings.Contains(dir, "?") {
		return nil, errors.New("its path must have no question mark: name another folder with --store")
	}
	if err := os.MkdirAll(dir, privateFolder); err != nil {
		return nil, err
	}
	f := &folder{dir, flock.New(filepath.Join(dir, lockFile), flock.SetPermissions(private))}
	if err := f.acquire(ctx, patience); err != nil {
		return nil, err
	}
	if err := errors.Join(f.finishRestore(), os.RemoveAll(f.path(draftsFolder))); err != nil {
		return nil, errors.Join(err, f.release())
	}
	return f, nil
}

func (f *folder) acquire(ctx context.Context, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(lockRetry) {
		if locked, err := f.lock.TryLock(); locked || err != nil {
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

func (f *folder) release() error {
	if f.lock.Locked() {
		// It is empty by now, or else the next holder clears it.
		_ = os.Remove(f.path(draftsFolder))
	}
	return f.lock.Unlock()
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) has(name string) bool {
	_, err := os.Stat(f.path(name))
	return err == nil
}

// draft gives a path for a database that is not yet fit to be seen. discard removes whatever is left of it.
func (f *folder) draft() (path string, discard func(), err error) {
	if err := os.MkdirAll(f.path(draftsFolder), privateFolder); err != nil {
		return "", nil, err
	}
	dir, err := os.MkdirTemp(f.path(draftsFolder), "")
	if err != nil {
		return "", nil, err
	}
	return filepath.Join(dir, databaseFile), func() { _ = os.RemoveAll(dir) }, nil
}

// writeNew makes a private file, which must not exist.
func writeNew(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, private)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

// install gives a finished file its name, so that even after a power cut the name has all of it or none.
func install(draft, path string) error {
	if err := errors.Join(os.Chmod(draft, private), syncPath(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
