package avro_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/avro"
)

func record(fields string) change.File {
	return change.File{Name: "s.avsc", Content: `{"type":"record","name":"R","fields":[` + fields + `]}`}
}

func typed(t string) string { return `{"name":"a","type":` + t + `}` }

func has(t *testing.T, code change.Code, mode string, versions ...change.File) bool {
	set, err := compare(versions[:len(versions)-1], versions[len(versions)-1], mode)
	if err != nil {
		t.Fatal(err)
	}
	return slices.ContainsFunc(set.Changes, func(c change.Change) bool { return c.Code == code })
}

func TestModes(t *testing.T) {
	const enum = `{"type":"enum","name":"E","symbols":`
	for _, c := range []struct {
		before, after     string
		backward, forward bool
	}{
		{``, `{"name":"a","type":["null","int"],"default":null}`, true, true},
		{``, typed(`["null","int"]`), false, true},
		{typed(`"int"`), ``, true, false},
		{typed(`"int"`), `{"name":"b","type":"int","aliases":["a"]}`, true, false},
		{typed(`"int"`), typed(`"long"`), true, false},
		{typed(`"string"`), typed(`"bytes"`), true, true},
		{typed(`"int"`), typed(`"string"`), false, false},
		{typed(`["null","int"]`), typed(`"int"`), false, true},
		{typed(`["int"]`), typed(`["int","string"]`), true, false},
		{typed(enum + `["X"]}`), typed(enum + `["X","Y"]}`), true, false},
		{typed(enum + `["X","Y"]}`), typed(enum + `["X"],"default":"X"}`), true, true},
		{typed(`{"type":"fixed","name":"F","size":4}`), typed(`{"type":"fixed","name":"F","size":8}`), false, false},
		{typed(`{"type":"fixed","name":"F","size":4}`), typed(`{"type":"fixed","name":"G","aliases":["F"],"size":4}`), true, false},
		{typed(`{"type":"array","items":"float"}`), typed(`{"type":"array","items":"double"}`), true, false},
		{typed(`["null","R"]`), typed(`["R","null"]`), true, true},
	} {
		for mode, want := range map[string]bool{"BACKWARD": c.backward, "FORWARD": c.forward, "FULL": c.backward && c.forward, "NONE": true} {
			if has(t, avro.Incompatible, mode, record(c.before), record(c.after)) == want {
				t.Errorf("%s to %s under %s: want compatible=%t", c.before, c.after, mode, want)
			}
		}
	}
}

func TestTransitiveModesCheckEveryVersion(t *testing.T) {
	versions := []change.File{record(``), record(`{"name":"a","type":"int","default":0}`), record(typed(`"int"`))}
	for mode, want := range map[string]bool{"BACKWARD": false, "BACKWARD_TRANSITIVE": true, "FORWARD_TRANSITIVE": false, "FULL": false, "FULL_TRANSITIVE": true} {
		if has(t, avro.Incompatible, mode, versions...) != want {
			t.Errorf("%s: want incompatible=%t", mode, want)
		}
	}
}

func TestEveryDifferenceButADocIsReported(t *testing.T) {
	const enum = `{"type":"enum","name":"E","symbols":["X","Y"]`
	for _, c := range [][3]string{
		{`{"name":"a","type":"int","doc":"x"}`, `{"name":"a","doc":"y","type":{"type":"int"},"default":1,"aliases":["b"]}`, ""},
		{`{"name":"a","type":"string","default":"GBP"}`, `{"name":"a","type":"string","default":"USD"}`, "MEANING_CHANGED"},
		{`{"name":"a","type":"string","default":null}`, `{"name":"a","type":"string","default":"default"}`, "MEANING_CHANGED"},
		{`{"name":"a-b","type":"int"}`, `{"name":"a-b","type":"long"}`, "TYPE_WIDENED"},
		{typed(`{"type":"bytes","logicalType":"decimal","precision":9}`), typed(`{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}`), "LOGICAL_TYPE_CHANGED"},
		{`{"name":"a","type":"string","default":""}`, typed(`"string"`), "PROMISE_CHANGED"},
		{`{"name":"a","type":"int","aliases":["b"]}`, typed(`"int"`), "PROMISE_CHANGED"},
		{typed(`"int"`), `{"name":"a","type":"int","order":"descending"}`, "MEANING_UNKNOWN"},
		{typed(`{"type":"long","connect.name":"Timestamp"}`), typed(`{"type":"long","connect.name":"MicroTimestamp"}`), "MEANING_UNKNOWN"},
		{typed(enum + `,"default":"X"}`), typed(enum + `,"default":"Y"}`), "MEANING_UNKNOWN"},
		{typed(enum + `}`), typed(enum + `,"default":"Y"}`), ""},
		{typed(enum + `}`), typed(enum + `,"namespace":"other"}`), "MEANING_UNKNOWN"},
		{typed(`"int"`), typed(`"double"`), "TYPE_WIDENED"},
		{typed(`"int"`), typed(`"float"`), "TYPE_NARROWED"},
		{typed(`["null","long"]`), typed(`["null","double"]`), "TYPE_NARROWED"},
		{typed(`"long"`), typed(`["string","float"]`), "TYPE_NARROWED"},
		{typed(`"long"`), typed(`["float","long"]`), "TYPE_WIDENED"},
		{typed(`"bytes"`), typed(`"string"`), "TYPE_NARROWED"},
		{typed(`{"type":"array","items":"long"}`), typed(`{"type":"array","items":"float"}`), "TYPE_NARROWED"},
		{typed(`{"type":"map","values":"int"}`), typed(`{"type":"map","values":"int","logicalType":"x"}`), "LOGICAL_TYPE_CHANGED"},
		{typed(`"int"`) + `,{"name":"b","type":"int"}`, `{"name":"b","type":"int"},` + typed(`"int"`), "COLUMNS_REORDERED"},
	} {
		set, err := compare([]change.File{record(c[0])}, record(c[1]), "FORWARD")
		if err != nil {
			t.Fatal(err)
		}
		var codes []string
		for _, found := range set.Changes {
			if found.Code != avro.Incompatible {
				codes = append(codes, string(found.FindingCode()))
			}
		}
		if got := strings.Join(codes, " "); got != c[2] {
			t.Errorf("%s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestLineIsTheFields(t *testing.T) {
	const inner = `
		{"name":"b","doc":"holds a","type":{"type":"record","name":"B","fields":[
			{"name":"a","type":"int"}]}},
		`
	set, err := compare([]change.File{record(inner + typed(`"int"`))}, record(inner+typed(`"long"`)), "")
	if err != nil || len(set.Changes) != 1 || set.Changes[0].Line != 4 {
		t.Errorf("want one change, on line 4: %+v %v", set.Changes, err)
	}
}

func TestLogicalTypeIsOnlyAWarning(t *testing.T) {
	before, after := record(typed(`{"type":"long","logicalType":"timestamp-millis"}`)), record(typed(`{"type":"long","logicalType":"timestamp-micros"}`))
	if has(t, avro.Incompatible, "FULL", before, after) || !has(t, avro.LogicalTypeChanged, "FULL", before, after) {
		t.Error("want a changed logical type, and no incompatibility")
	}
}

// Each level uses the one below twice, so the innermost field is reached in 2^30 ways.
func TestAReusedTypeIsComparedOnce(t *testing.T) {
	nested := func(innermost string) change.File {
		schema := `{"type":"record","name":"L0","fields":[` + typed(innermost) + `]}`
		for i := range 30 {
			schema = fmt.Sprintf(`{"type":"record","name":"L%d","fields":[{"name":"a","type":%s},{"name":"b","type":"L%d"}]}`, i+1, schema, i)
		}
		return change.File{Name: "s.avsc", Content: schema}
	}
	set, err := compare([]change.File{nested(`"int"`)}, nested(`"string"`), "BACKWARD")
	if err != nil {
		t.Fatal(err)
	}
	faults := slices.DeleteFunc(set.Changes, func(c change.Change) bool { return c.Code != avro.Incompatible })
	if want := "b" + strings.Repeat(".a", 30); len(faults) != 31 || faults[30].Column != want {
		t.Errorf("got %d faults, ending in %+v", len(faults), faults[len(faults)-1])
	}
}

func TestLostSymbolNarrowsAnEnumWithADefault(t *testing.T) {
	const enum = `{"type":"enum","name":"E","default":"X","symbols":`
	set, err := compare([]change.File{record(typed(enum + `["X","Y"]}`))}, record(typed(enum+`["X"]}`)), "")
	if err != nil || len(set.Changes) != 1 || set.Changes[0].Code != change.TypeNarrowed {
		t.Errorf("got %+v, %v", set.Changes, err)
	}
}

// FuzzCompare requires that no schema has a field that another lacks, when the two are the same.
func FuzzCompare(f *testing.F) {
	f.Add(record(typed(`["null","R",{"type":"map","values":{"type":"enum","name":"n.E","symbols":["X"],"default":"X"}}]`)).Content,
		record(`{"name":"b","aliases":["a"],"default":0,"type":{"type":"array","items":{"type":"fixed","name":"F","size":4,"logicalType":"decimal"}}}`).Content)
	f.Add(`{"subject":"t-value","version":2,"schema":"\"int\""}`, `["long","string"]`)
	f.Fuzz(func(t *testing.T, before, after string) {
		base := []change.File{{Content: before}}
		if _, err := compare(base, change.File{Content: after}, "FULL"); err != nil {
			return
		}
		same, err := compare(base, base[0], "FULL")
		if err != nil || slices.ContainsFunc(same.Changes, func(c change.Change) bool { return c.Kind == change.ColumnAdded }) {
			t.Errorf("against itself: %+v, %v", same.Changes, err)
		}
	})
}

func compare(earlier []change.File, next change.File, mode string) (change.Result, error) {
	return avro.Format.Compare(context.Background(), earlier, []change.File{next}, change.Options{Compatibility: mode})
}
