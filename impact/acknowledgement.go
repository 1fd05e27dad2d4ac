package impact

import (
	"time"

	"github.com/go-json-experiment/json/v1"
)

// AcknowledgementEntry is the kind of journal entry whose body is an Acknowledgement, and whose subject is a FindingID.
const AcknowledgementEntry = "acknowledgement"

// Acknowledgement says that someone knows of an unobserved workload, and wants no reminder until it expires.
type Acknowledgement struct {
	Note       string    `json:"note"`
	Expires    time.Time `json:"expires"`
	Author     string    `json:"author"`
	RecordedAt time.Time `json:"recordedAt"`
}

// FindingID identifies one workload's unobserved reads under one principal, in every window.
func FindingID(p *Principal, w *Workload) string { return NewID("finding", p.ID, w.ID) }

// Acknowledgements gives those that have not expired at a time, by FindingID.
func (g *Graph) Acknowledgements(now Instant) map[string]*Acknowledgement {
	current := map[string]*Acknowledgement{}
	for _, entry := range g.Journal.Current(AcknowledgementEntry) {
		// One that cannot be read silences nothing.
		if a := new(Acknowledgement); json.Unmarshal(entry.Body, a) == nil && At(a.Expires) > now {
			current[entry.Subject] = a
		}
	}
	return current
}

// HasFinding reports whether an id is that of some workload's reads under some principal.
func (g *Graph) HasFinding(id string) bool {
	seen := map[principalWorkload]bool{}
	for a := range g.loggedReads {
		key := principalWorkload{a.Principal, a.Workload}
		if !seen[key] && FindingID(a.Principal, a.Workload) == id {
			return true
		}
		seen[key] = true
	}
	return false
}
