// Package render writes answers as a table, JSON, CSV or Markdown. Names come from logs, and so
// from anyone: in every format they stay text.
package render

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
)

// Format is a value of --format.
type Format string

// The formats.
const (
	Table    Format = "table"
	JSON     Format = "json"
	CSV      Format = "csv"
	Markdown Format = "markdown"
)

// Set implements pflag.Value.
func (f *Format) Set(text string) error {
	if !slices.Contains([]Format{Table, JSON, CSV, Markdown}, Format(text)) {
		return fmt.Errorf("use %s, %s, %s or %s", Table, JSON, CSV, Markdown)
	}
	*f = Format(text)
	return nil
}

func (f *Format) String() string { return string(*f) }

// Type implements pflag.Value.
func (f *Format) Type() string { return "format" }

// View is one answer in each of its forms.
type View struct {
	// value is for JSON, sections are for people, and records, a header and then rows, are for CSV.
	value    any
	sections func() []section
	records  func() [][]string
}

// section is a heading with any of lines, a table and a list, in that order.
type section struct {
	heading string
	lines   []string
	header  []string
	rows    []row
	// detail heads the rows' details where they get a column.
	detail string
	list   []string
	// code is shown as it is, line by line.
	code string
}

// row has details that are too long for a terminal's column.
type row struct {
	cells, details []string
	url            string
}

// Write writes the view in a format.
func (v View) Write(w io.Writer, format Format) error {
	out := bufio.NewWriter(w)
	switch format {
	case JSON:
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(v.value); err != nil {
			return err
		}
		return WriteJSON(w, encoded.Bytes())
	case CSV:
		records := v.records()
		for _, record := range records {
			for i := range record {
				record[i] = csvCell(record[i])
			}
		}
		if err := csv.NewWriter(out).WriteAll(records); err != nil {
			return err
		}
	case Markdown:
		writeMarkdown(out, v.sections())
	default:
		writeText(out, v.sections())
	}
	return out.Flush()
}

// WriteJSON indents encoded JSON.
func WriteJSON(w io.Writer, encoded []byte) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(encoded), "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintln(w, plainJSON(indented.String()))
	return err
}
