// Package schema works out the columns of each table.
//
// In: the declarations, the logged DDL and the tables. Out: the next layer of tables, with each one's columns as the newest DDL
// leaves them, and the declared Definitions.
//
// A definition such as `CREATE VIEW v AS SELECT * FROM t` is read against the schemas that are known, and itself gives one.
// So the stage goes round until no table changes. Each round keeps its results, and so costs only what has changed in it.
package schema

import (
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

// mostRepeats is how many rounds may change the same tables. Along a chain of stars, each round changes others. The same ones go on
// changing only if they are made from themselves, and then no list of their columns is taken for the whole.
const mostRepeats = 4

type Stage struct {
	Tables tables.Layer
	// Definitions is keyed by each one's Key.
	Definitions keyed.Results[*Definition]

	rounds []*round
	// last is the first round that changed nothing, or that repeated others.
	last          *round
	stillChanging map[keyed.Key]bool
	// definers holds the contents and the units that can change a schema.
	definers  keyed.Results[bool]
	byContent keyed.Results[[]*Definition]
}

type Input struct {
	Declarations *evidence.Declarations
	Units        *bind.Units
	Tables       *tables.Layer
}

type round struct {
	// before is nil in the first round, which has only what is stated outright, so that SQL is not analysed against nothing.
	before  *round
	defined keyed.Results[defined]
	named   tables.Learned
	linked  keyed.Results[[]*keyed.Linked[Source]]
	sources keyed.Results[*keyed.Linked[Source]]
	groups  keyed.Groups[Source]
	applied keyed.Results[tables.Edits]
	tables  tables.Edited
	// changed holds the families whose schemas it changes, and sum stands for them all.
	changed map[keyed.Key]bool
	sum     keyed.Key
}

func (s *Stage) Update(in Input) {
	contents := &in.Declarations.Contents
	s.definers.Update(func(key keyed.Key, _ *keyed.Lookups) bool {
		c := contents.Get(nil, key)
		return in.Units.Defines(key) || (c != nil && (c.Script != nil || c.Datasets != nil || (c.Consumer != nil && c.Consumer.Queries != nil)))
	}, contents.Keys(), in.Units.CameOrWent)
	changed := slices.Concat(s.definers.Keys(), contents.Keys())

	var before, last *round
	repeats := map[keyed.Key]int{}
	// A round that is not needed now is kept up to date all the same, for when it is again.
	for i := 0; i < len(s.rounds) || last == nil; i++ {
		if i == len(s.rounds) {
			s.rounds, changed = append(s.rounds, &round{before: before}), s.definers.AllKeys()
		}
		r := s.rounds[i]
		r.update(in, changed)
		repeats[r.sum]++
		if last == nil && before != nil && (len(r.changed) == 0 || repeats[r.sum] > mostRepeats) {
			last = r
		}
		before = r
	}
	s.finish(last)
}

func (s *Stage) finish(last *round) {
	stillChanging := slices.Concat(slices.Collect(maps.Keys(s.stillChanging)), slices.Collect(maps.Keys(last.changed)))
	s.stillChanging = maps.Clone(last.changed)
	s.Tables.Update(&last.tables.Layer, func(key keyed.Key, editor *tables.Editor) {
		if s.stillChanging[key] {
			forgetColumns(key, editor)
		}
	}, stillChanging)

	contents := last.defined.Keys()
	if last != s.last {
		s.last, contents = last, slices.Concat(last.defined.AllKeys(), s.byContent.AllKeys())
	}
	s.byContent.Update(func(key keyed.Key, _ *keyed.Lookups) []*Definition { return last.defined.Get(nil, key).definitions }, contents)
	s.Definitions.Set(keyed.Split(nil, s.byContent.Changes(), func(definitions []*Definition, give func(keyed.Key, *Definition)) {
		for _, d := range definitions {
			give(d.Key(), d)
		}
	}))
}

func (r *round) update(in Input, changed []keyed.Key) {
	base := in.Tables
	if r.before != nil {
		base = &r.before.tables.Layer
	}
	r.defined.Update(func(key keyed.Key, l *keyed.Lookups) defined { return r.define(key, in, base.Tables(l)) }, changed)
	tables.Learn(&r.named, base, r.defined.Changes(), func(d defined) tables.Mentions { return d.mentions })
	r.linked.Update(func(key keyed.Key, l *keyed.Lookups) []*keyed.Linked[Source] {
		return link(r.defined.Get(nil, key), r.named.Tables(l))
	}, r.defined.Keys())
	r.sources.Set(keyed.Split(nil, r.linked.Changes(), keyed.GiveLinked[Source]))
	r.applied.Update(func(key keyed.Key, l *keyed.Lookups) tables.Edits {
		group, editor := r.groups.Get(key), r.named.Tables(l).Edit()
		apply(group, in.Units, in.Declarations, editor)
		return editor.Edits(group.Keys)
	}, r.groups.Update(r.sources.Changes()))
	tables.Apply(&r.tables, &r.named.Layer, r.applied.Changes(), func(edits tables.Edits) tables.Edits { return edits }, forgetColumns)

	for _, key := range slices.Concat(base.Families.Keys(), r.tables.Families.Keys()) {
		if differs := !sameSchemas(base.Families.Get(nil, key), r.tables.Families.Get(nil, key)); differs != r.changed[key] {
			r.sum, r.changed = r.sum^key, lists.Put(r.changed, key, true)
			if !differs {
				delete(r.changed, key)
			}
		}
	}
}

func (r *round) define(key keyed.Key, in Input, known *tables.Tables) (found defined) {
	switch c := in.Declarations.Contents.Get(nil, key); {
	case c != nil && r.before == nil:
		return define(c, known, nil)
	case r.before == nil:
		return found
	case c != nil:
		found = define(c, known, in.Units.Analyses)
	case in.Units.Defines(key):
		bound := in.Units.Bind(key, known)
		found = defined{logged: bound.Statement, mentions: bound.Mentions}
	}
	// Most definitions are the same as in the round before, or as they were. Shared, they are held once and compared at a glance.
	earlier := r.before.defined.Get(nil, key)
	if r.before.before == nil && r.defined.Get(nil, key).definitions != nil {
		earlier = r.defined.Get(nil, key)
	}
	for i := range min(len(found.definitions), len(earlier.definitions)) {
		found.definitions[i] = keyed.Shared(found.definitions[i], earlier.definitions[i])
	}
	found.logged = keyed.Shared(found.logged, earlier.logged)
	return found
}

// link leaves to the next round whatever took a name for the wrong table.
func link(d defined, known *tables.Tables) (linked []*keyed.Linked[Source]) {
	add := func(id keyed.Key, s Source) {
		families := s.Changed(known, Moves)
		for c := range s.Changes {
			// A partition has its parent's columns.
			for _, o := range c.Objects {
				if o.Kind == catalog.Partition {
					families = append(families, known.Exact(c.Namespace, o.Holds[0].Table).ID.Family())
				}
			}
		}
		if families != nil {
			linked = append(linked, keyed.Link(id, s, families))
		}
	}
	if !d.mentions.Hold(known) {
		return nil
	}
	for _, each := range d.definitions {
		add(each.Key(), Source{Definition: each})
	}
	if d.logged != nil {
		add(d.logged.ID, Source{Logged: bind.Logged{Statement: d.logged}})
	}
	return linked
}

func sameSchemas(a, b tables.Family) bool {
	isKnown := func(t *tables.Table) bool { return t.Known }
	return slices.Equal(a.Tables, b.Tables) || slices.EqualFunc(lists.Filter(a.Tables, isKnown), lists.Filter(b.Tables, isKnown), func(x, y *tables.Table) bool {
		return bind.DigestOf(x.Described(x.Keys())) == bind.DigestOf(y.Described(y.Keys()))
	})
}
