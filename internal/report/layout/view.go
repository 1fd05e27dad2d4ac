// Package layout writes answers as a table, JSON, CSV or Markdown. Names come from logs, and so
// from anyone: in every format they stay text.
package layout

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lists"
)

type Format string

const (
	Table    Format = "table"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "markdown"
)

func (f *Format) Set(text string) error {
	if !slices.Contains([]Format{Table, JSON, CSV, Markdown}, Format(text)) {
		return fmt.Errorf("use %s, %s, %s or %s", Table, JSON, CSV, Markdown)
	}
	*f = Format(text)
	return nil
}

func (f *Format) String() string { return string(*f) }

func (f *Format) Type() string { return "format" }

type View struct {
	// Value is for JSON, Sections are for people, and Records, a header and then rows, are for CSV.
	Value    any
	Sections func() []Section
	Records  func() [][]string
	// Caveats are what CSV has no room for, such as gaps. A command prints them on standard error.
	Caveats []string
}

// Records makes a View's Records, with a row for each item.
func Records[T any](header []string, items []T, cells func(T) []string) func() [][]string {
	return func() [][]string { return append([][]string{header}, lists.Map(items, cells)...) }
}

// Section is a heading with any of lines, a table and a list, in that order.
type Section struct {
	Heading string
	Lines   []string
	Header  []string
	Rows    []Row
	// Detail heads the rows' details where they get a column.
	Detail string
	List   []string
	// Code is shown as it is, line by line.
	Code string
}

// Row has details that are too long for a terminal's column.
type Row struct {
	Cells, Details []string
	URL            string
}

func (v View) Write(w io.Writer, format Format) error {
	out := bufio.NewWriter(w)
	switch format {
	case JSON:
		var encoded strings.Builder
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(v.Value); err != nil {
			return err
		}
		return WriteJSON(w, encoded.String())
	case CSV:
		records := v.Records()
		for _, record := range records {
			for i := range record {
				record[i] = csvCell(record[i])
			}
		}
		if err := csv.NewWriter(out).WriteAll(records); err != nil {
			return err
		}
	case Markdown:
		fmt.Fprint(out, MarkdownOf(v.Sections()))
	default:
		writeText(out, v.Sections())
	}
	return out.Flush()
}

// WriteJSON indents JSON that is on one line.
func WriteJSON(w io.Writer, encoded string) error {
	indented := jsontext.Value(plainJSON(strings.TrimSpace(encoded)))
	if err := indented.Indent(jsontext.WithIndent("  ")); err != nil {
		return err
	}
	_, err := w.Write(append(indented, '\n'))
	return err
}
