package avro

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"
	"github.com/twmb/avro"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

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
	// attributes are those that nothing else compares, an enum's default among them.
	attributes map[string]any
}

type field struct {
	name    string
	aliases []string
	schema  *schema
	// defaultJSON is empty if it has no default.
	defaultJSON string
	// attributes are those that nothing else compares.
	attributes map[string]any
	line       int
	doc        string
}

func parse(_ context.Context, source registry.Source) ([]registry.Record[*schema], error) {
	b := &builder{source: source, types: map[string]*schema{}, begun: map[string]bool{}}
	s, err := b.load(source.File)
	if err != nil {
		return nil, fmt.Errorf("not an Avro schema: %w", err)
	}
	return []registry.Record[*schema]{{Name: cmp.Or(s.shortName(), s.kind), FullName: s.name, Schema: s, Columns: lists.Map(s.fields, func(f field) lineage.Column {
		inner, optional := withoutNull(f.schema)
		return lineage.Column{Name: f.name, Type: cmp.Or(inner.logical, inner.String()), Description: f.doc, Nullable: &optional, HasDefault: f.defaultJSON != ""}
	})}}, nil
}

// unknownType matches the library's only account of a name that it lacks.
var unknownType = regexp.MustCompile(`unknown type "([^"]+)"`)

// load first loads each file that defines a type which this one lacks.
func (b *builder) load(f change.File) (*schema, error) {
	b.begun[f.Name] = true
	if len(f.Content) > registry.MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", registry.MaxBytes>>20)
	}
	lines, err := fields.Lines(f.Content)
	if err != nil {
		return nil, err
	}
	for text := hideDefaults(f.Content); ; {
		parsed, err := b.known.Parse(text, avro.WithLaxNames(nil))
		if err == nil {
			// Only the lines of the file under review are of use.
			b.lines = nil
			if f.Name == b.source.Name {
				b.lines = lines
			}
			return b.build(parsed.Root(), "", ""), nil
		}
		missing := unknownType.FindStringSubmatch(err.Error())
		if missing == nil {
			return nil, err
		}
		other, found := b.source.FindWhere(func(other change.File) bool { return !b.begun[other.Name] && defines(other, missing[1]) })
		if !found {
			return nil, fmt.Errorf("%w: give the file that defines it too, or its folder", err)
		}
		if _, err := b.load(other); err != nil {
			return nil, fmt.Errorf("%s: %w", other.Name, err)
		}
	}
}

// defines reports whether a file's outermost type, or one in its list of types, has a name.
func defines(f change.File, name string) bool {
	type named struct{ Name, Namespace string }
	var all []named
	text := strings.TrimSpace(f.Content)
	if !strings.HasPrefix(text, "[") {
		text = "[" + text + "]"
	}
	_ = json.Unmarshal([]byte(text), &all) // Whatever is no named type is left empty.
	return slices.ContainsFunc(all, func(t named) bool { return strings.HasSuffix("."+fullName(t.Name, t.Namespace), "."+name) })
}

// builder makes a schema from the library's tree, which has neither lines nor pointers to named types.
type builder struct {
	source registry.Source
	known  avro.SchemaCache
	// begun names the files that have been loaded, or are being.
	begun map[string]bool
	types map[string]*schema
	lines map[jsontext.Pointer]int
}

// defaultKey stands in for a field's "default". The library refuses one that does not fit the type, such as null
// for a string, and a registry holds many from before Avro 1.9 checked them.
const defaultKey = "downwind:default"

var fieldDefault = regexp.MustCompile(`/fields/\d+/default$`)

// hideDefaults gives sound JSON with defaultKey in place.
func hideDefaults(text string) string {
	var out strings.Builder
	tokens := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for from := int64(0); ; from = tokens.InputOffset() {
		if _, err := tokens.ReadToken(); err != nil {
			return out.String()
		}
		piece := text[from:tokens.InputOffset()]
		if _, tokensInside := tokens.StackIndex(tokens.StackDepth()); tokensInside%2 == 1 && strings.HasSuffix(piece, `"default"`) &&
			fieldDefault.MatchString(string(tokens.StackPointer())) {
			piece = strings.Replace(piece, "default", defaultKey, 1)
		}
		out.WriteString(piece)
	}
}

func (b *builder) build(node *avro.SchemaNode, namespace string, at jsontext.Pointer) *schema {
	s := &schema{kind: node.Type, symbols: node.Symbols, hasDefault: node.HasEnumDefault, size: node.Size, logical: node.LogicalType}
	s.attributes = spelled(node.Props)
	if node.Precision > 0 {
		s.logical = fmt.Sprintf("decimal(%d,%d)", node.Precision, node.Scale)
	}
	if node.HasEnumDefault {
		s.attributes["default"] = strconv.Quote(node.EnumDefault)
	}
	switch node.Type {
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string":
	case "array":
		s.members = []*schema{b.build(node.Items, namespace, at+"/items")}
	case "map":
		s.members = []*schema{b.build(node.Values, namespace, at+"/values")}
	case "union":
		for i := range node.Branches {
			s.members = append(s.members, b.build(&node.Branches[i], namespace, at.AppendToken(strconv.Itoa(i))))
		}
	case "record", "error", "enum", "fixed":
		b.define(s, node, at)
	default:
		return cmp.Or(b.types[fullName(node.Type, namespace)], b.types[node.Type], s)
	}
	return s
}

func (b *builder) define(s *schema, node *avro.SchemaNode, at jsontext.Pointer) {
	s.kind, s.name = strings.Replace(s.kind, "error", "record", 1), fullName(node.Name, node.Namespace)
	b.types[s.name] = s
	s.aliases = lists.Map(node.Aliases, func(alias string) string { return fullName(alias, node.Namespace) })
	for i, f := range node.Fields {
		place := (at + "/fields").AppendToken(strconv.Itoa(i))
		attributes := spelled(f.Props)
		defaultJSON, _ := attributes[defaultKey].(string)
		delete(attributes, defaultKey)
		if f.Order != "" {
			attributes["order"] = strconv.Quote(f.Order)
		}
		s.fields = append(s.fields, field{f.Name, f.Aliases, b.build(&f.Type, node.Namespace, place+"/type"), defaultJSON, attributes, b.lines[place], f.Doc})
	}
}

// spelled gives each attribute as JSON, whatever its layout and the order of its keys.
func spelled(attributes map[string]any) map[string]any {
	texts := map[string]any{}
	for key, value := range attributes {
		text, _ := json.Marshal(value) // It was JSON.
		texts[key] = string(text)
	}
	return texts
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (s *schema) shortName() string { return s.name[strings.LastIndexByte(s.name, '.')+1:] }

func (s *schema) String() string {
	switch s.kind {
	case "union", "array", "map":
		return s.kind + "<" + strings.Join(lists.Map(s.members, (*schema).String), ", ") + ">"
	case "enum":
		return s.shortName() + "{" + strings.Join(s.symbols, ", ") + "}"
	case "fixed":
		return fmt.Sprintf("%s(%d)", s.shortName(), s.size)
	}
	return cmp.Or(s.shortName(), s.kind)
}
