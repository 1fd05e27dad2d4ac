package parser

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// fold gives a name token as the warehouse stores it.
func (p *parser) fold(t *lexer.Token) string {
	var name string
	switch {
	case t.Kind != lexer.Word:
		name = p.dialect.Case.Quoted(t.Value(p.text, p.dialect))
	case p.folded != "":
		name = p.folded[t.Start:t.End]
	default:
		name = p.dialect.Case.Unquoted(t.Text)
	}
	if limit := p.dialect.MaxNameBytes; limit > 0 && len(name) > limit {
		for limit > 0 && !utf8.RuneStart(name[limit]) {
			limit--
		}
		name = name[:limit]
	}
	return name
}

// name reads one name. Any word will do.
func (p *parser) name() string {
	if !p.tok.IsName() {
		p.expected("a name")
		return ""
	}
	name := p.fold(p.tok)
	p.next()
	if p.at("uescape") && p.peek(1).Kind == lexer.String {
		p.seek(p.i + 2)
	}
	return name
}

func (p *parser) atName() bool { return p.tok.IsName() && !lexer.Reserved(p.tok.Text) }

// dottedName reads a column's name with its qualifiers or fields.
func (p *parser) dottedName() []string {
	parts := p.names.Append(nil, p.name())
	for p.accept(".") {
		parts = p.names.Append(parts, p.name())
	}
	return parts
}

// nameList reads (a, b). What follows each name, such as a type, is passed over.
func (p *parser) nameList() []string {
	var names []string
	p.expect("(")
	for !p.at(")") && !p.done() {
		if p.tok.Kind == lexer.String {
			names = p.names.Append(names, p.dialect.Case.Quoted(p.value()))
		} else {
			names = p.names.Append(names, p.name())
		}
		p.acceptAhead(",")
	}
	p.expect(")")
	return names
}

// optionalNameList is nameList if a parenthesis opens here.
func (p *parser) optionalNameList() []string {
	if !p.at("(") {
		return nil
	}
	return p.nameList()
}

// table reads the name of a table or other object in DDL. It has no Name when that is not known until run time.
func (p *parser) table() ast.Table {
	table := p.relation()
	if p.holes && slices.ContainsFunc(table.Name, ast.HasHole) {
		table.Name, p.unnamed = nil, append(p.unnamed, table.Name)
	}
	return table
}

// relation reads the name of a table that is read or written, which may have holes.
func (p *parser) relation() ast.Table {
	table := ast.Table{Pos: p.pos()}
	start := p.i
	for {
		switch {
		case (p.at("identifier") || p.at("table")) && p.peek(1).Text == "(" && !p.dialect.PostgresGrammar:
			table.Name = append(table.Name, p.identifier(p.i)...)
			p.next()
			p.skip()
		case p.tok.Kind == lexer.Parameter:
			table.Name = append(table.Name, p.hole())
			p.next()
		case p.at(":") && p.peek(1).IsName():
			table.Name = append(table.Name, p.hole())
			p.seek(p.i + 2)
		case p.at(".") && len(table.Name) == 1:
			table.Name = p.names.Append(table.Name, cmp.Or(p.dialect.DefaultSchema, "dbo"))
		default:
			table.Name = p.tablePart(table.Name)
		}
		// A name may be written in pieces: events_${day}_raw.
		for last := len(table.Name) - 1; last >= 0 && p.adjacent(0); p.next() {
			if p.tok.Kind == lexer.Parameter {
				table.Name[last] += p.hole()
			} else if p.tok.Kind == lexer.Word && p.tokens[p.i-1].Kind == lexer.Parameter {
				table.Name[last] += p.fold(p.tok)
			} else {
				break
			}
		}
		if p.dialect.DashedNames && p.acceptAll(".", "*") {
			table.Name = p.names.Append(table.Name, "*")
		}
		if !p.at(".") || p.peek(1).Text == "*" {
			break
		}
		p.next()
	}
	if p.textHasHoles {
		p.markTableHoles(start)
	}
	if len(table.Name) == 0 {
		p.note(ast.Dynamic, "a table's name is not known until run time")
	}
	return table
}

func (p *parser) tablePart(parts []string) []string {
	if p.dialect.BracketNames && p.at("[") {
		return p.names.Append(parts, p.bracketName())
	}
	if !p.dialect.DashedNames {
		if p.dialect.TablesKeepCase && p.tok.IsName() {
			name := p.value()
			p.next()
			return p.names.Append(parts, name)
		}
		return p.names.Append(parts, p.name())
	}
	if !p.tok.IsName() && !p.at("[") {
		p.expected("a name")
		return parts
	}
	start, text := p.i, p.value()
	p.next()
	if p.tokens[start].Text == "[" { // legacy SQL
		p.skipTo("]")
		text = p.source(start + 1)
		p.expect("]")
	} else if p.tokens[start].Kind == lexer.Word {
		for p.adjacent(0) && (p.at("-") || p.at("*") || p.at("@") || p.at(":") || p.tok.Kind == lexer.Number || p.tok.Kind == lexer.Word) {
			p.next()
		}
		text = p.source(start)
	}
	// A decorator names a partition or a snapshot of the same table.
	if decorator := strings.IndexAny(text, "$@"); decorator > 0 && text[decorator-1] != '.' {
		text = text[:decorator]
	}
	if domain, rest, scoped := strings.Cut(text, ":"); scoped && strings.Contains(domain, ".") {
		project, path, _ := strings.Cut(rest, ".")
		parts, text = p.names.Append(parts, domain+":"+project), path
	} else if scoped {
		text = domain + "." + rest
	}
	for part := range strings.SplitSeq(text, ".") {
		if part != "" {
			parts = p.names.Append(parts, part)
		}
	}
	return parts
}

func (p *parser) bracketName() string {
	p.next()
	start := p.i
	p.skipTo("]")
	name := p.dialect.Case.Unquoted(p.source(start))
	p.expect("]")
	return name
}

// nameInString reads the dotted name in IDENTIFIER('a.b').
func (p *parser) nameInString(t *lexer.Token) []string { return p.nameIn(t.Value(p.text, p.dialect)) }

func (p *parser) nameIn(text string) []string {
	if text == "?" { // as a shape has it
		return []string{p.hole()}
	}
	p.holes = p.holes || ast.HasHole(text)
	if inner := p.nested(text); inner.bodies < maxBodies {
		if name := inner.relation().Name; name != nil && inner.done() && !inner.failed {
			p.holes = p.holes || inner.holes
			return name
		}
	}
	return []string{text}
}

func (p *parser) alias() string {
	if p.at("as") {
		if next := p.peek(1); next.Text == "(" || next.Text == "select" && p.peek(2).Text != "," && p.peek(2).Kind != lexer.EOF {
			return ""
		}
		p.next()
		switch {
		case p.tok.Kind == lexer.String, p.tok.Kind == lexer.Parameter:
			// Outside a select list, a string is a label that a shape does not keep.
			p.next()
			return ""
		case p.dialect.BracketNames && p.at("["):
			return p.bracketName()
		case p.atPair("identifier", "(") && !p.dialect.PostgresGrammar:
			name := p.identifier(p.i)
			p.next()
			p.skip()
			return name[len(name)-1]
		}
		return p.name()
	}
	if p.tok.Kind == lexer.Quoted || p.tok.Kind == lexer.Word && !p.atClause() {
		return p.name()
	}
	return ""
}

// atClause reports whether the word at the cursor starts a clause, and so is no alias.
func (p *parser) atClause() bool {
	if lexer.Reserved(p.tok.Text) {
		return true
	}
	next := p.peek(1)
	switch p.tok.Text {
	case "except", "for", "lateral", "cross", "inner", "natural", "end", "tablesample", "returning":
		return true
	case "limit", "offset", "fetch", "qualify", "window", "minus", "set", "values", "do", "loop":
		switch next.Text {
		case ",", ")", "from", "on", "where", "join", "group", "order":
			return p.at("loop") && p.procedural
		}
		return next.Kind != lexer.EOF || p.at("loop") || p.at("do")
	case "left", "right", "full", "outer", "semi", "anti", "asof", "positional", "directed":
		switch next.Text {
		case "join", "outer", "inner", "semi", "anti", "left", "right", "full", "apply", "union", "intersect", "except", "directed", "asof":
			return true
		}
	case "cluster", "distribute", "sort", "connect", "partition":
		return next.Text == "by"
	case "start":
		return next.Text == "with"
	case "pivot", "unpivot", "match_recognize", "match_condition":
		return next.Text == "(" || next.Text == "include" || next.Text == "exclude"
	case "resample":
		return next.Text == "(" && p.peek(2).Text == "using"
	case "map", "reduce":
		return p.atScript()
	case "sample":
		return next.Text == "(" || p.peek(2).Text == "(" && next.Kind == lexer.Word && !lexer.Reserved(next.Text)
	case "insert":
		return next.Text == "into" || next.Text == "overwrite"
	case "exclude":
		return next.Text == "(" || next.IsName() && !lexer.Reserved(next.Text) && p.dialect.ListExclude
	}
	return false
}

// dataType reads a type, and gives it in lower case with single spaces.
func (p *parser) dataType() string {
	start := p.i
	first := p.tok.Text
	if p.acceptAny("national", "long") && !p.atAny("char", "character", "varchar") {
		p.seek(start)
	} else if first == "setof" {
		p.next()
	}
	p.name()
	for p.at(".") && p.peek(1).IsName() {
		p.seek(p.i + 2)
	}
	if p.at("<") || p.at("<>") {
		switch first {
		case "array", "struct", "map", "range", "table", "row", "uniontype":
			p.skipAngles()
		}
	}
	if first == "interval" {
		p.intervalUnits()
	}
	p.acceptAny("precision", "varying")
	p.acceptAll("large", "object")
	if p.at("(") && !startsQuery(p.peek(1)) {
		p.skip()
	}
	_ = p.acceptAll("with", "time", "zone") || p.acceptAll("without", "time", "zone") || p.acceptAll("with", "local", "time", "zone")
	_ = p.accept("unsigned") || p.acceptAll("%", "type") || p.acceptAll("%", "rowtype") || p.accept("array")
	for p.at("[") && (p.peek(1).Text == "]" || p.peek(2).Text == "]") {
		p.skip()
	}
	if p.i == start+1 && first != "" {
		return first
	}
	return p.spell(start)
}

// spell gives the tokens from start up to the cursor, with words in lower case and no strings.
func (p *parser) spell(start int) string {
	var text strings.Builder
	for i := start; i < p.i; i++ {
		t := &p.tokens[i]
		if i > start && t.Kind != lexer.Symbol && (p.tokens[i-1].Kind != lexer.Symbol || p.tokens[i-1].Text == ")") {
			text.WriteByte(' ')
		}
		switch t.Kind {
		case lexer.Word, lexer.Symbol:
			text.WriteString(t.Text)
		case lexer.String:
			text.WriteByte('?')
		default:
			text.WriteString(p.text[t.Start:t.End])
		}
	}
	return text.String()
}

// skipAngles passes the <..> of a type. The lexer may have joined several brackets into one operator.
func (p *parser) skipAngles() {
	for depth := 0; ; {
		if p.done() {
			p.expected(">")
			return
		}
		if p.tok.Kind == lexer.Symbol {
			depth += strings.Count(p.tok.Text, "<") - strings.Count(p.tok.Text, ">")
		}
		p.skip()
		if depth <= 0 {
			return
		}
	}
}
