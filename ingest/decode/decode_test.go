package decode_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/downwind-data/downwind/ingest/decode"
)

const sample = "user,sql\nzoë,select “prix €” from café\n"

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func zstandard(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func encoded(e encoding.Encoding, text string) string {
	out, _ := e.NewEncoder().String(text)
	return out
}

func read(r io.Reader) (head, body string, err error) {
	file, closer, err := decode.Open("log", r)
	if err != nil {
		return "", "", err
	}
	defer closer.Close()
	all, err := io.ReadAll(file.Body)
	return string(file.Head), string(all), err
}

func TestEverySavedFormGivesTheSameText(t *testing.T) {
	bzipped, err := os.ReadFile("testdata/sample.bz2")
	if err != nil {
		t.Fatal(err)
	}
	for name, saved := range map[string]string{
		"plain":           sample,
		"mark":            "\ufeff" + sample,
		"gzip":            gzipped(sample),
		"gzip members":    gzipped(sample[:12]) + gzipped(sample[12:]),
		"gzip twice":      gzipped(gzipped(sample)),
		"zstd":            zstandard(sample),
		"zstd skippable":  "\x50\x2a\x4d\x18\x01\x00\x00\x00x" + zstandard(sample),
		"bzip2":           string(bzipped),
		"windows-1252":    encoded(charmap.Windows1252, sample),
		"utf-16le":        encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), sample),
		"utf-16be":        encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), sample),
		"utf-16le, bare":  encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), sample),
		"utf-16be, bare":  gzipped(encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), sample)),
		"utf-32":          encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), sample),
		"mixed encodings": sample[:20] + encoded(charmap.Windows1252, sample[20:]),
	} {
		head, body, err := read(iotest.OneByteReader(strings.NewReader(saved)))
		if err != nil || head != sample || body != sample {
			t.Errorf("%s: head %q, body %q, error %v", name, head, body, err)
		}
	}
}

func TestAccentLongAfterTheHead(t *testing.T) {
	start := strings.Repeat("é€x", decode.HeadSize)
	head, body, err := read(strings.NewReader(start + "caf\xe9"))
	if err != nil || body != start+"café" || len(head) != decode.HeadSize {
		t.Errorf("head of %d bytes, body ends %q, error %v", len(head), body[len(body)-8:], err)
	}
}

func TestParquetPassesThrough(t *testing.T) {
	const footer = "ab\x02\x00\x00\x00PAR1"
	const parquet = "PAR1\x15\x00\xff\xe9" + footer
	head, body, err := read(strings.NewReader(gzipped(parquet)))
	if err != nil || body != parquet || head != "PAR1"+footer {
		t.Errorf("head %q, body %q, error %v", head, body, err)
	}
}

func TestCutArchiveGivesItsStartAndThenAnError(t *testing.T) {
	var text strings.Builder
	for i := range 50_000 {
		fmt.Fprintln(&text, "line", i*i)
	}
	for kind, whole := range map[string]string{"gzip": gzipped(text.String()), "zstd": zstandard(text.String())} {
		_, body, err := read(strings.NewReader(whole[:len(whole)/2]))
		if body == "" || !strings.HasPrefix(text.String(), body) {
			t.Errorf("%s: the %d bytes read are not the start of the text", kind, len(body))
		}
		if err == nil || !strings.Contains(err.Error(), kind+" archive is cut short") {
			t.Errorf("%s: error %v", kind, err)
		}
	}
}

func TestOtherContainersAreRefusedWithAdvice(t *testing.T) {
	for saved, want := range map[string]string{
		"PK\x03\x04rest": "save the sheet as CSV",
		gzipped(strings.Repeat("\x00", 257) + "ustar\x00"): "tar archive",
		"PAR1\x15\x00": "Parquet file is cut short",
		"\x1f\x8b\x08": "cut short",
	} {
		if _, _, err := read(strings.NewReader(saved)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	for _, seed := range []string{"", sample, gzipped(sample), "\xff\xfea\x00\x00\xd8", "caf\xe9\xe2\x82"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, saved string) {
		head, body, err := read(strings.NewReader(saved))
		if decode.IsParquet([]byte(head)) {
			return
		}
		if !strings.HasPrefix(body, head) {
			t.Error("the body does not start with the head")
		}
		if err == nil && !utf8.ValidString(body) {
			t.Errorf("invalid UTF-8: %q", body)
		}
	})
}
