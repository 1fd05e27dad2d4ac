package main

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// busyHours is a seeded workload that ended four hours ago: dashboards that repeat themselves with other values, statements
// that differ in little but mean something else, and sessions in which a name changes its meaning.
func busyHours(hours, perHour int) (all []warehousetest.Statement) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now().Truncate(time.Hour).Add(-time.Duration(hours+4)*time.Hour)
	add := func(at time.Time, user, session, sql string, columns ...string) {
		all = append(all, warehousetest.Statement{ID: fmt.Sprint("q", len(all)), At: at, User: user, Session: session, SQL: sql, Table: "shop.raw.orders", Columns: columns})
	}
	for i := range hours * perHour {
		at, n := start.Add(time.Duration(i)*time.Hour/time.Duration(perHour)).Truncate(time.Millisecond), random.IntN(1000)
		switch pool := fmt.Sprint(1 + random.IntN(2)); random.IntN(40) {
		case 0:
			add(at, "ann", "", fmt.Sprintf("select tax as c%d from shop.raw.orders", n), "tax")
		case 1:
			add(at, "etl", "", fmt.Sprintf("insert into shop.raw.totals select amount from shop.raw.orders where id = %d", n), "amount", "id")
		case 2, 3, 4:
			// The number picks a column, and the other names a sender.
			add(at, "bi", pool, fmt.Sprintf("select id, region from shop.raw.orders order by %d", 1+n%2), "id", "region")
			add(at, "bi", pool, fmt.Sprintf("select note from shop.raw.orders /* dashboard_id=%d */", 1+n%2), "note")
		default:
			add(at, "bi", pool, fmt.Sprintf("/* dashboard_id=7 */ select amount from shop.raw.orders where id >= %d and region = 'r%[1]d'", n), "amount", "id", "region")
		}
	}
	for minute, sql := range []string{"select note from orders", "create temporary table orders as select 1 as note", "select note from orders",
		"select note from orders", "drop table orders", "select note from orders"} {
		add(start.Add(time.Duration(minute)*time.Minute), "job", "9", sql)
	}
	all[0].Lasted = 3 * time.Hour
	return all
}

const lastSeen = `{ datasets(first: 100) { nodes { columns { fullName
  impact(window: { since: "2000-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z" }) { consumers(filter: { kinds: [READER] }) { nodes { entity { name } lastSeen } } } } } }
  status { warehouses { executions } } }`

// compareRollUp pulls a source row by row, and rolled up, twice over. It gives the rows that each way read.
func compareRollUp(t *testing.T, source, secret string) (rows [2]int64) {
	var answers [2]string
	for i, rollUp := range []bool{false, true} {
		withStore(t, t.TempDir(), configure(t, fmt.Sprintf("%s, backfill_days: 2, overlap: 12h, roll_up: %t}", source, rollUp), secret), func(conn *client.Local) {
			expectChecks(t, conn, "")
			rows[i] = mustPull(t, conn).Read
			if again := mustPull(t, conn); again.Stored > 0 || again.Duplicate == 0 {
				t.Errorf("the overlap was not read again as it was: %+v", again.Counts)
			}
			answers[i] = outline(t, answer(t, conn, everything)) + answer(t, conn, lastSeen)
		})
	}
	if diff := cmp.Diff(answers[0], answers[1]); diff != "" {
		t.Errorf("(-row by row +rolled up):\n%s", diff)
	}
	return rows
}

func TestRollUpChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"snowflake", "bigquery", "databricks", "trino"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := warehouses[name](t)
			for _, statement := range busyHours(2, 150) {
				w.run(statement)
			}
			if rows := compareRollUp(t, w.source, w.secret); rows[1]*3 > rows[0] {
				t.Errorf("%d rows became %d", rows[0], rows[1])
			}
		})
	}
}
