package tables

import "github.com/downwind-data/downwind/internal/derive/keyed"

// Family is the tables whose names differ at most by case, which is nearly always one. What is said of one may be meant
// of another, so they are worked out together.
type Family struct {
	Tables []*Table
	// Alias is set instead where the name is another name of some dataset.
	Alias ID
}

func (f Family) get(id ID) *Table {
	for _, t := range f.Tables {
		if t.ID == id {
			return t
		}
	}
	return nil
}

// Layer is all the tables, as one stage leaves them.
type Layer struct {
	Families keyed.Results[Family]

	names *Names
	// base is the one below, and listReaders has the work that looked at each of the lists in Names.
	base        *Layer
	listReaders keyed.Readers
}

func (y *Layer) Tables(l *keyed.Lookups) *Tables {
	return &Tables{Names: y.names, Lookups: l, layer: y}
}

// Early gives the layer to a stage that runs before the one that fills it. It has no tables until then.
func (y *Layer) Early(base *Layer) *Layer {
	y.names = base.names
	return y
}

// Update lays the layer on another, and works out the families that have changed there, and some more.
func (y *Layer) Update(base *Layer, work func(keyed.Key, *Editor), more ...[]keyed.Key) {
	changed := base.Families.Keys()
	if base != y.base {
		changed = append(base.Families.AllKeys(), y.Families.AllKeys()...)
	}
	y.names, y.base = base.names, base
	y.Families.Update(func(key keyed.Key, l *keyed.Lookups) Family {
		// The family's own lookup needs no note, since it is among those that changed.
		editor := base.Tables(l).Edit()
		editor.Put(key, base.Families.Get(nil, key))
		work(key, editor)
		return editor.kept(key)
	}, append(more, changed)...)
	y.list()
}

func (y *Layer) list() {
	for _, c := range y.Families.Changes() {
		for _, f := range [2]Family{c.Old, c.New} {
			if f.Tables == nil {
				continue
			}
			for _, list := range y.names.list(f.Tables[0]) {
				y.listReaders.Mark(list)
			}
		}
	}
	y.names.lists.Commit()
}

// Edits are the families that one piece of work has changed.
type Edits []edit

type edit struct {
	key    keyed.Key
	family Family
}

// Edited is a Layer in which each family is changed by at most one result.
type Edited struct {
	Layer
	edits keyed.Results[Family]
}

// Apply updates the layer with the edits of some results. Any other family is as it is below, or as otherwise leaves it.
func Apply[V any](y *Edited, base *Layer, changes []keyed.Change[V], editsOf func(V) Edits, otherwise func(keyed.Key, *Editor)) {
	y.edits.Set(keyed.Split(nil, changes, func(value V, give func(keyed.Key, Family)) {
		for _, e := range editsOf(value) {
			give(e.key, e.family)
		}
	}))
	y.Update(base, func(key keyed.Key, editor *Editor) {
		if f := y.edits.Get(nil, key); f.Tables != nil {
			editor.Put(key, f)
		} else if otherwise != nil {
			otherwise(key, editor)
		}
	}, y.edits.Keys())
}
