package review

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// subject stands, in a reason, for the name of what the signal is about.
const subject = "\x00"

const merelyRepeat = "This holds if rows merely repeat."

// encounter is one signal at one dependent.
type encounter struct {
	*walk
	signal
	d *dependent
	// linked is set when a link leads from what the signal is about, and sure when a certain one does.
	linked, sure bool
	// reads is set when such a link is more than a write, and loads when all of them are a loader's.
	reads, loads bool
}

func (w *walk) judge(s signal, d *dependent) verdict {
	e := encounter{walk: w, signal: s, d: d, loads: true}
	for _, l := range d.Links {
		if s.reaches(l) {
			e.linked, e.sure = true, e.sure || l.Certain
			e.reads, e.loads = e.reads || l.Uses != lineage.UseWrite, e.loads && (l.Flags&impact.Upkeep != 0 || l.Uses == lineage.UseWrite)
		}
	}
	if e.losesArbiter() {
		return verdict{effect: Fails, reason: "Its ON CONFLICT needs the key that " + subject + " loses.", certain: true, writer: true}
	}
	// Only a dataset's own change can hurt those who write to it.
	if e.loads = e.loads && e.linked; e.linked && !e.reads && (s.dataset != w.f.dataset || s.kind == stale || s.kind == moved || s.kind == repeated) {
		return verdict{}
	}
	v := e.judge()
	v.writer = v.writer || e.loads && (s.kind == missing || s.kind == broken || s.kind == retyped)
	return v
}

func (e encounter) judge() verdict {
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
		return verdict{}
	case e.kind == broken:
		return e.broken()
	case e.kind == stale:
		e.emit(signal{kind: stale, dataset: e.d.Dataset, certain: e.certain && e.sure})
		return verdict{effect: GoesStale, reason: "It reads " + subject + ", which is no longer refreshed.", certain: e.sure}
	case e.kind == reordered:
		return e.reordered()
	case e.kind == repeated:
		return e.repeated()
	case e.dataset == e.f.dataset:
		return e.spread(e.effect, "It reads "+subject+", "+e.f.consequence()+".")
	}
	return e.spread(e.effect, "It reads "+subject+", which depends on "+e.f.name()+".")
}

func (e encounter) mentions() []mention {
	if e.d.mentions == nil {
		e.d.mentions = append([]mention{}, e.texts.mentions(e.d.texts, e.dataset)...)
	}
	return e.d.mentions
}

func (e encounter) anyMention(test func(mention) bool) bool {
	return slices.ContainsFunc(e.mentions(), test)
}

// spread passes an effect on to the columns that the signal's links lead to.
func (e encounter) spread(effect Effect, reason string) verdict {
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
				next := signal{kind: moved, dataset: e.d.Dataset, effect: soften(l.Certain), certain: e.certain && l.Certain}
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
	return verdict{effect: soften(e.sure), reason: reason, certain: e.sure}
}

// shift is for a dependent whose every column may move.
func (e encounter) shift(effect Effect, reason string) verdict {
	sure := e.sure || len(e.mentions()) > 0
	e.emit(signal{kind: moved, dataset: e.d.Dataset, effect: effect, certain: e.certain && sure})
	return verdict{effect: effect, reason: reason, certain: sure}
}

func fails(reason string) verdict { return verdict{effect: Fails, reason: reason, certain: true} }

func unaffected(reason string) verdict {
	return verdict{effect: Unaffected, reason: reason, certain: true}
}

// storedView reports whether the dependent is a view in the signal's own warehouse that the change does not recreate.
func (e encounter) storedView(dialects ...string) bool {
	view := e.d.Dataset
	return view != nil && view.View && e.d.proposed == nil && view.Namespace == e.dataset.Namespace &&
		(e.d.Basis.Job == nil || e.f.Node == "") && slices.Contains(dialects, lineage.PlatformOf(view.Namespace).Dialect)
}

// boundView reports whether the dependent is a view that holds on to columns, and not to their names.
func (e encounter) boundView() bool {
	return e.storedView("postgres", "redshift") && !e.anyMention(func(m mention) bool { return m.contains("no schema binding") })
}

// follows reports whether a bound view follows a rename. One that a job recreates from its SQL does not, for long.
func (e encounter) follows() bool {
	renamed := e.f.Kind == change.ColumnRenamed || e.f.Kind == change.DatasetRenamed
	return renamed && e.dataset == e.f.dataset && e.f.Node == "" && e.boundView() && e.d.Basis.Job == nil
}

func (e encounter) broken() verdict {
	switch {
	case e.follows():
		return unaffected("The warehouse makes a view follow the rename.")
	case e.dataset != e.f.dataset:
		return verdict{effect: Fails, reason: "It reads " + subject + ", which fails.", certain: e.sure}
	case e.f.Kind == change.DatasetRenamed && e.f.Node != "" && e.builtByDbt():
		return unaffected("dbt gives it the new name.")
	case e.boundView() && e.f.Kind == change.DatasetRemoved:
		return fails("It is a view over " + subject + ": the warehouse refuses the drop, or with CASCADE drops the view.")
	}
	return verdict{effect: Fails, reason: "It names " + subject + ".", certain: e.sure}
}

func (e encounter) builtByDbt() bool {
	if e.d.proposed != nil || e.d.Dataset != nil && e.d.Dataset.Modelled {
		return true
	}
	if e.d.Dataset != nil {
		return e.d.Dataset.Properties["dbt_node"] != ""
	}
	return !slices.ContainsFunc(e.whole.readers[e.d.Reading], func(r reader) bool { return r.Workload == nil || r.Workload.Tool != "dbt" })
}

var conflictTarget = regexp.MustCompile(`(?i)\bon\s+conflict\s*\(([^()]*)\)`)

// losesArbiter reports whether the dependent upserts on the key that a migration or a dump drops, which PostgreSQL then refuses.
func (e encounter) losesArbiter() bool {
	if e.f.Code != change.KeyDropped || e.dataset != e.f.dataset || e.kind != repeated || e.f.Node != "" || e.f.Contract != "" {
		return false
	}
	columns := func(list string) []string {
		return slices.Sorted(slices.Values(strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == '"' || unicode.IsSpace(r) })))
	}
	return e.anyMention(func(m mention) bool {
		target := conflictTarget.FindStringSubmatch(m.sql())
		return target != nil && slices.Equal(columns(target[1]), columns(e.f.From)) &&
			slices.ContainsFunc(m.Writes, func(w analyzer.Write) bool { return w.Table == m.table })
	})
}

func (e encounter) repeated() verdict {
	mentions := e.mentions()
	if len(mentions) == 0 {
		return e.shift(MayChange, "It reads "+subject+", whose rows may repeat, and no SQL shows how.")
	}
	worst := meaning.Immune
	for _, m := range mentions {
		sensitivity := meaning.Repeats(view{m, columnsOf}.query(), strings.Join(m.Tables[m.table].Name, "."))
		if m.Status == analyzer.Failed || slices.ContainsFunc(flowsOf(m.Statement), func(f *analyzer.Flow) bool { return f.Aggregates&analyzer.AggOther != 0 }) {
			sensitivity = max(sensitivity, meaning.Unknown)
		}
		worst = max(worst, sensitivity)
	}
	const plain = "It passes on the rows of " + subject + ", or of a join to it, and they may repeat."
	switch worst {
	case meaning.Immune:
		return unaffected("It takes only MIN, MAX or distinct values from " + subject + ". " + merelyRepeat)
	case meaning.Rows:
		if len(e.d.texts) > 1 && (e.d.Basis == nil || e.d.Basis.Job == nil) {
			return e.shift(ChangesSilently, plain)
		}
		e.emit(signal{kind: repeated, dataset: e.d.Dataset, certain: e.certain})
		return verdict{effect: ChangesSilently, reason: plain, certain: true}
	case meaning.Skews:
		return e.shift(ChangesSilently, plain)
	case meaning.Totals:
		return e.shift(ChangesSilently, "It sums or counts over "+subject+", so a repeated row counts again.")
	case meaning.Averages:
		return e.shift(MayChange, "It averages over "+subject+", so it moves unless all rows repeat alike.")
	case meaning.Picks:
		return e.shift(MayChange, "It picks one row for each key from "+subject+", and may pick another.")
	}
	return e.shift(MayChange, "It reads "+subject+", whose rows may repeat, in a way that could not be followed.")
}

func (e encounter) retyped() verdict {
	inner := e.boundView() && e.anyMention(func(m mention) bool {
		_, reads := m.read(e.column)
		return reads || m.starred()
	})
	switch {
	case e.f.Node == "" && (inner || e.sure && e.boundView()):
		return fails("It is a view over " + subject + ": the warehouse refuses to change the type until the view is dropped.")
	case !e.linked:
		return verdict{}
	case !e.reads && e.f.Code != change.TypeWidened:
		return verdict{effect: MayChange, reason: "It writes " + subject + ", where " + e.f.risk() + ".", certain: e.sure}
	}
	if partner := e.partner(); partner != nil {
		return e.shift(MayChange, "It joins "+subject+" to "+partner.FullName()+", which stays "+partner.Type+".")
	}
	if e.f.Code != change.TypeWidened {
		return e.spread(MayChange, "It reads "+subject+", "+e.f.consequence()+".")
	}
	if change.EndsIntegerDivision(e.f.From, e.f.To, e.f.dialect()) && e.anyMention(e.divides) {
		return e.spread(MayChange, "It divides with "+subject+", and the remainder is no longer discarded.")
	}
	for _, l := range e.d.Links {
		if l.From != nil && e.reaches(l) && l.To != nil && !e.d.Dataset.View && e.keepsOldType(l.To) && e.anyMention(func(m mention) bool {
			return slices.ContainsFunc(m.Writes, func(w analyzer.Write) bool { return w.Kind != analyzer.WriteCreate })
		}) {
			return e.spread(MayChange, "It copies "+subject+" into "+l.To.FullName()+", which stays "+l.To.Type+" and may overflow.")
		}
	}
	return unaffected("The new type of " + subject + " holds every old value.")
}

// divides reports whether the signal's column stands in one item of a list with a division.
func (e encounter) divides(m mention) bool {
	column := `\b` + regexp.QuoteMeta(e.column) + `\b`
	return regexp.MustCompile(`(?i)` + column + `[^,]*/|/[^,]*` + column).MatchString(m.sql())
}

// keepsOldType reports whether a column cannot hold the new type's values, and is not changed too.
func (e encounter) keepsOldType(c *impact.Column) bool {
	code, _ := change.CompareTypes(e.f.To, c.Type, e.f.dialect())
	return c.Type != "" && code != "" && (code != change.TypeWidened || e.f.Code != change.TypeWidened) &&
		!slices.ContainsFunc(e.proposal.changed[c.Dataset], func(f *Finding) bool { return f.column == c && f.Kind == change.TypeChanged })
}

// partner finds a column of the old type that the dependent joins the signal's to.
func (e encounter) partner() *impact.Column {
	for _, m := range e.mentions() {
		for _, key := range m.JoinKeys {
			for side, ref := range key {
				other := key[1-side]
				if ref.Table != m.table || !strings.EqualFold(ref.Column, e.column) {
					continue
				}
				if d := m.dataset(m.text.Namespace, m.Tables[other.Table].Name); d != nil {
					if c := findColumn(d.Columns, other.Column); c != nil && e.keepsOldType(c) {
						return c
					}
				}
			}
		}
	}
	return nil
}
