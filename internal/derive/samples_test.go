package derive_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

type capturedField struct{ Namespace, Name, Field string }

// capturedEdges reads a folder's column lineage without the product's reader.
// An edge is true if some event gives it as carrying values.
func capturedEdges(t *testing.T, dir string) map[[2]capturedField]bool {
	edges := map[[2]capturedField]bool{}
	paths, _ := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		for decoder := json.NewDecoder(strings.NewReader(readFile(t, path))); decoder.More(); {
			var event struct {
				Outputs []struct {
					Namespace, Name string
					Facets          struct {
						ColumnLineage struct {
							Fields map[string]struct {
								InputFields []struct {
									capturedField
									Transformations []struct{ Type string }
								}
							}
						}
					}
				}
			}
			if err := decoder.Decode(&event); err != nil {
				t.Fatal(err)
			}
			for _, output := range event.Outputs {
				for field, lineage := range output.Facets.ColumnLineage.Fields {
					for _, input := range lineage.InputFields {
						edge := [2]capturedField{input.capturedField, {output.Namespace, output.Name, field}}
						edges[edge] = edges[edge] || len(input.Transformations) == 0 ||
							slices.ContainsFunc(input.Transformations, func(t struct{ Type string }) bool { return t.Type == "DIRECT" })
					}
				}
			}
		}
	}
	return edges
}

func TestCapturedEventsGiveTheirEdges(t *testing.T) {
	t.Parallel()
	root := testenv.Shared(t, "data", "openlineage", "captured")
	folders, err := os.ReadDir(root)
	if err != nil {
		t.Fatal(err)
	}
	window, _ := impact.NewWindow(nil, nil, time.Now())
	total := 0
	for _, folder := range folders {
		dir := filepath.Join(root, folder.Name())
		world := scenario.NewWorld(t, &configfile.File{})
		world.LoadPaths(ingest.Request{}, dir)
		g := world.Graph()
		find := func(f capturedField) *impact.Column {
			column, err := g.Column(f.Name+"."+f.Field, f.Namespace)
			if err != nil {
				t.Fatalf("%s: %v", folder.Name(), err)
			}
			return column
		}
		for edge, carriesValues := range capturedEdges(t, dir) {
			total++
			from, to := find(edge[0]), find(edge[1])
			answer, err := g.Impact(t.Context(), impact.Place{Dataset: from.Dataset, Column: from}, window)
			if err != nil {
				t.Fatal(err)
			}
			consumes := slices.ContainsFunc(answer.Consumers, func(c *impact.Consumer) bool { return c.Dataset == to.Dataset && c.Depth() == 1 && c.Certain() })
			computed := slices.Contains(g.Lineage(from, impact.Downstream, 1, window).Relatives(), impact.Relative{Column: to, Depth: 1, Certain: true})
			if !consumes || computed != carriesValues {
				t.Errorf("%s: %s -> %s: consumes %v, computed %v", folder.Name(), from.FullName(), to.FullName(), consumes, computed)
			}
		}
	}
	if total != 36 {
		t.Errorf("checked %d edges, and the samples are published with 36", total)
	}
}

// TestDbtSamplesHaveColumnLineage requires every model that has SQL and a catalog to depend for certain on each of its parents.
func TestDbtSamplesHaveColumnLineage(t *testing.T) {
	t.Parallel()
	window, _ := impact.NewWindow(nil, nil, time.Now())
	for project, namespace := range map[string]string{
		"jaffle-snowflake": "snowflake://x", "jaffle-postgres": "postgres://x", "jaffle-duckdb": "duckdb://x", "jaffle-bigquery": "bigquery",
		"jaffle-databricks": "databricks://x", "jaffle-redshift": "redshift://x", "fivetran-github-postgres": "postgres://x",
	} {
		world := scenario.NewWorld(t, &configfile.File{})
		world.LoadPaths(ingest.Request{Namespace: namespace}, testenv.Shared(t, "data", "dbt", project))
		g := world.Graph()
		edges := 0
		for _, d := range g.Datasets(namespace) {
			for _, column := range d.Columns {
				for _, r := range g.Lineage(column, impact.Upstream, 1, window).Relatives() {
					edges++
					if !r.Certain {
						t.Errorf("%s: %s -> %s is only possible", project, r.Column.FullName(), column.FullName())
					}
				}
			}
		}
		if edges < 50 {
			t.Errorf("%s has %d column edges", project, edges)
		}
	}
}
