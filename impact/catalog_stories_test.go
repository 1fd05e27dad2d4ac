package impact_test

import (
	"path/filepath"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/testenv"
	"github.com/downwind-data/downwind/internal/testenv/scenario"
)

func TestSummariesAgreeWithImpactOnStories(t *testing.T) {
	for _, name := range []string{"attribution", "certainty", "stars", "verdicts", "views"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story := scenario.Read(t, filepath.Join(testenv.Root(t), "internal", "derive", "testdata", name+".txt"))
			world := scenario.NewWorld(t, story.Config)
			world.Load(story.Records)
			g, window := world.Graph(), story.Questions[0].Window()
			if impact.CheckColumnUsage(t, g, window) == 0 || impact.CheckSubgraphs(t, g, window, 1) == 0 {
				t.Error("no consumer was compared")
			}
		})
	}
}
