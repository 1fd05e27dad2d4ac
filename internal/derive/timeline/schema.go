package timeline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

func (r *recorder) shownName(table tables.ID, spelled string) string {
	t, name := r.known.Get(table), lineage.ColumnPart(spelled)
	if i := t.Index(name); i >= 0 {
		return t.Columns[i].Shown
	}
	return name.Text
}

func (r *recorder) noteSchema(t tables.ID, change impact.SchemaChange) {
	if change.At != impact.Always {
		r.of(t).Schema = append(r.of(t).Schema, change)
	}
}

// noteColumns compares a whole list of columns with the last that the source gave.
func (r *recorder) noteColumns(t tables.ID, source string, columns []lineage.Column, act impact.Act) {
	key := sourcedTable{t, source}
	before, now := r.types[key], make(map[string]string, len(columns))
	names, byID := r.names[key], map[string]string(nil)
	for _, column := range columns {
		name := r.shownName(t, column.Name)
		if was := names[column.ID]; column.ID != "" && was != "" && was != name && before[name] == "" {
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnRenamed, Column: was, Before: was, After: name})
			before[name] = before[was]
			delete(before, was)
		} else if _, had := before[name]; had && column.ID != "" && was != name && slices.Contains(slices.Collect(maps.Values(names)), name) {
			// It has an old name and a new id, and so none of the old values.
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnRemoved, Column: name, Before: before[name]})
			delete(before, name)
		}
		if column.ID != "" {
			byID = lists.Put(byID, column.ID, name)
		}
		old, had := before[name]
		now[name] = cmp.Or(column.Type, old)
		if before != nil && !had {
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnAdded, Column: name, After: column.Type})
		} else if old != "" && !lineage.SameName(old, now[name]) {
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.TypeChanged, Column: name, Before: old, After: column.Type})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, kept := now[name]; !kept {
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnRemoved, Column: name, Before: before[name]})
		}
	}
	r.types, r.names = lists.Put(r.types, key, now), lists.Put(r.names, key, byID)
}

// noteChange records DDL. A drop, rename or swap that recurs is how a table is rebuilt, so once must be set for those.
func (r *recorder) noteChange(ddl bind.Change, source string, act impact.Act, once bool) {
	t := ddl.Table
	if r.nodes.Dataset(t) == nil {
		return
	}
	switch ddl.Kind {
	case lineage.ChangeCreate:
		if ddl.Complete && (!ddl.Conditional || r.types[sourcedTable{t, source}] == nil) {
			r.noteColumns(t, source, ddl.Columns, act)
		}
	case lineage.ChangeDrop:
		if r.known.Get(t).Dropped && r.Replay.Fate(r.lookups, t).DroppedAt-act.At < evidence.SameRun {
			r.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.DatasetRemoved})
		}
	case lineage.ChangeRename, lineage.ChangeSwap:
		if once && r.nodes.Dataset(ddl.To) != nil {
			for _, each := range []tables.ID{t, ddl.To} {
				r.noteSchema(each, impact.SchemaChange{Act: act, Kind: impact.DatasetRenamed, Before: r.nodes.Dataset(t).Name, After: r.nodes.Dataset(ddl.To).Name})
			}
		}
	case lineage.ChangeAddColumn, lineage.ChangeDropColumn, lineage.ChangeAlterColumn, lineage.ChangeRenameColumn:
		for _, column := range ddl.Columns {
			r.noteAlter(ddl, column, r.types[sourcedTable{t, source}], act)
		}
	}
}

// noteAlter keeps types, the source's list of the table's columns, up to date if there is one.
func (r *recorder) noteAlter(ddl bind.Change, column lineage.Column, types map[string]string, act impact.Act) {
	if types == nil {
		types = map[string]string{}
	}
	name := r.shownName(ddl.Table, column.Name)
	noted := impact.SchemaChange{Act: act, Column: name, Before: types[name], After: column.Type}
	switch ddl.Kind {
	case lineage.ChangeAddColumn:
		noted.Kind, types[name] = impact.ColumnAdded, column.Type
	case lineage.ChangeDropColumn:
		noted.Kind = impact.ColumnRemoved
		delete(types, name)
	case lineage.ChangeRenameColumn:
		noted.Kind, noted.Before, noted.After = impact.ColumnRenamed, name, r.shownName(ddl.Table, lineage.Exact(ddl.NewName))
		types[noted.After] = types[name]
		delete(types, name)
	default:
		if column.Type == "" {
			return
		}
		noted.Kind, types[name] = impact.TypeChanged, column.Type
	}
	r.noteSchema(ddl.Table, noted)
}

// withoutRepeats keeps the first report of a change that several sources, or repeated statements, tell of.
func withoutRepeats(changes []impact.SchemaChange) []impact.SchemaChange {
	slices.SortStableFunc(changes, func(a, b impact.SchemaChange) int { return cmp.Compare(a.At, b.At) })
	latest := map[string]impact.SchemaChange{}
	return slices.DeleteFunc(changes, func(change impact.SchemaChange) bool {
		before := latest[change.Column]
		if before.Kind == change.Kind {
			switch change.Kind {
			case impact.TypeChanged:
				if before.Source != change.Source && change.At-before.At <= 2*impact.OneDay || lineage.SameName(before.After, change.After) {
					return true
				}
			case impact.ColumnAdded, impact.ColumnRemoved, impact.DatasetRemoved:
				return true
			}
		}
		latest[change.Column] = change
		if change.Kind == impact.ColumnRenamed {
			// A later listing shows a rename as one column removed and another added.
			latest[change.Column], latest[change.After] = impact.SchemaChange{Kind: impact.ColumnRemoved}, impact.SchemaChange{Kind: impact.ColumnAdded}
		}
		return false
	})
}
