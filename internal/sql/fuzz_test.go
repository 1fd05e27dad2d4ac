package sql

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/downwind-data/downwind/impact/pack"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/parser"
	"github.com/downwind-data/downwind/internal/sql/shape"
)

func fuzz(f *testing.F, check func(t *testing.T, text string, d *dialect.Dialect)) {
	f.Helper()
	names := dialect.Names()
	for _, s := range ownSamples(f) {
		f.Add(s.text, uint(slices.Index(names, s.dialect.Name)))
	}
	f.Fuzz(func(t *testing.T, text string, which uint) {
		d, _ := dialect.ByName(names[which%uint(len(names))])
		check(t, text, d)
	})
}

func FuzzLexer(f *testing.F)    { fuzz(f, checkLexer) }
func FuzzParser(f *testing.F)   { fuzz(f, checkParser) }
func FuzzAnalyzer(f *testing.F) { fuzz(f, checkAnalyzer) }

func checkLexer(t *testing.T, text string, d *dialect.Dialect) {
	t.Helper()
	var scan lexer.Scan
	scan.Run(text, d)
	end := int32(0)
	for _, token := range scan.Tokens {
		if token.Start < end || token.End <= token.Start && token.Kind != lexer.EOF || int(token.End) > len(text) {
			t.Fatalf("token %+v is out of place in %q", token, text)
		}
		token.Value(text, d)
		end = token.End
	}
	if scan.Cut && !shape.Of(text, d).Cut {
		t.Errorf("the shape of %q is not cut", text)
	}
	shape.Of(text, d)
	shape.Definition(text, d)
	Split(text, d)
}

func checkParser(t *testing.T, text string, d *dialect.Dialect) {
	t.Helper()
	script := parser.Parse(text, d)
	defer script.Release()
	for _, s := range script.Statements {
		if s.Pos < 0 || s.End < s.Pos || int(s.End) > len(text) {
			t.Errorf("a statement of %q runs from %d to %d", text, s.Pos, s.End)
		}
	}
}

// checkAnalyzer goes round Analyze, which would turn a panic into a gap.
func checkAnalyzer(t *testing.T, text string, d *dialect.Dialect) {
	t.Helper()
	catalog := &analyzer.MapCatalog{}
	catalog.Add(analyzer.Name{"t"}, []string{"a", "b", "id"})
	result := analyze(text, d, analyzer.Session{}, catalog)
	describe(result) // follows every table index
	for _, s := range result.Statements {
		if (s.Status == analyzer.Complete) != (s.Gaps == nil) {
			t.Errorf("status %d with gaps %v: %q", s.Status, s.Gaps, text)
		}
	}
}

// TestMutations is the short, seeded run of the fuzz targets: it drops, repeats and swaps tokens.
func TestMutations(t *testing.T) {
	eachCorpus(t, func(t *testing.T, samples []sample) {
		random := rand.New(rand.NewPCG(3, 5))
		tokensOf := func(s sample) (words []string) {
			var scan lexer.Scan
			scan.Run(s.text, s.dialect)
			for _, token := range scan.Tokens {
				words = append(words, s.text[token.Start:token.End])
			}
			return words
		}
		var text string
		defer func() {
			if r := recover(); r != nil {
				t.Logf("on %.2000q", text)
				panic(r)
			}
		}()
		for budget := 1 << 19; budget > 0; budget -= len(text) + 20 {
			s := samples[random.IntN(len(samples))]
			words, others := tokensOf(s), tokensOf(samples[random.IntN(len(samples))])
			for range 1 + random.IntN(3) {
				at, from := random.IntN(len(words)), random.IntN(len(others))
				words = slices.Replace(words, at, min(at+random.IntN(3), len(words)-1), others[from:min(from+random.IntN(4), len(others))]...)
			}
			if random.IntN(4) == 0 {
				words = words[:random.IntN(len(words))]
			}
			text = strings.Join(words, " ")
			checkLexer(t, text, s.dialect)
			checkParser(t, text, s.dialect)
			checkAnalyzer(t, text, s.dialect)
		}
	})
}

// Results outlive the memory that made them, and are stored packed.
func TestResultsAreStableAndSurviveStorage(t *testing.T) {
	samples := ownSamples(t)
	var first []analyzer.Result
	for _, s := range samples {
		first = append(first, s.analyze())
	}
	for i, s := range samples {
		decoded := pack.MustUnmarshal[analyzer.Result](pack.Marshal(new(s.analyze())))
		if diff := cmp.Diff(first[i], decoded, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s:\n%s", s.text, diff)
		}
	}
}
