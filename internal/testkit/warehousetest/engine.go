// Package warehousetest has loopback servers that speak the APIs of BigQuery, Databricks and Trino. DuckDB runs their queries
// over look-alike system tables. That proves the protocol and what the SQL means, and not that the vendor accepts the SQL.
package warehousetest

import (
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // The driver.

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Engine runs another warehouse's SQL in DuckDB.
type Engine struct {
	t       testing.TB
	db      *sql.DB
	dialect *dialect.Dialect
}

const macros = `
	CREATE MACRO replace_all(text, pattern, replacement) AS regexp_replace(text, pattern, replace(replacement, '$', '\'), 'g');
	CREATE MACRO json_text(value) AS CAST(to_json(value) AS VARCHAR);
	CREATE MACRO to_timestamp_ltz(count, scale) AS epoch_ms(CAST(count AS BIGINT));
	CREATE MACRO timestamp_millis(count) AS epoch_ms(CAST(count AS BIGINT));`

// spellings gives DuckDB's words for the vendors'.
var spellings = map[string]string{
	"regexp_replace": "replace_all", "regexp_contains": "regexp_matches", "regexp_like": "regexp_matches",
	"to_json": "json_text", "to_json_string": "json_text", "unix_seconds": "epoch", "to_unixtime": "epoch", "'epoch_second'": "'epoch'",
}

// NewEngine takes a script in DuckDB's own SQL.
func NewEngine(t testing.TB, d *dialect.Dialect, script string) *Engine {
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false&autoload_known_extensions=false")
	testenv.Check(t, err)
	t.Cleanup(func() { db.Close() })
	e := &Engine{t, db, d}
	e.Exec(macros + script)
	return e
}

// Exec takes DuckDB's own SQL.
func (e *Engine) Exec(text string, arguments ...any) {
	e.t.Helper()
	if _, err := e.db.Exec(text, arguments...); err != nil {
		e.t.Fatalf("%v in\n%s", err, text)
	}
}

// Row is keyed by column. A nested value is DuckDB's text for it.
type Row map[string]any

func (e *Engine) Insert(table string, row Row) {
	e.t.Helper()
	columns := slices.Sorted(maps.Keys(row))
	quoted := lists.Map(columns, func(name string) string { return lineage.Exact(name) })
	e.Exec(fmt.Sprintf("INSERT INTO %s (%s) VALUES (?%s)", table, strings.Join(quoted, ", "), strings.Repeat(", ?", len(row)-1)),
		lists.Map(columns, func(name string) any { return row[name] })...)
}

// Result has nil, a time.Time or a string in each cell.
type Result struct {
	Headings []string
	Rows     [][]any
}

// Query takes the warehouse's SQL.
func (e *Engine) Query(text string) (result Result, err error) {
	rows, err := e.db.Query(e.translate(text))
	if err != nil {
		return result, err
	}
	defer rows.Close()
	if result.Headings, err = rows.Columns(); err != nil {
		return result, err
	}
	for rows.Next() {
		cells := make([]any, len(result.Headings))
		targets := make([]any, len(cells))
		for i := range cells {
			targets[i] = &cells[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return result, err
		}
		for i, cell := range cells {
			if _, isTime := cell.(time.Time); !isTime && cell != nil {
				cells[i] = fmt.Sprint(cell)
			}
		}
		result.Rows = append(result.Rows, cells)
	}
	return result, rows.Err()
}

// WithTimes gives the rows with each time as text.
func (r Result) WithTimes(spell func(time.Time) string) [][]any {
	return lists.Map(r.Rows, func(row []any) []any {
		return lists.Map(row, func(cell any) any {
			if at, ok := cell.(time.Time); ok {
				return spell(at)
			}
			return cell
		})
	})
}

// translate reads strings and quoted names by the warehouse's rules, so that a wrong escape shows.
func (e *Engine) translate(text string) string {
	var out strings.Builder
	end := int32(0)
	for _, token := range lexer.Run(text, e.dialect).Tokens {
		written := text[token.Start:token.End]
		switch respelled, ok := spellings[strings.ToLower(written)]; {
		case ok:
			written = respelled
		case token.Kind == lexer.String:
			written = "'" + strings.ReplaceAll(token.Value(text, e.dialect), "'", "''") + "'"
		case token.Kind == lexer.Quoted:
			written = lineage.Exact(token.Value(text, e.dialect))
		}
		out.WriteString(text[end:token.Start] + written)
		end = token.End
	}
	return out.String()
}

// Statement is one that a warehouse has run.
type Statement struct {
	ID, User, Session, SQL string
	At                     time.Time
	Lasted                 time.Duration
	// Table, whose name has three parts, and Columns are what the warehouse says that it read.
	Table   string
	Columns []string
	// Only Snowflake logs a Tag.
	Tag string
}

// Kind gives the first word of its SQL that is not in a comment, in upper case.
func (s Statement) Kind() string {
	return strings.ToUpper(lexer.Run(s.SQL, dialect.ANSI).Tokens[0].Text)
}

func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
