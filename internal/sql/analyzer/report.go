package analyzer

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/internal/lineage"
)

func unnamedOutput(i int) string { return "_col_" + strconv.Itoa(i) }

// flow reports a result, and records that its columns are consumed.
func (b *binder) flow(r *relation) Flow {
	flow := Flow{Aggregates: b.flowAggregates}
	mark := len(b.stack)
	b.pushRows(r.rows)
	b.pushTextInputs()
	if b.hasTypes || b.out.Holes {
		r = b.newRelation(b.columns.Copy(r.columns...), nil)
		for i := range r.columns {
			c := &r.columns[i]
			c.sources = b.withRowTypes(c.sources)
			if b.isHole(c.name) {
				c.kind, c.sources = opaque, b.merge(nil, c.sources, certain)
			}
		}
	}
	outputs, sources := 0, 0
	for i := range r.columns {
		c := &r.columns[i]
		b.consume(c.sources)
		flow.Open = flow.Open || c.isRun()
		if c.kind == listed {
			outputs, sources = outputs+1, sources+len(c.sources)
			continue
		}
		for _, s := range c.sources {
			if e := &b.entries[s.id]; !e.whole || s.flags&certain == 0 || c.kind >= opaque {
				// It makes columns that have no known name, so it bears on them all.
				b.stack = append(b.stack, s)
			} else {
				flow.Stars = addStar(flow.Stars, Star{Table: int(e.table), Except: e.except, Uses: s.uses})
			}
		}
	}
	rows := b.take(mark)
	b.spend(sources)
	all := make([]Source, 0, sources+len(rows))
	if outputs > 0 {
		flow.Outputs = make([]Output, 0, outputs)
	}
	for i := range r.columns {
		if c := &r.columns[i]; c.kind == listed {
			output := Output{Name: c.name}
			if output.Name == "" {
				output.Name = unnamedOutput(len(flow.Outputs))
			}
			all, output.Sources = b.reported(all, c.sources)
			flow.Outputs = append(flow.Outputs, output)
		}
	}
	_, flow.Rows = b.reported(all, rows)
	return flow
}

// pushTextInputs pushes the values that went into a built statement. Any of them may reach any output.
func (b *binder) pushTextInputs() {
	mark := len(b.stack)
	if b.textVariable == "" || !b.pushVariable(b.textVariable, nil, asOutput) {
		return
	}
	for i := mark; i < len(b.stack); i++ {
		b.stack[i].flags &^= untouched
	}
}

// reported appends sources to all in their public form, and gives the part that it added.
func (b *binder) reported(all []Source, sources []source) (grown, added []Source) {
	start := len(all)
	b.stamp++
	for _, s := range sources {
		id := b.entries[s.id].shown
		e := &b.entries[id]
		if e.whole && b.tables[e.table].Complete {
			continue // its columns are listed one by one
		}
		if e.stamp == b.stamp {
			first := &all[e.slot]
			first.Uses, first.Possible = first.Uses|s.uses, first.Possible && s.flags&certain == 0
			continue
		}
		e.stamp, e.slot = b.stamp, int32(len(all)) //nolint:gosec // The budget bounds the count.
		all = append(all, Source{ColumnRef: b.ref(id), Field: e.field, Uses: s.uses, Possible: s.flags&certain == 0})
	}
	if len(all) == start {
		return all, nil
	}
	return all, slices.Clip(all[start:])
}

// addStar merges stars over one table: a column is left out only if each leaves it out.
func addStar(stars []Star, star Star) []Star {
	const recent = 64
	for i := max(0, len(stars)-recent); i < len(stars); i++ {
		if other := &stars[i]; other.Table == star.Table {
			other.Uses |= star.Uses
			other.Except = slices.DeleteFunc(slices.Clone(other.Except), func(name string) bool { return !slices.Contains(star.Except, name) })
			if len(other.Except) == 0 {
				other.Except = nil
			}
			return stars
		}
	}
	return append(stars, star)
}

// finish lists the statement's tables, reads and stars.
func (b *binder) finish() {
	b.readAliased()
	count := 0
	for id := len(b.entries) - 1; id >= 0; id-- {
		e := &b.entries[id]
		if !e.read {
			continue
		}
		if root := &b.entries[e.root]; root != e {
			root.read, root.certain = true, root.certain || e.certain
			root.uses, root.aggregates = root.uses|e.uses, root.aggregates|e.aggregates
		} else if !e.whole {
			count++
		}
	}
	if count > 0 {
		b.out.Reads = make([]Read, 0, count)
	}
	for id := range b.entries {
		if b.entries[id].read {
			b.report(int32(id)) //nolint:gosec // The budget bounds the count.
		}
	}
	byTable := func(x, y Read) int { return cmp.Compare(x.Table, y.Table) }
	if !slices.IsSortedFunc(b.out.Reads, byTable) {
		slices.SortStableFunc(b.out.Reads, byTable)
	}
	stars := b.out.Stars
	slices.SortStableFunc(stars, func(x, y Star) int { return cmp.Compare(x.Table, y.Table) })
	b.out.Stars = nil
	for _, star := range stars {
		b.out.Stars = addStar(b.out.Stars, star)
	}
	if len(b.tables) > 0 {
		b.out.Tables = make([]TableUse, len(b.tables))
	}
	for i := range b.tables {
		t := &b.tables[i]
		t.use.InnerStar = t.starred && !t.covered
		b.out.Tables[i] = t.use
	}
	if b.hasStandIns {
		b.removeStandIns()
	}
	if b.out.Words != nil {
		b.out.Words = slices.DeleteFunc(b.out.Words, b.isHole)
		slices.Sort(b.out.Words)
		b.out.Words = slices.Compact(b.out.Words)
	}
}

func (b *binder) report(id int32) {
	e := &b.entries[id]
	uses := cmp.Or(e.uses, e.localUses)
	switch table := &b.tables[e.table]; {
	case e.whole && e.certain:
		table.covered = true
		b.out.Stars = append(b.out.Stars, Star{Table: int(e.table), Except: e.except, Uses: uses | lineage.UseStar})
	case e.whole:
		table.use.AnyColumn = true
	case e.root == id:
		e.slot = int32(len(b.out.Reads)) //nolint:gosec // The budget bounds the count.
		b.out.Reads = append(b.out.Reads, Read{ColumnRef: b.ref(id), Uses: uses, Aggregates: e.aggregates, Named: e.named, Possible: !e.certain})
	case e.field != "":
		read := &b.out.Reads[b.entries[e.root].slot]
		// A path stands for the shorter ones that lead to it.
		if last := len(read.Fields) - 1; last >= 0 && leadsTo(read.Fields[last], e.field) {
			read.Fields[last] = e.field
		} else if len(read.Fields) > wide || !slices.ContainsFunc(read.Fields, func(f string) bool { return f == e.field || leadsTo(e.field, f) }) {
			read.Fields = append(read.Fields, e.field)
		}
	}
}

func leadsTo(outer, inner string) bool {
	return len(inner) > len(outer) && inner[len(outer)] == '.' && inner[:len(outer)] == outer
}
