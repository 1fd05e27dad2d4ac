package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/estate"
)

const (
	visibleTimeout = 5 * time.Minute
	visiblePoll    = 20 * time.Millisecond
	// tries is how often a small piece of work is timed.
	tries = 3
)

// await gives the time from a start until the answers include a batch.
func (s *server) await(ctx context.Context, batch estate.Batch, started time.Time) (time.Duration, error) {
	type column struct{ Name string }
	type consumer struct{ LastSeen time.Time }
	query := `impact { consumers(first: 1000) { nodes { lastSeen } } }`
	if batch.Added != "" {
		query = `dataset { columns { name } }`
	}
	for ; time.Since(started) < visibleTimeout; time.Sleep(visiblePoll) {
		var answer struct {
			Dataset struct{ Columns []column }
			Impact  struct{ Consumers struct{ Nodes []consumer } }
		}
		_, err := s.ask(ctx, query, batch.Namespace, batch.Column, &answer)
		added := slices.ContainsFunc(answer.Dataset.Columns, func(c column) bool { return strings.EqualFold(c.Name, batch.Added) })
		seen := slices.ContainsFunc(answer.Impact.Consumers.Nodes, func(c consumer) bool { return !c.LastSeen.Before(batch.Last) })
		if added || seen || err != nil {
			return time.Since(started), err
		}
	}
	return 0, fmt.Errorf("new evidence about %s was not in the answers after %v", batch.Column, visibleTimeout)
}

// timeIngests times the ingest of so many batches, one after another. If a server has the store, it also waits for each to show in an answer.
func (b *bench) timeIngests(ctx context.Context, store string, s *server, count int, write func(dir string, i int) (estate.Batch, error)) ([]time.Duration, error) {
	all := make([]time.Duration, count)
	for i := range all {
		batch, err := write(b.temporary("batch"), i)
		if err != nil {
			return nil, err
		}
		p, err := b.ingest(ctx, store, batch)
		if err != nil {
			return nil, err
		}
		all[i] = p.took
		if s != nil {
			if all[i], err = s.await(ctx, batch, p.started); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

func (b *bench) hour(ctx context.Context, s *server) error {
	all, err := b.timeIngests(ctx, s.store, s, estate.FurtherHours, b.estate.WriteHour)
	if err == nil {
		b.addRow("One more hour of both histories, into a server", "in the answers within 5 s", summary(all), "")
	}
	return err
}

func (b *bench) manifest(ctx context.Context, s *server) error {
	all, err := b.timeIngests(ctx, s.store, s, 1+tries, b.estate.WriteManifest)
	if err == nil {
		b.addRow(english.Sprintf("A manifest of %d models with one changed, into a server", b.estate.Models()), "in the answers within 3 s",
			summary(all[1:]), "the first manifest: "+span(all[0]))
	}
	return err
}

func (b *bench) otherWarehouse(ctx context.Context, s *server) error {
	log, store := b.postgresLog("postgres://other.example.com:5432"), b.temporary("empty")
	// A server is measured once it has loaded a saved graph, so its store needs a first file.
	if _, err := b.ingest(ctx, store, estate.Batch{Namespace: estate.Postgres, Paths: []string{b.file(estate.PostgresDDL)}}); err != nil {
		return err
	}
	empty, err := b.serve(ctx, store)
	if err != nil {
		return err
	}
	alone, err := b.ingest(ctx, empty.store, log)
	if err = errors.Join(err, empty.stop()); err != nil {
		return err
	}
	p, err := b.ingest(ctx, s.store, log)
	if err == nil {
		b.addRow("A log of another warehouse, into a server", "1.5 times its time in an empty store", times(p.took, alone.took)+": "+span(p.took), span(alone.took))
	}
	return err
}

// history is what a small estate costs with so many runs behind it.
type history struct {
	runs            int
	load            *process
	command, served time.Duration
}

// growth compares a short history with one ten times as long.
func (b *bench) growth(ctx context.Context, g estate.Growth) error {
	short, err := b.history(ctx, g, b.estate.Runs(g))
	if err != nil {
		return err
	}
	long, err := b.history(ctx, g, 10*short.runs)
	if err != nil {
		return err
	}
	b.addRow(english.Sprintf("`%s`: first load of %d runs", g.Name, long.runs), "12 times the time and memory of a tenth",
		fmt.Sprintf("%s and %s: %s", times(long.load.took, short.load.took), times(long.load.peak.Load(), short.load.peak.Load()), long.load.cost()), short.load.cost())
	b.addRow(fmt.Sprintf("`%s`: one more run, as a command and into a server", g.Name), "1.5 times the time after a tenth",
		fmt.Sprintf("%s and %s: %s and %s", times(long.command, short.command), times(long.served, short.served), span(long.command), span(long.served)),
		span(short.command)+" and "+span(short.served))
	return nil
}

func (b *bench) history(ctx context.Context, g estate.Growth, runs int) (history, error) {
	h, store, next := history{runs: runs}, b.temporary("growth"), 0
	batch, err := b.estate.WriteRuns(g, b.temporary("batch"), -runs, 0)
	if err != nil {
		return h, err
	}
	if h.load, err = b.ingest(ctx, store, batch); err != nil {
		return h, err
	}
	oneMore := func(dir string, _ int) (estate.Batch, error) {
		next++
		return b.estate.WriteRuns(g, dir, next-1, next)
	}
	commands, err := b.timeIngests(ctx, store, nil, estate.FurtherRuns/2, oneMore)
	if err != nil {
		return h, err
	}
	s, err := b.serve(ctx, store)
	if err != nil {
		return h, err
	}
	served, err := b.timeIngests(ctx, store, s, estate.FurtherRuns/2, oneMore)
	h.command, h.served = percentile(commands, 50), percentile(served, 50)
	return h, errors.Join(err, s.stop())
}
