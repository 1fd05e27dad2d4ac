package dialect

var all = []*Dialect{Postgres, Snowflake, BigQuery, Redshift, Databricks, Trino, DuckDB, ANSI}

var aliases = map[string]string{
	"postgresql": "postgres", "pg": "postgres", "greenplum": "postgres", "alloydb": "postgres",
	"googlesql": "bigquery",
	"spark":     "databricks", "sparksql": "databricks", "hive": "databricks",
	"athena": "trino", "awsathena": "trino", "presto": "trino", "starburst": "trino",
	"motherduck": "duckdb",
	"generic":    "ansi", "sql": "ansi",
}

// The dialects.
var (
	Postgres = &Dialect{
		Name: "postgres", Unquoted: Lower, MaxNameBytes: 63,
		Lexical: Lexical{
			DollarQuotes: true, DollarTags: true, NestedComments: true, ClientCommands: true, CustomOperators: true,
		},
		Grammar: Grammar{PostgresGrammar: true, JSONArrows: true, PLpgSQL: true},
		Binding: Binding{
			TransactionalDDL: true, TableFunctions: postgresTableFunctions,
			StrictHaving: true, RowReferences: true, CallsNameOutputs: true, TemporarySchema: "pg_temp", ValuesPrefix: "column", ValuesBase: 1,
			PseudoColumns: []string{"ctid", "xmin", "xmax", "cmin", "cmax", "tableoid", "user", "system_user"},
		},
	}

	Snowflake = &Dialect{
		Name: "snowflake", Unquoted: Upper,
		Lexical: Lexical{BackslashEscapes: true, DollarQuotes: true, SlashComments: true, Stages: true},
		Grammar: Grammar{
			ColonPaths: true, ArrowLambdas: true, DeclareSections: true, DatePartFirst: true, UseNamesDatabase: true,
			RenamesIntoSession: true, StatementPipes: true, SandboxedFunctions: true,
		},
		Binding: Binding{
			LateralAliases: true, AliasesInWhere: true, ImplicitRecursion: true, QuotedPivotNames: true,
			BodiesBindAtHome: true, TableFunctions: snowflakeTableFunctions,
			ColonVariables: true, DefaultSchema: "PUBLIC", ValuesPrefix: "column", ValuesBase: 1,
			PseudoColumns: []string{
				"metadata$filename", "metadata$file_row_number", "metadata$file_content_key",
				"metadata$file_last_modified", "metadata$start_scan_time", "metadata$action",
				"metadata$isupdate", "metadata$row_id", "metadata$external_table_partition",
			},
		},
	}

	BigQuery = &Dialect{
		Name: "bigquery", Unquoted: Lower, Quoted: Lower, TablesKeepCase: true,
		Lexical: Lexical{
			DoubleQuotedStrings: true, BackslashEscapes: true, TripleQuotes: true, HashComments: true,
			DashedNames: true, AtVariables: true,
		},
		Grammar: Grammar{ArrowLambdas: true, DatePartLast: true, SandboxedFunctions: true},
		Binding: Binding{
			AliasesFirst: true, RowReferences: true, DottedFields: true, ImplicitUnnest: true, ValueTables: true,
			TableFunctions: bigQueryTableFunctions, MeasuresFirst: true, ValuesPrefix: "col", ValuesBase: 1,
			PseudoColumns: []string{
				"_partitiontime", "_partitiondate", "_table_suffix", "_file_name", "_change_type",
				"_change_timestamp", "current_datetime",
			},
		},
	}

	Redshift = &Dialect{
		Name: "redshift", Unquoted: Lower, Quoted: Lower, MaxNameBytes: 127,
		Lexical: Lexical{
			BackslashEscapes: true, DollarQuotes: true, DollarTags: true, NestedComments: true, HashNames: true,
		},
		Grammar: Grammar{DatePartFirst: true, UseNamesDatabase: true, ListExclude: true, BracketNames: true, PLpgSQL: true, SandboxedFunctions: true},
		Binding: Binding{
			LateralAliases: true, AliasesInWhere: true, DottedFields: true, ImplicitUnnest: true,
			CallsNameOutputs: true, TargetInFrom: true, TransactionalDDL: true, TableFunctions: postgresTableFunctions,
			TemporarySchema: "pg_temp", ValuesPrefix: "column", ValuesBase: 1,
			PseudoColumns: []string{"sysdate", "user", "current_user_id", "current_aws_account", "$path", "$size"},
		},
	}

	Databricks = &Dialect{
		Name: "databricks", Unquoted: Lower, Quoted: Lower,
		Lexical: Lexical{
			DoubleQuotedStrings: true, BackslashEscapes: true, DollarQuotes: true, DollarTags: true, NestedComments: true,
			DigitNames: true, NotebookCells: true,
		},
		Grammar: Grammar{ColonPaths: true, ArrowLambdas: true, DatePartFirst: true, DatabaseIsSchema: true, HiveClauses: true, SandboxedFunctions: true},
		Binding: Binding{
			LateralAliases: true, DottedFields: true, ValuesPrefix: "col", ValuesBase: 1, TableFunctions: sparkTableFunctions,
			PseudoColumns: []string{"_metadata", "grouping__id", "input__file__name", "block__offset__inside__file"},
		},
	}

	Trino = &Dialect{
		Name: "trino", Unquoted: Lower, Quoted: Lower,
		Grammar: Grammar{ArrowLambdas: true, GroupByAuto: true},
		Binding: Binding{
			StrictHaving: true, DottedFields: true, ValuesPrefix: "_col", TableFunctions: trinoTableFunctions,
			PseudoColumns: []string{"$path", "$bucket", "$partition", "$file_size", "$file_modified_time", "current_path"},
		},
	}

	DuckDB = &Dialect{
		Name: "duckdb", Unquoted: Lower, Quoted: Lower,
		Lexical: Lexical{DollarQuotes: true, DollarTags: true, NestedComments: true},
		Grammar: Grammar{
			PrefixAliases: true, ArrowLambdas: true, JSONArrows: true, FileTables: true, ColumnPatterns: true,
			MethodCalls: true, PivotStatements: true,
		},
		Binding: Binding{
			LateralAliases: true, AliasesInWhere: true, RowReferences: true, DottedFields: true, ImplicitLateral: true,
			TransactionalDDL: true, TableFunctions: duckDBTableFunctions,
			ValuesPrefix: "col", PseudoColumns: []string{"rowid", "user", "merge_action"},
		},
	}

	ANSI = &Dialect{
		Name: "ansi", Unquoted: Lower,
		Lexical: Lexical{DollarQuotes: true, AtVariables: true, HashNames: true},
		Grammar: Grammar{
			ArrowLambdas: true, JSONArrows: true, DatePartFirst: true, DatePartLast: true, BracketNames: true, BareDurations: true,
		},
		Binding: Binding{
			TransactionalDDL: true, TableFunctions: standardTableFunctions, NamesOutliveAliases: true,
			DottedFields: true, ImplicitRecursion: true, TargetInFrom: true, ValuesPrefix: "column", ValuesBase: 1,
			PseudoColumns: []string{"sysdate", "systimestamp", "rownum", "system_user"},
		},
	}
)
