package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// schema is an Avro schema. It is parsed leniently, since a registry holds old ones that today's libraries refuse.
type schema struct {
	// kind is a primitive's name, or record, enum, fixed, array, map or union.
	kind string
	// name and aliases are full names.
	name    string
	aliases []string
	fields  []field
	symbols []string
	// hasDefault is set for an enum with a default symbol.
	hasDefault bool
	size       int
	// members are a union's branches, or the one type of an array's items or a map's values.
	members []*schema
	logical string
}

type field struct {
	name       string
	aliases    []string
	schema     *schema
	hasDefault bool
}

// Each level of a schema is decoded again, so the cost is the product of these.
const (
	maxBytes = 1 << 20
	maxDepth = 100
)

var primitives = []string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}

// written is a schema or a field as JSON has it.
type written struct {
	Type, Items, Values, Default json.RawMessage
	Name, LogicalType            string
	Namespace                    *string
	Aliases, Symbols             []string
	Fields                       []written
	Size, Precision, Scale       int
}

// registered is a version as a registry's API gives it.
type registered struct {
	Subject, Schema, SchemaType string
	Version                     int
}

func parse(text string) (*schema, registered, error) {
	var entry registered
	if len(text) > maxBytes {
		return nil, entry, fmt.Errorf("it is larger than %d MiB", maxBytes>>20)
	}
	if json.Unmarshal([]byte(text), &entry) == nil && entry.Schema != "" {
		if entry.SchemaType != "" && entry.SchemaType != "AVRO" {
			return nil, entry, fmt.Errorf("only Avro schemas can be compared, and this is %s", entry.SchemaType)
		}
		text = entry.Schema
	}
	if nestsTooDeep(text) {
		return nil, entry, fmt.Errorf("it is nested more than %d levels deep", maxDepth)
	}
	s, err := names{}.parse(json.RawMessage(strings.TrimSpace(text)), "")
	return s, entry, err
}

func nestsTooDeep(text string) bool {
	depth := 0
	for tokens := json.NewDecoder(strings.NewReader(text)); depth <= maxDepth; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return false
		case token == json.Delim('{') || token == json.Delim('['):
			depth++
		case token == json.Delim('}') || token == json.Delim(']'):
			depth--
		}
	}
	return true
}

// names holds the named types so far.
type names map[string]*schema

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (n names) parse(raw json.RawMessage, namespace string) (*schema, error) {
	if len(raw) == 0 {
		return nil, errors.New("a type is missing")
	}
	switch raw[0] {
	case '"':
		var name string
		if err := json.Unmarshal(raw, &name); err != nil {
			return nil, err
		}
		if slices.Contains(primitives, name) {
			return &schema{kind: name}, nil
		}
		if named := cmp.Or(n[fullName(name, namespace)], n[name]); named != nil {
			return named, nil
		}
		return nil, fmt.Errorf("the type %q is not defined in the file", name)
	case '[':
		var branches []json.RawMessage
		if err := json.Unmarshal(raw, &branches); err != nil {
			return nil, err
		}
		return n.holding("union", namespace, branches...)
	}
	var w written
	if err := json.Unmarshal(raw, &w); err != nil {
		return nil, err
	}
	switch kind := strings.Trim(string(w.Type), `"`); kind {
	case "array":
		return n.holding(kind, namespace, w.Items)
	case "map":
		return n.holding(kind, namespace, w.Values)
	case "record", "error", "enum", "fixed":
		return n.define(strings.Replace(kind, "error", "record", 1), w, namespace)
	}
	s, err := n.parse(w.Type, namespace)
	if err == nil && s.name == "" {
		s.logical = cmp.Or(w.logical(), s.logical)
	}
	return s, err
}

func (w written) logical() string {
	if w.LogicalType == "decimal" {
		return fmt.Sprintf("decimal(%d,%d)", w.Precision, w.Scale)
	}
	return w.LogicalType
}

func (n names) holding(kind, namespace string, members ...json.RawMessage) (*schema, error) {
	s := &schema{kind: kind}
	for _, raw := range members {
		member, err := n.parse(raw, namespace)
		if err != nil {
			return nil, err
		}
		s.members = append(s.members, member)
	}
	return s, nil
}

func (n names) define(kind string, w written, namespace string) (*schema, error) {
	if w.Name == "" {
		return nil, fmt.Errorf("a %s has no name", kind)
	}
	if w.Namespace != nil {
		namespace = *w.Namespace
	}
	s := &schema{kind: kind, name: fullName(w.Name, namespace), symbols: w.Symbols, hasDefault: w.Default != nil, size: w.Size, logical: w.logical()}
	namespace = s.name[:max(0, strings.LastIndexByte(s.name, '.'))]
	for _, alias := range w.Aliases {
		s.aliases = append(s.aliases, fullName(alias, namespace))
	}
	n[s.name] = s
	for _, f := range w.Fields {
		of, err := n.parse(f.Type, namespace)
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		s.fields = append(s.fields, field{f.Name, f.Aliases, of, f.Default != nil})
	}
	return s, nil
}

func (s *schema) shortName() string { return s.name[strings.LastIndexByte(s.name, '.')+1:] }

func (s *schema) String() string {
	var members []string
	for _, member := range s.members {
		members = append(members, member.String())
	}
	switch s.kind {
	case "union", "array", "map":
		return s.kind + "<" + strings.Join(members, ", ") + ">"
	case "enum":
		return s.shortName() + "{" + strings.Join(s.symbols, ", ") + "}"
	case "fixed":
		return fmt.Sprintf("%s(%d)", s.shortName(), s.size)
	}
	return cmp.Or(s.shortName(), s.kind)
}
