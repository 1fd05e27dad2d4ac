package demo

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/v1"
)

// snowflakeTime is how Snowflake writes a TIMESTAMP_LTZ by default.
const snowflakeTime = "2006-01-02 15:04:05.000 -0700"

func (h *history) writeQueryHistory(w io.Writer) error {
	rows := [][]string{{
		"QUERY_ID", "QUERY_TEXT", "DATABASE_NAME", "SCHEMA_NAME", "QUERY_TYPE", "SESSION_ID", "USER_NAME", "ROLE_NAME",
		"QUERY_TAG", "EXECUTION_STATUS", "START_TIME", "END_TIME",
	}}
	for _, s := range h.statements {
		status := "SUCCESS"
		if s.access == nil {
			status = "FAIL"
		}
		rows = append(rows, []string{
			s.id, s.sql, strings.ToUpper(database), "PUBLIC", s.kind, strconv.FormatInt(s.session.id, 10), s.session.User, s.session.Role,
			s.tag, status, s.start.Format(snowflakeTime), s.end.Format(snowflakeTime),
		})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (h *history) writeAccessHistory(w io.Writer) error {
	type row struct {
		ID    string `json:"QUERY_ID"`
		Start string `json:"QUERY_START_TIME"`
		User  string `json:"USER_NAME"`
		*access
	}
	encoder := json.NewEncoder(w)
	for _, s := range h.statements {
		if s.access == nil {
			continue
		}
		if err := encoder.Encode(row{s.id, s.start.Format(snowflakeTime), s.session.User, s.access}); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) writeSessions(w io.Writer) error {
	rows := [][]string{{"SESSION_ID", "CREATED_ON", "USER_NAME", "AUTHENTICATION_METHOD", "CLIENT_APPLICATION_ID", "CLIENT_ENVIRONMENT"}}
	for _, s := range h.sessions {
		method, environment := "SAML2", `{"OS":"Linux"}`
		if s.Service {
			method = "RSA_KEYPAIR"
		}
		if s.Application != "" {
			environment = fmt.Sprintf(`{"APPLICATION":%q}`, s.Application)
		}
		rows = append(rows, []string{strconv.FormatInt(s.id, 10), s.created.Format(snowflakeTime), s.User, method, s.Driver, environment})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (h *history) writeUsers(w io.Writer) error {
	rows := [][]string{{"USER_ID", "NAME", "LOGIN_NAME", "DISPLAY_NAME", "EMAIL", "DEFAULT_ROLE", "TYPE", "DISABLED", "DELETED_ON"}}
	seen := map[string]bool{}
	for _, s := range h.sessions {
		if seen[s.User] {
			continue
		}
		seen[s.User] = true
		kind, email := "PERSON", strings.ReplaceAll(strings.ToLower(s.User), "_", "-")+"@example.com"
		if s.Service {
			kind, email = "SERVICE", ""
		}
		rows = append(rows, []string{strconv.Itoa(len(rows)), s.User, s.User, s.User, email, s.Role, kind, "false", ""})
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (h *history) writeDDL(w io.Writer) error {
	for _, t := range h.plan.raw {
		if _, err := fmt.Fprintf(w, "create table %s (\n  %s\n);\n\n", t.fullName(), strings.Join(t.definitions, ",\n  ")); err != nil {
			return err
		}
	}
	return nil
}
