package jsonstream

import (
	"bytes"
	"encoding/json"
	"iter"
)

// Check gives the one JSON value that data holds, without the space around it, and with null in
// place of undefined, NaN and Infinity. The functions below take such a value, or a part of one.
func Check(data []byte) ([]byte, error) {
	var s scanner
	data = bytes.TrimSpace(data)
	end, err := s.scan(data)
	switch {
	case err != nil:
		return nil, err
	case end < len(data):
		return nil, errTrailing
	case len(s.foreign) > 0:
		return s.standardised(end), nil
	}
	return data, nil
}

// Members yields the keys and values of an object, and nothing for any other value.
func Members(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if len(value) == 0 || value[0] != '{' {
			return
		}
		for i := skipSpace(value, 1); value[i] == '"'; {
			keyEnd := stringEnd(value, i)
			start := skipSpace(value, skipSpace(value, keyEnd)+1)
			end := valueEnd(value, start)
			if !yield(unquote(value[i:keyEnd]), value[start:end]) {
				return
			}
			i = nextItem(value, end)
		}
	}
}

// Elements yields the elements of an array, and nothing for any other value.
func Elements(value []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if len(value) == 0 || value[0] != '[' {
			return
		}
		for i := skipSpace(value, 1); value[i] != ']'; {
			end := valueEnd(value, i)
			if !yield(value[i:end]) {
				return
			}
			i = nextItem(value, end)
		}
	}
}

// Get follows a path of keys, compared without case. It gives nil for a missing value and for null.
func Get(value []byte, path ...string) []byte {
	for _, want := range path {
		var found []byte
		for key, member := range Members(value) {
			if len(key) == len(want) && bytes.EqualFold(key, []byte(want)) {
				found = member
				break
			}
		}
		value = found
	}
	if string(value) == "null" {
		return nil
	}
	return value
}

// Text gives the content of a string, nothing for null, and any other value as it is written.
// The result may share the value's memory.
func Text(value []byte) []byte {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return nil
	case value[0] == '"':
		return unquote(value)
	}
	return value
}

// String gives the Text of the value at a path.
func String(value []byte, path ...string) string { return string(Text(Get(value, path...))) }

func unquote(quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	out := make([]byte, 0, len(text))
	for {
		before, after, found := bytes.Cut(text, []byte{'\\'})
		if out = append(out, before...); !found {
			return out
		}
		if after[0] == 'u' {
			var decoded string
			_ = json.Unmarshal(quoted, &decoded) // The string has been scanned, so this cannot fail.
			return []byte(decoded)
		}
		out = append(out, "\"\\/\b\f\n\r\t"[bytes.IndexByte([]byte(`"\/bfnrt`), after[0])])
		text = after[1:]
	}
}

func nextItem(data []byte, end int) int {
	if end = skipSpace(data, end); data[end] == ',' {
		return skipSpace(data, end+1)
	}
	return end
}

func stringEnd(data []byte, i int) int {
	for i = nextSpecial(data, i+1); data[i] != '"'; {
		i = nextSpecial(data, i+2)
	}
	return i + 1
}

func valueEnd(data []byte, i int) int {
	switch data[i] {
	case '"':
		return stringEnd(data, i)
	case '{', '[':
		for depth := 0; ; i++ {
			switch data[i] {
			case '"':
				i = stringEnd(data, i) - 1
			case '{', '[':
				depth++
			case '}', ']':
				if depth--; depth == 0 {
					return i + 1
				}
			}
		}
	}
	for data[i] != ',' && data[i] != '}' && data[i] != ']' && !isSpace(data[i]) {
		i++
	}
	return i
}
