// Package server is Downwind's HTTP interface, which docs/reference/api.md describes.
package server

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/server/marquez"
	"github.com/downwind-data/downwind/internal/server/queue"
	"github.com/downwind-data/downwind/internal/server/web"
	"github.com/downwind-data/downwind/internal/service"
)

const (
	GraphQLPath  = "/graphql"
	MCPPath      = "/mcp"
	FilesPath    = "/api/v1/files"
	DefaultsPath = "/api/v1/files/defaults"
	PullPath     = "/api/v1/sources/pull"
	CheckPath    = "/api/v1/sources/check"
	BackupPath   = "/api/v1/backup"
	ForgetPath   = "/api/v1/forget"
)

const (
	jsonType = "application/json"
	// FilesType is the content type of an upload. Unlike multipart/form-data, no web form can send it.
	FilesType = "multipart/mixed"
	// explorerPath is the view of the page in which to try queries.
	explorerPath = "/#/explorer"
)

type Backend interface {
	graph.Backend
	StoreEvents(ctx context.Context, kind string, events [][]lineage.Fact, rejected []error) error
	Complete(request ingest.Request) ingest.Request
	Files(ctx context.Context, inputs []ingest.Input, request ingest.Request) (*ingest.Report, error)
	Pull(ctx context.Context) (*ingest.Report, error)
	Check(ctx context.Context) []service.Check
	Backup(ctx context.Context, w io.Writer) error
	Forget(ctx context.Context, request service.ForgetRequest) (service.Forgotten, error)
	Healthy(ctx context.Context) error
	Ready() error
}

// route is one line of the table. Left at their zero values, scope lets in only admin, and pages no other site.
type route struct {
	pattern string
	scope   auth.Scope
	pages   pages
	// contentType is required of the request, unless it is empty.
	contentType string
	handler     handler
}

// anyone is the scope of a route that needs no token.
const anyone auth.Scope = "none"

// pages says whose pages may use a route through a browser.
type pages int

const (
	ownPage pages = iota
	// listedPages are those of allowed_origins too.
	listedPages
	// anyPage is for what tells nothing of the data, and must work from any link and under any name.
	anyPage
)

func (rt *routes) table() []route {
	questions := rt.inTurn(rt.questions, graph.NewLimitedHandler(rt.backend, rt.Limits))
	tools := adapt(http.NotFoundHandler())
	if rt.MCP != nil {
		tools = adapt(rt.MCP(questions))
	}
	return []route{
		{"GET /healthz", anyone, anyPage, "", probe(rt.backend.Healthy)},
		{"GET /readyz", anyone, anyPage, "", probe(func(context.Context) error { return rt.backend.Ready() })},
		{"GET /", anyone, anyPage, "", adapt(web.Handler())},

		{"GET /session", anyone, ownPage, "", rt.session},
		{"POST /session", anyone, ownPage, jsonType, signingIn(rt, rt.signIn)},
		{"DELETE /session", anyone, ownPage, "", rt.signOut},
		{"POST /session/oidc", anyone, ownPage, jsonType, signingIn(rt, rt.startSignOn)},

		// A mutation also needs admin, which package graph sees to.
		{"GET " + GraphQLPath, auth.Read, listedPages, "", withVariables(questions)},
		{"POST " + GraphQLPath, auth.Read, listedPages, jsonType, rt.withJSON(questions)},
		{"POST " + MCPPath, auth.Read, ownPage, jsonType, rt.withJSON(tools)},
		// A client asks for a stream this way, and must be told that there is none.
		{"GET " + MCPPath, auth.Read, ownPage, "", tools},
		{"GET /api/v1/lineage", auth.Read, listedPages, "", rt.inTurn(rt.marquez, marquez.Lineage(rt.backend.Snapshot))},
		{"GET /api/v1/column-lineage", auth.Read, listedPages, "", rt.inTurn(rt.marquez, marquez.ColumnLineage(rt.backend.Snapshot))},
		{"GET /metrics", auth.Read, ownPage, "", adapt(rt.metrics.handler(rt.log))},

		{"POST /api/v1/lineage", auth.Ingest, ownPage, jsonType, rt.withEvents(rt.event)},
		{"POST /api/v1/lineage/batch", auth.Ingest, ownPage, jsonType, rt.withEvents(rt.eventBatch)},
		{"POST /api/v1/trino", auth.Ingest, ownPage, jsonType, rt.withEvents(rt.queryEvent)},
		{"POST " + FilesPath, auth.Ingest, ownPage, FilesType, rt.files},
		{"POST " + DefaultsPath, auth.Ingest, ownPage, jsonType, rt.withJSON(rt.defaults)},
		{"POST " + PullPath, auth.Ingest, ownPage, jsonType, rt.withJSON(rt.pull)},

		{"POST " + CheckPath, auth.Admin, ownPage, jsonType, rt.withJSON(rt.check)},
		{"POST " + BackupPath, auth.Admin, ownPage, jsonType, rt.withJSON(rt.backup)},
		{"POST " + ForgetPath, auth.Admin, ownPage, jsonType, rt.withJSON(rt.forget)},
	}
}

// Settings say who is let in, and what is served. Any may be left out.
type Settings struct {
	// Auth is nil for a server that never asks for a token.
	Auth *auth.Authenticator
	// AllowedHosts are the names that the server may be reached by, besides localhost and IP addresses.
	AllowedHosts []string
	// AllowedOrigins are the other sites whose pages may ask questions, spelled as a browser sends them.
	AllowedOrigins []string
	// Exposed is set when the server listens beyond loopback.
	Exposed bool
	Limits  config.Limits
	Metrics []prometheus.Collector
	// MCP serves /mcp. Its tools are given the handler of GraphQL questions, so that the same limits hold for them.
	MCP func(questions http.Handler) http.Handler
}

type routes struct {
	Settings
	backend Backend
	log     *slog.Logger
	metrics *requestMetrics

	eventBytes, requestBytes, answerBytes, eventValues *semaphore.Weighted
	questions, marquez, uploads, signIns               *queue.Queue
}

func newRoutes(backend Backend, settings Settings, log *slog.Logger) *routes {
	running := cmp.Or(settings.Limits.Questions, defaultQuestions)
	return &routes{
		Settings: settings, backend: backend, log: log, metrics: newRequestMetrics(settings.Metrics),
		eventBytes: semaphore.NewWeighted(eventMemory), requestBytes: semaphore.NewWeighted(requestMemory), answerBytes: semaphore.NewWeighted(answerMemory),
		eventValues: semaphore.NewWeighted(maxValues), marquez: queue.New(maxMarquez, maxMarquez*waitingPerQuestion, turnTimeout),
		uploads: queue.New(maxUploads, waitingUploads, uploadTimeout), signIns: queue.New(maxSignIns, waitingSignIns, turnTimeout),
		questions: queue.New(running, running*waitingPerQuestion, turnTimeout),
	}
}

func NewHandler(backend Backend, settings Settings, log *slog.Logger) http.Handler {
	rt, mux := newRoutes(backend, settings, log), http.NewServeMux()
	shared := map[string][]string{}
	for _, r := range rt.table() {
		mux.Handle(r.pattern, rt.serve(r))
		if method, path, _ := strings.Cut(r.pattern, " "); r.pages == listedPages {
			shared[path] = append(shared[path], method)
		}
	}
	for path, methods := range shared {
		mux.Handle("OPTIONS "+path, rt.serve(route{scope: anyone, pages: listedPages, handler: preflight(methods)}))
	}
	return rt.observe(mux)
}

func (rt *routes) serve(to route) handler {
	return func(w http.ResponseWriter, r *http.Request) *Failure {
		if to.pattern == "GET "+GraphQLPath && !r.URL.Query().Has("query") && strings.Contains(r.Header.Get("Accept"), "text/html") {
			// A person has opened it in a browser. The address is relative, for a proxy that serves all this under a path.
			w.Header().Set("Location", "."+explorerPath)
			w.WriteHeader(http.StatusFound)
			return nil
		}
		if refused := rt.admit(w, r, to); refused != nil {
			return refused
		}
		return rt.authorize(w, r, to)
	}
}

// probe says only whether all is well. The cause is in the log.
func probe(check func(context.Context) error) handler {
	return adapt(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if check(r.Context()) != nil {
			http.Error(w, "unavailable", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	}))
}
