package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
)

type signalKind uint8

const (
	// broken datasets cannot be read, and stale ones are no longer refreshed.
	broken signalKind = iota
	stale
	missing
	added
	required
	retyped
	reordered
	repeated
	// moved is for values, or what is promised of them.
	moved
)

// signal is something that happens to a dataset, or to the column with a key.
type signal struct {
	kind    signalKind
	dataset *impact.Dataset
	column  string
	// effect is what a moved signal does to those that it reaches.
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
	return s.column == "" || l.Every || l.From != nil && strings.EqualFold(l.From.Key, s.column)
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
	all, done := r.dependents[d]
	if done {
		return all
	}
	for _, found := range r.g.Dependents(d, r.window) {
		dep := &dependent{Dependent: found}
		if found.Reading != nil {
			dep.texts = found.Reading.Texts
		} else if dep.texts = found.Basis.Texts; found.Dataset.Dropped {
			continue
		}
		all = append(all, dep)
	}
	r.dependents[d] = append(all, r.proposal.dependents[d]...)
	return r.dependents[d]
}

// survey is an impact, indexed.
type survey struct {
	*impact.Impact
	byID    map[string]*impact.Consumer
	readers map[*impact.Reading][]reader
}

// reader is a consumer on the strength of one reading.
type reader struct {
	*impact.Consumer
	// production is unset for tests, monitors, and work in development or CI.
	production bool
}

func (r *reviewer) survey(origin impact.Place) (*survey, error) {
	if s := r.impacts[origin]; s != nil {
		return s, nil
	}
	answer, err := r.g.Impact(r.ctx, origin, r.window)
	if err != nil {
		return nil, err
	}
	s := &survey{answer, make(map[string]*impact.Consumer, len(answer.Consumers)), map[*impact.Reading][]reader{}}
	for _, c := range answer.Consumers {
		s.byID[c.Entity().ID] = c
		for reading, activity := range c.Readings {
			if origin.Column == nil {
				s.readers[reading] = append(s.readers[reading], reader{c, !c.Entity().Upkeep && (activity == nil || !activity.Upkeep)})
			}
		}
	}
	r.impacts[origin] = s
	return s, nil
}

// verdict is what one signal does to one dependent. The zero value is nothing at all.
type verdict struct {
	effect Effect
	// reason is completed with the signal's name, when it is known to be needed.
	reason  string
	certain bool
	// writer is set when it is hurt as a loader of the dataset.
	writer bool
}

// walk follows one finding.
type walk struct {
	*reviewer
	f *Finding
	// whole holds everything downstream of the finding's dataset, and own what depends on its column.
	whole, own *survey
	queue      []signal
	seen       map[signal]bool
	affected   map[string]*Affected
	// created are the new consumers that were reached.
	created []*impact.Consumer
}

// follow fills in a finding's consumers, and gives what could not be seen of them.
func (r *reviewer) follow(f *Finding) (gaps []impact.Gap, err error) {
	w := &walk{reviewer: r, f: f, seen: map[signal]bool{}, affected: map[string]*Affected{}}
	column := f.column
	if outer, _, nested := strings.Cut(f.Column, "."); column == nil && nested {
		column = findColumn(r.g.Columns(f.dataset), outer)
	}
	if w.whole, err = r.survey(impact.Place{Dataset: f.dataset}); err != nil {
		return nil, err
	}
	if w.own, err = r.survey(impact.Place{Dataset: f.dataset, Column: column}); err != nil {
		return nil, err
	}
	w.start(column)
	for i := 0; i < len(w.queue); i++ {
		for _, d := range r.dependentsOf(w.queue[i].dataset) {
			w.visit(w.queue[i], d)
		}
	}
	w.list(f.Kind != change.ColumnAdded && f.Code != change.ColumnsReordered && (column != nil || f.Column == ""))
	return w.own.Gaps, r.ctx.Err()
}

func (w *walk) start(column *impact.Column) {
	f := w.f
	s := signal{kind: moved, dataset: f.dataset, column: f.newKey(f.Column), effect: MayChange, certain: true}
	if column != nil {
		s.column = column.Key
	}
	switch nested := column != nil && f.column == nil; {
	case nested && traitsOf(f.Code).harmless:
		return
	case nested:
	case f.Code == change.RequiredColumnAdded:
		w.emit(signal{kind: required, dataset: s.dataset, column: s.column, certain: true})
		s.kind = added
	case f.Kind == change.ColumnAdded:
		s.kind = added
	case f.Kind == change.ColumnRenamed:
		if s.kind = missing; f.To != "" {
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
	case f.Kind == change.GrainChanged:
		s.kind, s.column = repeated, ""
	case f.Code == change.MeaningUnknown:
		s.effect = UnknownEffect
	case f.Kind == change.MeaningChanged || f.Kind == change.DataRestated || f.Code == change.LogicalTypeChanged:
		s.effect = ChangesSilently
	}
	w.emit(s)
}

func (w *walk) emit(s signal) {
	if s.kind != moved {
		s.effect = ""
	}
	// What has happened to all of a dataset has happened to each column.
	all, sure := s, s
	all.column, sure.certain = "", true
	if s.dataset != nil && !w.seen[s] && !w.seen[sure] && (s.kind != moved || !w.seen[all]) {
		w.seen[s], w.queue = true, append(w.queue, s)
	}
}

// superseded reports whether what is known of a consumer no longer holds after the change.
func (w *walk) superseded(id string, s signal) bool {
	d := w.proposal.redefined[id]
	return d != nil && !d.keeps(s.dataset, s.column)
}

func (w *walk) visit(s signal, d *dependent) {
	readers := w.whole.readers[d.Reading]
	if d.proposed == nil && (d.Reading != nil && readers == nil || d.Dataset != nil && w.superseded(d.Dataset.ID, s)) {
		return
	}
	v := w.judge(s, d)
	if v.effect == "" {
		return
	}
	v.certain = v.certain && s.certain
	for _, reader := range readers {
		if w.superseded(reader.Entity().ID, s) {
			continue
		}
		// dbt writes its own statements to fit the model.
		loads := v.writer && reader.production && reader.Workload != nil && reader.Workload.Tool != "dbt"
		if w.record(reader.Consumer, s, v, loads || reader.production && !v.writer && !reader.Upkeep()); loads && v.effect == Fails && w.f.Kind != change.DatasetRemoved {
			w.emit(signal{kind: stale, dataset: s.dataset, certain: v.certain})
		}
	}
	if d.proposed != nil {
		if job := w.jobOf(d.proposed); job != nil {
			w.record(job, s, v, !job.Upkeep())
		}
	}
	if d.Dataset == nil {
		return
	}
	if next := (signal{kind: broken, dataset: d.Dataset, certain: v.certain}); v.effect == Fails {
		if !d.Dataset.View && !d.Dataset.Modelled {
			next.kind, v.effect, v.reason = stale, GoesStale, "The statement that builds it fails: "+strings.ToLower(v.reason[:1])+v.reason[1:]
		}
		w.emit(next)
	}
	if c := w.whole.byID[d.Dataset.ID]; c != nil {
		w.record(c, s, v, !c.Upkeep())
	}
}

// jobOf gives the consumer that runs a new definition. It is nil for a view that is a consumer already.
func (w *walk) jobOf(d *redefinition) *impact.Consumer {
	if job := w.whole.byID[d.jobID]; job != nil || d.jobID == "" && d.dataset != nil && w.whole.byID[d.dataset.ID] != nil {
		return job
	}
	name := cmp.Or(d.Node, "definition of "+d.Dataset)
	id := cmp.Or(d.jobID, impact.NewID("job", name))
	if i := slices.IndexFunc(w.created, func(c *impact.Consumer) bool { return c.Entity().ID == id }); i >= 0 {
		return w.created[i]
	}
	job := w.whole.Propose(&impact.Workload{Entity: impact.Entity{ID: id, Kind: lineage.KindJob, Namespace: "proposed", Name: name}})
	w.created = append(w.created, job)
	return job
}

func weigh(a *Affected) int {
	weight := a.Effect.rank()
	if a.Effect != Unaffected && a.Certain {
		weight += len(effects)
	}
	if a.Effect != Unaffected && a.Counts {
		weight += 2 * len(effects)
	}
	return weight
}

func (w *walk) record(c *impact.Consumer, s signal, v verdict, counts bool) {
	id := c.Entity().ID
	if own := w.own.byID[id]; own != nil && (own.Certain() || !v.certain) {
		c = own
	}
	a := Affected{Consumer: c, Effect: v.effect, Certain: v.certain, Counts: counts}
	if known := w.affected[id]; known == nil || weigh(&a) > weigh(known) {
		a.Reason = strings.Replace(v.reason, subject, s.String(), 1)
		w.affected[id] = new(a)
	}
}

// list gives the finding those that were reached, and with all the rest of its column's consumers.
func (w *walk) list(all bool) {
	for _, c := range slices.Concat(w.whole.Consumers, w.created) {
		id := c.Entity().ID
		a, own := w.affected[id], w.own.byID[id]
		if a == nil && all && own != nil {
			a = &Affected{Consumer: own, Effect: Unaffected, Reason: "Nothing that it reads is altered by this.", Certain: own.Certain(), Counts: !own.Upkeep()}
			if d := w.proposal.redefined[id]; d != nil && d.Removed {
				a.Reason = "The same change removes it."
			} else if d != nil {
				a.Reason = "The same change updates it."
			} else if w.f.Kind == change.GrainChanged {
				a.Reason = "What it reads is not moved. " + merelyRepeat
			}
		}
		if a == nil {
			continue
		}
		if w.f.Code == change.DeliveryLater {
			a.Reason += firstRun(a.Consumer)
		}
		w.f.Affected = append(w.f.Affected, *a)
	}
	slices.SortStableFunc(w.f.Affected, func(a, b Affected) int { return weigh(&b) - weigh(&a) })
}

// firstRun says in a sentence when a consumer needs its data, if the logs show that.
func firstRun(c *impact.Consumer) string {
	last := impact.Always
	for _, activity := range c.Readings {
		if activity != nil && len(activity.Days) > 0 {
			last = max(last, activity.Days[len(activity.Days)-1].Earliest)
		}
	}
	if last == impact.Always {
		return ""
	}
	return last.Time().Format(" On the last day that it ran, it started at 15:04 UTC.")
}
