package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/store"
)

// sink takes the facts of one file or pull into a writer's batches.
type sink struct {
	*writer
	outcome *Outcome
	// reading is where the records come from.
	reading string
	asOf    time.Time
	sampled bool
	// subjects counts the undated declarations about each subject.
	subjects map[string]int
	// ran spans the executions so far. flawsMarked is the rejections that a coverage has been marked for.
	ran         lineage.Span
	flawsMarked int64
	// zone is the one that the times are read in, if they have none of their own. It is named if the user gave it.
	zone      *time.Location
	zoneNamed bool
}

func (w *writer) newSink(outcome *Outcome) *sink {
	return &sink{writer: w, outcome: outcome, reading: outcome.Name, subjects: map[string]int{}}
}

func (s *sink) put(records int, facts []lineage.Fact) error {
	if records > 0 {
		s.outcome.endsRejected = false
	}
	if len(facts) == 0 {
		s.outcome.Skipped += int64(records)
		return nil
	}
	s.batch.groups = append(s.batch.groups, group{&s.outcome.Counts, int64(records)})
	for _, fact := range facts {
		var err error
		switch fact := fact.(type) {
		case *lineage.Execution:
			fact.Sampled = fact.Sampled || s.sampled
			s.noteExecution(fact.At)
			err = s.batch.addExecution(fact, s.zoneAt(fact.At), s.redactor)
		case *lineage.Session:
			s.batch.addSession(fact, s.redactor)
		case *lineage.Declaration:
			coverage := fact.Content.Coverage
			if coverage != nil && (coverage.Vouches() || coverage.File != "") && s.outcome.Rejected > s.flawsMarked {
				coverage.Flawed, s.flawsMarked = true, s.outcome.Rejected
			}
			if coverage == nil || coverage.Vouches() {
				s.noteNewest(fact.At)
			}
			var zone store.Zone
			if fact.Run != nil {
				zone = s.zoneAt(fact.At)
			}
			err = s.batch.addDeclaration(fact, s.subject(fact), zone, s.redactor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// rejectInvalid rejects the records that fail a check, and gives the others with their facts.
func (s *sink) rejectInvalid(records int, facts []lineage.Fact, check func(...lineage.Fact) error) (int, []lineage.Fact) {
	if check(facts...) == nil {
		return records, facts
	}
	var sound []lineage.Fact
	var causes []error
	for _, fact := range facts {
		if cause := check(fact); cause != nil {
			causes = append(causes, cause)
		} else {
			sound = append(sound, fact)
		}
	}
	rejected := min(records, len(causes))
	if len(sound) == 0 {
		rejected = records
	}
	for i := range rejected {
		s.Reject(0, causes[i%len(causes)])
	}
	return records - rejected, sound
}

func (s *sink) noteNewest(at time.Time) {
	if at.After(s.outcome.newest) {
		s.outcome.newest = at
	}
}

func (s *sink) noteExecution(at time.Time) {
	s.noteNewest(at)
	if s.ran.From.IsZero() || at.Before(s.ran.From) {
		s.ran.From = at.UTC()
	}
	if !at.Before(s.ran.To) {
		s.ran.To = at.Add(time.Microsecond).UTC()
	}
}

// ReadInZone is called by source.Zoneless.
func (s *sink) ReadInZone(zone *time.Location) {
	s.zone, s.zoneNamed = cmp.Or(zone, time.UTC), zone != nil
}

func (s *sink) zoneAt(at time.Time) store.Zone {
	if s.zone == nil {
		return store.Zone{}
	}
	s.batch.ZoneNamed = s.zoneNamed
	_, offset := at.In(s.zone).Zone()
	return store.Zone{Supplied: true, Offset: int32(offset)}
}

// subject says what an undated declaration is about. It leaves out the file's folder, so that a
// later version of a file follows the earlier one wherever it was saved.
func (s *sink) subject(d *lineage.Declaration) string {
	if !d.At.IsZero() {
		return ""
	}
	var about []string
	switch c := &d.Content; {
	case len(c.Datasets) > 0:
		about = []string{"dataset", c.Datasets[0].Namespace, c.Datasets[0].Name}
	case c.Consumer != nil:
		about = []string{"consumer", c.Consumer.Namespace, c.Consumer.Name}
	case c.Script != nil:
		about = []string{"script", c.Script.Namespace}
	case c.Account != nil:
		about = []string{"account", c.Account.Warehouse, c.Account.Name, c.Account.Database}
	case c.Naming != nil:
		about = []string{"naming", c.Naming.Tool, c.Naming.Kind, c.Naming.ID}
	default:
		about = []string{"listing", c.Listed}
	}
	subject := fmt.Sprintf("%q %q", filepath.Base(s.reading), about)
	s.subjects[subject]++
	return fmt.Sprint(subject, s.subjects[subject])
}

func (s *sink) Skip() {
	s.outcome.Skipped++
	s.outcome.endsRejected = false
}

func (s *sink) Reject(line int, cause error) {
	s.outcome.Rejected++
	_, isFuture := errors.AsType[source.FutureError](cause)
	s.outcome.endsRejected = !isFuture && !errors.Is(cause, decode.ErrName)
	if s.rejections < maxNotes || len(s.outcome.Rejections) < minNotes {
		s.rejections++
		s.outcome.Rejections = append(s.outcome.Rejections, Rejection{File: s.reading, Line: line, Cause: secrets.StripProse(cause.Error())})
	}
}

func (s *sink) Warn(message string) {
	if slices.Contains(s.outcome.Warnings, message) {
		return
	}
	message = secrets.StripProse(message)
	if (s.warnings < maxNotes || len(s.outcome.Warnings) < minNotes) && !slices.Contains(s.outcome.Warnings, message) {
		s.warnings++
		s.outcome.Warnings = append(s.outcome.Warnings, message)
	}
}
