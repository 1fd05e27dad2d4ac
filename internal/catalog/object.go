package catalog

import (
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lists"
)

// Kind is a kind of object, in the words that an answer uses for it.
type Kind string

// The kinds of object that are on a table.
const (
	PrimaryKey  Kind = "primary key"
	UniqueKey   Kind = "unique key"
	ForeignKey  Kind = "foreign key"
	Exclusion   Kind = "exclusion constraint"
	Check       Kind = "check"
	UniqueIndex Kind = "unique index"
	Index       Kind = "index"
	Statistics  Kind = "statistics"
	// Default, Generated and Mask belong to their Column. So does a Sequence that is on a table.
	Default   Kind = "default"
	Generated Kind = "generated column"
	Mask      Kind = "masking policy"
	Sequence  Kind = "sequence"

	PartitionKey Kind = "partition key"
	// ClusteringKey is also a sort, distribution or bucketing key, which its Name tells apart.
	ClusteringKey Kind = "clustering key"
	// ReplicaIdentity has the Signature "full" or "nothing", or the name of an index. A table with none uses its primary key.
	ReplicaIdentity Kind = "replica identity"
	// Partition makes its table a partition or child of the one that it holds.
	Partition Kind = "partition"
	// Query is a view's query, where the warehouse binds that when the view is made.
	Query Kind = "view"

	// Location has the place of a table's files as its Definition.
	Location Kind = "location"

	Trigger Kind = "trigger"
	Rule    Kind = "rule"
	// Policy is on a table, or with none it is a body that tables are given by name.
	Policy Kind = "policy"
	// Publication puts its table, or each one in its Schema, into the publication or share that it is named after.
	// Grant does so for a database role.
	Publication Kind = "publication"
	Grant       Kind = "grant"
)

// The kinds of object that are on no table.
const (
	Function  Kind = "function"
	Procedure Kind = "procedure"
	Task      Kind = "task"
	// SharedRole gives the database role of its Name to the share in its Signature, and NestedRole to another role.
	SharedRole Kind = "shared role"
	NestedRole Kind = "nested role"
	// Imported is a database that arrives through another account's share.
	Imported Kind = "imported database"
)

// Constraint stands for any kind of constraint, in what a change drops.
const Constraint Kind = "constraint"

// IsConstraint reports whether DROP CONSTRAINT can remove such an object.
func (k Kind) IsConstraint() bool {
	return k == PrimaryKey || k == UniqueKey || k == ForeignKey || k == Exclusion || k == Check
}

// IsUnique reports whether such an object turns away a row that repeats another.
func (k Kind) IsUnique() bool {
	return k == PrimaryKey || k == UniqueKey || k == UniqueIndex || k == Exclusion
}

// IsRoutine reports whether such an object has a body of code.
func (k Kind) IsRoutine() bool {
	return k == Function || k == Procedure || k == Task || k == Trigger || k == Rule || k == Policy || k == Mask
}

// Events is a set of the things that are done to a table's rows.
type Events uint8

const (
	OnInsert Events = 1 << iota
	OnUpdate
	OnDelete
	OnTruncate
	OnSelect
)

// Object is something that holds on to columns. One that is in a catalog never changes: another takes its place.
type Object struct {
	Kind Kind `json:"kind"`
	// Name is empty in a change that leaves it to the warehouse.
	Name string `json:"name,omitempty"`
	// Signature tells it from others of its name, as a function's argument types do.
	Signature string `json:"signature,omitempty"`
	// Table is the one that it is on. Otherwise it is in Schema.
	Table  Name   `json:"table,omitempty"`
	Schema Name   `json:"schema,omitempty"`
	Column string `json:"column,omitempty"`

	// Key lists the plain columns of a key or index, of a trigger's UPDATE OF, or of a publication that does not take all.
	Key []string `json:"key,omitempty"`
	// Uses are the other words in it that may be columns of its table: those of an expression, a predicate or INCLUDE.
	Uses []string `json:"uses,omitempty"`
	// Elements has a word for each entry of an index, INCLUDE's too, where Key does not. PostgreSQL names the index after them.
	Elements []string `json:"elements,omitempty"`
	// Partial is set when an expression or a predicate keeps Key from being unique by itself.
	Partial bool `json:"partial,omitempty"`
	// Holds are the columns of other tables that the warehouse will not drop from under it.
	Holds []Hold `json:"holds,omitempty"`
	// Calls are the functions that it runs, and Sequences those that it draws from, as written.
	Calls     []Name `json:"calls,omitempty"`
	Sequences []Name `json:"sequences,omitempty"`

	// Events fire a trigger or rule. For a foreign key, they are those of the referenced table that change this one's rows.
	Events Events `json:"events,omitempty"`
	// Deletes is ON DELETE CASCADE.
	Deletes bool `json:"deletes,omitempty"`
	// Arguments are a trigger's, and Transitions the names under which its function reads the changed rows.
	Arguments   []string `json:"arguments,omitempty"`
	Transitions []string `json:"transitions,omitempty"`

	// Definition is its clause as written, where it has one short of a whole statement.
	Definition string `json:"definition,omitempty"`
	// Origin is the caller's own mark, which stays with the object through renames.
	Origin int `json:"-"`
}

// Hold is a table that an object depends on, with the columns that it names.
// A foreign key with no Columns refers to the primary key.
type Hold struct {
	Table   Name     `json:"table"`
	Columns []string `json:"columns,omitempty"`
	// Star is set for all the columns that the table has when the object is made. It stays set only if they are not known.
	Star bool `json:"star,omitempty"`
}

// Columns gives all that it names of its own table.
func (o *Object) Columns() []string {
	columns := slices.Concat(o.Key, o.Uses)
	if o.Column != "" {
		columns = append(columns, o.Column)
	}
	return columns
}

// FullName is that of an object on no table, or of an index or sequence, which lives in its table's schema.
func (o *Object) FullName() Name { return append(slices.Clip(o.container()), o.Name) }

func (o *Object) container() Name {
	if o.Table != nil {
		return o.Table[:len(o.Table)-1]
	}
	return o.Schema
}

// matches reports whether a pattern from a change's Drops picks the object, wherever it is.
func (o *Object) matches(pattern *Object) bool {
	switch {
	case pattern.Kind == Constraint && o.Kind.IsConstraint():
	case pattern.Kind == Index && o.Kind == UniqueIndex:
	case pattern.Kind == Function && o.Kind == Procedure, pattern.Kind == Policy && o.Kind == Mask:
	case pattern.Kind != o.Kind:
		return false
	}
	if pattern.Holds != nil && !slices.EqualFunc(pattern.Holds, o.Holds, func(a, b Hold) bool { return slices.Equal(a.Table, b.Table) }) {
		return false
	}
	return (pattern.Name == "" || pattern.Name == o.Name) && (pattern.Column == "" || pattern.Column == o.Column) &&
		(pattern.Key == nil || slices.Equal(pattern.Key, o.Key)) && (pattern.Signature == "" || pattern.Signature == o.Signature)
}

// replaces reports whether making the object does away with another in the same place.
func (o *Object) replaces(old *Object) bool {
	if o.Kind != old.Kind || !slices.Equal(o.Table, old.Table) || !slices.Equal(o.Schema, old.Schema) {
		return false
	}
	switch o.Kind {
	case PrimaryKey, PartitionKey, ReplicaIdentity, Query, Location:
		return true
	case Default, Generated:
		return o.Column == old.Column
	case Partition:
		return slices.Equal(o.Holds[0].Table, old.Holds[0].Table)
	}
	return o.Name == old.Name && o.Signature == old.Signature && (o.Kind != Mask || o.Column == old.Column)
}

func (o *Object) withColumnRenamed(table Name, from, to string) *Object {
	rename := func(column string) string {
		if column == from {
			return to
		}
		return column
	}
	renamed := *o
	if slices.Equal(o.Table, table) {
		renamed.Key, renamed.Uses = lists.Changed(o.Key, rename), lists.Changed(o.Uses, rename)
		renamed.Column = rename(o.Column)
	}
	renamed.Holds = slices.Clone(o.Holds)
	for i, hold := range o.Holds {
		if slices.Equal(hold.Table, table) {
			renamed.Holds[i].Columns = lists.Changed(hold.Columns, rename)
		}
	}
	return &renamed
}

// withTables gives the object as it is after tables have been given other names.
func (o *Object) withTables(newName func(Name) Name) *Object {
	moved := *o
	moved.Table, moved.Holds = newName(o.Table), slices.Clone(o.Holds)
	for i, hold := range o.Holds {
		moved.Holds[i].Table = newName(hold.Table)
	}
	return &moved
}

var nameSuffixes = map[Kind]string{
	PrimaryKey: "pkey", UniqueKey: "key", ForeignKey: "fkey", Exclusion: "excl", Check: "check", UniqueIndex: "idx", Index: "idx",
	Statistics: "stat", Sequence: "seq",
}

// usualName is the one that PostgreSQL gives an object that has none, so that a later DROP finds it.
func usualName(o *Object, t *Table, suffix string) string {
	const longest = 63
	columns := o.Key
	switch used := lists.Filter(o.Uses, func(name string) bool { return !t.Complete || t.Index(name) >= 0 }); {
	case o.Kind == PrimaryKey:
		columns = nil
	case o.Kind == Sequence:
		columns = []string{o.Column}
	case o.Kind == Check && len(used) == 1:
		columns = used
	case o.Elements != nil:
		columns = nil
		for _, word := range o.Elements {
			name := word
			for n := 1; slices.Contains(columns, name); n++ {
				name = word + strconv.Itoa(n)
			}
			columns = append(columns, name)
		}
	}
	table, middle := t.Name[len(t.Name)-1], strings.Join(columns, "_")
	for len(table)+len(middle)+len(suffix)+1+min(len(middle), 1) > longest {
		if len(table) > len(middle) {
			table = table[:len(table)-1]
		} else {
			middle = middle[:len(middle)-1]
		}
	}
	if middle != "" {
		table += "_" + middle
	}
	return table + "_" + suffix
}
