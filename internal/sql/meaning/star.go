package meaning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
)

// starValue is a star as an argument, which stands for all its columns together.
func (r *reader) starValue(e *ast.Expr, s *scope) *term {
	inner := *s
	inner.outputs, inner.rows = nil, &relation{}
	r.star(e, &inner)
	inner.rows.columns, inner.rows.open = inner.outputs, append(inner.rows.open, rowsID(inner.rows.facts))
	return inner.rows.whole("*")
}

func (r *reader) star(e *ast.Expr, s *scope) {
	over := &s.all
	if e.Args != nil {
		over = &relation{open: ids(r.exprs(e.Args, s))}
	} else if len(e.Name) > 0 {
		if over = s.source(e.Name[len(e.Name)-1]); over == nil {
			over = &relation{open: []digest{s.reference(e.Name).id}}
		}
	}
	columns, open := slices.Clone(over.columns), slices.Clone(over.open)
	if clauses := e.Star; clauses != nil {
		if clauses.Pattern != "" || clauses.Dynamic || clauses.Each {
			r.fail("its columns are chosen by a pattern")
		}
		s.rows.noteExcluded(open, clauses.Except)
		columns = without(columns, clauses.Except)
		place := func(name string) int {
			i := slices.IndexFunc(columns, func(c column) bool { return strings.EqualFold(c.name, name) })
			if i < 0 {
				i, columns = len(columns), append(columns, over.guess(name))
			}
			return i
		}
		for _, item := range clauses.Replace {
			i := place(item.Alias)
			columns[i].term = r.expr(item.Expr, s)
		}
		for _, rename := range clauses.Rename {
			i := place(rename[0])
			columns[i].name = rename[1]
		}
	}
	s.outputs, s.rows.open = append(s.outputs, columns...), append(s.rows.open, open...)
}

// noteExcluded keeps the names that are left out of columns which are not known.
func (r *relation) noteExcluded(open []digest, names [][]string) {
	if open != nil && len(names) > 0 {
		r.add(filterFact, &term{id: hash(fmt.Sprint(names)), text: fmt.Sprint("* EXCEPT ", names)})
	}
}

func without(columns []column, names [][]string) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool {
		return slices.ContainsFunc(names, func(name []string) bool { return strings.EqualFold(name[len(name)-1], c.name) })
	})
}
