package review_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/artifacts"
	"github.com/downwind-data/downwind/internal/testenv/scenario"
)

// TestStories runs testdata. Besides the evidence of package scenario, a story has these sections:
//
//	review WORDS...       the lines that start with "> " are a migration, and the rest is the answer
//	compare WORDS...      those that start with "< " are a file before, and "> " after; "= " is in both
//	grain DATASET         a stated change
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	check(t, err)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			story := scenario.Read(t, path)
			world := scenario.NewWorld(t, story.Config)
			world.Load(story.Records)
			g, bodies := world.Graph(), sections(t, path)
			story.Check(t, func(q *scenario.Question) string {
				var input, before, after strings.Builder
				for line := range strings.Lines(bodies[strings.Join(q.Words, " ")]) {
					if len(line) > 2 && line[1] == ' ' && strings.ContainsRune("<=>", rune(line[0])) {
						input.WriteString(line)
						if line[0] != '>' {
							before.WriteString(line[2:])
						}
						if line[0] != '<' {
							after.WriteString(line[2:])
						}
					}
				}
				request, head := review.Request{Namespace: q.Namespace}, []change.File{{Name: "head", Content: after.String()}}
				switch q.Words[0] {
				case "review":
					request.Migration = head
				case "grain":
					request.Changes = []change.Change{{Kind: change.GrainChanged, Dataset: q.Words[1]}}
				default:
					compared, err := artifacts.Compare(t.Context(), []change.File{{Name: "base", Content: before.String()}}, head,
						artifacts.Options{Namespace: q.Namespace, Now: scenario.Now})
					check(t, err)
					request.Set = compared.Set
				}
				answer, err := review.Run(t.Context(), g, q.Window(), request)
				check(t, err)
				return input.String() + describe(answer)
			})
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sections(t *testing.T, path string) map[string]string {
	text, err := os.ReadFile(path)
	check(t, err)
	bodies := map[string]string{}
	for _, file := range txtar.Parse(text).Files {
		bodies[file.Name] = string(file.Data)
	}
	return bodies
}

func describe(r *review.Review) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s gate=%t bump=%s %s\n", r.Outcome, r.FailsGate, r.Bump, r.Upgrade)
	for _, f := range r.Findings {
		fmt.Fprintf(&out, "%d: %s %s\n", f.Line, f.Code, f.Message)
		for _, a := range f.Affected {
			marks := ""
			if !a.Certain {
				marks += " (possible)"
			}
			if !a.Counts {
				marks += " (upkeep)"
			}
			fmt.Fprintf(&out, "  %s %s%s: %s\n", a.Effect, a.Entity().Name, marks, a.Reason)
		}
	}
	return out.String()
}
