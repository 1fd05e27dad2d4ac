// Package avro compares Avro schemas: field by field, and by the compatibility modes of Confluent's Schema Registry.
package avro

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	Incompatible       change.Code = "AVRO_INCOMPATIBLE"
	LogicalTypeChanged change.Code = "LOGICAL_TYPE_CHANGED"
)

var language = registry.Language[*schema]{
	Incompatible: Incompatible,
	Parse:        parse,
	Faults: func(before, after *schema, _ bool) (backward, forward []fault) {
		return resolver{}.faults(after, before, ""), resolver{}.faults(before, after, "")
	},
	Changes: func(before, after *schema) []change.Change {
		return lists.Map(differ{}.changes(before, after, ""), func(c change.Change) change.Change {
			c.Line = after.lineOf(c.Column)
			return c
		})
	},
}

var Format = change.Format{
	Name:       "Avro schemas",
	Kind:       "avro",
	Extensions: []string{".avsc", ".json"},
	Detect:     detect,
	Needs:      needs,
	Compare:    language.Compare,
	Describe:   language.Describe,
	Codes: map[change.Code]change.Rule{
		Incompatible: {Purpose: "An Avro schema fails its compatibility mode.", Message: "{name} fails {to}.", AlwaysBreaks: true,
			Consequence: "whose records it may be unable to decode",
			Advice:      "Give each new field a default and keep the old types, or publish to a new subject."},
		LogicalTypeChanged: {Purpose: "An Avro logical type changes, which a registry does not check.", AlwaysNeedsReview: true, ChangesValues: true,
			Message: "{name} changes its logical type from {from} to {to}. A registry accepts that, and the same bytes then mean something else."},
	},
}

// anyType matches what may be a schema, and so does only for a file that was given to a review.
var anyType = regexp.MustCompile(`^[\s\[]*("\w+"|\{[\s\S]*"type"\s*:)`)

func detect(f change.File) bool {
	if entry, found := registry.EntryIn(f); found {
		return entry.SchemaType == "AVRO"
	}
	return path.Ext(f.Name) == ".avsc" || jsonstream.HasKeys([]byte(f.Content), "type", "name", "fields") ||
		jsonstream.HasKeys([]byte(f.Content), "type", "name", "symbols") || f.Name != "" && anyType.MatchString(f.Content)
}

// needs looks for each type that a file uses and does not define in a file of that type's name.
func needs(f change.File, offer func(string) bool) {
	for _, match := range typeName.FindAllStringSubmatch(f.Content, -1) {
		full, short := match[1], match[2]
		if regexp.MustCompile(`"name"\s*:\s*"([\w.]+\.)?` + short + `"`).MatchString(f.Content) {
			continue
		}
		_ = slices.ContainsFunc([]string{full, short, strings.ToLower(short)}, func(name string) bool { return offer(path.Join(path.Dir(f.Name), name+".avsc")) })
	}
}

// typeName matches a string that looks like the name of a record, an enum or a fixed.
var typeName = regexp.MustCompile(`"((?:\w+\.)*([A-Z]\w*))"`)
