package bind

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// compare sets what the SQL alone shows against the objects that the warehouse lists, before the one corrects the other.
func (a *accessRow) compare() {
	if a.text == "" || a.cut || a.OnlyDefines || sharesID(a.accesses) {
		return
	}
	note := func(kind impact.DisagreementKind, subject string) {
		a.Disagreements = lists.AddNew(a.Disagreements, impact.Disagreement{Kind: kind, Subject: subject})
	}
	for _, listed := range a.direct {
		if listed.table.IsTemporary() {
			continue
		}
		a.Compared = true
		own, name := flow.From(a.Reads, listed.table), a.table(listed.table).Name()
		switch {
		case !a.Parsed:
			note(impact.NotParsed, "")
		case own == nil:
			note(impact.MissedTable, name)
		// Under an inner star, a warehouse lists columns that go nowhere.
		case !a.underInnerStar(listed.table):
			for _, column := range listed.columns {
				if !slices.ContainsFunc(own, func(l flow.Link) bool { return l.Covers(column.Text) }) {
					note(impact.MissedColumn, name+"."+column.Text)
				}
			}
		}
	}
	// What a temporary table was made from is among the reads, and not in the list.
	if !a.Compared || !a.Parsed || !a.exhaustive() || len(a.usedTemporary) > 0 {
		return
	}
	for _, l := range a.Reads {
		if l.Extent != flow.OneColumn || l.Has(impact.Possible|impact.Upkeep) || l.Uses == lineage.UseWrite {
			continue
		}
		if listed := findListed(a.direct, l.From); listed == nil || !listed.columnsUnknown && !listed.lists(l.Column.Text()) {
			note(impact.ExtraColumn, a.table(l.From).Name()+"."+l.Column.Text())
		}
	}
}
