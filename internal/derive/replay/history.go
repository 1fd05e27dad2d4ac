package replay

import (
	"fmt"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// history keeps data apart from names, because on a rename or a swap lineage follows the data, and readers stay with the name.
type history struct {
	editor *tables.Editor
	// group has the tables whose whole history this is. Of any other, it has only that it was read.
	group keyed.Group[schema.Source]
	// spans are in the order in which they began, and latest is each name's newest, which may have ended.
	spans  []*nameSpan
	latest map[tables.ID]*nameSpan
	flows  map[digest.Sum]*sourcedFlow
	// authors stands for each activity's workload.
	authors map[uint64]string
	// orderedByReads holds the tables that were made and vacated at one time, in an order that only their readers can show.
	orderedByReads map[tables.ID]bool
}

func newHistory(group keyed.Group[schema.Source], editor *tables.Editor) *history {
	return &history{editor: editor, group: group, latest: map[tables.ID]*nameSpan{}}
}

// tables visits those of the group.
func (h *history) tables(yield func(*tables.Table) bool) {
	for _, key := range h.group.Keys {
		for _, t := range h.editor.Family(key).Tables {
			if !yield(t) {
				return
			}
		}
	}
}

// nameSpan is the time for which a version of a table had a name.
type nameSpan struct {
	impact.Span
	table   tables.ID
	version *tableVersion
	// next is the name's next span, and moved the version's.
	next, moved *nameSpan
	// reused is set when a work table was replaced for another purpose.
	reused bool
	// scratch is set when it was made to be read and dropped.
	scratch bool
}

func (s *nameSpan) open() bool { return s.Until == impact.Forever }

// isLast reports whether the version had no other name afterwards.
func (s *nameSpan) isLast() bool { return s.version.last == s }

// tableVersion is a table's content, from its creation to its drop, under whatever names.
type tableVersion struct {
	writes []*write
	// current holds the writes that have not ended.
	current     map[writer][]*write
	first, last *nameSpan
	// emptied is set from a TRUNCATE until the next write.
	emptied bool
	renames []columnRename
}

type columnRename struct {
	at       impact.Instant
	from, to lineage.Part
}

type sourcedFlow struct {
	*flow.Flow
	sources []tables.ID
}

// write is a flow into a version, from when it first ran until it was replaced.
type write struct {
	impact.Span
	flow   *sourcedFlow
	author string
	last   impact.Instant
	runs   int
	// sources are the spans that the flow's sources were in.
	sources []*nameSpan
	// One of these is the evidence.
	activities []bind.Activity
	definition *schema.Definition
	resolved   []resolvedWrite
}

// writer is a flow as one workload runs it. The author is empty for a definition.
type writer struct {
	flow   digest.Sum
	author string
}

func (w *write) writer() writer { return writer{w.flow.ID, w.author} }

func (h *history) define(d *schema.Definition) {
	if d.Stated != nil && len(d.Changes) == 0 {
		h.use(d.Subject, d.At)
	}
	h.step(d.Step, d.At, write{definition: d})
}

func (h *history) run(tied []bind.Activity, at impact.Instant) {
	for _, a := range h.orderTie(tied) {
		author := lists.Ensure(&h.authors, a.ID, func() string { return fmt.Sprint(a.Principal, "\x00", a.Sender.Key(), a.Claims) })
		for _, s := range a.Statement.Steps {
			h.step(s, at, write{author: author, activities: []bind.Activity{a}})
		}
	}
}

func (h *history) step(s bind.Step, at impact.Instant, by write) {
	// A statement reads its sources before it replaces anything.
	sources := make([][]*nameSpan, len(s.Flows))
	for i, f := range s.Flows {
		sourced := lists.Ensure(&h.flows, f.ID, func() *sourcedFlow { return &sourcedFlow{f, flow.Sources(f.Links)} })
		sources[i] = lists.Map(sourced.sources, func(source tables.ID) *nameSpan { return h.use(source, at) })
	}
	kept := false
	for _, c := range s.Changes {
		for _, each := range schema.EachTable(c, h.editor) {
			if !each.Table.IsZero() && !h.editor.Get(each.Table).IsSharded() {
				kept = kept || (each.Kind.Creates() && each.Conditional && h.exists(each.Table))
				h.change(each, at)
			}
		}
	}
	for i, f := range s.Flows {
		by.flow, by.sources = h.flows[f.ID], sources[i]
		h.use(f.Target, at).version.write(by, at, f.Replaces && !kept && !h.editor.Get(f.Target).IsSharded())
	}
}

func (h *history) exists(table tables.ID) bool {
	latest := h.latest[table]
	return latest != nil && latest.open()
}

// use gives a name's current span, and begins one if there is none. A table that was never seen made has always been there.
func (h *history) use(table tables.ID, at impact.Instant) *nameSpan {
	switch latest := h.latest[table]; {
	case latest == nil:
		return h.begin(table, &tableVersion{}, impact.Always)
	case latest.open():
		return latest
	}
	return h.begin(table, &tableVersion{}, at)
}

func (h *history) begin(table tables.ID, v *tableVersion, at impact.Instant) *nameSpan {
	begun := &nameSpan{Span: impact.Span{Since: at, Until: impact.Forever}, table: table, version: v}
	if previous := h.latest[table]; previous != nil {
		previous.Until, previous.next = min(previous.Until, at), begun
	}
	if v.last != nil {
		v.last.moved = begun
	} else {
		v.first = begun
	}
	h.latest[table], v.last, h.spans = begun, begun, append(h.spans, begun)
	return begun
}

// end takes a name from its version, and gives the version.
func (h *history) end(table tables.ID, at impact.Instant) *tableVersion {
	ended := h.use(table, at)
	ended.Until = at
	return ended.version
}

func (h *history) change(c bind.Change, at impact.Instant) {
	gone := h.latest[c.Table] != nil && !h.exists(c.Table)
	switch c.Kind {
	case lineage.ChangeCreate, lineage.ChangeClone, lineage.ChangeLike:
		if !c.Conditional || !h.exists(c.Table) {
			h.begin(c.Table, &tableVersion{}, at).scratch = c.Temporary
		}
	case lineage.ChangeDrop:
		// DROP IF EXISTS of a name never seen proves nothing about it.
		if !gone && (h.latest[c.Table] != nil || !c.Conditional || h.editor.Get(c.Table).Defined) {
			h.end(c.Table, at)
		}
	case lineage.ChangeUndrop:
		if gone {
			h.begin(c.Table, h.latest[c.Table].version, at)
		}
	case lineage.ChangeRename:
		if !c.To.IsZero() && (!gone || !c.Conditional) {
			h.begin(c.To, h.end(c.Table, at), at)
		}
	case lineage.ChangeSwap:
		if !c.To.IsZero() {
			mine, theirs := h.end(c.Table, at), h.end(c.To, at)
			h.begin(c.Table, theirs, at)
			h.begin(c.To, mine, at)
		}
	case lineage.ChangeTruncate:
		h.use(c.Table, at).version.emptied = true
	case lineage.ChangeRenameColumn:
		if v := h.use(c.Table, at).version; len(c.Columns) == 1 && c.NewName != "" {
			v.renames = append(v.renames, columnRename{at, lineage.ColumnPart(c.Columns[0].Name), tables.Exact(c.NewName)})
		}
	}
}

func (v *tableVersion) write(w write, at impact.Instant, replaces bool) {
	readsItself := slices.ContainsFunc(w.sources, func(s *nameSpan) bool { return s.version == v })
	if (replaces && !readsItself) || v.emptied {
		for _, writes := range v.current {
			for _, old := range writes {
				old.Until = at
			}
		}
		v.current, v.emptied = nil, false
	}
	var same *write
	others := slices.DeleteFunc(v.current[w.writer()], func(old *write) bool {
		switch {
		case slices.EqualFunc(old.sources, w.sources, func(a, b *nameSpan) bool { return a.version == b.version }):
			same = old
		case at-old.last >= evidence.SameRun:
			old.Until = at
		}
		return old.Until == at
	})
	if same == nil {
		same = &write{Span: impact.Span{Since: at, Until: impact.Forever}, flow: w.flow, author: w.author, sources: w.sources, definition: w.definition}
		v.writes, others = append(v.writes, same), append(others, same)
	}
	if same.runs == 0 || at-same.last >= evidence.SameRun {
		same.runs++
	}
	same.activities, same.last, v.current = addActivities(same.activities, w.activities), at, lists.Put(v.current, w.writer(), others)
}

func addActivities(list, more []bind.Activity) []bind.Activity {
	return lists.AddNewFunc(list, more, func(a, b bind.Activity) bool { return a.ID == b.ID })
}
