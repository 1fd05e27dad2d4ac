// Package iceberg compares the metadata of Apache Iceberg tables, whose columns go by their ids.
package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const NotAllowed change.Code = "PROMOTION_NOT_ALLOWED"

var Format = change.Format{
	Name:        "Iceberg tables",
	Kind:        "iceberg",
	Extensions:  []string{".metadata.json"},
	Subfolder:   "metadata",
	AmongOthers: true,
	NamesItself: true,
	Detect: func(f change.File) bool {
		return jsonstream.HasKeys([]byte(f.Content), "location", "last-column-id") || jsonstream.HasKeys([]byte(f.Content), "format-version", "location")
	},
	Compare:  change.Comparing(read, compare),
	Describe: describe,
	Codes: map[change.Code]change.Rule{
		NotAllowed: {Purpose: "An Iceberg column gets a type as which its stored files cannot be read.", AlwaysBreaks: true, Upgrade: change.Together,
			Message: "{name} changes from {from} to {to}, which Iceberg does not allow.", Consequence: "whose stored files no longer fit its type",
			Advice: "Add a column of the new type, and fill it."},
	},
}

// harmless are the parts that only say where the data is and how it is written, or that are compared by their meaning.
const harmless fields.List = `format-version table-uuid last-updated-ms last-column-id last-partition-id last-sequence-number next-row-id
	schema schemas current-schema-id partition-spec partition-specs default-spec-id sort-orders default-sort-order-id
	snapshots current-snapshot-id snapshot-log metadata-log refs statistics partition-statistics properties`

var harmlessProperty = regexp.MustCompile(`^(comment|owner|created-at|format-version|schema\.name-mapping\.default|(commit|read|write\.(parquet|orc|avro|metadata|distribution-mode|target-file-size-bytes))(\..*)?)$`)

func compare(base, head []*metadata, options change.Options) (set change.Set) {
	before, after := base[len(base)-1], head[len(head)-1]
	changes := slices.Concat(tableChanges(before, after), keyChanges(before.current, after.current), partitionChanges(before, after))
	// The ids of another table mean nothing to this one.
	if before.UUID != after.UUID && before.UUID != "" && after.UUID != "" {
		changes = append(tableChanges(before, after), change.Change{Kind: change.DataRestated, To: "it is another table, with another uuid"})
		for _, m := range []*metadata{before, after} {
			m.current.root.Paths(func(_ string, f *nested.Field) { f.Key = f.Name })
		}
	}
	retyped := func(old, now *nested.Field) []change.Change { return promotion(old, now, after.FormatVersion) }
	name := before.name()
	if options.Dataset != "" {
		name = lineage.DatasetName{Name: options.Dataset}
	}
	differ := nested.Differ{Retyped: retyped, Ordered: true, RenameNotes: []string{"It keeps its id, and so its data. SQL goes by its name."}}
	for _, c := range append(differ.Changes(before.current.root, after.current.root), changes...) {
		c.Namespace, c.Dataset, c.File, c.Line = name.Namespace, name.Name, after.file, max(c.Line, 1)
		set.Changes = append(set.Changes, c)
	}
	return set
}

var decimal = regexp.MustCompile(`^decimal\((\d+),(\d+)\)$`)

func promotion(old, now *nested.Field, version int) []change.Change {
	allowed := slices.Contains([]string{"int long", "float double"}, old.Type+" "+now.Type) ||
		version >= 3 && (old.Type == "unknown" || old.Type == "date" && (now.Type == "timestamp" || now.Type == "timestamp_ns"))
	if was, is := decimal.FindStringSubmatch(old.Type), decimal.FindStringSubmatch(now.Type); was != nil && is != nil {
		code, _ := change.CompareTypes(old.Type, now.Type, "")
		allowed = was[2] == is[2] && code == change.TypeWidened
	}
	switch {
	case old.Type == now.Type:
		return nil
	case allowed:
		return nested.Retyped(change.TypeWidened, old.String(), now.String())
	}
	return nested.Retyped(NotAllowed, old.String(), now.String())
}

func tableChanges(before, after *metadata) (changes []change.Change) {
	if after.FormatVersion > before.FormatVersion {
		changes = append(changes, change.Change{Kind: change.PromiseChanged, Code: change.ProtocolUpgraded, To: fmt.Sprintf("version %d of Iceberg", after.FormatVersion)})
	}
	rest := func(m *metadata) map[string]any {
		all := maps.Clone(m.all)
		for key, value := range m.Properties {
			if !harmlessProperty.MatchString(key) {
				all["property "+key] = value
			}
		}
		return all
	}
	left := slices.DeleteFunc(fields.Compare(rest(before), rest(after)), func(d fields.Difference) bool { return harmless.Has(d.Path) })
	return append(changes, fields.NotCompared("", left)...)
}

// keyChanges takes a key on fewer of the same columns to imply the old one.
func keyChanges(before, after *schema) []change.Change {
	if len(before.Identifiers) == 0 || len(after.Identifiers) > 0 && lists.Subset(after.Identifiers, before.Identifiers) {
		return nil
	}
	return []change.Change{{Kind: change.GrainChanged, Code: change.KeyDropped,
		From: strings.Join(before.names(before.Identifiers), ", "), To: strings.Join(after.names(after.Identifiers), ", ")}}
}

func partitionChanges(before, after *metadata) []change.Change {
	// A renamed column has its new name on both sides.
	names := before.current.paths()
	maps.Copy(names, after.current.paths())
	spell := func(m *metadata) string {
		var parts []string
		for _, f := range m.Spec {
			if sources := lists.Map(append(lists.Present(f.SourceID), f.SourceIDs...), func(id int) string { return names[strconv.Itoa(id)] }); f.Transform != "void" {
				parts = append(parts, f.Transform+"("+strings.Join(sources, ", ")+")")
			}
		}
		return cmp.Or(strings.Join(lists.Distinct(parts), ", "), "none")
	}
	if spell(before) == spell(after) {
		return nil
	}
	return []change.Change{{Kind: change.PromiseChanged, Code: change.PartitioningChanged, From: spell(before), To: spell(after),
		Notes: []string{"Stored files keep the old partitions until they are rewritten."}}}
}

// describe gives each table's schemas, each from the first time at which a snapshot or a file shows it.
func describe(_ context.Context, files []change.File, options change.Options) (schemas []change.Schema, err error) {
	all, err := read(files)
	tables := lists.GroupBy(all, (*metadata).name)
	if len(tables) > 1 && options.Dataset != "" {
		return nil, fmt.Errorf("--dataset names one table, and these files are of %d", len(tables))
	}
	for _, m := range all {
		if versions := tables[m.name()]; m == versions[len(versions)-1] {
			schemas = append(schemas, history(versions, options)...)
		}
	}
	return schemas, err
}

func history(versions []*metadata, options change.Options) (schemas []change.Schema) {
	latest := versions[len(versions)-1]
	known := map[int64]*schema{}
	for _, m := range versions {
		for _, snapshot := range m.Snapshots {
			if i := slices.IndexFunc(m.Schemas, func(s schema) bool { return snapshot.SchemaID != nil && s.ID == *snapshot.SchemaID }); i >= 0 {
				known[snapshot.At] = &m.Schemas[i]
			}
		}
	}
	for _, m := range versions {
		known[m.Updated] = m.current
	}
	add := func(s *schema, at int64) {
		d := lineage.Dataset{DatasetName: latest.name(), Complete: true, Columns: s.root.Columns(), Description: latest.Properties["comment"]}
		if options.Dataset != "" {
			d.Aliases, d.DatasetName = []lineage.DatasetName{d.DatasetName}, lineage.DatasetName{Namespace: options.Namespace, Name: options.Dataset}
		}
		if len(s.Identifiers) > 0 {
			d.Keys = [][]string{s.names(s.Identifiers)}
		}
		schemas = append(schemas, change.Schema{Dataset: d})
		if at > 0 {
			schemas[len(schemas)-1].At = time.UnixMilli(at).UTC()
		}
	}
	var previous *schema
	for _, at := range slices.Sorted(maps.Keys(known)) {
		s := known[at]
		// Nothing dates a schema that was replaced before any write, so it goes just before the next.
		for i, skipped := range latest.Schemas {
			if at > 0 && skipped.ID < s.ID && (previous == nil || skipped.ID > previous.ID) &&
				!slices.ContainsFunc(slices.Collect(maps.Values(known)), func(other *schema) bool { return other.ID == skipped.ID }) {
				add(&latest.Schemas[i], at-int64(s.ID-skipped.ID))
			}
		}
		if previous == nil || s.ID != previous.ID || at == latest.Updated {
			add(s, at)
		}
		previous = s
	}
	return schemas
}
