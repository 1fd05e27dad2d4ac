package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

const (
	maxRecord = jsonstream.MaxSize
	readSize  = 256 << 10
)

var (
	errLarge = fmt.Errorf("the row is larger than %d MiB, or a quote is never closed", maxRecord>>20)
	errCut   = errors.New("the row is cut short")
)

// habits are the styles that a file's rows have needed so far. No header shows them.
type habits struct{ quotes, escapedCells, escapedQuotes bool }

// csvRows streams a delimited file. It keeps a record's bytes until the record proves sound,
// so that it can go back to the line after a broken quote.
type csvRows struct {
	layout
	splitter splitter
	source   io.Reader
	// unread is the part of buffer that is yet to be split.
	buffer, unread []byte
	// err is what ended the source.
	err  error
	line int
}

func newCSVRows(body io.Reader, l layout) *csvRows {
	c := &csvRows{layout: l, splitter: splitter{delimiter: l.delimiter}, source: body, line: 1}
	for range l.above {
		c.passLine()
	}
	return c
}

func (c *csvRows) next(row *Row) error {
	for {
		line, fault, err := c.record()
		if err != nil {
			return err
		}
		cells := c.splitter.cells
		switch {
		case fault != nil:
			row.reset(line)
			row.Fail(fault)
		case c.isHeader(cells):
			// Files were joined, and the next may have its columns in another order.
			row.setHeadings(texts(cells))
			continue
		default:
			for i := 1; c.spaced && i < len(cells); i++ {
				cells[i] = bytes.TrimPrefix(cells[i], []byte{' '})
			}
			row.Set(line, cells)
		}
		return nil
	}
}

func (c *csvRows) isHeader(cells [][]byte) bool {
	return !c.positional && !slices.ContainsFunc(cells, func(cell []byte) bool {
		return len(cell) > maxHeading || !c.known[normal(string(cell))]
	})
}

// record leaves the next row that is not blank in the splitter, or gives its fault.
func (c *csvRows) record() (line int, fault, err error) {
	for len(c.unread) > 0 || c.fill() {
		line = c.line
		size, fault := c.attempt()
		isQuoting := errors.Is(fault, errOpenQuote) || errors.Is(fault, errStrayQuote) || errors.Is(fault, errLarge)
		switch {
		case !isQuoting && !slices.ContainsFunc(c.splitter.cells, hasText):
			c.advance(size)
		case fault == nil, !isQuoting && bytes.IndexByte(c.unread[:size-1], '\n') < 0:
			c.advance(size)
			return line, fault, nil
		default:
			if last := c.resynchronise(); last > line {
				fault = fmt.Errorf("%w (passed over up to line %d)", fault, last)
			}
			return line, fault, nil
		}
	}
	return 0, nil, c.err
}

// resynchronise passes lines until one starts a sound row, and gives the number of the last passed.
func (c *csvRows) resynchronise() (last int) {
	for {
		last = c.line
		if c.passLine(); len(c.unread) == 0 && !c.fill() {
			return last
		}
		if _, fault := c.attempt(); fault == nil {
			return last
		}
	}
}

// attempt splits the next record in the style that gives it the header's width.
func (c *csvRows) attempt() (size int, fault error) {
	usual := doubledQuotes
	switch {
	case c.habits.escapedCells && !c.habits.quotes:
		usual = escapedCells
	case c.habits.escapedQuotes:
		usual = escapedQuotes
	}
	size, fault = c.split(usual)
	mayBeEscaped := usual == doubledQuotes && c.splitter.escaped && !c.splitter.quoted && !c.habits.quotes
	if fault == nil && !mayBeEscaped {
		c.habits.quotes = c.habits.quotes || c.splitter.quoted
		return size, nil
	}
	if errors.Is(fault, errLarge) {
		return size, fault
	}
	if !c.habits.quotes && usual != escapedCells {
		if size, err := c.split(escapedCells); err == nil && c.splitter.escaped && len(c.splitter.cells) == len(c.headings) {
			c.habits.escapedCells = true
			return size, nil
		}
	}
	for _, other := range []style{doubledQuotes, escapedQuotes} {
		if other == usual {
			continue
		}
		if size, err := c.split(other); err == nil && c.splitter.quoted {
			c.habits.quotes, c.habits.escapedQuotes = true, other == escapedQuotes
			return size, nil
		}
	}
	return c.split(usual)
}

func (c *csvRows) split(style style) (int, error) {
	for {
		size, err := c.splitter.split(c.unread, style)
		switch {
		case size > maxRecord:
			return size, errLarge
		case size == len(c.unread) && c.err == nil:
			c.fill()
		case err != nil:
			return size, err
		case c.unread[size-1] != '\n' && !errors.Is(c.err, io.EOF):
			return size, errCut
		default:
			return size, c.checkWidth(c.splitter.cells)
		}
	}
}

// checkWidth lets a row and the header differ by empty cells at the end, as spreadsheets leave them.
func (c *csvRows) checkWidth(cells [][]byte) error {
	width := len(c.headings)
	switch {
	case len(cells) == width,
		len(cells) > width && !c.splitter.escaped && !slices.ContainsFunc(cells[width:], hasText),
		len(cells) < width && !c.positional && !slices.ContainsFunc(c.headings[len(cells):], func(h string) bool { return normal(h) != "" }):
		return nil
	}
	return widthError{len(cells), width}
}

type widthError struct{ cells, headings int }

func (e widthError) Error() string {
	return fmt.Sprintf("the header has %d cells, and this row has %d", e.headings, e.cells)
}

func hasText(cell []byte) bool { return len(bytes.Trim(cell, " \t\r\x1a\x00")) > 0 }

// fill at least doubles unread, so that a long record is split only a few times. It reports whether
// there is anything to read.
func (c *csvRows) fill() bool {
	if c.err == nil {
		if need := 2*len(c.unread) + readSize; need > len(c.buffer) {
			c.buffer = make([]byte, need)
		}
		kept := copy(c.buffer, c.unread)
		end := kept
		for c.err == nil && end <= 2*kept {
			var n int
			n, c.err = c.source.Read(c.buffer[end:])
			end += n
		}
		c.unread = c.buffer[:end]
		for i := kept; c.oldMac && i < end; i++ {
			if c.unread[i] == '\r' {
				c.unread[i] = '\n'
			}
		}
	}
	return len(c.unread) > 0
}

func (c *csvRows) advance(size int) {
	c.line += bytes.Count(c.unread[:size], []byte{'\n'})
	c.unread = c.unread[size:]
}

func (c *csvRows) passLine() {
	for len(c.unread) > 0 || c.fill() {
		if end := bytes.IndexByte(c.unread, '\n'); end >= 0 {
			c.advance(end + 1)
			return
		}
		c.unread = nil
	}
}
