package sql

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func ownSamples(t testing.TB) []sample {
	t.Helper()
	samples := grammarSamples(t)
	for _, path := range caseFiles(t) {
		samples = append(samples, readCases(t, path)...)
	}
	return samples
}

// publicSamples reads a file in the input form of the analyze command.
func publicSamples(t testing.TB, name string) []sample {
	t.Helper()
	content, err := os.ReadFile(testenv.Shared(t, "data", "sql", name))
	if err != nil {
		t.Fatal(err)
	}
	var samples []sample
	for line := range strings.Lines(string(content)) {
		var request struct {
			ID, Dialect, SQL string
			Schema           map[string][]string
		}
		if err := json.Unmarshal([]byte(line), &request); err != nil {
			t.Fatal(err)
		}
		d, _ := dialect.ByName(request.Dialect)
		catalog := &analyzer.MapCatalog{}
		for table, columns := range request.Schema {
			catalog.Add(strings.Split(table, "."), columns)
		}
		samples = append(samples, sample{request.ID, request.SQL, d, catalog})
	}
	return samples
}

// dbtSamples reads the compiled SQL of every manifest.
func dbtSamples(t testing.TB) []sample {
	t.Helper()
	var samples []sample
	err := filepath.WalkDir(testenv.Shared(t, "data", "dbt")+"/", func(path string, _ os.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, "manifest") || filepath.Ext(path) != ".json" || strings.Contains(path, "schemas") {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		var manifest struct {
			Metadata struct {
				Adapter string `json:"adapter_type"`
			}
			Nodes map[string]struct {
				Language string
				Code     string `json:"compiled_code"`
				SQL      string `json:"compiled_sql"`
			}
		}
		if json.Unmarshal(content, &manifest) != nil {
			return nil //nolint:nilerr // Not every file with that word in its path is a manifest.
		}
		d, known := dialect.ByName(manifest.Metadata.Adapter)
		for id, node := range manifest.Nodes {
			if text := node.Code + node.SQL; known && text != "" && node.Language != "python" {
				samples = append(samples, sample{path + " " + id, text, d, nil})
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// eachCorpus runs a test on the project's own cases, and on each set of public statements.
func eachCorpus(t *testing.T, test func(t *testing.T, samples []sample)) {
	t.Helper()
	t.Run("own", func(t *testing.T) { test(t, ownSamples(t)) })
	t.Run("syntax", func(t *testing.T) { test(t, publicSamples(t, "syntax.jsonl")) })
	t.Run("analytics", func(t *testing.T) { test(t, publicSamples(t, "analytics.jsonl")) })
	t.Run("dbt", func(t *testing.T) { test(t, dbtSamples(t)) })
}

func hasGap(result analyzer.Result, codes ...analyzer.GapCode) bool {
	return slices.ContainsFunc(result.Statements, func(s analyzer.Statement) bool {
		return slices.ContainsFunc(s.Gaps, func(g analyzer.Gap) bool { return slices.Contains(codes, g.Code) })
	})
}

func parses(result analyzer.Result) bool {
	return !hasGap(result, analyzer.GapSyntax, analyzer.GapCutOff, analyzer.GapLimit, analyzer.GapUnsupported, analyzer.GapInternal)
}

func TestPublicStatementsParse(t *testing.T) {
	for name, set := range map[string]struct {
		samples []sample
		share   float64
	}{
		"syntax": {publicSamples(t, "syntax.jsonl"), 0.99}, "analytics": {publicSamples(t, "analytics.jsonl"), 1}, "dbt": {dbtSamples(t), 1},
	} {
		parsed := 0
		for _, s := range set.samples {
			if result := s.analyze(); parses(result) {
				parsed++
			} else {
				t.Logf("%s: %v", s.id, result.Statements[0].Gaps)
			}
		}
		t.Logf("%s: %d of %d parse", name, parsed, len(set.samples))
		if parsed == 0 || float64(parsed) < set.share*float64(len(set.samples)) {
			t.Errorf("%s: too few parse", name)
		}
	}
}

func TestReportedColumnsExistOrHaveAGap(t *testing.T) {
	checked := 0
	for _, s := range slices.Concat(ownSamples(t), publicSamples(t, "analytics.jsonl")) {
		result := s.analyze()
		if len(result.Statements) != 1 || hasGap(result, analyzer.GapUnknownColumn) {
			continue
		}
		statement := result.Statements[0]
		for _, read := range statement.Reads {
			if table := s.catalog.Resolve(statement.Tables[read.Table].Name, analyzer.Session{}); table.Complete {
				checked++
				if !slices.Contains(table.Columns, read.Column) {
					t.Errorf("%s: %v has no column %s", s.id, table.Name, read.Column)
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d columns were checked", checked)
	}
}

// grammarSamples reads statements that exercise each dialect's grammar: one a line, under the dialect's name.
func grammarSamples(t testing.TB) []sample {
	t.Helper()
	content, err := os.ReadFile("testdata/grammar.sql")
	if err != nil {
		t.Fatal(err)
	}
	var samples []sample
	var d *dialect.Dialect
	for line := range strings.Lines(string(content)) {
		if name, isHeading := strings.CutPrefix(line, "-- "); isHeading {
			d, _ = dialect.ByName(name)
		} else {
			samples = append(samples, sample{d.Name, line, d, analyzer.NoCatalog})
		}
	}
	return samples
}

func TestGrammar(t *testing.T) {
	for _, s := range grammarSamples(t) {
		for _, statement := range analyze(s.text, s.dialect, analyzer.Session{}, nil).Statements {
			if !parses(analyzer.Result{Statements: []analyzer.Statement{statement}}) {
				gap := statement.Gaps[0]
				t.Errorf("%s: %s at: %.70s", s.id, gap.Message, s.text[gap.Column-1:])
			}
		}
	}
}

// An unknown function blocks verdicts, so ordinary models must call none.
func TestPublicQueriesCallOnlyBuiltInFunctions(t *testing.T) {
	unknown, calls := map[string]bool{}, 0
	for _, s := range append(publicSamples(t, "analytics.jsonl"), dbtSamples(t)...) {
		for _, statement := range s.analyze().Statements {
			for _, call := range statement.Calls {
				calls++
				if !call.Builtin && len(call.Name) == 1 {
					unknown[s.dialect.Name+" "+strings.ToLower(call.Name[0])] = true
				}
			}
		}
	}
	if calls == 0 || len(unknown) > 0 {
		t.Errorf("of %d calls, these are unknown: %q", calls, slices.Sorted(maps.Keys(unknown)))
	}
}
