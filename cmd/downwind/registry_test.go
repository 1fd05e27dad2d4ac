package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// fakeRegistry answers as Confluent's does, and takes only GET.
type fakeRegistry struct {
	mutex    sync.Mutex
	subjects map[string][]registry.Entry
	modes    map[string]string
	// broken is a subject that cannot be read.
	broken string
}

func (f *fakeRegistry) set(change func()) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	change()
}

func (f *fakeRegistry) start(t *testing.T) string {
	mux := http.NewServeMux()
	handle := func(path string, answer func(subject string, r *http.Request) any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			f.set(func() {
				if user, password, _ := r.BasicAuth(); user+password != "keyhunter2" || f.broken != "" && f.broken == r.PathValue("subject") {
					w.WriteHeader(http.StatusForbidden)
				} else if found := answer(r.PathValue("subject"), r); found == nil {
					w.WriteHeader(http.StatusNotFound)
				} else {
					_ = json.NewEncoder(w).Encode(found)
				}
			})
		})
	}
	handle("/subjects", func(string, *http.Request) any { return slices.Sorted(maps.Keys(f.subjects)) })
	handle("/subjects/{subject}/versions", func(subject string, _ *http.Request) any {
		return lists.Map(f.subjects[subject], func(e registry.Entry) int { return e.Version })
	})
	handle("/subjects/{subject}/versions/{version}", func(subject string, r *http.Request) any {
		return lists.Find(f.subjects[subject], func(e registry.Entry) bool { return strconv.Itoa(e.Version) == r.PathValue("version") })
	})
	handle("/config", func(string, *http.Request) any { return map[string]string{"compatibilityLevel": "BACKWARD"} })
	handle("/config/{subject}", func(subject string, _ *http.Request) any {
		if f.modes[subject] == "" {
			return nil
		}
		return map[string]string{"compatibilityLevel": f.modes[subject]}
	})
	mux.HandleFunc("/", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the registry was sent %s %s", r.Method, r.URL) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func orderProto(fields string) string {
	return `syntax = "proto3"; import "shop/money.proto"; /* see https://etl:PLANTED@wiki */ message Order { int64 id = 1; string password = 9; ` + fields + ` }`
}

func newFakeRegistry() *fakeRegistry {
	money := []registry.Reference{{Name: "shop/money.proto", Subject: "shop/money.proto", Version: 1}}
	return &fakeRegistry{modes: map[string]string{"orders-value": "BACKWARD_TRANSITIVE", "clicks-value": "NONE"}, subjects: map[string][]registry.Entry{
		"shop/money.proto": {{Version: 1, SchemaType: "PROTOBUF", Schema: `syntax = "proto3"; message Money { int64 pence = 1; }`}},
		"orders-key":       {{Version: 1, Schema: `"long"`}},
		"orders-value": {
			{Version: 1, SchemaType: "PROTOBUF", References: money, Schema: orderProto("Money total = 2; string note = 3;")},
			{Version: 4, SchemaType: "PROTOBUF", References: money, Schema: orderProto("Money total = 2;")},
		},
		"clicks-value": {{Version: 1, SchemaType: "JSON", Schema: `{"type": "object", "description": "token=PLANTED", "properties": {"page": {"type": "string"}}}`}},
		"users-value":  {{Version: 2, Schema: `{"type": "record", "name": "User", "fields": [{"name": "email", "type": "string"}]}`}},
	}}
}

// TestARegistrysFieldLeadsToItsReaders follows a field through a topic and an Iceberg table. The first pull is cut off.
func TestARegistrysFieldLeadsToItsReaders(t *testing.T) {
	t.Parallel()
	const lake = "trino://trino:8080"
	fake, dir, files := newFakeRegistry(), t.TempDir(), t.TempDir()
	config := configure(t, fmt.Sprintf("warehouse: kafka://broker:9092, schema_registry: {url: %q, username: key, password: {file: secret}}", fake.start(t)), "hunter2")
	withStore(t, dir, config, func(conn *client.Local) {
		fake.set(func() { fake.broken = "users-value" })
		if report, err := conn.Pull(t.Context()); err != nil || report.Sources[0].Error == "" {
			t.Fatalf("got %+v, %v", report.Sources[0], err)
		}
		fake.set(func() { fake.broken = "" })
		mustPull(t, conn)
		if again := mustPull(t, conn); again.Stored > 0 {
			t.Errorf("nothing has changed, and %d records were stored", again.Stored)
		}
		at := hoursAgo(2).Format(time.RFC3339)
		load(t, conn, ingest.Request{Namespace: lake, Dataset: "lake.sales.orders"}, testenv.Sample(t, "iceberg/orders/metadata/00-create.metadata.json"))
		load(t, conn, ingest.Request{Namespace: lake}, write(t, files, "log.csv", "time,user,sql\n"+at+",finance_script,select sum(total) from lake.sales.orders\n"),
			write(t, files, "events.jsonl", `{"eventTime": "`+at+`", "job": {"namespace": "flink", "name": "orders sink"},
				"inputs": [{"namespace": "kafka://broker:9092", "name": "orders"}],
				"outputs": [{"namespace": "s3://lake", "name": "sales/orders", "facets": {"columnLineage": {"fields": {
					"total": {"inputFields": [{"namespace": "kafka://broker:9092", "name": "orders", "field": "total"}]}}}}}]}`))
		answer(t, conn, `mutation { declareConsumers(consumers: [{name: "Revenue", kind: DASHBOARD, reads: [{dataset: "lake.sales.orders", columns: ["total"]}]}]) { __typename } }`)

		var out strings.Builder
		for _, c := range [][3]string{
			{"a rename", "orders-value", orderProto("Money amount = 2;")},
			{"a number that only the first version has", "orders-value", orderProto("Money total = 2; int64 tax = 3;")},
			{"a break under NONE", "clicks-value", `{"type": "object", "properties": {"page": {"type": "integer"}}}`},
			{"a field with a default", "users-value", `{"type": "record", "name": "User", "fields": [{"name": "email", "type": "string"}, {"name": "age", "type": "int", "default": 0}]}`},
			{"no change", "orders-value", orderProto("Money total = 2;")},
		} {
			review, err := client.AskReview(t.Context(), conn, client.Question{}, model.ReviewInput{Subject: c[1], Head: []change.File{{Name: "head", Content: c[2]}}})
			if err != nil {
				t.Fatalf("%s: %v", c[0], err)
			}
			fmt.Fprintf(&out, "-- %s --\n%s %s\n", c[0], review.Outcome, review.Upgrade)
			for _, f := range review.Findings {
				fmt.Fprintf(&out, "%s %s\n", f.Code, f.Message)
				for _, a := range f.Affected {
					fmt.Fprintf(&out, "  %s %s %s: %s\n", a.Effect, a.Consumer.Entity.Kind, a.Consumer.Entity.Name, a.Reason)
				}
			}
		}
		testenv.Golden(t, "testdata/registry.txt", out.String())

		fake.set(func() { delete(fake.subjects, "users-value") })
		mustPull(t, conn)
		if _, err := client.AskReview(t.Context(), conn, client.Question{}, model.ReviewInput{Subject: "users-value"}); !strings.Contains(fmt.Sprint(err), "has pulled") {
			t.Errorf("a deleted subject gives %v", err)
		}
	})
	if found := holding(t, dir, marker); found != nil {
		t.Errorf("the store has a secret from a comment: %q", aroundMarker(strings.Join(found, "")))
	}
}
