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
)

// logging is how the server logs, at one moment.
type logging struct {
	at     time.Time
	kind   string
	prefix string
	zone   *time.Location
	// gap says why the log may lack statements, and how to mend that. It is empty if it lacks none.
	gap string
}

// settingsQuery gives the server's settings with an empty scope, then those of roles and databases.
// A setting that our own session overrides hides the server's.
const settingsQuery = `
select '', name, case when source in ('user', 'database', 'database user', 'client') then '' else setting end
from pg_catalog.pg_settings where name like 'log\_%' or name in ('lc_messages', 'pgaudit.log')
union all
select concat_ws(' in ', case when s.setrole <> 0 then 'role ' || r.rolname else 'every role' end, 'database ' || d.datname),
  split_part(c, '=', 1), substr(c, strpos(c, '=') + 1)
from pg_catalog.pg_db_role_setting s
left join pg_catalog.pg_roles r on r.oid = s.setrole
left join pg_catalog.pg_database d on d.oid = s.setdatabase,
unnest(s.setconfig) c where c ~ '^(log_|lc_messages|pgaudit\.log=)'`

func readLogging(ctx context.Context, conn *pgx.Conn) (*logging, error) {
	rows, err := query[struct{ Scope, Name, Value string }](ctx, conn, settingsQuery)
	if err != nil {
		return nil, fmt.Errorf("reading the log's settings: %w", err)
	}
	scopes := map[string]map[string]string{"": {}}
	for _, row := range rows {
		if scopes[row.Scope] == nil {
			scopes[row.Scope] = map[string]string{}
		}
		scopes[row.Scope][row.Name] = row.Value
	}
	settings := scopes[""]
	current := &logging{kind: postgres.KindStderr, prefix: settings["log_line_prefix"], gap: findGap(scopes)}
	current.zone, _ = time.LoadLocation(settings["log_timezone"])
	if destinations := strings.ToLower(settings["log_destination"]); strings.Contains(destinations, "csvlog") {
		current.kind = postgres.KindCSV
	} else if strings.Contains(destinations, "jsonlog") {
		current.kind = postgres.KindJSON
	}
	// Once this statement shows in the log, the log has been read up to its time.
	if err := conn.QueryRow(ctx, marker+"select now()").Scan(&current.at); err != nil {
		return nil, err
	}
	// The last record of a live log waits for the next, so one more must follow.
	_, err = conn.Exec(ctx, marker+"select 1")
	return current, err
}

func findGap(scopes map[string]map[string]string) string {
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		settings := maps.Clone(scopes[""])
		maps.Copy(settings, scopes[scope])
		where := "the server"
		if scope != "" {
			where = scope
		}
		language := strings.ToLower(settings["lc_messages"])
		switch level := strings.ToLower(settings["log_min_messages"]); {
		case !logsEverything(settings):
			return "not every statement is logged for " + where + ": set log_statement = all or log_min_duration_statement = 0"
		case level == "fatal" || level == "panic":
			return "log_min_messages hides the statements of " + where + ": set it to warning"
		case language != "" && language != "c" && language != "posix" && !strings.HasPrefix(language, "c.") && !strings.HasPrefix(language, "en"):
			return "the log of " + where + " is translated: set lc_messages = C"
		}
	}
	return ""
}

func logsEverything(settings map[string]string) bool {
	classes := strings.Split(strings.ReplaceAll(strings.ToLower(settings["pgaudit.log"]), " ", ""), ",")
	audited := func(class string) bool {
		return !slices.Contains(classes, "-"+class) && (slices.Contains(classes, class) || slices.Contains(classes, "all"))
	}
	return strings.EqualFold(settings["log_statement"], "all") ||
		strings.TrimRight(settings["log_min_duration_statement"], "ms ") == "0" || (audited("read") && audited("write"))
}
