package derive

import (
	"cmp"
	"slices"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
)

func (b *binder) addStep(s *analyzer.Statement, tables []boundTable, flows []*flow) {
	next := step{line: s.Line}
	for _, c := range s.Changes {
		bound, ok := b.bindChange(s, c, tables)
		if !ok {
			continue
		}
		if copied := b.copyFlow(bound); copied != nil {
			flows = append(flows, copied)
		}
		if bound.kind == lineage.ChangeAttach && bound.to != nil {
			flows = append(flows, &flow{target: bound.to, links: copyLinks(bound.table, nil), upkeep: true})
		}
		if bound.table != nil && bound.table.temporary {
			b.changeTemporary(bound, flows)
		} else if bound.to == nil || !bound.to.temporary || creates(bound.kind) {
			next.changes = append(next.changes, bound)
		}
	}
	for _, f := range flows {
		if f.target.temporary {
			b.amendTemporary(f.target).feeds = []*flow{f}
		} else {
			next.flows = append(next.flows, f)
		}
	}
	if len(next.changes)+len(next.flows) > 0 {
		b.steps = append(b.steps, next)
	}
}

func (b *binder) bindChange(s *analyzer.Statement, c analyzer.Change, tables []boundTable) (change, bool) {
	// DDL in a branch that may not have run ends nothing.
	if s.Guarded && (c.Kind == lineage.ChangeDrop || c.Kind == lineage.ChangeDropColumn || c.Kind == lineage.ChangeTruncate) {
		return change{}, false
	}
	bound := change{kind: c.Kind, view: c.View, conditional: c.Conditional || s.Guarded, newName: cmp.Or(c.NewColumn, c.Publication), namespace: b.scope.namespace}
	if c.Container != nil {
		// A dump that names no database publishes the tables that have none.
		bound.container, bound.toContainer = slices.DeleteFunc(slices.Clone(c.Container), func(part string) bool { return part == "" }), c.ToContainer
		return bound, true
	}
	// DDL on a name that is in doubt changes nothing: it might end the wrong table's lineage.
	if len(tables[c.Table].tables) != 1 || (s.Tables[c.Table].Candidates != nil && c.Kind != lineage.ChangeAddColumn) {
		return bound, false
	}
	bound.table = tables[c.Table].tables[0]
	switch c.Kind {
	case lineage.ChangeRename, lineage.ChangeSwap, lineage.ChangeClone, lineage.ChangeLike, lineage.ChangeAttach:
		if len(tables[c.To].tables) != 1 {
			return bound, false
		}
		bound.to = tables[c.To].tables[0]
	}
	for _, column := range c.Columns {
		column.Name = lineage.Exact(column.Name)
		bound.columns = append(bound.columns, column)
	}
	for _, key := range c.Keys {
		quoted := make([]string, len(key))
		for i, column := range key {
			quoted[i] = lineage.Exact(column)
		}
		bound.keys = append(bound.keys, quoted)
	}
	bound.complete = c.Kind == lineage.ChangeCreate && len(bound.columns) > 0 && !c.Open && s.Status != analyzer.Failed && !b.cut
	for _, write := range s.Writes {
		if write.Kind == analyzer.WriteCreate && write.Table == c.Table && c.Kind == lineage.ChangeCreate && len(bound.columns) < len(write.Outputs) {
			bound.columns, bound.complete = nil, !write.Open && !c.Open && s.Status != analyzer.Failed && !b.cut
			for _, output := range write.Outputs {
				bound.columns = append(bound.columns, lineage.Column{Name: lineage.Exact(output.Name)})
			}
		}
	}
	return bound, true
}

// copyFlow gives the flow of DDL that moves every column: a clone, a partition, or a swap with a temporary table.
func (b *binder) copyFlow(c change) *flow {
	from, f := c.to, &flow{target: c.table}
	switch {
	case c.to == nil:
		return nil
	case c.kind == lineage.ChangeClone:
		f.replaces, f.clones = true, !c.to.temporary
	case c.kind == lineage.ChangeAttach:
		f.upkeep = true
	case c.kind == lineage.ChangeSwap && c.to.temporary:
		f.replaces = true
	case c.kind == lineage.ChangeSwap && c.table.temporary:
		from, f.target, f.replaces = c.table, c.to, true
	default:
		return nil
	}
	f.links = b.foldTemporary(copyLinks(from, nil))
	return f
}

func copyLinks(from *table, except []string) []link {
	return []link{{from: from, extent: everyColumn, names: listOf(except), copies: true, uses: lineage.UseStar}, rowsLink(from)}
}
