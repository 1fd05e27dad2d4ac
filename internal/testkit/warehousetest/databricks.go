package warehousetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// What the Databricks server accepts for signing in.
const ClientID, ClientSecret = "downwind", "correct-client-secret-75"

const databricksTables = `
	CREATE TABLE query_history (statement_id VARCHAR, session_id VARCHAR, start_time TIMESTAMP, end_time TIMESTAMP, execution_status VARCHAR,
		error_message VARCHAR, executed_by VARCHAR, executed_as VARCHAR, executed_by_user_id VARCHAR, statement_text VARCHAR, statement_type VARCHAR,
		client_application VARCHAR, client_driver VARCHAR, from_result_cache BOOLEAN, query_source STRUCT(dashboard_id VARCHAR), query_tags MAP(VARCHAR, VARCHAR));
	CREATE TABLE access_column_lineage (statement_id VARCHAR, event_id VARCHAR, event_time TIMESTAMP, event_date DATE, created_by VARCHAR,
		entity_type VARCHAR, entity_id VARCHAR, entity_run_id VARCHAR, entity_metadata STRUCT(notebook_id VARCHAR), direct_access BOOLEAN,
		source_table_full_name VARCHAR, source_path VARCHAR, source_type VARCHAR, target_table_full_name VARCHAR, target_path VARCHAR,
		source_column_name VARCHAR, target_column_name VARCHAR);
	CREATE VIEW access_table_lineage AS SELECT DISTINCT * EXCLUDE (source_column_name, target_column_name) FROM access_column_lineage;
	CREATE TABLE information_schema_tables (table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, table_type VARCHAR, comment VARCHAR);
	CREATE TABLE information_schema_views (table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, view_definition VARCHAR);
	CREATE TABLE information_schema_columns (table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, column_name VARCHAR, ordinal_position INT,
		full_data_type VARCHAR, is_nullable VARCHAR, column_default VARCHAR, comment VARCHAR);
	CREATE TABLE information_schema_table_share_usage (catalog_name VARCHAR, schema_name VARCHAR, table_name VARCHAR, share_name VARCHAR);
	CREATE TABLE information_schema_row_filters (table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, filter_name VARCHAR, target_columns VARCHAR);
	CREATE TABLE information_schema_column_masks (table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, column_name VARCHAR,
		mask_name VARCHAR, using_columns VARCHAR);`

var systemTable = regexp.MustCompile(`\bsystem\.(\w+)\.(\w+)`)

// Databricks is a workspace.
type Databricks struct{ *server }

func NewDatabricks(t testing.TB) *Databricks {
	d := &Databricks{newServer(t, NewEngine(t, dialect.Databricks, databricksTables))}
	d.handle("POST /oidc/v1/token", func(r *http.Request) (int, any) {
		if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret || r.FormValue("scope") != "all-apis" {
			return http.StatusUnauthorized, object{"error": "invalid_client"}
		}
		return d.issueToken()
	})
	throttle := func(*http.Request) (int, any) {
		return http.StatusTooManyRequests, object{"error_code": "REQUEST_LIMIT_EXCEEDED"}
	}
	d.withToken("POST /api/2.0/sql/statements", throttle, d.execute)
	d.withToken("GET /api/2.0/sql/statements/{id}", throttle, func(r *http.Request) (int, any) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		return d.status(id)
	})
	d.withToken("GET /api/2.0/sql/statements/{id}/result/chunks/{chunk}", throttle, func(r *http.Request) (int, any) {
		chunk, _ := strconv.Atoi(r.PathValue("chunk"))
		link := fmt.Sprintf("%s/storage/%s/%d?signature=%s", d.URL, r.PathValue("id"), chunk, ClientSecret[:7]+"-signature")
		return http.StatusOK, object{"external_links": []object{{"chunk_index": chunk, "external_link": link}}}
	})
	d.mux.HandleFunc("GET /storage/{id}/{chunk}", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token was sent to cloud storage")
		}
		d.download(w, r)
	})
	return d
}

func (d *Databricks) execute(r *http.Request) (int, any) {
	var request map[string]string
	if json.NewDecoder(r.Body).Decode(&request) != nil || request["warehouse_id"] == "" || request["disposition"] != "EXTERNAL_LINKS" {
		return http.StatusBadRequest, object{"error_code": "INVALID_PARAMETER_VALUE"}
	}
	id, err := d.run(request["statement"], systemTable.ReplaceAllString(request["statement"], "${1}_$2"))
	if err == nil {
		return d.status(id)
	}
	failure := object{"message": err.Error(), "sql_state": "42601"}
	if strings.Contains(err.Error(), "does not exist") {
		failure = object{"message": "[INSUFFICIENT_PERMISSIONS] Insufficient privileges", "sql_state": "42501"}
	}
	return http.StatusOK, object{"statement_id": strconv.Itoa(id), "status": object{"state": "FAILED", "error": failure}}
}

// status says at first that every fifth statement is still running.
func (d *Databricks) status(id int) (int, any) {
	found := &d.results[id]
	answer := object{"statement_id": strconv.Itoa(id), "status": object{"state": "PENDING"}}
	if found.polled || id%5 != 0 {
		answer["status"], answer["manifest"] = object{"state": "SUCCEEDED"}, object{
			"schema":          object{"columns": lists.Map(found.Headings, func(name string) object { return object{"name": name} })},
			"total_row_count": len(found.Rows), "total_chunk_count": (len(found.Rows) + found.pageSize() - 1) / found.pageSize(),
		}
	}
	found.polled = true
	return http.StatusOK, answer
}

func (d *Databricks) download(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	chunk, _ := strconv.Atoi(r.PathValue("chunk"))
	found := d.results[id]
	if found.broken && chunk > 0 {
		http.Error(w, "Request has expired", http.StatusForbidden)
		return
	}
	rows := found.WithTimes(func(at time.Time) string { return at.Format("2006-01-02T15:04:05.000Z") })[chunk*found.pageSize():]
	_ = json.NewEncoder(w).Encode(rows[:min(len(rows), found.pageSize())])
}

// CreateTable takes a name of three parts. With a query, it is a view.
func (d *Databricks) CreateTable(name, query string, columns ...string) {
	parts, kind := strings.Split(name, "."), "MANAGED"
	if query != "" {
		kind = "VIEW"
		d.Exec("INSERT INTO information_schema_views VALUES (?, ?, ?, ?)", parts[0], parts[1], parts[2], query)
	}
	d.Exec("INSERT INTO information_schema_tables VALUES (?, ?, ?, ?, NULL)", parts[0], parts[1], parts[2], kind)
	for i, column := range columns {
		d.Exec("INSERT INTO information_schema_columns VALUES (?, ?, ?, ?, ?, 'bigint', 'YES', NULL, NULL)", parts[0], parts[1], parts[2], column, i)
	}
}

func (d *Databricks) Run(s Statement) {
	d.Insert("query_history", Row{"statement_id": s.ID, "session_id": orNull(s.Session), "start_time": s.At, "end_time": s.At.Add(s.Lasted),
		"execution_status": "FINISHED", "executed_by": s.User, "statement_text": s.SQL, "statement_type": s.Kind()})
	for _, column := range s.Columns {
		ended := s.At.Add(s.Lasted + time.Second)
		d.Insert("access_column_lineage", Row{"statement_id": s.ID, "event_time": ended, "event_date": ended, "created_by": s.User,
			"source_table_full_name": s.Table, "source_type": "TABLE", "source_column_name": column})
	}
}
