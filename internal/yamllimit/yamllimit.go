// Package yamllimit refuses YAML that would take the library minutes or gigabytes to decode.
// Its cost is quadratic in depth and in a mapping's keys, and exponential in aliases.
package yamllimit

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// MaxBytes is the size of the largest file.
const MaxBytes = 8 << 20

const (
	// maxMarks bounds the tokens before any is made. A contract of 20,000 columns has about 150,000.
	maxMarks = 400_000
	maxDepth = 64
	maxKeys  = 2_000
	// maxPath bounds the keys on the way to a value, since the library copies them for each.
	maxPath = 1_024
	// maxExpanded counts values, and one more for each textPerValue bytes of them.
	maxExpanded  = 1_000_000
	textPerValue = 64
)

// Error is a limit that was passed. Line is 0 if the whole file passed it.
type Error struct {
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

func errorAt(t *token.Token, format string, args ...any) error {
	return &Error{t.Position.Line, fmt.Sprintf(format, args...)}
}

// Read gives all of r, if it is within the limits.
func Read(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	return text, Check(text)
}

// Check gives an *Error or nil. It leaves mistakes of syntax for the decoder to word.
func Check(text []byte) error {
	marks := 0
	for _, c := range text {
		if strings.IndexByte("\n\r[]{},:-?&*!", c) >= 0 {
			marks++
		}
	}
	if len(text) > MaxBytes || marks > maxMarks {
		return &Error{Cause: fmt.Sprintf("YAML may have up to %d MiB, and %d lines and punctuation marks: split the file", MaxBytes>>20, maxMarks)}
	}
	tokens := lexer.Tokenize(string(text))
	var open nesting
	aliased := false
	for _, t := range tokens {
		if err := open.take(t); err != nil {
			return err
		}
		aliased = aliased || t.Type == token.AliasType
	}
	if !aliased {
		return nil
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil //nolint:nilerr // The decoder will meet it too.
	}
	e := expansion{anchors: map[string]extent{}}
	for _, document := range file.Docs {
		e.measure(document.Body)
	}
	return e.err
}

// level is a mapping or a list that has begun and not ended.
type level struct {
	// column is 0 for one in brackets.
	column int
	isList bool
	keys   int
	// path is the length of the keys that lead to its newest value.
	path int
}

type nesting []level

func (n *nesting) take(t *token.Token) error {
	switch t.Type {
	case token.SequenceStartType, token.MappingStartType:
		*n = append(*n, level{path: n.path()})
	case token.SequenceEndType, token.MappingEndType:
		n.leave(1)
		*n = (*n)[:max(0, len(*n)-1)]
	case token.DocumentHeaderType:
		*n = (*n)[:0]
	case token.SequenceEntryType, token.MappingKeyType:
		n.enter(t.Position.Column, true)
	case token.MappingValueType:
		if t.Prev != nil {
			return n.takeKey(t.Prev)
		}
	}
	return n.checkDepth(t)
}

func (n *nesting) takeKey(key *token.Token) error {
	if len(*n) == 0 || (*n)[len(*n)-1].column > 0 {
		n.enter(startOf(key), false)
	}
	top := &(*n)[len(*n)-1]
	top.keys, top.path = top.keys+1, (*n)[:len(*n)-1].path()+len(key.Value)
	switch {
	case top.keys > maxKeys:
		return errorAt(key, "a mapping has more than %d keys", maxKeys)
	case top.path > maxPath:
		return errorAt(key, "the keys that lead here are more than %d bytes long", maxPath)
	}
	return n.checkDepth(key)
}

// startOf gives the column of a key, or of the anchor, alias mark or tag before it.
func startOf(key *token.Token) int {
	for p := key.Prev; p != nil && p.Position.Line == key.Position.Line; p = p.Prev {
		if p.Type == token.AnchorType || p.Type == token.AliasType || p.Type == token.TagType {
			key = p
		} else if p.Prev == nil || p.Prev.Type != token.AnchorType {
			break
		}
	}
	return key.Position.Column
}

func (n nesting) checkDepth(t *token.Token) error {
	if len(n) > maxDepth {
		return errorAt(t, "it is nested more than %d levels deep", maxDepth)
	}
	return nil
}

func (n nesting) path() int {
	if len(n) == 0 {
		return 0
	}
	return n[len(n)-1].path
}

// leave ends the levels that are indented to a column or beyond.
func (n *nesting) leave(column int) {
	for len(*n) > 0 && (*n)[len(*n)-1].column >= column {
		*n = (*n)[:len(*n)-1]
	}
}

// enter goes on with the level at a column, or begins one. A list may be in the same column as its key.
func (n *nesting) enter(column int, isList bool) {
	column = max(column, 1)
	n.leave(column + 1)
	at := func(isList bool) bool {
		return len(*n) > 0 && (*n)[len(*n)-1].column == column && (*n)[len(*n)-1].isList == isList
	}
	if !isList && at(true) {
		*n = (*n)[:len(*n)-1]
	}
	if !at(isList) {
		*n = append(*n, level{column: column, isList: isList, path: n.path()})
	}
}

// extent is a value's size with its aliases written out.
type extent struct{ values, depth int }

type expansion struct {
	anchors map[string]extent
	total   int
	err     error
}

func (e *expansion) measure(node ast.Node) (size extent) {
	var inner []ast.Node
	switch n := node.(type) {
	case nil:
		return size
	case *ast.AnchorNode:
		// Until it ends, an alias of it is one inside itself.
		name := n.Name.GetToken().Value
		e.anchors[name] = extent{values: maxExpanded + 1}
		e.anchors[name] = e.measure(n.Value)
		return e.anchors[name]
	case *ast.AliasNode:
		return e.count(n, e.anchors[n.Value.GetToken().Value])
	case *ast.TagNode:
		return e.measure(n.Value)
	case *ast.MappingKeyNode:
		return e.measure(n.Value)
	case *ast.LiteralNode:
		return e.measure(n.Value)
	case *ast.SequenceNode:
		inner = n.Values
	case ast.MapNode:
		for pair := n.MapRange(); pair.Next(); {
			inner = append(inner, pair.Key(), pair.Value())
		}
	default:
		return e.count(n, extent{values: 1 + len(n.GetToken().Value)/textPerValue})
	}
	size = e.count(node, extent{values: 1})
	for _, child := range inner {
		part := e.measure(child)
		size = extent{min(size.values+part.values, maxExpanded+1), max(size.depth, part.depth+1)}
	}
	return size
}

func (e *expansion) count(node ast.Node, size extent) extent {
	if e.total += size.values; e.err == nil && (e.total > maxExpanded || size.depth > maxDepth) {
		e.err = errorAt(node.GetToken(), "aliases here expand too far, or refer to themselves")
	}
	return size
}

// Locate words an error of this package as "path:line: cause".
func Locate(path string, err error) error {
	if limit, ok := errors.AsType[*Error](err); ok && limit.Line > 0 {
		return fmt.Errorf("%s:%d: %s", path, limit.Line, limit.Cause)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Survive is deferred, to turn a panic of the library's decoder into an error. A tag before a list causes one.
func Survive(err *error) {
	if recover() != nil {
		*err = errors.New("it has YAML that cannot be read: look for a stray exclamation mark")
	}
}
