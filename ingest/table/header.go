package table

import (
	"bytes"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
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
	// oldMac is set when lines end in a carriage return alone.
	oldMac bool
	habits habits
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
		return newJSONRows(body)
	}
	row.setHeadings(l.headings)
	return newCSVRows(body, l)
}

// normal gives the spelling under which headings are compared.
func normal(heading string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, heading)
}

// jsonHeadings takes the keys of several objects, since an export may leave out those that are null.
func jsonHeadings(head []byte) []string { return slices.Concat(jsonstream.Keys(head)...) }

// findHeader tries each delimiter on each of the first rows.
func findHeader(head []byte, options source.Options, fits func(layout) bool) (layout, bool) {
	first := bytes.IndexAny(head, "\r\n")
	oldMac := first >= 0 && head[first] == '\r' && bytes.Count(head, []byte("\r")) > 2*bytes.Count(head, []byte("\r\n")) &&
		!bytes.HasPrefix(head[first:], []byte("\r\r\n"))
	if oldMac {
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
			found.habits = found.learnHabits(head)
			found.oldMac = oldMac
			return found, true
		}
	}
	return layout{}, false
}

func headerWith(head []byte, delimiter byte, options source.Options, fits func(layout) bool) (layout, bool) {
	splitter := splitter{delimiter: delimiter}
	widestAbove, offset := 0, 0
	for n := 0; n < maxTitleRows && offset < len(head); n++ {
		size, err := splitter.split(head[offset:], doubledQuotes)
		if err != nil {
			line, _, _ := bytes.Cut(head[offset:], []byte{'\n'})
			offset += len(line) + 1
			continue
		}
		offset += size
		if slices.ContainsFunc(splitter.cells, func(cell []byte) bool { return len(cell) > maxHeading }) {
			widestAbove = max(widestAbove, len(splitter.cells))
			continue
		}
		found := newLayout(texts(splitter.cells), options)
		// A title has fewer different cells than a header. A list of columns inside SQL has neither
		// that nor rows of its own width below it.
		if len(found.known) > widestAbove && fits(found) {
			found.delimiter, found.above = delimiter, bytes.Count(head[:offset-1], []byte{'\n'})+1
			found.spaced = !slices.ContainsFunc(found.headings[1:], func(h string) bool { return !strings.HasPrefix(h, " ") })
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
	splitter := splitter{delimiter: delimiter}
	// The style that joins most is the right one: the others split a cell at the delimiters in it.
	width := maxColumns + 1
	for _, style := range []style{doubledQuotes, escapedCells, escapedQuotes} {
		if _, err := splitter.split(head, style); err == nil && len(splitter.cells) >= len(headings) {
			width = min(width, len(splitter.cells))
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
	rows := newCSVRows(bytes.NewReader(head), l)
	for n := range maxTitleRows {
		_, fault, err := rows.record()
		switch {
		case err != nil:
			return n == 0 || (n == 1 && len(head) == decode.HeadSize)
		case fault == nil:
			return true
		}
	}
	return false
}

// learnHabits reads the head once, so that the first rows are read in the light of later ones.
func (l layout) learnHabits(head []byte) habits {
	rows := newCSVRows(bytes.NewReader(head), l)
	for {
		if _, _, err := rows.record(); err != nil {
			return rows.habits
		}
	}
}

func texts(cells [][]byte) []string {
	out := make([]string, len(cells))
	for i, cell := range cells {
		out[i] = string(cell)
	}
	return out
}
