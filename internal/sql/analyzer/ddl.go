package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func columnNames(columns []lineage.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

func cloneKeys(keys [][]string) [][]string {
	var cloned [][]string
	for _, key := range keys {
		cloned = append(cloned, slices.Clone(key))
	}
	return cloned
}

func (b *binder) create(c *ast.Create) {
	var flow Flow
	if c.Query != nil {
		session := b.Session
		if c.View && !c.Stream {
			b.Session = b.home(c.Table.Name)
		}
		result := b.query(c.Query, nil)
		result.columns = b.declared(result.columns, c)
		flow, b.Session = b.flow(result), session
	}
	if c.Table.Name == nil {
		return
	}
	copied := c.Like
	if c.Clone != nil {
		copied = []ast.Table{*c.Clone}
	}
	// The tables to copy are found first, since the new one may take the name of one.
	sources, parents := b.tableIDs(copied), b.tableIDs(c.Parents)
	id := b.newTable(c.Table.Name, c.Temporary)
	made := Table{Name: b.tables[id].Name, Known: true, Complete: !c.Open, Temporary: b.tables[id].use.Temporary}
	change := Change{
		Kind: lineage.ChangeCreate, Table: int(id), View: c.View, Materialized: c.Materialized, Conditional: c.Conditional,
		Columns: slices.Concat(c.Columns, c.Partitions), Keys: cloneKeys(c.Keys), DropsOnCommit: c.DropsOnCommit,
	}
	if c.DropsOnCommit {
		b.transaction.doomed = append(b.transaction.doomed, made.Name)
	}
	for _, other := range slices.Concat(sources, parents) {
		made.Columns, made.Complete = append(made.Columns, b.tables[other].Columns...), made.Complete && b.tables[other].Complete
	}
	if c.Query != nil {
		b.out.Writes = append(b.out.Writes, Write{Table: int(id), Kind: WriteCreate, Flow: flow, Positional: c.Columns != nil})
		made.Complete = !flow.Open
		for _, output := range flow.Outputs {
			made.Columns = append(made.Columns, output.Name)
		}
	} else {
		inherited := len(made.Columns)
		for _, name := range columnNames(change.Columns) {
			if !slices.Contains(made.Columns[:inherited], name) {
				made.Columns = append(made.Columns, name)
			}
		}
	}
	change.Open = !made.Complete
	b.createChanges(change, c, made, sources, parents)
	if b.tables[id].columns == nil {
		b.tables[id].Columns = made.Columns
	}
	b.computed(id, c.Computed)
	// IF NOT EXISTS leaves a table that is there as it is.
	if !c.Conditional || !b.exists(made.Name) {
		b.remember(made)
	}
}

func (b *binder) exists(name Name) bool {
	table := b.resolve(name)
	return table.Known && slices.Equal(table.Name, name)
}

func (b *binder) tableIDs(tables []ast.Table) []int32 {
	var ids []int32
	for _, table := range tables {
		if table.Name != nil {
			ids = append(ids, b.table(table.Name))
		}
	}
	return ids
}

func (b *binder) createChanges(change Change, c *ast.Create, made Table, sources, parents []int32) {
	switch {
	case len(sources) == 1 && c.Query == nil:
		added := Change{Kind: lineage.ChangeAddColumn, Table: change.Table, Columns: change.Columns}
		if change.Kind, change.To, change.Columns = lineage.ChangeLike, int(sources[0]), nil; c.Clone != nil {
			change.Kind = lineage.ChangeClone
		}
		if b.out.Changes = append(b.out.Changes, change); added.Columns != nil {
			b.out.Changes = append(b.out.Changes, added)
		}
		return
	case sources != nil || parents != nil:
		declared := change.Columns
		change.Columns = nil
		for _, name := range made.Columns {
			column := lineage.Column{Name: name}
			if i := slices.IndexFunc(declared, func(own lineage.Column) bool { return own.Name == name }); i >= 0 {
				column = declared[i]
			}
			change.Columns = append(change.Columns, column)
		}
	}
	b.out.Changes = append(b.out.Changes, change)
	for _, parent := range parents {
		b.out.Changes = append(b.out.Changes, Change{Kind: lineage.ChangeAttach, Table: change.Table, To: int(parent)})
	}
}

// declared gives a query's outputs the names in the column list of CREATE.
func (b *binder) declared(columns []column, c *ast.Create) []column {
	if c.Columns == nil {
		return columns
	}
	names := columnNames(c.Columns)
	if r := (relation{columns: columns}); !r.isOpen() {
		return b.renamed(columns, names, c.Table.Pos)
	}
	var named []column
	for i, place := range b.align(columns, len(names), true) {
		b.checkPlace(place, c.Table.Pos)
		named = b.columns.Append(named, column{name: names[i], sources: place.column.sources})
	}
	return named
}

// computed binds generated columns to the others of their table.
func (b *binder) computed(id int32, items []ast.Item) {
	if items == nil {
		return
	}
	s := b.newScope(nil)
	b.addRelation(s, b.tableRelation(id, b.tables[id].Name, ""))
	if b.Dialect.Stages {
		s.pseudo = []string{"value"} // the raw row of an external table
	}
	b.selectList(items, s)
	b.out.Writes = append(b.out.Writes, Write{Table: int(id), Kind: WriteComputed, Flow: b.flow(&s.outputs)})
}

func (b *binder) change(c *ast.Change) {
	change := Change{
		Kind: c.Kind, View: c.View, Materialized: c.Materialized, Conditional: c.Conditional, Cascade: c.Cascade,
		Columns: slices.Clone(c.Columns), NewColumn: c.NewColumn, Keys: cloneKeys(c.Keys),
		Publication: c.Publication, Constraint: c.Constraint,
	}
	hasOther := c.Kind == lineage.ChangeRename || c.Kind == lineage.ChangeSwap || c.Kind == lineage.ChangeAttach || c.Kind == lineage.ChangeClone
	switch {
	case c.Kind == lineage.ChangePublish && c.Container == 1:
		if change.Container = slices.Clone(c.Table.Name); c.Table.Name == nil {
			change.Container = Name{b.Session.Database}
		}
	case c.Table.Name == nil, hasOther && c.To.Name == nil:
		return
	case c.Container > 0:
		change.Container, change.ToContainer = b.container(c.Table.Name, c.Container), b.container(c.To.Name, c.Container)
		change.OfSchema = c.Container == 2
	default:
		id := b.table(c.Table.Name)
		change.Table = int(id)
		if c.Kind == lineage.ChangeRename {
			change.To = int(b.newTable(b.newName(id, c.To.Name), b.tables[id].Temporary))
		} else if hasOther {
			change.To = int(b.table(c.To.Name))
		}
		if c.Kind != lineage.ChangeAddColumn {
			for i := range change.Columns {
				change.Columns[i].Name = b.spelling(id, change.Columns[i].Name)
			}
		}
		b.computed(id, c.Computed)
		b.apply(change)
	}
	b.out.Changes = append(b.out.Changes, change)
}

// newName keeps a renamed table where it is, in the dialects that do.
func (b *binder) newName(id int32, written []string) []string {
	old := b.tables[id].Name
	if b.Dialect.RenamesIntoSession || len(written) >= len(old) || b.tables[id].Temporary {
		return written
	}
	return slices.Concat(old[:len(old)-len(written)], written)
}

func (b *binder) container(name []string, parts int) Name {
	if len(name) == 1 && parts == 2 && b.Session.Database != "" {
		return Name{b.Session.Database, name[0]}
	}
	return slices.Clone(name)
}

// apply makes a change to the overlay.
func (b *binder) apply(c Change) {
	table, _ := b.overlay.get(b.tables[c.Table].Name)
	if !table.Known {
		table = b.tables[c.Table].Table
	}
	columns := slices.Clone(table.Columns)
	switch c.Kind {
	case lineage.ChangeDrop:
		table, columns = Table{Name: table.Name}, nil
	case lineage.ChangeRename:
		b.remember(Table{Name: table.Name})
		table.Name, table.Known = b.tables[c.To].Name, true
	case lineage.ChangeSwap:
		other := b.tables[c.To].Table
		other.Name, table.Name = table.Name, other.Name
		b.remember(other)
	case lineage.ChangeAddColumn:
		for _, added := range c.Columns {
			if !slices.Contains(columns, added.Name) {
				columns = append(columns, added.Name)
			}
		}
	case lineage.ChangeDropColumn:
		dropped := columnNames(c.Columns)
		columns = slices.DeleteFunc(columns, func(name string) bool { return slices.Contains(dropped, name) })
	case lineage.ChangeRenameColumn:
		if i := slices.Index(columns, c.Columns[0].Name); i >= 0 {
			columns[i] = c.NewColumn
		}
	default:
		return
	}
	table.Columns = columns
	b.remember(table)
}
