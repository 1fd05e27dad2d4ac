package configfile

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/config/timearg"
	"github.com/downwind-data/downwind/internal/lists"
)

// decoder fills values from YAML's syntax tree. Unlike the library's, it reports every mistake,
// suggests keys, and remembers the line of each value.
type decoder struct {
	path  string
	kinds []SourceKind
	// lines is keyed by places, such as "sources[0].name".
	lines    map[string]int
	problems []problem
	// reveal is set when secrets are to be fetched, and secrets then collects them.
	reveal  bool
	secrets []source.Secret
}

type problem struct {
	line    int
	message string
}

func newDecoder(path string) *decoder { return &decoder{path: path, lines: map[string]int{}} }

// fail notes a mistake at a place, or, if that was left out, at the nearest one around it.
func (d *decoder) fail(place, format string, args ...any) {
	line := 1
	for around := place; around != ""; around = around[:max(0, strings.LastIndexAny(around, ".["))] {
		if known, ok := d.lines[around]; ok {
			line = known
			break
		}
	}
	d.problems = append(d.problems, problem{line, cmp.Or(place, "the file") + ": " + fmt.Sprintf(format, args...)})
}

func (d *decoder) check(place string, err error) {
	if err != nil {
		d.fail(place, "%v", err)
	}
}

func (d *decoder) err() error {
	const maxProblems = 50
	slices.SortFunc(d.problems, func(a, b problem) int { return cmp.Or(a.line-b.line, strings.Compare(a.message, b.message)) })
	located := func(p problem) error { return fmt.Errorf("%s:%d: %s", d.path, p.line, p.message) }
	return errors.Join(lists.Map(d.problems[:min(len(d.problems), maxProblems)], located)...)
}

// resolvePath takes a relative path from the file's folder.
func (d *decoder) resolvePath(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(d.path), path)
}

// resolved looks through an alias. It gives nil where there is no value.
func resolved(node *yaml.Node) *yaml.Node {
	if node == nil || node.ShortTag() == "!!null" {
		return nil
	}
	return cmp.Or(node.Alias, node)
}

func (d *decoder) into(node *yaml.Node, target any, place string) {
	d.value(node, reflect.ValueOf(target).Elem(), place)
}

func (d *decoder) value(node *yaml.Node, v reflect.Value, place string) {
	if node = resolved(node); node == nil {
		return
	}
	switch target := v.Addr().Interface().(type) {
	case *source.Secret:
		*target = d.secret(node, place)
		return
	case *Source:
		d.source(node, target, place)
		return
	case *time.Time:
		*target = d.instant(node, place)
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(node, v.Elem(), place)
	case reflect.Struct:
		d.fields(node, fieldsOf(v), place)
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, e := range d.entries(node, place) {
			item := reflect.New(v.Type().Elem()).Elem()
			d.value(e.value, item, e.place)
			v.SetMapIndex(reflect.ValueOf(e.key).Convert(v.Type().Key()), item)
		}
	case reflect.Slice:
		d.list(node, v, place)
	default:
		d.check(place, setScalar(node, v))
	}
}

// instant refuses an age, which would mean another time at each start.
func (d *decoder) instant(node *yaml.Node, place string) time.Time {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, node.Value); err == nil {
			return at
		}
	}
	d.fail(place, "must be a date or a time, such as 2026-09-01 or 2026-09-01T08:00:00Z")
	return time.Time{}
}

// list takes a single value as a list of one.
func (d *decoder) list(node *yaml.Node, v reflect.Value, place string) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	} else if v.Type().Elem().Kind() == reflect.Struct {
		d.fail(place, "must be a list: start each item with a dash")
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		itemPlace := fmt.Sprintf("%s[%d]", place, i)
		d.lines[itemPlace] = item.Line
		d.value(item, v.Index(i), itemPlace)
	}
}

func setScalar(node *yaml.Node, v reflect.Value) error {
	text := node.Value
	if node.Kind != yaml.ScalarNode {
		return errors.New("must be a single value")
	}
	if target, ok := v.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return target.UnmarshalText([]byte(text))
	}
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := timearg.Duration(text)
		v.SetInt(int64(duration))
		return err
	case v.Kind() == reflect.Bool:
		if node.Tag != "!!bool" {
			return errors.New("must be true or false")
		}
		v.SetBool(strings.EqualFold(text, "true"))
	case v.CanInt():
		number, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil {
			return errors.New("must be a whole number")
		}
		v.SetInt(number)
	default:
		v.SetString(text)
	}
	return nil
}

type entry struct {
	key, place string
	value      *yaml.Node
}

// entries lists a mapping, with what it merges in with <<.
func (d *decoder) entries(node *yaml.Node, place string) []entry {
	if node == nil || node.Kind != yaml.MappingNode {
		d.fail(place, "must be a set of keys and values")
		return nil
	}
	var merged, own []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch {
		case key.Tag != "!!merge":
			e := entry{key.Value, strings.TrimPrefix(place+"."+key.Value, "."), value}
			own, lines[e.place] = append(own, e), key.Line
		case value.Kind == yaml.SequenceNode:
			for _, other := range value.Content {
				merged = append(merged, d.entries(resolved(other), place)...)
			}
		default:
			merged = d.entries(resolved(value), place)
		}
	}
	maps.Copy(d.lines, lines)
	return lists.AddNewFunc(own, merged, func(a, b entry) bool { return a.key == b.key })
}

func fieldsOf(v reflect.Value) map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for field, value := range v.Fields() {
		name, option, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if option == "inline" {
			maps.Copy(fields, fieldsOf(value))
		} else if field.IsExported() && name != "-" {
			fields[cmp.Or(name, strings.ToLower(field.Name))] = value
		}
	}
	return fields
}

func (d *decoder) fields(node *yaml.Node, fields map[string]reflect.Value, place string) {
	for _, e := range d.entries(node, place) {
		if field, ok := fields[e.key]; ok {
			d.value(e.value, field, e.place)
		} else {
			d.fail(e.place, "unknown key; %s", suggest(e.key, slices.Sorted(maps.Keys(fields))))
		}
	}
}

// suggest names the choice that was probably meant, or else all of them.
func suggest(written string, choices []string) string {
	lower := strings.ToLower(written)
	best, least := "", 2+len(written)/4
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(lower, choice)
		if len(lower) > 3 && strings.Contains(choice, lower) {
			distance = min(distance, 2)
		}
		if distance < least {
			best, least = choice, distance
		}
	}
	if best != "" {
		return fmt.Sprintf("did you mean %q?", best)
	}
	return "the choices are " + strings.Join(choices, ", ")
}
