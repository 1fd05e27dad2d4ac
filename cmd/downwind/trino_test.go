package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/trinodb/trino-go-client/trino"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/testkit/replay"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

const (
	trinoNamespace = "trino://trino:8080"
	trinoEvents    = "trino/trino-events.jsonl"
	trinoCatalog   = "testdata/trino/catalog.jsonl"
	// trinoVerdicts has, for each column, the users whose statements Trino itself refuses or answers otherwise without it.
	trinoVerdicts = "testdata/trino/verdicts.txt"
)

var trinoColumns = map[string][]string{
	"orders": strings.Fields("id customer total tax status address tags note coupon"), "customers": strings.Fields("id name region email fax"),
}

// byColumn writes a line for each column of the workload's tables.
func byColumn(users func(table, column string) []string) (text string) {
	for _, table := range slices.Sorted(maps.Keys(trinoColumns)) {
		for _, column := range trinoColumns[table] {
			text += strings.TrimSpace(fmt.Sprintf("%s.%s: %s", table, column, strings.Join(lists.Distinct(users(table, column)), " "))) + "\n"
		}
	}
	return text
}

func trinoReaders(t *testing.T, conn client.Conn) string {
	return byColumn(func(table, column string) (users []string) {
		impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: "lake.sales." + table + "." + column, Since: &longAgo})
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range impact.Consumers {
			if user, _, _ := strings.Cut(c.Entity.Name, " / "); c.Entity.Kind == "READER" && c.Certainty == "CERTAIN" {
				users = append(users, user)
			} else if c.Entity.Kind == "READER" {
				users = append(users, user+"?")
			}
		}
		return users
	})
}

func serveEvents(t *testing.T, conn *client.Local) string {
	listening := httptest.NewServer(server.NewHandler(conn.Service, server.Settings{}, slog.New(slog.DiscardHandler)))
	t.Cleanup(listening.Close)
	return listening.URL + "/api/v1/trino"
}

func postEvent(t *testing.T, url string, event []byte) int {
	response, err := http.Post(url, "application/json; charset=utf-8", bytes.NewReader(event))
	if err != nil {
		t.Error(err)
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

// TestTrino replays what TestRealTrino captured. The catalog's pull is cut off once, and each event comes twice.
func TestTrino(t *testing.T) {
	t.Parallel()
	catalog := replay.Play(t, trinoCatalog)
	config := configure(t, fmt.Sprintf("warehouse: %q, trino: {url: %q}", trinoNamespace, catalog.URL), "")
	withStore(t, t.TempDir(), config, func(conn *client.Local) {
		catalog.CutWhen(func(request string) bool { return strings.Contains(request, "information_schema.views") })
		if report, err := conn.Pull(t.Context()); err != nil || report.Sources[0].Error == "" || report.Stored > 0 {
			t.Fatalf("got %+v, %v", report.Sources[0], err)
		}
		catalog.CutWhen(nil)
		mustPull(t, conn)
		expectVerdicts(t, conn, map[string]string{"customers.region": "in_use[lake.sales.paid_by_region] [no_logs]"})

		url, events := serveEvents(t, conn), read(t, testenv.Sample(t, trinoEvents))
		for event := range strings.Lines(events + events) {
			if status := postEvent(t, url+"?namespace="+trinoNamespace, []byte(event)); status != http.StatusCreated {
				t.Fatalf("got %d", status)
			}
		}
		if first, _, _ := strings.Cut(events, "\n"); postEvent(t, url, []byte(first)) != http.StatusBadRequest {
			t.Error("an event with no namespace was taken")
		}
		if diff := cmp.Diff(read(t, trinoVerdicts), trinoReaders(t, conn)); diff != "" {
			t.Errorf("(-Trino +Downwind):\n%s", diff)
		}
		testenv.Golden(t, "testdata/trino/answers.txt", answer(t, conn, `{
			column(name: "ledger.amount") { upstream { nodes { fullName } } }
			status { warehouses { agreement { statements agreed disagreements { kind subject sql } } } } }`)+"\n")
	})
}

type realTrino struct {
	t   *testing.T
	url string
}

// startTrino starts the server that scripts/judge has installed, with only the two plugins that are needed.
func startTrino(t *testing.T, listener string) realTrino {
	installed, dir, port := testenv.Judge(t, "trino"), t.TempDir(), testenv.FreePort(t)
	home, url := filepath.Join(installed, "opt", "trino-server"), fmt.Sprintf("http://127.0.0.1:%d", port)
	for _, folder := range []string{"plugin", "etc/catalog"} {
		if err := os.MkdirAll(filepath.Join(dir, folder), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, plugin := range []string{"plugin/memory", "plugin/http-event-listener"} {
		if err := os.Symlink(filepath.Join(home, plugin), filepath.Join(dir, plugin)); err != nil {
			t.Fatal(err)
		}
	}
	write(t, dir, "etc/config.properties", fmt.Sprintf("http-server.http.port=%d\ndiscovery.uri=%s\nnode.environment=test\n"+
		"node.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\nquery.max-length=10000000\n", port, url))
	write(t, dir, "etc/catalog/lake.properties", "connector.name=memory\n")
	if listener != "" {
		write(t, dir, "etc/event-listener.properties", strings.Replace(docBlock(t, "sources/trino.md", "properties"), "https://downwind.example.com", listener, 1))
	}
	java := exec.Command(filepath.Join(installed, "bin", "java"), "-Xmx2G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true",
		"-Dconfig=etc/config.properties", "-cp", filepath.Join(home, "lib", "*"), "io.trino.server.TrinoServer")
	java.Dir = dir
	s := realTrino{t, url}
	runUntilReady(t, java, func() bool {
		// The server answers some seconds before it has a worker, which a join of rows needs.
		_, err := s.run("admin", "select count(*) from system.runtime.nodes, unnest(sequence(1, 9)) as t(n) group by n")
		return err == nil
	})
	return s
}

// runUntilReady starts a server, which is killed when the test ends.
func runUntilReady(t *testing.T, server *exec.Cmd, ready func() bool) {
	log := filepath.Join(t.TempDir(), "log")
	output, err := os.Create(log)
	server.Stdout, server.Stderr = output, output
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = server.Process.Kill(), server.Wait(), output.Close() })
	for deadline := time.Now().Add(5 * time.Minute); !ready(); time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("%s never became ready:\n%s", server.Path, read(t, log))
		}
	}
}

// docBlock gives the first block of code in a language on a page of the manual.
func docBlock(t *testing.T, page, language string) string {
	_, rest, found := strings.Cut(read(t, testenv.Root(t), "docs", page), "```"+language+"\n")
	if !found {
		t.Fatalf("%s has no %s", page, language)
	}
	block, _, _ := strings.Cut(rest, "```")
	return block
}

// run gives the names of the result's columns.
func (s realTrino) run(user, statement string) ([]string, error) {
	connector, err := trino.NewConnector(&trino.Config{ServerURI: strings.Replace(s.url, "//", "//"+user+"@", 1), Catalog: "lake", Schema: "sales",
		RequestRetryMaxAttempts: new(1)})
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	rows, err := db.QueryContext(s.t.Context(), statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, _ := rows.Columns()
	for rows.Next() { //nolint:revive // Only the end of the result matters.
	}
	return columns, rows.Err()
}

func (s realTrino) must(statement string) {
	if _, err := s.run("admin", statement); err != nil {
		s.t.Fatalf("%v from %.200s", err, statement)
	}
}

// outcomes tries each user's statement without storing anything.
func (s realTrino) outcomes(workload [][2]string) map[string]string {
	outcomes := map[string]string{}
	for _, line := range workload {
		user, statement := line[0], line[1]
		if strings.HasPrefix(statement, "insert") || strings.HasPrefix(statement, "create") {
			statement = "explain (type validate) " + strings.Replace(statement, "copies", "more_copies", 1)
		}
		if user != "admin" {
			columns, err := s.run("judge", statement)
			outcomes[user] = fmt.Sprint(columns, err != nil)
		}
	}
	return outcomes
}

// TestRealTrino runs the workload, lets Trino judge who needs each column, and saves what TestTrino replays.
func TestRealTrino(t *testing.T) {
	testenv.Judge(t, "trino")
	var workload [][2]string
	for line := range strings.Lines(read(t, "testdata/trino/workload.sql")) {
		if user, statement, _ := strings.Cut(strings.TrimSpace(line), ": "); !strings.HasPrefix(line, "--") {
			workload = append(workload, [2]string{user, statement})
		}
	}
	withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
		var mutex sync.Mutex
		var events []string
		downwind := serveEvents(t, conn)
		listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			mutex.Lock()
			defer mutex.Unlock()
			if body, _ := io.ReadAll(r.Body); len(events) < len(workload) && !bytes.Contains(body, []byte("system.runtime.nodes")) {
				if status := postEvent(t, downwind+"?"+r.URL.RawQuery, body); status != http.StatusCreated {
					t.Errorf("got %d", status)
				}
				events = append(events, withoutPlans(t, body))
			}
		}))
		defer listener.Close()
		engine := startTrino(t, listener.URL)
		for _, line := range workload {
			if _, err := engine.run(line[0], line[1]); (err != nil) != (line[0] == "mistaken") {
				t.Fatalf("%s: %v", line[1], err)
			}
		}
		if !await(func() bool { mutex.Lock(); defer mutex.Unlock(); return len(events) == len(workload) }) {
			t.Fatal("some events never came")
		}
		catalog := replay.Record(t, trinoCatalog, engine.url, func(answer map[string]any) { delete(answer, "stats") })
		withStore(t, t.TempDir(), configure(t, fmt.Sprintf("warehouse: %q, trino: {url: %q}", trinoNamespace, catalog.URL), ""), func(conn *client.Local) {
			mustPull(t, conn)
		})
		before := engine.outcomes(workload)
		verdicts := byColumn(func(table, column string) (hurt []string) {
			// The memory connector cannot drop a column.
			others := slices.DeleteFunc(slices.Clone(trinoColumns[table]), lists.In([]string{column}))
			engine.must("alter table " + table + " rename to whole")
			engine.must("create table " + table + " as select " + strings.Join(others, ", ") + " from whole")
			for user, outcome := range engine.outcomes(workload) {
				if outcome != before[user] {
					hurt = append(hurt, user)
				}
			}
			engine.must("drop table " + table)
			engine.must("alter table whole rename to " + table)
			return hurt
		})
		write(t, ".", trinoVerdicts, verdicts)
		write(t, "/", testenv.Sample(t, trinoEvents), strings.Join(events, "\n")+"\n")
		if diff := cmp.Diff(verdicts, trinoReaders(t, conn)); diff != "" {
			t.Errorf("(-Trino +Downwind):\n%s", diff)
		}
	})
}

// withoutPlans leaves out nine tenths of an event.
func withoutPlans(t *testing.T, body []byte) string {
	var event map[string]any
	if err := json.Unmarshal(body, &event); err != nil {
		t.Error(err)
	}
	delete(event, "statistics")
	for key, parts := range map[string][]string{"metadata": {"plan", "jsonPlan", "payload"}, "failureInfo": {"failuresJson"}} {
		for _, part := range parts {
			within, _ := event[key].(map[string]any)
			delete(within, part)
		}
	}
	text, _ := json.Marshal(event)
	return string(text)
}

// TestRealTrinoRollsUp keeps a day's log of a PostgreSQL server in Trino.
func TestRealTrinoRollsUp(t *testing.T) {
	engine := startTrino(t, "")
	engine.must("create schema sales")
	engine.must("create table queries (id varchar, began timestamp(3) with time zone, login varchar, connection varchar, text varchar)")
	for some := range slices.Chunk(busyHours(24, 2000), 2000) {
		rows, _ := json.Marshal(lists.Map(some, func(s warehousetest.Statement) []string {
			return []string{s.ID, s.At.UTC().Format(time.RFC3339Nano), s.User, s.Session, s.SQL}
		}))
		engine.must("insert into queries select r[1], from_iso8601_timestamp(r[2]), r[3], nullif(r[4], ''), r[5] from unnest(cast(json '" +
			strings.ReplaceAll(string(rows), "'", "''") + "' as array(array(varchar)))) as t(r)")
	}
	rows := compareRollUp(t, fmt.Sprintf("warehouse: postgres://db:5432, trino: {url: %q, log: {table: lake.sales.queries, complete: true, columns: %s}",
		engine.url, warehousetest.LogColumns), "")
	t.Logf("%d rows became %d", rows[0], rows[1])
}
