package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/migration/framework"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file says what each change to an object means.

// withObjects adds the changes to objects, and the notes. What only goes along with a column, table or key is a part of that change.
func (r *replay) withObjects(changes []change.Change) []change.Change {
	changes = slices.DeleteFunc(changes, r.concernsOnlyItsTool)
	for _, e := range r.objectEdits() {
		r.at = cmp.Or(e.at, r.at)
		for _, c := range r.judgeObject(e) {
			c = r.at.locate(c)
			if c.Dataset == "" {
				c.Dataset = r.datasetOf(e)
			}
			i := slices.IndexFunc(changes, func(other change.Change) bool {
				if other.Code == change.KeyDropped {
					return other.Dataset == c.Dataset && e.old != nil && e.old.Kind.IsUnique() && other.From == strings.Join(e.old.Key, ", ")
				}
				return e.now == nil && c.Object != "" && other.File == c.File && other.Line == c.Line && other.Kind.Removes()
			})
			if i >= 0 {
				changes[i].Hurts = append(changes[i].Hurts, c.Hurts...)
			} else {
				changes = append(changes, c)
			}
		}
	}
	return append(slices.DeleteFunc(r.withReplication(changes), r.concernsOnlyItsTool), r.notes...)
}

// concernsOnlyItsTool reports whether a change is to a tool's own table, and is none that the stored rows could make a migration fail on.
func (r *replay) concernsOnlyItsTool(c change.Change) bool {
	return framework.IsBookkeeping(c.Dataset) && (!c.ChecksRows || r.isDump())
}

// datasetOf names the table of an object as it was named before.
func (r *replay) datasetOf(e objectEdit) string {
	switch {
	case e.old != nil && e.old.Table != nil:
		return r.shown(e.old.Table)
	case e.table != nil:
		return r.shown(cmp.Or(r.state(e.table).before, e.table).Name)
	}
	return r.shown(e.object().FullName())
}

// isNewTable reports whether nobody can have used a table yet.
func (r *replay) isNewTable(t *catalog.Table) bool {
	return r.state(t).before == nil && r.before.Table(t.Name) == nil
}

func (e objectEdit) what() string {
	switch {
	case e.old == nil:
		return "is added"
	case e.now == nil:
		return "is removed"
	}
	return "changes"
}

func (r *replay) judgeObject(e objectEdit) []change.Change {
	o := e.object()
	switch {
	case o.Kind == catalog.Query, o.Kind == catalog.Index, o.Kind == catalog.Statistics, o.Kind == catalog.ClusteringKey, o.Kind == catalog.ReplicaIdentity:
		return nil
	case o.Kind == catalog.Partition:
		return r.judgePartition(e)
	case o.Kind == catalog.Sequence:
		return r.judgeSequence(e)
	case o.Table == nil:
		return r.judgeUnattached(e)
	case e.table == nil:
		return nil
	case o.Kind.IsConstraint() || o.Kind.IsUnique():
		return r.judgeConstraint(e)
	case r.isNewTable(e.table) || r.same(e):
		return nil
	}
	state, name := r.state(e.table), r.describe(o)
	column, existed := state.originalName(o.Column)
	if o.Column != "" && (state.before != nil && !existed || e.now == nil && e.table.Index(o.Column) < 0) {
		return nil
	}
	switch o.Kind {
	case catalog.Default:
		return r.judgeDefault(e, column)
	case catalog.Generated:
		return []change.Change{{Kind: change.MeaningChanged, Column: column, From: definition(e.old), To: definition(e.now)}}
	case catalog.Location:
		return []change.Change{restated("", "its files are in another place")}
	case catalog.Trigger, catalog.Rule:
		c := objectChange(RoutineChanged, name, "The %s %s.", name, e.what())
		c.Hurts = lists.FlatMap(lists.Present(e.old, e.now), func(o *catalog.Object) []change.Hurt { return r.triggeredBy(o, "which "+e.what()) })
		if o.Kind == catalog.Rule && e.old == nil {
			c.Hurts = append(c.Hurts, r.onTable(o.Table, Writers(catalog.OnInsert|catalog.OnUpdate|catalog.OnDelete, nil,
				"It writes "+r.shown(o.Table)+", and PostgreSQL takes no MERGE or ON CONFLICT under a rule.")...)...)
		}
		return []change.Change{c}
	case catalog.Policy:
		return []change.Change{r.accessChange(o.Table, name, "policy "+o.Name+" "+e.what(), everyEvent)}
	case catalog.Mask:
		c := r.accessChange(o.Table, name, "mask "+o.Name+" "+e.what(), catalog.OnSelect)
		c.Column, c.Hurts[0].Columns = column, []string{column}
		return []change.Change{c}
	case catalog.Publication, catalog.Grant:
		if e.old == nil {
			return nil
		}
		c := objectChange(ReplicationChanged, name, "What %s %s sends of %s changes.", o.Kind, o.Name, r.shown(o.Table))
		c.Hurts = r.onTable(e.table.Name, change.Hurt{Action: change.Subscribes, Name: o.Name, Reason: "It gets " + r.shown(o.Table) + " through " + o.Name + ", which changes."})
		return []change.Change{c}
	}
	r.notJudged(e)
	return nil
}

func (r *replay) notJudged(e objectEdit) {
	r.report(change.NotUnderstood, "The %s %s, and whom that affects is not known.", strings.TrimPrefix(r.describe(e.object()), "the "), e.what())
}

func definition(o *catalog.Object) string {
	if o == nil {
		return "none"
	}
	return cmp.Or(o.Definition, "an expression")
}

func (r *replay) judgeDefault(e objectEdit, column string) []change.Change {
	// The loss of a required column's default is a change to the column.
	if e.now == nil && notNull(e.table, e.old.Column) {
		return nil
	}
	name := r.datasetOf(e) + "." + column
	c := objectChange(DefaultChanged, "default", "The default of %s %s.", name, e.what())
	c.Column = column
	c.Hurts = append(r.onTable(e.table.Name, change.Hurt{Action: change.Inserts, Columns: []string{column}, Reason: "It leaves " + name + " to its default, which " + e.what() + "."}),
		r.readers(e.table.Name, []string{column})...)
	return []change.Change{c}
}

// isRewritten reports whether two dumps give an object by statements that differ.
func (r *replay) isRewritten(e objectEdit) bool {
	return r.isDump() && !slices.Equal(r.normalWords(r.source(e.old).SQL), r.normalWords(r.source(e.now).SQL))
}

func (r *replay) judgePartition(e objectEdit) []change.Change {
	o := e.object()
	parent := live(r.now, o.Holds[0].Table)
	if e.now == nil {
		parent = r.successor(o.Holds[0].Table)
	}
	if parent == nil || r.state(parent).before == nil || e.old != nil && e.now != nil && !r.isRewritten(e) {
		return nil
	}
	c := restated("", "the rows of "+r.shown(o.Table)+" become a part of it")
	if e.now == nil {
		c = restated("", "the rows of "+r.shown(o.Table)+" leave it")
		c.Hurts = r.onTable(parent.Name, change.Hurt{Action: change.Inserts, Reason: "It inserts into " + r.shown(parent.Name) + ", and a row may find no partition."})
	} else if state := r.state(e.table); state.before == nil && !state.hasRows {
		return nil
	}
	c.Dataset, c.ChecksRows = r.shown(r.state(parent).before.Name), e.now != nil
	return []change.Change{c}
}

func (r *replay) judgeSequence(e objectEdit) (changes []change.Change) {
	add := func(what string, fails bool) {
		changes = append(changes, r.namedChange(SequenceChanged, "sequence", e.old.FullName(), what, fails))
	}
	switch made := r.classify(r.sources[e.now]); {
	case e.old == nil:
	case e.now == nil:
		add("is removed", true)
	case !slices.Equal(e.old.FullName(), e.now.FullName()):
		add("is renamed to "+r.shown(e.now.FullName()), true)
	case r.isRewritten(e) && e.now.Table != nil:
		add("gives other numbers", false)
	case e.old.Origin != e.now.Origin && made.Verb == "create" && made.Object == "sequence" && !r.isDump():
		add("starts again", false)
	}
	// An identity has no default to stand for it.
	if o := e.object(); (e.old == nil || e.now == nil) && e.table != nil && e.table.Index(o.Column) >= 0 && !r.isNewTable(e.table) && !r.state(e.table).added[o.Column] &&
		r.now.Find(catalog.Object{Kind: catalog.Default, Column: o.Column}, e.table.Name, nil) == nil {
		c := objectChange(DefaultChanged, "identity", "The identity of %s.%s %s.", r.shown(e.table.Name), o.Column, e.what())
		c.Hurts = r.onTable(e.table.Name, Writers(catalog.OnInsert, nil, "It inserts into "+r.shown(e.table.Name)+", whose rows are numbered in another way.")...)
		changes = append(changes, c)
	}
	return changes
}

func (r *replay) judgeUnattached(e objectEdit) []change.Change {
	o := e.object()
	if o.Kind != catalog.Function && o.Kind != catalog.Procedure && o.Kind != catalog.Policy {
		if !r.same(e) && (e.old != nil || o.Kind == catalog.Task || o.Kind == catalog.Publication && r.platform.PostgresObjects) {
			r.notJudged(e)
		}
		return nil
	}
	kind := string(o.Kind)
	var c change.Change
	switch moved := e.old != nil && (e.now == nil || !slices.Equal(e.old.FullName(), e.now.FullName())); {
	case moved:
		// Another overload may take the call.
		c = r.namedChange(RoutineChanged, kind, e.old.FullName(), map[bool]string{true: "is removed", false: "is renamed"}[e.now == nil],
			r.now.Named(e.old.Name) == nil)
	case r.same(e):
		return nil
	case e.old == nil && (r.knowsSchema() || !r.classify(r.sources[o]).OrReplace):
		c = r.namedChange(RoutineAdded, kind, o.FullName(), "is added", false)
		c.Hurts[0].Reason = "It calls " + o.Name + ", and may now get the new " + kind + " of that name."
	default:
		c = r.namedChange(RoutineChanged, kind, o.FullName(), "changes", false)
		if e.old != nil && r.platform.PostgresObjects && r.classify(r.sources[o]).OrReplace && r.places[e.old] == r.places[o] &&
			r.returnsOther(e.old, o) {
			r.refuse(o.FullName(), "a function that is replaced keeps the type of its result")
		}
	}
	c.Hurts = append(c.Hurts, lists.FlatMap(lists.Present(e.old, e.now), r.readersOfWrites)...)
	c.Object += " " + o.Signature
	return []change.Change{c}
}

// knowsSchema reports whether definitions have been ingested, so that a routine which is not among them is new.
func (r *replay) knowsSchema() bool {
	return len(r.schema.Objects) > 0 || slices.ContainsFunc(r.schema.Tables, func(t catalog.Table) bool { return t.Complete })
}

// returnsOther reports whether two functions are known to differ in the first word of their result's type.
func (r *replay) returnsOther(old, now *catalog.Object) bool {
	was, is := r.classify(r.source(old).SQL), r.classify(r.source(now).SQL)
	// Types of several words have other spellings.
	plain := func(name string) bool {
		return name != "" && !slices.Contains([]string{"character", "double", "timestamp", "time"}, name)
	}
	code, _ := change.CompareTypes(was.Returns, is.Returns, r.dialect.Name)
	return plain(was.Returns) && plain(is.Returns) && (was.ReturnsSet != is.ReturnsSet || code != "")
}
