package main

import (
	"context"
	"database/sql"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

//go:embed sqlglot_time.py
var sqlglotScript string

// tpcdsRequests gives DuckDB's copy of the 99 queries as JSON Lines, each with the whole schema.
const tpcdsRequests = `
	CALL dsdgen(sf = 0);
	WITH tables AS (SELECT table_name, list(column_name ORDER BY ordinal_position) AS names FROM information_schema.columns GROUP BY ALL)
	SELECT string_agg(json_object('dialect', 'duckdb', 'schema', schema, 'sql', query) || chr(10), '' ORDER BY query_nr)
	FROM tpcds_queries(), (SELECT json_group_object(table_name, names) AS schema FROM tables)`

// analyze times the whole command, against sqlglot's tracing alone: Python's start and its imports are not counted.
func (b *bench) analyze(ctx context.Context) error {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return err
	}
	defer db.Close()
	var requests string
	if err := db.QueryRowContext(ctx, tpcdsRequests).Scan(&requests); err != nil {
		return err
	}
	python := exec.CommandContext(ctx, b.python, "-c", sqlglotScript)
	python.Stdin = strings.NewReader(requests)
	output, noPeer := python.Output()
	peer, _ := time.ParseDuration(strings.TrimSpace(string(output)))
	for _, copies := range []int{1, 20} {
		path, input := b.temporary("tpcds.jsonl"), strings.Repeat(requests, copies)
		if err := os.WriteFile(path, []byte(input), 0o600); err != nil {
			return err
		}
		var all []time.Duration
		for range 2*tries + 1 {
			p := b.command(ctx, b.scratch, "analyze", "--jsonl", path)
			if err := b.run(p, nil); err != nil {
				return err
			}
			if got, want := strings.Count(p.stdout.String(), `"status":"complete"`), strings.Count(input, "\n"); got != want {
				return fmt.Errorf("%d answers of %d are complete", got, want)
			}
			all = append(all, p.took)
		}
		figure, baseline := summary(all), "not measured: --python has no sqlglot"
		if peer := peer * time.Duration(copies); noPeer == nil {
			figure, baseline = times(peer, percentile(all, 50))+": "+figure, "sqlglot: "+span(peer)
		}
		b.addRow(english.Sprintf("`analyze --jsonl` on %d queries of TPC-DS", strings.Count(input, "\n")), "100 times sqlglot's speed", figure, baseline)
	}
	return nil
}
