package migration

import (
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// This file follows the rows that a migration writes, through foreign keys, triggers and views.

func restated(column, how string) change.Change {
	return change.Change{Kind: change.DataRestated, Column: column, To: how}
}

// write notes a statement that changes what a table held. Filling a new column or table is no such change.
func (r *replay) write(s *analyzer.Statement, write analyzer.Write) {
	if write.Kind == analyzer.WriteCreate || write.Kind == analyzer.WriteComputed || r.isDump() {
		return
	}
	t := r.need(s.Tables[write.Table].Name)
	switch {
	case t == nil:
	case write.Kind == analyzer.WriteInsert && write.Conflict == nil:
		r.changeRows(t, catalog.OnInsert, "rows are added", nil)
	case write.Kind == analyzer.WriteInsert:
		r.changeRows(t, insertOrUpdate, "rows are added or updated", nil)
	case write.Kind == analyzer.WriteUpdate:
		r.update(t, write)
	case write.Kind == analyzer.WriteDelete:
		r.changeRows(t, catalog.OnDelete, "rows are deleted", nil)
	default:
		r.changeRows(t, catalog.OnInsert|catalog.OnUpdate|catalog.OnDelete, "rows are deleted or replaced", nil)
	}
}

func (r *replay) update(t *catalog.Table, write analyzer.Write) {
	var columns []string
	for _, output := range write.Outputs {
		columns = append(columns, output.Name)
		fromItself := slices.ContainsFunc(output.Sources, func(s analyzer.Source) bool { return s.Table == write.Table && s.Column == output.Name })
		switch first, existed := r.state(t).originalName(output.Name); {
		case t.Index(output.Name) < 0:
			r.lacksColumn(t, output.Name)
		case !existed:
			r.state(t).filled[output.Name] = true
		case fromItself && write.Rows == nil:
			r.event(t, change.Change{Kind: change.MeaningChanged, Column: first, To: "every value is converted", ChecksRows: r.constrained(t, columns)})
		default:
			r.restate(t, output.Name, "its values are updated")
		}
	}
	r.propagate(t, catalog.OnUpdate, columns, nil)
}

func (r *replay) restate(t *catalog.Table, column, how string) {
	if first, existed := r.state(t).originalName(column); existed {
		event := restated(first, how)
		event.ChecksRows = r.constrained(t, []string{column})
		r.event(t, event)
	}
}

// constrained reports whether a constraint may refuse what is written to some columns, or with none to any.
// A tool knows what its own table holds.
func (r *replay) constrained(t *catalog.Table, columns []string) bool {
	return !isBookkeeping(t.Name) && slices.ContainsFunc(r.now.Around(t.Name), func(o *catalog.Object) bool {
		used := r.now.ColumnsUsed(o, t.Name)
		return (o.Kind.IsConstraint() || o.Kind.IsUnique() || o.Kind == catalog.PartitionKey) && (columns == nil || slices.ContainsFunc(used, lists.In(columns)))
	})
}

// changeRows notes that whole rows come or go. path holds the tables from which that has spread.
func (r *replay) changeRows(t *catalog.Table, events catalog.Events, how string, path []*catalog.Table) {
	if slices.Contains(path, t) {
		return
	}
	state := r.state(t)
	state.hasRows = state.hasRows || events&catalog.OnInsert != 0
	// Which rows a cascade or a view reaches is not known.
	if path != nil && events != catalog.OnInsert {
		clear(state.keys)
	}
	event := restated("", how)
	event.ChecksRows = events&catalog.OnInsert != 0 && r.constrained(t, nil) || events&catalog.OnDelete != 0 &&
		slices.ContainsFunc(r.now.Holding(t.Name), func(o *catalog.Object) bool { return o.Kind == catalog.ForeignKey && o.Events&catalog.OnDelete == 0 })
	r.event(t, event)
	r.propagate(t, events, nil, append(path, t))
}

// propagate follows what a write starts: the actions of foreign keys, triggers and rules, and a view's write to its table.
func (r *replay) propagate(table *catalog.Table, events catalog.Events, columns []string, path []*catalog.Table) {
	for _, t := range r.withChildren(table) {
		for _, o := range r.now.Holding(t.Name) {
			child := live(r.now, o.Table)
			if o.Kind != catalog.ForeignKey || child == nil || o.Events&events == 0 || columns != nil && !slices.ContainsFunc(r.now.Held(o, t.Name), lists.In(columns)) {
				continue
			}
			if o.Deletes && events&catalog.OnDelete != 0 {
				r.changeRows(child, catalog.OnDelete, "rows are deleted along with those of "+r.shown(t.Name), path)
				continue
			}
			clear(r.state(child).keys)
			for _, column := range o.Key {
				r.restate(child, column, "its values follow the rows of "+r.shown(t.Name))
			}
		}
		for _, o := range r.now.On(t.Name) {
			switch disabled := r.state(t).disabled; {
			case o.Kind == catalog.Query:
				for _, hold := range o.Holds {
					if base := live(r.now, hold.Table); base != nil {
						r.changeRows(base, events, "rows are written through "+r.shown(t.Name), path)
					}
				}
			case o.Kind != catalog.Trigger && o.Kind != catalog.Rule, o.Events&events == 0, disabled[o.Name], disabled["all"], disabled["user"]:
			case columns == nil || o.Key == nil || slices.ContainsFunc(o.Key, lists.In(columns)):
				r.fire(t, o)
			}
		}
	}
}

func (r *replay) fire(t *catalog.Table, trigger *catalog.Object) {
	if slices.Contains(r.running, trigger) {
		return
	}
	given := lists.Filter(trigger.Arguments, lists.In(t.ColumnNames()))
	for _, column := range slices.Concat(given, lists.Filter(r.assignedBy(trigger), lists.In(t.ColumnNames()))) {
		r.restate(t, column, "trigger "+trigger.Name+" may set it in the rows that are written")
	}
	// A function that no schema has, and that is given its columns, is an extension's, such as moddatetime.
	if len(given) == 0 || len(r.bodies(trigger)) > 1 {
		r.runBody(trigger)
	}
}

func (r *replay) assignedBy(trigger *catalog.Object) []string {
	return lists.FlatMap(slices.Concat(r.bodies(trigger)...), func(s analyzer.Statement) []string {
		return lists.Map(s.SetsFields, func(field analyzer.Output) string { return field.Name })
	})
}

func (r *replay) truncate(table *catalog.Table, cascade bool, s *analyzer.Statement) {
	emptied := []*catalog.Table{table}
	for i := 0; i < len(emptied); i++ {
		t := emptied[i]
		clear(r.state(t).keys)
		r.event(t, restated("", "every row is deleted"))
		r.propagate(t, catalog.OnTruncate, nil, emptied)
		for _, o := range r.now.Holding(t.Name) {
			child := live(r.now, o.Table)
			switch {
			case o.Kind != catalog.ForeignKey || child == nil || slices.Contains(emptied, child) || !r.platform.PostgresObjects:
			case cascade:
				emptied = append(emptied, child)
			case !slices.ContainsFunc(s.Changes, func(c analyzer.Change) bool {
				return c.Kind == lineage.ChangeTruncate && slices.Equal(s.Tables[c.Table].Name, child.Name)
			}):
				r.refuse(t.Name, "%s refers to it", r.describe(o))
			}
		}
	}
}
