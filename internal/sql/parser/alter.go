package parser

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// containerParts gives the length of the full name of a SCHEMA or DATABASE. In Spark they are one thing.
func (p *parser) containerParts(kind string) int {
	if kind == "catalog" || kind == "database" && !p.dialect.DatabaseIsSchema {
		return 1
	}
	return 2
}

// objectKind reads the kind of object after ALTER or DROP. It reports false for one that bears on no lineage.
func (p *parser) objectKind() (change ast.Change, ok bool) {
	for ; objectModifiers[p.tok.Text] || p.atAny("materialized", "temporary", "temp"); p.next() {
		change.Materialized = change.Materialized || p.at("materialized") || p.at("dynamic")
	}
	switch kind := p.tok.Text; kind {
	case "table", "view":
		change.View = kind == "view" || change.Materialized
		if p.atPair("table", "function") && p.peek(2).IsName() && p.dialect.DashedNames {
			return change, false
		}
	case "schema", "database", "catalog":
		change.Container = p.containerParts(kind)
	default:
		return change, false
	}
	p.next()
	change.Conditional = p.acceptAll("if", "exists") || p.acceptAll("if", "not", "exists")
	return change, true
}

// drop reads DROP or UNDROP.
func (p *parser) drop(kind lineage.ChangeKind) ast.Node {
	defer p.skipRest()
	if change, ok := p.objectKind(); ok {
		change.Kind = kind
		return p.eachTable(change)
	}
	if object, known := p.objectWord(); known && kind == lineage.ChangeDrop {
		return p.dropObjects(object)
	}
	return nil
}

func (p *parser) truncate() ast.Node {
	defer p.skipRest()
	_ = p.accept("table") || p.acceptAll("materialized", "view")
	alter := p.eachTable(ast.Change{Kind: lineage.ChangeTruncate, Conditional: p.acceptAll("if", "exists")})
	if p.accept("partition") {
		m := &ast.Modify{Verb: ast.Delete, Target: alter.Changes[0].Table}
		if p.at("(") {
			m.Where = p.parenthesis()
		}
		return m
	}
	return alter
}

func (p *parser) eachTable(change ast.Change) *ast.Alter {
	change.Cascade = p.tokens[p.end-1].Text == "cascade"
	return p.alterEach(func() ast.Change {
		change.Table = p.onlyTable()
		return change
	})
}

// alterEach reads a list in which each entry makes one change.
func (p *parser) alterEach(entry func() ast.Change) *ast.Alter {
	return &ast.Alter{Changes: commaList(p, nil, entry)}
}

// onlyTable reads [ONLY] name [*].
func (p *parser) onlyTable() ast.Table {
	p.accept("only")
	defer p.accept("*")
	return p.table()
}

func (p *parser) renameTables() ast.Node {
	p.accept("table")
	return p.alterEach(func() ast.Change {
		from := p.table()
		p.expect("to")
		return ast.Change{Kind: lineage.ChangeRename, Table: from, To: p.table()}
	})
}

func (p *parser) alter() ast.Node {
	defer p.skipRest()
	if setting := p.defaultPath(); setting != nil {
		return setting
	}
	switch {
	case p.accept("publication"), p.acceptAny("share", "datashare"):
		return p.publication()
	case p.at("policy"), p.peek(1).Text == "policy" && (p.at("masking") || p.at("rls")), p.atPair("row", "access"):
		return p.policy()
	case p.accept("task"):
		start := p.i
		p.skipTo("modify")
		if p.atPair("modify", "as") {
			p.seek(start)
			p.acceptAll("if", "exists")
			return defining(p.scheduledRoutine("task"))
		}
		return nil
	case p.accept("sequence"):
		return p.sequence(false)
	}
	base, ok := p.objectKind()
	if !ok {
		if kind, known := p.objectWord(); known && !p.atPair("all", "in") {
			p.acceptAll("if", "exists")
			pattern, table := p.objectPattern(kind)
			return p.renameObject(table, pattern)
		}
	}
	if !ok || p.atPair("all", "in") {
		return nil
	}
	base.Table = p.onlyTable()
	p.tableOption(&ast.From{})
	if base.View && p.accept("as") {
		return &ast.Create{Table: base.Table, View: true, Query: p.query()}
	}
	if p.acceptAll("append", "from") {
		source := p.selectTable(p.table())
		return &ast.Modify{Source: source, Actions: []ast.Action{{Target: base.Table, ByName: true}}}
	}
	p.attachPolicies(base.Table)
	if base.Container == 0 && !alterVerbs[p.tok.Text] && !otherAlterVerbs[p.tok.Text] {
		p.expected("an action")
	}
	alter := &ast.Alter{}
	// Snowflake names an action once, and then lists its columns.
	verb := ""
	for more := true; more && !p.done(); more = p.acceptAhead(",") {
		if change, ok := p.objectAction(base); ok {
			alter.Changes, verb = append(alter.Changes, change), ""
			continue
		}
		if alterVerbs[p.tok.Text] {
			verb = p.tok.Text
			p.next()
		} else if p.dialect.PostgresGrammar && base.Container == 0 && !otherAlterVerbs[p.tok.Text] {
			p.expected("an action")
		}
		verb = p.alterAction(alter, base, verb)
	}
	if alter.Changes == nil {
		return nil
	}
	return alter
}

var alterVerbs = lexer.WordSet(`add drop alter modify change rename swap set unset attach detach inherit replace owner enable disable
	cluster validate replica no force reset`)

// otherAlterVerbs start the actions that change no table's name or columns.
var otherAlterVerbs = lexer.WordSet(`refresh suspend resume recluster compact concatenate touch archive unarchive recover repair exchange
	execute clustered skewed not of convert update compute options depends remove write create sync undrop comment location row
	masking rebuild merge split truncate move check nocheck switch with optimize upgrade expand repack partition auto_increment
	engine auto default owned inherits leave stop start unlink load backfill`)

// objectAction reads an action of ALTER TABLE that makes, drops or renames an object other than a constraint or default.
// It reports false, and reads nothing, at any other.
func (p *parser) objectAction(base ast.Change) (c ast.Change, ok bool) {
	start, table := p.i, base.Table
	switch {
	case base.Container > 0 || table.Name == nil:
		return c, false
	case p.acceptAll("rename", "constraint"):
		c = dropping(table, catalog.Object{Kind: catalog.Constraint, Name: p.name()})
		p.expect("to")
		c.Kind, c.NewName = lineage.ChangeRenameObject, p.name()
	case p.acceptAll("replica", "identity", "default"):
		c = dropping(table, catalog.Object{Kind: catalog.ReplicaIdentity})
	case p.acceptAll("replica", "identity"):
		p.acceptAll("using", "index")
		c = making(table, catalog.Object{Kind: catalog.ReplicaIdentity, Signature: p.name()})
	case p.acceptAll("detach", "partition"):
		c = dropping(p.table(), catalog.Object{Kind: catalog.Partition})
	case p.acceptAll("no", "inherit"):
		c = dropping(table, catalog.Object{Kind: catalog.Partition, Holds: []catalog.Hold{{Table: slices.Clone(p.table().Name)}}})
	case p.acceptAll("drop", "clustering", "key"), p.acceptAll("cluster", "by", "none"):
		c = dropping(table, catalog.Object{Kind: catalog.ClusteringKey})
	case p.acceptAll("drop", "row", "access", "policy"):
		c = dropping(table, catalog.Object{Kind: catalog.Policy, Name: p.bareName()})
	case p.acceptAll("drop", "all", "row"), p.acceptAll("drop", "row", "filter"):
		c = dropping(table, catalog.Object{Kind: catalog.Policy})
	default:
		p.acceptAny("alter", "set")
		p.acceptAny("compound", "interleaved")
		p.acceptAll("diststyle", "key")
		o, ok := p.storageClause()
		if !ok {
			p.seek(start)
			return c, false
		}
		c = making(table, o)
	}
	c.Conditional = base.Conditional
	return c, c.Table.Name != nil
}

// alterAction reads one action of ALTER TABLE. It gives the verb that an entry after a comma would continue.
func (p *parser) alterAction(alter *ast.Alter, c ast.Change, verb string) string {
	switch {
	case verb == "rename" && p.acceptAny("to", "as"), verb == "swap" && p.accept("with"):
		c.Kind, c.To = lineage.ChangeKind(verb), p.table()
		if from := c.Table.Name; len(c.To.Name) == 1 && len(from) > 1 && !p.dialect.RenamesIntoSession {
			c.To.Name = append(from[:len(from)-1:len(from)-1], c.To.Name[0])
		}
	case c.Container > 0, (verb == "add" || verb == "drop") && p.atTableFeature():
		return ""
	case verb == "set" && p.accept("schema") && c.Table.Name != nil:
		c.Kind, c.To = lineage.ChangeRename, ast.Table{Pos: p.pos()}
		c.To.Name = []string{p.name(), c.Table.Name[len(c.Table.Name)-1]}
	case verb == "rename" && !p.at("constraint") && !p.at("partition"):
		p.accept("column")
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, c.Columns = lineage.ChangeRenameColumn, []lineage.Column{{Name: p.columnPath()}}
		p.expect("to")
		c.NewName = p.name()
	case verb == "attach" && p.accept("partition"):
		c.Kind, c.Table, c.To = lineage.ChangeAttach, p.table(), c.Table
	case verb == "inherit":
		c.Kind, c.To = lineage.ChangeAttach, p.table()
	case verb == "add", verb == "replace" && p.at("columns"):
		return p.alterAdd(alter, c)
	case verb == "drop":
		return p.alterDrop(alter, c)
	case verb == "alter", verb == "modify", verb == "change":
		if p.at("(") {
			p.oneOrGroup(func() { p.alterColumn(alter, c, verb); p.skipTo(",") })
		} else {
			p.alterColumn(alter, c, verb)
		}
		// UNSET TAG takes a list, which ends at the next COLUMN.
		if p.acceptAll("unset", "tag") {
			for p.dottedName(); p.at(",") && p.peek(1).Text != "column"; p.dottedName() {
				p.next()
			}
		}
		return verb
	default:
		return ""
	}
	alter.Changes = append(alter.Changes, c)
	return ""
}

func (p *parser) columnPath() string { return strings.Join(p.dottedName(), ".") }

// atTableFeature reports whether what is added or dropped is neither a column nor a constraint.
func (p *parser) atTableFeature() bool {
	next := p.peek(1).Text
	switch p.tok.Text {
	case "partition", "files":
		return true
	case "if":
		return p.peek(2).Text == "partition" || p.peek(3).Text == "partition"
	case "row", "search", "clustering", "data", "storage", "all", "aggregation", "join":
		return next == "access" || next == "filter" || next == "optimization" || next == "key" || next == "metric" ||
			next == "lifecycle" || next == "row" || next == "policy" || next == "deletion"
	case "feature":
		return p.dialect.HiveClauses && p.peek(1).IsName() && !typeNames[next] && next != "string"
	}
	return false
}

func (p *parser) alterAdd(alter *ast.Alter, c ast.Change) string {
	if p.atConstraint() {
		o, index := p.constraint()
		c.Kind, c.Objects = lineage.ChangeObjects, []catalog.Object{o}
		if index != "" {
			c.Drops = []catalog.Object{{Kind: catalog.Index, Name: index}}
		}
		if o.Kind != "" && c.Table.Name != nil {
			alter.Changes = append(alter.Changes, withKey(c))
		}
		return ""
	}
	// A name, a word that is no type and then a type is a mistyped COLUMN.
	if !p.acceptAny("column", "columns") && typeNames[p.peek(2).Text] && p.peek(1).IsName() && !typeOpeners[p.peek(1).Text] {
		p.expected("COLUMN")
	}
	c.Conditional = p.acceptAll("if", "not", "exists") || c.Conditional
	var added ast.Create
	p.oneOrGroup(func() { c.Columns = append(c.Columns, p.column(&added)) })
	c.Kind, c.Computed, c.Objects = lineage.ChangeAddColumn, added.Computed, added.Objects
	alter.Changes = append(alter.Changes, c)
	return "add"
}

func (p *parser) alterDrop(alter *ast.Alter, c ast.Change) string {
	verb := ""
	switch {
	case p.acceptAll("foreign", "key"):
		key := catalog.Object{Kind: catalog.ForeignKey}
		p.acceptAll("if", "exists")
		if p.at("(") {
			p.elements(&key)
		} else {
			key.Name = p.name()
		}
		c.Kind, c.Drops = lineage.ChangeObjects, []catalog.Object{key}
	case p.accept("constraint"):
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, c.Drops = lineage.ChangeDropKey, []catalog.Object{{Kind: catalog.Constraint, Name: p.name()}}
	case p.acceptAll("primary", "key"):
		c.Kind, c.Drops = lineage.ChangeDropKey, []catalog.Object{{Kind: catalog.PrimaryKey}}
	case p.accept("unique"):
		c.Kind = lineage.ChangeDropKey
		if p.at("(") {
			c.Drops = []catalog.Object{{Kind: catalog.UniqueKey, Key: slices.Clone(p.nameList())}}
		}
	default:
		p.acceptAny("column", "columns")
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, verb = lineage.ChangeDropColumn, "drop"
		p.oneOrGroup(func() { c.Columns = append(c.Columns, lineage.Column{Name: p.columnPath()}) })
		if p.tok.IsName() && !p.atAny("cascade", "restrict", "drop") {
			p.expected("the next action")
		}
	}
	c.Cascade = p.accept("cascade")
	alter.Changes = append(alter.Changes, c)
	return verb
}

func (p *parser) alterColumn(alter *ast.Alter, c ast.Change, verb string) {
	if !p.accept("column") && notColumns[p.tok.Text] {
		return
	}
	c.Conditional = p.acceptAll("if", "exists") || c.Conditional
	column := lineage.Column{Name: p.columnPath()}
	if verb == "change" && p.peek(1).IsName() && !columnActions[p.tok.Text] {
		// Hive's CHANGE old new type.
		if name := p.name(); name != column.Name {
			rename := c
			rename.Kind, rename.Columns, rename.NewName = lineage.ChangeRenameColumn, []lineage.Column{column}, name
			alter.Changes = append(alter.Changes, rename)
			column.Name = name
		}
	}
	switch {
	case p.acceptAll("set", "data", "type"), p.acceptAll("set", "type"), p.accept("type"), p.atName() && !columnActions[p.tok.Text]:
		column.Type = p.dataType()
		if p.acceptAll("not", "null") {
			column.Nullable = new(false)
		} else if typeNames[p.tok.Text] || p.at("default") && !typeNames[column.Type] && p.dialect.PostgresGrammar {
			p.expected("the next action")
		}
	case p.acceptAll("set", "not", "null"), p.acceptAll("not", "null"):
		column.Nullable = new(false)
	case p.acceptAll("drop", "not", "null"), p.accept("null"):
		column.Nullable = new(true)
	case p.acceptAll("set", "default"):
		column.HasDefault, c.Objects = true, []catalog.Object{p.columnDefault(column.Name)}
	case p.acceptAll("add", "generated"):
		p.skipPast("identity")
		column.HasDefault, c.Objects = true, []catalog.Object{p.identity(column.Name)}
	case p.acceptAll("set", "expression", "as"):
		generated := catalog.Object{Kind: catalog.Generated, Column: column.Name}
		start := p.i
		p.collectGroup(&generated)
		generated.Definition = p.source(start)
		column.HasDefault, c.Objects = true, []catalog.Object{generated}
	case p.acceptAll("drop", "default"):
		c.Drops = []catalog.Object{{Kind: catalog.Default, Column: column.Name}}
	case p.acceptAll("drop", "identity"):
		c.Drops = []catalog.Object{{Kind: catalog.Sequence, Column: column.Name}}
	case p.acceptAll("drop", "expression"):
		c.Drops = []catalog.Object{{Kind: catalog.Generated, Column: column.Name}}
	case p.acceptAll("unset", "masking", "policy"), p.acceptAll("drop", "mask"):
		c.Kind, c.Drops = lineage.ChangeObjects, []catalog.Object{{Kind: catalog.Mask, Column: column.Name}}
		if c.Table.Name != nil {
			alter.Changes = append(alter.Changes, c)
		}
		return
	case p.done(), p.at("drop") && p.peek(1).Text == "not", p.peek(2).Text == "null" && (p.at("set") || p.at("drop")) && p.peek(1).IsName():
		p.expected("a change to the column")
		return
	default:
		return
	}
	c.Kind, c.Columns = lineage.ChangeAlterColumn, []lineage.Column{column}
	alter.Changes = append(alter.Changes, c)
}

var (
	notColumns    = lexer.WordSet("constraint primary unique foreign distkey diststyle sortkey compound encode")
	typeOpeners   = lexer.WordSet("national long unsigned signed default")
	columnActions = lexer.WordSet("set drop add unset type comment reset restart options encode first after sync")
)
