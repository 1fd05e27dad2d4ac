package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/dialect"
)

// Summary counts the lines of a run. Read is the sum of the others.
type Summary struct {
	Read     int `json:"read"`
	Complete int `json:"complete"`
	Partial  int `json:"partial"`
	// Failed counts SQL that was not parsed, and Rejected the lines that were no request.
	Failed   int `json:"failed"`
	Rejected int `json:"rejected"`
}

type line struct {
	number int
	// text is nil for one that is too long.
	text     []byte
	output   []byte
	status   Status
	rejected bool
}

const (
	bufferSize = 1 << 20
	maxLine    = 64 << 20
	queued     = 1024
)

// RunJSONL answers each line of r with one line on w, in order. Blank lines are passed over. A bad line gets a
// failed response, and never stops the run. defaults fills in what a line leaves out.
func RunJSONL(r io.Reader, w io.Writer, defaults Request) (Summary, error) {
	var summary Summary
	reader, writer := bufio.NewReaderSize(r, bufferSize), bufio.NewWriterSize(w, bufferSize)
	// The workers last for the whole run, so that their stacks grow only once.
	workers, unanswered := make([]worker, runtime.GOMAXPROCS(0)), make(chan *line, queued)
	defer close(unanswered)
	var answering sync.WaitGroup
	for i := range workers {
		go func() {
			for l := range unanswered {
				workers[i].answer(l, defaults)
				answering.Done()
			}
		}()
	}
	input := make([]byte, 0, 2*bufferSize)
	for number := 0; ; {
		// A group is what has already arrived, so that a caller can wait for each answer before it sends more.
		var group []*line
		var readErr error
		for input = input[:0]; readErr == nil && len(input) < bufferSize && (group == nil || holdsLine(reader)); {
			start := len(input)
			input, readErr = appendLine(input, reader)
			number++
			l := &line{number: number}
			if text := input[start:]; len(text) <= maxLine {
				if l.text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))); len(l.text) == 0 {
					continue
				}
			}
			group = append(group, l)
			answering.Add(1)
			unanswered <- l
		}
		answering.Wait()
		for _, l := range group {
			summary.count(l)
			_, _ = writer.Write(l.output) // Flush reports it
		}
		for i := range workers {
			workers[i].output.Reset()
		}
		if err := writer.Flush(); err != nil {
			return summary, fmt.Errorf("writing the answers: %w", err)
		}
		if errors.Is(readErr, io.EOF) {
			return summary, nil
		}
		if readErr != nil {
			return summary, fmt.Errorf("reading line %d: %w", number, readErr)
		}
	}
}

// appendLine passes over all but the start of a line that is too long, and gives a little more than maxLine of it.
func appendLine(text []byte, reader *bufio.Reader) (_ []byte, err error) {
	start := len(text)
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = reader.ReadSlice('\n')
		if len(text)-start <= maxLine {
			text = append(text, part...)
		}
	}
	return text, err
}

func holdsLine(reader *bufio.Reader) bool {
	buffered, _ := reader.Peek(reader.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

func (s *Summary) count(l *line) {
	s.Read++
	switch {
	case l.rejected:
		s.Rejected++
	case l.status == Failed:
		s.Failed++
	case l.status == Partial:
		s.Partial++
	default:
		s.Complete++
	}
}

// worker keeps the last catalog, since the lines of a file often repeat one schema.
type worker struct {
	schema  []byte
	dialect *dialect.Dialect
	catalog analyzer.Catalog
	// output holds a group's answers.
	output bytes.Buffer
}

var (
	// inputOptions spare a sound line the pass that looks for errors first.
	inputOptions  = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))
	outputOptions = json.JoinOptions(inputOptions, jsontext.EscapeForHTML(false))
)

// requestLine is a Request whose schema is yet to be read.
type requestLine struct {
	Request
	Schema jsontext.Value `json:"schema"`
}

func (w *worker) answer(l *line, defaults Request) {
	response := w.respond(l.text, defaults)
	if l.rejected = len(response.Gaps) == 1 && response.Gaps[0].Code == GapBadInput; l.rejected {
		response.Gaps[0].Message = fmt.Sprintf("line %d: %s", l.number, response.Gaps[0].Message)
	}
	start := w.output.Len()
	_ = json.MarshalWrite(&w.output, &response, outputOptions) // Its id was read as JSON, and the rest is strings and numbers.
	w.output.WriteByte('\n')
	l.output, l.status = w.output.Bytes()[start:], response.Status
}

func (w *worker) respond(text []byte, defaults Request) Response {
	if text == nil {
		return rejection(nil, fmt.Sprintf("longer than %d MiB", maxLine>>20))
	}
	in, err := w.read(text)
	if err != nil {
		return rejection(in.ID, whyNoRequest(err))
	}
	d, err := dialectOf(cmp.Or(in.Dialect, defaults.Dialect))
	if err != nil {
		return rejection(in.ID, err.Error())
	}
	if d != w.dialect || !bytes.Equal(in.Schema, w.schema) {
		var schema map[string][]string
		if in.Schema == nil {
			schema = defaults.Schema
		} else if jsonv1.Unmarshal(in.Schema, &schema) != nil {
			return rejection(in.ID, `"schema" must map each table to a list of column names`)
		}
		w.schema, w.dialect, w.catalog = in.Schema, d, catalogOf(schema, d)
	}
	in.DefaultDB, in.DefaultSchema = cmp.Or(in.DefaultDB, defaults.DefaultDB), cmp.Or(in.DefaultSchema, defaults.DefaultSchema)
	return analyze(in.Request, d, w.catalog)
}

// sameSchema stands in for the last line's schema, which is most of a line. No input can hold it.
var sameSchema = []byte(`"` + rand.Text() + `"`)

func (w *worker) read(text []byte) (requestLine, error) {
	var in requestLine
	if before, after, found := bytes.Cut(text, w.schema); !found || w.schema == nil {
		if json.Unmarshal(text, &in, inputOptions) == nil {
			return in, nil
		}
	} else if json.Unmarshal(slices.Concat(before, sameSchema, after), &in, inputOptions) == nil && bytes.Equal(in.Schema, sameSchema) {
		in.Schema = w.schema
		return in, nil
	}
	// This decoder goes on after a value of the wrong type, so that the rejection has the line's id.
	in = requestLine{}
	err := jsonv1.Unmarshal(text, &in)
	return in, err
}

func whyNoRequest(err error) string {
	if syntax, ok := errors.AsType[*jsonv1.SyntaxError](err); ok {
		return fmt.Sprintf("not valid JSON at byte %d", syntax.Offset)
	}
	if wrong, ok := errors.AsType[*jsonv1.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return "not a JSON object"
}
