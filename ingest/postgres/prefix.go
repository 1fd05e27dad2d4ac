package postgres

import (
	"errors"
	"fmt"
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

// escapes gives the pattern of each escape of log_line_prefix.
var escapes = map[byte]string{
	'm': timePattern, 't': timePattern, 's': timePattern, 'n': `\d+\.\d+`,
	'u': `.*?`, 'd': `[^@]*?`, 'a': `.*?`, 'i': tagPattern + `|.*?`, 'b': backendPattern + `|.*?`,
	'h': hostPattern, 'r': hostPattern, 'L': hostPattern + `|\[none\]`,
	'p': `\d+`, 'P': `\d*`, 'l': `\d+`, 'c': `[0-9a-f]+\.[0-9a-f]+`,
	'v': `(?:-?\d+/\d+)?`, 'x': `\d*`, 'e': `[0-9A-Z]{5}`, 'Q': `-?\d*`,
}

// layout matches the prefixes that one setting gives.
type layout struct {
	setting string
	pattern *regexp.Regexp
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
			if field = "(" + field + ")"; padding != "" {
				field = " *" + field + " *"
			}
			pattern, l.fields = pattern+field, append(l.fields, letter[0])
		}
	}
	var err error
	l.pattern, err = regexp.Compile(pattern + closing + " *$")
	return l, err
}

// fill sets what the prefix says of a record.
func (l *layout) fill(r *record, values []string) {
	for i, field := range l.fields {
		switch value := strings.TrimSpace(values[i]); field {
		case 'm', 't', 'n':
			if len(value) > len(r.time) || r.time == "" {
				r.time = value
			}
		case 'u':
			r.user = value
		case 'd':
			r.database = value
		case 'a':
			r.client = value
		case 'p':
			r.pid = value
		case 'c':
			r.session = value
		case 'l':
			r.number, _ = strconv.ParseInt(value, 10, 64)
		case 'i':
			r.tag = value
		case 'b':
			r.backend = value
		case 's':
			r.started = value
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

func newPrefixes(setting string) (*prefixes, error) {
	if setting == "" {
		return &prefixes{}, nil
	}
	configured, err := compile(setting, false)
	if err != nil {
		return nil, fmt.Errorf("--log-line-prefix is not a value of log_line_prefix: %w", err)
	}
	return &prefixes{configured: configured}, nil
}

// study learns from the connections at the start of a file, for the sake of the lines before them.
func (p *prefixes) study(head string) {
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
	if l == nil {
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

func (p *prefixes) match(prefix string) (*layout, []string) {
	layouts := p.inferred
	if p.configured != nil {
		layouts = []*layout{p.configured}
	}
	for _, l := range layouts {
		if values := l.pattern.FindStringSubmatch(prefix); values != nil {
			return l, values[1:]
		}
	}
	if p.configured != nil {
		return nil, nil
	}
	setting, guessed := infer(prefix)
	l, err := compile(setting, true)
	if err != nil {
		return nil, nil
	}
	values := l.pattern.FindStringSubmatch(prefix)
	if values == nil {
		return nil, nil
	}
	l.guessed = guessed
	p.inferred = append([]*layout{l}, p.inferred[:min(len(p.inferred), maxLayouts-1)]...)
	return l, values[1:]
}
