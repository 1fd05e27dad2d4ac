package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// The library unpacks each column's dictionary and current page whole, at whatever size the file gives.
// Together they may take pageAllowance, and pageGrowth times their row group's size in the file, since
// some writers put all of a group's column in one page.
const (
	pageAllowance = 128 << 20
	pageGrowth    = 16
	// valueBytes is about what the library keeps for each value of a page, besides its text.
	valueBytes = 8
	// A row is held as 24 bytes for each item of its lists.
	itemAllowance, itemsPerRow = 4 << 20, 256
)

var errPageSize = errors.New("a page is not of the size that it states")

// pageChecker looks at a row group's pages before the library does.
type pageChecker struct {
	file     io.ReaderAt
	protocol thrift.CompactProtocol
	packed   bytes.Buffer
	zstd     *zstd.Decoder
}

// check gives the memory that a group's largest data pages take together, or refuses the group.
func (c *pageChecker) check(group *format.RowGroup, fileSize int64) (data int64, err error) {
	var packed, held, items int64
	for i := range group.Columns {
		packed += min(max(group.Columns[i].MetaData.TotalCompressedSize, 0), fileSize)
	}
	room := pageAllowance + pageGrowth*min(packed, fileSize)
	for i := range group.Columns {
		size, err := c.checkChunk(&group.Columns[i].MetaData, room-held)
		if err != nil {
			return 0, err
		}
		held, data, items = held+size.dictionary+size.largest, data+size.largest, items+max(0, size.values-group.NumRows)
		if held > room {
			return 0, fmt.Errorf("the pages of a row group unpack to more than %d MiB: write it with smaller pages or row groups", room>>20)
		}
	}
	if items > itemAllowance+itemsPerRow*group.NumRows {
		return 0, fmt.Errorf("the lists in %d rows have %d items, which is more than can be read", group.NumRows, items)
	}
	return data, nil
}

type chunkSize struct{ dictionary, largest, values int64 }

// checkChunk stops at the page that takes it past its room.
func (c *pageChecker) checkChunk(chunk *format.ColumnMetaData, room int64) (size chunkSize, err error) {
	start := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		start = chunk.DictionaryPageOffset
	}
	pages := bufio.NewReader(io.NewSectionReader(c.file, start, chunk.TotalCompressedSize))
	headers := thrift.NewDecoder(c.protocol.NewReader(pages))
	for {
		if _, err := pages.Peek(1); errors.Is(err, io.EOF) {
			return size, nil
		}
		var header format.PageHeader
		if err := headers.Decode(&header); err != nil {
			return size, fmt.Errorf("the header of a page: %w", err)
		}
		values := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues))
		if memory := int64(header.UncompressedPageSize) + valueBytes*values; header.Type == format.DictionaryPage {
			size.dictionary += memory
		} else {
			size.largest, size.values = max(size.largest, memory), size.values+values
		}
		if size.dictionary+size.largest > room {
			return size, nil
		}
		c.packed.Reset()
		if _, err := io.CopyN(&c.packed, pages, int64(header.CompressedPageSize)); err != nil {
			return size, errPageSize
		}
		if err := c.checkStatedSize(chunk.Codec, &header); err != nil {
			return size, err
		}
	}
}

// checkStatedSize unpacks a page no further than its header says, where the library would go on to any size.
func (c *pageChecker) checkStatedSize(codec format.CompressionCodec, header *format.PageHeader) (err error) {
	stated := int64(max(header.UncompressedPageSize, 0))
	if v2 := header.DataPageHeaderV2; v2.Valid {
		if !v2.V.IsCompressed.V && v2.V.IsCompressed.Valid {
			return nil
		}
		c.packed.Next(int(v2.V.RepetitionLevelsByteLength) + int(v2.V.DefinitionLevelsByteLength))
	}
	if c.packed.Len() == 0 {
		return nil
	}
	var stream io.Reader
	var size int
	switch codec {
	case format.Snappy:
		size, err = snappy.DecodedLen(c.packed.Bytes())
	case format.Lz4Raw:
		size, err = lz4.UncompressBlock(c.packed.Bytes(), make([]byte, stated))
	case format.Gzip:
		stream, err = gzip.NewReader(&c.packed)
	case format.Brotli:
		stream = brotli.NewReader(&c.packed)
	case format.Zstd:
		if c.zstd == nil {
			c.zstd, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(pageAllowance)) // These options are valid.
		}
		// It would unpack a bytes.Buffer whole.
		stream, err = c.zstd, c.zstd.Reset(struct{ io.Reader }{&c.packed})
	}
	unpacked := int64(size)
	if stream != nil && err == nil {
		unpacked, err = io.Copy(io.Discard, io.LimitReader(stream, stated+1))
	}
	if err != nil || unpacked > stated {
		return errPageSize
	}
	return nil
}
