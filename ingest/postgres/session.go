package postgres

import (
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/v1"
)

// session is what is remembered of one connection. Its exported fields outlast a restart.
type session struct {
	// User, Database and Client come from the line that authorized the connection.
	User     string `json:"user,omitempty"`
	Database string `json:"database,omitempty"`
	Client   string `json:"client,omitempty"`
	// Fresh is set from the start of a connection until its first statement.
	Fresh bool `json:"fresh,omitempty"`
	// InTransaction is set from a logged BEGIN until the transaction's end.
	InTransaction bool `json:"inTransaction,omitempty"`
	// Seen is the time of its last statement or of its start, and Counts the statements
	// logged with that very time, by outline.
	Seen   time.Time      `json:"seen"`
	Counts map[uint32]int `json:"counts,omitempty"`
	Total  int64          `json:"total,omitempty"`
	Last   *statement     `json:"last,omitempty"`
}

// statement is a session's latest execution, to which more records may belong.
type statement struct {
	ID       string    `json:"id"`
	At       time.Time `json:"at"`
	Sequence int64     `json:"sequence"`
	// Step is that of the server's own line, and stepNone while only pgaudit has told of it.
	Step step `json:"step,omitempty"`
	// Succeeded is set once no later error can be about it.
	Succeeded bool `json:"succeeded,omitempty"`
	// AuditID is the latest of the statement ids that pgaudit gave it, and Audits their number.
	AuditID string `json:"auditId,omitempty"`
	Audits  int    `json:"audits,omitempty"`
	// Outline stands for the text after a restart, since the text has literals and is not stored.
	Outline uint32 `json:"outline,omitempty"`

	// logged is the text as logged, and sql as reported.
	logged, sql string
	// part is pgaudit's substatement id for the statement itself, and child its latest substatement.
	part  string
	child *statement
	// failed is set once an error was about it, and traced once it has been reported as having its substatements logged.
	failed, traced bool
}

func (s *statement) is(text string) bool {
	if s.Outline != 0 {
		return s.Outline == outline(text)
	}
	return s.logged == text
}

const (
	// generationBytes bounds the memory of sessions whose end is never logged.
	generationBytes = 64 << 20
	sessionBytes    = 1 << 10
	savedSessions   = 1000
)

// sessions forgets those that stay silent for two generations.
type sessions struct {
	young, old map[string]*session
	bytes      int
}

func (all *sessions) get(key string) *session {
	if s := all.young[key]; s != nil {
		return s
	}
	if all.young == nil || all.bytes > generationBytes {
		all.young, all.old, all.bytes = map[string]*session{}, all.young, 0
	}
	s := all.old[key]
	if s == nil {
		s = &session{}
	}
	delete(all.old, key)
	all.young[key] = s
	all.bytes += s.size()
	return s
}

func (s *session) size() int {
	if s.Last == nil {
		return sessionBytes
	}
	return sessionBytes + len(s.Last.logged)
}

func (all *sessions) setLast(s *session, last *statement) {
	all.bytes -= s.size()
	s.Last = last
	all.bytes += s.size()
}

func (all *sessions) end(key string) {
	if s := all.young[key]; s != nil {
		all.bytes -= s.size()
	}
	delete(all.young, key)
	delete(all.old, key)
}

// SaveSessions gives what is needed to carry on after a restart, for the sessions seen last. It holds no SQL.
func (l *Log) SaveSessions() (json.RawMessage, error) {
	all := map[string]*session{}
	maps.Copy(all, l.tracker.sessions.old)
	maps.Copy(all, l.tracker.sessions.young)
	keys := slices.SortedFunc(maps.Keys(all), func(a, b string) int { return all[b].Seen.Compare(all[a].Seen) })
	saved := map[string]session{}
	for _, key := range keys[:min(len(keys), savedSessions)] {
		s := *all[key]
		if s.Last != nil && s.Last.Outline == 0 {
			s.Last = new(*s.Last)
			s.Last.Outline = outline(s.Last.logged)
		}
		saved[key] = s
	}
	return json.Marshal(saved)
}

func (l *Log) RestoreSessions(memory json.RawMessage) error {
	if len(memory) == 0 {
		return nil
	}
	return json.Unmarshal(memory, &l.tracker.sessions.young)
}
