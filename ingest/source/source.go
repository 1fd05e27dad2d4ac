// Package source is the contract between the ingest pipeline and the readers of outside systems.
// A reader turns bytes into facts. It knows nothing of the store or of other readers.
package source

import (
	"context"
	"io"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Sink takes what a reader finds. Every record goes to exactly one of Add, AddGroup, Skip and Reject,
// so that the counts add up. A Sink is used from one goroutine at a time.
type Sink interface {
	// Add reports the facts of one record, and keeps them: the reader must not look at them again.
	// An error, which may be about an earlier record, means that reading must stop.
	Add(facts ...lineage.Fact) error
	// AddGroup reports facts that several records gave together. With no records, it reports facts
	// that follow from the input as a whole.
	AddGroup(records int, facts ...lineage.Fact) error
	// Skip counts a sound record that says nothing of lineage, such as a checkpoint message.
	Skip()
	// Reject counts a record that could not be read. Its line counts from 1, and is 0 where there
	// are no lines. The cause quotes no SQL and no secret.
	Reject(line int, cause error)
	// Warn tells the user something about the input as a whole.
	Warn(message string)
}

// RecordError is the cause of a rejection, with a hash that tells its record from others wherever it is read.
type RecordError struct {
	Cause  error
	Record uint64
}

func (e RecordError) Error() string { return e.Cause.Error() }

func (e RecordError) Unwrap() error { return e.Cause }

// File is an input that has been decompressed and, unless it is binary, decoded to UTF-8.
type File struct {
	// Name is the path as the user gave it, for messages.
	Name string
	// Head is the start of the content, for detection. Body still begins at the first byte.
	Head []byte
	Body io.Reader
}

// Options are what the user said about a file. Each is a flag of `ingest`, named in messages as below.
type Options struct {
	// Namespace (--namespace) is the warehouse that logs, DDL and dbt artifacts belong to.
	Namespace string
	// Dialect (--dialect) is that warehouse's dialect. It is always set when Namespace is.
	Dialect string
	// Database (--database) is the database of a dump or log that names none.
	Database string
	// TimeZone (--time-zone) is the zone of times that have none, or an ambiguous abbreviation.
	// It is nil when the user has not said.
	TimeZone *time.Location
	// DateOrder (--date-order) is "dmy" or "mdy", or empty when the user has not said.
	DateOrder string
	// Before is a time that no record is later than, and none a year earlier, for logs whose times have no year.
	// It comes from --covers, --as-of or the file's own time. Where it is zero, that is now.
	Before time.Time
	// LogLinePrefix (--log-line-prefix) is PostgreSQL's setting of that name.
	LogLinePrefix string
	// Columns (--column FIELD=HEADING) maps the fields of a query log to a file's headings.
	Columns map[string]string
}

type Format struct {
	// Kind is the value of --kind.
	Kind string
	// NeedsNamespace is set when the file does not say which warehouse it belongs to.
	NeedsNamespace bool
	// Shared is set when a record may name several warehouses and belongs to none, so that forgetting one keeps it.
	Shared bool
	// KeepsLiterals is set when the SQL is in version control already, and review needs its constants.
	KeepsLiterals bool
	// Detect reports whether the file is of this kind, from its Head alone.
	Detect func(head []byte, options Options) bool
	// Read streams the file into the sink. It returns an error only when it cannot go on.
	Read func(ctx context.Context, file File, options Options, sink Sink) error
}

// Live is a system that is read again and again.
type Live interface {
	// Pull reads what is new since position, which is empty at first, and returns when it has caught
	// up. What it adds and does not commit may be lost, or stored: reading a record twice is harmless.
	Pull(ctx context.Context, position string, sink LiveSink) error
	// Check tries the connection and each grant, and changes nothing.
	Check(ctx context.Context) []Check
}

type LiveSink interface {
	Sink
	// Commit makes what has been added durable, in one transaction with the new position.
	Commit(position string) error
	// Reading names the file, topic or view that the next records come from, for messages and progress.
	Reading(name string)
	// ReadFile ingests a file of any kind, as if it had been named to the command, and reports whether all of it could be read.
	ReadFile(ctx context.Context, file WholeFile) (sound bool, err error)
}

// WholeFile is a file that a live source has found. Any field but Path may be empty.
type WholeFile struct {
	Path, Namespace, Kind, Database, Encoding string
	// Unsettled is set while it may be half written, and its faults are then not reported.
	Unsettled bool
}

// Check is the outcome of trying one thing that a source needs.
type Check struct {
	What string
	// Problem is empty on success. Otherwise it gives the cause and the fix, such as the grant to run.
	Problem string
}
