package main

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Khan/genqlient/graphql"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/server"
	"github.com/downwind-data/downwind/internal/service"
)

var (
	shop    = ingest.Request{Namespace: "postgres://db:5432"}
	longAgo = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

// withStore opens a store as a command does. Each call is a restart.
func withStore(t *testing.T, dir string, config *configfile.File, work func(*client.Local)) {
	t.Helper()
	s, err := service.Open(t.Context(), dir, config, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}()
	work(client.NewLocal(s))
}

func load(t *testing.T, conn client.Conn, request ingest.Request, paths ...string) *ingest.Report {
	t.Helper()
	inputs, err := ingest.Find(paths, nil)
	if err != nil {
		t.Fatal(err)
	}
	report, err := conn.Files(t.Context(), inputs, request)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func answer(t *testing.T, conn client.Conn, document string) string {
	t.Helper()
	var data json.RawMessage
	if _, err := client.Run(t.Context(), conn, &graphql.Request{Query: document}, &data); err != nil {
		t.Fatalf("%v from\n%s", err, document)
	}
	return string(data)
}

func read(t *testing.T, elem ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Two principals have more workloads than a page holds, and there are more principals than one holds.
func TestQuestionsReadEveryPage(t *testing.T) {
	t.Parallel()
	const principals, busy, workloads = 1005, 2, 130
	var log strings.Builder
	log.WriteString("start_time,user_name,query_tag,query_text\n")
	word := func(n int) string {
		return strings.Map(func(digit rune) rune { return digit - '0' + 'g' }, fmt.Sprint(n))
	}
	for p := range principals {
		tags := 1
		if p < busy {
			tags = workloads
		}
		for w := range tags {
			fmt.Fprintf(&log, "2026-03-01T09:00:00Z,user_%d,task_%s,select id from shop.public.orders\n", p, word(w))
		}
	}
	const readers = principals + busy*(workloads-1)
	readsAll := func(conn client.Conn) {
		question := client.Question{Since: &longAgo}
		all, err := client.AskUnobserved(t.Context(), conn, question)
		if err != nil {
			t.Fatal(err)
		}
		question.Name = "orders.id"
		impact, err := client.AskImpact(t.Context(), conn, question)
		if err != nil {
			t.Fatal(err)
		}
		consumers := map[string]bool{}
		for _, consumer := range impact.Consumers {
			consumers[consumer.Entity.Id] = true
		}
		if len(consumers) != readers || len(impact.Consumers) != readers {
			t.Errorf("%d consumers, %d of them distinct; want %d", len(impact.Consumers), len(consumers), readers)
		}
		for _, list := range [][]client.UnobservedPrincipal{all.UnobservedPrincipals, impact.UnobservedPrincipals} {
			seen := map[string]bool{}
			for _, principal := range list {
				for _, w := range principal.Workloads {
					seen[w.Workload.Id] = true
				}
			}
			if len(list) != principals || len(seen) != readers {
				t.Errorf("%d principals with %d workloads; want %d with %d", len(list), len(seen), principals, readers)
			}
		}
	}
	withStore(t, t.TempDir(), &configfile.File{}, func(local *client.Local) {
		load(t, local, shop, write(t, t.TempDir(), "log.csv", log.String()))
		readsAll(local)

		// This server is busy at first, and finds a full page too costly.
		handler := server.NewHandler(local.Service, server.Settings{Limits: config.Limits{QuestionCost: 15_000}}, slog.New(slog.DiscardHandler))
		var asked, refused atomic.Int64
		limited := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if asked.Add(1) == 1 {
				w.Header().Set("Retry-After", "0")
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			answer := httptest.NewRecorder()
			handler.ServeHTTP(answer, r)
			if answer.Code == http.StatusUnprocessableEntity {
				refused.Add(1)
			}
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
		}))
		defer limited.Close()
		remote, err := client.NewRemote(limited.URL, "", nil)
		if err != nil {
			t.Fatal(err)
		}
		readsAll(remote)
		if refused.Load() == 0 {
			t.Error("no page was too costly")
		}
	})
}
