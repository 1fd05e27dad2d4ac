// Package redshift reads exports of Amazon Redshift's SYS, STL and datashare views, and its user activity log.
package redshift

import (
	"slices"

	"github.com/downwind-data/downwind/ingest/listing"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
)

const (
	sysHistory  = "redshift-query-history"
	sysText     = "redshift-query-text"
	stlQuery    = "redshift-stl-query"
	stlText     = "redshift-stl-text"
	activityLog = "redshift-user-activity"
	datashares  = "redshift-datashares"

	withHeader = "unload it with FORMAT CSV HEADER or FORMAT JSON"
)

var (
	pieces = [][]string{{"sequence"}, {"text"}}

	// QueryText reads SYS_QUERY_TEXT, by itself or joined to the history.
	QueryText = table.Kind{Name: sysText, New: sys.newText, UTC: true, Needs: slices.Concat(pieces, [][]string{{"query_id"}, {"start_time"}})}

	Datashares = table.Kind{
		Name: datashares, Advice: withHeader, New: listing.Reader(datashares, stateDatashare),
		Needs: [][]string{{"share_name"}, {"object_name", "consumer_database", "source_database"}, {"share_type", "object_type"}},
	}
)

func Formats() []source.Format {
	kinds := []table.Kind{
		{
			Name: sysHistory, New: sys.newHistory, Needs: [][]string{{"query_id"}, {"start_time"}, {"query_text"}},
			Marks: []string{"query_label", "result_cache_hit", "redshift_version", "returned_rows"}, Dialect: "redshift",
			Lacks: []string{"sequence", "execution_status", "query_tag", "role_name", "warehouse_name", "direct_objects_accessed"},
		},
		QueryText,
		{Name: stlQuery, New: stl.newHistory, Needs: [][]string{{"query"}, {"starttime"}, {"querytxt"}}, Lacks: []string{"sequence"}},
		{Name: stlText, New: stl.newText, Needs: slices.Concat(pieces, [][]string{{"query", "xid"}}), Lacks: []string{"query_id"}},
	}
	formats := []source.Format{{Kind: activityLog, NeedsNamespace: true, Detect: isActivityLog, Read: readActivityLog}}
	for _, kind := range kinds {
		kind.UTC, kind.Advice = true, withHeader
		formats = append(formats, kind.Format())
	}
	return append(formats, listing.Format(Datashares))
}
