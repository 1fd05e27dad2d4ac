// Package querylog reads any warehouse's table of statements, by its usual headings or by the user's mapping.
package querylog

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const kindName = "query-log"

// headings gives the usual headings of each field, the likeliest first.
var headings = map[string][]string{
	"time": {
		"start_time", "query_start_time", "started_at", "started", "query_start", "start", "timestamp", "time", "event_time",
		"executed_at", "execution_date", "created_at", "created", "create_time", "creation_time", "submit_time",
		"submission_date_time", "query_time", "log_time", "logged_at", "datetime", "ts", "end_time", "date",
	},
	"user": {"user_name", "user", "principal", "user_email", "executed_by", "usename", "db_user", "login_name", "login", "email", "user_id"},
	"sql":  {"sql", "query_text", "sql_text", "statement_text", "query_string", "sql_statement", "sql_fulltext", "query", "statement", "text"},
	// A plain "id" is often a row number, which starts again in every export.
	"id":       {"query_id", "statement_id", "query_execution_id", "execution_id"},
	"database": {"database_name", "database", "catalog", "default_db", "current_database", "db_name", "db", "datname"},
	"schema":   {"schema_name", "schema", "default_schema", "current_schema"},
	"role":     {"role_name", "role"},
	"session":  {"session_id", "session", "connection_id"},
	"client":   {"client_application", "application_name", "application", "client_name", "client", "program_name", "app"},
	"tag":      {"query_tag", "tag", "query_label", "label", "log_comment", "query_band"},
	"status":   {"execution_status", "status", "query_state", "state", "outcome", "success", "succeeded"},
	"error":    {"error_message", "error", "error_code", "exception", "exception_code", "sqlstate", "sql_state"},
	"runs":     {"runs", "calls", "execution_count", "executions"},
}

// counterDigits is the length up to which a number may be a counter, which starts again with each session or server.
const counterDigits = 12

// Formats gives the generic log. It takes files that other formats would, so try it last.
func Formats() []source.Format {
	format := kind(source.Options{}).Format()
	format.Detect = func(head []byte, options source.Options) bool {
		// A mapping says that this is a query log, so that a mistake in it gets Read's message.
		return len(options.Columns) > 0 || kind(options).Format().Detect(head, options)
	}
	format.Read = func(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
		for field := range options.Columns {
			if headings[strings.ToLower(field)] == nil {
				return fmt.Errorf("--column takes FIELD=HEADING, where FIELD is one of %s", strings.Join(Fields(), ", "))
			}
		}
		return kind(options).Format().Read(ctx, file, options, sink)
	}
	return []source.Format{format}
}

// Kind reads rows whose headings are the usual ones.
var Kind = kind(source.Options{})

func Fields() []string { return slices.Sorted(maps.Keys(headings)) }

// Heading gives a field's usual heading. It is empty for what is no field.
func Heading(field string) string { return cmp.Or(headings[field]...) }

// fields gives each field's headings, which for a mapped field are only the user's.
func fields(options source.Options) map[string][]string {
	chosen := maps.Clone(headings)
	for field, heading := range options.Columns {
		if strings.Trim(heading, "0123456789") == "" {
			// A column that is given by its position goes by the field's name.
			heading = field
		}
		chosen[strings.ToLower(field)] = []string{heading}
	}
	return chosen
}

func kind(options source.Options) table.Kind {
	field := fields(options)
	needs := [][]string{field["time"], field["user"], field["sql"]}
	for _, name := range slices.Sorted(maps.Keys(options.Columns)) {
		name = strings.ToLower(name)
		if name != "time" && name != "user" && name != "sql" {
			needs = append(needs, field[name])
		}
	}
	return table.Kind{
		Name: kindName, Needs: needs, New: newReader,
		Advice: "name the file's headings, as in --column time=HEADING --column user=HEADING --column sql=HEADING",
	}
}

func newReader(options source.Options, _ source.Sink) table.Reader {
	field := fields(options)
	var ids table.RecordIDs
	return table.Reader{Row: func(row *table.Row) error {
		// ClickHouse logs the parts of a distributed query again, and a query's start, which only an id can join to its end.
		if initial, known := row.Bool("is_initial_query"); known && !initial || row.Text("type") == "QueryStart" && row.ID(field["id"]...) == "" {
			return row.Skip()
		}
		failed := hasFailed(row, field)
		e := &lineage.Execution{
			Warehouse: options.Namespace, Source: kindName, Failed: failed, Refused: failed && wasRefused(row, field),
			ID: row.ID(field["id"]...), At: row.Time(field["time"]...), Session: row.ID(field["session"]...),
			Principal: row.Text(field["user"]...), Role: row.Text(field["role"]...),
			Client: row.Text(field["client"]...), Tag: row.Text(field["tag"]...),
			Database: row.Text(field["database"]...), Schema: row.Text(field["schema"]...),
			Runs: max(row.Int(field["runs"]...), 0),
		}
		// A mark of redaction gives no SQL either, and is stored as a statement that could have read anything.
		e.SQL, e.Cut = row.SQL(0, field["sql"]...)
		if len(row.Bytes(field["sql"]...)) == 0 || placeholder.MatchString(e.SQL) {
			row.Fail(fmt.Errorf("the statement's text (%s) is missing", field["sql"][0]))
		}
		if e.ID == "" {
			e.ID = ids.Next(e.At, e.Principal, e.Session, e.Database, e.Schema, e.SQL)
		} else if len(e.ID) <= counterDigits && strings.Trim(e.ID, "0123456789") == "" {
			e.ID += "@" + e.At.UTC().Format(time.RFC3339Nano) + "/" + e.Principal + "/" + e.Session
		}
		// After the id, which must not depend on a flag.
		e.Database = cmp.Or(e.Database, options.Database)
		return row.Add(e)
	}}
}

// placeholder matches what a system or an export writes in place of a statement that it does not show.
var placeholder = regexp.MustCompile(`(?i)^(?:null|\\N|none|nan|n/a|-|\*+|<[\w ]+>|\[[\w ]+\])$`)

// hasFailed takes a status that it does not know for success, and a statement that is still running for one that reads.
func hasFailed(row *table.Row, field map[string][]string) bool {
	switch strings.ToLower(row.Text(field["status"]...)) {
	case "fail", "failed", "failure", "error", "errored", "aborted", "canceled", "cancelled", "killed", "incident", "false":
		return true
	case "success", "succeeded", "ok", "true", "running", "queued", "pending", "planning", "blocked":
		return false
	}
	switch strings.ToLower(row.Text(field["error"]...)) {
	case "", "0", "0.0", "00000", "false", "f", "no", "n", "none", "-", "n/a", "ok":
		return false
	}
	return true
}

// refusal matches the SQLSTATE or the usual words for a syntax error, an unknown name and a missing right.
var refusal = regexp.MustCompile(`^42[0-9A-Z]{3}$|(?i)syntax.error|error in your SQL syntax|mismatched input|compilation error|parse_syntax|` +
	`(?:table|view|column|relation|schema|function|catalog|database|object)\b.*(?:does not|doesn't) exist|cannot be resolved|invalid identifier|` +
	`(?:table|view|column|schema|function|catalog).not.found|unknown.(?:table|column|identifier|database)|(?:permission|access|command).denied`)

// wasRefused reports whether a failure came before the statement could read. In a script, others may have run before it.
func wasRefused(row *table.Row, field map[string][]string) bool {
	if row.Text("type") == "ExceptionBeforeStart" {
		return true
	}
	if strings.Contains(strings.TrimRight(row.Text(field["sql"]...), "; \t\r\n"), ";") {
		return false
	}
	return slices.ContainsFunc(field["error"], func(heading string) bool { return refusal.MatchString(row.Text(heading)) })
}
