package snowflaketest

import (
	"encoding/json"
	"strings"

	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// QueryRow gives a statement's row of QUERY_HISTORY.
func QueryRow(s warehousetest.Statement) Row {
	return Row{
		"QUERY_ID": s.ID, "START_TIME": s.At, "END_TIME": s.At.Add(s.Lasted), "USER_NAME": s.User, "QUERY_TAG": s.Tag, "SESSION_ID": s.Session,
		"QUERY_TEXT": s.SQL, "QUERY_TYPE": s.Kind(), "EXECUTION_STATUS": "SUCCESS",
	}
}

// AccessRow gives a statement's row of ACCESS_HISTORY, in which names are in upper case.
func AccessRow(s warehousetest.Statement) Row {
	var columns []map[string]any
	for i, name := range s.Columns {
		columns = append(columns, map[string]any{"columnId": i + 1, "columnName": strings.ToUpper(name)})
	}
	objects, _ := json.MarshalIndent([]map[string]any{{"objectDomain": "Table", "objectName": strings.ToUpper(s.Table), "columns": columns}}, "", "  ")
	return Row{
		"QUERY_ID": s.ID, "QUERY_START_TIME": s.At, "USER_NAME": s.User,
		"DIRECT_OBJECTS_ACCESSED": string(objects), "BASE_OBJECTS_ACCESSED": string(objects), "OBJECTS_MODIFIED": "[]",
	}
}

// Run logs statements in both histories.
func (s *Server) Run(statements ...warehousetest.Statement) {
	for _, statement := range statements {
		s.Insert("QUERY_HISTORY", QueryRow(statement))
		s.Insert("ACCESS_HISTORY", AccessRow(statement))
	}
}

// CreateTable lists a table, whose name has three parts, in TABLES and COLUMNS.
func (s *Server) CreateTable(id int, name string, columns ...string) {
	parts := strings.Split(name, ".")
	row := func(more Row) Row {
		more["TABLE_ID"], more["TABLE_CATALOG"], more["TABLE_SCHEMA"], more["TABLE_NAME"] = id, parts[0], parts[1], parts[2]
		return more
	}
	s.Insert("TABLES", row(Row{"TABLE_TYPE": "BASE TABLE"}))
	for i, column := range columns {
		s.Insert("COLUMNS", row(Row{"COLUMN_NAME": column, "ORDINAL_POSITION": i + 1, "DATA_TYPE": "TEXT"}))
	}
}
