package judge

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	analysis "github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// engine is an empty DuckDB database with a schema.
type engine struct {
	testing.TB
	db     *sql.DB
	schema map[string][]string
}

func open(t testing.TB, setup string) *engine {
	t.Helper()
	db, err := sql.Open("duckdb", "?threads=1&autoinstall_known_extensions=false")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	e := &engine{TB: t, db: db, schema: map[string][]string{}}
	e.exec(setup)
	e.exec("pragma disable_optimizer")
	for _, name := range e.strings("select table_name || '.' || column_name from information_schema.columns order by table_name, ordinal_position") {
		table, column, _ := strings.Cut(name, ".")
		e.schema[table] = append(e.schema[table], column)
	}
	return e
}

func (e *engine) exec(statement string) {
	e.Helper()
	if _, err := e.db.ExecContext(e.Context(), statement); err != nil {
		e.Fatalf("%s: %v", statement, err)
	}
}

func (e *engine) strings(query string) []string {
	e.Helper()
	rows, err := e.db.QueryContext(e.Context(), query)
	if err != nil {
		e.Fatal(err)
	}
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		if err := rows.Scan(&value); err != nil {
			e.Fatal(err)
		}
		values = append(values, value)
	}
	if err := rows.Err(); err != nil {
		e.Fatal(err)
	}
	return values
}

func (e *engine) binds(query string) bool {
	_, err := e.db.ExecContext(e.Context(), "describe "+query)
	return err == nil
}

func (e *engine) catalog() analyzer.Catalog {
	catalog := &analyzer.MapCatalog{}
	for table, columns := range e.schema {
		catalog.Add(analyzer.Name{table}, columns)
	}
	return catalog
}

// named gives the columns that the analyzer says a query names, and its gaps.
func named(query string, catalog analyzer.Catalog) (columns []string, gaps []analyzer.Gap) {
	for _, s := range analysis.Analyze(query, dialect.DuckDB, analyzer.Session{}, catalog).Statements {
		for _, read := range s.Reads {
			if read.Named {
				columns = append(columns, s.Tables[read.Table].Name[0]+"."+read.Column)
			}
		}
		gaps = append(gaps, s.Gaps...)
	}
	return columns, gaps
}

// judge renames each column in turn. The queries that stop binding must be those said to name it.
func (e *engine) judge(queries []string) {
	e.Helper()
	claims := make([][]string, len(queries))
	for i, query := range queries {
		var gaps []analyzer.Gap
		if claims[i], gaps = named(query, e.catalog()); gaps != nil || !e.binds(query) {
			e.Errorf("gaps %v, binds %t: %s", gaps, e.binds(query), query)
		}
	}
	broken, tried := 0, 0
	for table, columns := range e.schema {
		for _, column := range columns {
			e.exec(fmt.Sprintf("alter table %s rename %s to renamed_away", table, column))
			for i, query := range queries {
				// A query can miss a name only if it spells it.
				breaks := strings.Contains(strings.ToLower(query), column) && !e.binds(query)
				if claimed := slices.Contains(claims[i], table+"."+column); claimed != breaks {
					e.Errorf("%s.%s: said to be named %t, breaks %t: %s", table, column, claimed, breaks, query)
				}
				tried++
				if breaks {
					broken++
				}
			}
			e.exec(fmt.Sprintf("alter table %s rename renamed_away to %s", table, column))
		}
	}
	e.Logf("%d queries, %d pairs of query and column, %d broken", len(queries), tried, broken)
	if broken == 0 {
		e.Error("no rename broke a query")
	}
}

func tpcds(t testing.TB) (*engine, []string) {
	t.Helper()
	e := open(t, "call dsdgen(sf = 0)")
	return e, e.strings("select query from tpcds_queries() order by query_nr")
}

// checkWithoutSchema wants every name found with no schema too, or else a gap.
func (e *engine) checkWithoutSchema(queries []string) {
	e.Helper()
	missed, total := 0, 0
	for i, query := range queries {
		want, _ := named(query, e.catalog())
		got, gaps := named(query, analyzer.NoCatalog)
		total += len(want)
		lost := slices.DeleteFunc(want, func(column string) bool { return slices.Contains(got, column) })
		missed += len(lost)
		if len(lost) > 0 && gaps == nil {
			e.Errorf("query %d misses %v with no schema, and has no gap", i+1, lost)
		}
	}
	e.Logf("with no schema, %d of %d names are missed", missed, total)
}

func TestTPCDS(t *testing.T) {
	t.Parallel()
	e, queries := tpcds(t)
	e.judge(queries)
	e.checkWithoutSchema(queries)
}

func TestTPCH(t *testing.T) {
	t.Parallel()
	e := open(t, "call dbgen(sf = 0)")
	queries := e.strings("select query from tpch_queries() order by query_nr")
	e.judge(queries)
	e.checkWithoutSchema(queries)
}
