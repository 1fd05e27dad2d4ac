// Package flow is how the stages speak of dependencies before every column is known: a Link leads from some columns of a
// table, a Flow is the links of one write, and Fold leads links past the working tables on their way.
package flow

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

type Extent uint8

const (
	OneColumn Extent = iota
	// EveryColumn is all but the link's Names, those learned later too.
	EveryColumn
	// KnownColumns are those among the link's Names that the table turns out to have.
	KnownColumns
	// RowsAlone is the table's rows, through no column.
	RowsAlone
)

// Link is a dependency on a table. In a flow it leads to a column of the target, or to all of it.
// Among a statement's reads it leads to the statement. It holds no pointer: see package symbol.
type Link struct {
	From   tables.ID
	Column Name
	Names  Names
	// To is zero for all of the target. If Copies is set, each column leads to the one of its own name.
	To     Name
	Copies bool
	Extent Extent
	Uses   lineage.Uses
	Flags  impact.Flags
	// Guessed is set when To is the query's name for an output, the target's columns being unknown.
	Guessed bool
	// InnerStar is set on the link from the rows of a table under an inner star, and on those that only the star may explain.
	InnerStar bool
	// Condition is set on the condition of an upsert or MERGE, which is a use of the target even by its own loader.
	Condition bool
	// Behind is set when a warehouse says that the table was read through one of these views.
	Behind Views
}

// Column leads from one column, or from all if the name is empty.
func Column(from tables.ID, name lineage.Part, uses lineage.Uses) Link {
	l := Link{From: from, Column: NameOf(name), Uses: uses}
	if name.Text == "" {
		l.Extent = EveryColumn
	}
	if uses.OnlyRows() {
		l.Flags = impact.RowsOnly
	}
	return l
}

func Star(from tables.ID) Link { return Column(from, lineage.Part{}, lineage.UseStar) }

// Columns leads from those of some words that are columns of a table.
func Columns(from tables.ID, words []string, uses lineage.Uses) Link {
	l := Column(from, lineage.Part{}, uses).With(impact.Named)
	l.Extent, l.Names = KnownColumns, NamesOf(words)
	return l
}

func Rows(from tables.ID) Link { return Link{From: from, Extent: RowsAlone, Flags: impact.RowsOnly} }

func AnyColumn(from tables.ID) Link {
	return Link{From: from, Extent: EveryColumn, Flags: impact.Possible}
}

// Copy leads from a table's rows, and from each column to the one of its own name.
func Copy(from tables.ID, except []string) []Link {
	return []Link{{From: from, Extent: EveryColumn, Names: NamesOf(except), Copies: true, Uses: lineage.UseStar}, Rows(from)}
}

func PossibleIf(possible bool) impact.Flags {
	if possible {
		return impact.Possible
	}
	return 0
}

func (l Link) Has(flag impact.Flags) bool { return l.Flags&flag != 0 }

func (l Link) With(flags impact.Flags) Link {
	l.Flags |= flags
	return l
}

func (l Link) Covers(name string) bool {
	switch l.Extent {
	case OneColumn:
		return lineage.SameName(l.Column.Text(), name)
	case EveryColumn:
		return !lineage.ContainsName(l.Names.All(), name)
	case KnownColumns:
		return lineage.ContainsName(l.Names.All(), name)
	}
	return false
}

// AsRead turns a link of a flow into a read by whoever runs it.
func (l Link) AsRead() Link {
	l.To, l.Copies = Name{}, false
	return l
}

// AsIndirect turns what a key, trigger or routine reads into a read by the statement that sets it off.
func (l Link) AsIndirect() Link {
	l.Flags = l.Flags&^impact.Named | impact.Indirect
	return l
}

// SameDependency reports whether two links differ in nothing but their uses.
func (l *Link) SameDependency(other *Link) bool {
	return l.From == other.From && l.Extent == other.Extent && l.Flags == other.Flags && l.Column == other.Column && l.To == other.To &&
		l.Behind == other.Behind && l.Copies == other.Copies && l.Names == other.Names
}

func (l Link) Equal(other Link) bool { return l.SameDependency(&other) && l.Uses == other.Uses }

func Flagged(links []Link, flags impact.Flags) []Link {
	return lists.Changed(links, func(l Link) Link { return l.With(flags) })
}

func Sources(links []Link) (sources []tables.ID) {
	for _, l := range links {
		if !slices.Contains(sources, l.From) {
			sources = append(sources, l.From)
		}
	}
	return sources
}

func From(links []Link, source tables.ID) []Link {
	return lists.Filter(links, func(l Link) bool { return l.From == source })
}

// Distinct merges the links that differ only in their uses. It overwrites the list, which must be the caller's own.
func Distinct(links []Link) []Link {
	// Most lists are short, and a search of them costs less than a map.
	const short = 128
	type ends struct {
		from       tables.ID
		column, to Name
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
				if merged[i].Column == l.Column && merged[i].SameDependency(&l) {
					same = i
				}
			}
		} else {
			key := ends{l.From, l.Column, l.To}
			if i := slices.IndexFunc(buckets[key], func(i int32) bool { return merged[i].SameDependency(&l) }); i >= 0 {
				same = int(buckets[key][i])
			} else {
				buckets[key] = append(buckets[key], int32(len(merged)))
			}
		}
		if same < 0 {
			merged = append(merged, l)
			continue
		}
		kept := &merged[same]
		kept.Uses, kept.InnerStar, kept.Condition = kept.Uses|l.Uses, kept.InnerStar || l.InnerStar, kept.Condition || l.Condition
	}
	return lists.Trimmed(merged)
}
