package parser

import (
	"cmp"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

func (p *parser) fromNode(kind ast.FromKind) *ast.From {
	f := p.froms.New()
	f.Kind, f.Pos = kind, p.pos()
	return f
}

func (p *parser) fromTable(table ast.Table) *ast.From {
	f := p.fromNode(ast.FromTable)
	f.Name, f.Alias, f.Pos = table.Name, table.Alias, table.Pos
	if table.Name == nil {
		f.Kind = ast.FromFiles
	}
	return f
}

func (p *parser) fromUnknown(unknown *ast.Expr) *ast.From {
	f := p.fromNode(ast.FromUnknown)
	f.Args = p.exprLists.Copy(unknown)
	return f
}

func (p *parser) fromList() []*ast.From {
	start := p.i
	list := p.joins(p.fromLists.Append(nil, p.fromItem()))
	if !p.failed && !p.endsPart() {
		// What was read so far stands, and only the rest is in doubt.
		start = p.i
		p.expected("a join or the next clause")
		if unknown := p.recoverAt(start, endsClause); unknown != nil {
			return append(list, p.fromUnknown(unknown))
		}
	} else if unknown := p.recoverAt(start, endsClause); unknown != nil {
		return p.fromLists.Copy(p.fromUnknown(unknown))
	}
	return list
}

func (p *parser) joins(list []*ast.From) []*ast.From {
	// bare holds the joins that have no condition yet: a JOIN b JOIN c ON .. ON ..
	var bare []int
	for !p.failed {
		switch {
		case p.accept(","):
			if p.done() || p.at(")") || p.at("where") || p.at("group") || p.at("order") || p.at("select") {
				return list
			}
			list, bare = p.fromLists.Append(list, p.fromItem()), nil
		case p.atPair("lateral", "view"):
			list = p.fromLists.Append(list, p.lateralView())
		case len(bare) > 0 && p.atJoinCondition():
			first := bare[len(bare)-1]
			group := p.fromNode(ast.FromGroup)
			group.Items = p.fromLists.Copy(list[first:]...)
			group.Join, list[first].Join = list[first].Join, ast.Comma
			p.joinCondition(group)
			list, bare = append(list[:first], group), bare[:len(bare)-1]
			p.descend()
		case p.atReshape():
			group := p.fromNode(ast.FromGroup)
			group.Items = list
			list, bare = p.fromLists.Copy(p.fromSuffixes(group)), nil
		default:
			var join ast.From
			if !p.joinOperator(&join) {
				return list
			}
			f := p.fromItem()
			f.Join, f.Natural, f.Lateral, f.KeepsRight = join.Join, join.Natural, f.Lateral || join.Lateral, join.KeepsRight
			addOptions(&f.Options, join.Options)
			if !p.joinCondition(f) && join.Join != ast.Cross && !join.Natural && !join.Lateral {
				bare = append(bare, len(list))
			}
			list = p.fromLists.Append(list, f)
		}
	}
	return list
}

// joinOperator reads the words up to JOIN into the fields that say how an entry is joined.
func (p *parser) joinOperator(f *ast.From) bool {
	start := p.i
	f.Join, f.KeepsRight = ast.Inner, p.at("right")
	for ; ; p.next() {
		switch word := p.tok.Text; word {
		case "natural":
			f.Natural = true
		case "cross", "left", "right", "full", "semi", "anti":
			f.Join = joinKinds[word]
		case "positional":
			f.Join, f.Options = ast.Cross, word
		case "asof":
			f.Options = word
		case "inner", "outer", "directed", "hash":
		case "join", "apply":
			f.Lateral = word == "apply"
			if f.Lateral && p.tokens[start].Text == "outer" {
				f.Options = "outer"
			}
			p.next()
			if p.dialect.DashedNames && p.peek(1).Text != "." {
				p.accept("each")
			}
			return true
		default:
			p.seek(start)
			return false
		}
	}
}

var joinKinds = map[string]ast.JoinKind{"cross": ast.Cross, "left": ast.Left, "right": ast.Right, "full": ast.Full, "semi": ast.Semi, "anti": ast.Anti}

func (p *parser) atJoinCondition() bool {
	next := p.peek(1).Text
	return p.at("on") && next != "conflict" && next != "duplicate" || p.atPair("using", "(") || p.atPair("match_condition", "(")
}

func (p *parser) joinCondition(f *ast.From) bool {
	start := p.i
	if p.accept("match_condition") {
		f.On = p.exprLists.Append(f.On, p.primary())
	}
	switch {
	case !p.atJoinCondition():
	case p.accept("using"):
		f.Using = p.nameList()
		if p.at("as") && p.dialect.PostgresGrammar {
			f.UsingAlias = p.alias()
		}
	default:
		p.next()
		start := p.i
		condition := p.expr()
		f.On = p.exprLists.Append(f.On, cmp.Or(p.recoverAt(start, endsJoin), condition))
	}
	return p.i > start
}

// lateralView reads Hive's LATERAL VIEW f(x) t AS a, b.
func (p *parser) lateralView() *ast.From {
	f := p.fromNode(ast.FromFunction)
	p.next()
	p.expect("view")
	p.acceptOption(&f.Options, "outer")
	f.Join, f.Args = ast.Cross, p.exprLists.Copy(p.primary())
	if !p.at("as") {
		f.Alias = p.alias()
	}
	if p.accept("as") || p.tok.IsName() && !p.atClause() {
		f.Columns = commaList(p, nil, p.name)
	}
	return f
}

func (p *parser) fromItem() *ast.From {
	depth := p.depth
	if !p.descend() {
		p.depth = depth
		return p.fromNode(ast.FromFiles)
	}
	alias := p.prefixAlias()
	lateral := p.accept("lateral")
	f := p.fromPrimary()
	f.Lateral = lateral
	f.Alias = cmp.Or(alias, f.Alias)
	f = p.fromSuffixes(f)
	p.depth = depth
	return f
}

// prefixAlias reads the name in name: value, if there is one.
func (p *parser) prefixAlias() (alias string) {
	if p.dialect.PrefixAliases && p.tok.IsName() && p.peek(1).Text == ":" {
		alias = p.name()
		p.next()
	}
	return alias
}

func (p *parser) fromPrimary() *ast.From {
	next := p.peek(1)
	switch {
	case p.at("("):
		return p.fromParenthesis()
	case p.tok.Kind == lexer.String && p.dialect.FileTables && lexer.IsFileName(p.value()):
		file := ast.Table{Name: p.names.Copy(p.value()), Pos: p.pos()}
		file.Alias, _, _ = strings.Cut(file.Name[0][strings.LastIndexByte(file.Name[0], '/')+1:], ".")
		p.next()
		return p.fromTable(file)
	case p.tok.Kind == lexer.Stage, p.tok.Kind == lexer.String,
		p.tok.Kind == lexer.Parameter && p.value() == "?" && next.Text != ".":
		p.next()
		p.skipGroup()
		return p.fromNode(ast.FromFiles)
	case p.at("values") && p.atQuery():
		f := p.fromNode(ast.FromQuery)
		f.Query = p.values()
		return f
	case p.at("only") && (next.IsName() || next.Text == "("), p.at("stream") && p.dialect.HiveClauses && p.startsOperand(1) && !p.clauseIsNext():
		word := p.tok.Text
		p.next()
		if !p.descend() {
			break
		}
		f := p.fromPrimary()
		addOptions(&f.Options, word)
		return f
	case p.at("unpivot") && next.IsName() && p.dialect.ImplicitUnnest:
		p.next()
		return p.fromFunctions(p.node(ast.Call, "unnest", p.unary()))
	case p.acceptAll("rows", "from", "("):
		f := p.fromFunctions(p.expr())
		for p.acceptAhead(",") {
			f.Args = append(f.Args, p.expr())
		}
		p.expect(")")
		return f
	case p.atPair("table", "(") && (p.peek(2).IsName() || p.peek(2).Text == "("):
		p.next()
		return p.fromParenthesis()
	case next.Text == "(" && p.peek(2).Text == "[" && p.dialect.DashedNames && legacyTableFunctions[p.tok.Text]:
		return p.legacyTables()
	case p.dialect.StatementPipes && p.tok.Kind == lexer.Word && p.tok.Text[0] == '$': // the result before ->>
		p.next()
		return p.fromFunctions(p.node(ast.Call, "result_scan"))
	case p.atPair("table_changes", "(") && p.dialect.HiveClauses && p.peek(2).Kind == lexer.String:
		start := p.i
		f := p.fromTable(ast.Table{Name: p.nameInString(p.peek(2)), Pos: p.pos()})
		p.next()
		p.skip()
		p.keep(&f.Options, start)
		return f
	case p.atPair("semantic_view", "("), p.atPair("graph_table", "("):
		p.note(ast.Unsupported, "what "+strings.ToUpper(p.tok.Text)+" reads is not resolved")
		p.seek(p.i + 2)
		start := p.i
		table := p.relation()
		p.skipTo()
		unknown := p.salvage(start, p.i)
		unknown.Unparsed.Tables = append(unknown.Unparsed.Tables, table)
		p.expect(")")
		return p.fromUnknown(unknown)
	case lexer.Reserved(p.tok.Text) && next.Text != "." && !p.at("case"):
		p.expected("a table")
	}
	table := p.relation()
	if p.at("!") && p.peek(2).Text == "(" {
		p.seek(p.i + 2)
	}
	if p.at("(") && table.Name != nil {
		return p.fromFunctions(p.call(table.Name))
	}
	if p.at("[") && p.dialect.ImplicitUnnest && table.Name != nil {
		return p.fromFunctions(p.node(ast.Call, "unnest", p.postfix(p.columnRef(table.Name))))
	}
	p.accept("*")
	return p.fromTable(table)
}

var legacyTableFunctions = lexer.WordSet("table_date_range table_date_range_strict flatten")

// legacyTables reads the functions that BigQuery's legacy SQL wraps a table, or the prefix of its shards, in.
func (p *parser) legacyTables() *ast.From {
	shards, start := !p.at("flatten"), p.i
	p.seek(p.i + 2)
	table := p.relation()
	if last := len(table.Name) - 1; shards && last >= 0 {
		table.Name[last] += "*"
	}
	p.skipTo()
	p.expect(")")
	f := p.fromTable(table)
	p.keep(&f.Options, start)
	return f
}

func (p *parser) fromFunctions(call *ast.Expr) *ast.From {
	f := p.fromNode(ast.FromFunction)
	f.Args = p.exprLists.Copy(call)
	return f
}

// fromParenthesis reads a subquery or a join in parentheses. Which one may show only after an inner parenthesis.
func (p *parser) fromParenthesis() *ast.From {
	f := p.fromNode(ast.FromQuery)
	p.next()
	if p.atQuery() {
		f.Query = p.enclosedQuery()
		return f
	}
	if p.dialect.PivotStatements && (p.at("describe") || p.at("show") || p.at("summarize")) && p.peek(1).IsName() {
		if p.accept("summarize") {
			f.Query, f.Options = p.tableOrQuery(), "summarize"
		} else {
			f.Kind = ast.FromFiles
		}
		p.skipTo()
		p.expect(")")
		return f
	}
	first := p.fromItem()
	if first.Kind == ast.FromQuery && first.Alias == "" && p.atQueryTail() {
		f.Query = p.queryFrom(p.parenthesized(first.Query))
	} else if first.Kind == ast.FromQuery && p.atQueryTail() {
		f.Query = p.queryFrom(p.selectAll(first))
	} else if items := p.joins(p.fromLists.Append(nil, first)); len(items) == 1 {
		f = items[0]
	} else {
		f.Kind, f.Items = ast.FromGroup, items
	}
	p.expect(")")
	return f
}

// tableOrQuery reads a query, or a table that stands for all its rows.
func (p *parser) tableOrQuery() *ast.Query {
	if p.atQuery() || p.at("(") {
		return p.query()
	}
	return p.selectAll(p.fromPrimary())
}

// fromSuffixes reads what can follow an entry: its alias, a point in time, a sample, a reshaping.
func (p *parser) fromSuffixes(f *ast.From) *ast.From {
	for named := false; ; {
		switch {
		case p.at(",") || p.at(")") || p.done():
			return f
		case p.tableOption(f):
		case p.atReshape():
			f, named = p.reshape(f), false
			p.descend()
		case named:
			return f
		default:
			start := p.i
			f.Alias = cmp.Or(p.alias(), f.Alias)
			if p.atPair("as", "(") && !startsQuery(p.peek(2)) {
				p.next()
			}
			if p.i == start && (f.Kind != ast.FromQuery || !p.at("(")) {
				return f
			}
			named = true
			if p.at("(") && !lexer.Reserved(p.peek(1).Text) && !startsQuery(p.peek(1)) {
				f.Columns = p.nameList()
			}
		}
	}
}
