package openlineage

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
)

// describe takes in what a dataset's facets say of it, lineage aside.
func (p *parser) describe(listed entity) *lineage.Dataset {
	name := listed.dataset()
	dataset := p.listed.Ensure(name, func() *lineage.Dataset { return &lineage.Dataset{DatasetName: name} })
	if len(listed.Facets) == 0 {
		return dataset
	}
	p.describeColumns(dataset, listed.Facets)
	p.describeAliases(dataset, listed.Facets)
	p.describeChange(dataset, listed.Facets)

	if owners := p.owners(listed.Facets, &dataset.Cleared); owners != nil {
		dataset.Owners = owners
	}
	dataset.Tier = cmp.Or(p.tier(listed.Facets), dataset.Tier)
	documentation, _ := facet[struct{ Description string }](p, listed.Facets, "documentation")
	dataset.Description = cmp.Or(documentation.Description, dataset.Description)
	kind, _ := facet[struct{ DatasetType, SubType string }](p, listed.Facets, "datasetType")
	dataset.View = dataset.View || strings.EqualFold(kind.DatasetType, "VIEW")
	dataset.Temporary = dataset.Temporary || strings.EqualFold(kind.SubType, "TEMPORARY")
	p.describeModel(dataset, listed.Facets)
	return dataset
}

type schemaField struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description"`
	Position    int    `json:"ordinal_position"`
}

// describeColumns never marks the list complete: many producers send only the columns that they met.
func (p *parser) describeColumns(dataset *lineage.Dataset, from facets) {
	schema, state := facet[struct{ Fields []schemaField }](p, from, "schema")
	state.clears(&dataset.Cleared, lineage.FieldColumns)
	if !slices.ContainsFunc(schema.Fields, func(field schemaField) bool { return field.Position == 0 }) {
		slices.SortStableFunc(schema.Fields, func(a, b schemaField) int { return cmp.Compare(a.Position, b.Position) })
	}
	known := make(map[string]bool, len(schema.Fields))
	for _, column := range dataset.Columns {
		known[column.Name] = true
	}
	structs := map[string]bool{}
	for _, field := range schema.Fields {
		// Some producers list a struct's members after it, as address.city.
		outer, _, dotted := strings.Cut(field.Name, ".")
		if field.Name == "" || known[field.Name] || (dotted && structs[outer]) {
			continue
		}
		known[field.Name], structs[field.Name] = true, mayNest(field.Type)
		dataset.Columns = append(dataset.Columns, lineage.Column{Name: field.Name, Type: field.Type, Description: field.Description})
	}
}

func mayNest(columnType string) bool {
	outer, _, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(columnType), "(", "<"), "<")
	return slices.Contains([]string{"", "struct", "record", "row", "array", "map", "object", "nested", "tuple"}, outer)
}

func (p *parser) describeAliases(dataset *lineage.Dataset, from facets) {
	symlinks, state := facet[struct{ Identifiers []reference }](p, from, "symlinks")
	state.clears(&dataset.Cleared, lineage.FieldAliases)
	for _, link := range symlinks.Identifiers {
		if alias := link.dataset(); link.isNamed() && alias != dataset.DatasetName && !p.sessionLocal(alias) {
			dataset.Aliases = append(dataset.Aliases, alias)
		}
	}
	if quoted := p.quotedName(dataset.DatasetName, from); quoted != dataset.DatasetName {
		dataset.Aliases = append(dataset.Aliases, quoted)
	}
	dataset.Aliases = sortedNames(dataset.Aliases)
}

// sessionLocal reports whether a name is one that Flink SQL gave, which two jobs may use for different things.
func (p *parser) sessionLocal(alias lineage.DatasetName) bool {
	return strings.HasPrefix(strings.TrimPrefix(alias.Name, "`"), "default_catalog") ||
		(p.tool == "flink" && platform.Of(alias.Namespace).Scheme == "kafka")
}

// quotedName spells a name as SQL would, where the hierarchy facet shows that one of its parts holds a dot.
func (p *parser) quotedName(name lineage.DatasetName, from facets) lineage.DatasetName {
	hierarchy, state := facet[struct{ Hierarchy []struct{ Name string } }](p, from, "hierarchy")
	if state != present || platform.Of(name.Namespace).Dialect == "" {
		return name
	}
	var bare, quoted []string
	for _, level := range hierarchy.Hierarchy {
		bare = append(bare, level.Name)
		if strings.Contains(level.Name, ".") {
			level.Name = lineage.Exact(level.Name)
		}
		quoted = append(quoted, level.Name)
	}
	if strings.Join(bare, ".") == name.Name {
		name.Name = strings.Join(quoted, ".")
	}
	return name
}

func (p *parser) describeChange(dataset *lineage.Dataset, from facets) {
	lifecycle, _ := facet[struct {
		LifecycleStateChange string
		PreviousIdentifier   reference
	}](p, from, "lifecycleStateChange")
	switch strings.ToUpper(lifecycle.LifecycleStateChange) {
	case "CREATE":
		dataset.Change = lineage.ChangeCreate
	case "DROP":
		dataset.Change = lineage.ChangeDrop
	case "TRUNCATE", "OVERWRITE":
		dataset.Change = lineage.ChangeTruncate
	case "RENAME":
		if previous := lifecycle.PreviousIdentifier; previous.isNamed() {
			dataset.Change, dataset.RenamedFrom = lineage.ChangeRename, new(previous.dataset())
		}
	}
}

// describeLineage takes in the lineage of a dataset that the event's job, if any, does not write.
func (p *parser) describeLineage(listed entity) {
	if origin := p.ownLineage(listed); origin != nil {
		origin.Explicit = true
		p.listed.Get(listed.dataset()).Lineage = origin
	}
}

// described gives the datasets of which the event says more than the name.
func (p *parser) described() []lineage.Dataset {
	var datasets []lineage.Dataset
	for _, dataset := range p.listed.All {
		if !reflect.DeepEqual(dataset, &lineage.Dataset{DatasetName: dataset.DatasetName}) {
			datasets = append(datasets, *dataset)
		}
	}
	slices.SortFunc(datasets, func(a, b lineage.Dataset) int { return compareNames(a.DatasetName, b.DatasetName) })
	return datasets
}
