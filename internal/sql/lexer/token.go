// Package lexer cuts SQL text into tokens. It accepts any text.
package lexer

import (
	"strings"

	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// Kind is a kind of token.
type Kind uint8

// The kinds of token.
const (
	EOF Kind = iota
	// Word is a keyword or an unquoted name.
	Word
	// Quoted is a quoted name.
	Quoted
	String
	Number
	// Parameter is a bind marker or variable: ?, $1, @name, ${name}, {{ name }}.
	Parameter
	// Stage is a location of files: @stage/path.
	Stage
	// Symbol is an operator or punctuation.
	Symbol
)

// Token is a stretch of the text.
type Token struct {
	// Text is a Word in lower case, or a Symbol. It is empty for other kinds, so comparing it with
	// a keyword is enough.
	Text       string
	Start, End int32
	Kind       Kind
	// Cut is set for a string or quoted name that the text ends in.
	Cut bool
}

// IsName reports whether the token could be a name.
func (t *Token) IsName() bool { return t.Kind == Word || t.Kind == Quoted }

// Reserved reports whether a lower-case word is a name in no dialect, unless it is quoted or follows a dot.
func Reserved(word string) bool {
	switch word {
	case "select", "from", "where", "group", "having", "order", "union", "intersect", "on", "join", "and", "or",
		"not", "as", "case", "when", "then", "else", "in", "is", "between", "like", "distinct", "with", "into",
		"using", "null", "true", "false", "create", "by", "all":
		return true
	}
	return false
}

// StartsStatement reports whether a lower-case word can begin a statement that bears on lineage.
func StartsStatement(word string) bool {
	switch word {
	case "select", "with", "insert", "update", "delete", "merge", "create", "alter", "drop", "truncate", "copy",
		"unload", "begin", "declare", "call", "use", "execute", "export", "from", "values", "table":
		return true
	}
	return false
}

// HoldsStatement reports whether the value of a string starts like a statement.
func HoldsStatement(value string, d *dialect.Dialect) bool {
	const lookedAt = 4096
	var scan Scan
	scan.Run(value[:min(len(value), lookedAt)], d)
	for _, t := range scan.Tokens {
		if t.Text != "(" {
			return StartsStatement(t.Text)
		}
	}
	return false
}

// IsFileName reports whether the value of a string can name a table after FROM. A URL with a user or
// a query cannot, since either may hold a secret.
func IsFileName(value string) bool {
	dot := strings.LastIndexByte(value, '.')
	if dot < 0 || strings.ContainsAny(value, "?@") {
		return false
	}
	switch strings.ToLower(value[dot+1:]) {
	case "csv", "tsv", "parquet", "json", "jsonl", "ndjson", "gz", "zst", "xlsx", "avro":
		return true
	}
	return false
}
