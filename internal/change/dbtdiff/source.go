package dbtdiff

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
)

// Macros is what a manifest says of its macros, and of who calls them.
type Macros struct {
	Nodes, Macros map[string]struct {
		Package   string `json:"package_name"`
		SQL       string `json:"macro_sql"`
		DependsOn struct {
			Macros []string
		} `json:"depends_on"`
	}
}

// ReadMacros reads those of a manifest, when they are first asked for.
func ReadMacros(manifest string) func() Macros {
	return sync.OnceValue(func() (m Macros) {
		// The manifest is known to be JSON, and an entry of another shape is passed over without harm to the rest.
		_ = json.NewDecoder(strings.NewReader(manifest)).Decode(&m)
		return m
	})
}

// source stands for all that a model is compiled from: its file, and the ephemeral models and macros that go into it.
// The macros of dbt and its adapter are left out, or a new release of dbt would change every model.
func (b *build) source(model *artifact.Node) string {
	var parts, calls []string
	macros := b.Macros()
	for nodes := []*artifact.Node{model}; len(parts) < len(nodes); {
		node := nodes[len(parts)]
		parts, calls = append(parts, node.FileChecksum()), append(calls, macros.Nodes[node.ID].DependsOn.Macros...)
		for _, id := range node.DependsOn.Nodes {
			if parent := b.Manifest.Node(id); parent != nil && parent.Ephemeral() && !slices.Contains(nodes, parent) {
				nodes = append(nodes, parent)
			}
		}
	}
	for seen := map[string]bool{}; len(calls) > 0; calls = calls[1:] {
		macro, known := macros.Macros[calls[0]]
		if known && !seen[calls[0]] && macro.Package != "dbt" && macro.Package != "dbt_"+b.Manifest.Metadata.Adapter {
			seen[calls[0]], parts, calls = true, append(parts, macro.SQL), append(calls, macro.DependsOn.Macros...)
		}
	}
	slices.Sort(parts)
	return change.Digest(parts...)
}
