package parser

import (
	"fmt"
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// script reads every statement of the text.
func (p *parser) script(list []ast.Statement) []ast.Statement {
	return p.statements(list, 0, len(p.tokens)-1)
}

// statements reads the tokens from start up to limit. The keywords of a block, such as IF .. THEN, count
// as steps of their own, so that blocks need no nesting.
func (p *parser) statements(list []ast.Statement, start, limit int) []ast.Statement {
	for end := -1; start < limit; {
		if p.tokens[start].Text == ";" {
			start++
			continue
		}
		if end < start {
			for end = start; end < limit && p.tokens[end].Text != ";"; {
				end++
			}
		}
		p.end, p.failed, p.problems, p.into, p.attached, p.depth = end, false, nil, nil, nil, 0
		p.seek(start)
		if p.definesBody() {
			p.end = min(lexer.StatementEnd(p.tokens, start, p.dialect), limit)
		}
		statement := ast.Statement{Pos: p.pos(), End: p.base + p.tokens[p.end-1].End, Guarded: p.guardedFrom > 0}
		node, control := p.step(start)
		if p.failed {
			node = p.salvage(start, p.end).Unparsed
			p.problems = append(p.problems, p.failure)
		}
		statement.Node, statement.Problems = node, p.problems
		if !control || node != nil || p.problems != nil {
			list = append(append(list, statement), p.attached...)
		}
		start = max(p.i, start+1)
	}
	return list
}

// step reads one statement, or one control step of a script.
func (p *parser) step(start int) (node ast.Node, control bool) {
	switch {
	case p.tokens[p.end-1].End-p.tokens[start].Start > MaxBytes:
		p.fail(ast.Limit, fmt.Sprintf("the statement is longer than %d MiB", MaxBytes>>20))
		return nil, false
	case p.tokens[p.end-1].Cut, p.cut && p.tokens[p.end].Kind == lexer.EOF:
		p.seek(p.end - 1)
		p.fail(ast.CutOff, "the text ends inside a string, a quoted name or a comment")
		return nil, false
	}
	if node, control = p.control(); control {
		return node, true
	}
	if p.native != nil && !p.procedural && p.blocks == 0 {
		if node = p.native(p.text, p.tokens[start:p.end], p.base); node != nil {
			p.skipRest()
			return node, false
		}
	}
	node = p.statement()
	if p.into != nil {
		if q, ok := node.(*ast.Query); ok {
			p.into.Query, node = q, p.into
		}
	}
	if !p.done() && !p.accept("->>") {
		p.expected("the end of the statement")
	}
	return node, false
}

func (p *parser) statement() ast.Node {
	switch p.tok.Text {
	case "with", "from", "select", "(", "values", "table", "pivot", "unpivot", "pivot_wider", "pivot_longer",
		"insert", "update", "delete", "merge":
		return p.queryStatement()
	case "create":
		return p.create()
	case "replace":
		if p.peek(1).Text == "table" {
			return p.create()
		}
		return p.modify(nil)
	case "alter":
		return p.alter()
	case "drop", "undrop":
		return p.drop()
	case "truncate":
		return p.truncate()
	case "rename":
		return p.renameTables()
	case "grant":
		return p.grant()
	case "apply":
		return p.flow(ast.Table{})
	case "using": // Athena's USING EXTERNAL FUNCTION
		p.skipTo("select", "with", "insert")
		return p.queryStatement()
	case "attach":
		return p.attachPolicy()
	case "copy":
		return p.copyStatement()
	case "unload":
		return p.unload()
	case "export":
		return p.export()
	case "load":
		return p.loadData()
	case "cache":
		return p.cache()
	case "summarize":
		p.next()
		return p.tableOrQuery()
	case "explain":
		return p.explain()
	case "call":
		return p.callStatement()
	case "do":
		return p.doBlock()
	case "execute", "exec":
		return p.execute()
	case "declare":
		p.next()
		return p.declaration()
	}
	if setting, ok := p.sessionStatement(); ok {
		return setting
	}
	if !inertStatements[p.tok.Text] {
		p.expected("a statement")
	}
	p.skipRest()
	return nil
}

// inertStatements are the first words of statements that bear on no lineage.
var inertStatements = wordSet(`show describe desc comment revoke deny vacuum analyze analyse reindex cluster checkpoint
	lock unlock listen unlisten notify savepoint release start fetch move close refresh reassign security import
	put get list ls remove rm unset optimize msck repair fsck uncache clear add pragma install force detach
	cancel restore convert generate reorg sync kill undo go dfs`)

func (p *parser) queryStatement() ast.Node {
	if p.at("with") && p.peek(2).Text == "as" && p.peek(3).Text == "procedure" {
		p.next()
		return p.anonymousProcedure()
	}
	var inline string
	if (p.atPair("with", "function") || p.atPair("with", "session")) && p.peek(2).IsName() && p.peek(2).Text != "as" {
		start := p.i
		p.skipInlineFunctions()
		p.keep(&inline, start)
	}
	with := p.with()
	switch {
	case p.directory():
		q := p.parenthesized(p.query())
		q.With = with
		return &ast.Export{Query: q}
	case p.atModify():
		return p.modify(with)
	case p.at("from") && p.multiInsertFollows():
		return p.fromInserts(with)
	}
	q := p.queryAfter(with)
	addOptions(&q.Options, inline)
	return q
}

// skipInlineFunctions passes Trino's WITH SESSION and WITH FUNCTION, whose bodies can hold no query.
func (p *parser) skipInlineFunctions() {
	for p.next(); !p.done() && !p.at("select") && (!p.at("with") || p.peek(1).Text == "time"); {
		p.skip()
	}
}

// explain gives the statement only if it is run.
func (p *parser) explain() ast.Node {
	p.next()
	runs := false
	if p.at("(") && !startsQuery(p.peek(1)) {
		for p.next(); !p.done() && !p.accept(")"); p.next() {
			if off := p.peek(1).Text; (p.at("analyze") || p.at("analyse")) && off != "false" && off != "off" {
				runs = true
			}
		}
	} else {
		runs = p.acceptAny("analyze", "analyse")
		p.accept("verbose")
	}
	if !runs || !p.descend() {
		p.skipRest()
		return nil
	}
	return p.statement()
}

// cache reads Spark's CACHE TABLE t AS query, which makes a temporary view.
func (p *parser) cache() ast.Node {
	p.next()
	if p.at("select") {
		return p.query()
	}
	p.accept("lazy")
	p.expect("table")
	create := &ast.Create{Table: p.table(), View: true, Temporary: true}
	if p.accept("options") {
		p.skipGroup()
	}
	if p.accept("as"); p.done() {
		return nil
	}
	create.Query = p.query()
	return create
}

func (p *parser) sessionStatement() (ast.Node, bool) {
	setting := &ast.Setting{}
	switch p.tok.Text {
	case "use":
		return p.use(), true
	case "set":
		return p.set(), true
	case "reset":
		if next := p.peek(1).Text; p.dialect.PostgresGrammar && (next == "role" || p.peek(2).Text == "authorization") {
			setting.Kind = ast.SetRole
		} else if next != "all" && next != "search_path" {
			setting = nil
		}
	case "begin", "start":
		if setting.Kind = ast.BeginTransaction; p.at("start") && p.peek(1).Text != "transaction" {
			return nil, false
		}
	case "commit", "rollback", "abort", "end":
		if setting.Kind = ast.EndTransaction; p.at("rollback") || p.at("abort") {
			setting.Kind = ast.Rollback
		}
		p.skipTo("to", "prepared", "and")
		if setting.Chained = p.atPair("and", "chain"); p.at("to") || p.at("prepared") {
			setting = nil
		}
	case "discard":
		switch p.peek(1).Text {
		case "all":
			setting.Kind = ast.DiscardAll
		case "temp", "temporary":
			setting.Kind = ast.DiscardTemporary
		default:
			setting = nil
		}
	case "prepare":
		if p.next(); p.at("transaction") && !p.peek(1).IsName() {
			setting.Kind = ast.EndTransaction
			break
		}
		setting.Kind, setting.Names = ast.Prepare, []string{p.name()}
		p.skipGroup()
		p.acceptAny("as", "from")
		start := p.i
		p.skipRest()
		setting.SQL = p.source(start)
	case "deallocate":
		p.next()
		p.accept("prepare")
		if setting.Kind = ast.Deallocate; !p.at("all") {
			setting.Names = []string{p.name()}
		}
	default:
		return nil, false
	}
	if p.skipRest(); setting == nil {
		return nil, true
	}
	return setting, true
}

func (p *parser) use() ast.Node {
	defer p.skipRest()
	p.next()
	kind := ast.UseSchema
	if p.dialect.UseNamesDatabase {
		kind = ast.UseDatabase
	}
	if p.peek(1).Kind != lexer.EOF && p.peek(1).Text != "." {
		switch {
		case p.accept("catalog"), p.dialect.UseNamesDatabase && p.accept("database"):
			kind = ast.UseDatabase
		case p.acceptAny("schema", "database", "namespace"):
			kind = ast.UseSchema
		case !p.at("identifier"):
			return nil
		}
	}
	return p.useName(kind)
}

func (p *parser) useName(kind ast.SettingKind) ast.Node {
	var name []string
	if p.tok.Kind == lexer.String {
		name = p.nameInString(p.tok)
	} else if name = p.table().Name; name == nil {
		return nil
	}
	if len(name) > 1 {
		kind = ast.UseSchema
	}
	return &ast.Setting{Kind: kind, Names: name}
}

// settingNames reads a setting's list of names, which is nil for its default.
func (p *parser) settingNames() (names []string) {
	for more := !p.at("default") && !p.at("from"); more && !p.done(); more = p.accept(",") {
		switch {
		case p.tok.Kind == lexer.String && p.dialect.FileTables:
			names = append(names, strings.Split(p.value(), ",")...)
		case p.tok.IsName():
			names = append(names, p.fold(p.tok))
		default:
			names = append(names, p.value())
		}
		p.next()
	}
	return names
}

func (p *parser) set() ast.Node {
	defer p.skipRest()
	p.next()
	local := p.accept("local")
	p.acceptAny("session", "variable", "var")
	name := strings.ToLower(p.value())
	switch name {
	case "search_path", "schema":
		p.next()
		p.acceptAny("to", "=")
		return &ast.Setting{Kind: ast.SearchPath, Local: local, Names: p.settingNames()}
	case "role", "authorization":
		if p.next(); p.dialect.PostgresGrammar {
			p.acceptAny("to", "=")
			p.accept("none")
			return &ast.Setting{Kind: ast.SetRole, Local: local, Names: p.settingNames()}
		}
	case "catalog", "@@dataset_project_id", "@@dataset_id":
		p.next()
		if p.accept("="); name == "@@dataset_id" {
			return p.useName(ast.UseSchema)
		}
		return p.useName(ast.UseDatabase)
	}
	// Only a value that holds a query or a call can read anything.
	p.skipTo("=")
	p.next()
	for n := 0; p.peek(n).Kind != lexer.EOF; n++ {
		if p.peek(n).Text == "(" && (startsQuery(p.peek(n+1)) || n > 0 && p.peek(n-1).IsName() && !p.dialect.HiveClauses) {
			return &ast.Evaluate{Exprs: p.exprList()}
		}
	}
	return nil
}
