package sql

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/parser"
	"github.com/downwind-data/downwind/internal/sql/shape"
)

// chain joins n copies of a format, in which %[1]d counts from 1 and %[2]d is one less.
func chain(n int, format, separator string) string {
	terms := make([]string, n)
	for i := range terms {
		terms[i] = strings.NewReplacer("%[1]d", fmt.Sprint(i+1), "%[2]d", fmt.Sprint(i)).Replace(format)
	}
	return strings.Join(terms, separator)
}

func nest(n int, before, core, after string) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

// longStatements each read at least n columns.
var longStatements = map[string]func(n int) string{
	"sum":  func(n int) string { return "select " + chain(n, "c%[1]d", " + 1 - ") + " from t" },
	"or":   func(n int) string { return "select 1 from t where " + chain(n, "c%[1]d = 1", " or ") },
	"in":   func(n int) string { return "select 1 from t where a in (" + chain(n, "c%[1]d", ", ") + ")" },
	"case": func(n int) string { return "select case " + chain(n, "when c%[1]d then 1", " ") + " end from t" },
	"outputs": func(n int) string {
		return "select * from (select " + chain(n, "c%[1]d as o%[1]d", ", ") + " from t) s"
	},
	"union":  func(n int) string { return chain(n, "select a from t%[1]d", " union all ") },
	"stars":  func(n int) string { return "select a from (" + chain(n, "select * from t%[1]d", " union all ") + ") u" },
	"joins":  func(n int) string { return "select 1 from t0 " + chain(n, "join t%[1]d on t%[1]d.a = t%[2]d.a", " ") },
	"values": func(n int) string { return "select v.* from t, lateral (values " + chain(n, "(c%[1]d)", ", ") + ") v" },
	"update": func(n int) string { return "update t set " + chain(n, "c%[1]d = 1", ", ") },
	"script": func(n int) string { return chain(n, "create table t%[1]d as select a from t%[2]d", ";\n") },
	"stack": func(n int) string {
		return "with " + chain(n, "w%[1]d as (select x.a + y.a as a from w%[2]d x, w%[2]d y, t where t.c%[1]d = 1)", ", ") +
			fmt.Sprintf(" select a from w%d", n)
	},
}

func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.GC() // twice, to empty the pools
	runtime.GC()
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestLongStatementsAreOrdinary(t *testing.T) {
	const terms = 10_000
	for name, build := range longStatements {
		var result analyzer.Result
		short, long := build(terms/10), build(terms)
		small := allocated(func() { Analyze(short, dialect.Postgres, analyzer.Session{}, nil) })
		large := allocated(func() { result = Analyze(long, dialect.Postgres, analyzer.Session{}, nil) })
		for _, result := range []analyzer.Result{result, Analyze(long, dialect.Snowflake, analyzer.Session{}, nil)} {
			reads := 0
			for _, s := range result.Statements {
				reads += len(s.Reads)
				if s.Gaps != nil {
					t.Fatalf("%s: %v", name, s.Gaps)
				}
			}
			if reads < terms {
				t.Errorf("%s: %d reads", name, reads)
			}
		}
		if large > 25*small {
			t.Errorf("%s: ten times the text takes %d times the memory", name, large/small)
		}
	}
}

var deepStatements = map[string]func(n int) string{
	"parentheses": func(n int) string { return "select " + nest(n, "(", "a", ")") + " from t" },
	"calls":       func(n int) string { return "select " + nest(n, "f(1 + ", "a", ")") + " from t" },
	"cases":       func(n int) string { return "select " + nest(n, "case when true then ", "a", " end") + " from t" },
	"signs":       func(n int) string { return "select " + nest(n, "not ", "a", "") + " from t" },
	"casts":       func(n int) string { return "select " + nest(n, "", "a", "::int") + " from t" },
	"tests":       func(n int) string { return "select " + nest(n, "", "a", " is null") + " from t" },
	"subqueries":  func(n int) string { return nest(n, "select a from (", "select a from t", ") s") },
	"scalars":     func(n int) string { return nest(n, "select (", "select a from t", ")") },
	"ctes":        func(n int) string { return nest(n, "with w as (", "select a from t", ") select * from w") },
	"groups":      func(n int) string { return "select a from " + nest(n, "(", "t", ")") },
}

func TestNestingLimit(t *testing.T) {
	for name, build := range deepStatements {
		for _, d := range []*dialect.Dialect{dialect.Postgres, dialect.BigQuery} {
			for _, levels := range []int{100, 390, parser.MaxLevels} {
				if s := Analyze(build(levels), d, analyzer.Session{}, nil).Statements[0]; s.Gaps != nil || len(s.Reads) != 1 {
					t.Errorf("%d %s in %s: reads %v, gaps %v", levels, name, d.Name, s.Reads, s.Gaps)
				}
			}
			checkGivesUp(t, name, Analyze(build(10_000), d, analyzer.Session{}, nil))
		}
	}
}

func TestSizeLimit(t *testing.T) {
	padded := func(size int) string { return "select a from t where b = '" + strings.Repeat("x", size) + "'" }
	if s := Analyze(padded(parser.MaxBytes-100), dialect.Trino, analyzer.Session{}, nil).Statements[0]; s.Status != analyzer.Complete {
		t.Errorf("just under the limit: %v", s.Gaps)
	}
	checkGivesUp(t, "size", Analyze(padded(parser.MaxBytes), dialect.Trino, analyzer.Session{}, nil))
}

func TestColumnsThatMultiply(t *testing.T) {
	tower := func(base string) analyzer.Result {
		text := "with w0 as (" + base + "), " + chain(50, "w%[1]d as (select * from w%[2]d x, w%[2]d y)", ", ") + " select a from w50"
		return Analyze(text, dialect.DuckDB, analyzer.Session{}, nil)
	}
	if s := tower("select * from t").Statements[0]; s.Gaps != nil {
		t.Errorf("over unknown columns: %v", s.Gaps)
	}
	checkGivesUp(t, "2^50 columns", tower("select a, b from t"))
}

// scripts build SQL, or pass values on, in n steps. Each must end with the reads of t.a, a gap that may hide anything, or a limit.
var scripts = map[string]func(n int) string{
	"doubling": func(n int) string {
		return "q := ', a';" + strings.Repeat("q := q || q;", n) + "execute 'select a' || q || ' from t'"
	},
	"appends": func(n int) string {
		return "q := 'select a';" + chain(n, "q := q || ', c%[1]d';", "") + "execute q || ' from t'"
	},
	"branches": func(n int) string {
		return "q := 'select a';" + chain(n, "if x then q := q || ', c%[1]d'; end if;", "") + "execute q || ' from t'"
	},
	"sites": func(n int) string {
		return "q := 'select a from t';" + strings.Repeat("if x then q := q || ' '; end if; execute q;", n)
	},
	"parentheses": func(n int) string { return "execute " + nest(min(n, 900), "concat(", "'select a from t'", ")") },
	"holes": func(n int) string {
		return "execute format('select a" + strings.Repeat(", %I", n) + " from t', " + chain(n, "v%[1]d", ", ") + ")"
	},
	"variables": func(n int) string { return chain(n, "if x then select a, c%[1]d into v from t; end if; w := v;", "") },
	"loops": func(n int) string {
		return nest(n, "loop ", chain(n, "v%[1]d := v%[2]d;", "")+"select a into v0 from t;", "end loop;")
	},
}

func TestLongScriptsAreBounded(t *testing.T) {
	const steps = 5000
	for name, build := range scripts {
		var result analyzer.Result
		cost := func(n int) uint64 {
			text := "do $$ begin " + build(n) + "; end $$"
			return allocated(func() {
				result = Analyze(shape.Of(text, dialect.Postgres).Text, dialect.Postgres, analyzer.Session{}, nil)
			})
		}
		if small, large := cost(steps/10), cost(steps); large > 25*small {
			t.Errorf("%s: ten times the text takes %d times the memory", name, large/small)
		}
		last := result.Statements[len(result.Statements)-1]
		readsA := slices.ContainsFunc(last.Reads, func(r analyzer.Read) bool { return r.Column == "a" })
		hidesAny := last.Unseen == nil && hasGap(analyzer.Result{Statements: []analyzer.Statement{last}}, analyzer.GapDynamicSQL)
		if !readsA && !hidesAny && !hasGap(result, analyzer.GapLimit) {
			t.Errorf("%s: reads %v, gaps %v", name, last.Reads, last.Gaps)
		}
	}
}

func TestLoopThatDoesNotSettle(t *testing.T) {
	relay := func(n int) analyzer.Result {
		text := fmt.Sprintf("do $$ begin loop insert into u values (v0); %s select a into v%d from t; end loop; end $$", chain(n, "v%[2]d := v%[1]d;", ""), n)
		return Analyze(text, dialect.Postgres, analyzer.Session{}, nil)
	}
	if short := relay(8); hasGap(short, analyzer.GapLimit) || !strings.Contains(describe(short), "<- t.a\nreads t.a~") {
		t.Errorf("over 8 rounds:\n%s", describe(short))
	}
	if !hasGap(relay(20), analyzer.GapLimit) {
		t.Error("20 rounds give no gap")
	}
}

// checkGivesUp wants a named gap, and the table still in doubt.
func checkGivesUp(t *testing.T, name string, result analyzer.Result) {
	t.Helper()
	s := result.Statements[0]
	if s.Status != analyzer.Failed || !hasGap(result, analyzer.GapLimit) || len(s.Tables) == 0 || !s.Tables[0].AnyColumn {
		t.Errorf("%s: status %d, tables %v, gaps %v", name, s.Status, s.Tables, s.Gaps)
	}
}

func BenchmarkLong(b *testing.B) {
	for name, build := range longStatements {
		for _, n := range []int{50, 1000, 10_000} {
			text := build(n)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					shape.Of(text, dialect.Snowflake)
					Analyze(text, dialect.Snowflake, analyzer.Session{}, nil)
				}
			})
		}
	}
}
