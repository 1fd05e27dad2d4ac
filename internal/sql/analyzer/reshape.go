package analyzer

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// reshape gives the result of PIVOT, UNPIVOT or MATCH_RECOGNIZE.
func (b *binder) reshape(f *ast.From, outer *scope) *relation {
	s := b.inputOf(f, outer)
	r := b.newRelation(b.star(&ast.Expr{Kind: ast.Star}, s), s.rows)
	if len(s.relations) > 0 {
		r.alias = s.relations[len(s.relations)-1].alias
	}
	if f.Kind == ast.FromMatch {
		for _, variable := range f.Reshape.Names {
			b.addQualifier(s, variable, r.columns)
		}
	}
	var groups []column
	for _, key := range f.Reshape.Groups {
		groups = b.columns.Append(groups, b.namedValue(key, s))
	}
	use := lineage.UseFilter
	switch f.Kind {
	case ast.FromUnpivot:
		r.columns = b.unpivot(f.Reshape, r.columns, s)
		return r
	case ast.FromPivot:
		use = lineage.UseGroup
		for _, measure := range f.Reshape.Measures {
			r.columns = b.dropNamed(r.columns, measure.Expr)
		}
		r.columns = b.dropNamed(r.columns, f.Reshape.Keys...)
		if !f.Reshape.Grouped {
			groups = r.columns
		}
	}
	mark := len(b.stack)
	b.pushColumns(groups, context{uses: lineage.UseGroup})
	b.groupKeys(b.decideRows(s.rows, mark))
	if f.Reshape.Grouped {
		r.columns = groups
	}
	for _, key := range f.Reshape.Keys {
		b.clause(key, s, use, aliasesLast)
	}
	var measures []column
	for _, item := range f.Reshape.Measures {
		measure := b.value(item.Expr, s)
		measure.name = item.Alias
		measures = b.columns.Append(measures, measure)
	}
	if f.Kind == ast.FromPivot {
		measures = b.pivoted(f.Reshape, measures)
	}
	r.columns = b.appendColumns(r.columns, measures)
	return r
}

func (b *binder) dropNamed(columns []column, exprs ...*ast.Expr) []column {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		if e.Kind == ast.Column {
			columns = b.substitute(columns, e.Name[len(e.Name)-1], nil)
		}
		columns = b.dropNamed(columns, e.Args...)
	}
	return columns
}

func (b *binder) pivoted(r *ast.Reshape, measures []column) []column {
	rest := column{kind: hiddenOpaque}
	for _, measure := range measures {
		rest.sources = b.merge(rest.sources, measure.sources, 0)
	}
	if r.Dynamic {
		rest.kind = opaque
		return b.columns.Copy(rest)
	}
	if measures == nil {
		measures = []column{{}}
	}
	var columns []column
	for _, value := range r.In {
		label := cmp.Or(value.Alias, b.pivotLabel(value.Expr))
		b.spend(len(measures))
		for _, measure := range measures {
			switch {
			case measure.name == "", len(measures) == 1 && b.Dialect.HiveClauses:
				measure.name = label
			case b.Dialect.MeasuresFirst:
				measure.name += "_" + label
			default:
				measure.name = label + "_" + measure.name
			}
			columns = b.columns.Append(columns, measure)
		}
	}
	return b.columns.Append(columns, rest)
}

func (b *binder) pivotLabel(value *ast.Expr) string {
	switch {
	case value.Kind == ast.Text && b.Dialect.QuotedPivotNames:
		return "'" + value.Text + "'"
	case value.Kind == ast.Integer && b.Dialect.MeasuresFirst:
		return "_" + value.Text
	case value.Kind == ast.Column:
		return value.Name[len(value.Name)-1]
	case value.Args == nil:
		return b.Dialect.Case.Quoted(value.Text)
	}
	return strings.Join(lists.Map(lists.Present(value.Args...), b.pivotLabel), "_")
}

func (b *binder) unpivot(r *ast.Reshape, input []column, s *scope) []column {
	values := b.columns.Make(len(r.Names))
	label := column{name: r.Label}
	for _, item := range r.In {
		parts := []*ast.Expr{item.Expr}
		if item.Expr.Kind == ast.Row {
			parts = item.Expr.Args
		}
		for i, part := range parts {
			value := b.value(part, s)
			label.sources = b.merge(label.sources, value.sources, sameValue)
			if i < len(values) {
				values[i].sources = b.merge(values[i].sources, value.sources, 0)
			}
			if part.Kind != ast.Star {
				continue
			}
			for _, covered := range b.star(part, s) {
				if covered.kind == listed {
					input = b.substitute(input, covered.name, nil)
				}
			}
		}
		input = b.dropNamed(input, parts...)
	}
	for i, name := range r.Names {
		values[i].name = name
	}
	// Each column gives a row, unless it is null.
	b.readForRows(s.rows, label.sources, lineage.UseFilter)
	if b.Dialect.MeasuresFirst {
		return b.columns.Append(b.appendColumns(input, values), label)
	}
	return b.appendColumns(b.columns.Append(input, label), values)
}
