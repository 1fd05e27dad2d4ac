package table_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/ingest/decode"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/testkit/sourcetest"
)

func format(visit func(*table.Row) error) source.Format {
	return table.Kind{
		Needs: [][]string{{"id"}, {"start_time"}, {"sql"}},
		New:   func(source.Options, source.Sink) table.Reader { return table.Reader{Row: visit} },
	}.Format()
}

// describe reads a file, and lists its rows and messages.
func describe(file source.File) string {
	var out strings.Builder
	var sink sourcetest.Sink
	log := format(func(row *table.Row) error {
		id, at := row.Key("id"), row.Time("start_time")
		sql, _ := row.SQL(0, "sql")
		row.ID("session")
		if !row.Failed() {
			fmt.Fprintf(&out, "%d: %s %s %q\n", row.Line, id, at.Format("01-02T15:04"), sql)
		}
		return row.Add()
	})
	if !log.Detect(file.Head, source.Options{}) {
		out.WriteString("not detected\n")
	}
	err := log.Read(context.Background(), file, source.Options{}, &sink)
	for _, message := range sink.Rejected {
		fmt.Fprintln(&out, "rejected", message)
	}
	for _, message := range sink.Warnings {
		fmt.Fprintln(&out, "warning:", message)
	}
	if err != nil {
		fmt.Fprintln(&out, "error:", err)
	}
	return out.String()
}

func whole(content string) source.File {
	return source.File{Head: []byte(content[:min(len(content), decode.HeadSize)]), Body: strings.NewReader(content)}
}

func trickled(content string) source.File {
	file := whole(content)
	file.Body = iotest.OneByteReader(file.Body)
	return file
}

func files(t testing.TB) (cases [][3]string) {
	archive, err := txtar.ParseFile("testdata/files.txtar")
	if err != nil {
		t.Fatal(err)
	}
	visible := strings.NewReplacer("␍", "\r", "␉", "\t", "\n∎\n", "")
	for i := 0; i < len(archive.Files); i += 2 {
		cases = append(cases, [3]string{archive.Files[i].Name, visible.Replace(string(archive.Files[i].Data)), string(archive.Files[i+1].Data)})
	}
	return cases
}

func TestFiles(t *testing.T) {
	for _, c := range files(t) {
		for _, file := range []source.File{whole(c[1]), trickled(c[1])} {
			if diff := cmp.Diff(c[2], describe(file)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", c[0], diff)
			}
		}
	}
}

func TestHugeCell(t *testing.T) {
	sql := strings.Repeat("select a,\n", 1<<18) + "b"
	got := describe(whole("Title\nid,start_time,sql\n1,1772442000,\"" + sql + "\"\n2,1772442000,c\n"))
	if want := fmt.Sprintf("3: 1 03-02T09:00 %q\n%d: 2 03-02T09:00 \"c\"\n", sql, 4+1<<18); got != want {
		t.Errorf("got %.200s", got)
	}
}

func TestRowCutByAFailingSourceIsNotTaken(t *testing.T) {
	file := whole("id,start_time,sql\n1,1772442000,a\n2,1772442000,select a fr")
	file.Body = io.MultiReader(file.Body, iotest.ErrReader(errors.New("the archive is cut short")))
	const want = "2: 1 03-02T09:00 \"a\"\nrejected line 3: the row is cut short\nerror: the archive is cut short\n"
	if diff := cmp.Diff(want, describe(file)); diff != "" {
		t.Error(diff)
	}
}

// The file was written by DuckDB, from testdata/types.sql.
func TestParquet(t *testing.T) {
	content, err := os.ReadFile("testdata/types.parquet")
	if err != nil {
		t.Fatal(err)
	}
	file, closer, err := decode.Open("types", bytes.NewReader(content), decode.UTF8)
	if err != nil {
		t.Fatal(err)
	}
	defer closer.Close()
	var got []string
	log := format(func(row *table.Row) error {
		var cells []string
		for _, heading := range strings.Fields("id start_time local day sql ok tables labels source") {
			cells = append(cells, row.Text(heading))
		}
		got = append(got, strings.Join(cells, " | "))
		return nil
	})
	if err := log.Read(t.Context(), file, source.Options{}, &sourcetest.Sink{}); err != nil || !log.Detect(file.Head, source.Options{}) || len(got) != 5002 {
		t.Fatalf("%d rows, error %v", len(got), err)
	}
	want := []string{
		`27021597809814253 | 2026-03-02T09:15:07.123Z | 2026-03-02 09:15:07.123 | 2026-03-02 | select "é" | true | ` +
			`[{"name":"a","columns":["x","y"]},{"name":"b","columns":[]}] | [{"key":"team","value":"data"}] | {"job":{"id":"42"},"notebook":null}`,
		`-2 |  |  |  |  |  | [] |  | `,
		`0 |  |  |  | select 0 |  |  |  | `,
	}
	if diff := cmp.Diff(want, got[:3]); diff != "" {
		t.Error(diff)
	}
}

func FuzzAnyFile(f *testing.F) {
	for _, c := range files(f) {
		f.Add(c[1])
	}
	f.Fuzz(func(t *testing.T, content string) {
		if diff := cmp.Diff(describe(whole(content)), describe(trickled(content))); diff != "" {
			t.Errorf("the result depends on how the bytes arrive:\n%s", diff)
		}
	})
}

func FuzzWhatTheStandardLibraryWrites(f *testing.F) {
	f.Add("a,\"b\"\n", " c;", byte(0))
	f.Fuzz(func(t *testing.T, first, second string, delimiter byte) {
		if strings.Contains(first+second, "\r") {
			t.Skip("the standard library rewrites carriage returns")
		}
		var content bytes.Buffer
		writer := csv.NewWriter(&content)
		writer.Comma = rune(",;\t|"[delimiter%4])
		_ = writer.WriteAll([][]string{{"id", "start_time", "sql"}, {"1", first, second}, {"2", "\"", first}})
		var got []string
		err := format(func(row *table.Row) error {
			got = append(got, row.Verbatim("start_time"), row.Verbatim("sql"))
			return nil
		}).Read(t.Context(), whole(content.String()), source.Options{}, &sourcetest.Sink{})
		if diff := cmp.Diff([]string{first, second, "\"", first}, got); err != nil || diff != "" {
			t.Errorf("%v:\n%s", err, diff)
		}
	})
}

func BenchmarkCSV(b *testing.B) {
	const row = `01c0a7e1-0000,2026-03-02 09:15:07.123 +0000,"select id, ""Status""` + "\n" + `from orders where id = 7",ANALYST,REPORTING,SHOP,RAW,SUCCESS,,120` + "\n"
	content := "id,start_time,sql,user,role,database,schema,status,error,elapsed\n" + strings.Repeat(row, 100_000)
	log := format(func(*table.Row) error { return nil })
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		if err := log.Read(b.Context(), whole(content), source.Options{}, &sourcetest.Sink{}); err != nil {
			b.Fatal(err)
		}
	}
}
