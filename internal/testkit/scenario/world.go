package scenario

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/derive"
	"github.com/downwind-data/downwind/internal/store"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
	"github.com/downwind-data/downwind/internal/workload"
)

// World is a store of a test's own, with what reads from and writes to it.
type World struct {
	Dir      string
	Store    *store.Store
	Pipeline *ingest.Pipeline

	t       testing.TB
	config  *configfile.File
	builder *derive.Builder
}

// NewWorld opens an empty store, which closes when the test ends.
func NewWorld(t testing.TB, config *configfile.File) *World { return OpenWorld(t, config, t.TempDir()) }

func OpenWorld(t testing.TB, config *configfile.File, dir string) *World {
	st, err := store.Open(t.Context(), dir, 0)
	testenv.Check(t, err)
	t.Cleanup(func() { testenv.Check(t, st.Close()) })
	tools, err := workload.NewTools(config.Tools)
	testenv.Check(t, err)
	w := &World{Dir: dir, Store: st, Pipeline: &ingest.Pipeline{Store: st, Tools: tools, Warehouses: config.Warehouses}, t: t, config: config}
	w.Restart()
	return w
}

// Restart forgets all that is not in the store.
func (w *World) Restart() { w.builder = derive.New(w.Store, w.config.Estate, w.Pipeline.Tools) }

// Load ingests records, none of which may be rejected. Lines of one kind go in as one file.
func (w *World) Load(records []Record) {
	w.t.Helper()
	var files []Record
	for _, r := range records {
		if i := slices.IndexFunc(files, func(f Record) bool { return f.Line && r.Line && reflect.DeepEqual(f.Request, r.Request) }); i >= 0 {
			files[i].Text += r.Text
		} else {
			files = append(files, r)
		}
	}
	for _, f := range files {
		w.ingest([]ingest.Input{{Name: f.Name, Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(f.Text)), nil }}}, f.Request)
	}
}

// LoadPaths ingests files and folders, none of whose records may be rejected.
func (w *World) LoadPaths(request ingest.Request, paths ...string) *ingest.Report {
	w.t.Helper()
	inputs, err := ingest.Find(paths, nil)
	testenv.Check(w.t, err)
	return w.ingest(inputs, request)
}

func (w *World) ingest(inputs []ingest.Input, request ingest.Request) *ingest.Report {
	w.t.Helper()
	report, err := w.Pipeline.Files(w.t.Context(), inputs, request.Complete(w.config.Warehouses))
	testenv.Check(w.t, err)
	for _, file := range report.Files {
		if file.Error != "" || file.Rejected > 0 {
			w.t.Fatalf("%s: %s %v", file.Name, file.Error, file.Rejections)
		}
	}
	return report
}

func (w *World) Expire(retention time.Duration, now time.Time) store.Expired {
	w.t.Helper()
	expired, err := w.builder.Expire(w.t.Context(), retention, now)
	testenv.Check(w.t, err)
	return expired
}

// Graph gives a snapshot of what has been loaded.
func (w *World) Graph() *impact.Graph {
	w.t.Helper()
	g, err := w.builder.Build(w.t.Context())
	testenv.Check(w.t, err)
	return g
}

// Rebuilt gives a graph that is made from all the stored evidence at once. Call Graph first, so that the world's own builder does the roll-up.
func (w *World) Rebuilt() *impact.Graph {
	w.t.Helper()
	g, err := derive.New(w.Store, w.config.Estate, w.Pipeline.Tools).Build(w.t.Context())
	testenv.Check(w.t, err)
	return g
}

// Reloaded saves a graph, and gives it as the next start would find it.
func (w *World) Reloaded(g *impact.Graph) *impact.Graph {
	w.t.Helper()
	testenv.Check(w.t, w.builder.Save(w.t.Context(), g))
	w.Restart()
	loaded, err := w.builder.Saved(w.t.Context(), false)
	if loaded == nil {
		w.t.Fatalf("the saved graph was not found: %v", err)
	}
	return loaded
}
