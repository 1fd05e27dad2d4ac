// Package bigquery reads exports of INFORMATION_SCHEMA.JOBS, and BigQuery's audit log.
package bigquery

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	sheetsClient = "Connected Sheets"
	SheetsJobID  = "sheets_dataconnector"
)

// hidden matches a query's result, and a script's or session's temporary tables. People may also
// start their own datasets' names with an underscore.
var hidden = regexp.MustCompile(`^_(?:[0-9a-f]{40}\.|[0-9a-f]+\.anon|script[0-9a-f]+\.|SESSION\.)`)

func Formats() []source.Format { return []source.Format{Jobs.Format(), auditFormat()} }

type tableName struct{ project, dataset, table string }

// isPermanent is false for no table, and for one that only its own job or session can see.
func (t tableName) isPermanent() bool {
	return t.table != "" && !hidden.MatchString(t.dataset+"."+t.table)
}

func (t tableName) String() string {
	parts := lists.Present(t.project, t.dataset, t.table)
	// A project in a domain, such as example.com:shop, has a dot of its own.
	if strings.ContainsAny(t.project+t.table, ".\"`") {
		return lineage.Exact(parts...)
	}
	return strings.Join(parts, ".")
}

// job is what the view and the log both tell, each in its own words.
type job struct {
	*lineage.Execution
	kind, statementType string
	project             string
	labels              table.Labels
	// tables were read, perhaps through views. The job named sources itself.
	tables, views, sources []tableName
	destination            tableName
	fromSheets             bool
}

func (j job) execution() *lineage.Execution {
	statementType := strings.ToUpper(j.statementType)
	j.Tag, j.Wrapper = j.labels.Tag(), statementType == "SCRIPT"
	// A script's temporary tables are shared by its statements, as a session's are.
	j.Session = cmp.Or(j.Session, j.ParentID)

	access := lineage.Access{Partial: true, Project: j.project, Direct: objects(j.sources, false)}
	access.Base = slices.Concat(objects(j.tables, false), objects(j.views, true))
	access.Exports = strings.EqualFold(j.kind, "EXTRACT") || strings.EqualFold(j.kind, "EXPORT") || statementType == "EXPORT_DATA"
	if j.fromSheets || strings.HasPrefix(j.ID, SheetsJobID) {
		j.Client, access.Exports = sheetsClient, true
	}
	switch statementType {
	case "", "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "CREATE_TABLE_AS_SELECT":
		// Other statements have a destination too, which they only define, alter or drop.
		if j.destination.isPermanent() {
			access.Writes = []lineage.WrittenObject{{Name: j.destination.String(), ColumnsUnknown: true}}
		}
	}
	// JOBS names no source for an extract or a copy. Without an access list, the job is a gap until the audit log gives one.
	reads, fills := len(access.Direct)+len(access.Base) > 0, len(access.Writes) > 0 && !strings.EqualFold(j.kind, "COPY")
	if j.Failed {
		access.Writes = nil
	}
	if !j.Wrapper && !j.Refused && (access.Exports && j.SQL != "" || reads || fills || strings.EqualFold(j.kind, "LOAD") || strings.EqualFold(j.kind, "IMPORT")) {
		j.Access = &access
	}
	return j.Execution
}

// refusal matches the errors of a job that never began to read. Their reason, invalidQuery, is also that of a division by zero.
var refusal = regexp.MustCompile(`^(?:Not found:|Access Denied:|Syntax error:|Unrecognized name:|Function not found:|No matching signature |` +
	`(?:Name|Field name|Column name|Table) \S+ (?:not found inside|does not exist in|is ambiguous|must be qualified))`)

func noteError(execution *lineage.Execution, reason, message string) {
	execution.Failed = reason+message != ""
	execution.Refused = reason == "notFound" || reason == "accessDenied" || refusal.MatchString(message)
}

func objects(names []tableName, view bool) (list []lineage.AccessedObject) {
	for _, name := range names {
		// __TABLES__ and its like are metadata.
		if name.isPermanent() && (!strings.HasPrefix(name.table, "__") || !strings.HasSuffix(name.table, "__")) {
			list = append(list, lineage.AccessedObject{Name: name.String(), View: view, ColumnsUnknown: true})
		}
	}
	slices.SortFunc(list, func(a, b lineage.AccessedObject) int { return cmp.Compare(a.Name, b.Name) })
	return list
}
