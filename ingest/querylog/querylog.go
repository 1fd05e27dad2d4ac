// Package querylog reads any warehouse's table of statements, by its usual headings or by the user's mapping.
package querylog

import (
	"context"
	"fmt"
	"maps"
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
	"error":    {"error_message", "error", "error_code", "exception", "exception_code"},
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
				return fmt.Errorf("--column takes FIELD=HEADING, where FIELD is one of %s", strings.Join(slices.Sorted(maps.Keys(headings)), ", "))
			}
		}
		return kind(options).Format().Read(ctx, file, options, sink)
	}
	return []source.Format{format}
}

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
		if name = strings.ToLower(name); name != "time" && name != "user" && name != "sql" {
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
	var places table.Places
	return table.Reader{Row: func(row *table.Row) error {
		failed, running := outcome(row, field)
		// ClickHouse logs each query twice, and the parts of a distributed one again.
		if initial, known := row.Bool("is_initial_query"); row.Text("type") == "QueryStart" || (known && !initial) {
			return row.Skip()
		} else if running {
			return row.SkipRunning()
		}
		e := &lineage.Execution{
			Warehouse: options.Namespace, Source: kindName, Failed: failed,
			ID: row.ID(field["id"]...), At: row.Time(field["time"]...), Session: row.ID(field["session"]...),
			Principal: row.Text(field["user"]...), Role: row.Text(field["role"]...),
			Client: row.Text(field["client"]...), Tag: row.Text(field["tag"]...),
			Database: row.Text(field["database"]...), Schema: row.Text(field["schema"]...),
			Runs: max(row.Int(field["runs"]...), 0),
		}
		if len(row.Bytes(field["sql"]...)) == 0 {
			row.Fail(fmt.Errorf("the statement's text (%s) is missing", field["sql"][0]))
		}
		if e.SQL, e.Cut = row.SQL(0, field["sql"]...); e.ID == "" {
			e.ID = places.Next(e.At, e.Principal, e.Session, e.Database, e.Schema, e.SQL)
		} else if len(e.ID) <= counterDigits && strings.Trim(e.ID, "0123456789") == "" {
			e.ID += "@" + e.At.UTC().Format(time.RFC3339Nano) + "/" + e.Principal + "/" + e.Session
		}
		return row.Add(e)
	}}
}

// outcome takes a status that it does not know for success, since a failure makes no consumer.
func outcome(row *table.Row, field map[string][]string) (failed, running bool) {
	switch strings.ToLower(row.Text(field["status"]...)) {
	case "running", "queued", "pending", "planning", "blocked":
		return false, true
	case "fail", "failed", "failure", "error", "errored", "aborted", "canceled", "cancelled", "killed", "incident", "false":
		return true, false
	case "success", "succeeded", "ok", "true":
		return false, false
	}
	switch strings.ToLower(row.Text(field["error"]...)) {
	case "", "0", "0.0", "00000", "false", "f", "no", "n", "none", "-", "n/a", "ok":
		return false, false
	}
	return true, false
}
