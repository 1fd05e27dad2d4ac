package parser

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// call reads the parenthesis after a function's name, and the clauses that follow it.
func (p *parser) call(name []string) *ast.Expr { return p.callOn(nil, name) }

// callOn is call for a function that may be written after its first argument.
func (p *parser) callOn(receiver *ast.Expr, name []string) *ast.Expr {
	function := p.previous()
	if p.tokens[p.i-1].Kind != lexer.Word {
		function = lineage.LowerASCII(name[len(name)-1])
	}
	e := p.node(ast.Call, function)
	e.Name = name
	queries := p.textArguments(p.i - 1)
	p.next()
	start := p.i
	if !p.specialArguments(e) {
		p.arguments(e)
	}
	if !p.at(")") {
		p.expected(")")
	}
	if unknown := p.recoverAt(start, nil); unknown != nil {
		e.Kind, e.Args = ast.Call, p.exprLists.Copy(unknown)
	}
	p.expect(")")
	if e.Kind != ast.Call {
		return e
	}
	if len(name) > 1 && p.dialect.MethodCalls && !builtinSchemas[name[0]] {
		receiver, e.Name = p.columnRef(name[:len(name)-1]), name[len(name)-1:]
	}
	if receiver != nil {
		e.Args = append(p.exprLists.Copy(receiver), e.Args...)
	}
	if len(name) == 1 && slices.Contains(p.inlineFunctions, name[0]) {
		e.Name = nil
	}
	for _, query := range queries {
		p.addArg(e, query)
	}
	p.markDateParts(e)
	p.callClauses(e)
	if (function == "struct" || function == "row" || function == "struct_pack") && e.Call == nil {
		e.Kind, e.Name = ast.Row, nil
	}
	return e
}

// builtinSchemas tell the schema in main.upper(name) from the column in name.upper().
var builtinSchemas = lexer.WordSet("main pg_catalog system temp memory information_schema")

func (p *parser) clausesOf(e *ast.Expr) *ast.CallClauses {
	if e.Call == nil {
		e.Call = new(ast.CallClauses)
	}
	return e.Call
}

// orNull is the option of a cast that cannot fail.
const orNull = "or null"

func (p *parser) specialArguments(e *ast.Expr) bool {
	if p.dialect.PostgresGrammar && e.Text != "count" && p.atPair("*", ")") { // an aggregate with no arguments
		return p.accept("*")
	}
	switch e.Text {
	case "cast", "try_cast", "safe_cast", "treat":
		if e.Text == "try_cast" || e.Text == "safe_cast" {
			e.Options = orNull
		}
		p.addArg(e, p.expr())
		if !p.accept(",") {
			p.expect("as")
		}
		e.Kind, e.Name, e.Text = ast.Cast, nil, p.dataType()
		if p.accept("format") {
			p.addArg(e, p.expr())
		}
		p.keepUntil(&e.Options)
	case "extract", "date_part":
		if p.peek(1).Text != "from" && (p.peek(1).Text != "(" || p.peek(4).Text != "from") {
			return false
		}
		p.addArg(e, p.node(ast.Literal, lineage.LowerASCII(p.value())))
		p.next()
		p.keepUntil(&e.Options, "from")
		p.next()
		p.addArg(e, p.expr())
	case "position":
		if p.at(")") {
			return false
		}
		for p.addArg(e, p.binary(precCompare)); p.acceptAny("in", ",", "from"); {
			p.addArg(e, p.expr())
		}
	case "convert", "try_convert":
		if !p.dialect.DatePartFirst || p.dialect.ColonPaths || p.tok.Kind != lexer.Word || !typeNames[p.tok.Text] {
			return false
		}
		if e.Text == "try_convert" {
			e.Options = orNull
		}
		e.Kind, e.Name, e.Text = ast.Cast, nil, p.dataType()
		p.expect(",")
		e.Args = p.exprList()
	case "identifier":
		if p.dialect.PostgresGrammar {
			return false
		}
		e.Name = p.identifier(p.i - 2)
		p.skipTo()
		if p.peek(1).Text == "(" {
			p.next()
			p.next()
			p.arguments(e)
		} else {
			e.Kind, e.Text = ast.Column, ""
		}
	case "columns":
		return p.dialect.ColumnPatterns && p.columnsStar(e)
	case "xmlroot":
		p.addArg(e, p.expr())
		p.keepUntil(&e.Options)
	case "xmlelement", "xmlpi":
		if p.accept("name") {
			e.Options = p.name()
			p.accept(",")
		}
		return false
	case "trim", "xmlparse", "xmlserialize":
		if p.startsOperand(1) || p.peek(1).Text == "from" {
			p.accept("both")
			p.acceptOption(&e.Options, "leading", "trailing", "document", "content")
		}
		p.accept("from")
		return false
	default:
		return false
	}
	return true
}

var typeNames = lexer.WordSet(`int integer int2 int4 int8 bigint smallint tinyint decimal numeric real float float4 float8 double
	bool boolean bit char character nchar varchar nvarchar bpchar text date time timetz timestamp timestamptz datetime
	datetime2 interval money super varbyte varbinary`)

// columnsStar reads the argument of DuckDB's COLUMNS.
func (p *parser) columnsStar(e *ast.Expr) bool {
	clauses := &ast.StarClauses{}
	argument := p.argument("list_filter")
	e.Name = nil
	switch argument.Kind {
	case ast.Star:
		e.Name, clauses = argument.Name, cmp.Or(argument.Star, clauses)
	case ast.Text:
		clauses.Pattern = argument.Text
	default:
		clauses.Dynamic = true
	}
	clauses.Each = true
	e.Kind, e.Text, e.Star = ast.Star, "", clauses
	return true
}

func (p *parser) arguments(e *ast.Expr) {
	if p.accept("distinct") {
		p.clausesOf(e).Distinct = true
	} else {
		p.accept("all")
	}
	if p.atQuery() {
		p.addArg(e, p.subqueryOf(p.query()))
	}
	for !p.at(")") && !p.done() {
		if !p.at("order") && !p.at("returning") {
			p.addArg(e, p.argument(e.Text))
		}
		for p.argumentClause(e) {
		}
		if !p.accept(",") {
			return
		}
	}
}

// argumentClause reads one of the keywords that can follow an argument.
func (p *parser) argumentClause(e *ast.Expr) bool {
	start := p.i
	switch word := p.tok.Text; {
	case word == ",", word == ")", word == "":
		return false
	case p.acceptAny("from", "for", "placing", "value", ":", "separator", "escape", "similar", "default"):
		// Each stands for a comma, except that TRIM's FROM turns its arguments round, and FOR may skip one.
		if word == "from" && e.Text == "trim" || word == "for" && len(e.Args) == 1 {
			p.keep(&e.Options, start)
		}
		p.addArg(e, p.expr())
	case p.atAny("using", "ignore", "respect"):
		p.keepNext(&e.Options, 2)
	case p.accept("passing"):
		_ = p.acceptAll("by", "ref") || p.acceptAll("by", "value")
		p.addArg(e, p.expr())
	case p.accept("as"):
		if last := len(e.Args) - 1; last >= 0 && p.tok.IsName() {
			e.Args[last] = p.node(ast.Named, p.fold(p.tok), e.Args[last])
		}
		p.dataType()
		if p.i > start+2 {
			p.keep(&e.Options, start)
		}
	case p.accept("order"):
		p.expect("by")
		p.clausesOf(e).OrderBy = p.sortKeys()
	case p.accept("group"):
		p.expect("by")
		p.clausesOf(e).Filter = append(p.clausesOf(e).Filter, p.exprList()...)
	case p.acceptAny("having", "where", "limit"):
		if p.peek(1).Text != "(" {
			p.acceptAny("max", "min")
		}
		p.keep(&e.Options, start)
		p.clausesOf(e).Filter = append(p.clausesOf(e).Filter, p.expr())
	case p.accept("columns"):
		p.tableColumns(e)
		p.keep(&e.Options, start)
	case word == "on":
		p.keepUntil(&e.Options, ",")
	case p.accept("returning"):
		p.dataType()
		p.keep(&e.Options, start)
	case optionWords[word] && (strings.HasPrefix(e.Text, "json") || strings.HasPrefix(e.Text, "xml")):
		// What is left of SQL/JSON and SQL/XML is keywords: NULL ON ERROR, WITH WRAPPER, FORMAT JSON.
		p.keepNext(&e.Options, 1)
	}
	return p.i > start
}

var optionWords = lexer.WordSet(`null absent error empty array object true false unknown with without unique keys conditional
	unconditional wrapper keep omit quotes format json encoding utf8 utf16 utf32 preserve strip whitespace by ref indent no`)

// tableColumns reads the COLUMNS of JSON_TABLE and XMLTABLE as arguments named "columns".
func (p *parser) tableColumns(e *ast.Expr) {
	columns := p.node(ast.Named, "columns", p.node(ast.Literal, ""))
	depth := 0
	for expectName := true; !p.done() && (depth > 0 || !p.at(")")); {
		switch {
		case p.at("(") && (expectName || p.previous() == "columns"):
			depth++
			expectName = true
			p.next()
		case p.accept(")"):
			depth--
		case p.accept(","):
			expectName = true
		case expectName && p.tok.IsName() && !p.at("nested"):
			columns.Name, expectName = append(columns.Name, p.name()), false
		default:
			expectName = false
			p.skip()
		}
	}
	p.addArg(e, columns)
}

func (p *parser) argument(function string) *ast.Expr {
	next := p.peek(1)
	if p.tok.IsName() && (next.Text == "=>" || next.Text == ":=" || next.Text == "=" && p.dialect.FileTables && strings.HasPrefix(function, "read_")) {
		e := p.node(ast.Named, p.name())
		p.next()
		p.addArg(e, p.plainArgument(function))
		return e
	}
	return p.plainArgument(function)
}

func (p *parser) plainArgument(function string) *ast.Expr {
	next := p.peek(1)
	switch p.tok.Text {
	case "table":
		if next.IsName() || next.Text == "(" {
			return p.tableArgument()
		}
	case "model", "connection":
		if next.IsName() && !lexer.Reserved(next.Text) && p.dialect.DashedNames {
			p.next()
			return p.node(ast.Literal, strings.Join(p.table().Name, "."))
		}
	case "descriptor":
		if next.Text == "(" {
			e, start := p.node(ast.Literal, "descriptor"), p.i+1
			p.next()
			p.skip()
			p.keep(&e.Options, start)
			return e
		}
	case "key":
		if strings.HasPrefix(function, "json_object") && p.startsOperand(1) && next.Text != "value" && next.Text != ":" {
			p.next()
		}
	case "select":
		return p.subqueryOf(p.query())
	}
	if parameters, ok := p.lambdaParameters(function); ok {
		e := p.node(ast.Lambda, "", p.expr())
		e.Name = parameters
		return e
	}
	return p.expr()
}

// lambdaParameters reads x ->, x INT -> or (x, y) ->.
func (p *parser) lambdaParameters(function string) ([]string, bool) {
	if !p.dialect.ArrowLambdas {
		return nil, false
	}
	arrow := 1
	switch {
	case p.at("("):
		for t := p.peek(arrow); t.IsName() || t.Text == ","; t = p.peek(arrow) {
			arrow++
		}
		if p.peek(arrow).Text != ")" {
			return nil, false
		}
		arrow++
	case !p.tok.IsName():
		return nil, false
	case p.peek(1).Kind == lexer.Word && !lexer.Reserved(p.tok.Text) && !p.dialect.JSONArrows:
		arrow++
	}
	if p.peek(arrow).Text != "->" || p.dialect.JSONArrows && !takesLambda(function) {
		return nil, false
	}
	body := p.i + arrow + 1
	var names []string
	if p.at("(") {
		names = p.nameList()
	} else {
		names = p.names.Copy(p.name())
	}
	p.resumeAt(body)
	return names, true
}

func takesLambda(function string) bool {
	parts := []string{"transform", "filter", "apply", "reduce", "_match", "zip_with", "aggregate", "exists", "forall", "array_sort"}
	return !strings.HasPrefix(function, "json") && slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(function, part) })
}

// tableArgument reads TABLE t or TABLE(query), passed to a function.
func (p *parser) tableArgument() *ast.Expr {
	e := p.node(ast.TableArgument, "")
	p.next()
	grouped := p.accept("(")
	if p.atQuery() || p.at("(") {
		e.Query = p.query()
	} else {
		e.Query = p.selectTable(p.relation())
	}
	if grouped {
		p.expect(")")
	}
	p.alias()
	for {
		switch {
		case p.acceptAll("partition", "by"), p.acceptAll("order", "by"), p.acceptAll("distribute", "by"), p.acceptAll("sort", "by"):
			p.keep(&e.Options, p.i-2)
			p.addArg(e, p.direction(p.expr()))
		case p.acceptAll("with", "single", "partition"), p.acceptAll("prune", "when", "empty"), p.acceptAll("keep", "when", "empty"):
			p.keep(&e.Options, p.i-3)
		case p.at("copartition"), p.at("(") && p.previous() == "copartition":
			p.keepUntil(&e.Options)
		default:
			return e
		}
	}
}
