package migration

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// netEffect compares what each name stood for with what it stands for at the end.
func (r *replay) netEffect() change.Set {
	holders := map[int]*catalog.Table{}
	for _, t := range r.now.LiveTables() {
		holders[t.Origin] = t
	}
	var set change.Set
	for _, origin := range slices.Sorted(maps.Keys(r.states)) {
		if state := r.states[origin]; state.before != nil {
			set.Add(r.effectOn(state, holders[origin]))
		}
		set.Add(r.effectOfName(holders[origin]))
	}
	set.Changes = r.withObjects(r.withoutInherited(set.Changes))
	for _, d := range r.unknownDrops {
		if len(r.namesakes(d.name)) == 0 && !isBookkeeping(d.name) {
			r.at = d.at
			r.report(change.UnknownName, "Its readers cannot be found: %v", d.err)
		}
	}
	set.Problems = r.problems
	return set
}

// effectOn gives the changes to a table that was there before. holder has its rows now, and is nil if they are gone.
func (r *replay) effectOn(state *tableState, holder *catalog.Table) (set change.Set) {
	name, now := r.shown(state.before.Name), live(r.now, state.before.Name)
	states := []*tableState{state}
	switch {
	case now == nil && holder == nil:
		set.Changes = []change.Change{{Kind: change.DatasetRemoved}}
		set.Definitions = []change.Definition{{Dataset: name, Removed: true}}
	case now == nil:
		set.Changes = append([]change.Change{{Kind: change.DatasetRenamed, To: strings.Join(holder.Name, ".")}}, r.altered(state, holder)...)
	case now == holder:
		set.Changes = r.altered(state, holder)
	default:
		states = []*tableState{r.state(now), state}
		set.Changes = r.replaced(state, holder, now)
		if query := r.query(now); query.SQL != "" && !r.isCompatibilityView(now, holder) {
			set.Definitions = []change.Definition{{Dataset: name, SQL: query.SQL}}
		}
	}
	if now != nil && r.state(now).unfilled {
		set.Changes = append(set.Changes, restated("", "it is left with no data, and cannot be read until it is refreshed"))
	}
	for i := range set.Changes {
		c := &set.Changes[i]
		c.Dataset = name
		if c.File == "" {
			at := r.placeOf(c.Column, states...)
			c.File, c.Line = at.file, at.line
		}
	}
	return set
}

func shape(c *catalog.Catalog, t *catalog.Table) change.Table {
	return change.Table{Columns: t.Columns, Keys: c.Keys(t.Name)}
}

// altered gives the changes to a table that kept its rows.
func (r *replay) altered(state *tableState, t *catalog.Table) []change.Change {
	renamed := map[string]string{}
	for now, first := range state.renamed {
		if now != first && t.Index(now) >= 0 {
			renamed[first] = now
		}
	}
	changes := change.Comparison{Before: shape(r.before, state.before), After: shape(r.now, t), Renamed: renamed, Dialect: r.dialect.Name,
		Ordered: t.Complete, Written: true}.Changes()
	for i := range changes {
		changes[i].ChecksRows = checksRows(changes[i], state, t)
	}
	for _, c := range state.before.Columns {
		if first, existed := state.originalName(c.Name); t.Index(c.Name) >= 0 && (!existed || first != c.Name) {
			changes = append(changes, restated(c.Name, "another column takes its name"))
		}
	}
	return append(changes, state.events...)
}

func notNull(t *catalog.Table, column string) bool {
	i := t.Index(column)
	return i >= 0 && t.Columns[i].Nullable != nil && !*t.Columns[i].Nullable
}

// checksRows reports whether the warehouse refuses a change to a column if some stored row does not fit it.
func checksRows(c change.Change, state *tableState, t *catalog.Table) bool {
	switch {
	case c.Kind == change.ColumnAdded:
		return notNull(t, c.Column) && !state.filled[c.Column]
	case c.Code == change.NullsForbidden:
		return !notNull(state.before, c.Column)
	}
	return c.Code == change.TypeNarrowed || c.Code == change.TypeIncompatible
}

// withoutInherited leaves out the changes that a partition has from its parent. Review follows those down.
func (r *replay) withoutInherited(changes []change.Change) []change.Change {
	type key struct {
		dataset, column, to string
		code                change.Code
	}
	seen, above := map[key]bool{}, map[string][]catalog.Name{}
	for _, c := range changes {
		seen[key{c.Dataset, c.Column, c.To, c.FindingCode()}] = true
	}
	for _, state := range r.states {
		if state.before != nil {
			above[r.shown(state.before.Name)] = r.before.Parents(state.before.Name)
		}
	}
	return slices.DeleteFunc(changes, func(c change.Change) bool {
		return c.Column != "" && slices.ContainsFunc(above[c.Dataset], func(parent catalog.Name) bool {
			return seen[key{r.shown(parent), c.Column, c.To, c.FindingCode()}]
		})
	})
}

// effectOfName gives what comes of a table whose name is new: its definition, and the tables that it may hide from those
// who name them with no schema.
func (r *replay) effectOfName(t *catalog.Table) (set change.Set) {
	if t == nil || r.before.Table(t.Name) != nil {
		return set
	}
	if state := r.state(t); state.fromQuery {
		set.Definitions = []change.Definition{{Dataset: r.shown(t.Name), SQL: state.sql}}
	}
	n := len(t.Name)
	for _, name := range r.names[lineage.NameKey(last(t.Name))] {
		if n < 2 || len(name) != n || name[n-1] != t.Name[n-1] || !slices.Equal(name[:n-2], t.Name[:n-2]) || r.before.Table(name) == nil || live(r.now, name) == nil {
			continue
		}
		c := objectChange(NameCaptured, r.shown(t.Name), "%s is added, and has the name of %s.", r.shown(t.Name), r.shown(name))
		c.Dataset, c.Hurts = r.shown(name), []change.Hurt{{Action: change.Finds, Name: t.Name[n-2],
			Reason: "It names " + name[n-1] + " with no schema, and its search path may find " + r.shown(t.Name) + " first."}}
		set.Changes = append(set.Changes, r.placeOf("", r.state(t)).locate(c))
	}
	return set
}

// query gives the statement that defines a table or view by a query, if that is known.
func (r *replay) query(t *catalog.Table) Text {
	switch state := r.state(t); {
	case state.before != nil && r.schema.Query != nil:
		return r.schema.Query(state.before.Name)
	case state.fromQuery:
		return Text{SQL: state.sql}
	}
	return Text{}
}

// stored makes a text of the migration comparable with one from the schema.
func (r *replay) stored(text Text) Text {
	if r.schema.Stored == nil || text.SQL == "" {
		return text
	}
	stored := r.schema.Stored(text.SQL)
	stored.Digest = cmp.Or(text.Digest, stored.Digest)
	return stored
}

// isCompatibilityView reports whether a view takes over the name of a table that lives on under another, and reads it.
func (r *replay) isCompatibilityView(view, table *catalog.Table) bool {
	if !view.View || table == nil {
		return false
	}
	reads := false
	meaning.Outputs(meaning.Query{SQL: r.query(view).SQL, Dialect: r.dialect, Tables: func(written []string) meaning.Table {
		reads = reads || catalog.EndsWith(table.Name, written)
		return meaning.Table{}
	}})
	return reads
}

// replaced gives the changes that readers see when another table or view takes a name.
func (r *replay) replaced(state *tableState, holder, now *catalog.Table) []change.Change {
	before := relation{state.before, shape(r.before, state.before), r.stored(r.query(state.before)), r}
	after := relation{now, shape(r.now, now), r.stored(r.query(now)), r}
	var events []change.Change
	if r.isCompatibilityView(now, holder) {
		// The old table is what this query gives, so the view is compared with that. Its keys still hold behind the view.
		var items []string
		for _, c := range state.before.Columns {
			if i := slices.IndexFunc(holder.Columns, func(kept lineage.Column) bool {
				first, existed := state.originalName(kept.Name)
				return existed && first == c.Name
			}); i >= 0 {
				items = append(items, r.quote(holder.Columns[i].Name)+" as "+r.quote(c.Name))
			}
		}
		if !state.before.Complete {
			items = []string{"*"}
		}
		before.text = Text{"select " + strings.Join(items, ", ") + " from " + r.quote(holder.Name...), after.text.Digest}
		before.shape.Keys = nil
		events = slices.DeleteFunc(r.altered(state, holder), func(c change.Change) bool {
			return c.Kind == change.ColumnAdded || c.Kind == change.ColumnRemoved || c.Kind == change.ColumnRenamed
		})
	} else if after.text.SQL == "" || before.text.SQL == "" && !state.before.View || now.Materialized != state.before.Materialized && now.Materialized {
		events = []change.Change{restated("", "another table takes its name")}
	}
	return append(compare(before, after), events...)
}

func (r *replay) quote(parts ...string) string {
	if r.dialect.DoubleQuotedStrings {
		return "`" + strings.Join(parts, "`.`") + "`"
	}
	return lineage.Exact(parts...)
}

// relation is a table or view, among the others of its replay.
type relation struct {
	*catalog.Table
	shape  change.Table
	text   Text
	replay *replay
}

func (x relation) query() meaning.Query {
	return meaning.Query{SQL: x.text.SQL, Dialect: x.replay.dialect, Tables: func(written []string) meaning.Table {
		t := x.replay.Resolve(written, x.replay.session)
		if !t.Known {
			return meaning.Table{}
		}
		return meaning.Table{ID: strings.Join(t.Name, "."), Columns: t.Columns, Complete: t.Complete}
	}}
}

// compare gives the differences between two relations of one name.
func compare(before, after relation) []change.Change {
	c := change.Comparison{Before: before.shape, After: after.shape, Dialect: after.replay.dialect.Name,
		Ordered: before.Complete && after.Complete, Written: !after.View}
	var changes []change.Change
	switch {
	case before.text == after.text:
	case before.text.SQL != "" && after.text.SQL != "":
		difference := meaning.Compare(before.query(), after.query())
		c.Renamed, changes = difference.NewNames(), change.OfMeaning(difference)
		if changes == nil && before.text.Digest != after.text.Digest {
			changes = []change.Change{{Kind: change.MeaningChanged, To: "its constants are not known to be the same"}}
		}
	case before.View || before.replay != after.replay:
		changes = []change.Change{change.NotCompared("its query is not known both before and after")}
	}
	if !after.Complete {
		// A column that is not listed may still be there.
		unlisted := lists.Filter(before.Columns, func(old lineage.Column) bool { return c.After.Index(old.Name) < 0 && c.Renamed[old.Name] == "" })
		c.After.Columns = slices.Concat(c.After.Columns, unlisted)
	}
	return append(c.Changes(), changes...)
}
