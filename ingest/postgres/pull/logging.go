package pull

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// logging is how the server logs, at one moment.
type logging struct {
	at     time.Time
	kind   string
	prefix string
	zone   *time.Location
	// databases are those whose statements are all logged, but for the holes. The empty name stands for every one.
	databases []string
	holes     []hole
	// problems say why the log may lack statements, and how to mend that.
	problems []string
	// name is what other servers know this one's log by. It is empty for a server that stands alone.
	name string
}

// overridden stands for a setting of the server's that our own session overrides.
const overridden = "?"

// settingsQuery gives the server's settings with no role and no database, then those of roles and databases.
const settingsQuery = `
select '', '', name, case when source in ('user', 'database', 'database user', 'client') then '` + overridden + `' else setting end
from pg_catalog.pg_settings where name = any (` + settingNames + ` || array['log_line_prefix', 'log_timezone', 'log_destination'])
union all
select coalesce(r.rolname, ''), coalesce(d.datname, ''), split_part(c, '=', 1), substr(c, strpos(c, '=') + 1)
from pg_catalog.pg_db_role_setting s
left join pg_catalog.pg_roles r on r.oid = s.setrole
left join pg_catalog.pg_database d on d.oid = s.setdatabase,
unnest(s.setconfig) c where split_part(c, '=', 1) = any (` + settingNames + `) and r.rolcanlogin is not false`

const settingNames = `array['log_statement', 'log_min_duration_statement', 'pgaudit.log', 'log_min_messages', 'lc_messages']`

type settingsByScope map[postgres.Scope]map[string]string

func readLogging(ctx context.Context, conn *pgx.Conn) (*logging, error) {
	rows, err := query[struct{ Role, Database, Name, Value string }](ctx, conn, settingsQuery)
	if err != nil {
		return nil, fmt.Errorf("reading the log's settings: %w", err)
	}
	scopes := settingsByScope{{}: {}}
	for _, row := range rows {
		scope := postgres.Scope{Role: row.Role, Database: row.Database}
		// ALTER ROLE ALL overrides the server's value, and comes with no scope either.
		if row.Value != overridden || scopes[scope][row.Name] == "" {
			scopes[scope] = lists.Put(scopes[scope], row.Name, row.Value)
		}
	}
	settings := scopes[postgres.Scope{}]
	current := &logging{kind: postgres.KindStderr, prefix: settings["log_line_prefix"]}
	current.checkScopes(scopes)
	if err := current.readServers(ctx, conn); err != nil {
		return nil, fmt.Errorf("reading the server's replicas: %w", err)
	}
	current.zone, _ = time.LoadLocation(settings["log_timezone"])
	if destinations := strings.ToLower(settings["log_destination"]); strings.Contains(destinations, "csvlog") {
		current.kind = postgres.KindCSV
	} else if strings.Contains(destinations, "jsonlog") {
		current.kind = postgres.KindJSON
	}
	// Once this statement shows in the log, the log has been read up to its time.
	if err := conn.QueryRow(ctx, ownComment+"select now()").Scan(&current.at); err != nil {
		return nil, err
	}
	// The last record of a live log waits for the next, so one more must follow.
	_, err = conn.Exec(ctx, ownComment+"select 1")
	return current, err
}

// whyUnlogged says why the statements of a scope are not all logged, and how to mend that. It is empty if they are.
func (s settingsByScope) whyUnlogged(scope postgres.Scope) string {
	settings := map[string]string{}
	for _, from := range []postgres.Scope{{}, {Database: scope.Database}, {Role: scope.Role}, scope} {
		maps.Copy(settings, s[from])
	}
	language := strings.ToLower(settings["lc_messages"])
	switch {
	case !postgres.LogsEverything(settings):
		return "not every statement is logged for " + scope.String() + ": set log_statement = all or log_min_duration_statement = 0"
	case postgres.HidesStatements(settings["log_min_messages"]):
		return "log_min_messages hides the statements of " + scope.String() + ": set it to warning"
	case language != "" && language != overridden && language != "c" && language != "posix" && !strings.HasPrefix(language, "c.") && !strings.HasPrefix(language, "en"):
		return "the log of " + scope.String() + " is translated: set lc_messages = C"
	}
	return ""
}

// checkScopes finds the databases that are logged, and the scopes that are not.
func (l *logging) checkScopes(all settingsByScope) {
	lacks := func(scope postgres.Scope) bool {
		problem := all.whyUnlogged(scope)
		if problem == "" {
			return false
		}
		l.problems = append(l.problems, problem)
		// What our own role's settings hide may well be enough.
		if scope != (postgres.Scope{}) || !slices.Contains(slices.Collect(maps.Values(all[scope])), overridden) {
			l.holes = append(l.holes, hole{scope.Database, lineage.Hole{Kind: lineage.HoleUnlogged, Name: scope.HoleName(),
				Text: "A pull found that " + problem + "."}})
		}
		return true
	}
	var databases, roles []string
	for scope := range all {
		databases, roles = append(databases, scope.Database), append(roles, scope.Role)
	}
	databases, roles = lists.Distinct(databases), lists.Distinct(lists.Present(roles...))
	reported := map[string]bool{}
	// The server comes first, under no name.
	for _, database := range databases {
		wholeServer := slices.Contains(l.databases, "")
		scope := postgres.Scope{Database: database}
		// A database that only shares the whole server's fault needs no hole of its own.
		if database != "" && !wholeServer && all.whyUnlogged(scope) != "" || lacks(scope) {
			continue
		}
		if !wholeServer {
			l.databases = append(l.databases, database)
		}
		for _, role := range roles {
			if !reported[role] && lacks(postgres.Scope{Role: role, Database: database}) {
				reported[role] = database == ""
			}
		}
	}
}
