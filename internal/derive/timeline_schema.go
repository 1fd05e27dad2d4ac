package derive

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// shapeKey is a table as one source has it. Sources spell types in their own ways, and lag behind each other,
// so each is compared only with itself.
type shapeKey struct {
	*table
	source string
}

func (t *table) shownName(spelled string) string {
	part := lineage.ColumnPart(spelled)
	if c := t.find(part); c != nil {
		return c.shown
	}
	return part.Text
}

func (c *chronicle) noteSchema(t *table, change impact.SchemaChange) {
	if change.At != impact.Always {
		c.past(t).Schema = append(c.past(t).Schema, change)
	}
}

// noteColumns compares a whole list of columns with the last that the source gave.
func (c *chronicle) noteColumns(t *table, source string, columns []lineage.Column, act impact.Act) {
	key := shapeKey{t, source}
	before, now := c.shapesOf[key], make(map[string]string, len(columns))
	for _, column := range columns {
		name := t.shownName(column.Name)
		old, had := before[name]
		now[name] = cmp.Or(column.Type, old)
		if before != nil && !had {
			c.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnAdded, Column: name, After: column.Type})
		} else if old != "" && !strings.EqualFold(old, now[name]) {
			c.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.TypeChanged, Column: name, Before: old, After: column.Type})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, kept := now[name]; !kept {
			c.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.ColumnRemoved, Column: name, Before: before[name]})
		}
	}
	c.shapesOf[key] = now
}

// noteChange records DDL. A drop, rename or swap that recurs is how a table is rebuilt, so once must be set for those.
func (c *chronicle) noteChange(ddl change, source string, act impact.Act, once bool) {
	t := ddl.table
	if t == nil || t.dataset == nil {
		return
	}
	switch ddl.kind {
	case lineage.ChangeCreate:
		if ddl.complete && (!ddl.conditional || c.shapesOf[shapeKey{t, source}] == nil) {
			c.noteColumns(t, source, ddl.columns, act)
		}
	case lineage.ChangeDrop:
		if last := c.history.latest[t]; t.dropped && last != nil && last.Until-act.At < sameRun {
			c.noteSchema(t, impact.SchemaChange{Act: act, Kind: impact.DatasetRemoved})
		}
	case lineage.ChangeRename, lineage.ChangeSwap:
		if once && ddl.to != nil && ddl.to.dataset != nil {
			for _, each := range []*table{t, ddl.to} {
				c.noteSchema(each, impact.SchemaChange{Act: act, Kind: impact.DatasetRenamed, Before: t.dataset.Name, After: ddl.to.dataset.Name})
			}
		}
	case lineage.ChangeAddColumn, lineage.ChangeDropColumn, lineage.ChangeAlterColumn, lineage.ChangeRenameColumn:
		for _, column := range ddl.columns {
			c.noteAlter(ddl, column, c.shapesOf[shapeKey{t, source}], act)
		}
	}
}

// noteAlter keeps types, the source's list of the table's columns, up to date if there is one.
func (c *chronicle) noteAlter(ddl change, column lineage.Column, types map[string]string, act impact.Act) {
	if types == nil {
		types = map[string]string{}
	}
	name := ddl.table.shownName(column.Name)
	noted := impact.SchemaChange{Act: act, Column: name, Before: types[name], After: column.Type}
	switch ddl.kind {
	case lineage.ChangeAddColumn:
		noted.Kind, types[name] = impact.ColumnAdded, column.Type
	case lineage.ChangeDropColumn:
		noted.Kind = impact.ColumnRemoved
		delete(types, name)
	case lineage.ChangeRenameColumn:
		noted.Kind, noted.Before, noted.After = impact.ColumnRenamed, name, ddl.table.shownName(lineage.Exact(ddl.newName))
		types[noted.After] = types[name]
		delete(types, name)
	default:
		if column.Type == "" {
			return
		}
		noted.Kind, types[name] = impact.TypeChanged, column.Type
	}
	c.noteSchema(ddl.table, noted)
}

// withoutEchoes keeps the first report of a change that several sources, or repeated statements, tell of.
func withoutEchoes(changes []impact.SchemaChange) []impact.SchemaChange {
	slices.SortStableFunc(changes, func(a, b impact.SchemaChange) int { return cmp.Compare(a.At, b.At) })
	latest := map[string]impact.SchemaChange{}
	return slices.DeleteFunc(changes, func(change impact.SchemaChange) bool {
		before := latest[change.Column]
		if before.Kind == change.Kind {
			switch change.Kind {
			case impact.TypeChanged:
				if before.Source != change.Source && change.At-before.At <= 2*impact.OneDay || strings.EqualFold(before.After, change.After) {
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
