package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/cli/client"
	"github.com/downwind-data/downwind/internal/config/configfile"
	"github.com/downwind-data/downwind/internal/store"
)

const (
	marker = "PLANTED"
	// planted is a comment in SQL, and credentials in any other text. Its host must be stored, or the test shows nothing.
	planted = " /* https://etl:" + marker + "@" + canary + "/hook?k=" + marker + " password=" + marker + " */"
	canary  = "canary"

	evidence = `{ datasets(first: 1000) { nodes { name description columns { name description }
		impact(window: { since: "2000-01-01T00:00:00Z" }) { consumers(first: 1000) { nodes { entity { name } path { evidence { sql } } } } } } }
		status { sources { lastError notes } unparsedStatements(first: 1000) { nodes { sql reason } } } }`
)

var (
	statement = regexp.MustCompile(`(?i)\b(?:select|create|insert|update)\s`)
	// constant matches a string in SQL that is compared with, or is a default or an argument.
	constant = regexp.MustCompile(`(?i)((?:[=<>(,]|default|like) ?'\w+)('[^'])`)
	// exempt matches the fields that are, or go into, dbt's SQL, and the ids that are escaped into Power BI's links.
	exempt = regexp.MustCompile(`/dbt/.*#(?:.*(?:code|sql|expr|filter|template|name|_key|_by)|where|loaded_at_.*|database|schema|alias|identifier|field|updated_at|check_cols)$|/powerbi/.*#id$`)
)

// planter puts the marker in one field of a file at a time. With no field chosen, it lists them.
type planter struct {
	chosen string
	fields map[string]bool
}

func withConstants(sql string) string { return constant.ReplaceAllString(sql, "$1 "+marker+"$2") }

func (p *planter) text(field, value string) string {
	var nested any
	if strings.ContainsAny(value[:min(len(value), 1)], "{[") && json.Unmarshal([]byte(value), &nested) == nil {
		encoded, _ := json.Marshal(p.value(field, nested))
		return string(encoded)
	}
	p.fields[field] = true
	if field != p.chosen {
		return value
	}
	if statement.MatchString(value) {
		value = withConstants(value)
	}
	return value + planted
}

// value also gives an object, which may be a tag, a key that nobody knows.
func (p *planter) value(field string, value any) any {
	switch value := value.(type) {
	case string:
		return p.text(field, value)
	case []any:
		for i := range value {
			value[i] = p.value(field, value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = p.value(key, value[key])
		}
		p.fields[field] = true
		if field == p.chosen {
			value["unheard_of"] = marker
		}
	}
	return value
}

func (p *planter) file(name, text string) string {
	var out strings.Builder
	switch path.Ext(name) {
	case ".json", ".jsonl":
		values := json.NewDecoder(strings.NewReader(text))
		values.UseNumber()
		for value := any(nil); values.Decode(&value) == nil; value = nil {
			_ = json.NewEncoder(&out).Encode(p.value("record", value))
		}
	case ".yaml":
		var value any
		_ = yaml.Unmarshal([]byte(text), &value)
		_ = yaml.NewEncoder(&out).Encode(p.value("record", value))
	case ".csv":
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord, reader.LazyQuotes = -1, true
		rows, _ := reader.ReadAll()
		for _, row := range rows[1:] {
			for i := range min(len(row), len(rows[0])) {
				row[i] = p.text(rows[0][i], row[i])
			}
		}
		_ = csv.NewWriter(&out).WriteAll(rows)
	default:
		p.fields["text"] = true
		return statement.ReplaceAllString(withConstants(text), "$0"+planted+" ")
	}
	return out.String()
}

// plantedCopies gives a copy of a file for each of its fields.
func plantedCopies(name, text string) (copies []ingest.Input) {
	survey := planter{fields: map[string]bool{}}
	survey.file(name, text)
	for _, field := range slices.Sorted(maps.Keys(survey.fields)) {
		if exempt.MatchString(filepath.ToSlash(name) + "#" + field) {
			continue
		}
		content := (&planter{field, map[string]bool{}}).file(name, text)
		copies = append(copies, ingest.Input{Name: filepath.Base(name) + "#" + field,
			Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(content)), nil }})
	}
	return copies
}

func TestNoSecretOfAnySourceIsKept(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), t.TempDir()
	var backup bytes.Buffer
	withStore(t, dir, &configfile.File{}, func(conn *client.Local) {
		byNamespace := map[string][]ingest.Input{}
		for _, sample := range samples {
			for _, name := range samplePaths(t, sample.files) {
				byNamespace[sample.namespace] = append(byNamespace[sample.namespace], plantedCopies(name, read(t, name))...)
			}
		}
		said := map[string]string{}
		for namespace, inputs := range byNamespace {
			report, err := conn.Files(t.Context(), inputs, ingest.Request{Namespace: namespace})
			if err != nil || report.Stored == 0 {
				t.Fatalf("%s: %+v, %v", namespace, report, err)
			}
			// The server logs the same causes.
			encoded, _ := json.Marshal(report)
			said["the ingest of "+namespace] = string(encoded)
		}
		said["an answer"] = answer(t, conn, evidence)
		for what, text := range said {
			for _, around := range aroundMarker(text) {
				t.Errorf("%s has %s", what, around)
			}
		}
		if err := conn.Backup(t.Context(), &backup); err != nil {
			t.Fatal(err)
		}
	})
	if _, err := store.Restore(t.Context(), restored, &backup, false); err != nil {
		t.Fatal(err)
	}
	for what, dir := range map[string]string{"the store": dir, "its backup": restored} {
		if found := holding(t, dir, marker); found != nil {
			t.Errorf("%s has it in %d places, such as %q", what, len(found), aroundMarker(strings.Join(found, "")))
		}
	}
	if holding(t, restored, canary) == nil {
		t.Error("no planted field was stored")
	}
}

func aroundMarker(text string) []string {
	return regexp.MustCompile(`(?i).{0,160}`+marker+`.{0,20}`).FindAllString(text, 20)
}
