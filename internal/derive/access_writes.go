package derive

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/lineage"
)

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
	return l.from == other.from && l.extent == oneColumn && l.covers(other.column.text()) && (l.to.empty() || strings.EqualFold(l.to.text(), other.to.text()))
}

func (a *account) writtenLinks(written lineage.WrittenObject) []link {
	var links []link
	for _, column := range written.Columns {
		for i, source := range slices.Concat(column.Direct, column.Base) {
			from := a.object(source.Object)
			if from == nil || source.Column == "" {
				continue
			}
			l := link{from: from, column: spell(lineage.ColumnPart(source.Column)), to: spell(lineage.ColumnPart(column.Name))}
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
