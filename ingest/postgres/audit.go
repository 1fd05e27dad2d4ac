package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

var (
	errAudit     = errors.New("a pgaudit record with missing fields")
	errAuditText = errors.New("a pgaudit record of a read or a write with no statement: set pgaudit.log_statement = on")
)

// audit is one record of pgaudit. A statement has one for each class, and with log_relation for each object.
type audit struct {
	// kind is SESSION, or OBJECT for a table that was singled out.
	kind, id, part, class, command, objectType, object, statement string
}

func parseAudit(text string) *audit {
	// A fault after the statement, in its parameters, does no harm.
	fields, _ := splitCSV(make([]string, 0, 10), text, ',')
	if len(fields) < 8 {
		return nil
	}
	return &audit{
		kind: fields[0], id: fields[1], part: fields[2], class: fields[3], command: fields[4], objectType: fields[5], object: fields[6],
		statement: fields[7],
	}
}

func (t *tracker) takeAudit(r *record) error {
	a, s := r.audit, t.sessions.get(r.key())
	withheld := a.statement == "<not logged>"
	if a.statement == "<previously logged>" || withheld {
		a.statement = ""
	}
	text := a.statement
	if a.command != "PREPARE" {
		text = AsRun(text)
	}
	sender := t.sender(r, s)

	top := s.Last
	if top != nil && top.AuditID != a.id {
		if t.continuesRun(top, r, text) {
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
		if text == "" && (a.class == "READ" || a.class == "WRITE") && a.access(sender.Database, "") == nil && !strings.HasPrefix(a.object, "pg_") {
			t.Reject(r.line, errAuditText)
			return nil
		}
		var err error
		if subject, err = t.begin(r, s, a.statement, 0); subject == nil {
			return err
		}
		subject.sql, subject.part = text, a.part
		if top == nil {
			top, subject.AuditID, subject.Audits = subject, a.id, 1
			t.sessions.setLast(s, top)
			t.noteStatement(r, s, top)
		} else {
			top.child = subject
		}
	}
	// pgaudit tells of these only once they have run.
	if subject == top && top.Step == stepNone && (a.class == "DDL" || a.class == "ROLE") {
		top.Succeeded = len(statementsOf(top.logged)) == 1
	}

	t.noteAudit(r, sender, top, withheld)
	execution := t.execution(r, s, subject)
	execution.Access = a.access(execution.Database, subject.sql)
	if !top.traced && !withheld && t.audits.tracesAll(sender, top, subject != top) {
		top.traced = true
		if subject == top {
			execution.Access = mergeAccess(execution.Access, traced)
		} else if err := t.reportTraced(r, s, top); err != nil {
			return err
		}
	}
	if subject != top {
		execution.ParentID, execution.RootID = top.ID, top.ID
	}
	if isNew {
		execution.SQL, execution.Cut = text, r.cut
		// A class such as MISC may be audited where reads are not.
		execution.Sampled = a.class != "READ" && !t.unfiltered[sender]
	} else if execution.Access == nil {
		t.Skip()
		return nil
	}
	return t.report(r, execution)
}

// traced is shared by all the statements whose substatements pgaudit logs, and is never changed.
var traced = &lineage.Access{Partial: true, Traced: true}

func (t *tracker) reportTraced(r *record, s *session, top *statement) error {
	if held := t.held; held != nil && held.ID == top.ID {
		held.Access = mergeAccess(held.Access, traced)
		return nil
	}
	execution := t.execution(r, s, top)
	execution.Access = traced
	return cmp.Or(t.flush(), t.AddGroup(0, execution))
}

// auditWatch learns from pgaudit's records what it is set to log.
type auditWatch struct {
	// reads holds the senders whose reads it logs, and writes is set once it has logged anyone's write.
	reads  map[Scope]bool
	writes bool
	// sentWrites is set once the server has logged a write, which pgaudit would have logged too if it were set to.
	sentWrites bool
	// objectAudited spans the reads that were logged only for the table that they read.
	objectAudited lineage.Span
}

func (t *tracker) noteAudit(r *record, sender Scope, top *statement, withheld bool) {
	switch a, w := r.audit, &t.audits; {
	case a.kind == "OBJECT":
		if top.Step == stepNone && a.class == "READ" {
			w.objectAudited = lineage.Span{From: cmp.Or(w.objectAudited.From, top.At), To: top.At.Add(time.Microsecond)}
		}
	case a.class == "READ":
		w.reads[sender], t.unfiltered[sender], t.sawFastRead = !withheld, true, true
		t.logging.sawRead(r.key(), sender, byAudit, top)
	case a.class == "WRITE":
		w.writes = true
	}
}

// tracesAll reports whether pgaudit logs whatever a statement goes on to read. A write reads too, and
// where pgaudit's is the only log of statements, its coverage already rests on those being logged.
// One that it has shown something inside counts too, unless the log shows that writes are left out.
func (w *auditWatch) tracesAll(sender Scope, top *statement, shownInside bool) bool {
	return w.reads[sender] && (w.writes || top.Step == stepNone || (shownInside && !w.sentWrites))
}

func (t *tracker) auditHoles() []*lineage.Coverage {
	if t.sawFastRead || t.audits.objectAudited.From.IsZero() {
		return nil
	}
	return []*lineage.Coverage{{Span: t.audits.objectAudited, Hole: &lineage.Hole{Kind: lineage.HoleUnlogged, Name: "object audit",
		Text: "They hold reads only of the tables that pgaudit.role singles out. Set pgaudit.log = 'read, write, ddl'."}}}
}

// continuesRun reports whether an audit record with a new statement id belongs to the execution before it.
func (t *tracker) continuesRun(last *statement, r *record, text string) bool {
	if last.Step == stepNone {
		// Each statement of one text is audited under the whole text. Much later, it is another run.
		at, err := t.times.Parse(r.time)
		if err != nil || at.Sub(last.At) > time.Second {
			return false
		}
	} else if last.Audits == 0 && !last.Succeeded {
		// Where blocks and calls are not audited, their first statement comes first.
		if verb := verb(last.logged); text == "" || verb == "do" || verb == "call" {
			return true
		}
	}
	return last.holds(r.audit.statement, text) && last.Audits < len(statementsOf(last.logged))
}

// holds reports whether pgaudit's text, as logged or as it would be reported, is the statement or a part of its text.
func (s *statement) holds(logged, text string) bool {
	return s.is(logged) || hasStatement(s.logged, logged) || hasStatement(s.sql, text)
}

// within is the converse of holds, for a statement that pgaudit told of first.
func (s *statement) within(logged, text string) bool {
	return s.is(logged) || hasStatement(logged, s.logged) || hasStatement(text, s.sql)
}

func hasStatement(whole, audited string) bool {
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

func mergeAccess(held, more *lineage.Access) *lineage.Access {
	if held == nil || more == nil {
		return cmp.Or(held, more)
	}
	direct := lists.AddNewFunc(held.Direct, more.Direct, func(a, b lineage.AccessedObject) bool { return a.Name == b.Name })
	return &lineage.Access{Direct: direct, Partial: true, Traced: held.Traced || more.Traced}
}
