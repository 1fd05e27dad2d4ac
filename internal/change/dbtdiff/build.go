package dbtdiff

import (
	"cmp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt"
	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// build is one side of a comparison.
type build struct {
	Artifacts
	isHead  bool
	project *dbt.Project
	dialect *dialect.Dialect
	built   map[string]*artifact.Table
	// twins gives the same node in the other build.
	twins map[*artifact.Node]*artifact.Node
	// names gives the base's relation for each of this build's, and byName the node for that, by its key.
	names     map[string]string
	byName    map[string]*artifact.Node
	unitTests map[string][]*artifact.Node
	outputs   map[*artifact.Node]outputs
	// renames gives the old names of a model's renamed columns. Only the head has it.
	renames func(before, after *artifact.Node) map[string]string
}

type outputs struct {
	names    []string
	complete bool
}

// Namespace stands for a project's warehouse where the user names none.
func Namespace(m *artifact.Manifest) string {
	return strings.Replace(cmp.Or(m.Metadata.Adapter, "postgres"), "athena", "awsathena", 1)
}

func newBuild(a Artifacts) *build {
	b := &build{Artifacts: a, project: dbt.NewProject(a.Manifest, Namespace(a.Manifest)), built: map[string]*artifact.Table{},
		twins: map[*artifact.Node]*artifact.Node{}, names: map[string]string{}, byName: map[string]*artifact.Node{},
		unitTests: map[string][]*artifact.Node{}, outputs: map[*artifact.Node]outputs{}}
	b.dialect, _ = dialect.ByName(cmp.Or(lineage.PlatformOf(Namespace(a.Manifest)).Dialect, "ansi"))
	if a.Catalog != nil {
		for _, table := range a.Catalog.Tables {
			b.built[table.ID] = table
		}
	}
	for _, node := range a.Manifest.Nodes {
		if node.Type == artifact.TypeUnitTest && len(node.DependsOn.Nodes) > 0 {
			b.unitTests[node.DependsOn.Nodes[0]] = append(b.unitTests[node.DependsOn.Nodes[0]], node)
		}
	}
	return b
}

var quotes = strings.NewReplacer(`"`, "", "`", "")

func nameKey(relation string) string { return strings.ToLower(quotes.Replace(relation)) }

// match pairs the base's nodes with the head's. A model that gains versions, or moves, gets a new id and may keep its relation.
func (b *build) match(head *build) {
	head.isHead = true
	for _, before := range b.Manifest.Nodes {
		after := head.Manifest.Node(before.ID)
		if after == nil && before.Builds() {
			i := slices.IndexFunc(head.Manifest.Nodes, func(n *artifact.Node) bool {
				return n.Builds() && b.Manifest.Node(n.ID) == nil && head.twins[n] == nil && !moved(before, n)
			})
			if i >= 0 {
				after = head.Manifest.Nodes[i]
			}
		}
		if after != nil {
			b.twins[before], head.twins[after] = after, before
		}
	}
	for _, side := range []*build{b, head} {
		for _, node := range side.Manifest.Nodes {
			if !node.HasRelation() {
				continue
			}
			own := side.Manifest.Relation(node)
			name := own
			if before := head.twins[node]; before != nil && before.HasRelation() {
				name = b.Manifest.Relation(before)
			}
			side.names[own] = name
			if other := side.byName[nameKey(name)]; other == nil || node.Builds() {
				side.byName[nameKey(name)] = node
			}
		}
	}
}

// inBaseNames rewrites the relations that some of a node's SQL names.
func (b *build) inBaseNames(node *artifact.Node, sql string) string {
	parents, _ := b.Manifest.Parents(node)
	var relations, pairs []string
	for _, n := range append(parents, node) {
		if n.HasRelation() {
			relations = append(relations, b.Manifest.Relation(n))
		}
	}
	// One name may be the start of another.
	slices.SortFunc(relations, func(x, y string) int { return len(y) - len(x) })
	for _, relation := range relations {
		pairs = append(pairs, relation, b.names[relation])
	}
	return strings.NewReplacer(pairs...).Replace(sql)
}

func (b *build) sql(node *artifact.Node) string { return b.inBaseNames(node, node.SQL()) }

// query gives a model's SQL. With inline, a parent that the other build lacks is read in place, so that
// moving logic between models is no change.
func (b *build) query(node *artifact.Node, inline bool) meaning.Query {
	return meaning.Query{SQL: b.sql(node), Dialect: b.dialect, Tables: func(written []string) meaning.Table {
		table := meaning.Table{ID: nameKey(strings.Join(written, "."))}
		if parent := b.byName[table.ID]; parent != nil {
			table.Columns, table.Complete = b.columns(parent)
			if twin := b.twins[parent]; inline && twin != nil && parent != node && b.renames != nil {
				table.Was = b.renames(twin, parent)
			}
			if twin := b.twins[parent]; inline && (twin == nil || twin.Ephemeral()) {
				table.SQL = b.sql(parent)
			}
		}
		return table
	}}
}

// columns prefers a model's SQL to the catalog, which may be of an earlier build.
func (b *build) columns(node *artifact.Node) (names []string, complete bool) {
	found, done := b.outputs[node]
	if done {
		return found.names, found.complete
	}
	b.outputs[node] = outputs{}
	if node.Type == artifact.TypeModel && node.SQL() != "" {
		found.names, found.complete = meaning.Outputs(b.query(node, false))
	}
	if table := b.built[node.ID]; !found.complete && table != nil && len(table.Columns) > 0 {
		found = outputs{complete: true}
		for _, c := range table.Columns {
			found.names = append(found.names, b.dialect.Quoted.Apply(c.Name))
		}
	} else if !found.complete && node.Enforced() {
		found = outputs{complete: true}
		for _, c := range node.Columns {
			found.names = append(found.names, b.dialect.Unquoted.Apply(string(c.Name)))
		}
	}
	b.outputs[node] = found
	return found.names, found.complete
}

// shape gives a node's columns, with the types of its contract or else of the catalog, and its keys.
func (b *build) shape(node *artifact.Node) change.Table {
	declared := b.project.Declare(node).Datasets[0]
	documented, shape := change.Table{Columns: declared.Columns}, change.Table{Keys: declared.Keys}
	names, _ := b.columns(node)
	for _, name := range names {
		column := lineage.Column{Name: name}
		if table := b.built[node.ID]; table != nil {
			if i := slices.IndexFunc(table.Columns, func(c artifact.TableColumn) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
				column.Type = table.Columns[i].Type
			}
		}
		if i := documented.Index(name); i >= 0 && node.Enforced() {
			column.Type, column.Nullable = cmp.Or(declared.Columns[i].Type, column.Type), cmp.Or(declared.Columns[i].Nullable, new(true))
		}
		shape.Columns = append(shape.Columns, column)
	}
	if key := node.Config.UniqueKey.Texts(""); key != nil && node.Type == artifact.TypeModel &&
		!slices.ContainsFunc(shape.Keys, func(other []string) bool { return slices.Equal(other, key) }) {
		shape.Keys = append(shape.Keys, key)
	}
	return shape
}

// definition says what a node reads, in the base's names.
func (b *build) definition(node *artifact.Node) change.Definition {
	d := change.Definition{Node: node.ID}
	if before := b.twins[node]; before != nil && b.isHead {
		d.Node = before.ID
	}
	content := b.project.Declare(node)
	read := func(name lineage.DatasetName, columns ...string) {
		d.Reads = append(d.Reads, change.Read{Dataset: cmp.Or(b.names[name.Name], name.Name), Columns: columns})
	}
	for _, dataset := range content.Datasets {
		d.Dataset = cmp.Or(b.names[dataset.Name], dataset.Name)
		if dataset.Definition != nil {
			d.SQL = b.inBaseNames(node, dataset.Definition.SQL)
		} else if dataset.Lineage != nil {
			parents, _ := b.Manifest.Parents(node)
			for _, parent := range parents {
				read(lineage.DatasetName{Name: parent.ID})
			}
			for _, input := range dataset.Lineage.Inputs {
				read(input)
			}
			for _, column := range dataset.Lineage.Columns {
				for _, source := range column.Sources {
					read(source.DatasetName)
				}
			}
		}
	}
	if node.Builds() {
		d.SQL = b.sql(node)
	}
	if content.Consumer != nil && d.SQL == "" {
		for _, input := range content.Consumer.Inputs {
			var columns []string
			for _, use := range input.Columns {
				if input.Exhaustive {
					columns = append(columns, use.Name)
				}
			}
			slices.Sort(columns)
			read(input.DatasetName, columns...)
		}
	}
	return d
}
