package review

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type signalKind uint8

const (
	// These are about a dataset's names and types. A broken one cannot be read.
	broken signalKind = iota
	missing
	added
	required
	retyped
	reordered

	// These are about what it holds. A stale one is no longer refreshed.
	stale
	repeated
	// keyLost columns stop being unique, in a dataset whose grain stays.
	keyLost
	// altered is for values, or what is promised of them.
	altered

	// custom starts a walk that has a rule of its own.
	custom
)

func (k signalKind) changesSchema() bool { return k < stale }

// signal is something that happens to a dataset, or to the column with a key.
type signal struct {
	kind    signalKind
	dataset *impact.Dataset
	column  string
	// effect is what an altered signal does to those that it reaches.
	effect  Effect
	certain bool
}

func (s signal) String() string {
	if c := findColumn(s.dataset.Columns, s.column); c != nil {
		return c.FullName()
	}
	return strings.TrimSuffix(s.dataset.Name+"."+s.column, ".")
}

func (s signal) reaches(l impact.Link) bool {
	return s.column == "" || l.Every || l.From != nil && lineage.SameName(l.From.Key, s.column)
}

// dependent is a dataset or reading that depends on one dataset.
type dependent struct {
	*impact.Dependent
	texts []*impact.Text
	// proposed is set for a definition of the change's own.
	proposed *redefinition
	// mentions is nil until it is first asked for.
	mentions []mention
}

func (r *reviewer) dependentsOf(d *impact.Dataset) []*dependent {
	return lists.Ensure(&r.dependents, d, func() (all []*dependent) {
		for _, found := range r.g.Dependents(d, r.window) {
			if found.Reading != nil {
				all = append(all, &dependent{Dependent: found, texts: found.Reading.Texts})
			} else if !found.Dataset.Dropped {
				all = append(all, &dependent{Dependent: found, texts: found.Basis.Texts})
			}
		}
		return append(all, r.proposal.dependents[d]...)
	})
}

type indexedImpact struct {
	*impact.Impact
	byID    map[string]*impact.Consumer
	readers map[*impact.Reading][]reader
}

// reader is a consumer on the strength of one reading.
type reader struct {
	*impact.Consumer
	// activity is nil for a declaration.
	activity *impact.Activity
}

// production is false for tests, monitors, and work in development or CI.
func (r reader) production() bool {
	return !r.Entity().Upkeep && (r.activity == nil || !r.activity.Upkeep)
}

func (r *reviewer) impactOf(origin impact.Place) (*indexedImpact, error) {
	if s := r.impacts[origin]; s != nil {
		return s, nil
	}
	answer, err := r.g.Impact(r.ctx, origin, r.window)
	if err != nil {
		return nil, err
	}
	s := &indexedImpact{answer, make(map[string]*impact.Consumer, len(answer.Consumers)), map[*impact.Reading][]reader{}}
	for _, c := range answer.Consumers {
		s.byID[c.Entity().ID] = c
		if origin.Column == nil {
			for read := range c.Reads {
				s.readers[read.Reading] = append(s.readers[read.Reading], reader{c, read.Activity})
			}
		}
	}
	r.impacts[origin] = s
	return s, nil
}

// judgement is what one signal does to one dependent. The zero value is nothing at all.
type judgement struct {
	effect Effect
	// reason is completed with the signal's name, when it is known to be needed.
	reason  string
	certain bool
	// writer is set when it is hurt as a loader of the dataset.
	writer bool
}

// inquiry is a review's work on one finding.
type inquiry struct {
	*reviewer
	f *Finding
}

// walk follows a finding from one dataset or column.
type walk struct {
	inquiry
	// rule, if set, judges each dependent of the dataset, writers included, in place of the signal that the finding would start.
	rule func(encounter) judgement
	// whole holds everything downstream of the finding's dataset, and own what depends on its column.
	whole, own *indexedImpact
	queue      []signal
	seen       map[signal]bool
	affected   map[string]*Affected
	// created are the new consumers that were reached.
	created lists.Ordered[string, *impact.Consumer]
}

// follow fills in a finding's consumers, and gives what could not be seen of them.
func (r *reviewer) follow(f *Finding, rule func(encounter) judgement) (gaps []impact.Gap, err error) {
	w := &walk{inquiry: inquiry{r, f}, rule: rule, seen: map[signal]bool{}, affected: map[string]*Affected{}}
	column := f.column
	if outer, _, nested := strings.Cut(f.Column, "."); column == nil && nested {
		column = findColumn(f.dataset.Columns, outer)
	}
	if w.whole, err = r.impactOf(impact.Place{Dataset: f.dataset}); err != nil {
		return nil, err
	}
	if w.own, err = r.impactOf(impact.Place{Dataset: f.dataset, Column: column}); err != nil {
		return nil, err
	}
	w.start(column)
	for i := 0; i < len(w.queue); i++ {
		for _, d := range r.dependentsOf(w.queue[i].dataset) {
			w.visit(w.queue[i], d)
		}
	}
	w.list(f.Kind != change.ColumnAdded && f.Code != change.ColumnsReordered && (column != nil || f.Column == ""))
	for _, settlement := range w.own.RestsOn {
		f.note(fmt.Sprintf("This rests on %s's word that %s.", settlement.Author, settlement.Claim()))
	}
	return w.gaps(), r.ctx.Err()
}

// gaps leaves out those that could hide only statements which would not count.
func (w *walk) gaps() []impact.Gap {
	return slices.DeleteFunc(slices.Clone(w.own.Gaps), func(gap impact.Gap) bool {
		if gap.Code != impact.GapUsedBefore {
			return w.onlyUpdatedCodeRaises(gap.Code)
		}
		return !slices.ContainsFunc(w.own.EarlierReads(), func(a *impact.Activity) bool { return !w.f.moved.Stopped(a) && !w.updatesCode(a.Workload, a) })
	})
}

func (w *walk) start(column *impact.Column) {
	f := w.f
	s := signal{kind: altered, dataset: f.dataset, column: f.newKey(f.Column), effect: MayChange, certain: true}
	if column != nil {
		s.column = column.Key
	}
	switch nested := column != nil && f.column == nil; {
	case w.rule != nil:
		s.kind = custom
	case nested && f.ignoresGaps():
		return
	case nested:
	case f.Code == change.RequiredColumnAdded:
		w.emit(signal{kind: required, dataset: s.dataset, column: s.column, certain: true})
		s.kind = added
	case f.Kind == change.ColumnAdded:
		s.kind = added
	case f.Kind == change.ColumnRenamed:
		s.kind = missing
		if f.To != "" {
			w.emit(signal{kind: added, dataset: s.dataset, column: f.newKey(f.To), certain: true})
		}
	case f.Kind == change.ColumnRemoved:
		s.kind = missing
	case f.Kind == change.DatasetRemoved || f.Kind == change.DatasetRenamed:
		s.kind = broken
	case f.Code == change.NullsForbidden:
		s.kind = required
	case f.Code == change.TypeWidened || f.Code == change.TypeNarrowed || f.Code == change.TypeIncompatible:
		s.kind = retyped
	case f.Code == change.ColumnsReordered:
		s.kind = reordered
	case f.keepsGrain():
		for _, name := range keyColumns(f.From) {
			w.emit(signal{kind: keyLost, dataset: s.dataset, column: name, certain: true})
		}
		return
	case f.Kind == change.GrainChanged:
		s.kind, s.column = repeated, ""
	case f.Code == change.MeaningUnknown:
		s.effect = UnknownEffect
	case f.Kind == change.MeaningChanged || f.Kind == change.DataRestated || f.rule().ChangesValues:
		s.effect = ChangesSilently
	}
	w.emit(s)
}

func (w *walk) emit(s signal) {
	if s.kind != altered {
		s.effect = ""
	}
	// What has happened to all of a dataset has happened to each column.
	all, sure := s, s
	all.column, sure.certain = "", true
	if s.dataset != nil && !w.seen[s] && !w.seen[sure] && (s.kind != altered || !w.seen[all]) {
		w.seen[s], w.queue = true, append(w.queue, s)
	}
}

// superseded reports whether what is known of a consumer no longer holds after the change.
// It does hold for a new definition with no SQL that still reads what the signal is about.
func (w *walk) superseded(id string, s signal) bool {
	d := w.proposal.redefined[id]
	if d == nil {
		return false
	}
	columns, reads := d.reads[s.dataset]
	return !reads || columns != nil && s.column != "" && !lineage.ContainsName(columns, s.column)
}
