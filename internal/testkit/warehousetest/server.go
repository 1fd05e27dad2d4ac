package warehousetest

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/downwind-data/downwind/internal/testkit/loopback"
)

const (
	// pageRows is how many rows come at once, at the least.
	pageRows = 7
	// A token expires after so many requests, and every so many requests are throttled.
	tokenLife, throttleEvery = 17, 61
)

// server is what the APIs have in common.
type server struct {
	*Engine
	*loopback.Server

	mux      *http.ServeMux
	requests int
	breaks   func(sql string) bool
	results  []result
	queries  []string
}

type result struct {
	Result
	// broken is set when the pages after the first fail.
	broken bool
	polled bool
}

// pageSize keeps to a few pages, however many rows there are.
func (r result) pageSize() int { return max(pageRows, len(r.Rows)/3) }

func newServer(t testing.TB, engine *Engine) *server {
	mux := http.NewServeMux()
	return &server{Engine: engine, Server: loopback.Serve(t, mux), mux: mux}
}

// BreakWhen is asked of each query whose result has several pages. If it says so, that fails after the first.
func (s *server) BreakWhen(breaks func(sql string) bool) { s.Locked(func() { s.breaks = breaks }) }

// Queries gives those that have been sent.
func (s *server) Queries() (sent []string) {
	s.Locked(func() { sent = s.queries })
	return sent
}

// run takes a query as it was sent, and with its tables renamed. It gives the number of its result.
func (s *server) run(sent, renamed string) (int, error) {
	s.queries = append(s.queries, sent)
	found, err := s.Query(renamed)
	s.results = append(s.results, result{Result: found, broken: len(found.Rows) > pageRows && s.breaks != nil && s.breaks(sent)})
	return len(s.results) - 1, err
}

func (s *server) token() string { return fmt.Sprint("token-", s.requests/tokenLife) }

func (s *server) issueToken() (int, any) {
	return http.StatusOK, object{"access_token": s.token(), "token_type": "Bearer", "expires_in": 3600}
}

func (s *server) handle(pattern string, handler loopback.JSON) { s.mux.Handle(pattern, handler) }

// withToken serves a route that needs a token. Now and then it answers with throttle instead.
func (s *server) withToken(pattern string, throttle, handler loopback.JSON) {
	s.handle(pattern, func(r *http.Request) (int, any) {
		if r.Header.Get("Authorization") != "Bearer "+s.token() {
			// A server may repeat what it was sent.
			return http.StatusUnauthorized, object{"message": "expired: " + r.Header.Get("Authorization")}
		}
		s.requests++
		if s.requests%throttleEvery == 3 {
			return throttle(r)
		}
		return handler(r)
	})
}

type object = map[string]any
