package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// impactQuery is what a person first sees of a column.
const impactQuery = `impact {
	verdict reason coverage { complete gaps { code message } }
	consumers(first: 100) { totalCount nodes { entity { id name kind } certainty reach depth uses queryCount lastSeen unobserved } }
	unobservedPrincipals(first: 100) { totalCount nodes { principal { name } queryCount } }
}`

func (b *bench) impactIdle(ctx context.Context, s *server) error {
	figure, err := b.lookUp(ctx, s, 0)
	if err == nil {
		b.addRow("`impact` on random columns", "p99 50 ms", figure, "")
	}
	return err
}

// impactBusy asks while the server takes in the PostgreSQL log again and again, each time as another warehouse's.
func (b *bench) impactBusy(ctx context.Context, s *server) error {
	var figure string
	var asked atomic.Bool
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		defer asked.Store(true)
		figure, err = b.lookUp(ctx, s, 1)
		return err
	})
	group.Go(func() error {
		for logs := 1; ; logs++ {
			if _, err := b.ingest(ctx, s.store, b.postgresLog(fmt.Sprintf("postgres://app-%d.example.com:5432", logs))); err != nil {
				return err
			}
			if asked.Load() {
				return nil
			}
		}
	})
	if err := group.Wait(); err != nil {
		return err
	}
	b.addRow("`impact` on random columns, while ingesting a log", "p99 100 ms", figure, "")
	return nil
}

// lookUp asks about one column after another for the run's duration. Each half, 0 or 1, has columns
// of its own, so that none is ever asked about twice.
func (b *bench) lookUp(ctx context.Context, s *server, half int) (string, error) {
	e := b.estate
	columns := rand.New(rand.NewPCG(e.Seed, 0)).Perm(len(e.Columns))
	columns = columns[half*len(columns)/2 : (half+1)*len(columns)/2]
	var times []time.Duration
	most := 0
	for end := time.Now().Add(b.duration); len(times) == 0 || len(times) < len(columns) && time.Now().Before(end); {
		column := int32(columns[len(times)])
		var answer struct {
			Impact struct{ Consumers struct{ TotalCount int } }
		}
		took, err := s.ask(ctx, impactQuery, e.Datasets[e.Columns[column].Dataset].Namespace, e.ColumnName(column), &answer)
		if err != nil {
			return "", err
		}
		times, most = append(times, took), max(most, answer.Impact.Consumers.TotalCount)
	}
	return english.Sprintf("p50 %s, p99 %s, worst %s (%d columns, with up to %d consumers)",
		span(percentile(times, 50)), span(percentile(times, 99)), span(percentile(times, 100)), len(times), most), nil
}
