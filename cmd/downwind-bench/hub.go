package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/estate"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
)

const hubQuery = `downstream(first: 100) { totalCount nodes { fullName } }`

// hubCTE takes its page in the order found, which spares it a sort.
const hubCTE = `
	WITH RECURSIVE reached(id) AS (SELECT $1::int UNION SELECT target FROM reached JOIN edges ON source = id)
	SELECT (SELECT count(*) - 1 FROM reached), array_agg(name)
	FROM (SELECT id FROM reached OFFSET 1 LIMIT 100) page JOIN columns USING (id)`

// hubs asks about each hub once, and checks each total against the estate's truth.
func (b *bench) hubs(ctx context.Context, s *server) error {
	e, truth := b.estate, b.estate.Truth()
	totals := lists.Map(e.Hubs, func(hub int32) int { return len(truth.Downstream(hub)) })
	var times []time.Duration
	for i, hub := range e.Hubs {
		var answer struct{ Downstream struct{ TotalCount int } }
		took, err := s.ask(ctx, hubQuery, estate.Snowflake, e.ColumnName(hub), &answer)
		if err != nil {
			return err
		}
		if got := answer.Downstream.TotalCount; got != totals[i] {
			return fmt.Errorf("downwind finds %d columns downstream of %s, and there are %d", got, e.ColumnName(hub), totals[i])
		}
		times = append(times, took)
	}
	figure := english.Sprintf("%s (the mean of %d hubs, with %d to %d columns)", span(mean(times)), len(times), slices.Min(totals), slices.Max(totals))
	cte, err := b.recursiveCTE(ctx, totals)
	baseline := "PostgreSQL, same totals: " + span(cte)
	if missing, ok := errors.AsType[pgtest.MissingError](err); ok {
		baseline = "not measured: " + missing.Error()
	} else if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	} else {
		figure += fmt.Sprintf(", %.1f times as fast", cte.Seconds()/mean(times).Seconds())
	}
	b.addRow("Total and first page downstream of a hub", "10 times as fast as an indexed recursive CTE", figure, baseline)
	return nil
}

// recursiveCTE gives PostgreSQL its best case: integer ids, a covering index, and all of it in memory.
func (b *bench) recursiveCTE(ctx context.Context, totals []int) (time.Duration, error) {
	postgres, err := pgtest.Launch("shared_buffers = 512MB", "work_mem = 256MB", "maintenance_work_mem = 256MB", "random_page_cost = 1.1", "jit = off")
	if err != nil {
		return 0, err
	}
	defer postgres.Close()
	conn, err := pgx.Connect(ctx, postgres.URL(pgtest.Superuser, "postgres"))
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	if err := loadEdges(ctx, conn, b.estate); err != nil {
		return 0, err
	}
	var times []time.Duration
	for i, hub := range b.estate.Hubs {
		var tries []time.Duration
		for range 2 {
			var total int
			var page []string
			started := time.Now()
			if err := conn.QueryRow(ctx, hubCTE, hub).Scan(&total, &page); err != nil {
				return 0, err
			}
			tries = append(tries, time.Since(started))
			if total != totals[i] {
				return 0, fmt.Errorf("it finds %d columns downstream of %s, and there are %d", total, b.estate.ColumnName(hub), totals[i])
			}
		}
		times = append(times, slices.Min(tries))
	}
	return mean(times), nil
}

func loadEdges(ctx context.Context, conn *pgx.Conn, e *estate.Estate) error {
	if _, err := conn.Exec(ctx, "CREATE UNLOGGED TABLE columns (id int, name text); CREATE UNLOGGED TABLE edges (source int, target int)"); err != nil {
		return err
	}
	columns := pgx.CopyFromSlice(len(e.Columns), func(i int) ([]any, error) { return []any{i, e.ColumnName(int32(i))}, nil })
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{"columns"}, []string{"id", "name"}, columns); err != nil {
		return err
	}
	next, stop := iter.Pull2(e.Edges())
	defer stop()
	edges := pgx.CopyFromFunc(func() ([]any, error) {
		if from, to, ok := next(); ok {
			return []any{from, to}, nil
		}
		return nil, nil
	})
	if _, err := conn.CopyFrom(ctx, pgx.Identifier{"edges"}, []string{"source", "target"}, edges); err != nil {
		return err
	}
	for _, statement := range []string{"CREATE UNIQUE INDEX ON columns (id)", "CREATE INDEX ON edges (source, target)", "VACUUM ANALYZE"} {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func mean(times []time.Duration) (sum time.Duration) {
	for _, took := range times {
		sum += took
	}
	return sum / time.Duration(len(times))
}
