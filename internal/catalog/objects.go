package catalog

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (e *edit) make(o Object, c Change) {
	if c.Table != nil {
		o.Table = c.Table
	}
	// A key that takes over an index has that index's columns.
	if o.Kind.IsUnique() && len(o.Columns()) == 0 && len(e.Removed) > 0 {
		o.Key, o.Uses, o.Name = e.Removed[0].Key, e.Removed[0].Uses, cmp.Or(o.Name, e.Removed[0].Name)
	}
	o.Holds = slices.Clone(o.Holds)
	for i, hold := range o.Holds {
		if t := e.Table(hold.Table); hold.Star && t != nil && t.Complete {
			o.Holds[i] = Hold{Table: hold.Table, Columns: t.ColumnNames()}
		}
	}
	if o.Name == "" && nameSuffixes[o.Kind] != "" && o.Table != nil {
		o.Name = e.freeName(&o)
	}
	rivals := e.On(o.Table)
	if o.Table == nil || o.Kind == Sequence {
		rivals = e.Named(o.Name)
	}
	for _, old := range rivals {
		// OWNED BY moves a sequence to a table.
		moves := o.Kind == Sequence && old.Kind == Sequence && slices.Equal(old.container(), o.container())
		if !moves && !o.replaces(old) {
			continue
		}
		if c.Conditional && (o.Kind == Sequence || o.Kind == Index || o.Kind == UniqueIndex) {
			return
		}
		e.discard(old)
	}
	e.Add(&o)
	e.Added = append(e.Added, &o)
}

// freeName gives an object the first usual name that is free, or that the same object has already,
// as it does when a dump and a log both tell of one statement.
func (e *edit) freeName(o *Object) string {
	t, others := e.table(o.Table), e.On(o.Table)
	for n, suffix := 1, nameSuffixes[o.Kind]; ; n++ {
		name := usualName(o, &t, suffix)
		i := slices.IndexFunc(others, func(other *Object) bool { return other.Name == name })
		if i < 0 || o.Kind == PrimaryKey {
			return name
		}
		if old := others[i]; old.Kind == o.Kind && slices.Equal(old.Columns(), o.Columns()) && reflect.DeepEqual(old.Holds, o.Holds) &&
			(old.Definition == o.Definition || old.Origin != o.Origin && o.Kind != Check) {
			return name
		}
		suffix = nameSuffixes[o.Kind] + strconv.Itoa(n)
	}
}

func (e *edit) discard(o *Object) {
	e.Remove(o)
	if i := slices.Index(e.Added, o); i >= 0 {
		e.Added = slices.Delete(e.Added, i, i+1)
	} else {
		e.Removed = append(e.Removed, o)
	}
}

func (e *edit) replace(old, changed *Object) {
	e.discard(old)
	e.Add(changed)
	e.Added = append(e.Added, changed)
}

func (e *edit) dropMatching(pattern Object, c Change) {
	found := e.Find(pattern, c.Table, c.Path)
	// A key and its index have one name.
	if found == nil && pattern.Kind == Index && c.Kind == lineage.ChangeRenameObject {
		found = e.Find(Object{Kind: Constraint, Name: pattern.Name, Schema: pattern.Schema}, c.Table, c.Path)
	}
	if found == nil && pattern.Name != "" {
		e.Missing = append(e.Missing, pattern)
	}
	for _, o := range found {
		switch {
		case !e.Has(o):
		case c.Kind == lineage.ChangeRenameObject:
			renamed := *o
			if c.NewName != "" {
				renamed.Name = c.NewName
			} else {
				renamed.Schema = c.ToContainer
			}
			e.replace(o, &renamed)
		case c.Objects != nil:
			// Another takes its place, so what rests on it stays.
			e.discard(o)
		default:
			e.drop(o)
		}
	}
}

// Find gives the objects that a pattern picks on a table, or with none, in the pattern's schema or the first on a path that has any.
// A name that several schemas have, and that the path does not settle, picks nothing.
func (c *Catalog) Find(pattern Object, table Name, path []Name) []*Object {
	among := c.Named(pattern.Name)
	if table != nil {
		among = c.On(table)
	} else if pattern.Name == "" && (pattern.Kind == SharedRole || pattern.Kind == NestedRole) {
		among = c.Objects()
	}
	found := lists.Filter(among, func(o *Object) bool { return o.matches(&pattern) })
	switch {
	case table != nil, pattern.Kind == SharedRole, pattern.Kind == NestedRole:
		return found
	case pattern.Kind == Publication, pattern.Kind == Grant:
		// Its members are in any schema. A pattern's own Schema is one member.
		return lists.Filter(found, func(o *Object) bool {
			if pattern.Schema != nil {
				return o.Table == nil && slices.Equal(o.Schema, pattern.Schema)
			}
			return len(path) == 0 || len(path[0]) < 2 || len(o.container()) == 0 || o.container()[0] == path[0][0]
		})
	}
	found = lists.Filter(found, func(o *Object) bool { return o.Table == nil || !o.Kind.IsRoutine() })
	if pattern.Schema != nil {
		path = []Name{pattern.Schema}
	}
	for _, schema := range path {
		if inSchema := lists.Filter(found, func(o *Object) bool { return slices.Equal(o.container(), schema) }); inSchema != nil || pattern.Schema != nil {
			return inSchema
		}
	}
	found = lists.Filter(found, func(o *Object) bool {
		return len(path) == 0 || len(path[0]) < 2 || len(o.container()) < 2 || o.container()[0] == path[0][0]
	})
	if slices.ContainsFunc(found, func(o *Object) bool { return !slices.Equal(o.container(), found[0].container()) }) {
		return nil
	}
	return found
}
