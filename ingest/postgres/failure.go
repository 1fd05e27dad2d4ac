package postgres

import "strings"

// takeError marks the session's last statement as failed, if the error is about that very run.
func (t *tracker) takeError(r *record) error {
	if r.statement == "" {
		t.Skip()
		return nil
	}
	s := t.sessions.get(r.key())
	last := s.Last
	t.sessions.setLast(s, nil)
	if last == nil || last.Succeeded || !last.is(r.statement) || precedesLogging(r, last) {
		t.Skip()
		return nil
	}
	execution := t.execution(r, s, last)
	execution.Failed = true
	return t.report(execution)
}

// precedesLogging reports whether an error comes at a stage before its statement would be logged.
// It then belongs to a new attempt, and the equal text logged before it was a run that succeeded.
func precedesLogging(r *record, last *statement) bool {
	if last.Step == stepSimple {
		return false
	}
	// With pgaudit, a SELECT is logged during its bind.
	if r.tag == "PARSE" || (r.tag == "BIND" && last.Step == stepExecute) ||
		strings.HasPrefix(r.message, "current transaction is aborted") ||
		strings.HasPrefix(r.message, "cached plan must not change") ||
		(strings.Contains(r.context, "portal ") && strings.Contains(r.context, " parameter $")) {
		return true
	}
	denied := strings.HasPrefix(r.message, "permission denied for") && r.context == ""
	switch verb := verb(r.statement); verb {
	case "INSERT", "UPDATE", "DELETE", "MERGE":
		return r.located || (denied && last.Step == stepNone)
	default:
		// The server analyses any other kind of statement only as it runs it.
		return (r.located || denied) && (isQuery(verb) || last.Step == stepNone)
	}
}
