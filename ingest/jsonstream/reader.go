// Package jsonstream splits a stream into JSON values, however they were laid out: one to a line,
// indented one after another, or in arrays. A broken value costs only itself.
package jsonstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/downwind-data/downwind/ingest/source"
)

// The limits on one value.
const (
	MaxSize  = 64 << 20
	MaxDepth = 1000
)

const readSize = 64 << 10

// Value is one record of the stream. Its bytes are valid until the next one is read.
type Value struct {
	// Line is where it starts, from 1.
	Line int
	// Data is valid JSON, with null in place of undefined, NaN and Infinity. It is nil when Err is set.
	Data []byte
	// Members are those of an object, in order.
	Members []Member
	// Err says why the value could not be read, and quotes none of it.
	Err error
}

// Member is a key of an object, unescaped, and its value as JSON.
type Member struct{ Key, Value []byte }

// Reader splits a stream. Arrays at the top level, and arrays in those, give their elements.
type Reader struct {
	source io.Reader
	// unread is the part of buffer that is yet to be split.
	buffer, unread []byte
	// err is what ended the source.
	err  error
	line int
	// indent counts the blanks since the line's start, and is -1 once anything else has been read.
	indent int
	// arrays counts those that are open.
	arrays int
	// firstKey is that of the last sound object.
	firstKey []byte
	scanner  scanner
	// brokenKeys are the keys of the last broken value, as far as it was read.
	brokenKeys []string
}

// NewReader reads from r, which holds UTF-8.
func NewReader(r io.Reader) *Reader { return &Reader{source: r, line: 1} }

// Each calls visit for every sound value in r, and rejects the others.
func Each(ctx context.Context, r io.Reader, sink source.Sink, visit func(Value) error) error {
	for reader := NewReader(r); ctx.Err() == nil; {
		value, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case value.Err != nil:
			sink.Reject(value.Line, value.Err)
		default:
			if err := visit(value); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

// Next gives the next value, sound or broken. The error is io.EOF at the end, or else the source's own.
func (r *Reader) Next() (Value, error) {
	r.brokenKeys = nil
	if !r.seekValue() {
		if r.arrays > 0 && errors.Is(r.err, io.EOF) {
			r.arrays = 0
			return Value{Line: r.line, Err: errUnclosed}, nil
		}
		return Value{}, r.err
	}
	value := Value{Line: r.line}
	end, err := r.scanValue()
	if err != nil {
		if lines := bytes.Count(r.unread[:end], []byte{'\n'}); lines > 1 && !errors.Is(err, errCut) {
			err = fmt.Errorf("%w (at line %d)", err, r.line+lines)
		}
		for _, member := range r.scanner.members {
			r.brokenKeys = append(r.brokenKeys, string(member.Key))
		}
		value.Err = err
		r.resynchronise()
		return value, nil
	}
	value.Data = r.unread[:end:end]
	if len(r.scanner.foreign) > 0 {
		value.Data = r.scanner.standardised(end)
		_, value.Err = r.scanner.scan(value.Data)
	}
	if value.Members = r.scanner.members; len(value.Members) > 0 {
		r.firstKey = append(r.firstKey[:0], value.Members[0].Key...)
	}
	r.advance(end)
	return value, nil
}

// seekValue passes what lies between values, and reports whether one follows.
func (r *Reader) seekValue() bool {
	for r.has(0) {
		switch c := r.unread[0]; {
		case c == '\n':
			r.unread, r.line, r.indent = r.unread[1:], r.line+1, 0
		// 0x1e starts a record of a JSON text sequence, and 0x1a ends a DOS file.
		case isSpace(c), c == 0x1e, c == 0x1a:
			if r.unread = r.unread[1:]; r.indent >= 0 {
				r.indent++
			}
		// Files that were joined keep their byte order marks.
		case c == 0xef && r.has(2) && string(r.unread[:3]) == "\ufeff":
			r.unread = r.unread[3:]
		case c == ',':
			r.advance(1)
		case c == ']' && r.arrays > 0:
			r.arrays--
			r.advance(1)
		case c == '[' && r.opensArray():
			r.arrays++
			r.advance(1)
		default:
			return true
		}
	}
	return false
}

// opensArray tells an array from a line of text such as "[INFO] started".
func (r *Reader) opensArray() bool {
	first := r.skipBlanks(1)
	if !r.has(first) || bytes.IndexByte([]byte(`{[]"`), r.unread[first]) >= 0 {
		return true
	}
	const longestScalar = 64
	r.has(first + longestScalar)
	end, err := r.scanner.scan(r.unread[first:])
	next := r.skipBlanks(first + end)
	return err == nil && r.has(next) && (r.unread[next] == ',' || r.unread[next] == ']')
}

// scanValue gives the end of the value at the start of unread, or the place where it goes wrong.
func (r *Reader) scanValue() (int, error) {
	for {
		end, err := r.scanner.scan(r.unread)
		if end > MaxSize {
			return 0, errLarge
		}
		if r.unread[0] != '{' && err == nil {
			// Text such as "2026-03-02 started" begins with a sound number.
			next := end
			for next < len(r.unread) && (r.unread[next] == ' ' || r.unread[next] == '\t') {
				next++
			}
			if next == len(r.unread) && r.err == nil && next <= MaxSize {
				err = errCut
			} else if next < len(r.unread) && bytes.IndexByte([]byte(",]\r\n"), r.unread[next]) < 0 {
				err = errTrailing
			}
		}
		if !errors.Is(err, errCut) || r.err != nil {
			return end, err
		}
		// A long value is scanned again only when it has doubled, so that the work stays linear.
		r.has(min(2*len(r.unread), MaxSize))
	}
}

// has reads until unread reaches offset i, and reports whether it does.
func (r *Reader) has(i int) bool { return i < len(r.unread) || r.fill(i) }

func (r *Reader) fill(i int) bool {
	for i >= len(r.unread) && r.err == nil {
		if cap(r.unread)-len(r.unread) < readSize {
			if need := max(i, len(r.unread)) + 2*readSize; need > len(r.buffer) {
				r.buffer = make([]byte, need+need/2)
			}
			r.unread = r.buffer[:copy(r.buffer, r.unread)]
		}
		var n int
		n, r.err = r.source.Read(r.unread[len(r.unread):cap(r.unread)])
		r.unread = r.unread[:len(r.unread)+n]
	}
	return i < len(r.unread)
}

func (r *Reader) advance(n int) {
	r.line += bytes.Count(r.unread[:n], []byte{'\n'})
	r.unread, r.indent = r.unread[n:], -1
}

func (r *Reader) skipBlanks(i int) int {
	for i < MaxSize && r.has(i) && isSpace(r.unread[i]) {
		i++
	}
	return i
}
