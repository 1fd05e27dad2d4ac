package analyzer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// routine is the one being defined.
type routine struct {
	name      Name
	kind      catalog.Kind
	signature string
	on        *ast.Table
}

// block is the state of the body being bound: the names that it declares, and how its text was made.
type block struct {
	declared map[string]bool
	// types gives a variable's type, and aliases the variable that it stands for.
	types   map[string][]string
	aliases map[string]string
	// locals are those with a type that are no parameters, whose values the caller cannot see.
	locals map[string]bool

	// built is set within text that a script builds. The others are as in ast.Routine.
	built, namesFromArguments bool
	textVariable              string
}

func (b *binder) body(r *ast.Routine, pos int32) {
	enclosing := b.block
	defer func() { b.block = enclosing }()
	if r.Built {
		b.moveTo(&b.cursor, pos)
	}
	b.block = block{built: b.built || r.Built, textVariable: r.TextVariable, namesFromArguments: r.NamesFromArguments}
	b.declare(r.Parameters)
	b.declareTypes(r.Types)
	for i, parameter := range r.Types {
		b.declareTypes([]ast.Typed{{Variable: strconv.Itoa(i + 1), Type: parameter.Type}})
	}
	if r.Name == nil {
		b.script(r.Body)
		return
	}
	// A body that is only being defined leaves no trace on what follows it.
	outer, values, restore := b.routine, b.assigned, b.isolate()
	b.routine, b.assigned = routine{slices.Clone(b.Session.Qualify(r.Name)), r.Kind, r.Signature, r.On}, variables{}
	if r.On == nil {
		b.Session = b.bodySession(r.Name)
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
	b.script(r.Body)
	if r.Returns != nil {
		b.statement(&ast.Statement{Pos: pos, End: pos, Control: true, Node: &ast.Evaluate{Row: r.Returns}})
	}
	if len(b.results) == before {
		b.statement(&ast.Statement{Pos: pos, End: pos})
	}
	b.routine, b.assigned = outer, values
	restore()
}

// bodySession gives the session in which the body of a view or routine is bound.
func (b *binder) bodySession(written Name) Session {
	session := b.Session
	if n := len(written); n > 1 && b.Dialect.BodiesBindAtHome {
		session.SearchPath = []string{written[n-2]}
		if n > 2 {
			session.Database = written[n-3]
		}
	}
	return session
}

func (b *binder) declare(names []string) {
	for _, name := range names {
		b.declared = lists.Put(b.declared, lineage.NameKey(name), true)
	}
}

func (b *binder) declareTypes(typed []ast.Typed) {
	for _, t := range typed {
		if b.types == nil {
			b.types, b.aliases, b.locals = map[string][]string{}, map[string]string{}, map[string]bool{}
		}
		if t.IsAlias {
			b.aliases[t.Variable] = t.Type[0]
		} else {
			b.types[t.Variable] = t.Type
		}
	}
}

func (b *binder) rowTest(g *ast.RowTest) {
	s := b.newScope(nil)
	if b.routine.on != nil {
		b.addRelation(s, b.readTable(*b.routine.on))
		if g.PassesRows {
			b.markAnyColumn(s.relations[0])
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
	return (b.routine.on != nil || b.routine.name != nil && b.Dialect.PLpgSQL) && (lineage.SameName(name, "new") || lineage.SameName(name, "old"))
}

// rowField pushes a field of NEW or OLD, or with "*" the whole row.
func (b *binder) rowField(field string, e *ast.Expr, c context) {
	var row *relation
	if on := b.routine.on; on != nil {
		row = b.readTable(*on)
	} else {
		name := Name{" row"}
		row, b.hasOwnReads = b.tableRelation(b.addStandIn(name, triggerRow), name, ""), true
	}
	if field != "*" {
		b.qualified(row, field, e, c)
		return
	}
	b.pushColumns(row.columns, c)
	b.members = row.columns
}

// evaluate binds a script's own expressions.
func (b *binder) evaluate(e *ast.Evaluate) {
	b.declareTypes(e.Types)
	for _, t := range e.Types {
		b.locals[t.Variable] = true
	}
	if row := b.rowOf(e.Row); row != nil {
		b.readColumns(row.columns)
		return
	}
	b.scripted, b.passesRow = true, e.Passed
	if e.Procedure != nil {
		// A procedure may have the name of a built-in function.
		builtin := b.Dialect.IsBuiltin(e.Procedure) && (len(e.Procedure) > 1 && !b.Dialect.PostgresGrammar || strings.Contains(e.Procedure[0], "$"))
		b.addCall(Call{Name: e.Procedure, Procedure: true, Arguments: len(e.Exprs), Builtin: builtin})
	}
	s := b.newScope(nil)
	for _, expr := range e.Exprs {
		if value := b.namedValue(expr, s); expr.Kind == ast.Subquery && len(value.members) > 1 {
			s.outputs.columns = b.appendColumns(s.outputs.columns, value.members)
		} else {
			s.outputs.columns = b.columns.Append(s.outputs.columns, value)
		}
	}
	b.returns(b.newRelation(s.outputs.columns, s.rows))
	if !slices.ContainsFunc(b.tables, func(t boundTable) bool { return t.standIn == ordinary }) {
		b.out.Returns = nil
	}
}
