package analyzer

import (
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
)

// entry is something of a table that can be read: a column, a field inside one, or the whole row.
type entry struct {
	name, field string
	// except lists the columns that a whole row leaves out.
	except []string
	table  int32
	// root is the entry of a field's column. shown is the entry that an output reports for this one:
	// fields of a struct are reported, and paths into an array or variant are not.
	root, shown int32
	// stamp and slot find the entry in the list being merged.
	stamp, slot int32
	// uses are those that reach a result or a clause. localUses stand in when there are none.
	uses, localUses      lineage.Uses
	aggregates           Aggregates
	whole                bool
	read, named, certain bool
}

type entryKey struct {
	parent int32
	opaque bool
	name   string
}

// source is an entry on its way into a value.
type source struct {
	id         int32
	uses       lineage.Uses
	aggregates Aggregates
	flags      sourceFlags
}

type sourceFlags uint8

const (
	// certain is unset where the name may belong to another table.
	certain sourceFlags = 1 << iota
	// starred is set until the statement refers to the value by a name.
	starred
	// sameName is set while the value goes by the column's own name, so that naming one names the other.
	sameName
	// sameValue is set while the value is the entry itself, so that a field of one is a field of the other.
	sameValue

	untouched = certain | starred | sameName | sameValue
)

const (
	directUses   = lineage.UseOutput | lineage.UseAggregate
	indirectUses = lineage.UseCondition | lineage.UseWindow
)

// compose gives the use of a column that makes a value in the inner way, when that value is used in the outer way.
func compose(inner, outer lineage.Uses) lineage.Uses {
	switch {
	case outer == lineage.UseOutput:
		return inner
	case outer&lineage.RowUses != 0:
		return outer
	case inner&directUses != 0:
		return inner&indirectUses | outer
	}
	return inner | outer&indirectUses
}

func (b *binder) newEntry(table int32, name string) int32 {
	id := int32(len(b.entries)) //nolint:gosec // The budget bounds the count.
	b.entries = append(b.entries, entry{table: table, name: name, root: id, shown: id})
	return id
}

// columnOf gives the entry of a column that a table's schema does not list.
func (b *binder) columnOf(table int32, name string) int32 {
	key := entryKey{parent: -1 - table, name: name}
	id, ok := b.derived[key]
	if !ok {
		id = b.newEntry(table, name)
		b.derived[key] = id
	}
	return id
}

// fieldOf gives the entry of a field. An opaque one lies inside an array or variant, and may have no name.
func (b *binder) fieldOf(parent int32, name string, opaque bool) int32 {
	key := entryKey{parent, opaque, name}
	if id, ok := b.derived[key]; ok {
		return id
	}
	outer := b.entries[parent]
	id := b.newEntry(outer.table, outer.name)
	e := &b.entries[id]
	e.root, e.field = outer.root, outer.field+name
	if outer.field != "" && name != "" {
		e.field = outer.field + "." + name
	}
	if opaque || outer.shown != parent {
		e.shown = outer.shown
	}
	b.spend(len(e.field))
	b.derived[key] = id
	return id
}

// without leaves a column out of the whole rows among sources.
func (b *binder) without(sources []source, name string) []source {
	narrowed := b.sources.Copy(sources...)
	for i, s := range narrowed {
		row := b.entries[s.id]
		if !row.whole || lineage.ContainsName(row.except, name) {
			continue
		}
		key := entryKey{parent: s.id, name: name}
		id, ok := b.derived[key]
		if !ok {
			b.spend(len(row.except) + 1)
			id = b.newEntry(row.table, "")
			b.entries[id].whole, b.entries[id].except = true, append(slices.Clip(row.except), b.spelling(row.table, name))
			b.derived[key] = id
		}
		narrowed[i].id = id
	}
	return narrowed
}

// push adds the sources of a value that is used in a context, and drops some of their flags.
func (b *binder) push(sources []source, c context, drop sourceFlags) {
	b.spend(len(sources) + 1)
	for _, s := range sources {
		s.uses, s.aggregates, s.flags = compose(s.uses, c.uses), s.aggregates|c.aggregates, s.flags&^drop
		b.stack = append(b.stack, s)
	}
}

// pushNamed is push for a value that the statement refers to by its name.
func (b *binder) pushNamed(sources []source, c context, drop sourceFlags) {
	mark := len(b.stack)
	b.push(sources, c, drop)
	for i := mark; i < len(b.stack); i++ {
		s := &b.stack[i]
		e := &b.entries[s.id]
		if e.whole || s.flags&starred == 0 {
			continue
		}
		if s.flags&sameName != 0 {
			e.read, e.named, e.localUses = true, true, e.localUses|s.uses
			e.certain = e.certain || s.flags&certain != 0
		}
		s.flags &^= starred | sameName
	}
}

// take removes the sources pushed since mark, and gives each once.
func (b *binder) take(mark int) []source {
	list := b.stack[mark:]
	b.stack = b.stack[:mark]
	if len(list) > 1 {
		b.stamp++
		merged := list[:0]
		for _, s := range list {
			e := &b.entries[s.id]
			if e.stamp != b.stamp {
				e.stamp, e.slot = b.stamp, int32(len(merged)) //nolint:gosec // The budget bounds the count.
				merged = append(merged, s)
				continue
			}
			first := &merged[e.slot]
			first.uses, first.aggregates, first.flags = first.uses|s.uses, first.aggregates|s.aggregates, first.flags|s.flags
		}
		list = merged
	}
	return b.sources.Copy(list...)
}

// merge gives the sources of a value that comes from either of two.
func (b *binder) merge(first, second []source, dropFromSecond sourceFlags) []source {
	mark := len(b.stack)
	b.push(first, asOutput, 0)
	b.push(second, asOutput, dropFromSecond)
	return b.take(mark)
}

// consume records that sources reach a result or a clause.
func (b *binder) consume(sources []source) {
	for _, s := range sources {
		e := &b.entries[s.id]
		if s.flags&starred != 0 {
			s.uses = s.uses&^lineage.UseOutput | lineage.UseStar
		}
		e.read, e.uses, e.aggregates = true, e.uses|s.uses, e.aggregates|s.aggregates
		e.certain = e.certain || s.flags&certain != 0
	}
}

// markRead records that sources are compared or matched by position, which reads even those that go no further.
func (b *binder) markRead(sources []source, uses lineage.Uses, aggregates Aggregates) {
	b.spend(len(sources))
	for _, s := range sources {
		e := &b.entries[s.id]
		e.read, e.localUses, e.aggregates = true, e.localUses|uses, e.aggregates|aggregates
		if s.flags&starred != 0 {
			e.uses |= lineage.UseStar
		}
		e.certain = e.certain || s.flags&certain != 0
	}
}

// rowSet is the sources that decide a relation's rows. Sets are shared, and flattened only for a result.
type rowSet struct {
	own     []source
	parents []*rowSet
	stamp   int32
}

func (b *binder) inherit(rows, parent *rowSet) {
	if parent != nil && parent != rows {
		rows.parents = b.rowParents.Append(rows.parents, parent)
	}
}

func (b *binder) addRows(rows *rowSet, sources []source) {
	if rows.own == nil {
		rows.own = sources
	} else if sources != nil {
		part := b.rowSets.New()
		part.own = sources
		b.inherit(rows, part)
	}
}

// readForRows makes sources decide the rows, and reads them whether or not those rows reach a result.
func (b *binder) readForRows(rows *rowSet, sources []source, use lineage.Uses) {
	mark := len(b.stack)
	b.push(sources, context{uses: use}, 0)
	b.addRows(rows, b.take(mark))
	b.markRead(sources, 0, 0)
}

// decideRows makes the sources pushed since mark decide the rows.
func (b *binder) decideRows(rows *rowSet, mark int) []source {
	sources := b.withRowTypes(b.take(mark))
	b.consume(sources)
	b.addRows(rows, sources)
	return sources
}

func (b *binder) pushRows(rows *rowSet) {
	b.stamp++
	for pending := b.rowParents.Copy(rows); len(pending) > 0; {
		rows, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if rows == nil || rows.stamp == b.stamp {
			continue
		}
		rows.stamp = b.stamp
		b.push(rows.own, asOutput, sameName|sameValue)
		for _, parent := range rows.parents {
			pending = b.rowParents.Append(pending, parent)
		}
	}
}
