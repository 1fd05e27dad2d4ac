package table

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/downwind-data/downwind/ingest/decode"
)

const parquetBatch = 64

// parquetRows streams a Parquet file. A nested column becomes a cell of JSON.
type parquetRows struct {
	// spool is set when the body had to be copied here.
	spool   *decode.Spool
	columns []*parquet.Column
	groups  []parquet.RowGroup
	rows    parquet.Rows
	// batch is the part of buffer that is yet to be given.
	buffer, batch []parquet.Row
	record        record
	number        int
}

func parquetHeadings(head []byte) (headings []string) {
	file, err := openParquetFile(bytes.NewReader(head), int64(len(head)))
	if err != nil {
		return nil
	}
	for _, column := range file.Root().Columns() {
		headings = append(headings, column.Name())
	}
	return headings
}

func openParquetFile(r io.ReaderAt, size int64) (file *parquet.File, err error) {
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

func openParquet(body io.Reader, row *Row) (_ *parquetRows, err error) {
	p := &parquetRows{buffer: make([]parquet.Row, parquetBatch)}
	spool, ok := body.(*decode.Spool)
	if !ok {
		if spool, err = decode.NewSpool(body); err != nil {
			return nil, err
		}
		p.spool = spool
	}
	file, err := openParquetFile(spool, spool.Size())
	if err != nil {
		p.close()
		return nil, err
	}
	p.columns, p.groups = file.Root().Columns(), file.RowGroups()
	p.record.leaves = make([][]parquet.Value, len(file.Schema().Columns()))
	for _, column := range p.columns {
		row.columns = append(row.columns, row.headingSlot(column.Name()))
	}
	return p, nil
}

func (p *parquetRows) close() {
	if p.rows != nil {
		_ = p.rows.Close()
	}
	if p.spool != nil {
		_ = p.spool.Close()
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
	for i, column := range p.columns {
		row.put(row.columns[i], p.record.cell(column))
	}
	return nil
}

func (p *parquetRows) readBatch() error {
	if p.rows == nil {
		if len(p.groups) == 0 {
			return io.EOF
		}
		p.rows, p.groups = p.groups[0].Rows(), p.groups[1:]
	}
	n, err := p.rows.ReadRows(p.buffer)
	if p.batch = p.buffer[:n]; n > 0 && (err == nil || errors.Is(err, io.EOF)) {
		// The values live in the reader's pages, so it is closed only once it gives no more.
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		err, p.rows = p.rows.Close(), nil
	}
	return err
}
