package bigquery

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const auditLog = "bigquery-audit"

// The second heading is that of a log sink's table.
var payloadHeadings = []string{"protoPayload", "protopayload_auditlog"}

func auditFormat() source.Format {
	format := table.Kind{Name: auditLog, UTC: true, New: newAudit, Needs: [][]string{payloadHeadings, {"timestamp"}}}.Format()
	hasPayload := format.Detect
	format.Detect = func(head []byte, options source.Options) bool {
		// Every Google service has this envelope, Cloud SQL included.
		ours := bytes.Contains(head, []byte("BigQueryAuditMetadata")) || bytes.Contains(head, []byte("bigquery.googleapis.com"))
		return (ours || decode.IsParquet(head)) && hasPayload(head, options)
	}
	return format
}

type entry struct {
	row               *table.Row
	payload, metadata jsonstream.Object
	*lineage.Execution
}

func newAudit(options source.Options, sink source.Sink) table.Reader {
	var current, legacy bool
	read := func(row *table.Row) error {
		e := entry{row: row, payload: jsonstream.ObjectOf(row.JSON(payloadHeadings...))}
		metadata := metadataOf(row, e.payload)
		e.metadata = jsonstream.ObjectOf(metadata)
		dataRead := e.metadata.Get("tableDataRead")
		job := e.metadata.Object("jobChange", "job")
		if job == nil {
			job = e.metadata.Object("jobInsertion", "job")
		}
		current = current || metadata != nil
		legacy = legacy || e.payload.Get("serviceData") != nil
		if !row.Failed() && dataRead == nil && job.String("jobStatus", "jobState") != "DONE" {
			return row.Skip()
		}
		e.Execution = &lineage.Execution{
			Warehouse: options.Namespace, Source: auditLog, At: row.Time("timestamp"),
			Principal: cmp.Or(
				e.payload.String("authenticationInfo", "principalEmail"),
				e.payload.String("authenticationInfo", "principalSubject")),
		}
		if dataRead != nil {
			return e.addRead(jsonstream.ObjectOf(dataRead))
		}
		return e.addJob(job)
	}
	end := func(bool) error {
		if legacy && !current {
			sink.Warn("the log has only entries in the older AuditData format, which are not read: export those with BigQueryAuditMetadata")
		}
		return nil
	}
	return table.Reader{Row: read, End: end}
}

func metadataOf(row *table.Row, payload jsonstream.Object) []byte {
	text := jsonstream.Text(payload.Get("metadataJson"))
	if len(text) == 0 {
		return payload.Get("metadata")
	}
	metadata, err := jsonstream.Check(text)
	if err != nil {
		row.Fail(err)
	}
	return metadata
}

func (e entry) spreadsheet() string {
	return e.metadata.String("firstPartyAppMetadata", "sheetsMetadata", "docId")
}

// addRead reports one table's columns, for the store to join to the job and its other tables.
func (e entry) addRead(read jsonstream.Object) error {
	name := tableAt(e.payload.String("resourceName"))
	if name.table == "" {
		e.row.Fail(errors.New("the read's resourceName names no table"))
	} else if !name.isPermanent() {
		return e.row.Skip()
	}
	object := lineage.AccessedObject{Name: name.String()}
	for field := range jsonstream.Elements(read.Get("fields")) {
		column, _, _ := strings.Cut(jsonstream.String(field), ".")
		object.Columns = append(object.Columns, column)
	}
	object.Columns = lists.Distinct(object.Columns)
	object.ColumnsUnknown = read.String("fieldsTruncated") == "true"
	e.Access = &lineage.Access{Partial: true}

	if e.ID = segment(read.String("jobName"), "jobs"); e.ID != "" {
		e.Access.Base = []lineage.AccessedObject{object}
	} else {
		// The Storage API and table previews run no job, and a job's name can be redacted.
		e.ID = table.Digest(e.At, e.Principal, object.Name, e.row.Text("insertId"))
		object.ColumnsUnknown = object.ColumnsUnknown || len(object.Columns) == 0
		e.Access.Direct = []lineage.AccessedObject{object}
		e.Client = clients[read.String("reason")]
	}
	if e.spreadsheet() != "" || strings.HasPrefix(e.ID, SheetsJobID) {
		e.Client, e.Access.Exports = sheetsClient, true
	}
	return e.row.Add(e.Execution)
}

var clients = map[string]string{"CREATE_READ_SESSION": "BigQuery Storage API", "TABLEDATA_LIST_REQUEST": "BigQuery table preview"}

func (e entry) addJob(value jsonstream.Object) error {
	config, stats := value.Object("jobConfig"), value.Object("jobStats")
	query, name := config.Object("queryConfig"), value.String("jobName")
	if e.ID = segment(name, "jobs"); e.ID == "" {
		e.row.Fail(errors.New("the job has no jobName"))
	}
	if created := stats.String("createTime"); created != "" {
		e.At = e.row.ParseTime("createTime", created)
	}
	defaults := tableAt(query.String("defaultDataset"))
	e.Database, e.Schema = cmp.Or(defaults.project, segment(name, "projects")), defaults.dataset
	e.ParentID = segment(stats.String("parentJobName"), "jobs")
	e.SQL, e.Cut = query.String("query"), query.String("queryTruncated") == "true"
	failure := value.Object("jobStatus", "errorResult")
	noteError(e.Execution, failure.String("code"), failure.String("message"))

	j := job{
		Execution: e.Execution, kind: config.String("type"), statementType: query.String("statementType"),
		tables: e.tables(stats, "queryStats", "referencedTables"),
		views:  e.tables(stats, "queryStats", "referencedViews"),
		sources: append(e.tables(config, "tableCopyConfig", "sourceTables"),
			tableAt(config.String("extractConfig", "sourceTable"))),
		destination: tableAt(cmp.Or(
			query.String("destinationTable"),
			config.String("loadConfig", "destinationTable"),
			config.String("tableCopyConfig", "destinationTable"))),
		labels: table.Labels{}, fromSheets: e.spreadsheet() != "",
	}
	j.labels.Read(config.Get("labels"))
	j.labels.Set("spreadsheet_id", e.spreadsheet())
	return e.row.Add(j.execution())
}

// segment gives the id that follows a collection's name in a path such as projects/p/jobs/j.
func segment(path, collection string) string {
	parts := strings.Split(path, "/")
	for i := 0; i+1 < len(parts); i += 2 {
		if parts[i] == collection {
			return parts[i+1]
		}
	}
	return ""
}

func tableAt(path string) tableName {
	return tableName{segment(path, "projects"), segment(path, "datasets"), segment(path, "tables")}
}

func (e entry) tables(value jsonstream.Object, section, list string) []tableName {
	return tablesIn(e.row, list, value.Get(section, list))
}
