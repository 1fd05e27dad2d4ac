package table

import (
	"bytes"
	"errors"
)

// style is how a CSV file protects the delimiters, quotes and line breaks inside a cell.
type style int

const (
	// doubledQuotes is RFC 4180.
	doubledQuotes style = iota
	// escapedCells has no quotes, and a backslash before each special character, as Snowflake's COPY
	// and Redshift's UNLOAD ... ESCAPE write.
	escapedCells
	// escapedQuotes has a backslash before a quote inside quotes, as Spark writes.
	escapedQuotes
)

var (
	errOpenQuote  = errors.New("a quote is never closed")
	errStrayQuote = errors.New("a quoted cell holds a quote that is not doubled, or lacks its closing quote")
)

// splitter cuts one record into cells.
type splitter struct {
	delimiter byte
	cells     [][]byte
	// unescaped backs the cells that differ from their bytes in the file.
	unescaped []byte
	// quoted is set when a cell was in quotes, and escaped when a backslash came before a delimiter or line end.
	quoted, escaped bool
}

// split reads the record at the start of data, and gives its size. A size that takes in all of data
// says that the record, or its fault, may depend on what follows.
func (s *splitter) split(data []byte, style style) (int, error) {
	s.cells, s.unescaped, s.quoted, s.escaped = s.cells[:0], s.unescaped[:0], false, false
	for i := 0; ; i++ {
		var cell []byte
		switch quote := s.skipSpaces(data, i); {
		case style == escapedCells:
			cell, i = s.escapedCell(data, i)
		case quote < len(data) && data[quote] == '"':
			var err error
			if cell, i, err = s.quotedCell(data, quote+1, style); err != nil {
				return i, err
			}
		default:
			start := i
			for i < len(data) && data[i] != s.delimiter && data[i] != '\n' {
				i++
			}
			cell = trimReturn(data[start:i])
			s.escaped = s.escaped || (len(cell) > 0 && cell[len(cell)-1] == '\\')
		}
		s.cells = append(s.cells, cell)
		if i >= len(data) || data[i] == '\n' {
			return min(i+1, len(data)), nil
		}
	}
}

func (s *splitter) quotedCell(data []byte, start int, style style) (cell []byte, end int, err error) {
	s.quoted = true
	mark, from := len(s.unescaped), start
	for i := start; ; {
		var skip int
		if style == escapedQuotes {
			skip = bytes.IndexAny(data[i:], `"\`)
		} else {
			skip = bytes.IndexByte(data[i:], '"')
		}
		if skip < 0 {
			return nil, len(data), errOpenQuote
		}
		i += skip
		if i+1 < len(data) && (data[i+1] == '"' || data[i+1] == data[i]) {
			s.unescaped = append(s.unescaped, data[from:i]...)
			from, i = i+1, i+2
			continue
		}
		if data[i] == '\\' {
			i++
			continue
		}
		if cell = data[start:i]; from > start {
			s.unescaped = append(s.unescaped, data[from:i]...)
			cell = s.unescaped[mark:]
		}
		if end = s.skipSpaces(data, i+1); end < len(data) && data[end] != s.delimiter && data[end] != '\n' {
			return nil, end, errStrayQuote
		}
		return cell, end, nil
	}
}

func (s *splitter) escapedCell(data []byte, i int) (cell []byte, end int) {
	mark := len(s.unescaped)
	for ; i < len(data) && data[i] != s.delimiter && data[i] != '\n'; i++ {
		if data[i] == '\\' && i+1 < len(data) {
			switch data[i+1] {
			case '\r':
				if i++; i+1 < len(data) && data[i+1] == '\n' {
					i++
				}
				s.escaped = true
			case s.delimiter, '\n':
				s.escaped = true
				i++
			case '\\', '"', '\'':
				i++
			}
		}
		s.unescaped = append(s.unescaped, data[i])
	}
	return trimReturn(s.unescaped[mark:]), i
}

func (s *splitter) skipSpaces(data []byte, i int) int {
	for i < len(data) && data[i] != s.delimiter && (data[i] == ' ' || data[i] == '\r') {
		i++
	}
	return i
}

func trimReturn(cell []byte) []byte {
	for len(cell) > 0 && cell[len(cell)-1] == '\r' {
		cell = cell[:len(cell)-1]
	}
	return cell
}
