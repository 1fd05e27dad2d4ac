package batch_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/sql/batch"
)

// FuzzJSONL requires one line of JSON for each line that is read.
func FuzzJSONL(f *testing.F) {
	f.Add(`{"id":["q",1],"dialect":"snowflake","default_db":"d","schema":{"d.s.t":["a","b"]},"sql":"select a from s.t"}` + "\n\n{\"sql\":1}\n")
	f.Fuzz(func(t *testing.T, input string) {
		var output bytes.Buffer
		summary, err := batch.RunJSONL(strings.NewReader(input), &output, batch.Request{Dialect: "ansi"})
		if lines := bytes.Count(output.Bytes(), []byte("\n")); err != nil || lines != summary.Read {
			t.Fatalf("%d lines for %d, and %v", lines, summary.Read, err)
		}
		for line := range bytes.Lines(output.Bytes()) {
			if !json.Valid(line) {
				t.Errorf("not JSON: %s", line)
			}
		}
	})
}
