package source

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/v1"
)

// ReadPosition decodes what CommitPosition stored for a kind of source. At the first pull it changes nothing.
func ReadPosition(kind, stored string, into any) error {
	if err := json.Unmarshal([]byte(cmp.Or(stored, "{}")), into); err != nil {
		return fmt.Errorf("the stored position is not that of a %s source: give this source a name of its own", kind)
	}
	return nil
}

func CommitPosition(sink LiveSink, position any) error {
	text, err := json.Marshal(position)
	if err != nil {
		return err
	}
	return sink.Commit(string(text))
}

// Checked gives the outcome of trying something.
func Checked(what string, err error) Check {
	if err != nil {
		return Check{What: what, Problem: err.Error()}
	}
	return Check{What: what}
}
