package atlas

import (
	"os"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func outline(t *testing.T, text string) string {
	t.Helper()
	var sink sourcetest.Sink
	if !detect([]byte(text), source.Options{}) {
		t.Fatal("it was not detected")
	}
	if err := read(t.Context(), source.File{Body: strings.NewReader(text)}, source.Options{}, &sink); err != nil {
		t.Fatal(err)
	}
	return sink.Outline("")
}

func TestSamples(t *testing.T) {
	for _, name := range []string{"purview", "atlas"} {
		text, err := os.ReadFile(testenv.Sample(t, "atlas/"+name+".json"))
		if err != nil {
			t.Fatal(err)
		}
		testenv.Golden(t, "testdata/"+name+".txt", outline(t, string(text)))
	}
}

func TestFaultsKeepWhatIsSound(t *testing.T) {
	const table = `{"typeName": "mssql_table", "uniqueAttributes": {"qualifiedName": "mssql://db/shop/dbo/orders"}}`
	testenv.Golden(t, "testdata/faults.txt", outline(t, `
		{"typeName": "Process", "attributes": {"qualifiedName": "bad mapping", "inputs": [`+table+`], "columnMapping": "[{"}}
		{"typeName": "Process", "attributes": {"qualifiedName": "dangling", "inputs": [`+table+`, {"guid": "g7"}]}}
		{"typeName": "Process", "guid": "g8", "attributes": {"inputs": [`+table+`]}}
		{"entities": 7}
		{"errorCode": "ATLAS-404-00-005"}`))
}

func TestNames(t *testing.T) {
	for _, c := range []struct{ qualified, typeName, given, want string }{
		{"mssql://db.example.com/MSSQLSERVER/Shop/dbo/Order%20Lines", "mssql_table", "", `mssql://db.example.com "Shop".dbo."Order Lines"`},
		{"postgresql://servers/10.0.0.4:5432/dbs/shop/schemas/public/views/paid", "postgresql_view", "", "postgres://10.0.0.4:5432 shop.public.paid"},
		{"databricks://m1/catalogs/main/schemas/raw/tables/orders", "databricks_table", "", "databricks://m1 main.raw.orders"},
		{"https://lake.dfs.core.windows.net/raw/orders/2026/", "azure_datalake_gen2_path", "", "abfss://raw@lake.dfs.core.windows.net orders/2026"},
		{"s3://lake/orders", "aws_s3_v2_directory", "", "s3://lake orders"},
		{"orders@east", "kafka_topic", "postgres://db:5432", "kafka://east orders"},
		{"sales.orders@prod", "hive_table", "postgres://db:5432", "hive://prod sales.orders"},
		{"sales.orders@prod", "hive_table", "hive://metastore:9083", "hive://metastore:9083 sales.orders"},
		{"shop.sales.orders@main", "rdbms_table", "postgres://db:5432", "postgres://db:5432 shop.sales.orders"},
		{"leads", "my_own_type", "", "atlas leads"},
	} {
		if got := datasetName(c.qualified, c.typeName, source.Options{Namespace: c.given}); got.Namespace+" "+got.Name != c.want {
			t.Errorf("%s: got %v, want %s", c.qualified, got, c.want)
		}
	}
}
