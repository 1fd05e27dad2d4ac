package postgres

import (
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// tokens is what is left of a statement, for the commands whose details the parser's tree leaves out.
type tokens struct {
	text string
	// rest ends with an EOF.
	rest []lexer.Token
}

func lex(text string) *tokens { return &tokens{text, lexer.Run(text, dialect.Postgres).Tokens} }

func (t *tokens) next() lexer.Token {
	token := t.rest[0]
	if token.Kind != lexer.EOF {
		t.rest = t.rest[1:]
	}
	return token
}

// accept passes a keyword or a symbol, if one of those comes next.
func (t *tokens) accept(words ...string) bool {
	found := slices.Contains(words, t.rest[0].Text)
	if found {
		t.next()
	}
	return found
}

func (t *tokens) value() string {
	token := t.next()
	return token.Value(t.text, dialect.Postgres)
}

// name reads an identifier as the server stores it.
func (t *tokens) name() string {
	if t.rest[0].Kind == lexer.Word {
		return t.next().Text
	}
	return t.value()
}

// verb gives a text's first keyword, in lower case.
func verb(text string) string {
	// Every logged statement is asked for it, and most start with it: those are spared the lexer.
	word, _, _ := strings.Cut(text, " ")
	for _, common := range []string{"select", "insert", "update", "delete", "with", "begin", "commit"} {
		if len(word) == len(common) && strings.EqualFold(word, common) {
			return common
		}
	}
	if word != "" && !strings.ContainsFunc(word, func(c rune) bool { return !unicode.IsLetter(c) }) {
		return strings.ToLower(word)
	}
	// The comments before it are short, however long the statement is.
	for size := 128; ; size *= 4 {
		t := lex(text[:min(size, len(text))])
		for t.accept("(") {
		}
		if first := t.next(); t.rest[0].Kind != lexer.EOF || size >= len(text) {
			return first.Text
		}
	}
}

func isQuery(verb string) bool {
	return verb == "select" || verb == "with" || verb == "values" || verb == "table"
}

func isWrite(verb string) bool {
	return verb == "insert" || verb == "update" || verb == "delete" || verb == "merge"
}

// statementsOf splits a text, and spares the lexer where there is nothing to split.
func statementsOf(text string) []string {
	if text = strings.Trim(text, "; \t\r\n"); !strings.Contains(text, ";") {
		return []string{text}
	}
	return lists.Map(sql.Split(text, dialect.Postgres), func(piece sql.Piece) string { return piece.Text })
}

// leavesTransactionOpen reports whether a session is in a transaction after a statement, given whether it was before.
func leavesTransactionOpen(statement string, open bool) bool {
	switch verb(statement) {
	case "begin", "start":
		return true
	case "commit", "end", "rollback", "abort":
		script := parser.Parse(statement, dialect.Postgres)
		defer script.Release()
		return open && !slices.ContainsFunc(script.Statements, func(s ast.Statement) bool {
			setting, ok := s.Node.(*ast.Setting)
			return ok && !setting.Chained && setting.Kind != ast.RollbackTo
		})
	}
	return open
}

func cutPrepare(statement string) (name, body string, ok bool) {
	if verb(statement) != "prepare" {
		return "", "", false
	}
	t := lex(statement)
	t.next()
	name = t.value()
	for t.rest[0].Kind != lexer.EOF {
		if token := t.next(); token.Text == "as" {
			return name, strings.TrimLeft(statement[token.End:], " \t\r\n"), true
		}
	}
	return "", "", false
}

// AsRun gives the statement inside a lone PREPARE, and any other text as it is.
// pgaudit and pg_stat_statements record the runs of a prepared statement under the text of its PREPARE.
func AsRun(text string) string {
	if statements := statementsOf(text); len(statements) == 1 {
		if _, body, ok := cutPrepare(statements[0]); ok {
			return body
		}
	}
	return text
}

// preparedAs finds the one statement that a text prepares under a name.
func preparedAs(name, text string) (body string, ok bool) {
	statements, found := statementsOf(text), 0
	// A statement prepared through the protocol has no PREPARE around it.
	if len(statements) == 1 && verb(text) != "prepare" {
		return text, true
	}
	for _, statement := range statements {
		if itsName, itsBody, ok := cutPrepare(statement); ok && lineage.SameName(itsName, name) {
			body = itsBody
			found++
		}
	}
	return body, found == 1
}

// withPrepared puts the prepared statement, which the server gives in the detail, in the place of its EXECUTE.
func withPrepared(text, detail string) string {
	prepared, ok := strings.CutPrefix(detail, "prepare: ")
	if !ok {
		return text
	}
	statements := statementsOf(text)
	for i, statement := range statements {
		t := lex(statement)
		comments := statement[:t.rest[0].Start]
		if !t.accept("execute") {
			continue
		}
		if body, ok := preparedAs(t.value(), prepared); ok {
			statements[i] = comments + body
			return strings.Join(statements, "\n;")
		}
	}
	return text
}

func mentions(text, name string) bool {
	return slices.ContainsFunc(lex(text).rest, func(token lexer.Token) bool {
		return token.IsName() && lineage.SameName(token.Value(text, dialect.Postgres), name)
	})
}

// outline hashes a statement without its literals and comments. It is part of stored ids, so it must never change.
func outline(text string) uint32 {
	hash := uint32(2166136261)
	for i := 0; i < len(text); i++ {
		var opener, closer string
		switch c := text[i]; {
		case c == '\'':
			opener, closer = "'", "'"
		case strings.HasPrefix(text[i:], "--"):
			opener, closer = "--", "\n"
		case strings.HasPrefix(text[i:], "/*"):
			opener, closer = "/*", "*/"
		case c == '$' && i+1 < len(text) && !isDigit(text[i+1]):
			return hash
		case isDigit(c), c <= ' ':
			continue
		default:
			hash = (hash ^ uint32(c)) * 16777619
			continue
		}
		inside, _, closed := strings.Cut(text[i+len(opener):], closer)
		// Past an escape or a nested comment, it is not certain where the hidden text ends.
		if !closed || strings.Contains(inside, `\`) || strings.Contains(inside, "/*") {
			return hash
		}
		i += len(opener) + len(inside) + len(closer) - 1
	}
	return hash
}
