package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/downwind-data/downwind/internal/testkit/estate"
)

const (
	eventClients = 32
	changeEvery  = 50
	watchRest    = 200 * time.Millisecond
)

// traffic is jobs' runs, each sent as a START and a COMPLETE.
type traffic struct {
	*server
	estate *estate.Estate
	// jobs are those that the clients run. One more, watched, is run only to time its way into the answers.
	jobs    []int32
	watched int32
	// input is a column that the watched job reads.
	input int32
	// newLineage makes the watched job's runs, and one in changeEvery of the others, give their outputs a column that they never had.
	newLineage bool
	runs       atomic.Int64
}

func (b *bench) events(ctx context.Context, s *server) error {
	t := &traffic{server: s, estate: b.estate, newLineage: true}
	t.chooseJobs()
	all := make([]time.Duration, tries)
	for i := range all {
		var err error
		if all[i], err = t.watch(ctx); err != nil {
			return err
		}
	}
	b.addRow("One event with new lineage, into a server", "in the answers within 1 s", summary(all), "")
	t.newLineage = false
	for _, kind := range []string{"repeat runs", fmt.Sprintf("new lineage in 1 run of %d", changeEvery)} {
		figure, err := t.measure(ctx, b.duration)
		if err != nil {
			return fmt.Errorf("%s: %w", kind, err)
		}
		b.addRow(fmt.Sprintf("OpenLineage over HTTP, %d clients, %s", eventClients, kind), "2,000 events/s, each in the answers within 2 s", figure, "")
		t.newLineage = true
	}
	return nil
}

// chooseJobs watches a job through an input that few others depend on, so that watching costs little.
func (t *traffic) chooseJobs() {
	e, truth := t.estate, t.estate.Truth()
	t.jobs = e.Jobs()
	fewest := len(e.Columns)
	for _, job := range t.jobs[len(t.jobs)-min(len(t.jobs), 20):] {
		d := &e.Datasets[job]
		for _, input := range e.Columns[d.First+d.Width-1].Sources {
			isKey := input == e.Datasets[e.Columns[input].Dataset].First
			if reach := len(truth.Downstream(input)); reach < fewest && !isKey {
				fewest, t.watched, t.input = reach, job, input
			}
		}
	}
	// No other job's run may show among the consumers of that input.
	reached := map[int32]bool{}
	for _, column := range truth.Downstream(t.input) {
		reached[e.Columns[column].Dataset] = true
	}
	t.jobs = slices.DeleteFunc(t.jobs, func(job int32) bool { return reached[job] })
}

func (t *traffic) measure(ctx context.Context, duration time.Duration) (string, error) {
	var events, bytes atomic.Int64
	var lags []time.Duration
	started := time.Now()
	end := started.Add(duration)
	all, ctx := errgroup.WithContext(ctx)
	var took time.Duration
	all.Go(func() error {
		clients, ctx := errgroup.WithContext(ctx)
		for range eventClients {
			clients.Go(func() error {
				var buffer []byte
				for first := true; first || time.Now().Before(end); first = false {
					var err error
					if buffer, err = t.send(ctx, buffer, t.nextRun(changeEvery)); err != nil {
						return err
					}
					events.Add(2)
					bytes.Add(int64(len(buffer)))
				}
				return nil
			})
		}
		err := clients.Wait()
		took = time.Since(started)
		return err
	})
	all.Go(func() error {
		// The last run watched is sent after the load, and so waits for all of it.
		for last := false; !last; {
			last = !time.Now().Before(end)
			lag, err := t.watch(ctx)
			if err != nil {
				return err
			}
			lags = append(lags, lag)
		}
		return nil
	})
	if err := all.Wait(); err != nil {
		return "", err
	}
	return fmt.Sprintf("%s of %.1f kB on average; in the answers after %s", rate(int(events.Load()), took, "events"),
		float64(bytes.Load())/float64(events.Load())/1000, summary(lags)), nil
}

func (t *traffic) nextRun(changeEvery int) estate.Run {
	serial := int(t.runs.Add(1))
	run := estate.Run{Dataset: t.jobs[serial%len(t.jobs)], Serial: serial, At: time.Now().Truncate(time.Millisecond)}
	if t.newLineage && serial%changeEvery == 0 {
		run.NewColumn = fmt.Sprint("added_", serial)
	}
	return run
}

// send returns once both of a run's events are acknowledged, with them in buffer.
func (t *traffic) send(ctx context.Context, buffer []byte, run estate.Run) ([]byte, error) {
	buffer = t.estate.AppendStart(buffer[:0], run)
	split := len(buffer)
	buffer = t.estate.AppendComplete(buffer, run)
	for _, event := range [][]byte{buffer[:split], buffer[split:]} {
		if _, err := t.request(ctx, http.MethodPost, "/api/v1/lineage", event); err != nil {
			return nil, err
		}
	}
	return buffer, nil
}

// watch runs the watched job, and gives the time from the acknowledgement until an answer shows the run.
func (t *traffic) watch(ctx context.Context) (time.Duration, error) {
	time.Sleep(watchRest)
	run := t.nextRun(1)
	run.Dataset = t.watched
	if _, err := t.send(ctx, nil, run); err != nil {
		return 0, err
	}
	batch := estate.Batch{Namespace: estate.Snowflake, Column: t.estate.ColumnName(t.input), Last: run.At}
	if run.NewColumn != "" {
		batch.Column, batch.Added = t.estate.ColumnName(t.estate.Datasets[run.Dataset].First), run.NewColumn
	}
	return t.await(ctx, batch, time.Now())
}
