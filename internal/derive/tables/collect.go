package tables

import (
	"slices"

	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// collector adds what access rows say of the names that it wants.
type collector struct {
	*Editor
	wants func(lineage.DatasetName) bool
}

// add takes an object as an activity's access row names it. It gives nil for one that is not wanted.
func (c collector) add(a *evidence.Activity, object string) *Table {
	name := reportedName(a.Warehouse, object)
	if !c.wants(name) {
		return nil
	}
	return c.Change(c.AddNamed(name, ByWarehouse))
}

func (c collector) addAccessRows(a *evidence.Activity, logs *evidence.Logs) {
	for _, id := range a.Accesses {
		if !a.Failed || (!a.Refused && !a.Wrapper) {
			c.addAccessRow(a, logs.Accesses[id], logs.Sessions)
		}
	}
}

// addAccessRow takes only the spelling from a statement that failed, and from a temporary table, which a warehouse reports
// as if it were a lasting one.
func (c collector) addAccessRow(a *evidence.Activity, access *lineage.Access, sessions session.States) {
	var made []string
	if a.SQL.CreatesTemporary {
		for _, change := range access.Changes {
			made = append(made, lastPartOf(change.Name))
		}
		for _, object := range access.Writes {
			made = append(made, lastPartOf(object.Name))
		}
	}
	isTemporary := func(t *Table) bool {
		inSession := func(key string) bool { return sessions.Entry(a.SessionState, key) != "" }
		return lineage.ContainsName(made, t.BareName()) ||
			(a.SessionState != 0 && slices.ContainsFunc(session.TemporaryKeys(t.Platform, t.Keys(), analyzer.Session{}), inSession))
	}
	add := func(object string, view bool, columns ...string) *Table {
		t := c.add(a, object)
		if t == nil || a.Failed || t.isSystem() || isTemporary(t) {
			return t
		}
		t.Known, t.View, t.Defined = true, t.View || view, t.Defined || !access.Partial
		for _, column := range columns {
			if column != "" {
				t.AddColumn(lineage.ColumnPart(column), ByWarehouse)
			}
		}
		return t
	}
	for _, objects := range [2][]lineage.AccessedObject{access.Direct, access.Base} {
		for _, object := range objects {
			if t := add(object.Name, object.View, object.Columns...); t != nil {
				t.Imported = t.Imported || (object.Imported && !a.Failed)
			}
		}
	}
	for _, policy := range access.Policies {
		c.add(a, policy.Object)
	}
	for _, object := range access.Writes {
		add(object.Name, false)
		for _, column := range object.Columns {
			add(object.Name, false, column.Name)
			for _, source := range slices.Concat(column.Direct, column.Base) {
				add(source.Object, false, source.Column)
			}
		}
	}
	for _, change := range access.Changes {
		if change.Container {
			continue
		}
		add(change.Name, change.View, change.Columns...)
		if change.To != "" {
			c.add(a, change.To)
		}
	}
}

func lastPartOf(name string) string {
	parts := lineage.SplitName(name)
	return parts[len(parts)-1].Text
}
