package lineage

import (
	"time"

	"github.com/go-json-experiment/json/v1"
)

// Entry is one thing that a person recorded in the journal. A change of mind is a further entry.
type Entry struct {
	// Kind decides the shape of Body. Subject says which thing of that kind the entry is about.
	Kind, Subject string
	Author        string
	At            time.Time
	// Body is JSON. Null withdraws what was recorded of the subject.
	Body json.RawMessage
}

func NewEntry(kind, subject, author string, at time.Time, body any) (Entry, error) {
	encoded, err := json.Marshal(body)
	return Entry{Kind: kind, Subject: subject, Author: author, At: at, Body: encoded}, err
}

// Withdraws reports whether the entry takes back the earlier ones on its subject.
func (e Entry) Withdraws() bool { return string(e.Body) == "null" }

// Journal is entries in the order in which they were recorded.
type Journal []Entry

// Current gives the newest entry on each subject of a kind, unless that withdraws it, oldest first.
func (j Journal) Current(kind string) Journal {
	newest := map[string]int{}
	for i, e := range j {
		if e.Kind == kind {
			newest[e.Subject] = i
		}
	}
	var current Journal
	for i, e := range j {
		if e.Kind == kind && newest[e.Subject] == i && !e.Withdraws() {
			current = append(current, e)
		}
	}
	return current
}
