package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Go lets the heap double between collections. That is too often for the few megabytes of an ingest,
// and too much for the gigabytes of a large graph.
const (
	leastHeadroom     = 96 << 20
	leastHeadroomPart = 30
	mostHeadroomPart  = 400
)

// paceCollector sets the heap's room to grow after each collection, unless the environment sets it.
func paceCollector() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(max(100*leastHeadroom/max(live[0].Value.Uint64(), 1), leastHeadroomPart), mostHeadroomPart)))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceCollector() }, struct{}{})
}
