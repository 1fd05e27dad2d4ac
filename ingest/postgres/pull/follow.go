package pull

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/ingest/rest"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	// sectionBytes is about how much is read between commits.
	sectionBytes = 16 << 20
	// settleTime is how long a file must be left alone before its last record counts as whole.
	settleTime = 5 * time.Second
	// The server's own logger may need a moment to write what we have just sent.
	logAttempts, logPause = 10, 100 * time.Millisecond
)

type logPosition struct {
	Kind string `json:"kind,omitempty"`
	// Files is keyed by logFile.identity, and Current is the file that was newest when last read.
	Files    map[string]filePosition `json:"files,omitempty"`
	Current  string                  `json:"current,omitempty"`
	Sessions json.RawMessage         `json:"memory,omitempty"`
	// WholeSince starts the span, not yet reported as covered, in which everything was logged and
	// nothing lost. It is zero while there is none.
	WholeSince time.Time `json:"wholeSince,omitzero"`
	// Only lists the databases that this holds for, unless it holds for all.
	Only []string `json:"only,omitempty"`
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
	r.sink.checked = current.at
	if len(current.databases) == 0 {
		r.sink.Warn("the log covers no time, since " + current.problems[0])
		r.Log.WholeSince = time.Time{}
		return errors.Join(r.readFolder(ctx, current), r.commit())
	}
	for _, problem := range current.problems {
		r.sink.Warn(problem)
	}
	if only := lists.Present(current.databases...); !slices.Equal(only, r.Log.Only) {
		r.interrupt("other databases are logged than before")
		r.Log.Only = only
	}
	for attempt := 1; ; attempt++ {
		if err := r.readFolder(ctx, current); err != nil {
			return err
		}
		if !r.sink.own.At.Before(current.at.Truncate(time.Second)) || attempt == logAttempts {
			return r.cover(current)
		}
		if err := rest.Wait(ctx, logPause); err != nil {
			return err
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
		var covered []lineage.Coverage
		for _, database := range current.databases {
			span := lineage.Span{From: from, To: to}
			covered = append(covered, lineage.Coverage{Database: database, Span: span, Pulled: true})
			if current.name != "" {
				covered = append(covered, lineage.Coverage{Database: database, Span: span, Fills: current.name})
			}
		}
		if err := r.declareCoverage(r.Log.Kind, covered); err != nil {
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
	maps.DeleteFunc(r.Log.Files, func(identity string, _ filePosition) bool { return !listed(identity) })
	r.Log.Kind = kind

	options := r.options
	options.TimeZone = cmp.Or(options.TimeZone, current.zone)
	log, err := postgres.NewLog(kind, options, r.sink)
	if err != nil {
		return err
	}
	if err := log.RestoreSessions(r.Log.Sessions); err != nil {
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
		section, err := r.nextSection(file, opened, at.Offset, newest)
		if err != nil || len(section) == 0 {
			return err
		}
		r.sink.rejected, r.sink.ran = false, lineage.Span{}
		if err := log.Read(ctx, r.settings.Encoding.Text(bytes.NewReader(section)), at.Lines); err != nil {
			return err
		}
		if r.sink.rejected {
			r.interrupt("some records could not be read")
			if err := r.reportRejected(opened); err != nil {
				return err
			}
		} else if settingChange.Match(section) {
			r.interrupt("the log's settings were changed")
		}
		at = filePosition{Offset: at.Offset + int64(len(section)), Lines: at.Lines + bytes.Count(section, []byte("\n"))}
		r.Log.Files, r.Log.Current = lists.Put(r.Log.Files, listed.identity, at), listed.identity
		if r.Log.Sessions, err = log.SaveSessions(); err != nil {
			return err
		}
		if err := r.commit(); err != nil {
			return err
		}
	}
	return nil
}

// reportRejected marks the time of a section with rejected records, so that stated coverage leaves it out too.
func (r *run) reportRejected(file logFile) error {
	span := r.sink.ran
	if span.From.IsZero() {
		span = lineage.Span{From: file.modified.UTC().Add(-time.Microsecond), To: file.modified.UTC()}
	}
	return r.declareCoverage(r.Log.Kind, []lineage.Coverage{{Span: span, File: filepath.Base(file.path), Flawed: true}})
}

// nextSection gives whole records from an offset, or nothing if the only one left may still grow.
func (r *run) nextSection(file *os.File, opened logFile, offset int64, newest bool) ([]byte, error) {
	for limit := int64(sectionBytes); ; limit *= 2 {
		section := make([]byte, min(limit, opened.size-offset))
		if _, err := io.ReadFull(io.NewSectionReader(file, offset, limit), section); err != nil {
			return nil, err
		}
		atEnd := offset+int64(len(section)) == opened.size
		settled := time.Since(opened.modified) > settleTime && section[len(section)-1] == '\n'
		if atEnd && (!newest || settled) {
			return section, nil
		}
		if whole := postgres.LastRecord(r.Log.Kind, section); whole > 0 || atEnd {
			return section[:whole], nil
		}
		if limit > postgres.MaxRecord {
			return section, nil
		}
	}
}
