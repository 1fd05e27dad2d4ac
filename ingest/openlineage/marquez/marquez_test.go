package marquez

import (
	"cmp"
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
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
	"github.com/go-json-experiment/json/jsontext"
)

// fake filters and sorts as the events API does, and like it gives the events of one instant in any order.
type fake struct {
	sync.Mutex
	times []time.Time
	// arriving are added one for each request.
	arriving []time.Time
	// unlisted events are counted and never given. most, if set, caps a page.
	unlisted, most int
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
	answer := page{Events: []jsontext.Value{}, TotalCount: len(matching) + f.unlisted}
	offset, _ := strconv.Atoi(query.Get("offset"))
	matching, limit = matching[min(offset, len(matching)):], min(limit, cmp.Or(f.most, limit))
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

func TestTotalCountsEventsThatAreNotListed(t *testing.T) {
	newest := time.Now().Add(-time.Hour)
	f := &fake{times: []time.Time{newest}, unlisted: 1}
	live, sink := serve(t, f, "hunter2"), &sourcetest.Sink{}
	for range 2 {
		if err := live.Pull(t.Context(), sink.Position, sink); err != nil {
			t.Fatal(err)
		}
		f.times = append(f.times, newest.Add(-30*time.Minute))
	}
	late := slices.ContainsFunc(sink.Declarations, func(d *lineage.Declaration) bool { return d.Run.ID == "1" })
	if !late || len(sink.Warnings) == 0 {
		t.Errorf("the late event was read: %t; warnings: %q", late, sink.Warnings)
	}
}

func TestShortPagesAreNotTheEnd(t *testing.T) {
	start := time.Now().Add(-time.Hour)
	f := &fake{most: 2}
	for i := range 5 {
		f.times = append(f.times, start.Add(time.Duration(i)*time.Second))
	}
	live, sink := serve(t, f, "hunter2"), &sourcetest.Sink{}
	if err := live.Pull(t.Context(), "", sink); err != nil || sink.Added != 5 {
		t.Errorf("%d events, and %v", sink.Added, err)
	}
	f.times = append(f.times, start, start)
	if err := live.Pull(t.Context(), "", sink); err == nil || !strings.Contains(err.Error(), "gives only 2") {
		t.Errorf("three events of one instant, in pages of two: %v", err)
	}
}

func TestCheck(t *testing.T) {
	if problem := serve(t, &fake{}, "hunter2").Check(t.Context())[0].Problem; problem != "" {
		t.Error(problem)
	}
	if problem := serve(t, &fake{}, "hunter3").Check(t.Context())[0].Problem; !strings.Contains(problem, "401 Unauthorized: check the token") || strings.Contains(problem, "hunter") {
		t.Errorf("with a wrong token: %q", problem)
	}
}
