package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
)

var errAudit = errors.New("a pgaudit record with missing fields")

// audit is one record of pgaudit. A statement has one for each class, and with log_relation for each object.
type audit struct {
	id, part, class, command, objectType, object, statement string
}

func parseAudit(text string) *audit {
	// A fault after the statement, in its parameters, does no harm.
	fields, _ := splitCSV(make([]string, 0, 10), text, ',')
	if len(fields) < 8 {
		return nil
	}
	return &audit{
		id: fields[1], part: fields[2], class: fields[3], command: fields[4], objectType: fields[5], object: fields[6],
		statement: fields[7],
	}
}

func (t *tracker) takeAudit(r *record) error {
	a, s := r.audit, t.sessions.get(r.key())
	if a.statement == "<previously logged>" || a.statement == "<not logged>" {
		a.statement = ""
	}
	text := a.statement
	if a.command != "PREPARE" {
		text = AsRun(text)
	}
	t.noteRead(text, 0)

	top := s.Last
	if top != nil && top.AuditID != a.id {
		if t.adopts(top, r, text) {
			top.AuditID, top.Audits, top.child = a.id, top.Audits+1, nil
		} else {
			top = nil
		}
	}
	var subject *statement
	switch {
	case top == nil:
	case top.child != nil && top.child.part == a.part:
		subject = top.child
	case a.part == top.part, text == "", a.command == "EXECUTE" && a.class == "MISC", top.holds(a.statement, text):
		subject = top
	}
	isNew := subject == nil
	if isNew {
		var err error
		if subject, err = t.begin(r, s, a.statement, 0); subject == nil {
			return err
		}
		subject.sql, subject.part = text, a.part
		if top == nil {
			top, subject.AuditID, subject.Audits = subject, a.id, 1
			t.sessions.setLast(s, top)
		} else {
			top.child = subject
		}
	}
	// pgaudit tells of these only once they have run.
	if subject == top && top.Step == stepNone && (a.class == "DDL" || a.class == "ROLE") {
		top.Succeeded = len(statementsOf(top.logged)) == 1
	}

	execution := t.execution(r, s, subject)
	execution.Access = a.access(execution.Database, subject.sql)
	if subject != top {
		execution.ParentID, execution.RootID = top.ID, top.ID
	}
	if isNew {
		execution.SQL, execution.Cut = text, r.cut
	} else if execution.Access == nil {
		t.Skip()
		return nil
	}
	return t.report(execution)
}

// AsRun gives the statement inside a lone PREPARE, and any other text as it is.
// pgaudit and pg_stat_statements record the runs of a prepared statement under the text of its PREPARE.
func AsRun(text string) string {
	if body, ok := preparedBody(text, ""); ok && len(statementsOf(text)) == 1 {
		return body
	}
	return text
}

// adopts reports whether an audit record with a new statement id belongs to the execution before it.
func (t *tracker) adopts(last *statement, r *record, text string) bool {
	if last.Step == stepNone {
		// Each statement of one text is audited under the whole text. Much later, it is another run.
		at, err := t.times.Parse(r.time)
		if err != nil || at.Sub(last.At) > time.Second {
			return false
		}
	} else if last.Audits == 0 && !last.Succeeded {
		// Where blocks and calls are not audited, their first statement comes first.
		if verb := verb(last.logged); text == "" || verb == "DO" || verb == "CALL" {
			return true
		}
	}
	return last.holds(r.audit.statement, text) && last.Audits < len(statementsOf(last.logged))
}

// holds reports whether pgaudit's text, as logged or as it would be reported, is the statement or a part of its text.
func (s *statement) holds(logged, text string) bool {
	return s.is(logged) || covers(s.logged, logged) || covers(s.sql, text)
}

// within is the converse of holds, for a statement that pgaudit told of first.
func (s *statement) within(logged, text string) bool {
	return s.is(logged) || covers(logged, s.logged) || covers(text, s.sql)
}

func covers(whole, audited string) bool {
	audited, redacted := strings.CutSuffix(strings.Trim(audited, "; \t\r\n"), " <REDACTED>")
	if audited == "" || !strings.Contains(whole, audited) {
		return false
	}
	return redacted || slices.Contains(statementsOf(whole), audited)
}

// access gives the relation that the record says was read, which settles the search path.
// Those that the statement reaches only through a view or as a partition are left to the catalog.
func (a *audit) access(database, text string) *lineage.Access {
	view := a.objectType == "VIEW" || a.objectType == "MATERIALIZED VIEW"
	if a.class != "READ" || a.object == "" || (!view && a.objectType != "TABLE" && a.objectType != "FOREIGN TABLE") {
		return nil
	}
	parts := lineage.SplitName(a.object)
	if len(parts) != 2 || strings.HasPrefix(parts[0].Text, "pg_") || (text != "" && !mentions(text, parts[1].Text)) {
		return nil
	}
	name := lineage.Exact(database, parts[0].Text, parts[1].Text)
	return &lineage.Access{Direct: []lineage.AccessedObject{{Name: name, View: view, ColumnsUnknown: true}}, Partial: true}
}

func mentions(text, name string) bool {
	text, name = strings.ToLower(text), strings.ToLower(name)
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i] == '_' || isDigit(text[i]) || text[i] >= 'a' && text[i] <= 'z')
	}
	for from := 0; name != ""; {
		at := strings.Index(text[from:], name)
		if at < 0 {
			break
		}
		if from += at + len(name); !inWord(from-len(name)-1) && !inWord(from) {
			return true
		}
	}
	return false
}

func mergeAccess(held, more *lineage.Access) *lineage.Access {
	if held == nil || more == nil {
		return cmp.Or(held, more)
	}
	object := more.Direct[0]
	if !slices.ContainsFunc(held.Direct, func(other lineage.AccessedObject) bool { return other.Name == object.Name }) {
		held.Direct = append(held.Direct, object)
	}
	return held
}
