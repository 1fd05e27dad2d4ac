// Package infoschema reads the rows of a query on INFORMATION_SCHEMA, which most warehouses have in much the same form.
package infoschema

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// Tables takes table_catalog, table_schema and table_name, and any of table_type, comment and view_definition.
// A definition's short names are completed from default_schema, if the row has that.
var Tables = table.Kind{New: func(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		dataset := lineage.Dataset{DatasetName: nameOf(row, options), Description: row.Text("comment")}
		dataset.View = strings.Contains(strings.ToUpper(row.Text("table_type")), "VIEW")
		if sql, _ := row.SQL(0, "view_definition"); sql != "" {
			dataset.View = true
			dataset.Definition = &lineage.Query{SQL: sql, Namespace: options.Namespace, Database: row.Text("table_catalog"), Schema: row.Text("default_schema")}
		}
		return row.Add(declare(dataset))
	}}
}}

// Columns takes the three parts of a table's name, column_name and ordinal_position, and any of data_type, is_nullable,
// column_default and comment. The rows may come in any order.
var Columns = table.Kind{New: func(options source.Options, sink source.Sink) table.Reader {
	tables := map[string][]Numbered{}
	add := func(row *table.Row) error {
		name, column := nameOf(row, options).Name, readColumn(row)
		sound, err := row.Sound()
		if sound {
			tables[name] = append(tables[name], column)
		}
		return err
	}
	end := func(whole bool) error {
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			// The order of the rows must not settle a tie.
			slices.SortFunc(tables[name], func(a, b Numbered) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Type, b.Type)) })
			dataset := lineage.Dataset{Columns: InOrder(tables[name]), Complete: whole}
			dataset.Namespace, dataset.Name = options.Namespace, name
			if err := sink.AddGroup(len(tables[name]), declare(dataset)); err != nil {
				return err
			}
		}
		return nil
	}
	return table.Reader{Row: add, End: end}
}}

func declare(dataset lineage.Dataset) *lineage.Declaration {
	return &lineage.Declaration{Content: lineage.Content{Datasets: []lineage.Dataset{dataset}}}
}

// nameOf gives all the shards of a table one name, so that it has the columns of each.
func nameOf(row *table.Row, options source.Options) lineage.DatasetName {
	parts := []lineage.Part{{Text: row.Required("table_catalog")}, {Text: row.Required("table_schema")}, {Text: row.Required("table_name")}}
	texts := lists.Map(platform.Of(options.Namespace).TableName(parts), func(part lineage.Part) string { return part.Text })
	return lineage.DatasetName{Namespace: options.Namespace, Name: lineage.Exact(texts...)}
}

// Numbered is a column, with its place in its table.
type Numbered struct {
	Position int64
	lineage.Column
}

func readColumn(row *table.Row) Numbered {
	column := lineage.Column{Name: lineage.Exact(row.Required("column_name")), Type: row.Text("data_type"), Description: row.Text("comment"),
		HasDefault: row.Text("column_default") != ""}
	if nullable, known := row.Bool("is_nullable"); known {
		column.Nullable = &nullable
	}
	return Numbered{row.Int("ordinal_position"), column}
}

// InOrder sorts the columns by position, in place. It leaves out repeats of a name, which a retried export gives.
func InOrder(columns []Numbered) []lineage.Column {
	slices.SortStableFunc(columns, func(a, b Numbered) int { return cmp.Compare(a.Position, b.Position) })
	ordered, seen := make([]lineage.Column, 0, len(columns)), map[string]bool{}
	for _, column := range columns {
		if !seen[column.Name] {
			seen[column.Name], ordered = true, append(ordered, column.Column)
		}
	}
	return ordered
}
