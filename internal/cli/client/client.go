// Package client is how commands reach a store: in this process, or through the server that holds it.
// Either way, answers come from the GraphQL operations in queries/, from which generated.go is made.
//
// A generated type holds one page of a list. The types that are written by hand put whole lists in their place.
package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/Khan/genqlient/graphql"
	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/service"
)

//go:generate go tool genqlient

// Conn is a Local or a Remote. Files and Pull may return a report with an error, of what was done before it.
type Conn interface {
	graphql.Client
	// GraphQL takes a request's JSON and gives the response's.
	GraphQL(ctx context.Context, request []byte) ([]byte, error)
	Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error)
	Pull(ctx context.Context) (*ingest.Report, error)
	Backup(ctx context.Context, w io.Writer) error
	Forget(ctx context.Context, request service.ForgetRequest) (service.Forgotten, error)
	Close() error
}

type Errors []responseError

type responseError struct {
	Message    string `json:"message"`
	Path       []any  `json:"path"`
	Extensions struct {
		Code string `json:"code"`
	} `json:"extensions"`
}

func (errs Errors) Error() string {
	messages := lists.Map(errs, func(e responseError) string { return e.Message })
	return strings.Join(lists.AddNew(nil, messages...), "\n")
}

// codeOf gives the code of a response's first error, and "" for any other error.
func codeOf(err error) string {
	if errs, ok := errors.AsType[Errors](err); ok {
		return errs[0].Extensions.Code
	}
	return ""
}

// Run sends a request, and decodes the response's data into data, unless that is nil.
// It gives the body of any GraphQL response, even one that has Errors.
func Run(ctx context.Context, conn Conn, request *graphql.Request, data any) ([]byte, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	body, err := conn.GraphQL(ctx, encoded)
	if err != nil {
		return nil, err
	}
	var response struct {
		Data   json.RawMessage `json:"data"`
		Errors Errors          `json:"errors"`
	}
	if jsonv2.Unmarshal(body, &response) != nil || response.Data == nil && response.Errors == nil {
		return nil, fmt.Errorf("the answer is not a GraphQL response: %.200q", strings.TrimSpace(string(body)))
	}
	if data != nil && response.Data != nil {
		err = jsonv2.Unmarshal(response.Data, data)
	}
	if len(response.Errors) > 0 {
		err = response.Errors
	}
	return body, err
}

type Local struct {
	*service.Service
	handler http.Handler
}

// NewLocal takes over a service, and closes it on Close.
func NewLocal(s *service.Service) *Local { return &Local{s, graph.NewHandler(s)} }

func (l *Local) GraphQL(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "/", bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", jsonType)
	response := httptest.NewRecorder()
	l.handler.ServeHTTP(response, request)
	return response.Body.Bytes(), ctx.Err()
}

func (l *Local) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	_, err := Run(ctx, l, request, response.Data)
	return err
}
