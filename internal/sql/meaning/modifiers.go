package meaning

import "github.com/downwind-data/downwind/internal/sql/lexer"

// modifier is a word or constant that changes a result, and may leave no mark in the tree.
type modifier struct {
	text string
	// ofRows is set when it bears on the rows, and so is no part of one column's expression.
	ofRows bool
}

var (
	columnModifiers = wordSet("ignore respect symmetric offset partition include separator try_cast safe_cast try_convert leading trailing collate")
	rowModifiers    = wordSet("rollup cube sets ties percent asof sample tablesample")
	// argumentWords are followed by constants that count too.
	argumentWords = wordSet("sample tablesample collate")
	// timeTravelWords start a point in time, as in AT (OFFSET => -60).
	timeTravelWords = wordSet("at before end")
)

func (r *reader) noteModifiers(sql string) {
	const argumentReach, timeReach = 4, 8
	var scan lexer.Scan
	scan.Run(sql, r.Dialect)
	ahead := func(i int) string { return scan.Tokens[min(i, len(scan.Tokens)-1)].Text }
	until, ofRows := -1, false
	for i, t := range scan.Tokens {
		travels := timeTravelWords[t.Text] && ahead(i+1) == "(" && ahead(i+3) == "=>" || t.Text == "as" && ahead(i+1) == "of"
		if travels {
			until, ofRows = i+timeReach, true
		} else if argumentWords[t.Text] {
			until, ofRows = i+argumentReach, rowModifiers[t.Text]
		}
		switch {
		case travels || columnModifiers[t.Text] || rowModifiers[t.Text]:
			r.modifiers[modifier{t.Text, !columnModifiers[t.Text]}]++
		case i <= until && t.Kind != lexer.Word && t.Kind != lexer.Symbol && t.Kind != lexer.EOF:
			r.modifiers[modifier{sql[t.Start:t.End], ofRows}]++
		}
	}
}

// unexplained reports whether one query has a modifier that the other lacks. With ownColumns it has expressions
// that the other lacks too, and those account for any that can be part of one.
func unexplained(one, other map[modifier]int, ownColumns bool) bool {
	for m, count := range one {
		if count > other[m] && (m.ofRows || !ownColumns) {
			return true
		}
	}
	return false
}
