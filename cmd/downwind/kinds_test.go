package main

import (
	"encoding/json"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// everything asks all that must not depend on how the evidence arrived.
const everything = `{
  datasets(first: 1000) {
    nodes {
      namespace name
      impact(window: { since: "2000-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z" }) { ...impact }
      columns { fullName impact(window: { since: "2000-01-01T00:00:00Z", until: "2100-01-01T00:00:00Z" }) { ...impact } }
    }
  }
}
fragment impact on Impact { consumers(first: 1000) { nodes { entity { name } certainty reach depth uses queryCount } } }`

// samples are the readers' own fixtures, each with a column and one consumer that its files show.
var samples = []struct{ files, namespace, column, consumer string }{
	{"openlineage/openlineage.jsonl", "", "orders.status", "finance.build_revenue"},
	{"dbt/*.json", "snowflake://acme", "raw.orders.pence", "Board pack"},
	{"powerbi/scan.json", "", "shop.raw.orders.pence", "Revenue"},
	{"snowflake/snowflake-*", "snowflake://acme", "raw.orders.cents", "BI / Excel"},
	{"redshift/redshift-query-*", "redshift://main.eu-west-1:5439", "orders.id", "bi"},
	{"redshift/redshift-stl-*", "redshift://main.eu-west-1:5439", "orders.total", "bi"},
	{"redshift/redshift-user-activity.log", "redshift://main.eu-west-1:5439", "orders.day", "IAMR:loader"},
	{"redshift/redshift-datashares.csv", "redshift://main.eu-west-1:5439", "sales.orders", "subscribers of partner"},
	{"bigquery/bigquery-jobs.jsonl", "bigquery", "orders.day", "etl@example.com"},
	{"bigquery/bigquery-audit.jsonl", "bigquery", "sales.orders.id", "ml@example.com"},
	{"databricks/databricks-*", "databricks://acme", "orders.coupon", "analyst@example.com"},
	{"postgres/postgres-csvlog.csv", "postgres://db:5432", "customers.email", "analyst"},
	{"postgres/postgres-jsonlog.json", "postgres://db:5432", "customers.email", "analyst"},
	{"postgres/postgres-stderr.log", "postgres://db:5432", "customers.email", "analyst"},
	{"ddl/ddl.sql", "postgres://db:5432", "sales.orders.status", "shop.sales.paid_orders"},
	{"querylog/query-log.csv", "trino://trino:8080", "orders.status", "etl"},
	{"trino/*", "trino://trino:8080", "orders.coupon", "pruned"},
	{"atlas/*", "", "shop.sales.orders.total", "Copy orders"},
	{"odcs/*", "postgres://db:5432", "orders.status", "shop.public.paid_orders"},
	{"toolexport/*", "trino://trino:8080", "orders.status", `bi / Looker dashboard "Weekly revenue"`},
}

// schemaSamples give a dataset's columns, and no consumers.
var schemaSamples = []struct{ files, columns string }{
	{"avro/*", "id coupon"},
	{"protobuf/*", "id address"},
	{"jsonschema/*", "id placed"},
	{"iceberg/orders/metadata/*", "coupon id quantity amount placed_at address weights shop note"},
	{"delta/orders/_delta_log/*", "id customer_id total day"},
	{"parquet/visits/*/*", "id pages"},
}

var asOrders = ingest.Request{Namespace: "trino://trino:8080", Dataset: "lake.sales.orders"}

func samplePaths(t *testing.T, files string) []string {
	paths, err := filepath.Glob(testenv.Sample(t, files))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// TestEveryKindOfFile goes from files to an answer. A second store first gets each file cut off,
// and after a restart must end with the same answers.
func TestEveryKindOfFile(t *testing.T) {
	t.Parallel()
	for _, sample := range samples {
		t.Run(path.Base(sample.files), func(t *testing.T) {
			t.Parallel()
			paths, request := samplePaths(t, sample.files), ingest.Request{Namespace: sample.namespace}
			var want string
			withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
				load(t, conn, request, paths...)
				impact, err := client.AskImpact(t.Context(), conn, client.Question{Name: sample.column, Since: &longAgo})
				if err != nil || !slices.ContainsFunc(impact.Consumers, func(c client.Consumer) bool {
					return c.Certainty == "CERTAIN" && strings.HasPrefix(c.Entity.Name, sample.consumer)
				}) {
					t.Errorf("%s is no certain consumer of %s: %v", sample.consumer, sample.column, err)
				}
				want = outline(t, answer(t, conn, everything))
			})
			dir := t.TempDir()
			withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
				if _, err := conn.Files(t.Context(), cutOff(t, paths), request); err != nil {
					t.Fatal(err)
				}
			})
			withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
				load(t, conn, request, paths...)
				if diff := cmp.Diff(want, outline(t, answer(t, conn, everything))); diff != "" {
					t.Errorf("after a cut and a restart (-want +got):\n%s", diff)
				}
			})
		})
	}
}

// TestEveryKindOfSchema gives each schema cut off, and after a restart whole.
func TestEveryKindOfSchema(t *testing.T) {
	t.Parallel()
	presentColumn := regexp.MustCompile(`"name":"(\w+)","dropped":false`)
	for _, sample := range schemaSamples {
		t.Run(path.Dir(sample.files), func(t *testing.T) {
			t.Parallel()
			dir, paths := t.TempDir(), samplePaths(t, sample.files)
			withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
				if report, err := conn.Files(t.Context(), cutOff(t, paths), asOrders); err != nil || report.Stored > 0 {
					t.Fatalf("of files that were cut off: %+v, %v", report, err)
				}
			})
			withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
				load(t, conn, asOrders, paths...)
				var present []string
				for _, match := range presentColumn.FindAllStringSubmatch(answer(t, conn, `{ dataset(name: "lake.sales.orders") { columns { name dropped } } }`), -1) {
					present = append(present, match[1])
				}
				if got := strings.Join(present, " "); got != sample.columns {
					t.Errorf("got %s, want %s", got, sample.columns)
				}
			})
		})
	}
}

func TestSamplesAreOfEveryKind(t *testing.T) {
	t.Parallel()
	untried := ingest.Kinds()
	withStore(t, t.TempDir(), &configfile.File{}, func(conn *client.Local) {
		var paths []string
		for _, sample := range samples {
			paths = append(paths, samplePaths(t, sample.files)...)
		}
		files := load(t, conn, ingest.Request{Namespace: "any"}, paths...).Files
		for _, sample := range schemaSamples {
			files = append(files, load(t, conn, asOrders, samplePaths(t, sample.files)...).Files...)
		}
		for _, file := range files {
			untried = slices.DeleteFunc(untried, func(kind string) bool { return kind == file.Kind && file.Error == "" })
		}
	})
	if len(untried) > 0 {
		t.Errorf("no sample is of the kinds %v", untried)
	}
}

// cutOff gives inputs that fail two thirds of the way through.
func cutOff(t *testing.T, paths []string) []ingest.Input {
	var inputs []ingest.Input
	for _, name := range paths {
		text := read(t, name)
		inputs = append(inputs, ingest.Input{Name: name, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(strings.NewReader(text[:len(text)*2/3]), iotest.ErrReader(io.ErrClosedPipe))), nil
		}})
	}
	return inputs
}

// outline writes the answer to everything with a line for each consumer.
func outline(t *testing.T, data string) string {
	type impact struct {
		Consumers struct{ Nodes []client.Consumer }
	}
	var all struct {
		Datasets struct {
			Nodes []struct {
				Namespace, Name string
				Impact          impact
				Columns         []struct {
					FullName string
					Impact   impact
				}
			}
		}
	}
	if err := json.Unmarshal([]byte(data), &all); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	list := func(name string, of impact) {
		fmt.Fprintln(&out, name)
		for _, c := range of.Consumers.Nodes {
			fmt.Fprintf(&out, "    %s: %s %s, depth %d, %v, %d runs\n", c.Entity.Name, c.Certainty, c.Reach, c.Depth, c.Uses, c.QueryCount)
		}
	}
	for _, dataset := range all.Datasets.Nodes {
		list(dataset.Namespace+" "+dataset.Name, dataset.Impact)
		for _, column := range dataset.Columns {
			list("  "+column.FullName, column.Impact)
		}
	}
	return out.String()
}
