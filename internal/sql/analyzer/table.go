package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/ast"
)

// nameKey is a Name that can key a map.
type nameKey struct{ outer, schema, table string }

func keyOf(name Name) nameKey {
	switch n := len(name); n {
	case 0:
		return nameKey{}
	case 1:
		return nameKey{table: name[0]}
	case 2:
		return nameKey{schema: name[0], table: name[1]}
	default:
		return nameKey{strings.Join(name[:n-2], "\x00"), name[n-2], name[n-1]}
	}
}

// overlay holds the tables that the text has made, changed or dropped. A dropped one is not Known.
type overlay struct {
	// versions are those of each table, the latest last, and log has their keys in the order of the text.
	versions map[nameKey][]Table
	log      []nameKey
}

func (o *overlay) get(name Name) (Table, bool) {
	if versions := o.versions[keyOf(name)]; len(versions) > 0 {
		return versions[len(versions)-1], true
	}
	return Table{}, false
}

func (o *overlay) put(table Table) {
	key := keyOf(table.Name)
	o.versions, o.log = lists.Put(o.versions, key, append(o.versions[key], table)), append(o.log, key)
}

// undoTo keeps only the first n changes.
func (o *overlay) undoTo(n int) {
	for _, key := range o.log[n:] {
		o.versions[key] = o.versions[key][:len(o.versions[key])-1]
	}
	o.log = o.log[:n]
}

// resolve asks the overlay, then the catalog, what a name means.
func (b *binder) resolve(written Name) Table {
	temporary := b.Dialect.TemporarySchema
	if len(written) == 1 && temporary != "" {
		if table, _ := b.overlay.get(Name{temporary, written[0]}); table.Known {
			return table
		}
	}
	// A dump that makes all it reads then rests on no answer of the catalog's, and need not be analysed again.
	if table, _ := b.overlay.get(written); table.Known && len(written) == 3 {
		return table
	}
	answer := b.Catalog.Resolve(written, b.Session)
	if len(answer.Name) == 0 {
		answer.Name = b.Session.Qualify(written)
	}
	if !answer.Known && b.namesTemporary(written) {
		answer = Table{Name: Name{temporary, written[len(written)-1]}, Temporary: true}
	}
	if len(b.overlay.log) == 0 || answer.Candidates != nil && slices.Contains(b.Session.SearchPath, AnySchema) {
		return answer
	}
	if len(written) == 1 && !answer.Temporary {
		for _, schema := range b.Session.SearchPath {
			name := b.Session.Qualify(Name{schema, written[0]})
			if table, _ := b.overlay.get(name); table.Known {
				return table
			}
			if answer.Known && slices.Equal(name, answer.Name) {
				break
			}
		}
	}
	if table, ok := b.overlay.get(answer.Name); ok {
		return table
	}
	if table, _ := b.overlay.get(b.Session.Qualify(written)); table.Known && !answer.Temporary {
		return table
	}
	return answer
}

func (b *binder) namesTemporary(written Name) bool {
	schema := b.Dialect.TemporarySchema
	return schema != "" && (len(written) > 1 && strings.HasPrefix(written[len(written)-2], schema) ||
		b.Dialect.HashNames && strings.HasPrefix(written[len(written)-1], "#"))
}

type boundTable struct {
	Table
	use     TableUse
	columns []column
	// starred is set once a star has covered it, and covered once its whole row is read.
	starred, covered bool
	standIn          standIn
	// stored is the copy that variables keep.
	stored *boundTable
}

// table gives the index of the table that a name means.
func (b *binder) table(written []string) int32 {
	key := keyOf(written)
	b.hasOwnReads = true
	id, ok := b.byWritten[key]
	if !ok {
		if name := Name(slices.Clone(written)); slices.ContainsFunc(name, b.isHole) {
			id = b.addStandIn(name, unseen)
		} else {
			id = b.addTable(b.resolve(name), name)
		}
		b.byWritten[key] = id
	}
	return id
}

func (b *binder) newTable(written []string, temporary bool) int32 {
	name := Name(slices.Clone(written))
	table := Table{Name: b.Session.Qualify(name), Temporary: temporary || b.Dialect.HashNames && strings.HasPrefix(name[len(name)-1], "#")}
	if schema := b.Dialect.TemporarySchema; temporary && schema != "" || b.namesTemporary(name) {
		table = Table{Name: Name{schema, name[len(name)-1]}, Temporary: true}
	}
	// A temporary table can be made from the lasting one that it then hides, and the other way round.
	if namesake, ok := b.byName[keyOf(table.Name)]; ok && b.tables[namesake].Temporary != table.Temporary {
		delete(b.byName, keyOf(table.Name))
	}
	b.hasOwnReads = true
	return b.addTable(table, name)
}

func (b *binder) addTable(table Table, written Name) int32 {
	key := keyOf(table.Name)
	id, ok := b.byName[key]
	if !ok {
		id = int32(len(b.tables)) //nolint:gosec // The size of a statement bounds the count.
		b.byName[key] = id
		b.hasTypes = b.hasTypes || table.Types != nil && b.Dialect.PLpgSQL
		b.tables = append(b.tables, boundTable{Table: table, use: TableUse{
			Name: table.Name, Written: written, Known: table.Known, Complete: table.Complete,
			Temporary: table.Temporary, Candidates: table.Candidates,
		}})
	}
	return id
}

func (b *binder) tableName(id int32) string { return strings.Join(b.tables[id].Name, ".") }

// spelling gives a column's name as the table's schema has it.
func (b *binder) spelling(table int32, name string) string {
	columns := b.tables[table].Columns
	if i := lineage.IndexName(columns, name); i >= 0 && !slices.Contains(columns, name) {
		return columns[i]
	}
	return name
}

func (b *binder) tableRelation(id int32, written []string, alias string) *relation {
	t := &b.tables[id]
	if t.columns == nil {
		n := len(t.Columns)
		b.work += n // a wide schema is no fault of the statement
		t.columns = b.columns.Make(n + 1)
		sources := b.sources.Make(n + 1)
		for i := range t.columns {
			if i < n {
				t.columns[i].name = t.Columns[i]
			}
			sources[i] = source{id: b.newEntry(id, t.columns[i].name), uses: asOutput.uses, flags: untouched}
			t.columns[i].sources = sources[i : i+1 : i+1]
		}
		b.entries[sources[n].id].whole = true
		t.columns[n].kind = unlisted
		if t.Complete {
			t.columns[n].kind = future
		}
	}
	r := b.newRelation(t.columns, nil)
	r.alias = alias
	if alias == "" {
		r.alias, r.name = written[len(written)-1], t.Name
	} else if b.Dialect.NamesOutliveAliases {
		r.otherName = written[len(written)-1]
	}
	return r
}

// readTable is tableRelation for a table whose rows are read.
func (b *binder) readTable(table ast.Table) *relation {
	id := b.table(table.Name)
	b.tables[id].use.Read = true
	return b.tableRelation(id, table.Name, table.Alias)
}
