package snowflake

import (
	"fmt"
	"strings"

	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// code gives a cell that holds SQL, and fails the row if a spreadsheet has cut it.
func code(row *table.Row, heading string) string {
	text, cut := row.SQL(0, heading)
	if cut {
		row.Fail(fmt.Errorf("%s: a spreadsheet cut the cell short: export the file again, and do not save it from a spreadsheet", heading))
	}
	return text
}

// fragment gives a cell that holds an expression, a type or a list in parentheses, fit to stand inside a statement.
// It fails the row for text that could reach beyond its place there.
func fragment(row *table.Row, heading string) string {
	text := code(row, heading)
	scan := lexer.Run(text, dialect.Snowflake)
	depth, end, escapes := 0, 0, scan.Cut
	for _, token := range scan.Tokens[:len(scan.Tokens)-1] {
		switch token.Text {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		escapes = escapes || depth < 0 || token.Text == ";" || (depth == 0 && token.Text == ",")
		end = int(token.End)
	}
	if escapes || depth != 0 {
		row.Fail(fmt.Errorf("%s is not one whole piece of SQL", heading))
	}
	// A comment at the end would swallow what follows.
	return text[:end]
}

// mayNameColumn is false for constants, calls on them, and a sequence's next value, which most defaults are.
func mayNameColumn(expression string) bool {
	tokens := lexer.Run(expression, dialect.Snowflake).Tokens
	for i, token := range tokens[:len(tokens)-1] {
		if next := tokens[i+1].Text; token.IsName() && !lexer.Reserved(token.Text) && next != "(" && next != "." && token.Text != "nextval" {
			return true
		}
	}
	return false
}

var stringEscapes = strings.NewReplacer(`\`, `\\`, `'`, `''`)

func literal(text string) string { return "'" + stringEscapes.Replace(text) + "'" }

// quoted gives the name in some cells, which must all be there, as DDL spells it.
func quoted(row *table.Row, headings ...string) string {
	return lineage.Exact(lists.Map(headings, func(heading string) string { return row.Required(heading) })...)
}

func columnsInParentheses(names []string) string {
	list := lists.Map(names, func(name string) string { return lineage.Exact(name) })
	return "(" + strings.Join(list, ", ") + ")"
}

// keyword is how DDL names any dataset of the domain.
func (d domain) keyword() string {
	if d.isView() {
		return "VIEW"
	}
	return "TABLE"
}

// words gives one spelling to a kind, such as DATABASE_ROLE or Database role.
func words(kind string) string { return strings.ToUpper(strings.ReplaceAll(kind, "_", " ")) }
