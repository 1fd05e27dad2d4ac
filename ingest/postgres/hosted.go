package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
)

// sortBytes bounds the messages that are put in order at once.
const sortBytes = 128 << 20

// hostedLog reads the JSON in which Cloud Logging, CloudWatch and Docker keep the server's lines.
// Their tools often list the newest first, so messages are sorted before they are joined.
type hostedLog struct {
	assembler
	waiting []hostedMessage
	bytes   int
}

type hostedMessage struct {
	line int
	at   time.Time
	time string
	text string
	// audit is set in place of text for an entry of Google's audit log, whose statement may come in chunks.
	audit         *record
	chunk, chunks int
}

func (h *hostedLog) addValue(line int, object []byte) error {
	for _, key := range listKeys {
		if list := jsonstream.Get(object, key); list != nil && list[0] == '[' {
			for element := range jsonstream.Elements(list) {
				if err := h.addObject(line, element); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return h.addObject(line, object)
}

func (h *hostedLog) addObject(line int, object []byte) error {
	get := func(key string) string { return jsonstream.String(object, key) }
	m := hostedMessage{line: line, time: cmp.Or(get("timestamp"), get("@timestamp"), get("time"))}
	for _, key := range textKeys {
		m.text = cmp.Or(m.text, get(key))
	}
	if request := jsonstream.Get(object, "protoPayload", "request"); jsonstream.Get(request, "auditClass") != nil {
		m.fromAuditLog(request)
	} else if jsonstream.Get(object, "session_id") != nil {
		h.tracker.Reject(line, errors.New("the record has no error_severity"))
		return nil
	} else if m.text == "" || jsonstream.Get(object, "logging_pod") != nil {
		h.tracker.Skip()
		return nil
	}
	var times timestamp.Parser
	m.at, _ = times.Parse(m.time)
	h.waiting = append(h.waiting, m)
	const overhead = 256
	if h.bytes += len(m.text) + overhead; h.bytes > sortBytes {
		return h.drain()
	}
	return nil
}

func (m *hostedMessage) fromAuditLog(request []byte) {
	get := func(key string) string { return jsonstream.String(request, key) }
	m.audit = &record{
		line: m.line, time: m.time, pid: get("databaseSessionId"), user: get("user"), database: get("database"), severity: "LOG",
		audit: auditOf(request, "statementId", "substatementId", "auditClass", "objectType", "object"),
	}
	m.text = m.audit.audit.statement
	m.chunk, _ = strconv.Atoi(get("chunkIndex"))
	m.chunks, _ = strconv.Atoi(get("chunkCount"))
}

func (h *hostedLog) drain() error {
	messages := h.waiting
	h.waiting, h.bytes = nil, 0
	if len(messages) > 0 && messages[0].at.After(messages[len(messages)-1].at) {
		// Messages of the same instant must turn round with the rest.
		slices.Reverse(messages)
	}
	if !slices.ContainsFunc(messages, func(m hostedMessage) bool { return m.at.IsZero() }) {
		slices.SortStableFunc(messages, func(a, b hostedMessage) int { return a.at.Compare(b.at) })
	}
	chunks := map[[5]string][]hostedMessage{}
	for _, m := range messages {
		if m.chunks > 1 {
			chunks[m.chunkKey()] = append(chunks[m.chunkKey()], m)
		}
	}
	for _, m := range messages {
		var err error
		switch {
		case m.audit == nil:
			err = h.addMessage(m.line, m.time, m.text)
		case m.chunks <= 1:
			err = h.tracker.take(m.audit)
		case chunks[m.chunkKey()] == nil:
			h.tracker.Skip()
		default:
			err = h.tracker.take(joinChunks(chunks[m.chunkKey()]))
			delete(chunks, m.chunkKey())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *hostedMessage) chunkKey() [5]string {
	a := m.audit.audit
	return [5]string{m.audit.pid, a.id, a.part, a.class, a.object}
}

func joinChunks(chunks []hostedMessage) *record {
	slices.SortStableFunc(chunks, func(a, b hostedMessage) int { return cmp.Compare(a.chunk, b.chunk) })
	chunks = slices.CompactFunc(chunks, func(a, b hostedMessage) bool { return a.chunk == b.chunk })
	whole := chunks[0].audit
	// Text after a missing chunk may start inside a literal, so it is left out.
	var text []byte
	taken := 0
	for ; taken < len(chunks) && chunks[taken].chunk == taken+1; taken++ {
		text = append(text, chunks[taken].text...)
	}
	whole.audit.statement, whole.cut = string(text), taken < chunks[0].chunks
	return whole
}
