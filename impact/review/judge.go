package review

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// subject stands, in a reason, for the name of what the signal is about.
const subject = "\x00"

// encounter is one signal at one dependent.
type encounter struct {
	*walk
	signal
	d *dependent
	// linked is set when a link leads from what the signal is about, and sure when a certain one does.
	linked, sure bool
	// reads is set when such a link is more than a write.
	reads bool
}

func (w *walk) judge(s signal, d *dependent) judgement {
	e := encounter{walk: w, signal: s, d: d}
	// loads stays set if every link that the signal reaches is a loader's.
	loads := true
	for _, l := range d.Links {
		if s.reaches(l) {
			e.linked, e.sure = true, e.sure || l.Certain
			e.reads, loads = e.reads || l.Uses != lineage.UseWrite, loads && (l.Flags&impact.Upkeep != 0 || l.Uses == lineage.UseWrite)
		}
	}
	if s.kind == custom {
		return w.rule(e)
	}
	if j, settled := e.judgeObjects(); settled {
		return j
	}
	// Only a dataset's own change can hurt those who write to it.
	if e.linked && !e.reads && (s.dataset != w.f.dataset || !s.kind.changesSchema()) {
		return judgement{}
	}
	j := e.judgeSignal()
	j.writer = j.writer || e.linked && loads && (s.kind == missing || s.kind == broken || s.kind == retyped)
	return j
}

func (e encounter) judgeSignal() judgement {
	switch {
	case e.kind == missing:
		return e.missing()
	case e.kind == added:
		return e.added()
	case e.kind == required:
		return e.required()
	case e.kind == retyped:
		return e.retyped()
	case !e.linked:
		return judgement{}
	case e.kind == broken:
		return e.broken()
	case e.kind == stale:
		e.emit(signal{kind: stale, dataset: e.d.Dataset, certain: e.certain && e.sure})
		return judgement{effect: GoesStale, reason: "It reads " + subject + ", which is no longer refreshed.", certain: e.sure}
	case e.kind == reordered:
		return e.reordered()
	case e.kind == repeated:
		return e.repeated()
	case e.kind == keyLost:
		return e.keyLost()
	case e.namesLostField():
		return fails("It names " + e.f.name() + ".")
	case e.dataset == e.f.dataset:
		return e.passOn(e.effect, "It reads "+subject+", "+e.f.consequence()+".")
	}
	return e.passOn(e.effect, "It reads "+subject+", which depends on "+e.f.name()+".")
}

func (e encounter) mentions() []mention {
	if e.d.mentions == nil {
		e.d.mentions = append([]mention{}, e.cache.mentions(e.d.texts, e.dataset)...)
	}
	return e.d.mentions
}

func (e encounter) anyMention(test func(mention) bool) bool {
	return slices.ContainsFunc(e.mentions(), test)
}

// passOn passes an effect on to the columns that the signal's links lead to.
func (e encounter) passOn(effect Effect, reason string) judgement {
	soften := func(certain bool) Effect {
		if !certain && effect == ChangesSilently {
			return MayChange
		}
		return effect
	}
	// The link to all of the dataset goes first, since it makes those to its columns needless.
	for _, toColumns := range []bool{false, true} {
		for _, l := range e.d.Links {
			if e.d.Dataset != nil && e.reaches(l) && (l.To != nil) == toColumns {
				next := signal{kind: altered, dataset: e.d.Dataset, effect: soften(l.Certain), certain: e.certain && l.Certain}
				if toColumns {
					next.column = l.To.Key
				}
				e.emit(next)
			}
		}
	}
	if !e.sure {
		reason = strings.Replace(reason, "It reads", "It may read", 1)
	}
	return judgement{effect: soften(e.sure), reason: reason, certain: e.sure}
}

// affectAll is for a dependent whose every column may move.
func (e encounter) affectAll(effect Effect, reason string) judgement {
	sure := e.sure || len(e.mentions()) > 0
	e.emit(signal{kind: altered, dataset: e.d.Dataset, effect: effect, certain: e.certain && sure})
	return judgement{effect: effect, reason: reason, certain: sure}
}

func fails(reason string) judgement { return judgement{effect: Fails, reason: reason, certain: true} }

func unaffected(reason string) judgement {
	return judgement{effect: Unaffected, reason: reason, certain: true}
}

// storedView reports whether the dependent is a view in the signal's own warehouse that the change does not recreate.
func (e encounter) storedView() bool {
	view := e.d.Dataset
	return view != nil && view.View && e.d.proposed == nil && view.Namespace == e.dataset.Namespace &&
		(e.d.Basis.Job == nil || e.f.Node == "")
}

// boundView reports whether the dependent is a view that holds on to columns, and not to their names.
func (e encounter) boundView() bool {
	return e.storedView() && platform.Of(e.dataset.Namespace).ViewsBindColumns && !e.anyMention(func(m mention) bool { return m.syntax().lateBinding })
}

// followsRename reports whether a bound view follows a rename. One that a job recreates from its SQL does not, for long.
func (e encounter) followsRename() bool { return e.outlivesRename() && e.d.Basis.Job == nil }

// outlivesRename reports whether the dependent is a bound view over what is renamed, and so can still be read.
func (e encounter) outlivesRename() bool {
	return e.f.Kind.Renames() && e.dataset == e.f.dataset && e.f.Node == "" && (e.kind == missing || e.kind == broken) && e.boundView()
}

func (e encounter) broken() judgement {
	switch {
	case e.followsRename():
		return unaffected("The warehouse makes a view follow the rename.")
	case e.dataset != e.f.dataset:
		return judgement{effect: Fails, reason: "It reads " + subject + ", which fails.", certain: e.sure}
	case e.f.Kind == change.DatasetRenamed && e.f.Node != "" && e.builtByDbt():
		return unaffected("dbt gives it the new name.")
	case e.boundView() && e.f.Kind == change.DatasetRemoved:
		return fails(viewOverDropped)
	}
	return judgement{effect: Fails, reason: "It names " + subject + ".", certain: e.sure}
}

func (e encounter) builtByDbt() bool {
	if e.d.proposed != nil || e.d.Dataset != nil && e.d.Dataset.InsideTool {
		return true
	}
	if e.d.Dataset != nil {
		return e.d.Dataset.Properties["dbt_node"] != ""
	}
	return lists.All(e.whole.readers[e.d.Reading], func(r reader) bool { return r.Workload != nil && r.Workload.Tool == "dbt" })
}

func (e encounter) retyped() judgement {
	inner := e.boundView() && e.anyMention(func(m mention) bool {
		_, reads := m.read(e.column)
		return reads || m.hasStar()
	})
	switch {
	case e.f.Node == "" && (inner || e.sure && e.boundView()):
		return fails("It is a view over " + subject + ": the warehouse refuses to change the type until the view is dropped.")
	case !e.linked:
		return judgement{}
	case !e.reads && e.f.Code != change.TypeWidened:
		return judgement{effect: MayChange, reason: "It writes " + subject + ", where " + e.f.risk() + ".", certain: e.sure}
	}
	if joinPartner := e.joinPartner(); joinPartner != nil {
		return e.affectAll(MayChange, "It joins "+subject+" to "+joinPartner.FullName()+", which stays "+joinPartner.Type+".")
	}
	if e.f.Code != change.TypeWidened {
		return e.passOn(MayChange, "It reads "+subject+", "+e.f.consequence()+".")
	}
	if change.EndsIntegerDivision(e.f.From, e.f.To, e.f.dialect()) && e.anyMention(func(m mention) bool { return m.divides(e.column) }) {
		return e.passOn(MayChange, "It divides with "+subject+", and the remainder is no longer discarded.")
	}
	for _, l := range e.d.Links {
		if l.From != nil && e.reaches(l) && l.To != nil && !e.d.Dataset.View && e.keepsOldType(l.To) && e.anyMention(func(m mention) bool {
			return slices.ContainsFunc(m.Writes, func(w analyzer.Write) bool { return w.Kind != analyzer.WriteCreate })
		}) {
			return e.passOn(MayChange, "It copies "+subject+" into "+l.To.FullName()+", which stays "+l.To.Type+" and may overflow.")
		}
	}
	return unaffected("The new type of " + subject + " holds every old value.")
}

// keepsOldType reports whether a column cannot hold the new type's values, and is not changed too.
func (e encounter) keepsOldType(c *impact.Column) bool {
	code, _ := change.CompareTypes(e.f.To, c.Type, e.f.dialect())
	return c.Type != "" && code != "" && (code != change.TypeWidened || e.f.Code != change.TypeWidened) &&
		!slices.ContainsFunc(e.proposal.changed[c.Dataset], func(f *Finding) bool { return f.column == c && f.Kind == change.TypeChanged })
}

// joinPartner finds a column of the old type that the dependent joins the signal's to.
func (e encounter) joinPartner() *impact.Column {
	for _, m := range e.mentions() {
		for _, key := range m.JoinKeys {
			for side, ref := range key {
				if ref.Table != m.table || !lineage.SameName(ref.Column, e.column) {
					continue
				}
				if other := m.columnOf(m.Tables[key[1-side].Table], key[1-side].Column); other != nil && e.keepsOldType(other) {
					return other
				}
			}
		}
	}
	return nil
}
