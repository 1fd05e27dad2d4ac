package derive

import (
	"cmp"
	"maps"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// schemaRounds bounds how many layers of `select *` get a full list of columns. Deeper ones are
// still linked, as copies.
const schemaRounds = 4

// definition is a declared step in the history of the warehouse's objects.
type definition struct {
	step
	at       impact.Instant
	order    uint64
	sighting impact.Sighting
	sql      string
	text     *impact.Text
	// stated is the fact that the step came from, if it was not SQL.
	stated   *lineage.Dataset
	routines []*routine
}

// learnSchemas works out each table's columns. A definition is read against the schemas known, and may
// itself give one, so this goes round until nothing changes. It returns the declared definitions, in order.
func (b *build) learnSchemas(declarations []declaration) []definition {
	b.findSearchPaths(declarations)
	definers := slices.DeleteFunc(b.orderedRecords(), func(r *record) bool { return !b.mayDefine(r) })
	// The first round has only what is stated outright, so that SQL is not analysed against nothing.
	definitions := b.definitions(declarations, false)
	b.applySchemas(definitions)
	for round, before := 0, uint64(0); round == 0 || (round < schemaRounds && before != b.catalogDigest()); round++ {
		before = b.catalogDigest()
		definitions = b.definitions(declarations, true)
		b.applySchemas(slices.Concat(definitions, b.loggedDefinitions(definers)))
	}
	return definitions
}

func (b *build) catalogDigest() uint64 {
	var d digest
	for _, t := range b.names.tables {
		if t.known {
			d.add(t.keys()...).add(t.catalogColumns()...)
		}
	}
	return d.sum()
}

// loggedDefinitions places each statement at its last run, which is enough to find today's schemas.
func (b *build) loggedDefinitions(definers []*record) []definition {
	b.forgetUnits()
	units := make([]*unit, len(definers))
	var fresh []*unit
	for i, r := range definers {
		var isNew bool
		if units[i], isNew = b.unitOf(r); isNew {
			fresh = append(fresh, units[i])
		}
	}
	b.analyzeUnits(fresh)
	var definitions []definition
	for i, u := range units {
		for _, s := range b.bindUnit(u).steps {
			definitions = append(definitions, definition{step: s, at: definers[i].lastRun()})
		}
	}
	return definitions
}

func sortDefinitions(definitions []definition) {
	slices.SortStableFunc(definitions, func(a, b definition) int {
		// Files that hold for all time have no order but that of their content.
		if a.at == impact.Always && b.at == impact.Always {
			return cmp.Compare(a.order, b.order)
		}
		return cmp.Compare(a.at, b.at)
	})
}

func (b *build) applySchemas(definitions []definition) {
	for _, t := range b.names.tables {
		t.order, t.complete, t.uniqueKeys = nil, false, nil
		for _, c := range t.columns {
			c.dropped = false
		}
	}
	definitions = slices.Clone(definitions)
	sortDefinitions(definitions)
	for _, d := range definitions {
		for _, c := range d.changes {
			for _, each := range b.eachTable(c) {
				applyToSchema(each, bySQL)
			}
		}
		if d.stated != nil {
			describe(b.declared(d.stated.DatasetName), d.stated)
		}
	}
}

// eachTable turns a change to a schema or database into one for each table in it.
func (b *build) eachTable(c change) []change {
	if c.container == nil {
		return []change{c}
	}
	if c.kind != lineage.ChangeDrop && c.kind != lineage.ChangeUndrop && c.kind != lineage.ChangePublish && !moves(c) {
		return nil
	}
	var changes []change
	add := func(from, to []string) {
		for _, t := range b.names.tables {
			if keys := t.keys(); t.known && t.namespace == c.namespace && len(keys) > len(from) && slices.Equal(keys[:len(from)], from) &&
				(c.kind != lineage.ChangePublish || !t.view) {
				each := change{kind: c.kind, table: t, conditional: true, newName: c.newName}
				if to != nil {
					each.to = b.names.resolved(c.namespace, slices.Concat(to, keys[len(from):]))
				}
				if c.kind != lineage.ChangeSwap || !slices.ContainsFunc(changes, each.repeats) {
					changes = append(changes, each)
				}
			}
		}
	}
	add(c.container, c.toContainer)
	if c.kind == lineage.ChangeSwap {
		add(c.toContainer, c.container)
	}
	return changes
}

func (t *table) declareColumns(columns []lineage.Column, by authority) []*column {
	declared := make([]*column, 0, len(columns))
	for _, stated := range columns {
		if name := lineage.ColumnPart(stated.Name); name.Text != "" {
			c := t.column(name, by)
			c.kind, c.description = cmp.Or(stated.Type, c.kind), cmp.Or(stated.Description, c.description)
			if stated.Nullable != nil {
				c.nullable = stated.Nullable
			}
			c.hasDefault = c.hasDefault || stated.HasDefault
			declared = append(declared, c)
		}
	}
	return declared
}

// schema is a table's columns, apart from the table.
type schema struct {
	columns        []lineage.Column
	complete, view bool
}

func (t *table) schema() schema {
	s := schema{complete: t.complete, view: t.view}
	columns := t.columns
	if t.complete {
		columns = t.order
	}
	for _, c := range columns {
		name := c.shown
		if c.exact {
			name = lineage.Exact(c.key)
		}
		s.columns = append(s.columns, lineage.Column{Name: name, Type: c.kind})
	}
	return s
}

func (t *table) adopt(s schema) {
	t.known, t.view = true, s.view
	if columns := t.declareColumns(s.columns, bySQL); s.complete {
		t.setSchema(columns)
	}
}

func applyToSchema(c change, by authority) {
	t := c.table
	switch c.kind {
	case lineage.ChangeCreate:
		columns := t.declareColumns(c.columns, by)
		if t.known, t.defined = true, true; c.conditional && t.complete {
			return
		}
		if t.view, t.uniqueKeys = c.view, c.keys; c.complete {
			t.setSchema(columns)
		} else if len(columns) > 0 && slices.ContainsFunc(columns, func(c *column) bool { return !slices.Contains(t.order, c) }) {
			t.complete = false
		}
	case lineage.ChangeClone, lineage.ChangeLike, lineage.ChangeRename:
		if c.to != nil && c.kind == lineage.ChangeRename {
			c.to.adopt(t.schema())
			c.to.defined, c.to.publications = c.to.defined || t.defined, union(c.to.publications, t.publications)
			for name, columns := range t.published {
				c.to.published = with(c.to.published, name, columns)
			}
		} else if c.to != nil {
			t.adopt(c.to.schema())
			t.defined, t.view = true, false
		}
	case lineage.ChangeSwap:
		mine, theirs := t.schema(), c.to.schema()
		t.adopt(theirs)
		c.to.adopt(mine)
	case lineage.ChangeAddColumn, lineage.ChangeAlterColumn:
		for _, added := range t.declareColumns(c.columns, by) {
			if added.dropped = false; !slices.Contains(t.order, added) {
				t.order = append(slices.Clip(t.order), added)
			}
		}
	case lineage.ChangeDropColumn:
		for _, gone := range t.declareColumns(c.columns, by) {
			gone.dropped = true
			t.order = slices.DeleteFunc(slices.Clone(t.order), func(c *column) bool { return c == gone })
		}
	case lineage.ChangeRenameColumn:
		if old := t.declareColumns(c.columns, by); len(old) == 1 && c.newName != "" {
			renamed := t.column(exact(c.newName), by)
			old[0].dropped, renamed.dropped, renamed.kind = true, false, cmp.Or(renamed.kind, old[0].kind)
			for name, columns := range t.published {
				if containsFold(columns, old[0].key) {
					t.published[name] = union(columns, []string{renamed.key})
				}
			}
			if i := slices.Index(t.order, old[0]); i >= 0 && !slices.Contains(t.order, renamed) {
				t.order = slices.Replace(slices.Clone(t.order), i, i+1, renamed)
			}
		}
	case lineage.ChangeAddKey:
		t.uniqueKeys = slices.Concat(t.uniqueKeys, c.keys)
	case lineage.ChangePublish:
		name := cmp.Or(c.newName, "publication")
		var columns []string
		for _, column := range c.columns {
			columns = append(columns, lineage.ColumnPart(column.Name).Text)
		}
		t.publications, t.published = union(t.publications, []string{name}), with(t.published, name, columns)
	}
}

// describe applies what a source states about a dataset.
func describe(t *table, stated *lineage.Dataset) {
	t.view, t.defined = t.view || stated.View, true
	t.description, t.tier = cmp.Or(stated.Description, t.description), cmp.Or(stated.Tier, t.tier)
	if len(stated.Keys) > 0 {
		t.uniqueKeys = stated.Keys
	}
	t.properties = overlay(t.properties, stated.Properties)
	if len(stated.Owners) > 0 || slices.Contains(stated.Cleared, lineage.FieldOwners) {
		t.owners = stated.Owners
	}
	if columns := t.declareColumns(stated.Columns, byDeclaration); stated.Complete {
		t.setSchema(columns)
	} else if slices.Contains(stated.Cleared, lineage.FieldColumns) {
		t.complete = false
	}
	// A catalog's listing is the whole truth about its members' publications.
	if len(stated.Publications) > 0 || (stated.Complete && stated.Scope != "") {
		t.publications = stated.Publications
	}
}

// overlay gives some properties with newer ones on top.
func overlay(older, newer map[string]string) map[string]string {
	if len(older) == 0 {
		return newer
	}
	if len(newer) == 0 {
		return older
	}
	merged := maps.Clone(older)
	maps.Copy(merged, newer)
	return merged
}
