package snowflake

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/recent"
	"github.com/downwind-data/downwind/ingest/table"
	"github.com/downwind-data/downwind/internal/lineage"
)

const (
	directColumn   = "DIRECT_OBJECTS_ACCESSED"
	baseColumn     = "BASE_OBJECTS_ACCESSED"
	modifiedColumn = "OBJECTS_MODIFIED"
	ddlColumn      = "OBJECT_MODIFIED_BY_DDL"

	// cacheGeneration is in bytes of JSON, which is larger than the values made from it.
	// It holds a day of a large account, so that a daily job's lineage is read only once.
	cacheGeneration = 80 << 20
)

// accessCache shares one Access between the rows of a statement that is run again and again.
type accessCache struct {
	known *recent.Cache[xxh3.Uint128, *lineage.Access]
}

func newAccessCache() *accessCache {
	return &accessCache{recent.New[xxh3.Uint128, *lineage.Access](cacheGeneration)}
}

// of gives nil for a row with none of the columns, as an outer join leaves it.
func (c *accessCache) of(row *table.Row) *lineage.Access {
	var hashes [4 * 16]byte
	size := 0
	for i, column := range accessColumns {
		cell := row.Bytes(column)
		*(*[16]byte)(hashes[i*16:]), size = xxh3.Hash128(cell).Bytes(), size+len(cell)
	}
	key := xxh3.Hash128(hashes[:])
	if access, ok := c.known.Get(key); ok || size == 0 {
		return access
	}
	access := readAccess(row)
	if row.Failed() {
		return nil
	}
	c.known.Put(key, access, size)
	return access
}

// accessBuilder reads the four columns of one row.
type accessBuilder struct {
	lineage.Access
	streams []string
}

func readAccess(row *table.Row) *lineage.Access {
	var b accessBuilder
	direct, base := array(row, directColumn), array(row, baseColumn)
	var directCode, baseCode []string
	if b.Direct, directCode = b.reads(direct); bytes.Equal(direct, base) {
		b.Base = slices.Clone(b.Direct)
	} else {
		b.Base, baseCode = b.reads(base)
		// Code in any language but SQL is among the base objects too.
		b.CallsSQLFunction = slices.ContainsFunc(directCode, func(name string) bool { return !slices.Contains(baseCode, name) })
	}
	for element := range jsonstream.Elements(array(row, modifiedColumn)) {
		b.write(readObject(element))
	}
	ddl := row.JSON(ddlColumn)
	b.change(ddl)
	for element := range jsonstream.Elements(ddl) {
		b.change(element)
	}
	b.Partial = direct == nil && len(b.Base)+len(b.Writes) > 0
	return &b.Access
}

func array(row *table.Row, column string) []byte {
	value := row.JSON(column)
	if value != nil && value[0] != '[' {
		row.Fail(fmt.Errorf("%s is not a JSON array", column))
	}
	return value
}

// object is an element of any of the arrays, or of a list of sources. Every key is optional.
type object struct {
	domain        domain
	name, column  string
	columns       []byte
	direct, base  []byte
	place, marker bool
}

func readObject(element []byte) (o object) {
	truncatedName, truncatedID := false, false
	for key, value := range jsonstream.Members(element) {
		switch string(key) {
		case "objectDomain":
			o.domain = domainOf(string(jsonstream.Text(value)))
		case "objectName":
			o.name = string(jsonstream.Text(value))
			truncatedName = truncatedName || o.name == "TRUNCATED"
		case "columnName":
			o.column = columnName(string(jsonstream.Text(value)))
			truncatedName = truncatedName || o.column == "TRUNCATED"
		case "objectId", "columnId":
			truncatedID = truncatedID || bytes.HasPrefix(jsonstream.Text(value), []byte("-1"))
		case "columns":
			o.columns = value
		case "directSources", "directSourceColumns":
			o.direct = value
		case "baseSources", "baseSourceColumns":
			o.base = value
		case "location", "locations", "stageKind":
			o.place = o.place || jsonstream.Text(value) != nil
		}
	}
	// A real column can be called TRUNCATED, but has an id.
	o.marker = truncatedName && truncatedID
	o.place = o.place || o.domain == domainStage
	return o
}

// isDataset takes an object of an unknown domain for one if it has columns, so that no read is lost.
func (o object) isDataset() bool {
	return o.name != "" && !o.place &&
		(o.domain.isDataset() || (o.domain == domainUnknown && (len(o.columns) > len("null") || o.column != "")))
}

// isPlaceholder reports whether the object is the nameless view through which a stream is read.
func (o object) isPlaceholder() bool { return strings.Contains(o.name, "$SYS_VIEW_") }

func (o object) listsColumns() bool { return len(o.columns) > 0 && o.columns[0] == '[' }

// reads gives a list's datasets, and the names of its functions and procedures.
func (b *accessBuilder) reads(list []byte) (objects []lineage.AccessedObject, code []string) {
	for element := range jsonstream.Elements(list) {
		o := readObject(element)
		b.Truncated = b.Truncated || o.marker
		if o.domain == domainCode {
			code = append(code, o.name)
		}
		if o.marker || !o.isDataset() || o.isPlaceholder() {
			continue
		}
		if o.domain == domainStream && !slices.Contains(b.streams, o.name) {
			b.streams = append(b.streams, o.name)
		}
		read := lineage.AccessedObject{Name: o.name, View: o.domain.isView(), ColumnsUnknown: !o.listsColumns()}
		for entry := range jsonstream.Elements(o.columns) {
			if column := readObject(entry); column.marker || column.column == "" {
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
		written := lineage.WrittenObject{Name: o.name, ColumnsUnknown: !o.listsColumns()}
		statesSources := false
		for entry := range jsonstream.Elements(o.columns) {
			column := readObject(entry)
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
func (b *accessBuilder) sources(list []byte, reads *[]lineage.AccessedObject) (columns []lineage.ObjectColumn, known bool) {
	known = true
	for element := range jsonstream.Elements(list) {
		o := readObject(element)
		if o.isPlaceholder() && len(b.streams) == 1 {
			o.name, o.domain = b.streams[0], domainStream
		}
		switch {
		case o.marker, o.isPlaceholder():
			known = false
		case o.isDataset() && o.column != "":
			columns = append(columns, lineage.ObjectColumn{Object: o.name, Column: o.column})
			addRead(reads, o)
		}
	}
	return columns, known
}

func addRead(reads *[]lineage.AccessedObject, o object) {
	at := slices.IndexFunc(*reads, func(read lineage.AccessedObject) bool { return read.Name == o.name })
	if at < 0 {
		at, *reads = len(*reads), append(*reads, lineage.AccessedObject{Name: o.name, View: o.domain.isView()})
	}
	read := &(*reads)[at]
	if place, found := slices.BinarySearch(read.Columns, o.column); !found {
		read.Columns = slices.Insert(read.Columns, place, o.column)
	}
}
