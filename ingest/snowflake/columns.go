package snowflake

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unique"

	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// columnList gathers the rows of one table name, which come in any order.
type columnList struct {
	tableID string
	// shared is set when several live tables have the name, as a temporary one can.
	shared  bool
	columns []infoschema.Numbered
	// statements give the expressions of its columns.
	statements []string
}

func newColumns(options source.Options, sink source.Sink) table.Reader {
	byTable := map[string]*columnList{}
	add := func(row *table.Row) error {
		if isDroppedOrSystem(row) || domainOf(row.Text("TABLE_TYPE")) == domainTemporary {
			return row.Skip()
		}
		name, id, column := tableOf(row, options).Name, row.ID("TABLE_ID"), readColumn(row)
		statement := columnExpression(row)
		if sound, err := row.Sound(); !sound {
			return err
		}
		list := lists.Ensure(&byTable, name, func() *columnList { return &columnList{tableID: id} })
		list.shared, list.columns = list.shared || id != list.tableID, append(list.columns, column)
		if statement != "" {
			list.statements = append(list.statements, statement)
		}
		return nil
	}
	end := func(whole bool) error {
		if whole && isFragment(byTable) {
			whole = false
			sink.Warn("many tables lack their first column, so this is taken for part of COLUMNS: export it as one file, with SINGLE = TRUE")
		}
		for _, name := range slices.Sorted(maps.Keys(byTable)) {
			list := byTable[name]
			dataset := lineage.Dataset{Columns: infoschema.InOrder(list.columns), Complete: whole && !list.shared && list.hasStart()}
			dataset.Namespace, dataset.Name = options.Namespace, name
			if err := sink.AddGroup(len(list.columns), declare(columns, dataset, list.statements...)); err != nil {
				return err
			}
			delete(byTable, name)
		}
		return nil
	}
	return table.Reader{Row: add, End: end}
}

// isFragment notices one of the several files of a COPY, whose rows are dealt out among them.
// In a whole export, only the odd table has had its first column dropped.
func isFragment(byTable map[string]*columnList) bool {
	headless := 0
	for _, list := range byTable {
		if !list.hasStart() {
			headless++
		}
	}
	return headless > 1 && headless > len(byTable)/10
}

func (l *columnList) hasStart() bool {
	return slices.ContainsFunc(l.columns, func(c infoschema.Numbered) bool { return c.Position <= 1 })
}

func readColumn(row *table.Row) infoschema.Numbered {
	column := infoschema.Numbered{Position: row.Int("ORDINAL_POSITION")}
	column.Name, column.Description = exact(row.Required("COLUMN_NAME")), row.Text("COMMENT")
	if nullable, known := row.Bool("IS_NULLABLE"); known {
		column.Nullable = &nullable
	}
	identity, _ := row.Bool("IS_IDENTITY")
	column.HasDefault = identity || row.Text("COLUMN_DEFAULT") != ""

	dataType := row.Text("DATA_TYPE")
	switch length, precision := row.ID("CHARACTER_MAXIMUM_LENGTH"), row.ID("NUMERIC_PRECISION"); {
	case strings.Contains(dataType, "("), dataType == "":
	case length != "":
		dataType += "(" + length + ")"
	case precision != "" && strings.EqualFold(dataType, "NUMBER"):
		dataType += "(" + precision + "," + cmp.Or(row.ID("NUMERIC_SCALE"), "0") + ")"
	}
	column.Type = unique.Make(dataType).Value()
	return column
}

// columnExpression states a virtual column, or a default that may rest on other columns.
func columnExpression(row *table.Row) string {
	if expression := fragment(row, "EXPRESSION"); expression != "" {
		return alterTable(row) + " ADD COLUMN IF NOT EXISTS " + quoted(row, "COLUMN_NAME") + " " +
			cmp.Or(fragment(row, "DATA_TYPE"), "VARIANT") + " AS (" + expression + ")"
	}
	if strings.HasPrefix(words(row.Text("KIND")), "VIRTUAL") {
		row.WarnOnce("some virtual columns have no EXPRESSION, so the columns that they rest on are not known: ingest their tables' DDL")
	}
	if identity, _ := row.Bool("IS_IDENTITY"); identity || !mayNameColumn(row.Text("COLUMN_DEFAULT")) {
		return ""
	}
	return alterTable(row) + " ALTER COLUMN " + quoted(row, "COLUMN_NAME") + " SET DEFAULT (" + fragment(row, "COLUMN_DEFAULT") + ")"
}
