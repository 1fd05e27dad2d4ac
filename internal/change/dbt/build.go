package dbt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt"
	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
	"github.com/downwind-data/downwind/internal/report/conv"
	"github.com/downwind-data/downwind/internal/sql/dialect"
	"github.com/downwind-data/downwind/internal/sql/meaning"
)

// build is one side of a comparison.
type build struct {
	files        []change.File
	manifestFile string
	manifest     *artifact.Manifest
	// catalog may be nil.
	catalog *artifact.Catalog
	raw     *raw
	// namespace stands for the project's warehouse where the user names none.
	namespace    string
	project      *dbt.Project
	dialect      *dialect.Dialect
	built        map[string]*artifact.Table
	counterparts map[*artifact.Node]*artifact.Node
	// names gives the base's relation for each of this build's, and byName the node for that, by its key.
	names   map[string]string
	byName  map[string]*artifact.Node
	outputs map[*artifact.Node]outputs
	// macroIDs holds the macros of each name, and uncompiledCache what uncompiled found in each text.
	macroIDs, uncompiledCache map[string][]string
	// Only the head has base, and renames, which gives the old names of a model's renamed columns.
	base    *build
	renames func(before, after *artifact.Node) map[string]string
}

type outputs struct {
	names    []string
	complete bool
}

func (b *build) index() {
	b.namespace = strings.Replace(cmp.Or(b.manifest.Metadata.Adapter, platform.Default), "athena", "awsathena", 1)
	b.project, b.dialect = dbt.NewProject(b.manifest, b.namespace), platform.Of(b.namespace).SQL()
	b.built, b.counterparts, b.names, b.byName = map[string]*artifact.Table{}, map[*artifact.Node]*artifact.Node{}, map[string]string{}, map[string]*artifact.Node{}
	b.outputs = map[*artifact.Node]outputs{}
	b.macroIDs = lists.GroupBy(slices.Collect(maps.Keys(b.raw.macros)), lastPart)
	if b.catalog != nil {
		for _, table := range b.catalog.Tables {
			b.built[table.ID] = table
		}
	}
}

var quotes = strings.NewReplacer(`"`, "", "`", "")

func nameKey(relation string) string { return lineage.NameKey(quotes.Replace(relation)) }

// match pairs the base's nodes with the head's. A model that gains versions, or moves, gets a new id and may keep its relation.
func (b *build) match(head *build) {
	head.base = b
	for _, before := range b.manifest.Nodes {
		after := head.manifest.Node(before.ID)
		if after == nil && before.Builds() {
			after = lists.Find(head.manifest.Nodes, func(n *artifact.Node) bool {
				return n.Builds() && b.manifest.Node(n.ID) == nil && head.counterparts[n] == nil && !moved(before, n)
			})
		}
		if after != nil {
			b.counterparts[before], head.counterparts[after] = after, before
		}
	}
	for _, side := range []*build{b, head} {
		for _, node := range lists.Filter(side.manifest.Nodes, (*artifact.Node).HasRelation) {
			own := side.manifest.Relation(node)
			name := own
			if before := head.counterparts[node]; before != nil && before.HasRelation() && !b.repointed(before, node, head) {
				name = b.manifest.Relation(before)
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
	parents, _ := b.manifest.Parents(node)
	relations := lists.Map(lists.Filter(append(parents, node), (*artifact.Node).HasRelation), b.manifest.Relation)
	// One name may be the start of another.
	slices.SortFunc(relations, func(x, y string) int { return len(y) - len(x) })
	pairs := lists.FlatMap(relations, func(relation string) []string { return []string{relation, b.names[relation]} })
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
			counterpart := b.counterparts[parent]
			if inline && counterpart != nil && parent != node && b.base != nil {
				table.Was = b.renames(counterpart, parent)
			}
			if inline && (counterpart == nil || counterpart.Ephemeral()) {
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
		found = outputs{lists.Map(table.Columns, func(c artifact.TableColumn) string { return b.dialect.Case.Quoted(c.Name) }), true}
	} else if !found.complete && node.Enforced() {
		found = outputs{lists.Map(node.Columns, func(c artifact.Column) string { return b.dialect.Case.Unquoted(string(c.Name)) }), true}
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
			column.Type = lists.Find(table.Columns, func(c artifact.TableColumn) bool { return lineage.SameName(c.Name, name) }).Type
		}
		if i := documented.Index(name); i >= 0 && node.Enforced() {
			column.Type, column.Nullable = cmp.Or(declared.Columns[i].Type, column.Type), cmp.Or(declared.Columns[i].Nullable, new(true))
		}
		shape.Columns = append(shape.Columns, column)
	}
	if key := node.Config.UniqueKey.Texts(""); key != nil && node.Type == artifact.TypeModel {
		shape.Keys = lists.AddNewFunc(shape.Keys, [][]string{key}, slices.Equal)
	}
	return shape
}

// filtersInBase gives what decided a node's rows before the change. For a node of the base it gives nothing.
func (b *build) filtersInBase(node *artifact.Node) []lineage.SourceColumn {
	before := b.counterparts[node]
	if b.base == nil || before == nil {
		return nil
	}
	return lists.FlatMap(b.base.project.Declare(before).Datasets, func(d lineage.Dataset) []lineage.SourceColumn { return conv.Value(d.Lineage).Rows })
}

// definition says what a node reads, in the base's names.
func (b *build) definition(node *artifact.Node) change.Definition {
	d := change.Definition{Node: node.ID}
	if before := b.counterparts[node]; before != nil && b.base != nil {
		d.Node = before.ID
	}
	content := b.project.Declare(node)
	read := func(name string, columns ...string) {
		d.Reads = append(d.Reads, change.Read{Dataset: cmp.Or(b.names[name], name), Columns: columns})
	}
	for _, dataset := range content.Datasets {
		d.Dataset = cmp.Or(b.names[dataset.Name], dataset.Name)
		if dataset.Definition != nil {
			d.SQL = b.inBaseNames(node, dataset.Definition.SQL)
		} else if dataset.Lineage != nil {
			parents, _ := b.manifest.Parents(node)
			for _, parent := range parents {
				read(parent.ID)
			}
			for _, input := range dataset.Lineage.Inputs {
				read(input.Name)
			}
			for source := range dataset.Lineage.Sources() {
				read(source.Name)
			}
			if node.Type == artifact.TypeMetric && !dataset.Lineage.StatesFilters {
				// Its filter may still name an element that the head has lost.
				for _, source := range b.filtersInBase(node) {
					if !slices.ContainsFunc(d.Reads, func(r change.Read) bool { return r.Dataset == source.Name }) {
						read(source.Name)
					}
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
			read(input.Name, columns...)
		}
	}
	return d
}
