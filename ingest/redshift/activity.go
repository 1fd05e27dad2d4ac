package redshift

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// maxStatement is Redshift's own limit.
	maxStatement = 16 << 20
	headerEnd    = " ]' LOG:"
	maxHeader    = 512
)

var (
	// A CloudWatch export puts its own time first.
	header     = regexp.MustCompile(`^(?:\d\S+Z )?'(\d\S+)(?: UTC)? \[ db=(.*?) user=(.*?) pid=(\d+) userid=(\d+) xid=(\d+) \]' LOG: ?`)
	errOrphans = errors.New("the log starts in the middle of a statement")
)

func isActivityLog(head []byte, _ source.Options) bool {
	for line := range bytes.Lines(head) {
		if matchHeader(line) != nil {
			return true
		}
	}
	return false
}

func matchHeader(line []byte) [][]byte {
	end := bytes.Index(line[:min(len(line), maxHeader)], []byte(headerEnd))
	if end < 0 {
		return nil
	}
	return header.FindSubmatch(line[:min(len(line), end+len(headerEnd)+1)])
}

// activityReader gathers each record, which runs from its header to the next.
type activityReader struct {
	options source.Options
	sink    source.Sink
	times   timestamp.Parser
	places  table.Places

	// start is the line of the current record, or 0 before the first.
	start     int
	execution *lineage.Execution
	fault     error
	internal  bool
	sql       []byte
}

func readActivityLog(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	a := activityReader{options: options, sink: sink}
	lines := bufio.NewReaderSize(file.Body, 64<<10)
	for number, atStart := 1, true; ctx.Err() == nil; {
		chunk, err := lines.ReadSlice('\n')
		if match := matchHeader(chunk); atStart && match != nil {
			if err := a.finish(); err != nil {
				return err
			}
			a.begin(number, match)
			chunk = chunk[len(match[0]):]
		} else if a.start == 0 && len(bytes.TrimSpace(chunk)) > 0 {
			a.start, a.fault, a.execution = number, errOrphans, &lineage.Execution{}
		}
		if len(a.sql) <= maxStatement {
			a.sql = append(a.sql, chunk...)
		}
		if atStart = err == nil; atStart {
			number++
		} else if errors.Is(err, io.EOF) {
			return a.finish()
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			if a.start > 0 {
				a.execution.Cut = true
			}
			return errors.Join(err, a.finish())
		}
	}
	return ctx.Err()
}

func (a *activityReader) begin(line int, match [][]byte) {
	database, user, pid, userID, xid := string(match[2]), string(match[3]), string(match[4]), string(match[5]), string(match[6])
	at, err := a.times.Parse(string(match[1]))
	a.start, a.fault, a.internal, a.sql = line, err, userID == internalUser, a.sql[:0]
	a.execution = &lineage.Execution{
		Warehouse: a.options.Namespace, Source: activityLog, ID: a.places.Next(at, pid, xid),
		At: at, Principal: user, Session: session(pid, userID), Database: database,
	}
	// Times are whole seconds, so the order within one comes from the log.
	a.execution.Sequence = a.places.Occurrence(at, pid)
}

func (a *activityReader) finish() error {
	switch {
	case a.start == 0:
	case a.fault != nil:
		a.sink.Reject(a.start, a.fault)
	case a.internal, len(bytes.TrimSpace(a.sql)) == 0:
		a.sink.Skip()
	default:
		a.execution.SQL = strings.ReplaceAll(strings.ToValidUTF8(string(bytes.TrimSpace(a.sql)), ""), "\r\n", "\n")
		a.execution.Cut = a.execution.Cut || len(a.sql) > maxStatement
		return a.sink.Add(a.execution)
	}
	return nil
}
