package shape

import (
	"slices"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// ambiguousString gives the offset of the body of the first string that may not end where the lexer ended it, or -1.
// If a server took its last \' for a quote, all that follows is inside out, and its literals look like names.
func ambiguousString(text string, scan *lexer.Scan, d *dialect.Dialect) int {
	if d.BackslashEscapes {
		return -1
	}
	escapes := strings.IndexByte(text, '\\') >= 0
	for i := 0; i < len(scan.Tokens)-1 && (escapes || d.UnknownQuoting); i++ {
		t, next := &scan.Tokens[i], &scan.Tokens[i+1]
		first := text[t.Start]
		joined := next.Start == t.End && next.Kind != lexer.Symbol && next.Kind != lexer.EOF
		// Only a shape that was made past such a quote has a marker joined to a name, as in ?Brien?.
		if first == '?' && t.Kind == lexer.Parameter && joined && next.Kind == lexer.Word && !lexer.Reserved(next.Text) && next.Text != "end" {
			return int(t.End)
		}
		quoted := t.Kind == lexer.String && first != '$' && first|0x20 != 'e' || t.Kind == lexer.Quoted && first == '"' && d.UnknownQuoting
		if !escapes || !quoted {
			continue
		}
		start, end := t.Body(text, d)
		// Of two quotes in a row, the first may be escaped, and the second end the string.
		inner := d.UnknownQuoting && hasEscaped(text[start:end], text[start-1:start])
		if !inner && (t.Cut || !endsInEscape(text[start:end])) {
			continue
		}
		isEscapeClause := i > 0 && scan.Tokens[i-1].Text == "escape" && end == start+1
		if !isEscapeClause && (d.UnknownQuoting || joined || scan.Cut) {
			return start
		}
	}
	return -1
}

func endsInEscape(text string) bool { return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1 }

func hasEscaped(body, quote string) bool {
	parts := strings.Split(body, quote)
	return slices.ContainsFunc(parts[:len(parts)-1], endsInEscape)
}

// unquotedValueEnd gives the end of a value with no quotes that starts at token i, or i if none does.
func (w *writer) unquotedValueEnd(i, last int) int {
	end := i
	switch t := &w.tokens[i]; {
	case i == w.statement.value && i > 0:
		for end < last && !w.endsSetting(end) {
			end++
		}
		if end == i+1 && (t.Kind == lexer.Parameter || t.Text == "default" || t.Text == "on" || t.Text == "off") {
			return i
		}
	case t.Kind == lexer.Word && strings.HasPrefix(w.text[t.End:], "://"):
		for end++; end < last && w.tokens[end].Start == w.tokens[end-1].End && w.word(end) != ";"; {
			end++
		}
	}
	return end
}

// endsSetting tells the end of a SET from the semicolon in a connection string, which Spark takes with no quotes.
func (w *writer) endsSetting(i int) bool {
	if w.word(i) != ";" {
		return false
	}
	next := w.token(i + 1)
	return !w.dialect.HiveClauses || next.Start > w.tokens[i].End || lexer.StartsStatement(next.Text) && w.word(i+2) != "="
}

// settingValue gives the token at which the value of a SET starts, if that can be any text, or 0.
func (w *writer) settingValue(name int) int {
	const longestKey = 128
	isVariable := w.word(name) == "var" || w.word(name) == "variable" || w.word(name) == "(" || w.word(name) == "new"
	dotted := false
	for i := name; i < name+longestKey && !isVariable && w.word(i) != ";" && !w.dialect.DashedNames; i++ {
		switch word := w.word(i); {
		case word == "=", word == "to" && w.word(i-1) != ".":
			if dotted || w.dialect.HiveClauses && !w.scripted || w.dialect.FileTables {
				return i + 1
			}
			return 0
		case word == ".", word == ":", w.token(i).Kind == lexer.Quoted:
			dotted = true
		}
	}
	return 0
}

func (w *writer) removeUnquoted(first, end int) {
	start, stop := int(w.tokens[first].Start), int(w.tokens[end-1].End)
	w.marker(first)
	w.record(w.text[start:stop])
	w.mask(start, stop, "0")
	// What looks like a comment is a part of the value, unless a space comes before it.
	if stop < len(w.text) && w.text[stop] > ' ' {
		stop = int(w.tokens[end].Start) + 1
	}
	w.dropped = append(w.dropped, mask{start: start, end: stop})
}

// inDropped reports whether an offset is in a value that had no quotes. Offsets must be given in order.
func (w *writer) inDropped(offset int) bool {
	for len(w.dropped) > 0 && w.dropped[0].end <= offset {
		w.dropped = w.dropped[1:]
	}
	return len(w.dropped) > 0 && w.dropped[0].start <= offset
}

func (w *writer) quotedName(i int) bool {
	raw := w.raw(i)
	switch {
	case raw[0] == '"' && w.dialect.UnknownQuoting && w.isValue(i):
		w.remove(i, i)
	case w.dialect.ColonPaths && w.inPath(i) && !isPlainName(w.value(i), false):
		quote := raw[len(raw)-1:]
		w.write(i, quote+"?"+quote)
		w.record(raw)
		w.maskToken(i)
	case strings.Contains(raw, "://"):
		w.top().varies = true
		w.copyName(i)
	default:
		return false
	}
	return true
}

// isValue reports whether the double quotes at i are likelier to hold a string, as in MySQL, than a name.
func (w *writer) isValue(i int) bool {
	value := w.value(i)
	if w.word(i-1) == "." || w.word(i+1) == "." {
		return false
	}
	switch f := w.top(); w.word(i - 1) {
	case "=", "<>", "!=", "<", ">", "<=", ">=", "like":
		return !isPlainName(value, false)
	default:
		return (f.list || f.row) && !isPlainName(value, false) || isAddress(value) || strings.Contains(value, "://")
	}
}

// inPath reports whether the name at i is a key in column:key.key or column[0].key.
func (w *writer) inPath(i int) bool {
	const longest = 64
	for n := 0; n < longest && w.word(i-1) == "." && w.word(i-2) != "]"; n++ {
		i -= 2
	}
	before := w.token(i - 2)
	return w.word(i-1) == "." || w.word(i-1) == ":" && (before.IsName() && !lexer.Reserved(before.Text) || before.Text == ")" || before.Text == "]")
}

// copyName copies a name. If it is a URL, that is without its credentials, query and fragment.
func (w *writer) copyName(i int) {
	t := &w.tokens[i]
	start, end := t.Body(w.text, w.dialect)
	scheme, rest, isURL := strings.Cut(w.text[start:end], "://")
	if !isURL {
		w.copy(i)
		return
	}
	host, queryEnd := end-len(rest), end
	if at := strings.IndexAny(rest, "?#"); at >= 0 {
		queryEnd = host + at + len(strings.TrimRight(rest[at:], "`\""))
		end, rest = host+at, rest[:at]
	}
	// Azure puts a container, and no secret, before the @. A key may hold a slash.
	kept, user := host, rest[:max(strings.LastIndexByte(rest, '@'), 0)]
	isContainer := strings.Contains(scheme, "abfs") || strings.Contains(scheme, "wasb")
	if strings.Contains(user, ":") || user != "" && !isContainer && !strings.Contains(user, "/") {
		kept += len(user) + 1
	}
	w.mask(host, kept, "")
	w.mask(end, queryEnd, "")
	w.write(i, w.text[t.Start:host]+w.text[kept:end]+w.text[queryEnd:t.End])
}

func isAddress(text string) bool {
	local, domain, found := strings.Cut(text, "@")
	return found && len(local) > 1 && strings.Contains(domain, ".")
}

// isPlainName reports whether text looks like the name of a column or field, and not like an address, an id or a token.
// With strict, it must be one word in lower case or camel case, or several such joined by dots.
func isPlainName(text string, strict bool) bool {
	const longest, most = 48, 4
	digits, capitals := 0, 0
	for _, r := range text {
		switch {
		case unicode.IsDigit(r):
			digits++
		case unicode.IsUpper(r):
			capitals++
		case unicode.IsLetter(r), r == '_', r == '.' && strict, !strict && (r == ' ' || r == '-' || r == '$' || r == '?'):
		default:
			return false
		}
	}
	return text != "" && len(text) <= longest && digits <= most && (!strict || capitals <= most)
}

func isQualifiedName(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`_."$`, r)
	})
}
