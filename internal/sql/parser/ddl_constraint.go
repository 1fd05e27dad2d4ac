package parser

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// The expressions in constraints, indexes and defaults can name only their own table, so their words say all
// that matters. Reading no more than that, no odd expression can cost a table its definition.

// notCalls are the words that a parenthesis follows in an expression, and that are no function.
var notCalls = lexer.WordSet("any array cast check coalesce exists filter greatest include least linear nullif over row some varying")

// collectNames gives an object the columns, functions and sequences among the tokens from start up to the cursor.
func (p *parser) collectNames(o *catalog.Object, start int) {
	for i := start; i < p.i; i++ {
		t, before := &p.tokens[i], p.tokens[i-1].Text
		if !t.IsName() || lexer.Reserved(t.Text) {
			continue
		}
		name := []string{p.fold(t)}
		for i+2 < p.i && p.tokens[i+1].Text == "." && p.tokens[i+2].IsName() {
			i += 2
			name = append(name, p.fold(&p.tokens[i]))
		}
		switch called := i+2 < p.i && p.tokens[i+1].Text == "("; {
		case before == "::" || before == "as" || before == "collate":
			for i+1 < p.i && typeContinues[p.tokens[i+1].Text] {
				i++
			}
		case called && p.tokens[i].Text == "nextval":
			if at := slices.IndexFunc(p.tokens[i:min(i+4, p.i)], func(t lexer.Token) bool { return t.Kind == lexer.String }); at > 0 {
				o.Sequences = append(o.Sequences, slices.Clone(p.nameInString(&p.tokens[i+at])))
			}
		case called && !notCalls[t.Text]:
			o.Calls = append(o.Calls, name)
		case !called:
			// Either part may be the column: table.column, or column.field.
			o.Uses = lists.AddNew(o.Uses, name...)
		}
	}
}

var typeContinues = lexer.WordSet("varying precision with without time zone")

// collectGroup is collectNames for the parenthesis or the one token at the cursor, which it passes.
func (p *parser) collectGroup(o *catalog.Object) {
	start := p.i
	p.skip()
	p.collectNames(o, start)
}

// elements reads the list of a key, an index or a partition key. Each entry is a column with its options, or an expression.
func (p *parser) elements(o *catalog.Object) {
	for more := p.accept("("); more && !p.at(")"); more = p.accept(",") {
		p.element(o, ",")
	}
	p.expect(")")
}

func (p *parser) element(o *catalog.Object, ends ...string) {
	start, next := p.i, p.peek(1)
	isPrefix := next.Text == "(" && p.peek(2).Kind == lexer.Number && p.peek(3).Text == ")" // MySQL's name(10)
	if p.tok.IsName() && !p.at("case") && (next.Kind != lexer.Symbol || next.Text == "," || next.Text == ")" || isPrefix) {
		o.Key = append(o.Key, p.name())
		if o.Elements != nil {
			o.Elements = append(o.Elements, o.Key[len(o.Key)-1])
		}
		p.skipTo(ends...)
		return
	}
	first := start
	for p.tokens[first].Text == "(" {
		first++
	}
	word := "expr"
	if t := &p.tokens[first]; t.IsName() && p.tokens[first+1].Text == "(" {
		word = p.fold(t)
	}
	addElements(o, word)
	p.skipTo(ends...)
	o.Partial = true
	p.collectNames(o, start)
}

// addElements adds entries of an index that are no columns of its key.
func addElements(o *catalog.Object, words ...string) {
	if o.Elements == nil {
		o.Elements = slices.Clone(o.Key)
	}
	o.Elements = append(o.Elements, words...)
}

func (p *parser) indexOptions(o *catalog.Object) {
	for p.skipTo("include", "where", ","); !p.done() && !p.at(",") && !p.at(")"); p.skipTo("include", "where", ",") {
		if p.accept("include") {
			var included catalog.Object
			p.collectGroup(&included)
			addElements(o, included.Uses...)
			o.Uses = append(o.Uses, included.Uses...)
			continue
		}
		start := p.i
		p.skipTo(",")
		o.Partial = true
		p.collectNames(o, start)
	}
}

func (p *parser) atConstraint() bool {
	next := p.peek(1).Text
	switch p.tok.Text {
	case "constraint", "not":
		return true
	case "primary", "foreign":
		return next == "key"
	case "unique", "check", "exclude", "expect":
		return next == "(" || next == "using" || next == "nulls" || next == "key"
	case "index", "key":
		return next == "(" || p.peek(2).Text == "(" && p.peek(3).IsName() && !typeNames[next] && p.peek(4).Kind == lexer.Symbol && p.peek(4).Text != "("
	case "period", "watermark":
		return next == "for"
	}
	return false
}

// constraint reads a table's constraint, up to the comma. It has no Kind if it holds no column.
// index names the one that a key takes over, with USING INDEX.
func (p *parser) constraint() (o catalog.Object, index string) {
	if p.accept("constraint") {
		p.acceptAll("if", "not", "exists")
		o.Name = p.name()
	}
	start := p.i
	switch {
	case p.acceptAll("primary", "key"):
		o.Kind = catalog.PrimaryKey
	case p.accept("unique"):
		o.Kind = catalog.UniqueKey
	case p.accept("exclude"):
		o.Kind = catalog.Exclusion
	case p.acceptAll("foreign", "key"):
		o.Kind = catalog.ForeignKey
	case p.acceptAny("index", "key"):
		o.Kind = catalog.Index
		if p.tok.IsName() {
			o.Name = p.name()
		}
	case p.acceptAny("check", "expect"):
		o.Kind = catalog.Check
		p.collectGroup(&o)
	}
	switch {
	case o.Kind == "" || o.Kind == catalog.Check:
	case p.acceptAll("using", "index"):
		index = p.name()
	default:
		p.skipTo("(", ",")
		if !p.at("(") {
			return catalog.Object{}, ""
		}
		p.elements(&o)
		if p.at("references") {
			p.references(&o)
		} else {
			p.indexOptions(&o)
		}
	}
	p.skipTo(",")
	o.Definition = p.source(start)
	return o, index
}

// references reads a foreign key's target and its actions.
func (p *parser) references(o *catalog.Object) {
	p.expect("references")
	target := catalog.Hold{Table: slices.Clone(p.table().Name), Columns: slices.Clone(p.optionalNameList())}
	if target.Table != nil {
		o.Holds = []catalog.Hold{target}
	}
	if p.accept("match") {
		p.next()
	}
	for p.atPair("on", "delete") || p.atPair("on", "update") {
		event := events[p.peek(1).Text]
		p.seek(p.i + 2)
		switch {
		case p.accept("cascade"):
			o.Events, o.Deletes = o.Events|event, o.Deletes || event == catalog.OnDelete
		case p.acceptAll("set", "null"), p.acceptAll("set", "default"):
			o.Events |= event
			p.skipGroup()
		default:
			_ = p.accept("restrict") || p.acceptAll("no", "action")
		}
	}
}

// afterDefault are the words that end a column's default.
var afterDefault = strings.Fields(`, not primary unique check references constraint collate generated comment encode with masking
	tag options mask distkey sortkey add on first after`)

func (p *parser) columnDefault(column string) catalog.Object {
	o, start := catalog.Object{Kind: catalog.Default, Column: column}, p.i
	p.skip()
	for p.skipTo(afterDefault...); p.atPair("with", "time") || p.at("not") && p.previous() == "is"; p.skipTo(afterDefault...) {
		p.next()
	}
	p.collectNames(&o, start)
	if p.dialect.PostgresGrammar { // which lets a default name no column
		o.Uses = nil
	}
	o.Definition = p.source(start)
	return o
}

// storageClause reads a table's LOCATION, or a clause that lays out its rows by some columns, if one is at the cursor.
func (p *parser) storageClause() (o catalog.Object, ok bool) {
	start := p.i
	switch {
	case p.peek(1).Kind == lexer.String && p.accept("location"):
		defer p.next()
		return catalog.Object{Kind: catalog.Location, Definition: p.value()}, true
	case p.acceptAll("partition", "by"), p.acceptAll("partitioned", "by"):
		o.Kind = catalog.PartitionKey
	case p.acceptAll("cluster", "by"), p.acceptAll("clustered", "by"):
		o.Kind = catalog.ClusteringKey
	case p.atPair("sortkey", "("), p.atPair("distkey", "("), p.at("distkey") && p.previous() != "(" && p.peek(1).IsName() && p.peek(2).Kind == lexer.EOF:
		o.Kind, o.Name = catalog.ClusteringKey, p.tok.Text
		p.next()
	default:
		return o, false
	}
	if p.peek(1).Text == "(" {
		p.acceptAny("range", "list", "hash", "linear")
	}
	if p.at("(") {
		p.elements(&o)
	} else if !p.acceptAny("auto", "none") {
		for more := true; more; more = p.accept(",") {
			p.element(&o, ",", "cluster", "options", "as", "with", "partition", "comment", "location", "tblproperties", "using")
		}
	}
	o.Definition = p.source(start)
	return o, true
}
