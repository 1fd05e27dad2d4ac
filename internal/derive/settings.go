package derive

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// settings is the configuration, indexed.
type settings struct {
	config.Estate
	// aliases maps normal spellings of namespaces to the one in use.
	aliases    map[string]string
	warehouses map[string]config.Warehouse
}

func newSettings(estate config.Estate) *settings {
	estate.NonProduction = estate.NonProduction.WithDefaults()
	s := &settings{Estate: estate, aliases: map[string]string{}, warehouses: map[string]config.Warehouse{}}
	for _, w := range estate.Warehouses {
		name := lineage.NormalNamespace(w.Namespace)
		s.warehouses[name] = w
		for _, alias := range w.Aliases {
			s.aliases[lineage.NormalNamespace(alias)] = name
		}
	}
	return s
}

func (s *settings) namespace(spelled string) string {
	normal := lineage.NormalNamespace(spelled)
	return cmp.Or(s.aliases[normal], normal)
}

// platform gives a namespace's naming rules. A configured dialect brings its own platform's.
func (s *settings) platform(namespace string) lineage.Platform {
	platform := lineage.PlatformOf(namespace)
	configured, ok := dialect.ByName(s.warehouses[namespace].Dialect)
	if ok && platform.Dialect == "" {
		rules := lineage.PlatformOf(configured.Name)
		platform.Dialect, platform.Tables, platform.Columns = configured.Name, lineage.CaseInsensitive, lineage.CaseInsensitive
		if rules.Dialect != "" {
			platform.Tables, platform.Columns = rules.Tables, rules.Columns
		}
	} else if ok {
		platform.Dialect = configured.Name
	}
	return platform
}

// dialectNamed gives the first dialect that is known, or else the permissive one.
func dialectNamed(names ...string) *dialect.Dialect {
	for _, name := range names {
		if d, ok := dialect.ByName(name); ok {
			return d
		}
	}
	d, _ := dialect.ByName("ansi")
	return d
}

// scratchNames are the working tables of dbt, Segment, Stitch and Great Expectations.
var scratchNames = regexp.MustCompile(`(?i)__dbt_(tmp|backup)(_?\d\w*)?$|^(segment|staging_\w+)_[0-9a-f]{8}[-_][0-9a-f_-]{27}$|^g[ex]_te?mp_[0-9a-f]{8}$`)

func (s *settings) isScratch(t *table) bool {
	return t.isSQL() && (scratchNames.MatchString(t.bareName()) || config.AnyMatches(s.Scratch, t.bareName()))
}

func (s *settings) isNonProduction(t *table) bool {
	n := len(t.parts)
	if !t.isSQL() || n < 2 {
		return false
	}
	schema := t.parts[n-2].key
	return config.AnyMatches(s.NonProduction.Schemas, schema) ||
		(n > 2 && config.AnyMatches(s.NonProduction.Schemas, t.parts[n-3].key+"."+schema))
}

// systemNames gives, for each dialect, the databases and the starts of bare names that describe the warehouse itself.
var systemNames = map[string]struct{ databases, prefixes []string }{
	"postgres":   {prefixes: []string{"pg_"}},
	"redshift":   {prefixes: []string{"pg_", "stl_", "stv_", "svl_", "svv_", "svcs_", "sys_"}},
	"snowflake":  {databases: []string{"snowflake"}, prefixes: []string{"dual"}},
	"databricks": {databases: []string{"system"}},
	"trino":      {databases: []string{"system", "jmx"}},
	"duckdb":     {databases: []string{"system"}, prefixes: []string{"duckdb_", "sqlite_", "pg_"}},
}

// isSystemName reports whether a full name lies in a system schema.
func isSystemName(dialect string, name []string) bool {
	for i, part := range name {
		switch part = strings.ToLower(part); {
		case i == len(name)-1:
			return strings.HasPrefix(part, "__tables")
		case part == "information_schema" || part == "pg_catalog" || part == "pg_toast":
			return true
		case i == 0 && len(name) > 2 && containsFold(systemNames[dialect].databases, part):
			return true
		}
	}
	return false
}

// hasSystemPrefix reports whether a bare name that no schema lists is likely the warehouse's own.
func hasSystemPrefix(dialect, bare string) bool {
	bare = strings.ToLower(bare)
	for _, prefix := range systemNames[dialect].prefixes {
		if bare == prefix || (strings.HasSuffix(prefix, "_") && strings.HasPrefix(bare, prefix)) {
			return true
		}
	}
	return false
}
