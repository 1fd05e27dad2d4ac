package pull

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	// stretchBytes is about how much is read between commits.
	stretchBytes = 16 << 20
	// quiet is how long a file must be left alone before its last record counts as whole.
	quiet = 5 * time.Second
	// The server's own logger may need a moment to write what we have just sent.
	logAttempts, logPause = 10, 100 * time.Millisecond
)

type logPosition struct {
	Kind string `json:"kind,omitempty"`
	// Files is by identity, and Current is the file that was newest when last read.
	Files   map[string]filePosition `json:"files,omitempty"`
	Current string                  `json:"current,omitempty"`
	Memory  json.RawMessage         `json:"memory,omitempty"`
	// WholeSince starts the span, not yet reported as covered, in which everything was logged and
	// nothing lost. It is zero while there is none.
	WholeSince time.Time `json:"wholeSince,omitzero"`
}

type filePosition struct {
	Offset int64 `json:"offset"`
	Lines  int   `json:"lines"`
}

// settingChange is what the server logs when a reload changes what it logs.
var settingChange = regexp.MustCompile(`parameter \\?"+(?:log_statement|log_min_duration_statement|log_min_messages|log_destination|pgaudit\.log)\\?"+ (?:changed|removed)`)

// followLog reads what is new in the log folder. current is nil if the server could not be asked how it logs.
func (r *run) followLog(ctx context.Context, current *logging) error {
	if current == nil {
		return r.readFolder(ctx, &logging{})
	}
	if current.gap != "" {
		r.sink.Warn("the log covers no time, since " + current.gap)
		r.Log.WholeSince = time.Time{}
		return errors.Join(r.readFolder(ctx, current), r.commit())
	}
	for attempt := 1; ; attempt++ {
		if err := r.readFolder(ctx, current); err != nil {
			return err
		}
		if !r.sink.own.At.Before(current.at.Truncate(time.Second)) || attempt == logAttempts {
			return r.cover(current)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(logPause):
		}
	}
}

// cover reports the span up to the last of our own statements in the log, which proves that the
// folder is this server's and has been read that far.
func (r *run) cover(current *logging) error {
	from, to := r.Log.WholeSince, r.sink.own.At
	switch {
	case from.IsZero():
		r.Log.WholeSince = current.at.UTC()
	case to.IsZero():
		r.sink.Warn("the server's latest statements are not in " + r.settings.LogFolder + ", so no more time is covered")
	case to.After(from):
		coverage := &lineage.Coverage{Warehouse: r.options.Namespace, Span: lineage.Span{From: from, To: to}, Pulled: true}
		if err := r.sink.AddGroup(0, &lineage.Declaration{Source: r.Log.Kind, At: to, Content: lineage.Content{Coverage: coverage}}); err != nil {
			return err
		}
		r.Log.WholeSince = to
	}
	return r.commit()
}

// interrupt ends the span that was read in full.
func (r *run) interrupt(why string) {
	if !r.Log.WholeSince.IsZero() {
		r.sink.Warn(fmt.Sprintf("the time from %s to now is not covered: %s", r.Log.WholeSince.Format(time.RFC3339), why))
	}
	r.Log.WholeSince = time.Time{}
}

func (r *run) readFolder(ctx context.Context, current *logging) error {
	kind, files, err := listLogs(r.settings.LogFolder, cmp.Or(current.kind, r.Log.Kind))
	if err != nil || files == nil {
		return err
	}
	listed := func(identity string) bool {
		return slices.ContainsFunc(files, func(file logFile) bool { return file.identity == identity })
	}
	if r.Log.Current != "" && !listed(r.Log.Current) {
		r.interrupt("a log file was removed, compressed or overwritten before its end was read")
	}
	if r.Log.Files == nil {
		r.Log.Files = map[string]filePosition{}
	}
	maps.DeleteFunc(r.Log.Files, func(identity string, _ filePosition) bool { return !listed(identity) })
	r.Log.Kind = kind

	options := r.options
	options.TimeZone = cmp.Or(options.TimeZone, current.zone)
	log, err := postgres.NewLog(kind, options, r.sink)
	if err != nil {
		return err
	}
	if err := log.Recall(r.Log.Memory); err != nil {
		return err
	}
	if current.prefix != "" {
		log.Expect(current.prefix)
	}
	for i, file := range files {
		if err := r.readFile(ctx, log, file, i == len(files)-1); err != nil {
			return fmt.Errorf("%s: %w", file.path, err)
		}
	}
	return nil
}

func (r *run) readFile(ctx context.Context, log *postgres.Log, listed logFile, newest bool) error {
	at := r.Log.Files[listed.identity]
	if at.Offset == listed.size {
		return nil
	}
	file, err := os.Open(listed.path)
	if err != nil {
		return err
	}
	defer file.Close()
	opened, err := describe(file)
	if err != nil || opened.identity != listed.identity {
		return cmp.Or(err, errors.New("the file was rotated while the folder was being read"))
	}
	if opened.size < at.Offset {
		r.interrupt(listed.path + " became shorter")
		at = filePosition{}
	}
	r.sink.Reading(listed.path)
	for at.Offset < opened.size {
		stretch, err := r.nextStretch(file, opened, at.Offset, newest)
		if err != nil || len(stretch) == 0 {
			return err
		}
		rejected := r.sink.rejected
		if err := log.Read(ctx, bytes.NewReader(bytes.ToValidUTF8(stretch, []byte("\uFFFD"))), at.Lines); err != nil {
			return err
		}
		if r.sink.rejected > rejected {
			r.interrupt("some records could not be read")
		} else if settingChange.Match(stretch) {
			r.interrupt("the log's settings were changed")
		}
		at = filePosition{Offset: at.Offset + int64(len(stretch)), Lines: at.Lines + bytes.Count(stretch, []byte("\n"))}
		r.Log.Files[listed.identity], r.Log.Current = at, listed.identity
		if r.Log.Memory, err = log.Memory(); err != nil {
			return err
		}
		if err := r.commit(); err != nil {
			return err
		}
	}
	return nil
}

// nextStretch gives whole records from an offset, or nothing if the only one left may still grow.
func (r *run) nextStretch(file *os.File, opened logFile, offset int64, newest bool) ([]byte, error) {
	for limit := int64(stretchBytes); ; limit *= 2 {
		stretch := make([]byte, min(limit, opened.size-offset))
		if _, err := io.ReadFull(io.NewSectionReader(file, offset, limit), stretch); err != nil {
			return nil, err
		}
		atEnd := offset+int64(len(stretch)) == opened.size
		settled := time.Since(opened.modified) > quiet && stretch[len(stretch)-1] == '\n'
		if atEnd && (!newest || settled) {
			return stretch, nil
		}
		if whole := postgres.LastRecord(r.Log.Kind, stretch); whole > 0 || atEnd {
			return stretch[:whole], nil
		}
		if limit > postgres.MaxRecord {
			return stretch, nil
		}
	}
}
