package review_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/graph"
	"github.com/downwind-data/downwind/graph/model"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/service"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

// BenchmarkFiftyColumns drops 50 columns of 10 tables in TPC-DS, whose 99 statements are each run by 20 of 200 principals,
// and reads the whole review over HTTP.
func BenchmarkFiftyColumns(b *testing.B) {
	exec, list := duck(b)
	check(b, exec("call dsdgen(sf=0)"))
	text := "-- warehouse duckdb://tpcds --\n-- ddl --\n" + strings.Join(list(tpcdsTables), "\n") + "\n-- log covers=02-01..05-01 --\n"
	for i, query := range list("select query from tpcds_queries(), range(20) order by query_nr") {
		text += fmt.Sprintf("03-03 user%d | %s\n", i%200, oneLine(query))
	}
	story := scenario.Parse(b, text)
	s, err := service.Open(b.Context(), b.TempDir(), story.Config, slog.Default())
	check(b, err)
	defer s.Close()
	var log strings.Builder
	for _, record := range story.Records[1:] {
		log.WriteString(record.Text)
	}
	for i, content := range []string{story.Records[0].Text, log.String()} {
		open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }
		_, err := s.Files(b.Context(), []ingest.Input{{Name: story.Records[i].Name, Open: open}}, s.Complete(story.Records[i].Request))
		check(b, err)
	}
	server := httptest.NewServer(graph.NewHandler(s))
	defer server.Close()
	conn, err := client.NewRemote(server.URL, "", nil)
	check(b, err)
	migration := strings.Join(list(`select 'alter table ' || table_name || ' drop column ' || column_name || ';' from duckdb_columns()
		where column_index <= 5 and table_name in ('store_sales', 'web_sales', 'catalog_sales', 'store_returns', 'web_returns', 'item',
			'customer', 'customer_address', 'date_dim', 'store')`), "\n")
	question := client.Question{Since: new(march.Since.Time()), Until: new(march.Until.Time())}
	affected := 0
	for b.Loop() {
		answer, err := client.AskReview(b.Context(), conn, question, model.ReviewInput{SQL: &migration})
		check(b, err)
		if len(answer.Findings) != 50 {
			b.Fatalf("%d findings", len(answer.Findings))
		}
		affected = 0
		for _, f := range answer.Findings {
			affected += len(f.Affected)
		}
	}
	b.ReportMetric(float64(affected), "affected")
}
