package pull

import (
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/databricks"
	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/listing"
	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

var engine = puller.Engine{
	Time:    func(at time.Time) string { return fmt.Sprintf("timestamp_millis(%d)", at.UnixMilli()) },
	Seconds: "unix_seconds(%s)", Backslashes: true, Group: "$",
}

var statements = puller.Log{
	Engine: engine, From: "system.query.history", Start: "start_time", End: "end_time",
	Columns: append(strings.Fields("statement_id session_id start_time execution_status error_message executed_by executed_as executed_by_user_id "+
		"statement_text client_application client_driver"), "to_json(query_source) AS query_source", "to_json(query_tags) AS query_tags"),
	ID: "statement_id", Text: "statement_text", Session: "session_id",
	// What a text that is withheld or cut reads is in its own lineage rows alone.
	Read: "statement_type = 'SELECT' AND execution_status = 'FINISHED' AND length(statement_text) BETWEEN 1 AND 30000 AND upper(statement_text) <> '<REDACTED>'",
	Same: strings.Fields("executed_by executed_as executed_by_user_id client_application client_driver from_result_cache to_json(query_source) to_json(query_tags)"),
}

// The lineage tables are needed too, since they alone have the reads of classic clusters.
var histories = []puller.History{
	statements.History(systemTable(statements.From, databricks.QueryHistory)),
	lineageTable("system.access.column_lineage", databricks.ColumnLineage, ", source_column_name, target_column_name"),
	lineageTable("system.access.table_lineage", databricks.TableLineage, ""),
}

func systemTable(name string, kind table.Kind) puller.Table {
	schema := name[:strings.LastIndexByte(name, '.')]
	return puller.Table{Name: name, Kind: kind, Grant: fmt.Sprintf("grant USE CATALOG on system, USE SCHEMA on %s and SELECT on %s", schema, name)}
}

func lineageTable(name string, kind table.Kind, columns string) puller.History {
	return puller.History{Table: systemTable(name, kind), During: func(slice puller.Slice) string {
		// The table is partitioned by a date, whose zone is not stated.
		const date = "DATE '2006-01-02'"
		sql := "SELECT statement_id, event_id, event_time, created_by, entity_type, entity_id, entity_run_id, to_json(entity_metadata) AS entity_metadata, " +
			"direct_access, source_table_full_name, source_path, source_type, target_table_full_name, target_path" + columns + " FROM " + name +
			" WHERE event_date BETWEEN " + slice.From.AddDate(0, 0, -1).Format(date) + " AND " + slice.To.AddDate(0, 0, 1).Format(date) +
			" AND " + engine.Within("event_time", slice.Span)
		if !slice.RollUp {
			return sql
		}
		// A row is dated some time after its statement began.
		return sql + " AND (statement_id IS NULL OR statement_id NOT IN (" + statements.LeftOut(lineage.Span{From: slice.From.Add(-time.Hour), To: slice.To}) + "))"
	}}
}

const (
	informationSchema = "system.information_schema."
	notSystem         = " WHERE table_catalog <> 'system' AND table_schema <> 'information_schema'"
	browse            = "grant BROWSE on each catalog"
)

var datasets = []puller.Table{{
	Name: informationSchema + "tables", Kind: infoschema.Tables, Shows: "views that nobody has read", Grant: browse,
	SQL: "SELECT table_catalog, table_schema, table_name, table_type, comment, view_definition, table_schema AS default_schema FROM " +
		informationSchema + "tables LEFT JOIN " + informationSchema + "views USING (table_catalog, table_schema, table_name)" + notSystem,
}, {
	Name: informationSchema + "columns", Kind: infoschema.Columns, Shows: "the columns that * stands for", Grant: browse,
	SQL: "SELECT table_catalog, table_schema, table_name, column_name, ordinal_position, full_data_type AS data_type, is_nullable, column_default, comment FROM " +
		informationSchema + "columns" + notSystem,
}}

var dependents = []puller.Table{
	dependent("table_share_usage", "shares", func(row *table.Row, name string) string {
		return "ALTER SHARE " + quoted(row.Required("share_name")) + " ADD TABLE " + name
	}),
	dependent("row_filters", "the columns that row filters take", func(row *table.Row, name string) string {
		return "ALTER TABLE " + name + " SET ROW FILTER " + function(row, "filter") + " ON (" + arguments(row.Text("target_columns", "filter_col_usage")) + ")"
	}),
	dependent("column_masks", "the columns that masks take", func(row *table.Row, name string) string {
		statement := "ALTER TABLE " + name + " ALTER COLUMN " + quoted(row.Required("column_name")) + " SET MASK " + function(row, "mask")
		if others := arguments(row.Text("using_columns", "mask_col_usage")); others != "" {
			statement += " USING COLUMNS (" + others + ")"
		}
		return statement
	}),
}

// dependent selects every column, since their names have changed over time.
func dependent(view, shows string, state func(row *table.Row, table string) string) puller.Table {
	read := listing.Reader("databricks-"+view, func(row *table.Row, _ source.Options) (database, statement string) {
		database = row.Required("table_catalog", "catalog_name")
		return database, state(row, quoted(database, row.Required("table_schema", "schema_name"), row.Required("table_name")))
	})
	return puller.Table{Name: informationSchema + view, Kind: table.Kind{New: read}, SQL: "SELECT * FROM " + informationSchema + view, Shows: shows, Grant: browse}
}

func quoted(parts ...string) string {
	return strings.Join(lists.Map(parts, func(part string) string { return "`" + strings.ReplaceAll(part, "`", "``") + "`" }), ".")
}

// function takes a name that is given whole, or in three columns.
func function(row *table.Row, prefix string) string {
	name := lists.Map(lineage.SplitName(row.Required(prefix+"_name")), func(part lineage.Part) string { return part.Text })
	return quoted(append(lists.Present(row.Text(prefix+"_catalog"), row.Text(prefix+"_schema")), name...)...)
}

func arguments(list string) string {
	names := lists.Map(strings.Split(list, ","), func(name string) string { return lineage.ColumnPart(strings.TrimSpace(name)).Text })
	return strings.Join(lists.Map(lists.Present(names...), func(name string) string { return quoted(name) }), ", ")
}
