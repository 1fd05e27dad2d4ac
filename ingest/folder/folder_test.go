package folder

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
)

func event(job string) string {
	return `{"eventTime":"2026-09-01T06:00:00Z","job":{"namespace":"n","name":"` + job + `"}}` + "\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jobs(sink *sourcetest.Sink) (names []string) {
	for _, declaration := range sink.Declarations {
		names = append(names, declaration.Content.Consumer.Name)
	}
	slices.Sort(names)
	return names
}

// settledNow is a clock by which every file that has been written has settled.
func settledNow() time.Time {
	time.Sleep(20 * time.Millisecond) // file times are coarser than the clock
	defer time.Sleep(20 * time.Millisecond)
	return time.Now().Add(settling)
}

func TestFilesAsTheyCome(t *testing.T) {
	f, position := &folder{settings: Settings{Path: t.TempDir()}, now: time.Now}, ""
	write := func(name, text string) {
		must(t, os.WriteFile(filepath.Join(f.settings.Path, name), []byte(text), 0o600))
	}
	expect := func(want, rejected string) {
		t.Helper()
		sink := &sourcetest.Sink{Position: position}
		must(t, f.Pull(t.Context(), position, sink))
		position = sink.Position
		if strings.Join(jobs(sink), " ") != want || !strings.HasPrefix(fmt.Sprint(sink.Rejected), rejected) {
			t.Errorf("got %v and %v, want %q and %s", jobs(sink), sink.Rejected, want, rejected)
		}
	}
	indented := strings.ReplaceAll(event("indented"), `,"`, ",\n  \"")
	write("all.jsonl", event("a")+event("b")+event("c")[:30])
	write("one.json", indented[:50])
	write("next.json.tmp", event("hidden"))
	expect("a b", "[]")
	write("all.jsonl", event("a")+event("b")+event("c")+"oops\n"+event("d")[:30])
	write("one.json", indented)
	expect("c indented", "[line 4:")
	expect("", "[]")

	// These are older than anything read so far by the time they arrive.
	outside := t.TempDir()
	must(t, os.Mkdir(filepath.Join(outside, "day"), 0o700))
	must(t, os.WriteFile(filepath.Join(outside, "day", "1.json"), []byte(event("in-folder")), 0o600))
	must(t, os.WriteFile(filepath.Join(outside, "old.json"), []byte(event("moved")), 0o600))

	f.now = settledNow
	expect("", "[line 5:")
	expect("", "[]")
	for _, name := range []string{"day", "old.json"} {
		must(t, os.Rename(filepath.Join(outside, name), filepath.Join(f.settings.Path, name)))
	}
	write("all.jsonl", event("replaced")+strings.Repeat("\n", 400))
	expect("in-folder moved replaced", "[]")
	expect("", "[]")
}

func TestManyFilesAndAFailingStore(t *testing.T) {
	f := &folder{settings: Settings{Path: t.TempDir()}, now: settledNow}
	var want []string
	for i := range 2*maxRemembered + 1 {
		want = append(want, fmt.Sprintf("%04d", i))
		must(t, os.WriteFile(filepath.Join(f.settings.Path, want[i]), []byte(event(want[i])), 0o600))
	}
	sink := &sourcetest.Flaky{Every: 2}
	sink.PullAll(t, f)
	if got := jobs(&sink.Sink); !slices.Equal(got, want) || sink.Failures == 0 || len(sink.Position) > 1000 {
		t.Errorf("%d of %d events, %d failures, a position of %d bytes", len(got), len(want), sink.Failures, len(sink.Position))
	}
}
