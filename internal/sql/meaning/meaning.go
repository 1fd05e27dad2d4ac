// Package meaning compares what two queries compute. Layout, comments, case, the order of conditions,
// and the names and nesting of aliases and CTEs make no difference.
//
// It works alike on whole SQL and on logged shapes, in which every removed literal equals every other.
//
// It resolves names itself. The analyzer gives each name the set of stored columns that it may come from, which cannot tell
// the two sides of a self-join apart, or a computed column from its inputs. A comparison needs one expression for each name.
package meaning

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// Query is SQL, and what is known of the tables that it names.
type Query struct {
	// SQL is a SELECT, or a CREATE or INSERT that holds one.
	SQL     string
	Dialect *dialect.Dialect
	Tables  func(written []string) Table
}

// Table is what is known of a table. Its zero value knows nothing.
type Table struct {
	// ID is equal for names of the same table. By default it is the name as written.
	ID      string
	Columns []string
	// Complete is set when Columns is the whole list, in order.
	Complete bool
	// Was maps the new name of each renamed column to its old one, so that following a rename is no change.
	Was map[string]string
	// SQL is a query to read in the table's place, so that logic which moved into it is no change.
	SQL string
}

// Difference is what changed between two queries. It is empty if they mean the same.
type Difference struct {
	// Unknown says why some of the two could not be compared.
	Unknown string
	// Added and Removed name outputs. A removed one that is computed under a new name is in Renamed instead.
	Added, Removed []string
	Renamed        []Edit
	// Reordered is set when the outputs that both have are in another order.
	Reordered bool
	// Columns are the outputs whose expression changed.
	Columns []ColumnEdit
	// Rows is set when a filter or join changed, and so every output may.
	Rows *Edit
	// Grain is set when what one row stands for may have changed.
	Grain *Edit
	// Regrouped is set when that is because of a GROUP BY.
	Regrouped bool
	// Repeats is set when every old row is still there as it was, and some may come more than once.
	Repeats bool
}

// Edit is SQL before and after. It is printed from the tree, and so is not quite as it was written.
type Edit struct{ Before, After string }

type ColumnEdit struct {
	Name string
	Edit
}

func (d Difference) Same() bool {
	return d.Unknown == "" && !d.Reordered && d.Rows == nil && d.Grain == nil &&
		len(d.Added)+len(d.Removed)+len(d.Renamed)+len(d.Columns) == 0
}

// NewNames gives the new name of each output that is renamed.
func (d Difference) NewNames() map[string]string {
	names := map[string]string{}
	for _, rename := range d.Renamed {
		names[rename.Before] = rename.After
	}
	return names
}

func Compare(before, after Query) Difference {
	a, b := read(before, ""), read(after, "")
	if problem := cmp.Or(a.problem, b.problem); problem != "" {
		if slices.Equal(tokens(before), tokens(after)) {
			return Difference{}
		}
		return Difference{Unknown: problem}
	}
	var d Difference
	d.compareColumns(a.result, b.result)
	d.compareRows(a.result.facts, b.result.facts)
	return d
}

// Outputs names the columns of a query's result, and reports whether they are all of them.
func Outputs(q Query) (names []string, complete bool) {
	r := read(q, "")
	if r.problem != "" {
		return nil, false
	}
	names = lists.Map(r.result.columns, func(c column) string { return c.name })
	return names, r.result.open == nil && !slices.Contains(names, "")
}

// Match is a place where columns are paired by position.
type Match struct {
	// Insert is set for an INSERT, and Listed if that has a column list. Otherwise it is a set operation.
	Insert, Listed bool
	// Surplus is the number of columns given less the number wanted. Only known columns count.
	Surplus int
}

// Matches lists the pairings by position in every statement of a text, in an order that depends only on the text.
func Matches(q Query) []Match { return read(q, "").matches }

type reader struct {
	Query
	// repeated is the ID of the table whose rows are taken to repeat.
	repeated string

	result  *relation
	problem string
	matches []Match
	// subqueries spares reading one again, which nested ones would make exponential.
	subqueries map[*ast.Expr]*term
	// inlined holds the tables whose SQL has been read. It has nil for one that is being read.
	inlined map[string]*relation
	// sensitivity is the worst that repeated rows do to any statement.
	sensitivity Sensitivity
}

func read(q Query, repeated string) *reader {
	r := &reader{Query: q, repeated: repeated, subqueries: map[*ast.Expr]*term{}, inlined: map[string]*relation{}}
	results := r.text(q.SQL)
	for _, result := range results {
		r.sensitivity = max(r.sensitivity, result.worst())
	}
	if len(results) != 1 {
		r.fail("it is not one query")
	} else {
		r.result = results[0]
	}
	return r
}

func (r *reader) fail(problem string) { r.problem = cmp.Or(r.problem, problem) }

func (r *reader) text(sql string) []*relation {
	script := parser.Parse(sql, r.Dialect)
	defer script.Release()
	// The next text may be parsed into the same memory.
	defer clear(r.subqueries)
	var results []*relation
	var declarations []string
	for i, s := range script.Statements {
		found := r.statements(script.Statements[i : i+1])
		results = append(results, found...)
		if found != nil {
			continue
		}
		words := tokens(Query{SQL: sql[s.Pos:s.End], Dialect: r.Dialect})
		if len(words) > 0 && slices.Contains(declaringWords, words[0]) {
			declarations = append(declarations, words...)
		}
	}
	if len(results) == 1 {
		results[0].addOptions(strings.Join(declarations, " "))
	}
	return results
}

// declaringWords start the variables, settings and functions that a query beside them may use.
var declaringWords = strings.Fields("declare set let create using")

func (r *reader) statements(statements []ast.Statement) (results []*relation) {
	for _, s := range statements {
		for _, problem := range s.Problems {
			r.fail("it was not parsed: " + problem.Message)
		}
		switch node := s.Node.(type) {
		case *ast.Query:
			results = append(results, r.query(node, nil))
		case *ast.Export:
			results = append(results, r.query(node.Query, nil))
		case *ast.Create:
			if node.Query != nil {
				names := lists.Map(node.Columns, func(c lineage.Column) string { return c.Name })
				results = append(results, r.query(node.Query, nil).renamed(names))
			}
		case *ast.Modify:
			results = append(results, r.modify(node, nil))
		case *ast.Routine:
			results = append(results, r.statements(node.Body)...)
		}
	}
	return results
}

func (r *reader) modify(m *ast.Modify, outer *scope) *relation {
	s := r.with(m.With, outer)
	if m.Source == nil || len(m.Actions) != 1 || m.Conflict != nil {
		r.fail("an UPDATE, DELETE, MERGE or upsert is compared only word by word")
	}
	if m.Source == nil {
		return &relation{sensitivity: Unknown}
	}
	source := r.query(m.Source, s)
	for _, action := range m.Actions {
		if action.ByName || action.Values != nil || action.Partitions != nil || action.Target.Name == nil {
			continue
		}
		names := action.Columns
		if names == nil {
			names = r.table(action.Target.Name).Columns
		}
		r.matches = append(r.matches, Match{Insert: true, Listed: action.Columns != nil, Surplus: len(source.columns) - len(names)})
		if len(m.Actions) == 1 {
			source = source.renamed(names)
		}
	}
	return source
}

func (r *reader) table(written []string) Table {
	var t Table
	if r.Tables != nil {
		t = r.Tables(written)
	}
	t.ID = cmp.Or(t.ID, strings.Join(written, "."))
	return t
}

func tokens(q Query) []string {
	var texts []string
	for _, t := range lexer.Run(q.SQL, q.Dialect).Tokens {
		if t.Kind != lexer.EOF && t.Text != ";" {
			texts = append(texts, cmp.Or(t.Text, q.SQL[t.Start:t.End]))
		}
	}
	return texts
}
