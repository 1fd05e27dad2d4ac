// Package table is the one reader of tabular files: CSV in its many dialects, JSON Lines, JSON arrays
// and Parquet. A source describes its file as a Kind, and takes cells from each Row by heading.
// Headings match in any case, with any spacing or punctuation.
package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

type Kind struct {
	// Name is the value of --kind.
	Name string
	// Needs lists what a file must have. Each entry gives the headings that would do, the usual one first.
	Needs [][]string
	// Marks tell the kind from others with the same Needs. If there are any, a file is detected only
	// when it has one, or when the warehouse has this Dialect.
	Marks   []string
	Dialect string
	// Lacks are headings that show a file to be of another kind.
	Lacks []string
	// UTC is set when the system writes its times in UTC without saying so.
	UTC bool
	// Advice follows the error for a file without the needed headings.
	Advice string
	New    func(options source.Options, sink source.Sink) Reader
}

// Reader turns the rows of one file into facts.
type Reader struct {
	// Row returns an error only when reading must stop.
	Row func(*Row) error
	// End, if set, reports what was held back. Whole is false when rows are known to be missing.
	End func(whole bool) error
}

// records is one physical format. Next fills the row, or returns io.EOF.
type records interface{ next(*Row) error }

func (k Kind) Format() source.Format {
	return source.Format{Kind: k.Name, NeedsNamespace: true, Detect: k.detect, Read: k.read}
}

func (k Kind) detect(head []byte, options source.Options) bool {
	found, ok := k.locate(head, options)
	if !ok || found.has(k.Lacks) {
		return false
	}
	return len(k.Marks) == 0 || found.has(k.Marks) || (k.Dialect != "" && options.Dialect == k.Dialect)
}

// locate finds the headings, if the file has those that the kind needs.
func (k Kind) locate(head []byte, options source.Options) (layout, bool) {
	fits := func(l layout) bool { return lists.All(k.Needs, l.has) }
	if decode.IsParquet(head) {
		found := newLayout(parquetHeadings(head), options)
		return found, fits(found)
	}
	// The keys of several objects count, since an export may leave out those that are null.
	inJSON := newLayout(slices.Concat(jsonstream.Keys(head)...), options)
	inJSON.json = len(inJSON.headings) > 0
	if fits(inJSON) {
		return inJSON, true
	}
	if inCSV, ok := findHeader(head, options, fits); ok {
		return inCSV, true
	}
	return inJSON, false
}

func (k Kind) read(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	if len(bytes.TrimSpace(file.Head)) == 0 {
		return nil
	}
	found, ok := k.locate(file.Head, options)
	if !ok && !found.json {
		return k.missingHeadings()
	}
	row := k.NewRow(nil, options, sink)
	row.inFile = true
	var rows records
	if decode.IsParquet(file.Head) {
		parquet, err := openParquet(file.Body, row)
		if err != nil {
			return err
		}
		defer parquet.close()
		rows = parquet
	} else {
		rows = found.open(file.Body, row)
		row.rereadHead = func(probe *Row) records { return found.open(bytes.NewReader(file.Head), probe) }
	}
	reader := k.New(options, sink)
	err := each(ctx, rows, row, reader.Row)
	if reader.End != nil && ctx.Err() == nil {
		err = cmp.Or(err, reader.End(err == nil && row.Whole()))
	}
	return err
}

func each(ctx context.Context, rows records, row *Row, visit func(*Row) error) error {
	for ctx.Err() == nil {
		err := rows.next(row)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err == nil && row.fault != nil:
			_, err = row.Sound()
		case err == nil:
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (k Kind) missingHeadings() error {
	usual := lists.Map(k.Needs, func(need []string) string { return need[0] })
	advice := cmp.Or(k.Advice, "export it with its headings")
	return fmt.Errorf("found no header row with %s: %s, or give each column's position, as in --column %s=1; %s",
		strings.Join(usual, ", "), advice, usual[0], decode.EncodingAdvice)
}
