package bigquery

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

const (
	jobsView = "bigquery-jobs"

	caveat = "BigQuery's JOBS view leaves out reads that run no job, as through the Storage API, and jobs that run in other projects. " +
		"Only the audit log has those: ingest it for the same days."
)

// Jobs reads INFORMATION_SCHEMA.JOBS. The second headings are those of DataHub's file of recorded jobs, which nests some in extra_info.
var Jobs = table.Kind{
	Name: jobsView, UTC: true, New: newJobs,
	Needs: [][]string{{"job_id", "extra_info"}, {"creation_time", "start_time", "timestamp"}, {"query", "referenced_tables"}},
	Marks: []string{"user_email", "statement_type", "referenced_tables", "total_slot_ms"}, Dialect: "bigquery",
	Lacks: []string{"query_id", "statement_id"},
}

func newJobs(options source.Options, sink source.Sink) table.Reader {
	end := func(bool) error {
		return sink.AddGroup(0, lineage.PermanentCaveat(jobsView, options.Namespace, caveat))
	}
	return table.Reader{End: end, Row: func(row *table.Row) error {
		if state := strings.ToUpper(row.Text("state")); (state == "PENDING" || state == "RUNNING") && !source.MayRead(row.Text("query"), dialect.BigQuery) {
			return row.SkipRunning()
		}
		j := job{Execution: readJob(row, options), kind: row.Text("job_type"), project: row.Text("project_id"), labels: table.Labels{}}
		j.labels.Read(nested(row, "labels"))
		j.statementType = cmp.Or(row.Text("statement_type"), row.Field("extra_info", "statement_type"))
		j.tables = tablesIn(row, "referenced_tables", nested(row, "referenced_tables"))
		if j.destination = tableIn(nested(row, "destination_table")); j.destination.table == "" {
			field := func(name string) string { return row.Field("destination_table", name) }
			j.destination = tableName{field("project_id"), field("dataset_id"), field("table_id")}
		}
		return row.Add(j.execution())
	}}
}

func readJob(row *table.Row, options source.Options) *lineage.Execution {
	execution := &lineage.Execution{
		Warehouse: options.Namespace, Source: jobsView,
		ID: cmp.Or(row.Text("job_id"), row.Field("extra_info", "job_id")), ParentID: row.Text("parent_job_id"),
		At:        row.Time("creation_time", "start_time", "timestamp"),
		Principal: strings.TrimPrefix(row.Text("user_email", "principal_subject", "user"), "urn:li:corpuser:"),
		Session:   cmp.Or(row.Field("session_info", "session_id"), row.Text("session_id")),
		Database:  cmp.Or(row.Field("default_dataset", "project_id"), row.Text("project_id", "default_db")),
		Schema:    cmp.Or(row.Field("default_dataset", "dataset_id"), row.Text("default_schema")),
	}
	noteError(execution, row.Field("error_result", "reason"), row.Field("error_result", "message"))
	if execution.ID == "" {
		row.Fail(errors.New("job_id is missing"))
	}
	execution.SQL, execution.Cut = row.SQL(0, "query")
	return execution
}

// nested also unwraps {"name": value}, as the console saves an array or a struct in CSV.
func nested(row *table.Row, heading string) []byte {
	value := row.JSON(heading)
	if value == nil {
		return jsonstream.Get(row.JSON("extra_info"), heading)
	}
	if inner := jsonstream.Get(value, heading); inner != nil {
		return inner
	}
	return value
}

// tableIn reads a struct, or a path such as projects/p/datasets/d/tables/t.
func tableIn(value []byte) tableName {
	if len(value) > 0 && value[0] == '"' {
		return tableAt(jsonstream.String(value))
	}
	return tableName{jsonstream.String(value, "project_id"), jsonstream.String(value, "dataset_id"), jsonstream.String(value, "table_id")}
}

// tablesIn fails the row unless it can make out the whole list.
func tablesIn(row *table.Row, heading string, list []byte) (names []tableName) {
	for element := range jsonstream.Elements(list) {
		names = append(names, tableIn(element))
	}
	if (list != nil && list[0] != '[') || slices.ContainsFunc(names, func(name tableName) bool { return name.table == "" }) {
		row.Fail(fmt.Errorf("%s is not a list of tables", heading))
	}
	return names
}
