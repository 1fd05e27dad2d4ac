package schema

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// orderAroundRenames settles a tie between a table's rename and changes to its columns. Those under its old name came first.
func orderAroundRenames(definitions []Definition) {
	type moment struct {
		table tables.ID
		at    impact.Instant
	}
	// A name that is both left and taken at one time settles nothing.
	left, taken, renamedTo := map[moment]bool{}, map[moment]bool{}, map[moment]bool{}
	for _, d := range definitions {
		for _, c := range d.Changes {
			if c.Kind == lineage.ChangeRename {
				left[moment{c.Table, d.At}], taken[moment{c.To, d.At}], renamedTo[moment{c.To, d.At}] = true, true, true
			} else if c.Kind.Creates() {
				taken[moment{c.Table, d.At}] = true
			}
		}
	}
	place := func(d Definition) int {
		if len(d.Changes) == 0 || len(d.Changes[0].Columns) == 0 || d.Changes[0].Kind.Creates() {
			return 0
		}
		switch m := (moment{d.Changes[0].Table, d.At}); {
		case left[m] && !taken[m]:
			return -1
		case renamedTo[m] && !left[m]:
			return 1
		}
		return 0
	}
	slices.SortStableFunc(definitions, func(a, b Definition) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(place(a), place(b))) })
}

// apply gives each table of a group the columns that it has after all the group's DDL. A logged statement
// is placed at its last run, which is enough to find today's schemas.
func apply(group keyed.Group[Source], units *bind.Units, declarations *evidence.Declarations, editor *tables.Editor) {
	var declared []*Definition
	var logged []Definition
	for _, s := range group.Values {
		if s.Definition != nil {
			declared = append(declared, s.Definition)
			continue
		}
		for _, a := range units.Activities(editor.Lookups, s.Logged.ID) {
			for _, step := range s.Logged.Steps {
				logged = append(logged, Definition{Step: step, At: a.LastRun()})
			}
		}
	}
	orderAroundRenames(logged)
	definitions := append(datedAtEnds(declared, declarations, editor.Lookups), logged...)
	sortDefinitions(definitions)
	for _, key := range group.Keys {
		forgetColumns(key, editor)
	}
	catalogs := NewCatalogs(editor)
	for _, d := range definitions {
		if !d.table.IsZero() && d.about == keyed.Key(d.table.Sum()) {
			editor.Change(d.table).Declared = true
		}
		for _, c := range d.Changes {
			// A dropped table keeps its columns, for the statements that ran before.
			if c.Kind == lineage.ChangeDrop || (c.Container != nil && !c.Kind.Moves()) {
				continue
			}
			for _, each := range EachTable(c, editor) {
				if !each.Table.IsZero() {
					noteDefined(each, editor)
					catalogs.Apply(each, 0)
				}
			}
		}
		if d.Stated != nil {
			describe(editor.Change(d.Subject), d.Stated)
			catalogs.Describe(d.Subject, d.Stated)
		}
	}
	for _, key := range group.Keys {
		for _, t := range editor.Family(key).Tables {
			if listed := catalogs.Of(t.Namespace).Table(t.Keys()); listed != nil {
				editor.Change(t.ID).SetColumns(listed)
				editor.Change(t.ID).Normalize()
			}
		}
	}
}

// forgetColumns takes back which columns an earlier round listed for a family's tables.
func forgetColumns(family keyed.Key, editor *tables.Editor) {
	for _, t := range editor.Family(family).Tables {
		if t.Complete || len(t.Order) > 0 || slices.ContainsFunc(t.Columns, func(c tables.Column) bool { return c.Dropped }) {
			editor.Change(t.ID).SetColumns(&catalog.Table{})
		}
	}
}

// noteDefined keeps what DDL shows of a name, whatever becomes of it later.
func noteDefined(c bind.Change, editor *tables.Editor) {
	t := editor.Change(c.Table)
	switch {
	case c.Kind.Creates():
		t.Known, t.Defined, t.View = true, true, c.View || (c.Conditional && t.View)
		t.AddColumns(c.Copied, tables.BySQL)
		if !c.To.IsZero() {
			learnColumns(t, editor.Get(c.To))
		}
	case c.To.IsZero():
	case c.Kind == lineage.ChangeRename:
		to := editor.Change(c.To)
		to.Known, to.Defined, to.View = true, to.Defined || t.Defined, t.View
		to.Publications = lists.AddNew(to.Publications, t.Publications...)
		learnColumns(to, t)
	case c.Kind == lineage.ChangeSwap:
		to := editor.Change(c.To)
		t.Known, to.Known = true, true
		learnColumns(t, to)
		learnColumns(to, t)
	}
}

// learnColumns takes over the columns that have been learned of a table which no source lists in full.
func learnColumns(t, from *tables.Table) {
	if !from.WasComplete {
		t.AddColumns(from.ListedColumns(), tables.BySQL)
	}
}

// describe applies what a source states about a dataset, but for which columns it has.
func describe(t *tables.Table, stated *lineage.Dataset) {
	t.View, t.Defined = t.View || stated.View, true
	t.Description, t.Tier = cmp.Or(stated.Description, t.Description), cmp.Or(stated.Tier, t.Tier)
	t.Properties, t.Unlogged = lists.Overlay(t.Properties, stated.Properties), cmp.Or(stated.Unlogged, t.Unlogged)
	if len(stated.Keys) > 0 {
		t.UniqueKeys = stated.Keys
	}
	if len(stated.Owners) > 0 || slices.Contains(stated.Cleared, lineage.FieldOwners) {
		t.Owners = stated.Owners
	}
	if !stated.Complete {
		t.AddColumns(stated.Columns, tables.ByDeclaration)
	}
	// A catalog's listing is the whole truth about its members' publications.
	if len(stated.Publications) > 0 || (stated.Complete && stated.Scope != "") {
		t.Publications = stated.Publications
	}
}
