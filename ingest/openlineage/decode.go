package openlineage

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	fastjson "github.com/goccy/go-json"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// decodeEvent takes any bytes. The standard library has the last word on those that are not plainly sound.
func decodeEvent(text []byte, into *event) error {
	if checked, err := jsonstream.Check(text); err != nil || !bytes.Equal(checked, bytes.Trim(text, " \t\r\n")) {
		return json.Unmarshal(text, into)
	}
	return decode(text, into)
}

// decode takes valid JSON, and gives what the standard library would, several times as fast.
func decode[T any](text []byte, into *T) error {
	if utf8.Valid(text) && fastjson.Unmarshal(text, into) == nil {
		return nil
	}
	var zero T
	*into = zero
	return json.Unmarshal(text, into)
}
