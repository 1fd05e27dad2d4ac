package shape_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/shape"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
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
		if kept := s.Text + strings.Join(s.Comments, " "); strings.Contains(kept, "private") {
			t.Errorf("a literal survives in %q", kept)
		}
		if again := shape.Of(s.Text, d); again.Text != s.Text {
			t.Errorf("the shape of %q is %q", s.Text, again.Text)
		}
	}
	testenv.Golden(t, "testdata/cases.golden", got.String())
}

func TestDefinitions(t *testing.T) {
	content, err := os.ReadFile("testdata/definitions.sql")
	if err != nil {
		t.Fatal(err)
	}
	text := string(content)
	s := shape.Definition(text, dialect.Postgres)
	testenv.Golden(t, "testdata/definitions.golden", s.Text+"\n")
	if strings.Contains(s.Text, "private") || strings.Contains(s.Text, "987654") {
		t.Errorf("a literal survives in %s", s.Text)
	}
	if got, want := strings.Count(s.Text, "\n")+1, strings.Count(text, "\n"); got != want {
		t.Errorf("%d lines became %d", want, got)
	}
	if again := shape.Definition(s.Text, dialect.Postgres); again.Text != s.Text {
		t.Errorf("a second pass gives %s", again.Text)
	}
	for _, literal := range []string{"2026-01-01", "Bearer", "987654.5", "k = ''private", "key, 'private", `return "private`} {
		changed := shape.Definition(strings.Replace(text, literal, literal+"1", 1), dialect.Postgres)
		if changed.Text != s.Text || bytes.Equal(changed.Literals, s.Literals) {
			t.Errorf("a change to %s does not show in the literals alone", literal)
		}
	}
}

func BenchmarkOf(b *testing.B) {
	const text = `/* {"app": "dbt"} */ SELECT o.day, sum(o.revenue) FROM mart.revenue o JOIN mart.regions r ON r.id = o.region
		WHERE o.day >= '2024-01-01' AND r.code IN ('a', 'b', 'c') GROUP BY 1 ORDER BY 1 LIMIT 500`
	b.ReportAllocs()
	for b.Loop() {
		shape.Of(text, dialect.Snowflake)
	}
}
