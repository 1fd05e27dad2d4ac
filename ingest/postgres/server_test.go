package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testenv"
	"github.com/downwind-data/downwind/internal/testenv/pgtest"
)

// workload runs statements by both protocols, and gives those that succeeded, in order.
func workload(t *testing.T, server *pgtest.Server, user, database string) (succeeded []string) {
	conn := server.Connect(user, database).PgConn()
	defer conn.Close(t.Context())
	note := func(sql string, err error) {
		if err == nil {
			succeeded = append(succeeded, user+": "+sql)
		}
	}
	simple := func(sql string) {
		_, err := conn.Exec(t.Context(), sql).ReadAll()
		note(sql, err)
	}
	extended := func(sql string, values ...[]byte) {
		note(sql, conn.ExecParams(t.Context(), sql, values, nil, nil, nil).Read().Err)
	}
	const lookup, insert = "select \"Total\"\n\tfrom orders -- by id\nwhere id = $1", "insert into orders values ($1, 5)"
	simple(`create table orders (id int primary key, "Total" int)`)
	simple(`create table orders (id int primary key, "Total" int)`)
	extended(insert, []byte("1"))
	extended(insert, []byte("1"))
	extended(insert, []byte("2"))
	extended(insert, []byte("secret"))
	simple("select id from orders")
	simple("select id from orders")
	simple("select nope from orders")
	simple("selec 1")
	simple("set search_path = public; select id from orders; select 'a,\"b\"\n'")
	extended(lookup, []byte("1"))
	extended(lookup, []byte("2"))
	extended(lookup, []byte("secret"))
	extended(lookup, []byte("1"))
	// The same text as the session's last, which now fails before it would be logged.
	server.Exec(pgtest.Superuser, database, `alter table orders rename "Total" to total`)
	extended(lookup, []byte("1"))
	extended("select 1 / (id - 2) from orders")
	extended("create view broken as select nope from orders")
	simple("prepare p(int) as select total from orders where id = $1")
	_, err := conn.Exec(t.Context(), "execute p(1)").ReadAll()
	note("select total from orders where id = $1", err)
	simple("do $$ begin perform total from orders; end $$")
	simple("create table copied as select id from orders")
	named(t, conn, note)
	return succeeded
}

func named(t *testing.T, conn *pgconn.PgConn, note func(string, error)) {
	const sql = "select id from copied"
	if _, err := conn.Prepare(t.Context(), `a:"b`, sql, nil); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		note(sql, conn.ExecPrepared(t.Context(), `a:"b`, nil, nil, nil).Read().Err)
	}
}

// outcomes joins the records of each execution, and lists those of a user that did not fail.
func outcomes(executions []*lineage.Execution, user string) (top, nested []string) {
	var order []*lineage.Execution
	byID := map[string]*lineage.Execution{}
	for _, e := range executions {
		if first := byID[e.ID]; first != nil {
			first.Failed = first.Failed || e.Failed
		} else if e.Principal == user {
			byID[e.ID], order = e, append(order, e)
		}
	}
	slices.SortStableFunc(order, func(a, b *lineage.Execution) int {
		if !a.At.Equal(b.At) {
			return a.At.Compare(b.At)
		}
		return int(a.Sequence - b.Sequence)
	})
	for _, e := range order {
		switch {
		case e.Failed:
		case e.ParentID != "":
			nested = append(nested, e.SQL+" in "+verb(byID[e.ParentID].SQL))
		default:
			top = append(top, e.Principal+": "+e.SQL)
		}
	}
	return top, nested
}

// The client knows what succeeded. Every format of the log must agree with it, under every way of logging.
func TestRealServer(t *testing.T) {
	const statements, durations, audited = "log_statement = 'all'", "log_min_duration_statement = 0", "pgaudit.log = 'all'"
	for name, test := range map[string]struct {
		pgaudit bool
		ways    [][]string
	}{
		"plain": {ways: [][]string{{statements}, {durations}, {statements, durations}, {statements, "log_duration = on", "log_error_verbosity = verbose"}}},
		"pgaudit": {true, [][]string{
			{audited}, {audited, statements}, {audited, durations}, {audited, statements, durations, "pgaudit.log_relation = on"},
			{audited, "pgaudit.log_relation = on", "pgaudit.log_statement_once = on"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			settings := []string{"log_destination = 'stderr,csvlog,jsonlog'", "log_line_prefix = '%t [%p] '", "log_connections = on", "log_timezone = 'Europe/Berlin'"}
			if test.pgaudit {
				if !pgtest.HasExtension(t, "pgaudit") {
					testenv.Missing(t, "pgaudit (Debian's postgresql-15-pgaudit package)")
				}
				settings = append(settings, "shared_preload_libraries = pgaudit")
			}
			server := pgtest.Start(t, settings...)
			want := map[string][]string{}
			for i, way := range test.ways {
				user := fmt.Sprint("user", i)
				setup := []string{"create role " + user + " login", "create database " + user + " owner " + user}
				for _, setting := range way {
					setup = append(setup, "alter role "+user+" set "+setting)
				}
				server.Exec(pgtest.Superuser, "postgres", setup...)
				want[user] = workload(t, server, user, user)
			}
			server.Stop()
			for _, extension := range []string{".csv", ".json", ".log"} {
				executions := read(t, server.Log(extension), source.Options{}).Executions
				for i, way := range test.ways {
					user := fmt.Sprint("user", i)
					top, nested := outcomes(executions, user)
					if diff := cmp.Diff(want[user], top); diff != "" {
						t.Errorf("%s with %v (-client +log):\n%s", extension, way, diff)
					}
					if got := strings.Join(nested, "; "); test.pgaudit && got != "SELECT total from orders in DO" {
						t.Errorf("%s with %v: substatements are %q", extension, way, got)
					}
				}
			}
		})
	}
}
