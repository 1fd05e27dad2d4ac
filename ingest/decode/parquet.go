package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	parquetMagic = "PAR1"
	maxFooter    = 256 << 20
)

func IsParquet(head []byte) bool {
	// The magic is followed by binary metadata, where a heading such as PAR1_ID has more text.
	return bytes.HasPrefix(head, []byte(parquetMagic)) && bytes.IndexByte(head, 0) >= 0
}

// openParquet copies a stream to a temporary file, since Parquet is read out of order.
func openParquet(r io.Reader, opened *closers) (head []byte, body *io.SectionReader, err error) {
	if body, ok := r.(*io.SectionReader); ok {
		head, err = parquetHead(body)
		return head, body, err
	}
	file, err := os.CreateTemp("", "downwind-*")
	if err != nil {
		return nil, nil, fmt.Errorf("making a temporary copy: %w", err)
	}
	// Where an open file can be unlinked, no logged SQL is left on disk even if the process is killed.
	_ = os.Remove(file.Name())
	*opened = append(*opened, temporary{file})
	size, err := io.Copy(file, r)
	if err != nil {
		return nil, nil, err
	}
	body = io.NewSectionReader(file, 0, size)
	head, err = parquetHead(body)
	return head, body, err
}

type temporary struct{ *os.File }

func (t temporary) Close() error {
	defer os.Remove(t.Name())
	return t.File.Close()
}

// parquetHead gives a Parquet file without its rows: the magic, and the footer that names the columns.
func parquetHead(file *io.SectionReader) ([]byte, error) {
	var trailer [8]byte
	_, err := file.ReadAt(trailer[:], file.Size()-int64(len(trailer)))
	size := int64(binary.LittleEndian.Uint32(trailer[:])) + int64(len(trailer))
	if err != nil || string(trailer[4:]) != parquetMagic || size > min(file.Size(), maxFooter) {
		return nil, errors.New("the Parquet file is cut short, and cannot be read without its end: copy or export it again")
	}
	head := append([]byte(parquetMagic), make([]byte, size)...)
	_, err = file.ReadAt(head[len(parquetMagic):], file.Size()-size)
	return head, err
}
