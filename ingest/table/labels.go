package table

import (
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// Labels are the keys and values that make up a statement's tag.
type Labels map[string]string

// Set keeps a label that has a value.
func (l Labels) Set(key, value string) {
	if key != "" && value != "" {
		l[key] = value
	}
}

// Read takes labels from a JSON object, or from an array of keys and values.
func (l Labels) Read(value []byte) {
	for _, member := range jsonstream.ObjectOf(value) {
		l.Set(string(member.Key), jsonstream.String(member.Value))
	}
	for pair := range jsonstream.Elements(value) {
		l.Set(jsonstream.String(pair, "key"), jsonstream.String(pair, "value"))
	}
}

// Tag gives the labels as one JSON object with sorted keys, or nothing if there are none.
func (l Labels) Tag() string {
	if len(l) == 0 {
		return ""
	}
	tag, _ := json.Marshal(l) // Strings always encode.
	return string(tag)
}
