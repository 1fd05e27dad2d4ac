package parser

import (
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

func objectNamed(kind catalog.Kind, name []string) catalog.Object {
	if len(name) == 0 {
		return catalog.Object{Kind: kind, Name: "?"}
	}
	o := catalog.Object{Kind: kind, Name: name[len(name)-1]}
	if len(name) > 1 {
		o.Schema = slices.Clone(name[:len(name)-1])
	}
	return o
}

func altering(change ast.Change) *ast.Alter { return &ast.Alter{Changes: []ast.Change{change}} }

// bareName reads the name of an object, and gives its last part.
func (p *parser) bareName() string { return objectNamed("", p.table().Name).Name }

// making is the change that makes an object, on a table if it has a name.
func making(table ast.Table, o catalog.Object) ast.Change {
	return ast.Change{Kind: lineage.ChangeObjects, Table: table, Objects: []catalog.Object{o}}
}

// dropping is the change that drops the objects which a pattern picks.
func dropping(table ast.Table, pattern catalog.Object) ast.Change {
	return ast.Change{Kind: lineage.ChangeObjects, Table: table, Drops: []catalog.Object{pattern}}
}

// withKey marks a change that makes a key of plain columns.
func withKey(c ast.Change) ast.Change {
	if o := c.Objects[0]; o.Kind.IsUnique() && o.Kind != catalog.Exclusion && !o.Partial && o.Key != nil {
		c.Kind = lineage.ChangeAddKey
	}
	return c
}

func (p *parser) index(kind catalog.Kind) ast.Node {
	p.skipPast("index")
	p.accept("concurrently")
	conditional, o := p.acceptAll("if", "not", "exists"), catalog.Object{Kind: kind}
	if !p.at("on") {
		o.Name = p.bareName()
	}
	p.skipPast("on")
	p.acceptAny("only", "table")
	table, start := p.table(), p.i
	p.skipTo("(")
	if table.Name == nil || !p.at("(") {
		return nil
	}
	p.elements(&o)
	p.indexOptions(&o)
	o.Definition = p.source(start)
	change := withKey(making(table, o))
	change.Conditional = conditional
	return altering(change)
}

// statistics reads CREATE STATISTICS name ON columns FROM table.
func (p *parser) statistics() ast.Node {
	p.acceptAll("if", "not", "exists")
	o := catalog.Object{Kind: catalog.Statistics}
	if !p.at("on") && !p.at("(") {
		o.Name = p.bareName()
	}
	for more := p.acceptAhead("on"); more; more = p.accept(",") {
		p.element(&o, ",", "from")
	}
	if !p.accept("from") {
		return nil
	}
	if table := p.table(); table.Name != nil {
		return altering(making(table, o))
	}
	return nil
}

func (p *parser) sequence(creates bool) ast.Node {
	conditional := p.acceptAll("if", "not", "exists") || p.acceptAll("if", "exists")
	o := objectNamed(catalog.Sequence, p.table().Name)
	if renamed := p.renameObject(ast.Table{}, o); renamed != nil {
		return renamed
	}
	change := making(ast.Table{}, o)
	change.Conditional = conditional && creates
	p.skipTo("owned")
	switch {
	case p.acceptAll("owned", "by", "none"):
	case p.acceptAll("owned", "by"):
		if column := p.dottedName(); len(column) > 1 {
			change.Table.Name = column[:len(column)-1]
			change.Objects[0].Schema, change.Objects[0].Column = nil, column[len(column)-1]
		}
	case !creates:
		return nil
	}
	return altering(change)
}

// defining adds to a function, procedure or task the change that puts it in the catalog.
func defining(r *ast.Routine) *ast.Routine {
	o := objectNamed(r.Kind, r.Name)
	o.Signature = "(" + r.Signature + ")"
	r.Changes = []ast.Change{making(ast.Table{}, o)}
	return r
}

// objectKinds are the objects that DROP and ALTER name by themselves, by the word before their name.
var objectKinds = map[string]catalog.Kind{
	"index": catalog.Index, "statistics": catalog.Statistics, "sequence": catalog.Sequence, "trigger": catalog.Trigger, "rule": catalog.Rule,
	"policy": catalog.Policy, "function": catalog.Function, "procedure": catalog.Function, "routine": catalog.Function, "macro": catalog.Function,
	"task": catalog.Task, "pipe": catalog.Task, "alert": catalog.Task,
	"publication": catalog.Publication, "share": catalog.Publication, "datashare": catalog.Publication,
}

// objectWord reads the words that name such a kind. It fails at a word that is no kind of object at all.
func (p *parser) objectWord() (catalog.Kind, bool) {
	if p.previous() == "event" {
		return "", false
	}
	if p.atPair("table", "function") {
		p.next()
	}
	if !p.acceptAll("row", "access") && p.peek(1).Text == "policy" {
		p.acceptAny("masking", "rls")
	}
	kind, ok := objectKinds[p.tok.Text]
	if ok {
		p.next()
	} else {
		p.expectObjectKind()
	}
	return kind, ok
}

// objectPattern reads the name of an object, with a routine's arguments, and the table that it is on.
func (p *parser) objectPattern(kind catalog.Kind) (pattern catalog.Object, table ast.Table) {
	pattern = objectNamed(kind, p.table().Name)
	if p.at("(") {
		pattern.Signature = p.signature()
	}
	if p.accept("on") {
		p.accept("table")
		pattern.Schema, table = nil, p.table()
		if table.Name == nil {
			pattern.Name = "?"
		}
	}
	return pattern, table
}

// signature reads a list of argument types, spelled as defining spells them.
func (p *parser) signature() string {
	var r ast.Routine
	if p.dialect.PLpgSQL {
		p.parameters(&r)
	} else {
		for p.next(); p.tok.IsName(); p.acceptAhead(",") {
			r.Signature += typeFamily(p.tok.Text) + ","
		}
		p.expect(")")
	}
	return "(" + r.Signature + ")"
}

// dropObjects reads DROP of objects other than tables, from their names on.
func (p *parser) dropObjects(kind catalog.Kind) ast.Node {
	p.accept("concurrently")
	conditional := p.acceptAll("if", "exists")
	return p.alterEach(func() ast.Change {
		pattern, table := p.objectPattern(kind)
		change := dropping(table, pattern)
		change.Conditional, change.Cascade = conditional, p.tokens[p.end-1].Text == "cascade"
		return change
	})
}

// renameObject reads RENAME TO or SET SCHEMA, and gives nil for anything else.
func (p *parser) renameObject(table ast.Table, pattern catalog.Object) ast.Node {
	change := dropping(table, pattern)
	change.Kind = lineage.ChangeRenameObject
	switch {
	case p.acceptAll("rename", "to"):
		change.NewName = p.bareName()
	case p.acceptAll("set", "schema"):
		change.To.Name = []string{p.name()}
	default:
		return nil
	}
	return altering(change)
}

// importedDatabase reads the end of CREATE DATABASE, for one that arrives through a share.
func (p *parser) importedDatabase(database []string) ast.Node {
	p.skipPast("from", "using")
	if len(database) != 1 || !p.acceptAny("share", "datashare", "listing") {
		return nil
	}
	return altering(making(ast.Table{}, catalog.Object{Kind: catalog.Imported, Name: database[0]}))
}
