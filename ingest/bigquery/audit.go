package bigquery

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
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

// entry is one entry of the audit log.
type entry struct {
	row               *table.Row
	payload, metadata []byte
	*lineage.Execution
}

func newAudit(options source.Options, sink source.Sink) table.Reader {
	var current, legacy bool
	read := func(row *table.Row) error {
		e := entry{row: row, payload: row.JSON(payloadHeadings...)}
		e.metadata = metadataOf(row, e.payload)
		dataRead := jsonstream.Get(e.metadata, "tableDataRead")
		job := jsonstream.Get(e.metadata, "jobChange", "job")
		if job == nil {
			job = jsonstream.Get(e.metadata, "jobInsertion", "job")
		}
		current = current || e.metadata != nil
		legacy = legacy || jsonstream.Get(e.payload, "serviceData") != nil
		if !row.Failed() && dataRead == nil && jsonstream.String(job, "jobStatus", "jobState") != "DONE" {
			return row.Skip()
		}
		e.Execution = &lineage.Execution{
			Warehouse: options.Namespace, Source: auditLog, At: row.Time("timestamp"),
			Principal: cmp.Or(
				jsonstream.String(e.payload, "authenticationInfo", "principalEmail"),
				jsonstream.String(e.payload, "authenticationInfo", "principalSubject")),
		}
		if dataRead != nil {
			return e.addRead(dataRead)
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

func metadataOf(row *table.Row, payload []byte) []byte {
	text := jsonstream.Text(jsonstream.Get(payload, "metadataJson"))
	if len(text) == 0 {
		return jsonstream.Get(payload, "metadata")
	}
	metadata, err := jsonstream.Check(text)
	if err != nil {
		row.Fail(err)
	}
	return metadata
}

func (e entry) spreadsheet() string {
	return jsonstream.String(e.metadata, "firstPartyAppMetadata", "sheetsMetadata", "docId")
}

// addRead reports one table's columns, for the store to join to the job and its other tables.
func (e entry) addRead(read []byte) error {
	name := tableAt(jsonstream.String(e.payload, "resourceName"))
	if !name.lasts() {
		return e.row.Skip()
	}
	object := lineage.AccessedObject{Name: name.String()}
	for field := range jsonstream.Elements(jsonstream.Get(read, "fields")) {
		column, _, _ := strings.Cut(jsonstream.String(field), ".")
		object.Columns = append(object.Columns, column)
	}
	slices.Sort(object.Columns)
	object.Columns = slices.Compact(object.Columns)
	object.ColumnsUnknown = jsonstream.String(read, "fieldsTruncated") == "true"
	e.Access = &lineage.Access{Partial: true}

	if e.ID = segment(jsonstream.String(read, "jobName"), "jobs"); e.ID != "" {
		e.Access.Base = []lineage.AccessedObject{object}
	} else {
		// The Storage API and table previews run no job, and a job's name can be redacted.
		e.ID = table.Digest(e.At, e.Principal, object.Name, e.row.Text("insertId"))
		object.ColumnsUnknown = object.ColumnsUnknown || len(object.Columns) == 0
		e.Access.Direct = []lineage.AccessedObject{object}
		e.Client = clients[jsonstream.String(read, "reason")]
	}
	if e.spreadsheet() != "" || strings.HasPrefix(e.ID, sheetsJobID) {
		e.Client, e.Access.Exports = sheetsClient, true
	}
	return e.row.Add(e.Execution)
}

var clients = map[string]string{"CREATE_READ_SESSION": "BigQuery Storage API", "TABLEDATA_LIST_REQUEST": "BigQuery table preview"}

func (e entry) addJob(value []byte) error {
	config, stats := jsonstream.Get(value, "jobConfig"), jsonstream.Get(value, "jobStats")
	query, name := jsonstream.Get(config, "queryConfig"), jsonstream.String(value, "jobName")
	if e.ID = segment(name, "jobs"); e.ID == "" {
		e.row.Fail(errors.New("the job has no jobName"))
	}
	if created := jsonstream.String(stats, "createTime"); created != "" {
		e.At = e.row.ParseTime("createTime", created)
	}
	defaults := tableAt(jsonstream.String(query, "defaultDataset"))
	e.Database, e.Schema = cmp.Or(defaults.project, segment(name, "projects")), defaults.dataset
	e.ParentID = segment(jsonstream.String(stats, "parentJobName"), "jobs")
	e.SQL, e.Cut = jsonstream.String(query, "query"), jsonstream.String(query, "queryTruncated") == "true"
	e.Failed = jsonstream.String(value, "jobStatus", "errorResult", "code") != "" ||
		jsonstream.String(value, "jobStatus", "errorResult", "message") != ""

	j := job{
		Execution: e.Execution, kind: jsonstream.String(config, "type"), statementType: jsonstream.String(query, "statementType"),
		tables: tablesAt(jsonstream.Get(stats, "queryStats", "referencedTables")),
		views:  tablesAt(jsonstream.Get(stats, "queryStats", "referencedViews")),
		sources: append(tablesAt(jsonstream.Get(config, "tableCopyConfig", "sourceTables")),
			tableAt(jsonstream.String(config, "extractConfig", "sourceTable"))),
		destination: tableAt(cmp.Or(
			jsonstream.String(query, "destinationTable"),
			jsonstream.String(config, "loadConfig", "destinationTable"),
			jsonstream.String(config, "tableCopyConfig", "destinationTable"))),
		labels: table.Labels{}, fromSheets: e.spreadsheet() != "",
	}
	j.labels.Read(jsonstream.Get(config, "labels"))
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

func tablesAt(paths []byte) (names []tableName) {
	for path := range jsonstream.Elements(paths) {
		names = append(names, tableAt(jsonstream.String(path)))
	}
	return names
}
