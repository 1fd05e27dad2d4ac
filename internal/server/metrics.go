package server

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const maxScrapes = 4

// requestMetrics are those that only the handler can tell. docs/monitoring.md lists all.
type requestMetrics struct {
	registry *prometheus.Registry
	inFlight prometheus.Gauge
	duration *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

func newRequestMetrics() *requestMetrics {
	m := &requestMetrics{
		registry: prometheus.NewRegistry(),
		inFlight: prometheus.NewGauge(prometheus.GaugeOpts{Name: "downwind_http_requests_in_flight", Help: "Requests in hand, waiting or not."}),
		duration: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "downwind_http_request_duration_seconds",
			Help:    "Time from a request's headers to the end of its response.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60}}, []string{"method", "route", "status"}),
		errors: prometheus.NewCounterVec(prometheus.CounterOpts{Name: "downwind_graphql_errors_total",
			Help: "GraphQL responses with errors, by the code of the first."}, []string{"code"}),
	}
	m.registry.MustRegister(m.inFlight, m.duration, m.errors)
	return m
}

func (m *requestMetrics) observe(method, route string, status int, graphQLCode string, took time.Duration) {
	m.duration.WithLabelValues(method, route, strconv.Itoa(status)).Observe(took.Seconds())
	if graphQLCode != "" {
		m.errors.WithLabelValues(graphQLCode).Inc()
	}
}

// handler goes on past a collector that fails, since the other metrics are most wanted when the store is in trouble.
func (m *requestMetrics) handler(log *slog.Logger) http.HandlerFunc {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn), MaxRequestsInFlight: maxScrapes}).ServeHTTP
}
