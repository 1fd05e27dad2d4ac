package folder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/openlineage"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
)

// readEvents takes what is new in a file of them. One with an event to a line is resumed, and any other is read whole.
func (f *folder) readEvents(ctx context.Context, file *os.File, listed listedFile, before progress, settled bool, sink source.Sink) (progress, error) {
	at := progress{Changed: listed.changed, Size: listed.size}
	first, _ := bufio.NewReader(io.NewSectionReader(file, 0, min(listed.size, jsonstream.MaxSize))).ReadBytes('\n')
	_, invalid := jsonstream.Check(first)
	if bytes.HasPrefix(first, []byte("{")) && bytes.HasSuffix(first, []byte("\n")) && invalid == nil {
		if at.Head = xxh3.Hash(first); at.Head == before.Head && before.Offset <= listed.size {
			at.Offset, at.Lines = before.Offset, before.Lines
		}
		length, lines, err := wholeLines(io.NewSectionReader(file, at.Offset, listed.size-at.Offset))
		if err != nil {
			return at, err
		}
		if err := f.readSection(ctx, file, at.Offset, length, &sectionSink{Sink: sink, linesBefore: at.Lines, final: true}); err != nil {
			return at, err
		}
		at.Offset, at.Lines = at.Offset+length, at.Lines+lines
	}
	rest := &sectionSink{Sink: sink, linesBefore: at.Lines, final: settled}
	err := f.readSection(ctx, file, at.Offset, listed.size-at.Offset, rest)
	at.Unfinished = rest.withheld
	return at, err
}

func wholeLines(r io.Reader) (length int64, lines int, err error) {
	buffer := make([]byte, 32<<10)
	for offset := int64(0); err == nil; {
		var n int
		n, err = r.Read(buffer)
		if last := bytes.LastIndexByte(buffer[:n], '\n'); last >= 0 {
			length, lines = offset+int64(last)+1, lines+bytes.Count(buffer[:n], []byte("\n"))
		}
		offset += int64(n)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return length, lines, err
}

func (f *folder) readSection(ctx context.Context, file *os.File, offset, length int64, sink *sectionSink) error {
	if length == 0 {
		return nil
	}
	decoded, closer, err := decode.Open(file.Name(), io.NewSectionReader(file, offset, length), f.settings.Encoding)
	if err == nil {
		defer closer.Close()
		err = openlineage.Read(ctx, decoded, f.options, sink)
	}
	if _, unreadable := errors.AsType[*os.PathError](err); err == nil || unreadable || sink.failed || ctx.Err() != nil {
		return err
	}
	// A damaged file costs only itself.
	sink.Reject(0, err)
	return nil
}

// sectionSink counts lines from the start of the file. Until a section is final, it holds back what
// could not be read, since the rest may be on its way.
type sectionSink struct {
	source.Sink
	linesBefore      int
	final            bool
	withheld, failed bool
}

func (s *sectionSink) Add(facts ...lineage.Fact) error {
	err := s.Sink.Add(facts...)
	s.failed = err != nil
	return err
}

func (s *sectionSink) Reject(line int, cause error) {
	if !s.final {
		s.withheld = true
		return
	}
	if line > 0 {
		line += s.linesBefore
	}
	s.Sink.Reject(line, cause)
}
