package derive

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
)

// resolution is a write's links with the scratch tables on the way folded in.
// Writes that resolve alike share one, so a nightly rebuild is one set of edges with many spans.
type resolution struct {
	id    int
	links []link
}

type resolutionKey struct {
	flow *flow
	// through encodes what each source resolved to.
	through string
	gone    bool
}

type resolvedWrite struct {
	*resolution
	// activities are its own and those of the writes folded in.
	activities []*activity
}

type resolveKey struct {
	*write
	// target is the name that the links are for, and movedAt when a rename or swap gave it, if one did.
	target  *table
	movedAt impact.Instant
	// gone is set for the time after some source has gone.
	gone bool
}

type resolver struct {
	*history
	shared map[resolutionKey]*resolution
	newest map[*flow]*resolution
	done   map[resolveKey]resolvedWrite
}

// linkHistory gives each lasting table the writes that its data had while it had that name.
func (b *build) linkHistory() {
	r := resolver{history: b.history, shared: map[resolutionKey]*resolution{}, done: map[resolveKey]resolvedWrite{}}
	type groupKey struct {
		*resolution
		target *table
	}
	groups := map[groupKey]*lineageGroup{}
	add := func(t *tenure, w *write, resolved resolvedWrite, span impact.Span) {
		if span.Since >= span.Until && !t.table.hidden {
			return
		}
		key := groupKey{resolved.resolution, t.table}
		if groups[key] == nil {
			groups[key] = b.links.addLineage(t.table, resolved.links, &impact.Basis{Upkeep: w.flow.upkeep || (w.flow.clones && !w.sources[0].scratch && !w.sources[0].table.hidden)})
			groups[key].creates, groups[key].outputs = w.flow.replaces && len(t.data.writes) == 1, w.flow.outputs
		}
		groups[key].addEvidence(span, resolved.activities, w.definition)
	}
	for _, t := range b.history.tenures {
		for _, w := range t.data.writes {
			if w.Since > t.Until || w.Until < t.Since {
				continue
			}
			span := impact.Span{Since: max(t.Since, w.Since), Until: min(t.Until, w.Until)}
			key := resolveKey{write: w, target: t.table, movedAt: impact.Always}
			if t.data.origin != t {
				key.movedAt = t.Since
			}
			resolved := r.resolve(key, t.data)
			for _, a := range resolved.activities {
				if !t.table.hidden && !t.scratch && !slices.Contains(a.destinations, t.table) {
					a.destinations = append(a.destinations, t.table)
				}
			}
			gone := max(span.Since, goneSince(w, t.table))
			add(t, w, resolved, impact.Span{Since: span.Since, Until: min(gone, span.Until)})
			if gone < span.Until {
				key.gone = true
				add(t, w, r.resolve(key, t.data), impact.Span{Since: gone, Until: span.Until})
			}
		}
	}
}

// recurs reports whether a write has run on more than one day.
func (w *write) recurs() bool {
	return slices.ContainsFunc(w.activities, func(a *activity) bool { return len(a.days) > 1 })
}

// gone reports whether a source that had lineage of its own was dropped for good, or put to another use.
// A view is not concerned, since it reads whatever has the name.
func (t *tenure) gone(reader *table) bool {
	return len(t.data.writes) > 0 && ((t.table.dropped && !t.data.home.open()) || (t.reused && !reader.view))
}

// goneSince gives the time from which a write's sources must be folded because they no longer exist.
func goneSince(w *write, reader *table) impact.Instant {
	since := impact.Forever
	for _, source := range w.sources {
		if source.gone(reader) && !source.scratch && !source.table.hidden {
			since = min(since, source.data.home.Until)
		}
	}
	return since
}

// sourceView is how one source of a write is to be read.
type sourceView struct {
	feeds []*flow
	folds bool
	// lingers is set when it is folded, and whatever has its name may yet be read at the next run.
	lingers bool
	// alsoAs is the name that its data has moved to.
	alsoAs  *table
	renames []columnRename
}

func (r *resolver) resolve(key resolveKey, into *data) resolvedWrite {
	if resolved, ok := r.done[key]; ok {
		return resolved
	}
	w, target := key.write, key.target
	// Until this is done, a cycle that leads back here finds nothing.
	r.done[key] = resolvedWrite{resolution: &resolution{}}
	resolved := resolvedWrite{activities: w.activities}
	var through []byte
	note := func(numbers ...int) {
		for _, n := range numbers {
			through = binary.AppendVarint(through, int64(n))
		}
	}
	views := map[*table]sourceView{}
	for i, source := range w.sources {
		var view sourceView
		earlierSelf := source.table == target && source.data != into
		scratch := source.table.hidden || (source.scratch && (!target.view || source.table.dropped))
		view.lingers = key.gone && !scratch && source.gone(target)
		if view.folds = len(source.data.writes) > 0 && source.data != into && (scratch || earlierSelf || view.lingers); view.folds {
			for _, feed := range source.data.writes {
				if feed.Since <= w.last && feed.Until >= w.Since {
					inner := r.resolve(resolveKey{feed, target, impact.Always, key.gone}, source.data)
					view.feeds = append(view.feeds, &flow{links: inner.links})
					resolved.activities = union(resolved.activities, inner.activities)
					note(i, inner.id)
				}
			}
		}
		// PostgreSQL's views hold on to the data, and not to the name.
		follows := target.view && target.platform.Dialect == "postgres"
		if home := source.data.home; source.moved != nil && source.Until == key.movedAt {
			// Both were moved by one statement, as when a database is swapped.
			view.alsoAs = source.moved.table
		} else if home.open() && (follows || source.table.dropped || source.table.hidden) {
			view.alsoAs = home.table
		}
		if view.alsoAs == source.table || view.alsoAs == target {
			view.alsoAs = nil
		} else if view.alsoAs != nil {
			note(-i-1, view.alsoAs.id)
		}
		if view.renames = source.data.renamesAfter(w.last); view.renames != nil {
			note(-i-1, -len(view.renames))
		}
		views[w.flow.tables[i]] = view
	}
	renames := into.renamesAfter(w.last)
	note(len(renames))

	shared := resolutionKey{w.flow, string(through), key.gone}
	if r.shared[shared] == nil {
		fresh := &resolution{id: len(r.shared) + 1}
		if !w.flow.clones || w.recurs() || views[w.flow.tables[0]].folds {
			fresh.links = resolveLinks(w.flow, views, renames)
		}
		// A table that is rebuilt from itself soon stops gaining links.
		if last := r.newest[w.flow]; last != nil && slices.EqualFunc(last.links, fresh.links, link.equals) {
			fresh = last
		}
		r.shared[shared], r.newest = fresh, with(r.newest, w.flow, fresh)
	}
	resolved.resolution = r.shared[shared]
	r.done[key] = resolved
	return resolved
}

func (d *data) renamesAfter(at impact.Instant) []columnRename {
	if i := slices.IndexFunc(d.renames, func(r columnRename) bool { return r.at >= at }); i >= 0 {
		return d.renames[i:]
	}
	return nil
}

func resolveLinks(f *flow, views map[*table]sourceView, targetRenames []columnRename) []link {
	links := slices.Clip(f.links)
	// A renamed column keeps its old name too, for questions about the time before.
	for _, source := range f.tables {
		for _, rename := range views[source].renames {
			for _, l := range links {
				if l.from == source && l.extent == oneColumn && l.covers(rename.from.Text) {
					l.column = spell(rename.to)
					links = append(links, l)
				}
			}
		}
	}
	for _, rename := range targetRenames {
		for _, l := range links {
			if strings.EqualFold(l.to.text(), rename.from.Text) {
				l.to = spell(rename.to)
				links = append(links, l)
			}
		}
	}
	var moved []link
	for _, l := range links {
		if views[l.from].lingers {
			moved = append(moved, l.with(impact.Possible))
		}
		if l.from = views[l.from].alsoAs; l.from != nil {
			moved = append(moved, l)
		}
	}
	return append(fold(links, func(t *table) ([]*flow, bool) { return views[t].feeds, views[t].folds }), moved...)
}

func (g *lineageGroup) addEvidence(span impact.Span, activities []*activity, d *definition) {
	g.basis.Live = append(g.basis.Live, span)
	for _, a := range activities {
		if !slices.Contains(g.basis.Activities, a.node) {
			g.basis.Activities, g.basis.Texts = append(g.basis.Activities, a.node), union(g.basis.Texts, a.texts())
		}
	}
	if d != nil {
		g.basis.Sightings, g.basis.SQL = append(g.basis.Sightings, d.sighting), d.sql
		if d.text != nil {
			g.basis.Texts = []*impact.Text{d.text}
		}
	}
}
