package avro

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
)

// differ holds the pairs of records that have been compared.
type differ map[[2]*schema]bool

// withoutNull gives what an optional type holds.
func withoutNull(s *schema) (inner *schema, optional bool) {
	if s.kind != "union" {
		return s, false
	}
	others := lists.Filter(s.members, func(branch *schema) bool { return branch.kind != "null" })
	if len(others) == 1 {
		return others[0], len(others) < len(s.members)
	}
	return &schema{kind: "union", members: others}, len(others) < len(s.members)
}

// withName gives a type's attributes and its full name, which generated code and a registry's subjects go by.
func withName(s *schema) map[string]any {
	all := map[string]any{"name": s.name}
	maps.Copy(all, s.attributes)
	return all
}

func (d differ) changes(before, after *schema, path string) (changes []change.Change) {
	retyped := func(code change.Code, from, to string) {
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: code, Column: path, From: from, To: to})
	}
	before, wasOptional := withoutNull(before)
	after, isOptional := withoutNull(after)
	if isOptional && !wasOptional {
		retyped(change.NullsAllowed, "", "")
	} else if wasOptional && !isOptional {
		retyped(change.NullsForbidden, "", "")
	}
	if before.logical != after.logical && before.kind != "union" && after.kind != "union" {
		retyped(LogicalTypeChanged, cmp.Or(before.logical, before.kind), cmp.Or(after.logical, after.kind))
	}
	if before.kind == after.kind {
		changes = slices.Concat(changes, leftOver(withName(before), withName(after), path), lostAliases(before.aliases, append(slices.Clip(after.aliases), after.name), path))
	} else if before.kind != "union" && after.kind != "union" {
		changes = append(changes, leftOver(before.attributes, after.attributes, path)...)
	}
	switch widens, narrows := reads(after, before), reads(before, after); {
	case before.kind == "record" && after.kind == "record":
		return append(changes, d.fields(before, after, path)...)
	case before.kind == after.kind && (before.kind == "array" || before.kind == "map"):
		return append(changes, d.changes(before.members[0], after.members[0], path)...)
	case before.String() == after.String() || widens && narrows && before.kind == "union" && !losesValues(after, before):
	case widens && !losesValues(after, before):
		retyped(change.TypeWidened, before.String(), after.String())
	case widens, narrows:
		retyped(change.TypeNarrowed, before.String(), after.String())
	default:
		retyped(change.TypeIncompatible, before.String(), after.String())
	}
	if before.kind == "union" || after.kind == "union" {
		for _, old := range branches(before) {
			if same := counterpart(old, after); same != nil {
				changes = append(changes, d.changes(old, same, path)...)
			}
		}
	}
	return changes
}

func (d differ) fields(before, after *schema, path string) (changes []change.Change) {
	pair := [2]*schema{before, after}
	if d[pair] {
		return nil
	}
	d[pair] = true
	kept := map[string]bool{}
	var order []int
	for _, f := range after.fields {
		// Each column that holds a changed type has consumers of its own.
		if path == "" {
			d = differ{pair: true}
		}
		found := f.among(before.fields)
		if len(found) == 0 {
			changes = append(changes, change.Change{Kind: change.ColumnAdded, Column: nested.Join(path, f.name), To: f.schema.String()})
			continue
		}
		old := found[0]
		kept[old.name] = true
		if old.name != f.name {
			changes = append(changes, change.Change{Kind: change.ColumnRenamed, Column: nested.Join(path, old.name), To: nested.Join(path, f.name)})
		}
		order = append(order, slices.IndexFunc(before.fields, func(other field) bool { return other.name == old.name }))
		changes = slices.Concat(changes, d.changes(old.schema, f.schema, nested.Join(path, old.name)), fieldChanges(old, f, nested.Join(path, old.name)))
	}
	if !slices.IsSorted(order) {
		changes = append(changes, change.Change{Kind: change.MeaningChanged, Code: change.ColumnsReordered, Column: path})
	}
	for _, old := range before.fields {
		if !kept[old.name] {
			changes = append(changes, change.Change{Kind: change.ColumnRemoved, Column: nested.Join(path, old.name)})
		}
	}
	return changes
}

// fieldChanges compares what a field says besides its name and type. A first default only lets more be read.
func fieldChanges(old, now field, path string) []change.Change {
	changes := leftOver(old.attributes, now.attributes, path)
	switch {
	case old.defaultJSON == "" || old.defaultJSON == now.defaultJSON:
	case now.defaultJSON != "":
		changes = append(changes, change.Change{Kind: change.MeaningChanged, Column: path, From: "default " + old.defaultJSON, To: "default " + now.defaultJSON,
			Notes: []string{"A default fills the field in every record that was written without it."}})
	default:
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Column: path, From: "default " + old.defaultJSON, To: "no default"})
	}
	return append(changes, lostAliases(old.aliases, append(slices.Clip(now.aliases), now.name), path)...)
}

func lostAliases(before, after []string, path string) (changes []change.Change) {
	for _, alias := range before {
		if !slices.Contains(after, alias) {
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Column: path, To: "data written under the name " + alias + " is no longer read"})
		}
	}
	return changes
}

// leftOver reports the attributes that differ. Converters and generated code may take a type from any of them.
func leftOver(before, after map[string]any, path string) []change.Change {
	left := slices.DeleteFunc(fields.Compare(before, after), func(d fields.Difference) bool { return d.Path[0] == "default" && d.Before == "" })
	return fields.NotCompared(path, left)
}

// lossy are the promotions that Avro allows, and that round large values or take bytes for text.
var lossy = map[string][]string{"int": {"float"}, "long": {"float", "double"}, "bytes": {"string"}, "string": {"bytes"}}

// losesValues reports whether a reader that can read a writer's values still alters some.
func losesValues(reader, writer *schema) bool {
	return slices.ContainsFunc(branches(writer), func(written *schema) bool {
		if same := counterpart(written, reader); same != nil {
			// The symbols that an enum loses are read as its default.
			return !lists.Subset(written.symbols, same.symbols)
		}
		promoted := lists.Find(branches(reader), func(s *schema) bool { return reads(s, written) })
		return promoted != nil && slices.Contains(lossy[written.kind], promoted.kind)
	})
}

func branches(s *schema) []*schema {
	if s.kind == "union" {
		return s.members
	}
	return []*schema{s}
}

// counterpart gives the branch of another type that has the same kind and name, or nil.
func counterpart(branch, other *schema) *schema {
	return lists.Find(branches(other), func(s *schema) bool { return s.kind == branch.kind && s.shortName() == branch.shortName() })
}

// lineOf gives the line of the field at a path, or else of the nearest one around it, or 0.
// A field may be in a record that a union, an array or a map holds.
func (s *schema) lineOf(path string) int {
	name, rest, _ := strings.Cut(path, ".")
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.goesBy(name) }); i >= 0 {
		return cmp.Or(s.fields[i].schema.lineOf(rest), s.fields[i].line)
	}
	return cmp.Or(lists.Map(s.members, func(member *schema) int { return member.lineOf(path) })...)
}
