package mashup

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
)

// connector says how a function reaches a warehouse. Its first argument is the server, unless hostless.
type connector struct {
	scheme string
	// depth is the number of parts in a table's name.
	depth int
	// database is set when the second argument names one.
	database, hostless bool
}

var connectors = map[string]connector{
	"PostgreSQL.Database":           {scheme: "postgres", depth: 3, database: true},
	"AmazonRedshift.Database":       {scheme: "redshift", depth: 3, database: true},
	"Sql.Database":                  {scheme: "mssql", depth: 3, database: true},
	"Sql.Databases":                 {scheme: "mssql", depth: 3},
	"MySQL.Database":                {scheme: "mysql", depth: 2, database: true},
	"MariaDB.Contents":              {scheme: "mysql", depth: 2},
	"Oracle.Database":               {scheme: "oracle", depth: 3},
	"Teradata.Database":             {scheme: "teradata", depth: 2},
	"Snowflake.Databases":           {scheme: "snowflake", depth: 3},
	"GoogleBigQuery.Database":       {scheme: "bigquery", depth: 3, hostless: true},
	"GoogleBigQueryAad.Database":    {scheme: "bigquery", depth: 3, hostless: true},
	"Databricks.Catalogs":           {scheme: "databricks", depth: 3},
	"Databricks.Contents":           {scheme: "databricks", depth: 3},
	"Databricks.Query":              {scheme: "databricks", depth: 3},
	"DatabricksMultiCloud.Catalogs": {scheme: "databricks", depth: 3},
	"DatabricksMultiCloud.Query":    {scheme: "databricks", depth: 3},
}

// harmless lists the libraries that read no warehouse: they compute, or read files and web pages.
var harmless = strings.Fields(`
	Table List Record Text Number Date DateTime DateTimeZone Time Duration Logical Binary Value Type Function Character
	Guid Uri Lines Byte Int8 Int16 Int32 Int64 Single Double Decimal Currency Percentage Any None Null
	Splitter Combiner Replacer Comparer Order JoinKind JoinAlgorithm JoinSide GroupKind MissingField QuoteStyle ExtraValues
	Occurrence RoundingMode Precision Day Culture RelativePosition TextEncoding BinaryEncoding Compression CsvStyle Error
	Excel Csv Json Xml Html Pdf Parquet File Folder Web SharePoint AzureStorage GoogleSheets`)

func isHarmless(name string) bool {
	library, _, dotted := strings.Cut(name, ".")
	return (dotted && slices.Contains(harmless, library) && name != "Value.NativeQuery") || (strings.HasPrefix(name, "#") && name != "#shared")
}

// location is a server, database, schema or table, on the way down a connector's navigation.
type location struct {
	namespace string
	depth     int
	path      []string
	// defaults are the database and schema for SQL, where the path does not give them.
	defaults [2]string
}

func (p location) isTable() bool { return len(p.path) >= p.depth }

func (p location) table() table {
	if !p.isTable() {
		return table{dependencies: unreadCell("tables of " + p.namespace + " that are picked at refresh").dependencies}
	}
	return wholeTable(lineage.DatasetName{Namespace: p.namespace, Name: lineage.Exact(p.path...)})
}

// connect applies a connector. It gives nil for any other function, and where the server is not plain text.
func (e *evaluator) connect(name string, arguments list) value {
	server, named := arguments.at(0).(text)
	if name == "Odbc.DataSource" && named {
		return odbcLocation(string(server))
	}
	if name == "Odbc.Query" && named {
		return e.query(odbcLocation(string(server)), arguments.at(1))
	}
	c, known := connectors[name]
	database, hasDatabase := arguments.at(1).(text)
	if !known || (!named && !c.hostless) || (c.database && !hasDatabase) {
		return nil
	}
	at := location{namespace: c.scheme, depth: c.depth}
	if !c.hostless {
		at = serverLocation(c, string(server))
	}
	if c.database {
		at.path = []string{string(database)}
	}
	for _, argument := range arguments {
		if options, ok := argument.(*scope); ok {
			at.defaults = [2]string{cmp.Or(e.option(options, "Catalog"), e.option(options, "BillingProject")), e.option(options, "Database")}
			if sql := options.slots["Query"]; sql != nil {
				return e.query(at, e.force(sql))
			}
		}
	}
	return at
}

// option gives a record's field if it is plain text.
func (e *evaluator) option(record *scope, name string) string {
	if s := record.slots[name]; s != nil {
		known, _ := e.force(s).(text)
		return string(known)
	}
	return ""
}

var serverPattern = regexp.MustCompile(`^(?i:https?://|tcp:|//)?(?:.*@)?([^/;]*)/?([^;]*)`)

func serverLocation(c connector, server string) location {
	parts := serverPattern.FindStringSubmatch(strings.TrimSpace(server))
	host := strings.TrimSuffix(strings.ReplaceAll(strings.ReplaceAll(parts[1], " ", ""), ",", ":"), ":443")
	at := location{namespace: platform.NormalNamespace(c.scheme + "://" + host), depth: c.depth}
	if c.scheme == "oracle" {
		// The service leads a table's name. A TNS alias has none.
		at.path = []string{strings.ToUpper(parts[2])}
	}
	return at
}

// odbcDrivers gives the connector for a word in a driver's name. Redshift's drivers can mention PostgreSQL.
var odbcDrivers = [][2]string{
	{"snowflake", "Snowflake.Databases"}, {"redshift", "AmazonRedshift.Database"}, {"postgres", "PostgreSQL.Database"},
	{"sql server", "Sql.Database"}, {"mysql", "MySQL.Database"}, {"spark", "Databricks.Catalogs"}, {"databricks", "Databricks.Catalogs"},
}

// odbcLocation reads a connection string. A DSN hides its server, and becomes a namespace to give an alias to.
func odbcLocation(connection string) location {
	settings := map[string]string{}
	for setting := range strings.SplitSeq(connection, ";") {
		key, value, isPair := strings.Cut(setting, "=")
		if !isPair && setting == connection {
			key, value = "dsn", setting
		}
		settings[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " {}")
	}
	server := cmp.Or(settings["server"], settings["host"], settings["servername"])
	at := location{namespace: "odbc://" + strings.ToLower(cmp.Or(settings["dsn"], server)), depth: 3}
	if server != "" && settings["port"] != "" {
		server += ":" + settings["port"]
	}
	for _, driver := range odbcDrivers {
		if server != "" && strings.Contains(strings.ToLower(settings["driver"]), driver[0]) {
			at = serverLocation(connectors[driver[1]], server)
			break
		}
	}
	at.defaults = [2]string{settings["database"], settings["schema"]}
	return at
}

// navigate takes one step down, by a key such as [Name="s", Kind="Schema"] or [Schema="s", Item="t"].
func (e *evaluator) navigate(at location, key *scope) value {
	var parts []string
	for _, field := range []string{"Catalog", "Schema", "Item", "Name"} {
		if key.slots[field] == nil || (field == "Name" && key.slots["Item"] != nil) {
			continue
		}
		part := e.option(key, field)
		if part == "" {
			return at.table()
		}
		parts = append(parts, part)
	}
	if parts == nil {
		return at.table()
	}
	at.path = slices.Concat(at.path[:min(len(at.path), max(at.depth-len(parts), 0))], parts)
	if kind := e.option(key, "Kind"); kind == "Table" || kind == "View" || key.slots["Item"] != nil {
		at.depth = len(at.path)
	}
	return at
}

// query gives the result of native SQL.
func (e *evaluator) query(at location, sql value) value {
	statement, whole := partialText(sql)
	if !whole && strings.Trim(statement, unknownText) == "" {
		return e.opaque(unreadCell("SQL that is built at refresh"), sql)
	}
	copy(at.defaults[:], at.path)
	query := lineage.Query{SQL: statement, Namespace: at.namespace, Database: at.defaults[0], Schema: at.defaults[1]}
	switch rules := platform.Of(at.namespace); rules.Scheme {
	case "mysql", "teradata":
		query.Database, query.Schema = "", query.Database
	default:
		query.Schema = cmp.Or(query.Schema, defaultSchemas[rules.Scheme])
	}
	result := wholeTable(e.native(query))
	if !whole {
		result.dependencies = result.and(e.table(sql).dependencies).and(unreadCell("parts of its SQL that are built at refresh").dependencies)
	}
	return result
}

var defaultSchemas = map[string]string{"mssql": "dbo", "postgres": "public", "redshift": "public"}
