package artifact

// Semantics holds the fields of semantic models, metrics and saved queries.
type Semantics struct {
	// Semantic models have these. A metric up to v9 has Dimensions that are plain names.
	Entities, Measures List[Element]
	Dimensions         Free
	PrimaryEntity      string `json:"primary_entity"`
	Defaults           struct {
		TimeDimension string `json:"agg_time_dimension"`
	}

	// Metrics have these from v10. The layout of the parameters depends on the type and on dbt's version.
	TypeParams Free `json:"type_params"`
	Filter     Free

	// Metrics have these up to v9.
	Expression, Timestamp Text
	Filters               []struct{ Field string }

	// Saved queries have these.
	QueryParams Free `json:"query_params"`
	Exports     []Export
}

// Element is an entity or a measure: Expr, or else the column called Name.
type Element struct {
	Name          string
	Expr          Text
	TimeDimension string `json:"agg_time_dimension"`
	NonAdditive   Free   `json:"non_additive_dimension"`
}

// Export is a table or view that a saved query fills.
type Export struct {
	Name   string
	Config struct {
		Database, Alias string
		Schema          string `json:"schema_name"`
	}
}
