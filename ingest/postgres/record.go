package postgres

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// record is one event of the log, whatever its format.
type record struct {
	line int
	time string
	// pid is empty, and session too, where the log does not give it.
	pid, session string
	// started is the time at which the process started, which with pid makes a session id.
	started string
	// number counts the session's records from 1. It is zero where the log does not give it.
	number int64
	// numbered is set when session and number identify the record in any copy of the log.
	numbered bool

	user, database, client string
	tag, backend           string

	severity, message, detail, context string
	// statement is the SQL that an error or a notice is about.
	statement string
	// located is set when an error points at a place in the statement.
	located bool
	// cut is set when the end of the message may be missing.
	cut bool
	// audit is set where a platform has taken pgaudit's message apart.
	audit *audit
}

// step is what a message says that the server did with a statement.
type step int

const (
	stepNone step = iota
	// stepSimple runs a text of any number of statements.
	stepSimple
	// stepExecute runs a prepared statement, in the extended protocol.
	stepExecute
	// stepOther is a parse, a bind, a further fetch or a bare duration: no execution of its own.
	stepOther
)

type message struct {
	step step
	sql  string
	// timed is set when the message was written after the step succeeded.
	timed    bool
	duration time.Duration
}

func parseMessage(text string) message {
	var m message
	if rest, ok := strings.CutPrefix(text, "duration: "); ok {
		number, rest, _ := strings.Cut(rest, " ms")
		const year = 365 * 24 * 3600 * 1000
		if milliseconds, err := strconv.ParseFloat(number, 64); err == nil && milliseconds >= 0 && milliseconds < year {
			m.duration = time.Duration(milliseconds * float64(time.Millisecond))
		}
		text, m.timed = strings.TrimLeft(rest, " "), true
		if text == "" || strings.HasPrefix(text, "parse ") || strings.HasPrefix(text, "bind ") {
			m.step = stepOther
		}
	}
	if rest, ok := strings.CutPrefix(text, "statement:"); ok {
		m.step, m.sql = stepSimple, strings.TrimPrefix(rest, " ")
	} else if rest, ok := strings.CutPrefix(text, "execute "); ok && !strings.HasPrefix(rest, "fetch from ") {
		// A statement's name may hold colons, but is not known to hold one before a space.
		if _, m.sql, ok = strings.Cut(rest, ": "); ok || strings.HasSuffix(rest, ":") {
			m.step = stepExecute
		}
	}
	return m
}

var authorized = regexp.MustCompile(`^connection authorized: user=(.*?) database=(.*?)(?: application_name=(.*?))?(?: (?:SSL enabled|GSS) ?\(.*)?$`)

const (
	gap        = `(?:\s|--[^\n]*\n|/\*.*?\*/)`
	identifier = `("(?:[^"]|"")+"|[^\s("/;]+)`
)

var (
	firstWord   = regexp.MustCompile(`(?s)^(?:` + gap + `|\()*(\w*)`)
	executeHead = regexp.MustCompile(`(?is)^(` + gap + `*)execute\b` + gap + `*` + identifier)
	prepareHead = regexp.MustCompile(`(?is)^` + gap + `*prepare\b` + gap + `*` + identifier + gap + `*(?:\(.*?\)` + gap + `*)?as\b\s*`)
)

func verb(text string) string { return strings.ToUpper(firstWord.FindStringSubmatch(text)[1]) }

// statementsOf splits a text, and spares the lexer where there is nothing to split.
func statementsOf(text string) []string {
	if text = strings.Trim(text, "; \t\r\n"); !strings.Contains(text, ";") {
		return []string{text}
	}
	var statements []string
	for _, piece := range sql.Split(text, dialect.Postgres) {
		statements = append(statements, piece.Text)
	}
	return statements
}

// preparedBody finds the statement that a text prepares under a name. An empty name stands for the only one.
func preparedBody(text, name string) (body string, ok bool) {
	found := 0
	for _, statement := range statementsOf(text) {
		head := prepareHead.FindStringSubmatch(statement)
		if head != nil && (name == "" || strings.EqualFold(strings.Trim(head[1], `"`), strings.Trim(name, `"`))) {
			body = statement[len(head[0]):]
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
		head := executeHead.FindStringSubmatch(statement)
		if head == nil {
			continue
		}
		body, ok := preparedBody(prepared, head[2])
		if !ok {
			// A statement prepared through the protocol has no PREPARE around it.
			if len(statementsOf(prepared)) > 1 || verb(prepared) == "PREPARE" {
				continue
			}
			body = prepared
		}
		statements[i] = head[1] + body
		return strings.Join(statements, "\n;")
	}
	return text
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

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
