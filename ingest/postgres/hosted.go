package postgres

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lists"
)

// sortBytes bounds the messages that are put in order at once.
const sortBytes = 128 << 20

// hostedLog reads the JSON in which Cloud Logging, CloudWatch, Azure Monitor and Docker keep the server's lines.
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
	// pid stands in where the prefix lacks it.
	pid string
	// audit is set in place of text for an entry of Google's audit log, whose statement may come in chunks.
	audit         *record
	chunk, chunks int
}

func (h *hostedLog) addValue(value jsonstream.Record) error {
	for _, key := range listKeys {
		if list := value.Members.Get(key); list != nil && list[0] == '[' {
			for element := range jsonstream.Elements(list) {
				if err := h.addObject(value.Line, jsonstream.ObjectOf(element), element); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return h.addObject(value.Line, value.Members, value.Data)
}

func (h *hostedLog) addObject(line int, object jsonstream.Object, text []byte) error {
	get := object.String
	m := hostedMessage{line: line, time: cmp.Or(get("timestamp"), get("@timestamp"), get("time"), get("TimeGenerated"))}
	for _, key := range textKeys {
		m.text = cmp.Or(m.text, get(key))
	}
	if get("category") == azureCategory {
		m.fromAzure(object)
	}
	request := object.Object("protoPayload", "request")
	switch {
	case request.Get("auditClass") != nil:
		m.fromAuditLog(request)
		return h.hold(m)
	case object.Get("session_id") != nil:
		h.tracker.Reject(line, errors.New("the record has no error_severity"))
	case object.Get("logging_pod") != nil:
		h.tracker.Skip()
	case m.text != "":
		return h.hold(m)
	case wrappedEntry.Match(text):
		h.tracker.Reject(line, errors.New("the record holds a line of the server's under a key that is not known"))
	default:
		h.tracker.Skip()
	}
	return nil
}

// hold keeps a message until it can be sorted with the others.
func (h *hostedLog) hold(m hostedMessage) error {
	var times timestamp.Parser
	m.at, _ = times.Parse(m.time)
	h.waiting = append(h.waiting, m)
	const overhead = 256
	h.bytes += len(m.text) + overhead
	if h.bytes > sortBytes {
		return h.drain()
	}
	return nil
}

const azureCategory = "PostgreSQLLogs"

// fromAzure reads an entry of Azure's diagnostic log, or its row in Log Analytics. Its message may be a whole line, or only the text after the label.
func (m *hostedMessage) fromAzure(object jsonstream.Object) {
	properties := object.Object("properties")
	get := func(key string) string {
		return cmp.Or(properties.String(key), object.String(key+"_s"), object.String(key+"_d"))
	}
	m.text, m.pid = cmp.Or(get("message"), m.text), strings.TrimSuffix(get("processId"), ".0")
	e, whole := cutLabel(m.text)
	if !whole || serverMessage.MatchString(m.text) || !strings.HasPrefix(m.text[len(e.prefix)+len(e.label):], ":  ") {
		e.prefix = get("prefix")
		m.text = e.prefix + cmp.Or(get("errorLevel"), "LOG") + ":  " + m.text
	}
	for _, label := range []string{"DETAIL", "CONTEXT", "STATEMENT"} {
		if text := get(strings.ToLower(label)); text != "" {
			m.text += "\n" + e.prefix + label + ":  " + text
		}
	}
}

func (m *hostedMessage) fromAuditLog(request jsonstream.Object) {
	get := request.String
	m.audit = &record{
		line: m.line, time: m.time, pid: get("databaseSessionId"), user: get("user"), database: get("database"), severity: "LOG",
		audit: auditOf(request),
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
	chunked := lists.Filter(messages, func(m hostedMessage) bool { return m.chunks > 1 })
	chunks := lists.GroupBy(chunked, hostedMessage.chunkKey)
	for _, m := range messages {
		var err error
		switch {
		case m.audit == nil:
			err = h.addMessage(piece{line: m.line, text: m.text, time: m.time, pid: m.pid})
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

func (m hostedMessage) chunkKey() [5]string {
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
