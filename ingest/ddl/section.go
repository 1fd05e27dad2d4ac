package ddl

import (
	"bufio"
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// maxSection bounds the SQL that is held at once. The rows of COPY do not count.
const maxSection = 128 << 20

var (
	errTooLarge = fmt.Errorf("more than %d MB of SQL: dump the schema only", maxSection>>20)

	copyStart = regexp.MustCompile(`(?i)^COPY .* FROM stdin\b[^;]*;\s*$`)
	connect   = regexp.MustCompile(`^\s*\\c(?:onnect)?\s+(?:-reuse-previous=\S+\s+)?("(?:[^"]|"")*"|[^\s;]+)`)
	dbname    = regexp.MustCompile(`\bdbname=(?:'((?:[^'\\]|\\.)*)'|(\S+))`)
	escaped   = regexp.MustCompile(`\\(.)`)
	// resultHeading starts the result of GET_DDL, saved as CSV.
	resultHeading = regexp.MustCompile(`(?i)^"?(?:GET_DDL ?\([^\n]*\)|DDL)"?\r?\n\s*"?\s*create\s`)
)

// eachSection passes on the SQL between psql's \connect lines and blocks of rows.
func (r *reader) eachSection(ctx context.Context, body io.Reader) error {
	buffered := bufio.NewReader(body)
	if start, _ := buffered.Peek(1024); resultHeading.Match(start) {
		return r.eachCell(buffered)
	}
	lines := bufio.NewScanner(buffered)
	lines.Buffer(nil, maxSection)
	lines.Split(scanLinesOnce())
	var section strings.Builder
	first, inRows := 1, false
	for number := 1; lines.Scan(); number++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if inRows {
			first, inRows = number+1, string(lines.Bytes()) != `\.`
			continue
		}
		line := lines.Text()
		var target []string
		if strings.Contains(line, `\c`) {
			target = connect.FindStringSubmatch(line)
		}
		copies := copyStart.MatchString(line)
		if (target == nil && !copies) || !r.dialect.ClientCommands || r.endsInQuote(section.String()) {
			if section.WriteString(line + "\n"); section.Len() > maxSection {
				return errTooLarge
			}
			continue
		}
		r.take(section.String(), first)
		section.Reset()
		if first, inRows = number+1, copies; copies {
			r.sink.Skip()
		} else {
			r.connect(target[1])
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return errTooLarge
	} else if err != nil {
		return err
	}
	if inRows {
		r.sink.Warn("the file ends inside the rows of a COPY, so it may have been cut off")
	}
	r.take(section.String(), first)
	return nil
}

// scanLinesOnce is bufio.ScanLines without its search of a long line from the start after every read.
func scanLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}

func (r *reader) endsInQuote(text string) bool {
	var scan lexer.Scan
	scan.Run(text, r.dialect)
	return scan.Cut
}

// connect starts a part for the argument of \connect: a name, a connection string, or a dash for no change.
func (r *reader) connect(argument string) {
	database := lineage.ColumnPart(argument).Text
	if named := dbname.FindStringSubmatch(database); named != nil {
		database = escaped.ReplaceAllString(named[1]+named[2], "$1")
	} else if address, err := url.Parse(database); err == nil && address.Host != "" {
		database = strings.TrimPrefix(address.Path, "/")
	} else if database == "-" || strings.Contains(database, "=") || strings.Contains(database, "://") {
		database = r.parts[len(r.parts)-1].database
	}
	r.parts = append(r.parts, part{database: database})
}

// eachCell reads a result of one column, with a text of DDL in each row.
func (r *reader) eachCell(body *bufio.Reader) error {
	if _, err := body.ReadString('\n'); err != nil {
		return err
	}
	text, err := io.ReadAll(io.LimitReader(body, maxSection+1))
	switch {
	case err != nil:
		return err
	case len(text) > maxSection:
		return errTooLarge
	case !bytes.HasPrefix(bytes.TrimSpace(text), []byte(`"`)):
		r.take(string(text), 2)
		return nil
	}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.FieldsPerRecord, rows.LazyQuotes = -1, true
	for {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		r.take(cells[0], line+1)
	}
}
