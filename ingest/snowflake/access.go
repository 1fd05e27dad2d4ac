package snowflake

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/recent"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const (
	directColumn   = "DIRECT_OBJECTS_ACCESSED"
	baseColumn     = "BASE_OBJECTS_ACCESSED"
	modifiedColumn = "OBJECTS_MODIFIED"
	ddlColumn      = "OBJECT_MODIFIED_BY_DDL"
	policiesColumn = "POLICIES_REFERENCED"

	// cacheGeneration is in bytes of JSON, which is larger than the values made from it.
	// It holds a day of a large account, so that a daily job's lineage is read only once.
	cacheGeneration = 80 << 20
)

// accessCache shares one Access between the rows of a statement that is run again and again.
type accessCache struct {
	known  *recent.Cache[xxh3.Uint128, *lineage.Access]
	reader objectReader
}

func newAccessCache() *accessCache {
	// done is never nil, so that an empty list differs from a missing one.
	return &accessCache{known: recent.New[xxh3.Uint128, *lineage.Access](cacheGeneration), reader: objectReader{done: []object{}}}
}

// of gives nil for a row with none of the columns, as an outer join leaves it.
func (c *accessCache) of(row *table.Row) *lineage.Access {
	headings := [...]string{directColumn, baseColumn, modifiedColumn, ddlColumn, policiesColumn}
	var hashes [len(headings) * 16]byte
	size := 0
	for i, column := range headings {
		cell := row.Bytes(column)
		*(*[16]byte)(hashes[i*16:]), size = xxh3.Hash128(cell).Bytes(), size+len(cell)
	}
	key := xxh3.Hash128(hashes[:])
	if access, ok := c.known.Get(key); ok || size == 0 {
		return access
	}
	c.reader.done = c.reader.done[:0]
	access := readAccess(row, &c.reader)
	if row.Failed() {
		return nil
	}
	c.known.Put(key, access, size)
	return access
}

type accessBuilder struct {
	lineage.Access
	row     *table.Row
	reader  *objectReader
	streams []string
}

// readAccess gives nil for a row that does not say what its statement accessed.
func readAccess(row *table.Row, reader *objectReader) *lineage.Access {
	b := accessBuilder{row: row, reader: reader}
	direct, base, ddl := array(row, directColumn), array(row, baseColumn), row.JSON(ddlColumn)
	var directCode, baseCode []string
	b.Direct, directCode = b.reads(directColumn, direct)
	callsUnknown := b.Truncated || direct == nil
	if bytes.Equal(direct, base) && !slices.ContainsFunc(b.Direct, func(o lineage.AccessedObject) bool { return o.View }) {
		b.Base, baseCode = slices.Clone(b.Direct), slices.Clone(directCode)
	} else {
		b.Base, baseCode = b.reads(baseColumn, base)
	}
	b.CallsSQLFunction = (callsUnknown && b.Truncated) || callsSQL(directCode, baseCode)
	for _, o := range b.objects(modifiedColumn, array(row, modifiedColumn)) {
		b.write(o)
	}
	b.enforced(array(row, policiesColumn))
	for _, o := range b.reader.readAll(ddl) {
		b.change(o)
	}
	if direct == nil && base == nil && ddl == nil && len(b.Writes) == 0 && !b.Truncated {
		return nil
	}
	b.Partial = direct == nil && len(b.Base)+len(b.Writes) > 0
	return &b.Access
}

// callsSQL looks for a function that is not among the base objects too, as code in any other language is.
// Overloads can differ in language, so each base object answers for one call only.
func callsSQL(direct, base []string) bool {
	for _, function := range direct {
		i := slices.Index(base, function)
		if i < 0 {
			return true
		}
		base = slices.Delete(base, i, i+1)
	}
	return false
}

// objects gives the elements of a column, and fails the row for one that cannot be made out.
func (b *accessBuilder) objects(column string, list []byte) []object {
	objects := b.reader.readAll(list)
	if slices.ContainsFunc(objects, func(o object) bool { return o.isNameless() }) {
		b.row.Fail(fmt.Errorf("%s has an element with neither objectName nor location", column))
	}
	return objects
}

// enforced notes the policies on whole tables. A policy on a column is listed only when that column is read.
func (b *accessBuilder) enforced(list []byte) {
	for _, o := range b.objects(policiesColumn, list) {
		for policy := range jsonstream.Elements(o.policies) {
			if kind := words(jsonstream.String(policy, "policyKind")); !o.marker && (kind == "" || kind == "ROW ACCESS POLICY") {
				b.Policies = append(b.Policies, lineage.EnforcedPolicy{Name: jsonstream.String(policy, "policyName"), Object: o.name})
			}
		}
	}
}

func array(row *table.Row, column string) []byte {
	value := row.JSON(column)
	if value != nil && value[0] != '[' {
		row.Fail(fmt.Errorf("%s is not a JSON array", column))
	}
	return value
}

// reads gives a list's datasets, and its functions and procedures with their signatures.
func (b *accessBuilder) reads(heading string, list []byte) (objects []lineage.AccessedObject, code []string) {
	for _, o := range b.objects(heading, list) {
		b.Truncated = b.Truncated || o.marker
		if o.domain == domainCode {
			code = append(code, o.name+o.signature)
		}
		if o.marker || !o.isDataset() || o.isPlaceholder() {
			continue
		}
		if o.domain == domainStream {
			b.streams = lists.AddNew(b.streams, o.name)
		}
		read := lineage.AccessedObject{Name: o.name, View: o.domain.isView(), ColumnsUnknown: !o.listsColumns}
		// Snowflake resolves each plain view of its own account to tables.
		read.Imported = heading == baseColumn && strings.EqualFold(o.kind, "View")
		for _, column := range o.columns {
			if column.marker || column.column == "" {
				read.ColumnsUnknown = true
			} else {
				read.Columns = append(read.Columns, column.column)
			}
		}
		slices.Sort(read.Columns)
		read.Columns = slices.Clip(slices.Compact(read.Columns))
		objects = append(objects, read)
	}
	return objects, code
}

func (b *accessBuilder) write(o object) {
	readsAny := len(b.Direct)+len(b.Base) > 0 || b.Truncated
	switch {
	case o.marker:
		b.Truncated = true
	case o.place:
		// PUT and GET write to a place too, but read no table.
		b.Exports = b.Exports || readsAny
	case o.isDataset():
		written := lineage.WrittenObject{Name: o.name, ColumnsUnknown: !o.listsColumns}
		statesSources := false
		for _, column := range o.columns {
			if column.marker || column.column == "" {
				written.ColumnsUnknown = true
				continue
			}
			statesSources = statesSources || column.direct != nil || column.base != nil
			direct, directKnown := b.sources(column.direct, &b.Direct)
			base, baseKnown := b.sources(column.base, &b.Base)
			written.Columns = append(written.Columns, lineage.WrittenColumn{Name: column.column, Direct: direct, Base: base})
			written.ColumnsUnknown = written.ColumnsUnknown || !directKnown || !baseKnown
		}
		written.ColumnsUnknown = written.ColumnsUnknown || (readsAny && !statesSources)
		b.Writes = append(b.Writes, written)
	}
}

// sources reads what a column came from, and adds it to the reads, which can leave it out.
func (b *accessBuilder) sources(list []object, reads *[]lineage.AccessedObject) (columns []lineage.ObjectColumn, known bool) {
	known = true
	for _, o := range list {
		if o.isPlaceholder() && len(b.streams) == 1 {
			o.name, o.domain = b.streams[0], domainStream
		}
		switch {
		case o.marker, o.isPlaceholder(), o.isNameless():
			known = false
		case o.isDataset() && o.column != "":
			columns = append(columns, lineage.ObjectColumn{Object: o.name, Column: o.column})
			addRead(reads, o)
		}
	}
	return columns, known
}

func addRead(reads *[]lineage.AccessedObject, o object) {
	fresh := lineage.AccessedObject{Name: o.name, View: o.domain.isView()}
	read := source.FindOrAdd(reads, fresh, func(read lineage.AccessedObject) bool { return read.Name == o.name })
	if place, found := slices.BinarySearch(read.Columns, o.column); !found {
		read.Columns = slices.Insert(read.Columns, place, o.column)
	}
}
