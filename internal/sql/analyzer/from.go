package analyzer

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func (b *binder) from(list []*ast.From, s *scope) {
	left := len(s.relations)
	for _, f := range list {
		right := len(s.relations)
		if f.Join == ast.Comma && f.Kind != ast.FromFunction && !b.Dialect.ValueTables {
			left = right
		}
		b.fromItem(f, s)
		using := f.Using
		if f.Natural {
			using = b.commonNames(s.relations[left:right], s.relations[right:], f.Pos)
		}
		if using != nil {
			b.using(using, f, s, left, right)
		}
		for _, condition := range f.On {
			b.clause(condition, s, lineage.UseJoin, aliasesLast)
		}
		if f.Join == ast.Semi || f.Join == ast.Anti {
			// The rest of the query sees only one side.
			hidden := s.relations[right:]
			if f.KeepsRight {
				hidden = s.relations[:right]
			}
			for _, r := range hidden {
				r.qualifiedOnly = true
			}
		}
	}
}

func (b *binder) fromItem(f *ast.From, s *scope) {
	var r *relation
	switch f.Kind {
	case ast.FromTable:
		if path := b.arrayPath(f, s); path != nil {
			b.addRelation(s, b.functionRelation(path, s))
			return
		}
		r = b.namedRelation(ast.Table{Name: f.Name, Alias: f.Alias})
	case ast.FromQuery:
		outer := s.parent
		if f.Lateral || b.Dialect.ImplicitLateral {
			outer = s
		}
		r = b.query(f.Query, outer)
	case ast.FromPipe:
		var inner *scope
		r, inner = b.queryScope(f.Query, s.parent)
		for _, named := range inner.relations {
			b.spend(1)
			if named.alias != "" {
				b.addQualifier(s, named.alias, named.columns).element = named.element
			}
		}
	case ast.FromFunction:
		b.addRelation(s, b.functionRelation(f, s))
		return
	case ast.FromGroup:
		if f.Alias == "" {
			b.from(f.Items, s)
			return
		}
		inner := b.inputOf(f, s)
		r = b.newRelation(b.allColumns(inner), inner.rows)
	case ast.FromPivot, ast.FromUnpivot, ast.FromMatch:
		r = b.reshape(f, s)
	case ast.FromUnknown:
		mark := len(b.stack)
		own := b.unparsed(f.Args[0].Unparsed, s, context{uses: lineage.UseJoin})
		sources := b.decideRows(s.rows, mark)
		for _, found := range own.relations {
			found.columns = b.columns.Copy(found.columns...)
			for i := range found.columns {
				found.columns[i].sources = b.merge(nil, found.columns[i].sources, certain)
			}
			b.addRelation(s, found)
		}
		r = b.newRelation(b.columns.Copy(column{kind: hiddenOpaque, sources: sources}), nil)
	default:
		r = b.newRelation(b.columns.Copy(column{kind: opaque}), nil)
	}
	r.alias = cmp.Or(f.Alias, r.alias)
	r.columns = b.renamed(r.columns, f.Columns, f.Pos)
	b.addRelation(s, r)
}

// inputOf gives a scope of its own to the entries inside f.
func (b *binder) inputOf(f *ast.From, s *scope) *scope {
	inner := b.newScope(s.parent)
	b.from(f.Items, inner)
	return inner
}

func (b *binder) namedRelation(table ast.Table) *relation {
	name := table.Name[len(table.Name)-1]
	if len(table.Name) == 1 && len(b.ctes) > 0 {
		if b.Dialect.TablesKeepCase {
			name = b.Dialect.Case.Unquoted(name)
		}
		if cte := b.ctes[name]; cte != nil {
			r := b.newRelation(cte.columns, cte.rows)
			r.alias = cmp.Or(table.Alias, name)
			return r
		}
	}
	if len(table.Name) == 1 && lineage.SameName(name, "dual") {
		return b.newRelation(nil, nil)
	}
	return b.readTable(table)
}

// arrayPath reads FROM t, t.array as an UNNEST.
func (b *binder) arrayPath(f *ast.From, s *scope) *ast.From {
	if !b.Dialect.ImplicitUnnest || len(f.Name) < 2 {
		return nil
	}
	for ; s != nil; s = s.parent {
		r := s.relation(f.Name[:1])
		// A dataset can share its name with one of its tables.
		if r != nil && len(r.name) > 1 && lineage.SameName(r.name[len(r.name)-2], f.Name[0]) && r.find(f.Name[1]) == nil {
			return nil
		}
		if r == nil && len(b.listedMatches(s.relations, f.Name[0], nil)) == 0 {
			continue
		}
		path := &ast.Expr{Kind: ast.Column, Pos: f.Pos, Name: lists.Map(f.Name, b.Dialect.Case.Unquoted)}
		unnest := *f
		unnest.Args = []*ast.Expr{{Kind: ast.Call, Text: "unnest", Args: []*ast.Expr{path}}}
		unnest.Alias = cmp.Or(f.Alias, path.Name[len(path.Name)-1])
		return &unnest
	}
	return nil
}

// commonNames gives the columns of a NATURAL join.
func (b *binder) commonNames(left, right []*relation, pos int32) []string {
	var names []string
	for _, r := range left {
		for _, c := range r.columns {
			if c.kind == listed && r.offers(c.name) && len(b.listedMatches(right, c.name, nil)) > 0 && !lineage.ContainsName(names, c.name) {
				names = append(names, c.name)
			}
		}
	}
	if both := slices.Concat(left, right); slices.ContainsFunc(both, (*relation).isOpen) {
		b.gap(GapUnknownSchema, pos, "a NATURAL join compares columns that are not all known")
		for _, r := range both {
			b.markAnyColumn(r)
		}
	}
	return names
}

// using joins the relations from left up to right with those after them, and merges the named columns.
func (b *binder) using(names []string, f *ast.From, s *scope, left, right int) {
	c := context{uses: lineage.UseJoin}
	side := func(relations []*relation, name string) (value column) {
		mark, only := len(b.stack), b.scopes.New()
		only.relations = relations
		if found := b.listedMatches(relations, name, nil); f.Natural && found != nil {
			b.push(found[0].column.sources, asOutput, 0) // NATURAL names nothing
		} else {
			b.bare(&ast.Expr{Kind: ast.Column, Name: []string{name}, Quoted: true, Pos: f.Pos}, only, asOutput)
		}
		value.sources = b.take(mark)
		b.push(value.sources, c, starred)
		b.decideRows(s.rows, mark)
		return value
	}
	merged := b.newRelation(nil, nil)
	for _, name := range names {
		first, second := side(s.relations[left:right], name), side(s.relations[right:], name)
		b.joinKeys(first.sources, second.sources)
		switch f.Join {
		case ast.Left, ast.Semi, ast.Anti:
		case ast.Right:
			first = second
		default:
			first.sources = b.merge(first.sources, second.sources, 0)
		}
		first.name = name
		merged.columns = b.columns.Append(merged.columns, first)
	}
	if f.Join == ast.Semi || f.Join == ast.Anti {
		return
	}
	// The merged columns come first in a star, and the others keep their order.
	before, joined := b.columnsOf(nil, s.relations[:left]), b.columnsOf(nil, s.relations[left:])
	if s.starCovers > left {
		before, joined = nil, b.allColumns(s)
	} else if s.starCovers > 0 {
		before = b.columnsOf(slices.Clip(s.starColumns), s.relations[s.starCovers:left])
	}
	for _, name := range names {
		joined = b.substitute(joined, name, nil)
	}
	for _, r := range s.relations[left:] {
		if !lineage.ContainsName(r.merged, names[0]) || len(names) > 1 {
			r.merged = append(slices.Clip(r.merged), names...)
		}
	}
	merged.alias = f.UsingAlias
	b.addRelation(s, merged)
	s.starColumns, s.starCovers = b.appendColumns(b.appendColumns(before, merged.columns), joined), len(s.relations)
}
