package derive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
)

// replicate makes a job of each replication mapping, which copies every column from one system to the other.
// Either side of a pair is enough to know of both.
func (b *build) replicate() {
	for _, mapping := range b.Replication {
		name := cmp.Or(mapping.Name, string(mapping.From.Tables)+" to "+string(mapping.To.Tables))
		j := b.jobs.named(lineage.ConsumerName{Namespace: "replication", Name: name}, lineage.KindJob)
		for _, t := range slices.Clone(b.names.tables) {
			from, to := t, b.counterpart(t, mapping.From, mapping.To)
			if to == nil {
				from, to = b.counterpart(t, mapping.To, mapping.From), t
			}
			if from == nil || slices.Contains(j.outputs, to) {
				continue
			}
			b.jobs.addOutput(j, to)
			to.supposed = !to.defined && to.isSQL() && len(to.parts) > 1 && !b.schemas[nameKey{to.namespace, to.parts[len(to.parts)-2].key}]
			c := &claim{output: to, inputs: []*table{from}, links: replicaLinks(from, to, mapping.Except), detailed: true}
			for _, l := range c.links {
				c.reads = append(c.reads, l.asRead())
			}
			j.begin(c, impact.Always).basis.Sightings = timeless("configuration", name).Sightings
		}
	}
}

// counterpart gives the table on the other side of a mapping, or nil if t is not on this one.
func (b *build) counterpart(t *table, side, other config.Tables) *table {
	if !t.known || t.hidden || t.dropped || t.namespace != b.namespace(side.Namespace) {
		return nil
	}
	name, ok := side.Tables.Carry(strings.Join(t.keys(), "."), other.Tables)
	if !ok {
		return nil
	}
	wanted := lineage.DatasetName{Namespace: other.Namespace, Name: name}
	for _, spelling := range []string{name, snakeCase(name)} {
		wanted.Name = spelling
		for _, existing := range b.names.byName[keyOf(b.names.parse(wanted, bySQL))] {
			if existing.known {
				return existing
			}
		}
	}
	wanted.Name = name
	found := b.names.named(wanted, bySQL)
	found.known = true
	return found
}

// snakeCase spells a name as Fivetran does in the destination.
func snakeCase(name string) string {
	var snake strings.Builder
	for i, r := range name {
		if i > 0 && r >= 'A' && r <= 'Z' && name[i-1] >= 'a' && name[i-1] <= 'z' {
			snake.WriteByte('_')
		}
		snake.WriteRune(r)
	}
	return snake.String()
}

// respelled finds a column's copy whose name differs only in case and underscores, as tools put them in before capitals and digits.
func respelled(name string, from, to *table) *column {
	if to.findInAnyCase(name) != nil {
		return nil
	}
	plain := strings.ReplaceAll(name, "_", "")
	for _, c := range to.columns {
		if strings.EqualFold(strings.ReplaceAll(c.key, "_", ""), plain) && (!from.complete || from.findInAnyCase(c.key) == nil) {
			return c
		}
	}
	return nil
}

func replicaLinks(from, to *table, except []config.Pattern) []link {
	// The tools' own columns start with an underscore.
	for _, c := range to.columns {
		name := lineage.Part{Text: c.key}
		if !from.complete && !c.dropped && !strings.HasPrefix(c.key, "_") && from.findInAnyCase(c.key) == nil {
			from.column(lineage.Part{Text: from.platform.Columns.Fold(name)}, bySQL)
		}
	}
	var uncopied []string
	var renames []link
	for _, c := range from.columns {
		if config.AnyMatches(except, c.key) || config.AnyMatches(except, from.bareName()+"."+c.key) {
			uncopied = append(uncopied, c.key)
		} else if renamed := respelled(c.key, from, to); renamed != nil {
			uncopied = append(uncopied, c.key)
			renames = append(renames, link{from: from, column: spell(c.part()), to: spell(renamed.part()), uses: lineage.UseOutput})
		}
	}
	return append(copyLinks(from, uncopied), renames...)
}

func (b *build) isReplicated(t *table, publication string) bool {
	return slices.ContainsFunc(b.Replication, func(mapping config.Replication) bool {
		return t.namespace == b.namespace(mapping.From.Namespace) && mapping.From.Tables.Matches(strings.Join(t.keys(), ".")) &&
			(mapping.Publication == "" || strings.EqualFold(mapping.Publication, publication))
	})
}
