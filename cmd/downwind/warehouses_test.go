package main

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/snowflaketest"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// warehouse has the table shop.raw.orders (id, amount, region, tax, note), and the view shop.raw.taxes over its tax.
type warehouse struct {
	// source is its entry in the configuration, less the last brace. Its secret is in the file "secret".
	source, secret string
	run            func(warehousetest.Statement)
	// breakWhen is asked of each long result of the history, which fails midway if it says so.
	breakWhen func(func() bool)
}

var orderColumns = []string{"id", "amount", "region", "tax", "note"}

const taxesView = "select id, tax from shop.raw.orders"

func bigQueryWarehouse(t *testing.T) warehouse {
	w, _ := startBigQuery(t)
	return w
}

func startBigQuery(t *testing.T) (warehouse, *warehousetest.BigQuery) {
	b := warehousetest.NewBigQuery(t)
	b.CreateTable("shop.raw.orders", "", orderColumns...)
	b.CreateTable("shop.raw.taxes", taxesView, "id", "tax")
	return warehouse{
		source: fmt.Sprintf("warehouse: bigquery, bigquery: {url: %q, key: {file: secret}, projects: [shop]", b.URL), secret: b.Key, run: b.Run,
		breakWhen: func(breaks func() bool) {
			b.BreakWhen(func(sql string) bool { return strings.Contains(sql, "JOBS") && breaks() })
		},
	}, b
}

func databricksWarehouse(t *testing.T) warehouse {
	w, _ := startDatabricks(t)
	return w
}

func startDatabricks(t *testing.T) (warehouse, *warehousetest.Databricks) {
	d := warehousetest.NewDatabricks(t)
	d.CreateTable("shop.raw.orders", "", orderColumns...)
	d.CreateTable("shop.raw.taxes", taxesView, "id", "tax")
	return warehouse{
		source: fmt.Sprintf("warehouse: databricks://acme, databricks: {url: %q, warehouse_id: w, client_id: %s, client_secret: {file: secret}", d.URL, warehousetest.ClientID),
		secret: warehousetest.ClientSecret, run: d.Run,
		breakWhen: func(breaks func() bool) {
			d.BreakWhen(func(sql string) bool { return strings.Contains(sql, "column_lineage") && breaks() })
		},
	}, d
}

func snowflakeWarehouse(t *testing.T) warehouse {
	account := snowflaketest.NewServer(t)
	settings := account.Settings()
	account.CreateTable(1, "SHOP.RAW.ORDERS", lists.Map(orderColumns, strings.ToUpper)...)
	account.CreateTable(2, "SHOP.RAW.TAXES", "ID", "TAX")
	account.Insert("VIEWS", snowflaketest.Row{"TABLE_ID": 2, "TABLE_CATALOG": "SHOP", "TABLE_SCHEMA": "RAW", "TABLE_NAME": "TAXES", "VIEW_DEFINITION": taxesView})
	return warehouse{
		source: fmt.Sprintf("warehouse: snowflake://acme, snowflake: {account: test, user: %s, password: {file: secret}, host: %s, port: %d, protocol: http",
			settings.User, settings.Host, settings.Port),
		secret: snowflaketest.Password,
		run: func(s warehousetest.Statement) {
			row := snowflaketest.QueryRow(s)
			row["SESSION_ID"], row["DATABASE_NAME"], row["SCHEMA_NAME"] = s.Session+"1", "SHOP", "RAW"
			account.Insert("QUERY_HISTORY", row)
			if s.Columns != nil {
				account.Insert("ACCESS_HISTORY", snowflaketest.AccessRow(s))
			}
		},
		breakWhen: func(breaks func() bool) {
			account.BreakWhen(func(view string) bool { return view == "QUERY_HISTORY" && breaks() })
		},
	}
}

// logTableWarehouse is a PostgreSQL server, whose log is in a table of Trino's. Nothing gives its schema.
func logTableWarehouse(t *testing.T) warehouse {
	trino := warehousetest.NewTrino(t)
	return warehouse{
		source: fmt.Sprintf("warehouse: postgres://db:5432, trino: {url: %q, log: {table: queries, complete: true, columns: %s}", trino.URL, warehousetest.LogColumns),
		secret: "hunter2", run: trino.Run, breakWhen: func(breaks func() bool) { trino.BreakWhen(func(string) bool { return breaks() }) },
	}
}

func redshiftWarehouse(t *testing.T) warehouse {
	w, _ := startRedshift(t)
	return w
}

func startRedshift(t *testing.T) (warehouse, *pgtest.Server) {
	cluster := pgtest.Start(t)
	cluster.Exec(pgtest.Superuser, "postgres", "create database shop")
	cluster.Exec(pgtest.Superuser, "shop", read(t, "testdata/redshift.sql"))
	conn := cluster.Connect(pgtest.Superuser, "shop")
	return warehouse{
		source: fmt.Sprintf("warehouse: redshift://main.eu-west-1:5439, redshift: {url: %q, password: {file: secret}", cluster.URL("downwind", "shop")),
		secret: "hunter2",
		run: func(s warehousetest.Statement) {
			if _, err := conn.Exec(t.Context(), "select run($1, $2, $3, $4)", s.User, s.SQL, s.At.UTC(), s.At.Add(s.Lasted).UTC()); err != nil {
				t.Fatal(err)
			}
		},
		breakWhen: func(breaks func() bool) {
			// The server cannot ask, so it is told whether the first or the second would fail.
			cluster.Exec(pgtest.Superuser, "shop", fmt.Sprintf("update fault set breaks = %t", slices.Contains([]bool{breaks(), breaks()}, true)))
		},
	}, cluster
}

var warehouses = map[string]func(*testing.T) warehouse{
	"snowflake": snowflakeWarehouse, "bigquery": bigQueryWarehouse, "databricks": databricksWarehouse, "redshift": redshiftWarehouse, "trino": logTableWarehouse,
}

func reading(id, user string, at time.Time, columns ...string) warehousetest.Statement {
	return warehousetest.Statement{ID: id, User: user, At: at, Table: "shop.raw.orders", Columns: columns,
		SQL: "select " + strings.Join(columns, ", ") + " from shop.raw.orders"}
}

// warehouseSystem has enough rows that each day's result comes in pages.
func warehouseSystem(start func(*testing.T) warehouse) func(*testing.T) system {
	return func(t *testing.T) system {
		w := start(t)
		for i, reader := range slices.Concat(early, late) {
			for run := range 20 {
				w.run(reading(fmt.Sprint(reader, run), reader, time.Now().Add(time.Duration(i*18-66)*time.Hour), "amount"))
			}
		}
		var results atomic.Int64
		return system{source: w.source + ", backfill_days: 3}", secret: w.secret, fails: true,
			begin:  func() { w.breakWhen(func() bool { return results.Add(1) > 1 }) },
			finish: func() { w.breakWhen(func() bool { return false }) },
		}
	}
}

// configure takes one source's entry, and its secret.
func configure(t *testing.T, source, secret string) *configfile.File {
	t.Helper()
	dir := t.TempDir()
	write(t, dir, "secret", secret)
	config, err := configfile.Load(write(t, dir, "downwind.yaml", "sources: [{name: live, "+source+"}]"), liveSources...)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func mustPull(t *testing.T, conn client.Conn) *ingest.Outcome {
	t.Helper()
	report, err := conn.Pull(t.Context())
	if err != nil || report.Rejected > 0 || report.Sources[0].Error != "" {
		t.Fatalf("got %+v, %v", report.Sources[0], err)
	}
	return report.Sources[0]
}

// verdict gives a column's verdict over the last two days, with its consumers and the codes of its gaps.
func verdict(t *testing.T, conn client.Conn, column string) string {
	t.Helper()
	impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: column, Since: new(time.Now().Add(-48 * time.Hour))})
	if err != nil {
		t.Fatal(err)
	}
	consumers := lists.Map(impact.Consumers, func(c client.Consumer) string { return c.Entity.Name })
	gaps := lists.Map(impact.Coverage.Gaps, func(g client.Gap) string { return g.Code })
	return strings.ToLower(fmt.Sprint(impact.Verdict, lists.Distinct(consumers), slices.DeleteFunc(lists.Distinct(gaps), lists.In([]string{"LOG_CAVEAT"}))))
}

func expectVerdicts(t *testing.T, conn client.Conn, want map[string]string) {
	t.Helper()
	for column, want := range want {
		if got := verdict(t, conn, column); got != want {
			t.Errorf("%s: got %s, want %s", column, got, want)
		}
	}
}

func expectChecks(t *testing.T, conn *client.Local, wantProblem string) {
	t.Helper()
	var problems []string
	for _, check := range conn.Check(t.Context()) {
		problems = append(problems, lists.Present(check.Problem)...)
	}
	if got := strings.Join(problems, "\n"); (got == "") != (wantProblem == "") || !strings.Contains(got, wantProblem) {
		t.Errorf("the check found %q, want %q", got, wantProblem)
	}
}

func hoursAgo(hours int) time.Time { return time.Now().Add(-time.Duration(hours) * time.Hour) }

// A pull proves its coverage and brings the schema, so a column that nobody uses needs no person's word.
func TestAPullClearsAnUnusedColumn(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"snowflake", "bigquery", "databricks", "redshift"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := warehouses[name](t)
			w.run(reading("old", "ann", hoursAgo(60), "id"))
			w.run(reading("new", "bob", hoursAgo(5), "amount"))
			withStore(t, t.TempDir(), configure(t, w.source+", backfill_days: 3}", w.secret), func(conn *client.Local) {
				expectChecks(t, conn, "")
				if warnings := mustPull(t, conn).Warnings; warnings != nil {
					t.Error(warnings)
				}
				expectVerdicts(t, conn, map[string]string{
					"orders.amount": "in_use[bob] []", "orders.tax": "in_use[shop.raw.taxes] []", "orders.note": "no_use_seen[] []",
				})
			})
		})
	}
}

// A history may hold less than it should, as when its table was enabled yesterday.
func TestTimeBeforeTheOldestRowIsNotCovered(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"databricks", "redshift"} {
		w := warehouses[name](t)
		w.run(reading("first", "bob", hoursAgo(20), "amount"))
		withStore(t, t.TempDir(), configure(t, w.source+", backfill_days: 3}", w.secret), func(conn *client.Local) {
			mustPull(t, conn)
			expectVerdicts(t, conn, map[string]string{"orders.note": "unknown[] [logs_incomplete]"})
		})
	}
}

func TestBigQueryCoversOnlyWhatItReads(t *testing.T) {
	t.Parallel()
	w, b := startBigQuery(t)
	b.Project = "marketing"
	w.run(reading("elsewhere", "eve", hoursAgo(5), "region"))
	b.Exec("INSERT INTO bq_ROUTINES VALUES ('shop', 'us', 'SQL', ?)", "CREATE TABLE FUNCTION `shop`.raw.amounts() AS select amount from `shop.raw.orders`;")
	b.Region, b.Project = "eu", ""
	b.CreateTable("shop.gdpr.consents_20260301", "", "id")
	b.CreateTable("shop.gdpr.consents_20260302", "", "id", "given")
	other := write(t, t.TempDir(), "other.sql", "create table `crm.raw.leads` (id int64, name string);")
	for settings, want := range map[string]map[string]string{
		"":                     {"orders.region": "no_use_seen[] []", "consents_*.given": "no_use_seen[] []", "leads.name": "unknown[] [logs_incomplete]"},
		", organization: true": {"orders.region": "in_use[eve] []", "orders.amount": "in_use[shop.raw.amounts()] []"},
		", regions: [US]":      {"orders.note": "unknown[] [reads_not_logged]"},
	} {
		withStore(t, t.TempDir(), configure(t, w.source+settings+", backfill_days: 3}", w.secret), func(conn *client.Local) {
			load(t, conn, ingest.Request{Namespace: "bigquery"}, other)
			mustPull(t, conn)
			expectVerdicts(t, conn, want)
		})
	}
	b.Exec("DROP VIEW bq_JOBS_BY_PROJECT")
	withStore(t, t.TempDir(), configure(t, w.source+"}", w.secret), func(conn *client.Local) { expectChecks(t, conn, "roles/bigquery.resourceViewer on shop") })
}

func TestDatabricksSharesAndFiltersHoldColumns(t *testing.T) {
	t.Parallel()
	w, d := startDatabricks(t)
	w.run(reading("old", "ann", hoursAgo(60), "id"))
	d.CreateTable("shop.raw.prices", "", "sku")
	d.Exec(`INSERT INTO information_schema_table_share_usage VALUES ('shop', 'raw', 'prices', 'partner');
		INSERT INTO information_schema_row_filters VALUES ('shop', 'raw', 'orders', 'shop.gov.by_region', 'region');
		INSERT INTO information_schema_column_masks VALUES ('shop', 'raw', 'orders', 'id', 'shop.gov.hide', 'amount')`)
	withStore(t, t.TempDir(), configure(t, w.source+", backfill_days: 3}", w.secret), func(conn *client.Local) {
		mustPull(t, conn)
		for _, column := range []string{"prices.sku", "orders.region", "orders.amount"} {
			if got := verdict(t, conn, column); !strings.HasPrefix(got, "in_use") {
				t.Errorf("%s: %s", column, got)
			}
		}
		d.Exec("DROP VIEW access_table_lineage")
		expectChecks(t, conn, "SELECT on system.access.table_lineage")
	})
}

func TestRedshift(t *testing.T) {
	t.Parallel()
	w, cluster := startRedshift(t)
	w.run(reading("old", "ann", hoursAgo(60), "id"))
	long := reading("long", "bob", hoursAgo(5))
	long.SQL = "select 1 -- " + strings.Repeat("so long ", 1100) + "\n, amount from shop.raw.orders"
	w.run(long)
	cluster.Exec(pgtest.Superuser, "shop", `insert into svv_rls_policy values ('shop', 'by_region', 'o', '[{"colname":"region","type":"text"}]', 'o.region = current_user');
		insert into svv_rls_attached_policy values ('raw', 'orders', 'by_region')`)
	withStore(t, t.TempDir(), configure(t, w.source+", backfill_days: 3}", w.secret), func(conn *client.Local) {
		mustPull(t, conn)
		expectVerdicts(t, conn, map[string]string{"orders.amount": "in_use[bob] []", "orders.note": "no_use_seen[] []"})
		if got := verdict(t, conn, "orders.region"); !strings.Contains(got, "by_region") {
			t.Error(got)
		}
		cluster.Exec(pgtest.Superuser, "shop", "update svv_user_info set syslog_access = 'RESTRICTED'")
		expectChecks(t, conn, "ALTER USER downwind SYSLOG ACCESS UNRESTRICTED")
	})
}

// A pull's queries come back in the history that it reads, where they must raise no doubt.
func TestAPullsOwnQueriesAreUnderstood(t *testing.T) {
	t.Parallel()
	bigQuery, b := startBigQuery(t)
	databricks, d := startDatabricks(t)
	for language, w := range map[*dialect.Dialect]struct {
		warehouse
		sent func() []string
	}{dialect.BigQuery: {bigQuery, b.Queries}, dialect.Databricks: {databricks, d.Queries}} {
		withStore(t, t.TempDir(), configure(t, w.source+", backfill_days: 1, roll_up: true}", w.secret), func(conn *client.Local) { mustPull(t, conn) })
		for _, query := range w.sent() {
			s := sql.Analyze(query, language, analyzer.Session{}, nil).Statements[0]
			if s.Status == analyzer.Failed || slices.ContainsFunc(s.Calls, func(c analyzer.Call) bool { return !c.Builtin }) ||
				slices.ContainsFunc(s.Gaps, func(g analyzer.Gap) bool { return g.Code == analyzer.GapSyntax }) {
				t.Errorf("%v and %v in\n%s", s.Gaps, s.Calls, query)
			}
		}
	}
}
