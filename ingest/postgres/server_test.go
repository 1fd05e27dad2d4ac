package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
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

// joined joins the records of each of a user's executions, and puts those in order.
func joined(executions []*lineage.Execution, user string) []*lineage.Execution {
	var order []*lineage.Execution
	byID := map[string]*lineage.Execution{}
	for _, e := range executions {
		if first := byID[e.ID]; first != nil {
			first.Failed, first.Refused = first.Failed || e.Failed, first.Refused || e.Refused
			first.Access = mergeAccess(first.Access, e.Access)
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
	return order
}

// outcomes lists a user's executions that did not fail.
func outcomes(executions []*lineage.Execution, user string) (top, nested []string) {
	order := joined(executions, user)
	for _, e := range order {
		switch {
		case e.Failed:
		case e.ParentID != "":
			caller := order[slices.IndexFunc(order, func(other *lineage.Execution) bool { return other.ID == e.ParentID })]
			nested = append(nested, fmt.Sprint(e.SQL, " in ", strings.ToUpper(verb(caller.SQL)), ", traced: ", caller.Access != nil && caller.Access.Traced))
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
		pgaudit           bool
		statementSettings [][]string
	}{
		"plain": {statementSettings: [][]string{{statements}, {durations}, {statements, durations}, {statements, "log_duration = on", "log_error_verbosity = verbose"}}},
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
			for i, way := range test.statementSettings {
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
				for i, way := range test.statementSettings {
					user := fmt.Sprint("user", i)
					top, nested := outcomes(executions, user)
					if diff := cmp.Diff(want[user], top); diff != "" {
						t.Errorf("%s with %v (-client +log):\n%s", extension, way, diff)
					}
					if got := strings.Join(nested, "; "); test.pgaudit && got != "SELECT total from orders in DO, traced: true" {
						t.Errorf("%s with %v: substatements are %q", extension, way, got)
					}
				}
			}
		})
	}
}

// The client knows each error's code. A log must tell which statements were refused, with that code or without it.
func TestRefusalsOnARealServer(t *testing.T) {
	server := pgtest.Start(t, "log_destination = 'stderr,csvlog,jsonlog'", "log_line_prefix = '%m [%p] %q%u@%d '", "log_disconnections = on")
	server.Exec(pgtest.Superuser, "postgres", "create table t (a int primary key, b int)", "insert into t values (1, 0)", "create table hidden (a int)",
		"create function broken(int) returns int language plpgsql as 'begin return (select nope from t); end'",
		"create role by_statement login", "alter role by_statement set log_statement = 'all'",
		"create role by_duration login", "alter role by_duration set log_min_duration_statement = 0",
		"grant all on t to public")
	want := []string{
		"refused: selec 1", "refused: select nope from t", "refused: select a from nowhere", "refused: select nope(a) from t",
		"refused: select a from hidden", "refused: drop table t", "refused: select a from t, t u", "refused: select a; selec 2",
		"failed: select a / b from t", "failed: insert into t values (1, 1)", "failed: select broken(a) from t",
		"failed: select b from t; select nope from t",
		"ran: set statement_timeout = 200", "failed: select a, pg_sleep(60) from t", "ran: reset statement_timeout",
		"ran: begin", "failed: select 1 / b from t", "refused: select b from t", "ran: commit",
		"ran: begin", "ran: delete from t",
	}
	users := []string{"by_statement", "by_duration"}
	for _, user := range users {
		conn := server.Connect(user, "postgres").PgConn()
		for _, line := range want {
			outcome, sql, _ := strings.Cut(line, ": ")
			if _, err := conn.Exec(t.Context(), sql).ReadAll(); (err == nil) != (outcome == "ran") {
				t.Fatalf("%s: %v", line, err)
			}
		}
		if err := conn.Close(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	server.Stop()
	want = append(want, "ran: ROLLBACK")
	for _, extension := range []string{".csv", ".json", ".log"} {
		executions := read(t, server.Log(extension), source.Options{}).Executions
		for _, user := range users {
			var got []string
			for _, e := range joined(executions, user) {
				got = append(got, map[[2]bool]string{{}: "ran", {true, false}: "failed", {true, true}: "refused"}[[2]bool{e.Failed, e.Refused}]+": "+e.SQL)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s, %s (-client +log):\n%s", extension, user, diff)
			}
		}
	}
}

// Whenever a read is missing from the log, a hole must span its time. Where none is, there must be no hole.
func TestLoweredLoggingOnARealServer(t *testing.T) {
	const admin, reload = pgtest.Superuser, "select pg_reload_conf(), pg_sleep(0.3)"
	for name, test := range map[string]struct{ lower, restore []string }{
		"reload": {[]string{"alter system set log_statement = mod", reload}, []string{"alter system reset log_statement", reload}},
		"role":   {[]string{"ALTER USER bi SET log_statement TO 'none'"}, []string{"alter role bi reset log_statement"}},
		"database": {[]string{`alter database "postgres" set log_statement = ddl`},
			[]string{"set log_statement = 'all'", "alter database postgres set log_statement = 'all'"}},
		"another threshold": {[]string{"alter system set log_min_duration_statement = '1s'", reload}, nil},
		"another way":       {[]string{"alter system set log_min_duration_statement = 0", reload, "alter system set log_statement = none", reload}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			server := pgtest.Start(t, "log_destination = csvlog", "log_statement = all")
			server.Exec(admin, "postgres", "create role bi login")
			server.Exec("bi", "postgres", "select 'before'")
			if _, err := server.Connect("bi", "postgres").Exec(t.Context(), "set log_statement = none"); err == nil {
				t.Fatal("an ordinary role turned logging off")
			}
			server.Exec(admin, "postgres", test.lower...)
			var during time.Time
			if err := server.Connect("bi", "postgres").QueryRow(t.Context(), "select now(), pg_sleep(0.01)::text as during").Scan(&during, nil); err != nil {
				t.Fatal(err)
			}
			server.Exec(admin, "postgres", test.restore...)
			server.Exec("bi", "postgres", "select 'after'")
			server.Exec(admin, "postgres", "select 'after'")
			server.Stop()

			sink := read(t, server.Log(".csv"), source.Options{})
			logged := slices.ContainsFunc(sink.Executions, func(e *lineage.Execution) bool { return strings.HasSuffix(e.SQL, "as during") })
			var found []string
			var holes int
			var spanned bool
			for _, d := range sink.Declarations {
				c := d.Content.Coverage
				found = append(found, describeCoverage(c))
				if c.Hole != nil {
					holes++
					spanned = spanned || c.From.Before(during) && c.To.After(during)
				}
			}
			if logged != (test.restore == nil) || logged && holes > 0 || !logged && !spanned {
				t.Errorf("the read at %s was logged: %t. The log shows:\n%s", during, logged, strings.Join(found, "\n"))
			}
		})
	}
}
