// Package registry has what Avro, Protobuf and JSON Schema share: versions, references between files, and the compatibility
// modes of Confluent's Schema Registry. Each of the three supplies a Language.
package registry

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lists"
)

// Entry is one version of a subject, as a registry's API gives it.
type Entry struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
	// SchemaType is empty for Avro.
	SchemaType string      `json:"schemaType,omitempty"`
	Schema     string      `json:"schema"`
	References []Reference `json:"references,omitempty"`
}

// Reference names the entry behind an import, a $ref or a type's name.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// EntryIn gives the entry that a file holds, or none if it is a bare schema.
func EntryIn(f change.File) (entry Entry, found bool) {
	if !f.IsJSON() || json.Unmarshal([]byte(f.Content), &entry) != nil || entry.Schema == "" {
		return Entry{}, false
	}
	entry.SchemaType = cmp.Or(entry.SchemaType, "AVRO")
	return entry, true
}

// Subject is what the store keeps of one, as JSON among the properties of its topic.
type Subject struct {
	Mode string `json:"mode"`
	// Entries are its own versions, and all that those refer to.
	Entries []Entry `json:"entries"`
}

// Files gives the entries as the base of a review.
func (s Subject) Files() []change.File {
	return lists.Map(s.Entries, func(e Entry) change.File {
		text, _ := json.Marshal(e) // It has only strings and numbers.
		return change.File{Name: fmt.Sprintf("version %d of %s", e.Version, e.Subject), Content: string(text)}
	})
}

// topicSubject matches the subject of a topic's keys or values, in any context.
var topicSubject = regexp.MustCompile(`^(?::[^:]*:)?(.+)-(?:value|key)$`)

// Topic gives the topic that a subject is named after, or "".
func Topic(subject string) string {
	if match := topicSubject.FindStringSubmatch(subject); match != nil {
		return match[1]
	}
	return ""
}

// Modes start with the default.
var Modes = []string{"BACKWARD", "BACKWARD_TRANSITIVE", "FORWARD", "FORWARD_TRANSITIVE", "FULL", "FULL_TRANSITIVE", "NONE"}

func parseMode(text string) (string, error) {
	mode := strings.ToUpper(strings.ReplaceAll(text, "-", "_"))
	if mode != "" && !slices.Contains(Modes, mode) {
		return "", fmt.Errorf("%q is no compatibility mode: use one of %s", text, strings.Join(Modes, ", "))
	}
	return mode, nil
}
