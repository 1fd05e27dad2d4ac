package derive

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
)

func (k *linker) madeFrom(view *table) map[*table][]link {
	if found, done := k.upstream[view]; done {
		return found
	}
	found := map[*table][]link{}
	for pending := []*table{view}; len(pending) > 0; pending = pending[1:] {
		links := certainLinks(k.byTarget[pending[0]])
		for _, f := range pending[0].allFeeds() {
			links = appendCertain(links, f.links)
		}
		for _, l := range links {
			if found[l.from] == nil && l.from.view {
				pending = append(pending, l.from)
			}
			found[l.from] = append(found[l.from], l)
		}
	}
	k.upstream = with(k.upstream, view, found)
	return found
}

// through says which view a base object was read through, if that can be told, and whether that
// view's own lineage already leads to the column.
func (k *linker) through(l link) (view *table, explained bool) {
	for _, view := range l.behind.tables {
		if slices.ContainsFunc(k.madeFrom(view)[l.from], func(own link) bool { return l.extent != oneColumn || own.covers(l.column.text()) }) {
			return view, true
		}
	}
	candidates := l.behind.tables
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(view *table) bool { return len(k.madeFrom(view)) > 0 })
	}
	if len(candidates) == 1 {
		return candidates[0], false
	}
	return nil, false
}

// dropExplained removes the shortcuts to base objects that would only hide the views on the way.
// A certain one to a reading stays, in case the view has changed since it was defined.
func (k *linker) dropExplained() {
	k.byTarget = k.lineageByTarget()
	without := func(links []link, drop func(l link, view *table) bool) []link {
		if !slices.ContainsFunc(links, func(l link) bool { return l.behind != nil }) {
			return links
		}
		return slices.DeleteFunc(slices.Clone(links), func(l link) bool {
			if l.behind == nil {
				return false
			}
			if l.narrows && !slices.ContainsFunc(l.behind.tables, func(view *table) bool { return !k.fed[view] }) {
				return true
			}
			view, explained := k.through(l)
			if explained {
				return drop(l, view)
			}
			// The warehouse lists every column under an inner star in a view, as it does in a query.
			return view != nil && slices.ContainsFunc(k.madeFrom(view)[l.from], func(own link) bool { return own.narrows })
		})
	}
	for _, g := range k.lineage {
		g.links = without(g.links, func(link, *table) bool { return true })
	}
	for _, g := range k.readings {
		g.links = without(g.links, func(l link, view *table) bool {
			return l.has(impact.Possible) || l.extent == rowsAlone || view.hidden || view.temporary
		})
	}
}
