package parser

import "github.com/downwind-data/downwind/internal/sql/ast"

func (p *parser) atReshape() bool {
	return p.atAny("pivot", "unpivot", "match_recognize", "resample") && p.atClause()
}

func (p *parser) reshapeOf(kind ast.FromKind, input ...*ast.From) (*ast.From, *ast.Reshape) {
	f := p.fromNode(kind)
	f.Items, f.Reshape = p.fromLists.Copy(input...), &ast.Reshape{}
	return f, f.Reshape
}

func (p *parser) reshape(input *ast.From) *ast.From {
	word := p.tok.Text
	p.next()
	if p.acceptAny("include", "exclude") {
		p.expect("nulls")
	}
	p.expect("(")
	f, r := p.reshapeOf(ast.FromMatch, input)
	switch word {
	case "pivot":
		f.Kind = ast.FromPivot
		p.pivot(r)
	case "unpivot":
		f.Kind = ast.FromUnpivot
		p.oneOrGroup(func() { r.Names = append(r.Names, p.name()) })
		p.expect("for")
		r.Label = p.name()
		p.expect("in")
		p.expect("(")
		r.In = p.labelledList()
		p.expect(")")
	case "resample":
		p.resample(r)
	default:
		p.matchRecognize(r)
	}
	p.expect(")")
	return f
}

// labelledList reads expressions that may each have a name, or a literal as a label.
func (p *parser) labelledList() []ast.Item {
	var items []ast.Item
	for more := true; more && !p.at(")"); more = p.accept(",") {
		item := ast.Item{Expr: p.expr()}
		if p.at("as") && !p.peek(1).IsName() {
			p.next()
			p.unary()
		} else {
			item.Alias = p.alias()
			if !p.tok.IsName() && p.startsOperand(0) {
				p.unary()
			}
		}
		items = append(items, item)
	}
	return items
}

func (p *parser) pivot(r *ast.Reshape) {
	r.Measures = p.labelledList()
	p.expect("for")
	for p.pivotKey(r); p.atName() && !p.at("default"); {
		p.pivotKey(r)
	}
	if p.acceptAll("default", "on", "null") {
		p.skipGroup()
	}
	p.pivotGroups(r)
}

func (p *parser) pivotGroups(r *ast.Reshape) {
	if p.acceptAll("group", "by") {
		r.Grouped, r.Groups = true, p.exprList()
	}
}

func (p *parser) pivotKey(r *ast.Reshape) {
	r.Keys = append(r.Keys, p.binary(precCompare))
	r.Dynamic = r.Dynamic || len(r.Keys) > 1
	switch {
	case !p.accept("in"):
		r.Dynamic = true
	case !p.at("("):
		r.Dynamic = true
		p.name()
	case p.peek(1).Text == "any":
		r.Dynamic = true
		p.skip()
	case startsQuery(p.peek(1)):
		r.Dynamic = true
		r.Keys = append(r.Keys, p.parenthesis())
	default:
		p.next()
		r.In = p.labelledList()
		p.expect(")")
	}
}

// pivotStatement reads DuckDB's PIVOT t ON .. USING .. and UNPIVOT t ON .. INTO ..
func (p *parser) pivotStatement() *ast.From {
	wider := p.at("pivot") || p.at("pivot_wider")
	p.next()
	f, r := p.reshapeOf(ast.FromUnpivot, p.joins(p.fromLists.Copy(p.fromItem()))...)
	if !wider {
		p.expect("on")
		r.In, r.Label, r.Names = p.labelledList(), "name", []string{"value"}
		if p.acceptAll("into", "name") {
			r.Label, r.Names = p.name(), nil
			for p.acceptAny("value", "values", ",") {
				p.oneOrGroup(func() { r.Names = append(r.Names, p.name()) })
			}
		}
		return f
	}
	f.Kind = ast.FromPivot
	for p.acceptAny("on", ",") {
		p.pivotKey(r)
	}
	if p.accept("using") {
		r.Measures = p.labelledList()
	}
	p.pivotGroups(r)
	return f
}

// resample reads Snowflake's RESAMPLE, which keeps every column and adds rows.
func (p *parser) resample(r *ast.Reshape) {
	for !p.at(")") && !p.done() {
		switch {
		case p.accept("using"), p.acceptAll("partition", "by"):
			r.Keys = append(r.Keys, p.exprList()...)
		case p.accept("metadata_columns"):
			r.Measures = p.labelledList()
		default:
			p.skip()
		}
	}
}

func (p *parser) matchRecognize(r *ast.Reshape) {
	outer := p.inPattern
	p.inPattern, r.Grouped = true, true
	for !p.at(")") && !p.done() {
		switch {
		case p.acceptAll("partition", "by"):
			r.Groups = p.exprList()
		case p.acceptAll("order", "by"):
			r.Keys = append(r.Keys, p.sortKeys()...)
		case p.accept("measures"):
			r.Measures = p.labelledList()
		case p.acceptAll("all", "rows"):
			r.Grouped = false
		case p.accept("pattern"):
			start := p.i
			p.skipGroup()
			for i := start; i < p.i; i++ {
				if p.tokens[i].IsName() {
					r.Names = append(r.Names, p.fold(&p.tokens[i]))
				}
			}
		case p.accept("subset"):
			for more := true; more; more = p.accept(",") {
				r.Names = append(r.Names, p.name())
				p.expect("=")
				p.skipGroup()
			}
		case p.accept("define"):
			for more := true; more; more = p.accept(",") {
				r.Names = append(r.Names, p.name())
				p.expect("as")
				r.Keys = append(r.Keys, p.expr())
			}
		default:
			p.skip()
		}
	}
	p.inPattern = outer
}
