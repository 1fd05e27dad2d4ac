package formats_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

func outline(result change.Result, err error) string {
	if err != nil {
		return "error: " + err.Error() + "\n"
	}
	var out strings.Builder
	for _, c := range result.Changes {
		line := fmt.Sprintf("%s:%d %s %s", filepath.Base(c.File), c.Line, c.FindingCode(), strings.TrimSuffix(c.Dataset+"."+c.Column, "."))
		notes := lists.Filter(c.Notes, func(note string) bool { return strings.HasPrefix(note, "Not compared") })
		fmt.Fprintln(&out, strings.Join(lists.Present(line, strings.Join(lists.Present(c.From, c.To), " -> "), strings.Join(notes, " ")), ": "))
	}
	if result.Upgrade != "" && result.Upgrade != change.AnyOrder {
		fmt.Fprintln(&out, result.Upgrade)
	}
	return out.String()
}

// TestCases runs testdata/cases. A section's name ends in the mode, if it has one. Its lines that start with "< " are the base, "> " the head
// and "= " both, and the rest are the findings. A line such as "= # other.proto" starts another file.
func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.txtar")
	if err != nil || paths == nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for i, section := range archive.Files {
			first := change.File{Name: strings.TrimSuffix(filepath.Base(path), ".txtar")}
			sides, input := map[byte][]change.File{'<': {first}, '>': {first}}, ""
			for line := range strings.Lines(string(section.Data)) {
				for mark, files := range sides {
					if len(line) < 2 || line[1] != ' ' || line[0] != mark && line[0] != '=' {
						continue
					} else if name, starts := strings.CutPrefix(line[2:], "# "); starts {
						sides[mark] = append(files, change.File{Name: strings.TrimSpace(name)})
					} else {
						files[len(files)-1].Content += line[2:]
					}
				}
				if len(line) > 1 && line[1] == ' ' && strings.ContainsAny(line[:1], "<=>") {
					input += line
				}
			}
			_, mode, _ := strings.Cut(section.Name, ", under ")
			written := func(f change.File) bool { return f.Content != "" }
			found := outline(formats.Compare(t.Context(), lists.Filter(sides['<'], written), lists.Filter(sides['>'], written), change.Options{Compatibility: mode}))
			archive.Files[i].Data = []byte(input + found)
		}
		testenv.Golden(t, path, string(txtar.Format(archive)))
	}
}

func readFile(path string) (change.File, error) {
	content, err := os.ReadFile(path)
	return change.File{Name: path, Content: string(content)}, err
}

// TestEvolvedTables reviews each step of the tables that pyiceberg and deltalake wrote.
func TestEvolvedTables(t *testing.T) {
	var out strings.Builder
	for _, pattern := range []string{"iceberg/orders/metadata/*", "delta/orders/_delta_log/*.json", "delta/generated/_delta_log/*.json"} {
		paths, _ := filepath.Glob(testenv.Sample(t, pattern))
		var before []change.File
		for _, path := range paths {
			file, err := readFile(path)
			after, failure := formats.WithNeeded([]change.File{file}, readFile)
			if err != nil || failure != nil {
				t.Fatal(err, failure)
			}
			if before != nil {
				fmt.Fprintf(&out, "-- %s --\n%s", filepath.Base(path), outline(formats.Compare(t.Context(), before, after, change.Options{})))
			}
			before = after
		}
	}
	testenv.Golden(t, "testdata/evolved.txt", out.String())
}

func TestADeltaLogWithAHoleIsRefused(t *testing.T) {
	var files []change.File
	for _, version := range []int{0, 1, 3} {
		file, _ := readFile(testenv.Sample(t, fmt.Sprintf("delta/orders/_delta_log/%020d.json", version)))
		files = append(files, file)
	}
	if _, err := formats.Compare(t.Context(), files[:1], files, change.Options{}); err == nil || !strings.Contains(err.Error(), "commit 2 is missing") {
		t.Errorf("got %v", err)
	}
}

func parquetFile[Row any](t *testing.T, name string) change.File {
	var content bytes.Buffer
	if err := parquet.Write(&content, make([]Row, 1)); err != nil {
		t.Fatal(err)
	}
	return change.File{Name: "orders/day=1/" + name + ".parquet", Content: content.String()}
}

func TestParquet(t *testing.T) {
	type line[Price any] struct{ Price Price }
	type order[ID, Price any] struct {
		ID    ID
		Note  *string
		Lines []line[Price] `parquet:",list"`
		Tags  map[string]int32
	}
	type inserted struct {
		ID     int32
		Coupon *string
		Note   *string
	}
	old := parquetFile[order[int32, float64]](t, "old")
	var out strings.Builder
	for _, now := range []change.File{
		parquetFile[order[int32, float64]](t, "same"), parquetFile[order[int64, float64]](t, "wider"), parquetFile[order[int32, float32]](t, "narrower"),
		parquetFile[order[string, float64]](t, "text"), parquetFile[order[*int32, float64]](t, "optional"), parquetFile[inserted](t, "inserted"),
	} {
		// The folder still has its old file.
		fmt.Fprintf(&out, "-- %s --\n%s", now.Name, outline(formats.Compare(t.Context(), []change.File{old}, []change.File{old, now}, change.Options{})))
	}
	testenv.Golden(t, "testdata/parquet.txt", out.String())
}

func TestNothingIsOpenedOrFetched(t *testing.T) {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { asked.Store(true) }))
	defer server.Close()
	dir := t.TempDir()
	for name, text := range map[string]string{"a.json": `{"type": "string"}`, "a.proto": `syntax = "proto3";`} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, text := range []string{
		`{"$ref": "` + server.URL + `/a.json"}`, `{"$schema": "` + server.URL + `/a.json"}`, `{"$ref": "file://` + dir + `/a.json"}`, `{"$ref": "a.json"}`,
		`syntax = "proto3"; import "` + dir + `/a.proto"; message M {}`, `syntax = "proto3"; import "a.proto"; message M {}`,
	} {
		files := []change.File{{Name: filepath.Join(dir, "schema"), Content: text}}
		if _, err := formats.Compare(t.Context(), files, files, change.Options{}); err == nil || !strings.Contains(err.Error(), "not among the files") || asked.Load() {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// Each level uses the one below twice, so the innermost field is reached in 2^30 ways.
func TestLimits(t *testing.T) {
	proto := func(kind string) (text string) {
		for i := range 30 {
			text += fmt.Sprintf("message L%d { L%d a = 1; L%[2]d b = 2; }\n", i+1, i)
		}
		return `syntax = "proto3"; message L0 { ` + kind + " a = 1; }\n" + text
	}
	choices := strings.Repeat(`{"anyOf": [{"minimum": 1}, {"maximum": 2}]},`, 30)
	for _, c := range [][3]string{
		{proto("int32"), proto("int64"), "more changes than can be listed"},
		{proto("int32"), proto("int32") + strings.Repeat(" ", 1<<20), "larger than 1 MiB"},
		{`{"allOf": [{}]}`, `{"allOf": [` + choices + `{}]}`, "more than 50000 parts"},
		{`{"allOf": [{}]}`, strings.Repeat(`{"allOf": [`, 60) + "{}" + strings.Repeat("]}", 60), "more than 100 levels"},
	} {
		got := outline(formats.Compare(t.Context(), []change.File{{Name: "a", Content: c[0]}}, []change.File{{Name: "b", Content: c[1]}}, change.Options{}))
		if !strings.Contains(got, c[2]) {
			t.Errorf("got %.300s, want %s", got, c[2])
		}
	}
}
