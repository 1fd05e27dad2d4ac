// Package jsonschema compares JSON Schemas: by which documents each accepts, as Confluent's registry does, and property by property.
package jsonschema

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

const Incompatible change.Code = "JSON_SCHEMA_INCOMPATIBLE"

var language = registry.Language[record]{
	Incompatible: Incompatible,
	Parse:        parse,
	Faults: func(before, after record, _ bool) (backward, forward []registry.Fault) {
		return findFaults(after.node, before.node, false), findFaults(before.node, after.node, false)
	},
	Changes: func(before, after record) []change.Change {
		changes := nested.Differ{Retyped: retyped}.Changes(before.Field, after.Field)
		titles := fields.Compare(map[string]any{"title": before.title}, map[string]any{"title": after.title})
		return append(changes, fields.NotCompared("", titles)...)
	},
}

var Format = change.Format{
	Name:       "JSON Schemas",
	Kind:       "json-schema",
	Extensions: []string{".json"},
	Detect:     detect,
	Needs:      needs,
	Compare:    language.Compare,
	Describe:   language.Describe,
	Codes: map[change.Code]change.Rule{
		Incompatible: {Purpose: "A JSON Schema fails its compatibility mode.", Message: "{name} fails {to}.", AlwaysBreaks: true,
			Consequence: "whose documents it may refuse",
			Advice:      "Under BACKWARD, only a closed model can gain a property, and only an open one can lose one. Keep to that, or publish to a new subject."},
	},
}

// marks are the keys that only a JSON Schema has. Those of hints are enough in a review, where it is known to be some schema.
var (
	marks = strings.Fields("$schema $ref $defs definitions additionalProperties oneOf anyOf allOf")
	hints = strings.Fields("$id properties required enum const format pattern minimum maximum minLength maxLength title")
)

func detect(f change.File) bool {
	if entry, found := registry.EntryIn(f); found {
		return entry.SchemaType == "JSON"
	}
	keys := jsonstream.Keys([]byte(f.Content))
	if len(keys) != 1 || path.Ext(f.Name) == ".avsc" || slices.Contains(keys[0], "fields") || slices.Contains(keys[0], "symbols") {
		return false
	}
	return slices.ContainsFunc(keys[0], lists.In(marks)) || f.Name != "" && slices.ContainsFunc(keys[0], lists.In(hints)) ||
		slices.Contains(keys[0], "type") && ownType.MatchString(f.Content) && (f.Name != "" || slices.Contains(keys[0], "properties"))
}

var ownType = regexp.MustCompile(`"type"\s*:\s*"(object|integer|number)"`)

var localRef = regexp.MustCompile(`"\$ref"\s*:\s*"([^"#:]+)["#]`)

func needs(f change.File, offer func(string) bool) {
	for _, match := range localRef.FindAllStringSubmatch(f.Content, -1) {
		offer(path.Join(path.Dir(f.Name), match[1]))
	}
}
