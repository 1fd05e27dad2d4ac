package pull

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/snowflake"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

// view is a view of SNOWFLAKE.ACCOUNT_USAGE, and the kind that decodes its rows.
type view struct {
	name string
	kind table.Kind
	// role is the database role that may read it.
	role string
	// columns are named, since Snowflake adds and removes others.
	columns string
	// time is the column of a history. Without it, deleted is the one that is null while an object lives.
	time, deleted string
}

const tableColumns = "TABLE_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COMMENT "

var (
	queryHistory = view{
		name: "QUERY_HISTORY", kind: snowflake.QueryHistory, role: "GOVERNANCE_VIEWER", time: "START_TIME",
		columns: "QUERY_ID QUERY_TEXT QUERY_TYPE QUERY_TAG DATABASE_NAME SCHEMA_NAME SESSION_ID USER_NAME ROLE_NAME EXECUTION_STATUS START_TIME",
	}
	accessHistory = view{
		name: "ACCESS_HISTORY", kind: snowflake.AccessHistory, role: "GOVERNANCE_VIEWER", time: "QUERY_START_TIME",
		columns: "QUERY_ID QUERY_START_TIME USER_NAME DIRECT_OBJECTS_ACCESSED BASE_OBJECTS_ACCESSED OBJECTS_MODIFIED " +
			"OBJECT_MODIFIED_BY_DDL PARENT_QUERY_ID ROOT_QUERY_ID",
	}
	sessions = view{
		name: "SESSIONS", kind: snowflake.Sessions, role: "SECURITY_VIEWER", time: "CREATED_ON",
		columns: "SESSION_ID CLIENT_APPLICATION_ID CLIENT_ENVIRONMENT",
	}
	users = view{
		name: "USERS", kind: snowflake.Users, role: "SECURITY_VIEWER", deleted: "DELETED_ON",
		columns: "NAME DISPLAY_NAME FIRST_NAME LAST_NAME EMAIL TYPE",
	}
	tables = view{
		name: "TABLES", kind: snowflake.Tables, role: "OBJECT_VIEWER", deleted: "DELETED",
		columns: tableColumns + "TABLE_TYPE TABLE_OWNER IS_DYNAMIC",
	}
	columns = view{
		name: "COLUMNS", kind: snowflake.Columns, role: "OBJECT_VIEWER", deleted: "DELETED",
		columns: tableColumns + "COLUMN_NAME ORDINAL_POSITION DATA_TYPE IS_NULLABLE COLUMN_DEFAULT " +
			"NUMERIC_PRECISION NUMERIC_SCALE CHARACTER_MAXIMUM_LENGTH",
	}
	views = view{
		name: "VIEWS", kind: snowflake.Views, role: "OBJECT_VIEWER", deleted: "DELETED",
		columns: tableColumns + "VIEW_DEFINITION",
	}
	dependencies = view{
		name: "OBJECT_DEPENDENCIES", kind: snowflake.ObjectDependencies, role: "OBJECT_VIEWER",
		columns: "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME REFERENCED_OBJECT_DOMAIN " +
			"REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME REFERENCING_OBJECT_DOMAIN",
	}
)

// query binds milliseconds, because a bound time has no zone and would be read in the session's.
func (v view) query(span lineage.Span) (sql string, arguments []any) {
	sql = "SELECT " + strings.ReplaceAll(v.columns, " ", ", ") + " FROM SNOWFLAKE.ACCOUNT_USAGE." + v.name
	switch {
	case v.time != "":
		sql += " WHERE " + v.time + " >= TO_TIMESTAMP_LTZ(?, 3) AND " + v.time + " < TO_TIMESTAMP_LTZ(?, 3)"
		arguments = []any{span.From.UnixMilli(), span.To.UnixMilli()}
	case v.deleted != "":
		sql += " WHERE " + v.deleted + " IS NULL"
	}
	return sql, arguments
}

// explain adds the grant that would fix an error.
func (v view) explain(err error, s Settings) error {
	role := cmp.Or(s.Role, "<role>")
	switch {
	case hasCode(err, codeNotAuthorized):
		return fmt.Errorf("%s may not be read: as ACCOUNTADMIN, run GRANT DATABASE ROLE SNOWFLAKE.%s TO ROLE %s (%w)", v.name, v.role, role, err)
	case hasCode(err, codeNoWarehouse):
		return fmt.Errorf("no warehouse can run the query: set warehouse, and run GRANT USAGE ON WAREHOUSE %s TO ROLE %s (%w)",
			cmp.Or(s.Warehouse, "<warehouse>"), role, err)
	case err != nil:
		return fmt.Errorf("reading %s: %w", v.name, err)
	}
	return nil
}

// hasRows also proves that the view and its columns can be read.
func (a *account) hasRows(ctx context.Context, v view, span lineage.Span) (bool, error) {
	sql, arguments := v.query(span)
	rows, err := a.db.QueryContext(ctx, sql+" LIMIT 1", arguments...)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	found := rows.Next()
	return found, rows.Err()
}

// tally says how the reading of one view went.
type tally struct {
	rows int
	// whole is set when the view could be read, and no row was rejected.
	whole bool
}

// read sends a view's rows to the sink. Keep sees each row first, and may have it skipped.
func (a *account) read(ctx context.Context, v view, span lineage.Span, options source.Options, sink source.Sink, keep func(*table.Row) bool) (tally, error) {
	sql, arguments := v.query(span)
	result, err := a.db.QueryContext(ctx, sql, arguments...) //nolint:rowserrcheck,sqlclosecheck // watched does both.
	if err != nil {
		return tally{}, err
	}
	rows := &watched{cursor: result, patience: longestStall}
	defer rows.close()
	headings := strings.Fields(v.columns)
	cells, targets := make([][]byte, len(headings)), make([]any, len(headings))
	for i := range cells {
		targets[i] = (*cell)(&cells[i])
	}
	row, reader, count := v.kind.NewRow(headings, options, sink), v.kind.New(options, sink), 0
	for rows.next(ctx) {
		if err := result.Scan(targets...); err != nil {
			return tally{}, err
		}
		count++
		if row.Set(count, cells); keep != nil && !keep(row) {
			sink.Skip()
		} else if err := reader.Row(row); err != nil {
			return tally{}, err
		}
	}
	// A chunk of the result can fail after rows have come.
	if err = rows.err(); err == nil && reader.End != nil {
		err = reader.End(row.Whole())
	}
	return tally{rows: count, whole: row.Whole()}, err
}

// cell takes a value as the text that an export would hold.
type cell []byte

func (c *cell) Scan(value any) error {
	*c = (*c)[:0]
	switch value := value.(type) {
	case nil:
	case string:
		*c = append(*c, strings.ToValidUTF8(value, "\ufffd")...)
	case time.Time:
		*c = value.AppendFormat(*c, time.RFC3339Nano)
	default:
		*c = fmt.Append(*c, value)
	}
	return nil
}
