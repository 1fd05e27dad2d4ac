package marquez

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/source/sourcetest"
)

// fake filters and sorts as the events API does, and like it gives the events of one instant in any order.
type fake struct {
	sync.Mutex
	times []time.Time
	// arriving are added one for each request.
	arriving []time.Time
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	query := r.URL.Query()
	after, afterErr := time.Parse(time.RFC3339, query.Get("after"))
	before, beforeErr := time.Parse(time.RFC3339, query.Get("before"))
	limit, _ := strconv.Atoi(query.Get("limit"))
	if r.Header.Get("Authorization") != "Bearer hunter2" {
		http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		return
	}
	if r.URL.Path != "/marquez"+eventsRoute || afterErr != nil || beforeErr != nil || query.Get("sortDirection") != "asc" {
		http.Error(w, "bad request", http.StatusBadRequest)
		return
	}
	if len(f.arriving) > 0 {
		f.times, f.arriving = append(f.times, f.arriving[0]), f.arriving[1:]
	}
	matching := slices.DeleteFunc(rand.Perm(len(f.times)), func(i int) bool { return f.times[i].Before(after) || !f.times[i].Before(before) })
	slices.SortStableFunc(matching, func(a, b int) int { return f.times[a].Compare(f.times[b]) })
	answer := page{Events: []json.RawMessage{}, TotalCount: len(matching)}
	for _, i := range matching[:min(limit, len(matching))] {
		answer.Events = append(answer.Events, fmt.Appendf(nil,
			`{"eventTime":%q,"run":{"runId":"%d","facets":null},"job":{"namespace":"n","name":"j"},"inputs":null}`, f.times[i].Format(time.RFC3339Nano), i))
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func serve(t *testing.T, f *fake, token source.Secret) source.Live {
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	live, err := New(Settings{URL: server.URL + "/marquez/api/v1/", Token: token}, source.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestNoEventIsMissed(t *testing.T) {
	start := time.Now().Add(-48 * time.Hour)
	f := &fake{times: []time.Time{start.AddDate(0, 6, 0)}}
	for i := range 3 * pageSize {
		f.times = append(f.times, start.Add(time.Duration(i)*time.Minute), start.Add(time.Hour))
	}
	live, sink := serve(t, f, "hunter2"), &sourcetest.Flaky{Every: 5}
	expectAll := func() {
		t.Helper()
		sink.PullAll(t, live)
		runs := map[string]bool{}
		for _, declaration := range sink.Declarations {
			runs[declaration.Run.ID] = true
		}
		if len(runs) != len(f.times) || len(f.arriving) > 0 || sink.Rejected != nil {
			t.Fatalf("%d of %d events; %q", len(runs), len(f.times), sink.Rejected)
		}
	}
	f.arriving = []time.Time{start.Add(20 * time.Hour), start.Add(21 * time.Hour)}
	expectAll()
	added := sink.Added
	f.arriving = []time.Time{time.Now().Add(-time.Hour)}
	expectAll()
	if sink.Failures == 0 || sink.Added-added > 2 {
		t.Errorf("%d failures, and %d events in the second pull", sink.Failures, sink.Added-added)
	}
}

func TestCheck(t *testing.T) {
	if problem := serve(t, &fake{}, "hunter2").Check(t.Context())[0].Problem; problem != "" {
		t.Error(problem)
	}
	if problem := serve(t, &fake{}, "hunter3").Check(t.Context())[0].Problem; !strings.HasSuffix(problem, "401: check the token") || strings.Contains(problem, "hunter") {
		t.Errorf("with a wrong token: %q", problem)
	}
}
