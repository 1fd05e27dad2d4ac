package dbt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// A semantic model is declared as a view of its model, with a column for each element. The prefixes
// keep apart elements that share a name, and keep names such as `order` from being read as SQL.
const (
	entityPrefix    = "entity_"
	dimensionPrefix = "dimension_"
	measurePrefix   = "measure_"
)

func (p *Project) indexElements() {
	for _, node := range p.manifest.Nodes {
		if node.Type != artifact.TypeSemanticModel {
			continue
		}
		for _, entity := range node.Entities {
			p.addElement(node, entityPrefix, entity)
		}
		for _, dimension := range node.Dimensions.Items() {
			p.addElement(node, dimensionPrefix, artifact.Element{Name: dimension.Get("name").Text(), Expr: artifact.Text(dimension.Get("expr").Text())})
		}
		for _, measure := range node.Measures {
			p.addElement(node, measurePrefix, measure)
		}
	}
	// From dbt 1.12 a simple metric holds its own measure.
	for _, node := range p.manifest.Nodes {
		own := node.TypeParams.Get("metric_aggregation_params")
		if holder := p.manifest.Named(artifact.TypeSemanticModel, own.Get("semantic_model").Text()); holder != nil {
			p.addElement(holder, measurePrefix, artifact.Element{
				Name:          node.Name,
				Expr:          artifact.Text(cmp.Or(node.TypeParams.Get("expr").Text(), own.Get("expr").Text())),
				TimeDimension: own.Get("agg_time_dimension").Text(),
				NonAdditive:   own.Get("non_additive_dimension"),
			})
		}
	}
}

func (p *Project) addElement(holder *artifact.Node, prefix string, element artifact.Element) {
	element.Expr = cmp.Or(element.Expr, artifact.Text(element.Name))
	element.Name = prefix + strings.ToLower(element.Name)
	if !p.holds(holder, element.Name) {
		p.elements[holder.ID] = append(p.elements[holder.ID], element)
		p.holders[element.Name] = append(p.holders[element.Name], holder)
	}
}

func (p *Project) holds(holder *artifact.Node, element string) bool {
	return slices.Contains(p.holders[element], holder)
}

func (p *Project) semanticDataset(node *artifact.Node, columns ...lineage.Column) lineage.Dataset {
	return lineage.Dataset{
		DatasetName: p.name(node),
		Columns:     columns,
		Complete:    len(columns) > 0,
		Description: node.Description,
		Owners:      p.owners(node),
		Tier:        tier(node),
		Scope:       p.scope,
		Properties:  properties("dbt_node", node.ID, "label", node.Label, "path", node.Path),
	}
}

func (p *Project) semanticModel(node *artifact.Node) lineage.Dataset {
	var columns []lineage.Column
	var selected []string
	for _, element := range p.elements[node.ID] {
		columns = append(columns, lineage.Column{Name: element.Name})
		selected = append(selected, selectItem(string(element.Expr), element.Name))
	}
	dataset := p.semanticDataset(node, columns...)
	p.define(&dataset, node, selected, "")
	return dataset
}

// selectItem ends the expression's line, in case it ends in a comment.
func selectItem(expression, alias string) string {
	if strings.TrimSpace(expression) == "*" {
		expression = "1"
	}
	return fmt.Sprintf("%s\n  as %s", strings.TrimSpace(expression), alias)
}

// define makes a dataset a SELECT from the node's one model. Failing that, its lineage is by table.
func (p *Project) define(dataset *lineage.Dataset, node *artifact.Node, selected []string, where string) {
	if ids := node.DependsOn.Nodes; len(ids) == 1 && len(selected) > 0 {
		if model := p.manifest.Node(ids[0]); model != nil && model.HasRelation() {
			sql := fmt.Sprintf("select %s\nfrom %s%s", strings.Join(selected, ", "), p.manifest.Relation(model), where)
			dataset.Definition = new(p.query(model, sql))
			return
		}
	}
	parents, missing := p.manifest.Parents(node)
	if len(missing) > 0 {
		p.warnAbout(missingParent, node)
	}
	dataset.Lineage = &lineage.Lineage{Explicit: true, Inputs: lists.Map(parents, p.name)}
}

var (
	semanticCall = regexp.MustCompile(`\b(Dimension|TimeDimension|Entity|Metric)\(\s*(?:\w+\s*=\s*)?\\?['"](\w+)`)
	grains       = []string{"second", "minute", "hour", "day", "week", "month", "quarter", "year"}
)

// mentioned gives the elements and metrics that the Jinja of filters and groupings names, with the
// entities that join them. It reports whether it found them all.
func (p *Project) mentioned(jinja artifact.Free, uses lineage.Uses) (columns []lineage.SourceColumn, all bool) {
	all = true
	for _, call := range semanticCall.FindAllStringSubmatch(string(jinja), -1) {
		path := strings.Split(strings.ToLower(call[2]), "__")
		if len(path) > 2 && slices.Contains(grains, path[len(path)-1]) {
			path = path[:len(path)-1]
		}
		var found []lineage.SourceColumn
		switch {
		case path[0] == "metric_time":
			continue
		case call[1] == "Metric":
			if metric := p.manifest.Named(artifact.TypeMetric, call[2]); metric != nil {
				found = []lineage.SourceColumn{p.column(metric, metricColumn, uses)}
			}
		case call[1] == "Entity":
			found = p.element(entityPrefix, path, uses)
		default:
			found = p.element(dimensionPrefix, path, uses)
		}
		columns, all = append(columns, found...), all && found != nil
	}
	return columns, all
}

// element finds what a path such as customer__region ends in. Of the semantic models that have an
// element of that name, it prefers those that also have the entity before it.
func (p *Project) element(prefix string, path []string, uses lineage.Uses) []lineage.SourceColumn {
	name := prefix + path[len(path)-1]
	holders, entity := p.holders[name], ""
	if len(path) > 1 {
		entity = path[len(path)-2]
		linked := lists.Filter(holders, func(holder *artifact.Node) bool {
			return holder.PrimaryEntity == entity || p.holds(holder, entityPrefix+entity)
		})
		if len(linked) > 0 {
			holders = linked
		}
	}
	var columns []lineage.SourceColumn
	for _, holder := range holders {
		columns = append(columns, p.column(holder, name, uses))
		if p.holds(holder, entityPrefix+entity) {
			columns = append(columns, p.column(holder, entityPrefix+entity, lineage.UseJoin))
		}
	}
	return columns
}
