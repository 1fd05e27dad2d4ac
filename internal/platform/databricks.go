package platform

import "time"

// Lake is the dialect whose types are those of Parquet, Delta and Iceberg.
const Lake = "databricks"

var databricks = Platform{
	Scheme:    "databricks",
	Dialect:   "databricks",
	Example:   "databricks://WORKSPACE",
	Delay:     3 * time.Hour,
	relatives: map[string]string{"unitycatalog": "", "hive": "9083", "spark": ""},
	spellings: map[string]string{"unity-catalog": "unitycatalog"},

	UnenforcedKeys:  true,
	ShowInside:      "ingest system.access.column_lineage for that time",
	systemDatabases: []string{"system"},

	Changes: Changes{Types: Types{DecimalDigits: 10, SingleFloat: true, ZonedTimestamp: true}},
}
