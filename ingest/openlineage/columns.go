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
	Type, Field, RunID string
	Transformations    []struct{ Type, Subtype string }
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

// mergeUses joins two accounts of one source. An unknown use may carry a value, so it is never
// narrowed to one that only decides rows.
func mergeUses(a, b lineage.Uses) lineage.Uses {
	if (a == 0 || b == 0) && (a | b).OnlyRows() {
		return a | b | lineage.UseOutput
	}
	return a | b
}

// origin gathers the lineage of one dataset, from any number of facets and entries.
type origin struct {
	parser  *parser
	target  lineage.DatasetName
	stated  lineage.Lineage
	columns map[string][]lineage.SourceColumn
}

func (p *parser) newOrigin(target lineage.DatasetName) *origin {
	return &origin{parser: p, target: target, columns: map[string][]lineage.SourceColumn{}}
}

// source resolves an input to a column. An input that names no column counts as a whole dataset.
func (o *origin) source(input upstream) (lineage.SourceColumn, bool) {
	if !input.whole() {
		o.parser.incomplete = true
		return lineage.SourceColumn{}, false
	}
	dataset := o.parser.respell(input.dataset())
	if input.Field == "" {
		o.stated.Inputs = append(o.stated.Inputs, dataset)
		return lineage.SourceColumn{}, false
	}
	o.stated.StatesFilters = o.stated.StatesFilters || len(input.Transformations) > 0
	return lineage.SourceColumn{DatasetName: dataset, Column: o.parser.topLevel(dataset, input.Field), Uses: input.uses()}, true
}

func (o *origin) addRows(inputs []upstream) {
	for _, input := range inputs {
		if source, ok := o.source(input); ok {
			o.stated.Rows, o.stated.StatesFilters = append(o.stated.Rows, source), true
		}
	}
}

func (o *origin) addColumn(name string, inputs []upstream) {
	name = o.parser.topLevel(o.target, name)
	sources := o.columns[name]
	for _, input := range inputs {
		if source, ok := o.source(input); ok {
			sources = append(sources, source)
		}
	}
	// A column whose inputs name no column has unknown sources, which is not the same as none.
	if name != "" && (len(sources) > 0 || len(inputs) == 0) {
		o.columns[name] = sources
	}
}

func (o *origin) lineage() *lineage.Lineage {
	stated := o.stated
	stated.Inputs, stated.Rows = sortedNames(stated.Inputs), mergeSources(stated.Rows)
	for _, name := range slices.Sorted(maps.Keys(o.columns)) {
		stated.Columns = append(stated.Columns, lineage.ColumnLineage{Name: name, Sources: mergeSources(o.columns[name])})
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
	var merged []lineage.SourceColumn
	for _, source := range sources {
		if last := len(merged) - 1; last >= 0 && compare(merged[last], source) == 0 {
			merged[last].Uses = mergeUses(merged[last].Uses, source.Uses)
		} else {
			merged = append(merged, source)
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
	o := p.newOrigin(listings[0].dataset())
	for _, listed := range listings {
		if explicit, state := lineageFacet[entry](o, listed, "lineage"); state == present && explicit.states() {
			o.addEntry(explicit, nil)
			continue
		}
		columns, _ := lineageFacet[columnLineageFacet](o, listed, "columnLineage")
		for name, column := range columns.Fields {
			o.addColumn(name, column.InputFields)
		}
		o.addRows(columns.Dataset)
	}
	return o.lineage()
}

func lineageFacet[T any](o *origin, listed entity, key string) (T, facetState) {
	value, state := facet[T](o.parser, listed.Facets, key)
	if state == deleted {
		dataset := o.parser.byName[o.target]
		dataset.Cleared = withField(dataset.Cleared, lineage.FieldLineage)
	}
	o.parser.incomplete = o.parser.incomplete || state == unreadable
	return value, state
}
