package ddl

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// statement is the tokens of one statement, without the comments around it and its semicolon.
type statement struct {
	script  string
	dialect *dialect.Dialect
	tokens  []lexer.Token
	line    int
	// cut is set when the text ends inside one of its quotes or comments.
	cut bool
}

func statements(text string, line int, d *dialect.Dialect) iter.Seq[statement] {
	return func(yield func(statement) bool) {
		scan, counted := lexer.Run(text, d), 0
		for start := 0; start < len(scan.Tokens)-1; {
			end := lexer.StatementEnd(scan.Tokens, start, d)
			if end > start {
				offset := int(scan.Tokens[start].Start)
				line, counted = line+strings.Count(text[counted:offset], "\n"), offset
				if !yield(statement{text, d, scan.Tokens[start:end], line, scan.Cut && scan.Tokens[end].Kind == lexer.EOF}) {
					return
				}
			}
			start = end + 1
		}
	}
}

// firstStatement has no tokens if the text has none.
func firstStatement(text string, d *dialect.Dialect) statement {
	for s := range statements(text, 1, d) {
		return s
	}
	return statement{}
}

func (s statement) text() string { return s.script[s.tokens[0].Start:s.tokens[len(s.tokens)-1].End] }

func (s statement) spelling(i int) string { return s.script[s.tokens[i].Start:s.tokens[i].End] }

// word gives a keyword or symbol in lower case, and nothing for any other token or past the end.
func (s statement) word(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].Text
}

func (s statement) find(word string) int {
	return slices.IndexFunc(s.tokens, func(t lexer.Token) bool { return t.Text == word })
}

func (s statement) startsLine() bool {
	return s.tokens[0].Start == 0 || s.script[s.tokens[0].Start-1] == '\n'
}

var modifiers = strings.Fields(`or replace alter refresh temp temporary local global private volatile transient unlogged
	secure recursive materialized external foreign dynamic iceberg hybrid event interactive semantic snapshot streaming
	live virtual managed unique clustered constraint aggregate force noforce editionable multiset set`)

// object gives the kind of thing that the statement creates, alters or drops.
func (s statement) object() string {
	if !slices.Contains([]string{"create", "alter", "drop", "undrop", "rename", "replace"}, s.word(0)) {
		return ""
	}
	i := 1
	for slices.Contains(modifiers, s.word(i)) {
		i++
	}
	if s.word(i) == "algorithm" || s.word(i) == "definer" {
		return s.word(s.find("view"))
	}
	return s.word(i)
}

func (s statement) definesRelation() bool {
	return s.word(0) == "create" && (s.object() == "table" || s.object() == "view")
}

// entering gives the USE for the database or schema that the statement creates, if it creates one.
func (s statement) entering() string {
	object := s.object()
	first := s.find(object) + 1
	if s.word(first) == "if" {
		first = max(first, s.find("exists")+1)
	}
	if s.word(0) != "create" || (object != "database" && object != "schema") || first >= len(s.tokens) || s.word(first) == "role" {
		return ""
	}
	name := s.spelling(first)
	if s.word(first+1) == "." && first+2 < len(s.tokens) {
		name += "." + s.spelling(first+2)
	}
	return "use " + object + " " + name
}

// wanted reports whether the statement bears on the catalog or the session's defaults.
func (s statement) wanted() bool {
	switch s.object() {
	case "table", "view", "schema", "index", "statistics", "sequence", "type", "domain", "function", "procedure", "routine", "macro",
		"task", "alert", "pipe", "stream", "rule", "publication", "datashare", "trigger", "policy", "rls", "masking", "row":
		return true
	case "share":
		return s.word(0) == "drop" || s.word(0) == "alter" && (s.find("table") > 0 || s.find("view") > 0 || s.find("schema") > 0)
	case "catalog":
		return s.find("share") > 0
	case "database":
		// Its settings may be an application's secrets, and a link has a password.
		return s.word(2) != "link" && (s.word(0) != "alter" || s.word(3) == "rename" || s.word(3) == "swap")
	}
	switch s.word(0) {
	case "use":
		return true
	case "do":
		return s.holdsDefinition()
	case "set", "reset":
		return s.word(1) == "search_path" || s.word(2) == "search_path" || s.word(1) == "schema" || s.word(1) == "catalog"
	case "select":
		call := s.find("set_config")
		return call > 0 && call <= 3 && call+2 < len(s.tokens) && s.spelling(call+2) == "'search_path'"
	case "grant", "revoke":
		to := max(s.find("to"), s.find("from"))
		return s.word(to+1) == "share" || s.word(to+1) == "datashare" || (s.word(to+1) == "database" && s.word(to+2) == "role")
	case "attach":
		return s.word(2) == "policy"
	}
	return false
}

var otherVerbs = strings.Fields(`end abort savepoint release undrop rename replace attach if for while loop let return assert`)

// known tells a statement that is of no use from text that is no statement, such as a misspelled CREATE.
func (s statement) known() bool {
	return lexer.StartsStatement(s.word(0)) || slices.Contains(otherVerbs, s.word(0)) || s.word(0) == "("
}

// holdsDefinition reports whether a procedural block has DDL, in its body or in a string that it may run.
func (s statement) holdsDefinition() bool {
	inDefinition := false
	for _, word := range source.Words(s.text(), s.dialect) {
		switch word {
		case "create", "alter", "drop":
			inDefinition = true
		case "table", "view", "index", "trigger", "policy", "function":
			if inDefinition {
				return true
			}
		case ";":
			inDefinition = false
		}
	}
	return false
}

// startsRows reports whether the statement is a COPY whose rows follow it in the file.
func (s statement) startsRows() bool {
	return s.word(0) == "copy" && s.word(s.find("from")+1) == "stdin"
}

// hidesDefinition reports whether a procedural block that is left out holds DDL.
func (s statement) hidesDefinition() bool {
	return slices.Contains([]string{"begin", "declare", "execute", "if"}, s.word(0)) && s.holdsDefinition()
}

// searchPath reads ALTER ROLE r [IN DATABASE d] SET search_path and ALTER DATABASE d SET search_path.
func (s statement) searchPath() *lineage.Account {
	if s.word(0) != "alter" || s.word(s.find("search_path")-1) != "set" {
		return nil
	}
	for _, analysed := range sql.Analyze(s.text(), dialect.Postgres, analyzer.Session{}, analyzer.NoCatalog).Statements {
		if e := analysed.Effects; len(e) == 1 && e[0].Kind == ast.DefaultPath && e[0].Path != nil {
			return &lineage.Account{Name: e[0].Name, Database: e[0].Database, SearchPath: e[0].Path}
		}
	}
	return nil
}

var (
	secretOption = regexp.MustCompile(`(?i)passw|pwd|secret|token|credential|(?:access|account|api|private|master)[_.]?key|jaas`)
	// rolePassword finds one in a block's body, which is a single token.
	rolePassword = regexp.MustCompile(`(?i)(\bpassword\s+)'(?:[^']|'')*'`)
	// connectionPassword finds a password in a connection string, as a call of dblink has.
	connectionPassword = regexp.MustCompile(`(?i)((?:host|hostaddr|dbname|user|port|uid)=[^\s';&]+[ ;&]+(?:password|pwd)=)[^\s';&]+|(://[^\s/:@']+:)[^\s/@']+(@)`)
)

// withoutSecrets gives the text with its credentials blanked, or with all its strings blanked.
func (s statement) withoutSecrets(allStrings bool) string {
	// In a query, a word such as token is a column, and the constant beside it is part of the definition.
	query := s.find("select")
	var text strings.Builder
	from := s.tokens[0].Start
	for i, token := range s.tokens {
		key := i - 1
		if s.word(key) == "=" || s.word(key) == "=>" {
			key--
		}
		isSecret := token.Kind == lexer.String && key >= 0 && (query < 0 || i < query || s.word(i-1) == "password") &&
			secretOption.MatchString(s.spelling(key))
		if token.Cut || isSecret || (allStrings && token.Kind == lexer.String) {
			text.WriteString(s.script[from:token.Start] + "''")
			from = token.End
		}
	}
	text.WriteString(s.script[from:s.tokens[len(s.tokens)-1].End])
	return connectionPassword.ReplaceAllString(rolePassword.ReplaceAllString(text.String(), "${1}''"), "${1}${2}hidden${3}")
}
