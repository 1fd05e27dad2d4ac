package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// routine is the one being defined.
type routine struct {
	name            Name
	kind, signature string
	on              *ast.Table
}

func (b *binder) body(r *ast.Routine, pos int32) {
	variables, types := b.variables, b.types
	defer func() { b.variables, b.types = variables, types }()
	b.variables, b.types = map[string]bool{}, nil
	b.declare(r.Parameters)
	b.noteTypes(r.Types)
	if r.Name == nil {
		b.script(r.Body)
		return
	}
	// A body that is only being defined leaves no trace on what follows it.
	outer, session, tables, open := b.routine, b.Session, b.overlay, b.transaction
	b.routine = routine{slices.Clone(session.Qualify(r.Name)), r.Kind, r.Signature, r.On}
	b.overlay, b.transaction = &overlay{parent: tables}, transaction{}
	if r.On == nil {
		b.Session = b.home(r.Name)
	}
	// A dump is read with an empty path, and its functions run with their callers'.
	if r.On == nil && r.SearchPath == nil && slices.Equal(b.Session.SearchPath, []string{""}) {
		b.Session.SearchPath = unknownPath
	} else if r.SearchPath != nil {
		b.Session.SearchPath = slices.Clone(r.SearchPath)
	}
	if b.Dialect.PLpgSQL {
		b.declare([]string{"new", "old", "tg_op", "tg_table_name", "tg_table_schema", "tg_name", "tg_argv", "sqlerrm", "sqlstate"})
	}
	before := len(b.results)
	if b.script(r.Body); len(b.results) == before {
		b.statement(&ast.Statement{Pos: pos, End: pos})
	}
	b.routine, b.Session, b.overlay, b.transaction = outer, session, tables, open
}

// home gives the session in which the body of a view or routine is bound.
func (b *binder) home(written Name) Session {
	session := b.Session
	if n := len(written); n > 1 && b.Dialect.BodiesBindAtHome {
		if session.SearchPath = []string{written[n-2]}; n > 2 {
			session.Database = written[n-3]
		}
	}
	return session
}

func (b *binder) declare(names []string) {
	for _, name := range names {
		if b.variables == nil {
			b.variables = map[string]bool{}
		}
		b.variables[dialect.Lower.Apply(name)] = true
	}
}

func (b *binder) noteTypes(typed []ast.Typed) {
	for _, t := range typed {
		if b.types == nil {
			b.types = map[string][]string{}
		}
		b.types[t.Variable] = t.Type
	}
}

// rowOf gives the table that a type is the row of, or nil. What uses a field of the row fails without that column.
func (b *binder) rowOf(dataType []string) *relation {
	if !b.Dialect.PLpgSQL || dataType == nil || !b.resolve(slices.Clone(dataType)).Known {
		return nil
	}
	return b.readTable(ast.Table{Name: dataType})
}

func (b *binder) guard(g *ast.Guard) {
	s := b.newScope(nil)
	if b.routine.on != nil {
		b.addRelation(s, b.readTable(*b.routine.on))
		if g.PassesRows {
			b.doubt(s.relations[0])
		}
	} else {
		s.pseudo = g.Fields
	}
	b.out.RowFields = slices.Clone(g.Fields)
	for _, e := range g.Exprs {
		b.clause(e, s, lineage.UseFilter, aliasesLast)
	}
}

// isTriggerRow reports whether a name that is no relation's means NEW or OLD.
func (b *binder) isTriggerRow(name string) bool {
	return (b.routine.on != nil || b.routine.name != nil && b.Dialect.PLpgSQL) && (sameSpelling(name, "new") || sameSpelling(name, "old"))
}

// rowField pushes a field of NEW or OLD where their table is known, and otherwise lists it.
func (b *binder) rowField(field string, e *ast.Expr, c context) {
	switch on := b.routine.on; {
	case on == nil:
		if b.spend(len(b.out.RowFields)); !slices.Contains(b.out.RowFields, field) {
			b.out.RowFields = append(b.out.RowFields, field)
		}
	case field == "*":
		b.pushColumns(b.readTable(*on).columns, c)
	default:
		b.qualified(b.readTable(*on), field, e, c)
	}
}
