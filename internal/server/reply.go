package server

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/ingest"
)

// CodeUnauthenticated is the code of a request whose token is missing or no good.
const CodeUnauthenticated = "UNAUTHENTICATED"

// codes are stable, unlike messages. GraphQL's errors have the same ones for the same causes.
var codes = map[int]string{
	http.StatusBadRequest:            model.CodeBadInput,
	http.StatusUnauthorized:          CodeUnauthenticated,
	http.StatusForbidden:             model.CodeForbidden,
	http.StatusRequestTimeout:        model.CodeTimeout,
	http.StatusRequestEntityTooLarge: model.CodeTooLarge,
	http.StatusUnsupportedMediaType:  model.CodeBadInput,
	http.StatusServiceUnavailable:    model.CodeUnavailable,
}

// Failure is the body of a response that is not a success.
type Failure struct {
	Message string `json:"error"`
	Code    string `json:"code"`
	// Report says what an ingest had done before it failed.
	Report *ingest.Report `json:"report,omitempty"`
	Status int            `json:"-"`
}

func fail(status int, format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...), Code: cmp.Or(codes[status], model.CodeInternal), Status: status}
}

// handler answers a request itself, or gives the Failure to answer it with.
type handler func(http.ResponseWriter, *http.Request) *Failure

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	failure := h(w, r)
	if failure == nil {
		return
	}
	logged(w).code = failure.Code
	switch failure.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="downwind"`)
	}
	reply(w, failure.Status, failure)
}

// adapt takes a standard handler, which writes its own failures.
func adapt(next http.Handler) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		// A router of its own overwrites the request's pattern, so it gets a copy.
		next.ServeHTTP(w, r.WithContext(r.Context()))
		return nil
	}
}

// reply gives nil, since the only failure is a client that has gone.
func reply(w http.ResponseWriter, status int, body any) *Failure {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
	return nil
}
