package tables

import (
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Editor changes tables for one piece of work, and leaves their layer as it is. Its Tables shows the changes so far.
// A table that was looked up before a change to it does not show that change.
type Editor struct {
	*Tables
	// own holds the tables that have been copied, and so may be changed.
	own map[ID]*Table
}

// Edit starts from the layer, without the changes of any other editor.
func (ts *Tables) Edit() *Editor { return &Editor{Tables: ts.layer.Tables(ts.Lookups)} }

// Edits gives some families as they are now, or with nil all that have been changed.
func (e *Editor) Edits(keys []keyed.Key) (edits Edits) {
	if keys == nil {
		keys = slices.Sorted(maps.Keys(e.edited))
	}
	for _, key := range keys {
		edits = append(edits, edit{key, keyed.Shared(e.kept(key), e.layer.Families.Get(nil, key))})
	}
	return edits
}

// kept gives a family as it is to be kept, with no room for more columns.
func (e *Editor) kept(key keyed.Key) Family {
	f := e.Family(key)
	for _, t := range f.Tables {
		if e.own[t.ID] != nil {
			t.Columns = lists.Trimmed(t.Columns)
		}
	}
	return f
}

func (e *Editor) Put(key keyed.Key, f Family) { e.edited = lists.Put(e.edited, key, f) }

// Change gives a table to write to, and adds it if it is new.
func (e *Editor) Change(id ID) *Table {
	if e.own[id] == nil {
		e.put(e.Get(id).clone())
	}
	return e.own[id]
}

func (e *Editor) put(t *Table) {
	key := t.ID.Family()
	f := e.Family(key)
	if f.Tables == nil {
		e.added = append(e.added, key)
	}
	if i := slices.Index(f.Tables, f.get(t.ID)); i >= 0 {
		f.Tables = slices.Replace(slices.Clone(f.Tables), i, i+1, t)
	} else {
		t.Hidden, f.Tables = e.Estate.namedAsScratch(t), append(slices.Clip(f.Tables), t)
	}
	e.own = lists.Put(e.own, t.ID, t)
	e.Put(key, f)
}

func (e *Editor) add(n name, by Authority) ID {
	if alias := e.Family(n.family).Alias; !alias.IsZero() {
		return alias
	}
	t := e.find(n)
	if !e.Holds(t.ID) {
		e.put(t.clone())
	}
	for i, part := range t.Parts {
		said := n.parts[i]
		said.authority = by
		if merged := part.merged(said); merged != part {
			e.Change(t.ID).Parts[i] = merged
		}
	}
	return t.ID
}

func (e *Editor) AddNamed(name lineage.DatasetName, by Authority) ID {
	return e.add(e.spelling(name).name, by)
}

func (e *Editor) AddExact(namespace string, name []string) ID {
	return e.add(e.exact(namespace, name), BySQL)
}
