package sourcetest

import (
	"errors"
	"testing"

	"github.com/downwind-data/downwind/ingest/source"
)

var errCutOff = errors.New("cut off")

// Flaky is a Sink whose commits fail now and then. What was added since the last one is then lost,
// as it is when the process is killed.
type Flaky struct {
	Sink
	// Every says which commits fail: with 3, every third. It must be at least 2.
	Every    int
	Failures int

	commits int
	durable Sink
}

func (f *Flaky) Commit(position string) error {
	if f.commits++; f.commits%f.Every == 0 {
		f.Failures++
		return errCutOff
	}
	f.Position = position
	f.durable = f.Sink
	return nil
}

// PullAll pulls from the committed position until a pull gets through, and keeps only what was committed.
func (f *Flaky) PullAll(t testing.TB, live source.Live) {
	t.Helper()
	const attempts = 100
	for range attempts {
		err := live.Pull(t.Context(), f.Position, f)
		f.Sink = f.durable
		if err == nil {
			return
		}
		if !errors.Is(err, errCutOff) {
			t.Fatal(err)
		}
	}
	t.Fatal("the source never caught up")
}
