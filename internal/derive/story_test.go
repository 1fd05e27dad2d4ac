package derive_test

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// TestStories checks each story's answers, and that they are the same from a saved graph, and when its evidence arrives
// shuffled, repeated and a little at a time.
func TestStories(t *testing.T) {
	paths, err := filepath.Glob("../../testdata/stories/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no stories: %v", err)
	}
	for i, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txt"), func(t *testing.T) {
			t.Parallel()
			story := scenario.Read(t, path)
			check := func(g *impact.Graph) {
				story.Check(t, func(q *scenario.Question) string { return scenario.Answer(g, q) })
			}
			world := scenario.NewWorld(t, story.Config)
			world.Load(story.Records)
			built := world.Graph()
			check(built)
			if t.Failed() || testenv.Updating() {
				return
			}
			checkStagesChangeNothing(t, story, world)
			random := rand.New(rand.NewPCG(uint64(i), 1))
			checkOracle(t, story, world, random)
			check(world.Reloaded(built))
			check(loadInDisorder(t, story, random).Graph())
		})
	}
}

// loadInDisorder shuffles and repeats the records, and loads them in parts, with a few restarts. After each part the graph must
// equal one that is made from all the evidence at once. With enough TEST_ROUNDS, each part is one record.
func loadInDisorder(t *testing.T, story *scenario.Story, random *rand.Rand) *scenario.World {
	records := slices.Clone(story.Records)
	for _, r := range story.Records {
		if random.IntN(4) == 0 && !r.Ordered {
			records = append(records, r)
		}
	}
	random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
	// Files with no time of their own are the one thing whose order is evidence.
	ordered := slices.DeleteFunc(slices.Clone(story.Records), func(r scenario.Record) bool { return !r.Ordered })
	for i, r := range records {
		if r.Ordered {
			records[i], ordered = ordered[0], ordered[1:]
		}
	}
	world := scenario.NewWorld(t, story.Config)
	for part := range slices.Chunk(records, len(records)/testenv.Rounds(3)+1) {
		if random.IntN(10) == 0 {
			world.Restart()
		}
		world.Load(part)
		if got, want := scenario.Describe(world.Graph()), scenario.Describe(world.Rebuilt()); !slices.Equal(got, want) {
			t.Fatalf("after %s (-at once +in parts):\n%s", part[len(part)-1].Text, cmp.Diff(want, got))
		}
	}
	return world
}
