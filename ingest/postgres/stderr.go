package postgres

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
)

var (
	errOrphan  = errors.New("the line continues a record whose start is not in this file")
	errNoLabel = errors.New("the line has no label such as LOG: it was cut off or changed, or lc_messages is not C or English")
)

// entry is a line that has a prefix and a label.
type entry struct{ prefix, label, state, text string }

var (
	openingLabels = []string{"LOG", "ERROR", "FATAL", "PANIC", "WARNING", "NOTICE", "INFO", "DEBUG"}
	labels        = append([]string{"DETAIL", "STATEMENT", "HINT", "QUERY", "CONTEXT", "LOCATION", "BACKTRACE"}, openingLabels...)
)

func opensEvent(label string) bool { return slices.Contains(openingLabels, label) }

const maxPrefix = 1024

func cutLabel(line string) (entry, bool) {
	if strings.HasPrefix(line, "\t") {
		return entry{}, false
	}
	head := line[:min(len(line), maxPrefix)]
	for end := 0; ; end++ {
		colon := strings.Index(head[end:], ": ")
		if colon < 0 {
			return entry{}, false
		}
		end += colon
		for _, label := range labels {
			if prefix, ok := strings.CutSuffix(line[:end], label); ok {
				e := entry{prefix: prefix, label: label}
				e.state, e.text = cutState(strings.TrimPrefix(line[end+2:], " "), label)
				return e, true
			}
		}
	}
}

// cutState takes off the SQLSTATE that log_error_verbosity = verbose puts before a message.
func cutState(text, label string) (state, rest string) {
	if len(text) > 7 && text[5:7] == ": " && strings.ContainsAny(text[:5], "0123456789") &&
		text[:5] == strings.ToUpper(text[:5]) && opensEvent(label) {
		return text[:5], text[7:]
	}
	return "", text
}

var (
	dated         = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d|\d{10}\.\d{3}`)
	startsDated   = regexp.MustCompile(`^\W{0,2}\d{4}-\d\d-\d\d\pZ\d\d:\d\d:\d\d(?:\.\d+)?\pZ[A-Z+-]`)
	serverMessage = regexp.MustCompile(`^(?:statement: |duration: \d|execute \S+: |AUDIT: |connection (?:received|authorized): )`)
	// mangledEntry finds a statement's line whose spaces were changed, as by a web page.
	mangledEntry = regexp.MustCompile(`(?:LOG|ERROR|STATEMENT):[^\PZ ]`)
	atCharacter  = regexp.MustCompile(` at character \d+$`)
	// consoleHeading starts a download from CloudWatch's console.
	consoleHeading = regexp.MustCompile(`^"?@?timestamp"?,"?@?message"?\r?\n`)
)

func isStderrLog(head []byte) bool {
	if consoleHeading.Match(head) {
		return wrappedEntry.Match(head)
	}
	tried := 0
	for line := range bytes.Lines(head) {
		unwrapped := unwrap(string(line[:min(len(line), 2*maxPrefix)]))
		if unwrapped.message != "" {
			return true
		} else if unwrapped.foreign {
			continue
		}
		text := unwrapped.text
		// A quote marks JSON, CSV, SQL, or Redshift's log of user activity.
		if e, ok := cutLabel(text); ok && !strings.ContainsAny(e.prefix, `"'`) && !strings.HasPrefix(e.prefix, "--") {
			twoSpaces := strings.HasPrefix(text[len(e.prefix)+len(e.label):], ":  ")
			if (e.label == "LOG" && serverMessage.MatchString(e.text)) ||
				(twoSpaces && dated.MatchString(e.prefix) && (e.label == "LOG" || tried == 0)) {
				return true
			}
		}
		if tried++; tried == 500 {
			break
		}
	}
	return false
}

func readStderr(ctx context.Context, r io.Reader, t *tracker) error {
	a := &assembler{tracker: t}
	buffered := bufio.NewReader(r)
	var err error
	if start, _ := buffered.Peek(64); consoleHeading.Match(start) {
		err = eachCSVRecord(ctx, buffered, t, a.addConsoleRow)
	} else {
		err = decode.EachLine(ctx, buffered, MaxRecord, func(number int, line []byte) error {
			p := unwrap(string(bytes.TrimSuffix(line, []byte("\r"))))
			p.line = number
			return a.add(p)
		})
	}
	return cmp.Or(err, a.releaseMessages(0), a.release(0))
}

// event is a record whose lines are still coming in.
type event struct {
	record
	// label and text are those of its latest entry.
	label string
	text  []byte
	// lastPiece is the length of that entry's latest line.
	lastPiece int
	fault     error
}

// maxOpenEvents bounds the events that may get more lines, since syslog and hosted logs interleave the lines of processes.
const maxOpenEvents = 32

// assembler joins lines into records.
type assembler struct {
	tracker *tracker
	open    []*event
	// current is the event of the line before.
	current *event
	// messages are Heroku's that wait for more pieces, and attachment names its database.
	messages   [][]piece
	attachment string
}

func (a *assembler) add(p piece) error {
	switch {
	case p.foreign:
		a.tracker.Skip()
		return nil
	case p.message != "":
		return a.addPiece(p)
	}
	return a.addLine(p)
}

func (a *assembler) addLine(p piece) error {
	if e, ok := cutLabel(p.text); ok && a.isPrefix(e, p) {
		return a.addEntry(e, p)
	}
	target := a.current
	if p.pid != "" && !p.adjoins {
		target = a.eventOf(p.pid)
	}
	indented := strings.HasPrefix(p.text, "\t") || strings.HasPrefix(p.text, " ")
	switch {
	case target != nil && (indented || p.follows):
		target.extend(p)
	case strings.TrimSpace(p.text) == "":
	case strings.HasPrefix(p.text, "\t"), p.syslog && p.follows:
		return a.start(&event{record: record{line: p.line}, fault: errOrphan})
	case startsDated.MatchString(p.text), mangledEntry.MatchString(p.text):
		return a.start(&event{record: record{line: p.line}, fault: errNoLabel})
	default:
		// This is another program's output, or else the rest of a statement that lost its tabs.
		if target != nil && target.label == "LOG" && p.pid == "" && !bytes.HasSuffix(target.text, []byte(";")) {
			target.cut = true
		}
		a.tracker.Skip()
	}
	return nil
}

// isPrefix tells an entry from the rest of a statement that has a label's look.
func (a *assembler) isPrefix(e entry, p piece) bool {
	if !p.follows && !strings.HasPrefix(p.text, " ") {
		return true
	}
	return dated.MatchString(e.prefix) || (!strings.Contains(e.prefix, "'") && strings.HasPrefix(p.text[len(e.prefix)+len(e.label):], ":  "))
}

func (a *assembler) addEntry(e entry, p piece) error {
	next := &event{record: record{line: p.line, severity: e.label, state: e.state}, label: e.label, text: []byte(e.text), lastPiece: len(p.text)}
	switch l := a.tracker.prefixes.read(e, &next.record); {
	case l == nil && a.tracker.prefixes.configured != nil:
		next.fault = errPrefix
	case l == nil:
		next.fault = errors.New("the line's prefix was not understood: pass --log-line-prefix")
	case l.guessed && serverMessage.MatchString(e.text) && !strings.HasPrefix(e.text, "connection"):
		a.tracker.Warn(fmt.Sprintf("log_line_prefix was taken to be '%s': pass --log-line-prefix if the user and the database stand elsewhere", l.setting))
	}
	next.pid = cmp.Or(next.pid, p.pid)
	if next.time == "" {
		next.time = a.tracker.withYear(p.time)
	}
	if next.session == "" && next.started != "" {
		pid, _ := strconv.Atoi(next.pid)
		if started, err := a.tracker.times.Parse(next.started); err == nil && pid > 0 {
			next.session = fmt.Sprintf("%x.%x", started.Unix(), pid)
		}
	}
	if opensEvent(e.label) {
		return a.start(next)
	}
	target := a.eventOf(cmp.Or(next.pid, next.session))
	if target == nil || next.fault != nil {
		// A detail alone says nothing, but its further lines need a place to go.
		return a.start(next)
	}
	target.closeEntry()
	target.label, target.text, target.lastPiece, a.current = e.label, next.text, next.lastPiece, target
	return nil
}

func (a *assembler) eventOf(process string) *event {
	for _, e := range slices.Backward(a.open) {
		if process == "" || e.pid == process || e.session == process {
			return e
		}
	}
	return nil
}

func (a *assembler) start(e *event) error {
	a.open, a.current = append(a.open, e), e
	return a.release(maxOpenEvents)
}

// release reports the oldest events, until only so many are open.
func (a *assembler) release(keep int) error {
	for len(a.open) > keep {
		e := a.open[0]
		a.open[0], a.open = nil, a.open[1:]
		e.closeEntry()
		if e.fault != nil {
			a.tracker.Reject(e.line, e.fault)
			continue
		}
		e.located = e.severity == "ERROR" && !e.inner && atCharacter.MatchString(e.message)
		if err := a.tracker.take(&e.record); err != nil {
			return err
		}
	}
	return nil
}

func (e *event) extend(line piece) {
	if len(e.text) > MaxRecord {
		return
	}
	text, newLine := strings.CutPrefix(line.text, "\t")
	// The server splits a line for syslog when it nears 900 bytes.
	const nearlyFull = 600
	if newLine || !line.syslog || e.lastPiece < nearlyFull {
		e.text = append(e.text, '\n')
	}
	e.text, e.lastPiece = append(e.text, text...), len(line.text)
}

func (e *event) closeEntry() {
	if len(e.text) > MaxRecord {
		e.fault = errTooLong
		return
	}
	switch e.label {
	case "DETAIL":
		// Any other detail may hold bind values, and is of no use.
		if bytes.HasPrefix(e.text, []byte("prepare: ")) {
			e.detail = string(e.text)
		}
	case "STATEMENT":
		e.statement = string(e.text)
	case "CONTEXT":
		e.context = string(e.text)
	case "QUERY":
		e.inner = true
	case e.severity:
		e.message = string(e.text)
	}
}
