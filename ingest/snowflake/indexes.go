package snowflake

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/listing"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const indexColumns = "snowflake-index-columns"

// index is an index of a hybrid table. Its keys, unlike those of other tables, are enforced.
type index struct {
	database, table, name string
	unique                bool
}

func newIndexColumns(options source.Options, sink source.Sink) table.Reader {
	list, members := listing.New(indexColumns, options, sink), map[index][]infoschema.Numbered{}
	add := func(row *table.Row) error {
		database := row.Text("DATABASE_NAME")
		if row.Text("DELETED") != "" {
			list.Add(1, database, "")
			return nil
		}
		unique, _ := row.Bool("IS_UNIQUE")
		i := index{database, quoted(row, "DATABASE_NAME", "SCHEMA_NAME", "TABLE_NAME"), quoted(row, "INDEX_NAME"), unique}
		column := infoschema.Numbered{Position: row.Int("KEY_SEQUENCE"), Column: lineage.Column{Name: row.Required("NAME")}}
		if sound, err := row.Sound(); !sound {
			return err
		}
		members[i] = append(members[i], column)
		return nil
	}
	end := func(whole bool) error {
		for i, columns := range members {
			list.Add(len(columns), i.database, i.statement(columns))
		}
		return list.End(whole)
	}
	return table.Reader{Row: add, End: end}
}

func (i index) statement(columns []infoschema.Numbered) string {
	slices.SortFunc(columns, func(a, b infoschema.Numbered) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Name, b.Name))
	})
	names := lists.Map(columns, func(column infoschema.Numbered) string { return column.Name })
	key := columnsInParentheses(slices.Compact(names))
	if i.unique {
		return "ALTER TABLE " + i.table + " ADD CONSTRAINT " + i.name + " UNIQUE " + key
	}
	return "CREATE INDEX " + i.name + " ON " + i.table + " " + key
}
