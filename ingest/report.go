package ingest

import (
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	// maxNotes bounds the rejections, and the warnings, that one run names. All are counted.
	maxNotes = 300
	// minNotes of each are named for every input, so that one bad file cannot hide another's cause.
	minNotes    = 3
	healthNotes = 20
)

// Counts say what became of records. Read is the sum of the others.
type Counts struct {
	Read      int64 `json:"read"`
	Stored    int64 `json:"stored"`
	Duplicate int64 `json:"duplicate"`
	Skipped   int64 `json:"skipped"`
	Rejected  int64 `json:"rejected"`
}

// Add adds other counts, and brings Read up to date.
func (c *Counts) Add(other Counts) {
	c.Stored += other.Stored
	c.Duplicate += other.Duplicate
	c.Skipped += other.Skipped
	c.Rejected += other.Rejected
	c.Read = c.Stored + c.Duplicate + c.Skipped + c.Rejected
}

// Report is the outcome of ingesting files, or of pulling sources.
type Report struct {
	Counts
	// Executions counts the statements run, once each however many records told of them.
	Executions int64      `json:"executions"`
	Files      []*Outcome `json:"files,omitempty"`
	Sources    []*Outcome `json:"sources,omitempty"`
	// Covered is the span that was recorded as read in full.
	Covered *lineage.Span `json:"covered,omitempty"`
	// NotCovered says why the span that the request gave was not recorded.
	NotCovered string `json:"notCovered,omitempty"`
}

// Outcome is what became of one file or source.
type Outcome struct {
	Name string `json:"name"`
	Kind string `json:"kind,omitempty"`
	Counts
	// Resumed counts the duplicates that an interrupted run had stored, and that were passed over.
	Resumed int64 `json:"resumed,omitempty"`
	// Ignored says why a file was not read.
	Ignored string `json:"ignored,omitempty"`
	// Error says why reading stopped short.
	Error      string      `json:"error,omitempty"`
	Rejections []Rejection `json:"rejections,omitempty"`
	Warnings   []string    `json:"warnings,omitempty"`

	newest time.Time
	// endsRejected is set while the latest record is a rejected one, as the last of a cut file is.
	endsRejected bool
}

// Rejection names a record that could not be read.
type Rejection struct {
	File string `json:"file"`
	// Line is 0 where there are no lines.
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

func (r Rejection) String() string {
	if r.Line == 0 {
		return r.File + ": " + r.Cause
	}
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Cause)
}

// Outcomes lists the files, then the sources.
func (r *Report) Outcomes() []*Outcome { return slices.Concat(r.Files, r.Sources) }

func (r *Report) total() {
	for _, outcome := range r.Outcomes() {
		outcome.Add(Counts{Duplicate: outcome.Resumed})
		r.Add(outcome.Counts)
	}
}

// noteHealth adds the outcomes of one attempt to a source's record.
func noteHealth(health *store.Health, outcomes ...*Outcome) {
	now := time.Now().UTC()
	health.LastAttempt, health.LastError = now, ""
	var notes []string
	for _, o := range outcomes {
		health.Kind = o.Kind
		health.Stored += o.Stored
		health.Duplicate += o.Duplicate
		health.Skipped += o.Skipped
		health.Rejected += o.Rejected
		if o.newest.After(health.Newest) {
			health.Newest = o.newest.UTC()
		}
		if o.Error != "" {
			health.LastError = o.Error
		}
		for _, rejection := range o.Rejections {
			notes = append(notes, rejection.String())
		}
		notes = append(notes, o.Warnings...)
	}
	if health.LastError == "" {
		health.LastSuccess = now
	}
	for _, note := range notes[max(0, len(notes)-healthNotes):] {
		health.Notes = append(slices.DeleteFunc(health.Notes, func(old string) bool { return old == note }), note)
	}
	health.Notes = health.Notes[max(0, len(health.Notes)-healthNotes):]
}
