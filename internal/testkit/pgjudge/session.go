package pgjudge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

type Outcome struct {
	// Results has the rows and counts of its statements, up to the one that failed, if any.
	Results string
	Failure *pgconn.PgError
}

func (o Outcome) code() string {
	if o.Failure == nil {
		return ""
	}
	return o.Failure.Code
}

func (o Outcome) equal(other Outcome) bool {
	return o.Results == other.Results && o.code() == other.code()
}

func (o Outcome) String() string {
	if o.Failure != nil {
		return o.Failure.Message
	}
	return strings.TrimSpace(o.Results)
}

func isCopy(statement string) bool { return strings.HasPrefix(statement, "copy ") }

// execute runs statements until one fails, at most so many in a message. A fault of the connection ends the test.
func execute(t testing.TB, session *pgx.Conn, statements []string, together int) Outcome {
	ctx, conn := t.Context(), session.PgConn()
	var out bytes.Buffer
	var err error
	for len(statements) > 0 && err == nil {
		n := min(together, len(statements))
		if i := slices.IndexFunc(statements[:n], isCopy); i >= 0 {
			n = max(i, 1)
		}
		text := strings.Join(statements[:n], ";\n")
		statements = statements[n:]
		if statement, row, loads := strings.Cut(text, " << "); isCopy(text) && loads {
			_, err = conn.CopyFrom(ctx, strings.NewReader(row+"\n"), statement)
		} else if isCopy(text) {
			var copied strings.Builder
			_, err = conn.CopyTo(ctx, &copied, text)
			fmt.Fprintln(&out, slices.Sorted(strings.Lines(copied.String())))
		} else {
			var results []*pgconn.Result
			results, err = conn.Exec(ctx, text).ReadAll()
			for _, result := range results {
				writeResult(&out, result)
			}
		}
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return Outcome{out.String(), failure}
	}
	testenv.Check(t, err)
	return Outcome{Results: out.String()}
}

// addedPrefix starts the name of each column that a migration adds.
const addedPrefix = "added_"

func writeResult(out *bytes.Buffer, result *pgconn.Result) {
	if result.Err != nil || result.CommandTag.RowsAffected() == 0 && len(result.Rows) == 0 {
		return
	}
	var rows []string
	for _, row := range result.Rows {
		var values []string
		for i, field := range result.FieldDescriptions {
			// A further column in a result is no change to those that its client asked for.
			if !strings.HasPrefix(field.Name, addedPrefix) {
				values = append(values, string(row[i]))
			}
		}
		rows = append(rows, strings.Join(values, ","))
	}
	slices.Sort(rows)
	fmt.Fprintln(out, result.CommandTag, rows)
}

// slow is how a template makes a statement time out.
const slow = "pg_sleep(5)"

// inTrial gives statements as they run inside a trial's transaction, where nothing commits and nothing times out.
func inTrial(statements []string) []string {
	replacements := map[string]string{"begin": "savepoint own", "commit": "release own", "rollback": "rollback to own"}
	return lists.Map(statements, func(statement string) string {
		if strings.HasPrefix(statement, "set statement_timeout") {
			return "set statement_timeout = 0"
		}
		return cmp.Or(replacements[statement], strings.NewReplacer(slow, "pg_sleep(0)", " concurrently ", " ").Replace(statement))
	})
}
