package dbt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// knownVersions are the manifest layouts that were checked. Betas of Fusion called v12 v20.
var knownVersions = []int{7, 8, 9, 10, 11, 12, 20}

func readManifest(ctx context.Context, file source.File, options source.Options, sink source.Sink) error {
	manifest, err := artifact.ReadManifest(ctx, file.Body)
	if err != nil {
		return err
	}
	for _, fault := range manifest.Faults {
		sink.Reject(fault.Line, fault.Err)
	}
	p := NewProject(manifest, options.Namespace)
	at := manifest.Metadata.Time()
	declare := func(content lineage.Content) *lineage.Declaration {
		return &lineage.Declaration{Source: KindManifest, At: at, Content: content}
	}
	for _, node := range manifest.Nodes {
		content := p.Declare(node)
		if content.Consumer == nil && content.Datasets == nil {
			sink.Skip()
		} else if err := sink.Add(declare(content)); err != nil {
			return err
		}
	}
	for _, warning := range p.warnings() {
		sink.Warn(warning)
	}
	if p.platform.Dialect != "" && options.Dialect != "" && p.platform.Dialect != options.Dialect {
		sink.Warn(fmt.Sprintf("this project runs on %s, and %s is a %s warehouse: check --namespace", manifest.Metadata.Adapter, options.Namespace, options.Dialect))
	}
	// A node that could not be read has not left the project.
	if len(manifest.Faults) > 0 {
		return nil
	}
	return sink.AddGroup(0, declare(lineage.Content{Listed: p.scope}))
}

// Project turns the nodes of one manifest into what they declare.
type Project struct {
	manifest  *artifact.Manifest
	warehouse string
	platform  platform.Platform
	scope     string
	// uniqueKeys holds the keys that tests enforce, by the tested node's id.
	uniqueKeys map[string][][]string
	// elements holds those of each semantic model, by its id, with their prefixes. holders gives the models that have each.
	elements map[string][]artifact.Element
	holders  map[string][]*artifact.Node
	// warnedAbout holds the ids of the nodes that each warning is about.
	warnedAbout map[string][]string
}

// NewProject prepares to declare a manifest's nodes, in the warehouse that has the namespace.
func NewProject(manifest *artifact.Manifest, warehouse string) *Project {
	p := &Project{
		manifest:    manifest,
		warehouse:   warehouse,
		platform:    platform.Of(strings.Replace(manifest.Metadata.Adapter, "athena", "awsathena", 1)),
		scope:       "dbt " + manifest.Project() + " " + platform.NormalNamespace(warehouse),
		uniqueKeys:  map[string][][]string{},
		elements:    map[string][]artifact.Element{},
		holders:     map[string][]*artifact.Node{},
		warnedAbout: map[string][]string{},
	}
	p.indexElements()
	for _, node := range manifest.Nodes {
		if tested, key := p.provenKey(node); key != nil {
			p.uniqueKeys[tested.ID] = append(p.uniqueKeys[tested.ID], key)
		}
	}
	return p
}

// Declare gives what a node states. That is nothing for an ephemeral model or a group.
func (p *Project) Declare(node *artifact.Node) lineage.Content {
	if node.Foreign() || node.Ephemeral() {
		return lineage.Content{}
	}
	switch node.Type {
	case artifact.TypeModel, artifact.TypeSeed, artifact.TypeSnapshot:
		return lineage.Content{Consumer: p.model(node), Datasets: []lineage.Dataset{p.dataset(node)}}
	case artifact.TypeSource:
		return lineage.Content{Consumer: p.freshness(node), Datasets: []lineage.Dataset{p.dataset(node)}}
	case artifact.TypeTest:
		return lineage.Content{Consumer: p.test(node)}
	case artifact.TypeUnitTest:
		return lineage.Content{Consumer: p.unitTest(node)}
	case artifact.TypeAnalysis, artifact.TypeOperation:
		return lineage.Content{Consumer: p.script(node)}
	case artifact.TypeExposure:
		return lineage.Content{Consumer: p.exposure(node)}
	case artifact.TypeSemanticModel:
		return lineage.Content{Datasets: []lineage.Dataset{p.semanticModel(node)}}
	case artifact.TypeMetric:
		return lineage.Content{Datasets: []lineage.Dataset{p.metric(node)}}
	case artifact.TypeSavedQuery:
		return lineage.Content{Consumer: p.savedQuery(node)}
	}
	return lineage.Content{}
}

// The ways in which a node's lineage can fall short.
const (
	notCompiled   = "models with no compiled SQL add only table-level lineage; use the manifest of a full `dbt compile` or `dbt docs generate`"
	missingParent = "nodes depend on something that the manifest lacks"
	unreadHook    = "hooks that call macros were not read, so only the logs can show the columns that they use"
	unknownName   = "metrics or saved queries name something that no semantic model defines, so they may use any of its columns"
)

func (p *Project) warnAbout(warning string, node *artifact.Node) {
	if ids := p.warnedAbout[warning]; len(ids) == 0 || ids[len(ids)-1] != node.ID {
		p.warnedAbout[warning] = append(ids, node.ID)
	}
}

// warnings says what could not be seen of the nodes declared so far.
func (p *Project) warnings() []string {
	var warnings []string
	if _, version := p.manifest.Metadata.Schema(); !slices.Contains(knownVersions, version) {
		warnings = append(warnings, fmt.Sprintf("manifest v%d is not one of v7 to v12, and was read as if it were", version))
	}
	for _, warning := range []string{notCompiled, missingParent, unreadHook, unknownName} {
		if ids := p.warnedAbout[warning]; len(ids) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s (%s)", warning, lists.Abridge(ids, 1)))
		}
	}
	return warnings
}

// name gives the dataset that a node is, in the warehouse or in the semantic layer.
func (p *Project) name(node *artifact.Node) lineage.DatasetName {
	if node.HasRelation() {
		return lineage.DatasetName{Namespace: p.warehouse, Name: p.manifest.Relation(node)}
	}
	return lineage.DatasetName{Namespace: "dbt://" + p.manifest.Project(), Name: node.ID}
}

func (p *Project) column(node *artifact.Node, name string, uses lineage.Uses) lineage.SourceColumn {
	return lineage.SourceColumn{DatasetName: p.name(node), Column: name, Uses: uses}
}

// job starts the consumer of a node that dbt runs, with a table-level input for each parent.
func (p *Project) job(node *artifact.Node) *lineage.Consumer {
	job := &lineage.Consumer{
		ConsumerName: lineage.ConsumerName{Namespace: Namespace, Name: node.ID},
		Kind:         lineage.KindJob,
		Tool:         "dbt",
		Keys:         []string{node.ID},
		Scope:        p.scope,
		Owners:       p.owners(node),
		Tier:         tier(node),
		Properties:   properties("path", node.Path, "checksum", node.FileChecksum()),
	}
	parents, missing := p.manifest.Parents(node)
	job.Incomplete = len(missing) > 0
	if job.Incomplete {
		p.warnAbout(missingParent, node)
	}
	for _, parent := range lists.Filter(parents, (*artifact.Node).HasRelation) {
		input(job, p.name(parent))
	}
	return job
}

// input finds or adds a consumer's input. The pointer is good until the next call.
func input(consumer *lineage.Consumer, name lineage.DatasetName) *lineage.Input {
	return source.EnsureInput(consumer, lineage.Input{DatasetName: name})
}

func use(in *lineage.Input, uses lineage.Uses, columns ...string) {
	for _, column := range columns {
		used := source.FindOrAdd(&in.Columns, lineage.ColumnUse{Name: column}, func(c lineage.ColumnUse) bool { return c.Name == column })
		used.Uses |= uses
	}
}

// query wraps SQL that runs beside a node. A manifest does not say what the session's defaults are,
// so the database and schema of the node, or of what it tests, stand in for them.
func (p *Project) query(node *artifact.Node, sql string) lineage.Query {
	if !node.HasRelation() {
		if parents, _ := p.manifest.Parents(node); len(parents) > 0 && parents[0].HasRelation() {
			node = parents[0]
		}
	}
	query := lineage.Query{SQL: sql, Namespace: p.warehouse, Dialect: p.platform.Dialect}
	relation := cmp.Or(node.RelationName, p.manifest.Qualify(node.Database, node.Schema, node.Name))
	parts := lineage.SplitName(relation)
	if len(parts) >= 2 {
		query.Schema = p.platform.Tables.Fold(parts[len(parts)-2])
	}
	if len(parts) >= 3 {
		query.Database = p.platform.Tables.Fold(parts[len(parts)-3])
	}
	return query
}
