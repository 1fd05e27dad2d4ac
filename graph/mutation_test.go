package graph_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/downwind-data/downwind/graph"
)

// A link on any page can make a browser send a GET.
func TestGETRefusesMutations(t *testing.T) {
	query := url.Values{"query": {`mutation { withdrawConsumer(name: "a") { subject } }`}}
	recorder := httptest.NewRecorder()
	graph.NewHandler(&backend{}).ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/?"+query.Encode(), nil))
	if recorder.Code != http.StatusNotAcceptable {
		t.Errorf("status %d: %s", recorder.Code, recorder.Body)
	}
}
