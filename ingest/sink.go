package ingest

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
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
	// ran spans the executions so far. accounted is the rejections that a coverage has been marked for.
	ran       lineage.Span
	accounted int64
}

func (w *writer) newSink(outcome *Outcome) *sink {
	return &sink{writer: w, outcome: outcome, reading: outcome.Name, subjects: map[string]int{}}
}

// put adds the facts of some records to the batch.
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
			s.saw(fact.At)
			if s.ran.From.IsZero() || fact.At.Before(s.ran.From) {
				s.ran.From = fact.At.UTC()
			}
			if !fact.At.Before(s.ran.To) {
				s.ran.To = fact.At.Add(time.Microsecond).UTC()
			}
			err = s.batch.addExecution(fact, s.redactor)
		case *lineage.Session:
			s.batch.addSession(fact, s.redactor)
		case *lineage.Declaration:
			if fact.At.IsZero() {
				fact.At = s.asOf
			}
			if fact.Content.Coverage != nil && s.outcome.Rejected > s.accounted {
				fact.Content.Coverage.Flawed, s.accounted = true, s.outcome.Rejected
			}
			if fact.Content.Coverage == nil || fact.Content.Coverage.File == "" {
				s.saw(fact.At)
			}
			err = s.batch.addDeclaration(fact, s.subject(fact), s.redactor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// saw passes over a time that is still to come, which would hide a source's lag until then.
func (s *sink) saw(at time.Time) {
	const clockSkew = time.Hour
	if at.After(s.outcome.newest) && time.Until(at) < clockSkew {
		s.outcome.newest = at
	}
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

// Skip implements source.Sink.
func (s *sink) Skip() {
	s.outcome.Skipped++
	s.outcome.endsRejected = false
}

// Reject implements source.Sink.
func (s *sink) Reject(line int, cause error) {
	s.outcome.Rejected++
	s.outcome.endsRejected = true
	if s.rejections < maxNotes || len(s.outcome.Rejections) < minNotes {
		s.rejections++
		s.outcome.Rejections = append(s.outcome.Rejections, Rejection{File: s.reading, Line: line, Cause: cause.Error()})
	}
}

// Warn implements source.Sink.
func (s *sink) Warn(message string) {
	if (s.warnings < maxNotes || len(s.outcome.Warnings) < minNotes) && !slices.Contains(s.outcome.Warnings, message) {
		s.warnings++
		s.outcome.Warnings = append(s.outcome.Warnings, message)
	}
}
