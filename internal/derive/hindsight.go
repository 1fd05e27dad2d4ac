package derive

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// scratchLife is the longest that a table can exist and still be taken for scratch.
const scratchLife = impact.OneDay

// reviveRead undoes the drop or rename of a name that was read afterwards. It was rolled back,
// or the name was made again out of sight, and the last thing known of it is the best there is.
func (b *build) reviveRead() {
	for _, a := range b.activities {
		for _, l := range a.reads {
			last := b.history.latest[l.from]
			if last == nil || last.open() || a.lastRun() <= last.Until || l.has(impact.Possible) {
				continue
			}
			home := last.data.home
			if b.history.begin(l.from, last.data, last.Until); home.open() {
				last.data.home, home.moved = home, nil
			}
		}
	}
}

// settle decides what only hindsight can: which tables were scratch, and which statements were replaced by others.
func (h *history) settle(tables []*table, namedScratch func(*table) bool) {
	lasting := map[*table]bool{}
	// A table that one statement has made twice in a row has one purpose, however its SQL changes later.
	steady := map[*table]bool{}
	lastFilled := map[*flow]impact.Instant{}
	for _, t := range h.tenures {
		for _, w := range t.data.writes {
			lastFilled[w.flow] = max(lastFilled[w.flow], w.Since)
		}
		if t.next != nil && len(t.data.writes) > 0 && len(t.next.data.writes) > 0 && t.data.writes[0].flow == t.next.data.writes[0].flow {
			steady[t.table] = true
		}
	}
	for _, t := range h.tenures {
		if t.data.home == t {
			t.data.retire()
		}
		life := t.Until - t.Since
		brief := t.Since != impact.Always && !t.open() && life <= scratchLife
		// A table that is dropped and made again at once is being rebuilt.
		staysAway := t.next == nil || t.next.Since-t.Until > life
		t.scratch = t.scratch || (brief && staysAway && t.data.home == t && !t.table.declared)
		t.reused = !t.scratch && !t.table.declared && !steady[t.table] && t.data.home == t && t.next != nil && t.next.data.differsFrom(t.data, lastFilled)
		passing := brief && (t.data.home != t || staysAway)
		lasting[t.table] = lasting[t.table] || (!t.scratch && !passing)
	}
	for _, t := range tables {
		last := h.latest[t]
		t.hidden = t.hidden || namedScratch(t) || (last != nil && !lasting[t] && !t.declared)
		t.dropped = last != nil && !last.open() && t.lastWritten <= last.Until
	}
}

// differsFrom tells a work table put to another use from a table whose SQL was edited: it is made
// from other tables altogether, or the earlier statement comes back afterwards.
func (d *data) differsFrom(earlier *data, lastFilled map[*flow]impact.Instant) bool {
	if len(d.writes) == 0 || len(earlier.writes) == 0 {
		return false
	}
	now, before := d.writes[0], earlier.writes[0]
	if now.flow == before.flow || before.definition != nil || slices.Contains(now.flow.tables, now.flow.target) {
		return false
	}
	return lastFilled[before.flow] > now.Since || !slices.ContainsFunc(now.flow.tables, func(t *table) bool { return slices.Contains(before.flow.tables, t) })
}

// career is all the runs of one statement by one workload into one table.
type career struct {
	flow        *flow
	first, last impact.Instant
	runs        int
}

// retire ends the writes whose workload's SQL has changed: a new statement has done the same work
// when the old one was due, and the old one was never seen again.
func (d *data) retire() {
	if len(d.current) < 2 {
		return
	}
	careers := map[writer]*career{}
	byAuthor := map[string][]*career{}
	for _, w := range d.writes {
		if careers[w.writer] == nil {
			careers[w.writer] = &career{flow: w.flow, first: w.Since}
			byAuthor[w.author] = append(byAuthor[w.author], careers[w.writer])
		}
		c := careers[w.writer]
		c.last, c.runs = w.last, c.runs+w.runs
	}
	for _, list := range byAuthor {
		slices.SortStableFunc(list, func(a, b *career) int { return cmp.Compare(a.first, b.first) })
	}
	for w, writes := range d.current {
		if w.author == "" || (w.flow.replaces && !w.flow.target.isSharded()) || w.flow.upkeep {
			continue
		}
		old, list := careers[w], byAuthor[w.author]
		due := old.last + sameRun
		if old.runs > 1 {
			due = max(due, old.last+(old.last-old.first)/impact.Instant(old.runs-1)*9/10)
		}
		for _, successor := range list[sort.Search(len(list), func(i int) bool { return list[i].first >= old.last+sameRun }):] {
			if successor.last >= due && successor.flow.doesTheWorkOf(old.flow) {
				for _, write := range writes {
					write.Until = max(successor.first, due)
				}
				break
			}
		}
	}
}

// doesTheWorkOf reports whether two writes are of one kind, and fill some of the same columns.
func (f *flow) doesTheWorkOf(old *flow) bool {
	return f.amends == old.amends && (len(f.outputs)+len(old.outputs) == 0 || slices.ContainsFunc(f.outputs, func(p lineage.Part) bool {
		return slices.ContainsFunc(old.outputs, func(q lineage.Part) bool { return strings.EqualFold(p.Text, q.Text) })
	}))
}

// moves gives the other names that a table's data was given from some time on, and when it had them.
func (h *history) moves(t *table, since impact.Instant) (names []*table, spans map[*table][]impact.Span) {
	for held := h.first[t]; held != nil; held = held.next {
		for to := held.moved; held.Until >= since && to != nil && to.table != t; to = to.moved {
			if !to.table.hidden {
				names, spans = union(names, []*table{to.table}), with(spans, to.table, append(spans[to.table], to.Span))
			}
		}
	}
	return names, spans
}
