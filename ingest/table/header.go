package table

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	// maxTitleRows is how far down the header may be.
	maxTitleRows = 30
	maxHeading   = 256
	maxColumns   = 4096
)

// layout is where a file's headings are, and how its rows are written.
type layout struct {
	headings []string
	known    map[string]bool
	json     bool

	delimiter byte
	// above counts the lines before the first row, the header's included.
	above int
	// positional is set when the user gave the headings, and any others are unnamed.
	positional bool
	// spaced is set when a space follows each delimiter.
	spaced bool
	// returnsOnly is set when lines end in a carriage return alone.
	returnsOnly bool
	quoting
}

func newLayout(headings []string, options source.Options) layout {
	l := layout{headings: headings, known: map[string]bool{}}
	for _, heading := range headings {
		l.known[normal(heading)] = true
	}
	for field, heading := range options.Columns {
		l.known[normal(field)] = l.known[normal(heading)] || l.known[normal(field)]
	}
	return l
}

func (l layout) has(headings []string) bool {
	return slices.ContainsFunc(headings, func(heading string) bool { return l.known[normal(heading)] })
}

func (l layout) open(body io.Reader, row *Row) records {
	if l.json {
		return &jsonRows{values: jsonstream.NewReader(body)}
	}
	row.setHeadings(l.headings)
	if l.returnsOnly {
		body = decode.LineFeeds(body)
	}
	return newCSVRows(&lines{source: body, number: 1}, l)
}

// normal gives the spelling under which headings are compared. NUL stays, or undecoded UTF-16 would match.
func normal(heading string) string { return string(appendNormal(make([]byte, 0, 64), heading)) }

func appendNormal(to []byte, heading string) []byte {
	for _, c := range heading {
		switch {
		case c >= 'a' && c <= 'z', c >= '0' && c <= '9', c == 0:
			to = append(to, byte(c))
		case unicode.IsLetter(c), unicode.IsDigit(c):
			to = utf8.AppendRune(to, unicode.ToLower(c))
		}
	}
	return to
}

// findHeader tries each delimiter on each of the first rows.
func findHeader(head []byte, options source.Options, fits func(layout) bool) (layout, bool) {
	first := bytes.IndexAny(head, "\r\n")
	returnsOnly := first >= 0 && head[first] == '\r' && bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\r\n")) &&
		!bytes.HasPrefix(head[first:], []byte("\r\r\n"))
	if returnsOnly {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	delimiters := []byte(",;\t|")
	if declared, ok := bytes.CutPrefix(bytes.TrimPrefix(head, []byte(`"`)), []byte("sep=")); ok && len(declared) > 0 {
		delimiters = append(declared[:1:1], delimiters...)
	}
	for _, delimiter := range delimiters {
		found, ok := positionalLayout(head, delimiter, options)
		if !ok {
			found, ok = headerWith(head, delimiter, options, fits)
		}
		if ok && fits(found) {
			found.quoting = found.learnQuoting(head)
			found.returnsOnly = returnsOnly
			return found, true
		}
	}
	return layout{}, false
}

func headerWith(head []byte, delimiter byte, options source.Options, fits func(layout) bool) (layout, bool) {
	in := newSplitter(linesOf(head), delimiter)
	widestAbove := 0
	for n := 0; n < maxTitleRows && !in.atEnd(); n++ {
		cells, err := in.split(doubledQuotes)
		if err != nil {
			in.skip()
			continue
		}
		above := in.number + bytes.Count(in.kept[:in.taken-1], []byte{'\n'})
		in.drop()
		if slices.ContainsFunc(cells, func(cell string) bool { return len(cell) > maxHeading }) {
			widestAbove = max(widestAbove, len(cells))
			continue
		}
		found := newLayout(slices.Clone(cells), options)
		// A title has fewer different cells than a header. A list of columns inside SQL has neither
		// that nor rows of its own width below it.
		if len(found.known) > widestAbove && fits(found) {
			found.delimiter, found.above = delimiter, above
			found.spaced = lists.All(found.headings[1:], func(h string) bool { return strings.HasPrefix(h, " ") })
			if n == 0 || found.hasRows(head) {
				return found, true
			}
		}
		widestAbove = max(widestAbove, len(found.known))
	}
	return layout{}, false
}

// positionalLayout serves a file with no header, when the user has numbered its columns.
func positionalLayout(head []byte, delimiter byte, options source.Options) (layout, bool) {
	var headings []string
	for field, place := range options.Columns {
		position, err := strconv.Atoi(place)
		if err != nil || position < 1 || position > maxColumns {
			return layout{}, false
		}
		headings = append(headings, make([]string, max(0, position-len(headings)))...)
		headings[position-1] = field
	}
	in := newSplitter(linesOf(head), delimiter)
	// The style that joins most is the right one: the others split a cell at the delimiters in it.
	width := maxColumns + 1
	for _, style := range []style{doubledQuotes, escapedCells, escapedQuotes} {
		if cells, err := in.split(style); err == nil && len(cells) >= len(headings) {
			width = min(width, len(cells))
		}
	}
	if len(headings) == 0 || width > maxColumns {
		return layout{}, false
	}
	found := newLayout(append(headings, make([]string, width-len(headings))...), options)
	found.delimiter, found.positional = delimiter, true
	return found, true
}

// hasRows reports whether the header is followed by a sound row, by nothing, or by a row longer than the head.
func (l layout) hasRows(head []byte) bool {
	rows := newCSVRows(linesOf(head), l)
	for n := range maxTitleRows {
		_, _, fault, err := rows.record()
		switch {
		case err != nil:
			return n == 0 || (n == 1 && len(head) == decode.HeadSize)
		case fault == nil:
			return true
		}
	}
	return false
}

// learnQuoting reads the head once, so that the first rows are read in the light of later ones.
func (l layout) learnQuoting(head []byte) quoting {
	rows := newCSVRows(linesOf(head), l)
	for {
		if _, _, _, err := rows.record(); err != nil {
			return rows.quoting
		}
	}
}
