package replay

import (
	"slices"
	"strconv"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/bind"
	"github.com/downwind-data/downwind/internal/derive/digest"
	"github.com/downwind-data/downwind/internal/derive/evidence"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/schema"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// resolution is a write's links with the scratch tables on the way folded in.
// Writes that resolve alike share one, so a nightly rebuild is one set of edges with many spans.
type resolution struct {
	// id is made from the flow's, and from what each source resolved to.
	id    digest.Sum
	links []flow.Link
}

type viewpoint struct {
	// target is the name that the links are for, and movedAt when a rename or swap gave it, if one did.
	target  tables.ID
	movedAt impact.Instant
	// gone is set for the time after some source has gone.
	gone bool
}

type resolvedWrite struct {
	viewpoint
	resolution
	// activities are its own and those of the writes folded in.
	activities []bind.Activity
}

type resolver struct {
	known *tables.Tables
	// shared is keyed by a resolution's id, and newest by a flow's.
	shared, newest map[digest.Sum]resolution
}

// lineage gives each lasting table the writes that its data had while it had that name.
func (h *history) lineage() (all []Lineage, ends []destination) {
	type groupKey struct {
		resolution digest.Sum
		target     tables.ID
	}
	r := resolver{known: h.editor.Tables, shared: map[digest.Sum]resolution{}, newest: map[digest.Sum]resolution{}}
	places, found := map[groupKey]int{}, map[destination]bool{}
	for _, s := range h.spans {
		target := r.known.Get(s.table)
		add := func(w *write, resolved resolvedWrite, span impact.Span) {
			if span.Since >= span.Until && !target.Hidden {
				return
			}
			key := groupKey{resolved.id, s.table}
			if _, seen := places[key]; !seen {
				places[key] = len(all)
				all = append(all, Lineage{Target: s.table, Links: resolved.links, Outputs: w.flow.Outputs, Doubts: w.flow.Doubts,
					Creates: w.flow.Replaces && len(s.version.writes) == 1, Basis: flow.Basis{Upkeep: w.flow.Clones && !r.isScratch(w.sources[0])}})
			}
			addEvidence(&all[places[key]].Basis, span, resolved.activities, w.definition)
		}
		for _, w := range s.version.writes {
			if w.Since > s.Until || w.Until < s.Since {
				continue
			}
			span, view := impact.Span{Since: max(s.Since, w.Since), Until: min(s.Until, w.Until)}, viewpoint{target: s.table, movedAt: impact.Always}
			if s.version.first != s {
				view.movedAt = s.Since
			}
			resolved := r.resolve(w, view, s.version)
			for _, a := range resolved.activities {
				if e := (destination{activity: a.Key(), table: s.table}); !r.isScratch(s) && !found[e] {
					found[e], ends = true, append(ends, destination{a.Login().Key(), e.activity, e.table})
				}
			}
			gone := max(span.Since, r.goneSince(w, target))
			add(w, resolved, impact.Span{Since: span.Since, Until: min(gone, span.Until)})
			if gone < span.Until {
				view.gone = true
				add(w, r.resolve(w, view, s.version), impact.Span{Since: gone, Until: span.Until})
			}
		}
	}
	return all, ends
}

func addEvidence(basis *flow.Basis, span impact.Span, activities []bind.Activity, d *schema.Definition) {
	// A table that is rebuilt again and again has one span.
	if last := len(basis.Live) - 1; last >= 0 && basis.Live[last].Until == span.Since && span.Since <= span.Until {
		basis.Live[last].Until = span.Until
	} else {
		basis.Live = append(basis.Live, span)
	}
	for _, a := range activities {
		if !slices.Contains(basis.Activities, a.ID) {
			basis.Activities, basis.Texts = append(basis.Activities, a.ID), flow.AddTexts(basis.Texts, a.Statement.Text)
		}
	}
	if d != nil {
		basis.Sightings, basis.SQL = append(basis.Sightings, d.Sighting), d.SQL
		if d.Text.Script != nil {
			basis.Texts = []flow.Text{d.Text}
		}
	}
}

func (r resolver) isScratch(s *nameSpan) bool { return s.scratch || r.known.Get(s.table).Hidden }

// isGone reports whether a source that had lineage of its own was dropped for good, or put to another use.
// A view is not concerned, since it reads whatever has the name.
func (r resolver) isGone(source *nameSpan, reader *tables.Table) bool {
	return len(source.version.writes) > 0 && ((!source.version.last.open() && r.known.Get(source.table).Dropped) || (source.reused && !reader.View))
}

// goneSince gives the time from which a write's sources must be folded because they no longer exist.
func (r resolver) goneSince(w *write, reader *tables.Table) impact.Instant {
	since := impact.Forever
	for _, source := range w.sources {
		if r.isGone(source, reader) && !r.isScratch(source) {
			since = min(since, source.version.last.Until)
		}
	}
	return since
}

type resolvedInput struct {
	feeds [][]flow.Link
	folds bool
	// lingers is set when it is folded, and whatever has its name may yet be read at the next run.
	lingers bool
	// alsoAs is the name that its data has moved to.
	alsoAs  tables.ID
	renames []columnRename
}

func (r resolver) resolve(w *write, view viewpoint, into *tableVersion) resolvedWrite {
	if i := slices.IndexFunc(w.resolved, func(done resolvedWrite) bool { return done.viewpoint == view }); i >= 0 {
		return w.resolved[i]
	}
	// Until this is done, a cycle that leads back here finds nothing.
	place := len(w.resolved)
	w.resolved = append(w.resolved, resolvedWrite{viewpoint: view})
	resolved, target := resolvedWrite{viewpoint: view, activities: w.activities}, r.known.Get(view.target)
	renames := into.renamesAfter(w.last)
	id := w.flow.ID.Add(strconv.FormatBool(view.gone)).AddNumbers(uint64(len(renames)))
	inputs := make([]resolvedInput, len(w.sources))
	for i, source := range w.sources {
		input, t := &inputs[i], r.known.Get(source.table)
		scratch := t.Hidden || (source.scratch && (!target.View || t.Dropped))
		input.lingers = view.gone && !scratch && r.isGone(source, target)
		input.folds = len(source.version.writes) > 0 && source.version != into && (scratch || source.table == target.ID || input.lingers)
		if input.folds {
			for _, feed := range source.version.writesBefore(w) {
				inner := r.resolve(feed, viewpoint{target.ID, impact.Always, view.gone}, source.version)
				input.feeds, resolved.activities = append(input.feeds, inner.links), addActivities(resolved.activities, inner.activities)
				id = id.AddNumbers(uint64(i), uint64(inner.id))
			}
		}
		input.alsoAs, input.renames = otherName(source, t, target, view.movedAt), source.version.renamesAfter(w.last)
		id = id.AddNumbers(input.alsoAs.Sum(), uint64(len(input.renames)))
	}
	if _, seen := r.shared[id]; !seen {
		fresh := resolution{id: id}
		if !w.flow.Clones || w.recurs() || inputs[0].folds {
			fresh.links = r.resolveLinks(w.flow, inputs, renames)
		}
		// A table that is rebuilt from itself soon stops gaining links.
		if last, seen := r.newest[w.flow.ID]; seen && slices.EqualFunc(last.links, fresh.links, flow.Link.Equal) {
			fresh = last
		}
		r.shared[id], r.newest[w.flow.ID] = fresh, fresh
	}
	resolved.resolution = r.shared[id]
	w.resolved[place] = resolved
	return resolved
}

// otherName gives the name under which a target goes on reading a source's data, where that has moved.
func otherName(source *nameSpan, t, target *tables.Table, targetMovedAt impact.Instant) (name tables.ID) {
	follows := target.View && target.Platform.ViewsHoldData
	if last := source.version.last; source.moved != nil && source.Until == targetMovedAt {
		// Both were moved by one statement, as when a database is swapped.
		name = source.moved.table
	} else if last.open() && (follows || t.Dropped || t.Hidden) {
		name = last.table
	}
	if name == t.ID || name == target.ID {
		return tables.ID{}
	}
	return name
}

// recurs reports whether a write has run on more than one day, or again an hour or more after its first run.
func (w *write) recurs() bool {
	return slices.ContainsFunc(w.activities, func(a bind.Activity) bool { return len(a.Days) > 1 || a.LastRun()-a.FirstRun() >= evidence.SameRun })
}

// writesBefore gives the writes whose data a reader of the version saw.
func (v *tableVersion) writesBefore(reader *write) []*write {
	return lists.Filter(v.writes, func(w *write) bool { return w.Since <= reader.last && w.Until >= reader.Since })
}

func (v *tableVersion) renamesAfter(at impact.Instant) []columnRename {
	if i := slices.IndexFunc(v.renames, func(r columnRename) bool { return r.at >= at }); i >= 0 {
		return v.renames[i:]
	}
	return nil
}

func (r resolver) resolveLinks(f *sourcedFlow, inputs []resolvedInput, targetRenames []columnRename) []flow.Link {
	links := slices.Clip(f.Links)
	// A renamed column keeps its old name too, for questions about the time before.
	for i, source := range f.sources {
		for _, rename := range inputs[i].renames {
			for _, l := range links {
				if l.From == source && l.Extent == flow.OneColumn && l.Covers(rename.from.Text) {
					l.Column = flow.NameOf(rename.to)
					links = append(links, l)
				}
			}
		}
	}
	for _, rename := range targetRenames {
		for _, l := range links {
			if lineage.SameName(l.To.Text(), rename.from.Text) {
				l.To = flow.NameOf(rename.to)
				links = append(links, l)
			}
		}
	}
	inputOf := func(source tables.ID) *resolvedInput { return &inputs[slices.Index(f.sources, source)] }
	var moved []flow.Link
	for _, l := range links {
		input := inputOf(l.From)
		if input.lingers {
			moved = append(moved, l.With(impact.Possible))
		}
		if !input.alsoAs.IsZero() {
			l.From = input.alsoAs
			moved = append(moved, l)
		}
	}
	return append(flow.Fold(links, r.known, func(source tables.ID) ([][]flow.Link, bool) { return inputOf(source).feeds, inputOf(source).folds }), moved...)
}
