package objects

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// replayed is the objects of one warehouse, and what they add to its tables.
type replayed struct {
	objects []*Object
	edits   tables.Edits
}

// replayAll applies every run of some DDL, in order of time, and notes when each object was there.
func replayAll(sources []schema.Source, history *schema.History, editor *tables.Editor) replayed {
	r := &replay{editor: editor, catalogs: schema.NewCatalogs(editor), runs: []run{{}}, newestRun: map[digest.Sum]int{},
		open: map[digest.Sum]*catalog.Object{}, touched: map[tables.ID]impact.Instant{}, listed: map[string]map[tables.Key]bool{}}
	history.InOrder(sources, editor.Lookups, r.define, r.run)
	return replayed{r.finish(), editor.Edits(nil)}
}

type replay struct {
	editor   *tables.Editor
	catalogs schema.Catalogs
	// runs is indexed by catalog.Object.Origin, and newestRun has that of each object's last origin.
	runs      []run
	newestRun map[digest.Sum]int
	objects   lists.Ordered[digest.Sum, *Object]
	// open has what the catalogs hold now.
	open map[digest.Sum]*catalog.Object
	// touched is when a declaration last changed each table.
	touched map[tables.ID]impact.Instant
	// listing has the objects of the script in hand, and listed those of each scope's newest script.
	listing map[tables.Key]bool
	listed  map[string]map[tables.Key]bool
}

type run struct {
	flow.Origin
	routine *bind.Routine
}

func makesObjects(s bind.Step) bool {
	return slices.ContainsFunc(s.Changes, func(c bind.Change) bool { return len(c.Objects) > 0 })
}

func (r *replay) run(tied []bind.Activity, at impact.Instant) {
	slices.SortStableFunc(tied, func(x, y bind.Activity) int { return cmp.Compare(placeInTie(x.Statement), placeInTie(y.Statement)) })
	for _, a := range tied {
		for _, s := range a.Statement.Steps {
			r.step(s, at, flow.Origin{SQL: a.SQL.Text, Text: a.Statement.Text, Sighting: impact.Sighting{Source: a.Source, At: at}}, false)
		}
	}
}

// placeInTie orders the statements that a log gives one time and no order, so that a tie never ends an object for nothing.
func placeInTie(s *bind.Statement) int {
	switch c := s.Steps[0].Changes; {
	case len(c) > 0 && c[0].Kind.Creates():
		return 1
	case makesObjects(s.Steps[0]):
		return 2
	case len(c) > 0 && c[0].Kind.Moves():
		return 3
	}
	return 0
}

func (r *replay) define(d *schema.Definition) {
	// That a project no longer lists a table says nothing of the table's keys.
	if d.Unlisted {
		return
	}
	// Files of one time have no order, so a table that one of them describes keeps what another has put on it.
	keeps := d.At == impact.Always
	for _, c := range d.Changes {
		if at, seen := r.touched[c.Table]; seen && at == d.At {
			keeps = true
		}
		r.touched[c.Table] = d.At
	}
	made := r.step(d.Step, d.At, d.Origin, keeps)
	if d.Stated != nil {
		r.note(r.editor.Get(d.Subject).Namespace, r.catalogs.Describe(d.Subject, d.Stated), d.At)
	}
	for _, o := range made {
		if d.Listing != "" {
			r.listing = lists.Put(r.listing, o.identity(), true)
		}
	}
	if d.EndsListing {
		r.endListing(d.Listing, d.At)
	}
}

// step gives the objects that it made.
func (r *replay) step(s bind.Step, at impact.Instant, from flow.Origin, keeps bool) (made []*Object) {
	for _, c := range s.Changes {
		mark := 0
		if len(c.Objects) > 0 || !c.To.IsZero() {
			mark, r.runs = len(r.runs), append(r.runs, run{from, c.Routine})
		}
		changes := schema.EachTable(c, r.editor)
		// The routines and sequences of a schema go with it too.
		if c.Container != nil && c.Kind != lineage.ChangeClone && c.Kind != lineage.ChangeSwap {
			changes = append(changes, c)
		}
		for _, each := range changes {
			if !each.Table.IsZero() && r.editor.Get(each.Table).IsSharded() {
				continue
			}
			each.Keeps = keeps
			namespace, outcome := r.catalogs.Apply(each, mark)
			made = append(made, r.note(namespace, outcome, at)...)
			if each.Kind == lineage.ChangeSwap {
				r.restoreUndated(namespace, each, outcome.Removed, at)
			}
		}
	}
	return made
}

// restoreUndated leaves on both tables of a swap what a file with no time put on one, since the file may be the newer.
func (r *replay) restoreUndated(namespace string, swap bind.Change, moved []*catalog.Object, at impact.Instant) {
	for _, o := range moved {
		swapped := slices.Equal(o.Table, r.editor.Get(swap.Table).Keys()) || slices.Equal(o.Table, r.editor.Get(swap.To).Keys())
		if swapped && r.runs[o.Origin].Sighting.At == impact.Always {
			again := catalog.Change{Kind: lineage.ChangeObjects, Table: o.Table, Objects: []catalog.Object{*o}}
			r.note(namespace, r.catalogs.Of(namespace).Apply(again), at)
		}
	}
}

// idOf is the same for an object that comes back just as it was.
func (r *replay) idOf(namespace string, entry *catalog.Object) digest.Sum {
	content := *entry
	content.Origin = 0
	id := digest.Of(namespace, fmt.Sprint(content))
	if routine := r.runs[entry.Origin].routine; routine != nil {
		id = id.AddNumbers(uint64(routine.Body.ID))
	}
	return id
}

// note ends and begins the objects of an outcome, and gives those begun.
func (r *replay) note(namespace string, outcome catalog.Outcome, at impact.Instant) (begun []*Object) {
	for _, removed := range outcome.Removed {
		r.end(r.idOf(namespace, removed), at)
	}
	for _, added := range outcome.Added {
		id := r.idOf(namespace, added)
		o := r.objects.Ensure(id, func() *Object { return r.newObject(id, namespace, added) })
		if o.Exists() {
			// A rename has brought it to where its twin is.
			r.catalogs.Of(namespace).Remove(added)
			continue
		}
		if len(o.Origins) == 0 || r.newestRun[id] != added.Origin {
			o.Origins, r.newestRun[id] = append(o.Origins, r.runs[added.Origin].Origin), added.Origin
		}
		o.Live, r.open[id], begun = append(o.Live, impact.Span{Since: at, Until: impact.Forever}), added, append(begun, o)
	}
	return begun
}

func (r *replay) end(id digest.Sum, at impact.Instant) {
	live := r.objects.Get(id).Live
	live[len(live)-1].Until = at
	delete(r.open, id)
}

func (r *replay) newObject(id digest.Sum, namespace string, entry *catalog.Object) *Object {
	o, table := &Object{Object: entry, ID: id, Namespace: namespace}, ""
	if entry.Table != nil {
		o.On = r.editor.AddExact(namespace, entry.Table)
		table = r.editor.Get(o.On).Name()
	}
	if routine := r.runs[entry.Origin].routine; routine != nil && o.Kind.IsRoutine() {
		o.Body, o.PutOn = routine.Body, routine.Table
	}
	o.Label = label(entry, table)
	return o
}

// endListing ends whatever the last listing of a scope gave, and no newest one does.
func (r *replay) endListing(scope string, at impact.Instant) {
	before := r.listed[scope]
	r.listed[scope], r.listing = r.listing, nil
	for id, entry := range r.open {
		o := r.objects.Get(id)
		gone := before[o.identity()]
		for _, gives := range r.listed {
			gone = gone && !gives[o.identity()]
		}
		if gone {
			r.catalogs.Of(o.Namespace).Remove(entry)
			r.end(id, at)
		}
	}
}

func (o *Object) identity() tables.Key {
	return tables.Key{Namespace: o.Namespace, Name: o.Label + o.Signature + o.Column}
}

func (r *replay) finish() (all []*Object) {
	x := &Objects{index: &keyed.Index[*Object]{}}
	for _, o := range r.objects.All {
		if o.Live = impact.Union(o.Live...); len(o.Live) == 0 {
			continue
		}
		final := r.catalogs.Of(o.Namespace)
		if !o.On.IsZero() {
			t := r.editor.Change(o.On)
			t.UniqueKeys = withKeys(t.UniqueKeys, final.Keys(o.Table))
		}
		for i, hold := range o.Holds {
			o.Held = append(o.Held, r.editor.AddExact(o.Namespace, hold.Table))
			if o.Kind == catalog.ForeignKey && hold.Columns == nil {
				o.Holds[i].Columns = final.Held(o.Object, hold.Table)
			}
		}
		// The mark counts all the runs before its own, which are no part of the object.
		o.Object = new(*o.Object)
		o.Origin, all = 0, append(all, o)
		file(o, x.index.Add)
	}
	x.index.Commit()
	for _, o := range all {
		// A trigger's name for the changed rows is no table.
		if o.Transitions != nil {
			w := &walk{objects: x, known: r.editor.Tables, during: allTime}
			w.run(o, nil)
			for _, id := range w.transitions {
				r.editor.Change(id).Hidden = true
			}
		}
		if o.Body != nil {
			o.Body = o.Body.MapFlows(func(f *flow.Flow) *flow.Flow { return x.followFlow(f, o.Live[0].Since, r.editor.Tables) })
		}
	}
	return all
}

func withKeys(stated, keys [][]string) [][]string {
	for _, key := range keys {
		same := func(other []string) bool {
			return slices.EqualFunc(other, key, func(a, b string) bool { return lineage.SameName(lineage.ColumnPart(a).Text, b) })
		}
		if !slices.ContainsFunc(stated, same) {
			stated = append(slices.Clip(stated), lists.Map(key, func(column string) string { return lineage.Exact(column) }))
		}
	}
	return stated
}
