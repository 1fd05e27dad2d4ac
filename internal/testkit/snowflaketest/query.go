package snowflaketest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/warehousetest"
)

// chunkRows is how many rows come inline, and in each chunk at the least.
const chunkRows = 2

var viewName = regexp.MustCompile(`SNOWFLAKE\.ACCOUNT_USAGE\.(\w+)`)

// query says that every second query is still running, so that the driver polls for its result.
func (s *Server) query(r *http.Request) reply {
	var q struct{ SQLText string }
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil {
		return failure("001003", err.Error())
	}
	s.queries++
	if s.queries%3 == 0 {
		s.token++
	}
	id, answer := fmt.Sprint("query-", s.queries), s.run(q.SQLText)
	if !answer.Success || s.queries%2 == 1 {
		return answer
	}
	s.results[id] = answer.Data
	return reply{Success: true, Code: "333333", Data: map[string]string{"queryId": id, "getResultUrl": "/queries/" + id + "/result"}}
}

func (s *Server) run(sql string) reply {
	if sql == "SELECT CURRENT_USER()" {
		return s.result("", warehousetest.Result{Headings: []string{"USER"}, Rows: [][]any{{User}}})
	}
	view := viewName.FindStringSubmatch(sql)[1]
	if s.denied[view] {
		return failure("002003", "SQL compilation error: Object '"+prefix+view+"' does not exist or not authorized.")
	}
	found, err := s.engine.Query(sql)
	if err != nil {
		return failure("001003", "SQL compilation error: "+err.Error())
	}
	if i := slices.IndexFunc(found.Headings, func(column string) bool { return s.denied[view+"."+column] }); i >= 0 {
		return failure("000904", "SQL compilation error: invalid identifier '"+found.Headings[i]+"'")
	}
	return s.result(view, found)
}

func (s *Server) result(view string, found warehousetest.Result) reply {
	types := lists.Map(found.Headings, func(column string) map[string]any {
		return map[string]any{"name": strings.ToUpper(column), "type": typeOf(column), "nullable": true}
	})
	cells := found.WithTimes(func(at time.Time) string { return fmt.Sprintf("%d.%09d", at.Unix(), at.Nanosecond()) })
	inline := min(len(cells), chunkRows)
	lost := len(cells) > inline && s.breaks != nil && s.breaks(view)
	var chunks []map[string]any
	for chunk := range slices.Chunk(cells[inline:], max(chunkRows, len(cells)/8)) {
		id := strconv.Itoa(len(s.chunks))
		encoded, _ := json.Marshal(chunk)
		s.chunks[id] = encoded[1 : len(encoded)-1]
		if lost {
			s.chunks[id] = nil
		}
		chunks = append(chunks, map[string]any{
			"url": cmp.Or(s.chunkHost, s.server.URL) + "/chunks/" + id, "rowCount": len(chunk), "uncompressedSize": len(encoded),
		})
	}
	const selectStatement = 4096
	return success(map[string]any{
		"queryId": fmt.Sprint("query-", s.queries), "queryResultFormat": "json", "statementTypeId": selectStatement,
		"total": len(cells), "returned": inline, "rowtype": types, "rowset": cells[:inline],
		"chunks": chunks, "chunkHeaders": map[string]string{"x-chunk-key": "key"},
	})
}

func (s *Server) chunk(w http.ResponseWriter, r *http.Request) {
	body := s.chunks[r.PathValue("id")]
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
	case "DIRECT_OBJECTS_ACCESSED", "BASE_OBJECTS_ACCESSED", "OBJECTS_MODIFIED", "POLICIES_REFERENCED":
		return "array"
	case "OBJECT_MODIFIED_BY_DDL":
		return "object"
	case "SESSION_ID", "TABLE_ID", "ORDINAL_POSITION":
		return "fixed"
	}
	return "text"
}
