package parser

import (
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// publication reads the tables that a publication or share takes in.
func (p *parser) publication() ast.Node {
	p.acceptAll("if", "exists")
	name := p.name()
	if !p.acceptAny("for", "add", "set") {
		return nil
	}
	alter := &ast.Alter{}
	schemas := false
	for more := true; more; more = p.accept(",") {
		change := ast.Change{Kind: lineage.ChangePublish, Publication: name}
		p.accept("all")
		switch {
		case p.acceptAll("tables", "in", "schema"):
			schemas = true
		case p.accept("tables"):
			change.Container = 1
			return &ast.Alter{Changes: []ast.Change{change}}
		case p.dialect.HiveClauses && p.acceptAny("schema", "database"):
			schemas = true
		case p.acceptAny("table", "view"), p.acceptAll("materialized", "view"):
			schemas = false
		case alter.Changes == nil:
			return nil
		}
		p.accept("only")
		if change.Table = p.table(); schemas {
			change.Container = 2
		}
		if p.accept("*"); p.at("(") {
			for _, column := range p.nameList() {
				change.Columns = append(change.Columns, lineage.Column{Name: column})
			}
		}
		alter.Changes = append(alter.Changes, change)
		p.skipTo(",")
	}
	return alter
}

// grant reads GRANT SELECT ON t TO SHARE s. Other grants bear on no lineage.
func (p *parser) grant() ast.Node {
	defer p.skipRest()
	start := p.i
	if p.skipTo("to"); !p.acceptAll("to", "share") && !p.acceptAll("to", "datashare") || !p.tok.IsName() || p.at("with") {
		return nil
	}
	name := p.table().Name
	p.seek(start)
	if p.skipTo("select", "all", "on"); p.at("on") || name == nil {
		return nil
	}
	p.skipTo("on", "for")
	p.next()
	change := ast.Change{Kind: lineage.ChangePublish, Publication: name[len(name)-1]}
	if p.acceptAny("all", "future", "tables") {
		p.skipTo("in")
		p.next()
		change.Container = p.containerParts(p.tok.Text)
		p.next()
	} else if kind, _ := p.objectKind(); kind.Container > 0 {
		return nil
	}
	return p.eachTable(change)
}
