package bind

import (
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/catalog"
	"github.com/downwind-data/downwind/internal/derive/flow"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

func (b *binder) addStep(s *parsed, changes []catalog.Change, flows []*flow.Flow) {
	next, unsure := Step{Line: s.Line}, s.Guarded
	for i, c := range s.Changes {
		unsure = unsure || (c.OfTable() && len(s.bound[c.Table].namesakes) > 0 && !c.Kind.Creates())
		for _, bound := range b.bindChange(s, c, changes[i]) {
			if copied := b.copyFlow(bound); copied != nil {
				flows = append(flows, copied)
			}
			if bound.Table.IsTemporary() {
				b.changeTemporary(bound, flows)
			} else if !bound.To.IsTemporary() || bound.Kind.Creates() {
				next.Changes = append(next.Changes, bound)
			}
		}
	}
	if b.script != nil && s.Status == analyzer.Failed && len(s.Changes) == 0 && !b.inRoutine {
		next.Changes = b.unparsedDefinition(s)
	}
	for _, f := range flows {
		if f.Target.IsTemporary() {
			b.nextVersion(f.Target).writes = [][]flow.Link{f.Links}
		} else {
			next.Flows = append(next.Flows, f)
		}
	}
	// DDL in a branch may not have run, and DDL on a bare name may have been for another table.
	if unsure {
		next = next.endingNothing()
	}
	if next = next.after(b.outcome); !next.isEmpty() {
		b.Steps = append(b.Steps, next)
	}
}

// bindChange gives no change where a name is in doubt, and one more for each table of a schema or database that is cloned.
func (b *binder) bindChange(s *parsed, c analyzer.Change, ddl catalog.Change) []Change {
	bound := Change{DDL: ddl, Namespace: b.scope.namespace}
	bound.Columns, bound.Complete = nil, ddl.Complete && !b.cut
	if len(ddl.Objects) == 1 && ddl.Objects[0].Kind.IsRoutine() && !b.inRoutine {
		body := &Statement{ID: b.nextID(), Namespace: b.scope.namespace, Database: b.Database, Parsed: true, Text: b.TextAt(s.Line)}
		bound.Routine, b.defining = &Routine{Body: body}, &draft{Statement: body}
	}
	if c.Container != nil {
		return append(b.clonedTables(bound), bound)
	}
	if !c.OfTable() {
		return []Change{bound}
	}
	// DDL on a name that is in doubt changes nothing: it might end the wrong table's lineage.
	ambiguous := s.Tables[c.Table].Candidates != nil && c.Kind != lineage.ChangeAddColumn && ddl.Objects == nil
	if len(s.bound[c.Table].ids) != 1 || ambiguous || (c.HasOther() && len(s.bound[c.To].ids) != 1) {
		return nil
	}
	bound.Table = s.bound[c.Table].ids[0]
	if c.HasOther() {
		bound.To = s.bound[c.To].ids[0]
	}
	if source := b.versions[bound.To]; source != nil && !source.WasComplete {
		bound.Copied = source.ListedColumns()
	}
	if bound.Routine != nil {
		bound.Routine.Table = bound.Table
	}
	bound.Columns = lists.Changed(slices.Clip(ddl.Columns), func(column lineage.Column) lineage.Column {
		column.Name = lineage.Exact(column.Name)
		return column
	})
	return []Change{bound}
}

// Unparsed is the kind of object that stands in for DDL which was not parsed, and may have made a trigger or a key.
const Unparsed catalog.Kind = "unparsed statement"

// unparsedDefinition puts such an object on each known table that the statement mentions.
func (b *binder) unparsedDefinition(s *parsed) (changes []Change) {
	for _, word := range s.Words {
		for _, t := range b.scope.known.WithBareName(b.scope.namespace, word) {
			changes = append(changes, Change{Table: t.ID, Namespace: b.scope.namespace, DDL: DDL{Kind: lineage.ChangeObjects, Table: t.Keys(),
				Objects: []catalog.Object{{Kind: Unparsed, Signature: strings.Join(s.Words, " "), Uses: s.Words}}}})
		}
	}
	return changes
}

// clonedTables gives the clone of each table that comes with that of a schema or database. Only those that some
// other evidence names count, since a clone for each pull request would otherwise multiply the whole estate.
func (b *binder) clonedTables(c Change) (clones []Change) {
	if c.Kind != lineage.ChangeClone || c.ToContainer == nil {
		return nil
	}
	for _, t := range b.scope.known.Within(c.Namespace, c.Container) {
		if source := b.scope.known.Exact(c.Namespace, slices.Concat(c.ToContainer, t.Keys()[len(c.Container):])); source.Known {
			clones = append(clones, Change{DDL: DDL{Kind: lineage.ChangeClone, Conditional: c.Conditional}, Table: t.ID, To: source.ID, Namespace: c.Namespace})
		}
	}
	return clones
}

// copyFlow gives the flow of DDL that moves every column: a clone, or a swap with a temporary table.
func (b *binder) copyFlow(c Change) *flow.Flow {
	from, f := c.To, &flow.Flow{Target: c.Table, Replaces: true}
	switch {
	case c.To.IsZero():
		return nil
	case c.Kind == lineage.ChangeClone:
		f.Clones = !c.To.IsTemporary()
	case c.Kind == lineage.ChangeSwap && c.To.IsTemporary():
	case c.Kind == lineage.ChangeSwap && c.Table.IsTemporary():
		from, f.Target = c.Table, c.To
	default:
		return nil
	}
	f.ID, f.Links = b.nextID(), b.foldTemporary(flow.Copy(from, nil))
	return f
}
