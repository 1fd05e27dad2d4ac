package layout

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/downwind-data/downwind/internal/lists"
)

// isCommand reports whether a terminal or a text layout would obey the character rather than show it.
func isCommand(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func replaceCommands(text string, replace func(rune) string) string {
	if !strings.ContainsFunc(text, isCommand) && utf8.ValidString(text) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	copied := 0
	for i, r := range text {
		if r >= ' ' && r <= '~' {
			continue
		}
		out.WriteString(text[copied:i])
		if isCommand(r) {
			out.WriteString(replace(r))
		} else {
			out.WriteRune(r)
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		copied = i + size
	}
	out.WriteString(text[copied:])
	return out.String()
}

// Plain spells out control characters, so that the text is one line that does nothing to a terminal.
func Plain(text string) string {
	return replaceCommands(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// PlainLines is Plain for a message that may have several lines.
func PlainLines(text string) string {
	return strings.Join(lists.Map(strings.Split(text, "\n"), Plain), "\n")
}

// plainJSON escapes the control characters that JSON allows inside strings. The value is unchanged.
func plainJSON(encoded string) string {
	return replaceCommands(encoded, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// csvCell keeps a spreadsheet from taking a cell for a formula.
func csvCell(text string) string {
	if start := strings.TrimSpace(text); start != "" && strings.ContainsRune("=+-@", rune(start[0])) {
		text = "'" + text
	}
	return Plain(text)
}

var (
	// An underscore between letters or digits is no emphasis, and is left for names to stay readable.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|~&#$!]|\\b_+|_+\\b")
	// Forges turn these into links and mentions even after a backslash, so a zero-width space splits them.
	linkStart = regexp.MustCompile(`(?i)@|\bwww\b|\b(?:https?|ftp)\b`)
)

func MarkdownText(text string) string {
	text = markup.ReplaceAllStringFunc(Plain(text), func(match string) string {
		return strings.Repeat(`\`+match[:1], len(match))
	})
	return linkStart.ReplaceAllString(text, "${0}&#8203;")
}

// MarkdownURL can be copied, and is no link, since anyone can put one in a query's tag.
func MarkdownURL(url string) string {
	return "`" + strings.NewReplacer("`", "%60", "|", "%7C").Replace(Plain(url)) + "`"
}
