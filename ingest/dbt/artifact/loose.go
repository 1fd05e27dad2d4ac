package artifact

import (
	"encoding/json"

	"github.com/downwind-data/downwind/ingest/jsonstream"
)

// Text is a value that dbt writes as a string, a number or null.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(data []byte) error {
	*t = Text(jsonstream.Text(data))
	return nil
}

// List is a value that dbt writes as one item or as an array of them.
type List[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (l *List[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make(List[T], 1)
	return json.Unmarshal(data, &(*l)[0])
}

// Ordered holds the values of an object in the order of the file. An array is taken as well.
type Ordered[T any] []T

// UnmarshalJSON implements json.Unmarshaler.
func (o *Ordered[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*[]T)(o))
	}
	for _, member := range jsonstream.Members(data) {
		var value T
		if err := json.Unmarshal(member, &value); err != nil {
			return err
		}
		*o = append(*o, value)
	}
	return nil
}

// Free is JSON whose shape is up to the project, an adapter or a package.
type Free []byte

// UnmarshalJSON implements json.Unmarshaler.
func (f *Free) UnmarshalJSON(data []byte) error {
	if data[0] != 'n' {
		*f = append(Free(nil), data...)
	}
	return nil
}

// Get follows a path of keys, and gives nil where there is nothing.
func (f Free) Get(path ...string) Free {
	if len(f) == 0 {
		return nil
	}
	return jsonstream.Get(f, path...)
}

// IsObject reports whether the value is a JSON object.
func (f Free) IsObject() bool { return len(f) > 0 && f[0] == '{' }

// Items gives the elements of an array, or else the value alone.
func (f Free) Items() []Free {
	if len(f) == 0 {
		return nil
	}
	if f[0] != '[' {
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
		if item.IsObject() {
			item = item.Get(key)
		}
		if text := item.Text(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}
