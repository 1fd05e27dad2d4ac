package pgjudge_test

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/postgres/pull"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/pgjudge"
	"github.com/downwind-data/downwind/internal/testkit/pgtest"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// shards is how many estates it takes to use each feature once.
const shards = 4

// tally counts across estates.
type tally struct {
	sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, n int) {
	t.Lock()
	defer t.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what] += n
}

func (t *tally) String() string {
	var out strings.Builder
	for _, what := range slices.Sorted(maps.Keys(t.counts)) {
		fmt.Fprintf(&out, "\n%6d %s", t.counts[what], what)
	}
	return out.String()
}

// estate is a database, and a store of the evidence about it.
type estate struct {
	*pgjudge.Database
	world *scenario.World
}

// start builds an estate. Its schema is learned from pg_dump, or for an odd seed by a pull of the catalog.
func start(t *testing.T, seed int, features []pgjudge.Template) estate {
	world := scenario.NewWorld(t, &configfile.File{})
	return estate{pgjudge.Start(t, seed, features, func(server *pgtest.Server) {
		if seed%2 == 0 {
			request := ingest.Request{Namespace: server.Namespace(), AsOf: time.Now()}
			world.Load([]scenario.Record{{Name: "dump.sql", Text: server.Client("pg_dump", "--schema-only", "--create", pgjudge.DatabaseName), Request: request}})
			return
		}
		feed := ingest.Feed{Name: "catalog", Kind: "postgres", Open: func() (source.Live, error) {
			return pull.New(pull.Settings{URL: source.Secret(server.URL(pgtest.Superuser, pgjudge.DatabaseName))}, source.Options{Namespace: server.Namespace()})
		}}
		report, err := world.Pipeline.Pull(t.Context(), slog.New(slog.DiscardHandler), feed)
		testenv.Check(t, err)
		if outcome := report.Sources[0]; outcome.Error != "" || outcome.Rejected > 0 {
			t.Fatalf("the pull: %s %v", outcome.Error, outcome.Rejections)
		}
	}), world}
}

// eachEstate runs a subtest for each seed, and returns when all are done.
func eachEstate(t *testing.T, test func(*testing.T, estate)) {
	features := pgjudge.ReadTemplates(t, "testdata/features/*.txtar")
	t.Run("seed", func(t *testing.T) {
		for seed := range testenv.Rounds(shards) {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				test(t, start(t, seed, pgjudge.Shard(features, seed, shards)))
			})
		}
	})
}

// graph runs the workload, and reads the server's log.
func (e estate) graph(t *testing.T) (*impact.Graph, impact.Window) {
	logs := e.RunWorkload()
	ended := time.Now()
	e.world.LoadPaths(ingest.Request{Namespace: e.Server.Namespace(), Covers: &lineage.Span{From: e.Started, To: ended}}, logs...)
	window, err := impact.NewWindow(&e.Started, &ended, ended.Add(24*time.Hour))
	testenv.Check(t, err)
	return e.world.Graph(), window
}
