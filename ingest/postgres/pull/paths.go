package pull

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// searchPath is a default of a role in a database. An empty name stands for all.
type searchPath struct {
	Role     string `json:"role,omitempty"`
	Database string `json:"database,omitempty"`
	Setting  string `json:"setting"`
}

const defaultPath = `"$user", public`

// pathsQuery lists the server's own default last, since ALTER ROLE ALL overrules it.
const pathsQuery = `
select role, database, setting from (
  select coalesce(r.rolname, '')::text as role, coalesce(d.datname, '')::text as database, substr(c, length('search_path=') + 1) as setting, 1 as rank
  from pg_catalog.pg_db_role_setting s
  left join pg_catalog.pg_roles r on r.oid = s.setrole
  left join pg_catalog.pg_database d on d.oid = s.setdatabase,
  unnest(s.setconfig) c where c like 'search\_path=%'
  union all
  select '', '', setting, 2 from pg_catalog.pg_settings
  where name = 'search_path' and source in ('configuration file', 'command line')
) paths order by rank, role, database`

// readSearchPaths reports the defaults that changed. One that was reset gets what now applies in its place.
func (r *run) readSearchPaths(ctx context.Context, conn *pgx.Conn) error {
	listed, err := query[searchPath](ctx, conn, pathsQuery)
	if err != nil {
		return fmt.Errorf("reading the roles' search paths: %w", err)
	}
	var paths []searchPath
	for _, path := range slices.Concat(listed, r.Paths) {
		if !slices.ContainsFunc(paths, path.sameScope) {
			path.Setting = path.effective(listed)
			paths = append(paths, path)
		}
	}
	changed := lists.Filter(paths, func(path searchPath) bool { return !slices.Contains(r.Paths, path) })
	if len(changed) == 0 {
		return nil
	}
	var now time.Time
	if err := conn.QueryRow(ctx, ownComment+"select now()").Scan(&now); err != nil {
		return err
	}
	r.sink.Reading("pg_db_role_setting")
	for _, path := range changed {
		account := &lineage.Account{Warehouse: r.options.Namespace, Name: path.Role, Database: path.Database, SearchPath: path.schemas()}
		if err := r.sink.Add(&lineage.Declaration{Source: catalogSource, At: now.UTC(), Content: lineage.Content{Account: account}}); err != nil {
			return err
		}
	}
	r.Paths = paths
	return r.commit()
}

func (p searchPath) sameScope(other searchPath) bool {
	return p.Role == other.Role && p.Database == other.Database
}

func (p searchPath) effective(listed []searchPath) string {
	for _, scope := range []searchPath{p, {Role: p.Role}, {Database: p.Database}, {}} {
		if i := slices.IndexFunc(listed, scope.sameScope); i >= 0 {
			return listed[i].Setting
		}
	}
	return defaultPath
}

var pathElement = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,]+`)

func (p searchPath) schemas() []string {
	var schemas []string
	for _, element := range pathElement.FindAllString(p.Setting, -1) {
		schemas = append(schemas, lineage.CaseLower.Fold(lineage.ColumnPart(element)))
	}
	return schemas
}
