package edges

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/keyed"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
)

// columns gives each table the columns that links name, and then those that stars carry to it.
type columns struct {
	mentions keyed.Results[tables.Mentions]
	named    tables.Learned
	byPiece  keyed.Results[[]*keyed.Linked[*lineageGroup]]
	stars    keyed.Results[*keyed.Linked[*lineageGroup]]
	groups   keyed.Groups[*lineageGroup]
	carried  keyed.Results[tables.Edits]
}

func (s *Stage) addColumns(in Input) {
	c := &s.columns
	c.mentions.Update(func(key keyed.Key, l *keyed.Lookups) tables.Mentions {
		return cmp.Or(s.resolved.Get(nil, key), &piece{}).mentions(in.Jobs.Tables.Tables(l))
	}, s.resolved.Keys())
	tables.Learn(&c.named, &in.Jobs.Tables.Layer, c.mentions.Changes(), func(mentions tables.Mentions) tables.Mentions { return mentions })

	c.byPiece.Update(func(key keyed.Key, l *keyed.Lookups) (stars []*keyed.Linked[*lineageGroup]) {
		for _, g := range cmp.Or(s.resolved.Get(nil, key), &piece{}).lineage {
			if linked := g.linkStars(c.named.Tables(l)); linked != nil {
				stars = append(stars, linked)
			}
		}
		return stars
	}, s.resolved.Keys())
	c.stars.Set(keyed.Split(nil, c.byPiece.Changes(), keyed.GiveLinked[*lineageGroup]))
	c.carried.Update(func(key keyed.Key, l *keyed.Lookups) tables.Edits {
		editor := c.named.Tables(l).Edit()
		for changed := true; changed; {
			changed = false
			for _, g := range c.groups.Get(key).Values {
				for _, star := range g.links {
					changed = (star.Copies && g.carry(star, editor)) || changed
				}
			}
		}
		return editor.Edits(nil)
	}, c.groups.Update(c.stars.Changes()))
	tables.Apply(&s.Tables, &c.named.Layer, c.carried.Changes(), func(edits tables.Edits) tables.Edits { return edits }, nil)
}

func (p *piece) mentions(known *tables.Tables) (mentions tables.Mentions) {
	name := func(l flow.Link) {
		if l.From.IsTemporary() {
			return
		}
		t := known.Get(l.From)
		if l.Extent == flow.OneColumn && (!l.Has(impact.Possible) || t.MayHave(l.Column.Part())) {
			mentions.Column(t, l.Column.Part())
		}
		// A table that only unparsed tokens suggest is not known to exist.
		if l.Extent == flow.OneColumn || !l.Has(impact.Possible) {
			mentions.Known(t)
		}
	}
	for _, g := range p.readings {
		for _, l := range g.links {
			name(l)
		}
	}
	for _, g := range p.lineage {
		target := known.Get(g.target)
		mentions.Known(target)
		for _, l := range g.links {
			name(l)
			switch {
			case l.To.IsZero():
			case !l.Guessed:
				mentions.Column(target, l.To.Part())
			// The query's own names stand in only for a table of which nothing else is known.
			case !strings.HasPrefix(lineage.NameKey(l.To.Text()), "_col_"):
				mentions.Guess(target, l.To.Part())
			}
		}
	}
	return mentions
}

// linkStars ties together the ends of its stars that can gain a column. It leaves out the basis, which changes with each run.
func (g *lineageGroup) linkStars(known *tables.Tables) *keyed.Linked[*lineageGroup] {
	var families []keyed.Key
	for _, l := range g.links {
		for _, end := range [2]tables.ID{l.From, g.target} {
			if l.Copies && !known.Get(end).Complete {
				families = append(families, end.Family())
			}
		}
	}
	if families == nil {
		return nil
	}
	return keyed.Link(g.piece.AddNumbers(uint64(g.place)), &lineageGroup{target: g.target, links: g.links, outputs: g.outputs, creates: g.creates}, families)
}

// carried gives a column's name as a copy has it. Between platforms, case is not kept.
func carried(c *tables.Column, from, to *tables.Table) lineage.Part {
	if from.Platform.Columns == to.Platform.Columns {
		return c.Part()
	}
	if same := to.FindInAnyCase(c.Key); same != nil {
		return same.Part()
	}
	return lineage.Part{Text: to.Platform.Columns.Unquoted(c.Key)}
}

// carry takes columns along a star, and reports whether a table gained any.
func (g *lineageGroup) carry(star flow.Link, editor *tables.Editor) (gained bool) {
	copyColumns := func(fromID, toID tables.ID, keep func(*tables.Column) bool) {
		from, to := editor.Get(fromID), editor.Get(toID)
		for i := 0; i < len(from.Columns) && !to.Complete; i++ {
			c := &from.Columns[i]
			if name := carried(c, from, to); star.Covers(c.Key) && !to.Has(name) && keep(c) {
				to, gained = editor.Change(toID), true
				to.AddColumn(name, tables.BySQL)
			}
		}
	}
	copyColumns(star.From, g.target, func(c *tables.Column) bool { return !c.Dropped })
	// Where one star is all that a table is made of, what is learned of the copy is learned of the source.
	isAnotherStar := func(l flow.Link) bool { return l.Copies && l.From != star.From }
	if g.creates && !star.Has(impact.Possible) && !slices.ContainsFunc(g.links, isAnotherStar) {
		copyColumns(g.target, star.From, func(c *tables.Column) bool { return !g.fills(c.Key) })
	}
	return gained
}

func (g *lineageGroup) fills(column string) bool {
	named := func(p lineage.Part) bool { return lineage.SameName(p.Text, column) }
	return slices.ContainsFunc(g.outputs, named) || slices.ContainsFunc(g.links, func(l flow.Link) bool { return named(l.To.Part()) })
}
