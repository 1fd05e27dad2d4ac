package pull

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const admin = pgtest.Superuser

func open(t *testing.T, settings Settings) source.Live {
	t.Helper()
	live, err := New(settings, source.Options{Namespace: "postgres://db:5432"})
	if err != nil {
		t.Fatal(err)
	}
	return live
}

// follower pulls as a process that restarts each time, with only the position kept.
type follower struct {
	t        *testing.T
	settings Settings
	position string
}

func (f *follower) pull() *sourcetest.Sink {
	f.t.Helper()
	sink := &sourcetest.Sink{Position: f.position}
	if err := open(f.t, f.settings).Pull(f.t.Context(), f.position, sink); err != nil {
		f.t.Fatal(err)
	}
	f.position = sink.Position
	return sink
}

func start(t *testing.T, settings ...string) (*pgtest.Server, *follower) {
	server := pgtest.Start(t, settings...)
	server.Exec(admin, "postgres", "create role downwind login", "create role bi login")
	return server, &follower{t: t, settings: Settings{URL: source.Secret(server.URL("downwind", "postgres"))}}
}

func TestCatalog(t *testing.T) {
	server, f := start(t, "log_statement = all")
	server.Exec(admin, "postgres", `
		create schema "Sales";
		create table "Sales".orders (id int generated always as identity, gone int, "Total" numeric(10,2) default 0, day date,
			primary key (day, id) include ("Total")) partition by range (day);
		alter table "Sales".orders drop gone;
		create table "Sales".old partition of "Sales".orders default;
		comment on column "Sales".orders."Total" is 'Gross';
		create table scratch (a int);
		create unique index on scratch (a) where a > 0;
		create view big as select id from "Sales".orders, scratch where "Total" > a;
		create publication warehouse for table "Sales".orders;
		alter role bi set search_path = "Sales", public;
		alter database postgres set search_path = app`)
	var got strings.Builder
	show := func(title string) {
		fmt.Fprintf(&got, "-- %s --\n", title)
		for _, declaration := range f.pull().Declarations {
			content, _ := json.Marshal(declaration.Content)
			fmt.Fprintf(&got, "%s\n", content)
			if declaration.At.IsZero() {
				t.Errorf("no time: %s", content)
			}
		}
	}
	show("first, with no grant at all")
	show("unchanged")
	server.Exec(admin, "postgres", `drop schema "Sales" cascade; alter role bi reset search_path`)
	show("after a drop and a reset")
	testenv.Golden(t, "testdata/catalog.golden", got.String())
}

func TestStatStatements(t *testing.T) {
	server, f := start(t, "shared_preload_libraries = pg_stat_statements")
	f.settings.StatStatements = true
	server.Exec(admin, "postgres", "create extension pg_stat_statements", "grant pg_read_all_stats to downwind",
		"create table t (a int, b int)", "grant select on t to bi")
	expect := func(want ...string) {
		t.Helper()
		var got []string
		for _, e := range f.pull().Executions {
			if e.Principal != admin {
				got = append(got, fmt.Sprint(e.Principal, " ", e.Runs, " ", e.Sampled, " ", e.SQL))
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const read = "select a /* dashboard 8 */ from t where b = 1"
	server.Exec("bi", "postgres", read, read)
	expect("bi 2 true select a from t where b = $1")
	expect()
	server.Exec("bi", "postgres", read, "prepare p as select b from t", "execute p")
	expect("bi 1 true select a from t where b = $1", "bi 1 true select b from t")

	// After a reset, a count as high as before is all new.
	server.Exec(admin, "postgres", "select pg_stat_statements_reset()")
	server.Exec("bi", "postgres", read, read, read)
	before := f.position
	first := f.pull().Executions
	f.position = before
	for i, e := range f.pull().Executions {
		if e.ID != first[i].ID {
			t.Errorf("a repeated pull gave the id %s for %s", e.ID, first[i].ID)
		}
	}
	f.position = before
	expect("bi 3 true select a from t where b = $1")
}

func TestCheckNamesTheFix(t *testing.T) {
	server, f := start(t, "shared_preload_libraries = pg_stat_statements", "log_statement = all")
	server.Exec(admin, "postgres", "create extension pg_stat_statements", "create database crm",
		"revoke connect on database crm from public", "alter role bi set log_statement = ddl")
	f.settings.Databases, f.settings.StatStatements, f.settings.LogFolder = []string{"postgres", "crm"}, true, server.LogDir
	want := []source.Check{
		{What: "read the log folder"}, {What: "connect"}, {What: "read the catalog of postgres"},
		{What: "read the catalog of crm", Problem: `permission denied for database "crm": run GRANT CONNECT ON DATABASE "crm" TO "downwind"`},
		{What: "read pg_stat_statements", Problem: `other roles' statements are hidden: run GRANT pg_read_all_stats TO "downwind"`},
		{What: "every statement is logged", Problem: "not every statement is logged for role bi: set log_statement = all or log_min_duration_statement = 0"},
	}
	if diff := cmp.Diff(want, open(t, f.settings).Check(t.Context())); diff != "" {
		t.Error(diff)
	}

	// The parts that fail do not hold up the log.
	sink := &sourcetest.Sink{}
	if err := open(t, f.settings).Pull(t.Context(), "", sink); err == nil || len(sink.Executions) == 0 {
		t.Errorf("got %d executions and the error %v", len(sink.Executions), err)
	}
}

func TestSettings(t *testing.T) {
	for _, settings := range []Settings{{}, {LogFolder: "logs", StatStatements: true}, {URL: "postgres://me:hunter2@127.0.0.1:port/db"}} {
		if _, err := New(settings, source.Options{Namespace: "postgres://db"}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: %v", settings, err)
		}
	}
}
