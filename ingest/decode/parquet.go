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

// IsParquet reports whether content that starts with head is a Parquet file.
func IsParquet(head []byte) bool {
	// The magic is followed by binary metadata, where a heading such as PAR1_ID has more text.
	return bytes.HasPrefix(head, []byte(parquetMagic)) && bytes.IndexByte(head, 0) >= 0
}

// Spool is a copy of a stream in a temporary file, for formats that are read out of order.
type Spool struct {
	*io.SectionReader
	file *os.File
}

// NewSpool copies r to its end.
func NewSpool(r io.Reader) (*Spool, error) {
	file, err := os.CreateTemp("", "downwind-*")
	if err != nil {
		return nil, fmt.Errorf("making a temporary copy: %w", err)
	}
	// Where an open file can be unlinked, no logged SQL is left on disk even if the process is killed.
	_ = os.Remove(file.Name())
	spool := &Spool{file: file}
	size, err := io.Copy(file, r)
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	spool.SectionReader = io.NewSectionReader(file, 0, size)
	return spool, nil
}

// Close removes the copy.
func (s *Spool) Close() error {
	err := s.file.Close()
	_ = os.Remove(s.file.Name())
	return err
}

// parquetHead gives a Parquet file without its rows: the magic, and the footer that names the columns.
func parquetHead(spool *Spool) ([]byte, error) {
	var trailer [8]byte
	_, err := spool.ReadAt(trailer[:], spool.Size()-int64(len(trailer)))
	size := int64(binary.LittleEndian.Uint32(trailer[:])) + int64(len(trailer))
	if err != nil || string(trailer[4:]) != parquetMagic || size > min(spool.Size(), maxFooter) {
		return nil, errors.New("the Parquet file is cut short, and cannot be read without its end: copy or export it again")
	}
	head := append([]byte(parquetMagic), make([]byte, size)...)
	_, err = spool.ReadAt(head[len(parquetMagic):], spool.Size()-size)
	return head, err
}
