package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/service"
	"github.com/downwind-data/downwind/internal/testkit/storetest"
)

const (
	production = "snowflake://acme"
	logHeader  = "query_id,start_time,user_name,session_id,database_name,schema_name,query_text\n"
	// verdicts adds to everything what rests on coverage.
	verdicts = `{ datasets(first: 1000) { nodes { columns { fullName
		impact(window: { since: "2026-03-01T00:00:00Z", until: "2026-03-20T00:00:00Z" }) { verdict coverage { gaps { code message } } } } } }
		status { warehouses { namespace executions covered { since until } } } }`
)

// upload is a file, and how it is ingested.
type upload struct {
	text    string
	request ingest.Request
}

func march(day int) time.Time { return time.Date(2026, 3, day, 0, 0, 0, 0, time.UTC) }

func covering(from, to int, rows string) upload {
	return upload{logHeader + rows, ingest.Request{Namespace: production, Covers: &lineage.Span{From: march(from), To: march(to)}}}
}

func deliver(t *testing.T, conn client.Conn, uploads ...upload) {
	for _, d := range uploads {
		load(t, conn, d.request, write(t, t.TempDir(), "input", d.text))
	}
}

func forget(t *testing.T, conn client.Conn, unwanted ingest.Unwanted) service.Forgotten {
	t.Helper()
	forgotten, err := conn.Forget(t.Context(), service.ForgetRequest{Unwanted: unwanted, Yes: true})
	if err != nil {
		t.Fatal(err)
	}
	return forgotten
}

// holding names the files and rows of a closed store that have a word, in any case.
func holding(t *testing.T, dir, word string) (found []string) {
	t.Helper()
	dump, err := storetest.Dump(dir)
	if err != nil {
		t.Fatal(err)
	}
	word = strings.ToLower(word)
	for row := range strings.Lines(strings.ToLower(dump)) {
		if strings.Contains(row, word) {
			found = append(found, row)
		}
	}
	err = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(name)
		if bytes.Contains(bytes.ToLower(content), []byte(word)) {
			found = append(found, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

// In each case the word WRONG is in the wrong evidence alone.
func TestForgettingLeavesAStoreThatNeverHadIt(t *testing.T) {
	t.Parallel()
	event := func(namespace, job string) upload {
		return upload{text: fmt.Sprintf(`{"eventType": "COMPLETE", "eventTime": "2026-03-11T01:00:00Z", "run": {"runId": "1"},
			"job": {"namespace": %q, "name": %q}, "inputs": [{"namespace": %q, "name": "shop.raw.orders"}]}`, namespace, job, production)}
	}
	inProduction := ingest.Request{Namespace: production}
	right := []upload{
		{"create table shop.raw.orders (id int, tax int, fax text);", inProduction}, event("airflow", "load"),
		covering(1, 10, "a,2026-03-02T01:00:00Z,etl,1,SHOP,RAW,create table totals as select tax from orders\n"+
			"b,2026-03-03T01:00:00Z,bi,2,SHOP,RAW,select tax from totals\n"),
		covering(12, 20, "c,2026-03-15T01:00:00Z,bi,3,SHOP,RAW,select tax from totals\n"),
	}
	staging := "x,2026-03-11T01:00:00Z,WRONG,4,SHOP,RAW,create or replace table totals as select id as wrong from orders\n"
	settings := &configfile.File{Estate: config.Estate{Warehouses: []config.Warehouse{{Namespace: production, Aliases: []string{"snowflake://xy123"}}}}}
	for name, c := range map[string]struct {
		wrong    upload
		unwanted ingest.Unwanted
	}{
		"a span":                 {covering(10, 12, staging), ingest.Unwanted{Namespace: production, Since: march(10), Until: march(12)}},
		"an alias":               {upload{logHeader + staging, ingest.Request{Namespace: "snowflake://xy123"}}, ingest.Unwanted{Namespace: production, Since: march(10), Until: march(12)}},
		"a principal":            {upload{logHeader + staging, inProduction}, ingest.Unwanted{Namespace: production, Principal: "wrong"}},
		"another warehouse":      {upload{"create table shop.raw.wrong (id int);", ingest.Request{Namespace: "snowflake://other"}}, ingest.Unwanted{Namespace: "snowflake://other"}},
		"the namespace of a job": {event("staging", "WRONG"), ingest.Unwanted{Namespace: "staging"}},
		"a kind": {upload{"TABLE_CATALOG,TABLE_SCHEMA,TABLE_NAME,COLUMN_NAME,ORDINAL_POSITION,DATA_TYPE\nSHOP,RAW,ORDERS,WRONG,1,TEXT\n", inProduction},
			ingest.Unwanted{Namespace: production, Kind: "snowflake-columns"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			answers := func(conn client.Conn) string {
				return outline(t, answer(t, conn, everything)) + answer(t, conn, verdicts)
			}
			var want string
			withStore(t, t.TempDir(), settings, func(conn *client.Local) {
				deliver(t, conn, right...)
				want = answers(conn)
			})
			mustBeRight := func(conn *client.Local) {
				if diff := cmp.Diff(want, answers(conn)); diff != "" {
					t.Errorf("(-never had it +forgot it):\n%s", diff)
				}
			}
			dir := t.TempDir()
			withStore(t, dir, settings, func(conn *client.Local) {
				deliver(t, conn, c.wrong)
				deliver(t, conn, right...)
				if _, err := conn.Forget(t.Context(), service.ForgetRequest{Unwanted: c.unwanted}); err != nil || answers(conn) == want {
					t.Fatalf("after a look, the wrong evidence changes no answer: %v", err)
				}
			})
			withStore(t, dir, settings, func(conn *client.Local) {
				answers(conn)
				forget(t, conn, c.unwanted)
				mustBeRight(conn)
			})
			withStore(t, dir, settings, mustBeRight)
			if found := holding(t, dir, "wrong"); found != nil {
				t.Errorf("it is still in %q", found)
			}
		})
	}
}

func TestForgettingAPrincipalWithdrawsCoverage(t *testing.T) {
	t.Parallel()
	withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
		deliver(t, conn, upload{"create table shop.raw.orders (id int, fax text);", ingest.Request{Namespace: production}},
			covering(1, 20, "a,2026-03-02T01:00:00Z,ann,1,SHOP,RAW,select fax from orders\nb,2026-03-08T01:00:00Z,ann,1,SHOP,RAW,select fax from orders\n"+
				"c,2026-03-15T01:00:00Z,bi,2,SHOP,RAW,select id from orders\n"))
		forget(t, conn, ingest.Unwanted{Namespace: production, Principal: "ann"})
		for since, want := range map[int]string{1: "UNKNOWN", 9: "NO_USE_SEEN"} {
			impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: "orders.fax", Since: new(march(since)), Until: new(march(20))})
			if err != nil || impact.Verdict != want {
				t.Errorf("since day %d: %+v, %v", since, impact, err)
			}
		}
	})
}

func TestEveryKindOfFileCanBeForgotten(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
		paths := map[string][]string{}
		for _, sample := range samples {
			// The others are not ingested for a warehouse.
			if folder, _, _ := strings.Cut(sample.files, "/"); sample.namespace != "" && folder != "odcs" && folder != "toolexport" {
				paths[sample.namespace] = append(paths[sample.namespace], samplePaths(t, sample.files)...)
			}
		}
		for namespace := range paths {
			load(t, conn, ingest.Request{Namespace: namespace}, paths[namespace]...)
			forget(t, conn, ingest.Unwanted{Namespace: namespace})
		}
	})
	dump, err := storetest.Dump(dir)
	if left := regexp.MustCompile(`(?m)^(executions|shapes|accesses|sessions|declarations|contents) .*`).FindAllString(dump, 5); left != nil || err != nil {
		t.Errorf("left: %q, %v", left, err)
	}
}

func TestForgettingBesideQuestionsAndEvents(t *testing.T) {
	t.Parallel()
	withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
		deliver(t, conn, covering(1, 20, "a,2026-03-02T01:00:00Z,ann,1,SHOP,RAW,select fax from orders\n"))
		done, sent := make(chan struct{}), 0
		var others sync.WaitGroup
		repeat := func(work func() error) {
			others.Go(func() {
				for err := error(nil); err == nil; err = work() {
					select {
					case <-done:
						return
					case <-time.After(5 * time.Millisecond):
					}
				}
				t.Error("it failed beside a forget")
			})
		}
		repeat(func() error {
			_, err := client.AskStatus(t.Context(), conn)
			return err
		})
		repeat(func() error {
			sent++
			job := &lineage.Consumer{ConsumerName: lineage.ConsumerName{Namespace: "airflow", Name: fmt.Sprint(sent)}, Kind: lineage.KindJob}
			return conn.StoreEvents(t.Context(), "openlineage", [][]lineage.Fact{{&lineage.Declaration{Source: "openlineage", At: march(1), Content: lineage.Content{Consumer: job}}}}, nil)
		})
		forget(t, conn, ingest.Unwanted{Namespace: production})
		close(done)
		others.Wait()
		left, err := conn.Forget(t.Context(), service.ForgetRequest{Unwanted: ingest.Unwanted{Namespace: "airflow"}})
		if err != nil || len(left.Records) != 1 || left.Records[0].Count != int64(sent) {
			t.Errorf("of %d events, %+v are stored: %v", sent, left.Records, err)
		}
	})
}
