package parser

import (
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func load(target ast.Table, columns []string) *ast.Modify {
	return &ast.Modify{Actions: []ast.Action{{Target: target, Columns: columns}}}
}

// copyStatement reads COPY in both directions.
func (p *parser) copyStatement() ast.Node {
	p.next()
	switch {
	case p.accept("into"):
		return p.copyInto()
	case p.atPair("files", "into"):
		p.skipRest()
		return nil
	case p.atPair("from", "database"):
		p.note(ast.Unsupported, "a copy of a whole database is not resolved")
		p.skipRest()
		return nil
	case p.accept("("):
		q := p.enclosedQuery()
		p.expect("to")
		p.skipRest()
		return &ast.Export{Query: q}
	}
	p.accept("binary")
	table := p.table()
	var columns []string
	if p.at("(") {
		columns = p.nameList()
	}
	if p.accept("from") {
		m := load(table, columns)
		if p.skipTo("where"); p.accept("where") {
			m.Actions[0].Replace = p.expr()
		}
		p.skipRest()
		return m
	}
	p.expect("to")
	p.skipRest()
	q := p.selectAll(p.fromTable(table))
	if columns != nil {
		q.Select.Items = nil
	}
	for _, name := range columns {
		column := p.node(ast.Column, "")
		column.Name, column.Quoted, column.Pos = []string{name}, true, table.Pos
		q.Select.Items = append(q.Select.Items, ast.Item{Expr: column})
	}
	return &ast.Export{Query: q}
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
			export.Query = p.selectAll(p.fromTable(p.table()))
		}
		if p.skipTo("partition"); p.acceptAll("partition", "by") {
			export.Keys = []*ast.Expr{p.expr()}
		}
		p.skipRest()
		return export
	}
	m := load(p.table(), nil)
	if p.at("(") {
		m.Actions[0].Columns = p.nameList()
	}
	if p.skipTo("from"); p.acceptAll("from", "(") && p.atQuery() {
		m.Source = p.enclosedQuery()
	}
	p.skipRest()
	return m
}

// unload reads Redshift's UNLOAD ('query') and Athena's UNLOAD (query).
func (p *parser) unload() ast.Node {
	p.next()
	p.expect("(")
	defer p.skipRest()
	if p.atQuery() || p.at("(") {
		return &ast.Export{Query: p.enclosedQuery()}
	}
	if p.tok.Kind != lexer.String || !lexer.HoldsStatement(p.value(), p.dialect) {
		p.note(ast.Dynamic, "the query to unload is not known until run time")
		return nil
	}
	body := p.embedded(false)
	for i := range body {
		if q, ok := body[i].Node.(*ast.Query); ok {
			body[i].Node = &ast.Export{Query: q}
		}
	}
	return &ast.Routine{Body: body}
}

// export reads BigQuery's EXPORT DATA and Hive's EXPORT TABLE.
func (p *parser) export() ast.Node {
	p.next()
	switch {
	case p.accept("data"):
		p.skipTo("as")
		p.expect("as")
		return &ast.Export{Query: p.query()}
	case p.at("table") && p.peek(1).Text != "metadata":
		p.next()
		q := p.selectAll(p.fromTable(p.table()))
		p.skipRest()
		return &ast.Export{Query: q}
	case p.at("database"):
		p.note(ast.Unsupported, "an export of a whole database is not resolved")
	}
	p.skipRest()
	return nil
}

// loadData reads the LOAD DATA of BigQuery and Hive.
func (p *parser) loadData() ast.Node {
	defer p.skipRest()
	if !p.acceptAll("load", "data") {
		return nil
	}
	p.skipTo("into", "overwrite")
	overwrite := p.accept("overwrite")
	p.accept("into")
	p.temporary()
	p.accept("table")
	m := load(p.table(), nil)
	if p.at("(") {
		m.Actions[0].Columns = p.nameList()
	}
	if overwrite && !p.at("partition") && !p.at("partitions") && !p.at("overwrite") {
		m.Actions[0].Verb = ast.Overwrite
	}
	return m
}
