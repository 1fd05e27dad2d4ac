package configfile

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lists"
)

type Source struct {
	Name string `yaml:"name"`
	// Warehouse is the namespace that its logs and catalog belong to.
	Warehouse string        `yaml:"warehouse"`
	Interval  time.Duration `yaml:"interval"`
	Kind      string        `yaml:"-"`

	// The settings are decoded anew for each use, which is when their secrets are fetched.
	settings *yaml.Node
	kind     SourceKind
	place    string
	path     string
	options  source.Options
}

type SourceKind struct {
	Name string
	// Interval is the default time between pulls.
	Interval       time.Duration
	NeedsWarehouse bool
	Settings       SettingsReader
}

type SettingsReader func(*decoder, *Source) func() (source.Live, error)

// SettingsFor adapts a source's constructor. The settings that paths points to are taken from the file's folder.
func SettingsFor[S any](create func(S, source.Options) (source.Live, error), paths func(*S) []*string) SettingsReader {
	return func(d *decoder, s *Source) func() (source.Live, error) {
		var settings S
		d.into(s.settings, &settings, s.place)
		if paths != nil {
			for _, path := range paths(&settings) {
				*path = d.resolvePath(*path)
			}
		}
		return func() (source.Live, error) { return create(settings, s.options) }
	}
}

func (d *decoder) source(node *yaml.Node, s *Source, place string) {
	fields := fieldsOf(reflect.ValueOf(s).Elem())
	kindNames := slices.Sorted(slices.Values(lists.Map(d.kinds, func(k SourceKind) string { return k.Name })))
	before := len(d.problems)
	for _, e := range d.entries(node, place) {
		field, isField := fields[e.key]
		kind := slices.IndexFunc(d.kinds, func(k SourceKind) bool { return k.Name == e.key })
		switch {
		case isField:
			d.value(e.value, field, e.place)
		case kind >= 0 && s.Kind != "":
			d.fail(e.place, "this source is already of the kind %s: start another with a dash", s.Kind)
		case kind >= 0:
			s.Kind, s.settings, s.place, s.path = e.key, e.value, e.place, d.path
			s.kind = d.kinds[kind]
			s.kind.Settings(d, s)
		default:
			d.fail(e.place, "unknown key; %s", suggest(e.key, append(slices.Sorted(maps.Keys(fields)), kindNames...)))
		}
	}
	if s.Kind == "" && len(d.problems) == before {
		d.fail(place, "needs one of the keys %s", strings.Join(kindNames, ", "))
	}
}

// Open fetches the source's secrets and makes it. No error, then or later, holds one of them.
func (s *Source) Open() (source.Live, error) {
	d := &decoder{path: s.path, lines: map[string]int{s.place: s.settings.Line}, reveal: true}
	create := s.kind.Settings(d, s)
	if err := d.err(); err != nil {
		return nil, err
	}
	live, err := create()
	if err != nil {
		d.fail(s.place, "%v", source.Scrub(err, d.secrets...))
		return nil, d.err()
	}
	return scrubbed{live, d.secrets}, nil
}

// scrubbed does not rely on every driver and server to keep a secret out of its messages.
type scrubbed struct {
	live    source.Live
	secrets []source.Secret
}

func (s scrubbed) Pull(ctx context.Context, position string, sink source.LiveSink) error {
	return source.Scrub(s.live.Pull(ctx, position, sink), s.secrets...)
}

func (s scrubbed) Check(ctx context.Context) []source.Check {
	checks := s.live.Check(ctx)
	for i, check := range checks {
		checks[i].Problem = source.Scrub(errors.New(check.Problem), s.secrets...).Error()
	}
	return checks
}
