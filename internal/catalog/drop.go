package catalog

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// What goes with a drop, and what stands in its way, follows PostgreSQL. Other warehouses have few of these objects, and refuse likewise.

// GoesWithColumn reports whether an object is dropped, unasked, with any column of its table that it uses.
func GoesWithColumn(o *Object) bool {
	return o.Kind.IsConstraint() || o.Kind == UniqueIndex || o.Kind == Index || o.Kind == Statistics || o.Kind == Sequence
}

func (e *edit) drop(o *Object) {
	if !e.Has(o) {
		return
	}
	dependents := e.Dependents(o)
	e.discard(o)
	for _, dependent := range dependents {
		e.dropDependent(dependent)
	}
}

// Dependents lists the objects that rest on another: the foreign keys on a key, and whatever calls a function or draws from a sequence.
func (c *Catalog) Dependents(o *Object) []*Object {
	names := func(written []Name) bool {
		return slices.ContainsFunc(written, func(name Name) bool { return EndsWith(o.FullName(), name) })
	}
	sameKey := func(columns []string) bool {
		return slices.Equal(slices.Sorted(slices.Values(columns)), slices.Sorted(slices.Values(o.Key)))
	}
	switch {
	// Which of two equal keys a foreign key chose is not known, and the older is likelier.
	case o == lists.Find(c.On(o.Table), func(key *Object) bool { return key.Kind.IsUnique() && !key.Partial && sameKey(key.Key) }):
		return lists.Filter(c.Holding(o.Table), func(other *Object) bool { return other.Kind == ForeignKey && sameKey(c.Held(other, o.Table)) })
	case o.Kind == Sequence:
		return lists.Filter(c.Objects(), func(other *Object) bool { return names(other.Sequences) })
	// A call does not say which overload it means.
	case o.Kind == Function && len(c.Find(Object{Kind: Function, Name: o.Name, Schema: o.Schema}, nil, nil)) <= 1:
		return lists.Filter(c.Objects(), func(other *Object) bool { return other.Table != nil && names(other.Calls) })
	}
	return nil
}

// dropDependent removes an object that rests on what is being dropped, if the change says CASCADE. A partition goes in any case.
func (e *edit) dropDependent(o *Object) {
	switch {
	case !e.Has(o):
	case o.Kind == Partition, o.Kind == Query && e.cascade:
		e.Dropped = append(e.Dropped, o.Table)
		e.dropTable(o.Table)
	case !e.cascade || o.Kind == PartitionKey || o.Kind == ClusteringKey:
		e.Blockers = lists.AddNew(e.Blockers, o)
	case o.Kind == Generated:
		e.DroppedColumns = append(e.DroppedColumns, Hold{Table: o.Table, Columns: []string{o.Column}})
		e.dropColumn(o.Table, o.Column)
	default:
		e.drop(o)
	}
}

func (e *edit) dropTable(name Name) {
	t := e.table(name)
	t.Dropped = true
	e.Put(t)
	dependents := lists.FlatMap(e.Find(Object{Kind: Sequence}, name, nil), e.Dependents)
	// Its own objects go first, so that none of them blocks another.
	for _, o := range e.On(name) {
		e.discard(o)
	}
	for _, o := range slices.Concat(e.Holding(name), dependents) {
		e.dropDependent(o)
	}
}

func (e *edit) dropColumn(table Name, column string) {
	var own, dependents []*Object
	for _, o := range e.Around(table) {
		uses := slices.Equal(o.Table, table) && slices.Contains(o.Columns(), column)
		if uses && (o.Column == column || GoesWithColumn(o)) {
			own = append(own, o)
		} else if uses || slices.Contains(e.Held(o, table), column) {
			dependents = append(dependents, o)
		}
	}
	t := e.table(table)
	t.Columns = lists.Filter(t.Columns, func(c lineage.Column) bool { return c.Name != column })
	t.Former = lists.AddNew(t.Former, column)
	e.Put(t)
	for _, o := range own {
		e.drop(o)
	}
	for _, o := range dependents {
		e.dropDependent(o)
	}
}

// typeHolders lists the objects for which a column's type cannot be changed. Keys, indexes and checks are simply made again.
func (e *edit) typeHolders(table Name, column string) []*Object {
	return lists.Filter(e.Around(table), func(o *Object) bool {
		uses := slices.Equal(o.Table, table) && o.Column != column && slices.Contains(o.Columns(), column)
		return !GoesWithColumn(o) && (uses || slices.Contains(e.Held(o, table), column))
	})
}
