package puller

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

// The roll-up groups the reads of one hour that differ only in the values that they compare with. Of each group the first and
// the last read travel, as the rows that they are, and the first carries the count of all but the last. So the times at which
// a statement first and last ran are exact, and so is a count over whole hours.
//
// An hour that has not ended gives only the first read. The store keeps the highest count that a read has come with, and
// the last one is known only at the end, so reading an hour again counts nothing twice.

// Quick is how long a read may take and still be rolled up. A slower one may be listed after its hour has been counted.
const Quick = 5 * time.Minute

const runsHeading = "dw_runs"

// Comment matches one of either kind, with no repeated choice between single characters, on which Java's stack overflows.
const Comment = "--[^\n]*" + `|/\*[^*]*\*+([^/*][^*]*\*+)*/`

// literals matches, as group 3, a value that follows a comparison, which is group 1. Group 4 is what must be passed over whole:
// comments, which name senders, quoted names and other strings. Where dialects would disagree on that, it is all the rest.
const literals = `([=<>]\s*|\b(BETWEEN|between|AND|and|LIKE|like|DATE|date|TIMESTAMP|timestamp)\s+)('[^'\\]*'|[0-9][0-9.]*\b)|` +
	`(=>|->>?|` + Comment + `|'[^'\\]*'|"[^"\\]*"|` + "`[^`]*`" + `|('[^'\\]*\\|"[^"\\]*\\|[$#]|//)[\s\S]*)`

func (l Log) rolledUp(names []string, span lineage.Span) string {
	return fmt.Sprintf("SELECT %s, CASE WHEN dw_read = 1 AND dw_place = 1 AND dw_size > 1 THEN dw_size - 1 ELSE 1 END AS %s "+
		"FROM (%s) AS grouped WHERE %s ORDER BY dw_start, dw_place", strings.Join(names, ", "), runsHeading, l.grouped(l.Columns, span), l.travels(span))
}

// LeftOut selects the ids of the reads that travel only as counts, so that other tables can leave out their rows too.
func (l Log) LeftOut(span lineage.Span) string {
	return fmt.Sprintf("SELECT dw_id FROM (%s) AS grouped WHERE NOT (%s)", l.grouped(nil, span), l.travels(span))
}

func (l Log) travels(span lineage.Span) string {
	return "dw_read = 0 OR dw_place = 1 OR (dw_place = dw_size AND dw_start < " + l.Time(span.To.Truncate(time.Hour)) + ")"
}

// grouped gives each row its place in its group, and that group's size.
func (l Log) grouped(columns []string, span lineage.Span) string {
	columns = append(slices.Clip(columns), l.ID+" AS dw_id", l.Start+" AS dw_start",
		fmt.Sprintf("CAST(FLOOR("+l.Seconds+" / 3600) AS BIGINT) AS dw_hour", l.Start),
		fmt.Sprintf("CASE WHEN (%s) AND %s THEN 1 ELSE 0 END AS dw_read", l.Read, l.quick()),
		fmt.Sprintf("REGEXP_REPLACE(%s, %s, %s) AS dw_text", l.Text, l.Quote(literals), l.Quote(l.Group+"1"+l.Group+"4")))
	keys := "dw_hour, dw_read, dw_text"
	for i, same := range l.Same {
		columns, keys = append(columns, fmt.Sprintf("%s AS dw_same%d", same, i)), fmt.Sprintf("%s, dw_same%d", keys, i)
	}
	if l.Session != "" {
		columns, keys = append(columns, l.Session+" AS dw_session"), keys+", dw_session, dw_step"
	}
	rows := l.selecting(columns, l.Within(l.Start, span))
	if l.Session != "" {
		// Any other statement may change what a session's names mean, so its reads before and after one stay apart.
		rows = "SELECT *, SUM(1 - dw_read) OVER (PARTITION BY dw_hour, dw_session, CASE WHEN dw_session IS NULL THEN dw_id END " +
			"ORDER BY dw_start, dw_id ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) AS dw_step FROM (" + rows + ") AS logged"
	}
	return fmt.Sprintf("SELECT *, ROW_NUMBER() OVER (PARTITION BY %s ORDER BY dw_start, dw_id) AS dw_place, "+
		"COUNT(*) OVER (PARTITION BY %[1]s) AS dw_size FROM (%s) AS stepped", keys, rows)
}
