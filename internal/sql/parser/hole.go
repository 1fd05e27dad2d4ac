package parser

import (
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// hole gives a name for one that is not known until run time. Its id is apart from those of a template's holes.
func (p *parser) hole() string {
	p.holes = true
	return ast.Hole(-1-p.i, false)
}

func (p *parser) hasHoles(start, end int) bool {
	for i := start; i < end; i++ {
		if t := &p.tokens[i]; t.IsName() && ast.HasHole(p.text[t.Start:t.End]) {
			return true
		}
	}
	return false
}

// isRaw reports whether token i may stand for any text.
func (p *parser) isRaw(i int) bool {
	return p.tokens[i].Kind == lexer.Word && ast.HasRawHole(p.tokens[i].Text)
}

// markTableHoles notes that the holes from start up to the cursor are in a table's name.
func (p *parser) markTableHoles(start int) {
	for i := start; i < p.i; i++ {
		if p.hasHoles(i, i+1) {
			p.tableHoles, p.holes = lists.Put(p.tableHoles, i, true), true
		}
	}
}

// settleHoles gives what can be said of the statement from start up to the cursor, whatever fills its holes.
func (p *parser) settleHoles(start int, node ast.Node) ast.Node {
	end := p.i
	words := p.tokens[start:end]
	has := func(word string) bool {
		return slices.ContainsFunc(words, func(t lexer.Token) bool { return t.Text == word })
	}
	verb, unbounded := p.tokens[start].Text, false
	create, _ := node.(*ast.Create)
	routine, _ := node.(*ast.Routine)
	switch node.(type) {
	case *ast.Setting, *ast.Mentions:
		return node
	}
	switch {
	case lexer.StartsInertStatement(verb), verb == "drop", verb == "undrop", verb == "truncate", verb == "rename",
		verb == "grant" && !has("share") && !has("datashare"), node == nil && (verb == "set" || verb == "reset" || verb == "use"):
		p.current, p.problems = current{holes: true}, nil
		return nil
	case create != nil && create.Query != nil:
		if create.Table.Name == nil && p.unnamed != nil {
			node, p.unnamed = &ast.Fill{Table: p.unnamed[0], Query: create.Query}, p.unnamed[1:]
		}
	case routine != nil && routine.Kind != "" && routine.Kind != catalog.Trigger && routine.Kind != catalog.Policy:
		// Its body has settled its own.
		routine.Changes = nil
		return node
	case verb == "create", verb == "alter":
		mentions := p.mentions(start, end)
		p.current, p.problems = current{holes: true}, nil
		if mentions != nil && (!has("select") || has("privileges")) {
			return mentions
		}
		unbounded, node = true, nil
	}
	unbounded = unbounded || len(p.unnamed) > 0 || slices.ContainsFunc(p.problems, func(problem ast.Problem) bool { return problem.Kind <= ast.Limit })
	for i := start; i < end; i++ {
		unbounded = unbounded || p.isRaw(i) && !p.tableHoles[i]
	}
	if unbounded {
		p.problems = append(p.problems, ast.Problem{
			Kind: ast.Dynamic, Pos: p.base + p.tokens[start].Start, Message: "a part of the statement is not known until run time",
		})
	}
	return node
}

// columnless are the kinds of object whose DDL names no column.
var columnless = lexer.WordSet(`schema database catalog role user group sequence extension warehouse stage session system tablespace
	tag task pipe stream server function procedure default type`)

// mentions lists the columns that a CREATE or ALTER may name. It gives nil for DDL that may do more than that.
func (p *parser) mentions(start, end int) *ast.Mentions {
	s := *p
	s.end, s.failed = end, false
	s.seek(start + 1)
	for !columnless[s.tok.Text] && (objectModifiers[s.tok.Text] || s.at("temp") || s.at("temporary") || s.at("materialized") || s.at("unique")) {
		s.next()
	}
	kind, alters, mentions := s.tok.Text, p.tokens[start].Text == "alter", &ast.Mentions{}
	s.next()
	_ = s.acceptAll("if", "exists") || s.acceptAll("if", "not", "exists")
	switch {
	case columnless[kind] && (alters || kind != "stream" && kind != "task" && kind != "pipe" && kind != "function" && kind != "procedure"):
		return mentions
	case alters && (kind == "table" || kind == "view"):
		s.mention(mentions, false)
	case kind == "table" && !p.isRaw(end-1):
		s.relation()
	case kind == "index", kind == "policy", kind == "trigger":
		// A trigger's function may use any field of the row.
		if s.acceptAhead("on") {
			s.mention(mentions, kind == "trigger")
		} else if !alters {
			return nil
		}
	default:
		return nil
	}
	for !s.done() {
		if s.accept("references") {
			s.mention(mentions, false)
		} else {
			s.next()
		}
	}
	if s.failed {
		return nil
	}
	return mentions
}

var (
	// columnLeads come before a column that ALTER TABLE changes, and actionWords are no column there.
	columnLeads = lexer.WordSet("column drop alter modify change rename exists")
	actionWords = lexer.WordSet("column columns if to constraint default not identity expression primary foreign unique partition row")
)

// mention reads a table, and the names after it that stand where its columns can.
func (p *parser) mention(mentions *ast.Mentions, anyColumn bool) {
	p.accept("only")
	m := ast.Mention{Table: p.relation()}
	first, depth, inExpression, adding := p.i, 0, false, false
	for ; !p.done() && !p.at("references") && !p.at("values") && depth >= 0; p.next() {
		before := p.previous()
		switch word := p.tok.Text; {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case word == "where", word == "using" && p.peek(2).Text != "(":
			inExpression = true
		case word == "add", word == "," && depth == 0:
			adding = word == "add"
		case p.isRaw(p.i) && (p.i == first || before == "add" || before == ","):
			anyColumn = true
		case !p.atName() || p.peek(1).Text == "(":
		case depth > 0, inExpression, columnLeads[before] && !adding && !actionWords[word]:
			m.Columns = append(m.Columns, p.fold(p.tok))
		}
	}
	if anyColumn {
		m.Columns = []string{p.hole()}
	}
	if m.Columns != nil && m.Table.Name != nil {
		mentions.Tables = append(mentions.Tables, m)
	}
}
