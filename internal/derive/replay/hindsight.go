package replay

import (
	"cmp"
	"slices"
	"sort"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
)

// scratchLife is the longest that a table can exist and still be taken for scratch.
const scratchLife = impact.OneDay

// reviveIfRead undoes the drop or rename of a name that was read afterwards. It was rolled back,
// or the name was made again out of sight, and the last thing known of it is the best there is.
func (h *history) reviveIfRead(readers func(*keyed.Lookups, keyed.Key) []bind.Logged) {
	for t := range h.tables {
		ended := h.latest[t.ID]
		if ended == nil || ended.open() || !slices.ContainsFunc(readers(h.editor.Lookups, t.ID.Family()), func(s bind.Logged) bool {
			return s.Span().End() > ended.Until && slices.ContainsFunc(s.Reads, func(l flow.Link) bool { return l.From == t.ID && !l.Has(impact.Possible) })
		}) {
			continue
		}
		last := ended.version.last
		h.begin(t.ID, ended.version, ended.Until)
		if last.open() {
			ended.version.last, last.moved = last, nil
		}
	}
}

// settle decides what only hindsight can: which tables were scratch, and which statements were replaced by others.
func (h *history) settle(lastWritten func(tables.ID, *tables.Tables) impact.Instant) {
	// A table that one statement has made twice in a row has one purpose, however its SQL changes later.
	steady, lastFilled := map[tables.ID]bool{}, map[digest.Sum]impact.Instant{}
	for _, s := range h.spans {
		for _, w := range s.version.writes {
			lastFilled[w.flow.ID] = max(lastFilled[w.flow.ID], w.Since)
		}
		if s.next != nil && len(s.version.writes) > 0 && len(s.next.version.writes) > 0 && s.version.writes[0].flow.ID == s.next.version.writes[0].flow.ID {
			steady[s.table] = true
		}
	}
	lasting := map[tables.ID]bool{}
	for _, s := range h.spans {
		if s.isLast() {
			h.endReplacedWrites(s.version)
		}
		life, declared := s.Until-s.Since, h.editor.Get(s.table).Declared
		brief := s.Since != impact.Always && !s.open() && life <= scratchLife
		// A table that is dropped and made again at once is being rebuilt.
		staysAway := s.next == nil || s.next.Since-s.Until > life
		s.scratch = s.scratch || (brief && staysAway && s.isLast() && !declared)
		s.reused = !s.scratch && !declared && !steady[s.table] && s.isLast() && s.next != nil && s.next.version.differsFrom(s.version, lastFilled)
		passing := brief && (!s.isLast() || staysAway)
		lasting[s.table] = lasting[s.table] || (!s.scratch && !passing)
	}
	for t := range h.tables {
		latest := h.latest[t.ID]
		if latest != nil && !lasting[t.ID] && !t.Declared {
			h.editor.Change(t.ID).Hidden = true
		}
		if latest != nil && !latest.open() && lastWritten(t.ID, h.editor.Tables) <= latest.Until {
			h.editor.Change(t.ID).Dropped = true
		}
	}
}

// notPlain gives the families of the tables whose history bears on what is made from them.
func (h *history) notPlain() (families []keyed.Key) {
	eventful := map[tables.ID]bool{}
	for _, s := range h.spans {
		livesOnElsewhere := s.version.last.open() && s.version.last.table != s.table
		eventful[s.table] = eventful[s.table] || s.scratch || s.reused || livesOnElsewhere || s.version.renames != nil
	}
	for t := range h.tables {
		if eventful[t.ID] || h.orderedByReads[t.ID] || t.Hidden || t.Dropped {
			families = append(families, t.ID.Family())
		}
	}
	return families
}

// differsFrom tells a work table put to another use from a table whose SQL was edited: it is made
// from other tables altogether, or the earlier statement comes back afterwards.
func (v *tableVersion) differsFrom(earlier *tableVersion, lastFilled map[digest.Sum]impact.Instant) bool {
	if len(v.writes) == 0 || len(earlier.writes) == 0 {
		return false
	}
	now, before := v.writes[0], earlier.writes[0]
	if now.flow.ID == before.flow.ID || before.definition != nil || slices.Contains(now.flow.sources, now.flow.Target) {
		return false
	}
	return lastFilled[before.flow.ID] > now.Since ||
		!slices.ContainsFunc(now.flow.sources, func(source tables.ID) bool { return slices.Contains(before.flow.sources, source) })
}

// statementRuns is all the runs of one statement by one workload into one table.
type statementRuns struct {
	flow        *flow.Flow
	first, last impact.Instant
	count       int
}

// endReplacedWrites ends the writes whose workload's SQL has changed: a new statement has done the same work
// when the old one was due, and the old one was never seen again.
func (h *history) endReplacedWrites(v *tableVersion) {
	if len(v.current) < 2 {
		return
	}
	byWriter, byAuthor := map[writer]*statementRuns{}, map[string][]*statementRuns{}
	for _, w := range v.writes {
		runs := byWriter[w.writer()]
		if runs == nil {
			runs = &statementRuns{flow: w.flow.Flow, first: w.Since}
			byWriter[w.writer()], byAuthor[w.author] = runs, append(byAuthor[w.author], runs)
		}
		runs.last, runs.count = w.last, runs.count+w.runs
	}
	for _, list := range byAuthor {
		slices.SortStableFunc(list, func(a, b *statementRuns) int { return cmp.Compare(a.first, b.first) })
	}
	for w, writes := range v.current {
		old, list := byWriter[w], byAuthor[w.author]
		if w.author == "" || (old.flow.Replaces && !h.editor.Get(old.flow.Target).IsSharded()) {
			continue
		}
		due := old.last + evidence.SameRun
		if old.count > 1 {
			due = max(due, old.last+(old.last-old.first)/impact.Instant(old.count-1)*9/10)
		}
		for _, successor := range list[sort.Search(len(list), func(i int) bool { return list[i].first >= old.last+evidence.SameRun }):] {
			if successor.last >= due && successor.flow.DoesTheWorkOf(old.flow) {
				for _, write := range writes {
					write.Until = max(successor.first, due)
				}
				break
			}
		}
	}
}

func (h *history) fates() (fates []Fate) {
	moves, stillRead := map[tables.ID][]Move{}, map[tables.ID]bool{}
	for _, s := range h.spans {
		for to := s.moved; to != nil && to.table != s.table; to = to.moved {
			if !h.editor.Get(to.table).Hidden {
				moves[s.table] = append(moves[s.table], Move{Left: s.Until, To: to.table, Span: to.Span})
			}
		}
		for _, w := range s.version.writes {
			for _, source := range w.sources {
				stillRead[source.table] = stillRead[source.table] || (s.open() && w.Until == impact.Forever)
			}
		}
	}
	for t := range h.tables {
		if t.Dropped || moves[t.ID] != nil {
			fates = append(fates, Fate{t.ID, h.latest[t.ID].Until, stillRead[t.ID], moves[t.ID]})
		}
	}
	return fates
}
