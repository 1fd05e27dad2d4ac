package decode

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v3"
)

// The library takes over 150 bytes for each value, and compares each key of a mapping with every other.
// It bounds the values that aliases repeat, but not their text, and not for a caller that walks the tree itself.
const (
	maxYAMLBytes = 8 << 20
	// A contract of 20,000 columns has about 150,000 lines and punctuation marks.
	maxYAMLMarks = 400_000
	maxYAMLDepth = 64
	maxYAMLKeys  = 2_000
	// Each textPerValue bytes of a value count as one more.
	maxYAMLValues, textPerValue = 1_000_000, 64
)

var (
	tooDeep       = fmt.Sprintf("it is nested more than %d levels deep", maxYAMLDepth)
	libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)
)

// YAMLError is a mistake at a line. It quotes no value, since that may be a secret.
type YAMLError struct {
	Line  int
	Cause string
}

func (e YAMLError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// YAML gives the root of each document that is not empty. The trees are within the limits, aliases included, and
// decode to what JSON can hold: a date, and any key, is text.
func YAML(r io.Reader) ([]*yaml.Node, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxYAMLBytes+1))
	if err != nil {
		return nil, err
	}
	marks := 0
	for _, mark := range []byte("\n\r[]{},:-?&*!") {
		marks += bytes.Count(text, []byte{mark})
	}
	if len(text) > maxYAMLBytes || marks > maxYAMLMarks {
		return nil, fmt.Errorf("YAML may have up to %d MiB, and %d lines and punctuation marks: split the file", maxYAMLBytes>>20, maxYAMLMarks)
	}
	if json.Valid(text) {
		text = jsonString.ReplaceAllFunc(text, respell)
	}
	roots, err := parseYAML(text)
	if err != nil {
		return nil, syntaxError(text, err)
	}
	var values int
	for _, root := range roots {
		if err := prepare(root, 0, &values); err != nil {
			return nil, err
		}
	}
	return roots, nil
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// respell writes a valid JSON string without the escapes that the library refuses: \/, and an emoji in two halves.
func respell(quoted []byte) []byte {
	var text string
	_ = json.Unmarshal(quoted, &text)
	return strconv.AppendQuote(nil, text)
}

func parseYAML(text []byte) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; root.Tag != "!!null" {
			roots = append(roots, root)
		}
	}
}

// syntaxError finds the first line with which the text has a mistake. The library names the start of the block
// around it, or no line at all.
func syntaxError(text []byte, mistake error) error {
	lines := slices.Collect(bytes.Lines(text))
	line := sort.Search(len(lines), func(count int) bool {
		_, err := parseYAML(bytes.Join(lines[:count], nil))
		return err != nil && err.Error() == mistake.Error()
	})
	cause := libraryPrefix.ReplaceAllString(mistake.Error(), "")
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		cause = "a value that starts with * names an anchor, and there is no such anchor: put a pattern in quotes"
	case strings.HasPrefix(cause, "found character that cannot start"):
		cause = "a line is indented with a tab, or a value starts with `, @ or %: indent with spaces, and put such a value in quotes"
	case strings.HasPrefix(cause, "exceeded max depth"):
		cause = tooDeep
	}
	return YAMLError{line, cause}
}

// prepare checks a tree as if its aliases were written out, and marks its dates and keys as text.
func prepare(node *yaml.Node, depth int, values *int) error {
	*values += 1 + len(node.Value)/textPerValue
	switch {
	case node.Kind == yaml.AliasNode:
		if prepare(node.Alias, depth, values) != nil || *values > maxYAMLValues {
			return YAMLError{node.Line, "aliases here expand too far, or refer to themselves"}
		}
	case node.Kind != yaml.ScalarNode && depth == maxYAMLDepth:
		return YAMLError{node.Line, tooDeep}
	case node.Kind == yaml.MappingNode:
		if err := prepareKeys(node); err != nil {
			return err
		}
	case node.Tag == "!!timestamp":
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		if err := prepare(child, depth+1, values); err != nil {
			return err
		}
	}
	return nil
}

func prepareKeys(mapping *yaml.Node) error {
	lines := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		switch {
		case key.Kind != yaml.ScalarNode:
			return YAMLError{key.Line, "a key must be a single value: put it in quotes"}
		case lines[key.Value] > 0:
			return YAMLError{key.Line, fmt.Sprintf("the key %q is already on line %d", key.Value, lines[key.Value])}
		case len(lines) == maxYAMLKeys:
			return YAMLError{key.Line, fmt.Sprintf("a mapping has more than %d keys", maxYAMLKeys)}
		case key.Tag != "!!merge":
			key.Tag = "!!str"
		}
		lines[key.Value] = key.Line
	}
	return nil
}
