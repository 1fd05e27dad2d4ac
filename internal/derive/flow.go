package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// extent says which of a table's columns a link leads from.
type extent uint8

const (
	oneColumn extent = iota
	// everyColumn is all but the link's names, those learned later too.
	everyColumn
	// knownColumns are those among the link's names that the table turns out to have.
	knownColumns
	// rowsAlone is the table's rows, through no column.
	rowsAlone
)

// link is a dependency on a table. In a flow it leads to a column of the target, or to all of it.
// Among a statement's reads it leads to the statement.
type link struct {
	from   *table
	column spelling
	names  nameList
	// to is empty for all of the target. If copies is set, each column leads to the one of its own name.
	to     spelling
	copies bool
	extent extent
	uses   lineage.Uses
	flags  impact.Flags
	// guessed is set when to is the query's name for an output, the target's columns being unknown.
	guessed bool
	// narrows is set on the link from the rows of a table under an inner star, and on those that only the star may explain.
	narrows bool
	// behind is set when a warehouse says that the table was read through one of these views.
	behind *views
}

type views struct{ tables []*table }

func (l link) has(flag impact.Flags) bool { return l.flags&flag != 0 }

func (l link) with(flags impact.Flags) link {
	l.flags |= flags
	return l
}

// covers reports whether the link leads from the column of a name.
func (l link) covers(name string) bool {
	switch l.extent {
	case oneColumn:
		return strings.EqualFold(l.column.text(), name)
	case everyColumn:
		return !containsFold(l.names.all(), name)
	case knownColumns:
		return containsFold(l.names.all(), name)
	}
	return false
}

func columnLink(from *table, column lineage.Part, uses lineage.Uses) link {
	l := link{from: from, column: spell(column), uses: uses}
	if column.Text == "" {
		l.extent = everyColumn
	}
	if uses.OnlyRows() {
		l.flags = impact.RowsOnly
	}
	return l
}

func rowsLink(from *table) link { return link{from: from, extent: rowsAlone, flags: impact.RowsOnly} }

func doubtLink(from *table) link {
	return link{from: from, extent: everyColumn, flags: impact.Possible}
}

// asRead turns a link of a flow into a read by whoever runs it.
func (l link) asRead() link {
	l.to, l.copies = spelling{}, false
	return l
}

// flow is what one write makes its target from.
type flow struct {
	target *table
	links  []link
	// outputs are the columns that it fills, those made from no column too.
	outputs []lineage.Part
	// tables caches the sources of its links.
	tables []*table
	// filters are the target's own columns that choose which rows are changed or deleted. They count only
	// for a table that is made from others: an application's `WHERE id = ?` is no lineage.
	filters []link
	// calls are the routines that it runs.
	calls []call
	// amends is set for an UPDATE or DELETE, which adds no rows.
	amends bool
	// replaces is set when it takes the place of what the target held.
	replaces bool
	// clones is set for a clone, which is no consumer. It counts only where it publishes a scratch table, or recurs.
	clones bool
	// upkeep is set between a partition and its parent, whose readers read each other.
	upkeep bool
}

func tablesOf(links []link) []*table {
	var tables []*table
	for _, l := range links {
		if !slices.Contains(tables, l.from) {
			tables = append(tables, l.from)
		}
	}
	return tables
}

func linksFrom(links []link, t *table) (own []link) {
	for _, l := range links {
		if l.from == t {
			own = append(own, l)
		}
	}
	return own
}

// fold replaces the links from the tables that feeds answers for with links from what those were made of.
// The flows that it gives must be folded already.
func fold(links []link, feeds func(*table) (flows []*flow, folds bool)) []link {
	if !slices.ContainsFunc(links, func(l link) bool { _, folds := feeds(l.from); return folds }) {
		return links
	}
	var folded []link
	for _, outer := range links {
		flows, folds := feeds(outer.from)
		if !folds {
			folded = append(folded, outer)
			continue
		}
		for _, f := range flows {
			for _, inner := range f.links {
				if l, ok := compose(inner, outer, f); ok {
					folded = append(folded, l)
				}
			}
		}
	}
	return distinct(folded)
}

// compose joins a link into a table with a link out of it, if the one leads to the other.
func compose(inner, outer link, f *flow) (link, bool) {
	l := inner
	l.to, l.copies = outer.to, false
	l.flags = inner.flags&^(impact.Named|impact.Upkeep) | outer.flags&(impact.Possible|impact.RowsOnly)
	if outer.uses&^(lineage.UseOutput|lineage.UseStar) != 0 && !inner.has(impact.RowsOnly) {
		l.uses = inner.uses&^(lineage.UseOutput|lineage.UseStar) | outer.uses
	}
	switch {
	case outer.uses == lineage.UseWrite:
		return l, false
	case inner.has(impact.RowsOnly) && inner.to.empty():
		l.to = spelling{}
	case outer.extent == rowsAlone:
		return l, false
	case inner.copies:
		return composeCopy(l, inner, outer, f)
	case inner.to.empty():
	case !outer.covers(inner.to.text()):
		return l, false
	case outer.copies:
		l.to = inner.to
	}
	return l, true
}

func composeCopy(l, inner, outer link, f *flow) (link, bool) {
	switch outer.extent {
	case oneColumn:
		name := outer.column.part()
		explicit := slices.ContainsFunc(f.links, func(other link) bool { return strings.EqualFold(other.to.text(), name.Text) })
		if explicit || !inner.covers(name.Text) || !inner.from.mayHave(name) {
			return l, false
		}
		l.extent, l.column, l.names = oneColumn, outer.column, nameList{}
		// With several stars, a column that no schema lists may come from any of them.
		if inner.from.find(name) == nil && slices.ContainsFunc(f.links, func(other link) bool { return other.copies && other.from != inner.from }) {
			l.flags |= impact.Possible
		}
	case everyColumn:
		l.names, l.copies = listOf(slices.Concat(inner.names.all(), outer.names.all())), outer.copies
	default:
		l.extent, l.names = knownColumns, outer.names
	}
	return l, true
}

// sameDependency reports whether two links differ in nothing but their uses.
func (l *link) sameDependency(other *link) bool {
	return l.from == other.from && l.extent == other.extent && l.flags == other.flags && l.column == other.column && l.to == other.to &&
		l.behind == other.behind && l.copies == other.copies && slices.Equal(l.names.all(), other.names.all())
}

func (l link) equals(other link) bool { return l.sameDependency(&other) && l.uses == other.uses }

// distinct merges the links that differ only in their uses. It may overwrite them.
func distinct(links []link) []link {
	// Most lists are short, and a search of them costs less than a map.
	const short = 128
	type ends struct {
		from       *table
		column, to spelling
	}
	var buckets map[ends][]int32
	if len(links) > short {
		buckets = make(map[ends][]int32, len(links))
	}
	merged := links[:0]
	for _, l := range links {
		same := -1
		if buckets == nil {
			for i := 0; i < len(merged) && same < 0; i++ {
				if merged[i].column == l.column && merged[i].sameDependency(&l) {
					same = i
				}
			}
		} else {
			key := ends{l.from, l.column, l.to}
			if i := slices.IndexFunc(buckets[key], func(i int32) bool { return merged[i].sameDependency(&l) }); i >= 0 {
				same = int(buckets[key][i])
			} else {
				buckets[key] = append(buckets[key], int32(len(merged)))
			}
		}
		if same < 0 {
			merged = append(merged, l)
		} else {
			merged[same].uses, merged[same].narrows = merged[same].uses|l.uses, merged[same].narrows || l.narrows
		}
	}
	return trimmed(merged)
}
