package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// A statement is written
//
//	TIME PRINCIPAL [failed|refused] [id= session= role= client= tag= db= schema= parent=] | SQL | access
//
// One that failed ran out of time, and one that was refused lacked a right.
// A TIME written 03-02T06:00..04-01/weekly repeats the statement up to that day: see repeat.go.
// A line that starts with a space goes on from the one before. By default each statement has a session
// of its own, in the database shop. It becomes a PostgreSQL jsonlog record, a row of Snowflake's query
// history (unless the SQL is "-"), or a row of a generic log.
//
// The access, if any, becomes a row of Snowflake's access history. Its clauses, parted by semicolons, are
//
//	read T(A,B)   view V(A)   base T(A)   unload
//	call F   call-external F              a function in SQL, and one in another language
//	write T(A<S.X+S.Y, B<V.X^S.X, C)      where ^ gives a base source
//	create T   create-view V   drop T   swap T U
//
// and their names are completed to SHOP.SCHEMA.TABLE.

var failures = map[string]struct{ state, snowflakeCode, message string }{
	"failed":  {"57014", "000630", "canceling statement due to statement timeout"},
	"refused": {"42501", "003001", "permission denied"},
}

type object = map[string]any

func jsonLine(t testing.TB, row object) string {
	text, err := json.Marshal(row)
	testenv.Check(t, err)
	return string(text) + "\n"
}

func logRecords(t testing.TB, body string, request ingest.Request, serial int) []Record {
	var records []Record
	add := func(kind string, row object) {
		request.Kind = kind
		records = append(records, Record{Name: kind, Text: jsonLine(t, row), Request: request, Line: true})
	}
	for _, line := range repeatLines(t, strings.ReplaceAll(body, "\n ", " ")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		serial++
		fields := append(strings.Split(line, " | "), "")
		head, sql := parseCommand(t, fields[0]), strings.TrimSpace(fields[1])
		at, user, option := parseTime(t, head.Words[0]), head.Words[1], head.Options
		failure := failures[head.Words[len(head.Words)-1]]
		failed := failure.state != ""
		id, session := cmp.Or(option["id"], fmt.Sprint("q", serial)), cmp.Or(option["session"], fmt.Sprint(1000+serial))
		switch platform.Of(request.Namespace).Scheme {
		case "postgres":
			record := object{"timestamp": at.Format("2006-01-02 15:04:05.000 UTC"), "user": user, "dbname": cmp.Or(option["db"], "shop"),
				"pid": 1, "session_id": session, "line_num": serial, "error_severity": "LOG", "message": "statement: " + sql,
				"application_name": option["client"], "backend_type": "client backend"}
			add("postgres-jsonlog", record)
			if failed {
				serial++
				maps.Copy(record, object{"line_num": serial, "error_severity": "ERROR", "state_code": failure.state, "message": failure.message, "statement": sql})
				// An error is tied to its statement only within one file.
				records[len(records)-1].Text += jsonLine(t, record)
			}
		case "snowflake":
			if sql != "-" {
				add("snowflake-query-history", object{"QUERY_ID": id, "QUERY_TEXT": sql, "START_TIME": at, "USER_NAME": user, "SESSION_ID": session,
					"ROLE_NAME": option["role"], "QUERY_TAG": option["tag"], "DATABASE_NAME": cmp.Or(option["db"], "SHOP"),
					"SCHEMA_NAME": cmp.Or(option["schema"], "RAW"), "EXECUTION_STATUS": map[bool]string{false: "SUCCESS", true: "FAIL"}[failed],
					"ERROR_CODE": failure.snowflakeCode, "ERROR_MESSAGE": failure.message})
			}
			if option["client"] != "" {
				add("snowflake-sessions", object{"SESSION_ID": session, "CREATED_ON": at, "USER_NAME": user, "CLIENT_APPLICATION_ID": "ODBC 3.2.0",
					"CLIENT_ENVIRONMENT": fmt.Sprintf(`{"APPLICATION":%q}`, option["client"])})
			}
			if fields[2] != "" {
				row := accessRow(fields[2])
				maps.Copy(row, object{"QUERY_ID": id, "QUERY_START_TIME": at, "USER_NAME": user, "PARENT_QUERY_ID": option["parent"]})
				add("snowflake-access-history", row)
			}
		default:
			add("query-log", object{"query_id": id, "start_time": at, "user": user, "query": sql, "database": option["db"], "schema": option["schema"]})
		}
	}
	return records
}

var clausePattern = regexp.MustCompile(`^(\S+) ?([^( ]*) ?([^( ]*)(?:\((.*)\))?$`)

func accessRow(text string) object {
	var direct, base, modified []object
	row := object{}
	for clause := range strings.SplitSeq(text, ";") {
		match := clausePattern.FindStringSubmatch(strings.TrimSpace(clause))
		verb, name, other, columns := match[1], "SHOP."+match[2], "SHOP."+match[3], strings.FieldsFunc(match[4], func(r rune) bool { return r == ',' || r == ' ' })
		entry := object{"objectDomain": "Table", "objectName": name, "objectId": 1, "columns": accessColumns(columns)}
		ddl := func(operation string, properties object) {
			row["OBJECT_MODIFIED_BY_DDL"] = object{"objectDomain": entry["objectDomain"], "objectName": name, "operationType": operation, "properties": properties}
		}
		if strings.HasSuffix(verb, "view") {
			entry["objectDomain"] = "View"
		}
		switch verb {
		case "read":
			direct, base = append(direct, entry), append(base, entry)
		case "view":
			direct = append(direct, entry)
		case "base":
			base = append(base, entry)
		case "call":
			direct = append(direct, object{"objectDomain": "Function", "objectName": name})
		case "call-external":
			function := object{"objectDomain": "Function", "objectName": name}
			direct, base = append(direct, function), append(base, function)
		case "write":
			modified = append(modified, entry)
		case "unload":
			modified = append(modified, object{"location": "s3://out/"})
		case "create", "create-view":
			ddl("REPLACE", object{})
		case "drop":
			ddl("DROP", object{})
		case "swap":
			ddl("ALTER", object{"swapTargetName": object{"value": other}, "swapTargetDomain": object{"value": "Table"}})
		}
	}
	row["DIRECT_OBJECTS_ACCESSED"], row["BASE_OBJECTS_ACCESSED"], row["OBJECTS_MODIFIED"] = direct, base, modified
	return row
}

func accessColumns(columns []string) []object {
	sources := func(list string) (all []object) {
		for source := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == '+' }) {
			dot := strings.LastIndexByte(source, '.')
			all = append(all, object{"objectDomain": "Table", "objectName": "SHOP." + source[:dot], "columnName": source[dot+1:]})
		}
		return all
	}
	all := []object{}
	for _, column := range columns {
		name, from, _ := strings.Cut(column, "<")
		direct, base, behindView := strings.Cut(from, "^")
		if !behindView {
			base = direct
		}
		entry := object{"columnId": 1, "columnName": name, "directSources": sources(direct), "baseSources": sources(base)}
		if name == "TRUNCATED" {
			entry["columnId"] = -1
		}
		all = append(all, entry)
	}
	return all
}
