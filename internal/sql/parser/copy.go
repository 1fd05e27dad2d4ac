package parser

import (
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) copyStatement() ast.Node {
	defer p.skipRest()
	switch {
	case p.accept("into"):
		return p.copyInto()
	case p.atPair("files", "into"):
		return nil
	case p.atPair("from", "database"):
		p.note(ast.Unsupported, "a copy of a whole database is not resolved")
		return nil
	case p.accept("("):
		q := p.enclosedQuery()
		p.expect("to")
		return &ast.Export{Query: q}
	}
	p.accept("binary")
	target := p.loadTarget()
	if p.accept("from") {
		if p.acceptAhead("where") {
			target.Replace = p.expr()
		}
		return &ast.Modify{Actions: []ast.Action{target}}
	}
	p.expect("to")
	q := p.selectTable(target.Target)
	if target.Columns != nil {
		q.Select.Items = p.columnItems(target.Columns, target.Target.Pos)
	}
	return &ast.Export{Query: q}
}

// loadTarget reads a table, and the list of its columns if there is one.
func (p *parser) loadTarget() ast.Action {
	return ast.Action{Target: p.relation(), Columns: p.optionalNameList()}
}

// columnItems builds a select list of plain columns.
func (p *parser) columnItems(names []string, pos int32) (items []ast.Item) {
	for _, column := range p.columnRefs(names) {
		column.Pos = pos
		items = append(items, ast.Item{Expr: column})
	}
	return items
}

// copyInto reads the COPY INTO of Snowflake and Databricks.
func (p *parser) copyInto() ast.Node {
	if p.tok.Kind == lexer.Stage || p.tok.Kind == lexer.String || p.tok.Kind == lexer.Parameter {
		p.skipTo("from")
		p.expect("from")
		export := &ast.Export{}
		if p.accept("(") {
			export.Query = p.enclosedQuery()
		} else {
			export.Query = p.selectTable(p.relation())
		}
		p.skipTo("partition")
		if p.acceptAll("partition", "by") {
			export.Keys = []*ast.Expr{p.expr()}
		}
		return export
	}
	m := &ast.Modify{Actions: []ast.Action{p.loadTarget()}}
	p.skipTo("from")
	if p.acceptAll("from", "(") && p.atQuery() {
		m.Source = p.enclosedQuery()
	}
	return m
}

// unload reads Redshift's UNLOAD ('query') and Athena's UNLOAD (query).
func (p *parser) unload() ast.Node {
	p.expect("(")
	defer p.skipRest()
	if p.atQuery() || p.at("(") {
		return &ast.Export{Query: p.enclosedQuery()}
	}
	if p.tok.Kind != lexer.String || !lexer.HoldsStatement(p.value(), p.dialect) {
		p.note(ast.Dynamic, "the query to unload is not known until run time")
		return nil
	}
	inner := p.enterString()
	if inner == nil {
		return nil
	}
	body := inner.script(nil)
	for i := range body {
		if q, ok := body[i].Node.(*ast.Query); ok {
			body[i].Node = &ast.Export{Query: q}
		}
	}
	return &ast.Routine{Body: body}
}

// export reads BigQuery's EXPORT DATA and Hive's EXPORT TABLE.
func (p *parser) export() ast.Node {
	if p.accept("data") {
		p.skipTo("as")
		p.expect("as")
		return &ast.Export{Query: p.query()}
	}
	defer p.skipRest()
	if p.peek(1).Text != "metadata" && p.accept("table") {
		return &ast.Export{Query: p.selectTable(p.relation())}
	}
	if p.at("database") {
		p.note(ast.Unsupported, "an export of a whole database is not resolved")
	}
	return nil
}

// loadData reads the LOAD DATA of BigQuery and Hive.
func (p *parser) loadData() ast.Node {
	defer p.skipRest()
	if !p.accept("data") {
		return nil
	}
	p.skipTo("into", "overwrite")
	overwrite := p.accept("overwrite")
	p.accept("into")
	p.temporary()
	p.accept("table")
	target := p.loadTarget()
	if overwrite && !p.atAny("partition", "partitions", "overwrite") {
		target.Verb = ast.Overwrite
	}
	return &ast.Modify{Actions: []ast.Action{target}}
}
