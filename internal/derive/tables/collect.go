package tables

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/session"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// collector adds what the evidence says of the names that it wants.
type collector struct {
	*Editor
	wants func(lineage.DatasetName) bool
	// declared counts each table's declared columns, which come first. A log that names one of them then leaves their order as it is.
	declared map[ID]int
}

// add gives nil for a name that is not wanted.
func (c collector) add(name lineage.DatasetName, by Authority) *Table {
	if !c.wants(name) {
		return nil
	}
	return c.Change(c.AddNamed(name, by))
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
		t := c.add(reportedName(a.Warehouse, object), ByWarehouse)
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
		c.add(reportedName(a.Warehouse, policy.Object), ByWarehouse)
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
			c.add(reportedName(a.Warehouse, change.To), ByWarehouse)
		}
	}
}

func lastPartOf(name string) string {
	parts := lineage.SplitName(name)
	return parts[len(parts)-1].Text
}

func (c collector) declare(name lineage.DatasetName, by Authority) *Table {
	t := c.add(name, by)
	if t != nil {
		t.Known, t.Declared = true, true
	}
	return t
}

func (c collector) declareColumn(t *Table, name string, by Authority) {
	if i, next := t.AddColumn(lineage.ColumnPart(name), by), c.declared[t.ID]; i >= next {
		t.Columns[i], t.Columns[next] = t.Columns[next], t.Columns[i]
		t.hashes[i], t.hashes[next] = t.hashes[next], t.hashes[i]
		c.declared[t.ID]++
	}
}

func (c collector) addDeclared(content *evidence.Content) {
	for _, dataset := range content.Datasets {
		by := ByDeclaration
		if dataset.Complete {
			by = ByWarehouse
		}
		if t := c.declare(dataset.DatasetName, by); t != nil {
			t.Hidden = t.Hidden || dataset.Temporary
			for _, column := range dataset.Columns {
				c.declareColumn(t, column.Name, by)
			}
		}
		c.addLineage(dataset.DatasetName, dataset.Lineage)
		if dataset.Change == lineage.ChangeRename && dataset.RenamedFrom != nil {
			c.declare(*dataset.RenamedFrom, ByDeclaration)
		}
	}
	consumer := content.Consumer
	if consumer == nil {
		return
	}
	for _, input := range consumer.Inputs {
		if t := c.declare(input.DatasetName, ByDeclaration); t != nil {
			for _, column := range input.Columns {
				c.declareColumn(t, column.Name, ByDeclaration)
			}
		}
	}
	for _, output := range content.Outputs() {
		if t := c.declare(output.DatasetName, ByDeclaration); t != nil {
			t.JobOutput = t.JobOutput || len(consumer.Inputs) > 0
		}
		c.addLineage(output.DatasetName, output.Lineage)
	}
	for _, query := range consumer.Queries {
		if query.Into != nil {
			c.declare(*query.Into, ByDeclaration)
		}
	}
}

func (c collector) addLineage(target lineage.DatasetName, stated *lineage.Lineage) {
	if stated == nil {
		return
	}
	if t := c.declare(target, ByDeclaration); t != nil {
		for _, column := range stated.Columns {
			c.declareColumn(t, column.Name, ByDeclaration)
		}
	}
	for source := range stated.Sources() {
		// A dotted name may be a field of a column, which only the schemas can tell.
		if t := c.declare(source.DatasetName, ByDeclaration); t != nil && source.Column != "" && !strings.Contains(source.Column, ".") {
			c.declareColumn(t, source.Column, ByDeclaration)
		}
	}
	for _, input := range stated.Inputs {
		c.declare(input, ByDeclaration)
	}
	for _, copied := range stated.Copies {
		c.declare(copied.DatasetName, ByDeclaration)
	}
}
