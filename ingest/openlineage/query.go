package openlineage

import (
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// addQuery takes in the sql facet, which says neither where it ran nor with which defaults.
func (p *parser) addQuery(job *lineage.Consumer, run *lineage.Run) {
	sql, state := facet[struct{ Query string }](p, p.Job.Facets, "sql")
	state.clears(&job.Cleared, lineage.FieldQueries)
	if strings.TrimSpace(sql.Query) == "" {
		return
	}
	read := lists.Map(job.Inputs, func(in lineage.Input) lineage.DatasetName { return in.DatasetName })
	written := lists.Map(job.Outputs, func(out lineage.Output) lineage.DatasetName { return out.DatasetName })
	namespace := warehouseOf(read, written, run)
	rules := platform.Of(namespace)
	// An engine's SQL names its own views, and not the tables of the systems that it connects to.
	if rules.Dialect == "" || p.tool == "flink" || (p.tool == "spark" && rules.Dialect != "databricks") {
		return
	}
	query := lineage.Query{SQL: sql.Query, Namespace: namespace, Logged: true}
	query.Database, query.Schema = sharedDefaults(namespace, append(read, written...))
	if len(written) == 1 {
		query.Into = &written[0]
	}
	job.Queries = []lineage.Query{query}
}

// warehouseOf gives the one system with SQL that a job reads from, or else writes to or sent a query to.
func warehouseOf(read, written []lineage.DatasetName, run *lineage.Run) string {
	for _, datasets := range [][]lineage.DatasetName{read, written} {
		namespaces := map[string]bool{}
		var last string
		for _, dataset := range datasets {
			if platform.Of(dataset.Namespace).Dialect != "" {
				namespaces[platform.NormalNamespace(dataset.Namespace)], last = true, dataset.Namespace
			}
		}
		if len(namespaces) == 1 {
			return last
		}
		if len(namespaces) > 1 {
			break
		}
	}
	if run != nil {
		return run.QuerySource
	}
	return ""
}

// sharedDefaults gives the database and the schema on which all the datasets of a namespace agree.
func sharedDefaults(namespace string, datasets []lineage.DatasetName) (database, schema string) {
	rule, normal := platform.Of(namespace).Tables, platform.NormalNamespace(namespace)
	agreed := func(fromEnd int) string {
		var shared string
		for _, dataset := range datasets {
			if platform.NormalNamespace(dataset.Namespace) != normal {
				continue
			}
			parts := lineage.SplitName(dataset.Name)
			if len(parts) < fromEnd {
				return ""
			}
			part := rule.Fold(parts[len(parts)-fromEnd])
			if shared != "" && shared != part {
				return ""
			}
			shared = part
		}
		return shared
	}
	return agreed(3), agreed(2)
}
