package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/ingest/decode"
)

// interruptible fails once ctx ends, even in a read that waits on a silent pipe.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	const bufferSize = 1 << 20
	out, in := io.Pipe()
	context.AfterFunc(ctx, func() { in.CloseWithError(ctx.Err()) })
	go func() {
		// Hiding a file's own WriteTo makes the copy use this buffer.
		_, err := io.CopyBuffer(in, struct{ io.Reader }{r}, make([]byte, bufferSize))
		in.CloseWithError(err)
	}()
	return out
}

// withText gives work the content of a file or of standard input, decompressed and in UTF-8.
func withText(ctx context.Context, path string, work func(io.Reader) error) error {
	raw := os.Stdin
	if path != ingest.Stdin {
		var err error
		if raw, err = os.Open(path); err != nil {
			return err
		}
		defer raw.Close()
	}
	file, decoder, err := decode.Open(path, interruptible(ctx, raw))
	if err != nil {
		return err
	}
	defer decoder.Close()
	return work(file.Body)
}

// The most that is read whole, after decompression. A large dbt project's manifest has hundreds of MiB.
const (
	maxArtifact = 1 << 30
	maxText     = 64 << 20
)

func readText(ctx context.Context, path string, limit int64) (string, error) {
	var text strings.Builder
	err := withText(ctx, path, func(r io.Reader) error {
		size, err := io.Copy(&text, io.LimitReader(r, limit+1))
		if size > limit {
			err = fmt.Errorf("it is larger than %d MiB", limit>>20)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	return text.String(), err
}
