package pull

import (
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/infoschema"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/listing"
	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/redshift"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	seesAllSQL = `SELECT 1 FROM svv_user_info WHERE user_name = current_user AND (superuser OR UPPER(TRIM(syslog_access)) = 'UNRESTRICTED')`
	// The others belong to Redshift itself.
	databasesSQL = `SELECT database_name FROM svv_redshift_databases
		WHERE database_type = 'local' AND database_name NOT IN ('padb_harvest', 'sys:internal', 'template0', 'template1') ORDER BY 1`
	notSystem    = ` NOT IN ('pg_catalog', 'information_schema', 'pg_internal', 'pg_automv', 'pg_auto_copy', 'pg_mv', 'pg_s3')`
	catalogGrant = "as a superuser, run GRANT ACCESS CATALOG TO a role of this user's"
)

// statements has a row for each piece of a text. The history's own copy, which may be cut, stands in where there are none.
var statements = puller.Log{
	Engine: puller.Engine{
		Time: func(at time.Time) string { return at.UTC().Format("TIMESTAMP '2006-01-02 15:04:05.000'") }, Seconds: "EXTRACT(epoch FROM %s)",
	},
	From: "sys_query_history h LEFT JOIN sys_query_text t ON t.query_id = h.query_id LEFT JOIN svv_user_info u ON u.user_id = h.user_id",
	Columns: append(strings.Fields("h.user_id h.query_id h.query_label h.session_id h.database_name h.status h.start_time h.error_message t.sequence t.text"),
		"u.user_name AS username", "CASE WHEN t.sequence IS NULL THEN h.query_text END AS query_text"),
	Start: "h.start_time", End: "h.end_time",
}

var history = func() puller.History {
	h := statements.History(puller.Table{Name: "SYS_QUERY_HISTORY", Kind: redshift.QueryText})
	// The reader holds only so many pieces, so those of a statement must come together.
	const inOrder = " ORDER BY h.start_time, h.query_id, t.sequence"
	during, late := h.During, h.Late
	h.During = func(slice puller.Slice) string { return during(slice) + inOrder }
	h.Late = func(began lineage.Span) string { return late(began) + inOrder }
	return h
}()

var datashares = puller.Table{
	Name: "SVV_DATASHARE_OBJECTS", Kind: redshift.Datashares, Shows: "datashares", Grant: catalogGrant,
	SQL: `SELECT s.share_type, s.share_name, s.source_database, s.consumer_database, o.object_type, o.object_name, o.include_new
		FROM svv_datashares s LEFT JOIN svv_datashare_objects o USING (share_type, share_name, producer_account, producer_namespace)`,
}

// datasetsOf takes a query in that database, since PG_VIEWS has only its own.
func datasetsOf(database string, query puller.Query) []puller.Table {
	return []puller.Table{{
		Name: "SVV_COLUMNS of " + database, Kind: infoschema.Columns, Query: query, Shows: "the columns that * stands for", Grant: catalogGrant,
		SQL: `SELECT table_catalog, table_schema, table_name, column_name, ordinal_position, is_nullable, column_default, remarks AS comment,
			data_type || CASE WHEN data_type = 'numeric' THEN COALESCE('(' || numeric_precision || ',' || numeric_scale || ')', '')
				ELSE COALESCE('(' || character_maximum_length || ')', '') END AS data_type
			FROM svv_columns WHERE table_schema` + notSystem,
	}, {
		Name: "PG_VIEWS of " + database, Kind: infoschema.Tables, Query: query, Shows: "views that nobody has read", Grant: catalogGrant,
		SQL: `SELECT current_database() AS table_catalog, schemaname AS table_schema, viewname AS table_name, 'VIEW' AS table_type,
			definition AS view_definition FROM pg_views WHERE schemaname` + notSystem,
	}}
}

func policiesOf(database string, query puller.Query) puller.Table {
	return puller.Table{
		Name: "SVV_RLS_POLICY of " + database, Query: query, Shows: "the columns that row-level policies take",
		Grant: "as a superuser, run GRANT ROLE sys:secadmin TO this user",
		Kind:  table.Kind{New: listing.Reader("redshift-policies", statePolicy)},
		SQL: `SELECT p.poldb, p.polname, p.polalias, p.polatts, p.polqual, a.relschema, a.relname
			FROM svv_rls_policy p JOIN svv_rls_attached_policy a ON a.polname = p.polname WHERE p.poldb = current_database()`,
	}
}

func statePolicy(row *table.Row, _ source.Options) (database, statement string) {
	var columns []string
	for column := range jsonstream.Elements(row.JSON("polatts")) {
		columns = append(columns, lineage.Exact(jsonstream.String(column, "colname"))+" "+jsonstream.String(column, "type"))
	}
	policy := lineage.Exact(row.Required("polname"))
	statement = "CREATE RLS POLICY " + policy
	if columns != nil {
		statement += " WITH (" + strings.Join(columns, ", ") + ") " + lineage.Exact(row.Text("polalias"))
	}
	return row.Text("poldb"), statement + " USING (" + row.Required("polqual") + "); " +
		"ATTACH RLS POLICY " + policy + " ON " + lineage.Exact(row.Required("relschema"), row.Required("relname")) + " TO PUBLIC"
}
