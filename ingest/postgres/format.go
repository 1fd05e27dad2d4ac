// Package postgres reads PostgreSQL's server logs: csvlog, jsonlog and stderr, with pgaudit's
// records, as the server writes them or as a hosting platform wraps them.
//
// Each format is decoded to records, and one tracker turns records into executions.
package postgres

import (
	"context"
	"io"

	"github.com/downwind-data/downwind/ingest/source"
)

// The kinds of log.
const (
	KindCSV    = "postgres-csvlog"
	KindJSON   = "postgres-jsonlog"
	KindStderr = "postgres-stderr"
)

// Formats gives the three kinds of log.
func Formats() []source.Format {
	var formats []source.Format
	for _, kind := range []string{KindCSV, KindJSON, KindStderr} {
		formats = append(formats, source.Format{
			Kind:           kind,
			NeedsNamespace: true,
			Detect:         func(head []byte, _ source.Options) bool { return KindOf(head) == kind },
			Read: func(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
				log, err := NewLog(kind, options, sink)
				if err != nil {
					return err
				}
				log.prefixes.study(string(file.Head))
				if err := log.Read(ctx, file.Body, 0); err != nil {
					return err
				}
				log.tracker.warnOfGaps()
				return nil
			},
		})
	}
	return formats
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

// Log reads one server's log, which may come in several stretches, and remembers its sessions between them.
type Log struct {
	kind     string
	tracker  *tracker
	prefixes *prefixes
}

// NewLog starts a log of one of the three kinds.
func NewLog(kind string, options source.Options, sink source.Sink) (*Log, error) {
	prefixes, err := newPrefixes(options.LogLinePrefix)
	if err != nil {
		return nil, err
	}
	return &Log{kind: kind, tracker: newTracker(kind, options, sink), prefixes: prefixes}, nil
}

// Expect has lines tried against the server's current log_line_prefix, before another is inferred from them.
func (l *Log) Expect(prefix string) {
	if expected, err := compile(prefix, false); err == nil {
		l.prefixes.inferred = append(l.prefixes.inferred, expected)
	}
}

// Read reports a stretch of whole records, which comes after so many lines of its file.
func (l *Log) Read(ctx context.Context, stretch io.Reader, linesBefore int) error {
	l.tracker.linesBefore = linesBefore
	var err error
	switch l.kind {
	case KindCSV:
		err = readCSV(ctx, stretch, l.tracker)
	case KindJSON:
		err = readJSON(ctx, stretch, l.tracker, l.prefixes)
	default:
		err = readStderr(ctx, stretch, l.tracker, l.prefixes)
	}
	// What was read before a fault is kept.
	if flushErr := l.tracker.flush(); err == nil {
		err = flushErr
	}
	return err
}
