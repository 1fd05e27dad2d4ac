package ingest

import (
	"slices"
	"sync"

	"github.com/downwind-data/downwind/ingest/atlas"
	"github.com/downwind-data/downwind/ingest/bigquery"
	"github.com/downwind-data/downwind/ingest/databricks"
	"github.com/downwind-data/downwind/ingest/dbt"
	"github.com/downwind-data/downwind/ingest/ddl"
	"github.com/downwind-data/downwind/ingest/odcs"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/ingest/powerbi"
	"github.com/downwind-data/downwind/ingest/querylog"
	"github.com/downwind-data/downwind/ingest/redshift"
	"github.com/downwind-data/downwind/ingest/snowflake"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/toolexport"
	"github.com/downwind-data/downwind/ingest/trino"
	"github.com/downwind-data/downwind/internal/lists"
)

// formats are in the order in which they are tried, the most particular first.
var formats = sync.OnceValue(func() []source.Format {
	return slices.Concat(
		openlineage.Formats(),
		dbt.Formats(),
		odcs.Formats(),
		toolexport.Formats(),
		powerbi.Formats(),
		atlas.Formats(),
		trino.Formats(),
		snowflake.Formats(),
		redshift.Formats(),
		bigquery.Formats(),
		databricks.Formats(),
		postgres.Formats(),
		// A comment in one of these may look like DDL.
		schemaFormats(func(kind string) bool { return kind == "protobuf" }),
		ddl.Formats(),
		querylog.Formats(),
		schemaFormats(func(kind string) bool { return kind != "protobuf" }),
	)
})

// Kinds lists the kinds of file, in the order in which they are tried.
func Kinds() []string { return kindsWhere(func(source.Format) bool { return true }) }

var keepsLiterals = sync.OnceValue(func() []string { return kindsWhere(func(f source.Format) bool { return f.KeepsLiterals }) })

func kindsWhere(wanted func(source.Format) bool) []string {
	return lists.Map(lists.Filter(formats(), wanted), func(f source.Format) string { return f.Kind })
}
