package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/graph/model"
)

const (
	// answerPiece is how much of a response a client must take in each answerTime.
	answerPiece = 1 << 20
	// statusClientLeft is never sent. The number is the one that nginx logs.
	statusClientLeft = 499
)

// loggedResponse is a response, with what the log and the metrics are to say of it. It never holds a request's
// address, headers or body, which can have secrets and SQL in them.
type loggedResponse struct {
	http.ResponseWriter
	status, bytes int
	caller, code  string
	// refusal is why the caller was not let in.
	refusal  string
	question graph.Outcome
}

// logged gives a throwaway for a question that an MCP tool asks, since only the tool's own request is logged.
func logged(w http.ResponseWriter) *loggedResponse {
	if r, ok := w.(*loggedResponse); ok {
		return r
	}
	return &loggedResponse{}
}

func (r *loggedResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r *loggedResponse) WriteHeader(status int) {
	r.status = cmp.Or(r.status, status)
	r.allowForAnswer()
	r.ResponseWriter.WriteHeader(status)
}

// Write asks the client for progress and not for an end by some time, since a backup can be of any size.
func (r *loggedResponse) Write(p []byte) (written int, err error) {
	r.status = cmp.Or(r.status, http.StatusOK)
	for err == nil && written < len(p) {
		r.allowForAnswer()
		var n int
		n, err = r.ResponseWriter.Write(p[written:min(len(p), written+answerPiece)])
		written += n
	}
	r.bytes += written
	return written, err
}

func (r *loggedResponse) allowForAnswer() {
	// A connection that has no deadlines has no slow client either.
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(answerTime))
}

// observe logs and counts every request, whatever becomes of it.
func (rt *routes) observe(mux *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		started := time.Now()
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		allowForBody(w, r, refusedBodyTime)
		response := &loggedResponse{ResponseWriter: w}
		r = r.WithContext(graph.WithOutcome(r.Context(), &response.question))
		rt.metrics.inFlight.Inc()
		defer func() {
			fault := recover()
			if fault != nil {
				response.status = http.StatusInternalServerError
			}
			rt.metrics.inFlight.Dec()
			rt.logRequest(r, response, time.Since(started))
			if fault == nil {
				return
			}
			if fault != http.ErrAbortHandler { //nolint:errorlint // net/http compares it so.
				rt.log.Error("a request panicked", "cause", fmt.Sprint(fault), "stack", string(debug.Stack()))
			}
			panic(http.ErrAbortHandler)
		}()
		mux.ServeHTTP(response, r)
	})
}

func (rt *routes) logRequest(r *http.Request, response *loggedResponse, took time.Duration) {
	// The pattern is one of ours, so a client cannot add to the labels.
	method, route, matched := strings.Cut(r.Pattern, " ")
	if !matched {
		method, route = "other", "other"
	}
	status := cmp.Or(response.status, http.StatusOK)
	// What fails because its client has left, as the page does at each key in a search, is no fault of ours.
	if r.Context().Err() != nil && (status >= http.StatusInternalServerError || response.question.Code == model.CodeInternal) {
		status, response.code, response.question.Code = statusClientLeft, "", ""
	}
	rt.metrics.duration.WithLabelValues(method, route, strconv.Itoa(status)).Observe(took.Seconds())
	if code := response.question.Code; code != "" {
		rt.metrics.errors.WithLabelValues(code).Inc()
	}
	level := response.level(method, route, status)
	if !rt.log.Enabled(r.Context(), level) {
		return
	}
	attributes := []slog.Attr{slog.String("method", method), slog.String("route", route), slog.Int("status", status),
		slog.Float64("seconds", took.Round(10*time.Microsecond).Seconds()), slog.Int("bytes", response.bytes), slog.String("remote", r.RemoteAddr)}
	for _, optional := range [][2]string{{"caller", response.caller}, {"fields", response.question.Fields},
		{"code", cmp.Or(response.code, response.question.Code)}, {"error", response.refusal}} {
		if optional[1] != "" {
			attributes = append(attributes, slog.String(optional[0], optional[1]))
		}
	}
	rt.log.LogAttrs(r.Context(), level, "request", attributes...)
}

// level keeps for debug what is routine and can come thousands of times a second.
func (r *loggedResponse) level(method, route string, status int) slog.Level {
	switch {
	case route == "/" || route == "/healthz" || route == "/readyz":
		return slog.LevelDebug
	case status == http.StatusInternalServerError:
		return slog.LevelError
	case status >= http.StatusBadRequest && status != http.StatusNotFound && status != statusClientLeft:
		return slog.LevelWarn
	case r.question.Mutation:
		return slog.LevelInfo
	case method == http.MethodGet, method == http.MethodOptions, route == GraphQLPath, route == DefaultsPath, strings.HasPrefix(route, "/api/v1/lineage"):
		return slog.LevelDebug
	}
	return slog.LevelInfo
}

const maxScrapes = 4

// requestMetrics are those that only the handler can tell. docs/reference/monitoring.md lists all.
type requestMetrics struct {
	registry *prometheus.Registry
	inFlight prometheus.Gauge
	duration *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

func newRequestMetrics(others []prometheus.Collector) *requestMetrics {
	m := &requestMetrics{
		registry: prometheus.NewRegistry(),
		inFlight: prometheus.NewGauge(prometheus.GaugeOpts{Name: "downwind_http_requests_in_flight", Help: "Requests in hand, waiting or not."}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "downwind_http_request_duration_seconds",
			Help:    "Time from a request's headers to the end of its response.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}}, []string{"method", "route", "status"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "downwind_graphql_errors_total",
			Help: "GraphQL responses with errors, by the code of the first."}, []string{"code"}),
	}
	m.registry.MustRegister(append(slices.Clip(others), m.inFlight, m.duration, m.errors)...)
	return m
}

// handler goes on past a collector that fails, since the other metrics are most wanted when the store is in trouble.
func (m *requestMetrics) handler(log *slog.Logger) http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxRequestsInFlight: maxScrapes})
}
