package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// linker holds links until every table's columns are known, and then makes edges of them.
type linker struct {
	lineage  []*lineageGroup
	readings []*readingGroup
	// byTarget is each view's own lineage, and upstream that through any number of views, by source.
	byTarget map[*table][]*lineageGroup
	upstream map[*table]map[*table][]link
	// fed holds the tables whose making has been seen, even if they are made of no other.
	fed map[*table]bool
	// read holds the tables that something lasting is made from.
	read map[*table]bool
	// into gives the table that each plain SELECT defines or fills.
	into map[*impact.Text]*table
}

// lineageGroup is the links into one table that rest on one basis.
type lineageGroup struct {
	target *table
	links  []link
	basis  *impact.Basis
	// creates is set when the links are all that the target is made of, and outputs then lists its named columns.
	creates bool
	outputs []lineage.Part
}

type readingGroup struct {
	reading *impact.Reading
	links   []link
}

func (k *linker) addLineage(target *table, links []link, basis *impact.Basis) *lineageGroup {
	k.fed = with(k.fed, target, true)
	k.lineage = append(k.lineage, &lineageGroup{target: target, links: links, basis: basis})
	return k.lineage[len(k.lineage)-1]
}

func (k *linker) fills(text *impact.Text, target *table) {
	if text != nil {
		k.into = with(k.into, text, target)
	}
}

func (k *linker) addReading(reading *impact.Reading, links []link) {
	k.readings = append(k.readings, &readingGroup{reading, links})
}

// count is about as many edges as there will be. A link from some columns, but not from all, has one for each.
func (k *linker) count() (edges int) {
	add := func(links []link) {
		for _, l := range links {
			if edges++; l.extent == everyColumn && (l.copies || len(l.names.all()) > 0) {
				edges += max(0, len(l.from.columns)-len(l.names.all()))
			}
		}
	}
	for _, g := range k.lineage {
		add(g.links)
	}
	for _, g := range k.readings {
		add(g.links)
	}
	return edges
}

// lineageByTarget indexes the groups so far.
func (k *linker) lineageByTarget() map[*table][]*lineageGroup {
	groups := map[*table][]*lineageGroup{}
	for _, g := range k.lineage {
		groups[g.target] = append(groups[g.target], g)
	}
	return groups
}

// certainLinks gives the lineage in some groups that is beyond doubt.
func certainLinks(groups []*lineageGroup) []link {
	var certain []link
	for _, g := range groups {
		certain = appendCertain(certain, g.links)
	}
	return certain
}

func appendCertain(certain, links []link) []link {
	for _, l := range links {
		if l.behind == nil && !l.has(impact.Possible) {
			certain = append(certain, l)
		}
	}
	return certain
}

// foldHidden takes the scratch tables out. Whoever still reads one depends on what fed it then,
// or where that cannot be told, on all that ever did.
func (k *linker) foldHidden() {
	lives := map[*table][][]impact.Span{}
	k.lineage = slices.DeleteFunc(k.lineage, func(g *lineageGroup) bool {
		if g.target.hidden {
			g.target.feeds = append(g.target.feeds, &flow{links: g.links})
			lives[g.target] = append(lives[g.target], g.basis.Live)
		}
		return g.target.hidden
	})
	folded := map[*table][]*flow{}
	var feeds func(t *table) ([]*flow, bool)
	feeds = func(t *table) ([]*flow, bool) {
		if _, done := folded[t]; t.hidden && !done {
			folded[t] = nil
			var flows []*flow
			for _, f := range t.feeds {
				flows = append(flows, &flow{links: fold(f.links, feeds)})
			}
			folded[t] = flows
		}
		return folded[t], t.hidden
	}
	for _, g := range k.lineage {
		g.links = fold(g.links, feeds)
	}
	for _, g := range k.readings {
		g.links = fold(g.links, func(t *table) ([]*flow, bool) {
			all, folds := feeds(t)
			var then []*flow
			for i, f := range all {
				if ranDuring(g.reading.Activities, lives[t][i]) {
					then = append(then, f)
				}
			}
			if then == nil {
				return all, folds
			}
			return then, folds
		})
	}
	for t, flows := range folded {
		t.feeds = flows
	}
}

// ranDuring looks at the first and last run of each day. A span's end counts, since a log may give
// the read and the drop that follows it the same second.
func ranDuring(activities []*impact.Activity, spans []impact.Span) bool {
	widened := make([]impact.Span, len(spans))
	for i, span := range spans {
		widened[i] = impact.Span{Since: span.Since, Until: span.Until + 1}
	}
	live := impact.Union(widened...)
	return slices.ContainsFunc(activities, func(a *impact.Activity) bool {
		return slices.ContainsFunc(a.Days, func(day impact.DayCount) bool { return live.Contains(day.Earliest) || live.Contains(day.Latest) })
	})
}

// addColumns gives each table the columns that links name, and then those that stars carry to it.
func (k *linker) addColumns() {
	name := func(l link) {
		if l.extent == oneColumn && (!l.has(impact.Possible) || l.from.mayHave(l.column.part())) {
			l.from.column(l.column.part(), bySQL)
		}
		// A table that only unparsed tokens suggest is not known to exist.
		l.from.known = l.from.known || l.extent == oneColumn || !l.has(impact.Possible)
	}
	for _, g := range k.readings {
		for _, l := range g.links {
			name(l)
		}
	}
	type star struct {
		link
		group *lineageGroup
	}
	var stars, guesses []star
	for _, g := range k.lineage {
		g.target.known = true
		for _, l := range g.links {
			if name(l); !l.to.empty() && l.guessed {
				guesses = append(guesses, star{l, g})
			} else if !l.to.empty() {
				g.target.column(l.to.part(), bySQL)
			}
			if l.copies {
				stars = append(stars, star{l, g})
			}
		}
	}
	// The query's own names stand in only for a table of which nothing else is known.
	guesses = slices.DeleteFunc(guesses, func(s star) bool {
		return len(s.group.target.columns) > 0 || strings.HasPrefix(strings.ToLower(s.to.text()), "_col_")
	})
	for _, s := range guesses {
		s.group.target.column(s.to.part(), bySQL)
	}
	for changed := true; changed; {
		changed = false
		for _, s := range stars {
			changed = s.group.carry(s.link) || changed
		}
	}
}

// carried gives a column's name as a copy has it. Between platforms, case is not kept.
func carried(c *column, from, to *table) lineage.Part {
	if from.platform.Columns == to.platform.Columns {
		return c.part()
	}
	if same := to.findInAnyCase(c.key); same != nil {
		return same.part()
	}
	return lineage.Part{Text: to.platform.Columns.Fold(lineage.Part{Text: c.key})}
}

// carry takes columns along a star, and reports whether a table gained any.
func (g *lineageGroup) carry(star link) (gained bool) {
	from, to := star.from, g.target
	add := func(t *table, name lineage.Part) {
		if !t.complete && t.find(name) == nil {
			t.column(name, bySQL)
			gained = true
		}
	}
	for _, c := range from.columns {
		if !c.dropped && star.covers(c.key) {
			add(to, carried(c, from, to))
		}
	}
	// Where one star is all that a table is made of, what is learned of the copy is learned of the source.
	if g.creates && !star.has(impact.Possible) && !slices.ContainsFunc(g.links, func(l link) bool { return l.copies && l.from != from }) {
		for _, c := range to.columns {
			if star.covers(c.key) && !g.fills(c) {
				add(from, carried(c, to, from))
			}
		}
	}
	return gained
}

func (g *lineageGroup) fills(c *column) bool {
	named := func(p lineage.Part) bool { return strings.EqualFold(p.Text, c.key) }
	return slices.ContainsFunc(g.outputs, named) || slices.ContainsFunc(g.links, func(l link) bool { return named(l.to.part()) })
}

// eachSource visits the nodes that a link leads from, with the column of each if it has one.
func eachSource(l link, visit func(impact.Node, *column)) {
	switch from := l.from.dataset; {
	case from == nil:
	case l.extent == rowsAlone:
		visit(from.Whole(), nil)
	case l.extent == oneColumn:
		if c := l.from.find(l.column.part()); c != nil {
			visit(c.node.Node(), c)
		}
	case l.extent == everyColumn && len(l.names.all()) == 0 && !l.copies:
		visit(from.Any(), nil)
	default:
		for _, c := range l.from.columns {
			if l.covers(c.key) {
				visit(c.node.Node(), c)
			}
		}
	}
}

func (g *lineageGroup) appendEdges(edges []impact.Edge) []impact.Edge {
	for _, l := range g.links {
		// A read that stands in for unknown lineage carries nothing if it is only a write.
		if l.uses == lineage.UseWrite {
			continue
		}
		eachSource(l, func(from impact.Node, c *column) {
			e := impact.Edge{From: from, To: g.target.dataset.Whole(), Uses: l.uses, Flags: l.flags & (impact.Possible | impact.RowsOnly)}
			name := l.to.part()
			if l.copies {
				name = carried(c, l.from, g.target)
			}
			if name.Text != "" {
				if to := g.target.find(name); to != nil {
					e.To = to.node.Node()
				} else if l.guessed {
					// It fills some column for certain, and so reaches the dataset and its stars.
					e.To = g.target.dataset.Any()
				} else {
					return
				}
			}
			if e.From != e.To {
				edges = append(edges, e)
			}
		})
	}
	return edges
}

func (k *linker) addReads(g *readingGroup, assembler impact.Assembler) {
	node := assembler.AddReading(g.reading)
	index := func(t *table, upkeep bool) uint8 {
		i := slices.IndexFunc(g.reading.Tables, func(read impact.ReadTable) bool { return read.Dataset == t.dataset })
		if i < 0 {
			i, g.reading.Tables = len(g.reading.Tables), append(g.reading.Tables, impact.ReadTable{Dataset: t.dataset, Upkeep: true})
		}
		g.reading.Tables[i].Upkeep = g.reading.Tables[i].Upkeep && upkeep
		return uint8(min(i, impact.MaxTable))
	}
	for _, l := range g.links {
		if l.from.dataset == nil {
			continue
		}
		named := l.from
		if l.behind != nil {
			view, _ := k.through(l)
			if shown := slices.IndexFunc(l.behind.tables, func(t *table) bool { return t.dataset != nil }); view == nil && shown >= 0 {
				named = l.behind.tables[shown]
			} else if view != nil && view.dataset != nil {
				named, l.flags = view, l.flags|impact.Behind
			}
		}
		e := impact.Edge{To: node, Uses: l.uses, Flags: l.flags, Table: index(named, l.has(impact.Upkeep))}
		eachSource(l, func(from impact.Node, _ *column) {
			e.From = from
			assembler.AddRead(e)
		})
	}
}
