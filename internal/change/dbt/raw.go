package dbt

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/lists"
)

type object = map[string]any

// raw is a manifest with every field, whether or not Downwind knows it. Its resources are decoded when they are asked for.
type raw struct {
	resources map[string]json.RawMessage
	macros    map[string]macro
	// others are the sections that hold no resources.
	others object
}

var resourceSections = []string{"nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "unit_tests", "functions"}

func readRaw(manifest string) (*raw, error) {
	// Python writes NaN, which is not JSON.
	standard, err := jsonstream.Check([]byte(manifest))
	if err != nil {
		return nil, err
	}
	var sections map[string]json.RawMessage
	if err := json.Unmarshal(standard, &sections); err != nil {
		return nil, err
	}
	r := &raw{resources: map[string]json.RawMessage{}, others: object{}}
	for _, name := range slices.Sorted(maps.Keys(sections)) {
		var err error
		text := sections[name]
		switch {
		case string(text) == "null":
		case slices.Contains(resourceSections, name):
			err = json.Unmarshal(text, &r.resources)
		case name == "macros":
			err = json.Unmarshal(text, &r.macros)
		case !fields.Listed(HarmlessSections, fields.Path{name}):
			r.others[name] = decode(text)
		}
		if err != nil {
			return nil, fmt.Errorf("its %s cannot be read: %w", name, err)
		}
	}
	return r, nil
}

func decode(text json.RawMessage) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // It has been read as JSON.
	return value
}

// fields gives all of a node's, in a copy of the caller's own.
func (r *raw) fields(node *artifact.Node) object {
	all, _ := decode(r.resources[node.ID]).(object)
	return lists.Put(all, "resource_type", any(node.Type))
}

// get follows keys, and gives nil where there is nothing.
func get(value any, keys ...string) any {
	for _, key := range keys {
		within, _ := value.(object)
		value = within[key]
	}
	return value
}
