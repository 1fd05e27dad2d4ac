package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/replay"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

const (
	supersetAPI = "testdata/superset/api.jsonl"
	supersetLog = "testdata/superset/postgresql.csv"
)

func supersetSource(url string) string {
	return fmt.Sprintf("warehouse: postgres://db:5432, superset: {url: %q, username: admin, password: {file: secret}}", url)
}

// supersetConsumers lists those of each warehouse column.
func supersetConsumers(t *testing.T, conn client.Conn) (text string) {
	for _, column := range strings.Split("orders.id orders.placed orders.customer orders.total orders.tax orders.discount orders.status orders.channel "+
		"orders.tenant orders.coupon orders.note customers.name customers.region customers.Signed_Up customers.fax", " ") {
		impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: "shop.public." + strings.ReplaceAll(column, "_", " "), Since: &longAgo})
		if err != nil {
			t.Fatal(err)
		}
		text += column + "\n"
		for _, c := range impact.Consumers {
			text += fmt.Sprintf("  %s %s: %s %v, %d runs, %v\n", c.Entity.Kind, c.Entity.Name, c.Certainty, c.Uses, c.QueryCount,
				lists.Map(c.Entity.Owners, func(o client.Owner) string { return o.Name + " <" + *o.Contact + ">" }))
		}
	}
	return text
}

func loadSupersetWarehouse(t *testing.T, conn client.Conn) {
	load(t, conn, ingest.Request{Namespace: "postgres://db:5432", Database: "shop"}, "testdata/superset/schema.sql", supersetLog)
}

// TestSuperset replays what TestRealSuperset captured.
func TestSuperset(t *testing.T) {
	t.Parallel()
	superset := replay.Play(t, supersetAPI)
	config := configure(t, supersetSource(superset.URL), "hunter2")
	var whole string
	withStore(t, t.TempDir(), config, func(conn *client.Local) {
		loadSupersetWarehouse(t, conn)
		mustPull(t, conn)
		whole = supersetConsumers(t, conn)
		testenv.Golden(t, "testdata/superset/consumers.txt", whole)
		if again := mustPull(t, conn); again.Stored > 0 {
			t.Errorf("nothing has changed, and %d records were stored", again.Stored)
		}
	})
	withStore(t, t.TempDir(), config, func(conn *client.Local) {
		superset.CutWhen(func(request string) bool { return strings.Contains(request, "dataset/2") })
		if report, err := conn.Pull(t.Context()); err != nil || report.Sources[0].Error == "" || report.Stored > 0 {
			t.Fatalf("got %+v, %v", report.Sources[0], err)
		}
		superset.CutWhen(nil)
		mustPull(t, conn)
		loadSupersetWarehouse(t, conn)
		if diff := cmp.Diff(whole, supersetConsumers(t, conn)); diff != "" {
			t.Errorf("after a cut (-want +got):\n%s", diff)
		}
		// The chart of tax is taken off its dashboard, and no longer filters.
		superset.Edit(`"dashboards":[{"dashboard_title":"Quarter end","id":2}]`, `"dashboards":[]`, `id \u003e 0`, "true", `id \\u003e 0`, "true")
		mustPull(t, conn)
		impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: "orders.id", Since: new(hoursAgo(0))})
		if err != nil || len(impact.Consumers) > 0 {
			t.Errorf("got %+v, %v", impact.Consumers, err)
		}
	})
}

// TestRealSuperset builds a site through the API, opens two charts with the manual's SQL_QUERY_MUTATOR, and saves what TestSuperset replays.
func TestRealSuperset(t *testing.T) {
	installed, dir, port := testenv.Judge(t, "superset"), t.TempDir(), testenv.FreePort(t)
	database := pgtest.Start(t, "log_destination = csvlog")
	database.Exec(pgtest.Superuser, "postgres", "create database shop")
	database.Exec(pgtest.Superuser, "shop", read(t, "testdata/superset/schema.sql"))
	settings := write(t, dir, "superset_config.py", docBlock(t, "sources/superset.md", "python")+"SECRET_KEY = 'only for this test'\nWTF_CSRF_ENABLED = False\n"+
		"TALISMAN_ENABLED = False\nFEATURE_FLAGS = {'ENABLE_TEMPLATE_PROCESSING': True}\n")
	command := func(arguments string) *exec.Cmd {
		c := exec.Command(filepath.Join(installed, "bin", "superset"), strings.Fields(arguments)...)
		c.Env = append(os.Environ(), "SUPERSET_CONFIG_PATH="+settings, "SUPERSET_HOME="+dir, "FLASK_APP=superset", "SCARF_ANALYTICS=false")
		return c
	}
	for _, step := range []string{"db upgrade", "fab create-admin --username admin --firstname Ada --lastname Admin --email ada@example.com --password hunter2", "init"} {
		if output, err := command(step).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step, err, output)
		}
	}
	url, token := fmt.Sprintf("http://127.0.0.1:%d", port), ""
	send := func(method, path string, body any) (answer map[string]any, status int) {
		text, _ := json.Marshal(body)
		request, _ := http.NewRequest(method, url+"/api/v1/"+path, strings.NewReader(string(text)))
		request.Header.Set("Content-Type", "application/json")
		if token != "" {
			request.Header.Set("Authorization", "Bearer "+token)
		}
		if response, err := http.DefaultClient.Do(request); err == nil {
			defer response.Body.Close()
			_, status = json.NewDecoder(response.Body).Decode(&answer), response.StatusCode
		}
		return answer, status
	}
	runUntilReady(t, command(fmt.Sprint("run --with-threads -h 127.0.0.1 -p ", port)), func() bool {
		answer, _ := send("POST", "security/login", map[string]string{"username": "admin", "password": "hunter2", "provider": "db"})
		token, _ = answer["access_token"].(string)
		return token != ""
	})
	address := strings.Replace(database.URL("superset", "shop"), "postgres:", "postgresql+psycopg2:", 1)
	for line := range strings.Lines(strings.ReplaceAll(read(t, "testdata/superset/site.jsonl"), "$DATABASE", address)) {
		var method, path string
		var body map[string]any
		if err := json.Unmarshal([]byte(line), &[]any{&method, &path, &body}); err != nil {
			t.Fatal(err)
		}
		// The API takes these two as JSON in a string.
		for _, key := range []string{"params", "json_metadata"} {
			if text, _ := json.Marshal(body[key]); body[key] != nil {
				body[key] = string(text)
			}
		}
		if path == "chart/data" {
			database.Exec(pgtest.Superuser, "shop", "alter role superset set log_statement = 'all'")
		}
		if answer, status := send(method, path, body); status/100 != 2 {
			t.Fatalf("%s: %d %v", line, status, answer)
		}
	}
	database.Stop()
	write(t, ".", supersetLog, database.Log(".csv"))
	recorder := replay.Record(t, supersetAPI, url, func(answer map[string]any) {
		for key := range answer {
			if key != "result" && key != "count" {
				delete(answer, key)
			}
		}
	})
	withStore(t, t.TempDir(), configure(t, supersetSource(recorder.URL), "hunter2"), func(conn *client.Local) {
		loadSupersetWarehouse(t, conn)
		mustPull(t, conn)
		testenv.Golden(t, "testdata/superset/consumers.txt", supersetConsumers(t, conn))
	})
	withStore(t, t.TempDir(), configure(t, supersetSource(url), "hunter2"), func(conn *client.Local) { expectChecks(t, conn, "") })
}
