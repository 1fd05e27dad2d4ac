package warehousetest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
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
	URL string

	mux      *http.ServeMux
	mutex    sync.Mutex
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
	s := &server{Engine: engine, mux: http.NewServeMux()}
	listening := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.mux.ServeHTTP(w, r)
	}))
	t.Cleanup(listening.Close)
	s.URL = listening.URL
	return s
}

// BreakWhen is asked of each query whose result has several pages. If it says so, that fails after the first.
func (s *server) BreakWhen(breaks func(sql string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.breaks = breaks
}

// Queries gives those that have been sent.
func (s *server) Queries() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.queries
}

// run takes a query as it was sent, and with its tables renamed. It gives the number of its result.
func (s *server) run(sent, renamed string) (int, error) {
	s.queries = append(s.queries, sent)
	found, err := s.Query(renamed)
	s.results = append(s.results, result{Result: found, broken: len(found.Rows) > pageRows && s.breaks != nil && s.breaks(sent)})
	return len(s.results) - 1, err
}

func (s *server) token() string { return fmt.Sprint("token-", s.requests/tokenLife) }

func (s *server) issueToken(w http.ResponseWriter) {
	reply(w, http.StatusOK, map[string]any{"access_token": s.token(), "token_type": "Bearer", "expires_in": 3600})
}

// handle serves a route that needs a token. Now and then it answers with throttle instead.
func (s *server) handle(pattern string, throttle, handler http.HandlerFunc) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+s.token() {
			// A server may repeat what it was sent.
			reply(w, http.StatusUnauthorized, map[string]string{"message": "expired: " + r.Header.Get("Authorization")})
		} else if s.requests++; s.requests%throttleEvery == 3 {
			throttle(w, r)
		} else {
			handler(w, r)
		}
	})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

type object = map[string]any
