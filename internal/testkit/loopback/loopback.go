// Package loopback is what the fake HTTP servers have in common.
package loopback

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// Server answers one request at a time, so that its handlers need no lock. It stops with the test.
type Server struct {
	*httptest.Server
	mutex sync.Mutex
}

func Serve(t testing.TB, handler http.Handler) *Server {
	s := &Server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.Locked(func() { handler.ServeHTTP(w, r) })
	}))
	t.Cleanup(s.Close)
	return s
}

// Locked runs a function between requests, so that it can use what the handlers do.
func (s *Server) Locked(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
}

// JSON is a handler that returns its answer.
type JSON func(*http.Request) (status int, body any)

func (answer JSON) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := answer(r)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
