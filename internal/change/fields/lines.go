package fields

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is how deep the JSON of a schema may nest.
const MaxDepth = 100

// Lines checks a JSON document, and gives the line on which each object in it starts.
func Lines(text string) (map[jsontext.Pointer]int, error) {
	lines := map[jsontext.Pointer]int{}
	tokens := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for line, from := 1, int64(0); ; from = tokens.InputOffset() {
		token, err := tokens.ReadToken()
		line += strings.Count(text[from:tokens.InputOffset()], "\n")
		switch {
		case errors.Is(err, io.EOF):
			return lines, nil
		case err != nil:
			return nil, fmt.Errorf("after line %d: %w", line, err)
		case tokens.StackDepth() > MaxDepth:
			return nil, fmt.Errorf("it is nested more than %d levels deep", MaxDepth)
		case token.Kind() == '{':
			lines[tokens.StackPointer()] = line
		}
	}
}
