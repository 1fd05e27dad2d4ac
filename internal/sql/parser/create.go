package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// temporary reads the words that say how long a table lasts.
func (p *parser) temporary() bool {
	if p.peek(1).Text == "temp" || p.peek(1).Text == "temporary" {
		p.acceptAny("local", "global", "private")
	}
	if p.peek(1).Text == "." || p.peek(1).Text == "from" {
		return false
	}
	p.accept("unlogged")
	return p.acceptAny("temp", "temporary", "volatile")
}

// objectModifiers are the words that can come before TABLE, VIEW or FUNCTION.
var objectModifiers = wordSet(`or replace alter refresh local global private transient secure recursive external foreign dynamic
	iceberg hybrid event interactive streaming live incremental snapshot managed transactional virtual aggregate
	multiset set force no unlogged data metric public constraint protected multi dialect`)

func (p *parser) create() ast.Node {
	p.next()
	c := &ast.Create{}
	recursive := false
	for ; ; p.next() {
		switch word := p.tok.Text; word {
		case "temp", "temporary", "volatile":
			c.Temporary = true
		case "materialized":
			c.Materialized = true
		case "table", "view":
			if p.next(); p.at("function") && p.peek(1).IsName() && p.peek(1).Text != "as" {
				p.next()
				return p.routine()
			}
			c.View = word == "view"
			return p.createRelation(c, recursive)
		case "function", "procedure", "macro":
			p.next()
			return p.routine()
		case "task", "pipe", "alert":
			p.next()
			return p.scheduled(word)
		case "rule":
			p.next()
			return p.rule()
		case "trigger":
			if p.next(); p.tokens[p.i-2].Text == "event" {
				p.skipRest()
				return nil
			}
			return p.trigger()
		default:
			recursive = recursive || word == "recursive"
			c.Materialized = c.Materialized || word == "dynamic"
			if !objectModifiers[word] {
				return p.createOther()
			}
		}
	}
}

func (p *parser) createOther() ast.Node {
	defer p.skipRest()
	switch kind := p.tok.Text; kind {
	case "schema", "database":
		p.next()
		change := ast.Change{Kind: lineage.ChangeClone, Container: p.containerParts(kind), Conditional: p.acceptAll("if", "not", "exists")}
		if change.Table = p.table(); p.accept("clone") {
			change.To = p.table()
			return &ast.Alter{Changes: []ast.Change{change}}
		}
	case "publication":
		p.next()
		return p.publication()
	case "unique":
		return p.uniqueIndex()
	case "stream":
		// A stream shows its table's rows under another name.
		p.next()
		c := &ast.Create{View: true, Stream: true, Conditional: p.acceptAll("if", "not", "exists"), Table: p.table()}
		if p.skipTo("on"); p.accept("on") && !p.at("stage") {
			p.skipTo("table", "view")
			p.next()
			c.Query = p.selectAll(p.fromTable(p.table()))
			return c
		}
	case "flow":
		p.skipTo("as", "apply", "auto")
		p.accept("as")
		return p.flow(ast.Table{})
	case "model":
		return p.trainingData()
	case "cortex", "semantic":
		if p.skipTo("as"); p.accept("as") && (p.atQuery() || p.at("(") && startsQuery(p.peek(1))) {
			return p.query()
		}
		p.fail(ast.Unsupported, "the definition of a "+strings.ToUpper(kind)+" object is not resolved")
	case "masking", "row", "projection", "aggregation", "policy", "rls":
		return p.policy()
	default:
		p.otherObject()
		for n := 0; p.dialect.ColonVariables && p.peek(n).Kind != lexer.EOF; n++ {
			// An instance of a class, such as a forecast, takes its input as an argument and its columns as strings.
			if p.peek(n).Text == "=>" && (p.peek(n+1).Text == "table" || strings.HasSuffix(p.peek(n+1).Text, "reference")) {
				p.note(ast.Dynamic, "this kind of object is given a table, and the columns that it reads are not known")
				return nil
			}
		}
		for p.skipTo("as"); p.accept("as"); p.skipTo("as") {
			if p.at("select") || p.at("with") || p.at("(") && startsQuery(p.peek(1)) {
				p.fail(ast.Unsupported, "this kind of object is not known, and it holds a query")
			}
		}
	}
	return nil
}

// trainingData reads the queries or the table that CREATE MODEL learns from.
func (p *parser) trainingData() ast.Node {
	if p.skipTo("as", "from"); p.done() || p.atPair("from", "model") {
		return nil
	}
	if p.accept("from") {
		return p.tableOrQuery()
	}
	if p.next(); !p.at("(") || p.peek(2).Text != "as" || !p.peek(1).IsName() || startsQuery(p.peek(1)) {
		return p.query()
	}
	queries := &ast.Routine{}
	p.oneOrGroup(func() {
		p.seek(p.i + 2)
		queries.Body = append(queries.Body, ast.Statement{Pos: p.pos(), End: p.pos(), Node: p.query()})
	})
	return queries
}

func (p *parser) uniqueIndex() ast.Node {
	p.skipTo("on")
	p.next()
	p.accept("only")
	change := ast.Change{Kind: lineage.ChangeAddKey, Table: p.table()}
	p.skipTo("(")
	start := p.i
	p.skip()
	end := p.i
	for i := start + 1; i < end-1; i++ {
		if t := &p.tokens[i]; !t.IsName() && t.Text != "," {
			return nil // an index on an expression is no key of columns
		}
	}
	if p.skipTo("where"); !p.done() || p.failed {
		return nil
	}
	p.seek(start)
	change.Keys = [][]string{p.nameList()}
	return &ast.Alter{Changes: []ast.Change{change}}
}

func (p *parser) createRelation(c *ast.Create, recursive bool) ast.Node {
	c.Conditional = p.acceptAll("if", "not", "exists")
	c.Table = p.table()
	c.View = c.View || c.Materialized
	p.attachPolicies(c.Table)
	for !p.done() && c.Query == nil {
		p.relationClause(c)
	}
	if c.Query == nil {
		c.Open = c.Open || c.Columns == nil && c.Like == nil && c.Parents == nil && !p.dialect.PostgresGrammar
		return c
	}
	if p.acceptAny("with", "distributed", "options") {
		p.skipRest()
	}
	if recursive && c.Table.Name != nil {
		cte := ast.CTE{Name: c.Table.Name[len(c.Table.Name)-1], Recursive: true, Query: c.Query}
		for _, column := range c.Columns {
			cte.Columns = append(cte.Columns, column.Name)
		}
		c.Query = p.selectAll(p.fromTable(ast.Table{Name: []string{cte.Name}}))
		c.Query.With = []ast.CTE{cte}
	}
	return c
}

// relationClause reads one clause of CREATE TABLE or VIEW. Options that bear on no lineage are passed over.
func (p *parser) relationClause(c *ast.Create) {
	next, before := p.peek(1), p.tokens[p.i-1].Text
	switch {
	case p.at("as") && before != "stored" && before != "defined" && next.Text != "of":
		switch p.next(); {
		case p.at("execute"), p.tok.Kind == lexer.String, p.tok.Kind == lexer.Parameter:
			p.note(ast.Dynamic, "the query that fills the table is not in the statement")
			c.Open = true
			p.skipRest()
		case p.acceptAll("replica", "of"):
			c.Query = p.selectAll(p.fromTable(p.table()))
		default:
			c.Query = p.query()
		}
	case p.at("select"), p.at("(") && (next.Text == "select" || next.Text == "with") && before != "template",
		p.at("with") && p.peek(2).Text == "as" && p.peek(3).Text == "(":
		c.Query = p.query()
	case p.at("(") && c.Columns == nil && p.atColumnList(c):
		p.tableElements(c)
	case p.accept("clone"), p.at("copy") && next.Text != "grants" && next.Text != "tags" && p.dialect.DashedNames && p.accept("copy"):
		c.Clone = new(p.table())
	case p.accept("like"):
		c.Like = append(c.Like, p.table())
	case p.acceptAll("partition", "of"):
		c.Parents = append(c.Parents, p.table())
		p.skipGroup()
	case p.atPair("inherits", "("):
		p.next()
		p.oneOrGroup(func() { c.Parents = append(c.Parents, p.table()) })
	case p.accept("of"), p.acceptAll("using", "template"):
		c.Open = true
		p.skip()
	case p.acceptAll("partitioned", "by", "("), p.acceptAll("with", "partition", "columns", "("):
		for more := true; more; more = p.accept(",") {
			if p.tok.IsName() && p.peek(1).Kind == lexer.Word {
				c.Partitions = append(c.Partitions, p.column(c))
			}
			p.skipTo(",")
		}
		p.expect(")")
	case p.acceptAll("primary", "key"):
		c.Keys = append(c.Keys, p.nameList())
	case p.dialect.HiveClauses && p.at("flow") && (next.Text == "auto" || next.Text == "insert" || next.Text == "replace"):
		p.next()
		pos := p.pos()
		p.attached = append(p.attached, ast.Statement{Pos: pos, End: pos, Node: p.flow(c.Table)})
	case p.acceptAll("on", "commit", "drop"):
		c.DropsOnCommit = true
	case p.at(")"):
		p.expected("an option")
	default:
		p.skip()
	}
}

// atColumnList tells the parenthesis that lists columns from that of an option.
func (p *parser) atColumnList(c *ast.Create) bool {
	before := &p.tokens[p.i-1]
	switch before.Text {
	case "grants":
		return true
	case "by", "with", "options", "tblproperties", "sortkey", "distkey", "tag", "on", "=", "from", "to", "in", "at", "before",
		"serdeproperties", "range", "list", "hash", "where", "server", "columns", "properties":
		return p.base+before.Start == c.Table.Pos || p.tokens[p.i-2].Text == "."
	}
	return p.peek(2).Text != "=" && p.peek(2).Text != "=>" && c.Parents == nil && (p.peek(1).IsName() || p.peek(1).Text == ")" || p.peek(1).Text == "[")
}

func (p *parser) tableElements(c *ast.Create) {
	p.next()
	for !p.at(")") && !p.done() {
		switch {
		case p.accept("like"):
			c.Like = append(c.Like, p.table())
		case p.atConstraint():
			if key := p.constraint(); key != nil {
				c.Keys = append(c.Keys, key)
			}
		default:
			c.Columns = append(c.Columns, p.column(c))
		}
		p.skipTo(",")
		p.accept(",")
	}
	p.expect(")")
}

func (p *parser) atConstraint() bool {
	next := p.peek(1).Text
	switch p.tok.Text {
	case "constraint":
		return true
	case "primary", "foreign":
		return next == "key"
	case "unique", "check", "exclude", "expect":
		return next == "(" || next == "using" || next == "nulls" || next == "key"
	case "index", "key":
		return next == "(" || p.peek(2).Text == "(" && p.peek(3).IsName() && !isTypeName(next) && p.peek(4).Kind == lexer.Symbol && p.peek(4).Text != "("
	case "period", "watermark":
		return next == "for"
	case "not":
		return true
	}
	return false
}

// constraint reads the start of a table's constraint, and gives its columns if it is a key.
func (p *parser) constraint() []string {
	if p.accept("constraint") {
		p.acceptAll("if", "not", "exists")
		p.name()
	}
	if !p.acceptAll("primary", "key") && !p.accept("unique") {
		return nil
	}
	if p.skipTo("(", ","); !p.at("(") {
		return nil
	}
	return p.nameList()
}

// column reads a column's definition, up to the comma.
func (p *parser) column(c *ast.Create) lineage.Column {
	var column lineage.Column
	if p.dialect.BracketNames && p.at("[") {
		column.Name = p.bracketName()
	} else {
		column.Name = strings.Join(p.dottedName(), ".")
	}
	p.accept(":")
	if p.tok.IsName() && !lexer.Reserved(p.tok.Text) && !columnOptions[p.tok.Text] {
		column.Type = p.dataType()
		column.HasDefault = strings.HasSuffix(strings.TrimRight(column.Type, "248"), "serial")
		column.Nullable = new(!column.HasDefault)
	}
	for !p.at(",") && !p.at(")") && !p.done() {
		switch {
		case p.acceptAll("not", "null"):
			column.Nullable = new(false)
		case p.acceptAll("primary", "key"):
			column.Nullable = new(false)
			c.Keys = append(c.Keys, []string{column.Name})
		case p.accept("unique"):
			c.Keys = append(c.Keys, []string{column.Name})
		case p.acceptAny("default", "identity", "autoincrement", "auto_increment"):
			column.HasDefault = column.HasDefault || p.tokens[p.i-2].Text != "set"
		case p.accept("as"):
			if column.HasDefault = true; !p.at("identity") && !p.at("row") {
				c.Computed = append(c.Computed, ast.Item{Alias: column.Name, Expr: p.binary(precCompare)})
			}
		case p.at("comment") && p.peek(1).Kind == lexer.String:
			p.next()
			column.Description = p.value()
		case p.atPair("add", "column"):
			return column
		default:
			p.skip()
		}
	}
	return column
}

var columnOptions = wordSet("comment options default primary unique generated constraint masking tag mask encode collate references")
