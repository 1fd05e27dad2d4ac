package review

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// syntax is what a consumer's SQL holds that its analysis does not record. That of a routine is of its whole body.
type syntax struct {
	naturalJoin, joinUsing bool
	// comparesRows is set for DISTINCT and set operations.
	comparesRows bool
	selects      bool
	// inserts, updates and deletes are set for the branches of a MERGE or an upsert too.
	inserts, updates, deletes, insertsByName bool
	// setOnConflict are the columns that an upsert updates, and leaves out of what it inserts.
	setOnConflict []string
	// usesDefault is set when a value is given as DEFAULT.
	usesDefault bool
	lateBinding bool
	variables   []string
}

// parse gives a tree, which the caller releases.
func (m mention) parse() *parser.Script { return parser.Parse(m.sql(), dialectOf(m.text)) }

func (m mention) command() ast.Command { return parser.Command(m.sql(), dialectOf(m.text)) }

func (m mention) syntax() *syntax {
	return lists.Ensure(&m.syntaxes, [2]string{m.text.Dialect, m.sql()}, func() *syntax {
		script := m.parse()
		defer script.Release()
		return syntaxOf(script.Statements)
	})
}

func syntaxOf(statements []ast.Statement) *syntax {
	s := new(syntax)
	for node := range ast.All(statements) {
		switch n := node.(type) {
		case *ast.Expr:
			s.usesDefault = s.usesDefault || n.Kind == ast.Literal && n.Text == "default"
		case *ast.From:
			s.naturalJoin, s.joinUsing = s.naturalJoin || n.Natural, s.joinUsing || n.Using != nil
		case *ast.Select:
			s.selects, s.comparesRows = true, s.comparesRows || n.Distinct || n.DistinctOn != nil
		case *ast.Query:
			s.comparesRows = s.comparesRows || len(n.Branches) > 1
		case *ast.Modify:
			s.joinUsing = s.joinUsing || n.Using != nil
			s.addConflict(n)
		case *ast.Action:
			inserts := n.Verb == ast.Insert || n.Verb == ast.Overwrite
			s.inserts, s.insertsByName = s.inserts || inserts, s.insertsByName || inserts && n.ByName
			s.updates, s.deletes = s.updates || n.Verb == ast.Update, s.deletes || n.Verb == ast.Delete && !n.Skips
		case *ast.Create:
			s.lateBinding = s.lateBinding || n.LateBinding
		case *ast.Routine:
			s.variables = append(s.variables, n.Parameters...)
		case *ast.Statement:
			if n.Declares {
				s.variables = append(s.variables, slices.Concat(n.Into...)...)
			}
		}
	}
	return s
}

func (s *syntax) addConflict(write *ast.Modify) {
	if write.Conflict == nil {
		return
	}
	for _, assignment := range write.Conflict.Set {
		s.updates = true
		for _, column := range assignment.Columns {
			name := column[len(column)-1]
			if slices.ContainsFunc(write.Actions, func(a ast.Action) bool { return a.Columns != nil && !lineage.ContainsName(a.Columns, name) }) {
				s.setOnConflict = append(s.setOnConflict, name)
			}
		}
	}
}

// aliases are a column's name and those that a statement gives it.
type aliases []string

// aliasesOf follows a column into the outputs whose expressions carry it.
func aliasesOf(column string, statements []ast.Statement, carries func(aliases, any) bool) aliases {
	names := aliases{column}
	for known := 0; known < len(names); {
		known = len(names)
		for node := range ast.All(statements) {
			var made []string
			if item, ok := node.(*ast.Item); ok && item.Alias != "" && carries(names, item.Expr) {
				made = []string{item.Alias}
			} else if s, ok := node.(*ast.Statement); ok && s.Into != nil && carries(names, s) {
				made = slices.Concat(s.Into...)
			}
			names = append(names, slices.DeleteFunc(made, func(name string) bool { return lineage.ContainsName(names, name) })...)
		}
	}
	return names
}

func (a aliases) is(node any) bool {
	e, _ := node.(*ast.Expr)
	return e != nil && e.Kind == ast.Column && lineage.ContainsName(a, e.Name[len(e.Name)-1])
}

func (a aliases) within(tree any) bool {
	return anyExpr(tree, func(e *ast.Expr) bool { return a.is(e) })
}

// anyExpr reports whether some expression in a tree passes a test.
func anyExpr(tree any, test func(*ast.Expr) bool) bool {
	for node := range ast.All(tree) {
		if e, ok := node.(*ast.Expr); ok && test(e) {
			return true
		}
	}
	return false
}

// operand reports whether an expression is one of the names, or is made from one by operators alone.
func (a aliases) operand(e *ast.Expr) bool {
	return a.is(e) || e != nil && e.Kind == ast.Operator && slices.ContainsFunc(e.Args, a.operand)
}
