package store

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

// ErrDamaged means that the store's files are not as they were written.
var ErrDamaged = errors.New("it is damaged, and has not been changed")

const (
	restoreAdvice = "Restore a backup with `downwind restore`, or ingest again into another folder."
	spaceAdvice   = "The disk is full, or a quota is reached. All that was acknowledged is stored: free some space, and run this again."
)

func mentions(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(strings.ToLower(err.Error()), phrase) })
}

func outOfSpace(err error) bool {
	return mentions(err, "no space left on device", "file too large", "quota exceeded")
}

// damaged explains a failure to open or read a database.
func damaged(cause error) error {
	if engine, ok := errors.AsType[*duckdb.Error](cause); ok {
		cause = engine
	}
	switch {
	case outOfSpace(cause), mentions(cause, "context canceled", "permission denied", "read-only file system", "could not set lock"):
		return cause
	case mentions(cause, "created with a newer version of duckdb"):
		return fmt.Errorf("%w, and has not been changed: upgrade Downwind", ErrNewerFormat)
	}
	// An internal error goes on with a stack trace.
	summary, _, _ := strings.Cut(cause.Error(), "\n")
	return fmt.Errorf("%w: %s\n%s", ErrDamaged, summary, restoreAdvice)
}

// Advice says what to do about a full disk or a damaged block, which any use of a store can meet.
// It goes by the text, since the error may have come through a server. It is empty for other errors.
func Advice(err error) string {
	switch {
	case outOfSpace(err):
		return spaceAdvice
	case mentions(err, "corrupt database file", "could not read enough bytes") && !strings.Contains(err.Error(), restoreAdvice):
		return "The store is damaged. " + restoreAdvice
	}
	return ""
}

// Invalidated reports whether DuckDB has given up on the database, which then fails until it is opened again.
func Invalidated(err error) bool {
	return err != nil && mentions(err, "has been invalidated", "database is closed")
}
