package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/estate"
)

const (
	longDays = 400
	// Each ingest takes so many days.
	longStride = 20
	// So many of the oldest days expire, as far as the least retention allows.
	longExpired, leastRetention = 30, 30
)

// long streams Snowflake's histories into a store that has the estate's lineage, and then expires the oldest.
// It starts no ingest after the time for loading is up.
func (b *bench) long(ctx context.Context, loading time.Duration) error {
	store := b.temporary("long")
	if _, err := b.ingest(ctx, store, b.lineage()); err != nil {
		return err
	}
	var all []time.Duration
	var took time.Duration
	days, executions := 0, 0
	for ; days < longDays && took <= loading; days += longStride {
		log := b.estate.Log(days, days+longStride)
		p, err := b.stream(ctx, store, log)
		if err != nil {
			return err
		}
		all, took, executions = append(all, p.took), took+p.took, executions+log.Executions
		b.say(fmt.Sprintf("day %d of %d: %s, %s", days+longStride, longDays, p.cost(), rate(log.Executions, p.took, "executions")))
	}
	b.addRow(english.Sprintf("Load %d executions over %d days, %d at a time", executions, days, longStride), "",
		fmt.Sprintf("%s, %s; the last days %s", span(took), rate(executions, took, "executions"), span(all[len(all)-1])), "the first days: "+span(all[0]))
	config, retention := b.temporary("retention.yaml"), fmt.Sprint(max(days-longExpired, leastRetention), "d")
	if err := errors.Join(b.addSize(store, executions), os.WriteFile(config, []byte("retention: "+retention), 0o600)); err != nil {
		return err
	}
	var report struct {
		Expired    struct{ Executions int }
		BytesAfter int64
	}
	p := b.command(ctx, store, "compact", "--config", config, "--format", "json")
	if err := b.run(p, &report); err != nil {
		return err
	}
	b.addRow("Expire what is over "+retention+" old, and compact", "",
		english.Sprintf("%s; %d records went, and %s are left", p.cost(), report.Expired.Executions, megabytes(report.BytesAfter)), "")
	return nil
}

// stream ingests both histories through pipes. Writing them takes its share of the cores.
func (b *bench) stream(ctx context.Context, store string, log estate.Log) (*process, error) {
	var writers sync.WaitGroup
	defer writers.Wait()
	var pipes []*os.File
	for _, write := range []func(*bufio.Writer){log.WriteAccessHistory, log.WriteQueryHistory} {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		pipes = append(pipes, r)
		writers.Go(func() {
			defer w.Close()
			buffered := bufio.NewWriterSize(w, 64<<10)
			write(buffered)
			_ = buffered.Flush() // The ingest would miss the rows.
		})
	}
	return b.ingest(ctx, store, estate.Batch{Namespace: estate.Snowflake, Paths: []string{"/dev/fd/3", "/dev/fd/4"}, Executions: log.Executions}, pipes...)
}
