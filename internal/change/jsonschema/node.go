package jsonschema

import (
	"encoding/json" //nolint:depguard // The schemas' library gives its Number.
	"maps"
	"regexp"
	"slices"
	"strings"

	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	maxNodes    = 50_000
	maxBranches = 1000
)

// node is all the schemas that apply to one value, through $ref and allOf. A nil node accepts anything.
type node struct {
	id      string
	schemas []*library.Schema
	// branches are set for an anyOf or a oneOf, and each has all that is said beside it. Nothing below is set then.
	branches []*node

	types []string
	// values are those of an enum or a const, if listed is set.
	values []any
	listed bool

	properties, patterns map[string]*node
	additional           *node
	required             []string
	// prefix has an array's first items, and items the rest.
	prefix []*node
	items  *node
}

// allTypes has integer, since each is a number too.
var allTypes = strings.Fields("object array string number integer boolean null")

func (n *node) leaves() []*node {
	switch {
	case n == nil:
		return []*node{{types: allTypes}}
	case n.branches != nil:
		return lists.FlatMap(n.branches, (*node).leaves)
	}
	return []*node{n}
}

func (n *node) has(kind string) bool { return slices.Contains(n.types, kind) }

func (n *node) acceptsNothing() bool {
	return lists.All(n.leaves(), func(leaf *node) bool { return len(leaf.types) == 0 })
}

func (n *node) isOpen() bool {
	return n.has("object") && (!n.additional.acceptsNothing() || n.patterns != nil)
}

func (n *node) accepts(value any) bool {
	if n != nil && n.branches != nil {
		return slices.ContainsFunc(n.branches, func(branch *node) bool { return branch.accepts(value) })
	}
	return n == nil || lists.All(n.schemas, func(s *library.Schema) bool { return s.Validate(value) == nil })
}

// property gives what applies to a name, whether or not it is listed.
func (n *node) property(name string) *node {
	if listed, found := n.properties[name]; found {
		return listed
	}
	for _, pattern := range slices.Sorted(maps.Keys(n.patterns)) {
		if matches, _ := regexp.MatchString(pattern, name); matches {
			return n.patterns[pattern]
		}
	}
	return n.additional
}

func (n *node) item(i int) *node {
	if i < len(n.prefix) {
		return n.prefix[i]
	}
	return n.items
}

type builder struct {
	files   loader
	nodes   map[string]*node
	structs map[string]*nested.Struct
}

func (b *builder) tooMany() bool { return len(b.nodes)+len(b.structs) > maxNodes }

func (b *builder) node(given ...*library.Schema) *node {
	var all []*library.Schema
	for _, s := range lists.Present(given...) {
		all = lists.AddNew(all, lists.Reach(s, func(s *library.Schema) []*library.Schema {
			next := append(lists.Present(s.Ref, s.RecursiveRef), s.AllOf...)
			if s.DynamicRef != nil {
				next = append(next, s.DynamicRef.Ref)
			}
			return next
		})...)
	}
	id := strings.Join(lists.Distinct(lists.Map(all, func(s *library.Schema) string { return s.Location })), " ")
	if n := b.nodes[id]; n != nil || all == nil || b.tooMany() {
		return n
	}
	n := &node{id: id, schemas: all}
	b.nodes[id] = n
	for _, s := range all {
		for _, choices := range [][]*library.Schema{s.AnyOf, s.OneOf} {
			if choices != nil && !slices.ContainsFunc(choices, lists.In(all)) {
				n.branches = lists.Map(choices, func(choice *library.Schema) *node { return b.node(append(slices.Clip(all), choice)...) })
				return n
			}
		}
	}
	n.readValues()
	if n.has("object") {
		b.readObject(n)
	}
	if n.has("array") {
		b.readArray(n)
	}
	return n
}

func (n *node) readValues() {
	n.types = allTypes
	for _, s := range n.schemas {
		switch {
		case s.Bool != nil && !*s.Bool:
			n.types = nil
		case s.Types != nil:
			given := s.Types.ToStrings()
			n.types = lists.Filter(n.types, func(kind string) bool {
				return slices.Contains(given, kind) || kind == "integer" && slices.Contains(given, "number")
			})
		}
		if s.Const != nil {
			n.values, n.listed = []any{*s.Const}, true
		} else if s.Enum != nil && !n.listed {
			n.values, n.listed = s.Enum.Values, true
		}
	}
	if n.listed {
		n.values = lists.Filter(n.values, n.accepts)
		n.types = lists.Filter(n.types, lists.In(lists.Map(n.values, typeOf)))
	}
}

func typeOf(value any) string {
	switch value := value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if !strings.ContainsAny(string(value), ".eE") {
			return "integer"
		}
		return "number"
	}
	return "null"
}

var nothing = &library.Schema{Location: "false", Bool: new(false)}

// schemaOf takes a keyword that the library gives as a schema, a boolean or nil.
func schemaOf(value any) *library.Schema {
	if value == false { //nolint:revive // It need not be a boolean.
		return nothing
	}
	s, _ := value.(*library.Schema)
	return s
}

func (b *builder) readObject(n *node) {
	properties, patterns := map[string][]*library.Schema{}, map[string][]*library.Schema{}
	var additional []*library.Schema
	for _, s := range n.schemas {
		for name, property := range s.Properties {
			properties[name] = append(properties[name], property)
		}
		for pattern, property := range s.PatternProperties {
			patterns[pattern.String()] = append(patterns[pattern.String()], property)
		}
		n.required, additional = lists.AddNew(n.required, s.Required...), append(additional, schemaOf(s.AdditionalProperties), s.UnevaluatedProperties)
	}
	for name, schemas := range properties {
		n.properties = lists.Put(n.properties, name, b.node(schemas...))
	}
	for pattern, schemas := range patterns {
		n.patterns = lists.Put(n.patterns, pattern, b.node(schemas...))
	}
	n.additional = b.node(additional...)
}

func (b *builder) readArray(n *node) {
	var prefix [][]*library.Schema
	var rest []*library.Schema
	for _, s := range n.schemas {
		first, _ := s.Items.([]*library.Schema)
		for i, item := range slices.Concat(first, s.PrefixItems) {
			if i == len(prefix) {
				prefix = append(prefix, nil)
			}
			prefix[i] = append(prefix[i], item)
		}
		rest = append(rest, schemaOf(s.Items), schemaOf(s.AdditionalItems), s.Items2020, s.UnevaluatedItems)
	}
	n.prefix, n.items = lists.Map(prefix, func(schemas []*library.Schema) *node { return b.node(schemas...) }), b.node(rest...)
}
