package sql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/shape"
)

// lineageOf describes a result without what a shape changes by design: messages and prepared text.
func lineageOf(result analyzer.Result) string {
	for _, s := range result.Statements {
		for i := range s.Gaps {
			s.Gaps[i].Message = ""
		}
		for i := range s.Effects {
			s.Effects[i].SQL = ""
		}
	}
	return describe(result)
}

// Statements that share a key share a text, so this also shows that they share their lineage.
func TestShapeHasTheLineageOfItsStatement(t *testing.T) {
	eachCorpus(t, func(t *testing.T, samples []sample) {
		for _, s := range samples {
			want := lineageOf(s.analyze())
			for _, redact := range []func(string, *dialect.Dialect) shape.Shape{shape.Of, shape.Definition} {
				redacted := s
				redacted.text = redact(s.text, s.dialect).Text
				if diff := cmp.Diff(want, lineageOf(redacted.analyze())); diff != "" {
					t.Errorf("%s: %.300s\n(-statement +shape):\n%s", s.dialect.Name, redacted.text, diff)
				}
			}
		}
	})
}

// vary gives a text other values wherever it compares with a literal, and other lengths to its lists of them.
func vary(s sample, random *rand.Rand) (text string, changed bool) {
	var scan lexer.Scan
	scan.Run(s.text, s.dialect)
	tokens := scan.Tokens
	if slices.ContainsFunc(tokens, func(t lexer.Token) bool {
		return t.Text == "pivot" || t.Text == "search_path" || t.Text == "ilike" || t.Cut
	}) {
		return s.text, false
	}
	literal := func() string {
		if random.IntN(2) == 0 {
			return fmt.Sprint(918273000 + random.IntN(1000))
		}
		return fmt.Sprintf("'private %d -- )'", random.Int())
	}
	var out strings.Builder
	copied := int32(0)
	for i := 2; i < len(tokens)-1; i++ {
		token, before := tokens[i], tokens[i-1].Text
		inList := before == "(" && tokens[i-2].Text == "in" && (tokens[i+1].Text == "," || tokens[i+1].Text == ")")
		compared := slices.Contains([]string{"=", "<", ">", "<>", ">=", "<=", "then", "between"}, before) && tokens[i+1].Kind != lexer.String
		if token.Kind != lexer.String && token.Kind != lexer.Number || !inList && !compared || tokens[i-2].Kind == lexer.Parameter {
			continue
		}
		out.WriteString(s.text[copied:token.Start] + literal())
		for n := random.IntN(4); inList && n > 0; n-- {
			out.WriteString(", " + literal())
		}
		copied = token.End
	}
	return out.String() + s.text[copied:], copied > 0
}

func TestLiteralsChangeNoKeyAndNeverSurvive(t *testing.T) {
	eachCorpus(t, func(t *testing.T, samples []sample) {
		random := rand.New(rand.NewPCG(1, 2))
		varied := 0
		for _, s := range samples {
			text, changed := vary(s, random)
			if !changed {
				continue
			}
			varied++
			if want, got := shape.Of(s.text, s.dialect), shape.Of(text, s.dialect); got.Text != want.Text {
				t.Errorf("%s:\n%.300s\n%.300s", s.id, want.Text, got.Text)
			}
			cut := text[:random.IntN(len(text))]
			shown := shape.Of(cut, s.dialect).Text + fmt.Sprint(Analyze(cut, s.dialect, analyzer.Session{}, nil))
			if strings.Contains(shown, "918273") || strings.Contains(shown, "private ") && !strings.Contains(s.text, "private") {
				t.Errorf("a literal survives in %s", shown)
			}
		}
		if varied == 0 {
			t.Error("nothing was varied")
		}
	})
}

func TestSplit(t *testing.T) {
	for _, test := range []struct {
		dialect *dialect.Dialect
		pieces  []string
	}{
		{dialect.Postgres, []string{"begin", "select ';', case when a then 1 end", "end"}},
		{dialect.Postgres, []string{"create function f() returns int begin atomic select 1; select 2; end", "-- next\nselect 3"}},
		{dialect.Postgres, []string{"create rule r as on insert to t do (delete from a; delete from b)", "do $$ begin null; end $$"}},
		{dialect.Snowflake, []string{"declare n int; begin if (n) then select if(a, 1, 2); end if; end", "select 1"}},
		{dialect.BigQuery, []string{"declare n int64", "if n then loop select 1; end loop; end if", "begin begin transaction; commit; end", "select 2"}},
	} {
		var want []Piece
		line := 1
		for _, text := range test.pieces {
			want = append(want, Piece{text, line})
			line += 1 + strings.Count(text, "\n")
		}
		if diff := cmp.Diff(want, Split(strings.Join(test.pieces, ";\n")+";", test.dialect)); diff != "" {
			t.Error(diff)
		}
	}
}
