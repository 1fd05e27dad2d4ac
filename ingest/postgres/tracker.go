package postgres

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
)

// UnknownPrincipal stands for the user where the log names none.
const UnknownPrincipal = "(unknown)"

// slow is a duration that suggests a threshold, in a log that has shown no faster statement.
const slow = 100 * time.Millisecond

// tracker turns records into executions: one for each, however many records tell of it.
type tracker struct {
	source.Sink
	kind        string
	options     source.Options
	linesBefore int
	times       timestamp.Parser
	sessions    sessions
	warned      map[string]bool

	// held waits for more records of the same execution, and heldRecords counts those so far.
	held        *lineage.Execution
	heldRecords int

	// statements is how many were reported, and sawFastRead whether one shows that reads are logged in full.
	statements  int
	sawFastRead bool
}

func newTracker(kind string, options source.Options, sink source.Sink) *tracker {
	return &tracker{Sink: sink, kind: kind, options: options, times: timestamp.Parser{Zone: options.TimeZone, DateOrder: options.DateOrder}}
}

// Reject counts lines from the start of the file, and not of the stretch.
func (t *tracker) Reject(line int, cause error) { t.Sink.Reject(t.linesBefore+line, cause) }

// Warn says each thing once.
func (t *tracker) Warn(message string) {
	if t.warned == nil {
		t.warned = map[string]bool{}
	}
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
	if r.severity == "LOG" && r.context == "" {
		if m := parseMessage(r.message); m.step != stepNone {
			return t.takeStep(r, m)
		}
		t.followConnection(r)
	}
	t.Skip()
	return nil
}

func (r *record) key() string {
	if key := cmp.Or(r.session, r.pid); key != "" {
		return key
	}
	return r.user + "/" + r.database
}

func (t *tracker) followConnection(r *record) {
	switch {
	case strings.HasPrefix(r.message, "disconnection: "):
		t.sessions.end(r.key())
	case r.session == "" && r.pid == "", r.numbered:
	case strings.HasPrefix(r.message, "connection received: "), strings.HasPrefix(r.message, "connection authorized: "):
		s := t.sessions.get(r.key())
		t.sessions.setLast(s, nil)
		s.User, s.Database, s.Client, s.Fresh = "", "", "", true
		if who := authorized.FindStringSubmatch(r.message); who != nil {
			s.User, s.Database, s.Client = who[1], who[2], who[3]
		}
		if at, err := t.times.Parse(r.time); err == nil {
			s.advance(at)
		}
	}
}

func (t *tracker) takeStep(r *record, m message) error {
	s := t.sessions.get(r.key())
	last := s.Last
	if m.step == stepOther {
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
		return t.report(execution)
	}
	next, err := t.begin(r, s, m.sql, m.duration)
	if next == nil {
		return err
	}
	next.Step, next.Succeeded, next.sql = m.step, m.timed, text
	t.sessions.setLast(s, next)
	execution := t.execution(r, s, next)
	execution.SQL, execution.Cut = text, r.cut
	t.noteRead(text, m.duration)
	execution.Sampled = m.duration >= slow && !t.sawFastRead
	return t.report(execution)
}

func (t *tracker) noteRead(text string, duration time.Duration) {
	if !t.sawFastRead && duration < slow {
		t.sawFastRead = isQuery(verb(text))
	}
}

func isQuery(verb string) bool {
	return verb == "SELECT" || verb == "WITH" || verb == "VALUES" || verb == "TABLE"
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
	case t.times.AssumedUTC:
		t.Warn("the log's times have no zone and were read as UTC: pass --time-zone if that is wrong")
	}
	// Subtracting more finely than the log tells the time would reorder a session's statements.
	precision := time.Second
	if strings.Contains(r.time, ".") {
		precision = time.Millisecond
	}
	next := &statement{At: logged.Add(-duration.Truncate(precision)), Sequence: r.number, logged: text, sql: text}
	t.statements++
	s.advance(logged)
	s.Total++
	if r.numbered {
		// The time makes the record easy to find, and tells apart the copies in a log that was replayed or edited.
		next.ID = logged.Format(time.RFC3339) + "/" + r.session + "/" + strconv.FormatInt(r.number, 10)
		return next, nil
	}

	if s.Counts == nil {
		s.Counts = map[uint32]int{}
	}
	hash := outline(text) & 0xffffff
	s.Counts[hash]++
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

func known(name string) string {
	if name == "[unknown]" {
		return ""
	}
	return name
}

func (t *tracker) execution(r *record, s *session, of *statement) *lineage.Execution {
	execution := &lineage.Execution{
		Warehouse: t.options.Namespace, ID: of.ID, Source: t.kind, At: of.At, Sequence: of.Sequence, Session: r.session,
		Principal: cmp.Or(known(r.user), s.User, UnknownPrincipal),
		Database:  cmp.Or(known(r.database), s.Database, t.options.Database),
		Client:    cmp.Or(known(r.client), s.Client),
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
func (t *tracker) report(execution *lineage.Execution) error {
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
	if t.heldRecords == 1 {
		return t.Add(held)
	}
	return t.AddGroup(t.heldRecords, held)
}

// warnOfGaps speaks up when a whole file suggests that the server does not log its reads.
func (t *tracker) warnOfGaps() {
	const enoughToTell = 20
	const fix = "set log_statement = all or log_min_duration_statement = 0"
	switch {
	case t.statements == 0:
		t.Warn("the log holds no statements: " + fix + ", with lc_messages = C")
	case !t.sawFastRead && t.statements >= enoughToTell:
		t.Warn("the log holds no fast reads, so the server may log only slow statements or writes, and readers may be missing: " + fix)
	}
}
