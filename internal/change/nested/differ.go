package nested

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

const (
	// A type that is used twice at each of many levels has more paths than could be listed.
	maxChanges = 1000
	maxDepth   = 100
)

type Differ struct {
	// Retyped judges two types, without looking inside them.
	Retyped func(old, now *Field) []change.Change
	// Ordered is set when a star gives the fields in their order.
	Ordered bool
	// RenameNotes go with each field that is renamed.
	RenameNotes []string

	// found has the changes in each pair of structs, by their paths from there. It is nil for one that is being compared.
	found map[[2]*Struct][]change.Change
	depth int
}

// Retyped words a change of type, unless the code is empty.
func Retyped(code change.Code, from, to string) []change.Change {
	if code == "" {
		return nil
	}
	return []change.Change{{Kind: change.TypeChanged, Code: code, From: from, To: to}}
}

// BySQL judges two of Spark's types by the values that they hold.
func BySQL(old, now *Field) []change.Change {
	code, _ := change.CompareTypes(old.Type, now.Type, platform.Lake)
	return Retyped(code, old.String(), now.String())
}

// Changes lists the differences between two schemas. They name no dataset.
func (d Differ) Changes(before, after *Field) []change.Change {
	d.found = map[[2]*Struct][]change.Change{}
	return under("", after, d.field(before, after))
}

// under gives changes their path, and the place of the nearest field around them that has one.
func under(name string, f *Field, changes []change.Change) []change.Change {
	return lists.Map(changes, func(c change.Change) change.Change {
		if c.Kind == change.ColumnRenamed && c.Column != "" {
			c.To = Join(name, c.To)
		}
		c.Column = Join(name, c.Column)
		if c.Line == 0 && f.Line > 0 {
			c.File, c.Line = f.File, f.Line
		}
		return c
	})
}

func (d *Differ) field(old, now *Field) []change.Change {
	changes := slices.Concat(d.Retyped(old, now), fields.NotCompared("", fields.Compare(old.Other, now.Other)))
	switch {
	case old.Required && !now.Required:
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: change.NullsAllowed})
	case now.Required && !old.Required:
		changes = append(changes, change.Change{Kind: change.TypeChanged, Code: change.NullsForbidden})
	}
	if old.Default != now.Default && old.Default != "" {
		changes = append(changes, change.Change{Kind: change.MeaningChanged, From: "default " + old.Default, To: "default " + cmp.Or(now.Default, "null")})
	}
	if old.Inner == nil || now.Inner == nil || old.Type != now.Type {
		return changes
	}
	pair := [2]*Struct{old.Inner, now.Inner}
	if _, compared := d.found[pair]; !compared {
		d.found[pair] = nil
		d.depth++
		d.found[pair] = d.inside(old.Inner, now.Inner)
		d.depth--
	}
	return append(changes, d.found[pair]...)
}

func (d *Differ) inside(before, after *Struct) (changes []change.Change) {
	if d.depth > maxDepth {
		return []change.Change{change.NotCompared(fmt.Sprintf("what lies more than %d levels deep", maxDepth))}
	}
	byKey, byName := map[string]int{}, map[string]*Field{}
	for i, f := range after.Fields {
		byKey[f.Key], byName[f.Name] = i, f
	}
	taken := map[*Field]bool{}
	var order []int
	for _, old := range before.Fields {
		// What was found while a type was still being compared holds only below that use of it.
		if d.depth == 1 {
			d.found = map[[2]*Struct][]change.Change{{before, after}: nil}
		}
		i, kept := byKey[old.Key]
		now, found := byName[old.Name], []change.Change{{Kind: change.ColumnRemoved}}
		switch {
		case old.Name == "" && !kept:
			now, found = nil, []change.Change{change.NotCompared("it no longer holds " + old.String())}
		// SQL goes by the name, whatever has become of the old column.
		case old.Name != "" && now != nil && now.Key != old.Key:
			found = append([]change.Change{{Kind: change.MeaningChanged, Code: change.ColumnReplaced, Digest: old.Key + " " + now.Key}}, d.Retyped(old, now)...)
		case kept:
			now, order = after.Fields[i], append(order, i)
			found = d.field(old, now)
			if now.Name != old.Name {
				renamed := change.Change{Kind: change.ColumnRenamed, Column: old.Name, To: now.Name, Notes: d.RenameNotes}
				changes = append(changes, under("", now, []change.Change{renamed})...)
			}
		}
		taken[now], changes = true, append(changes, under(old.Name, cmp.Or(now, &Field{}), found)...)
	}
	for _, now := range after.Fields {
		if !taken[now] {
			changes = append(changes, under(now.Name, now, []change.Change{added(now)})...)
		}
	}
	if d.Ordered && !slices.IsSorted(order) {
		name := func(f *Field) string { return f.Name }
		changes = append(changes, change.Reordered(lists.Map(before.Fields, name), lists.Map(after.Fields, name)))
	}
	if d.depth > 1 && len(changes) > maxChanges {
		return append(changes[:maxChanges], change.NotCompared("more changes than can be listed"))
	}
	return changes
}

func added(f *Field) change.Change {
	switch {
	case f.Name == "":
		return change.NotCompared("it also holds " + f.String())
	case f.Required && f.Default == "":
		return change.Change{Kind: change.ColumnAdded, Code: change.RequiredColumnAdded, To: f.String()}
	}
	return change.Change{Kind: change.ColumnAdded, To: f.String()}
}
