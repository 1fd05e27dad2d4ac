package derive

import (
	"maps"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// A temporary table is never changed once bound, because sessions share it. A write makes a new one.

func (b *binder) changeTemporary(c change, flows []*flow) {
	key := temporaryKey(c.table.keys())
	switch {
	case creates(c.kind):
		t := b.newTemporary(c.table.keys())
		applyToSchema(change{kind: c.kind, table: t, to: c.to, columns: c.columns, complete: c.complete}, bySQL)
		for _, f := range flows {
			if f.target == c.table {
				f.target = t
			}
		}
		b.statement.temporary = with(b.statement.temporary, key, t)
	case c.kind == lineage.ChangeRename:
		delete(b.statement.temporary, key)
		b.statement.temporary = with(b.statement.temporary, temporaryKey(c.to.keys()), c.table)
	case c.kind == lineage.ChangeAddColumn:
		widened := *c.table
		widened.complete = false
		b.statement.temporary = with(b.statement.temporary, key, &widened)
	}
}

func (b *binder) fillTemporary(f *flow) {
	filled := *f.target
	filled.feeds = append(slices.Clip(filled.feeds), f)
	for key, t := range b.statement.temporary {
		if t == f.target {
			b.statement.temporary[key] = &filled
		}
	}
}

// temporaryTables binds the temporary tables that a session's state names.
func (b *build) temporaryTables(warehouse string, ids map[string]string, state *sessionState) map[string]*table {
	var tables map[string]*table
	for _, key := range slices.Sorted(maps.Keys(ids)) {
		if t := b.temporaryTable(warehouse, ids[key], state); t != nil {
			tables = with(tables, key, t)
		}
	}
	return tables
}

// temporaryTable runs a definition's writers again, each seeing the table as the last left it.
func (b *build) temporaryTable(warehouse, id string, state *sessionState) *table {
	if t, done := b.temporary[warehouse+id]; done {
		return t
	}
	definition := state.Tables[id]
	var t *table
	var fedBy []uint64
	for _, writer := range definition.Writers {
		u := b.newUnit(unitKey{warehouse: warehouse, shape: writer.Shape, database: writer.LoggedDatabase, schema: writer.LoggedSchema},
			writer.Accesses, writer.Defaults, state)
		if t != nil {
			u.scope.temporary = with(u.scope.temporary, definition.Key, t)
		}
		b.analyzeUnits([]*unit{u})
		if next := b.bindUnit(u).temporary[definition.Key]; next != nil {
			t = next
		}
		fedBy = append(append(fedBy, writer.Shape), u.bound.fedBy...)
	}
	if t != nil {
		slices.Sort(fedBy)
		own := *t
		own.fedBy, t = slices.Compact(fedBy), &own
	}
	b.temporary[warehouse+id] = t
	return t
}
