// Package artifact decodes dbt's manifest.json and catalog.json, from dbt 1.3 on and from Fusion.
//
// Real artifacts break their own schemas, so it takes only the keys that bear on lineage and allows
// null anywhere. It holds one entry's text at a time, and none of a section that it does not need.
package artifact

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// Fault is an entry that could not be decoded. The rest of the artifact is sound.
type Fault struct {
	ID   string
	Line int
	Err  error
}

// scanner walks the two outer levels of an artifact, and leaves each entry to encoding/json.
type scanner struct {
	in     *bufio.Reader
	line   int
	text   []byte
	faults []Fault
}

func newScanner(r io.Reader) *scanner { return &scanner{in: bufio.NewReaderSize(r, 64<<10), line: 1} }

var errCutOff = errors.New("the file ends in the middle of its JSON; copy it again once dbt has finished")

func (s *scanner) fail(err error) error {
	if errors.Is(err, io.EOF) {
		err = errCutOff
	}
	return fmt.Errorf("line %d: %w", s.line, err)
}

// peek gives the next byte that is not white space, and leaves it unread.
func (s *scanner) peek() (byte, error) {
	for {
		c, err := s.in.ReadByte()
		switch {
		case err != nil:
			return 0, s.fail(err)
		case c == '\n':
			s.line++
		case c != ' ' && c != '\t' && c != '\r':
			return c, s.in.UnreadByte()
		}
	}
}

// expect reads one of the given marks.
func (s *scanner) expect(marks string) (byte, error) {
	c, err := s.peek()
	if err != nil {
		return 0, err
	}
	if strings.IndexByte(marks, c) < 0 {
		return 0, s.fail(fmt.Errorf("not valid JSON: expected %s", strings.Join(strings.Split(marks, ""), " or ")))
	}
	return s.in.ReadByte()
}

// value reads past one value, and leaves it in s.text if asked to keep it.
func (s *scanner) value(keep bool) error {
	s.text = s.text[:0]
	depth, quoted, escaped := 0, false, false
	for {
		c, err := s.in.ReadByte()
		switch {
		case err != nil:
			return s.fail(err)
		case c == '\n':
			s.line++
		case escaped:
			escaped = false
		case quoted:
			escaped, quoted = c == '\\', c != '"'
		case c == '"':
			quoted = true
		case c == '{' || c == '[':
			depth++
		case depth == 0 && (c == ',' || c == ':' || c == '}' || c == ']'):
			return s.in.UnreadByte()
		case c == '}' || c == ']':
			depth--
		}
		if keep && len(s.text) <= jsonstream.MaxSize {
			s.text = append(s.text, c)
		}
	}
}

// members calls visit before each value of an object, which visit must read. Null has no members.
func (s *scanner) members(visit func(key string) error) error {
	if c, err := s.peek(); err == nil && c == 'n' {
		return s.value(false)
	}
	if _, err := s.expect("{"); err != nil {
		return err
	}
	for {
		if c, err := s.peek(); err == nil && c == '}' {
			_, err = s.in.ReadByte()
			return err
		}
		if err := s.value(true); err != nil {
			return err
		}
		var key string
		if json.Unmarshal(s.text, &key) != nil {
			return s.fail(errors.New("not valid JSON: expected a key"))
		}
		if _, err := s.expect(":"); err != nil {
			return err
		}
		if err := visit(key); err != nil {
			return err
		}
		if c, err := s.expect(",}"); err != nil || c == '}' {
			return err
		}
	}
}

// decode reads one value. One that is malformed becomes a fault, and ok is false.
func (s *scanner) decode(id string, into any) (ok bool, err error) {
	line := s.line
	if err := s.value(true); err != nil {
		return false, err
	}
	cause := unmarshal(s.text, into)
	if cause != nil {
		s.faults = append(s.faults, Fault{ID: id, Line: line, Err: fmt.Errorf("%s: %w", id, cause)})
	}
	return cause == nil, nil
}

func unmarshal(text []byte, into any) error {
	if len(text) > jsonstream.MaxSize {
		return fmt.Errorf("larger than %d MiB", jsonstream.MaxSize>>20)
	}
	// Python writes NaN and Infinity, which Check turns to null.
	text, err := jsonstream.Check(text)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("unexpected JSON %s at %q", mismatch.Value, strings.ToLower(mismatch.Field))
	}
	return err
}

// entries decodes each member of a section, which is keyed by unique id.
func entries[T any](ctx context.Context, s *scanner, add func(id string, entry *T)) error {
	return s.members(func(id string) error {
		entry := new(T)
		ok, err := s.decode(id, entry)
		if ok {
			add(id, entry)
		}
		return errors.Join(err, ctx.Err())
	})
}
