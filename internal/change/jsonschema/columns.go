package jsonschema

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
)

// known are the keywords that are compared by their meaning, or that change nothing. Any other is compared as text.
var known = strings.Fields(`type enum const properties patternProperties additionalProperties unevaluatedProperties required
	items prefixItems additionalItems unevaluatedItems uniqueItems minimum maximum exclusiveMinimum exclusiveMaximum multipleOf pattern
	minLength maxLength minItems maxItems minProperties maxProperties allOf anyOf oneOf default $ref $dynamicRef $recursiveRef
	$schema $id id $anchor $dynamicAnchor $recursiveAnchor $defs definitions $comment title description examples deprecated`)

// field gives the column that holds a value of any of some nodes.
func (b *builder) field(choices ...*node) *nested.Field {
	whole := &node{branches: choices}
	f, leaves := &nested.Field{Own: whole, Default: whole.defaultJSON(), Other: map[string]any{}}, whole.leaves()
	var objects, arrays []*node
	var kinds []string
	for _, leaf := range leaves {
		b.addKeywords(f, leaf)
		own := leaf.kinds()
		kinds = lists.AddNew(kinds, own...)
		if slices.Contains(own, "object") {
			objects = append(objects, leaf)
		}
		if slices.Contains(own, "array") {
			arrays = append(arrays, leaf)
		}
	}
	f.Type = cmp.Or(strings.Join(lists.Filter(append(slices.Clip(allTypes), "any"), lists.In(kinds)), " or "), "null")
	if objects != nil || arrays != nil {
		f.Inner = b.inner(objects, arrays, f.Type)
	}
	return f
}

// kinds gives the types of a leaf, null aside. One that names none is taken for what its keywords speak of.
func (n *node) kinds() []string {
	switch {
	case len(n.types) < len(allTypes):
		return lists.Filter(n.types, func(kind string) bool { return kind != "null" && (kind != "integer" || !n.has("number")) })
	case n.properties != nil:
		return []string{"object"}
	case n.items != nil:
		return []string{"array"}
	}
	return []string{"any"}
}

func (b *builder) addKeywords(f *nested.Field, leaf *node) {
	for _, s := range leaf.schemas {
		keywords, file, line := b.files.written(s)
		f.Doc = cmp.Or(f.Doc, s.Description)
		if f.Line == 0 {
			f.File, f.Line = file, line
		}
		for keyword, value := range keywords {
			if slices.Contains(known, keyword) {
				continue
			}
			text := spell(value)
			if strings.Contains(text, `"$ref"`) {
				text += " in " + b.files.digest()
			}
			if earlier, _ := f.Other[keyword].(string); !strings.Contains(earlier, text) {
				f.Other[keyword] = strings.TrimSpace(earlier + " " + text)
			}
		}
	}
}

func (b *builder) inner(objects, arrays []*node, name string) *nested.Struct {
	id := strings.Join(lists.Distinct(lists.Map(slices.Concat(objects, arrays), func(n *node) string { return n.id })), "\n")
	if s := b.structs[id]; s != nil || b.tooMany() {
		return s
	}
	s := &nested.Struct{Name: name}
	b.structs[id] = s
	named, unnamed := map[string][]*node{}, map[string][]*node{}
	for _, object := range objects {
		for name, property := range object.properties {
			named[name] = lists.AddNew(named[name], property)
		}
		for pattern, property := range object.patterns {
			unnamed["/"+pattern] = lists.AddNew(unnamed["/"+pattern], property)
		}
		if rest := object.additional; !rest.acceptsNothing() && !slices.Equal(rest.leaves()[0].kinds(), []string{"any"}) {
			unnamed["/"] = lists.AddNew(unnamed["/"], rest)
		}
	}
	for _, array := range arrays {
		for i := range len(array.prefix) + 1 {
			key := "/item " + strconv.Itoa(i)
			unnamed[key] = lists.AddNew(unnamed[key], array.item(i))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		f := b.field(named[name]...)
		f.Key, f.Name = name, name
		f.Required = lists.All(objects, func(n *node) bool { return slices.Contains(n.required, name) }) &&
			!slices.ContainsFunc(f.Own.(*node).leaves(), func(n *node) bool { return n.has("null") })
		s.Fields = append(s.Fields, f)
	}
	for _, key := range slices.Sorted(maps.Keys(unnamed)) {
		f := b.field(unnamed[key]...)
		f.Key, s.Fields = key, append(s.Fields, f)
	}
	return s
}

// retyped judges a value's own types and bounds.
func retyped(old, now *nested.Field) []change.Change {
	const shallow = true
	was, is := old.Own.(*node), now.Own.(*node)
	lost, gained := findFaults(is, was, shallow), findFaults(was, is, shallow)
	code := change.TypeNarrowed
	switch {
	case lost == nil && gained == nil:
		return nil
	// A column that held only text cannot hold a number too.
	case old.Type != now.Type && !lists.Subset([]string{old.Type, now.Type}, []string{"integer", "number"}):
		code = change.TypeIncompatible
	case lost == nil:
		code = change.TypeWidened
	}
	return nested.Retyped(code, describe(old), describe(now))
}

// describe spells a type with its limits, such as "string (maxLength 20)".
func describe(f *nested.Field) string {
	var limits []string
	for _, leaf := range f.Own.(*node).leaves() {
		limits = lists.AddNew(limits, lists.Map(leaf.values, spell)...)
		for _, kind := range leaf.kinds() {
			bounds := leaf.bounds(kind)
			limits = lists.AddNew(limits, lists.Present(bounds[0].name, bounds[1].name)...)
			if kind == "object" && !leaf.isOpen() {
				limits = lists.AddNew(limits, "closed")
			}
		}
		for _, s := range leaf.schemas {
			if s.Pattern != nil {
				limits = lists.AddNew(limits, "pattern "+s.Pattern.String())
			}
			if s.MultipleOf != nil {
				limits = lists.AddNew(limits, "multipleOf "+s.MultipleOf.RatString())
			}
			if s.UniqueItems {
				limits = lists.AddNew(limits, "uniqueItems")
			}
		}
	}
	return strings.TrimSuffix(f.Type+" ("+strings.Join(limits, ", ")+")", " ()")
}
