package catalog

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Change struct {
	Kind lineage.ChangeKind
	// To is the new name of a rename, the other side of a swap, the source of a clone or LIKE, or a partition's parent.
	Table, To Name
	// Container and ToContainer stand in for those in a change to a schema or database. An object that is moved goes to ToContainer.
	Container, ToContainer Name

	View, Materialized bool
	// Conditional is IF EXISTS or IF NOT EXISTS.
	Conditional, Cascade bool
	// Columns are those declared, added, dropped, renamed or altered. Complete is set when they are all that a new table has.
	Columns  []lineage.Column
	Complete bool
	// Keeps is set for a ChangeCreate that describes the table which is there, so that its objects stay.
	Keeps bool
	// NewName is that of a renamed column or object.
	NewName string

	// Drops are patterns of the objects that go, in which an empty field matches anything. Then Objects are made.
	// Both are on Table, if the change has one.
	Drops, Objects []Object
	// Path lists the schemas in which a short name in Drops is looked for.
	Path []Name
}

type Outcome struct {
	// An object that changed is among both Removed and Added.
	Removed, Added []*Object
	// Dropped are the views and partitions that went along with the change's own table, and DroppedColumns the generated columns.
	Dropped        []Name
	DroppedColumns []Hold
	// Blockers are the objects for which the warehouse refuses the change. They stay, and the rest is applied:
	// evidence that a change was made outweighs what was known before.
	Blockers []*Object
	// Missing are the patterns in Drops that matched nothing, or several objects where they must match one.
	Missing []Object
}

type edit struct {
	*Catalog
	cascade bool
	Outcome
}

// Apply carries out a change. A table that it does not know is taken to exist, with unknown columns.
func (c *Catalog) Apply(change Change) Outcome {
	e := &edit{Catalog: c, cascade: change.Cascade}
	switch {
	case change.Kind == lineage.ChangePublish || change.Kind == lineage.ChangeObjects:
	case change.Container != nil:
		e.changeContainer(change)
	case change.Table != nil && !e.changeTable(change):
		return e.Outcome
	}
	for _, pattern := range change.Drops {
		e.dropMatching(pattern, change)
	}
	for _, o := range change.Objects {
		e.make(o, change)
	}
	// Two objects may go in one statement, and the one not block the other.
	e.Blockers = lists.Filter(e.Blockers, c.Has)
	return e.Outcome
}

// table gives a copy to change and Put.
func (e *edit) table(name Name) Table {
	if t := e.Table(name); t != nil {
		return *t
	}
	return Table{Name: name}
}

// changeTable reports false if IF NOT EXISTS made the change do nothing.
func (e *edit) changeTable(c Change) bool {
	t := e.table(c.Table)
	switch c.Kind {
	case lineage.ChangeCreate, lineage.ChangeClone, lineage.ChangeLike:
		if c.Conditional && t.Complete && !t.Dropped {
			return false
		}
		e.create(t, c)
	case lineage.ChangeDrop:
		e.dropTable(c.Table)
	case lineage.ChangeUndrop:
		t.Dropped = false
		e.Put(t)
	case lineage.ChangeRename, lineage.ChangeSwap:
		if c.To != nil && !slices.Equal(c.Table, c.To) {
			e.move(c.Table, c.To, c.Kind == lineage.ChangeSwap)
		}
	case lineage.ChangeAttach:
		e.make(Object{Kind: Partition, Holds: []Hold{{Table: c.To}}}, c)
	case lineage.ChangeAddColumn, lineage.ChangeAlterColumn, lineage.ChangeDropColumn, lineage.ChangeRenameColumn:
		for _, name := range e.family(c.Table) {
			for _, column := range c.Columns {
				e.changeColumn(name, column, c)
			}
		}
	}
	return true
}

// family gives a table and all those below it, which share its columns.
func (e *edit) family(root Name) []Name {
	family := []Name{root}
	for i := 0; i < len(family); i++ {
		family = lists.AddNewFunc(family, e.Children(family[i]), slices.Equal)
	}
	return family
}

func (e *edit) create(old Table, c Change) {
	made := Table{Name: c.Table, Columns: c.Columns, Complete: c.Complete, View: c.View, Materialized: c.Materialized}
	if c.Kind != lineage.ChangeCreate {
		source := e.table(c.To)
		made.Columns, made.Complete, made.View = source.Columns, source.Complete, false
	}
	made.fillFrom(old)
	keeps := c.Keeps || c.Conditional || (c.View && old.View)
	if keeps && !old.Dropped {
		made.Origin = old.Origin
	}
	e.replaceTable(old, made)
	for _, o := range e.On(c.Table) {
		// Whether a share outlives CREATE OR REPLACE turns on grants, which are not followed, so it does.
		replaced := !keeps && o.Kind != Publication && o.Kind != Grant
		// A listing no longer names what has gone, and neither do the objects that went with it.
		lostColumn := slices.ContainsFunc(o.Columns(), func(name string) bool { return old.Index(name) >= 0 && made.Index(name) < 0 })
		if replaced || lostColumn && GoesWithColumn(o) {
			e.discard(o)
		}
	}
	if c.Kind != lineage.ChangeCreate {
		e.copyObjects(c)
	}
}

// fillFrom lets the columns that the name had stand in for a list with holes. They are all of them for as long as they explain it.
func (t *Table) fillFrom(old Table) {
	if t.Complete {
		return
	}
	said := t.Columns
	t.Columns, t.Complete = old.Columns, old.Complete
	for _, column := range said {
		t.Complete = t.Complete && t.Index(column.Name) >= 0
		t.merge(column)
	}
}

// copyObjects gives a clone what its source has. LIKE may have brought along any of that, but no foreign key or trigger.
func (e *edit) copyObjects(c Change) {
	for _, o := range e.On(c.To) {
		switch o.Kind {
		case PrimaryKey, UniqueKey, UniqueIndex, Exclusion, Check, Index, Default, Generated, ClusteringKey:
			copied := *o
			if nameSuffixes[o.Kind] != "" && o.Kind != Check {
				copied.Name = ""
			}
			e.make(copied, c)
		}
	}
}

// replaceTable puts a table in the place of another, and remembers the columns that the name has lost.
func (e *edit) replaceTable(old, made Table) {
	former := old.Former
	if old.Complete && made.Complete && !slices.EqualFunc(old.Columns, made.Columns, func(a, b lineage.Column) bool { return a.Name == b.Name }) {
		former = slices.Concat(former, old.ColumnNames())
	}
	made.Former = lists.AddNew(nil, lists.Filter(former, func(name string) bool { return made.Index(name) < 0 })...)
	e.Put(made)
}

// merge adds a column, or takes what is newly said of one that is there.
func (t *Table) merge(column lineage.Column) {
	i := t.Index(column.Name)
	if i < 0 {
		t.Columns = append(slices.Clip(t.Columns), column)
		t.Former = lists.Filter(t.Former, func(name string) bool { return name != column.Name })
		return
	}
	old := t.Columns[i]
	column.Type, column.Description = cmp.Or(column.Type, old.Type), cmp.Or(column.Description, old.Description)
	column.Nullable, column.HasDefault = cmp.Or(column.Nullable, old.Nullable), column.HasDefault || old.HasDefault
	if column != old {
		t.Columns = slices.Clone(t.Columns)
		t.Columns[i] = column
	}
}

func (e *edit) changeColumn(table Name, column lineage.Column, c Change) {
	t := e.table(table)
	i := t.Index(column.Name)
	switch c.Kind {
	case lineage.ChangeDropColumn:
		e.dropColumn(table, column.Name)
		return
	case lineage.ChangeRenameColumn:
		if i >= 0 && t.Index(c.NewName) < 0 {
			t.Columns = slices.Clone(t.Columns)
			t.Columns[i].Name = c.NewName
		}
		t.merge(lineage.Column{Name: c.NewName})
		t.Former = append(lists.Filter(t.Former, func(name string) bool { return name != c.NewName }), column.Name)
		for _, o := range e.Around(table) {
			if slices.Contains(e.ColumnsUsed(o, table), column.Name) {
				e.replace(o, o.withColumnRenamed(table, column.Name, c.NewName))
			}
		}
	default:
		t.merge(column)
		if slices.ContainsFunc(c.Drops, func(o Object) bool { return o.Column == column.Name && o.Kind != Mask }) {
			t.Columns = slices.Clone(t.Columns)
			t.Columns[t.Index(column.Name)].HasDefault = column.HasDefault
		}
		if c.Kind == lineage.ChangeAlterColumn && column.Type != "" {
			e.Blockers = append(e.Blockers, e.typeHolders(table, column.Name)...)
		}
	}
	e.Put(t)
}

// Around lists the objects that are on a table or hold it, each once.
func (c *Catalog) Around(table Name) []*Object { return lists.AddNew(c.On(table), c.Holding(table)...) }

// ColumnsUsed gives the columns of a table that an object names, whether it is on that table or holds it.
func (c *Catalog) ColumnsUsed(o *Object, table Name) []string {
	if slices.Equal(o.Table, table) {
		return append(o.Columns(), c.Held(o, table)...)
	}
	return c.Held(o, table)
}

// move gives a table another name, and with swap gives that name's table its own.
func (e *edit) move(from, to Name, swap bool) {
	mine, theirs := e.table(from), e.table(to)
	moved := e.Around(from)
	left := mine
	left.Dropped = true
	if swap {
		moved = lists.AddNew(moved, e.Around(to)...)
		left = theirs
		left.Name, left.Dropped = from, false
		left.fillFrom(mine)
	}
	e.replaceTable(mine, left)
	mine.Name, mine.Dropped = to, false
	mine.fillFrom(theirs)
	e.replaceTable(theirs, mine)
	for _, o := range moved {
		e.replace(o, o.withTables(func(name Name) Name {
			switch {
			case slices.Equal(name, from):
				return to
			case swap && slices.Equal(name, to):
				return from
			}
			return name
		}))
	}
}

func (e *edit) changeContainer(c Change) {
	moved := func(name, from, to Name) Name { return slices.Concat(to, name[len(from):]) }
	for _, t := range e.Tables() {
		each := Change{Kind: c.Kind, Table: t.Name}
		switch {
		case t.Dropped != (c.Kind == lineage.ChangeUndrop):
			continue
		case c.Kind == lineage.ChangeClone && Within(t.Name, c.ToContainer):
			each.Table, each.To = moved(t.Name, c.ToContainer, c.Container), t.Name
		case c.Kind == lineage.ChangeSwap && Within(t.Name, c.ToContainer) && e.Table(moved(t.Name, c.ToContainer, c.Container)) == nil:
			each.Kind, each.To = lineage.ChangeRename, moved(t.Name, c.ToContainer, c.Container)
		case c.Kind == lineage.ChangeClone || !Within(t.Name, c.Container):
			continue
		case c.ToContainer != nil:
			if each.To = moved(t.Name, c.Container, c.ToContainer); e.Table(each.To) == nil {
				each.Kind = lineage.ChangeRename
			}
		}
		e.changeTable(each)
	}
	e.Blockers = slices.DeleteFunc(e.Blockers, func(o *Object) bool { return Within(o.FullName(), c.Container) })
	if c.Kind != lineage.ChangeDrop && c.Kind != lineage.ChangeRename {
		return
	}
	for _, o := range e.Objects() {
		switch {
		case !e.Has(o) || o.Table != nil || !Within(o.FullName(), c.Container):
		case c.Kind == lineage.ChangeDrop:
			e.drop(o)
		default:
			elsewhere := *o
			elsewhere.Schema = moved(o.Schema, c.Container, c.ToContainer)
			e.replace(o, &elsewhere)
		}
	}
}
