package parser

import (
	"strings"

	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// sessionStatement reads a statement that may change the session, and passes over one that bears on nothing.
func (p *parser) sessionStatement() ast.Node {
	defer p.skipRest()
	switch {
	case p.accept("use"):
		return p.use()
	case p.accept("set"):
		return p.set()
	case p.at("reset") && p.dialect.PostgresGrammar && (p.peek(1).Text == "role" || p.peek(2).Text == "authorization"):
		return &ast.Setting{Kind: ast.SetRole}
	case p.atPair("reset", "all"), p.atPair("reset", "search_path"):
		return &ast.Setting{Kind: ast.SearchPath}
	case p.at("begin"), p.atPair("start", "transaction"):
		return &ast.Setting{Kind: ast.BeginTransaction}
	case p.atAny("commit", "end"):
		return p.endTransaction(ast.EndTransaction)
	case p.atAny("rollback", "abort"):
		return p.endTransaction(ast.Rollback)
	case p.at("savepoint"):
		return p.savepoint(ast.Savepoint)
	case p.accept("release"):
		return p.savepoint(ast.Release)
	case p.atPair("discard", "all"):
		return &ast.Setting{Kind: ast.DiscardAll}
	case p.atPair("discard", "temp"), p.atPair("discard", "temporary"):
		return &ast.Setting{Kind: ast.DiscardTemporary}
	case p.atPair("prepare", "transaction") && !p.peek(2).IsName():
		return &ast.Setting{Kind: ast.EndTransaction}
	case p.accept("prepare"):
		name := p.name()
		p.skipGroup()
		p.acceptAny("as", "from")
		start := p.i
		p.skipRest()
		return &ast.Setting{Kind: ast.Prepare, Names: []string{name}, SQL: p.source(start)}
	case p.accept("deallocate"):
		p.accept("prepare")
		if p.at("all") {
			return &ast.Setting{Kind: ast.Deallocate}
		}
		return &ast.Setting{Kind: ast.Deallocate, Names: []string{p.name()}}
	case !p.atAny("reset", "discard") && !lexer.StartsInertStatement(p.tok.Text):
		p.expected("a statement")
	}
	return nil
}

// endTransaction reads COMMIT or ROLLBACK. That of a prepared transaction ends none of this session's.
func (p *parser) endTransaction(kind ast.SettingKind) ast.Node {
	p.skipTo("to", "prepared", "and")
	switch {
	case p.accept("to"):
		return p.savepoint(ast.RollbackTo)
	case p.at("prepared"):
		return nil
	}
	return &ast.Setting{Kind: kind, Chained: p.atPair("and", "chain")}
}

func (p *parser) use() ast.Node {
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
		case !p.at("identifier") && !p.at(":"):
			return nil
		}
	}
	return p.useName(kind)
}

func (p *parser) useName(kind ast.SettingKind) ast.Node {
	var name []string
	if p.tok.Kind == lexer.String {
		name = p.nameInString(p.tok)
	} else if name = p.relation().Name; name == nil {
		return nil
	}
	if len(name) > 1 {
		kind = ast.UseSchema
	}
	return &ast.Setting{Kind: kind, Names: name}
}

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
	local := p.accept("local")
	p.accept("session")
	isVariable := p.peek(1).Text != "=" && p.acceptAny("variable", "var")
	name := strings.ToLower(p.value())
	switch name {
	case "search_path", "schema":
		p.next()
		p.acceptAny("to", "=")
		return &ast.Setting{Kind: ast.SearchPath, Local: local, Names: p.settingNames()}
	case "role", "authorization":
		p.next()
		if p.dialect.PostgresGrammar {
			p.acceptAny("to", "=")
			p.accept("none")
			return &ast.Setting{Kind: ast.SetRole, Local: local, Names: p.settingNames()}
		}
	case "catalog", "@@dataset_project_id", "@@dataset_id":
		p.next()
		p.accept("=")
		if name == "@@dataset_id" {
			return p.useName(ast.UseSchema)
		}
		return p.useName(ast.UseDatabase)
	}
	scripted := p.inScript() || p.dialect.DashedNames || p.dialect.ColonVariables
	if named := p.at("(") || p.peek(1).Text == "=" || isTriggerRow(p.tok.Text); named && (isVariable || scripted && !p.dialect.PLpgSQL) {
		return p.setVariables()
	}
	// Only a value that holds a query or a call can read anything.
	p.skipPast("=")
	for n := 0; p.peek(n).Kind != lexer.EOF; n++ {
		if p.peek(n).Text == "(" && (startsQuery(p.peek(n+1)) || n > 0 && p.peek(n-1).IsName() && !p.dialect.HiveClauses) {
			return &ast.Evaluate{Exprs: p.exprList()}
		}
	}
	return nil
}

func (p *parser) savepoint(kind ast.SettingKind) *ast.Setting {
	if p.peek(1).IsName() {
		p.accept("savepoint")
	}
	return &ast.Setting{Kind: kind, Names: []string{p.name()}}
}

// defaultPath reads ALTER ROLE, USER, DATABASE or SYSTEM, from that word on, if it sets or resets the search path.
// Otherwise it gives nil, and leaves the cursor where it was.
func (p *parser) defaultPath() *ast.Setting {
	if !p.dialect.PLpgSQL || !p.atAny("role", "user", "database", "system") || !p.peek(1).IsName() {
		return nil
	}
	start, setting := p.i, &ast.Setting{Kind: ast.DefaultPath}
	if p.acceptAny("role", "user") {
		switch p.tok.Text {
		case "current_user", "current_role", "session_user":
			setting.Role = ast.CurrentRole
		case "all":
		default:
			setting.Role = p.fold(p.tok)
		}
		p.next()
		p.accept("in")
	}
	if p.accept("database") && p.tok.IsName() {
		setting.Database = p.fold(p.tok)
		p.next()
	}
	p.accept("system")
	verb, name := p.tok.Text, strings.ToLower(p.peek(1).Value(p.text, p.dialect))
	if verb != "set" && verb != "reset" || name != "search_path" && (verb != "reset" || name != "all") {
		p.seek(start)
		return nil
	}
	p.seek(p.i + 2)
	if p.acceptAny("to", "=") {
		setting.Names = p.settingNames()
	} else if p.at("from") {
		setting.Names = []string{ast.AnySchema}
	}
	p.skipRest()
	return setting
}
