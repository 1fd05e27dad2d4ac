// Package server is Downwind's HTTP interface, which docs/api.md describes.
package server

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/marquezapi"
	"github.com/downwind-data/downwind/internal/service"
	"github.com/downwind-data/downwind/internal/web"
)

// The routes that the commands use.
const (
	GraphQLPath  = "/graphql"
	FilesPath    = "/api/v1/files"
	DefaultsPath = "/api/v1/files/defaults"
	PullPath     = "/api/v1/sources/pull"
	CheckPath    = "/api/v1/sources/check"
)

const (
	jsonType = "application/json"
	// FilesType is the content type of an upload. Unlike multipart/form-data, no web form can send it.
	FilesType = "multipart/mixed"
	// maxRequest bounds a body that is neither an event nor an upload. A review carries the SQL of each changed model.
	maxRequest = 16 << 20
)

// explorerPath is the view of the page in which to try queries.
const explorerPath = "/#/explorer"

// Backend is what the routes need of a service.Service.
type Backend interface {
	graph.Backend
	StoreEvents(ctx context.Context, events [][]lineage.Fact, rejected []error) error
	Complete(request ingest.Request) ingest.Request
	Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error)
	Pull(ctx context.Context) (*ingest.Report, error)
	Check(ctx context.Context) []service.Check
	Backup(ctx context.Context, w io.Writer) error
	Healthy(ctx context.Context) error
	Ready() error
}

type routes struct {
	backend Backend
	log     *slog.Logger
	memory  *semaphore.Weighted
	uploads chan struct{}
}

// NewHandler serves every route.
func NewHandler(backend Backend, access Access, log *slog.Logger) http.Handler {
	r := &routes{backend: backend, log: log, memory: semaphore.NewWeighted(eventMemory), uploads: make(chan struct{}, maxUploads)}
	questions := graph.NewHandler(backend)
	mux := http.NewServeMux()
	// A probe tells nothing of the data, and comes under whatever name the prober has for us.
	mux.HandleFunc("GET /healthz", probe(backend.Healthy))
	mux.HandleFunc("GET /readyz", probe(func(context.Context) error { return backend.Ready() }))
	// Nor does the page, which must open from a link on any site.
	mux.Handle("GET /", web.Handler())
	mux.Handle("GET "+GraphQLPath, orExplorer(access.share("", questions)))
	mux.Handle("POST "+GraphQLPath, access.share(jsonType, small(questions.ServeHTTP)))
	mux.Handle("OPTIONS "+GraphQLPath, access.preflight("GET, POST"))
	for path, handler := range map[string]http.Handler{
		"/api/v1/lineage":        marquezapi.Lineage(backend.Snapshot),
		"/api/v1/column-lineage": marquezapi.ColumnLineage(backend.Snapshot),
	} {
		mux.Handle("GET "+path, access.share("", handler))
		mux.Handle("OPTIONS "+path, access.preflight("GET"))
	}
	post := func(path, contentType string, handler http.HandlerFunc) {
		mux.Handle("POST "+path, access.guard(contentType, handler))
	}
	post("/api/v1/lineage", jsonType, r.event)
	post("/api/v1/lineage/batch", jsonType, r.eventBatch)
	post(FilesPath, FilesType, r.files)
	post(DefaultsPath, jsonType, small(r.defaults))
	post(PullPath, jsonType, small(r.pull))
	post(CheckPath, jsonType, small(r.check))
	post(BackupPath, jsonType, small(r.backup))
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, request)
	})
}

// orExplorer sends on a person who opens the route in a browser.
func orExplorer(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("query") || !strings.Contains(r.Header.Get("Accept"), "text/html") {
			next.ServeHTTP(w, r)
			return
		}
		// The address is relative, for a proxy that serves all this under a path.
		w.Header().Set("Location", "."+explorerPath)
		w.WriteHeader(http.StatusFound)
	})
}

// probe says only whether all is well. The cause is in the log.
func probe(check func(context.Context) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if check(r.Context()) != nil {
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}
}

func small(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, ok := readBody(w, r, maxRequest, nil); ok {
			r.Body = io.NopCloser(bytes.NewReader(body))
			next(w, r)
		}
	}
}

// Failure is the body of a response that is not a success.
type Failure struct {
	Error string `json:"error"`
	// Report says what an ingest had done before it failed.
	Report *ingest.Report `json:"report,omitempty"`
}

func fail(w http.ResponseWriter, status int, format string, args ...any) {
	if status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	reply(w, status, Failure{Error: fmt.Sprintf(format, args...)})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	// The only failure is a client that has gone.
	_ = json.NewEncoder(w).Encode(body)
}
