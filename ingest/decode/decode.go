// Package decode turns a file as it was saved, compressed or in another encoding, into a stream of UTF-8.
package decode

import (
	"bytes"
	"errors"
	"io"

	"github.com/downwind-data/downwind/ingest/source"
)

// HeadSize is the most that a File's Head holds.
const HeadSize = 256 << 10

// IsParquet reports whether content that starts with head is a Parquet file.
func IsParquet(head []byte) bool {
	// The magic is followed by binary metadata, where a heading such as PAR1_ID has more text.
	return bytes.HasPrefix(head, []byte("PAR1")) && len(head) > 4 && bytes.IndexByte(head, 0) >= 0
}

// Open recognises the compression and encoding of r by its content. The Body is valid UTF-8 with no
// byte order mark, except for Parquet, which is passed through. An archive that is cut or damaged
// gives what can be read and then an error. The Closer frees the decompressors, and leaves r open.
// Errors do not repeat the name.
func Open(name string, r io.Reader) (source.File, io.Closer, error) {
	content, start, opened, err := decompress(r)
	if err != nil {
		return source.File{}, nil, errors.Join(err, opened.Close())
	}
	if !IsParquet(start) {
		content = toUTF8(content, start)
	}
	head, body, err := peek(content, HeadSize)
	if err != nil {
		return source.File{}, nil, errors.Join(err, opened.Close())
	}
	return source.File{Name: name, Head: head, Body: body}, opened, nil
}

// peek gives up to size bytes of r, and a reader that starts with them again. An error that follows
// some bytes is kept for that reader to return.
func peek(r io.Reader, size int) ([]byte, io.Reader, error) {
	var start bytes.Buffer
	_, err := io.CopyN(&start, r, int64(size))
	if err != nil {
		if start.Len() == 0 && !errors.Is(err, io.EOF) {
			return nil, nil, err
		}
		r = ended{err}
	}
	return start.Bytes(), io.MultiReader(bytes.NewReader(start.Bytes()), r), nil
}

type ended struct{ err error }

func (e ended) Read([]byte) (int, error) { return 0, e.err }
