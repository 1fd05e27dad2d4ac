package dbt

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/lineage"
)

// dataset describes a node's table or view. It has no scope, as the table outlives its node.
func (p *Project) dataset(node *artifact.Node) lineage.Dataset {
	dataset := lineage.Dataset{
		DatasetName: p.name(node),
		View:        strings.HasSuffix(node.Config.Materialized, "view"),
		Complete:    node.Enforced() && len(node.Columns) > 0,
		Description: node.Description,
		Owners:      p.owners(node),
		Tier:        tier(node),
		Properties:  governance(node),
	}
	keys := slices.Clone(p.uniqueKeys[node.ID])
	for _, documented := range node.Columns {
		column := lineage.Column{Name: string(documented.Name), Type: documented.Type, Description: documented.Description}
		// A dotted name documents a member of a struct.
		if column.Name == "" || (strings.Contains(column.Name, ".") && !documented.Quote && !columnName.MatchString(column.Name)) {
			continue
		}
		if documented.Quote && !lineage.ColumnPart(column.Name).Quoted {
			column.Name = lineage.Exact(column.Name)
		}
		for _, constraint := range documented.Constraints {
			if isKey(constraint) {
				keys = append(keys, []string{column.Name})
			}
			if node.Enforced() && (constraint.Type == "not_null" || constraint.Type == "primary_key") {
				column.Nullable = new(false)
			}
		}
		dataset.Columns = append(dataset.Columns, column)
	}
	for _, constraint := range node.Constraints {
		if isKey(constraint) && len(constraint.Columns) > 0 {
			keys = append(keys, constraint.Columns)
		}
	}
	slices.SortFunc(keys, slices.Compare)
	dataset.Keys = slices.CompactFunc(keys, slices.Equal)
	return dataset
}

func isKey(c artifact.Constraint) bool { return c.Type == "primary_key" || c.Type == "unique" }

// governance gives a dataset's properties. A source's keys are apart from a model's, as one table can be both.
func governance(node *artifact.Node) map[string]string {
	if node.Type == artifact.TypeSource {
		return properties("dbt_source", node.ID, "loader", node.Loader)
	}
	contract := ""
	if node.Enforced() {
		contract = "enforced"
	}
	return properties(
		"dbt_node", node.ID,
		"access", cmp.Or(node.Access, node.Config.Access),
		"group", cmp.Or(node.Group, node.Config.Group),
		"version", string(node.Version),
		"latest_version", string(node.LatestVersion),
		"deprecation_date", string(node.DeprecationDate),
		"contract", contract,
		"materialized", node.Config.Materialized,
		"path", node.Path,
	)
}

// owners gives a node's own owner, those in its meta, and its group's.
func (p *Project) owners(node *artifact.Node) []lineage.Owner {
	stated := slices.Concat(node.Owner.Items(), node.MetaValue("owner").Items(), node.MetaValue("owners").Items())
	var owners []lineage.Owner
	add := func(stated artifact.Free, unnamed string) {
		owner := lineage.Owner{Name: cmp.Or(stated.Text(), stated.Get("name").Text())}
		owner.Contact = cmp.Or(strings.Join(stated.Get("email").Texts(""), ", "), stated.Get("slack").Text())
		if strings.Index(stated.Text(), "@") > 0 {
			owner.Contact = owner.Name
		}
		if owner.Name = cmp.Or(owner.Name, unnamed, owner.Contact); owner.Name != "" && !slices.Contains(owners, owner) {
			owners = append(owners, owner)
		}
	}
	for _, owner := range stated {
		add(owner, "")
	}
	if group := p.manifest.Named(artifact.TypeGroup, cmp.Or(node.Group, node.Config.Group)); group != nil {
		add(group.Owner, group.Name)
	}
	return owners
}

var tierPattern = regexp.MustCompile(`(?i)^(?:tier|t)?[ _.-]*(\d{1,2})$`)

// tier reads meta.tier, written as 1, "tier 1" or "T1". Tier 0, where a team has one, is the highest too.
func tier(node *artifact.Node) int {
	match := tierPattern.FindStringSubmatch(node.MetaValue("tier").Text())
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return max(number, 1)
}
