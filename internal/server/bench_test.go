package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/service"
)

// BenchmarkDurableEvents has 32 clients send runs of 500 jobs, while the graph follows.
func BenchmarkDurableEvents(b *testing.B) {
	const clients, jobs = 32, 500
	s, err := service.Open(b.Context(), b.TempDir(), &configfile.File{}, quiet)
	if err != nil {
		b.Fatal(err)
	}
	var running sync.WaitGroup
	running.Go(func() { s.Run(b.Context()) })
	server := httptest.NewServer(NewHandler(s, Settings{}, quiet))
	server.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	b.Cleanup(func() {
		server.Close()
		running.Wait()
		if err := s.Close(); err != nil {
			b.Error(err)
		}
	})
	var sent atomic.Int64
	b.SetParallelism(max(1, clients/runtime.GOMAXPROCS(0)))
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			n := sent.Add(1)
			body := fmt.Sprintf(`{"eventType":"COMPLETE","eventTime":"2026-09-01T06:00:00.%09dZ","run":{"runId":"run-%[1]d"},
				"job":{"namespace":"airflow","name":"job_%d"},"inputs":[{"namespace":"postgres://db","name":"shop.raw.t%[2]d"}],
				"outputs":[{"namespace":"postgres://db","name":"shop.mart.t%[2]d","facets":{"columnLineage":{"fields":{
				"total":{"inputFields":[{"namespace":"postgres://db","name":"shop.raw.t%[2]d","field":"amount"}]}}}}}]}`, n*1000, n%jobs)
			response, err := server.Client().Post(server.URL+"/api/v1/lineage", jsonType, strings.NewReader(body))
			if err != nil {
				b.Error(err)
				return
			}
			response.Body.Close()
			if response.StatusCode != http.StatusCreated {
				b.Error(response.Status)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
}
