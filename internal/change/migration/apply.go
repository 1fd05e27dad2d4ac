package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// runChange completes the names in one step of DDL, and applies it if they are known.
func (r *replay) runChange(s *analyzer.Statement, written *analyzer.Change, c catalog.Change, text statement) {
	c.Table, c.To = r.full(c.Table), r.full(c.To)
	c.Drops, c.Objects = r.complete(c.Drops), r.complete(c.Objects)
	switch {
	case c.Kind == lineage.ChangeUndrop:
		r.report(change.NotUnderstood, "What UNDROP brings back is not known.")
	case c.Container != nil && c.Drops == nil && c.Objects == nil:
		r.changeContainer(c, written.OfSchema, text)
	case c.Table == nil:
		r.apply(c, text)
	case c.Kind.Creates():
		c.Table = r.target(s.Tables[written.Table], text.replaces())
		r.create(s, c, s.Tables[written.Table].Temporary, text)
	case c.Kind == lineage.ChangeDrop && c.Conditional && len(r.namesakes(c.Table)) < 2 && live(r.now, c.Table) == nil:
		if _, err := r.find(c.Table); err != nil && !r.isDump() {
			r.unknownDrops = append(r.unknownDrops, unknownDrop{c.Table, r.at, err})
		}
	default:
		if t := r.need(c.Table); t != nil {
			c.Table = t.Name
			r.alter(t, c, s, text)
		}
	}
}

// complete gives objects the schema of their namesake, where theirs is only the end of that, or only assumed.
func (r *replay) complete(objects []catalog.Object) []catalog.Object {
	objects = slices.Clone(objects)
	for i := range objects {
		o := &objects[i]
		for _, other := range r.now.Named(o.Name) {
			if full := other.FullName(); o.Kind != catalog.Publication && len(o.Schema) < len(full)-1 && o.Schema != nil && catalog.EndsWith(full, o.FullName()) {
				o.Schema = full[:len(full)-1]
			}
		}
	}
	return objects
}

// apply hands a change to the catalog, and notes where all that came of it is written.
func (r *replay) apply(c catalog.Change, text statement) {
	r.checkObjects(c, text)
	outcome := r.now.Apply(c)
	r.checkOutcome(c, outcome)
	for _, o := range slices.Concat(outcome.Removed, outcome.Added) {
		r.places[o] = r.at
		if t := r.now.Table(o.Table); t != nil {
			r.state(t).places[""] = cmp.Or(r.state(t).places[""], r.at)
		}
	}
	for _, o := range outcome.Added {
		i := slices.IndexFunc(outcome.Removed, func(old *catalog.Object) bool { return old.Kind == o.Kind && old.Origin == o.Origin })
		switch {
		case c.Objects != nil:
			r.sources[o] = text.text
		case i >= 0:
			r.sources[o] = r.sources[outcome.Removed[i]]
		}
	}
	for _, name := range outcome.Dropped {
		r.mark(r.now.Table(name), "")
	}
	for _, gone := range outcome.DroppedColumns {
		r.mark(r.now.Table(gone.Table), gone.Columns[0])
	}
}

func (r *replay) create(s *analyzer.Statement, c catalog.Change, temporary bool, text statement) {
	old := live(r.now, c.Table)
	if len(r.namesakes(c.Table)) > 1 && (text.replaces() || text.inBlock()) {
		r.need(c.Table)
	}
	if old != nil && (c.Conditional || temporary) || c.Kind != lineage.ChangeCreate && r.need(c.To) == nil {
		return
	}
	fromQuery := slices.ContainsFunc(s.Writes, func(w analyzer.Write) bool { return w.Kind == analyzer.WriteCreate })
	// CREATE OR ALTER TABLE keeps the data of the columns that it still lists.
	c.Keeps = old != nil && !old.View && !fromQuery && text.OrAlter
	if old != nil {
		r.checkReplacing(old, c, text)
		if r.refused() {
			return
		}
		r.mark(old, "")
	}
	r.apply(c, text)
	if c.Keeps {
		return
	}
	made := r.putNew(*r.now.Table(c.Table))
	state := r.state(made)
	state.sql, state.fromQuery, state.hasRows = text.text, fromQuery, fromQuery || c.Kind == lineage.ChangeClone
	state.unfilled = c.Materialized && text.NoData
	r.mark(made, "")
}

func (r *replay) alter(t *catalog.Table, c catalog.Change, s *analyzer.Statement, text statement) {
	// What a refused statement would have done is not judged.
	r.checkAlter(t, c, text)
	if r.refused() && c.Kind != lineage.ChangeDropColumn {
		return
	}
	switch c.Kind {
	case lineage.ChangeTruncate:
		r.truncate(t, c.Cascade, s)
		return
	case lineage.ChangeAddColumn, lineage.ChangeAlterColumn, lineage.ChangeDropColumn, lineage.ChangeRenameColumn:
		r.alterColumns(t, c, text)
		return
	case lineage.ChangeSwap, lineage.ChangeAttach:
		other := r.need(c.To)
		if other == nil {
			return
		}
		c.To = other.Name
		r.mark(other, "")
	case lineage.ChangeDrop:
		if r.platform.RowTypes && r.state(t).before != nil {
			r.dropColumnsOfType(t.Name, c.Cascade)
		}
	case lineage.ChangeRename:
		r.index(c.To)
	}
	r.mark(t, "")
	r.apply(c, text)
}

// alterColumns notes what a change does to the columns of a table and its partitions. It applies the change to those that it fits.
func (r *replay) alterColumns(table *catalog.Table, c catalog.Change, text statement) {
	adds := c.Kind == lineage.ChangeAddColumn
	c.Columns = lists.Filter(c.Columns, func(column lineage.Column) bool {
		has := table.Index(column.Name) >= 0
		if !has && !adds && (!table.Complete || !text.excuses(c)) {
			r.lacksColumn(table, column.Name)
		}
		return has != adds
	})
	if c.Columns == nil {
		return
	}
	for _, column := range c.Columns {
		for _, t := range r.withChildren(table) {
			r.alterColumn(t, c, column, text)
		}
	}
	r.apply(c, text)
}

func (r *replay) alterColumn(t *catalog.Table, c catalog.Change, column lineage.Column, text statement) {
	state := r.state(t)
	r.mark(t, column.Name)
	first, existed := state.originalName(column.Name)
	switch c.Kind {
	case lineage.ChangeAddColumn:
		state.added[column.Name], state.filled[column.Name] = true, column.HasDefault
	case lineage.ChangeDropColumn:
		delete(state.renamed, column.Name)
	case lineage.ChangeRenameColumn:
		delete(state.renamed, column.Name)
		state.added[c.NewName], state.filled[c.NewName] = !existed, state.filled[column.Name]
		if existed {
			state.renamed[c.NewName] = first
		}
		r.mark(t, c.NewName)
	case lineage.ChangeAlterColumn:
		if !existed || t.Index(column.Name) < 0 {
			return
		}
		old := t.Columns[t.Index(column.Name)]
		if column.Type != "" && old.Type == "" {
			r.event(t, change.Change{Kind: change.TypeChanged, Column: first, To: column.Type})
		}
		if column.Type != "" && text.conversionOf(column.Name).Computes {
			event := restated(first, "its values are computed anew by USING")
			event.ChecksRows = true
			r.event(t, event)
		}
		if old.Nullable == nil && column.Nullable != nil && *column.Nullable {
			r.event(t, change.Change{Kind: change.TypeChanged, Code: change.NullsAllowed, Column: first})
		}
	}
}

func (r *replay) changeContainer(c catalog.Change, isSchema bool, text statement) {
	written := strings.Join(c.Container, ".")
	var known bool
	c.Container, known = r.container(c.Container, isSchema)
	if c.ToContainer != nil && len(c.ToContainer) < len(c.Container) {
		c.ToContainer = slices.Concat(c.Container[:len(c.Container)-len(c.ToContainer)], c.ToContainer)
	}
	switch {
	case c.Kind == lineage.ChangeClone && (c.Conditional || !known):
		return
	case !known && !r.madeSchemas[last(c.Container)]:
		r.report(change.UnknownName, "No table is known in %s, so its readers cannot be found.", written)
	case c.Kind != lineage.ChangeDrop && c.Kind != lineage.ChangeRename:
		r.report(change.NotUnderstood, "Every table of %s is replaced, and what changes in them is not known.", written)
		return
	}
	for _, t := range lists.Filter(r.now.LiveTables(), func(t *catalog.Table) bool { return catalog.Within(t.Name, c.Container) }) {
		r.mark(t, "")
		if c.ToContainer != nil {
			r.index(slices.Concat(c.ToContainer, t.Name[len(c.Container):]))
		} else if !c.Cascade && r.dialect.TransactionalDDL && isSchema {
			r.refuse(c.Container, "the schema is not empty")
		}
	}
	r.apply(c, text)
}

// placeOf gives where the statement is that last changed a column, or else its table.
func (r *replay) placeOf(column string, states ...*tableState) (at place) {
	for _, key := range []string{column, ""} {
		for _, s := range states {
			at = cmp.Or(at, s.places[key])
		}
	}
	return cmp.Or(at, r.at)
}
