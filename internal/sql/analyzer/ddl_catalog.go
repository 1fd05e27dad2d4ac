package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (r *Result) CatalogChanges(statement int) []catalog.Change {
	s := &r.Statements[statement]
	var changes []catalog.Change
	for i := range s.Changes {
		c := &s.Changes[i]
		changes = append(changes, c.forCatalog(func(id int) Name { return s.Tables[id].Name }))
		if c.Kind == lineage.ChangeCreate {
			s.completeCreate(&changes[i], c)
		}
		if len(c.Objects) == 1 && c.Objects[0].Kind.IsRoutine() && c.OfTable() && statement+1 < len(r.Statements) {
			// The first statement of a trigger or policy is its condition, which the warehouse binds at once.
			o := c.Objects[0]
			r.Statements[statement+1].fillHolds(&o, changes[i].Table)
			changes[i].Objects = []catalog.Object{o}
		}
	}
	return changes
}

func (c *Change) forCatalog(name func(table int) Name) catalog.Change {
	change := catalog.Change{Kind: c.Kind, Container: c.Container, ToContainer: c.ToContainer, View: c.View, Materialized: c.Materialized,
		Conditional: c.Conditional, Cascade: c.Cascade, Columns: c.Columns, NewName: c.NewName,
		Drops: c.Drops, Objects: c.Objects, Path: c.Path}
	if c.OfTable() {
		change.Table = name(c.Table)
	}
	if c.HasOther() {
		change.To = name(c.To)
	}
	return change
}

// completeCreate gives a new table the columns of its query, and a view the object that holds what it reads.
func (s *Statement) completeCreate(change *catalog.Change, c *Change) {
	sound := s.Status != Failed && !c.Open
	change.Complete = sound && len(c.Columns) > 0
	for _, write := range s.Writes {
		if write.Kind != WriteCreate || write.Table != c.Table {
			continue
		}
		if len(c.Columns) < len(write.Outputs) {
			change.Columns = lists.Map(write.Outputs, func(output Output) lineage.Column { return lineage.Column{Name: output.Name} })
			change.Complete = sound && !write.Open
		}
		if c.BindsQuery {
			query := catalog.Object{Kind: catalog.Query}
			s.fillHolds(&query, nil)
			change.Objects = append(slices.Clip(change.Objects), query)
		}
	}
}

// fillHolds gives an object what the statement names or covers with a star, whether or not that is used in the end.
func (s *Statement) fillHolds(o *catalog.Object, own Name) {
	for id, use := range s.Tables {
		hold := catalog.Hold{Table: use.Name, Star: use.InnerStar || slices.ContainsFunc(s.Stars, func(star Star) bool { return star.Table == id })}
		for _, read := range s.Reads {
			if read.Table == id {
				hold.Columns = append(hold.Columns, read.Column)
			}
		}
		if slices.Equal(use.Name, own) {
			o.Uses = hold.Columns
		} else if use.Read {
			o.Holds = append(o.Holds, hold)
		}
	}
	for _, call := range s.Calls {
		if !call.Builtin {
			o.Calls = append(o.Calls, call.Name)
		}
	}
}

// objects completes the names in objects that a change makes or drops. table is nil if they are on none.
func (b *binder) objects(written []catalog.Object, table *Table, made bool) []catalog.Object {
	objects := slices.Clone(written)
	for i := range objects {
		o := &objects[i]
		switch {
		case o.Kind == catalog.Grant || o.Kind == catalog.SharedRole || o.Kind == catalog.NestedRole:
			o.Name = b.databaseRole(o.Name)
			if o.Kind == catalog.NestedRole {
				o.Signature = b.databaseRole(o.Signature)
			}
		case o.Kind == catalog.Publication || o.Kind == catalog.Imported:
		case table == nil && (made || o.Schema != nil):
			name := b.Session.Qualify(o.FullName())
			o.Schema = name[:len(name)-1]
		}
		o.Holds = slices.Clone(o.Holds)
		for j := range o.Holds {
			o.Holds[j].Table = b.resolve(o.Holds[j].Table).Name
		}
		if table != nil && table.Complete && len(o.Uses) > 0 {
			o.Uses = slices.DeleteFunc(slices.Clone(o.Uses), func(word string) bool { return !slices.Contains(table.Columns, word) })
		}
	}
	return objects
}

func (b *binder) databaseRole(name string) string {
	if strings.Contains(name, ".") || b.Session.Database == "" {
		return name
	}
	return b.Session.Database + "." + name
}

// schemasOnPath gives the full name of each schema in which a short name is looked for.
func (b *binder) schemasOnPath() (path []catalog.Name) {
	for _, schema := range b.Session.SearchPath {
		name := b.Session.Qualify(Name{schema, ""})
		path = append(path, name[:len(name)-1])
	}
	return path
}

// apply makes a change to the tables that later statements see.
func (b *binder) apply(c *Change) {
	var tables catalog.Catalog
	var temporary []bool
	change := c.forCatalog(func(id int) Name {
		known, _ := b.overlay.get(b.tables[id].Name)
		if !known.Known {
			known = b.tables[id].Table
		}
		tables.Put(known.forCatalog(len(temporary)))
		temporary = append(temporary, known.Temporary)
		return known.Name
	})
	change.Drops, change.Objects = nil, nil
	before := tables.Tables()
	tables.Apply(change)
	for _, t := range tables.Tables() {
		switch {
		case slices.Contains(before, t):
		case t.Dropped:
			b.overlay.put(Table{Name: t.Name})
		default:
			b.overlay.put(knownTable(t, temporary[t.Origin]))
		}
	}
}

func (t *Table) forCatalog(origin int) catalog.Table {
	columns := make([]lineage.Column, len(t.Columns))
	for i, name := range t.Columns {
		columns[i].Name = name
		if len(t.Types) == len(columns) {
			columns[i].Type = t.Types[i]
		}
	}
	return catalog.Table{Name: t.Name, Columns: columns, Complete: t.Complete, Dropped: !t.Known, Origin: origin}
}

func knownTable(t *catalog.Table, temporary bool) Table {
	known := Table{Name: t.Name, Known: true, Columns: t.ColumnNames(), Complete: t.Complete, Temporary: temporary}
	for _, column := range t.Columns {
		known.Types = append(known.Types, column.Type)
	}
	return known
}
