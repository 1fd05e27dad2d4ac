package parser

import (
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// withRowTest gives a trigger or policy its first statement, and the change that puts it in the catalog as the given object.
func (p *parser) withRowTest(r *ast.Routine, o catalog.Object, test *ast.RowTest, pos int32) *ast.Routine {
	if r.On != nil && r.On.Name == nil {
		r.On, test = nil, &ast.RowTest{}
	}
	name, table := objectNamed(o.Kind, r.Name), ast.Table{}
	o.Name, o.Signature = name.Name, r.Signature
	if r.On != nil {
		table = *r.On
	} else {
		o.Schema = name.Schema
	}
	r.Changes = []ast.Change{making(table, o)}
	r.Body = append([]ast.Statement{{Pos: pos, End: p.pos(), Node: test}}, r.Body...)
	return r
}

func (p *parser) columnRefs(names []string) []*ast.Expr {
	var refs []*ast.Expr
	for _, name := range names {
		ref := p.columnRef(p.names.Copy(name))
		ref.Quoted = true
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
	pos, altered := p.pos(), p.previous() == "alter"
	if !p.acceptAhead("policy") {
		return nil
	}
	p.acceptAll("if", "exists")
	r, test := p.routineName(catalog.Policy), &ast.RowTest{}
	o := catalog.Object{Kind: catalog.Policy, Events: catalog.OnSelect | catalog.OnInsert | catalog.OnUpdate | catalog.OnDelete}
	switch {
	case p.accept("on"):
		if p.peek(1).IsName() && p.dialect.HiveClauses && !p.accept("table") {
			// It finds its columns by their tags, which may be on any table there.
			p.next()
			table := p.relation()
			table.Name = append(table.Name, p.hole())
			return &ast.Mentions{Tables: []ast.Mention{{Table: table, Columns: []string{p.hole()}}}}
		}
		r.On = new(p.table())
		if renamed := p.renameObject(*r.On, objectNamed(o.Kind, r.Name)); renamed != nil {
			return renamed
		}
		p.skipTo("for", "using", "check")
		if p.accept("for") && events[p.tok.Text] != 0 {
			o.Events = events[p.tok.Text]
		}
	case p.atPair("with", "(") && p.tokens[p.i-2].Text == "policy" && p.tokens[p.i-3].Text == "rls":
		p.next()
		test.Fields = p.nameList()
	case p.acceptAny("as", "with"):
		// A policy has no overloads.
		p.parameters(r)
		r.Signature = ""
	}
	for p.acceptAhead("using", "check", "->") {
		// ALTER leaves the clauses that it does not give.
		if altered && r.On != nil {
			r.Signature += p.previous()
		}
		p.accept("columns")
		test.Exprs = append(test.Exprs, p.expr())
	}
	if test.Exprs == nil {
		return nil
	}
	return p.withRowTest(r, o, test, pos)
}

var events = map[string]catalog.Events{
	"insert": catalog.OnInsert, "update": catalog.OnUpdate, "delete": catalog.OnDelete, "truncate": catalog.OnTruncate, "select": catalog.OnSelect,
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
		masked := []string{""}
		if p.at("(") {
			masked = p.nameList()
		}
		if p.accept("using") {
			columns = p.nameList()
		}
		for _, column := range masked {
			p.addPolicy(name, table, column, columns, pos)
		}
	}
	return nil
}

// addPolicy puts a policy on a table's rows, or with masked on that column, and gives it some columns as its arguments.
func (p *parser) addPolicy(policy []string, table ast.Table, masked string, columns []string, pos int32) {
	o := catalog.Object{Kind: catalog.Policy, Events: catalog.OnSelect}
	if masked != "" {
		o.Kind, o.Column = catalog.Mask, masked
	}
	test := &ast.RowTest{Exprs: append(p.columnRefs(columns), p.callOf(policy))}
	r := p.withRowTest(&ast.Routine{Name: policy, Kind: catalog.Policy, On: &table}, o, test, pos)
	p.attached = append(p.attached, ast.Statement{Pos: pos, End: pos, Node: r})
}

// attachPolicies finds the policies, row filters and masks that are put on a table, wherever they
// stand between the cursor and the table's query.
func (p *parser) attachPolicies(table ast.Table) {
	start, depth, column := p.i, 0, ""
	for !p.done() && !p.at("select") {
		pos, before := p.pos(), p.previous()
		undone := before == "drop" || before == "unset" || p.tokens[max(p.i-2, 0)].Text == "drop"
		masks := p.acceptAll("masking", "policy") || p.dialect.HiveClauses && p.accept("mask")
		if !masks && !p.acceptAll("access", "policy") && !p.acceptAll("row", "filter") &&
			!p.acceptAll("lifecycle", "policy") && !p.acceptAll("metric", "function") {
			switch {
			case p.at("("):
				depth++
			case p.at(")"):
				depth--
			case p.tok.IsName() && depth <= 1 && slices.Contains([]string{"(", ",", "column", "modify", "alter", "add"}, before) && (before != "(" || column == ""):
				column = p.fold(p.tok)
			}
			p.next()
			continue
		}
		if !p.atName() || undone {
			continue
		}
		name := p.dottedName()
		var columns []string
		if p.acceptAll("using", "columns") || p.acceptAny("on", "using") {
			columns = p.namesAmongValues()
		}
		masked := ""
		if masks {
			masked = column
		}
		p.addPolicy(name, table, masked, columns, pos)
	}
	p.resumeAt(start)
}

// namesAmongValues reads a list in parentheses, and gives the entries that are plain names.
func (p *parser) namesAmongValues() []string {
	var names []string
	for more := p.accept("("); more; more = p.acceptAhead(",") {
		if next := p.peek(1).Text; p.atName() && (next == "," || next == ")") {
			names = append(names, p.name())
		}
	}
	return names
}
