package parser

import (
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// guarded gives a trigger or policy its first statement.
func (p *parser) guarded(r *ast.Routine, guard *ast.Guard, pos int32) *ast.Routine {
	if r.On != nil && r.On.Name == nil {
		r.On, guard = nil, &ast.Guard{}
	}
	r.Body = append([]ast.Statement{{Pos: pos, End: p.pos(), Node: guard}}, r.Body...)
	return r
}

func (p *parser) columnRefs(names []string) []*ast.Expr {
	var refs []*ast.Expr
	for _, name := range names {
		ref := p.node(ast.Column, "")
		ref.Name, ref.Quoted = p.names.Copy(name), true
		refs = append(refs, ref)
	}
	return refs
}

func (p *parser) callOf(name []string) *ast.Expr {
	call := p.node(ast.Call, "")
	call.Name = name
	return call
}

// policy reads CREATE or ALTER of a policy. One that names a table tests its rows. Another takes parameters, and
// may look up other tables.
func (p *parser) policy() ast.Node {
	pos, altered := p.pos(), p.tokens[p.i-1].Text == "alter"
	if p.skipTo("policy"); !p.accept("policy") {
		return nil
	}
	p.acceptAll("if", "exists")
	r, guard := p.routineName(ast.Policy), &ast.Guard{}
	switch {
	case p.accept("on"):
		if p.peek(1).IsName() && p.dialect.HiveClauses && !p.accept("table") {
			return nil // it finds its columns by their tags
		}
		r.On = new(p.table())
	case p.atPair("with", "(") && p.tokens[p.i-2].Text == "policy" && p.tokens[p.i-3].Text == "rls":
		p.next()
		guard.Fields = p.nameList()
	case p.acceptAny("as", "with"):
		p.parameters(r)
	}
	for p.skipTo("using", "check", "->"); p.acceptAny("using", "check", "->"); p.skipTo("using", "check", "->") {
		// ALTER leaves the clauses that it does not give.
		if altered && r.On != nil {
			r.Signature += p.tokens[p.i-1].Text
		}
		p.accept("columns")
		guard.Exprs = append(guard.Exprs, p.expr())
	}
	if guard.Exprs == nil {
		return nil
	}
	return p.guarded(r, guard, pos)
}

// attachPolicy reads Redshift's ATTACH RLS POLICY and ATTACH MASKING POLICY.
func (p *parser) attachPolicy() ast.Node {
	defer p.skipRest()
	if p.peek(2).Text != "policy" {
		return nil
	}
	p.seek(p.i + 3)
	name := p.table().Name
	p.expect("on")
	for more := name != nil; more; more = p.accept(",") {
		pos := p.pos()
		p.accept("table")
		table := p.table()
		var columns []string
		if p.skipGroup(); p.accept("using") {
			columns = p.nameList()
		}
		p.attach(name, table, columns, pos)
	}
	return nil
}

func (p *parser) attach(policy []string, table ast.Table, columns []string, pos int32) {
	guard := &ast.Guard{Exprs: append(p.columnRefs(columns), p.callOf(policy))}
	r := p.guarded(&ast.Routine{Name: policy, Kind: ast.Policy, On: &table}, guard, pos)
	p.attached = append(p.attached, ast.Statement{Pos: pos, End: pos, Node: r})
}

// attachPolicies finds the policies, row filters and masks that are given columns of a table, wherever they
// stand between the cursor and the table's query.
func (p *parser) attachPolicies(table ast.Table) {
	start := p.i
	for !p.done() && !p.at("select") {
		pos := p.pos()
		if !p.acceptAll("access", "policy") && !p.acceptAll("masking", "policy") && !p.acceptAll("row", "filter") &&
			!p.acceptAll("lifecycle", "policy") && !p.acceptAll("metric", "function") && (!p.dialect.HiveClauses || !p.accept("mask")) {
			p.next()
			continue
		}
		if !p.atName() || p.tokens[p.i-3].Text == "drop" || p.tokens[max(p.i-4, 0)].Text == "drop" {
			continue
		}
		name := p.dottedName()
		if p.acceptAll("using", "columns") || p.acceptAny("on", "using") {
			p.attach(name, table, p.namesAmongValues(), pos)
		}
	}
	if !p.failed {
		p.seek(start)
	}
}

// namesAmongValues reads a list in parentheses, and gives the entries that are plain names.
func (p *parser) namesAmongValues() []string {
	var names []string
	for more := p.accept("("); more; more = p.accept(",") {
		if next := p.peek(1).Text; p.atName() && (next == "," || next == ")") {
			names = append(names, p.name())
		}
		p.skipTo(",")
	}
	return names
}

// trigger reads CREATE TRIGGER, from its name on.
func (p *parser) trigger() ast.Node {
	pos := p.pos()
	r, guard := p.routineName(ast.Trigger), &ast.Guard{}
	if p.skipTo("of", "on"); p.at("of") && p.tokens[p.i-1].Text == "instead" {
		p.next()
		p.skipTo("of", "on")
	}
	for p.acceptAny("of", ",") {
		guard.Exprs = append(guard.Exprs, p.columnRefs([]string{p.name()})...)
	}
	p.skipTo("on")
	p.expect("on")
	r.On = new(p.table())
	for !p.done() {
		switch {
		case p.acceptAll("new", "table"), p.acceptAll("old", "table"):
			guard.PassesRows = true
			p.alias()
		case p.accept("when"):
			guard.Exprs = append(guard.Exprs, p.expr())
		case p.acceptAll("execute", "function"), p.acceptAll("execute", "procedure"):
			guard.Exprs = append(guard.Exprs, p.callOf(p.table().Name))
			p.skipRest()
		case p.at("begin"), p.at("call"), p.at("set"), p.atModify() && p.peek(1).Kind == lexer.Word && p.peek(1).Text != "as":
			r.Body = p.inlineBody()
		default:
			p.skip()
		}
	}
	return p.guarded(r, guard, pos)
}

// rule reads CREATE RULE, from its name on.
func (p *parser) rule() ast.Node {
	pos := p.pos()
	r, guard := p.routineName(ast.Trigger), &ast.Guard{}
	p.skipTo("to")
	p.expect("to")
	if r.On = new(p.table()); p.accept("where") {
		guard.Exprs = p.exprLists.Copy(p.expr())
	}
	p.expect("do")
	p.acceptAny("also", "instead")
	switch {
	case p.accept("nothing"):
	case p.at("(") && p.tokens[p.end-1].Text == ")":
		p.next()
		p.end--
		r.Body = p.inlineBody()
		p.end++
		p.skipRest()
	default:
		r.Body = p.inlineBody()
	}
	return p.guarded(r, guard, pos)
}
