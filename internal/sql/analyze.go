// Package sql turns SQL text into the columns that it reads and writes.
package sql

import (
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// Version is raised whenever the same input can give a different result, so that stored analyses are redone.
const Version = 13

// Analyze reports what each statement of a text reads, writes and changes. What it cannot read or bind is in
// the statements' gaps. It is safe for concurrent use, as far as the catalog is. A nil catalog knows nothing.
func Analyze(text string, d *dialect.Dialect, session analyzer.Session, catalog analyzer.Catalog) (result analyzer.Result) {
	defer func() {
		if recover() != nil {
			gap := analyzer.Gap{Code: analyzer.GapInternal, Message: "the analyzer failed on this text", Line: 1, Column: 1}
			result.Statements = []analyzer.Statement{{
				Status: analyzer.Failed, Line: 1, Column: 1, Gaps: []analyzer.Gap{gap}, Words: words(text, d),
			}}
		}
	}()
	return analyze(text, d, session, catalog)
}

func analyze(text string, d *dialect.Dialect, session analyzer.Session, catalog analyzer.Catalog) analyzer.Result {
	if catalog == nil {
		catalog = analyzer.NoCatalog
	}
	script := parser.Parse(text, d)
	result := analyzer.Analyze(analyzer.Input{
		Text: text, Statements: script.Statements, Dialect: d, Session: session, Catalog: catalog,
	})
	script.Release()
	return result
}

// words lists the names in a text, using nothing but the lexer.
func words(text string, d *dialect.Dialect) []string {
	var names []string
	for _, t := range lexer.Run(text, d).Tokens {
		if t.Kind == lexer.Word {
			names = append(names, d.Case.Unquoted(text[t.Start:t.End]))
		} else if t.Kind == lexer.Quoted && !t.Cut {
			names = append(names, d.Case.Quoted(t.Value(text, d)))
		}
	}
	return lists.Distinct(names)
}
