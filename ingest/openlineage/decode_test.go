package openlineage

import (
	"encoding/json"
	"reflect"
	"testing"
)

func agree[T any](t *testing.T, text []byte, fast func([]byte, *T) error) {
	t.Helper()
	var got, want T
	gotErr, wantErr := fast(text, &got), json.Unmarshal(text, &want)
	if (gotErr == nil) != (wantErr == nil) || wantErr == nil && !reflect.DeepEqual(got, want) {
		t.Errorf("%s\ngives %+v, %v\n want %+v, %v", text, got, gotErr, want, wantErr)
	}
}

// The standard library judges the fast decoder.
func FuzzDecode(f *testing.F) {
	for _, seed := range []string{
		`{"eventTime":"2026-01-01T00:00:00Z","producer":{"a":[1.5]},"run":{"runId":"r","facets":[]},"job":{"namespace":"n","name":"\u00e9\ud83d","facets":{"a":{}}}}`,
		`{"inputs":[null,{"NAME":"a","facets":null},{"name":"b","facets":{"x":null}}],"outputs":null,"dataset":{"Namespace":"é"}}`,
		`{"fields":{"a":{"inputFields":[{"namespace":"n","name":"t","field":"f","transformations":[{"type":"DIRECT","subtype":null}]},{}]},"b":null},"dataset":[]}`,
		`{"fields":[{"name":"a","type":"int","ordinal_position":1},{"n\u0061me":"b","ordinal_position":2.5}]}`,
		`{"job":{"n\u0061":"a","name\u0000":"b","nam\/":"c","\u006eames":"d"}}`, `{"job":{"nameſpace":"a"}}`, `{"job":{"nameSpace":"a","nAmE":"b"}}`,
		`{"job":{"name":"\ud83d\ude00\ude00\ud83d\u0041\ud83dx\u0000\"\\"}}`, `{"job":{"name":"a","name":null},"job":{"namespace":"b"}}`,
		`{"inputs":[{"name":"a"}],"inputs":[{"namespace":"b"},{}]}`, `{"job":{"facets":{"a":1},"facets":null}}`, `{"producer":1e999}`,
		`{"fields":[{"ordinal_position":9223372036854775808}]}`, `{"fields":[{"ordinal_position":1e2}]}`, `{"fields":[{"ordinal_position":-0}]}`,
		`{"fields":{"a":{"inputFields":[{}]},"a":{},"\u00e9\n":{}}}`, `{"x\\":"\\","y":["\\",{"\"":"}"}],"job":{"facets":{"\\":"\\"},"name":"a"}}`,
		`{"job":{"name":7}}`, `{"eventTime":NaN}`, "{\"eventType\":\"\xff\"}", `{"job":{}} x`, "\u00a0{}", `[]`, `null`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		agree(t, text, decodeEvent)
		if json.Valid(text) {
			agree(t, text, decode[columnLineageFacet])
			agree(t, text, decode[struct{ Fields []schemaField }])
		}
	})
}
