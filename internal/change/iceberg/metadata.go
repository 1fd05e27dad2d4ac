package iceberg

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// metadata is one metadata.json, of any version of the format.
type metadata struct {
	FormatVersion   int      `json:"format-version"`
	UUID            string   `json:"table-uuid"`
	Location        string   `json:"location"`
	Updated         int64    `json:"last-updated-ms"`
	CurrentSchemaID int      `json:"current-schema-id"`
	Schemas         []schema `json:"schemas"`
	DefaultSpecID   int      `json:"default-spec-id"`
	Specs           []struct {
		ID     int              `json:"spec-id"`
		Fields []partitionField `json:"fields"`
	} `json:"partition-specs"`
	Snapshots []struct {
		SchemaID *int  `json:"schema-id"`
		At       int64 `json:"timestamp-ms"`
	} `json:"snapshots"`
	Properties map[string]string `json:"properties"`
	// The first version may have only these two.
	Schema *schema          `json:"schema"`
	Spec   []partitionField `json:"partition-spec"`

	file    string
	current *schema
	// all is the whole document, for what is not read above.
	all map[string]any
}

type schema struct {
	ID          int              `json:"schema-id"`
	Identifiers []int            `json:"identifier-field-ids"`
	Fields      []map[string]any `json:"fields"`

	root *nested.Field
}

type partitionField struct {
	SourceID  int    `json:"source-id"`
	SourceIDs []int  `json:"source-ids"`
	Transform string `json:"transform"`
}

// read gives the files in order of time.
func read(files []change.File) (all []*metadata, err error) {
	for _, f := range files {
		m, err := parse(f)
		if err != nil {
			return nil, fmt.Errorf("%s: not an Iceberg table's metadata: %w", f.Name, err)
		}
		all = append(all, m)
	}
	slices.SortStableFunc(all, func(a, b *metadata) int { return cmp.Compare(a.Updated, b.Updated) })
	return all, nil
}

func parse(f change.File) (*metadata, error) {
	m := &metadata{file: f.Name}
	lines, err := fields.Lines(f.Content)
	if err == nil {
		err = cmp.Or(jsonstream.Unmarshal([]byte(f.Content), m), jsonstream.Unmarshal([]byte(f.Content), &m.all))
	}
	if err != nil {
		return nil, err
	}
	place := func(i int) string { return "/schemas/" + strconv.Itoa(i) }
	if len(m.Schemas) == 0 && m.Schema != nil {
		m.Schemas, m.CurrentSchemaID, place = []schema{*m.Schema}, m.Schema.ID, func(int) string { return "/schema" }
	}
	for i := range m.Schemas {
		s, r := &m.Schemas[i], &reader{file: f.Name, lines: lines}
		s.root = r.typed(&nested.Field{}, map[string]any{"type": "struct", "fields": lists.Map(s.Fields, func(f map[string]any) any { return f })}, place(i))
		if r.fault != nil {
			return nil, r.fault
		} else if s.ID == m.CurrentSchemaID {
			m.current = s
		}
	}
	if m.current == nil {
		return nil, fmt.Errorf("it has no schema with the current id, %d", m.CurrentSchemaID)
	}
	for _, spec := range m.Specs {
		if spec.ID == m.DefaultSpecID {
			m.Spec = spec.Fields
		}
	}
	return m, nil
}

type reader struct {
	file  string
	lines map[jsontext.Pointer]int
	fault error
}

func (r *reader) typed(f *nested.Field, value any, at string) *nested.Field {
	object, _ := value.(map[string]any)
	part := func(name string) *nested.Field {
		return r.typed(&nested.Field{Key: idOf(object[name+"-id"]), Required: object[name+"-required"] == true}, object[name], at+"/"+name)
	}
	switch name, _ := value.(string); {
	case name != "":
		f.Type = strings.ReplaceAll(name, " ", "")
	case object["type"] == "list":
		f.Type, f.Inner = "array", &nested.Struct{Fields: []*nested.Field{part("element")}}
	case object["type"] == "map":
		f.Type, f.Inner = "map", &nested.Struct{Fields: []*nested.Field{part("key"), part("value")}}
	case object["type"] == "struct":
		f.Type, f.Inner = "struct", &nested.Struct{}
		listed, _ := object["fields"].([]any)
		for i, item := range listed {
			f.Inner.Fields = append(f.Inner.Fields, r.field(item, at+"/fields/"+strconv.Itoa(i)))
		}
	default:
		r.fault = cmp.Or(r.fault, fmt.Errorf("%s is no type", at))
	}
	return f
}

func (r *reader) field(item any, at string) *nested.Field {
	object, _ := item.(map[string]any)
	f := &nested.Field{Key: idOf(object["id"]), Name: fields.Text(object["name"]), Doc: fields.Text(object["doc"]), Required: object["required"] == true,
		Default: fields.Text(object["initial-default"]), Other: maps.Clone(object), File: r.file, Line: r.lines[jsontext.Pointer(at)]}
	if f.Key == "" || f.Name == "" {
		r.fault = cmp.Or(r.fault, fmt.Errorf("the field on line %d lacks its id or its name", f.Line))
	}
	for key := range strings.FieldsSeq("id name doc required type initial-default") {
		delete(f.Other, key)
	}
	return r.typed(f, object["type"], at+"/type")
}

func idOf(value any) string {
	if id, isNumber := value.(float64); isNumber {
		return strconv.Itoa(int(id))
	}
	return ""
}

// paths names each field by its id.
func (s *schema) paths() map[string]string {
	paths := map[string]string{}
	s.root.Paths(func(path string, f *nested.Field) { paths[f.Key] = path })
	return paths
}

func (s *schema) names(ids []int) []string {
	paths := s.paths()
	return lists.Map(ids, func(id int) string { return paths[strconv.Itoa(id)] })
}

// name is that of its folder, as OpenLineage has it.
func (m *metadata) name() lineage.DatasetName {
	scheme, rest, hasHost := strings.Cut(strings.TrimRight(m.Location, "/"), "://")
	if host, path, _ := strings.Cut(rest, "/"); hasHost && scheme != "file" {
		return lineage.DatasetName{Namespace: scheme + "://" + host, Name: cmp.Or(path, "/")}
	}
	return lineage.DatasetName{Namespace: "file", Name: path.Clean("/" + strings.TrimPrefix(m.Location, "file:"))}
}
