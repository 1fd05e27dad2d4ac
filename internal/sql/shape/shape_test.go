package shape_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/testenv"
)

func TestCases(t *testing.T) {
	cases, err := os.ReadFile("testdata/cases.txt")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for line := range strings.Lines(string(cases)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		d, _ := dialect.ByName(name)
		s := shape.Of(text, d)
		fmt.Fprintf(&got, "%s\n%s\n", text, s.Text)
		if s.Cut || s.Writes || s.Comments != nil {
			fmt.Fprintf(&got, "  cut=%t writes=%t literals=%q comments=%q\n", s.Cut, s.Writes, s.Literals, s.Comments)
		}
		got.WriteString("\n")
		if again := shape.Of(s.Text, d); again.Key != s.Key {
			t.Errorf("the shape of %q is %q", s.Text, again.Text)
		}
	}
	testenv.Golden(t, "testdata/cases.golden", got.String())
}

func BenchmarkOf(b *testing.B) {
	const text = `/* {"app": "dbt"} */ SELECT o.day, sum(o.revenue) FROM mart.revenue o JOIN mart.regions r ON r.id = o.region
		WHERE o.day >= '2024-01-01' AND r.code IN ('a', 'b', 'c') GROUP BY 1 ORDER BY 1 LIMIT 500`
	b.ReportAllocs()
	for b.Loop() {
		shape.Of(text, dialect.Snowflake)
	}
}
