package server

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/downwind-data/downwind/internal/lineage"
)

// event is dated before 2000, where the clock of synctest starts.
const event = `{"eventType":"START","eventTime":"1999-09-01T06:00:00Z","run":{"runId":"35dbc83d-d408-54c9-a53e-01ebeec69103"},` +
	`"job":{"namespace":"airflow","name":"load"}}`

var quiet = slog.New(slog.DiscardHandler)

// eventStore is a Backend that only takes events.
type eventStore struct {
	Backend
	stored, rejected int
	err              error
}

func (s *eventStore) StoreEvents(_ context.Context, _ string, events [][]lineage.Fact, rejected []error) error {
	if s.err == nil {
		s.stored, s.rejected = s.stored+len(events), s.rejected+len(rejected)
	}
	return s.err
}

func (s *eventStore) Healthy(context.Context) error { return s.err }
func (s *eventStore) Ready() error                  { return s.err }

// send takes headers as names and values in turn.
func send(handler http.Handler, route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, "http://localhost:5000"+path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json; charset=UTF-8")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, request)
	return response
}

func zipped(t *testing.T, text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := io.WriteString(w, text); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEvents(t *testing.T) {
	const one, batch = "POST /api/v1/lineage", "POST /api/v1/lineage/batch"
	compressed := []string{"Content-Encoding", "gzip"}
	huge := event + strings.Repeat(" ", maxEvents)
	for name, c := range map[string]struct {
		route, body      string
		headers          []string
		status           int
		says             string
		stored, rejected int
	}{
		"event":            {one, event, nil, 201, "", 1, 0},
		"gzip":             {one, zipped(t, event), compressed, 201, "", 1, 0},
		"at the limit":     {one, huge[:maxEvents], nil, 201, "", 1, 0},
		"too large":        {one, huge, nil, 413, "32 MiB", 0, 0},
		"large inflated":   {one, zipped(t, huge), compressed, 413, "32 MiB", 0, 0},
		"not gzip":         {one, event, compressed, 400, "not gzip", 0, 0},
		"cut gzip":         {one, zipped(t, event)[:60], compressed, 400, "to its end", 0, 0},
		"other encoding":   {one, event, []string{"Content-Encoding", "br"}, 415, "use gzip", 0, 0},
		"no time":          {one, strings.Replace(event, "eventTime", "when", 1), nil, 400, "eventTime", 0, 1},
		"array":            {one, "[" + event + "]", nil, 400, "/batch", 0, 1},
		"wrong method":     {"PUT /api/v1/lineage", "", nil, 405, "", 0, 0},
		"batch":            {batch, "[" + event + "," + event + "]", nil, 200, `"status":"success","summary":{"received":2,"successful":2,"failed":0`, 2, 0},
		"partial batch":    {batch, "[" + event + ",7]", nil, 200, `"failed_events":[{"index":1,`, 1, 1},
		"batch of nothing": {batch, "[]", nil, 200, `"received":0`, 0, 0},
		"cut batch":        {batch, "[" + event, nil, 400, "JSON array", 0, 0},
		"long batch":       {batch, "[" + strings.Repeat("[],", maxBatch) + "[]]", nil, 413, "at most", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			store := &eventStore{}
			got := send(NewHandler(store, Settings{}, quiet), c.route, c.body, c.headers...)
			if got.Code != c.status || !strings.Contains(got.Body.String(), c.says) || store.stored != c.stored || store.rejected != c.rejected {
				t.Errorf("got %d %s, with %d stored and %d rejected", got.Code, got.Body, store.stored, store.rejected)
			}
		})
	}
}

func TestAFailingStoreAcknowledgesNothing(t *testing.T) {
	handler := NewHandler(&eventStore{err: errors.New("disk full")}, Settings{}, quiet)
	for route, body := range map[string]string{
		"POST /api/v1/lineage": event, "POST /api/v1/lineage/batch": "[" + event + "]", "GET /healthz": "", "GET /readyz": "",
	} {
		if got := send(handler, route, body); got.Code != http.StatusServiceUnavailable {
			t.Errorf("%s gave %d", route, got.Code)
		}
	}
}

func TestOverloadAsksForARetryAndRecovers(t *testing.T) {
	const size = 1 << 20
	r := newRoutes(&eventStore{}, Settings{}, quiet)
	r.eventBytes = semaphore.NewWeighted(size)
	post := func() *httptest.ResponseRecorder { return send(r.withEvents(r.event), "POST /", event) }
	r.eventBytes.TryAcquire(size)
	if got := post(); got.Code != http.StatusServiceUnavailable || got.Header().Get("Retry-After") == "" {
		t.Errorf("got %d %v", got.Code, got.Header())
	}
	r.eventBytes.Release(size)
	if got := post(); got.Code != http.StatusCreated || !r.eventBytes.TryAcquire(size) {
		t.Errorf("got %d, or the request kept its memory", got.Code)
	}
}

func TestPagesElsewhereAreRefusedOnEveryRoute(t *testing.T) {
	for _, exposed := range []bool{false, true} {
		handler := NewHandler(&eventStore{}, Settings{Exposed: exposed}, quiet)
		for _, path := range []string{GraphQLPath, "/api/v1/lineage", "/api/v1/lineage/batch", FilesPath, DefaultsPath, PullPath, CheckPath} {
			for _, c := range []struct {
				status  int
				headers []string
			}{
				{403, []string{"Origin", "https://elsewhere.example"}},
				{403, []string{"Origin", "http://localhost:3000"}},
				{403, []string{"Origin", "null"}},
				{403, []string{"Sec-Fetch-Site", "cross-site"}},
				{403, []string{"Host", "rebound.example:5000", "Origin", "http://rebound.example:5000"}},
				{415, []string{"Content-Type", "text/plain"}},
				{415, []string{"Content-Type", "multipart/form-data; boundary=x"}},
			} {
				if got := send(handler, "POST "+path, event, c.headers...); got.Code != c.status {
					t.Errorf("%s with %q gave %d", path, c.headers, got.Code)
				}
			}
		}
		if got := send(handler, "GET /graphql?query={__typename}", "", "Host", "rebound.example"); got.Code != http.StatusForbidden {
			t.Errorf("a read under another name gave %d", got.Code)
		}
	}
}

func TestWhoIsLetIn(t *testing.T) {
	proxied := Settings{AllowedHosts: []string{"Downwind.example"}}
	for name, c := range map[string]struct {
		access  Settings
		headers []string
		status  int
	}{
		"own page":                {Settings{}, []string{"Origin", "http://localhost:5000", "Sec-Fetch-Site", "same-origin"}, 201},
		"address":                 {Settings{}, []string{"Host", "[::1]:5000"}, 201},
		"name on loopback":        {Settings{}, []string{"Host", "downwind:5000"}, 403},
		"program on the network":  {Settings{Exposed: true}, []string{"Host", "downwind:5000"}, 201},
		"proxy that keeps host":   {proxied, []string{"Host", "downwind.example", "Origin", "https://downwind.example"}, 201},
		"proxy that changes host": {proxied, []string{"Origin", "https://downwind.example"}, 201},
	} {
		if got := send(NewHandler(&eventStore{}, c.access, quiet), "POST /api/v1/lineage", event, c.headers...); got.Code != c.status {
			t.Errorf("%s: got %d %s", name, got.Code, got.Body)
		}
	}
}

func TestListenRefusesOtherMachinesUnlessTold(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		if _, err := Listen(address, ListenOptions{}); err == nil || !strings.Contains(err.Error(), "--allow-unauthenticated") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestStopLetsARequestFinish(t *testing.T) {
	listener, err := Listen("127.0.0.1:0", ListenOptions{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	closed := make(chan struct{})
	listener.Listener = notifying{listener.Listener, closed}
	served := make(chan error)
	go func() {
		served <- Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stop()
			<-closed
			if r.Context().Err() == nil {
				w.WriteHeader(http.StatusCreated)
			}
		}), quiet)
	}()
	response, err := http.Get(listener.URL)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if err := <-served; err != nil || response.StatusCode != http.StatusCreated {
		t.Errorf("got %s, and %v from Serve", response.Status, err)
	}
}

type notifying struct {
	net.Listener
	closed chan struct{}
}

func (n notifying) Close() error {
	defer close(n.closed)
	return n.Listener.Close()
}

func TestOnlyALivingServerIsFound(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, addressFile), []byte("http://127.0.0.1:1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if url, ok := Announced(dir); ok {
		t.Errorf("found %s in a file that was left behind", url)
	}
	withdraw, err := Announce(dir, "http://127.0.0.1:2", Pass{})
	if err != nil {
		t.Fatal(err)
	}
	if url, _ := Announced(dir); url != "http://127.0.0.1:2" {
		t.Errorf("found %q", url)
	}
	if err := withdraw(); err != nil {
		t.Fatal(err)
	}
	_, ok := Announced(dir)
	if left, _ := os.ReadDir(dir); ok || len(left) > 0 {
		t.Errorf("found: %t, left: %v", ok, left)
	}
}
