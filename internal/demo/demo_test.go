package demo

import (
	"bytes"
	"database/sql"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"
)

var now = time.Date(2026, 3, 17, 11, 30, 0, 0, time.UTC)

func mustPlan(t *testing.T) *plan {
	t.Helper()
	p, err := loadPlan()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// DuckDB judges the access history: a query must bind to tables that have only the columns which it
// is said to read, and must not bind once any of those is missing.
func TestAccessAgreesWithSQL(t *testing.T) {
	p := mustPlan(t)
	db, err := sql.Open("duckdb", "")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	run := func(statement string) {
		t.Helper()
		if _, err := db.Exec(statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	run("attach ':memory:' as shop")
	for _, schema := range []string{"raw", "staging", "marts", "finance", "ml"} {
		run("create schema shop." + schema)
	}
	var ddl strings.Builder
	if err := (&history{plan: p}).writeDDL(&ddl); err != nil {
		t.Fatal(err)
	}
	run(strings.ReplaceAll(ddl.String(), " number", " decimal(18, 2)"))
	var queries []*query
	build := func(built *table) {
		run(fmt.Sprintf("create table %s as %s", built.fullName(), built.query.sql))
		queries = append(queries, built.query)
	}
	for _, m := range p.Models {
		build(m.table)
	}
	for _, j := range p.Jobs {
		build(j.table)
	}
	for _, d := range p.Dashboards {
		queries = append(queries, d.queries...)
	}
	for _, r := range p.Readers {
		queries = append(queries, r.queries...)
	}
	fill := strings.NewReplacer("{day}", "2026-03-17", "{month}", "2026-03-01", "{number}", "1")
	binds := func(q *query, columns []column) error {
		text := fill.Replace(q.sql)
		for _, from := range q.tables {
			kept := []string{"1 as spare"}
			for _, c := range columns {
				if c.table == from {
					kept = append(kept, c.name)
				}
			}
			text = strings.Replace(text, from.fullName(), fmt.Sprintf("(select %s from %s)", strings.Join(kept, ", "), from.fullName()), 1)
		}
		_, err := db.Exec(text)
		return err
	}
	for _, q := range queries {
		reads := q.reads()
		if err := binds(q, reads); err != nil {
			t.Errorf("%s\nreads more than is recorded: %v", q.sql, err)
		}
		for i, c := range reads {
			if !strings.HasPrefix(q.sql, "select *") && binds(q, slices.Delete(slices.Clone(reads), i, i+1)) == nil {
				t.Errorf("%s\ndoes not read %s", q.sql, c.name)
			}
		}
	}
}

func TestHistory(t *testing.T) {
	h := simulate(mustPlan(t), now)
	days, ids := map[string]map[string]bool{}, map[string]bool{}
	views := map[bool]int{}
	for _, s := range h.statements {
		if s.start.Before(firstDay(now)) || s.end.After(now) || ids[s.id] {
			t.Fatalf("%s at %v is out of the span, or a repeat", s.id, s.start)
		}
		user := s.session.User
		ids[s.id] = true
		if days[user] == nil {
			days[user] = map[string]bool{}
		}
		days[user][s.start.Format(time.DateOnly)] = true
		if user == metabaseLogin.User {
			views[isWeekend(s.start)]++
		}
	}
	for user, want := range map[string][]string{
		"FINANCE_WORKBOOK": {"2025-11-30", "2025-12-31", "2026-01-31", "2026-02-28"},
		"TAX_RETURN":       {"2025-12-31"},
	} {
		if got := slices.Sorted(maps.Keys(days[user])); !slices.Equal(got, want) {
			t.Errorf("%s ran on %v, want %v", user, got, want)
		}
	}
	if got := len(days[dbtLogin.User]); got != Days+1 {
		t.Errorf("dbt ran on %d days", got)
	}
	if views[true] == 0 || views[true]*10 > views[false] {
		t.Errorf("dashboards sent %d statements at weekends and %d on weekdays", views[true], views[false])
	}
	sessions := map[int64]bool{}
	for _, s := range h.sessions {
		if sessions[s.id] {
			t.Errorf("session %d is a repeat", s.id)
		}
		sessions[s.id] = true
	}
}

func TestSameTimeSameBytes(t *testing.T) {
	contents := func() (all [][]byte) {
		dir := t.TempDir()
		_, err := Write(dir, now)
		paths, _ := filepath.Glob(filepath.Join(dir, "*"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("wrote %v: %v", paths, err)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil || len(data) == 0 {
				t.Fatalf("%s: %d bytes, %v", path, len(data), err)
			}
			all = append(all, data)
		}
		return all
	}
	if !slices.EqualFunc(contents(), contents(), bytes.Equal) {
		t.Error("two runs differ")
	}
}
