package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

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
	Error string `json:"error"`
	Code  string `json:"code"`
	// Report says what an ingest had done before it failed.
	Report *ingest.Report `json:"report,omitempty"`
}

func fail(w http.ResponseWriter, status int, format string, args ...any) {
	reply(w, status, Failure{Error: fmt.Sprintf(format, args...)})
}

func reply(w http.ResponseWriter, status int, body any) {
	if failure, failed := body.(Failure); failed {
		failure.Code = cmp.Or(codes[status], model.CodeInternal)
		body = failure
		recordOf(w).code = failure.Code
	}
	switch status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="downwind"`)
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	// The only failure is a client that has gone.
	_ = json.NewEncoder(w).Encode(body)
}
