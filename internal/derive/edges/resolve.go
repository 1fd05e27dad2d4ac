package edges

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/attribute"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lists"
)

// resolver leads one piece's links past scratch tables, and sets the base objects that a warehouse lists for a statement
// against the lineage of the views that it names.
type resolver struct {
	lineage    *keyed.Index[*lineageGroup]
	activities *keyed.Results[attribute.Activity]
	known      *tables.Tables
	// folded and upstream keep what writesInto and madeFrom have found.
	folded   map[tables.ID][][]flow.Link
	upstream map[tables.ID]map[tables.ID][]flow.Link
}

func (r *resolver) groupsInto(id tables.ID) []*lineageGroup {
	return r.lineage.Get(r.known.Lookups, tableKey(id))
}

// resolve gives the piece itself if it needs no change.
func (r *resolver) resolve(raw *piece) *piece {
	p := *raw
	p.lineage, p.readings = nil, slices.Clone(p.readings)
	for _, g := range raw.lineage {
		target := r.known.Get(g.target)
		if target.Hidden {
			continue
		}
		links := r.withoutShortcuts(flow.Fold(g.links, r.known, r.feeds), func(flow.Link, tables.ID) bool { return true })
		if target.View || !slices.Equal(links, g.links) {
			g = new(*g)
			g.links, g.ofView = links, target.View
		}
		p.lineage = append(p.lineage, g)
	}
	same := slices.Equal(p.lineage, raw.lineage)
	for i, g := range p.readings {
		// A certain shortcut to a reading stays, in case the view has changed since it was defined.
		p.readings[i].links = r.withoutShortcuts(flow.Fold(g.links, r.known, r.feedsWhen(g.activities)), func(l flow.Link, view tables.ID) bool {
			return l.Has(impact.Possible) || l.Extent == flow.RowsAlone || view.IsTemporary() || r.known.Get(view).Hidden
		})
		same = same && slices.Equal(p.readings[i].links, g.links)
	}
	if same {
		return raw
	}
	return &p
}

// writesInto gives the links of each write into a table, led past scratch tables.
func (r *resolver) writesInto(id tables.ID) [][]flow.Link {
	if _, done := r.folded[id]; !done {
		// Until this is done, a cycle that leads back here finds nothing.
		r.folded = lists.Put(r.folded, id, nil)
		r.folded[id] = lists.Map(r.groupsInto(id), func(g *lineageGroup) []flow.Link { return flow.Fold(g.links, r.known, r.feeds) })
	}
	return r.folded[id]
}

func (r *resolver) feeds(id tables.ID) ([][]flow.Link, bool) {
	if !r.known.Get(id).Hidden {
		return nil, false
	}
	return r.writesInto(id), true
}

// feedsWhen lets whoever reads a scratch table depend on what fed it then, or where that cannot be told, on all that ever did.
func (r *resolver) feedsWhen(activities []uint64) flow.Feeds {
	return func(id tables.ID) ([][]flow.Link, bool) {
		ever, folds := r.feeds(id)
		var then [][]flow.Link
		for i, write := range ever {
			if len(ever) > 1 && r.ranDuring(activities, r.groupsInto(id)[i].basis.Live) {
				then = append(then, write)
			}
		}
		if then == nil {
			return ever, folds
		}
		return then, folds
	}
}

// ranDuring looks at the first and last run of each day. A span's end counts, since a log may give
// the read and the drop that follows it the same second.
func (r *resolver) ranDuring(activities []uint64, spans []impact.Span) bool {
	live := impact.Union(lists.Map(spans, func(span impact.Span) impact.Span { return impact.Span{Since: span.Since, Until: span.Until + 1} })...)
	return slices.ContainsFunc(activities, func(id uint64) bool {
		return slices.ContainsFunc(r.activities.Get(r.known.Lookups, keyed.Key(id)).Days, func(day impact.DayCount) bool {
			return live.Contains(day.Earliest) || live.Contains(day.Latest)
		})
	})
}

func isCertain(l flow.Link) bool { return l.Behind.IsZero() && !l.Has(impact.Possible) }

// madeFrom gives the certain lineage of one of some views, through any number of others, by source.
func (r *resolver) madeFrom(view tables.ID, among flow.Views) map[tables.ID][]flow.Link {
	if found, done := r.upstream[view]; done {
		return found
	}
	found := map[tables.ID][]flow.Link{}
	for pending := []tables.ID{view}; len(pending) > 0; pending = pending[1:] {
		for _, links := range append(slices.Clip(r.writesInto(pending[0])), among.Temporary(pending[0])) {
			for _, l := range links {
				if !isCertain(l) {
					continue
				}
				if found[l.From] == nil && r.known.Get(l.From).View {
					pending = append(pending, l.From)
				}
				found[l.From] = append(found[l.From], l)
			}
		}
	}
	r.upstream = lists.Put(r.upstream, view, found)
	return found
}

// through says which view a base object was read through, if that can be told, and whether that
// view's own lineage already leads to the column.
func (r *resolver) through(l flow.Link) (view tables.ID, explained bool) {
	leadsThere := func(own flow.Link) bool { return l.Extent != flow.OneColumn || own.Covers(l.Column.Text()) }
	for _, view := range l.Behind.IDs() {
		if slices.ContainsFunc(r.madeFrom(view, l.Behind)[l.From], leadsThere) {
			return view, true
		}
	}
	candidates := l.Behind.IDs()
	if len(candidates) > 1 {
		candidates = lists.Filter(candidates, func(view tables.ID) bool { return len(r.madeFrom(view, l.Behind)) == 0 })
	}
	if len(candidates) == 1 {
		return candidates[0], false
	}
	return tables.ID{}, false
}

// withoutShortcuts removes the links to base objects that would only hide the views on the way. One that stays,
// and is known to be through one view, is left with only that view.
func (r *resolver) withoutShortcuts(links []flow.Link, dropsExplained func(l flow.Link, view tables.ID) bool) (kept []flow.Link) {
	if lists.All(links, func(l flow.Link) bool { return l.Behind.IsZero() }) {
		return links
	}
	for _, l := range links {
		if l.Behind.IsZero() {
			kept = append(kept, l)
			continue
		}
		if l.InnerStar && lists.All(l.Behind.IDs(), func(view tables.ID) bool { return made(r.groupsInto(view)) }) {
			continue
		}
		switch view, explained := r.through(l); {
		case explained && dropsExplained(l, view):
		case view.IsZero():
			kept = append(kept, l)
		// The warehouse lists every column under an inner star in a view, as it does in a query.
		case explained || !slices.ContainsFunc(r.madeFrom(view, l.Behind)[l.From], func(own flow.Link) bool { return own.InnerStar }):
			if len(l.Behind.IDs()) > 1 {
				l.Behind = flow.ViewsOf([]tables.ID{view}, nil)
			}
			kept = append(kept, l.With(impact.ThroughView))
		}
	}
	return lists.Trimmed(kept)
}
