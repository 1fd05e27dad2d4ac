package jsonschema

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

// checker finds the documents that a writer may give and a reader refuses.
type checker struct {
	compared registry.Compared[node]
	// shallow is set to look at a value's own type and bounds, and not at its properties or items.
	shallow bool
}

func findFaults(reader, writer *node, shallow bool) []registry.Fault {
	return checker{registry.Compared[node]{}, shallow}.faults(reader, writer, "")
}

func fault(path, kind, format string, args ...any) []registry.Fault {
	return []registry.Fault{{Path: path, Kind: kind, Detail: fmt.Sprintf(format, args...)}}
}

func (c checker) faults(reader, writer *node, path string) []registry.Fault {
	if reader == nil {
		return nil
	}
	return c.compared.Once(reader, writer, path, c.compare)
}

func (c checker) compare(reader, writer *node, path string) (faults []registry.Fault) {
	for _, written := range writer.leaves() {
		faults = lists.AddNew(faults, c.leaf(reader, written, path)...)
	}
	return faults
}

func (c checker) leaf(reader, writer *node, path string) (faults []registry.Fault) {
	if writer.listed {
		if refused := lists.Filter(writer.values, func(v any) bool { return !reader.accepts(v) && (v != nil || !c.shallow) }); refused != nil {
			return fault(path, "VALUES_REFUSED", "the reader refuses %s", lists.Abridge(lists.Map(refused, spell), 5))
		}
		return nil
	}
	for _, kind := range writer.types {
		if kind == "integer" && writer.has("number") || kind == "null" && c.shallow {
			continue
		}
		// Of the branches that take the type, the one that comes closest gives the reasons.
		closest := fault(path, "TYPE_NARROWED", "the reader takes no %s", kind)
		for i, branch := range lists.Filter(reader.leaves(), func(leaf *node) bool { return leaf.has(kind) }) {
			if found := c.ofType(kind, branch, writer, path); i == 0 || len(found) < len(closest) {
				closest = found
			}
		}
		faults = append(faults, closest...)
		if closest != nil && len(writer.types) == len(allTypes) {
			break
		}
	}
	return faults
}

// bound is one limit, turned so that a higher number is stricter.
type bound struct {
	name  string
	value *big.Rat
	open  bool
}

func (b bound) compare(other bound) int {
	if order := b.value.Cmp(other.value); order != 0 || b.open == other.open {
		return order
	} else if b.open {
		return 1
	}
	return -1
}

// bounds gives the strictest lower and upper limit on a value of a type. Either may be unset.
func (n *node) bounds(kind string) (strictest [2]bound) {
	add := func(side int, name string, value *big.Rat) {
		if value == nil {
			return
		}
		b := bound{name + " " + value.RatString(), value, strings.HasPrefix(name, "exclusive")}
		if side == 1 {
			b.value = new(big.Rat).Neg(value)
		}
		if strictest[side].value == nil || b.compare(strictest[side]) > 0 {
			strictest[side] = b
		}
	}
	sizes := func(of string, least, most *int) {
		if least != nil && *least > 0 {
			add(0, "min"+of, big.NewRat(int64(*least), 1))
		}
		if most != nil {
			add(1, "max"+of, big.NewRat(int64(*most), 1))
		}
	}
	for _, s := range n.schemas {
		switch kind {
		case "number", "integer":
			add(0, "minimum", s.Minimum)
			add(0, "exclusiveMinimum", s.ExclusiveMinimum)
			add(1, "maximum", s.Maximum)
			add(1, "exclusiveMaximum", s.ExclusiveMaximum)
		case "string":
			sizes("Length", s.MinLength, s.MaxLength)
		case "array":
			sizes("Items", s.MinItems, s.MaxItems)
		case "object":
			sizes("Properties", s.MinProperties, s.MaxProperties)
		}
	}
	return strictest
}

func (c checker) ofType(kind string, reader, writer *node, path string) (faults []registry.Fault) {
	if reader.listed && kind != "null" && (kind != "boolean" || !reader.accepts(true) || !reader.accepts(false)) {
		return fault(path, "VALUES_REFUSED", "the reader takes only %s", lists.Abridge(lists.Map(reader.values, spell), 5))
	}
	narrowed := func(limit string) {
		faults = append(faults, fault(path, "BOUND_NARROWED", "the reader asks for %s", limit)...)
	}
	for side, asked := range reader.bounds(kind) {
		if kept := writer.bounds(kind)[side]; asked.value != nil && (kept.value == nil || kept.compare(asked) < 0) {
			narrowed(asked.name)
		}
	}
	keeps := func(test func(*library.Schema) bool) bool { return slices.ContainsFunc(writer.schemas, test) }
	for _, s := range reader.schemas {
		switch {
		case kind == "string" && s.Pattern != nil && !keeps(func(w *library.Schema) bool { return w.Pattern != nil && w.Pattern.String() == s.Pattern.String() }):
			narrowed("the pattern " + s.Pattern.String())
		case (kind == "number" || kind == "integer") && s.MultipleOf != nil &&
			!keeps(func(w *library.Schema) bool {
				return w.MultipleOf != nil && new(big.Rat).Quo(w.MultipleOf, s.MultipleOf).IsInt()
			}):
			narrowed("a multiple of " + s.MultipleOf.RatString())
		case kind == "array" && s.UniqueItems && !keeps(func(w *library.Schema) bool { return w.UniqueItems }):
			narrowed("unique items")
		}
	}
	switch {
	case kind == "object" && writer.isOpen() && !reader.isOpen():
		return append(append(faults, fault(path, "ADDITIONAL_PROPERTIES_REFUSED", "the writer's model is open, and the reader's is closed")...), c.properties(reader, writer, path)...)
	case c.shallow:
	case kind == "object":
		for _, pattern := range fields.Keys(reader.patterns, writer.patterns) {
			faults = append(faults, c.faults(cmp.Or(reader.patterns[pattern], reader.additional), cmp.Or(writer.patterns[pattern], writer.additional), path)...)
		}
		return slices.Concat(faults, c.faults(reader.additional, writer.additional, path), c.properties(reader, writer, path))
	case kind == "array":
		for i := range max(len(reader.prefix), len(writer.prefix)) + 1 {
			faults = append(faults, c.faults(reader.item(i), writer.item(i), path)...)
		}
	}
	return faults
}

func (c checker) properties(reader, writer *node, path string) (faults []registry.Fault) {
	if c.shallow {
		return nil
	}
	for _, name := range fields.Keys(reader.properties, writer.properties) {
		at, read, written := nested.Join(path, name), reader.property(name), writer.property(name)
		switch found := c.faults(read, written, at); {
		case found != nil && written == nil:
			faults = append(faults, fault(at, "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", "the writer's model is open, so it may hold anything under that name")...)
		case found != nil && read.acceptsNothing():
			faults = append(faults, fault(at, "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL", "the reader's model is closed, and lacks it")...)
		default:
			faults = append(faults, found...)
		}
	}
	for _, name := range reader.required {
		if !slices.Contains(writer.required, name) && reader.property(name).defaultJSON() == "" {
			faults = append(faults, fault(nested.Join(path, name), "REQUIRED_ATTRIBUTE_ADDED", "the reader requires it with no default, and the writer need not give it")...)
		}
	}
	return faults
}

// defaultJSON is empty if it has no default.
func (n *node) defaultJSON() string {
	for _, leaf := range n.leaves() {
		if s := lists.Find(leaf.schemas, func(s *library.Schema) bool { return s.Default != nil }); s != nil {
			return spell(*s.Default)
		}
	}
	return ""
}
