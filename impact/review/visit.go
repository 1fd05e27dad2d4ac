package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file puts a signal to one dependent, and keeps what its judgement means for each consumer behind it.

func (w *walk) visit(s signal, d *dependent) {
	readers := w.whole.readers[d.Reading]
	if d.proposed == nil && (d.Reading != nil && readers == nil || d.Dataset != nil && w.superseded(d.Dataset.ID, s)) {
		return
	}
	if d.Dataset != nil && d.proposed == nil && s.dataset == w.f.dataset && w.f.moved.Left(d.Dataset, d.Basis) {
		return
	}
	j := w.judge(s, d)
	if j.effect == "" {
		return
	}
	j.certain = j.certain && s.certain
	for _, reader := range readers {
		w.visitReader(reader, s, j)
	}
	if d.proposed != nil {
		if job := w.jobOf(d.proposed); job != nil {
			w.record(Affected{Consumer: job, Counts: !job.Upkeep()}, s, j)
		}
	}
	if d.Dataset != nil {
		w.visitDataset(d, s, j)
	}
}

func (w *walk) visitReader(r reader, s signal, j judgement) {
	if w.superseded(r.Entity().ID, s) || s.dataset == w.f.dataset && w.f.moved.Stopped(r.activity) {
		return
	}
	if r.Workload != nil && r.Workload.Tool == "pg_dump" {
		w.record(Affected{Consumer: r.Consumer}, s, unaffected("pg_dump reads the schema afresh on each run."))
		return
	}
	if settled := lists.Find(w.own.RestsOn, func(s *impact.Settlement) bool { return s.Consumer == r.Entity().ID }); settled != nil && !j.certain {
		w.record(Affected{Consumer: r.Consumer, Counts: r.production()}, s, unaffected(settled.Author+" has settled that it does not use this."))
		return
	}
	if w.updatesCode(r.Workload, r.activity) {
		w.record(Affected{Consumer: r.Consumer, Updated: true}, s, j)
		return
	}
	// dbt writes its own statements to fit the model.
	loads := j.writer && r.production() && r.Workload != nil && r.Workload.Tool != "dbt"
	w.record(Affected{Consumer: r.Consumer, Counts: loads || r.production() && !j.writer && !r.Upkeep()}, s, j)
	if loads && j.effect == Fails && w.f.Kind != change.DatasetRemoved {
		w.emit(signal{kind: stale, dataset: s.dataset, certain: j.certain})
	}
}

func (w *walk) visitDataset(d *dependent, s signal, j judgement) {
	switch {
	case j.effect != Fails:
	case w.updatesBuilders(d):
		j = unaffected("The same change updates the code that builds it.")
	case (encounter{walk: w, signal: s, d: d}).outlivesRename():
		j = unaffected("The warehouse makes the view follow the rename. The next run of its job fails.")
	case d.Dataset.View || d.Dataset.InsideTool:
		w.emit(signal{kind: broken, dataset: d.Dataset, certain: j.certain})
	default:
		j.effect, j.reason = GoesStale, "The statement that builds it fails: "+strings.ToLower(j.reason[:1])+j.reason[1:]
		w.emit(signal{kind: stale, dataset: d.Dataset, certain: j.certain})
	}
	if c := w.whole.byID[d.Dataset.ID]; c != nil {
		w.record(Affected{Consumer: c, Counts: !c.Upkeep(), BuiltBy: d.builder()}, s, j)
	}
}

// builder gives the id of the one job that builds a dependent dataset, or "".
func (d *dependent) builder() string {
	switch {
	case d.proposed != nil:
		return d.proposed.jobID
	case d.Basis.Job != nil:
		return d.Basis.Job.ID
	case d.Dataset.Properties["dbt_node"] != "" && !d.Dataset.InsideTool:
		return impact.NewID("job", "dbt", d.Dataset.Properties["dbt_node"])
	case d.Dataset.View || len(d.Basis.Activities) == 0:
		return ""
	}
	first := d.Basis.Activities[0].Workload
	if slices.ContainsFunc(d.Basis.Activities, func(a *impact.Activity) bool { return a.Workload != first }) {
		return ""
	}
	return first.ID
}

// jobOf gives the consumer that runs a new definition. It is nil for a view that is a consumer already.
func (w *walk) jobOf(d *redefinition) *impact.Consumer {
	if job := w.whole.byID[d.jobID]; job != nil || d.jobID == "" && d.dataset != nil && w.whole.byID[d.dataset.ID] != nil {
		return job
	}
	name := cmp.Or(d.Node, "definition of "+d.Dataset)
	id := cmp.Or(d.jobID, impact.NewID("job", name))
	return w.created.Ensure(id, func() *impact.Consumer {
		return w.whole.Propose(&impact.Workload{Entity: impact.Entity{ID: id, Kind: lineage.KindJob, Namespace: "proposed", Name: name}})
	})
}

func weight(a *Affected) int {
	total := a.Effect.rank()
	if a.Effect != Unaffected && a.Certain {
		total += len(effects)
	}
	if a.hurt() {
		total += 2 * len(effects)
	}
	return total
}

// record keeps a consumer's worst effect.
func (w *walk) record(a Affected, s signal, j judgement) {
	id := a.Entity().ID
	if own := w.own.byID[id]; own != nil && (own.Certain() || !j.certain) {
		a.Consumer = own
	}
	a.Effect, a.Certain, a.writer = j.effect, j.certain, j.writer
	if known := w.affected[id]; known == nil || weight(&a) > weight(known) {
		a.Reason = strings.Replace(j.reason, subject, s.String(), 1)
		w.affected[id] = new(a)
	}
}

// list gives the finding those that were reached, and with all the rest of its column's consumers.
func (w *walk) list(all bool) {
	for _, c := range slices.Concat(w.whole.Consumers, w.created.All) {
		id := c.Entity().ID
		a, own := w.affected[id], w.own.byID[id]
		if a == nil && all && own != nil {
			a = &Affected{Consumer: own, Effect: Unaffected, Reason: "Nothing that it reads is altered by this.", Certain: own.Certain(), Counts: !own.Upkeep()}
			if d := w.proposal.redefined[id]; d != nil && d.Removed {
				a.Reason = "The same change removes it."
			} else if d != nil {
				a.Reason = "The same change updates it."
			} else if w.f.moved.Has(own.Entity()) {
				a.Reason = "The logs show that it has moved to the replacement, or stopped."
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
	slices.SortStableFunc(w.f.Affected, func(a, b Affected) int { return weight(&b) - weight(&a) })
}

// firstRun says in a sentence when a consumer needs its data, if the logs show that.
func firstRun(c *impact.Consumer) string {
	last := impact.Always
	for read := range c.Reads {
		if activity := read.Activity; activity != nil && len(activity.Days) > 0 {
			last = max(last, activity.Days[len(activity.Days)-1].Earliest)
		}
	}
	if last == impact.Always {
		return ""
	}
	return last.Time().Format(" On the last day that it ran, it started at 15:04 UTC.")
}
