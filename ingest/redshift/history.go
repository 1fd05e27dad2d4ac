package redshift

import (
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

const (
	// historyText is the width of the text column in both histories. Text can be cut a little short of it.
	historyText = 4000
	cutSlack    = 100
	// internalUser is the id of rdsdb, which is Redshift itself.
	internalUser = "1"
)

// family is the SYS views or the STL views. They number their queries differently.
type family struct {
	history, text string
	id, idPrefix  string
	pieceSize     int
	// doubled is the character that counts twice towards a piece's size.
	doubled string
}

var (
	sys = family{history: sysHistory, text: sysText, id: "query_id", pieceSize: 4000, doubled: "|"}
	stl = family{history: stlQuery, text: stlText, id: "query", idPrefix: "stl-", pieceSize: 200}
)

// refusal matches the errors of a statement that never began to read. The history has no error code.
var refusal = regexp.MustCompile(`^(?:ERROR: +)?(?:syntax error |permission denied for |` +
	`(?i:column|relation|schema|function|database) .* (?:does not exist|is ambiguous))`)

func (f family) newHistory(options source.Options, _ source.Sink) table.Reader {
	return table.Reader{Row: func(row *table.Row) error {
		if skipped, err := skipIfUnwanted(row); skipped {
			return err
		}
		execution := f.statement(row, options, f.history)
		execution.ID = f.idPrefix + row.Key(f.id)
		stored, _ := row.SQL(0, "query_text", "querytxt")
		execution.SQL, execution.Cut = unescape(stored), f.size(stored) >= historyText-cutSlack
		return row.Add(execution)
	}}
}

func skipIfUnwanted(row *table.Row) (skipped bool, err error) {
	switch strings.ToLower(row.Text("status")) {
	case "planning", "queued", "running", "returning":
		// Any piece of a text may hold the word that reads, so pieces are all kept.
		if row.Text("sequence") == "" && !source.MayRead(row.Text("query_text"), dialect.Redshift) {
			return true, row.SkipRunning()
		}
	}
	if row.ID("user_id") == internalUser {
		return true, row.Skip()
	}
	return false, nil
}

// statement reads all but the id and the text, from whichever columns the export has.
func (f family) statement(row *table.Row, options source.Options, kind string) *lineage.Execution {
	status, user := strings.ToLower(row.Text("status")), row.ID("user_id")
	aborted, _ := row.Bool("aborted")
	execution := &lineage.Execution{
		Warehouse: options.Namespace, Source: kind, At: row.Time("start_time"),
		Principal: row.Text("username", "usename", "user"),
		Session:   session(row.ID("session_id", "pid"), user),
		Database:  row.Text("database_name", "database"),
		Failed:    aborted || status == "failed" || strings.HasPrefix(status, "cancel"),
	}
	execution.Refused = status == "failed" && refusal.MatchString(row.Text("error_message"))
	if execution.Principal == "" {
		// Where another record of the statement has the name, a join prefers it to a number.
		execution.Principal = user
	}
	if label := row.Text("query_label", "label"); !strings.EqualFold(label, "default") {
		execution.Tag = label
	}
	return execution
}

// session adds the user to a process id, which is used again.
func session(pid, user string) string {
	if pid == "" {
		return ""
	}
	return pid + "/" + user
}

func (f family) size(stored string) int {
	if f.doubled == "" {
		return len(stored)
	}
	return len(stored) + strings.Count(stored, f.doubled)
}

// unescape restores what the views store as two characters. Left as it is, a comment would swallow
// the rest of the statement.
var unescape = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t").Replace
