package ingest

import (
	"fmt"
	"slices"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
)

const (
	// maxNotes bounds the rejections, and the warnings, that one run names. All are counted.
	maxNotes = 300
	// minNotes of each are named for every input, so that one bad file cannot hide another's cause.
	minNotes = 3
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
	// file tells a file from others when it is read again, and rejected does so for a live source's bad records.
	file     string
	rejected []uint64
	// endsRejected is set while the latest record is a rejected one, as the last of a cut file is.
	endsRejected bool
}

// include adds a file's outcome to that of the source which found it. A file that cannot be read does not fail the source.
func (o *Outcome) include(file *Outcome) {
	o.Add(file.Counts)
	o.Resumed, o.Rejections = o.Resumed+file.Resumed, append(o.Rejections, file.Rejections...)
	if file.Error != "" && len(o.Rejections) < maxNotes {
		o.Rejections = append(o.Rejections, Rejection{File: file.Name, Cause: secrets.StripProse(file.Error)})
	}
	for _, warning := range file.Warnings {
		o.Warnings = append(o.Warnings, file.Name+": "+warning)
	}
	if file.newest.After(o.newest) {
		o.newest = file.newest
	}
}

// Rejection names a record that could not be read.
type Rejection struct {
	File  string `json:"file"`
	Line  int    `json:"line,omitempty"`
	Cause string `json:"cause"`
}

func (r Rejection) String() string {
	if r.Line == 0 {
		return r.File + ": " + r.Cause
	}
	return fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Cause)
}

func (r *Report) Outcomes() []*Outcome { return slices.Concat(r.Files, r.Sources) }

func (r *Report) total() {
	for _, outcome := range r.Outcomes() {
		outcome.Add(Counts{Duplicate: outcome.Resumed})
		r.Add(outcome.Counts)
	}
}
