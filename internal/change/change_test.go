package change_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

func TestAnUnknownColumnIsNamedInFull(t *testing.T) {
	result := sql.Analyze(`select "Order Date", t."a.b" from (select 1 as id) t`, dialect.Postgres, analyzer.Session{}, nil)
	if got := change.UnknownColumns(result.Statements); !slices.Equal(got, []string{"Order Date", "a.b"}) {
		t.Errorf("got %q", got)
	}
}

func TestCompareTypes(t *testing.T) {
	for line, want := range map[string]change.Code{
		"postgres|int4|INTEGER": "", "postgres|text|character varying": "", "snowflake|int|NUMBER(38,0)": "", "bigquery|smallint|INT64": "",
		"postgres|timestamptz|timestamp(6) with time zone": "", "snowflake|TEXT|VARCHAR(16777216)": "",
		"postgres|int|bigint": change.TypeWidened, "postgres|numeric(10,2)|numeric(12,4)": change.TypeWidened, "postgres|int|float8": change.TypeWidened,
		"postgres|int|numeric(9)": change.TypeNarrowed, "postgres|bigint|double precision": change.TypeNarrowed,
		"postgres|numeric(10,2)|numeric(10,4)": change.TypeNarrowed, "redshift|varchar(300)|text": change.TypeNarrowed,
		"postgres|timestamp|date": change.TypeNarrowed, "postgres|timestamp|timestamptz": change.TypeNarrowed,
		"postgres|int|text": change.TypeIncompatible, "postgres|json|jsonb": change.TypeIncompatible,
	} {
		parts := strings.Split(line, "|")
		if got, _ := change.CompareTypes(parts[1], parts[2], parts[0]); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
