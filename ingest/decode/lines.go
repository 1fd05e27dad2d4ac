package decode

import (
	"bytes"
	"io"

	"github.com/downwind-data/downwind/ingest/source"
)

// withLineFeeds mends a file whose lines end in carriage returns alone, which would read as one line.
func withLineFeeds(file source.File) source.File {
	if bytes.IndexByte(file.Head, '\n') < 0 && bytes.IndexByte(bytes.TrimSuffix(file.Head, []byte("\r")), '\r') >= 0 {
		file.Head, file.Body = bytes.ReplaceAll(file.Head, []byte("\r"), []byte("\n")), returnsToFeeds{file.Body}
	}
	return file
}

type returnsToFeeds struct{ io.Reader }

func (r returnsToFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	for i, c := range p[:n] {
		if c == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}
