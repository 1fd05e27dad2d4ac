package server

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config"
)

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func TestJSONLimits(t *testing.T) {
	withFacet := func(value string) string {
		return strings.Replace(event, `"runId"`, `"facets":{"plan":{"tree":`+value+`}},"runId"`, 1)
	}
	withVariable := func(value string) string { return `{"query": "{ __typename }", "variables": {"v": ` + value + `}}` }
	upload := func(manifest string) string { return "--b\r\n\r\n" + manifest + "\r\n--b--\r\n" }
	crowd := "[" + strings.Repeat("0,", maxValues) + "0]"
	for name, c := range map[string]struct {
		route, body string
		status      int
		says        string
	}{
		"a deep plan":          {"POST /api/v1/lineage", withFacet(nested(maxEventNesting - 4)), 201, ""},
		"too deep an event":    {"POST /api/v1/lineage", withFacet(nested(maxEventNesting - 3)), 413, `at byte 1084","code":"TOO_LARGE"`},
		"too full an event":    {"POST /api/v1/lineage", withFacet(crowd), 413, "more than 1000000 values"},
		"one among others":     {"POST /api/v1/lineage/batch", "[" + event + "," + withFacet(nested(maxEventNesting)) + "]", 200, `"successful":1,"failed":1`},
		"far too deep a batch": {"POST /api/v1/lineage/batch", nested(1 << 20), 413, "nests deeper"},
		"variables":            {"POST /graphql", withVariable(nested(maxNesting - 2)), 200, "Query"},
		"brackets in text":     {"POST /graphql", withVariable(`"\\\"` + strings.Repeat("[", 100) + `"`), 200, "Query"},
		"text that ends in \\": {"POST /graphql", withVariable(`["\\", ` + nested(maxNesting) + "]"), 413, "nests deeper"},
		"deep variables":       {"POST /graphql", withVariable(nested(maxNesting - 1)), 413, "deeper than 32"},
		"many variables":       {"POST /graphql", withVariable(crowd), 413, "TOO_LARGE"},
		"in an address":        {"GET /graphql?query={__typename}&variables=" + url.QueryEscape(nested(100)), "", 413, "variables: "},
		"too large a question": {"POST /graphql", withVariable(`"` + strings.Repeat("x", maxRequest) + `"`), 413, "16 MiB"},
		"a deep manifest":      {"POST " + FilesPath, upload(nested(100)), 413, "TOO_LARGE"},
		"a full manifest":      {"POST " + FilesPath, upload(`{"inputs":` + crowd + "}"), 413, "fewer files"},
		"a long sign-in":       {"POST /session", `{"token": "` + strings.Repeat("x", maxSignIn) + `"}`, 413, "64 KiB"},
	} {
		t.Run(name, func(t *testing.T) {
			var headers []string
			if c.route == "POST "+FilesPath {
				headers = []string{"Content-Type", FilesType + "; boundary=b"}
			}
			if got := send(NewHandler(&emptyGraph{}, Settings{}, quiet), c.route, c.body, headers...); got.Code != c.status || !strings.Contains(got.Body.String(), c.says) {
				t.Errorf("got %d %.300s", got.Code, got.Body)
			}
		})
	}
}

// stalled is a Backend whose snapshot comes only when it is let go.
type stalled struct {
	emptyGraph
	resume chan struct{}
}

func (s *stalled) Snapshot(ctx context.Context) (*impact.Graph, error) {
	select {
	case <-s.resume:
		return s.emptyGraph.Snapshot(ctx)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestQuestionsWaitTheirTurnAndNoLonger(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const question = `{"query": "{ datasets { totalCount } }"}`
		backend := &stalled{resume: make(chan struct{})}
		handler := NewHandler(backend, Settings{Limits: config.Limits{Questions: 1}}, quiet)
		var asking sync.WaitGroup
		ask := func(status int, code string, after time.Duration) {
			started := time.Now()
			asking.Go(func() {
				got := send(handler, "POST /graphql", question)
				if got.Code != status || codeOf(got) != code || time.Since(started) != after || (got.Header().Get("Retry-After") != "") != (status == 503) {
					t.Errorf("got %d %s after %s, and want %d after %s", got.Code, got.Body, time.Since(started), status, after)
				}
			})
			synctest.Wait()
		}
		ask(504, "TIMEOUT", time.Minute)
		for range waitingPerQuestion {
			ask(503, "UNAVAILABLE", turnTimeout)
		}
		ask(503, "UNAVAILABLE", 0)
		if got := send(handler, "POST /api/v1/lineage", event); got.Code != http.StatusCreated {
			t.Errorf("questions held up an event: %d", got.Code)
		}
		asking.Wait()
		close(backend.resume)
		ask(200, "", 0)
		asking.Wait()
	})
}

func TestExpensiveQuestionsLeaveRoomForCheapOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const running, waiting = 1, 3
		backend := &stalled{resume: make(chan struct{})}
		handler := NewHandler(backend, Settings{Limits: config.Limits{QuestionCost: 1000, ExpensiveQuestions: running}}, quiet)
		expensive := `{"query": "{ datasets { totalCount } __schema { types { name } } }"}`
		statuses := make(chan int, running+waiting+1)
		for range cap(statuses) {
			go func() { statuses <- send(handler, "POST /graphql", expensive).Code }()
			synctest.Wait()
		}
		if got := send(handler, "POST /graphql", `{"query": "{ __schema { queryType { name } } }"}`); got.Code != http.StatusOK {
			t.Errorf("a cheap question gave %d", got.Code)
		}
		if len(statuses) != 1 || <-statuses != http.StatusServiceUnavailable {
			t.Error("the one too many was not turned away at once")
		}
		close(backend.resume)
		for range running + waiting {
			if status := <-statuses; status != http.StatusOK {
				t.Errorf("one that had waited gave %d", status)
			}
		}
	})
}

// pipes is a listener whose connections follow the clock of a synctest.
type pipes struct {
	net.Listener
	incoming chan net.Conn
	closed   chan struct{}
}

func (p pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.incoming:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p pipes) Close() error {
	close(p.closed)
	return nil
}

// serveOnPipes gives a function that connects, and sends some text.
func serveOnPipes(t *testing.T, backend Backend, connections int, limits config.Limits) func(text string) net.Conn {
	listener := pipes{incoming: make(chan net.Conn), closed: make(chan struct{})}
	var serving sync.WaitGroup
	serving.Go(func() {
		_ = Serve(t.Context(), &Listener{Listener: listener, connections: newConnections(connections)}, NewHandler(backend, Settings{Limits: limits}, quiet), quiet)
	})
	t.Cleanup(serving.Wait)
	return func(text string) net.Conn {
		client, server := net.Pipe()
		t.Cleanup(func() { client.Close() })
		listener.incoming <- server
		go func() { _, _ = io.WriteString(client, text) }()
		synctest.Wait()
		return client
	}
}

func head(route string, length int, more ...string) string {
	return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n%s\r\n", route, length, strings.Join(more, ""))
}

// statusOn gives 0 for a connection that was closed without a response.
func statusOn(conn net.Conn) int {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func TestSlowClientsAreCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		sent  string
		after time.Duration
		says  string
	}{
		"silent":          {"", headerTime, ""},
		"half its head":   {"POST /graphql HTTP/1.1\r\nHost: loc", headerTime, ""},
		"half its event":  {head("POST /api/v1/lineage", 100) + "{", bodyTime, `"code":"TIMEOUT"`},
		"half its upload": {strings.Replace(head("POST "+FilesPath, 100), jsonType, FilesType+"; boundary=b", 1) + "--b", uploadIdle, "manifest"},
		"refused":         {head("POST /graphql", 100, "Origin: https://elsewhere.example\r\n"), refusedBodyTime, "403 Forbidden"},
		"needless body":   {head("GET /healthz", 100), refusedBodyTime, "200 OK"},
		"idle":            {head("GET /healthz", 0), idleTime, "200 OK"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				started := time.Now()
				said, _ := io.ReadAll(serveOnPipes(t, &emptyGraph{}, 10, config.Limits{})(c.sent))
				if late := time.Since(started) - c.after; late < 0 || late > time.Second || !strings.Contains(string(said), c.says) {
					t.Errorf("closed after %s, with %q", time.Since(started), said)
				}
			})
		})
	}
}

// slowWork is a Backend whose pulls and files take hours.
type slowWork struct{ emptyGraph }

func (*slowWork) Pull(ctx context.Context) (*ingest.Report, error) {
	time.Sleep(3 * time.Hour)
	return &ingest.Report{}, ctx.Err()
}

func (s *slowWork) Files(ctx context.Context, inputs []ingest.Input, _ ingest.Request) (*ingest.Report, error) {
	file, err := inputs[0].Open()
	if err == nil {
		time.Sleep(3 * time.Hour)
		_, err = io.ReadAll(file)
	}
	if err != nil {
		return nil, err
	}
	return s.Pull(ctx)
}

func TestSlowWorkIsNotCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := serveOnPipes(t, &slowWork{}, 10, config.Limits{})
		upload := "--b\r\n\r\n" + `{"inputs": [{}]}` + "\r\n--b\r\n\r\n" + strings.Repeat("x", 1<<16) + "\r\n--b--\r\n"
		for _, request := range []string{
			head("POST "+PullPath, 2) + "{}",
			strings.Replace(head("POST "+FilesPath, len(upload)), jsonType, FilesType+"; boundary=b", 1) + upload,
		} {
			if status := statusOn(connect(request)); status != http.StatusOK {
				t.Errorf("%.30s gave %d", request, status)
			}
		}
	})
}

func TestASlowReaderHoldsUpNobodyAndIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const long = `{"query": "{ __schema { types { description fields { description } } } }"}`
		connect := serveOnPipes(t, &emptyGraph{}, 10, config.Limits{Questions: 1})
		slow := connect(head("POST /graphql", len(long)) + long)
		if status := statusOn(connect(head("GET /graphql?query={__typename}", 0))); status != http.StatusOK {
			t.Errorf("the next question gave %d", status)
		}
		time.Sleep(answerTime + time.Second)
		if status := statusOn(slow); status != 0 {
			t.Errorf("the slow reader still got %d", status)
		}
	})
}

func TestIdleConnectionsMakeRoomAndBusyOnesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		connect := serveOnPipes(t, &emptyGraph{}, 2, config.Limits{})
		started, begun := time.Now(), head("POST /api/v1/lineage", len(event))
		first, idle := connect(begun), connect("GET /healthz HT")
		second := connect(begun)
		if statusOn(idle) != 0 || statusOn(connect(head("GET /healthz", 0))) != 0 || time.Since(started) > 0 {
			t.Error("more connections than the limit stayed open")
		}
		for _, busy := range []net.Conn{first, second} {
			if _, err := io.WriteString(busy, event); err != nil || statusOn(busy) != http.StatusCreated {
				t.Errorf("a request in hand was cut off: %v", err)
			}
		}
	})
}
