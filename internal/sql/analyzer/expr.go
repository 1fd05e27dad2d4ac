package analyzer

import (
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// context is how the value of an expression is used.
type context struct {
	uses       lineage.Uses
	aggregates Aggregates
	// wantsRow is set in the argument of a function that is usually given a whole row.
	wantsRow bool
}

var asOutput = context{uses: lineage.UseOutput}

// within gives the context of an operand that is used in the inner way.
func (c context) within(inner lineage.Uses) context {
	return context{uses: compose(inner, c.uses), aggregates: c.aggregates}
}

// evaluation is what walking an expression leaves beside its sources.
type evaluation struct {
	// members are the fields of the value just walked, if the statement builds it.
	members []column
	// lastRelation is where the last name was found.
	lastRelation *relation
	sawAggregate bool
	// each holds the columns of a COLUMNS(..) just walked, and only the one to walk in their place.
	each []column
	only *column
}

func (b *binder) walk(e *ast.Expr, s *scope, c context) {
	b.members = nil
	if e == nil {
		return
	}
	b.spend(1)
	mark := len(b.stack)
	switch e.Kind {
	case ast.Literal, ast.Integer, ast.Text:
		if name := e.Variable(); name != "" && (b.assigned.assignments != nil || b.types != nil) {
			b.pushVariable(name, s, c)
		}
		return
	case ast.Column:
		b.reference(e, s, c)
		return
	case ast.Position:
		b.positional(e, s, c)
		return
	case ast.Field, ast.Path:
		b.walk(e.Args[0], s, c)
		b.field(mark, e.Text, e.Kind == ast.Path, c)
		return
	case ast.Index:
		b.walk(e.Args[0], s, c)
		b.intoElements(mark)
		members, keys := b.members, len(b.stack)
		b.walkAll(e.Args[1:], s, c)
		b.markDerived(keys)
		b.members = members
		return
	case ast.Named, ast.Sort:
		b.walk(e.Args[0], s, c)
		return
	case ast.Subquery, ast.TableArgument:
		b.subquery(e, s, c)
		return
	case ast.Star:
		b.starValue(e, s, c)
	case ast.Row:
		b.row(e, s, c)
	case ast.Call:
		b.call(e, s, c)
	case ast.Array:
		b.walkAll(e.Args, s, c)
		if len(e.Args) > 1 {
			b.members = nil
		}
	default:
		if e.Kind != ast.Cast || !b.cast(e, s, c) {
			b.compound(e, s, c)
			b.members = nil
		}
	}
	b.markDerived(mark)
}

func (b *binder) compound(e *ast.Expr, s *scope, c context) {
	c.wantsRow = c.wantsRow && e.Kind == ast.Cast
	switch e.Kind {
	case ast.Case:
		for i, arg := range e.Args {
			if i == 0 || i%2 == 1 && i < len(e.Args)-1 {
				b.walk(arg, s, c.within(lineage.UseCondition))
			} else {
				b.walk(arg, s, c)
			}
		}
	case ast.Lambda:
		inner := b.scopes.New()
		inner.parent, inner.parameters, inner.rows = s, e.Name, s.rows
		b.walkAll(e.Args, inner, c)
	case ast.Exists:
		result := b.innerQuery(e.Query, s)
		if c.uses&lineage.RowUses == 0 {
			mark := len(b.stack)
			b.pushRows(result.rows)
			for i := mark; i < len(b.stack); i++ {
				b.stack[i].uses = compose(lineage.UseCondition, c.uses)
			}
		}
	case ast.Unknown:
		b.unparsed(e.Unparsed, s, c)
	default:
		if c.uses&(lineage.UseJoin|lineage.UseFilter) != 0 && len(e.Args) == 2 && isEquality(e.Text) {
			b.equality(e, s, c)
		} else {
			b.walkAll(e.Args, s, c)
		}
	}
}

func (b *binder) walkAll(exprs []*ast.Expr, s *scope, c context) {
	for _, e := range exprs {
		b.walk(e, s, c)
	}
}

// markDerived records that the sources pushed since mark now make some other value.
func (b *binder) markDerived(mark int) {
	b.spend((len(b.stack) - mark) / 16)
	for i := mark; i < len(b.stack); i++ {
		b.stack[i].flags &^= sameValue | sameName
	}
}

// value gives an expression as a column with no name.
func (b *binder) value(e *ast.Expr, s *scope) column {
	mark, outer := len(b.stack), b.sawAggregate
	b.sawAggregate = false
	b.walk(e, s, asOutput)
	result := column{sources: b.take(mark), members: b.members, aggregate: b.sawAggregate}
	b.sawAggregate = b.sawAggregate || outer
	return result
}

// namedValue is value, with the name that the expression implies.
func (b *binder) namedValue(e *ast.Expr, s *scope) column {
	value := b.value(e, s)
	value.name = b.impliedName(e)
	return value
}

// field narrows the value pushed since mark to one of its fields.
func (b *binder) field(mark int, name string, opaque bool, c context) {
	members := b.members
	b.members = nil
	if name == "?" { // a key that a shape does not keep
		name, members = "", nil
	}
	if b.isHole(name) {
		if members == nil || !b.isArgumentField(mark, name) {
			return
		}
		name = ArgumentField
	}
	if members != nil {
		r := relation{columns: members}
		var found []match
		if member := r.find(name); member != nil {
			found = []match{{member, nil}}
		} else {
			found = b.unlistedMatches([]*relation{&r}, name, true, nil)
		}
		if found != nil {
			b.stack = b.stack[:mark]
			b.pushMatches(found, name, 0, c)
			return
		}
	}
	for i, end := mark, len(b.stack); i < end; i++ {
		s := b.stack[i]
		if s.flags&sameValue == 0 || b.entries[s.id].whole {
			continue
		}
		id := b.fieldOf(s.id, name, opaque)
		b.stack[i].id, b.entries[id].read = id, b.entries[id].read || s.flags&starred == 0
		if row := b.rowOfEntry(s.id); row != nil && name != "" {
			b.qualified(row, name, &ast.Expr{}, c)
		}
	}
}

// intoElements turns the arrays pushed since mark into their elements.
func (b *binder) intoElements(mark int) {
	members := b.members
	b.members = nil
	b.field(mark, "", true, asOutput)
	b.members = members
}

func (b *binder) row(e *ast.Expr, s *scope, c context) {
	if c.uses&lineage.RowUses != 0 {
		b.walkAll(e.Args, s, c)
		b.members = nil
		return
	}
	var members []column
	for _, arg := range e.Args {
		if arg.Kind == ast.Star {
			members = b.appendColumns(members, b.star(arg, s))
		} else {
			members = b.columns.Append(members, b.namedValue(arg, s))
		}
	}
	b.pushColumns(members, c)
	b.members = members
}

func (b *binder) appendColumns(list, more []column) []column {
	b.spend(len(more))
	for _, c := range more {
		list = b.columns.Append(list, c)
	}
	return list
}

// impliedName gives the name of an output that has no alias, or nothing.
func (b *binder) impliedName(e *ast.Expr) string {
	switch e.Kind {
	case ast.Column:
		return e.Name[len(e.Name)-1]
	case ast.Named, ast.Field:
		return e.Text
	case ast.Path:
		return b.Dialect.Case.Unquoted(e.Text)
	case ast.Position:
		return "$" + e.Text
	case ast.Cast:
		return b.impliedName(e.Args[0])
	case ast.Call:
		if b.Dialect.CallsNameOutputs {
			return e.Text
		}
	case ast.Operator:
		if b.Dialect.CallsNameOutputs && e.Text == "at time zone" {
			return "timezone"
		}
	case ast.Subquery:
		if s := e.Query.Select; b.Dialect.CallsNameOutputs && s != nil && len(s.Items) == 1 {
			if s.Items[0].Alias != "" {
				return s.Items[0].Alias
			}
			return b.impliedName(s.Items[0].Expr)
		}
	}
	return ""
}

// innerQuery binds a query within an expression. What decides its rows decides those of the scope too.
func (b *binder) innerQuery(q *ast.Query, s *scope) *relation {
	outer := b.evaluation
	result := b.query(q, s)
	b.evaluation = outer
	b.inherit(s.rows, result.rows)
	return result
}

func (b *binder) subquery(e *ast.Expr, s *scope, c context) {
	result := b.innerQuery(e.Query, s)
	b.pushColumns(result.columns, c)
	b.members, b.lastRelation = result.columns, result
	if len(result.columns) == 1 && result.columns[0].kind == listed && !result.asStruct && e.Kind == ast.Subquery {
		b.members = result.columns[0].members
	}
}

func (b *binder) starValue(e *ast.Expr, s *scope, c context) {
	each := e.Star != nil && e.Star.Each
	if each && b.only != nil {
		b.push(b.only.sources, c, sameName)
		return
	}
	columns := b.star(e, s)
	b.pushColumns(columns, c)
	b.members = columns
	if each {
		b.each, b.members = columns, nil
	}
}

func (b *binder) ref(id int32) ColumnRef {
	return ColumnRef{Table: int(b.entries[id].table), Column: b.entries[id].name}
}

// unparsed pushes what unread text may use: its own tables, and those in scope, may lend it any column.
func (b *binder) unparsed(u *ast.Unparsed, s *scope, c context) *scope {
	own := b.newScope(s)
	for _, table := range u.Tables {
		b.addRelation(own, b.namedRelation(table))
	}
	mark := len(b.stack)
	for _, name := range u.Columns {
		var qualifier *relation
		parts := 0
		for at := own; at != nil && qualifier == nil; at = at.parent {
			for parts = min(len(name)-1, longestTableName); parts > 0 && qualifier == nil; parts-- {
				qualifier = at.relation(name[:parts])
			}
		}
		switch last := name[len(name)-1]; {
		case qualifier != nil && name[parts+1] == "*":
			b.pushColumns(qualifier.columns, c)
		case qualifier != nil:
			b.guessAmong([]*relation{qualifier}, name[parts+1], c)
		case len(name) > 1 && b.isTriggerRow(name[0]):
			b.rowField(name[1], &ast.Expr{}, c)
		case b.locals[name[0]]:
			b.pushVariable(name[0], own, c)
		case last == "*":
			b.pushColumns(b.allColumns(own), c)
		case !b.isVariable(name[0]) && !b.isPseudo(last) && own.relation(name) == nil:
			b.guess(last, own, c)
		}
	}
	for i := mark; i < len(b.stack); i++ {
		b.stack[i].flags &^= certain | sameName | sameValue
		b.entries[b.stack[i].id].read = true
	}
	for at := own; at != nil; at = at.parent {
		for _, r := range at.relations {
			b.markAnyColumn(r)
		}
	}
	b.out.Words = append(b.out.Words, u.Words...)
	return own
}

// markAnyColumn records that any column of the tables that a relation passes on may be used.
func (b *binder) markAnyColumn(r *relation) {
	for _, c := range r.ofKind(future, r.ofKind(unlisted, nil)) {
		b.spend(len(c.sources))
		for _, s := range c.sources {
			b.tables[b.entries[s.id].table].use.AnyColumn = true
		}
	}
}
