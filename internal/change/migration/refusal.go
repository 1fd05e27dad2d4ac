package migration

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// This file finds the statements that the warehouse would refuse, whatever rows it holds.

// refuse notes the first reason to refuse the current statement.
func (r *replay) refuse(name catalog.Name, format string, args ...any) {
	if !r.refused() {
		c := objectChange(Refused, "statement", "The warehouse refuses this statement: %s.", fmt.Sprintf(format, args...))
		c.Dataset = r.shown(name)
		r.note(c)
	}
}

// refuseForDependent is refuse where another object rests on what the statement changes.
func (r *replay) refuseForDependent(name catalog.Name, format string, args ...any) {
	if !r.refused() {
		r.refuse(name, format, args...)
		r.notes[len(r.notes)-1].Advice = []string{"Change the migration. Dependent objects must be dropped first, and made again afterwards."}
	}
}

func (r *replay) refused() bool {
	return slices.ContainsFunc(r.notes, func(c change.Change) bool { return c.Code == Refused && r.at == place{c.File, c.Line, c.Digest} })
}

func (r *replay) describe(o *catalog.Object) string {
	switch {
	case o.Kind == catalog.Query:
		return "view " + r.shown(o.Table)
	case o.Table == nil:
		return string(o.Kind) + " " + r.shown(o.FullName())
	case o.Name == "" && o.Column != "":
		return string(o.Kind) + " " + r.shown(o.Table) + "." + o.Column
	case o.Name == "":
		return "the " + string(o.Kind) + " of " + r.shown(o.Table)
	}
	return string(o.Kind) + " " + o.Name + " on " + r.shown(o.Table)
}

// usedByName are the objects whose users can be found by name, even where the object is not known.
var usedByName = map[catalog.Kind]change.Code{catalog.Function: RoutineChanged, catalog.Sequence: SequenceChanged}

func (r *replay) checkOutcome(c catalog.Change, outcome catalog.Outcome) {
	for _, o := range outcome.Blockers {
		// The other warehouses enforce no foreign key, and bind no view.
		if r.dialect.TransactionalDDL || o.Kind == catalog.PartitionKey || o.Kind == catalog.ClusteringKey && c.Kind == lineage.ChangeDropColumn {
			r.refuseForDependent(subject(c, o), "%s depends on what it changes", r.describe(o))
		}
	}
	for _, missing := range outcome.Missing {
		// IF EXISTS is an excuse only where the schema's objects have been ingested.
		if c.Conditional && len(r.schema.Objects) > 0 {
			continue
		}
		if code := usedByName[missing.Kind]; code != "" {
			r.note(r.namedChange(code, string(missing.Kind), missing.FullName(), "is removed or renamed", false))
			if c.Conditional {
				continue
			}
		}
		r.report(change.UnknownName, "No %s named %s is known, so what rests on it cannot be found. Ingest a dump of the schema.", missing.Kind, missing.Name)
	}
}

func subject(c catalog.Change, otherwise *catalog.Object) catalog.Name {
	switch {
	case c.Table != nil:
		return c.Table
	case c.Drops != nil:
		return c.Drops[0].FullName()
	}
	return otherwise.FullName()
}

func (r *replay) checkTransaction(s statement) {
	switch verb := s.Verb; {
	case verb == "begin" || verb == "start":
		r.inTransaction = r.platform.RollsBackDDL
	case verb == "commit" || verb == "end":
		r.inTransaction = false
	case r.inTransaction && (verb == "vacuum" || s.Object == "index" && s.Concurrently):
		name := catalog.Name{verb}
		if s.Table != nil {
			name = r.full(s.Table)
		}
		r.refuse(name, "it cannot run inside a transaction")
	}
}

// checkReads finds the names that a statement reads and that are not there.
func (r *replay) checkReads(s *analyzer.Statement, text statement) {
	if r.isDump() || text.inBlock() {
		return
	}
	for _, use := range s.Tables {
		if t := r.now.Table(r.full(use.Name)); use.Read && t != nil && t.Dropped {
			r.refuse(t.Name, "%s is gone by this point", r.shown(t.Name))
		}
	}
	for _, gap := range s.Gaps {
		if gap.Code == analyzer.GapUnknownColumn && len(s.Tables) > 0 {
			r.report(change.UnknownName, "The warehouse may refuse this statement: %s.", gap.Message)
		}
	}
}

func (r *replay) checkReplacing(old *catalog.Table, c catalog.Change, text statement) {
	switch kept := min(len(old.Columns), len(c.Columns)); {
	case text.Verb != "create" || !old.Complete || r.isDump():
	case !text.replaces():
		r.refuse(old.Name, "%s already exists", r.shown(old.Name))
	case !r.platform.StrictDDL:
	case !old.View || old.Materialized:
		r.refuse(old.Name, "%s is not a view", r.shown(old.Name))
	case c.Complete && (kept < len(old.Columns) ||
		!slices.EqualFunc(old.Columns, c.Columns[:kept], func(a, b lineage.Column) bool { return a.Name == b.Name })):
		r.refuse(old.Name, "a view that is replaced keeps its columns, in their order")
	}
}

func (r *replay) checkAlter(t *catalog.Table, c catalog.Change, text statement) {
	if text.inBlock() || !t.Complete || r.isDump() {
		return
	}
	switch {
	case c.Kind == lineage.ChangeRename && live(r.now, c.To) != nil:
		r.refuse(t.Name, "%s already exists", r.shown(c.To))
	case c.Kind == lineage.ChangeDrop && r.platform.StrictDDL && (c.View != t.View || t.Materialized && !c.Materialized):
		r.refuse(t.Name, "%s is another kind of relation", r.shown(t.Name))
	}
	for _, column := range c.Columns {
		i := t.Index(column.Name)
		inherited := slices.ContainsFunc(r.liveAmong(r.now.Parents(t.Name)), func(parent *catalog.Table) bool { return parent.Index(column.Name) >= 0 })
		if r.platform.RowTypes && (c.Kind == lineage.ChangeAlterColumn && column.Type != "" || c.Kind == lineage.ChangeAddColumn && column.HasDefault) {
			for other, name := range r.columnsOfType(t.Name) {
				r.refuseForDependent(t.Name, "%s.%s holds rows of %s", r.shown(other.Name), name, r.shown(t.Name))
			}
		}
		switch {
		case i < 0:
			if c.Kind == lineage.ChangeAddColumn && r.isPartition(t) {
				r.refuse(t.Name, "a partition has only the columns of its parent")
			}
		case c.Kind == lineage.ChangeAddColumn && !text.excuses(c):
			r.refuse(t.Name, "%s already has a column %s", r.shown(t.Name), column.Name)
		case c.Kind == lineage.ChangeRenameColumn && t.Index(c.NewName) >= 0:
			r.refuse(t.Name, "%s already has a column %s", r.shown(t.Name), c.NewName)
		case !r.platform.StrictDDL:
		case inherited && (c.Kind == lineage.ChangeDropColumn || c.Kind == lineage.ChangeRenameColumn || c.Kind == lineage.ChangeAlterColumn && column.Type != ""):
			r.refuse(t.Name, "%s belongs to the parent of %s", column.Name, r.shown(t.Name))
		case c.Kind != lineage.ChangeAlterColumn:
		case column.Nullable != nil && *column.Nullable && slices.ContainsFunc(r.now.On(t.Name), func(o *catalog.Object) bool {
			return o.Kind == catalog.PrimaryKey && slices.Contains(o.Key, column.Name)
		}):
			r.refuse(t.Name, "%s is in the primary key", column.Name)
		case !text.conversionOf(column.Name).Using && change.NeedsUsing(t.Columns[i].Type, column.Type, r.dialect.Name):
			r.refuse(t.Name, "%s does not become %s without USING", t.Columns[i].Type, column.Type)
		}
	}
}

func (r *replay) isPartition(t *catalog.Table) bool {
	return slices.ContainsFunc(r.now.Parents(t.Name), func(parent catalog.Name) bool {
		return r.now.Find(catalog.Object{Kind: catalog.PartitionKey}, parent, nil) != nil
	})
}

// checkObjects looks at the objects that a change makes, before it is applied.
func (r *replay) checkObjects(c catalog.Change, text statement) {
	if text.inBlock() || r.isDump() || !r.platform.StrictDDL {
		return
	}
	t := live(r.now, c.Table)
	if c.Kind == lineage.ChangeCreate {
		t = &catalog.Table{Name: c.Table, Columns: c.Columns, Complete: c.Complete}
	}
	for _, o := range c.Objects {
		o.Table = c.Table
		if why := r.refusesObject(t, &o, c, text); why != "" {
			r.refuse(subject(c, &o), "%s", why)
		}
		for _, name := range o.Calls {
			if (o.Kind == catalog.Trigger || o.Kind == catalog.Policy || o.Kind == catalog.Query) && r.knowsSchema() && len(r.routines(name)) == 0 {
				r.report(change.UnknownName, "No function named %s is known, so the warehouse may refuse this statement.", strings.Join(name, "."))
			}
		}
	}
}

func (r *replay) refusesObject(t *catalog.Table, o *catalog.Object, c catalog.Change, text statement) (why string) {
	// The same statement may drop what stands in the way, or make what is needed.
	alone := len(c.Objects) == 1 && c.Drops == nil
	mustBeNew := o.Name != "" && alone && !c.Conditional && !text.OrReplace && (text.Verb != "alter" || text.Object == "table")
	if rival := lists.Find(r.now.Named(o.Name), func(other *catalog.Object) bool { return clashes(o, other) }); mustBeNew && rival != nil {
		return r.describe(rival) + " already exists"
	}
	if t == nil {
		return ""
	}
	for _, column := range o.Key {
		if t.Complete && t.Index(column) < 0 && !slices.ContainsFunc(c.Columns, func(added lineage.Column) bool { return added.Name == column }) {
			return r.shown(t.Name) + " has no column " + column
		}
	}
	for _, other := range r.now.On(t.Name) {
		switch {
		case c.Kind == lineage.ChangeCreate:
		case o.Kind == catalog.PrimaryKey && other.Kind == catalog.PrimaryKey:
			return r.shown(t.Name) + " already has a primary key"
		case o.Kind.IsUnique() && o.Key != nil && other.Kind == catalog.PartitionKey && !lists.Subset(other.Columns(), o.Key):
			return "a unique key must hold the partition key"
		}
	}
	if o.Kind == catalog.ForeignKey && o.Holds != nil && !slices.Equal(o.Holds[0].Table, t.Name) {
		target, held := r.need(o.Holds[0].Table), o.Holds[0].Columns
		if target != nil && target.Complete && len(r.schema.Objects) > 0 &&
			!slices.ContainsFunc(r.now.Keys(target.Name), func(key []string) bool { return held == nil || sameSet(key, held) }) {
			return r.shown(target.Name) + " has no unique key on " + strings.Join(held, ", ")
		}
	}
	return ""
}

// clashes reports whether two objects of one name cannot both be there.
func clashes(o, other *catalog.Object) bool {
	isRelation := func(o *catalog.Object) bool {
		return o.Kind.IsUnique() || o.Kind == catalog.Index || o.Kind == catalog.Sequence
	}
	switch {
	case isRelation(o) && isRelation(other):
		return slices.Equal(o.FullName(), other.FullName())
	case o.Kind.IsConstraint() && other.Kind.IsConstraint(), o.Kind == other.Kind && o.Table != nil:
		return slices.Equal(o.Table, other.Table)
	}
	return o.Kind == other.Kind && o.Signature == other.Signature && slices.Equal(o.FullName(), other.FullName())
}

func sameSet(a, b []string) bool { return lists.Subset(a, b) && lists.Subset(b, a) }
