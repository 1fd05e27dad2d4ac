package snowflaketest

import (
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// Row is a row of a view, by column name. Columns that the view lacks here are left out.
type Row = warehousetest.Row

const (
	ofTable  = "TABLE_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COMMENT DELETED "
	ofPolicy = "POLICY_CATALOG POLICY_SCHEMA POLICY_NAME POLICY_SIGNATURE POLICY_RETURN_TYPE POLICY_BODY DELETED"
)

// accountUsage has some columns of each view, as Snowflake's documentation names them.
var accountUsage = map[string]string{
	"QUERY_HISTORY": "QUERY_ID QUERY_TEXT QUERY_TYPE QUERY_TAG DATABASE_NAME SCHEMA_NAME SESSION_ID USER_NAME ROLE_NAME EXECUTION_STATUS " +
		"ERROR_CODE ERROR_MESSAGE START_TIME END_TIME",
	"ACCESS_HISTORY": "QUERY_ID QUERY_START_TIME USER_NAME DIRECT_OBJECTS_ACCESSED BASE_OBJECTS_ACCESSED OBJECTS_MODIFIED OBJECT_MODIFIED_BY_DDL " +
		"POLICIES_REFERENCED PARENT_QUERY_ID ROOT_QUERY_ID",
	"SESSIONS": "SESSION_ID CREATED_ON CLIENT_APPLICATION_ID CLIENT_ENVIRONMENT",
	"USERS":    "NAME DISPLAY_NAME FIRST_NAME LAST_NAME EMAIL TYPE DELETED_ON",
	"TABLES":   ofTable + "TABLE_TYPE TABLE_OWNER IS_DYNAMIC IS_HYBRID CLUSTERING_KEY",
	"COLUMNS": ofTable + "COLUMN_NAME ORDINAL_POSITION DATA_TYPE IS_NULLABLE COLUMN_DEFAULT NUMERIC_PRECISION NUMERIC_SCALE " +
		"CHARACTER_MAXIMUM_LENGTH EXPRESSION",
	"VIEWS": ofTable + "VIEW_DEFINITION",
	"OBJECT_DEPENDENCIES": "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME REFERENCED_OBJECT_DOMAIN " +
		"REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME REFERENCING_OBJECT_DOMAIN",
	"GRANTS_TO_SHARES": "SHARE_NAME PRIVILEGE GRANTED_ON OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME DELETED_ON",
	"GRANTS_TO_ROLES":  "GRANTED_TO GRANTEE_NAME PRIVILEGE GRANTED_ON TABLE_CATALOG TABLE_SCHEMA NAME DELETED_ON",
	"POLICY_REFERENCES": "POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME REF_ENTITY_DOMAIN " +
		"REF_COLUMN_NAME REF_ARG_COLUMN_NAMES",
	"ROW_ACCESS_POLICIES": ofPolicy,
	"MASKING_POLICIES":    ofPolicy,
	"FUNCTIONS":           "FUNCTION_CATALOG FUNCTION_SCHEMA FUNCTION_NAME ARGUMENT_SIGNATURE DATA_TYPE FUNCTION_LANGUAGE FUNCTION_DEFINITION DELETED",
	"INDEX_COLUMNS":       "DATABASE_NAME SCHEMA_NAME TABLE_NAME INDEX_NAME NAME KEY_SEQUENCE IS_UNIQUE DELETED",
	"DATABASES":           "DATABASE_NAME TYPE DELETED",
}

const prefix = "SNOWFLAKE.ACCOUNT_USAGE."

func createViews() string {
	script := "ATTACH ':memory:' AS SNOWFLAKE; CREATE SCHEMA SNOWFLAKE.ACCOUNT_USAGE;"
	for view, columns := range accountUsage {
		script += fmt.Sprintf("CREATE TABLE %s%s (%s);", prefix, view, strings.Join(lists.Map(strings.Fields(columns), func(name string) string {
			if strings.HasSuffix(name, "_TIME") || name == "CREATED_ON" {
				return name + " TIMESTAMP"
			}
			return lineage.Exact(name) + " VARCHAR"
		}), ", "))
	}
	return script
}

func (s *Server) Insert(view string, rows ...Row) {
	for _, row := range rows {
		kept := Row{}
		for _, column := range strings.Fields(accountUsage[view]) {
			if at, isTime := row[column].(time.Time); isTime {
				kept[column] = at.UTC().Format(time.RFC3339Nano)
			} else if row[column] != nil {
				kept[column] = fmt.Sprint(row[column])
			}
		}
		s.engine.Insert(prefix+view, kept)
	}
}

func (s *Server) Replace(view string, rows ...Row) {
	s.engine.Exec("DELETE FROM " + prefix + view)
	s.Insert(view, rows...)
}
