// Package catalog holds one warehouse's tables, and everything that holds on to their columns: constraints, indexes,
// defaults, sequences, triggers, policies, routines and publications.
//
// Apply is the only code that carries out DDL. The analyzer uses it between the statements of a script, lineage
// for dumps and logs, and review for a migration. Names are exact: whoever calls has folded and completed them.
package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Name is a name in parts, outermost first.
type Name = []string

func keyOf(name Name) string { return strings.Join(name, "\x00") }

// Table is a table or view. One that is in a catalog never changes: another takes its place.
type Table struct {
	Name Name
	// Columns are in order. Unless Complete, it may have others.
	Columns  []lineage.Column
	Complete bool
	// Former are the columns that it has had and lost.
	Former             []string
	View, Materialized bool
	// Dropped is set when nothing has the name now. The rest is as it last was.
	Dropped bool
	// Origin is the caller's own mark, which stays with the rows through renames and swaps.
	Origin int
}

func (t *Table) Index(column string) int {
	return slices.IndexFunc(t.Columns, func(c lineage.Column) bool { return c.Name == column })
}

func (t *Table) ColumnNames() []string {
	return lists.Map(t.Columns, func(c lineage.Column) string { return c.Name })
}

// Catalog is the tables and objects of one warehouse. The zero value is empty.
type Catalog struct {
	tables map[string]*Table
	// on and holding are keyed by a table, and named by an object's bare name.
	on, holding, named index
	// order numbers the objects as they were added, so that lists do not depend on a map's order.
	order map[*Object]int
	added int
}

type index map[string][]*Object

func (x *index) add(key string, o *Object) {
	if list := (*x)[key]; len(list) == 0 || list[len(list)-1] != o {
		*x = lists.Put(*x, key, append(list, o))
	}
}

// remove leaves the old list as it is, since a caller may be going through it.
func (x index) remove(key string, o *Object) {
	if rest := lists.Filter(x[key], func(other *Object) bool { return other != o }); rest != nil {
		x[key] = rest
	} else {
		delete(x, key)
	}
}

// Put sets a table as it is known to be, with no effect on anything else.
func (c *Catalog) Put(t Table) {
	c.tables = lists.Put(c.tables, keyOf(t.Name), &t)
}

// Add puts in an object as it is known to be, with no effect on anything else.
func (c *Catalog) Add(o *Object) {
	c.added++
	c.order = lists.Put(c.order, o, c.added)
	c.named.add(o.Name, o)
	if o.Table != nil {
		c.on.add(keyOf(o.Table), o)
	}
	for _, hold := range o.Holds {
		c.holding.add(keyOf(hold.Table), o)
	}
}

// Remove takes out an object that is known to be gone, with no effect on anything else.
func (c *Catalog) Remove(o *Object) {
	delete(c.order, o)
	c.named.remove(o.Name, o)
	c.on.remove(keyOf(o.Table), o)
	for _, hold := range o.Holds {
		c.holding.remove(keyOf(hold.Table), o)
	}
}

// Table gives the table that has or last had a name, or nil if nothing is known of it.
func (c *Catalog) Table(name Name) *Table { return c.tables[keyOf(name)] }

// Tables lists every table, those that were dropped too, in order of name.
func (c *Catalog) Tables() []*Table {
	return lists.Map(slices.Sorted(maps.Keys(c.tables)), func(key string) *Table { return c.tables[key] })
}

// LiveTables is Tables without those that were dropped.
func (c *Catalog) LiveTables() []*Table {
	return lists.Filter(c.Tables(), func(t *Table) bool { return !t.Dropped })
}

// Objects lists every object, oldest first.
func (c *Catalog) Objects() []*Object {
	return slices.SortedFunc(maps.Keys(c.order), func(a, b *Object) int { return cmp.Compare(c.order[a], c.order[b]) })
}

func (c *Catalog) Has(o *Object) bool { return c.order[o] != 0 }

func (c *Catalog) On(table Name) []*Object { return slices.Clip(c.on[keyOf(table)]) }

// Holding lists the objects that hold a table from outside, such as the foreign keys and views that refer to it.
func (c *Catalog) Holding(table Name) []*Object { return slices.Clip(c.holding[keyOf(table)]) }

// Named lists the objects that have a bare name.
func (c *Catalog) Named(name string) []*Object { return slices.Clip(c.named[name]) }

// Keys gives the lists of columns that are unique in a table, the primary key first.
func (c *Catalog) Keys(table Name) (keys [][]string) {
	for _, o := range c.On(table) {
		switch {
		case o.Kind == PrimaryKey:
			keys = slices.Insert(keys, 0, o.Key)
		case (o.Kind == UniqueKey || o.Kind == UniqueIndex) && !o.Partial && o.Key != nil:
			keys = append(keys, o.Key)
		}
	}
	return keys
}

// Children lists the partitions and child tables that lie directly below a table, and Parents the tables directly above it.
func (c *Catalog) Children(table Name) []Name {
	return lists.Map(lists.Filter(c.Holding(table), isPartition), func(o *Object) Name { return o.Table })
}

func (c *Catalog) Parents(table Name) []Name {
	return lists.Map(lists.Filter(c.On(table), isPartition), func(o *Object) Name { return o.Holds[0].Table })
}

func isPartition(o *Object) bool { return o.Kind == Partition }

// Held gives the columns of a table that an object holds from outside.
func (c *Catalog) Held(o *Object, table Name) (columns []string) {
	for _, hold := range o.Holds {
		if !slices.Equal(hold.Table, table) {
			continue
		}
		if t := c.Table(table); hold.Star && t != nil {
			columns = append(columns, t.ColumnNames()...)
		} else if keys := c.Keys(table); o.Kind == ForeignKey && hold.Columns == nil && keys != nil {
			columns = append(columns, keys[0]...)
		}
		columns = append(columns, hold.Columns...)
	}
	return columns
}

// EndsWith reports whether a name as it was written can mean a full one.
func EndsWith(full, written Name) bool {
	n := min(len(full), len(written))
	return slices.Equal(full[len(full)-n:], written[len(written)-n:])
}

// Within reports whether a name lies in a database or schema.
func Within(name, container Name) bool {
	return len(name) > len(container) && slices.Equal(name[:len(container)], container)
}
