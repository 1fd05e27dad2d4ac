package dbt

import (
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/lists"
)

// This file compares the resources that are no relation.

// elementPrefixes start the names of a semantic model's columns, as ingest gives them.
var elementPrefixes = map[string]string{"entities": "entity_", "dimensions": "dimension_", "measures": "measure_"}

// compareResource is given no after for a resource that is removed.
func (c *comparison) compareResource(before, after *artifact.Node) {
	switch semantic := before.Type == artifact.TypeMetric || before.Type == artifact.TypeSemanticModel; {
	case fields.Listed(HarmlessTypes, fields.Path{before.Type}), before.Type == artifact.TypeOperation:
	case semantic && after == nil:
		c.addSemantic(before, before, change.Change{Kind: change.DatasetRemoved})
	case semantic:
		c.compareSemantic(before, after)
	case after == nil:
		c.notUnderstood(fileOf(before), "", "%s is removed, and who uses it is not known.", before.ID)
	default:
		// The order of a function's arguments is in no path, and its code may call macros.
		left := slices.Concat(c.leftOver(before, after, "compiled_code"), fields.Compare(c.base.signature(before), c.head.signature(after)))
		if left != nil {
			c.notUnderstood(fileOf(after), fields.Digest(left), "%s changes, and who uses it is not known: %s.", before.ID, fields.Sentence(left))
		}
	}
}

func (b *build) signature(node *artifact.Node) object {
	arguments, _ := b.raw.fields(node)["arguments"].([]any)
	names := lists.Map(arguments, func(argument any) any { return get(argument, "name") })
	return object{"arguments": names, "compiled_code": strings.Join(strings.Fields(b.inBaseNames(node, node.CompiledCode)), " ")}
}

func (c *comparison) addSemantic(before, after *artifact.Node, one change.Change) {
	one.Dataset, one.Node, one.File, one.Line = before.ID, before.ID, fileOf(after), 1
	c.set.Changes = append(c.set.Changes, one)
}

// compareSemantic gives a change of meaning for each element of a semantic model that differs, and for whatever else does.
func (c *comparison) compareSemantic(before, after *artifact.Node) {
	byColumn := map[string][]fields.Difference{}
	for _, d := range c.leftOver(before, after, "") {
		column := ""
		if prefix := elementPrefixes[d.Path[0]]; prefix != "" && len(d.Path) > 2 && before.Type == artifact.TypeSemanticModel {
			column = prefix + strings.ToLower(d.Path[1])
		}
		byColumn[column] = append(byColumn[column], d)
	}
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		differences := byColumn[column]
		named := slices.IndexFunc(differences, func(d fields.Difference) bool { return column != "" && len(d.Path) == 3 && d.Path[2] == "name" })
		switch {
		case named >= 0 && differences[named].Before == "":
			c.addSemantic(before, after, change.Change{Kind: change.ColumnAdded, Column: column})
		case named >= 0:
			c.addSemantic(before, after, change.Change{Kind: change.ColumnRemoved, Column: column})
		default:
			c.addSemantic(before, after, change.Change{Kind: change.MeaningChanged, Column: column, Digest: fields.Digest(differences),
				Message: "The meaning of " + before.ID + " changes: " + fields.Sentence(differences) + "."})
		}
	}
}

// compareSections reports what differs outside the resources, such as the adapter, or a section of a later dbt.
func (c *comparison) compareSections() {
	left := slices.DeleteFunc(fields.Compare(c.base.raw.others, c.head.raw.others), func(d fields.Difference) bool {
		return fields.Listed(HarmlessSections, d.Path)
	})
	if len(left) > 0 {
		c.notUnderstood(inManifest, fields.Digest(left), "The manifests differ in a way that was not understood: %s.", fields.Sentence(left))
	}
}
