package puller

import (
	"context"
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest/querylog"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

func TestOnlyComparedValuesAreMasked(t *testing.T) {
	for text, want := range map[string]string{
		"select a from t where b = 'x' and c>=12.5":           "select a from t where b =  and c>=",
		"where d BETWEEN DATE '2026-01-01' AND 7 limit 5":     "where d BETWEEN DATE  AND  limit 5",
		"select a1 from t2 order by 1 /* id=3 */ -- n = 4":    "select a1 from t2 order by 1 /* id=3 */ -- n = 4",
		`select "a = 1", 'b = 2', j->'k' from f(t => 'x')`:    `select "a = 1", 'b = 2', j->'k' from f(t => 'x')`,
		`select identifier('t') where a = 'it\'s' and b = 2`:  `select identifier('t') where a = 'it\'s' and b = 2`,
		"where a = 1 and b = $$ ' $$ and c = ' from t where'": "where a =  and b = $$ ' $$ and c = ' from t where'",
		"where a = 1st": "where a = 1st",
	} {
		if got := regexp.MustCompile(literals).ReplaceAllString(text, "${1}${4}"); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

// The store keeps the highest count that an execution has come with. Their sum must be right, however the pulls fall within the
// hours, and whenever roll_up is turned on or off.
func TestEveryReadIsCountedOnce(t *testing.T) {
	engine := warehousetest.NewEngine(t, dialect.Trino, "CREATE TABLE log (query_id VARCHAR, start_time TIMESTAMP, end_time TIMESTAMP, user_name VARCHAR, sql VARCHAR);")
	log := Log{
		Engine:  Engine{Time: func(at time.Time) string { return at.Format("TIMESTAMP '2006-01-02 15:04:05'") }, Seconds: "epoch(%s)", Group: "$"},
		Columns: []string{"query_id", "start_time", "user_name", "sql"}, From: "log", Start: "start_time", End: "end_time", ID: "query_id", Text: "sql", Read: "true",
	}
	query := func(_ context.Context, sql string, each func([]string, [][]byte) error) error {
		result, err := engine.Query(sql)
		for _, row := range result.WithTimes(func(at time.Time) string { return at.Format(time.RFC3339) }) {
			if err := each(result.Headings, lists.Map(row, func(cell any) []byte { return []byte(cell.(string)) })); err != nil {
				return err
			}
		}
		return err
	}
	warehouse := Warehouse{KeptDays: 1, Latency: 10 * time.Minute, Arrival: 20 * time.Minute, LongestRun: Day, Settling: 4 * time.Hour,
		Connect: func(context.Context, time.Time) (*Session, error) {
			return &Session{Query: query, Histories: []History{log.History(Table{Kind: querylog.Kind})}}, nil
		}}
	start, runs, position, logged := time.Date(2026, 3, 10, 0, 0, 0, 0, time.UTC), map[string]int64{}, "", 0
	const hours, readsUntil = 16, 12 * 60
	for minute := range hours * 60 {
		now := start.Add(time.Duration(minute) * time.Minute)
		// A statement is listed when it has ended, and some take hours.
		if lasted := time.Duration(minute%97/96*100+minute%3) * time.Minute; minute < readsUntil && minute%2 == 0 {
			engine.Exec("INSERT INTO log VALUES (?, ?, ?, 'bi', ?)", fmt.Sprint("q", minute), now.Add(-lasted), now, fmt.Sprint("select a from t where b = ", minute))
			logged++
		}
		if minute%23 != 0 {
			continue
		}
		live, err := New(warehouse, Settings{RollUp: minute/200%2 == 1 || minute > 600, Overlap: 30 * time.Minute}, source.Options{Namespace: "trino://t"})
		if err != nil {
			t.Fatal(err)
		}
		SetClock(live, func() time.Time { return now })
		sink := &sourcetest.Sink{Position: position}
		if err := live.Pull(t.Context(), position, sink); err != nil {
			t.Fatal(err)
		}
		for _, e := range sink.Executions {
			runs[e.ID] = max(runs[e.ID], e.Runs, 1)
		}
		position = sink.Position
	}
	var total int64
	for _, n := range runs {
		total += n
	}
	if total != int64(logged) || len(runs) > logged*3/4 {
		t.Errorf("%d reads were counted as %d, in %d rows", logged, total, len(runs))
	}
}
