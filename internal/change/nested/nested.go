// Package nested compares schemas whose fields hold other fields. A change to one of those is named by its path, such as address.city.
package nested

import (
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Field is a column, a part of one, or a whole schema. An array's element and a map's key and value have no Name, and add nothing to a path.
type Field struct {
	// Key tells it from its siblings in every version: an id or a number where the format has those, and otherwise its name.
	Key, Name, Doc string
	// Type is the name of a type that has no Inner, and otherwise struct, array or map.
	Type     string
	Inner    *Struct
	Required bool
	// Default is what is read where it was never written, or empty.
	Default string
	// Other is whatever else is said of it, and matters.
	Other map[string]any
	File  string
	Line  int
	// Own is the format's own account of it.
	Own any
}

// Struct may be shared by several fields, and may hold itself. It then has a Name.
type Struct struct {
	Name   string
	Fields []*Field
}

// Holding gives the Inner of an array or a map.
func Holding(parts ...*Field) *Struct {
	for i, part := range parts {
		part.Key, part.Name = strconv.Itoa(i), ""
	}
	return &Struct{Fields: parts}
}

// String spells its whole type, such as array<struct<city: string>>.
func (f *Field) String() string {
	if f.Inner == nil {
		return f.Type
	} else if f.Inner.Name != "" {
		return f.Inner.Name
	}
	parts := lists.Map(f.Inner.Fields, func(part *Field) string { return strings.TrimPrefix(part.Name+": ", ": ") + part.String() })
	return f.Type + "<" + strings.Join(parts, ", ") + ">"
}

// Fields gives those of a struct, and none for another type.
func (f *Field) Fields() []*Field {
	if f.Inner == nil {
		return nil
	}
	return lists.Filter(f.Inner.Fields, func(part *Field) bool { return part.Name != "" })
}

// Columns gives a schema's outermost fields. Lineage knows a nested one only as a part of those.
func (f *Field) Columns() []lineage.Column {
	return lists.Map(f.Fields(), func(part *Field) lineage.Column {
		return lineage.Column{Name: part.Name, ID: part.Key, Type: part.String(), Description: part.Doc, Nullable: new(!part.Required), HasDefault: part.Default != ""}
	})
}

// Paths names each field of a schema that does not hold itself, by its path.
func (f *Field) Paths(visit func(path string, field *Field)) {
	if f.Inner == nil {
		return
	}
	for _, part := range f.Inner.Fields {
		visit(part.Name, part)
		part.Paths(func(path string, inner *Field) { visit(Join(part.Name, path), inner) })
	}
}

// Join makes one path of two, either of which may be empty.
func Join(outer, inner string) string { return strings.Join(lists.Present(outer, inner), ".") }
