package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
)

const kindRestatement = "restatement"

// Correction says that a period of a dataset was corrected. Its JSON is part of the store's format.
type Correction struct {
	Target impact.Ref `json:"target"`
	// From is inclusive, and To exclusive.
	From       time.Time `json:"from"`
	To         time.Time `json:"to"`
	RestatedAt time.Time `json:"restatedAt"`
	Owner      string    `json:"owner"`
	Reason     string    `json:"reason"`
	// External is set when the old figures were reported outside the company.
	External bool `json:"external"`
}

type Restatement struct {
	Correction
	ID, Author string
	// Dataset is nil if no evidence names it any more.
	Dataset *impact.Dataset
}

// Ledger is all the restatements of one snapshot. It is safe for concurrent use.
type Ledger struct {
	// All is newest first.
	All []*Restatement

	graph *impact.Graph
	now   impact.Instant
	// newest gives, for each dataset, the last restatement of it or of anything upstream.
	newest func() map[*impact.Dataset]*Restatement
}

// OpenLedger reads the journal. A restatement that is recorded again, for the same period and time, replaces the first.
func OpenLedger(g *impact.Graph, now impact.Instant) (*Ledger, error) {
	l := &Ledger{graph: g, now: now}
	for _, entry := range slices.Backward(g.Journal.Current(kindRestatement)) {
		r, err := l.Read(entry)
		if err != nil {
			return nil, err
		}
		l.All = append(l.All, r)
	}
	slices.SortStableFunc(l.All, func(a, b *Restatement) int { return b.RestatedAt.Compare(a.RestatedAt) })
	l.newest = sync.OnceValue(l.newestByDataset)
	return l, nil
}

// Read gives the restatement that an entry records, or would.
func (l *Ledger) Read(entry lineage.Entry) (*Restatement, error) {
	r := &Restatement{ID: entry.Subject, Author: entry.Author}
	if err := json.Unmarshal(entry.Body, &r.Correction); err != nil {
		return nil, fmt.Errorf("the journal's entry on %s cannot be read: %w", entry.Subject, err)
	}
	r.Dataset = l.graph.Resolve(r.Target).Dataset
	return r, nil
}

// Restate checks a correction of a dataset, and gives the entry that records it. By default it was made
// now, and the period runs up to when it was made. An error is an impact.Refusal or an *impact.NameError.
func (l *Ledger) Restate(name, namespace string, c Correction, author string) (lineage.Entry, error) {
	d, err := l.graph.Dataset(name, namespace)
	if err != nil {
		return lineage.Entry{}, err
	}
	c.Target = (impact.Place{Dataset: d}).Ref(name)
	c.RestatedAt = cmp.Or(c.RestatedAt.UTC(), l.now.Time())
	c.From, c.To = c.From.UTC(), cmp.Or(c.To.UTC(), c.RestatedAt)
	switch from, to, at := impact.At(c.From), impact.At(c.To), impact.At(c.RestatedAt); {
	case strings.TrimSpace(c.Owner) == "" || strings.TrimSpace(c.Reason) == "":
		return lineage.Entry{}, impact.Refuse("a restatement needs an owner and a reason")
	case at > l.now:
		return lineage.Entry{}, impact.Refuse("the time of the restatement (%s) is still to come", at.Date())
	case from >= to:
		return lineage.Entry{}, impact.Refuse("the period's start (%s) must be before its end (%s)", from.Date(), to.Date())
	case to > at:
		return lineage.Entry{}, impact.Refuse("the period ends (%s) after it was restated (%s)", to.Date(), at.Date())
	}
	id := impact.NewID(kindRestatement, d.ID, fmt.Sprint(c.From.UnixMicro(), c.To.UnixMicro(), c.RestatedAt.UnixMicro()))
	return lineage.NewEntry(kindRestatement, id, cmp.Or(author, c.Owner), l.now.Time(), c)
}

// Last gives the newest restatement of a dataset or of anything upstream of it, or nil.
func (l *Ledger) Last(d *impact.Dataset) *Restatement { return l.newest()[d] }

// newestByDataset walks once from each dataset that was restated, over the lineage as it was then and as it is now.
func (l *Ledger) newestByDataset() map[*impact.Dataset]*Restatement {
	newest, walked := map[*impact.Dataset]*Restatement{}, map[*impact.Dataset]bool{nil: true}
	for _, r := range l.All {
		if walked[r.Dataset] {
			continue
		}
		walked[r.Dataset] = true
		for _, d := range slices.Concat([]*impact.Dataset{r.Dataset},
			l.graph.DatasetsDownstream(r.Dataset, impact.At(r.RestatedAt)), l.graph.DatasetsDownstream(r.Dataset, l.now)) {
			if newest[d] == nil {
				newest[d] = r
			}
		}
	}
	return newest
}

func (r *Restatement) event() *Event {
	summary := fmt.Sprintf("%s restated %s to %s", r.Owner, impact.At(r.From).Date(), impact.At(r.To).Date())
	if r.External {
		summary += ", which had been reported externally"
	}
	return &Event{Act: impact.Act{Sighting: impact.Sighting{Source: "journal", Reference: r.ID, At: impact.At(r.RestatedAt)}},
		Kind: Restated, Dataset: r.Dataset, Change: change.DataRestated, Summary: summary + ": " + r.Reason, Restatement: r}
}

type Advice string

const (
	AnnounceFirst Advice = "ANNOUNCE_FIRST"
	LogEntry      Advice = "LOG_ENTRY"
	// AdviceUnknown is for when a log entry would do for those seen, and others may have been missed.
	AdviceUnknown Advice = "UNKNOWN"
)

// Exposure is who had the old figures, and what that calls for.
type Exposure struct {
	// Impact is that of the dataset from the period's start to the restatement. It is nil if there is no dataset.
	Impact *impact.Impact
	// Readers are the consumers that read them or hold a copy. Upkeep is left out.
	Readers []*impact.Consumer
	Gaps    []impact.Gap
	Advice  Advice
	Reasons []string
}

// Exposure finds who read the old figures, here or downstream. Logs have no literals, so any read from
// the period's start to the restatement counts, whichever rows it asked for.
func (c Correction) Exposure(ctx context.Context, g *impact.Graph, now impact.Instant) (*Exposure, error) {
	e := &Exposure{Gaps: []impact.Gap{{Code: impact.GapNoLogs, Message: fmt.Sprintf("No evidence names %s any more.", c.Target.FullName())}}}
	if c.External {
		e.Reasons = []string{"The old figures were reported externally."}
	}
	if place := g.Resolve(c.Target); place.Dataset != nil {
		var err error
		if e.Impact, err = g.Impact(ctx, place, impact.Window{Span: impact.Span{Since: impact.At(c.From), Until: impact.At(c.RestatedAt)}, Now: now}); err != nil {
			return nil, err
		}
		e.Gaps = slices.DeleteFunc(slices.Clone(e.Impact.Gaps), func(gap impact.Gap) bool { return gap.Code == impact.GapUsedBefore })
		e.addReasons()
	}
	switch doubts := impact.BlockingMessages(e.Gaps); {
	case len(e.Reasons) > 0:
		e.Advice = AnnounceFirst
	case len(doubts) > 0:
		e.Advice, e.Reasons = AdviceUnknown, doubts
	default:
		e.Advice, e.Reasons = LogEntry, []string{"The old figures were not reported externally, and reached no export, dashboard, " +
			"application, recurring reader or consumer of tier 1."}
	}
	return e, nil
}

func (e *Exposure) addReasons() {
	var top, exports, shown, recurring []string
	for _, c := range e.Impact.Consumers {
		entity := c.Entity()
		switch {
		case c.Upkeep(), entity.Kind == lineage.KindReader && c.Runs == 0 && c.Rhythm.Kind != "":
			continue
		case entity.Tier == 1:
			top = append(top, entity.Name)
		case c.Exports:
			exports = append(exports, entity.Name)
		case entity.Kind == lineage.KindDashboard || entity.Kind == lineage.KindApplication:
			shown = append(shown, entity.Name)
		case entity.Kind == lineage.KindReader && c.Rhythm.Recurs():
			recurring = append(recurring, entity.Name)
		}
		e.Readers = append(e.Readers, c)
	}
	if e.Impact.Origin.Dataset.Tier == 1 && len(e.Readers) > 0 {
		e.Reasons = append(e.Reasons, "The dataset is of tier 1, and was read.")
	}
	note := func(what string, names []string) {
		if len(names) > 0 {
			e.Reasons = append(e.Reasons, fmt.Sprintf("%s: %s.", what, list(names)))
		}
	}
	note("They reached tier 1", top)
	note("They were exported, and the copies will not correct themselves", exports)
	note("They were shown by dashboards or applications", shown)
	note("They went into recurring work that no catalog would warn", recurring)
}
