package postgres

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
)

// MaxRecord is the most bytes that one record may have.
const MaxRecord = 64 << 20

var errTooLong = fmt.Errorf("a record of more than %d MB", MaxRecord>>20)

// eachLine gives the lines of r without their line feeds, valid until the next one.
// A line over the limit is cut just past it.
func eachLine(ctx context.Context, r io.Reader, visit func(number int, line []byte) error) error {
	reader := bufio.NewReaderSize(r, 256<<10)
	var long []byte
	for number := 1; ; number++ {
		if number%1024 == 1 && ctx.Err() != nil {
			return ctx.Err()
		}
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			for long = append(long[:0], line...); errors.Is(err, bufio.ErrBufferFull); {
				if line, err = reader.ReadSlice('\n'); len(long) <= MaxRecord {
					long = append(long, line...)
				}
			}
			line = long
		}
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		if len(line) > 0 {
			if err := visit(number, bytes.TrimSuffix(line, []byte("\n"))); err != nil {
				return err
			}
		}
		if atEnd {
			return nil
		}
	}
}

// LastRecord gives the offset at which the last record of a stretch starts. All before it is whole.
func LastRecord(kind string, stretch []byte) int {
	for end := bytes.LastIndexByte(stretch, '\n'); end > 0; {
		start := bytes.LastIndexByte(stretch[:end], '\n') + 1
		if startsRecord(kind, stretch[start:end]) {
			return start
		}
		end = start - 1
	}
	return 0
}

func startsRecord(kind string, line []byte) bool {
	switch kind {
	case KindCSV:
		return startsCSVRecord(line)
	case KindJSON:
		return true
	}
	entry, ok := cutLabel(string(line))
	return ok && opensEvent(entry.label)
}
