package client

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/internal/service"
)

// Local is a store that this process has open.
type Local struct {
	*service.Service
	handler http.Handler
}

// NewLocal takes over a service, and closes it on Close.
func NewLocal(s *service.Service) *Local { return &Local{s, graph.NewHandler(s)} }

// GraphQL implements Conn.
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
