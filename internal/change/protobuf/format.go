// Package protobuf compares Protobuf messages: by what the wire survives, and by the columns that they become.
package protobuf

import (
	"path"
	"regexp"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
)

const (
	WireBreak change.Code = "WIRE_INCOMPATIBLE"
	WireRisk  change.Code = "WIRE_RISK"
)

type message = protoreflect.MessageDescriptor

var language = registry.Language[record]{
	Incompatible: WireBreak,
	Unregistered: "on the wire",
	Parse:        parse,
	Faults: func(before, after record, registered bool) (backward, forward []registry.Fault) {
		w := compareWire(before.message, after.message, registered)
		return w.backward, w.forward
	},
	Changes: func(before, after record) []change.Change {
		notes := []string{"The wire goes by the field's number. SQL, JSON and generated code go by its name."}
		changes := nested.Differ{Retyped: retyped, RenameNotes: notes}.Changes(before.Field, after.Field)
		for _, risk := range compareWire(before.message, after.message, false).risks {
			changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: WireRisk, Column: risk.Path, To: risk.Detail, File: after.File, Line: after.Line})
		}
		return changes
	},
}

var Format = change.Format{
	Name:       "Protobuf files",
	Kind:       "protobuf",
	Extensions: []string{".proto", ".binpb", ".pb", ".desc", ".protoset"},
	Deep:       true,
	Detect:     detect,
	Needs:      needs,
	Compare:    language.Compare,
	Describe:   language.Describe,
	Codes: map[change.Code]change.Rule{
		WireBreak: {Purpose: "One version of a Protobuf message misreads the other's bytes, or fails its compatibility mode.", Message: "{name} fails {to}.",
			AlwaysBreaks: true, Consequence: "whose messages it may be unable to decode",
			Advice: "Leave each number its type and its field. Add a field with a new number, and reserve the old one."},
		WireRisk: {Purpose: "A Protobuf change that the wire survives only with care, such as a number that is freed and not reserved.", Message: "In {name}, {to}.",
			AlwaysNeedsReview: true, Consequence: "whose encoding is less sure", Advice: "Reserve each number that is given up, and check every producer."},
	},
}

const comments = `(?:\s|//.*|/\*(?s:.*?)\*/)*`

var (
	firstStatement = regexp.MustCompile(`^` + comments + `(?:(?:syntax|edition)\s*=\s*["']|package\s+[\w.]+\s*;|import\s+["']|message\s+\w+\s*\{)`)
	setInJSON      = regexp.MustCompile(`^\s*\{\s*"file"\s*:\s*\[\s*\{\s*"name"\s*:\s*"[^"]*\.proto"`)
	imports        = regexp.MustCompile(`\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)["']`)
)

func detect(f change.File) bool {
	if entry, found := registry.EntryIn(f); found {
		return entry.SchemaType == "PROTOBUF"
	}
	return path.Ext(f.Name) == ".proto" || firstStatement.MatchString(f.Content) || isSet(f)
}

func isSet(f change.File) bool {
	return decode.IsDescriptorSet(f.Head(1024)) || setInJSON.MatchString(f.Content)
}

// needs tries each folder above a file, since nothing says which is the root of its imports.
func needs(f change.File, offer func(string) bool) {
	for _, match := range imports.FindAllStringSubmatch(f.Content, -1) {
		_ = slices.ContainsFunc(registry.Around(f.Name, match[1]), offer)
	}
}
