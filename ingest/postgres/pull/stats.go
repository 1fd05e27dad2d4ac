package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/downwind-data/downwind/ingest/postgres"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

const statsSource = "postgres-stat-statements"

// statsPosition is the last snapshot of pg_stat_statements, whose counts are cumulative.
type statsPosition struct {
	At time.Time `json:"at,omitzero"`
	// Calls is by role, database and query id.
	Calls map[string]int64 `json:"calls,omitempty"`
}

// statsQuery adds up a statement's top-level and nested calls. Only release 17 and later have stats_since.
const statsQuery = `
select concat_ws('/', s.userid, s.dbid, s.queryid), coalesce(r.rolname::text, ''), d.datname::text,
  coalesce(min(s.query), ''), sum(s.calls)::bigint, min((to_jsonb(s) ->> 'stats_since')::timestamptz)
from %s.pg_stat_statements s
join pg_catalog.pg_database d on d.oid = s.dbid
left join pg_catalog.pg_roles r on r.oid = s.userid
group by s.userid, s.dbid, s.queryid, r.rolname, d.datname order by 1`

type statsRow struct {
	Key, Role, Database string
	SQL                 string
	Calls               int64
	Since               *time.Time
}

type statsSample struct {
	at, reset time.Time
	rows      []statsRow
}

func (s *server) loadStats(ctx context.Context, conn *pgx.Conn) (statsSample, error) {
	var taken statsSample
	var schema string
	var hasInfo, readsAll bool
	err := conn.QueryRow(ctx, ownComment+`select extnamespace::regnamespace::text, now(), pg_has_role('pg_read_all_stats', 'usage'),
		exists (select from pg_catalog.pg_class where relnamespace = extnamespace and relname = 'pg_stat_statements_info')
		from pg_catalog.pg_extension where extname = 'pg_stat_statements'`).Scan(&schema, &taken.at, &readsAll, &hasInfo)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return taken, errors.New("pg_stat_statements is not installed in the url's database: run CREATE EXTENSION pg_stat_statements")
	case err != nil:
		return taken, err
	case !readsAll:
		return taken, fmt.Errorf("other roles' statements are hidden: run GRANT pg_read_all_stats TO %s", pgx.Identifier{s.config.User}.Sanitize())
	}
	if taken.rows, err = query[statsRow](ctx, conn, fmt.Sprintf(statsQuery, schema)); err == nil && hasInfo {
		err = conn.QueryRow(ctx, ownComment+"select stats_reset from "+schema+".pg_stat_statements_info").Scan(&taken.reset)
	}
	if err != nil {
		return taken, fmt.Errorf("reading pg_stat_statements: %w", err)
	}
	return taken, nil
}

// readStats reports the calls since the last snapshot. The first reports all that the server has counted.
func (r *run) readStats(ctx context.Context, conn *pgx.Conn) error {
	taken, err := r.loadStats(ctx, conn)
	if err != nil {
		return err
	}
	r.sink.Reading("pg_stat_statements")
	// The id names the snapshot before, so that a pull which is cut off and repeated counts nothing twice.
	since := "first"
	if !r.Stats.At.IsZero() {
		since = r.Stats.At.Format(time.RFC3339Nano)
	}
	calls := make(map[string]int64, len(taken.rows))
	for _, row := range taken.rows {
		calls[row.Key] = row.Calls
		runs := row.Calls - r.Stats.Calls[row.Key]
		if runs < 0 || taken.reset.After(r.Stats.At) || (row.Since != nil && row.Since.After(r.Stats.At)) {
			runs = row.Calls
		}
		if runs == 0 {
			continue
		}
		if row.Role == r.config.User && isOwnStatement(row.SQL) {
			r.sink.Skip()
			continue
		}
		err := r.sink.Add(&lineage.Execution{
			Warehouse: r.options.Namespace, ID: "pg_stat_statements/" + row.Key + "/" + since, Source: statsSource, At: taken.at.UTC(),
			Principal: cmp.Or(row.Role, postgres.UnknownPrincipal), Database: row.Database,
			SQL: postgres.AsRun(withoutComments(row.SQL)), Sampled: true, Runs: runs,
		})
		if err != nil {
			return err
		}
	}
	r.Stats = statsPosition{At: taken.at.UTC(), Calls: calls}
	return r.commit()
}

// withoutComments drops those of the first caller, which would claim the calls of all the others.
func withoutComments(text string) string {
	scan := lexer.Run(text, dialect.Postgres)
	if len(scan.Comments) == 0 {
		return text
	}
	var bare strings.Builder
	var end int32
	for _, token := range scan.Tokens {
		if token.Start > end {
			bare.WriteByte(' ')
		}
		bare.WriteString(text[token.Start:token.End])
		end = token.End
	}
	return strings.TrimSpace(bare.String())
}

// isOwnStatement also knows the later statements of a text, which the server records without its comment.
func isOwnStatement(text string) bool {
	return strings.HasPrefix(text, ownComment) || strings.HasPrefix(text, "set local ")
}
