package openlineage

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
)

// upstream is an input of the columnLineage or lineage facet. Only the latter has a type and a run.
type upstream struct {
	reference
	Type            string           `json:"type"`
	Field           string           `json:"field"`
	RunID           string           `json:"runId"`
	Transformations []transformation `json:"transformations"`
}

type transformation struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
}

func (u upstream) isJob() bool { return strings.EqualFold(u.Type, "JOB") }

var subtypeUses = map[string]lineage.Uses{
	"IDENTITY": lineage.UseOutput, "TRANSFORMATION": lineage.UseOutput, "AGGREGATION": lineage.UseAggregate,
	"CONDITIONAL": lineage.UseCondition, "WINDOW": lineage.UseWindow, "JOIN": lineage.UseJoin,
	"FILTER": lineage.UseFilter, "GROUP_BY": lineage.UseGroup, "SORT": lineage.UseSort,
}

func (u upstream) uses() lineage.Uses {
	var all lineage.Uses
	for i, transformation := range u.Transformations {
		uses := subtypeUses[strings.ToUpper(transformation.Subtype)]
		if strings.EqualFold(transformation.Type, "DIRECT") && (uses == 0 || uses.OnlyRows()) {
			uses |= lineage.UseOutput
		}
		if i > 0 {
			uses = mergeUses(all, uses)
		}
		all = uses
	}
	return all
}

// mergeUses joins two reports of one source. An unknown use may carry a value, so it is never
// narrowed to one that only decides rows.
func mergeUses(a, b lineage.Uses) lineage.Uses {
	if (a == 0 || b == 0) && (a | b).OnlyRows() {
		return a | b | lineage.UseOutput
	}
	return a | b
}

// lineageBuilder gathers the lineage of one dataset, from any number of facets and entries.
type lineageBuilder struct {
	parser  *parser
	target  lineage.DatasetName
	stated  lineage.Lineage
	columns map[string][]lineage.SourceColumn
}

func (p *parser) newLineageBuilder(target lineage.DatasetName) *lineageBuilder {
	return &lineageBuilder{parser: p, target: target, columns: map[string][]lineage.SourceColumn{}}
}

// source resolves an input to a column. An input that names no column counts as a whole dataset.
func (b *lineageBuilder) source(input upstream) (lineage.SourceColumn, bool) {
	if !input.isNamed() {
		b.parser.incomplete = true
		return lineage.SourceColumn{}, false
	}
	dataset := b.parser.listedSpelling(input.reference)
	if input.Field == "" {
		b.stated.Inputs = append(b.stated.Inputs, dataset)
		return lineage.SourceColumn{}, false
	}
	b.stated.StatesFilters = b.stated.StatesFilters || len(input.Transformations) > 0
	return lineage.SourceColumn{DatasetName: dataset, Column: b.parser.topLevel(dataset, input.Field), Uses: input.uses()}, true
}

func (b *lineageBuilder) addRows(inputs []upstream) {
	for _, input := range inputs {
		if source, ok := b.source(input); ok {
			b.stated.Rows, b.stated.StatesFilters = append(b.stated.Rows, source), true
		}
	}
}

func (b *lineageBuilder) addColumn(name string, inputs []upstream) {
	name = b.parser.topLevel(b.target, name)
	sources := slices.Grow(b.columns[name], len(inputs))
	for _, input := range inputs {
		if source, ok := b.source(input); ok {
			sources = append(sources, source)
		}
	}
	// A column whose inputs name no column has unknown sources, which is not the same as none.
	if name != "" && (len(sources) > 0 || len(inputs) == 0) {
		b.columns[name] = sources
	}
}

func (b *lineageBuilder) lineage() *lineage.Lineage {
	stated := b.stated
	stated.Inputs, stated.Rows = sortedNames(stated.Inputs), mergeSources(stated.Rows)
	for _, name := range slices.Sorted(maps.Keys(b.columns)) {
		stated.Columns = append(stated.Columns, lineage.ColumnLineage{Name: name, Sources: mergeSources(b.columns[name])})
	}
	if !stated.Explicit && len(stated.Inputs)+len(stated.Rows)+len(stated.Columns) == 0 {
		return nil
	}
	return &stated
}

func mergeSources(sources []lineage.SourceColumn) []lineage.SourceColumn {
	compare := func(a, b lineage.SourceColumn) int {
		return cmp.Or(compareNames(a.DatasetName, b.DatasetName), cmp.Compare(a.Column, b.Column))
	}
	slices.SortFunc(sources, func(a, b lineage.SourceColumn) int { return cmp.Or(compare(a, b), cmp.Compare(b.Uses, a.Uses)) })
	return mergeEqual(sources, compare, func(into *lineage.SourceColumn, other lineage.SourceColumn) {
		into.Uses = mergeUses(into.Uses, other.Uses)
	})
}

// mergeEqual makes one item of those that compare equal, in place.
func mergeEqual[T any](sorted []T, compare func(a, b T) int, merge func(into *T, other T)) []T {
	if len(sorted) == 0 {
		return nil
	}
	merged := sorted[:0]
	for _, item := range sorted {
		if last := len(merged) - 1; last >= 0 && compare(merged[last], item) == 0 {
			merge(&merged[last], item)
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

type columnLineageFacet struct {
	Fields  map[string]struct{ InputFields []upstream }
	Dataset []upstream
}

// ownLineage reads the facets that a dataset carries about its own making, over each time it is listed.
func (p *parser) ownLineage(listings ...entity) *lineage.Lineage {
	b := p.newLineageBuilder(listings[0].dataset())
	cleared := &p.listed.Get(b.target).Cleared
	for _, listed := range listings {
		if explicit := lineageFacet[entry](p, listed.Facets, "lineage", cleared); explicit.states() {
			b.addEntry(explicit, nil)
			continue
		}
		columns := lineageFacet[columnLineageFacet](p, listed.Facets, "columnLineage", cleared)
		for name, column := range columns.Fields {
			b.addColumn(name, column.InputFields)
		}
		b.addRows(columns.Dataset)
	}
	return b.lineage()
}
