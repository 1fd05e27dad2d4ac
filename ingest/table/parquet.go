package table

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

const parquetBatch = 64

// parquetRows streams a Parquet file. A nested column becomes a cell of JSON.
//
// DuckDB could read it too, but holds 2,048 rows at a time: at a limit of 640 MB, it runs out of memory on a log
// of 320 kB statements, which this reads in less than half of that.
type parquetRows struct {
	columns []*parquet.Column
	rows    parquet.Rows
	file    *parquet.File
	pages   pageChecker
	// group is the index of the next row group.
	group int
	// batchSize is how many rows are read at once. Each may keep its pages in memory.
	batchSize int
	// batch is the part of buffer that is yet to be given.
	buffer, batch []parquet.Row
	record        parquetRecord
	number        int
}

func parquetHeadings(head []byte) []string {
	file, err := OpenParquet(bytes.NewReader(head), int64(len(head)))
	if err != nil {
		return nil
	}
	return lists.Map(file.Root().Columns(), (*parquet.Column).Name)
}

// OpenParquet reads only the footer, and so takes the Head that package decode gives too.
func OpenParquet(r io.ReaderAt, size int64) (file *parquet.File, err error) {
	defer explainDamage(&err)
	return parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// explainDamage also recovers, since the library trusts the offsets and lengths in a file.
func explainDamage(err *error) {
	if recover() != nil {
		*err = errors.New("its structure is damaged")
	}
	if *err != nil && *err != io.EOF { //nolint:errorlint // A wrapped EOF is damage, not the end.
		*err = fmt.Errorf("the Parquet file cannot be read: %s", (*err).Error())
	}
}

// openParquet takes the body that package decode gives a Parquet file.
func openParquet(body io.Reader, row *Row) (*parquetRows, error) {
	copied, ok := body.(*io.SectionReader)
	if !ok {
		return nil, errors.New("the Parquet file does not start at the first byte")
	}
	file, err := OpenParquet(copied, copied.Size())
	if err != nil {
		return nil, err
	}
	p := &parquetRows{file: file, pages: pageChecker{file: copied}, buffer: make([]parquet.Row, parquetBatch)}
	p.columns = file.Root().Columns()
	p.record.leaves = make([][]parquet.Value, len(file.Schema().Columns()))
	row.setHeadings(lists.Map(p.columns, (*parquet.Column).Name))
	return p, nil
}

func (p *parquetRows) close() {
	if p.rows != nil {
		_ = p.rows.Close()
	}
	if p.pages.zstd != nil {
		p.pages.zstd.Close()
	}
}

func (p *parquetRows) next(row *Row) (err error) {
	defer explainDamage(&err)
	for len(p.batch) == 0 {
		if err := p.readBatch(); err != nil {
			return err
		}
	}
	p.record.load(p.batch[0])
	p.batch, p.number = p.batch[1:], p.number+1
	row.reset(p.number)
	if p.record.bytes > maxRecord {
		row.Fail(errLargeRow)
		return nil
	}
	for i, column := range p.columns {
		row.put(row.columns[i], p.record.cell(column))
	}
	return nil
}

func (p *parquetRows) readBatch() error {
	if p.rows == nil {
		if p.group == len(p.file.RowGroups()) {
			return io.EOF
		}
		memory, err := p.pages.check(&p.file.Metadata().RowGroups[p.group], p.file.Size())
		if err != nil {
			return err
		}
		p.batchSize = min(max(int(pageAllowance/(memory+1)), 1), parquetBatch)
		p.rows = p.file.RowGroups()[p.group].Rows()
		p.group++
	}
	n, err := p.rows.ReadRows(p.buffer[:p.batchSize])
	p.batch = p.buffer[:n]
	if errors.Is(err, io.EOF) {
		err = nil
	}
	// The values live in the reader's pages, so it is closed only once it gives no more.
	if n == 0 && err == nil {
		err, p.rows = p.rows.Close(), nil
	}
	return err
}

// EachParquetRow visits the rows of a file that is in memory, of those that have a value under one of some headings.
func EachParquetRow(ctx context.Context, file *strings.Reader, headings []string, visit func(*Row) error) error {
	row := Kind{}.NewRow(nil, source.Options{}, nil)
	rows, err := openParquet(io.NewSectionReader(file, 0, file.Size()), row)
	if err != nil {
		return err
	}
	defer rows.close()
	for err == nil {
		if err = cmp.Or(ctx.Err(), rows.next(row), row.fault); err == nil && row.Text(headings...) != "" {
			err = visit(row)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
