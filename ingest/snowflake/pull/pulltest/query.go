package pulltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Row is a row of a view, by column name. A value is nil, a time.Time, or what fmt.Sprint makes the text of.
type Row map[string]any

// chunkRows is how many rows come inline, and in each chunk.
const chunkRows = 2

var plainQuery = regexp.MustCompile(`^SELECT ([\w, ]+) FROM SNOWFLAKE\.ACCOUNT_USAGE\.(\w+)` +
	`(?: WHERE (\w+) IS NULL| WHERE (\w+) >= TO_TIMESTAMP_LTZ\(\?, 3\) AND (\w+) < TO_TIMESTAMP_LTZ\(\?, 3\))?( LIMIT 1)?$`)

type request struct {
	SQLText  string
	Bindings map[string]struct{ Type, Value string }
}

func (q request) bound(position string) time.Time {
	milliseconds, _ := strconv.ParseInt(q.Bindings[position].Value, 10, 64)
	return time.UnixMilli(milliseconds)
}

// query says that every second query is still running, so that the driver polls for its result.
func (s *Server) query(r *http.Request) reply {
	var q request
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil {
		return failure("001003", err.Error())
	}
	if s.queries++; s.queries%3 == 0 {
		s.token++
	}
	id, answer := fmt.Sprint("query-", s.queries), s.run(q)
	if !answer.Success || s.queries%2 == 1 {
		return answer
	}
	s.results[id] = answer.Data
	return reply{Success: true, Code: "333333", Data: map[string]string{"queryId": id, "getResultUrl": "/queries/" + id + "/result"}}
}

func (s *Server) run(q request) reply {
	if q.SQLText == "SELECT CURRENT_USER()" {
		return s.result("", []string{"USER"}, []Row{{"USER": User}})
	}
	match := plainQuery.FindStringSubmatch(q.SQLText)
	if match == nil {
		return failure("001003", "SQL compilation error: syntax error")
	}
	view, null, from, to := match[2], match[3], match[4], match[5]
	if s.denied[view] {
		return failure("002003", "SQL compilation error: Object 'SNOWFLAKE.ACCOUNT_USAGE."+view+"' does not exist or not authorized.")
	}
	rows := slices.DeleteFunc(slices.Clone(s.views[view]), func(row Row) bool {
		start, _ := row[from].(time.Time)
		end, _ := row[to].(time.Time)
		return row[null] != nil || (from != "" && (start.Before(q.bound("1")) || !end.Before(q.bound("2"))))
	})
	if match[6] != "" {
		rows = rows[:min(len(rows), 1)]
	}
	return s.result(view, strings.Split(match[1], ", "), rows)
}

func (s *Server) result(view string, columns []string, rows []Row) reply {
	types := make([]map[string]any, len(columns))
	for i, column := range columns {
		types[i] = map[string]any{"name": column, "type": typeOf(column), "nullable": true}
	}
	cells := make([][]any, len(rows))
	for i, row := range rows {
		for _, column := range columns {
			cells[i] = append(cells[i], wire(row[column]))
		}
	}
	inline := min(len(cells), chunkRows)
	lost := len(cells) > inline && s.breaks != nil && s.breaks(view)
	var chunks []map[string]any
	for chunk := range slices.Chunk(cells[inline:], chunkRows) {
		id := strconv.Itoa(len(s.chunks))
		encoded, _ := json.Marshal(chunk)
		if s.chunks[id] = encoded[1 : len(encoded)-1]; lost {
			s.chunks[id] = nil
		}
		chunks = append(chunks, map[string]any{
			"url": cmp.Or(s.chunkHost, s.server.URL) + "/chunks/" + id, "rowCount": len(chunk), "uncompressedSize": len(encoded),
		})
	}
	const selectStatement = 4096
	return success(map[string]any{
		"queryId": fmt.Sprint("query-", s.queries), "queryResultFormat": "json", "statementTypeId": selectStatement,
		"total": len(rows), "returned": inline, "rowtype": types, "rowset": cells[:inline],
		"chunks": chunks, "chunkHeaders": map[string]string{"x-chunk-key": "key"},
	})
}

func (s *Server) chunk(w http.ResponseWriter, r *http.Request) {
	var body []byte
	s.locked(func() { body = bytes.Clone(s.chunks[r.PathValue("id")]) })
	if body == nil || r.Header.Get("x-chunk-key") != "key" {
		http.Error(w, "access denied", http.StatusForbidden)
		return
	}
	_, _ = w.Write(body)
}

func typeOf(column string) string {
	switch column {
	case "START_TIME", "QUERY_START_TIME":
		return "timestamp_ltz"
	case "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED":
		return "array"
	case "OBJECT_MODIFIED_BY_DDL":
		return "object"
	case "SESSION_ID", "TABLE_ID", "ORDINAL_POSITION":
		return "fixed"
	}
	return "text"
}

func wire(value any) any {
	switch value := value.(type) {
	case nil:
		return nil
	case time.Time:
		return fmt.Sprintf("%d.%09d", value.Unix(), value.Nanosecond())
	}
	return fmt.Sprint(value)
}
