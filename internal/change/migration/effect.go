package migration

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// netEffect compares what each name stood for with what it stands for at the end.
func (r *replay) netEffect() change.Set {
	var set change.Set
	for i := 0; i < len(r.all); i++ {
		o := r.all[i]
		switch {
		case o.origin != nil:
			set.Add(r.effectOn(o))
		case o.SQL != "" && r.isLive(o):
			if known, _ := r.schema.Relation(o.Parts); known == nil {
				set.Definitions = append(set.Definitions, change.Definition{Dataset: o.Name, SQL: o.SQL})
			}
		}
	}
	for _, d := range r.doubts {
		if !slices.ContainsFunc(r.all, func(o *object) bool { return agree(o.Parts, d.name) }) {
			r.at = d.at
			r.report(change.UnknownName, "Its readers cannot be found: %v", d.err)
		}
	}
	set.Problems = r.problems
	return set
}

// effectOn gives the changes to the relation that an object began as.
func (r *replay) effectOn(o *object) change.Set {
	var set change.Set
	before := o.origin
	now, _ := r.find(before.Parts)
	switch {
	case now == nil && !r.isLive(o):
		set.Changes = []change.Change{{Kind: change.DatasetRemoved}}
		set.Definitions = []change.Definition{{Dataset: before.Name, Removed: true}}
	case now == nil:
		set.Changes = append([]change.Change{{Kind: change.DatasetRenamed, To: o.Name}}, r.altered(o)...)
	case now == o:
		set.Changes = r.altered(o)
	default:
		set.Changes = r.replaced(o, now)
		if now.SQL != "" && !r.standsFor(now, o) {
			set.Definitions = []change.Definition{{Dataset: before.Name, SQL: now.SQL}}
		}
	}
	if now != nil && now.unfilled {
		set.Changes = append(set.Changes, change.Change{Kind: change.DataRestated, To: "it is left with no data, and cannot be read until it is refreshed"})
	}
	last := cmp.Or(now, o)
	for i := range set.Changes {
		c := &set.Changes[i]
		at := cmp.Or(last.places[c.Column], o.places[c.Column], last.places[""], o.places[""], r.at)
		if c.Dataset = before.Name; c.File == "" {
			c.File, c.Line = at.file, at.line
		}
	}
	return set
}

// altered gives the changes to a table that kept its data.
func (r *replay) altered(o *object) []change.Change {
	renamed := map[string]string{}
	for now, first := range o.was {
		if now != first {
			renamed[first] = now
		}
	}
	changes := change.Comparison{Before: o.origin.Table, After: o.Table, Renamed: renamed, Dialect: r.dialect.Name, Ordered: o.Complete, Written: true}.Changes()
	for _, c := range o.origin.Columns {
		if o.Index(c.Name) >= 0 && o.Columns[o.Index(c.Name)].Name == c.Name && o.was[c.Name] != c.Name {
			changes = append(changes, change.Change{Kind: change.DataRestated, Column: c.Name, To: "another column takes its name"})
		}
	}
	return append(changes, o.events...)
}

// standsFor reports whether a view takes over the name of a table that lives on under another, and reads it.
func (r *replay) standsFor(view, table *object) bool {
	if !view.View || !r.isLive(table) {
		return false
	}
	reads := false
	meaning.Outputs(meaning.Query{SQL: view.SQL, Dialect: r.dialect, Tables: func(written []string) meaning.Table {
		reads = reads || agree(written, table.Parts)
		return meaning.Table{}
	}})
	return reads
}

// replaced gives the changes that readers see when another relation takes a name.
func (r *replay) replaced(o, now *object) []change.Change {
	before := *o.origin
	var events []change.Change
	if r.standsFor(now, o) {
		// The old table is what this query gives, so the view is compared with that. Its keys still hold behind the view.
		var items []string
		for _, c := range before.Columns {
			if i := slices.IndexFunc(o.Columns, func(kept lineage.Column) bool { return o.was[kept.Name] == c.Name }); i >= 0 {
				items = append(items, r.quote(o.Columns[i].Name)+" as "+r.quote(c.Name))
			}
		}
		if !before.Complete {
			items = []string{"*"}
		}
		before.SQL, before.Keys = "select "+strings.Join(items, ", ")+" from "+r.quote(o.Parts...), nil
		events = slices.DeleteFunc(r.altered(o), func(c change.Change) bool {
			return c.Kind == change.ColumnAdded || c.Kind == change.ColumnRemoved || c.Kind == change.ColumnRenamed
		})
	} else if now.SQL == "" || before.SQL == "" && !before.View {
		events = []change.Change{{Kind: change.DataRestated, To: "another table takes its name"}}
	}
	return append(compare(r, r, &before, &now.Relation), events...)
}

func (r *replay) quote(parts ...string) string {
	if r.dialect.DoubleQuotedStrings {
		return "`" + strings.Join(parts, "`.`") + "`"
	}
	return lineage.Exact(parts...)
}

func (r *replay) query(sql string) meaning.Query {
	return meaning.Query{SQL: sql, Dialect: r.dialect, Tables: func(written []string) meaning.Table {
		o, _ := r.find(written)
		if o == nil {
			return meaning.Table{}
		}
		return meaning.Table{ID: o.Name, Columns: o.Names(), Complete: o.Complete}
	}}
}

// compare gives the differences between two relations of one name, each among its own others.
func compare(base, head *replay, before, after *Relation) []change.Change {
	c := change.Comparison{Before: before.Table, After: after.Table, Renamed: map[string]string{}, Dialect: head.dialect.Name,
		Ordered: before.Complete && after.Complete, Written: !after.View}
	var changes []change.Change
	switch {
	case before.SQL == after.SQL:
	case before.SQL != "" && after.SQL != "":
		difference := meaning.Compare(base.query(before.SQL), head.query(after.SQL))
		for _, rename := range difference.Renamed {
			c.Renamed[rename.Before] = rename.After
		}
		changes = change.OfMeaning(difference)
	case before.View || base != head:
		changes = change.OfMeaning(meaning.Difference{Unknown: "its query is not known both before and after"})
	}
	if !after.Complete {
		// A column that is not listed may still be there.
		c.After.Columns = slices.Clone(c.After.Columns)
		for _, old := range before.Columns {
			if after.Index(old.Name) < 0 && c.Renamed[old.Name] == "" {
				c.After.Columns = append(c.After.Columns, old)
			}
		}
	}
	return append(c.Changes(), changes...)
}
