// Package client is how commands reach a store: in this process, or through the server that holds it.
// Either way, answers come from the same GraphQL documents.
package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/goccy/go-json"

	"github.com/downwind-data/downwind/ingest"
)

// Conn is a Local or a Remote. Files and Pull may return a report with an error, of what was done before it.
type Conn interface {
	// GraphQL takes a request's JSON and gives the response's.
	GraphQL(ctx context.Context, request []byte) ([]byte, error)
	Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error)
	Pull(ctx context.Context) (*ingest.Report, error)
	Backup(ctx context.Context, w io.Writer) error
	Close() error
}

// Request is a GraphQL request.
type Request struct {
	Query         string         `json:"query"`
	OperationName string         `json:"operationName,omitempty"`
	Variables     map[string]any `json:"variables,omitempty"`
}

// Response is a GraphQL response.
type Response struct {
	// Body is all of it, as it was sent.
	Body   []byte          `json:"-"`
	Data   json.RawMessage `json:"data"`
	Errors []*Error        `json:"errors"`
}

// Error is one of a response's errors.
type Error struct {
	Message    string `json:"message"`
	Path       []any  `json:"path"`
	Extensions struct {
		Code string `json:"code"`
	} `json:"extensions"`
}

func (e *Error) Error() string { return e.Message }

// Err joins the response's errors, each message once.
func (r *Response) Err() error {
	var errs []error
	for _, e := range r.Errors {
		if !slices.ContainsFunc(errs, func(seen error) bool { return seen.Error() == e.Message }) {
			errs = append(errs, e)
		}
	}
	return errors.Join(errs...)
}

// Run sends a request. Errors that the response holds are left in it.
func Run(ctx context.Context, conn Conn, request Request) (*Response, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	body, err := conn.GraphQL(ctx, encoded)
	if err != nil {
		return nil, err
	}
	response := &Response{Body: body}
	if json.Unmarshal(body, response) != nil || response.Data == nil && response.Errors == nil {
		return nil, fmt.Errorf("the answer is not a GraphQL response: %.200q", strings.TrimSpace(string(body)))
	}
	return response, nil
}
