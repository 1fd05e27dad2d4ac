package mashup

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	tokenEnd tokenKind = iota
	// tokenWord is a keyword or a plain identifier, which may hold dots.
	tokenWord
	// tokenQuoted is an identifier written #"like this".
	tokenQuoted
	tokenText
	tokenNumber
	tokenMark
)

type token struct {
	kind  tokenKind
	text  string
	start int
}

// lexer gives one token at a time, since what follows a bracket is read by other rules.
// After a fault it gives only the end.
type lexer struct {
	source string
	// next is the offset after token.
	next  int
	token token
	err   error
}

// fail records the first fault. It quotes nothing, as an expression can hold a password.
func (l *lexer) fail(cause string) {
	if l.err == nil {
		l.err = fmt.Errorf("%s on line %d of its M expression", cause, 1+strings.Count(l.source[:l.token.start], "\n"))
	}
	l.next, l.token.kind, l.token.text = len(l.source), tokenEnd, ""
}

var (
	wordPattern   = regexp.MustCompile(`^#?[\pL_][\pL\pN\pM_]*(?:\.[\pL\pN_][\pL\pN\pM_]*)*`)
	numberPattern = regexp.MustCompile(`^(?:0[xX][0-9a-fA-F]+|(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?)`)
	markPattern   = regexp.MustCompile(`^(?:=>|<=|>=|<>|\?\?|\.\.\.?|[-+*/&=<>,()\[\]{}@?])`)
	escapePattern = regexp.MustCompile(`#\([#\w,]+\)`)
)

func (l *lexer) advance() {
	l.skipSpace()
	rest := l.source[l.next:]
	l.token = token{start: l.next}
	switch {
	case rest == "":
	case rest[0] == '"':
		l.quoted(tokenText, 1)
	case strings.HasPrefix(rest, `#"`):
		l.quoted(tokenQuoted, 2)
	case l.match(tokenWord, wordPattern), l.match(tokenNumber, numberPattern), l.match(tokenMark, markPattern):
	default:
		l.fail("an unexpected character")
	}
}

func (l *lexer) match(kind tokenKind, pattern *regexp.Regexp) bool {
	l.token.kind, l.token.text = kind, pattern.FindString(l.source[l.next:])
	l.next += len(l.token.text)
	return l.token.text != ""
}

func (l *lexer) skipSpace() {
	for {
		rest := strings.TrimLeftFunc(l.source[l.next:], unicode.IsSpace)
		l.next = len(l.source) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			rest = strings.TrimLeftFunc(rest, func(c rune) bool { return c != '\r' && c != '\n' })
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return
		}
		l.next = len(l.source) - len(rest)
	}
}

func (l *lexer) quoted(kind tokenKind, opening int) {
	start := l.next + opening
	for i := start; i < len(l.source); i++ {
		if l.source[i] != '"' {
			continue
		}
		if i++; i == len(l.source) || l.source[i] != '"' {
			text := strings.ReplaceAll(l.source[start:i-1], `""`, `"`)
			l.token.kind, l.token.text, l.next = kind, escapePattern.ReplaceAllStringFunc(text, unescape), i
			return
		}
	}
	l.fail("an unclosed quote")
}

var namedEscapes = map[string]rune{"lf": '\n', "cr": '\r', "tab": '\t', "#": '#'}

// unescape decodes a sequence such as #(cr,lf) or #(00A0).
func unescape(sequence string) string {
	var text []rune
	for name := range strings.SplitSeq(sequence[2:len(sequence)-1], ",") {
		r, named := namedEscapes[name]
		if !named {
			code, err := strconv.ParseInt(name, 16, 32)
			if r = rune(code); err != nil || !utf8.ValidRune(r) {
				return sequence
			}
		}
		text = append(text, r)
	}
	return string(text)
}

// fieldName reads the name of a field, in which spaces, keywords and leading digits need no quotes.
func (l *lexer) fieldName() string {
	name := l.token.text
	if l.token.kind != tokenQuoted {
		rest := l.source[l.token.start:]
		end := strings.IndexAny(rest, "=],\r\n")
		if end <= 0 {
			l.fail("a missing field name")
			return ""
		}
		name, l.next = strings.TrimSpace(rest[:end]), l.token.start+end
	}
	l.advance()
	return name
}
