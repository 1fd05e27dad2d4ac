// Package databricks reads exports of system.query.history and of the lineage system tables.
package databricks

import (
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

const (
	queryHistory = "databricks-query-history"

	caveat = "Databricks' query history leaves out notebooks and jobs on classic clusters. Only the lineage tables have their reads, " +
		"and only as far as Databricks can infer them. A program that reads a table's files from outside Databricks is in neither. " +
		"Ingest system.access.column_lineage and table_lineage for the same days, and send OpenLineage events from other engines."
)

var (
	sides   = []string{"source_table_full_name", "target_table_full_name", "source_table_name", "target_table_name", "source_path"}
	columns = []string{"source_column_name", "target_column_name"}

	QueryHistory = table.Kind{
		Name: queryHistory, UTC: true, New: newHistory, Lacks: append([]string{"query_id"}, sides...),
		Needs: [][]string{{"statement_id"}, {"start_time"}, {"statement_text"}, {"executed_by", "executed_as", "executed_by_user_id"}},
	}
	ColumnLineage = table.Kind{Name: columnLineage, UTC: true, New: lineageReader(columnLineage), Needs: [][]string{{"event_time"}, sides, columns}}
	TableLineage  = table.Kind{Name: tableLineage, UTC: true, New: lineageReader(tableLineage), Needs: [][]string{{"event_time"}, sides}, Lacks: columns}
)

func Formats() []source.Format {
	return []source.Format{QueryHistory.Format(), ColumnLineage.Format(), TableLineage.Format()}
}

// python matches how a notebook's or a job's code starts, and no SQL does.
var python = regexp.MustCompile(`^\s*(#|import\s|from\s+[\w.]+\s+import\s|def\s|\w+\s*=|\(?\s*[a-zA-Z_]\w*\.\w|(display|print|len)\()`)

// refusal matches the errors of a statement that never began to read: those of SQLSTATE class 42, which older runtimes leave out.
var refusal = regexp.MustCompile(`^\s*\[(?:PARSE_|UNRESOLVED_|TABLE_OR_VIEW_NOT_FOUND|SCHEMA_NOT_FOUND|AMBIGUOUS_|INSUFFICIENT_PERMISSIONS|[\w.]+\].* SQLSTATE: 42\w{3}(?:;|\s*$))`)

func stateCaveat(kind string, options source.Options, sink source.Sink) func(bool) error {
	return func(bool) error { return sink.AddGroup(0, lineage.PermanentCaveat(kind, options.Namespace, caveat)) }
}

func newHistory(options source.Options, sink source.Sink) table.Reader {
	return table.Reader{End: stateCaveat(queryHistory, options, sink), Row: func(row *table.Row) error {
		status := strings.ToUpper(row.Text("execution_status"))
		if (status == "RUNNING" || status == "QUEUED") && !source.MayRead(row.Text("statement_text"), dialect.Databricks) {
			return row.SkipRunning()
		}
		execution := &lineage.Execution{
			Warehouse: options.Namespace, Source: queryHistory, ID: row.Key("statement_id"), At: row.Time("start_time"),
			Principal: row.Text("executed_by", "executed_as", "executed_by_user_id"), Session: row.Text("session_id"),
			Client: row.Text("client_application", "client_driver"), Tag: tag(origin(row, "query_source"), row),
			Failed: status == "FAILED" || strings.HasPrefix(status, "CANCEL"),
		}
		execution.Refused = status == "FAILED" && refusal.MatchString(row.Text("error_message"))
		if as := row.Text("executed_as"); as != execution.Principal {
			execution.Role = as
		}
		execution.SQL, execution.Cut = row.SQL(0, "statement_text")
		if execution.SQL == "" {
			row.WarnOnce("some statements have no text: export as an account admin, or as a member of databricks_pii_access")
		} else if python.MatchString(execution.SQL) {
			// It could not be analysed, and its comments and strings would not be removed.
			execution.SQL, execution.Cut = "", false
			row.WarnOnce("some statements are Python and not SQL: export the lineage tables too, which show what those read")
		}
		return row.Add(execution)
	}}
}

// origin gives the ids of what sent a statement. Those of its runs are no part of its identity.
func origin(row *table.Row, heading string) table.Labels {
	labels := table.Labels{}
	for _, key := range []string{"dashboard_id", "legacy_dashboard_id", "notebook_id", "sql_query_id", "alert_id", "genie_space_id"} {
		labels.Set(key, row.Field(heading, key))
	}
	labels.Set("job_id", row.Field(heading, "job_info", "job_id"))
	labels.Set("pipeline_id", row.Field(heading, "pipeline_info", "pipeline_id"))
	labels.Set("pipeline_id", row.Field(heading, "dlt_pipeline_info", "dlt_pipeline_id"))
	return labels
}

// tag adds the user's own tags to an origin, and says whose its ids are: other tools have a dashboard_id too.
func tag(origin table.Labels, row *table.Row) string {
	if len(origin) > 0 {
		origin.Set("query_source", "databricks")
	}
	origin.Read(row.JSON("query_tags"))
	return origin.Tag()
}
