package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/downwind-data/downwind/internal/testkit/estate"
)

// ingest runs the whole command, which ends once the answers include the batch. It must store
// exactly the batch's executions, and reject nothing. Pipes are open to it as /dev/fd/3 and on.
func (b *bench) ingest(ctx context.Context, store string, batch estate.Batch, pipes ...*os.File) (*process, error) {
	p := b.command(ctx, store, append([]string{"ingest", "--namespace", batch.Namespace, "--format", "json"}, batch.Paths...)...)
	p.ExtraFiles = pipes
	var report struct{ Executions, Duplicate int }
	if err := b.run(p, &report); err != nil {
		return nil, err
	}
	if report.Executions != batch.Executions || report.Executions > 0 && report.Duplicate > 0 {
		return nil, fmt.Errorf("ingesting %s gave %d executions and %d duplicates, and should give %d and none",
			batch.Paths, report.Executions, report.Duplicate, batch.Executions)
	}
	return p, nil
}

// run runs a command to its end, and decodes what it prints into report, unless that is nil.
func (b *bench) run(p *process, report any) error {
	if err := p.start(); err != nil {
		return err
	}
	<-p.exited
	if peak := p.peak.Load(); peak > b.commandPeak {
		b.commandPeak, b.peakIn = peak, b.step
	}
	if p.err != nil || report == nil {
		return p.err
	}
	return json.Unmarshal(p.stdout.Bytes(), report)
}

func (b *bench) postgresLog(namespace string) estate.Batch {
	return estate.Batch{Namespace: namespace, Paths: []string{b.file(filepath.Dir(estate.CSVLog))}, Executions: b.estate.ExecutionsIn(estate.Postgres)}
}

// load makes the store that holds the whole estate, and times each step of that.
func (b *bench) load(ctx context.Context) (err error) {
	defer func() { b.loadErr = err }()
	draft := b.temporary("draft")
	histories := estate.Batch{Namespace: estate.Snowflake, Executions: b.estate.ExecutionsIn(estate.Snowflake),
		Paths: []string{b.file(estate.AccessHistory), b.file(estate.QueryHistory)}}
	p, err := b.ingest(ctx, draft, histories)
	if err != nil {
		return err
	}
	baseline, err := b.duckDB(ctx, "read_json(?, format = 'newline_delimited')", histories.Executions, histories.Paths...)
	if err != nil {
		return err
	}
	b.addRow("First load of ACCESS_HISTORY and QUERY_HISTORY", "2 times DuckDB's time",
		times(p.took, baseline)+": "+p.cost()+", "+rate(histories.Executions, p.took, "executions"), "DuckDB's `read_json` of both: "+span(baseline))
	if p, err = b.ingest(ctx, draft, b.lineage()); err != nil {
		return err
	}
	b.addRow("Add the DDL and all jobs' lineage", "", p.cost(), "")
	if err := b.addPostgres(ctx, draft); err != nil {
		return err
	}
	if err := os.RemoveAll(b.file("store")); err != nil {
		return err
	}
	return os.Rename(draft, b.file("store"))
}

func (b *bench) lineage() estate.Batch {
	return estate.Batch{Namespace: estate.Snowflake, Paths: []string{b.file(estate.SnowflakeDDL), b.file(estate.Events)}}
}

func (b *bench) addPostgres(ctx context.Context, store string) error {
	alone, err := b.ingest(ctx, b.temporary("empty"), b.postgresLog(estate.Postgres))
	if err != nil {
		return err
	}
	p, err := b.ingest(ctx, store, b.postgresLog(estate.Postgres))
	if err == nil {
		b.addRow("A log of another warehouse, by a command", "1.5 times its time in an empty store", times(p.took, alone.took)+": "+p.cost(), alone.cost())
	}
	return err
}

func (b *bench) csvLog(ctx context.Context) error {
	log := b.postgresLog(estate.Postgres)
	p, err := b.ingest(ctx, b.temporary("csvlog"), log)
	if err != nil {
		return err
	}
	baseline, err := b.duckDB(ctx, "read_csv(?, header = false)", log.Executions, b.file(estate.CSVLog))
	if err == nil {
		b.addRow("csvlog, with analysis", "3 times DuckDB's time",
			times(p.took, baseline)+": "+p.cost()+", "+rate(log.Executions, p.took, "statements"), "DuckDB's `read_csv`: "+span(baseline))
	}
	return err
}

// duckDB times DuckDB's reading of each file, which has so many rows, into a table on disk.
func (b *bench) duckDB(ctx context.Context, reader string, rows int, files ...string) (time.Duration, error) {
	path := b.temporary("baseline.duckdb")
	db, err := sql.Open("duckdb", path+"?autoinstall_known_extensions=false")
	if err != nil {
		return 0, err
	}
	defer os.Remove(path)
	defer db.Close()
	started := time.Now()
	for i, file := range files {
		var loaded int
		if err := db.QueryRowContext(ctx, fmt.Sprintf("CREATE TABLE file_%d AS FROM %s", i, reader), file).Scan(&loaded); err != nil {
			return 0, fmt.Errorf("DuckDB: %w", err)
		}
		if loaded != rows {
			return 0, fmt.Errorf("DuckDB read %d rows of the %d in %s", loaded, rows, file)
		}
	}
	return time.Since(started), nil
}

// loaded gives the store that holds the whole estate, and makes it if no earlier run has.
func (b *bench) loaded(ctx context.Context) (string, error) {
	if _, err := os.Stat(b.file("store")); err == nil {
		return b.file("store"), nil
	}
	if b.loadErr != nil {
		return "", errors.New("the estate could not be loaded")
	}
	return b.file("store"), b.load(ctx)
}

func (b *bench) storeSize(ctx context.Context) error {
	store, err := b.loaded(ctx)
	if err != nil {
		return err
	}
	return b.addSize(store, b.estate.ExecutionsIn(estate.Snowflake)+b.estate.ExecutionsIn(estate.Postgres))
}

func (b *bench) addSize(store string, executions int) error {
	var size int64
	err := filepath.Walk(store, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() {
			size += info.Size()
		}
		return err
	})
	b.addRow("Disk, with the lineage and the graph", "40 bytes an execution", fmt.Sprintf("%d bytes: %s", size/int64(executions), megabytes(size)), "")
	return err
}
