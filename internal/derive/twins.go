package derive

import (
	"slices"
	"strings"
)

// findTwins pairs the names that may be one dataset: one that lacks its first parts, two that differ only
// by case, or one name under two spellings of a warehouse.
func (b *build) findTwins() {
	family := func(t *table, parts []identifier) nameKey {
		if t.platform.Dialect == "ansi" || t.platform.Dialect == "" {
			return keyOf(strings.Replace(t.platform.Scheme, "sqlserver", "mssql", 1), parts)
		}
		return keyOf(t.platform.Dialect, parts)
	}
	byName := map[nameKey][]*table{}
	var candidates []*table
	for _, t := range b.names.tables {
		if t.dataset != nil && !t.dropped && (t.isSQL() || t.platform.Scheme == "kafka") {
			byName[family(t, t.parts)] = append(byName[family(t, t.parts)], t)
			candidates = append(candidates, t)
		}
	}
	for _, t := range candidates {
		for skipped := range t.parts {
			for _, other := range byName[family(t, t.parts[skipped:])] {
				if (skipped > 0 || other.id > t.id) && b.mayBeTwins(t, other) {
					pair(t, other)
				}
			}
		}
	}
	b.findLooseTwins()
}

func pair(t, other *table) {
	if !slices.Contains(t.dataset.Twins, other.dataset) {
		t.dataset.Twins, other.dataset.Twins = append(t.dataset.Twins, other.dataset), append(other.dataset.Twins, t.dataset)
	}
}

// findLooseTwins pairs a table behind an ODBC name with any that its name fits, and the supposed copy that only a
// replication mapping speaks of with a real table of its name in another schema.
func (b *build) findLooseTwins() {
	// A name in a namespace of no known platform is not cut into parts.
	partsOf := func(t *table) []string { return strings.Split(strings.ToLower(strings.Join(t.keys(), ".")), ".") }
	loose := map[string][]*table{}
	for _, t := range b.names.tables {
		if t.dataset != nil && (t.platform.Scheme == "odbc" || t.supposed) {
			parts := partsOf(t)
			loose[parts[len(parts)-1]] = append(loose[parts[len(parts)-1]], t)
		}
	}
	for _, other := range b.names.tables {
		if len(loose) == 0 || other.dataset == nil || other.dropped || !other.isSQL() || other.platform.Scheme == "odbc" {
			continue
		}
		for _, t := range loose[strings.ToLower(other.bareName())] {
			mine, theirs := partsOf(t), partsOf(other)
			n := min(len(mine), len(theirs))
			fits := slices.Equal(mine[len(mine)-n:], theirs[len(theirs)-n:])
			// A table that nothing is seen to make is likely a copy.
			copied := t.namespace == other.namespace && other.defined && !b.links.fed[other]
			if t.supposed && copied || !t.supposed && fits {
				pair(t, other)
			}
		}
	}
}

func (b *build) mayBeTwins(t, other *table) bool {
	if t.namespace == other.namespace {
		guessed := func(part identifier) bool { return !part.exact }
		return len(t.parts) != len(other.parts) || slices.ContainsFunc(t.parts, guessed) || slices.ContainsFunc(other.parts, guessed)
	}
	// Two warehouses that a person has named, in the configuration or to ingest their logs, are two.
	named := func(namespace string) bool {
		_, configured := b.warehouses[namespace]
		return configured || b.names.logged[namespace]
	}
	return !named(t.namespace) || !named(other.namespace)
}
