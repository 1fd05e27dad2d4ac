package jsonschema

import (
	"cmp"
	"context"
	"encoding/json" //nolint:depguard // The schemas' library gives its Number.
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	library "github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/nested"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lists"
)

type record struct {
	*nested.Field
	node  *node
	title string
}

// document is one file, as it was written.
type document struct {
	change.File
	root  any
	lines map[jsontext.Pointer]int
}

// loader gives the library the files of a review by their addresses, and opens nothing.
type loader struct {
	source    registry.Source
	documents map[string]document
}

func addressOf(f change.File) string {
	return (&url.URL{Scheme: "file", Path: path.Join("/", f.Name)}).String()
}

func (l loader) Load(address string) (any, error) {
	f, found := l.source.File, address == addressOf(l.source.File)
	for _, test := range []func(change.File) bool{
		func(f change.File) bool { return addressOf(f) == address },
		func(f change.File) bool {
			return f.Name == address || jsonstream.String([]byte(f.Content), "$id") == address
		},
		func(f change.File) bool { return strings.HasSuffix(address, path.Join("/", f.Name)) },
		// Under an $id, the address of a file beside this one is on that host.
		func(f change.File) bool {
			return !strings.HasPrefix(address, "file:") && path.Base(address) == path.Base(f.Name)
		},
	} {
		if !found {
			f, found = l.source.FindWhere(test)
		}
	}
	switch {
	case !found:
		return nil, errors.New("it is not among the files, and no address is ever fetched: give it too, or its folder")
	case len(f.Content) > registry.MaxBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", registry.MaxBytes>>20)
	}
	d := document{File: f}
	var err error
	if d.lines, err = fields.Lines(f.Content); err == nil {
		d.root, err = library.UnmarshalJSON(strings.NewReader(f.Content))
	}
	l.documents[address] = d
	return d.root, err
}

// written gives a schema's own keywords, of which the library keeps only those that it checks, and its place.
func (l loader) written(s *library.Schema) (keywords map[string]any, file string, line int) {
	address, fragment, _ := strings.Cut(s.Location, "#")
	pointer, _ := url.PathUnescape(fragment)
	d := l.documents[address]
	value := d.root
	for step := range jsontext.Pointer(pointer).Tokens() {
		switch within := value.(type) {
		case map[string]any:
			value = within[step]
		case []any:
			i, _ := strconv.Atoi(step)
			value = within[i]
		}
	}
	keywords, _ = value.(map[string]any)
	return keywords, d.Name, d.lines[jsontext.Pointer(pointer)]
}

// digest stands for all the files, for a keyword that is not compared and refers to some part of them.
func (l loader) digest() string {
	return change.Digest(lists.Distinct(lists.Map(slices.Collect(maps.Values(l.documents)), func(d document) string { return spell(d.root) }))...)
}

// unsupportedPattern is one that Go cannot run, such as a look-ahead. It is compared as text.
type unsupportedPattern string

func (p unsupportedPattern) String() string        { return string(p) }
func (unsupportedPattern) MatchString(string) bool { return false }

func parse(_ context.Context, source registry.Source) ([]registry.Record[record], error) {
	files, compiler := loader{source, map[string]document{}}, library.NewCompiler()
	compiler.DefaultDraft(library.Draft7)
	compiler.UseLoader(files)
	compiler.UseRegexpEngine(func(pattern string) (library.Regexp, error) {
		if compiled, err := regexp.Compile(pattern); err == nil {
			return compiled, nil
		}
		return unsupportedPattern(pattern), nil
	})
	compiled, err := compiler.Compile(addressOf(source.File))
	if err != nil {
		return nil, fmt.Errorf("not a JSON Schema: %s", strings.Join(strings.Fields(strings.ReplaceAll(err.Error(), "file:///", "")), " "))
	}
	b := &builder{files: files, nodes: map[string]*node{}, structs: map[string]*nested.Struct{}}
	r := record{node: b.node(compiled), title: compiled.Title}
	r.Field = b.field(r.node)
	if b.tooMany() {
		return nil, fmt.Errorf("it has more than %d parts, counting each combination of its anyOf and oneOf", maxNodes)
	}
	for _, n := range b.nodes {
		// Each branch is compared with each of the other schema's.
		if n.branches != nil && len(lists.Filter(n.leaves(), func(leaf *node) bool { return !leaf.listed })) > maxBranches {
			return nil, fmt.Errorf("one of its values can take more than %d forms, counting each combination of its anyOf and oneOf", maxBranches)
		}
	}
	name, _, _ := strings.Cut(path.Base(source.Name), ".")
	open := slices.ContainsFunc(r.node.leaves(), (*node).isOpen)
	return []registry.Record[record]{{Name: cmp.Or(r.title, name), FullName: cmp.Or(r.title, name), Schema: r, Columns: r.Columns(), Open: open}}, nil
}

func spell(value any) string {
	text, _ := json.Marshal(value) // It was JSON.
	return string(text)
}
