package parser

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// membership is the change that puts a table into a publication, share or database role, or with leaves takes it out.
func membership(member catalog.Object, leaves bool) ast.Change {
	if leaves {
		return dropping(ast.Table{}, member)
	}
	change := making(ast.Table{}, member)
	if member.Kind == catalog.Publication {
		change.Kind = lineage.ChangePublish
	}
	return change
}

// publication reads the tables that a publication or share takes in or gives up.
func (p *parser) publication() ast.Node {
	p.acceptAll("if", "exists")
	member := catalog.Object{Kind: catalog.Publication, Name: p.name()}
	if renamed := p.renameObject(ast.Table{}, member); renamed != nil {
		return renamed
	}
	verb := p.tok.Text
	if !p.acceptAny("for", "add", "set", "drop", "remove") {
		return nil
	}
	alter, schemas := &ast.Alter{}, false
	for more := true; more; more = p.acceptAhead(",") {
		change := membership(member, verb == "drop" || verb == "remove")
		p.accept("all")
		switch {
		case p.acceptAll("tables", "in", "schema"):
			schemas = true
		case p.accept("tables"):
			change.Container = 1
			return altering(change)
		case p.dialect.HiveClauses && p.acceptAny("schema", "database"):
			schemas = true
		case p.acceptAny("table", "view"), p.acceptAll("materialized", "view"):
			schemas = false
		case alter.Changes == nil:
			return nil
		}
		change.Table = p.onlyTable()
		if change.Table.Name == nil {
			return nil
		}
		if schemas {
			change.Container = 2
		}
		if change.Objects != nil {
			p.publishedColumns(&change)
		}
		alter.Changes = append(alter.Changes, change)
	}
	if verb == "set" && p.dialect.PostgresGrammar {
		alter.Changes = slices.Insert(alter.Changes, 0, dropping(ast.Table{}, member))
	}
	return alter
}

// publishedColumns reads a member's list of columns and its filter of rows.
func (p *parser) publishedColumns(change *ast.Change) {
	member := &change.Objects[0]
	member.Key = slices.Clone(p.optionalNameList())
	for _, column := range member.Key {
		change.Columns = append(change.Columns, lineage.Column{Name: column})
	}
	if p.accept("where") {
		p.collectGroup(member)
	}
}

// grant reads GRANT or REVOKE of reads, or of a database role, to a share or a database role. Other grants bear on no lineage.
func (p *parser) grant() ast.Node {
	defer p.skipRest()
	start, revokes := p.i, p.at("revoke")
	p.skipPast("to", "from")
	grantee := catalog.Object{Kind: catalog.Publication}
	if p.acceptAll("database", "role") {
		grantee.Kind = catalog.Grant
	} else if !p.acceptAny("share", "datashare") || !p.tok.IsName() || p.at("with") {
		return nil
	}
	name := p.table().Name
	p.seek(start + 1)
	if name == nil || p.atPair("grant", "option") {
		return nil
	}
	grantee.Name = name[len(name)-1]
	if grantee.Kind == catalog.Grant {
		grantee.Name = strings.Join(name, ".")
	}
	if p.acceptAll("database", "role") {
		given := catalog.Object{Kind: catalog.SharedRole, Name: strings.Join(p.table().Name, "."), Signature: grantee.Name}
		if grantee.Kind == catalog.Grant {
			given.Kind = catalog.NestedRole
		}
		return altering(membership(given, revokes))
	}
	p.skipTo("select", "all", "on")
	if p.at("on") {
		return nil
	}
	p.skipPast("on", "for")
	change := membership(grantee, revokes)
	if p.acceptAny("all", "future", "tables") {
		p.skipPast("in")
		change.Container = p.containerParts(p.tok.Text)
		p.next()
	} else if kind, _ := p.objectKind(); kind.Container > 0 {
		return nil
	}
	alter := p.eachTable(change)
	alter.Changes = slices.DeleteFunc(alter.Changes, func(c ast.Change) bool { return c.Table.Name == nil })
	return alter
}
