package postgres

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	errNoTime = errors.New("the line has no date and time: add %m to log_line_prefix")
	errPrefix = errors.New("the line does not start as --log-line-prefix says")
)

const (
	timePattern    = `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)?(?: (?:[A-Z][A-Za-z]{0,4}[TDCKB]\b|[A-Z]{3,5}|[+-]\d\d(?:\d\d)?))?`
	sessionPattern = `[0-9a-f]{8}\.[0-9a-f]{1,8}`
	ipv6Pattern    = `[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*[0-9a-f](?:%\w+)?`
	hostPattern    = `\[local\]|(?:` + ipv6Pattern + `|[\w.-]*)(?:\(\d+\))?`
)

var escapes = map[byte]string{
	'm': timePattern, 't': timePattern, 's': timePattern, 'n': `\d+\.\d+`,
	'u': `[^\n]*?`, 'd': `[^@]*?`, 'a': `.*?`, 'i': tagPattern + `|.*?`, 'b': backendPattern + `|.*?`,
	'h': hostPattern, 'r': hostPattern, 'L': hostPattern + `|\[none\]`,
	'p': `\d+`, 'P': `\d*`, 'l': `\d+`, 'c': `[0-9a-f]+\.[0-9a-f]+`,
	'v': `(?:-?\d+/\d+)?`, 'x': `\d*`, 'e': `[0-9A-Z]{5}`, 'Q': `-?\d*`,
}

type layout struct {
	setting string
	// patterns are tried in order. Where names stand between spaces, any further spaces belong to the application if they can.
	patterns []*regexp.Regexp
	// fields holds the escape of each of the pattern's groups.
	fields []byte
	// guessed is set while only their order says which names are the user and the database.
	guessed bool
}

var escape = regexp.MustCompile(`%(-?\d*)(.?)|[^%]+`)

// compile takes a value of log_line_prefix. One that was inferred has narrower patterns, so that it
// matches no line of another form, and allows for padding.
func compile(setting string, inferred bool) (*layout, error) {
	l := &layout{setting: setting}
	pattern, closing := "^", ""
	for _, piece := range escape.FindAllStringSubmatch(strings.TrimRight(setting, " "), -1) {
		text, padding, letter := piece[0], piece[1], piece[2]
		switch {
		case text[0] != '%' && inferred:
			pattern += strings.ReplaceAll(regexp.QuoteMeta(text), " ", " +")
		case text[0] != '%':
			pattern += regexp.QuoteMeta(text)
		case letter == "%":
			pattern += "%"
		case letter == "q":
			pattern, closing = pattern+"(?:", closing+")?"
		case letter != "" && escapes[letter[0]] != "":
			field := escapes[letter[0]]
			if narrow := inferredEscapes[letter[0]]; inferred && narrow != "" {
				field = narrow
			}
			field = "(" + field + ")"
			if padding != "" {
				field = " *" + field + " *"
			}
			pattern, l.fields = pattern+field, append(l.fields, letter[0])
		}
	}
	spaceless := strings.NewReplacer(escapes['u'], `\S*?`, escapes['d'], `[^@\s]*?`)
	for _, form := range slices.Compact([]string{spaceless.Replace(pattern), pattern}) {
		compiled, err := regexp.Compile(form + closing + " *$")
		if err != nil {
			return nil, err
		}
		l.patterns = append(l.patterns, compiled)
	}
	return l, nil
}

// find gives the values of a prefix's fields, or nil if it has another form.
func (l *layout) find(prefix string) []string {
	for _, pattern := range l.patterns {
		if values := pattern.FindStringSubmatch(prefix); values != nil {
			return values[1:]
		}
	}
	return nil
}

func (l *layout) fill(r *record, values []string) {
	texts := [...]*string{'u': &r.user, 'd': &r.database, 'a': &r.client, 'p': &r.pid, 'c': &r.session, 'i': &r.tag, 'b': &r.backend, 'e': &r.state, 's': &r.started}
	for i, field := range l.fields {
		switch value := strings.TrimSpace(values[i]); {
		case strings.IndexByte("mtn", field) >= 0 && len(value) > len(r.time):
			r.time = value
		case field == 'l':
			r.number, _ = strconv.ParseInt(value, 10, 64)
		case int(field) < len(texts) && texts[field] != nil:
			*texts[field] = value
		}
	}
}

// correct lets the line that authorizes a connection say which names are which.
func (l *layout) correct(values []string, user, database string) {
	if user == database {
		return
	}
	l.guessed = false
	for i, field := range l.fields {
		if !strings.ContainsRune("uda", rune(field)) {
			continue
		}
		switch {
		case values[i] == user && !slices.Contains(l.fields[:i], 'u'):
			l.fields[i] = 'u'
		case values[i] == database && !slices.Contains(l.fields[:i], 'd'):
			l.fields[i] = 'd'
		case len(values[i]) < maxName:
			l.fields[i] = 'a'
		}
	}
}

// maxName is the length at which the server cuts a name.
const maxName = 63

// prefixes reads line prefixes, by the configured setting or else by those inferred from the lines.
// One setting gives lines of several forms, and a log may span a change of setting.
type prefixes struct {
	configured *layout
	inferred   []*layout
}

const maxLayouts = 16

// learnFromHead learns from the connections at the start of a file, for the sake of the lines before them.
func (p *prefixes) learnFromHead(head string) {
	for line := range strings.Lines(head) {
		if strings.Contains(line, "connection authorized: ") {
			if entry, ok := cutLabel(unwrap(strings.TrimRight(line, "\r\n")).text); ok {
				p.read(entry, &record{})
			}
		}
	}
}

// read fills in a record from an entry's prefix. It gives nil if no layout matches.
func (p *prefixes) read(e entry, r *record) *layout {
	l, values := p.match(e.prefix)
	if values == nil {
		return nil
	}
	if p.configured == nil && strings.HasPrefix(e.text, "connection authorized: ") {
		if who := authorized.FindStringSubmatch(e.text); who != nil && (l.guessed || slices.Contains(values, who[1])) {
			l.correct(values, who[1], who[2])
		}
	}
	l.fill(r, values)
	return l
}

// match gives nil values if no layout fits.
func (p *prefixes) match(prefix string) (*layout, []string) {
	switch {
	case isHerokuPrefix(prefix):
		return herokuLayout(prefix)
	case p.configured != nil:
		return p.configured, p.configured.find(prefix)
	}
	for _, l := range p.inferred {
		if values := l.find(prefix); values != nil {
			return l, values
		}
	}
	setting, guessed := infer(prefix)
	l, err := compile(setting, true)
	if err != nil {
		return nil, nil
	}
	values := l.find(prefix)
	if values != nil {
		l.guessed = guessed
		p.inferred = append([]*layout{l}, p.inferred[:min(len(p.inferred), maxLayouts-1)]...)
	}
	return l, values
}
