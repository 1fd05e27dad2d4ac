package dialect

import (
	"slices"
	"strings"
)

// NameSet holds dotted names in lower case. One that ends in * stands for all that start with the rest.
type NameSet []string

// Has reports whether the set holds a name, in any case.
func (s NameSet) Has(parts []string) bool {
	name := Lower.Apply(strings.Join(parts, "."))
	return slices.ContainsFunc(s, func(entry string) bool {
		prefix, open := strings.CutSuffix(entry, "*")
		return entry == name || open && strings.HasPrefix(name, prefix)
	})
}

func tableFunctions(names string) NameSet {
	return strings.Fields("unnest json_table xmltable information_schema.* " + names)
}

var (
	standardTableFunctions = tableFunctions("generate_series flatten explode string_split openjson json_each json_tree")

	postgresTableFunctions = tableFunctions(`pg_* generate_series generate_subscripts regexp_matches regexp_match
		regexp_split_to_table regexp_split_to_array string_to_table string_to_array aclexplode each skeys svals populate_record
		json_each json_each_text jsonb_each jsonb_each_text json_array_elements json_array_elements_text jsonb_array_elements
		jsonb_array_elements_text json_object_keys jsonb_object_keys json_populate_record json_populate_recordset
		jsonb_populate_record jsonb_populate_recordset json_to_record json_to_recordset jsonb_to_record jsonb_to_recordset
		jsonb_path_query jsonb_path_query_tz ts_debug ts_parse ts_stat ts_token_type to_tsquery plainto_tsquery phraseto_tsquery
		websearch_to_tsquery to_tsvector current_schemas current_setting current_database version now txid_snapshot_xip
		dblink crosstab normal_rand st_dump st_dumppoints st_dumprings st_subdivide`)

	snowflakeTableFunctions = tableFunctions(`flatten generator split_to_table strtok_split_to_table result_scan validate
		infer_schema directory to_query explain_json get_query_operator_stats get_object_references system$* snowflake.*
		query_history* task_history copy_history login_history*`)

	bigQueryTableFunctions = tableFunctions(`ml.* ai.* appends changes external_query external_object_transform gap_fill
		range_sessionize vector_search graph_table flatten`)

	sparkTableFunctions = tableFunctions(`explode explode_outer posexplode posexplode_outer inline inline_outer stack json_tuple
		parse_url_tuple range variant_explode variant_explode_outer read_files read_kafka read_kinesis read_pubsub read_pulsar
		read_statestore read_state_metadata cloud_files cloud_files_state table_changes event_log list_secrets sql_keywords
		collations ai_forecast vector_search remote_query`)

	trinoTableFunctions = tableFunctions("sequence exclude_columns system.*")

	duckDBTableFunctions = tableFunctions(`generate_series range repeat repeat_row glob json_each json_tree query query_table
		read_csv* read_json* read_ndjson* read_parquet read_text read_blob read_xlsx read_avro sniff_csv parquet_* duckdb_*
		pragma_* pg_* iceberg_* delta_scan postgres_scan postgres_query mysql_query sqlite_scan st_read summary histogram`)
)
