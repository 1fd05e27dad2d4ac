package derive

import (
	"strings"

	"github.com/downwind-data/downwind/impact"
)

// linkWildcards makes whoever reads a BigQuery wildcard table a possible reader of each other table that it matches.
// A filter on the suffix may leave any of them out.
func (b *build) linkWildcards() {
	datasetOf := func(t *table) nameKey { return keyOf(t.namespace, t.parts[:len(t.parts)-1]) }
	wildcards := map[nameKey][]*table{}
	for _, t := range b.names.tables {
		if t.known && t.isSharded() {
			wildcards[datasetOf(t)] = append(wildcards[datasetOf(t)], t)
		}
	}
	for _, t := range b.names.tables {
		if len(wildcards) == 0 || !t.known || t.view || t.hidden || t.dropped || t.platform.Dialect != "bigquery" {
			continue
		}
		for _, wildcard := range wildcards[datasetOf(t)] {
			if wildcard != t && strings.HasPrefix(t.bareName(), strings.TrimSuffix(wildcard.bareName(), "*")) {
				links, basis := copyLinks(t, nil), timeless("wildcard", wildcard.name())
				for i := range links {
					links[i].flags |= impact.Possible
				}
				basis.Upkeep = true
				b.links.addLineage(wildcard, links, basis)
			}
		}
	}
}
