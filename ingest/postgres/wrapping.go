package postgres

import (
	"regexp"
	"strings"
)

// piece is a line of the server's, with what its wrapping says about it.
type piece struct {
	text string
	// time and pid stand in where the prefix lacks them.
	time, pid string
	// follows is set when the line, if it has no label, can only be the rest of an entry.
	follows bool
	syslog  bool
}

const isoTime = `\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)`

var (
	// The groups are the time if it has a year, the process, in either of syslog's two forms, and the piece's number.
	syslogHeader = regexp.MustCompile(`^(?:<\d+>(?:1 )?)?(?:(` + isoTime + `)|[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d) \S+ ` +
		`(?:[^\s\[]+\[(\d+)\]:|\S+ (\d+) - (?:-|\[\w+@.*?\])) (?: ?\[(?:\d+-)?(\d+)\] ?)?`)
	// Containers' logs and CloudWatch's exports put a time before each line.
	stampedLine = regexp.MustCompile(`^(` + isoTime + `) (?:std(?:err|out) F )?`)
	// "docker compose logs" and "kubectl logs --prefix" name the container before each line.
	containerName = regexp.MustCompile(`^(?:[\w.-]+[_-]\d+ +\| |[\w.-]+  +\| |\[pod/[^\]]+\] )`)
	colour        = regexp.MustCompile("\x1b\\[[0-9;]*[mK]")
	// wrappedEntry finds an entry inside another format's quotes.
	wrappedEntry = regexp.MustCompile(`(?:LOG|ERROR|FATAL|DETAIL|STATEMENT):  `)

	syslogEscapes = strings.NewReplacer("#011", "\t", "#015", "\r", "#012", "\n")
)

// unwrap takes off what syslog or a log collector put before a line.
func unwrap(line string) piece {
	if strings.Contains(line, "\x1b[") {
		line = colour.ReplaceAllString(line, "")
	}
	const dateEnd = len("2006-01-02")
	if len(line) <= dateEnd || line[0] == '\t' || (isDigit(line[0]) && line[dateEnd] != 'T') {
		return piece{text: line}
	}
	line = line[len(containerName.FindString(line[:min(len(line), maxPrefix)])):]
	if header := syslogHeader.FindStringSubmatch(line[:min(len(line), maxPrefix)]); header != nil {
		text := syslogEscapes.Replace(line[len(header[0]):])
		return piece{text: text, time: header[1], pid: header[2] + header[3], follows: header[4] != "" && header[4] != "1", syslog: true}
	}
	if stamp := stampedLine.FindStringSubmatch(line[:min(len(line), maxPrefix)]); stamp != nil {
		text := line[len(stamp[0]):]
		// "aws logs tail" names the log stream next.
		if stream, rest, _ := strings.Cut(text, " "); !strings.ContainsAny(stream, "\t[=:") && stream != "" && startsDated.MatchString(rest) {
			text = rest
		}
		return piece{text: text, time: stamp[1]}
	}
	return piece{text: line}
}

// addMessage takes one message of a hosted log, which may hold several lines or the rest of an entry.
func (a *assembler) addMessage(number int, time, message string) error {
	for line := range strings.Lines(message) {
		if err := a.add(number, piece{text: strings.TrimRight(line, "\r\n"), time: time, follows: true}); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) addConsoleRow(number int, row string) error {
	fields, err := splitCSV(nil, row, ',')
	switch {
	case number == 1:
		return nil
	case err != nil:
		a.tracker.Reject(number, err)
		return nil
	}
	return a.addMessage(number, fields[0], strings.Join(fields[1:], ","))
}
