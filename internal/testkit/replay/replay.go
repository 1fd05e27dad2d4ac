// Package replay records what a real server answers, so that a test can be given the same answers without it.
package replay

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/testkit/loopback"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// self stands for the server's own address in what is saved.
const self = "http://server"

type exchange struct {
	// Request is the method, the path and the body. Headers, which hold the credentials, are not kept.
	Request string          `json:"request"`
	Status  int             `json:"status"`
	Answer  json.RawMessage `json:"answer"`
}

type Server struct {
	*loopback.Server

	exchanges []exchange
	cuts      func(request string) bool
}

// CutWhen makes the server refuse the requests that a function picks.
func (s *Server) CutWhen(cuts func(request string) bool) { s.Locked(func() { s.cuts = cuts }) }

// Edit replaces each old text in the answers with the new one that follows it.
func (s *Server) Edit(oldAndNew ...string) {
	s.Locked(func() {
		for i, e := range s.exchanges {
			s.exchanges[i].Answer = []byte(strings.NewReplacer(oldAndNew...).Replace(string(e.Answer)))
		}
	})
}

// Record passes requests on to a real server, and saves them in a file when the test ends well. The function trim may
// shorten an answer, or take out what differs in each run.
func Record(t testing.TB, path, origin string, trim func(answer map[string]any)) *Server {
	s := &Server{}
	s.listen(t, func(r *http.Request, request string, body []byte) *exchange {
		passed, _ := http.NewRequestWithContext(r.Context(), r.Method, origin+r.URL.RequestURI(), bytes.NewReader(body))
		passed.Header = r.Header.Clone()
		passed.Header.Del("Accept-Encoding")
		response, err := http.DefaultClient.Do(passed)
		if err != nil {
			return nil
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		text = bytes.ReplaceAll(text, []byte(origin), []byte(self))
		var answer map[string]any
		if json.Unmarshal(text, &answer) != nil {
			return &exchange{request, response.StatusCode, nil}
		}
		trim(answer)
		trimmed, _ := json.Marshal(answer)
		s.exchanges = append(s.exchanges, exchange{request, response.StatusCode, trimmed})
		return &exchange{request, response.StatusCode, text}
	})
	t.Cleanup(func() {
		var lines bytes.Buffer
		for _, e := range s.exchanges {
			_ = json.NewEncoder(&lines).Encode(e)
		}
		if !t.Failed() {
			if err := os.WriteFile(path, lines.Bytes(), 0o600); err != nil {
				t.Error(err)
			}
		}
	})
	return s
}

// Play gives the first answer that was recorded for each request.
func Play(t testing.TB, path string) *Server {
	text, err := os.ReadFile(path)
	testenv.Check(t, err)
	s := &Server{}
	for line := range bytes.Lines(text) {
		var e exchange
		testenv.Check(t, json.Unmarshal(line, &e))
		s.exchanges = append(s.exchanges, e)
	}
	s.listen(t, func(r *http.Request, request string, _ []byte) *exchange {
		for _, e := range s.exchanges {
			if e.Request == request {
				return &e
			}
		}
		// A client cancels a query that it gives up on.
		if r.Method != http.MethodDelete {
			t.Errorf("%s has no answer to %s: record it again", path, request)
		}
		return nil
	})
	return s
}

func (s *Server) listen(t testing.TB, answer func(r *http.Request, request string, body []byte) *exchange) {
	s.Server = loopback.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := r.Method + " " + r.URL.RequestURI()
		// A JSON body is a login's, whose keys come in any order.
		if len(body) > 0 && !json.Valid(body) {
			request += " " + string(body)
		}
		var e *exchange
		if s.cuts == nil || !s.cuts(request) {
			e = answer(r, request, body)
		}
		if e == nil {
			http.Error(w, r.Header.Get("Authorization"), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(e.Status)
		_, _ = w.Write(bytes.ReplaceAll(e.Answer, []byte(self), []byte(s.URL)))
	}))
}
