package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/storetest"
)

// system is something to pull from, in which each of some readers uses orders.amount once.
type system struct {
	// source is its entry in the configuration, whose secret is in the file "secret".
	source, secret string
	// begin shows the first readers, and may cut the pull off. finish mends that, and shows the rest.
	begin, finish func()
	fails         bool
}

var early, late = []string{"reader_a", "reader_b"}, []string{"reader_c", "reader_d"}

// TestEveryLiveSource stops each source midway and starts it again, and compares that with one whole pull.
func TestEveryLiveSource(t *testing.T) {
	t.Parallel()
	systems := map[string]func(*testing.T) system{"postgres": postgresSystem, "folder": folderSystem, "kafka": kafkaSystem, "marquez": marquezSystem,
		"atlas": atlasSystem("atlas"), "purview": atlasSystem("purview")}
	for name, start := range warehouses {
		systems[name] = warehouseSystem(start)
	}
	for name, start := range systems {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			system := start(t)
			config := configure(t, system.source, system.secret)
			pull := func(store string, fails bool) (answers string) {
				withStore(t, store, config, func(conn *client.Local) {
					report, err := conn.Pull(t.Context())
					if err != nil || report.Rejected > 0 || (report.Sources[0].Error != "") != fails {
						t.Fatalf("got %+v, %v", report.Sources[0], err)
					}
					answers = outline(t, answer(t, conn, everything))
				})
				if dump, err := storetest.Dump(store); err != nil || strings.Contains(dump, system.secret) {
					t.Errorf("the secret is in the store, or %v", err)
				}
				return answers
			}
			restarted := t.TempDir()
			system.begin()
			if partial := pull(restarted, system.fails); strings.Contains(partial, late[1]) {
				t.Errorf("the first pull was not cut short:\n%s", partial)
			}
			system.finish()
			got, want := pull(restarted, false), pull(t.TempDir(), false)
			for _, reader := range slices.Concat(early, late) {
				if got != want || !strings.Contains(got, "    "+reader+": CERTAIN") {
					t.Fatalf("looking for %s in\n%s\nand, from one pull,\n%s", reader, got, want)
				}
			}
		})
	}
}

func postgresSystem(t *testing.T) system {
	database := pgtest.Start(t, "log_statement = all", "log_destination = csvlog", "logging_collector = on")
	database.Exec(pgtest.Superuser, "postgres", "create table orders (id int, amount int)", "grant select on orders to public")
	run := func(readers []string) func() {
		return func() {
			for _, reader := range readers {
				database.Exec(pgtest.Superuser, "postgres", "create role "+reader+" login")
				database.Exec(reader, "postgres", "select amount from orders", "select 'done by "+reader+"'")
				if !await(func() bool { return strings.Contains(database.Log(".csv"), "done by "+reader) }) {
					t.Fatal("the statement never reached the log")
				}
			}
		}
	}
	return system{
		source: fmt.Sprintf("warehouse: %q, postgres: {url: %q, password: {file: secret}, log_folder: %q}",
			database.Namespace(), database.URL(pgtest.Superuser, "postgres"), database.LogDir),
		secret: "hunter2", begin: run(early), finish: run(late),
	}
}

func eventOf(reader string, at time.Time) string {
	return fmt.Sprintf(`{"eventTime":%q,"job":{"namespace":"airflow","name":%q,"facets":{"sql":{"query":"select amount from shop.public.orders"}}},`+
		`"inputs":[{"namespace":"postgres://db:5432","name":"shop.public.orders"}]}`, at.Format(time.RFC3339), reader)
}

func folderSystem(t *testing.T) system {
	dir := t.TempDir()
	var events string
	for _, reader := range slices.Concat(early, late) {
		events += eventOf(reader, time.Now().Add(-time.Hour)) + "\n"
	}
	return system{
		source: fmt.Sprintf("folder: {path: %q}", dir), secret: "hunter2",
		begin:  func() { write(t, dir, "events.jsonl", events[:len(events)*2/3]) },
		finish: func() { write(t, dir, "events.jsonl", events) },
	}
}

func kafkaSystem(t *testing.T) system {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(2, "lineage"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	producer, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("lineage"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(producer.Close)
	send := func(readers []string) func() {
		return func() {
			for _, reader := range readers {
				record := kgo.KeyStringRecord(reader, eventOf(reader, time.Now().Add(-time.Hour)))
				if err := producer.ProduceSync(t.Context(), record).FirstErr(); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	return system{
		source: fmt.Sprintf("kafka: {brokers: %q, topic: lineage}", cluster.ListenAddrs()[0]), secret: "hunter2",
		begin: send(early), finish: send(late),
	}
}

func marquezSystem(t *testing.T) system {
	var down atomic.Bool
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if down.Load() {
			// A proxy that repeats the token must not get it into the source's record.
			http.Error(w, r.Header.Get("Authorization"), http.StatusBadRequest)
			return
		}
		after, _ := time.Parse(time.RFC3339, r.FormValue("after"))
		events := []json.RawMessage{}
		for i, reader := range slices.Concat(early, late) {
			if at := start.Add(time.Duration(i) * time.Minute); !at.Before(after) {
				events = append(events, json.RawMessage(eventOf(reader, at)))
			}
		}
		if err := json.NewEncoder(w).Encode(map[string]any{"events": events, "totalCount": len(events)}); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(api.Close)
	return system{
		source: fmt.Sprintf("marquez: {url: %q, token: {file: secret}}", api.URL), secret: "hunter2",
		begin: func() { down.Store(true) }, finish: func() { down.Store(false) }, fails: true,
	}
}
