package artifact

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// Text is a value that dbt writes as a string, a number or null.
type Text string

func (t *Text) UnmarshalJSON(data []byte) error {
	*t = Text(jsonstream.Text(data))
	return nil
}

// List is a value that dbt writes as one item or as an array of them.
type List[T any] []T

func (l *List[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if kind := d.PeekKind(); kind == '[' || kind == 'n' {
		return json.UnmarshalDecode(d, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.UnmarshalDecode(d, &(*l)[0])
}

// Ordered holds the values of an object in the order of the file. An array is taken as well.
type Ordered[T any] []T

func (o *Ordered[T]) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' {
		return json.UnmarshalDecode(d, (*[]T)(o))
	}
	_, err := d.ReadToken()
	for err == nil && d.PeekKind() != '}' {
		var value T
		err = cmp.Or(d.SkipValue(), json.UnmarshalDecode(d, &value))
		*o = append(*o, value)
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return err
}

// Free is JSON whose shape is up to the project, an adapter or a package.
type Free []byte

func (f *Free) UnmarshalJSON(data []byte) error {
	if data[0] != 'n' {
		*f = append(Free(nil), data...)
	}
	return nil
}

func (f Free) Get(path ...string) Free { return jsonstream.Get(f, path...) }

// Items gives the elements of an array, or else the value alone.
func (f Free) Items() []Free {
	if len(f) > 0 && f[0] != '[' {
		return []Free{f}
	}
	var items []Free
	for item := range jsonstream.Elements(f) {
		items = append(items, item)
	}
	return items
}

// Text gives a string, number or boolean, and nothing for any other value.
func (f Free) Text() string {
	if len(f) == 0 || f[0] == '{' || f[0] == '[' {
		return ""
	}
	return string(jsonstream.Text(f))
}

// Texts gives the text of each item. An object gives the text under the key.
func (f Free) Texts(key string) []string {
	var texts []string
	for _, item := range f.Items() {
		if bytes.HasPrefix(item, []byte("{")) {
			item = item.Get(key)
		}
		if text := item.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
