// Package postgres reads PostgreSQL's server logs: csvlog, jsonlog and stderr, with pgaudit's
// records, as the server writes them or as a hosting platform wraps them.
//
// Each format is decoded to records, and one tracker turns records into executions.
package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	KindCSV    = "postgres-csvlog"
	KindJSON   = "postgres-jsonlog"
	KindStderr = "postgres-stderr"
)

var readers = map[string]func(context.Context, io.Reader, *tracker) error{KindCSV: readCSV, KindJSON: readJSON, KindStderr: readStderr}

func Formats() []source.Format {
	return lists.Map([]string{KindCSV, KindJSON, KindStderr}, func(kind string) source.Format {
		return source.Format{
			Kind:           kind,
			NeedsNamespace: true,
			Detect:         func(head []byte, _ source.Options) bool { return KindOf(head) == kind },
			Read: func(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
				log, err := NewLog(kind, options, sink)
				if err != nil {
					return err
				}
				log.tracker.prefixes.learnFromHead(string(file.Head))
				if err := log.Read(ctx, file.Body, 0); err != nil {
					return err
				}
				return log.tracker.checkReadsAreLogged()
			},
		}
	})
}

// KindOf gives the kind of a log that starts with head, or nothing if it is not PostgreSQL's.
func KindOf(head []byte) string {
	switch {
	case isCSVLog(head):
		return KindCSV
	case isJSONLog(head):
		return KindJSON
	case isStderrLog(head):
		return KindStderr
	}
	return ""
}

// Log reads one server's log, which may come in several sections, and remembers its sessions between them.
type Log struct{ tracker *tracker }

func NewLog(kind string, options source.Options, sink source.Sink) (*Log, error) {
	t := newTracker(kind, options, sink)
	if options.LogLinePrefix != "" {
		var err error
		if t.prefixes.configured, err = compile(options.LogLinePrefix, false); err != nil {
			return nil, fmt.Errorf("--log-line-prefix is not a value of log_line_prefix: %w", err)
		}
	}
	return &Log{t}, nil
}

// Expect has lines tried against the server's current log_line_prefix, before another is inferred from them.
func (l *Log) Expect(prefix string) {
	if expected, err := compile(prefix, false); err == nil {
		l.tracker.prefixes.inferred = append(l.tracker.prefixes.inferred, expected)
	}
}

// Read reports a section of whole records, which comes after so many lines of its file.
func (l *Log) Read(ctx context.Context, section io.Reader, linesBefore int) error {
	l.tracker.linesBefore = linesBefore
	err := readers[l.tracker.kind](ctx, section, l.tracker)
	// What was read before a fault is kept.
	return cmp.Or(err, l.tracker.flush(), l.tracker.reportHoles())
}

const MaxRecord = 64 << 20

var errTooLong = fmt.Errorf("a record of more than %d MB", MaxRecord>>20)

// LastRecord gives the offset at which the last record of a section starts. All before it is whole.
func LastRecord(kind string, section []byte) int {
	for end := bytes.LastIndexByte(section, '\n'); end > 0; {
		start := bytes.LastIndexByte(section[:end], '\n') + 1
		if startsRecord(kind, section[start:end]) {
			return start
		}
		end = start - 1
	}
	return 0
}

func startsRecord(kind string, line []byte) bool {
	switch kind {
	case KindCSV:
		return startsCSVRecord(line)
	case KindJSON:
		return true
	}
	entry, ok := cutLabel(string(line))
	return ok && opensEvent(entry.label)
}
