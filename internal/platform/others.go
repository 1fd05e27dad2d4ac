package platform

import (
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// unknown is a system whose scheme is not listed. Its names are paths.
var unknown = withoutSQL(Platform{Delay: time.Hour})

// others lists the systems of which only the naming is known.
func others() []Platform {
	const anyCase = lineage.CaseInsensitive
	return []Platform{
		database(lineage.CaseUpper, Platform{Scheme: "oracle", Port: "1521"}),
		database(lineage.CaseSensitive, Platform{Scheme: "clickhouse"}),
		database(anyCase, Platform{Scheme: "mysql", Port: "3306"}),
		database(anyCase, Platform{Scheme: "mssql", Port: "1433"}),
		database(anyCase, Platform{Scheme: "sqlserver", Port: "1433", family: "mssql"}),
		database(anyCase, Platform{Scheme: "teradata", Port: "1025"}),
		database(anyCase, Platform{Scheme: "cassandra", Port: "9042"}),
		withoutSQL(Platform{Scheme: "kafka", Port: "9092", family: "kafka"}),
		withoutSQL(Platform{Scheme: "s3", RootedPaths: true, spellings: map[string]string{"s3a": "s3", "s3n": "s3"}}),
		withoutSQL(Platform{Scheme: "gs", RootedPaths: true}),
		withoutSQL(Platform{Scheme: "abfss", spellings: map[string]string{"abfs": "abfss"}}),
		withoutSQL(Platform{Scheme: "wasbs", spellings: map[string]string{"wasb": "wasbs"}}),
		withoutSQL(Platform{Scheme: "odbc", Unqualified: true}),
		withoutSQL(Platform{Scheme: "dbt", InsideTool: true}),
		withoutSQL(Platform{Scheme: "powerbi", InsideTool: true}),
		withoutSQL(Platform{Scheme: "superset", InsideTool: true}),
	}
}

func database(names lineage.Case, p Platform) Platform {
	p.Dialect, p.Tables, p.Columns, p.WritableViews = "ansi", names, names, true
	return p
}

func withoutSQL(p Platform) Platform {
	p.Tables, p.Columns, p.WritableViews = lineage.CaseSensitive, lineage.CaseInsensitive, true
	return p
}
