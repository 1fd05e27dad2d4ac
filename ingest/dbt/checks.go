package dbt

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
)

// plainTests use no columns but those in their arguments.
var plainTests = []string{"unique", "not_null", "accepted_values", "relationships", "unique_combination_of_columns"}

// test declares a data test as upkeep of the columns that it names.
func (p *Project) test(node *artifact.Node) *lineage.Consumer {
	job := p.job(node)
	job.Upkeep = true
	if node.Test != nil && p.testArguments(node, job) && slices.Contains(plainTests, node.Test.Name) && node.Config.Where == "" {
		for i := range job.Inputs {
			job.Inputs[i].Exhaustive = true
		}
		job.Cleared = []lineage.Field{lineage.FieldQueries}
		return job
	}
	if sql := node.SQL(); sql != "" {
		// dbt only counts the rows, so a star in a test uses no column.
		sql = fmt.Sprintf("select count(*) from (\n%s\n) dbt_internal_test", strings.TrimRight(sql, "; \t\r\n"))
		job.Queries = []lineage.Query{p.query(node, sql)}
	}
	return job
}

// testArguments notes the columns in a generic test's arguments, and reports whether each was plain.
func (p *Project) testArguments(node *artifact.Node, job *lineage.Consumer) bool {
	note := func(target *artifact.Node, uses lineage.Uses, columns []string) bool {
		if target == nil || !target.HasRelation() || !areColumns(columns) {
			return false
		}
		use(input(job, p.name(target)), uses, columns...)
		return true
	}
	if node.Test.Name != "relationships" {
		return note(p.tested(node), lineage.UseFilter, testedColumns(node))
	}
	from := note(p.tested(node), lineage.UseJoin, testedColumns(node))
	return note(p.manifest.Ref(argument(node, "to").Text(), node), lineage.UseJoin, argument(node, "field").Texts("")) && from
}

func areColumns(texts []string) bool {
	return len(texts) > 0 && lists.All(texts, columnName.MatchString)
}

// argument finds a generic test's argument, which newer projects nest under `arguments`.
func argument(node *artifact.Node, name string) artifact.Free {
	if value := node.Test.Kwargs.Get(name); value != nil {
		return value
	}
	return node.Test.Kwargs.Get("arguments", name)
}

func testedColumns(node *artifact.Node) []string {
	if columns := argument(node, "combination_of_columns").Texts(""); columns != nil {
		return columns
	}
	if node.ColumnName != "" {
		return []string{node.ColumnName}
	}
	return argument(node, "column_name").Texts("")
}

func (p *Project) tested(node *artifact.Node) *artifact.Node {
	if attached := p.manifest.Node(node.AttachedNode); attached != nil {
		return attached
	}
	if len(node.DependsOn.Nodes) == 1 {
		return p.manifest.Node(node.DependsOn.Nodes[0])
	}
	return p.manifest.Ref(argument(node, "model").Text(), node)
}

// provenKey gives the key that a uniqueness test enforces. One that only warns, or leaves rows out, proves none.
func (p *Project) provenKey(node *artifact.Node) (tested *artifact.Node, key []string) {
	if node.Test == nil || (node.Test.Name != "unique" && node.Test.Name != "unique_combination_of_columns") ||
		node.Config.Where != "" || strings.EqualFold(string(node.Config.Severity), "warn") {
		return nil, nil
	}
	if tested, key = p.tested(node), testedColumns(node); tested == nil || !areColumns(key) {
		return nil, nil
	}
	return tested, key
}

// unitTest declares a unit test as upkeep of the columns in its fixtures.
func (p *Project) unitTest(node *artifact.Node) *lineage.Consumer {
	job := p.job(node)
	job.Upkeep, job.Inputs = true, nil
	var model *artifact.Node
	if len(node.DependsOn.Nodes) > 0 {
		model = p.manifest.Node(node.DependsOn.Nodes[0])
	}
	note := func(target *artifact.Node, fixture artifact.Free) {
		if target == nil || !target.HasRelation() {
			return
		}
		columns, known := fixtureColumns(fixture)
		in := input(job, p.name(target))
		in.Exhaustive = known
		use(in, 0, columns...)
	}
	note(model, node.Expect)
	for _, given := range node.Given.Items() {
		if ref := given.Get("input").Text(); ref == "this" {
			note(model, given)
		} else {
			note(p.manifest.Ref(ref, node), given)
		}
	}
	return job
}

// fixtureColumns gives the columns of a fixture's rows. They are not known for one written in SQL.
func fixtureColumns(fixture artifact.Free) (columns []string, known bool) {
	rows := fixture.Get("rows")
	if text := rows.Text(); text != "" && fixture.Get("format").Text() == "csv" {
		reader := csv.NewReader(strings.NewReader(strings.TrimSpace(text)))
		reader.TrimLeadingSpace = true
		header, err := reader.Read()
		return header, err == nil
	}
	for _, row := range rows.Items() {
		for _, cell := range jsonstream.ObjectOf(row) {
			columns = append(columns, string(cell.Key))
		}
	}
	return columns, rows != nil && rows.Text() == ""
}

// freshness declares a source's freshness check, if it reads a column.
func (p *Project) freshness(node *artifact.Node) *lineage.Consumer {
	if node.LoadedAtField == "" {
		return nil
	}
	job := p.job(node)
	job.Upkeep, job.Label = true, "freshness of "+node.ID
	input(job, p.name(node))
	job.Queries = []lineage.Query{p.query(node, fmt.Sprintf("select max(%s) from %s", node.LoadedAtField, p.manifest.Relation(node)))}
	return job
}
