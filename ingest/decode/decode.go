// Package decode turns a file as it was saved, compressed or in another encoding, into a stream of UTF-8.
package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/downwind-data/downwind/ingest/source"
)

// HeadSize is the most that the Head of a text file holds.
const HeadSize = 256 << 10

// Open recognises the compression of r by its content. The Body is valid UTF-8 with no
// byte order mark. An archive that is cut or damaged gives what can be read and then an error.
// A Protobuf descriptor set is passed through. So is Parquet; since it names its columns at its end, its Head is its magic and footer.
// The Closer frees what Open made, and leaves r open. Errors do not repeat the name.
func Open(name string, r io.Reader, encoding Encoding) (source.File, io.Closer, error) {
	file := source.File{Name: name}
	content, start, opened, err := decompress(r)
	switch {
	case err != nil:
	case IsParquet(start):
		file.Head, file.Body, err = openParquet(r, content, &opened)
	case IsDescriptorSet(start):
		file.Head, file.Body, err = peek(content, HeadSize)
	default:
		file.Head, file.Body, err = peek(encoding.Text(content), HeadSize)
		file = withLineFeeds(file)
	}
	if err != nil {
		return source.File{}, nil, errors.Join(err, opened.Close())
	}
	return file, opened, nil
}

// IsDescriptorSet reports whether some bytes start as a set's first file does: its length, and then its name.
func IsDescriptorSet(start []byte) bool {
	const firstField = "\n"
	rest, isSet := bytes.CutPrefix(start, []byte(firstField))
	_, n := binary.Uvarint(rest)
	rest, isFile := bytes.CutPrefix(rest[max(n, 0):], []byte(firstField))
	size, n := binary.Uvarint(rest)
	return isSet && isFile && n > 0 && size <= uint64(len(rest)-n) && bytes.HasSuffix(rest[n:n+int(size)], []byte(".proto"))
}

// ReadAll gives all the text of r, unless it is longer than limit.
func ReadAll(r io.Reader, encoding Encoding, limit int64) (string, error) {
	file, closer, err := Open("", r, encoding)
	if err != nil {
		return "", err
	}
	defer closer.Close()
	return Rest(file, limit)
}

// Rest is ReadAll for a file that is open.
func Rest(file source.File, limit int64) (string, error) {
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(file.Body, limit+1))
	if size > limit {
		return "", fmt.Errorf("it is larger than %d MiB", limit>>20)
	}
	return text.String(), err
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
