package server

import (
	"bytes"
	"encoding/json"
	"testing"
)

// The standard library's tokens are the judge of how deep a text is.
func FuzzMeasureJSON(f *testing.F) {
	for _, seed := range []string{event, `[[],{"a":["\\",{}]}]`, `["\"[[[", "]]]", [[1]]]`, `"\`, `]]][`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		_, _ = measureJSON(text, maxNesting)
		if !json.Valid(text) {
			return
		}
		tokens := json.NewDecoder(bytes.NewReader(text))
		tokens.UseNumber()
		depth, deepest := 0, 0
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			switch token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if _, err := measureJSON(text, deepest); err != nil {
			t.Errorf("at its depth of %d: %v", deepest, err)
		}
		if _, err := measureJSON(text, deepest-1); deepest > 0 && err == nil {
			t.Errorf("it passed for less than %d deep", deepest)
		}
	})
}
