package postgres

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const herokuTime = `(` + isoTime + `|` + syslogTime + `)`

var (
	// herokuLine matches a line of `heroku logs`, of a drain, or of an add-on's archive. The groups are its time and its process.
	herokuLine = regexp.MustCompile(`^(?:\d+ )?(?:<\d+>(?:1 )?)?` + herokuTime + ` (?:\S+ )?(?:app|heroku)(?:\[([\w.-]+)\]:?|/([\w.-]+):?| ([\w.-]+) -(?: -)?) `)
	// herokuPiece gives the database's attachment, and the numbers of the message and of its piece.
	herokuPiece = regexp.MustCompile(`^(?:\[([A-Z][\w-]*)\] )?(?:\[(\d+)-(\d+)\] ?)?`)
	herokuField = regexp.MustCompile(`(\w+) ?= ?(?:"([^"]*)"|(\S*))`)
	// herokuEscapes gives the escape of log_line_prefix that Heroku writes after each key.
	herokuEscapes = map[string]byte{
		"sql_error_code": 'e', "time_ms": 'm', "pid": 'p', "session_id": 'c', "log_line": 'l', "database": 'd', "user": 'u', "application_name": 'a',
	}
)

// unwrapHeroku takes off what Heroku puts before a line. An application's log holds its dynos' output too.
func unwrapHeroku(line string) (piece, bool) {
	start := line[:min(len(line), 128)]
	if !strings.Contains(start, " app") && !strings.Contains(start, " heroku") {
		return piece{}, false
	}
	header := herokuLine.FindStringSubmatch(line[:min(len(line), maxPrefix)])
	if header == nil {
		return piece{}, false
	}
	pid, ours := strings.CutPrefix(cmp.Or(header[2], header[3], header[4]), "postgres.")
	if !ours {
		return piece{foreign: true}, true
	}
	text := line[len(header[0]):]
	numbers := herokuPiece.FindStringSubmatch(text)
	p := piece{text: syslogEscapes.Replace(text[len(numbers[0]):]), time: header[1], pid: pid, syslog: true, attachment: numbers[1], message: numbers[2]}
	p.number, _ = strconv.Atoi(numbers[3])
	p.follows = p.number > 1
	return p, true
}

func isHerokuPrefix(prefix string) bool { return strings.Contains(prefix, "sql_error_code") }

// herokuLayout reads Heroku's prefix, whose keys differ between plans and years.
func herokuLayout(prefix string) (*layout, []string) {
	l, values := &layout{}, []string{}
	for _, field := range herokuField.FindAllStringSubmatch(prefix, -1) {
		l.fields, values = append(l.fields, herokuEscapes[field[1]]), append(values, field[2]+field[3])
	}
	return l, values
}

// maxWaitingMessages is how many messages wait for their pieces, which Heroku delivers in no certain order.
const maxWaitingMessages = 256

// addPiece holds a piece back with the others of its message.
func (a *assembler) addPiece(p piece) error {
	if a.attachment = cmp.Or(a.attachment, p.attachment); a.attachment != p.attachment {
		a.tracker.Warn("the log is of several Heroku databases, which are all read as this namespace: ingest the lines of each [NAME] by themselves")
	}
	for i, pieces := range slices.Backward(a.messages) {
		if first := pieces[0]; first.pid == p.pid && first.message == p.message && first.attachment == p.attachment {
			// The same numbers on another text are those of a new process.
			same := slices.IndexFunc(pieces, func(held piece) bool { return held.number == p.number })
			if same < 0 {
				a.messages[i] = append(pieces, p)
				return nil
			}
			if pieces[same].text == p.text && pieces[same].time == p.time {
				return nil
			}
			break
		}
	}
	a.messages = append(a.messages, []piece{p})
	return a.releaseMessages(maxWaitingMessages)
}

// releaseMessages reads the oldest messages, until only so many wait.
func (a *assembler) releaseMessages(keep int) error {
	for ; len(a.messages) > keep; a.messages = a.messages[1:] {
		pieces := a.messages[0]
		slices.SortFunc(pieces, func(x, y piece) int { return cmp.Compare(x.number, y.number) })
		if _, labelled := cutLabel(pieces[0].text); pieces[0].number > 1 && !labelled {
			a.tracker.Reject(pieces[0].line, errOrphan)
			continue
		}
		for i, p := range pieces {
			// Text after a missing piece may start inside a literal, so it is left out.
			if i > 0 && p.number != pieces[i-1].number+1 {
				if a.current != nil {
					a.current.cut = true
				}
				break
			}
			p.adjoins = i > 0
			if err := a.addLine(p); err != nil {
				return err
			}
		}
	}
	return nil
}
