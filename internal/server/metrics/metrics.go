// Package metrics tells Prometheus the state of a server, as docs/reference/monitoring.md describes.
// Its labels take their values from the configuration and from fixed lists, never from a request.
package metrics

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/downwind-data/downwind/internal/server/auth"
	"github.com/downwind-data/downwind/internal/server/certs"
	"github.com/downwind-data/downwind/internal/service"
)

// storeTimeout is under Prometheus's usual timeout for a scrape.
const storeTimeout = 5 * time.Second

// State is read afresh at each scrape.
type State struct {
	Service *service.Service
	Store   string
	Auth    *auth.Authenticator
	// Certificate is nil without TLS.
	Certificate *certs.Server
	Connections func() int
}

func (s State) Collectors() []prometheus.Collector {
	return []prometheus.Collector{collector(s.sources), collector(s.snapshot), collector(s.storeSize), collector(s.access),
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collectors.NewBuildInfoCollector()}
}

// report takes one sample. Its labels are names and their values in turn.
type report func(name, help string, value float64, labels ...string)

type collector func(report) error

// Describe says nothing, since which metrics there are depends on the state.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	err := c(func(name, help string, value float64, labels ...string) {
		kind, named := prometheus.GaugeValue, prometheus.Labels{}
		if strings.HasSuffix(name, "_total") {
			kind = prometheus.CounterValue
		}
		for pair := range slices.Chunk(labels, 2) {
			named[pair[0]] = pair[1]
		}
		description := prometheus.NewDesc("downwind_"+name, help, nil, named)
		sample, err := prometheus.NewConstMetric(description, kind, value)
		if err != nil {
			sample = prometheus.NewInvalidMetric(description, err)
		}
		out <- sample
	})
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func (s State) sources(emit report) error {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	sources, err := s.Service.NotedSources(ctx)
	for _, source := range sources {
		for outcome, count := range map[string]int64{"stored": source.Stored, "duplicate": source.Duplicate, "skipped": source.Skipped, "rejected": source.Rejected + source.Mended} {
			emit("source_records_total", "Records read over the life of the store, by what became of them.", float64(count), "source", source.Name, "outcome", outcome)
		}
		emit("source_failing", "1 if the latest attempt to read the source failed.", oneIf(source.LastError != ""), "source", source.Name)
		emit("source_last_success_timestamp_seconds", "When the source was last read without failure, or 0.", float64(max(0, source.LastSuccess.Unix())), "source", source.Name)
		if !source.Newest.IsZero() && !source.Removed {
			emit("source_lag_seconds", "Age of the newest record that the source gave.", max(0, time.Since(source.Newest).Seconds()), "source", source.Name)
		}
	}
	return err
}

func (s State) snapshot(emit report) error {
	builds := s.Service.Builds()
	emit("ready", "1 if questions can be answered.", oneIf(s.Service.Ready() == nil))
	emit("snapshot_behind", "1 if the store has evidence that the current snapshot lacks.", oneIf(builds.Behind))
	emit("snapshot_builds_total", "Builds of a snapshot, by outcome.", float64(builds.Succeeded), "outcome", "succeeded")
	emit("snapshot_builds_total", "Builds of a snapshot, by outcome.", float64(builds.Failed), "outcome", "failed")
	if builds.Succeeded > 0 {
		emit("snapshot_age_seconds", "Time since the build of the current snapshot began.", time.Since(builds.Started).Seconds())
		emit("snapshot_build_duration_seconds", "How long the current snapshot took to build.", builds.Took.Seconds())
	}
	return nil
}

// storeSize opens no file, since closing the database's would drop DuckDB's lock on it.
func (s State) storeSize(emit report) error {
	var size int64
	// With the separator, a link to the folder is followed.
	err := filepath.WalkDir(s.Store+string(filepath.Separator), func(_ string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		// Files come and go, and a volume's lost+found is not ours.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	if err == nil {
		emit("store_size_bytes", "Size of the files in the store's folder.", float64(size))
	}
	return err
}

func (s State) access(emit report) error {
	emit("http_connections", "Open connections.", float64(s.Connections()))
	if s.Certificate != nil {
		emit("tls_certificate_expiry_timestamp_seconds", "When the certificate in use expires.", float64(s.Certificate.Expires().Unix()))
	}
	if up, configured := s.Auth.IssuerUp(); configured {
		emit("oidc_issuer_up", "1 if the latest call for the issuer's keys succeeded.", oneIf(up))
	}
	tokens, err := s.Auth.Tokens()
	for _, token := range tokens {
		if !token.Expires.IsZero() {
			emit("token_expiry_timestamp_seconds", "When a token expires, for those that do.", float64(token.Expires.Unix()), "token", token.Name)
		}
	}
	return err
}
