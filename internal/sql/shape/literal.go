package shape

import (
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// statement is what the first words of a statement say about its literals.
type statement struct {
	start int
	// relation is CREATE TABLE or VIEW, and routine is a statement that can have a quoted body.
	relation, routine bool
	// options is set where a name can be a secret or a comment, and account where any can be.
	options, account bool
	grants, trigger  bool
	// searchPath is set when the statement's strings name schemas.
	searchPath bool
	// value is the token at which a setting's value starts, where that needs no quotes, or 0.
	value int
	// bodyChecked is set once foreignBody is known.
	bodyChecked, foreignBody bool
}

func (w *writer) classify(start int) statement {
	s := statement{start: start}
	switch w.word(start) {
	case "create", "alter":
		s.options, s.account = true, true
		const longestHeading = 8
		for i := start + 1; i < start+longestHeading && s.account; i++ {
			switch w.word(i) {
			case "table", "view":
				s.relation, s.account = w.word(i+1) != "function", false
				s.routine = !s.relation
			case "function", "procedure":
				s.routine, s.account = true, false
			case "task", "pipe", "macro", "index", "rule", "trigger", "alert", "model", "publication", "policy":
				s.account, s.trigger = false, w.word(i) == "trigger"
			case "user", "role", "secret", "integration", "stage", "server", "group", "account":
				return s
			}
		}
	case "copy", "unload", "put", "get", "attach", "comment":
		s.options = true
	case "do", "with":
		s.routine = true
	case "grant", "revoke":
		s.grants = true
	case "set", "use":
		name := start + 1
		if scope := w.word(name); scope == "local" || scope == "session" {
			name++
		}
		setting := strings.ToLower(w.token(name).Value(w.text, w.dialect))
		s.searchPath = w.word(start) == "use" && setting != "role" && setting != "warehouse"
		switch setting {
		case "search_path", "schema", "catalog", "@@dataset_id", "@@dataset_project_id":
			s.searchPath = true
		case "role", "authorization":
			s.searchPath = w.dialect.PostgresGrammar
		}
		s.options = !s.searchPath
		if s.options && w.word(start) == "set" {
			s.value = w.settingValue(name)
		}
	}
	return s
}

// isSecret reports whether the name at i is really an option's value. Snowflake takes passwords
// and comments in double quotes, or in none.
func (w *writer) isSecret(i int) bool {
	before, quoted := w.word(i-1), w.tokens[i].Kind == lexer.Quoted
	if before != "=" {
		return w.statement.account && (before == "password" && !lexer.Reserved(w.word(i)) || before == "by" && w.word(i-2) == "identified") ||
			quoted && before == "is" && w.word(w.statement.start) == "comment"
	}
	option := w.word(i - 2)
	if w.statement.account && (quoted || option != "comment" && isSecretOption(option)) {
		return true
	}
	if enclosing := w.word(w.top().opener - 2); len(w.frames) > 1 && (enclosing == "credentials" || enclosing == "encryption") {
		return true
	}
	if third := w.word(i - 3); third == "." || third == "on" || third == "where" || third == "and" || third == "or" || third == "when" {
		return false
	}
	return quoted && w.dialect.Stages && len(w.frames) == 1 && (option == "comment" || w.word(w.statement.start) == "set" && w.word(i-3) == "set")
}

func isSecretOption(option string) bool {
	parts := []string{"password", "secret", "token", "key", "credential", "passphrase", "email", "_name"}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(option, part) })
}

func (w *writer) literal(i int) {
	t := &w.tokens[i]
	switch {
	case t.Kind == lexer.String && w.holdsSQL(i) && w.embed(i):
	case w.templates[i] != nil:
		w.template(i)
	case t.Cut:
		w.remove(i, i)
		if w.dialect.CustomOperators {
			w.out = w.out[:len(w.out)-1]
		} else {
			w.out = append(w.out[:len(w.out)-1], "'?"...)
		}
	case t.Kind == lexer.Number && (w.top().keep || w.keepsNumber(i)):
		w.copy(i)
	case t.Kind == lexer.String && (w.top().keep && !isAddress(w.raw(i)) || w.keepsString(i)):
		w.top().varies = true
		w.copyName(i)
	case t.Kind == lexer.String && w.token(i-1).Kind == lexer.String && w.word(i+1) != "" && w.token(i+1).Kind == lexer.Symbol:
		w.record(w.text[t.Start:t.End]) // the rest of a string written in parts
		w.maskToken(i)
	default:
		w.remove(i, i)
	}
}

// keepsNumber reports whether a number is a column's position or a type's length.
func (w *writer) keepsNumber(i int) bool {
	const longest = 8
	f, before, next := w.top(), w.word(i-1), w.token(i+1)
	if w.tokens[i].End-w.tokens[i].Start > longest {
		return false
	}
	if before == "#" && w.dialect.ColumnPatterns {
		return true
	}
	if before != "by" && before != "," && before != "(" {
		return false
	}
	if f.ordinals {
		switch next.Text {
		case ",", ")", ";", "|>":
			return true
		case "in", "between", "is", "not", "like", "and", "or":
			return false
		}
		return next.Kind != lexer.Symbol
	}
	if len(w.frames) == 1 || i-f.opener > 3 {
		return false
	}
	if w.definition && w.followsType(f.opener) {
		return true
	}
	switch w.word(f.opener - 1) {
	case "varchar", "nvarchar", "varchar2", "varying", "character", "bpchar", "numeric", "decimal", "number", "bignumeric",
		"varbinary", "varbyte", "timestamptz", "timetz", "timestamp_ntz", "timestamp_ltz", "timestamp_tz":
		return true
	case "char", "nchar", "string", "text", "binary", "bytes", "bit", "float", "time", "timestamp", "datetime", "interval", "second",
		"int", "bigint", "smallint", "tinyint":
		// These are also functions.
		lead := w.word(f.opener - 2)
		return lead == "::" || lead == "as" || !w.operandFollows(f.opener-2)
	}
	return false
}

// followsType reports whether the parenthesis at i follows the type of a column that is being declared.
func (w *writer) followsType(i int) bool {
	const inElement = 3
	name := i - 2
	if w.word(name) == "." {
		name -= 2
	}
	lead := w.word(name - 1)
	declares := len(w.frames) == inElement && (lead == "(" || lead == ",") || lead == "column" || lead == "add" || w.word(name) == "type"
	return w.statement.relation && declares && w.token(name).IsName() && !w.operandFollows(name) && w.token(i-1).IsName() &&
		w.frames[len(w.frames)-2].clause == "" && w.frames[0].clause == ""
}

// keepsString reports whether a string names a table, a schema, a field or some columns.
func (w *writer) keepsString(i int) bool {
	if w.statement.searchPath || w.listsSearchPath(i) {
		return true
	}
	if before, next := w.word(i-1), w.word(i+1); (before == "(" || before == ",") && (next == "," || next == ")" || next == "::") {
		f := w.top()
		if f.setsPath || w.statement.trigger && w.callsFunction(f.opener) && isPlainName(w.value(i), true) {
			return true
		}
	}
	switch next := w.word(i + 1); w.word(i - 1) {
	case "comment":
		// A column's description is for people to read, unless it holds a credential.
		return w.definition && w.statement.relation && w.nesting == 0 && len(w.frames) == 2 && w.frames[0].clause == "" &&
			secrets.StripProse(w.value(i)) == w.value(i)
	case "location":
		return len(w.frames) == 1 && storageFolder.MatchString(w.value(i))
	case "[":
		return next == "]" && isPlainName(w.value(i), false) && (!w.operandFollows(i-2) || w.word(i-2) == ":" && w.dialect.ColonPaths && w.token(i-3).IsName())
	case "as":
		return w.top().clause == "select" && w.token(i+1).Kind != lexer.String
	case "(":
		switch w.word(i - 2) {
		case "identifier", "table":
			return next == ")"
		case "nextval", "currval", "setval":
			return isQualifiedName(w.value(i))
		case "table_changes":
			return w.dialect.HiveClauses
		case "columns":
			return next == ")" && w.dialect.ColumnPatterns
		}
	case "ilike", "like", "glob":
		return w.word(i-2) == "*" || w.word(i-2) == "not" && w.word(i-3) == "*"
	case "to":
		return w.word(i-2) == "similar" && w.word(i-3) == "*"
	case "language":
		return w.statement.routine && isSQLLanguage(w.value(i))
	case "from", "join", ",":
		return w.dialect.FileTables && w.top().clause == "from" && lexer.IsFileName(w.value(i))
	}
	return false
}

// storageFolder matches where a table's files are, by which a read of them is known for one of the table.
// It has no password and no query. Azure puts a container before the @.
var storageFolder = regexp.MustCompile(`^(?:(?:abfss?|wasbs?)://[\w-]+@|\w+:)?[\w.-]*(?:/[^/?@;:]*)+$`)

// callsFunction reports whether the parenthesis at i holds the arguments of a trigger's function.
func (w *writer) callsFunction(i int) bool {
	for i -= 2; w.word(i) == "."; {
		i -= 2
	}
	return w.word(i-1) == "execute"
}

// listsSearchPath reports whether a string is in the SET search_path of a routine, role or database.
func (w *writer) listsSearchPath(i int) bool {
	const mostSchemas = 64
	for n := 0; n < mostSchemas && w.word(i-1) == ","; n++ {
		i -= 2
	}
	return w.word(i-2) == "search_path" && w.word(i-3) == "set" && w.word(w.statement.start) != "update"
}

func isSQLLanguage(name string) bool {
	return strings.EqualFold(name, "sql") || strings.EqualFold(name, "plpgsql")
}

// holdsSQL reports whether a string is a routine's body or a statement to run.
func (w *writer) holdsSQL(i int) bool {
	if w.nesting >= maxNesting {
		return false
	}
	before := i - 1
	if w.word(before) == "(" {
		before--
	}
	switch w.word(before) {
	case "unload", "immediate", "execute":
		next := w.token(i + 1)
		alone := next.Kind == lexer.EOF || next.Text == ";" || next.Text == ")" && w.word(i+2) != "||" || w.masking && next.Text != "||"
		return alone && lexer.HoldsStatement(w.value(i), w.dialect)
	case "as", "do":
	default:
		if w.word(i-2) != "language" || w.word(i-3) != "do" {
			return false
		}
	}
	s := &w.statement
	if !s.routine || before != i-1 || len(w.frames) > 1 {
		return false
	}
	if !s.bodyChecked {
		s.bodyChecked = true
		for j := s.start; w.token(j).Kind != lexer.EOF && w.word(j) != ";"; j++ {
			if next := w.token(j + 1); w.word(j) == "language" && w.word(j-1) != "(" && w.word(j-1) != "," {
				s.foreignBody = !isSQLLanguage(next.Value(w.text, w.dialect))
			}
		}
	}
	return !s.foreignBody
}

// embed writes the shape of the SQL in string i, as a string.
func (w *writer) embed(i int) bool {
	value, how := w.value(i), w.style
	how.nesting++
	inner, masks := redact(value, w.dialect, how)
	if inner.Text == "" || w.masking && !w.maskWithin(i, value, masks) {
		return false
	}
	w.writes = w.writes || inner.Writes
	w.literals = append(w.literals, inner.Literals...)
	w.writeString(i, inner.Text)
	return true
}

// isTime reports whether a literal looks like a date, a time of day or seconds since 1970.
func isTime(literal string) bool {
	value := strings.Trim(literal, `'"`)
	digits := 0
	for digits < len(value) && value[digits] >= '0' && value[digits] <= '9' {
		digits++
	}
	rest := value[digits:]
	switch digits {
	case 2:
		return len(rest) >= 3 && rest[0] == ':'
	case 4:
		return len(rest) >= 6 && (rest[0] == '-' || rest[0] == '/') && rest[3] == rest[0]
	case 8, 14:
		return (rest == "" || rest[0] == 'T') && value[:2] == "20" && value[4:6] >= "01" && value[4:6] <= "12" && value[6:8] >= "01" && value[6:8] <= "31"
	case 10, 13, 16:
		return rest == "" && value[:2] >= "15" && value[:2] <= "21"
	}
	return false
}
