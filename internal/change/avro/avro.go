// Package avro compares Avro schemas: field by field, and by the compatibility modes of Confluent's Schema Registry.
package avro

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
)

// Modes are the compatibility modes. The first is the default.
var Modes = []string{"BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE", "NONE"}

type version struct {
	*schema
	registered
	file change.File
}

// Compare checks a new schema against earlier ones, oldest first. The changes are to the dataset named,
// or else to the topic of the registry's subject, or else to a dataset with the record's name.
func Compare(earlier []change.File, next change.File, mode, dataset string) (change.Set, error) {
	var set change.Set
	mode = strings.ToUpper(strings.ReplaceAll(cmp.Or(mode, Modes[0]), "-", "_"))
	if !slices.Contains(Modes, mode) {
		return set, fmt.Errorf("%q is no compatibility mode: use one of %s", mode, strings.Join(Modes, ", "))
	}
	var versions []version
	for _, file := range append(slices.Clone(earlier), next) {
		s, entry, err := parse(file.Content)
		if err != nil {
			return set, fmt.Errorf("%s: not an Avro schema: %w", file.Name, err)
		}
		versions = append(versions, version{s, entry, file})
	}
	head, versions := versions[len(earlier)], versions[:len(earlier)]
	slices.SortStableFunc(versions, func(a, b version) int { return cmp.Compare(a.Version, b.Version) })
	latest := versions[len(versions)-1]
	if !strings.HasSuffix(mode, "_TRANSITIVE") {
		versions = versions[len(versions)-1:]
	}

	backward, forward := true, true
	for _, old := range slices.Backward(versions) {
		newReads, oldReads := resolver{}.faults(head.schema, old.schema, ""), resolver{}.faults(old.schema, head.schema, "")
		backward, forward = backward && newReads == nil, forward && oldReads == nil
		if !strings.HasPrefix(mode, "FORWARD") && mode != "NONE" {
			set.Changes = append(set.Changes, incompatible(newReads, mode+": the new schema cannot read data written with "+old.file.Name)...)
		}
		if strings.HasPrefix(mode, "F") {
			set.Changes = append(set.Changes, incompatible(oldReads, mode+": "+old.file.Name+" cannot read data written with the new schema")...)
		}
	}
	set.Upgrade = map[[2]bool]change.Upgrade{
		{true, true}: change.AnyOrder, {true, false}: change.ConsumersFirst, {false, true}: change.ProducersFirst, {false, false}: change.Together,
	}[[2]bool{backward, forward}]

	set.Changes = append(set.Changes, differ{}.changes(latest.schema, head.schema, "")...)
	topic := strings.TrimSuffix(strings.TrimSuffix(cmp.Or(head.Subject, latest.Subject), "-value"), "-key")
	for i := range set.Changes {
		c := &set.Changes[i]
		c.Dataset, c.File, c.Line = cmp.Or(dataset, topic, latest.shortName(), latest.kind), next.Name, next.Line(strings.Split(c.Column, ".")...)
	}
	return set, nil
}

func incompatible(faults []fault, direction string) (changes []change.Change) {
	for _, f := range faults {
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: change.AvroIncompatible, Column: f.path,
			To: fmt.Sprintf("%s (%s: %s)", direction, f.kind, f.detail)})
	}
	return changes
}

// differ holds the pairs of records that have been compared.
type differ map[[2]*schema]bool

// withoutNull gives what an optional type holds.
func withoutNull(s *schema) (inner *schema, optional bool) {
	if s.kind != "union" {
		return s, false
	}
	others := slices.DeleteFunc(slices.Clone(s.members), func(branch *schema) bool { return branch.kind == "null" })
	if len(others) == 1 {
		return others[0], len(others) < len(s.members)
	}
	return &schema{kind: "union", members: others}, len(others) < len(s.members)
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
	if before.logical != after.logical {
		retyped(change.LogicalTypeChanged, cmp.Or(before.logical, before.kind), cmp.Or(after.logical, after.kind))
	}
	switch widens, narrows := reads(after, before), reads(before, after); {
	case before.kind == "record" && after.kind == "record":
		return append(changes, d.fields(before, after, path)...)
	case before.kind == after.kind && (before.kind == "array" || before.kind == "map"):
		return append(changes, d.changes(before.members[0], after.members[0], path)...)
	case before.String() == after.String() || widens && narrows && before.kind == "union":
	case widens && before.kind == "enum" && slices.ContainsFunc(before.symbols, func(s string) bool { return !slices.Contains(after.symbols, s) }):
		// The lost symbols are read as the default.
		retyped(change.TypeNarrowed, before.String(), after.String())
	case widens:
		retyped(change.TypeWidened, before.String(), after.String())
	case narrows:
		retyped(change.TypeNarrowed, before.String(), after.String())
	default:
		retyped(change.TypeIncompatible, before.String(), after.String())
	}
	if before.kind == "union" && after.kind == "union" {
		for _, old := range before.members {
			if i := slices.IndexFunc(after.members, func(s *schema) bool { return s.kind == old.kind && s.shortName() == old.shortName() }); i >= 0 {
				changes = append(changes, d.changes(old, after.members[i], path)...)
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
	for _, f := range after.fields {
		found := f.among(before.fields)
		if len(found) == 0 {
			changes = append(changes, change.Change{Kind: change.ColumnAdded, Column: inside(path, f.name), To: f.schema.String()})
			continue
		}
		old := found[0]
		if kept[old.name] = true; old.name != f.name {
			changes = append(changes, change.Change{Kind: change.ColumnRenamed, Column: inside(path, old.name), To: inside(path, f.name)})
		}
		changes = append(changes, d.changes(old.schema, f.schema, inside(path, old.name))...)
	}
	for _, old := range before.fields {
		if !kept[old.name] {
			changes = append(changes, change.Change{Kind: change.ColumnRemoved, Column: inside(path, old.name)})
		}
	}
	return changes
}
