package openlineage

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
)

// Formats gives the one format of event files: JSON values in any layout.
func Formats() []source.Format {
	return []source.Format{{Kind: Kind, Detect: Detect, Read: Read}}
}

// Detect reports whether a file that starts with head holds events.
func Detect(head []byte, _ source.Options) bool {
	for _, keys := range jsonstream.Keys(head) {
		has := func(key string) bool {
			return slices.ContainsFunc(keys, func(other string) bool { return strings.EqualFold(key, other) })
		}
		subject := has("job") || has("run") || has("dataset") || has("inputs") || has("outputs")
		// A large event may reach past the head before it gives its time.
		if subject && (has("eventTime") || has("eventType") || bytes.Contains(head, []byte(`"_schemaURL"`))) {
			return true
		}
		if has("events") && bytes.Contains(head, []byte(`"eventTime"`)) && bytes.Contains(head, []byte(`"producer"`)) {
			return true
		}
	}
	return false
}

// Read reads a file of events, or of saved pages of Marquez's events API.
func Read(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	warned := map[string]bool{}
	read := func(line int, event []byte) error {
		p := parser{zone: options.TimeZone}
		facts, err := p.parse(event)
		if err != nil {
			sink.Reject(line, err)
			return nil
		}
		for _, key := range p.unread {
			if !warned[key] {
				warned[key] = true
				sink.Warn(fmt.Sprintf("a facet %q does not follow its schema and was left out, first in the event on line %d", key, line))
			}
		}
		return sink.Add(facts...)
	}
	return jsonstream.Each(ctx, file.Body, sink, func(value jsonstream.Value) error {
		page := slices.IndexFunc(value.Members, func(member jsonstream.Member) bool {
			return string(member.Key) == "events" && member.Value[0] == '['
		})
		if page < 0 || jsonstream.Get(value.Data, "eventTime") != nil {
			return read(value.Line, value.Data)
		}
		for event := range jsonstream.Elements(value.Members[page].Value) {
			if err := read(value.Line, event); err != nil {
				return err
			}
		}
		return nil
	})
}
