package dbt

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

const metricColumn = "metric_value"

// metric declares a metric as a dataset, so that it can feed other metrics, exposures and exports.
func (p *Project) metric(node *artifact.Node) lineage.Dataset {
	dataset := p.semanticDataset(node, lineage.Column{Name: metricColumn})
	parents, missing := p.manifest.Parents(node)
	if slices.ContainsFunc(parents, (*artifact.Node).HasRelation) {
		p.defineOldMetric(&dataset, node)
		return dataset
	}
	value := lineage.ColumnLineage{Name: metricColumn}
	rows, all := p.mentioned(slices.Concat(node.Filter, node.TypeParams), lineage.UseFilter)
	made := &lineage.Lineage{Explicit: true, Rows: rows}
	for _, parent := range parents {
		made.Inputs = append(made.Inputs, p.name(parent))
		if parent.Type == artifact.TypeMetric {
			value.Sources = append(value.Sources, p.column(parent, metricColumn, lineage.UseOutput))
			continue
		}
		measures, keys := p.measures(node, parent)
		value.Sources, all = append(value.Sources, measures...), all && measures != nil
		made.Rows = append(made.Rows, keys...)
	}
	made.StatesFilters = all && len(missing) == 0
	if made.StatesFilters {
		made.Columns = []lineage.ColumnLineage{value}
	} else {
		p.warnAbout(unknownName, node)
	}
	dataset.Lineage = made
	return dataset
}

// measures gives the measures of a semantic model that a metric aggregates, and the elements that
// decide its rows: its time, the entities that join it to its filters, and those of a conversion.
func (p *Project) measures(metric, holder *artifact.Node) (measures, keys []lineage.SourceColumn) {
	params := metric.TypeParams
	conversion := params.Get("conversion_type_params")
	inputs := []artifact.Free{params.Get("measure"), params.Get("input_measures"), conversion.Get("base_measure"), conversion.Get("conversion_measure")}
	names := lists.FlatMap(inputs, func(input artifact.Free) []string { return input.Texts("name") })
	if params.Get("metric_aggregation_params") != nil {
		names = append(names, metric.Name)
	}
	key := func(element string, uses lineage.Uses) {
		if element = strings.ToLower(element); p.holds(holder, element) {
			keys = append(keys, p.column(holder, element, uses))
		}
	}
	for _, element := range p.elements[holder.ID] {
		if !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(measurePrefix+name, element.Name) }) {
			continue
		}
		measures = append(measures, p.column(holder, element.Name, lineage.UseAggregate))
		key(dimensionPrefix+cmp.Or(element.TimeDimension, holder.Defaults.TimeDimension), lineage.UseGroup)
		key(dimensionPrefix+element.NonAdditive.Get("name").Text(), lineage.UseFilter)
		for _, entity := range element.NonAdditive.Get("window_groupings").Texts("") {
			key(entityPrefix+entity, lineage.UseGroup)
		}
	}
	key(entityPrefix+conversion.Get("entity").Text(), lineage.UseJoin)
	for _, call := range semanticCall.FindAllStringSubmatch(string(slices.Concat(metric.Filter, params)), -1) {
		if entity, _, linked := strings.Cut(call[2], "__"); linked {
			key(entityPrefix+entity, lineage.UseJoin)
		}
	}
	return measures, keys
}

// defineOldMetric handles the layout up to v9, where a metric is SQL over one model.
func (p *Project) defineOldMetric(dataset *lineage.Dataset, node *artifact.Node) {
	conditions := lists.Map(node.Filters, func(filter struct{ Field string }) string { return filter.Field })
	where, keyword := "", "\nwhere"
	for _, condition := range lists.Present(slices.Concat(conditions, node.Dimensions.Texts(""), []string{string(node.Timestamp)})...) {
		where += fmt.Sprintf("%s (%s) is not null", keyword, condition)
		keyword = " and"
	}
	p.define(dataset, node, []string{selectItem(cmp.Or(string(node.Expression), "*"), metricColumn)}, where)
}

// savedQuery declares a saved query, and the tables that its exports fill.
func (p *Project) savedQuery(node *artifact.Node) *lineage.Consumer {
	consumer := p.job(node)
	consumer.Kind, consumer.Label = lineage.KindApplication, node.Label
	p.readsMetrics(consumer, node)
	made := &lineage.Lineage{Explicit: true, StatesFilters: true, Rows: p.savedRows(node)}
	parents, _ := p.manifest.Parents(node)
	for _, metric := range parents {
		made.Inputs = append(made.Inputs, p.name(metric))
		value := p.column(metric, metricColumn, lineage.UseOutput)
		made.Columns = append(made.Columns, lineage.ColumnLineage{Name: metric.Name, Sources: []lineage.SourceColumn{value}})
	}
	for _, export := range node.Exports {
		if export.Config.Schema == "" {
			// Where it lands is up to the deployment, and out of sight.
			consumer.Exports = true
			continue
		}
		table := p.manifest.Qualify(export.Config.Database, export.Config.Schema, cmp.Or(export.Config.Alias, export.Name))
		consumer.Outputs = append(consumer.Outputs, lineage.Output{DatasetName: lineage.DatasetName{Namespace: p.warehouse, Name: table}, Lineage: made})
	}
	return consumer
}

// savedRows gives the elements that a saved query groups and filters by.
func (p *Project) savedRows(node *artifact.Node) []lineage.SourceColumn {
	groups, allGroups := p.mentioned(node.QueryParams.Get("group_by"), lineage.UseGroup)
	filters, allFilters := p.mentioned(node.QueryParams.Get("where"), lineage.UseFilter)
	if !allGroups || !allFilters {
		p.warnAbout(unknownName, node)
	}
	return append(groups, filters...)
}

// readsMetrics adds the metrics that a node names to a consumer's inputs. The tables under them are
// inputs too, since its queries name those, but only the metrics say which of their columns it uses.
func (p *Project) readsMetrics(consumer *lineage.Consumer, node *artifact.Node) {
	named := len(consumer.Inputs)
	seen := map[*artifact.Node]bool{}
	var walk func(child *artifact.Node, direct bool)
	walk = func(child *artifact.Node, direct bool) {
		for _, column := range p.savedRows(child) {
			in := input(consumer, column.DatasetName)
			in.Exhaustive = true
			use(in, column.Uses, column.Column)
		}
		parents, _ := p.manifest.Parents(child)
		for _, parent := range parents {
			switch {
			case parent.HasRelation():
				input(consumer, p.name(parent))
			case direct && parent.Type == artifact.TypeMetric:
				use(input(consumer, p.name(parent)), lineage.UseOutput, metricColumn)
			case direct && parent.Type == artifact.TypeSemanticModel:
				input(consumer, p.name(parent)).Star = true
			}
			if !parent.HasRelation() && !seen[parent] {
				seen[parent] = true
				walk(parent, direct && parent.Type == artifact.TypeSavedQuery)
			}
		}
	}
	walk(node, true)
	for i := named; i < len(consumer.Inputs); i++ {
		consumer.Inputs[i].Exhaustive = !consumer.Inputs[i].Star
	}
}
