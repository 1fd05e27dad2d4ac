package derive

import (
	"cmp"
	"slices"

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
	return slices.ContainsFunc(t.columns, func(p lineage.Part) bool { return columnLink(nil, p, 0).covers(name) })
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
		a.exports = a.exports || access.Exports
	}
	for _, t := range a.direct {
		// Whatever is named and is not among the base objects stands for others, as a stream does.
		if t.table.view || (len(a.base) > 0 && findTouched(a.base, t.table) == nil) {
			a.views = cmp.Or(a.views, &views{})
			a.views.tables = append(a.views.tables, t.table)
		}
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
			if l.from == read.from && read.extent == oneColumn && l.covers(read.column.Text) {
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
		a.doubts = nil
	case a.Truncated && (!a.sound || a.views != nil):
		a.addDoubt(impact.GapUnreadable, "the warehouse cut its list of objects")
	}
}

// settle decides the links that the SQL left possible, where the account can.
func (a *account) settle(links []link) []link {
	var settled []link
	for _, l := range links {
		entry := findTouched(a.direct, l.from)
		switch {
		case !l.has(impact.Possible) || l.guessed || (entry != nil && entry.columnsUnknown && l.extent != rowsAlone):
		case entry != nil && (l.extent == rowsAlone || (l.extent == oneColumn && entry.lists(l.column.Text))):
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
		own := slices.DeleteFunc(slices.Clone(links), func(l link) bool { return l.from != entry.table })
		for _, column := range entry.columns {
			if !slices.ContainsFunc(own, func(l link) bool { return l.covers(column.Text) && !l.has(impact.Possible) }) {
				l := link{from: entry.table, column: column, behind: behind, flags: flags | impact.Named}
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
			entry.columns = nil
		}
		add(entry, nil, 0)
	}
	for _, entry := range a.base {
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

// changes binds the account's DDL, and notes a statement that only defines.
func (a *account) changes() []change {
	var changes []change
	for _, c := range a.Changes {
		bound := change{kind: c.Kind, view: c.View, temporary: c.Temporary, namespace: a.scope.namespace}
		if c.Container {
			bound.container, bound.toContainer = a.containerName(c.Name), a.containerName(c.To)
		} else if bound.table = a.object(c.Name); bound.table == nil || bound.table.temporary {
			continue
		} else if c.To != "" {
			if bound.to = a.object(c.To); bound.to == nil || bound.to.temporary {
				continue
			}
		}
		for _, column := range c.Columns {
			bound.columns = append(bound.columns, lineage.Column{Name: column})
		}
		if c.Kind == lineage.ChangeClone || (c.Kind == lineage.ChangeCreate && c.View) {
			a.defines = true
		}
		if !slices.ContainsFunc(changes, bound.repeats) {
			changes = append(changes, bound)
		}
	}
	return changes
}

// repeats reports whether two changes are one. A swap is recorded from each side.
func (c change) repeats(other change) bool {
	same := c.table == other.table && c.to == other.to && slices.Equal(c.container, other.container)
	mirrored := c.kind == lineage.ChangeSwap && c.table == other.to && c.to == other.table && slices.Equal(c.container, other.toContainer)
	return c.kind == other.kind && (same || mirrored) && slices.Equal(c.columns, other.columns)
}

func (a *account) containerName(name string) []string {
	if name == "" {
		return nil
	}
	return (&table{parts: identify(a.scope.platform, lineage.SplitName(name), byWarehouse)}).keys()
}

func moves(c change) bool { return c.kind == lineage.ChangeRename || c.kind == lineage.ChangeSwap }

func (a *account) reconcileWrites(changes []change) {
	if len(a.steps) == 0 {
		a.steps = []step{{}}
	}
	last := &a.steps[len(a.steps)-1]
	// The SQL tells more of a definition. The account has the true names of what was moved.
	if len(a.steps) == 1 && (len(last.changes) == 0 || !a.sound || slices.ContainsFunc(changes, moves)) && len(changes) > 0 {
		last.changes = changes
	}
	for _, f := range a.flows() {
		f.links = a.settle(f.links)
	}
	for _, c := range last.changes {
		switch written := slices.ContainsFunc(last.flows, func(f *flow) bool { return f.target == c.table }); {
		case written:
		case c.kind == lineage.ChangeClone && c.to != nil:
			last.flows = append(last.flows, a.copyFlow(c))
		case c.kind == lineage.ChangeCreate && c.view:
			last.flows = append(last.flows, a.viewFlow(c.table))
		}
	}
	if !a.defines && !slices.ContainsFunc(last.changes, moves) {
		for _, written := range mergeWritten(a.Writes) {
			if target := a.object(written.Name); target != nil && !target.temporary {
				a.reconcileWrite(last, target, written)
			}
		}
	}
	if len(last.changes)+len(last.flows) == 0 {
		a.steps = a.steps[:len(a.steps)-1]
	}
}

// mergeWritten joins what several records say of one table. One may name it alone, and another its columns.
func mergeWritten(objects []lineage.WrittenObject) []lineage.WrittenObject {
	var merged []lineage.WrittenObject
	for _, object := range objects {
		if i := slices.IndexFunc(merged, func(other lineage.WrittenObject) bool { return other.Name == object.Name }); i < 0 {
			merged = append(merged, object)
		} else {
			merged[i].Columns = slices.Concat(merged[i].Columns, object.Columns)
			merged[i].ColumnsUnknown = merged[i].ColumnsUnknown || object.ColumnsUnknown
		}
	}
	return merged
}

// viewFlow stands in for a view's definition that is not at hand: any column listed may feed any of the view's.
func (a *account) viewFlow(view *table) *flow {
	f := &flow{target: view, replaces: true}
	for _, l := range a.unexplained(nil, false) {
		if l.behind == nil && l.from != view {
			f.links = append(f.links, l.with(impact.Possible))
		}
	}
	return f
}

func (a *account) reconcileWrite(last *step, target *table, written lineage.WrittenObject) {
	flows := a.flows()
	var f *flow
	if i := slices.IndexFunc(flows, func(f *flow) bool { return f.target == target }); i >= 0 {
		f = flows[i]
	} else {
		f = &flow{target: target, replaces: slices.ContainsFunc(last.changes, func(c change) bool { return c.table == target && creates(c.kind) })}
		for _, column := range written.Columns {
			f.outputs = append(f.outputs, lineage.ColumnPart(column.Name))
		}
		// BigQuery writes a plain query's result to a table that only the job names.
		if a.result != nil && len(a.Writes) == 1 {
			f.links, f.outputs = slices.Clone(a.result.links), a.result.outputs
		}
		last.flows = append(last.flows, f)
	}
	stated := a.writtenLinks(written)
	if len(stated) > 0 {
		f.links = slices.DeleteFunc(f.links, func(l link) bool { return l.guessed })
	}
	for _, l := range stated {
		if !slices.ContainsFunc(f.links, func(other link) bool { return other.sameEnds(l) && !other.has(impact.Possible) }) {
			f.links = append(f.links, l)
		}
	}
	for _, l := range a.unexplained(f.links, !written.ColumnsUnknown || len(stated) > 0) {
		if written.ColumnsUnknown && len(stated) == 0 && l.extent != rowsAlone {
			l.flags |= impact.Possible
		}
		if l.from != target || f.replaces {
			f.links = append(f.links, l)
		}
	}
	f.links = distinct(a.foldTemporary(f.links))
	a.noteLoad(f, written)
}

func (l link) sameEnds(other link) bool {
	return l.from == other.from && l.extent == oneColumn && l.covers(other.column.Text) && columnLink(nil, l.to, 0).covers(other.to.Text)
}

func (a *account) writtenLinks(written lineage.WrittenObject) []link {
	var links []link
	for _, column := range written.Columns {
		for i, source := range slices.Concat(column.Direct, column.Base) {
			from := a.object(source.Object)
			if from == nil || source.Column == "" {
				continue
			}
			l := link{from: from, column: lineage.ColumnPart(source.Column), to: lineage.ColumnPart(column.Name)}
			if i >= len(column.Direct) {
				if slices.Contains(column.Direct, source) {
					continue
				}
				l.behind = a.views
			}
			links = append(links, l)
		}
	}
	return links
}

// noteLoad marks, where there is no SQL to show it, the columns that a statement writes and reads in order to load them.
func (a *account) noteLoad(f *flow, written lineage.WrittenObject) {
	if a.sound || f.replaces {
		return
	}
	for _, column := range written.Columns {
		a.reads = append(a.reads, columnLink(f.target, lineage.ColumnPart(column.Name), lineage.UseWrite).with(impact.Upkeep|impact.Named))
	}
	if slices.ContainsFunc(f.links, func(l link) bool { return l.from != f.target }) {
		for i, l := range a.reads {
			if l.from == f.target {
				a.reads[i].flags |= impact.Upkeep
			}
		}
	}
}
