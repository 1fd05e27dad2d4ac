package lineage

import (
	"net"
	"strings"
	"time"
)

// Case is a platform's rule for the letter case of names.
type Case uint8

// The case rules.
const (
	// CaseSensitive names are taken as they are.
	CaseSensitive Case = iota
	// CaseInsensitive names match in any case, quoted or not.
	CaseInsensitive
	// CaseUpper folds unquoted names to upper case.
	CaseUpper
	// CaseLower folds unquoted names to lower case.
	CaseLower
)

// Fold gives the spelling under which the platform compares a part.
func (c Case) Fold(p Part) string {
	switch {
	case c == CaseUpper && !p.Quoted:
		return strings.ToUpper(p.Text)
	case c == CaseInsensitive, c == CaseLower && !p.Quoted:
		return strings.ToLower(p.Text)
	}
	return p.Text
}

// Platform holds the naming rules of one kind of system.
type Platform struct {
	// Scheme starts the platform's namespaces.
	Scheme string
	// Dialect is empty where the platform has no SQL, and its names are paths or topics.
	Dialect         string
	Tables, Columns Case
	Port            string
	// Delay is how long a statement may take to appear in the platform's logs.
	Delay time.Duration
}

var platforms = map[string]Platform{
	"snowflake":    {Dialect: "snowflake", Tables: CaseUpper, Columns: CaseUpper, Delay: 3 * time.Hour},
	"postgres":     {Dialect: "postgres", Tables: CaseLower, Columns: CaseLower, Port: "5432"},
	"bigquery":     {Dialect: "bigquery", Tables: CaseSensitive, Columns: CaseInsensitive},
	"oracle":       {Dialect: "ansi", Tables: CaseUpper, Columns: CaseUpper, Port: "1521"},
	"clickhouse":   {Dialect: "ansi", Tables: CaseSensitive, Columns: CaseSensitive},
	"redshift":     insensitive("redshift", "5439"),
	"databricks":   insensitive("databricks", ""),
	"unitycatalog": insensitive("databricks", ""),
	"hive":         insensitive("databricks", "9083"),
	"spark":        insensitive("databricks", ""),
	"trino":        insensitive("trino", ""),
	"awsathena":    insensitive("trino", ""),
	"duckdb":       insensitive("duckdb", ""),
	"mysql":        insensitive("ansi", "3306"),
	"mssql":        insensitive("ansi", "1433"),
	"sqlserver":    insensitive("ansi", "1433"),
	"teradata":     insensitive("ansi", "1025"),
	"cassandra":    insensitive("ansi", "9042"),
	"kafka":        {Columns: CaseInsensitive, Port: "9092"},
}

var schemeSpellings = map[string]string{
	"postgresql": "postgres", "s3a": "s3", "s3n": "s3", "abfs": "abfss", "wasb": "wasbs",
	"unity-catalog": "unitycatalog",
}

func insensitive(dialect, port string) Platform {
	return Platform{Dialect: dialect, Tables: CaseInsensitive, Columns: CaseInsensitive, Port: port}
}

// PlatformOf gives the rules for a namespace. An unknown scheme has case-sensitive paths for names.
func PlatformOf(namespace string) Platform {
	scheme, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(namespace)), ":")
	if usual, ok := schemeSpellings[scheme]; ok {
		scheme = usual
	}
	platform, ok := platforms[scheme]
	if !ok {
		platform.Columns = CaseInsensitive
	}
	platform.Scheme = scheme
	if platform.Delay == 0 {
		platform.Delay = time.Hour
	}
	return platform
}

// NormalNamespace gives the one spelling of a namespace that needs no configuration: the usual
// scheme, the host in lower case, the default port, and no trailing slash.
func NormalNamespace(namespace string) string {
	namespace = strings.TrimSpace(namespace)
	platform := PlatformOf(namespace)
	_, rest, hasAuthority := strings.Cut(namespace, "://")
	if !hasAuthority || rest == "" {
		if platform.Dialect != "" && (hasAuthority || !strings.Contains(namespace, ":")) {
			return platform.Scheme
		}
		return namespace
	}
	if platform.Scheme == "snowflake" {
		rest = strings.TrimPrefix(strings.ToLower(rest), "https://")
		return "snowflake://" + strings.TrimSuffix(strings.TrimRight(rest, "/"), ".snowflakecomputing.com")
	}
	if platform.Scheme == "duckdb" {
		return "duckdb://" + rest
	}
	host, path, _ := strings.Cut(strings.TrimRight(rest, "/"), "/")
	if path != "" {
		path = "/" + path
	}
	return platform.Scheme + "://" + normalHost(host, platform) + path
}

func normalHost(host string, platform Platform) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":none")
	if platform.Dialect != "" {
		// A connection string's user and password are no part of a name.
		host = host[strings.LastIndexByte(host, '@')+1:]
	}
	if platform.Port == "" {
		return host
	}
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		name, port = strings.Trim(host, "[]"), platform.Port
	}
	// The endpoint cluster.id.region.redshift.amazonaws.com is the standard's cluster.region.
	if endpoint, ok := strings.CutSuffix(name, ".redshift.amazonaws.com"); ok {
		if labels := strings.Split(endpoint, "."); len(labels) == 3 {
			name = labels[0] + "." + labels[2]
		}
	}
	return net.JoinHostPort(name, port)
}
