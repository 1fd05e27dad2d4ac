package objects

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// Effects is all that something sets off and rests on without naming it: the routines that it calls, the triggers that it
// fires, the policies, keys and cascades that it meets, and whatever those set off in turn.
type Effects struct {
	Reads  []flow.Link
	Doubts []flow.Doubt
	// Flows are those that carry a trigger's own rows.
	Flows []*flow.Flow
}

// EffectsOf includes what a routine's own body reads.
func (x *Objects) EffectsOf(o *Object, known *tables.Tables) Effects {
	during := impact.Span{Since: o.Live[0].Since, Until: o.Live[len(o.Live)-1].Until}
	if o.Exists() {
		during = Now
	}
	w := &walk{objects: x, known: known, during: during}
	w.run(o, nil)
	return w.Effects
}

func (x *Objects) setOffBy(s *bind.Statement, during impact.Span, known *tables.Tables) *walk {
	w := &walk{objects: x, known: known, during: during, failed: s.Failed}
	w.follow(s, nil)
	return w
}

type walk struct {
	Effects
	objects *Objects
	known   *tables.Tables
	// during is when it ran. Only the objects of that time count.
	during impact.Span
	// failed is set for a statement that may have been turned away by a constraint.
	failed bool

	entered []entry
	ran     []digest.Sum
	// setsPath is set when a routine leaves the session another search path.
	setsPath bool
	// transitions are the names under which triggers' functions have read the changed rows.
	transitions []tables.ID
}

// entry is an object, with the trigger or policy for which it runs, if any.
type entry struct{ object, trigger digest.Sum }

func (w *walk) follow(s *bind.Statement, trigger *Object) {
	for _, c := range s.Calls {
		w.call(c, trigger)
	}
	for _, change := range s.RowChanges {
		w.change(change)
	}
	w.Reads = append(w.Reads, flow.Flagged(w.objects.drawsFrom(s.Namespace, s.Sequences, nil), impact.Indirect)...)
}

// enter reports false for an object that has been followed already.
func (w *walk) enter(e entry) bool {
	if slices.Contains(w.entered, e) {
		return false
	}
	w.entered = append(w.entered, e)
	return true
}

// run follows an object's body, or the functions that its expression calls.
func (w *walk) run(o, trigger *Object) {
	if !o.On.IsZero() {
		trigger = o
	}
	e := entry{object: o.ID}
	if trigger != nil {
		e.trigger = trigger.ID
	}
	if !w.enter(e) {
		return
	}
	w.ran = lists.AddNew(w.ran, o.ID)
	if o.Body == nil {
		for _, name := range o.Calls {
			w.call(callFrom(w.known.Get(o.On), name), nil)
		}
		return
	}
	for _, l := range o.Body.Reads {
		if o.Transitions != nil && l.Extent == flow.EveryColumn && l.Has(impact.Possible) && w.showsTransitions(o) {
			continue
		}
		// The trigger's own name stands on what it is given, and a function's on what it reads by itself.
		l = w.onRowsOf(trigger, l)
		if e.object != w.ran[0] && (e.trigger != w.ran[0] || l.From != trigger.On) {
			l = l.AsIndirect()
		}
		if o.Kind == catalog.Mask && l.From == o.On && l.Covers(o.Column) {
			l.Flags |= impact.Upkeep
		}
		w.Reads = append(w.Reads, l)
	}
	for _, d := range o.Body.Doubts {
		if d.Subject == "" {
			d.Subject, d.Body, d.Detail = o.Label, o.Newest().SQL, d.Detail+", in "+o.Label
		}
		w.Doubts = flow.AddDoubts(w.Doubts, d)
	}
	w.setsPath = w.setsPath || o.Body.SetsPath
	if trigger != nil {
		w.takeRows(o, trigger)
	}
	w.follow(o.Body, trigger)
}

func (w *walk) isTransition(trigger *Object, l flow.Link) bool {
	return len(trigger.Transitions) > 0 && lineage.ContainsName(trigger.Transitions, w.known.Get(l.From).BareName())
}

// showsTransitions reports whether a trigger's function is seen to read the changed rows. Otherwise it may read any of their columns.
func (w *walk) showsTransitions(trigger *Object) bool {
	for _, c := range trigger.Body.Calls {
		for _, o := range w.objects.routinesFor(c, w.during) {
			if slices.ContainsFunc(o.Body.Reads, func(l flow.Link) bool { return w.isTransition(trigger, l) }) {
				return true
			}
		}
	}
	return false
}

// takeRows adds what a routine does with the rows of the table whose trigger or policy runs it.
func (w *walk) takeRows(o, trigger *Object) {
	t := w.known.Get(trigger.On)
	for _, field := range o.Body.RowFields {
		if name := tables.Exact(strings.TrimPrefix(field, "*")); t.MayHave(name) || field == "*" || field == analyzer.ArgumentField {
			w.Reads = append(w.Reads, w.onRowsOf(trigger, flow.Column(tables.ID{}, name, 0).With(impact.Named)))
		}
	}
	if o.ID == trigger.ID {
		arguments := flow.Columns(t.ID, append(argumentWords(o.Arguments), o.Column), 0)
		if o.Kind == catalog.Mask {
			arguments.Flags |= impact.Upkeep
		}
		w.Reads = append(w.Reads, arguments)
	}
	for _, f := range slices.Concat(o.Body.Flows(), o.Body.RowSets) {
		own := &flow.Flow{Target: cmp.Or(f.Target, t.ID), Outputs: f.Outputs}
		for _, l := range slices.Concat(f.RowLinks, f.Links) {
			if l = w.onRowsOf(trigger, l); l.From == t.ID || f.Target.IsZero() {
				own.Links = append(own.Links, l)
			}
		}
		if own.Links != nil {
			w.Flows = append(w.Flows, own)
		}
	}
}

// argumentWords gives the words in a trigger's arguments. One may name a column, or list several.
func argumentWords(arguments []string) (words []string) {
	for _, argument := range arguments {
		words = append(append(words, argument), strings.FieldsFunc(argument, func(r rune) bool { return strings.ContainsRune(`{}[]", `, r) })...)
	}
	return words
}

// onRowsOf leads a link from NEW, OLD or a transition table from the trigger's table instead.
func (w *walk) onRowsOf(trigger *Object, l flow.Link) flow.Link {
	switch {
	case trigger == nil:
	case l.From.IsZero() && l.Column.Text() == analyzer.ArgumentField:
		l.From, l.Column, l.Extent = trigger.On, flow.Name{}, flow.EveryColumn
		// An argument that is no column may be one whose name was not kept.
		isColumn := func(argument string) bool { return w.known.Get(trigger.On).Has(tables.Exact(argument)) }
		if len(trigger.Arguments) > 0 && lists.All(trigger.Arguments, isColumn) {
			l.Extent, l.Names = flow.KnownColumns, flow.NamesOf(trigger.Arguments)
		}
	case l.From.IsZero():
		l.From = trigger.On
	case w.isTransition(trigger, l) && !w.known.Get(l.From).Defined:
		w.transitions, l.From = lists.AddNew(w.transitions, l.From), trigger.On
	}
	return l
}

func callFrom(t *tables.Table, name catalog.Name) flow.Call {
	c, rules := flow.NewCall(t.Namespace, t.Database(), name), t.Platform
	c.Arguments, c.HidesReads = -1, !rules.PureFunctions && !rules.SQL().IsBuiltin(name) && !rules.IsSystemName(name)
	return c
}

func (w *walk) call(c flow.Call, trigger *Object) {
	routines := w.objects.routinesFor(c, w.during)
	if routines == nil && c.HidesReads && !w.objects.IsImported(c.Namespace, c.Database) {
		name := strings.TrimPrefix(c.Schema+"."+c.Name, ".") + "()"
		w.Doubts = flow.AddDoubts(w.Doubts, flow.Doubt{Code: impact.GapHiddenRoutine, Detail: name, Subject: name})
	}
	// A body that takes the row by its type shows which fields it uses.
	takesRowUntyped := func(o *Object) bool {
		types := strings.Split(strings.Trim(o.Signature, "()?"), ",")
		return len(o.Body.Reads) == 0 || !lineage.ContainsName(types, w.known.Get(c.Row).BareName())
	}
	if !c.Row.IsZero() && (routines == nil || slices.ContainsFunc(routines, takesRowUntyped)) {
		w.Reads = append(w.Reads, flow.Star(c.Row))
	}
	for _, o := range routines {
		w.run(o, trigger)
	}
}

func (w *walk) change(c bind.RowChange) {
	for _, table := range w.objects.Family(c.Table) {
		for _, o := range w.objects.On(table) {
			if o.Live.Overlaps(w.during) {
				w.meetOwn(o, c)
			}
		}
		for _, o := range w.objects.holding(table) {
			if o.Kind == catalog.ForeignKey && o.Live.Overlaps(w.during) && !w.known.Get(table).Platform.UnenforcedKeys {
				w.meetForeignKey(o, c)
			}
		}
	}
}

func sets(c bind.RowChange, columns []string) bool {
	return c.Events&catalog.OnUpdate != 0 &&
		(c.Columns == nil || slices.ContainsFunc(columns, func(name string) bool { return lineage.ContainsName(c.Columns, name) }))
}

func (w *walk) meetOwn(o *Object, c bind.RowChange) {
	events := o.Events & c.Events
	if o.Kind == catalog.Trigger && o.Key != nil && !sets(c, o.Key) {
		events &^= catalog.OnUpdate
	}
	switch checked := c.Events&catalog.OnInsert != 0 || sets(c, o.Columns()); {
	case o.Kind.IsRoutine() && events != 0:
		w.run(o, nil)
	case o.Kind == catalog.Query:
		// A write to a view goes on to the table behind it.
		if len(o.Held) == 1 && w.enter(entry{object: o.ID}) {
			w.change(bind.RowChange{Table: o.Held[0], Events: c.Events, Conflict: c.Conflict})
		}
	case o.Kind.IsUnique() && c.Conflict != nil && isConflictTarget(o, c.Conflict):
		w.restOn(o)
	case o.Kind.IsUnique() && c.Events&(catalog.OnUpdate|catalog.OnDelete) != 0 && w.objects.identifiesReplicas(o) && !w.known.Get(o.On).Platform.UnenforcedKeys:
		w.restOn(o)
	case checked && w.failed && (o.Kind.IsConstraint() || o.Kind.IsUnique()):
		w.restOn(o)
	case checked && !o.Kind.IsRoutine() && o.Calls != nil:
		w.run(o, nil)
	}
	if o.Kind == catalog.Default && c.Events&catalog.OnInsert != 0 {
		w.Reads = append(w.Reads, lists.Changed(w.objects.drawsFrom(o.Namespace, o.Sequences, o), flow.Link.AsIndirect)...)
	}
}

func (w *walk) meetForeignKey(key *Object, c bind.RowChange) {
	deletes, updates := c.Events&key.Events&catalog.OnDelete != 0, sets(c, key.Holds[0].Columns)
	if (deletes || (key.Events&catalog.OnUpdate != 0 && updates)) && w.restOn(key) {
		cascade := bind.RowChange{Table: key.On, Events: catalog.OnUpdate, Columns: key.Key}
		if deletes && key.Deletes {
			cascade.Events = catalog.OnDelete
		}
		w.change(cascade)
	} else if w.failed && (c.Events&(catalog.OnDelete|catalog.OnTruncate) != 0 || updates) {
		w.restOn(key)
	}
}

// isConflictTarget reports whether an upsert rests on a key.
func isConflictTarget(key *Object, conflict *analyzer.Conflict) bool {
	if conflict.Constraint != "" {
		return conflict.Constraint == key.Name
	}
	covers := func(some, all []string) bool {
		return lists.All(some, func(name string) bool { return lineage.ContainsName(all, name) })
	}
	return conflict.Columns == nil || (covers(conflict.Columns, key.Columns()) && covers(key.Key, conflict.Columns))
}

// restOn makes the statement depend on an object's columns. It reports false if it did already.
func (w *walk) restOn(o *Object) bool {
	if !w.enter(entry{object: o.ID}) {
		return false
	}
	w.ran, w.Reads = lists.AddNew(w.ran, o.ID), append(w.Reads, lists.Changed(w.objects.Holds(o, w.known), flow.Link.AsIndirect)...)
	return true
}
