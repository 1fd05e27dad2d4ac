package derive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// scope is where some SQL ran. It is the analyzer's catalog.
type scope struct {
	names     *registry
	namespace string
	platform  lineage.Platform
	dialect   *dialect.Dialect
	session   analyzer.Session
	// pathGuessed is set when no evidence gives the search path. A client can send one that is never logged.
	pathGuessed bool
	// user is the schema that "$user" stands for, if there is one.
	user      string
	temporary map[string]*table
	// expected are the tables that other evidence says the SQL uses. They settle a short name.
	expected []*table
}

// newScope takes the database and search path from the evidence, and else from the configuration or the platform.
func (b *build) newScope(namespace, dialectName, database string, path []string) *scope {
	platform, configured := b.names.pinPlatform(namespace), b.warehouses[namespace]
	s := &scope{names: b.names, namespace: namespace, platform: platform, dialect: dialectNamed(dialectName, platform.Dialect)}
	fold := func(name string) string { return platform.Tables.Fold(lineage.ColumnPart(name)) }
	s.session = analyzer.Session{Database: cmp.Or(database, fold(configured.DefaultDatabase), b.names.databases[namespace]), SearchPath: path}
	switch {
	case path != nil:
	case configured.DefaultSchema != "":
		s.session.SearchPath = []string{fold(configured.DefaultSchema)}
	case platform.Dialect == "postgres" || platform.Dialect == "redshift":
		s.session.SearchPath, s.pathGuessed = []string{"$user", "public"}, true
	default:
		s.pathGuessed = true
	}
	return s
}

func pathOf(schema string) []string {
	if schema == "" {
		return nil
	}
	return []string{schema}
}

// Resolve implements analyzer.Catalog.
func (s *scope) Resolve(written analyzer.Name, session analyzer.Session) analyzer.Table {
	if _, t := findTemporary(s.temporary, s.platform.Dialect, written, session); t != nil {
		return analyzer.Table{Name: t.keys(), Known: true, Temporary: true, Columns: t.catalogColumns(), Complete: t.complete}
	}
	if len(written) == 1 && slices.Contains(session.SearchPath, analyzer.AnySchema) {
		if namesakes := s.endingWith(s.names.withBareName(s.namespace, written[0]), written, session.Database); len(namesakes) == 1 {
			return described(namesakes[0].keys(), namesakes[0])
		} else if namesakes != nil {
			return analyzer.Table{Name: session.Qualify(written), Candidates: namesOf(namesakes)}
		}
	}
	onPath := s.onPath(written, session)
	for _, name := range onPath {
		if t := s.names.find(s.namespace, exactName(s.platform, name)); t != nil && t.known {
			return described(name, t)
		}
	}
	if expected := s.endingWith(s.expected, written, ""); len(expected) == 1 {
		return described(expected[0].keys(), expected[0])
	}
	bare := written[len(written)-1]
	if len(written) == 1 && hasSystemPrefix(s.platform.Dialect, bare) {
		return analyzer.Table{Name: analyzer.Name{"pg_catalog", bare}}
	}
	likeliest := analyzer.Table{Name: session.Qualify(written)}
	others := s.lookalikes(written, session, likeliest.Name)
	switch {
	case len(others) == 1:
		likeliest = described(others[0].keys(), others[0])
		fallthrough
	case len(others) > 1:
		likeliest.Candidates = namesOf(others)
	case len(onPath) > 1 && s.platform.Dialect != "snowflake":
		likeliest.Candidates = onPath
	}
	return likeliest
}

func namesOf(tables []*table) []analyzer.Name {
	names := make([]analyzer.Name, len(tables))
	for i, t := range tables {
		names[i] = t.keys()
	}
	return names
}

func described(name analyzer.Name, t *table) analyzer.Table {
	return analyzer.Table{Name: name, Known: true, Columns: t.catalogColumns(), Complete: t.complete}
}

// onPath gives the full names that a name may have, in the order in which the warehouse tries them.
func (s *scope) onPath(written analyzer.Name, session analyzer.Session) []analyzer.Name {
	if len(written) > 1 || len(session.SearchPath) == 0 {
		return []analyzer.Name{session.Qualify(written)}
	}
	var names []analyzer.Name
	for _, schema := range session.SearchPath {
		if schema == "$user" {
			schema = cmp.Or(session.Role, s.user)
		}
		if schema != "" && schema != analyzer.AnySchema && schema != "pg_catalog" && schema != "pg_temp" {
			names = append(names, session.Qualify(analyzer.Name{schema, written[0]}))
		}
	}
	if s.platform.Dialect == "snowflake" {
		names = append(names, session.Qualify(analyzer.Name{"PUBLIC", written[0]}))
	}
	return names
}

// lookalikes gives the known tables that a name which matched none may mean.
func (s *scope) lookalikes(written analyzer.Name, session analyzer.Session, likeliest analyzer.Name) []*table {
	bare := written[len(written)-1]
	if prefix, wildcard := strings.CutSuffix(bare, "*"); wildcard {
		var shards []*table
		for _, t := range s.names.tables {
			if t.known && t.namespace == s.namespace && len(t.parts) == len(likeliest) && strings.HasPrefix(t.bareName(), prefix) &&
				slices.Equal(t.keys()[:len(t.parts)-1], likeliest[:len(likeliest)-1]) {
				shards = append(shards, t)
			}
		}
		return shards
	}
	namesakes := s.names.withBareName(s.namespace, bare)
	if len(written) == 1 && s.pathGuessed && slices.Equal(session.SearchPath, s.session.SearchPath) {
		return s.endingWith(namesakes, written, session.Database)
	}
	// Without a database, it may be in any.
	return s.endingWith(namesakes, likeliest, "")
}

// endingWith picks the tables of this namespace whose names end with a suffix, and that are not in another database.
func (s *scope) endingWith(tables []*table, suffix analyzer.Name, database string) []*table {
	wanted := exactName(s.platform, suffix)
	var found []*table
	for _, t := range tables {
		skipped := len(t.parts) - len(wanted)
		if t.namespace == s.namespace && skipped >= 0 && slices.EqualFunc(t.parts[skipped:], wanted, identifier.fits) &&
			(database == "" || len(t.parts) < 3 || strings.EqualFold(t.parts[0].key, database)) && !slices.Contains(found, t) {
			found = append(found, t)
		}
	}
	return found
}
