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
