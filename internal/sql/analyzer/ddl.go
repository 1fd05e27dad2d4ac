package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) create(c *ast.Create) {
	var flow Flow
	if c.Query != nil {
		session := b.Session
		if c.View && !c.Stream {
			b.Session = b.bodySession(c.Table.Name)
		}
		result := b.query(c.Query, nil)
		result.columns = b.withColumnList(result.columns, c)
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
		Columns: slices.Concat(c.Columns, c.Partitions), DropsOnCommit: c.DropsOnCommit,
	}
	if c.DropsOnCommit {
		b.transaction.drops = append(b.transaction.drops, made.Name)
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
		for _, column := range change.Columns {
			if !slices.Contains(made.Columns[:inherited], column.Name) {
				made.Columns = append(made.Columns, column.Name)
			}
		}
	}
	change.Open, change.BindsQuery = !made.Complete, c.View && b.Dialect.TransactionalDDL && !c.LateBinding
	change.Objects = b.objects(c.Objects, &made, true)
	var all []lineage.Column
	for _, name := range made.Columns {
		column := lineage.Column{Name: name}
		if i := slices.IndexFunc(change.Columns, func(declared lineage.Column) bool { return declared.Name == name }); i >= 0 {
			column = change.Columns[i]
		}
		all, made.Types = append(all, column), append(made.Types, column.Type)
	}
	b.createChanges(change, c, all, sources, parents)
	if b.tables[id].columns == nil {
		b.tables[id].Columns = made.Columns
	}
	b.computed(id, c.Computed)
	// IF NOT EXISTS leaves a table that is there as it is.
	if !c.Conditional || !b.exists(made.Name) {
		b.overlay.put(made)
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

// createChanges reports a new table. all are its columns, with those that it copies or inherits.
func (b *binder) createChanges(change Change, c *ast.Create, all []lineage.Column, sources, parents []int32) {
	switch {
	case len(sources) == 1 && c.Query == nil:
		added := Change{Kind: lineage.ChangeAddColumn, Table: change.Table, Columns: change.Columns}
		change.Kind, change.To, change.Columns = lineage.ChangeLike, int(sources[0]), nil
		if c.Clone != nil {
			change.Kind = lineage.ChangeClone
		}
		b.out.Changes = append(b.out.Changes, change)
		if added.Columns != nil {
			b.out.Changes = append(b.out.Changes, added)
		}
		return
	case sources != nil || parents != nil:
		change.Columns = all
	}
	b.out.Changes = append(b.out.Changes, change)
	for _, parent := range parents {
		b.out.Changes = append(b.out.Changes, Change{Kind: lineage.ChangeAttach, Table: change.Table, To: int(parent)})
	}
}

// withColumnList gives a query's outputs the names in the column list of CREATE.
func (b *binder) withColumnList(columns []column, c *ast.Create) []column {
	if c.Columns == nil {
		return columns
	}
	names := lists.Map(c.Columns, func(declared lineage.Column) string { return declared.Name })
	if r := (relation{columns: columns}); !r.isOpen() {
		return b.renamed(columns, names, c.Table.Pos)
	}
	var named []column
	for i, place := range b.align(columns, len(names), true) {
		b.checkPosition(place, c.Table.Pos)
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
		Columns: slices.Clone(c.Columns), NewName: c.NewName,
	}
	hasOther := change.HasOther()
	ofObjects := c.Kind == lineage.ChangePublish || c.Kind == lineage.ChangeObjects || c.Kind == lineage.ChangeRenameObject
	switch {
	case ofObjects && (c.Table.Name == nil || c.Container > 0):
		b.changeObjects(&change, c)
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
		if !ofObjects {
			b.apply(&change)
		}
		changed, _ := b.overlay.get(b.tables[id].Name)
		change.Drops, change.Objects = b.objects(c.Drops, &changed, false), b.objects(c.Objects, &changed, true)
	}
	b.out.Changes = append(b.out.Changes, change)
}

// changeObjects binds a change to objects that are on no table. A publication of a whole schema or database has that as its Schema.
func (b *binder) changeObjects(change *Change, c *ast.Change) {
	change.Table, change.Drops, change.Objects = NoTable, b.objects(c.Drops, nil, false), b.objects(c.Objects, nil, true)
	if c.Drops != nil {
		change.Path = b.schemasOnPath()
	}
	if c.To.Name != nil {
		change.ToContainer = b.container(c.To.Name, 2)
	}
	if c.Container == 0 {
		return
	}
	change.Container, change.OfSchema = b.container(c.Table.Name, c.Container), c.Container == 2
	if c.Table.Name == nil {
		change.Container = Name{b.Session.Database}
	}
	for _, members := range [][]catalog.Object{change.Drops, change.Objects} {
		for i := range members {
			members[i].Schema = slices.DeleteFunc(slices.Clone(change.Container), func(part string) bool { return part == "" })
		}
	}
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
