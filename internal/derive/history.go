package derive

import (
	"context"
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/store"
)

// sameRun is the time within which a workload's statements count as one run of it.
const sameRun = impact.OneDay / 24

// history replays DDL and writes in order of time. It keeps data apart from names, because on a rename
// or a swap lineage follows the data, and readers stay with the name.
type history struct {
	// latest is each name's newest tenure, which may have ended.
	latest  map[*table]*tenure
	first   map[*table]*tenure
	tenures []*tenure
}

// tenure is the time for which some data had a name.
type tenure struct {
	impact.Span
	table *table
	data  *data
	// next is the name's next tenure, and moved the data's.
	next, moved *tenure
	// reused is set when a work table was replaced for another purpose.
	reused bool
	// scratch is set when it was made to be read and dropped.
	scratch bool
}

func (t *tenure) open() bool { return t.Until == impact.Forever }

// data is a table's content, from its creation to its drop, under whatever names.
type data struct {
	writes []*write
	// current holds the writes that have not ended.
	current map[writer][]*write
	// origin is its first tenure, and home its newest.
	origin, home *tenure
	// emptied is set from a TRUNCATE until the next write.
	emptied bool
	renames []columnRename
}

type columnRename struct {
	at       impact.Instant
	from, to lineage.Part
}

// write is a flow into some data, from when it first ran until it was replaced.
type write struct {
	impact.Span
	writer
	last impact.Instant
	runs int
	// sources are the tenures that the flow's tables had.
	sources []*tenure
	// One of these is the evidence.
	activities []*activity
	definition *definition
}

type writer struct {
	flow *flow
	// author stands for the workload, and is empty for a definition.
	author string
}

// carriesHistory picks the statements whose every run must be replayed.
// It leaves out the inserts and updates of single rows, which are most of an application's log.
func (s *statement) carriesHistory() bool {
	return slices.ContainsFunc(s.steps, func(s step) bool {
		return len(s.changes) > 0 || slices.ContainsFunc(s.flows, func(f *flow) bool { return len(f.links) > 0 || f.replaces })
	})
}

func (b *build) replay(ctx context.Context, st *store.Store, definitions []definition) error {
	h := &history{latest: map[*table]*tenure{}, first: map[*table]*tenure{}}
	b.history = h
	byID, authors := map[uint64]*activity{}, map[uint64]string{}
	var ids []uint64
	b.followCalls(definitions)
	b.countFilters(definitions)
	for _, a := range b.activities {
		if a.carriesHistory() {
			byID[a.ID], ids = a, append(ids, a.ID)
			authors[a.ID] = fmt.Sprint(a.Principal, "\x00", a.signature.Key(), a.Claims)
		}
	}
	next := 0
	defineUntil := func(until impact.Instant) {
		for ; next < len(definitions) && definitions[next].at <= until; next++ {
			d := &definitions[next]
			if d.stated != nil && len(d.changes) == 0 {
				h.tenureOf(b.declared(d.stated.DatasetName), d.at)
			}
			b.applyStep(d.step, d.at, write{definition: d})
		}
	}
	var tie []*activity
	var now impact.Instant
	applyTie := func() {
		defineUntil(now)
		for _, a := range h.orderTie(tie) {
			for _, s := range a.steps {
				b.applyStep(s, now, write{writer: writer{author: authors[a.ID]}, activities: []*activity{a}})
			}
		}
		tie = tie[:0]
	}
	err := st.EachRun(ctx, ids, func(id uint64, at int64, tied bool) {
		if !tied && len(tie) > 0 {
			applyTie()
		}
		now, tie = impact.Instant(at), append(tie, byID[id])
	})
	applyTie()
	defineUntil(impact.Forever)
	b.reviveRead()
	return err
}

// countFilters adds to each flow its target's own filters, if that table is made from others.
func (b *build) countFilters(definitions []definition) {
	derived := map[*table]bool{}
	for _, c := range b.contents {
		if c.Consumer != nil && len(c.Consumer.Inputs) > 0 {
			for _, output := range c.Consumer.Outputs {
				derived[b.declared(output.DatasetName)] = true
			}
		}
	}
	var flows []*flow
	for _, a := range b.activities {
		flows = append(flows, a.flows()...)
	}
	for _, d := range definitions {
		flows = append(flows, d.flows...)
	}
	for _, f := range flows {
		derived[f.target] = derived[f.target] || (!f.amends && !f.upkeep && len(f.links) > 0)
	}
	for _, f := range flows {
		if derived[f.target] {
			f.links, f.filters = append(f.links, f.filters...), nil
		}
	}
}

func (b *build) applyStep(s step, at impact.Instant, by write) {
	h := b.history
	// A statement reads its sources before it replaces anything.
	sources := make([][]*tenure, len(s.flows))
	for i, f := range s.flows {
		for _, t := range f.sourceTables() {
			sources[i] = append(sources[i], h.tenureOf(t, at))
		}
	}
	kept := false
	for _, c := range s.changes {
		for _, each := range b.eachTable(c) {
			if each.table.isSharded() {
				continue
			}
			kept = kept || (creates(each.kind) && each.conditional && h.exists(each.table))
			h.change(each, at)
		}
	}
	for i, f := range s.flows {
		by.flow, by.sources = f, sources[i]
		h.tenureOf(f.target, at).data.write(by, at, f.replaces && !kept && !f.target.isSharded())
	}
}

func (f *flow) sourceTables() []*table {
	if f.tables == nil {
		f.tables = tablesOf(f.links)
	}
	return f.tables
}

func (h *history) exists(t *table) bool { return h.latest[t] != nil && h.latest[t].open() }

// tenureOf gives a name's current tenure. A table that is used and was never seen made has always been there.
func (h *history) tenureOf(t *table, at impact.Instant) *tenure {
	if h.latest[t] == nil {
		at = impact.Always
	}
	if !h.exists(t) {
		h.begin(t, &data{}, at)
	}
	return h.latest[t]
}

func (h *history) begin(t *table, d *data, at impact.Instant) *tenure {
	begun := &tenure{Span: impact.Span{Since: at, Until: impact.Forever}, table: t, data: d}
	if previous := h.latest[t]; previous != nil {
		previous.Until, previous.next = min(previous.Until, at), begun
	} else {
		h.first[t] = begun
	}
	if d.home != nil {
		d.home.moved = begun
	} else {
		d.origin = begun
	}
	h.latest[t], d.home, h.tenures = begun, begun, append(h.tenures, begun)
	return begun
}

// end takes a name from its data, and gives the data.
func (h *history) end(t *table, at impact.Instant) *data {
	ended := h.tenureOf(t, at)
	ended.Until = at
	return ended.data
}

func (h *history) change(c change, at impact.Instant) {
	gone := h.latest[c.table] != nil && !h.exists(c.table)
	switch c.kind {
	case lineage.ChangeCreate, lineage.ChangeClone, lineage.ChangeLike:
		if !c.conditional || !h.exists(c.table) {
			h.begin(c.table, &data{}, at).scratch = c.temporary
		}
	case lineage.ChangeDrop:
		// DROP IF EXISTS of a name never seen proves nothing about it.
		if !gone && (h.latest[c.table] != nil || !c.conditional || c.table.defined) {
			h.end(c.table, at)
		}
	case lineage.ChangeUndrop:
		if gone {
			h.begin(c.table, h.latest[c.table].data, at)
		}
	case lineage.ChangeRename:
		if c.to != nil && (!gone || !c.conditional) {
			h.begin(c.to, h.end(c.table, at), at)
		}
	case lineage.ChangeSwap:
		if c.to != nil {
			mine, theirs := h.end(c.table, at), h.end(c.to, at)
			h.begin(c.table, theirs, at)
			h.begin(c.to, mine, at)
		}
	case lineage.ChangeTruncate:
		h.tenureOf(c.table, at).data.emptied = true
	case lineage.ChangeRenameColumn:
		if d := h.tenureOf(c.table, at).data; len(c.columns) == 1 && c.newName != "" {
			d.renames = append(d.renames, columnRename{at, lineage.ColumnPart(c.columns[0].Name), exact(c.newName)})
		}
	}
}

func (d *data) write(w write, at impact.Instant, replaces bool) {
	readsItself := slices.ContainsFunc(w.sources, func(t *tenure) bool { return t.data == d })
	if (replaces && !readsItself) || d.emptied {
		for _, writes := range d.current {
			for _, old := range writes {
				old.Until = at
			}
		}
		d.current, d.emptied = nil, false
	}
	var same *write
	others := slices.DeleteFunc(d.current[w.writer], func(old *write) bool {
		switch {
		case slices.EqualFunc(old.sources, w.sources, func(a, b *tenure) bool { return a.data == b.data }):
			same = old
		case at-old.last >= sameRun:
			old.Until = at
		}
		return old.Until == at
	})
	if same == nil {
		same = &write{Span: impact.Span{Since: at, Until: impact.Forever}, writer: w.writer, sources: w.sources, definition: w.definition}
		d.writes, others = append(d.writes, same), append(others, same)
	}
	if same.runs == 0 || at-same.last >= sameRun {
		same.runs++
	}
	for _, a := range w.activities {
		if !slices.Contains(same.activities, a) {
			same.activities = append(same.activities, a)
		}
	}
	same.last, d.current = at, with(d.current, w.writer, others)
}
