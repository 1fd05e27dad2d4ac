// Package scenario runs stories written in a small language: evidence goes in, in its real format and
// through the real ingesters, and questions are answered as text.
//
// A story is a txtar archive. Each section's name is a command, with options written key=value.
// Times are in 2026 and UTC, written 03-04 or 03-04T10:00, and the present is the end of that year.
//
//	config                  the body is the configuration file
//	warehouse NAMESPACE     says whose evidence follows; snowflake://acme at first
//	ddl [as-of=T]           the body is a file of DDL
//	log [covers=T..T] [sampled]
//	                        a statement a line: TIME PRINCIPAL [options] | SQL [| access]
//	events                  OpenLineage events, as a YAML list
//	file NAME [as-of=T] [covers=T..T]
//	                        the body is any file that `ingest` reads
//	anything else           a question, whose body is the expected answer
//
// Log.go describes statements and events.go events. All evidence is loaded before any question is asked.
// Set UPDATE_GOLDEN=1 to rewrite the answers.
package scenario

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// Now is when questions are asked.
var Now = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

type Story struct {
	Config *configfile.File
	// Records are the smallest pieces of evidence, in the story's order.
	Records   []Record
	Questions []*Question

	path    string
	archive *txtar.Archive
}

// Record is a file, or a line that can join others of its Request in one.
type Record struct {
	Name    string
	Text    string
	Request ingest.Request
	// Line is set when it is a line of JSON. Ordered is set when it has no time but its place among the others.
	Line, Ordered bool
}

// Question is a section that asks something.
type Question struct {
	Command
	// Namespace is the warehouse whose evidence came last before it.
	Namespace string
	section   *txtar.File
}

// Command is a section's name, or the head of a statement.
type Command struct {
	Words   []string
	Options map[string]string
	t       testing.TB
}

func parseCommand(t testing.TB, text string) Command {
	c := Command{Options: map[string]string{}, t: t}
	for word := range strings.FieldsSeq(text) {
		if key, value, ok := strings.Cut(word, "="); ok {
			c.Options[key] = value
		} else {
			c.Words = append(c.Words, word)
		}
	}
	return c
}

// Time reads an option, and gives the zero time if it is absent.
func (c Command) Time(option string) time.Time { return parseTime(c.t, c.Options[option]) }

// Window reads the options since and until. By default it is March.
func (c Command) Window() impact.Window {
	since := parseTime(c.t, cmp.Or(c.Options["since"], "03-01"))
	until := parseTime(c.t, cmp.Or(c.Options["until"], "04-01"))
	window, err := impact.NewWindow(&since, &until, Now)
	testenv.Check(c.t, err)
	return window
}

func parseTime(t testing.TB, text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	const midnight = "01-01T00:00:00"
	parsed, err := time.Parse("2006-01-02T15:04:05", "2026-"+text+midnight[min(len(text), len(midnight)):])
	testenv.Check(t, err)
	return parsed
}

func Read(t testing.TB, path string) *Story {
	text, err := os.ReadFile(path)
	testenv.Check(t, err)
	story := Parse(t, string(text))
	story.path = path
	return story
}

func Parse(t testing.TB, text string) *Story {
	s := &Story{Config: &configfile.File{}, archive: txtar.Parse([]byte(text))}
	namespace := "snowflake://acme"
	for i := range s.archive.Files {
		section := &s.archive.Files[i]
		c, body := parseCommand(t, section.Name), string(section.Data)
		request := ingest.Request{Namespace: namespace, AsOf: c.Time("as-of")}
		if from, to, ok := strings.Cut(c.Options["covers"], ".."); ok {
			request.Covers = &lineage.Span{From: parseTime(t, from), To: parseTime(t, to)}
		}
		switch c.Words[0] {
		case "config":
			path := filepath.Join(t.TempDir(), "downwind.yaml")
			testenv.Check(t, os.WriteFile(path, section.Data, 0o600))
			var err error
			s.Config, err = configfile.Load(path)
			testenv.Check(t, err)
		case "warehouse":
			namespace = c.Words[1]
		case "ddl", "file":
			if c.Words[0] == "ddl" {
				request.Kind = "ddl"
			}
			s.Records = append(s.Records, Record{Name: fmt.Sprintf("%d-%s", i, c.Words[len(c.Words)-1]), Text: body, Request: request, Ordered: request.AsOf.IsZero()})
		case "log":
			request.Sampled = len(c.Words) > 1
			s.Records = append(s.Records, logRecords(t, body, request, len(s.Records))...)
		case "events":
			s.Records = append(s.Records, eventRecords(t, body, namespace)...)
		default:
			s.Questions = append(s.Questions, &Question{c, namespace, section})
		}
	}
	return s
}

// Check compares each question's answer with the story's, or rewrites the story.
func (s *Story) Check(t testing.TB, answer func(*Question) string) {
	t.Helper()
	for _, q := range s.Questions {
		got := answer(q)
		if testenv.Updating() {
			q.section.Data = []byte(got)
		} else if want := string(q.section.Data); got != want {
			t.Errorf("-- %s --\ngot:\n%swant:\n%s", q.section.Name, got, want)
		}
	}
	if testenv.Updating() {
		testenv.Check(t, os.WriteFile(s.path, txtar.Format(s.archive), 0o600))
	}
}
