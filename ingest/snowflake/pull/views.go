package pull

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/snowflake"
	"github.com/downwind-data/downwind/ingest/table"
)

// view is a view of SNOWFLAKE.ACCOUNT_USAGE, and the kind that decodes its rows.
type view struct {
	name string
	kind table.Kind
	// role is the database role that may read it.
	role string
	// columns are named, since Snowflake adds and removes others. An account may not have the newer ones yet.
	columns, newer string
	// where picks the rows that matter now.
	where string
	// shows is what can hold on to a column without a sign in any other view.
	shows string
}

const (
	accountUsage  = "SNOWFLAKE.ACCOUNT_USAGE."
	tableColumns  = "TABLE_ID TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COMMENT "
	policyColumns = "POLICY_CATALOG POLICY_SCHEMA POLICY_NAME POLICY_SIGNATURE POLICY_RETURN_TYPE POLICY_BODY"
	notDeleted    = "DELETED IS NULL"
)

var (
	users = view{
		name: "USERS", kind: snowflake.Users, role: "SECURITY_VIEWER", where: "DELETED_ON IS NULL",
		columns: "NAME DISPLAY_NAME FIRST_NAME LAST_NAME EMAIL TYPE",
	}
	tables = view{
		name: "TABLES", kind: snowflake.Tables, role: "OBJECT_VIEWER", where: notDeleted,
		columns: tableColumns + "TABLE_TYPE TABLE_OWNER IS_DYNAMIC CLUSTERING_KEY", newer: "IS_HYBRID",
		shows: "hybrid tables and clustering keys",
	}
	columns = view{
		name: "COLUMNS", kind: snowflake.Columns, role: "OBJECT_VIEWER", where: notDeleted,
		columns: tableColumns + "COLUMN_NAME ORDINAL_POSITION DATA_TYPE IS_NULLABLE COLUMN_DEFAULT " +
			"NUMERIC_PRECISION NUMERIC_SCALE CHARACTER_MAXIMUM_LENGTH", newer: "EXPRESSION",
		shows: "virtual columns",
	}
	views = view{
		name: "VIEWS", kind: snowflake.Views, role: "OBJECT_VIEWER", where: notDeleted,
		columns: tableColumns + "VIEW_DEFINITION",
		shows:   "views that nobody has read",
	}
	dependencies = view{
		name: "OBJECT_DEPENDENCIES", kind: snowflake.ObjectDependencies, role: "OBJECT_VIEWER",
		columns: "REFERENCED_DATABASE REFERENCED_SCHEMA REFERENCED_OBJECT_NAME REFERENCED_OBJECT_DOMAIN " +
			"REFERENCING_DATABASE REFERENCING_SCHEMA REFERENCING_OBJECT_NAME REFERENCING_OBJECT_DOMAIN",
		shows: "streams, dynamic tables and secure functions",
	}

	// dependentViews each give one script.
	dependentViews = []view{{
		name: "GRANTS_TO_SHARES", kind: snowflake.GrantsToShares, role: "SECURITY_VIEWER", where: "DELETED_ON IS NULL",
		columns: "SHARE_NAME PRIVILEGE GRANTED_ON OBJECT_DATABASE OBJECT_SCHEMA OBJECT_NAME", shows: "shares",
	}, {
		name: "GRANTS_TO_ROLES", kind: snowflake.GrantsToRoles, role: "SECURITY_VIEWER", where: "DELETED_ON IS NULL AND GRANTED_TO = 'DATABASE_ROLE'",
		columns: "GRANTED_TO GRANTEE_NAME PRIVILEGE GRANTED_ON TABLE_CATALOG TABLE_SCHEMA NAME", shows: "shares through database roles",
	}, {
		name: "POLICY_REFERENCES", kind: snowflake.PolicyReferences, role: "GOVERNANCE_VIEWER",
		columns: "POLICY_DB POLICY_SCHEMA POLICY_NAME POLICY_KIND REF_DATABASE_NAME REF_SCHEMA_NAME REF_ENTITY_NAME REF_ENTITY_DOMAIN " +
			"REF_COLUMN_NAME REF_ARG_COLUMN_NAMES", shows: "the columns that policies take",
	}, {
		name: "ROW_ACCESS_POLICIES", kind: snowflake.Policies, role: "GOVERNANCE_VIEWER", where: notDeleted,
		columns: policyColumns, shows: "the tables that row access policies look up",
	}, {
		name: "MASKING_POLICIES", kind: snowflake.Policies, role: "GOVERNANCE_VIEWER", where: notDeleted,
		columns: policyColumns, shows: "the tables that masking policies look up",
	}, {
		name: "FUNCTIONS", kind: snowflake.Functions, role: "OBJECT_VIEWER", where: notDeleted,
		columns: "FUNCTION_CATALOG FUNCTION_SCHEMA FUNCTION_NAME ARGUMENT_SIGNATURE DATA_TYPE FUNCTION_LANGUAGE FUNCTION_DEFINITION",
		shows:   "the columns that SQL functions read",
	}, {
		name: "INDEX_COLUMNS", kind: snowflake.IndexColumns, role: "OBJECT_VIEWER", where: notDeleted,
		columns: "DATABASE_NAME SCHEMA_NAME TABLE_NAME INDEX_NAME NAME KEY_SEQUENCE IS_UNIQUE",
	}, {
		name: "DATABASES", kind: snowflake.Databases, role: "OBJECT_VIEWER", where: notDeleted,
		columns: "DATABASE_NAME TYPE",
	}}
)

func (v view) query(columns, where string) string {
	sql := "SELECT " + strings.Join(strings.Fields(columns), ", ") + " FROM " + accountUsage + v.name
	if where != "" {
		sql += " WHERE " + where
	}
	return sql
}

func (v view) table(s Settings) puller.Table {
	t := puller.Table{Name: v.name, Kind: v.kind, SQL: v.query(v.columns+" "+v.newer, v.where), Shows: v.shows,
		Grant: fmt.Sprintf("as ACCOUNTADMIN, run GRANT DATABASE ROLE SNOWFLAKE.%s TO ROLE %s", v.role, cmp.Or(s.Role, "<role>"))}
	if v.newer != "" {
		t.Older = v.query(v.columns, v.where)
	}
	return t
}

func datasetTables(s Settings) []puller.Table {
	// COLUMNS can keep rows of a dropped table, and a temporary table can have a lasting one's name.
	permanent := map[string]bool{}
	all := []puller.Table{tables.table(s), columns.table(s), views.table(s), dependencies.table(s)}
	all[0].Keep = func(row *table.Row) bool {
		permanent[row.Text("TABLE_ID")] = row.Text("TABLE_TYPE") != "TEMPORARY TABLE"
		return true
	}
	isPermanent := func(row *table.Row) bool { return permanent[row.Text("TABLE_ID")] }
	all[1].Keep, all[2].Keep = isPermanent, isPermanent
	return all
}
