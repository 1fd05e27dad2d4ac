package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// atlasSystem serves a process for each reader, one to a page, under the paths of Atlas or of Purview. The table that they
// read is not among the results, and is named only by its id.
func atlasSystem(kind string) func(*testing.T) system {
	return func(t *testing.T) system {
		type object = map[string]any
		var down atomic.Bool
		readers, mux := slices.Concat(early, late), http.NewServeMux()
		entities := map[string]object{"orders": {"guid": "orders", "typeName": "postgresql_table", "attributes": object{"qualifiedName": "postgresql://db/shop/public/orders"}}}
		for _, reader := range readers {
			entities[reader] = object{"guid": reader, "typeName": "Process", "attributes": object{"qualifiedName": reader, "inputs": []object{{"guid": "orders"}}}}
		}
		handle := func(pattern, authorization string, answer func(r *http.Request, query object) any) {
			mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
				var query object
				_ = json.NewDecoder(r.Body).Decode(&query)
				if r.Header.Get("Authorization") != authorization || down.Load() && r.FormValue("guid") == late[0] {
					w.WriteHeader(http.StatusForbidden)
					_ = json.NewEncoder(w).Encode(object{"errorMessage": r.Header.Get("Authorization")})
					return
				}
				w.Header().Set("Content-Type", "application/json")
				_ = json.NewEncoder(w).Encode(answer(r, query))
			})
		}
		bulk := func(r *http.Request, _ object) any {
			return object{"entities": []object{entities[r.FormValue("guid")]}}
		}
		const basic = "Basic YWRtaW46aHVudGVyMg=="
		handle("GET /api/atlas/v2/entity/bulk", basic, bulk)
		handle("POST /api/atlas/v2/search/basic", basic, func(_ *http.Request, query object) any {
			page := object{"queryType": "BASIC"}
			if i := int(query["offset"].(float64)); i < len(readers) {
				page["entities"] = []object{{"guid": readers[i]}}
			}
			return page
		})
		handle("POST /token", basic, func(*http.Request, object) any { return object{"access_token": "issued"} })
		handle("GET /datamap/api/atlas/v2/entity/bulk", "Bearer issued", bulk)
		handle("POST /datamap/api/search/query", "Bearer issued", func(_ *http.Request, query object) any {
			i := slices.Index(readers, fmt.Sprint(query["continuationToken"])) + 1
			page := object{"value": []object{{"id": readers[i]}}}
			if i+1 < len(readers) {
				page["continuationToken"] = readers[i]
			}
			return page
		})
		api := httptest.NewServer(mux)
		t.Cleanup(api.Close)
		signIn := map[string]string{"atlas": "username: admin, password", "purview": "token_url: '" + api.URL + "/token', client_id: admin, client_secret"}[kind]
		return system{source: fmt.Sprintf("%s: {url: %q, %s: {file: secret}}", kind, api.URL, signIn), secret: "hunter2",
			begin: func() { down.Store(true) }, finish: func() { down.Store(false) }, fails: true}
	}
}

func TestPurviewLeadsToPowerBI(t *testing.T) {
	t.Parallel()
	withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
		text := read(t, testenv.Sample(t, "atlas/purview.json"))
		load(t, conn, ingest.Request{}, write(t, t.TempDir(), "purview.json", strings.Replace(text, `"p3", "status": "DELETED"`, `"p3"`, 1)))
		testenv.Golden(t, "testdata/purview.txt", outline(t, answer(t, conn, everything)))
		load(t, conn, ingest.Request{}, write(t, t.TempDir(), "later.json", text))
		impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: "orders.total", Since: new(time.Now())})
		if err != nil || slices.ContainsFunc(impact.Consumers, func(c client.Consumer) bool { return c.Entity.Name == "old export" }) {
			t.Errorf("a deleted process is still a consumer, or %v", err)
		}
	})
}

func TestAFolderTakesEveryKindOfFile(t *testing.T) {
	t.Parallel()
	dir, logs := t.TempDir(), "start_time,user,sql\n"+hoursAgo(1).Format(time.RFC3339)+",ann,select pence from shop.raw.orders\n"
	if err := os.CopyFS(dir, os.DirFS(testenv.Sample(t, "dbt"))); err != nil {
		t.Fatal(err)
	}
	write(t, dir, "README.md", "What the nightly job leaves here.")
	write(t, dir, "log.csv", logs+`2026-`)
	withStore(t, t.TempDir(), configure(t, fmt.Sprintf("warehouse: snowflake://acme, folder: {path: %q}", dir), ""), func(conn *client.Local) {
		// The end of the log may yet be written, so it is not rejected.
		mustPull(t, conn)
		if got := verdict(t, conn, "raw.orders.pence"); !strings.Contains(got, "board pack") || !strings.Contains(got, "ann") {
			t.Error(got)
		}
		if err := os.WriteFile(filepath.Join(dir, "log.csv"), []byte(logs+strings.ReplaceAll(logs, "ann", "bob")), 0o600); err != nil {
			t.Fatal(err)
		}
		if read := mustPull(t, conn); read.Stored != 1 || read.Duplicate != 1 {
			t.Errorf("only the log has changed, and it gave %+v", read.Counts)
		}
		if got := verdict(t, conn, "raw.orders.pence"); !strings.Contains(got, "bob") || strings.Contains(got, "rejected") {
			t.Error(got)
		}
		if read := mustPull(t, conn); read.Read > 0 {
			t.Errorf("nothing has changed, and %d records were read", read.Read)
		}
	})
}
