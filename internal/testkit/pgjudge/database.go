package pgjudge

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const DatabaseName = "shop"

const migrator = "migrator"

// Database is an estate on a server of its own. The server logs all but the judge's own statements.
type Database struct {
	*Estate
	Server *pgtest.Server
	// Started is before anything in the log.
	Started time.Time

	t         testing.TB
	judge     *pgx.Conn
	logFormat string
	// paths holds the roles' own search paths, which SET ROLE does not apply.
	paths map[string]string
	// restart puts the sequences back, which a rollback does not.
	restart  []string
	baseline observation
}

// Start composes an estate of some features, and builds it on a new server. It calls readSchema once, on the way or at the end.
// Whatever is made after that is in the log alone.
func Start(t testing.TB, seed int, features []Template, readSchema func(*pgtest.Server)) *Database {
	d := &Database{t: t, Started: time.Now().Add(-time.Second),
		Estate: &Estate{random: rand.New(rand.NewPCG(uint64(seed), 1)), taken: map[string]bool{}}}
	format := [][2]string{{"csvlog", ".csv"}, {"jsonlog", ".json"}, {"stderr", ".log"}}[seed%3]
	d.logFormat = format[1]
	d.Server = pgtest.Start(t, "log_destination = "+format[0], "log_line_prefix = '%m [%p] %c %q%u@%d %a '",
		"log_statement = all", "jit = off", "wal_level = logical")
	d.Server.Exec(pgtest.Superuser, "postgres", "create database "+DatabaseName, "create role staff", "create role "+migrator+" login superuser")
	d.connect()
	for _, kind := range []string{"tables", "sequences", "schemas"} {
		d.must("alter default privileges for role postgres, " + migrator + " grant all on " + kind + " to staff")
	}
	d.must("create schema sales", "create schema ops")

	d.must("begin")
	for _, feature := range features {
		d.add(feature)
	}
	d.must("rollback")
	d.build(func() {
		// The log's times are in milliseconds, and must fall clearly on one side.
		time.Sleep(2 * time.Millisecond)
		readSchema(d.Server)
	})
	d.built = true
	d.baseline = d.observe(nil, d.Sessions())
	return d
}

// connect opens the judge's session. Its settings are given as it starts, so neither the log nor the catalog shows them.
func (d *Database) connect() {
	settings, err := pgx.ParseConfig(d.Server.URL(pgtest.Superuser, DatabaseName))
	testenv.Check(d.t, err)
	settings.RuntimeParams["log_statement"], settings.RuntimeParams["log_min_messages"] = "none", "panic"
	d.judge, err = pgx.ConnectConfig(d.t.Context(), settings)
	testenv.Check(d.t, err)
	d.t.Cleanup(func() { _ = d.judge.Close(context.Background()) })
}

func (d *Database) try(statements ...string) Outcome {
	return execute(d.t, d.judge, statements, len(statements))
}

func (d *Database) must(statements ...string) {
	d.t.Helper()
	if failure := d.try(statements...).Failure; failure != nil {
		d.t.Fatalf("%s: %v", strings.Join(statements, ";\n"), failure)
	}
}

func list[Row any](d *Database, query string, arguments ...any) []Row {
	d.t.Helper()
	rows, _ := d.judge.Query(d.t.Context(), query, append([]any{pgx.QueryExecModeSimpleProtocol}, arguments...)...)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
	testenv.Check(d.t, err)
	return all
}

func (f *Feature) roles() []string {
	var statements []string
	for _, s := range f.Sessions {
		statement := "create role " + s.Role + " login in role staff"
		if strings.HasPrefix(s.Role, "admin") {
			statement += " superuser"
		}
		statements = lists.AddNew(statements, statement)
	}
	return statements
}

// add picks again until the server takes a feature, and the whole workload still runs. The last picks share no table.
func (d *Database) add(template Template) {
	const attempts = 6
	before := d.Estate
	var problem string
	for attempt := range attempts {
		d.Estate = before.clone()
		f := d.render(d.t, template, attempt >= attempts-2)
		d.Features = append(d.Features, f)
		d.must("savepoint feature")
		if problem = d.dryRun(f); problem == "" {
			return
		}
		problem += "\n" + f.SQL
		d.must("rollback to feature")
	}
	d.t.Fatalf("feature %q does not run: %s", template.Name, problem)
}

// dryRun makes a feature's schema, and says what then goes wrong, if anything.
func (d *Database) dryRun(f *Feature) string {
	if failure := d.try(inTrial(append(f.roles(), f.schema...))...).Failure; failure != nil {
		return failure.Error()
	}
	d.must("savepoint later")
	defer d.must("rollback to later")
	for _, f := range d.Features {
		if failure := d.try(inTrial(f.later)...).Failure; failure != nil {
			return failure.Error()
		}
	}
	d.readSettings()
	d.must(d.restart...)
	for _, s := range d.Sessions() {
		if outcome := d.run(s); (outcome.Failure != nil) != s.refused {
			return fmt.Sprint(s.Role, ": ", outcome)
		}
	}
	return ""
}

func (d *Database) readSettings() {
	d.paths, d.restart = map[string]string{}, nil
	for _, row := range list[struct{ Role, Path string }](d, `
		select setrole::regrole::text, substr(setting, 13) from pg_db_role_setting, unnest(setconfig) setting where setting like 'search_path=%'`) {
		d.paths[row.Role] = row.Path
	}
	for _, row := range list[struct{ Name string }](d, "select oid::regclass::text from pg_class where relkind = 'S'") {
		d.restart = append(d.restart, "alter sequence "+row.Name+" restart with 1000")
	}
}

// loadsRows matches the statements of a schema that stand for the years before the log.
var loadsRows = regexp.MustCompile(`^(insert|update|delete) `)

// build makes the estate for good. The schema is read after some of the features, or after everything.
func (d *Database) build(readSchema func()) {
	logged := d.Server.Connect(migrator, DatabaseName)
	apply := func(statements []string, log bool) {
		for _, statement := range statements {
			if !log || loadsRows.MatchString(statement) {
				d.must(statement)
			} else if _, err := logged.Exec(d.t.Context(), statement); err != nil {
				d.t.Fatalf("%s: %v", statement, err)
			}
		}
	}
	unlogged, readLast := d.random.IntN(len(d.Features))+1, d.random.IntN(4) == 0
	for i, f := range d.Features {
		d.must(f.roles()...)
		apply(f.schema, i >= unlogged)
		if i == unlogged-1 && !readLast {
			readSchema()
		}
	}
	for _, f := range d.Features {
		apply(f.later, true)
		for _, statements := range f.undone {
			d.runUndone(statements)
		}
	}
	if readLast {
		readSchema()
	}
	d.readSettings()
}

func (d *Database) runUndone(statements []string) {
	const divisionByZero, aborted = "22012", "25P02"
	conn := d.Server.Connect(migrator, DatabaseName)
	for _, statement := range statements {
		outcome := execute(d.t, conn, []string{statement}, 1)
		if code := outcome.code(); code != "" && code != divisionByZero && code != aborted {
			d.t.Logf("%s: %v", statement, outcome)
		}
	}
	testenv.Check(d.t, conn.Close(d.t.Context()))
}

// RunWorkload runs each session for good under its own login, stops the server, and gives the log's files.
// No trial can follow.
func (d *Database) RunWorkload() []string {
	d.must(d.restart...)
	for _, s := range d.Sessions() {
		conn := d.Server.Connect(s.Role, DatabaseName)
		outcome := execute(d.t, conn, s.Statements, 1)
		testenv.Check(d.t, conn.Close(d.t.Context()))
		timesOut := strings.Contains(strings.Join(s.Statements, ""), slow)
		if want := d.baseline.outcomes[s]; timesOut && outcome.Failure == nil || !timesOut && !outcome.equal(want) {
			d.t.Fatalf("the trials do not stand for the real session: %s saw %v, and in a trial %v\n%s", s.Role, outcome, want, s.Feature.SQL)
		}
	}
	for _, f := range d.Features {
		if f.elsewhere != nil {
			d.Server.Exec(migrator, "postgres", f.elsewhere...)
		}
	}
	d.Server.Stop()
	return d.Server.LogFiles(d.logFormat)
}
