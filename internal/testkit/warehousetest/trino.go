package warehousetest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// LogColumns is the setting log.columns, in YAML, for the table queries that Trino has.
const LogColumns = "{id: id, time: began, user: login, session: connection, sql: text}"

// Trino has a table of logged statements, and no catalogs.
type Trino struct{ *server }

func NewTrino(t testing.TB) *Trino {
	const tables = "CREATE TABLE queries (id VARCHAR, began TIMESTAMP, login VARCHAR, connection VARCHAR, text VARCHAR)"
	s := &Trino{newServer(t, NewEngine(t, dialect.Trino, tables))}
	s.handle("POST /v1/statement", func(r *http.Request) (int, any) {
		query, _ := io.ReadAll(r.Body)
		id, err := s.run(string(query), string(query))
		if err != nil {
			return http.StatusOK, object{"id": strconv.Itoa(id), "error": object{"message": err.Error(), "errorName": "SYNTAX_ERROR", "errorType": "USER_ERROR"}}
		}
		return http.StatusOK, object{"id": strconv.Itoa(id), "nextUri": fmt.Sprintf("%s/v1/statement/%d/0", s.URL, id)}
	})
	s.handle("GET /v1/statement/{id}/{from}", s.page)
	s.mux.HandleFunc("DELETE /", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	return s
}

func (s *Trino) page(r *http.Request) (int, any) {
	id, _ := strconv.Atoi(r.PathValue("id"))
	from, _ := strconv.Atoi(r.PathValue("from"))
	found := s.results[id]
	if found.broken && from > 0 {
		return http.StatusOK, object{"error": object{"message": "A worker has gone", "errorName": "REMOTE_TASK_ERROR", "errorType": "INTERNAL_ERROR"}}
	}
	to := min(from+found.pageSize(), len(found.Rows))
	page := object{"id": strconv.Itoa(id), "data": found.WithTimes(func(at time.Time) string { return at.Format(time.RFC3339Nano) })[from:to],
		"columns": lists.Map(found.Headings, func(name string) object {
			return object{"name": name, "type": "varchar", "typeSignature": object{"rawType": "varchar"}}
		})}
	if to < len(found.Rows) {
		page["nextUri"] = fmt.Sprintf("%s/v1/statement/%d/%d", s.URL, id, to)
	}
	return http.StatusOK, page
}

func (s *Trino) Run(statement Statement) {
	s.Exec("INSERT INTO queries VALUES (?, ?, ?, ?, ?)", statement.ID, statement.At, statement.User, orNull(statement.Session), statement.SQL)
}
