package main

import (
	"cmp"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// Go lets the heap double between collections. That is too often for the few megabytes of an ingest,
// and too much for the gigabytes of a large graph. Instead it may grow by so many bytes, within these percentages.
const (
	commandHeadroom = 96 << 20
	// Each of a server's collections goes through its whole graph.
	serverHeadroom = 384 << 20
	leastGrowth    = 30
	mostGrowth     = 400
)

var headroom atomic.Uint64

// paceCollector sets the heap's room to grow after each collection, unless the environment sets it.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	growth := 100 * cmp.Or(headroom.Load(), commandHeadroom) / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(growth, leastGrowth), mostGrowth)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
