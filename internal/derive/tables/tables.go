// Package tables gives one table for each dataset, however the sources spell it.
//
// In: the declarations, the warehouses' access rows and the configuration. Out: a Layer, with every dataset and column that
// those name outright. A later stage that learns more lays its own Layer on top, and leaves the ones below as they are.
package tables

import (
	"iter"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
)

// Tables is a Layer as one piece of work sees it. It notes each lookup, so that the work is done again when the answer changes.
// A lookup of a name that it lacks gives a table that is not Known, and adds nothing.
type Tables struct {
	*Names
	Lookups *keyed.Lookups

	layer *Layer
	// edited has the families that an Editor has changed, and added those of them that the layer lacks.
	edited map[keyed.Key]Family
	added  []keyed.Key
}

// Family gives the tables that have a key.
func (ts *Tables) Family(key keyed.Key) Family {
	if f, edited := ts.edited[key]; edited {
		return f
	}
	return ts.layer.Families.Get(ts.Lookups, key)
}

func (ts *Tables) HasLogs(namespace string) bool {
	return ts.logged.Get(ts.Lookups, digest.Of(namespace))
}

// OnlyDatabase gives the database of a namespace in which the evidence shows only one.
func (ts *Tables) OnlyDatabase(namespace string) string {
	return ts.databases.Get(ts.Lookups, digest.Of(namespace))
}

// HasSchema reports whether a source or some DDL puts a table in a schema of that name.
func (ts *Tables) HasSchema(namespace, schema string) bool {
	for t := range ts.listed(schemaList(namespace, schema)) {
		if t.Known && (t.Defined || t.Declared) && t.Schema() == schema {
			return true
		}
	}
	return false
}

// All visits every table, by name.
func (ts *Tables) All() iter.Seq[*Table] { return ts.listed(everyTable) }

// Get takes any id but the zero one.
func (ts *Tables) Get(id ID) *Table {
	if t := ts.Family(id.Family()).get(id); t != nil {
		return t
	}
	name := id.identity()
	t := &Table{ID: id, Namespace: name.namespace, Platform: ts.Platform(name.namespace)}
	for part := range strings.SplitSeq(name.parts, "\x00") {
		t.Parts = append(t.Parts, newIdentifier(lineage.Part{Text: part[1:], Quoted: part[0] == '"'}, t.Platform.Tables, BySQL))
	}
	return t
}

// Holds reports whether any evidence has named a table.
func (ts *Tables) Holds(id ID) bool { return ts.Family(id.Family()).get(id) != nil }

func (ts *Tables) Named(name lineage.DatasetName) *Table {
	spelled := ts.spelling(name)
	// The table that this very spelling made stays its own, whatever SQL has shown of its case since.
	if f := ts.Family(spelled.family); f.get(spelled.id) != nil {
		return f.get(spelled.id)
	}
	return ts.find(spelled.name)
}

func (ts *Tables) Exact(namespace string, name []string) *Table {
	return ts.find(ts.exact(namespace, name))
}

// Reported gives the table that an access row names, or nil for one of the warehouse's own.
func (ts *Tables) Reported(warehouse, object string) *Table {
	if t := ts.Named(reportedName(warehouse, object)); !t.isSystem() {
		return t
	}
	return nil
}

func (t *Table) isSystem() bool { return t.IsSQL() && t.Platform.IsSystemName(t.Keys()) }

func (ts *Tables) find(n name) *Table {
	f := ts.Family(n.family)
	if !f.Alias.IsZero() {
		return ts.Get(f.Alias)
	}
	var fitting *Table
	for _, t := range f.Tables {
		if slices.EqualFunc(t.Parts, n.parts, func(a, b Identifier) bool { return a.Key == b.Key }) {
			return t
		}
		if fitting == nil && slices.EqualFunc(t.Parts, n.parts, Identifier.fits) {
			fitting = t
		}
	}
	if fitting == nil {
		return ts.newTable(n)
	}
	return fitting
}

// listed visits the tables of one of the lists that Names keeps.
func (ts *Tables) listed(list keyed.Key) iter.Seq[*Table] {
	ts.layer.listReaders.Note(ts.Lookups, list)
	return func(yield func(*Table) bool) {
		visit := func(f Family) bool { return !slices.ContainsFunc(f.Tables, func(t *Table) bool { return !yield(t) }) }
		for _, member := range ts.lists.Get(nil, list) {
			f := ts.layer.Families.Get(nil, member.family)
			if edited, is := ts.edited[member.family]; is && f.Tables != nil {
				f = edited
			}
			if !visit(f) {
				return
			}
		}
		for _, key := range ts.added {
			if f := ts.edited[key]; slices.Contains(listsOf(f.Tables[0]), list) && !visit(f) {
				return
			}
		}
	}
}

func (ts *Tables) known(list keyed.Key, keep func(*Table) bool) (known []*Table) {
	for t := range ts.listed(list) {
		if t.Known && (keep == nil || keep(t)) {
			known = append(known, t)
		}
	}
	return known
}

// NamedInAnyCase lists the known tables that differ from a name at most by case.
func (ts *Tables) NamedInAnyCase(name lineage.DatasetName) []*Table {
	n := ts.spelling(name)
	return ts.known(bareNameList(n.namespace, n.parts[len(n.parts)-1].Key), func(t *Table) bool {
		return slices.EqualFunc(t.Parts, n.parts, func(a, b Identifier) bool { return lineage.SameName(a.Key, b.Key) })
	})
}

func (ts *Tables) WithBareName(namespace, name string) []*Table {
	return ts.known(bareNameList(namespace, name), nil)
}

// WithLastWord lists the tables of any namespace, known or not, whose names end as one does.
func (ts *Tables) WithLastWord(name string) []*Table {
	return slices.Collect(ts.listed(lastWordList(name)))
}

// Within lists the known tables of a schema or database, or with no container, of a namespace.
func (ts *Tables) Within(namespace string, container []string) []*Table {
	return ts.known(containerList(namespace, container), func(t *Table) bool {
		return len(t.Parts) > len(container) && slices.EqualFunc(t.Parts[:len(container)], container, func(part Identifier, key string) bool { return part.Key == key })
	})
}

// AllNonProduction reports whether there are some tables, and none of them is in production.
func (ts *Tables) AllNonProduction(ids []ID) bool {
	return len(ids) > 0 && !slices.ContainsFunc(ids, func(id ID) bool { return !ts.Estate.IsNonProduction(ts.Get(id)) })
}
