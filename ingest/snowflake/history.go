package snowflake

import (
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	accessHistory = "snowflake-access-history"
	queryHistory  = "snowflake-query-history"
	// textLimit is the most characters of a statement that QUERY_HISTORY keeps.
	textLimit = 100_000
)

var driverVersion = regexp.MustCompile(`[ /]v?\d[\w.+-]*$`)

func newAccessHistory(options source.Options, _ source.Sink) table.Reader {
	accesses := newAccessCache()
	return table.Reader{Row: func(row *table.Row) error {
		execution := newExecution(row, options, accessHistory)
		execution.ParentID, execution.RootID = row.Text("PARENT_QUERY_ID"), row.Text("ROOT_QUERY_ID")
		execution.Access = accesses.of(row)
		return addStatement(row, execution)
	}}
}

func newQueryHistory(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		return addStatement(row, newExecution(row, options, queryHistory))
	}}
}

func newExecution(row *table.Row, options source.Options, kind string) *lineage.Execution {
	return &lineage.Execution{
		Warehouse: options.Namespace,
		Source:    kind,
		ID:        row.Key("QUERY_ID"),
		At:        row.Time("QUERY_START_TIME", "START_TIME"),
		Principal: row.Text("USER_NAME", "USER"),
	}
}

// addStatement fills in the columns of QUERY_HISTORY and SESSIONS, as far as the row has them.
func addStatement(row *table.Row, execution *lineage.Execution) error {
	switch status := strings.ToUpper(row.Text("EXECUTION_STATUS", "STATUS")); status {
	case "RUNNING", "QUEUED", "BLOCKED", "RESUMING_WAREHOUSE":
		return row.SkipRunning()
	case "":
		execution.Failed = len(row.Bytes("ERROR_CODE", "ERROR_MESSAGE")) > 0
	default:
		execution.Failed = strings.HasPrefix(status, "FAIL") || strings.HasPrefix(status, "ABORT") || status == "INCIDENT"
	}
	execution.SQL, execution.Cut = row.SQL(textLimit, "QUERY_TEXT")
	execution.Wrapper = strings.EqualFold(row.Text("QUERY_TYPE"), "MULTI_STATEMENT")
	execution.Database, execution.Schema = row.Text("DATABASE_NAME"), row.Text("SCHEMA_NAME")
	execution.Role, execution.Tag = row.Text("ROLE_NAME"), row.Text("QUERY_TAG")
	execution.Session, execution.Client = row.ID("SESSION_ID"), client(row)
	return row.Add(execution)
}

func newSessions(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		session := &lineage.Session{Warehouse: options.Namespace, Client: client(row)}
		if session.Client == "" {
			return row.Skip()
		}
		session.ID = row.Key("SESSION_ID")
		return row.Add(session)
	}}
}

// client names the program, or else its driver. A version would make each upgrade a new workload.
func client(row *table.Row) string {
	// The environment is whatever the client sent, so it need not be JSON.
	if environment, err := jsonstream.Check(row.Bytes("CLIENT_ENVIRONMENT")); err == nil {
		if application := strings.TrimSpace(jsonstream.String(environment, "APPLICATION")); application != "" {
			return application
		}
	}
	driver := row.Text("CLIENT_APPLICATION_ID")
	if driver == "" {
		return ""
	}
	return driverVersion.ReplaceAllString(driver, "")
}
