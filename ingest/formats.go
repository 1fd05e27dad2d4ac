package ingest

import (
	"slices"
	"sync"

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
)

// formats are in the order in which they are tried, the most particular first.
var formats = sync.OnceValue(func() []source.Format {
	return slices.Concat(
		openlineage.Formats(),
		dbt.Formats(),
		odcs.Formats(),
		toolexport.Formats(),
		powerbi.Formats(),
		snowflake.Formats(),
		redshift.Formats(),
		bigquery.Formats(),
		databricks.Formats(),
		postgres.Formats(),
		ddl.Formats(),
		querylog.Formats(),
	)
})
