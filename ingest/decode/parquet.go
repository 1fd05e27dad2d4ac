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

// openParquet reads a plain file in place. Other content is copied to a temporary file, since Parquet is read out of order.
func openParquet(raw, content io.Reader, opened *closers) ([]byte, io.Reader, error) {
	if file, ok := raw.(*os.File); ok && len(*opened) == 0 {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return parquetParts(file, info.Size())
		}
	}
	file, err := os.CreateTemp("", "downwind-*")
	if err != nil {
		return nil, nil, fmt.Errorf("making a temporary copy: %w", err)
	}
	// Where an open file can be unlinked, no logged SQL is left on disk even if the process is killed.
	_ = os.Remove(file.Name())
	*opened = append(*opened, temporary{file})
	size, err := io.Copy(file, content)
	if err != nil {
		return nil, nil, err
	}
	return parquetParts(file, size)
}

type temporary struct{ *os.File }

func (t temporary) Close() error {
	defer os.Remove(t.Name())
	return t.File.Close()
}

// parquetParts gives a Parquet file's head and body. The head is the magic, and the footer that names the columns.
func parquetParts(file *os.File, size int64) ([]byte, io.Reader, error) {
	var trailer [8]byte
	_, err := file.ReadAt(trailer[:], size-int64(len(trailer)))
	footer := int64(binary.LittleEndian.Uint32(trailer[:])) + int64(len(trailer))
	if err != nil || string(trailer[4:]) != parquetMagic || footer > min(size, maxFooter) {
		return nil, nil, errors.New("the Parquet file is cut short, and cannot be read without its end: copy or export it again")
	}
	head := append([]byte(parquetMagic), make([]byte, footer)...)
	_, err = file.ReadAt(head[len(parquetMagic):], size-footer)
	return head, io.NewSectionReader(file, 0, size), err
}
