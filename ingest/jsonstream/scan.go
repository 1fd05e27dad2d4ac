package jsonstream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// Causes never quote the input, which may hold SQL or secrets.
var (
	errCut      = errors.New("the JSON ends in the middle of a value: the file is cut short, or still being written")
	errUnclosed = errors.New("the JSON array is never closed: the file is cut short, or still being written")
	errDeep     = fmt.Errorf("the JSON is nested more than %d deep", MaxDepth)
	errLarge    = fmt.Errorf("the JSON value is larger than %d MiB", MaxSize>>20)
	errValue    = errors.New("not valid JSON: expected a value")
	errKey      = errors.New("not valid JSON: expected a key in double quotes")
	errColon    = errors.New("not valid JSON: expected a colon after a key")
	errComma    = errors.New("not valid JSON: expected a comma or a closing bracket")
	errControl  = errors.New("not valid JSON: a string is not closed, or holds a raw line break or control character")
	errEscape   = errors.New("not valid JSON: a string holds an unknown escape")
	errNumber   = errors.New("not valid JSON: a malformed number")
	errTrailing = errors.New("not valid JSON: text follows a value")
)

// scanner checks one value's syntax. Each method takes an offset and gives the one after what it read.
type scanner struct {
	data []byte
	// members are those of the outermost object, as far as it was read.
	members []Member
	// foreign holds the start and end of each word that JSON lacks, such as NaN.
	foreign [][2]int
}

func (s *scanner) scan(data []byte) (int, error) {
	s.data, s.members, s.foreign = data, s.members[:0], s.foreign[:0]
	return s.value(0, 0)
}

func (s *scanner) value(i, depth int) (int, error) {
	if i >= len(s.data) {
		return i, errCut
	}
	switch c := s.data[i]; {
	case c == '"':
		return scanString(s.data, i)
	case c == '{':
		return s.object(i, depth)
	case c == '[':
		return s.array(i, depth)
	case isDigit(c), c == '-' && (i+1 == len(s.data) || s.data[i+1] != 'I'):
		return scanNumber(s.data, i)
	}
	return s.word(i)
}

func (s *scanner) object(i, depth int) (int, error) {
	data := s.data
	if depth >= MaxDepth {
		return i, errDeep
	}
	if i = skipSpace(data, i+1); i < len(data) && data[i] == '}' {
		return i + 1, nil
	}
	for {
		if i >= len(data) || data[i] != '"' {
			return i, s.cutOr(i, errKey)
		}
		keyEnd, err := scanString(data, i)
		if err != nil {
			return keyEnd, err
		}
		colon := skipSpace(data, keyEnd)
		if colon >= len(data) || data[colon] != ':' {
			return colon, s.cutOr(colon, errColon)
		}
		if depth == 0 {
			s.members = append(s.members, Member{Key: unquote(data[i:keyEnd])})
		}
		start := skipSpace(data, colon+1)
		if i, err = s.value(start, depth+1); err != nil {
			return i, err
		}
		if depth == 0 {
			s.members[len(s.members)-1].Value = data[start:i]
		}
		if i = skipSpace(data, i); i < len(data) && data[i] == '}' {
			return i + 1, nil
		}
		if i >= len(data) || data[i] != ',' {
			return i, s.cutOr(i, errComma)
		}
		i = skipSpace(data, i+1)
	}
}

func (s *scanner) array(i, depth int) (int, error) {
	data := s.data
	if depth >= MaxDepth {
		return i, errDeep
	}
	if i = skipSpace(data, i+1); i < len(data) && data[i] == ']' {
		return i + 1, nil
	}
	for {
		var err error
		if i, err = s.value(i, depth+1); err != nil {
			return i, err
		}
		if i = skipSpace(data, i); i < len(data) && data[i] == ']' {
			return i + 1, nil
		}
		if i >= len(data) || data[i] != ',' {
			return i, s.cutOr(i, errComma)
		}
		i = skipSpace(data, i+1)
	}
}

func (s *scanner) word(i int) (int, error) {
	const standard = 3
	rest := s.data[i:]
	for n, word := range [...]string{"null", "true", "false", "undefined", "NaN", "Infinity", "-Infinity"} {
		size := min(len(word), len(rest))
		if string(rest[:size]) != word[:size] {
			continue
		}
		if size < len(word) {
			return len(s.data), errCut
		}
		if n >= standard {
			s.foreign = append(s.foreign, [2]int{i, i + size})
		}
		return i + size, nil
	}
	return i, errValue
}

func (s *scanner) cutOr(i int, err error) error {
	if i >= len(s.data) {
		return errCut
	}
	return err
}

// standardised gives the value just scanned, which ends at end, with null for each foreign word.
func (s *scanner) standardised(end int) []byte {
	out, from := make([]byte, 0, end+len(s.foreign)), 0
	for _, word := range s.foreign {
		out = append(append(out, s.data[from:word[0]]...), "null"...)
		from = word[1]
	}
	return append(out, s.data[from:end]...)
}

func scanString(data []byte, i int) (int, error) {
	for i++; ; {
		if i = nextSpecial(data, i); i >= len(data) {
			return len(data), errCut
		}
		switch data[i] {
		case '"':
			return i + 1, nil
		case '\\':
			var err error
			if i, err = scanEscape(data, i); err != nil {
				return i, err
			}
		default:
			return i, errControl
		}
	}
}

// nextSpecial finds the next quote, backslash or control character, eight bytes at a time.
func nextSpecial(data []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(data); i += 8 {
		word := binary.LittleEndian.Uint64(data[i:])
		found := ((word - ones*' ') | ((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones)) &^ word & highs
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(data) && data[i] >= ' ' && data[i] != '"' && data[i] != '\\' {
		i++
	}
	return i
}

func scanEscape(data []byte, i int) (int, error) {
	if i+1 >= len(data) {
		return len(data), errCut
	}
	switch data[i+1] {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2, nil
	case 'u':
		for j := i + 2; j < i+6; j++ {
			if j >= len(data) {
				return j, errCut
			}
			if lower := data[j] | 0x20; !isDigit(data[j]) && (lower < 'a' || lower > 'f') {
				return j, errEscape
			}
		}
		return i + 6, nil
	}
	return i, errEscape
}

func scanNumber(data []byte, i int) (int, error) {
	if data[i] == '-' {
		i++
	}
	var err error
	if i < len(data) && data[i] == '0' {
		i++
	} else if i, err = scanDigits(data, i); err != nil {
		return i, err
	}
	if i < len(data) && data[i] == '.' {
		if i, err = scanDigits(data, i+1); err != nil {
			return i, err
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return scanDigits(data, i)
	}
	return i, nil
}

func scanDigits(data []byte, i int) (int, error) {
	if i >= len(data) {
		return i, errCut
	}
	if !isDigit(data[i]) {
		return i, errNumber
	}
	for i < len(data) && isDigit(data[i]) {
		i++
	}
	return i, nil
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	return i
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') }

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
