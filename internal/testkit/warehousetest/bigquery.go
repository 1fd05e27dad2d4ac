package warehousetest

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const bigQueryTables = `
	CREATE TYPE table_name AS STRUCT(project_id VARCHAR, dataset_id VARCHAR, table_id VARCHAR);
	CREATE TABLE jobs (project VARCHAR, region VARCHAR, project_id VARCHAR, job_id VARCHAR, parent_job_id VARCHAR, creation_time TIMESTAMP, end_time TIMESTAMP,
		user_email VARCHAR, job_type VARCHAR, statement_type VARCHAR, state VARCHAR, query VARCHAR, error_result STRUCT(reason VARCHAR, message VARCHAR),
		referenced_tables table_name[], destination_table table_name, labels STRUCT(key VARCHAR, value VARCHAR)[], session_info STRUCT(session_id VARCHAR));
	CREATE VIEW bq_JOBS_BY_PROJECT AS FROM jobs;
	CREATE VIEW bq_JOBS_BY_ORGANIZATION AS SELECT * EXCLUDE (query) FROM jobs;
	CREATE TABLE bq_TABLES (project VARCHAR, region VARCHAR, table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, table_type VARCHAR, ddl VARCHAR);
	CREATE TABLE bq_COLUMNS (project VARCHAR, region VARCHAR, table_catalog VARCHAR, table_schema VARCHAR, table_name VARCHAR, column_name VARCHAR,
		ordinal_position INT, data_type VARCHAR, is_nullable VARCHAR, column_default VARCHAR, is_hidden VARCHAR);
	CREATE TABLE bq_ROUTINES (project VARCHAR, region VARCHAR, routine_body VARCHAR, ddl VARCHAR);`

var (
	bigQueryView = regexp.MustCompile("`([\\w-]+)`\\.`region-([\\w-]+)`\\.INFORMATION_SCHEMA\\.(\\w+)")
	accountKey   = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })
)

// BigQuery is an organization.
type BigQuery struct {
	*server
	// Key is a service account's, in JSON.
	Key string
	// Region and Project are where later tables and jobs go. With no Project, a job runs in that of its table.
	Region, Project string
}

func NewBigQuery(t testing.TB) *BigQuery {
	b := &BigQuery{server: newServer(t, NewEngine(t, dialect.BigQuery, bigQueryTables)), Region: "us"}
	key, err := accountKey()
	testenv.Check(t, err)
	file, _ := json.Marshal(object{"type": "service_account", "client_email": "downwind@example.com", "token_uri": b.URL + "/token",
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))})
	b.Key = string(file)
	b.handle("POST /token", func(r *http.Request) (int, any) {
		if _, err := jwt.Parse(r.FormValue("assertion"), func(*jwt.Token) (any, error) { return &key.PublicKey, nil }); err != nil {
			return http.StatusBadRequest, object{"error": "invalid_grant"}
		}
		return b.issueToken()
	})
	throttle := func(*http.Request) (int, any) {
		return googleError(http.StatusForbidden, "rateLimitExceeded", "Exceeded rate limits")
	}
	b.withToken("GET /bigquery/v2/projects/{project}/datasets", throttle, b.datasets)
	b.withToken("POST /bigquery/v2/projects/{project}/queries", throttle, b.query)
	b.withToken("GET /bigquery/v2/projects/{project}/queries/{job}", throttle, func(r *http.Request) (int, any) {
		job, _ := strconv.Atoi(r.PathValue("job"))
		from, _ := strconv.Atoi(r.FormValue("pageToken"))
		return b.page(job, from, r.FormValue("location"))
	})
	return b
}

func googleError(status int, reason, message string) (int, any) {
	return status, object{"error": object{"code": status, "message": message, "errors": []object{{"reason": reason}}}}
}

// datasets gives one on each page.
func (b *BigQuery) datasets(r *http.Request) (int, any) {
	found, _ := b.Query("SELECT DISTINCT upper(region), table_schema FROM bq_TABLES WHERE project = '" + r.PathValue("project") + "' ORDER BY ALL")
	page := object{}
	if i, _ := strconv.Atoi(r.FormValue("pageToken")); i < len(found.Rows) {
		page = object{"datasets": []object{{"location": found.Rows[i][0]}}, "nextPageToken": strconv.Itoa(i + 1)}
	}
	return http.StatusOK, page
}

func (b *BigQuery) query(r *http.Request) (int, any) {
	var request struct {
		Query, Location string
		UseLegacySQL    *bool
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.UseLegacySQL == nil || !strings.Contains(request.Query, "`region-"+request.Location+"`") {
		return googleError(http.StatusBadRequest, "invalid", "The query is not in standard SQL, or is for another location")
	}
	job, err := b.run(request.Query, bigQueryView.ReplaceAllString(request.Query,
		"(FROM bq_$3 WHERE region = '$2' AND (project = '$1' OR '$3' = 'JOBS_BY_ORGANIZATION'))"))
	switch {
	case err != nil && strings.Contains(err.Error(), "does not exist"):
		return googleError(http.StatusForbidden, "accessDenied", "Access Denied")
	case err != nil:
		return googleError(http.StatusBadRequest, "invalidQuery", err.Error())
	case job%2 == 0:
		return http.StatusOK, object{"jobComplete": false, "jobReference": object{"jobId": strconv.Itoa(job), "location": request.Location}}
	default:
		return b.page(job, 0, request.Location)
	}
}

func (b *BigQuery) page(job, from int, location string) (int, any) {
	found := b.results[job]
	if found.broken && from > 0 || location == "" {
		return googleError(http.StatusNotFound, "notFound", "Not found: Job")
	}
	to := min(from+found.pageSize(), len(found.Rows))
	rows := found.WithTimes(func(at time.Time) string { return strconv.FormatInt(at.UnixMicro(), 10) })[from:to]
	page := object{
		"jobComplete": true, "jobReference": object{"jobId": strconv.Itoa(job), "location": location}, "totalRows": strconv.Itoa(len(found.Rows)),
		"schema": object{"fields": lists.Map(found.Headings, func(name string) object { return object{"name": name} })},
		"rows": lists.Map(rows, func(row []any) object {
			return object{"f": lists.Map(row, func(v any) object { return object{"v": v} })}
		}),
	}
	if to < len(found.Rows) {
		page["pageToken"] = strconv.Itoa(to)
	}
	return http.StatusOK, page
}

// CreateTable takes a name of three parts. With a query, it is a view.
func (b *BigQuery) CreateTable(name, query string, columns ...string) {
	parts, kind := strings.Split(name, "."), "BASE TABLE"
	if query != "" {
		kind = "VIEW"
	}
	b.Exec("INSERT INTO bq_TABLES VALUES ($1, $2, $1, $3, $4, $5, $6)", parts[0], b.Region, parts[1], parts[2], kind, "CREATE VIEW `"+name+"`\nAS "+query+";")
	for i, column := range columns {
		b.Exec("INSERT INTO bq_COLUMNS VALUES ($1, $2, $1, $3, $4, $5, $6, 'INT64', 'YES', 'NULL', 'NO')", parts[0], b.Region, parts[1], parts[2], column, i+1)
	}
}

func (b *BigQuery) Run(s Statement) {
	parts := strings.Split(s.Table, ".")
	project := cmp.Or(b.Project, parts[0])
	named := func(dataset, table string) string {
		return fmt.Sprintf("{project_id: '%s', dataset_id: '%s', table_id: '%s'}", parts[0], dataset, table)
	}
	row := Row{"project": project, "project_id": project, "region": b.Region, "job_id": s.ID, "creation_time": s.At, "end_time": s.At.Add(s.Lasted),
		"user_email": s.User, "job_type": "QUERY", "statement_type": s.Kind(), "state": "DONE", "query": s.SQL,
		"referenced_tables": "[" + named(parts[1], parts[2]) + "]", "labels": "[]"}
	if s.Kind() == "SELECT" {
		row["destination_table"] = named(fmt.Sprintf("_%x", sha1.Sum([]byte(s.User))), "anon"+s.ID)
	}
	if s.Session != "" {
		row["session_info"] = "{session_id: '" + s.Session + "'}"
	}
	b.Insert("jobs", row)
}
