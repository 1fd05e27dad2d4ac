// Package mashup follows the columns of a Power BI table back through its Power Query (M) expression
// to a warehouse. A step that it does not know costs precision, and never a table.
package mashup

import (
	"regexp"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// Query is a named expression of a model: a table's source, a parameter or a shared query.
type Query struct{ Name, Expression string }

// Model evaluates expressions that may refer to a model's queries.
type Model struct {
	evaluator
	queries *scope
}

// NewModel parses a model's queries. For each native SQL query that an expression is found to run,
// native must give the dataset that stands for its result.
func NewModel(queries []Query, native func(lineage.Query) lineage.DatasetName) *Model {
	bindings := make([]binding, len(queries))
	for i, query := range queries {
		bindings[i] = binding{query.Name, parseOrFault(query.Expression)}
	}
	return &Model{evaluator: evaluator{native: native}, queries: newScope(bindings, nil)}
}

// parseOrFault leaves a fault in place of the expression, to be reported by whatever needs it.
func parseOrFault(source string) expr {
	parsed, err := parse(source)
	if err != nil {
		return err
	}
	return parsed
}

// Table is what is known of an expression's result.
type Table struct{ result table }

// Evaluate gives the table that some expressions, one for each partition, fill together.
func (m *Model) Evaluate(expressions ...string) Table {
	m.steps = 0
	var all table
	for _, source := range expressions {
		all = all.append(m.table(m.eval(parseOrFault(source), environment{scope: m.queries})))
	}
	return Table{all}
}

// Unread names what the expression rests on that may hide a warehouse table: an unknown connector,
// a missing query, a fault in its syntax. It quotes no literal.
func (t Table) Unread() []string { return t.result.unread }

// Sources gives the warehouse columns that a column's values come from.
func (t Table) Sources(column string) []lineage.SourceColumn { return t.result.column(column).sources }

// Lineage describes a table that loads the given columns of the result, or all when none are given.
func (t Table) Lineage(columns []string) *lineage.Lineage {
	r := t.result
	made := &lineage.Lineage{Explicit: true, Inputs: r.inputs, StatesFilters: !r.vague}
	if len(columns) == 0 {
		made.Copies = r.open
		for _, c := range r.columns {
			columns = append(columns, c.name)
		}
	}
	loaded := map[lineage.SourceColumn]bool{}
	for _, name := range columns {
		sources := t.Sources(name)
		if len(sources) == 0 && r.vague {
			continue
		}
		made.Columns = append(made.Columns, lineage.ColumnLineage{Name: lineage.Exact(name), Sources: sources})
		for _, source := range usedAs(0, sources) {
			loaded[source] = true
		}
	}
	// A column that is only named bears on the whole table, unless it is there for a better reason.
	for _, row := range r.rows {
		if row.Uses != 0 {
			row.Uses = 0
			loaded[row] = true
		}
	}
	made.Rows = slices.DeleteFunc(slices.Clone(r.rows), func(row lineage.SourceColumn) bool { return loaded[row] })
	return made
}

// onlyM finds what DAX never has: a call into a library, a quoted identifier, or navigation.
var onlyM = regexp.MustCompile(`\w\.[A-Z][a-z]\w*\s*\(|#"|\w\s*\{\s*\[`)

// IsDAX reports whether a table's source is a DAX formula, which reads only the model's other tables.
func (m *Model) IsDAX(source string) bool {
	l := lexer{source: source}
	l.advance()
	first := l.token
	l.advance()
	// A bare name, or a call of one of the model's own functions, is taken as M.
	usesQuery := first.kind == tokenWord && (l.token.kind == tokenEnd || (l.token.text == "(" && m.queries.slots[first.text] != nil))
	return first.text != "let" && !usesQuery && !onlyM.MatchString(source)
}
