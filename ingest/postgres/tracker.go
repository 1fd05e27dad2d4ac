package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// UnknownPrincipal stands for the user where the log names none.
const UnknownPrincipal = "(unknown)"

// slowDuration is a duration that suggests a threshold, in a log that has shown no faster statement.
const slowDuration = 100 * time.Millisecond

// tracker turns records into executions: one for each, however many records tell of it.
type tracker struct {
	source.Sink
	kind        string
	options     source.Options
	linesBefore int
	times       timestamp.Parser
	prefixes    prefixes
	sessions    sessions
	warned      map[string]bool
	zoneless    bool

	// held waits for more records of the same execution, and heldRecords counts those so far.
	held        *lineage.Execution
	heldRecords int

	// statements is how many were logged, and sawFastRead whether one shows that reads are logged in full.
	statements  int
	sawFastRead bool
	// unfiltered holds the senders of whom something was logged that a threshold on duration would have left out.
	unfiltered map[Scope]bool
	audits     auditWatch
	timed      durations
	logging    loggingWatch
	// otherServers gives when each of the primary and replicas was first seen.
	otherServers map[string]time.Time
}

func newTracker(kind string, options source.Options, sink source.Sink) *tracker {
	return &tracker{Sink: sink, kind: kind, options: options, times: timestamp.Parser{Zone: options.TimeZone, DateOrder: options.DateOrder},
		warned: map[string]bool{}, logging: loggingWatch{silenced: map[string][]*timedChange{}},
		unfiltered: map[Scope]bool{}, otherServers: map[string]time.Time{}, audits: auditWatch{reads: map[Scope]bool{}}}
}

// Reject counts lines from the start of the file, and not of the section.
func (t *tracker) Reject(line int, cause error) { t.Sink.Reject(t.linesBefore+line, cause) }

func (t *tracker) Warn(message string) {
	if !t.warned[message] {
		t.warned[message] = true
		t.Sink.Warn(message)
	}
}

// take reports a record, which it does not keep.
func (t *tracker) take(r *record) error {
	if r.backend == "parallel worker" {
		// Its leader logs the same statement and the same error.
		t.Skip()
		return nil
	}
	if r.severity == "ERROR" || r.severity == "FATAL" || r.severity == "PANIC" {
		return t.takeError(r)
	}
	if text, ok := strings.CutPrefix(r.message, "AUDIT: "); ok && r.audit == nil {
		if r.audit = parseAudit(text); r.audit == nil {
			t.Reject(r.line, errAudit)
			return nil
		}
	}
	if r.audit != nil {
		return t.takeAudit(r)
	}
	// A function can raise a message that looks like the server's own, and that one has a context.
	if r.severity != "LOG" || r.context != "" {
		t.Skip()
		return nil
	}
	if m := parseMessage(r.message); m.step != stepNone {
		return t.takeStep(r, m)
	}
	if isTranslated(r.message) {
		t.Reject(r.line, errTranslated)
		return nil
	}
	t.Skip()
	if strings.HasPrefix(r.message, "disconnection: ") {
		return t.endSession(r)
	}
	t.followConnection(r)
	t.followServer(r)
	return nil
}

var errTranslated = errors.New("a statement that was logged in another language: set lc_messages = C")

func (r *record) key() string {
	if key := cmp.Or(r.session, r.pid); key != "" {
		return key
	}
	return r.user + "/" + r.database
}

func (t *tracker) followConnection(r *record) {
	connects := strings.HasPrefix(r.message, "connection received: ") || strings.HasPrefix(r.message, "connection authorized: ")
	if !connects || r.numbered || r.session == "" && r.pid == "" {
		return
	}
	s := t.sessions.get(r.key())
	t.sessions.setLast(s, nil)
	s.User, s.Database, s.Client, s.Fresh, s.InTransaction = "", "", "", true, false
	if who := authorized.FindStringSubmatch(r.message); who != nil {
		s.User, s.Database, s.Client = who[1], who[2], who[3]
	}
	if at, err := t.times.Parse(r.time); err == nil {
		s.advance(at)
	}
}

func (t *tracker) takeStep(r *record, m message) error {
	s := t.sessions.get(r.key())
	last, sender := s.Last, t.sender(r, s)
	fast := m.timed && m.duration < slowDuration
	if m.step == stepOther {
		// log_duration gives a bare one for any statement, and a parse or a bind has its text.
		if fast && strings.Contains(r.message, " ms  ") {
			t.unfiltered[sender] = true
		}
		if last != nil && last.Step != stepNone {
			last.Succeeded = true
		}
		t.Skip()
		return nil
	}
	text := withPrepared(m.sql, r.detail)
	// pgaudit tells of a statement before its duration, and of a SELECT as early as its bind.
	if last != nil && last.Step == stepNone && (m.timed || m.step == stepExecute) && last.within(m.sql, text) {
		last.Step, last.Succeeded, last.logged, last.Outline = m.step, m.timed, m.sql, 0
		execution := t.execution(r, s, last)
		execution.SQL = text
		t.noteStep(r, sender, m, last)
		return t.report(r, execution)
	}
	next, err := t.begin(r, s, m.sql, m.duration)
	if next == nil {
		return err
	}
	next.Step, next.Succeeded, next.sql = m.step, m.timed, text
	t.sessions.setLast(s, next)
	execution := t.execution(r, s, next)
	execution.SQL, execution.Cut = text, r.cut
	t.noteStatement(r, s, next)
	t.noteStep(r, sender, m, next)
	execution.Sampled = m.duration >= slowDuration && !t.unfiltered[sender]
	return t.report(r, execution)
}

// noteStatement takes each statement that a client sent, when it is first logged.
func (t *tracker) noteStatement(r *record, s *session, sent *statement) {
	t.statements++
	s.followTransaction(sent.logged)
	t.audits.sentWrites = t.audits.sentWrites || isWrite(verb(sent.sql))
	t.logging.sawStatement(r.key(), t.sender(r, s), sent)
}

// noteStep learns from a line of the server's own how it logs a sender.
func (t *tracker) noteStep(r *record, sender Scope, m message, s *statement) {
	setting := byStatement
	if m.timed {
		setting = byDuration
		t.timed.add(m.duration, s.At)
	}
	query := isQuery(verb(s.sql))
	if m.duration < slowDuration && (m.timed || query) {
		t.unfiltered[sender], t.sawFastRead = true, t.sawFastRead || query
		t.logging.sawRead(r.key(), sender, setting, s)
	}
}

func (t *tracker) sender(r *record, s *session) Scope {
	return Scope{Role: cmp.Or(unlessUnknown(r.user), s.User, UnknownPrincipal), Database: cmp.Or(unlessUnknown(r.database), s.Database, t.options.Database)}
}

func (s *session) advance(at time.Time) {
	if !at.Equal(s.Seen) {
		s.Seen, s.Total = at, 0
		clear(s.Counts)
	}
}

// begin gives a new execution its id, time and order. It gives nil if the record had to be rejected.
func (t *tracker) begin(r *record, s *session, text string, duration time.Duration) (*statement, error) {
	logged, err := t.times.Parse(r.time)
	switch {
	case r.time == "":
		t.Reject(r.line, errNoTime)
		return nil, nil
	case timestamp.Ambiguous(err):
		return nil, fmt.Errorf("line %d: %w", t.linesBefore+r.line, err)
	case err != nil:
		t.Reject(r.line, fmt.Errorf("log time: %w", err))
		return nil, nil
	case t.times.Zoneless && !t.zoneless:
		t.zoneless = true
		source.Zoneless(t.Sink, t.options.TimeZone)
	}
	// Subtracting more finely than the log tells the time would reorder a session's statements.
	precision := time.Second
	if strings.Contains(r.time, ".") {
		precision = time.Millisecond
	}
	next := &statement{At: logged.Add(-duration.Truncate(precision)), Sequence: r.number, logged: text, sql: text}
	s.advance(logged)
	s.Total++
	if r.numbered {
		// The time makes the record easy to find, and tells apart the copies in a log that was replayed or edited.
		next.ID = logged.Format(time.RFC3339) + "/" + r.session + "/" + strconv.FormatInt(r.number, 10)
		return next, nil
	}

	hash := outline(text) & 0xffffff
	s.Counts = lists.Put(s.Counts, hash, s.Counts[hash]+1)
	next.ID = fmt.Sprintf("%s/%s/%06x/%d", logged.Format("2006-01-02T15:04:05.999Z"), r.key(), hash, s.Counts[hash])
	if r.number == 0 {
		const perMillisecond = 1_000_000
		next.Sequence = logged.UnixMilli()*perMillisecond + s.Total
	}
	if r.session == "" && r.pid != "" && (s.Fresh || r.number == 1) {
		next.Sequence = lineage.FirstOfConnection
	}
	s.Fresh = false
	return next, nil
}

func unlessUnknown(name string) string {
	if name == "[unknown]" {
		return ""
	}
	return name
}

func (t *tracker) execution(r *record, s *session, of *statement) *lineage.Execution {
	sender := t.sender(r, s)
	execution := &lineage.Execution{
		Warehouse: t.options.Namespace, ID: of.ID, Source: t.kind, At: of.At, Sequence: of.Sequence, Session: r.session,
		Principal: sender.Role, Database: sender.Database, Client: cmp.Or(unlessUnknown(r.client), s.Client),
	}
	if r.session == "" {
		// A rotated file does not show when the connection began, so that can be no part of its name.
		execution.Session = r.pid + "/" + execution.Principal + "/" + execution.Database
	}
	if execution.Principal == UnknownPrincipal {
		t.Warn("some statements name no user, so their readers cannot be told apart and are shown as " + UnknownPrincipal +
			": set log_line_prefix = '%m [%p] %c %q%u@%d %a ', or log_destination = csvlog")
	} else if execution.Database == "" {
		t.Warn("some statements name no database: pass --database, or add %d to log_line_prefix")
	}
	return execution
}

// report holds an execution back for as long as the records that follow only add to it.
func (t *tracker) report(r *record, execution *lineage.Execution) error {
	if err := decode.CheckNames(t.options.Dialect, execution); err != nil {
		t.Reject(r.line, err)
		return nil
	}
	if held := t.held; held != nil && held.ID == execution.ID && !held.Failed && !execution.Failed {
		held.SQL = cmp.Or(execution.SQL, held.SQL)
		held.Access = mergeAccess(held.Access, execution.Access)
		t.heldRecords++
		return nil
	}
	err := t.flush()
	t.held, t.heldRecords = execution, 1
	return err
}

func (t *tracker) flush() error {
	held := t.held
	if held == nil {
		return nil
	}
	t.held = nil
	return t.AddGroup(t.heldRecords, held)
}
