package history_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/history"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// TestStories runs testdata, and again with the evidence loaded backwards. Besides evidence, a story has
//
//	history NAME [since= until=]
//	restate NAME from= [to=] at= [external]   which records it, and answers with who had the old figures
//	restated NAME                             the last restatement here or upstream
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			story := scenario.Read(t, path)
			for range 2 {
				world := scenario.NewWorld(t, story.Config)
				world.Load(story.Records)
				story.Check(t, func(q *scenario.Question) string { return answer(t, world, q) })
				if t.Failed() || testenv.Updating() {
					return
				}
				slices.Reverse(story.Records)
			}
		})
	}
}

func answer(t *testing.T, world *scenario.World, q *scenario.Question) string {
	g := world.Graph()
	ledger, err := history.OpenLedger(g, impact.At(scenario.Now))
	if err != nil {
		t.Fatal(err)
	}
	if q.Words[0] == "restate" {
		return restate(t, world, ledger, q)
	}
	place, err := g.Place(q.Words[1], "")
	if err != nil {
		t.Fatal(err)
	}
	if q.Words[0] == "restated" {
		if last := ledger.Last(place.Dataset); last != nil {
			return fmt.Sprintln(last.Dataset.Name, impact.At(last.RestatedAt).Date())
		}
		return "never\n"
	}
	var out strings.Builder
	for _, e := range history.Of(ledger, place, q.Window()).Events {
		head := []string{e.At.Time().Format("01-02T15:04"), string(e.Kind), string(e.Change), e.Dataset.Name, fmt.Sprint("depth ", e.Depth), e.Source}
		if e.Workload != nil {
			head = append(head, "by "+e.Workload.Name)
		}
		fmt.Fprintf(&out, "%s\n  %s\n", strings.Join(strings.Fields(strings.Join(head, " ")), " "), e.Summary)
		if e.Before+e.After != "" {
			fmt.Fprintf(&out, "  [%s] to [%s]\n", e.Before, e.After)
		}
	}
	return out.String()
}

func restate(t *testing.T, world *scenario.World, ledger *history.Ledger, q *scenario.Question) string {
	entry, err := ledger.Restate(q.Words[1], "", history.Correction{From: q.Time("from"), To: q.Time("to"), RestatedAt: q.Time("at"),
		Owner: "finance", Reason: "A test.", External: slices.Contains(q.Words, "external")}, "")
	if err != nil {
		return fmt.Sprintln("refused:", err)
	}
	r, err := ledger.Read(entry)
	if err == nil {
		err = world.Store.Record(t.Context(), entry)
	}
	if err != nil {
		t.Fatal(err)
	}
	exposure, err := r.Exposure(t.Context(), world.Graph(), impact.At(scenario.Now))
	if err != nil {
		t.Fatal(err)
	}
	var readers []string
	for _, c := range exposure.Readers {
		readers = append(readers, c.Entity().Name)
	}
	return fmt.Sprintf("%s %s\n%s\n", exposure.Advice, readers, strings.Join(exposure.Reasons, "\n"))
}
