package derive

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

// account is a warehouse's own account of a statement, set against what its SQL shows.
// The warehouse knows which columns were touched, and the SQL knows how.
type account struct {
	*binder
	lineage.Access
	direct, base []touched
	// views are those that the statement names, or nil. Base objects are reached through them.
	views *views
}

type touched struct {
	table          *table
	columns        []lineage.Part
	columnsUnknown bool
}

func (t touched) lists(name string) bool {
	return slices.ContainsFunc(t.columns, func(p lineage.Part) bool { return p.Text == "" || strings.EqualFold(p.Text, name) })
}

func findTouched(list []touched, t *table) *touched {
	if i := slices.IndexFunc(list, func(other touched) bool { return other.table == t }); i >= 0 {
		return &list[i]
	}
	return nil
}

// reconcile corrects a bound statement with the warehouse's account.
func (b *build) reconcile(u *unit) {
	a := account{binder: &binder{build: b, statement: u.bound, scope: u.scope}}
	for _, access := range u.accesses {
		a.direct, a.base = a.touch(a.direct, access.Direct), a.touch(a.base, access.Base)
		a.Writes, a.Changes = append(a.Writes, access.Writes...), append(a.Changes, access.Changes...)
		a.Truncated, a.Partial = a.Truncated || access.Truncated, a.Partial || access.Partial
		a.exports, a.CallsSQLFunction = a.exports || access.Exports, a.CallsSQLFunction || access.CallsSQLFunction
	}
	for _, t := range a.direct {
		// Whatever is named and is not among the base objects stands for others, as a stream does.
		if t.table.view || (len(a.base) > 0 && findTouched(a.base, t.table) == nil) {
			a.views = cmp.Or(a.views, &views{})
			a.views.tables = append(a.views.tables, t.table)
		}
	}
	for _, t := range a.base {
		a.bases = append(a.bases, t.table)
	}
	a.settleDoubts()
	changes := a.changes()
	if !a.defines {
		a.reads = distinct(slices.Concat(a.settle(a.reads), a.foldTemporary(a.unexplained(a.reads, false))))
	}
	a.reconcileWrites(changes)
	if !a.sound {
		a.inferRowReads()
	}
}

// inferRowReads marks the reads of a write whose values, by the account, go into none of its columns.
func (a *account) inferRowReads() {
	var links []link
	for _, f := range a.flows() {
		links = append(links, f.links...)
	}
	for i, read := range a.reads {
		rows, values := false, false
		for _, l := range links {
			if l.from == read.from && read.extent == oneColumn && l.covers(read.column.text()) {
				rows, values = rows || l.has(impact.RowsOnly), values || !l.has(impact.RowsOnly)
			}
		}
		if rows && !values {
			a.reads[i].flags |= impact.RowsOnly
		}
	}
}

// object gives the table of a name in the account, which may be one of the session's.
func (a *account) object(name string) *table {
	t := a.accessed(a.scope.namespace, name)
	if t == nil {
		return nil
	}
	_, before := findTemporary(a.scope.temporary, a.scope.platform.Dialect, t.keys(), analyzer.Session{})
	_, after := findTemporary(a.statement.temporary, a.scope.platform.Dialect, t.keys(), analyzer.Session{})
	return cmp.Or(before, after, t)
}

func (a *account) touch(list []touched, objects []lineage.AccessedObject) []touched {
	for _, object := range objects {
		t := a.object(object.Name)
		if t == nil {
			continue
		}
		if findTouched(list, t) == nil {
			list = append(list, touched{table: t})
		}
		entry := findTouched(list, t)
		entry.columnsUnknown = entry.columnsUnknown || object.ColumnsUnknown
		for _, column := range object.Columns {
			if column != "" {
				entry.columns = append(entry.columns, lineage.ColumnPart(column))
			}
		}
	}
	return list
}

func (a *account) exhaustive() bool { return !a.Partial && !a.Truncated }

func (a *account) settleDoubts() {
	switch {
	case a.exhaustive():
		a.doubts, a.calls = nil, nil
	case a.Truncated && (!a.sound || a.views != nil || a.CallsSQLFunction):
		a.addDoubt(impact.GapUnreadable, "the warehouse cut its list of objects")
	}
}

// settle decides the links that the SQL left possible, where the account can.
func (a *account) settle(links []link) []link {
	if !slices.ContainsFunc(links, func(l link) bool { return l.has(impact.Possible) }) {
		return slices.Clip(links)
	}
	var settled []link
	for _, l := range links {
		entry := findTouched(a.direct, l.from)
		switch {
		case !l.has(impact.Possible) || l.guessed || (entry != nil && entry.columnsUnknown && l.extent != rowsAlone):
		case entry != nil && (l.extent == rowsAlone || (l.extent == oneColumn && entry.lists(l.column.text()))):
			l.flags &^= impact.Possible
		case a.exhaustive() && (entry != nil || (!l.has(impact.Upkeep) && findTouched(a.base, l.from) == nil)):
			continue
		}
		settled = append(settled, l)
	}
	return settled
}

// unexplained gives links for what the account lists and the given links do not cover.
// Among a write's links, such a column feeds no output, so it decides the rows.
func (a *account) unexplained(links []link, decidesRows bool) []link {
	links = a.settle(links)
	var missing []link
	add := func(entry touched, behind *views, flags impact.Flags) {
		own := linksFrom(links, entry.table)
		for _, column := range entry.columns {
			if !slices.ContainsFunc(own, func(l link) bool { return l.covers(column.Text) && !l.has(impact.Possible) }) {
				l := link{from: entry.table, column: spell(column), behind: behind, flags: flags | impact.Named}
				if decidesRows {
					l.flags |= impact.RowsOnly
				}
				missing = append(missing, l)
			}
		}
		// A partial list leaves out what only filters or joins, which nothing but the SQL can supply.
		if (entry.columnsUnknown || (a.Partial && !a.sound)) && (!a.sound || behind != nil || len(own) == 0) {
			l := doubtLink(entry.table)
			l.behind = behind
			missing = append(missing, l)
		}
		if len(own) == 0 || decidesRows {
			l := rowsLink(entry.table)
			l.behind = behind
			missing = append(missing, l)
		}
	}
	for _, entry := range a.direct {
		if entry.table.temporary && a.sound {
			continue
		}
		if a.narrows(entry.table) {
			if a.CallsSQLFunction {
				// The inner star explains every column, and the function may read some of them all the same.
				add(entry, nil, impact.Possible)
			}
			entry.columns = nil
		}
		add(entry, nil, 0)
	}
	for _, entry := range a.base {
		if findTouched(a.direct, entry.table) != nil && a.views != nil && a.narrows(entry.table) {
			// The inner star explains every column, and a view may need some of them all the same.
			for _, column := range entry.columns {
				missing = append(missing, link{from: entry.table, column: spell(column), behind: a.views, flags: impact.Possible, narrows: true})
			}
		}
		if named := findTouched(a.direct, entry.table); named != nil {
			entry.columns = slices.DeleteFunc(slices.Clone(entry.columns), func(p lineage.Part) bool { return named.lists(p.Text) })
			if len(entry.columns) == 0 && (!entry.columnsUnknown || a.views == nil) {
				continue
			}
		}
		// Under an inner star over a view, the warehouse lists base columns that go nowhere.
		add(entry, a.views, possibleIf(a.views != nil && slices.ContainsFunc(a.views.tables, a.narrows)))
	}
	return missing
}

func (a *account) narrows(t *table) bool { return a.sound && slices.Contains(a.narrowed, t) }
