package analyzer

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/ast"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// typeName gives the name in a type's text, or that of an array's elements. It gives nil for one that is built in.
func typeName(text string) []string {
	text, _, _ = strings.Cut(strings.TrimSuffix(text, " array"), "[")
	if text == "" || plainTypes[text] || text[0] != '"' && !strings.Contains(text, `."`) && strings.ContainsAny(text, " (<") {
		return nil
	}
	return lineage.CaseLower.FoldName(text)
}

// plainTypes spares the catalog the common types.
var plainTypes = lexer.WordSet(`int integer bigint smallint int2 int4 int8 serial bigserial numeric decimal real float float4 float8
	text varchar char bpchar name bool boolean date time timetz timestamp timestamptz interval uuid json jsonb bytea oid regclass
	record trigger void money inet cidr xml bit point line path box circle polygon tsvector refcursor`)

// rowOf gives the table that a type is the row of, or nil. What uses a field of the row fails without that column.
func (b *binder) rowOf(dataType []string) *relation {
	if !b.Dialect.PLpgSQL || dataType == nil || len(dataType) == 1 && plainTypes[dataType[0]] {
		return nil
	}
	if _, bound := b.byWritten[keyOf(dataType)]; !bound {
		if table := b.resolve(slices.Clone(dataType)); !table.Known && table.Candidates == nil {
			return nil
		}
	}
	return b.tableRelation(b.table(dataType), dataType, "")
}

// rowOfEntry gives the table whose row a column, or each of its elements, is.
func (b *binder) rowOfEntry(id int32) *relation {
	e := &b.entries[id]
	t := &b.tables[e.table]
	if !b.hasTypes || e.whole || e.field != "" || len(t.Types) != len(t.Columns) {
		return nil
	}
	b.spend(len(t.Columns) / wide)
	if i := slices.Index(t.Columns, e.name); i >= 0 {
		return b.rowOf(typeName(t.Types[i]))
	}
	return nil
}

// withRowTypes adds, to each source that is a table's row, the columns of that table.
func (b *binder) withRowTypes(sources []source) []source {
	if !b.hasTypes {
		return sources
	}
	mark := len(b.stack)
	b.stack = append(b.stack, sources...)
	var seen []*column
	for i := mark; i < len(b.stack); i++ {
		s := b.stack[i]
		if row := b.rowOfEntry(s.id); row != nil && !slices.Contains(seen, &row.columns[0]) {
			seen = append(seen, &row.columns[0])
			b.pushColumns(row.columns, context{uses: s.uses, aggregates: s.aggregates})
		}
	}
	return b.take(mark)
}

// cast pushes a conversion to a table's row type, and reports whether it is one.
func (b *binder) cast(e *ast.Expr, s *scope, c context) bool {
	if !b.Dialect.PLpgSQL {
		return false
	}
	row := b.rowOf(typeName(e.Text))
	if row == nil {
		return false
	}
	value := b.value(e.Args[0], s)
	if operand := e.Args[0]; operand.Kind != ast.Literal || operand.Text != "null" {
		// The value must have as many fields as the table has columns.
		b.readColumns(row.columns)
		b.markRead(value.sources, 0, 0)
	}
	b.members = b.populated(row.columns, value.sources)
	b.pushColumns(b.members, c)
	return true
}

// populated gives a row's fields, each of which may take its value from some sources.
func (b *binder) populated(fields []column, sources []source) []column {
	fields = b.columns.Copy(fields...)
	for i := range fields {
		fields[i].sources = b.merge(fields[i].sources, sources, sameName|sameValue|starred)
	}
	return fields
}

// asType names the fields of a value that goes, by position, into a variable of a table's row type.
func (b *binder) asType(value []column, dataType []string) []column {
	if len(value) == 0 || (&relation{columns: value}).isOpen() {
		return value
	}
	row := b.rowOf(dataType)
	if row == nil || row.isOpen() {
		return value
	}
	fields := b.columns.Copy(row.columns...)
	for i, place := range b.align(value, len(fields)-1, false) {
		if place.column != nil {
			b.markRead(fields[i].sources, 0, 0)
			fields[i].sources = b.merge(fields[i].sources, place.column.sources, 0)
		}
	}
	return fields
}

func (b *binder) readColumns(columns []column) {
	for i := range columns {
		b.markRead(columns[i].sources, 0, 0)
	}
}

// populate gives the fields of json_populate_record and its kind, if its first argument is a row whose fields are
// known, and the sources of its others.
func (b *binder) populate(call *ast.Expr, s *scope) (fields []column, sources []source) {
	if len(call.Args) < 2 {
		return nil, nil
	}
	base := b.value(call.Args[0], s)
	if base.members == nil {
		return nil, nil
	}
	mark := len(b.stack)
	b.walkAll(call.Args[1:], s, asOutput)
	sources = b.take(mark)
	return b.populated(base.members, sources), sources
}

// returnsInto reports a query's result. A star that fills a local record, or a row of its own table, is an inner one.
func (b *binder) returnsInto(r *relation, into [][]string) {
	if len(into) != 1 || len(into[0]) != 1 || !b.locals[into[0][0]] || !b.takesAnyRow(b.types[into[0][0]], r.columns) {
		b.returns(r)
		return
	}
	b.returns(b.newRelation(slices.DeleteFunc(slices.Clone(r.columns), isTableColumn), r.rows))
	b.result, b.defers = r, slices.ContainsFunc(r.columns, isTableColumn)
}

func isTableColumn(c column) bool { return len(c.sources) == 1 && c.sources[0].flags == untouched }

// takesAnyRow reports whether a variable of that type can take the columns, whichever of them is dropped.
func (b *binder) takesAnyRow(dataType []string, columns []column) bool {
	if slices.Equal(dataType, []string{"record"}) {
		return true
	}
	row := b.rowOf(dataType)
	return row != nil && slices.EqualFunc(row.columns, columns, func(x, y column) bool { return slices.Equal(x.sources, y.sources) })
}
