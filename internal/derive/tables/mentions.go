package tables

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// Mention is what some SQL or lineage shows of a table, beyond what was known.
type Mention struct {
	// Table is what the name was taken to mean, and Name is how it was written, if that is exact.
	Table          ID
	Name           []string
	Known, Written bool
	Columns        []lineage.Part
	// Guesses stand in for the columns of a table that has no others.
	Guesses []lineage.Part
}

// Mentions collects them. Each of its methods takes a table as it is known, and adds nothing that this has already.
type Mentions []Mention

func (ms *Mentions) of(id ID, name []string) *Mention {
	// A second mention of a table costs only room, so a long script is not searched.
	const recent = 32
	for i := len(*ms) - 1; i >= max(0, len(*ms)-recent); i-- {
		if m := &(*ms)[i]; m.Table == id && (name == nil || slices.Equal(m.Name, name)) {
			return m
		}
	}
	*ms = append(*ms, Mention{Table: id, Name: name})
	return &(*ms)[len(*ms)-1]
}

// Name notes an exact mention of a table's name.
func (ms *Mentions) Name(known *Tables, t *Table, name []string) {
	if !known.Holds(t.ID) || !t.IsExact() {
		ms.of(t.ID, name)
	}
}

// Known notes that a table exists. Where its spelling is a guess, the name may turn out to be another's.
func (ms *Mentions) Known(t *Table) {
	if !t.Known || !t.IsExact() {
		ms.of(t.ID, nil).Known = true
	}
}

func (ms *Mentions) Written(t *Table) {
	if !t.Written {
		ms.of(t.ID, nil).Written = true
	}
}

func (ms *Mentions) Column(t *Table, name lineage.Part) {
	if t.learnsFrom(name) {
		m := ms.of(t.ID, nil)
		m.Columns = lists.AddNew(m.Columns, name)
	}
}

func (ms *Mentions) Guess(t *Table, name lineage.Part) {
	if len(t.Columns) == 0 {
		m := ms.of(t.ID, nil)
		m.Guesses = lists.AddNew(m.Guesses, name)
	}
}

// learnsFrom reports whether SQL's mention of a column tells something new.
func (t *Table) learnsFrom(name lineage.Part) bool {
	i, spelled := t.spelling(name, BySQL)
	return i < 0 || spelled != t.Columns[i].Identifier
}

// Hold reports whether each name still means the table that it was taken for. One may not, once another has shown how a
// name is spelled: orders and "Orders" both fit a declared Orders, which is then "Orders".
func (ms Mentions) Hold(known *Tables) bool {
	return !slices.ContainsFunc(ms, func(m Mention) bool { return m.Name != nil && known.Exact(m.namespace(), m.Name).ID != m.Table })
}

func (m *Mention) namespace() string { return m.Table.identity().namespace }

// Learned is a Layer that adds mentions to the one below.
type Learned struct {
	Layer
	// ByName puts the columns that it adds in order of name, and not as they were mentioned.
	ByName   bool
	mentions keyed.Index[placedMention]
}

type placedMention struct {
	*Mention
	by    keyed.Key
	place int
}

func (m placedMention) Compare(other placedMention) int {
	return cmp.Or(m.by.Compare(other.by), cmp.Compare(m.place, other.place))
}

// Learn updates the layer with the mentions of some results.
func Learn[V any](y *Learned, base *Layer, changes []keyed.Change[V], mentionsOf func(V) Mentions) {
	for _, c := range changes {
		before, now := mentionsOf(c.Old), mentionsOf(c.New)
		for i := range before {
			y.mentions.Remove(before[i].Table.Family(), placedMention{&before[i], c.Key, i})
		}
		for i := range now {
			y.mentions.Add(now[i].Table.Family(), placedMention{&now[i], c.Key, i})
		}
	}
	y.Update(base, func(key keyed.Key, editor *Editor) {
		editor.addMentions(y.mentions.Get(nil, key))
		if !y.ByName {
			return
		}
		for id, t := range editor.own {
			t.sortColumns(len(base.Tables(nil).Get(id).Columns))
		}
	}, y.mentions.Commit())
}

func (e *Editor) addMentions(mentions []placedMention) {
	// A spelling that differs from the guess goes first, since it can be of no other table.
	for _, m := range mentions {
		if m.Name != nil && e.Holds(m.Table) && !slices.Equal(m.Name, e.Get(m.Table).Keys()) {
			e.AddExact(m.namespace(), m.Name)
		}
	}
	for _, m := range mentions {
		t := e.Get(m.Table)
		if m.Name != nil {
			t = e.Get(e.AddExact(m.namespace(), m.Name))
		}
		if (m.Known && !t.Known) || (m.Written && !t.Written) || slices.ContainsFunc(m.Columns, t.learnsFrom) {
			t = e.Change(t.ID)
			t.Known, t.Written = t.Known || m.Known, t.Written || m.Written
			t.addNames(m.Columns)
		}
	}
	for _, m := range lists.Filter(mentions, func(m placedMention) bool { return m.Guesses != nil && len(e.Get(m.Table).Columns) == 0 }) {
		e.Change(m.Table).addNames(m.Guesses)
	}
}

func (t *Table) addNames(columns []lineage.Part) {
	for _, name := range columns {
		t.AddColumn(name, BySQL)
	}
}
