package pull_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/snowflake/pull"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/snowflaketest"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
	"github.com/downwind-data/downwind/internal/testkit/tabletest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

var (
	options = source.Options{Namespace: "snowflake://acme", Dialect: "snowflake"}
	noon    = time.Date(2026, 3, 10, 12, 0, 0, 0, time.UTC)
)

// account is a server, and a source that reads three days of it by a clock that the test moves.
type account struct {
	*snowflaketest.Server
	t        *testing.T
	live     source.Live
	now      time.Time
	position string
}

func newAccount(t *testing.T) *account {
	a := &account{Server: snowflaketest.NewServer(t), t: t, now: noon}
	settings := a.Settings()
	settings.BackfillDays = 3
	var err error
	if a.live, err = pull.New(settings, options); err != nil {
		t.Fatal(err)
	}
	puller.SetClock(a.live, func() time.Time { return a.now })
	return a
}

func (a *account) tryPull() (*sourcetest.Sink, error) {
	sink := &sourcetest.Sink{Position: a.position}
	err := a.live.Pull(a.t.Context(), a.position, sink)
	a.position = sink.Position
	return sink, err
}

func (a *account) pullAfter(wait time.Duration) *sourcetest.Sink {
	a.t.Helper()
	a.now = a.now.Add(wait)
	sink, err := a.tryPull()
	if err != nil {
		a.t.Fatal(err)
	}
	return sink
}

// sessionID, like real ones, does not fit a float64.
const sessionID = "27021597809814253"

func read(id string, ago time.Duration) warehousetest.Statement {
	return warehousetest.Statement{ID: id, User: "BI", Session: sessionID, At: noon.Add(-ago),
		SQL: "select STATUS from SHOP.RAW.ORDERS", Table: "SHOP.RAW.ORDERS", Columns: []string{"STATUS"}}
}

// records lists what the sinks were told, once each.
func records(sinks ...*sourcetest.Sink) (all []string) {
	for _, sink := range sinks {
		for _, execution := range sink.Executions {
			all = append(all, execution.ID+" "+execution.Source)
		}
		for _, coverage := range coverage(sink) {
			all = append(all, fmt.Sprint(coverage))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func coverage(sink *sourcetest.Sink) (spans []lineage.Coverage) {
	for _, declaration := range sink.Declarations {
		if c := declaration.Content.Coverage; c != nil && c.Vouches() {
			spans = append(spans, *c)
		}
	}
	return spans
}

func TestFirstPull(t *testing.T) {
	a := newAccount(t)
	own, borrowedTag, sharedUser := read("own", time.Hour), read("borrowed-tag", time.Hour), read("shared-user", time.Hour)
	own.User, own.Tag, borrowedTag.Tag, sharedUser.User = snowflaketest.User, "downwind", "downwind", snowflaketest.User
	a.Run(read("too-old", 72*time.Hour+time.Millisecond), read("first", 72*time.Hour), read("boundary", 48*time.Hour), own, borrowedTag, sharedUser)
	a.Insert("SESSIONS", snowflaketest.Row{"SESSION_ID": sessionID, "CREATED_ON": noon.AddDate(0, 0, -5), "CLIENT_APPLICATION_ID": "JDBC 3.14.4"})
	a.Insert("USERS", snowflaketest.Row{"NAME": "BI", "TYPE": "SERVICE"}, snowflaketest.Row{"NAME": "LEFT", "DELETED_ON": noon})
	a.CreateTable(1, "SHOP.RAW.ORDERS", "ID", "STATUS")
	a.CreateTable(2, "SHOP.RAW.PAID", "ID")
	a.Insert("COLUMNS", snowflaketest.Row{"TABLE_ID": 99, "TABLE_CATALOG": "SHOP", "TABLE_SCHEMA": "RAW", "TABLE_NAME": "ORDERS", "COLUMN_NAME": "OF_A_DROPPED_TABLE"})
	a.Insert("VIEWS", snowflaketest.Row{"TABLE_ID": 2, "TABLE_CATALOG": "SHOP", "TABLE_SCHEMA": "RAW", "TABLE_NAME": "PAID", "VIEW_DEFINITION": "select id from orders"})
	a.Insert("OBJECT_DEPENDENCIES", snowflaketest.Row{
		"REFERENCED_DATABASE": "SHOP", "REFERENCED_SCHEMA": "RAW", "REFERENCED_OBJECT_NAME": "ORDERS", "REFERENCED_OBJECT_DOMAIN": "TABLE",
		"REFERENCING_DATABASE": "SHOP", "REFERENCING_SCHEMA": "RAW", "REFERENCING_OBJECT_NAME": "PAID", "REFERENCING_OBJECT_DOMAIN": "VIEW",
	})
	sink := a.pullAfter(0)
	testenv.Golden(t, "testdata/first-pull.txt", tabletest.Describe(sink)+sink.Position+"\n")
}

func TestLateRowsAreFound(t *testing.T) {
	a := newAccount(t)
	a.pullAfter(0)
	a.Run(read("late", 3*time.Hour), read("slow", 40*time.Hour))
	soon := records(a.pullAfter(15 * time.Minute))
	if !slices.Contains(soon, "late snowflake-access-history") || slices.Contains(soon, "slow snowflake-access-history") {
		t.Errorf("the next pull must read the overlap, and no more: %v", soon)
	}
	if later := records(a.pullAfter(12 * time.Hour)); !slices.Contains(later, "slow snowflake-access-history") {
		t.Errorf("a statement that ran for many hours was never read: %v", later)
	}
}

func TestLongStatementIsReadAsSoonAsItEnds(t *testing.T) {
	a := newAccount(t)
	a.pullAfter(0)
	long := read("long", 40*time.Hour)
	long.Lasted = 40 * time.Hour
	a.Run(long, read("ended long ago", 40*time.Hour))
	var got []string
	for _, execution := range a.pullAfter(time.Hour).Executions {
		got = append(got, execution.ID+" "+execution.Source)
	}
	if diff := cmp.Diff([]string{"long snowflake-query-history", "long snowflake-access-history"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailureMidwayAndResume(t *testing.T) {
	broken, untouched := newAccount(t), newAccount(t)
	for hour := range 24 {
		statement := read(fmt.Sprint("q", hour), time.Duration(3*hour+1)*time.Hour)
		broken.Run(statement)
		untouched.Run(statement)
	}
	results := 0
	broken.BreakWhen(func(view string) bool {
		if view == "ACCESS_HISTORY" {
			results++
		}
		return view == "ACCESS_HISTORY" && results == 2
	})
	before, err := broken.tryPull()
	if err == nil || !strings.Contains(err.Error(), "ACCESS_HISTORY") || len(coverage(before)) != 1 {
		t.Fatalf("error %v, with coverage %v", err, coverage(before))
	}
	after := broken.pullAfter(0)
	if from := coverage(after)[0].From; !from.Equal(noon.Add(-48 * time.Hour)) {
		t.Errorf("resumed from %v", from)
	}
	if diff := cmp.Diff(records(untouched.pullAfter(0)), records(before, after)); diff != "" {
		t.Error(diff)
	}
}

func TestStandardEdition(t *testing.T) {
	a := newAccount(t)
	a.Insert("QUERY_HISTORY", snowflaketest.QueryRow(read("q", 30*time.Hour)))
	sink := a.pullAfter(0)
	if len(sink.Executions) != 1 || len(sink.Warnings) != 1 || !strings.Contains(coverage(sink)[1].Caveat, "Standard Edition") {
		t.Error(tabletest.Describe(sink))
	}
	if check := a.live.Check(t.Context())[2]; check.Problem != "" || !strings.Contains(check.What, "Standard Edition") {
		t.Errorf("%+v", check)
	}
}

func TestQuietDayIsNotTakenForStandardEdition(t *testing.T) {
	a := newAccount(t)
	a.Run(read("read", 60*time.Hour))
	a.Insert("QUERY_HISTORY", snowflaketest.QueryRow(read("no access row", 30*time.Hour)))
	if sink := a.pullAfter(0); len(sink.Warnings) > 0 || coverage(sink)[1].Caveat != "" {
		t.Error(tabletest.Describe(sink))
	}
}

func TestCatalogIsReportedOnlyWhenItChanges(t *testing.T) {
	a := newAccount(t)
	a.CreateTable(1, "SHOP.RAW.ORDERS", "ID")
	a.CreateTable(2, "SHOP.RAW.OLD", "ID")
	a.pullAfter(0)
	if same := a.pullAfter(7 * time.Hour); len(same.Declarations) != len(coverage(same)) || same.Skipped != 4 {
		t.Error(tabletest.Describe(same))
	}
	a.Replace("TABLES")
	a.Replace("COLUMNS")
	a.CreateTable(3, "SHOP.RAW.ORDERS", "ID")
	changed := a.pullAfter(7 * time.Hour).Declarations
	if kept, listed := changed[0], changed[1]; listed.Content.Listed != kept.Content.Datasets[0].Scope || !listed.At.Equal(kept.At) {
		t.Errorf("%+v, then %+v", kept, listed)
	}
}

func TestMissingGrants(t *testing.T) {
	a := newAccount(t)
	a.Run(read("q", time.Hour))
	a.CreateTable(1, "SHOP.RAW.ORDERS", "ID")
	a.Deny("SESSIONS")
	a.Deny("VIEWS")
	var problems []string
	for _, check := range a.live.Check(t.Context()) {
		if check.Problem != "" {
			problems = append(problems, check.Problem)
		}
	}
	if len(problems) != 2 || !strings.Contains(problems[0], "GRANT DATABASE ROLE SNOWFLAKE.SECURITY_VIEWER TO ROLE LINEAGE") {
		t.Errorf("problems: %q", problems)
	}
	sink := a.pullAfter(0)
	if text := tabletest.Describe(sink); len(sink.Executions) != 2 || len(sink.Warnings) != 2 || strings.Contains(text, `"listed"`) {
		t.Error(text)
	}
	a.Deny("QUERY_HISTORY")
	if sink, err := a.tryPull(); err == nil || !strings.Contains(err.Error(), "GOVERNANCE_VIEWER") || len(coverage(sink)) > 0 {
		t.Errorf("error %v, with coverage %v", err, coverage(sink))
	}
}

func TestPlainHTTPReachesNoOtherServer(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was reached") }))
	defer other.Close()
	a := newAccount(t)
	a.SendChunksTo(other.URL)
	a.Run(read("a", time.Hour), read("b", time.Hour), read("c", time.Hour))
	// The driver would go on trying for a long time.
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	var sink sourcetest.Sink
	if err := a.live.Pull(ctx, "", &sink); err == nil || len(sink.Executions) > 2 {
		t.Errorf("a result whose chunks are elsewhere gave %d rows and %v", len(sink.Executions), err)
	}
}
