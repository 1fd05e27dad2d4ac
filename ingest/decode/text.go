package decode

import (
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// toUTF8 decodes r, whose first bytes are start.
func toUTF8(r io.Reader, start []byte) io.Reader {
	if wide := wideEncoding(start); wide != nil {
		return transform.NewReader(r, wide.NewDecoder())
	}
	text := &lenientUTF8{source: r, buffer: make([]byte, 128<<10)}
	for ; bytes.HasPrefix(start, []byte(byteOrderMark)); start = start[len(byteOrderMark):] {
		_, text.err = io.CopyN(io.Discard, r, int64(len(byteOrderMark)))
	}
	return text
}

// wideEncoding recognises UTF-16 and UTF-32. Without a mark, UTF-16 shows as the zero halves of
// ASCII characters, which all fall on one side.
func wideEncoding(start []byte) encoding.Encoding {
	if bytes.HasPrefix(start, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(start, []byte("\x00\x00\xfe\xff")) {
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	}
	var little, big int
	for i := 0; i+1 < len(start); i += 2 {
		switch {
		case start[i] != 0 && start[i+1] == 0:
			little++
		case start[i] == 0 && start[i+1] != 0:
			big++
		}
	}
	third := len(start) / 6
	switch {
	case bytes.HasPrefix(start, []byte("\xff\xfe")), little > third && little > 8*big:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")), big > third && big > 8*little:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// lenientUTF8 passes UTF-8 through, and reads any other byte as Windows-1252. It decides byte by
// byte, since the first accent may come gigabytes in, and one log can mix its clients' encodings.
type lenientUTF8 struct {
	source io.Reader
	buffer []byte
	// ready is decoded, and held is the start of a character whose end has not been read.
	ready, held, repaired []byte
	err                   error
}

func (l *lenientUTF8) Read(p []byte) (int, error) {
	for len(l.ready) == 0 {
		if l.err != nil {
			return 0, l.err
		}
		l.fill()
	}
	n := copy(p, l.ready)
	l.ready = l.ready[n:]
	return n, nil
}

func (l *lenientUTF8) fill() {
	held := copy(l.buffer, l.held)
	n, err := l.source.Read(l.buffer[held:])
	chunk := l.buffer[:held+n]
	whole := len(chunk)
	if l.err = err; err == nil {
		whole = wholeCharacters(chunk)
	}
	l.ready, l.held = chunk[:whole], chunk[whole:]
	if utf8.Valid(l.ready) {
		return
	}
	l.repaired = l.repaired[:0]
	for rest := l.ready; len(rest) > 0; {
		char, size := utf8.DecodeRune(rest)
		if char == utf8.RuneError && size == 1 {
			char = charmap.Windows1252.DecodeByte(rest[0])
		}
		l.repaired, rest = utf8.AppendRune(l.repaired, char), rest[size:]
	}
	l.ready = l.repaired
}

// wholeCharacters gives the length of chunk without an unfinished character at its end.
func wholeCharacters(chunk []byte) int {
	for i := len(chunk) - 1; i >= 0 && i > len(chunk)-utf8.UTFMax; i-- {
		if utf8.RuneStart(chunk[i]) && !utf8.FullRune(chunk[i:]) {
			return i
		}
	}
	return len(chunk)
}
