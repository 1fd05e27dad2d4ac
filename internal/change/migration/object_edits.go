package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/lexer"
	"github.com/downwind-data/downwind/internal/sql/parser"
)

// This file pairs the objects before and after, and tells whether they differ.

// objectEdit is an object before and after. One of the two may be nil.
type objectEdit struct {
	old, now *catalog.Object
	// table is the one that it is on, as that is at the end. It is nil if there is none, or that is gone.
	table *catalog.Table
	at    place
}

func (e objectEdit) object() *catalog.Object { return cmp.Or(e.now, e.old) }

// successor gives the table that stands for one from before: that of its name, or else the one that has its rows.
func (r *replay) successor(name catalog.Name) *catalog.Table {
	old := r.before.Table(name)
	if now := live(r.now, name); old == nil || now != nil && (now.Origin == old.Origin || !now.View || old.View) {
		return now
	}
	return lists.Find(r.now.LiveTables(), func(t *catalog.Table) bool { return t.Origin == old.Origin })
}

// objectEdits pairs each object that is gone with the new one that takes its place, if any.
func (r *replay) objectEdits() (objectEdits []objectEdit) {
	added := slices.DeleteFunc(r.now.Objects(), r.before.Has)
	successors := map[string]*catalog.Table{}
	for _, old := range slices.DeleteFunc(r.before.Objects(), r.now.Has) {
		e := objectEdit{old: old, at: r.places[old]}
		if key := strings.Join(old.Table, "\x00"); old.Table != nil {
			e.table = lists.Ensure(&successors, key, func() *catalog.Table { return r.successor(old.Table) })
		}
		beside := func(o *catalog.Object) bool {
			return o.Kind == old.Kind && (e.table != nil && slices.Equal(o.Table, e.table.Name) || old.Table == nil && o.Table == nil || o.Kind == catalog.Sequence)
		}
		for _, fits := range []func(*catalog.Object) bool{
			func(o *catalog.Object) bool {
				return o.Name == old.Name && o.Signature == old.Signature && (o.Name == "" && r.namesBefore(e.table, o.Column)[0] == old.Column ||
					o.Name != "" && (o.Table != nil || slices.Equal(o.FullName(), old.FullName())))
			},
			func(o *catalog.Object) bool { return o.Origin == old.Origin },
			func(o *catalog.Object) bool {
				return o.Table != nil && o.Kind != catalog.Sequence && r.same(objectEdit{old, o, e.table, e.at})
			},
		} {
			if i := slices.IndexFunc(added, func(o *catalog.Object) bool { return beside(o) && fits(o) }); i >= 0 && e.now == nil {
				e.now, e.at = added[i], r.places[added[i]]
				added = slices.Delete(added, i, i+1)
			}
		}
		objectEdits = append(objectEdits, e)
	}
	for _, o := range added {
		objectEdits = append(objectEdits, objectEdit{now: o, table: live(r.now, o.Table), at: r.places[o]})
	}
	return objectEdits
}

// namesBefore gives the name that each of some columns had before, or else the one that it has.
func (r *replay) namesBefore(t *catalog.Table, columns ...string) []string {
	if t == nil {
		return columns
	}
	return lists.Map(columns, func(column string) string { return cmp.Or(r.state(t).renamed[column], column) })
}

// same reports whether an object does the same before and after, whatever its name.
func (r *replay) same(e objectEdit) bool {
	old, now := e.old, e.now
	sameOptions := func() bool {
		return parser.ConstraintOptions(old.Definition, r.dialect).KeyOptions == parser.ConstraintOptions(now.Definition, r.dialect).KeyOptions
	}
	switch {
	case old == nil || now == nil:
		return false
	case old.Origin == now.Origin:
		return true
	case old.Kind.IsRoutine() || old.Kind == catalog.Sequence && old.Table == nil:
		before, after := r.stored(r.source(old)), r.stored(r.source(now))
		return before.SQL != "" && before.Digest == after.Digest && slices.Equal(r.routineWords(before.SQL), r.routineWords(after.SQL))
	case !slices.Equal(old.Key, r.namesBefore(e.table, now.Key...)) || old.Signature != now.Signature || old.Partial != now.Partial:
		return false
	case old.Kind == catalog.ForeignKey && old.Holds != nil && now.Holds != nil:
		target := r.successor(old.Holds[0].Table)
		return old.Events == now.Events && old.Deletes == now.Deletes && sameOptions() && target != nil && slices.Equal(target.Name, now.Holds[0].Table) &&
			slices.Equal(r.before.Held(old, old.Holds[0].Table), r.namesBefore(target, r.now.Held(now, target.Name)...))
	case old.Kind == catalog.Partition:
		return slices.Equal(old.Holds[0].Table, now.Holds[0].Table)
	case old.Kind.IsUnique() && !old.Partial && old.Kind != catalog.Exclusion:
		return sameOptions()
	}
	return sameSet(old.Uses, now.Uses) && slices.Equal(r.normalWords(old.Definition), r.normalWords(now.Definition))
}

// normalWords gives the words of a definition, without the parentheses around all of an expression that pg_dump adds.
func (r *replay) normalWords(definition string) []string {
	s := scan(definition, r.dialect).skip("check")
	for s.word(0) == "(" {
		inside, after := s.group()
		if len(inside.all) == 0 || len(after.skip("not", "valid").all) > 0 {
			break
		}
		s = inside
	}
	words := s.words()
	for i := len(words) - 2; i >= 0; i-- {
		if words[i] == "public" && words[i+1] == "." {
			words = slices.Delete(words, i, i+2)
		}
	}
	return words
}

// typeSpellings gives pg_dump's word for a type that has others.
var typeSpellings = map[string]string{"int": "integer", "int4": "integer", "int8": "bigint", "int2": "smallint", "bool": "boolean", "decimal": "numeric"}

// routineWords is normalWords for a routine, whose options pg_dump writes in an order of its own, before the body.
func (r *replay) routineWords(definition string) []string {
	s := scan(definition, r.dialect)
	as := s.index("as")
	if as < 0 || as+1 == len(s.all) || s.all[as+1].Kind != lexer.String {
		return r.normalWords(definition)
	}
	parameters, options := s.upTo(as).group()
	respelled := func(words []string) []string {
		for i, word := range words {
			words[i] = cmp.Or(typeSpellings[word], word)
		}
		return slices.DeleteFunc(words, func(word string) bool { return word == "volatile" })
	}
	return slices.Concat(respelled(parameters.words()), slices.Sorted(slices.Values(respelled(append(options.words(), s.from(as+2).words()...)))),
		scan(s.value(as+1), r.dialect).words())
}
