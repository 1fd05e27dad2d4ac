package bind

import (
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/derive/tables"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// changes binds the access row's DDL, and notes a statement that only defines.
func (a *accessRow) changes() (changes []Change) {
	for _, c := range a.row.Changes {
		bound := Change{DDL: DDL{Kind: c.Kind, View: c.View}, Temporary: c.Temporary, Namespace: a.scope.namespace}
		if c.Container {
			bound.Container, bound.ToContainer = a.containerName(c.Name), a.containerName(c.To)
		} else if bound.Table = a.object(c.Name); bound.Table.IsZero() || bound.Table.IsTemporary() {
			continue
		} else if c.To != "" {
			if bound.To = a.object(c.To); bound.To.IsZero() || bound.To.IsTemporary() {
				continue
			}
		}
		bound.Columns = lists.Map(c.Columns, func(name string) lineage.Column { return lineage.Column{Name: name} })
		if c.Kind == lineage.ChangeClone || (c.Kind == lineage.ChangeCreate && c.View) {
			a.OnlyDefines = true
		}
		changes = lists.AddNewFunc(changes, []Change{bound}, Change.Repeats)
	}
	return changes
}

func (a *accessRow) containerName(name string) []string {
	if name == "" {
		return nil
	}
	return tables.Keys(a.scope.platform, name)
}

func moves(c Change) bool { return c.Kind.Moves() }

func (a *accessRow) reconcileWrites(changes []Change) {
	if len(a.Steps) == 0 {
		a.Steps = []Step{{}}
	}
	last := &a.Steps[len(a.Steps)-1]
	// The SQL tells more of a definition. The access row has the true names of what was moved.
	if len(a.Steps) == 1 && (len(last.Changes) == 0 || !a.Parsed || slices.ContainsFunc(changes, moves)) && len(changes) > 0 {
		last.Changes = changes
	}
	for _, f := range a.Flows() {
		f.Links = a.decide(f.Links)
	}
	for _, c := range last.Changes {
		switch written := slices.ContainsFunc(last.Flows, func(f *flow.Flow) bool { return f.Target == c.Table }); {
		case written:
		case c.Kind == lineage.ChangeClone && !c.To.IsZero():
			last.Flows = append(last.Flows, a.copyFlow(c))
		case c.Kind == lineage.ChangeCreate && c.View:
			last.Flows = append(last.Flows, a.viewFlow(c.Table))
		}
	}
	if !a.OnlyDefines && !slices.ContainsFunc(last.Changes, moves) {
		for _, written := range mergeWritten(a.row.Writes) {
			if target := a.object(written.Name); !target.IsZero() && !target.IsTemporary() {
				a.reconcileWrite(last, target, written)
			}
		}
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
func (a *accessRow) viewFlow(view tables.ID) *flow.Flow {
	f := &flow.Flow{ID: a.nextID(), Target: view, Replaces: true}
	for _, l := range a.unexplained(nil, false) {
		if l.Behind.IsZero() && l.From != view {
			f.Links = append(f.Links, l.With(impact.Possible))
		}
	}
	return f
}

func (a *accessRow) reconcileWrite(last *Step, target tables.ID, written lineage.WrittenObject) {
	f := lists.Find(a.Flows(), func(f *flow.Flow) bool { return f.Target == target })
	if f == nil {
		f = &flow.Flow{ID: a.nextID(), Target: target, Replaces: slices.ContainsFunc(last.Changes, func(c Change) bool { return c.Table == target && c.Kind.Creates() })}
		f.Outputs = lists.Map(written.Columns, func(column lineage.WrittenColumn) lineage.Part { return lineage.ColumnPart(column.Name) })
		// BigQuery writes a plain query's result to a table that only the job names.
		if a.Result != nil && len(a.row.Writes) == 1 {
			f.Links, f.Outputs = slices.Clone(a.Result.Links), a.Result.Outputs
		}
		last.Flows = append(last.Flows, f)
	}
	stated := a.writtenLinks(written)
	if len(stated) > 0 {
		f.Links = slices.DeleteFunc(f.Links, func(l flow.Link) bool { return l.Guessed })
	}
	for _, l := range stated {
		if !slices.ContainsFunc(f.Links, func(other flow.Link) bool { return sameEnds(other, l) && !other.Has(impact.Possible) }) {
			f.Links = append(f.Links, l)
		}
	}
	for _, l := range a.unexplained(f.Links, !written.ColumnsUnknown || len(stated) > 0) {
		if written.ColumnsUnknown && len(stated) == 0 && l.Extent != flow.RowsAlone {
			l.Flags |= impact.Possible
		}
		if l.From != target || f.Replaces {
			f.Links = append(f.Links, l)
		}
	}
	f.Links = flow.Distinct(a.foldTemporary(f.Links))
	a.noteLoad(f, written)
}

func sameEnds(l, other flow.Link) bool {
	return l.From == other.From && l.Extent == flow.OneColumn && l.Covers(other.Column.Text()) && (l.To.IsZero() || lineage.SameName(l.To.Text(), other.To.Text()))
}

func (a *accessRow) writtenLinks(written lineage.WrittenObject) []flow.Link {
	var links []flow.Link
	for _, column := range written.Columns {
		for i, source := range slices.Concat(column.Direct, column.Base) {
			from := a.object(source.Object)
			if from.IsZero() || source.Column == "" {
				continue
			}
			l := flow.Link{From: from, Column: flow.NameOf(lineage.ColumnPart(source.Column)), To: flow.NameOf(lineage.ColumnPart(column.Name))}
			if i >= len(column.Direct) {
				if slices.Contains(column.Direct, source) {
					continue
				}
				l.Behind = a.views
			}
			links = append(links, l)
		}
	}
	return links
}

// noteLoad marks, where there is no SQL to show it, the columns that a statement writes and reads in order to load them.
func (a *accessRow) noteLoad(f *flow.Flow, written lineage.WrittenObject) {
	if a.Parsed || f.Replaces {
		return
	}
	for _, column := range written.Columns {
		a.Reads = append(a.Reads, flow.Column(f.Target, lineage.ColumnPart(column.Name), lineage.UseWrite).With(impact.Upkeep|impact.Named))
	}
	if slices.ContainsFunc(f.Links, func(l flow.Link) bool { return l.From != f.Target }) {
		for i, l := range a.Reads {
			if l.From == f.Target {
				a.Reads[i].Flags |= impact.Upkeep
			}
		}
	}
}
