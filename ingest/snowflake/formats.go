// Package snowflake reads the views of SNOWFLAKE.ACCOUNT_USAGE, from exports or for package pull.
package snowflake

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
)

const withHeader = "export it again with HEADER = TRUE"

var (
	accessColumns = []string{directColumn, baseColumn, modifiedColumn, ddlColumn}
	tableName     = [][]string{{"TABLE_CATALOG"}, {"TABLE_SCHEMA"}, {"TABLE_NAME"}}
)

// The views, as kinds of file.
var (
	// AccessHistory also reads an export that joins it to QUERY_HISTORY.
	AccessHistory = table.Kind{
		Name: accessHistory, Advice: withHeader, New: newAccessHistory,
		Needs: [][]string{{"QUERY_ID"}, {"QUERY_START_TIME", "START_TIME"}, accessColumns},
	}
	QueryHistory = table.Kind{
		Name: queryHistory, Advice: withHeader, New: newQueryHistory,
		Needs: [][]string{{"QUERY_ID"}, {"START_TIME"}, {"QUERY_TEXT", "EXECUTION_STATUS", "QUERY_TAG", "ROLE_NAME"}},
		Marks: []string{"EXECUTION_STATUS", "QUERY_TAG", "ROLE_NAME", "WAREHOUSE_NAME"}, Dialect: "snowflake",
		// Redshift's SYS_QUERY_HISTORY has much the same headings.
		Lacks: slices.Concat(accessColumns, []string{"query_label", "result_cache_hit", "redshift_version", "returned_rows", "sequence"}),
	}
	Sessions = table.Kind{
		Name: "snowflake-sessions", Advice: withHeader, New: newSessions,
		Needs: [][]string{{"SESSION_ID"}, {"CLIENT_APPLICATION_ID", "CLIENT_ENVIRONMENT"}},
		Lacks: []string{"QUERY_ID", "QUERY_TEXT"},
	}
	Users = table.Kind{
		Name: users, Advice: withHeader, New: newUsers,
		Needs: [][]string{{"NAME"}, {"LOGIN_NAME", "DISPLAY_NAME", "EMAIL"}},
		Marks: []string{"LOGIN_NAME", "DELETED_ON", "DEFAULT_ROLE", "LAST_SUCCESS_LOGIN"}, Dialect: "snowflake",
		Lacks: []string{"QUERY_ID", "QUERY_TEXT", "SESSION_ID", "TABLE_NAME", "SQL", "QUERY"},
	}
	Tables = table.Kind{
		Name: tables, Advice: withHeader, New: newTables,
		Needs: slices.Concat(tableName, [][]string{{"TABLE_TYPE"}}),
		Lacks: []string{"COLUMN_NAME", "VIEW_DEFINITION", "QUERY_ID"},
	}
	Columns = table.Kind{
		Name: columns, Advice: withHeader, New: newColumns,
		Needs: slices.Concat(tableName, [][]string{{"COLUMN_NAME"}}),
		Lacks: []string{"QUERY_ID"},
	}
	Views = table.Kind{
		Name: views, Advice: withHeader, New: newViews,
		Needs: slices.Concat(tableName, [][]string{{"VIEW_DEFINITION"}}),
		Lacks: []string{"COLUMN_NAME", "QUERY_ID"},
	}
	ObjectDependencies = table.Kind{
		Name: dependencies, Advice: withHeader, New: newDependencies,
		Needs: [][]string{{"REFERENCING_OBJECT_NAME"}, {"REFERENCED_OBJECT_NAME"}},
	}
)

// Formats gives a format for each view.
func Formats() []source.Format {
	return []source.Format{
		orHeaderless(AccessHistory.Format(), headerlessAccess, nil),
		orHeaderless(QueryHistory.Format(), headerlessHistory, headerlessAccess),
		Sessions.Format(), Users.Format(), Tables.Format(), Columns.Format(), Views.Format(), ObjectDependencies.Format(),
	}
}

// COPY INTO writes no header unless it is asked to. Both histories start with a query id.
var (
	headerlessHistory = regexp.MustCompile(`^"?01[0-9a-f]{6}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"?,`)
	headerlessAccess  = regexp.MustCompile(headerlessHistory.String() + `"?\d[^,\n]*,[^,\n]*,"?(\[|\\+N)`)
	errHeaderless     = errors.New("this looks like a CSV from COPY INTO with no header row, and Snowflake moves columns between releases: " +
		withHeader + ", or give each column's position, as in --column QUERY_ID=1")
)

// orHeaderless also detects a file with no header, in order to say what to do about it.
func orHeaderless(format source.Format, is, isNot *regexp.Regexp) source.Format {
	headerless := func(head []byte, options source.Options) bool {
		return len(options.Columns) == 0 && is.Match(head) && (isNot == nil || !isNot.Match(head))
	}
	detect, read := format.Detect, format.Read
	format.Detect = func(head []byte, options source.Options) bool {
		return headerless(head, options) || detect(head, options)
	}
	format.Read = func(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
		if headerless(file.Head, options) {
			return errHeaderless
		}
		return read(ctx, file, options, sink)
	}
	return format
}
