package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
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
	for ; objectModifiers[p.tok.Text] || p.at("materialized") || p.at("temporary") || p.at("temp"); p.next() {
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

func (p *parser) drop() ast.Node {
	defer p.skipRest()
	undrop := p.at("undrop")
	p.next()
	change, ok := p.objectKind()
	if !ok {
		p.otherObject()
		return nil
	}
	if change.Kind = lineage.ChangeDrop; undrop {
		change.Kind = lineage.ChangeUndrop
	}
	return p.eachTable(change)
}

func (p *parser) truncate() ast.Node {
	defer p.skipRest()
	p.next()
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

// eachTable makes the same change to each table of a list.
func (p *parser) eachTable(change ast.Change) *ast.Alter {
	alter := &ast.Alter{}
	change.Cascade = p.tokens[p.end-1].Text == "cascade"
	for more := true; more; more = p.accept(",") {
		p.accept("only")
		change.Table = p.table()
		p.accept("*")
		alter.Changes = append(alter.Changes, change)
	}
	return alter
}

func (p *parser) renameTables() ast.Node {
	p.next()
	p.accept("table")
	alter := &ast.Alter{}
	for more := true; more; more = p.accept(",") {
		change := ast.Change{Kind: lineage.ChangeRename, Table: p.table()}
		p.expect("to")
		change.To = p.table()
		alter.Changes = append(alter.Changes, change)
	}
	return alter
}

func (p *parser) alter() ast.Node {
	defer p.skipRest()
	p.next()
	switch {
	case p.accept("publication"), p.acceptAny("share", "datashare"):
		return p.publication()
	case p.at("policy"), p.peek(1).Text == "policy" && (p.at("masking") || p.at("rls")), p.atPair("row", "access"):
		return p.policy()
	case p.accept("task"):
		start := p.i
		if p.skipTo("modify"); p.atPair("modify", "as") {
			p.seek(start)
			p.acceptAll("if", "exists")
			return p.scheduled("task")
		}
		return nil
	}
	base, ok := p.objectKind()
	if !ok {
		p.otherObject()
	}
	if !ok || p.atPair("all", "in") {
		return nil
	}
	p.accept("only")
	base.Table = p.table()
	p.accept("*")
	if p.tableOption(&ast.From{}); base.View && p.accept("as") {
		return &ast.Create{Table: base.Table, View: true, Query: p.query()}
	}
	if p.acceptAll("append", "from") {
		source := p.selectAll(p.fromTable(p.table()))
		return &ast.Modify{Source: source, Actions: []ast.Action{{Target: base.Table, ByName: true}}}
	}
	p.attachPolicies(base.Table)
	if base.Container == 0 && !alterVerbs[p.tok.Text] && !otherAlterVerbs[p.tok.Text] {
		p.expected("an action")
	}
	alter := &ast.Alter{}
	// Snowflake names an action once, and then lists its columns.
	verb := ""
	for more := true; more && !p.done(); more = p.accept(",") {
		if alterVerbs[p.tok.Text] {
			verb = p.tok.Text
			p.next()
		} else if p.dialect.PostgresGrammar && base.Container == 0 && !otherAlterVerbs[p.tok.Text] {
			p.expected("an action")
		}
		verb = p.alterAction(alter, base, verb)
		p.skipTo(",")
	}
	if alter.Changes == nil {
		return nil
	}
	return alter
}

var alterVerbs = wordSet(`add drop alter modify change rename swap set unset attach detach inherit replace owner enable disable
	cluster validate replica no force reset`)

// otherAlterVerbs start the actions that change no table's name or columns.
var otherAlterVerbs = wordSet(`refresh suspend resume recluster compact concatenate touch archive unarchive recover repair exchange
	execute clustered skewed not of convert update compute options depends remove write create sync undrop comment location row
	masking rebuild merge split truncate move check nocheck switch with optimize upgrade expand repack partition auto_increment
	engine auto default owned inherits leave stop start unlink load backfill`)

// alterAction reads one action of ALTER TABLE. It gives the verb that an entry after a comma would continue.
func (p *parser) alterAction(alter *ast.Alter, c ast.Change, verb string) string {
	switch {
	case verb == "rename" && p.acceptAny("to", "as"), verb == "swap" && p.accept("with"):
		c.Kind, c.To = lineage.ChangeKind(verb), p.table()
		if from := c.Table.Name; len(c.To.Name) == 1 && len(from) > 1 && !p.dialect.RenamesIntoSession {
			c.To.Name = append(from[:len(from)-1:len(from)-1], c.To.Name[0])
		}
	case c.Container > 0:
		return ""
	case verb == "set" && p.accept("schema") && c.Table.Name != nil:
		c.Kind, c.To = lineage.ChangeRename, ast.Table{Pos: p.pos()}
		c.To.Name = []string{p.name(), c.Table.Name[len(c.Table.Name)-1]}
	case verb == "rename" && !p.at("constraint") && !p.at("partition"):
		p.accept("column")
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, c.Columns = lineage.ChangeRenameColumn, []lineage.Column{{Name: p.columnPath()}}
		p.expect("to")
		c.NewColumn = p.name()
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
		return p.dialect.HiveClauses && p.peek(1).IsName() && !isTypeName(next) && next != "string"
	}
	return false
}

func (p *parser) alterAdd(alter *ast.Alter, c ast.Change) string {
	if p.atTableFeature() {
		return ""
	}
	if p.atConstraint() {
		if key := p.constraint(); key != nil {
			c.Kind, c.Keys = lineage.ChangeAddKey, [][]string{key}
			alter.Changes = append(alter.Changes, c)
		}
		return ""
	}
	// A name, a word that is no type and then a type is a mistyped COLUMN.
	if !p.acceptAny("column", "columns") && isTypeName(p.peek(2).Text) && p.peek(1).IsName() && !typeOpeners[p.peek(1).Text] {
		p.expected("COLUMN")
	}
	c.Conditional = p.acceptAll("if", "not", "exists") || c.Conditional
	var added ast.Create
	p.oneOrGroup(func() { c.Columns = append(c.Columns, p.column(&added)) })
	c.Kind, c.Keys, c.Computed = lineage.ChangeAddColumn, added.Keys, added.Computed
	alter.Changes = append(alter.Changes, c)
	return "add"
}

func (p *parser) alterDrop(alter *ast.Alter, c ast.Change) string {
	verb := ""
	switch {
	case p.atTableFeature(), p.atPair("foreign", "key"):
		return ""
	case p.accept("constraint"):
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, c.Constraint = lineage.ChangeDropKey, p.name()
	case p.acceptAll("primary", "key"), p.accept("unique"):
		if c.Kind = lineage.ChangeDropKey; p.at("(") {
			c.Keys = [][]string{p.nameList()}
		}
	default:
		p.acceptAny("column", "columns")
		c.Conditional = p.acceptAll("if", "exists") || c.Conditional
		c.Kind, verb = lineage.ChangeDropColumn, "drop"
		p.oneOrGroup(func() { c.Columns = append(c.Columns, lineage.Column{Name: p.columnPath()}) })
		if p.tok.IsName() && !p.at("cascade") && !p.at("restrict") && !p.at("drop") {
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
			rename.Kind, rename.Columns, rename.NewColumn = lineage.ChangeRenameColumn, []lineage.Column{column}, name
			alter.Changes = append(alter.Changes, rename)
			column.Name = name
		}
	}
	switch {
	case p.acceptAll("set", "data", "type"), p.acceptAll("set", "type"), p.accept("type"), p.atName() && !columnActions[p.tok.Text]:
		column.Type = p.dataType()
		if p.acceptAll("not", "null") {
			column.Nullable = new(false)
		} else if isTypeName(p.tok.Text) || p.at("default") && !isTypeName(column.Type) && p.dialect.PostgresGrammar {
			p.expected("the next action")
		}
	case p.acceptAll("set", "not", "null"), p.acceptAll("not", "null"):
		column.Nullable = new(false)
	case p.acceptAll("drop", "not", "null"), p.accept("null"):
		column.Nullable = new(true)
	case p.acceptAll("set", "default"), p.acceptAll("add", "generated"):
		column.HasDefault = true
	case p.acceptAll("drop", "default"), p.acceptAll("drop", "identity"):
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
	notColumns    = wordSet("constraint primary unique foreign distkey diststyle sortkey compound encode")
	typeOpeners   = wordSet("national long unsigned signed default")
	columnActions = wordSet("set drop add unset type comment reset restart options encode first after sync")
)
