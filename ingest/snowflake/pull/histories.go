package pull

import (
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/puller"
	"github.com/downwind-data/downwind/ingest/snowflake"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

// sessionAge is how long before the backfill's start its sessions may have been opened.
const sessionAge = 7 * puller.Day

var engine = puller.Engine{
	// A time that is written out would be read in the session's zone.
	Time:    func(at time.Time) string { return fmt.Sprintf("TO_TIMESTAMP_LTZ(%d, 3)", at.UnixMilli()) },
	Seconds: "DATE_PART('epoch_second', %s)", Backslashes: true, Group: `\`,
}

var (
	queryHistory = view{
		name: "QUERY_HISTORY", kind: snowflake.QueryHistory, role: "GOVERNANCE_VIEWER",
		columns: "QUERY_ID QUERY_TEXT QUERY_TYPE QUERY_TAG DATABASE_NAME SCHEMA_NAME SESSION_ID USER_NAME ROLE_NAME " +
			"EXECUTION_STATUS ERROR_CODE ERROR_MESSAGE START_TIME",
	}
	accessHistory = view{
		name: "ACCESS_HISTORY", kind: snowflake.AccessHistory, role: "GOVERNANCE_VIEWER",
		columns: "QUERY_ID QUERY_START_TIME USER_NAME DIRECT_OBJECTS_ACCESSED BASE_OBJECTS_ACCESSED OBJECTS_MODIFIED " +
			"OBJECT_MODIFIED_BY_DDL POLICIES_REFERENCED PARENT_QUERY_ID ROOT_QUERY_ID",
	}
	sessions = view{name: "SESSIONS", kind: snowflake.Sessions, role: "SECURITY_VIEWER", columns: "SESSION_ID CLIENT_APPLICATION_ID CLIENT_ENVIRONMENT"}

	statements = puller.Log{
		Engine: engine, From: accountUsage + queryHistory.name, Columns: strings.Fields(queryHistory.columns), Start: "START_TIME", End: "END_TIME",
		ID: "QUERY_ID", Text: "QUERY_TEXT", Session: "SESSION_ID",
		// What a cut text goes on to read is in its own access row alone.
		Read: "QUERY_TYPE = 'SELECT' AND EXECUTION_STATUS = 'SUCCESS' AND LENGTH(QUERY_TEXT) BETWEEN 1 AND 99999 AND QUERY_TEXT <> '<redacted>'",
		Same: strings.Fields("QUERY_TAG DATABASE_NAME SCHEMA_NAME USER_NAME ROLE_NAME"),
	}
)

// histories takes the session's user as they spell it, which need not be the login name.
func histories(s Settings, user string) []puller.History {
	own := map[string]bool{}
	queries := statements.History(queryHistory.table(s))
	queries.Keep = func(row *table.Row) bool {
		// Both signs are needed: anyone can set the tag, and a person may share the user.
		if row.Text("QUERY_TAG") == ownName && row.Text("USER_NAME") == user {
			own[row.Text("QUERY_ID")] = true
		}
		return !own[row.Text("QUERY_ID")]
	}
	accesses := puller.History{
		Table: accessHistory.table(s), Optional: true,
		Absent: "ACCESS_HISTORY is empty, as on Standard Edition, or may not be read: statements are analysed from their SQL alone",
		During: func(slice puller.Slice) string {
			if slice.RollUp {
				return accessesIn(slice.Span) + " AND QUERY_ID NOT IN (" + statements.LeftOut(slice.Span) + ")"
			}
			return accessesIn(slice.Span)
		},
		Late: func(began lineage.Span) string {
			return accessesIn(began) + " AND QUERY_ID IN (" + statements.LateIDs(began) + ")"
		},
	}
	accesses.Keep = func(row *table.Row) bool { return !own[row.Text("QUERY_ID")] }
	return []puller.History{queries, accesses, {Table: sessions.table(s), Optional: true, During: sessionsIn}}
}

func accessesIn(span lineage.Span) string {
	return accessHistory.query(accessHistory.columns, engine.Within("QUERY_START_TIME", span))
}

func sessionsIn(slice puller.Slice) string {
	if slice.First {
		slice.From = slice.From.Add(-sessionAge)
	}
	return sessions.query(sessions.columns, engine.Within("CREATED_ON", slice.Span))
}
