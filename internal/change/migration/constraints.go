package migration

import (
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// This file judges constraints, unique indexes and replica identities, against the writers that rest on them.

func (r *replay) judgeConstraint(e objectEdit) (changes []change.Change) {
	same := r.same(e)
	if e.old != nil {
		c := objectChange(change.ConstraintDropped, r.describe(e.old), "The %s %s.", r.describe(e.old), e.what())
		c.Hurts = r.upserters(e)
		if !same {
			c.Hurts = append(c.Hurts, r.noLongerChecked(e)...)
		} else {
			c.Message = "The " + r.describe(e.old) + " is renamed to " + e.now.Name + "."
		}
		if c.Hurts != nil {
			changes = append(changes, c)
		}
	}
	if e.now != nil && !same {
		if c := r.newlyChecked(e); c.Hurts != nil && changes != nil {
			changes[0].Hurts, changes[0].ChecksRows = append(c.Hurts, changes[0].Hurts...), c.ChecksRows
		} else if c.Hurts != nil {
			changes = append(changes, c)
		}
	}
	return changes
}

// upserters picks out the upserts that lose their key.
func (r *replay) upserters(e objectEdit) (hurts []change.Hurt) {
	old := e.old
	if !old.Kind.IsUnique() {
		return nil
	}
	var keepsName, keepsTarget bool
	for _, o := range r.now.On(e.table.Name) {
		keepsName = keepsName || o.Kind.IsConstraint() && o.Name == old.Name
		keepsTarget = keepsTarget || o.Kind.IsUnique() && (o == e.now && r.same(e) || !o.Partial && !old.Partial &&
			sameSet(r.namesBefore(e.table, o.Key...), old.Key))
	}
	reason := "Its ON CONFLICT needs " + r.describe(old) + "."
	if old.Kind.IsConstraint() && !keepsName {
		hurts = append(hurts, change.Hurt{Action: change.Upserts, Name: old.Name, Fails: true, Reason: reason})
	}
	if !keepsTarget {
		target := old.Key
		if old.Partial {
			target = old.Columns()
		}
		hurts = append(hurts, change.Hurt{Action: change.Upserts, Columns: target, Fails: true, Reason: reason},
			change.Hurt{Action: change.Upserts, Reason: "Its ON CONFLICT skips the rows that " + r.describe(old) + " turns away, and they would now be stored."})
		if old.Kind.IsConstraint() && keepsName {
			hurts = append(hurts, change.Hurt{Action: change.Upserts, Name: old.Name, Reason: reason})
		}
		hurts = append(hurts, r.readers(e.table.Name, nil)...)
	}
	return r.onTable(e.table.Name, hurts...)
}

// noLongerChecked picks out the writers that a constraint held back or acted for, and the readers who trusted it.
// The loss of a plain key is a change of grain instead.
func (r *replay) noLongerChecked(e objectEdit) (hurts []change.Hurt) {
	old, state := e.old, r.state(e.table)
	kept := slices.DeleteFunc(old.Columns(), func(column string) bool {
		return e.table.Index(column) < 0 && !slices.Contains(slices.Collect(maps.Values(state.renamed)), column)
	})
	reason := "What it writes is held to " + r.describe(old) + ", which " + e.what() + "."
	if len(kept) > 0 && (!old.Kind.IsUnique() || old.Partial || old.Kind == catalog.Exclusion || len(kept) < len(old.Columns())) {
		hurts = slices.Concat(r.onTable(e.table.Name, Writers(insertOrUpdate, kept, reason)...), r.readers(e.table.Name, kept))
	}
	if old.Kind == catalog.ForeignKey && old.Holds != nil {
		if old.Events != 0 {
			reason = "It reaches " + r.shown(old.Table) + " through " + r.describe(old) + ", which " + e.what() + "."
		}
		if target := r.successor(old.Holds[0].Table); target != nil {
			hurts = append(hurts, r.onTable(target.Name, Writers(catalog.OnDelete|catalog.OnUpdate, r.before.Held(old, old.Holds[0].Table), reason)...)...)
		}
		if old.Events != 0 {
			hurts = append(hurts, r.readers(e.table.Name, nil)...)
		}
	}
	return hurts
}

// newlyChecked picks out the writers that a new constraint may refuse. No writer fills a new column yet.
func (r *replay) newlyChecked(e objectEdit) change.Change {
	o, state := e.now, r.state(e.table)
	c := objectChange(ConstraintAdded, r.describe(o), "The %s is added.", r.describe(o))
	reason := "The new " + r.describe(o) + " may refuse what it writes."
	inert := r.isNewTable(e.table) && !state.hasRows || r.checksNothingYet(o, e.table)
	if !inert && !r.isNewTable(e.table) {
		c.ChecksRows = !parser.ConstraintOptions(o.Definition, r.dialect).NotValid
		events, columns := insertOrUpdate, state.originalNames(o.Columns())
		// A stored row that was never checked fails at its next update, whatever that sets.
		if !c.ChecksRows && o.Kind == catalog.Check {
			columns = nil
		} else if columns == nil && state.before != nil {
			events = catalog.OnInsert
		}
		c.Hurts = r.onTable(e.table.Name, Writers(events, columns, reason)...)
	}
	if o.Kind != catalog.ForeignKey || o.Holds == nil || !r.platform.PostgresObjects {
		return c
	}
	target := o.Holds[0].Table
	hurts := r.onTable(target, change.Hurt{Action: change.Truncates, Reason: "It truncates " + r.shown(target) + ", to which " + r.describe(o) + " now refers."})
	if !inert {
		hurts = append(hurts, r.onTable(target, Writers(catalog.OnDelete|catalog.OnUpdate, r.now.Held(o, target), reason)...)...)
	}
	if c.Hurts == nil && hurts != nil {
		c.Dataset = hurts[0].Dataset
	}
	c.Hurts = append(c.Hurts, hurts...)
	if inert {
		c.Code = ReferenceAdded
	}
	return c
}

// checksNothingYet reports whether every stored row fits a new constraint, and every row that today's writers can give.
func (r *replay) checksNothingYet(o *catalog.Object, t *catalog.Table) bool {
	state := r.state(t)
	isNull := func(column string) bool {
		return state.added[column] && !state.filled[column] && t.Index(column) >= 0 && !t.Columns[t.Index(column)].HasDefault
	}
	options := parser.ConstraintOptions(o.Definition, r.dialect)
	switch {
	case o.Kind == catalog.Check:
		// Each row has the same value in a new column, so one that does not fit shows at the first trial.
		return len(o.Columns()) > 0 && state.originalNames(o.Columns()) == nil &&
			(!slices.ContainsFunc(o.Columns(), isNull) || o.Calls == nil && !options.TestsNulls)
	case o.Kind == catalog.PrimaryKey || options.NullsNotDistinct || options.MatchFull:
		return false
	case slices.ContainsFunc(o.Key, isNull):
		return true
	}
	// A key that holds an older one adds nothing.
	return o.Kind.IsUnique() && o.Kind != catalog.Exclusion && state.before != nil &&
		slices.ContainsFunc(r.before.Keys(state.before.Name), func(key []string) bool { return lists.Subset(key, state.originalNames(o.Key)) })
}

func publications(c *catalog.Catalog, table catalog.Name) []*catalog.Object {
	ofSchema := lists.Filter(c.Objects(), func(o *catalog.Object) bool { return o.Table == nil && catalog.Within(table, o.Schema) })
	return lists.Filter(slices.Concat(c.On(table), ofSchema), func(o *catalog.Object) bool { return o.Kind == catalog.Publication })
}

// replicaIdentity gives the columns by which PostgreSQL tells a subscriber which row changed, or nil if it cannot.
func replicaIdentity(c *catalog.Catalog, t *catalog.Table) []string {
	chosen := ""
	if found := c.Find(catalog.Object{Kind: catalog.ReplicaIdentity}, t.Name, nil); found != nil {
		chosen = found[0].Signature
	}
	if chosen == "full" {
		return t.ColumnNames()
	}
	for _, o := range c.On(t.Name) {
		if chosen == "" && o.Kind == catalog.PrimaryKey || o.Kind.IsUnique() && o.Name == chosen {
			return o.Key
		}
	}
	return nil
}

// canUpdate reports whether PostgreSQL takes updates and deletes on a table, as far as its publications go.
func canUpdate(c *catalog.Catalog, t *catalog.Table) bool {
	identity := replicaIdentity(c, t)
	return !slices.ContainsFunc(publications(c, t.Name), func(o *catalog.Object) bool {
		return identity == nil || o.Key != nil && !lists.Subset(identity, o.Key) || !lists.Subset(o.Uses, identity)
	})
}

// withReplication adds what a change does to the writers and subscribers of a published table.
func (r *replay) withReplication(changes []change.Change) []change.Change {
	if !r.platform.PostgresObjects {
		return changes
	}
	for _, origin := range slices.Sorted(maps.Keys(r.states)) {
		state := r.states[origin]
		if state.before == nil || state.before.View {
			continue
		}
		t, name := r.successor(state.before.Name), r.shown(state.before.Name)
		if t == nil || publications(r.now, t.Name) == nil {
			continue
		}
		subscribers := lists.Map(publications(r.before, state.before.Name), func(o *catalog.Object) change.Hurt {
			return change.Hurt{Action: change.Subscribes, Dataset: name, Name: o.Name, Columns: o.Key,
				Reason: "It gets " + name + " through " + o.Name + ", and must be changed first to take what is now sent."}
		})
		for i, c := range changes {
			if c.Dataset == name && c.Kind == change.ColumnAdded {
				changes[i].Hurts = append(c.Hurts, lists.Filter(subscribers, func(h change.Hurt) bool { return h.Columns == nil })...)
			}
		}
		c := objectChange(ReplicationChanged, "replica identity", "The replica identity of %s changes.", name)
		c.Dataset = name
		if canUpdate(r.before, state.before) && !canUpdate(r.now, t) {
			c.Message = name + " is published with no replica identity that fits."
			c.Hurts = Writers(catalog.OnUpdate|catalog.OnDelete, nil, "It updates or deletes rows of "+name+", which PostgreSQL then refuses.")
			for i := range c.Hurts {
				c.Hurts[i].Fails = true
			}
		}
		if was, now := replicaIdentity(r.before, state.before), replicaIdentity(r.now, t); !slices.Equal(was, r.namesBefore(t, now...)) && len(now) < len(t.Columns) {
			c.Hurts = append(c.Hurts, subscribers...)
		}
		if c.Hurts != nil {
			changes = append(changes, r.placeOf("", state).locate(c))
		}
	}
	return changes
}
