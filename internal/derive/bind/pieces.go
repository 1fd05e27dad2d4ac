package bind

import (
	"sort"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// piece is one statement of a script, with the analysis of it alone. What comes of it then stays as it is when another's changes.
type piece struct {
	line     int
	text     string
	analysis impact.Analysis
}

// cut gives the pieces of the script that was analysed. A dump is bound again far more often than it is analysed.
func (a *analysis) cut(script string, d *dialect.Dialect) []piece {
	a.cutOnce.Do(func() {
		cut, rest := sql.Split(script, d), a.result.Result().Statements
		for i, p := range cut {
			own, isLast := 0, i+1 == len(cut)
			for own < len(rest) && (isLast || rest[own].Line < cut[i+1].Line) {
				own++
			}
			a.pieces, rest = append(a.pieces, piece{p.Line, p.Text, impact.NewAnalysis(&analyzer.Result{Statements: rest[:own]})}), rest[own:]
		}
	})
	return a.pieces
}

// TextAt gives the text of the statement that starts on a line.
func (s *Statement) TextAt(line int) flow.Text {
	text := s.Text
	text.Line = line
	if i := sort.Search(len(s.pieces), func(i int) bool { return s.pieces[i].line > line }); i > 0 {
		text.Script = new(*text.Script)
		text.SQL, text.Analysis = s.pieces[i-1].text, s.pieces[i-1].analysis
	}
	return text
}
