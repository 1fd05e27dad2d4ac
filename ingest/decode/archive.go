package decode

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	sniffSize = 4 << 10
	// Log shippers do compress what is compressed already, but an archive can also contain itself.
	maxLayers     = 4
	maxZstdWindow = 256 << 20
	// Past growthAllowance, content may be maxRatio times its archive. Logs reach a few hundred, and one gzip at most 1,032.
	growthAllowance = 64 << 20
	maxRatio        = 2_000
	// An archive hardly shrinks when it is compressed again. One that does, within its first innerProbe
	// bytes, holds little but repeats. Under innerAllowance it cannot hold many.
	innerProbe, innerAllowance, maxInnerRatio = 4 << 20, 64 << 10, 8
)

var unreadable = []struct{ magic, advice string }{
	{"PK\x03\x04", "this is a zip archive or an Excel workbook: unzip it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "this is an Excel workbook: save the sheet as CSV"},
	{"\xfd7zXZ\x00", "this is an xz archive: unpack it, or use gzip, zstd or bzip2"},
	{"7z\xbc\xaf\x27\x1c", "this is a 7-Zip archive: unpack it, or use gzip, zstd or bzip2"},
	{"\x04\x22\x4d\x18", "this is an LZ4 archive: unpack it, or use gzip, zstd or bzip2"},
}

type closers []io.Closer

func (c closers) Close() error {
	for _, closer := range c {
		// Closing can only repeat the error that reading has given.
		_ = closer.Close()
	}
	return nil
}

// decompress removes each layer of compression, and also gives the first bytes of what is inside.
func decompress(r io.Reader) (content io.Reader, start []byte, opened closers, err error) {
	packed := &counted{Reader: r}
	r = packed
	for depth := range maxLayers + 1 {
		if start, r, err = peek(r, sniffSize); err != nil {
			return nil, nil, opened, err
		}
		layer := &archive{kind: compression(start), packed: packed}
		if depth > 0 && layer.kind != "" {
			if r, err = checkInner(r, packed); err != nil {
				return nil, nil, opened, err
			}
		}
		switch layer.kind {
		case "":
			return r, start, opened, refuse(start)
		case "gzip":
			layer.ReadCloser, err = gzip.NewReader(bufio.NewReaderSize(r, 64<<10))
		case "bzip2":
			layer.ReadCloser = io.NopCloser(bzip2.NewReader(r))
		case "zstd":
			layer.ReadCloser, err = openZstd(r)
		}
		if err != nil {
			return nil, nil, opened, layer.explain(err)
		}
		r, opened = layer, append(opened, layer)
	}
	return nil, nil, opened, fmt.Errorf("the file is compressed more than %d times over: unpack it first", maxLayers)
}

// checkInner refuses an archive in an archive at once, where the ratio of the whole would show only after much reading.
func checkInner(inner io.Reader, packed *counted) (io.Reader, error) {
	start, inner, err := peek(inner, innerProbe)
	if size := int64(len(start)); size > innerAllowance && size > maxInnerRatio*packed.bytes {
		return nil, fmt.Errorf("it holds an archive of more than %d times its own size: if that is meant, unpack it first", maxInnerRatio)
	}
	return inner, err
}

func openZstd(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func compression(start []byte) string {
	has := func(offset int, magic string) bool {
		return len(start) > offset && bytes.HasPrefix(start[offset:], []byte(magic))
	}
	switch {
	case has(0, "\x1f\x8b"):
		return "gzip"
	case has(0, "\x28\xb5\x2f\xfd"), has(1, "\x2a\x4d\x18") && start[0]&0xf0 == 0x50:
		return "zstd"
	case has(0, "BZh") && (has(4, "1AY&SY") || has(4, "\x17\x72\x45\x38\x50\x90")):
		return "bzip2"
	}
	return ""
}

func refuse(start []byte) error {
	for _, kind := range unreadable {
		if bytes.HasPrefix(start, []byte(kind.magic)) {
			return errors.New(kind.advice)
		}
	}
	const tarMagicAt = 257
	if len(start) > tarMagicAt && bytes.HasPrefix(start[tarMagicAt:], []byte("ustar")) && start[tarMagicAt-1] == 0 {
		return errors.New("this is a tar archive: unpack it, and give the folder")
	}
	return nil
}

type counted struct {
	io.Reader
	bytes int64
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

var errBomb = fmt.Errorf("it unpacks to more than %d times its size: if that is meant, unpack it first", maxRatio)

// archive words a decompressor's errors for the person who made the file.
type archive struct {
	io.ReadCloser
	kind string
	// packed is the outermost layer, so that no nesting multiplies the ratio.
	packed   *counted
	unpacked int64
}

func (a *archive) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	a.unpacked += int64(n)
	if a.unpacked > growthAllowance+maxRatio*a.packed.bytes {
		n, err = 0, errBomb
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = a.explain(err)
	}
	return n, err
}

func (a *archive) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the %s archive is cut short, so its end is missing: copy or export it again", a.kind)
	}
	return fmt.Errorf("the %s archive cannot be read to its end: %w", a.kind, err)
}
