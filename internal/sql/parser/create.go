package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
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
var objectModifiers = lexer.WordSet(`or replace alter refresh local global private transient secure recursive external foreign dynamic
	iceberg hybrid event interactive streaming live incremental snapshot managed transactional virtual aggregate
	multiset set force no unlogged data metric public constraint protected multi dialect`)

func (p *parser) create() ast.Node {
	c := &ast.Create{}
	recursive := false
	for {
		switch word, next := p.tok.Text, p.peek(1).Text; {
		case p.acceptAny("temp", "temporary", "volatile"):
			c.Temporary = true
		case p.acceptAny("materialized", "dynamic"):
			c.Materialized = true
		case p.accept("recursive"):
			recursive = true
		case p.acceptAny("table", "view"):
			if p.peek(1).IsName() && p.peek(1).Text != "as" && p.accept("function") {
				return defining(p.routine())
			}
			c.View = word == "view"
			return p.createRelation(c, recursive)
		case p.acceptAny("function", "procedure", "macro"):
			return defining(p.routine())
		case p.acceptAny("task", "pipe", "alert"):
			return defining(p.scheduledRoutine(word))
		case p.accept("rule"):
			return p.rule()
		case p.atPair("event", "trigger"):
			p.skipRest()
			return nil
		case p.accept("trigger"):
			return p.trigger()
		// A word that is no kind of object, before TABLE or VIEW, is a modifier that is not known.
		case objectModifiers[word], !otherObjects[word] && (next == "table" || next == "view"):
			p.next()
		default:
			return p.createOther()
		}
	}
}

func (p *parser) createOther() ast.Node {
	defer p.skipRest()
	switch kind := p.tok.Text; {
	case p.acceptAny("schema", "database", "catalog"):
		change := ast.Change{Kind: lineage.ChangeClone, Container: p.containerParts(kind), Conditional: p.acceptAll("if", "not", "exists")}
		change.Table = p.table()
		if p.accept("clone") {
			change.To = p.table()
			return altering(change)
		}
		return p.importedDatabase(change.Table.Name)
	case p.accept("publication"):
		return p.publication()
	case p.at("unique"):
		return p.index(catalog.UniqueIndex)
	case p.atAny("index", "clustered", "nonclustered", "bitmap"):
		return p.index(catalog.Index)
	case p.accept("statistics"):
		return p.statistics()
	case p.accept("sequence"):
		return p.sequence(true)
	case p.accept("stream"):
		// A stream shows its table's rows under another name.
		c := &ast.Create{View: true, Stream: true, Conditional: p.acceptAll("if", "not", "exists"), Table: p.table()}
		if p.acceptAhead("on") && !p.at("stage") {
			p.skipPast("table", "view")
			c.Query = p.selectTable(p.table())
			return c
		}
	case p.at("flow"):
		p.skipTo("as", "apply", "auto")
		p.accept("as")
		return p.flow(ast.Table{})
	case p.at("model"):
		return p.trainingData()
	case p.atAny("cortex", "semantic"):
		if p.acceptAhead("as") && (p.atQuery() || p.at("(") && startsQuery(p.peek(1))) {
			return p.query()
		}
		p.fail(ast.Unsupported, "the definition of a "+strings.ToUpper(kind)+" object is not resolved")
	case p.atAny("masking", "row", "projection", "aggregation", "policy", "rls"):
		return p.policy()
	default:
		p.expectObjectKind()
		for n := 0; p.dialect.ColonVariables && p.peek(n).Kind != lexer.EOF; n++ {
			// An instance of a class, such as a forecast, takes its input as an argument and its columns as strings.
			if p.peek(n).Text == "=>" && (p.peek(n+1).Text == "table" || strings.HasSuffix(p.peek(n+1).Text, "reference")) {
				p.note(ast.Dynamic, "this kind of object is given a table, and the columns that it reads are not known")
				return nil
			}
		}
		for p.acceptAhead("as") {
			if p.at("select") || p.at("with") || p.at("(") && startsQuery(p.peek(1)) {
				p.fail(ast.Unsupported, "this kind of object is not known, and it holds a query")
			}
		}
	}
	return nil
}

// trainingData reads the queries or the table that CREATE MODEL learns from.
func (p *parser) trainingData() ast.Node {
	p.skipTo("as", "from")
	if p.done() || p.atPair("from", "model") {
		return nil
	}
	if p.accept("from") {
		return p.tableOrQuery()
	}
	p.next()
	if !p.at("(") || p.peek(2).Text != "as" || !p.peek(1).IsName() || startsQuery(p.peek(1)) {
		return p.query()
	}
	queries := &ast.Routine{}
	p.oneOrGroup(func() {
		p.seek(p.i + 2)
		queries.Body = append(queries.Body, ast.Statement{Pos: p.pos(), End: p.pos(), Node: p.query()})
	})
	return queries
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
	c.LateBinding = p.atPair("with", "no") && p.peek(2).Text == "schema"
	if p.acceptAny("with", "distributed", "options") {
		p.skipRest()
	}
	if recursive && c.Table.Name != nil {
		cte := ast.CTE{Name: c.Table.Name[len(c.Table.Name)-1], Recursive: true, Query: c.Query}
		for _, column := range c.Columns {
			cte.Columns = append(cte.Columns, column.Name)
		}
		c.Query = p.selectTable(ast.Table{Name: []string{cte.Name}})
		c.Query.With = []ast.CTE{cte}
	}
	return c
}

// relationClause reads one clause of CREATE TABLE or VIEW. Options that bear on no lineage are passed over.
func (p *parser) relationClause(c *ast.Create) {
	next, before := p.peek(1), p.previous()
	switch {
	case p.at("as") && before != "stored" && before != "defined" && next.Text != "of" && !p.atOptionAs():
		p.next()
		switch {
		case p.at("execute"), p.tok.Kind == lexer.String, p.tok.Kind == lexer.Parameter:
			p.note(ast.Dynamic, "the query that fills the table is not in the statement")
			c.Open = true
			p.skipRest()
		case p.acceptAll("replica", "of"):
			c.Query = p.selectTable(p.table())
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
		key := catalog.Object{Kind: catalog.PartitionKey}
		for more := true; more; more = p.accept(",") {
			if p.tok.IsName() && p.peek(1).Kind == lexer.Word {
				c.Partitions = append(c.Partitions, p.column(c))
				key.Key = append(key.Key, c.Partitions[len(c.Partitions)-1].Name)
			} else {
				p.element(&key, ",")
			}
		}
		p.expect(")")
		c.Objects = append(c.Objects, key)
	case p.acceptAll("primary", "key"):
		key := catalog.Object{Kind: catalog.PrimaryKey}
		p.elements(&key)
		c.Objects = append(c.Objects, key)
	case p.dialect.HiveClauses && p.at("flow") && (next.Text == "auto" || next.Text == "insert" || next.Text == "replace"):
		p.next()
		pos := p.pos()
		p.attached = append(p.attached, ast.Statement{Pos: pos, End: pos, Node: p.flow(c.Table)})
	case p.acceptAll("on", "commit", "drop"):
		c.DropsOnCommit = true
	case p.at(")"):
		p.expected("an option")
	default:
		if o, ok := p.storageClause(); ok {
			c.Objects = append(c.Objects, o)
		} else {
			p.skip()
		}
	}
}

// atOptionAs reports whether the AS at the cursor is an option's, such as EXECUTE AS USER, with the query's still to come.
func (p *parser) atOptionAs() bool {
	if next := p.peek(1); next.Kind != lexer.Word || lexer.StartsStatement(next.Text) || next.Text == "pivot" || next.Text == "unpivot" {
		return false
	}
	ahead := *p
	ahead.next()
	ahead.skipTo("as")
	return ahead.at("as")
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
			if o, _ := p.constraint(); o.Kind != "" {
				c.Objects = append(c.Objects, o)
			}
		default:
			c.Columns = append(c.Columns, p.column(c))
		}
		p.acceptAhead(",")
	}
	p.expect(")")
}

// column reads a column's definition, up to the comma.
func (p *parser) column(c *ast.Create) lineage.Column {
	var column lineage.Column
	if p.dialect.BracketNames && p.at("[") {
		column.Name = p.bracketName()
	} else {
		column.Name = p.columnPath()
	}
	p.accept(":")
	if p.tok.IsName() && !lexer.Reserved(p.tok.Text) && !columnOptions[p.tok.Text] {
		column.Type = p.dataType()
		column.HasDefault = strings.HasSuffix(strings.TrimRight(column.Type, "248"), "serial")
		column.Nullable = new(!column.HasDefault)
		if column.HasDefault {
			c.Objects = append(c.Objects, catalog.Object{Kind: catalog.Sequence, Column: column.Name})
		}
	}
	for name := ""; !p.at(",") && !p.at(")") && !p.done() && !p.atPair("add", "column"); {
		if p.accept("constraint") {
			name = p.name()
		} else if o := p.columnOption(c, &column); o.Kind != "" {
			if o.Kind.IsConstraint() {
				o.Name, name = name, ""
			}
			c.Objects = append(c.Objects, o)
		}
	}
	return column
}

func (p *parser) columnOption(c *ast.Create, column *lineage.Column) (o catalog.Object) {
	start, own := p.i, []string{column.Name}
	switch {
	case p.acceptAll("not", "null"):
		column.Nullable = new(false)
	case p.acceptAll("primary", "key"):
		column.Nullable, o = new(false), catalog.Object{Kind: catalog.PrimaryKey, Key: own}
	case p.accept("unique"):
		o = catalog.Object{Kind: catalog.UniqueKey, Key: own}
	case p.at("references"):
		o = catalog.Object{Kind: catalog.ForeignKey, Key: own}
		p.references(&o)
	case p.accept("check"):
		o.Kind = catalog.Check
		p.collectGroup(&o)
	case p.acceptAll("by", "default"), p.acceptAny("autoincrement", "auto_increment"):
		column.HasDefault = true
	case p.accept("identity"):
		column.HasDefault = true
		if p.dialect.PostgresGrammar {
			o = p.identity(column.Name)
		}
	case p.accept("default"):
		column.HasDefault = true
		return p.columnDefault(column.Name)
	case p.accept("as"):
		column.HasDefault = true
		if !p.at("identity") && !p.at("row") {
			c.Computed = append(c.Computed, ast.Item{Alias: column.Name, Expr: p.binary(precCompare)})
			o = catalog.Object{Kind: catalog.Generated, Column: column.Name}
			p.collectNames(&o, start+1)
		}
	case p.acceptAny("distkey", "sortkey"):
		o = catalog.Object{Kind: catalog.ClusteringKey, Name: p.previous(), Key: own}
	case p.at("comment") && p.peek(1).Kind == lexer.String:
		p.next()
		column.Description = p.value()
	default:
		p.skip()
	}
	if o.Kind != "" {
		o.Definition = p.source(start)
	}
	return o
}

func (p *parser) identity(column string) catalog.Object {
	o := catalog.Object{Kind: catalog.Sequence, Column: column}
	if p.accept("(") {
		if p.acceptAhead("name") {
			o.Name = p.bareName()
		}
		p.skipTo()
		p.expect(")")
	}
	return o
}

var columnOptions = lexer.WordSet("comment options default primary unique generated constraint masking tag mask encode collate references check")
