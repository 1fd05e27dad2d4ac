// Package jsonstream splits a stream into JSON values, however they were laid out: one to a line,
// indented one after another, or in arrays. A broken value costs only itself.
//
// Decoding is left to github.com/go-json-experiment/json, the mirror of Go's encoding/json/v2. This package adds what real
// files need and that lacks: line numbers, limits, the words NaN and undefined, and a way on after a broken value.
package jsonstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	MaxSize  = 64 << 20
	MaxDepth = 1000
	// MaxMembers bounds the keys of a record, each of which takes ten times the memory that it may take of a file.
	MaxMembers = 1 << 15
)

const readSize = 64 << 10

// Record is one value of the stream. Its bytes are valid until the next one is read.
type Record struct {
	// Line is where it starts, from 1.
	Line int
	// Data is valid JSON, with null in place of undefined, NaN and Infinity. It is nil when Err is set.
	Data    []byte
	Members Object
	// Err says why the value could not be read, and quotes none of it.
	Err error
}

// Reader splits a stream. Arrays at the top level, and arrays in those, give their elements.
type Reader struct {
	source io.Reader
	// unread is the part of buffer that is yet to be split.
	buffer, unread []byte
	err            error
	line           int
	// indent counts the blanks since the line's start, and is -1 once anything else has been read.
	indent int
	// arrays counts those that are open.
	arrays int
	// firstKey is that of the last sound object.
	firstKey []byte
	decoder  decoder
	// members are those of the last value, as far as it was read.
	members Object
}

// NewReader reads from r, which holds UTF-8.
func NewReader(r io.Reader) *Reader { return &Reader{source: r, line: 1} }

// Each calls visit for every sound value in r, and rejects the others.
func Each(ctx context.Context, r io.Reader, sink source.Sink, visit func(Record) error) error {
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
func (r *Reader) Next() (Record, error) {
	if !r.seekValue() {
		if r.arrays > 0 && errors.Is(r.err, io.EOF) {
			r.arrays, r.members = 0, nil
			return Record{Line: r.line, Err: errUnclosed}, nil
		}
		return Record{}, r.err
	}
	line := r.line
	data, size, err := r.parse(&r.members)
	if err == nil && data[0] != '{' && !r.endsItem(size) {
		// Text such as "2026-03-02 started" begins with a sound number.
		err = errTrailing
	}
	if err != nil {
		for i := range r.members {
			r.members[i].Key = bytes.Clone(r.members[i].Key)
		}
		r.resynchronise()
		return Record{Line: line, Err: err}, nil
	}
	if len(r.members) > 0 {
		r.firstKey = append(r.firstKey[:0], r.members[0].Key...)
	}
	r.advance(size)
	return Record{Line: line, Data: data, Members: r.members}, nil
}

// seekValue passes what lies between values, and reports whether one follows.
func (r *Reader) seekValue() bool {
	for r.has(0) {
		switch c := r.unread[0]; {
		case c == '\n':
			r.unread, r.line, r.indent = r.unread[1:], r.line+1, 0
		// 0x1e starts a record of a JSON text sequence, and 0x1a ends a DOS file.
		case isSpace(c), c == 0x1e, c == 0x1a:
			r.unread = r.unread[1:]
			if r.indent >= 0 {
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
	_, size, err := r.decoder.parse(r.unread[first:], nil)
	next := r.skipBlanks(first + size)
	return err == nil && r.has(next) && (r.unread[next] == ',' || r.unread[next] == ']')
}

// parse reads the value at the start of unread, and leaves it there.
func (r *Reader) parse(members *Object) (value []byte, size int, err error) {
	for {
		value, size, err = r.decoder.parse(r.unread, members)
		// Near the end of what has been read, a word or a number may yet go on, and text may follow a value.
		settled := size+longestWord < len(r.unread) || r.err != nil
		switch {
		case size > MaxSize:
			return nil, 0, errLarge
		case err == nil && (settled || value[0] == '{'):
			return value, size, nil
		case settled:
			if lines := bytes.Count(value, []byte{'\n'}); lines > 1 && !errors.Is(err, errCut) {
				err = fmt.Errorf("%w (at line %d)", err, r.line+lines)
			}
			return nil, 0, err
		}
		// A long value is parsed again only when it has doubled, so that the work stays linear.
		r.has(min(2*len(r.unread), MaxSize+longestWord))
	}
}

// endsItem reports whether only a comma, a closing bracket or the end of the line comes next at an offset.
func (r *Reader) endsItem(offset int) bool {
	rest := bytes.TrimLeft(r.unread[offset:], " \t")
	return len(rest) == 0 || bytes.IndexByte([]byte(",]\r\n"), rest[0]) >= 0
}

// has reads until unread reaches offset i, and reports whether it does.
func (r *Reader) has(i int) bool { return i < len(r.unread) || r.fill(i) }

// fill reads well past i, since a value that the end of unread cuts is parsed twice.
func (r *Reader) fill(i int) bool {
	for i+readSize >= len(r.unread) && r.err == nil {
		if len(r.unread) == cap(r.unread) {
			if need := i + 2*readSize; need > len(r.buffer) {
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

// headValues is how many values of a file's head are looked at, sound or not.
const headValues = 32

// Keys gives the top-level keys of each of the first few objects in a file's head. An object that is
// broken or cut off gives the keys before the fault, and anything else gives none.
func Keys(head []byte) [][]string {
	var objects [][]string
	reader := NewReader(bytes.NewReader(head))
	for range headValues {
		if _, err := reader.Next(); err != nil {
			break
		}
		keys := lists.Map(reader.members, func(member Member) string { return string(member.Key) })
		if len(keys) > 0 {
			objects = append(objects, keys)
		}
	}
	return objects
}

// HasKeys reports whether one of the first few objects in a file's head has all the keys.
func HasKeys(head []byte, keys ...string) bool {
	return slices.ContainsFunc(Keys(head), func(has []string) bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(has, key) })
	})
}
