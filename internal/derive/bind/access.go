package bind

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// accessRow is what a warehouse lists of a statement, set against what its SQL shows.
// The warehouse knows which columns were touched, and the SQL knows how.
type accessRow struct {
	*binder
	row          lineage.Access
	direct, base []listedTable
	// views are those that the statement names. Base objects are reached through them.
	views flow.Views
}

// listedTable is a table in an access row, with the columns that the row gives.
type listedTable struct {
	table          tables.ID
	columns        []lineage.Part
	columnsUnknown bool
}

func (t listedTable) lists(name string) bool {
	return slices.ContainsFunc(t.columns, func(p lineage.Part) bool { return p.Text == "" || lineage.SameName(p.Text, name) })
}

func findListed(list []listedTable, t tables.ID) *listedTable {
	if i := slices.IndexFunc(list, func(other listedTable) bool { return other.table == t }); i >= 0 {
		return &list[i]
	}
	return nil
}

func (b *binder) reconcile() {
	a := accessRow{binder: b}
	for _, access := range b.accesses {
		a.direct, a.base = a.addListed(a.direct, access.Direct), a.addListed(a.base, access.Base)
		a.row.Writes, a.row.Changes = append(a.row.Writes, access.Writes...), append(a.row.Changes, access.Changes...)
		a.row.Truncated, a.row.Partial = a.row.Truncated || access.Truncated, a.row.Partial || access.Partial
		a.row.CallsSQLFunction = a.row.CallsSQLFunction || access.CallsSQLFunction
		a.Exports = a.Exports || access.Exports
	}
	a.Parsed = a.Parsed && !sharesID(b.accesses)
	a.findViews()
	for _, t := range a.base {
		a.BaseTables = append(a.BaseTables, t.table)
	}
	a.correctDoubts()
	changes := a.changes()
	a.compare()
	if !a.OnlyDefines {
		a.Reads = flow.Distinct(slices.Concat(a.decide(a.Reads), a.foldTemporary(a.unexplained(a.Reads, false))))
	}
	a.reconcileWrites(changes)
	if !a.Parsed {
		a.inferRowReads()
	}
	for i, step := range a.Steps {
		a.Steps[i] = step.after(b.unit.outcome)
	}
	a.Steps = slices.DeleteFunc(a.Steps, Step.isEmpty)
}

// findViews takes whatever is named and is not among the base objects to stand for others, as a stream does.
func (a *accessRow) findViews() {
	var views []tables.ID
	var temporary map[tables.ID][]flow.Link
	for _, t := range a.direct {
		if !a.table(t.table).View && (len(a.base) == 0 || findListed(a.base, t.table) != nil) {
			continue
		}
		views = append(views, t.table)
		if t.table.IsTemporary() {
			temporary = lists.Put(temporary, t.table, slices.Concat(a.versions[t.table].allWrites()...))
		}
	}
	a.views = flow.ViewsOf(views, temporary)
}

// noteAccessRows keeps what the access rows say besides the columns, which holds for a statement that failed too.
func (b *binder) noteAccessRows() {
	locate := func(object, path string) {
		if path == "" {
			return
		}
		if t := b.scope.known.Reported(b.Namespace, object); t != nil {
			b.Locations = lists.AddNew(b.Locations, Location{t.ID, path})
		}
	}
	for _, access := range b.accesses {
		b.Traced = b.Traced || access.Traced
		for _, policy := range access.Policies {
			if t := b.scope.known.Reported(b.Namespace, policy.Object); t != nil {
				b.Policies = lists.AddNew(b.Policies, Policy{t.ID, policy.Name})
			}
		}
		for _, object := range slices.Concat(access.Direct, access.Base) {
			locate(object.Name, object.Location)
		}
		for _, object := range access.Writes {
			locate(object.Name, object.Location)
		}
	}
}

// sharesID reports whether the rows are of several statements that have one id, so that the SQL of only one is at hand.
func sharesID(accesses []*lineage.Access) bool {
	project := ""
	return slices.ContainsFunc(accesses, func(access *lineage.Access) bool {
		project = cmp.Or(project, access.Project)
		return access.Project != "" && access.Project != project
	})
}

// inferRowReads marks the reads of a write whose values, by the access row, go into none of its columns.
func (a *accessRow) inferRowReads() {
	links := lists.FlatMap(a.Flows(), func(f *flow.Flow) []flow.Link { return f.Links })
	for i, read := range a.Reads {
		rows, values := false, false
		for _, l := range links {
			if l.From == read.From && read.Extent == flow.OneColumn && l.Covers(read.Column.Text()) {
				rows, values = rows || l.Has(impact.RowsOnly), values || !l.Has(impact.RowsOnly)
			}
		}
		if rows && !values {
			a.Reads[i].Flags |= impact.RowsOnly
		}
	}
}

// object gives the table of a name in the access row, which may be one of the session's. It is zero for one of the warehouse's own.
func (a *accessRow) object(name string) tables.ID {
	t := a.scope.known.Reported(a.scope.namespace, name)
	if t == nil {
		return tables.ID{}
	}
	// The row may mean the table as it was before the statement, or as that left it.
	for _, all := range []temporaries{a.scope.temporary, a.temporary} {
		if _, found := all.find(a.scope.platform, t.Keys(), analyzer.Session{}); found != nil {
			return found.ID
		}
	}
	return t.ID
}

func (a *accessRow) addListed(list []listedTable, objects []lineage.AccessedObject) []listedTable {
	for _, object := range objects {
		t := a.object(object.Name)
		if t.IsZero() {
			continue
		}
		if findListed(list, t) == nil {
			list = append(list, listedTable{table: t})
		}
		entry := findListed(list, t)
		entry.columnsUnknown = entry.columnsUnknown || object.ColumnsUnknown
		for _, column := range object.Columns {
			if column != "" {
				entry.columns = append(entry.columns, lineage.ColumnPart(column))
			}
		}
	}
	return list
}

func (a *accessRow) exhaustive() bool { return !a.row.Partial && !a.row.Truncated }

func (a *accessRow) correctDoubts() {
	switch {
	case a.exhaustive():
		a.Doubts, a.Calls = nil, nil
	case a.row.Truncated && (!a.Parsed || !a.views.IsZero() || a.row.CallsSQLFunction):
		a.addDoubt(impact.GapUnreadable, "the warehouse cut its list of objects")
	}
}

// decide confirms or drops the links that the SQL left possible, where the access row can.
func (a *accessRow) decide(links []flow.Link) []flow.Link {
	if !slices.ContainsFunc(links, func(l flow.Link) bool { return l.Has(impact.Possible) }) {
		return slices.Clip(links)
	}
	var decided []flow.Link
	for _, l := range links {
		entry := findListed(a.direct, l.From)
		switch {
		case !l.Has(impact.Possible) || l.Guessed || (entry != nil && entry.columnsUnknown && l.Extent != flow.RowsAlone):
		case entry != nil && (l.Extent == flow.RowsAlone || (l.Extent == flow.OneColumn && entry.lists(l.Column.Text()))):
			l.Flags &^= impact.Possible
		case a.exhaustive() && (entry != nil || (!l.Has(impact.Upkeep) && findListed(a.base, l.From) == nil)):
			continue
		}
		decided = append(decided, l)
	}
	return decided
}

// unexplained gives links for what the access row lists and the given links do not cover.
// Among a write's links, such a column feeds no output, so it decides the rows.
func (a *accessRow) unexplained(links []flow.Link, decidesRows bool) []flow.Link {
	links = a.decide(links)
	var missing []flow.Link
	add := func(entry listedTable, behind flow.Views, flags impact.Flags) {
		own := flow.From(links, entry.table)
		note := func(l flow.Link) {
			l.Behind = behind
			missing = append(missing, l)
		}
		for _, column := range entry.columns {
			if !slices.ContainsFunc(own, func(l flow.Link) bool { return l.Covers(column.Text) && !l.Has(impact.Possible) }) {
				l := flow.Link{From: entry.table, Column: flow.NameOf(column), Flags: flags | impact.Named}
				if decidesRows {
					l.Flags |= impact.RowsOnly
				}
				note(l)
			}
		}
		// A partial list leaves out what only filters or joins, which nothing but the SQL can supply.
		if (entry.columnsUnknown || (a.row.Partial && !a.Parsed)) && (!a.Parsed || !behind.IsZero() || len(own) == 0) {
			note(flow.AnyColumn(entry.table))
		}
		if len(own) == 0 || decidesRows {
			note(flow.Rows(entry.table))
		}
	}
	for _, entry := range a.direct {
		if entry.table.IsTemporary() && a.Parsed {
			continue
		}
		if a.underInnerStar(entry.table) {
			if a.row.CallsSQLFunction {
				// The inner star explains every column, and the function may read some of them all the same.
				add(entry, flow.Views{}, impact.Possible)
			}
			entry.columns = nil
		}
		add(entry, flow.Views{}, 0)
	}
	for _, entry := range a.base {
		named := findListed(a.direct, entry.table)
		if named != nil && !a.views.IsZero() && a.underInnerStar(entry.table) {
			// The inner star explains every column, and a view may need some of them all the same.
			for _, column := range entry.columns {
				missing = append(missing, flow.Link{From: entry.table, Column: flow.NameOf(column), Behind: a.views, Flags: impact.Possible, InnerStar: true})
			}
		}
		if named != nil {
			entry.columns = slices.DeleteFunc(slices.Clone(entry.columns), func(p lineage.Part) bool { return named.lists(p.Text) })
			if len(entry.columns) == 0 && (!entry.columnsUnknown || a.views.IsZero()) {
				continue
			}
		}
		// Under an inner star over a view, the warehouse lists base columns that go nowhere.
		add(entry, a.views, flow.PossibleIf(slices.ContainsFunc(a.views.IDs(), a.underInnerStar)))
	}
	return missing
}

func (a *accessRow) underInnerStar(t tables.ID) bool {
	return a.Parsed && slices.Contains(a.UnderInnerStar, t)
}
