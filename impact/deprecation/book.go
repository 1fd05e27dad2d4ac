package deprecation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/config"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// Book is all the deprecations of one snapshot. It is safe for concurrent use.
type Book struct {
	// All is in order of removal date.
	All []*Deprecation

	graph   *impact.Graph
	policy  config.Deprecation
	now     impact.Instant
	byPlace map[bookKey]*Deprecation
}

// bookKey is a place, or the name of one that the evidence no longer has.
type bookKey struct {
	place           impact.Place
	namespace, name string
}

func (b *Book) keyOf(ref impact.Ref) bookKey {
	if place := b.graph.Resolve(ref); place.Dataset != nil {
		return bookKey{place: place}
	}
	return bookKey{namespace: ref.Namespace, name: ref.FullName()}
}

// Open reads what dbt and people have declared. What a person recorded takes the place of dbt's.
func Open(g *impact.Graph, now impact.Instant) (*Book, error) {
	b := &Book{graph: g, policy: g.DeprecationPolicy, now: now, byPlace: map[bookKey]*Deprecation{}}
	b.readDbt()
	for _, entry := range g.Journal {
		if err := b.apply(entry); err != nil {
			return nil, fmt.Errorf("the journal's %s entry on %s cannot be read: %w", entry.Kind, entry.Subject, err)
		}
	}
	for _, d := range b.byPlace {
		slices.SortStableFunc(d.Extensions, func(x, y Decision) int { return x.DecidedAt.Compare(y.DecidedAt) })
		b.All = append(b.All, d)
	}
	slices.SortFunc(b.All, func(x, y *Deprecation) int {
		return cmp.Or(cmp.Compare(x.RemovalDate(impact.Forever), y.RemovalDate(impact.Forever)),
			strings.Compare(x.Name(), y.Name()), strings.Compare(x.Target.Namespace, y.Target.Namespace))
	})
	return b, nil
}

func (b *Book) apply(entry lineage.Entry) error {
	switch entry.Kind {
	case kindDeprecation:
		var terms Terms
		err := json.Unmarshal(entry.Body, &terms)
		b.declare(terms, entry.Author)
		return err
	case kindException:
		exception := Exception{Author: entry.Author}
		err := json.Unmarshal(entry.Body, &exception)
		if d := b.Named(exception.Target); d != nil {
			d.Exceptions = append(d.Exceptions, exception)
		}
		return err
	case kindExtension, kindOverride, kindCancellation:
		decision := Decision{Author: entry.Author}
		err := json.Unmarshal(entry.Body, &decision)
		b.decide(entry.Kind, decision)
		return err
	}
	return nil
}

// declare starts a deprecation or amends one. An amendment never moves a date that was announced.
func (b *Book) declare(terms Terms, author string) *Deprecation {
	key := b.keyOf(terms.Target)
	d := b.byPlace[key]
	switch {
	case d == nil:
		d = &Deprecation{Old: key.place, book: b}
		b.byPlace[key] = d
	case d.FromDbt:
		d.Extensions = slices.DeleteFunc(d.Extensions, func(e Decision) bool { return e.Author == dbtAuthor })
	default:
		terms.RemoveOn = d.RemoveOn
	}
	d.Terms, d.Author, d.New, d.FromDbt, d.Undated = terms, author, impact.Place{}, false, false
	if terms.Replacement != nil {
		d.New = b.graph.Resolve(*terms.Replacement)
	}
	return d
}

func (b *Book) decide(kind string, decision Decision) {
	key := b.keyOf(decision.Target)
	switch d := b.byPlace[key]; {
	case d == nil:
	case kind == kindExtension:
		d.Extensions, d.Undated = append(d.Extensions, decision), false
	case kind == kindOverride:
		d.Overrides = append(d.Overrides, decision)
	default:
		delete(b.byPlace, key)
	}
}

func (b *Book) Of(place impact.Place) *Deprecation { return b.byPlace[bookKey{place: place}] }

// Named gives the deprecation that a journal entry is about, or nil.
func (b *Book) Named(target impact.Ref) *Deprecation { return b.byPlace[b.keyOf(target)] }

// Covering gives a place's own deprecation, or else that of its dataset, or nil.
func (b *Book) Covering(place impact.Place) *Deprecation {
	return cmp.Or(b.Of(place), b.Of(impact.Place{Dataset: place.Dataset}))
}

// Find gives the deprecation of a name, or nil for a column or dataset that has none. The error is an *impact.NameError.
func (b *Book) Find(name, namespace string) (*Deprecation, error) {
	place, err := b.graph.Place(name, namespace)
	if d := b.Of(place); d != nil {
		return d, nil
	}
	// What a name meant when it was recorded stands, though it has since been dropped or another fits it too.
	named := lists.Filter(b.All, func(d *Deprecation) bool {
		return (err != nil || d.removedAt() != impact.Forever) && (namespace == "" || platform.NormalNamespace(namespace) == d.Target.Namespace) &&
			(lineage.SameName(name, d.Target.Spelled) || lineage.SameName(name, d.Target.FullName()))
	})
	if len(named) == 1 {
		return named[0], nil
	}
	return nil, err
}
