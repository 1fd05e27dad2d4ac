package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// writeMove generates the files of testdata/lifecycle/move.txt.
func writeMove(t *testing.T, dir string) (schema, logs string) {
	var ddl, queries strings.Builder
	for _, record := range scenario.Read(t, "testdata/lifecycle/move.txt").Records {
		if record.Line {
			queries.WriteString(record.Text)
		} else {
			ddl.WriteString(record.Text)
		}
	}
	return write(t, dir, "schema.sql", ddl.String()), write(t, dir, "queries.jsonl", queries.String())
}

func day(month time.Month, date int) time.Time {
	return time.Date(2026, month, date, 0, 0, 0, 0, time.UTC)
}

// weeks is the matrix each Monday, worked out from the story: the revenue table, its job, the month-end close,
// the straggler, the analyst and the newcomer, and then the gates to cut over and to remove.
const weeks = `05-04 NOT_STARTED NOT_STARTED NOT_STARTED NOT_STARTED NOT_STARTED - BLOCKED BLOCKED
05-11 NOT_STARTED NOT_STARTED NOT_STARTED NOT_STARTED NOT_STARTED - BLOCKED BLOCKED
05-18 MOVED MOVED NOT_STARTED NOT_STARTED NOT_STARTED - OPEN BLOCKED
05-25 MOVED MOVED NOT_STARTED NOT_STARTED NOT_STARTED NOT_STARTED OPEN BLOCKED
06-01 NOT_STARTED NOT_STARTED USING_BOTH NOT_STARTED NOT_STARTED QUIET BLOCKED BLOCKED
06-08 NOT_STARTED NOT_STARTED USING_BOTH NOT_STARTED NOT_STARTED QUIET BLOCKED BLOCKED
06-15 MOVED MOVED USING_BOTH NOT_STARTED NOT_STARTED QUIET OPEN BLOCKED
06-22 MOVED MOVED USING_BOTH NOT_STARTED QUIET QUIET OPEN BLOCKED
06-29 MOVED MOVED USING_BOTH EXCEPTED QUIET QUIET OPEN BLOCKED
07-06 MOVED MOVED MOVED EXCEPTED QUIET QUIET OPEN BLOCKED
07-13 MOVED MOVED MOVED NOT_STARTED QUIET QUIET OPEN BLOCKED
07-20 MOVED MOVED MOVED USING_BOTH QUIET QUIET OPEN BLOCKED
07-27 MOVED MOVED MOVED MOVED QUIET QUIET OPEN OPEN
`

func TestAMoveWeekByWeek(t *testing.T) {
	t.Parallel()
	dir, settings := t.TempDir(), &configfile.File{}
	settings.Consumers = []config.Consumer{{Name: "Board pack", Kind: "dashboard", Tier: 1, Reads: []config.Read{{Dataset: "mart.revenue"}}}}
	schema, logs := writeMove(t, t.TempDir())
	withStore(t, dir, settings, func(conn *client.Local) {
		load(t, conn, ingest.Request{Namespace: "snowflake://acme"}, schema)
		load(t, conn, ingest.Request{Namespace: "snowflake://acme", Covers: &lineage.Span{From: day(1, 1), To: day(8, 10)}}, logs)
		answer(t, conn, `mutation {
			deprecate(input: {name: "fct_orders_v1", replacement: "fct_orders_v2", owner: "finance", reason: "Clearer names",
				announcedAt: "2026-05-04T00:00:00Z", removeOn: "2026-06-29T00:00:00Z"}) { removeOn }
			extendDeprecation(input: {name: "fct_orders_v1", owner: "finance", reason: "Two are left",
				decidedAt: "2026-06-24T00:00:00Z", removeOn: "2026-07-27T00:00:00Z"}) { removeOn }
			grantException(input: {name: "fct_orders_v1", consumer: "straggler", reason: "Its owner is away",
				grantedAt: "2026-06-24T00:00:00Z", expiresAt: "2026-07-10T00:00:00Z"}) { removeOn } }`)
	})
	// An alias changes every id, and has all derived data made again.
	settings.Warehouses = []config.Warehouse{{Namespace: "snowflake://acme-eu", Aliases: []string{"snowflake://acme"}}}
	withStore(t, dir, settings, func(conn *client.Local) {
		var got strings.Builder
		var d *client.Deprecation
		for monday := day(5, 4); monday.Before(day(7, 28)); monday = monday.AddDate(0, 0, 7) {
			var err error
			if d, err = client.AskDeprecation(t.Context(), conn, client.DeprecationQuestion{Name: "fct_orders_v1", AsOf: &monday}); err != nil {
				t.Fatal(err)
			}
			statuses := map[string]string{"NEWCOMER": "-"}
			for _, m := range d.Migrations {
				name := m.Consumer.Entity.Name
				statuses[name] = m.Status
				if m.NewSinceAnnouncement != (name == "NEWCOMER") {
					t.Errorf("on %s, %s is wrongly taken for new or old", monday, name)
				}
			}
			if len(statuses) != 6 {
				t.Errorf("on %s, the matrix has %v", monday, statuses)
			}
			fmt.Fprintln(&got, monday.Format("01-02"), statuses["SHOP.MART.REVENUE"], statuses["REVENUE_JOB"], statuses["MONTH_END"],
				statuses["STRAGGLER"], statuses["ANALYST"], statuses["NEWCOMER"], d.CutOver.State, d.Removal.State)
		}
		if got.String() != weeks {
			t.Errorf("got:\n%swant:\n%s", &got, weeks)
		}
		if e := d.Extensions; len(e) != 1 || len(e[0].Left) != 2 || e[0].Left[0].Name != "STRAGGLER" || e[0].Left[1].Name != "MONTH_END" {
			t.Errorf("the extensions are %+v", e)
		}
	})
}

// TestLifecycleCommands runs the scripts of testdata/lifecycle, with the move's files in their folder.
func TestLifecycleCommands(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Files:         []string{"testdata/lifecycle/deprecate.txtar", "testdata/lifecycle/history.txtar"},
		UpdateScripts: testenv.Updating(),
		Setup: func(e *testscript.Env) error {
			writeMove(t, e.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "serving": serving, "dumpstore": dumpStore},
	})
}
