package dbt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/dbt/artifact"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/sql"
	"github.com/downwind-data/downwind/internal/sql/analyzer"
	"github.com/downwind-data/downwind/internal/sql/lexer"
)

// model declares the job that builds a model, seed or snapshot.
func (p *Project) model(node *artifact.Node) *lineage.Consumer {
	job, name := p.job(node), p.name(node)
	job.Outputs = []lineage.Output{{DatasetName: name}}
	others := slices.Concat(p.settings(node, job), p.hooks(node))
	switch sql := node.SQL(); {
	case sql != "":
		query := p.query(node, sql)
		query.Into = &name
		job.Queries = append([]lineage.Query{query}, others...)
	case node.Type == artifact.TypeSeed:
		job.Queries = others
	case node.Language == "python":
		// It may have been written in SQL before. Its hooks are left out: alone, they would pass for all that it runs.
		job.Cleared = []lineage.Field{lineage.FieldQueries}
	default:
		// With no queries at all, those of an earlier manifest stand.
		p.warnAbout(notCompiled, node)
	}
	return job
}

var columnName = regexp.MustCompile("^(?:[\\pL_][\\pL\\pN_$]*|\"[^\"]+\"|`[^`]+`)$")

// settings notes the columns of its own relation that a node's configuration names.
// It gives a query for each setting that is an expression.
func (p *Project) settings(node *artifact.Node, job *lineage.Consumer) []lineage.Query {
	c, relation := node.Config, p.manifest.Relation(node)
	var queries []lineage.Query
	note := func(uses lineage.Uses, setting artifact.Free, keywords ...string) {
		for _, text := range setting.Texts("field") {
			switch text = strings.TrimSpace(text); {
			case slices.Contains(keywords, strings.ToLower(text)), strings.Contains(text, "{"):
			case columnName.MatchString(text):
				own := input(job, p.name(node))
				own.Exhaustive = true
				use(own, uses, text)
			default:
				queries = append(queries, p.query(node, fmt.Sprintf("select 1 from %s order by %s", relation, text)))
			}
		}
	}
	note(lineage.UseJoin, c.UniqueKey)
	note(lineage.UseFilter, c.UpdatedAt)
	note(lineage.UseFilter, c.EventTime)
	note(lineage.UseFilter, c.CheckCols, "all")
	note(lineage.UseWrite, c.MergeUpdateColumns)
	note(lineage.UseSort, c.Dist, "all", "even", "auto")
	for _, setting := range []artifact.Free{c.PartitionBy, c.ClusterBy, c.LiquidClusteredBy, c.Sort} {
		note(lineage.UseSort, setting, "auto")
	}
	for _, index := range c.Indexes.Items() {
		note(lineage.UseSort, index.Get("columns"))
	}
	for _, predicate := range c.IncrementalPredicates.Texts("") {
		from := relation + " as DBT_INTERNAL_DEST"
		if strings.Contains(strings.ToUpper(predicate), "DBT_INTERNAL_SOURCE") {
			from += ", " + relation + " as DBT_INTERNAL_SOURCE"
		}
		queries = append(queries, p.query(node, fmt.Sprintf("select 1 from %s where %s", from, predicate)))
	}
	return queries
}

var jinjaValue = regexp.MustCompile(`\{\{-?\s*(.*?)\s*-?\}\}`)

// usesColumns reports whether SQL reads, writes or indexes a table, or may do so. A session setting does not.
func (p *Project) usesColumns(text string) bool {
	return slices.ContainsFunc(sql.Analyze(text, p.platform.SQL(), analyzer.Session{}, nil).Statements, func(s analyzer.Statement) bool {
		unread := s.Status == analyzer.Failed || slices.ContainsFunc(s.Gaps, func(gap analyzer.Gap) bool { return gap.Code == analyzer.GapDynamicSQL })
		holdsColumns := slices.ContainsFunc(s.Changes, func(change analyzer.Change) bool { return len(change.Objects) > 0 })
		return unread || holdsColumns || len(s.Reads)+len(s.Stars)+len(s.Writes) > 0 || (len(s.Tables) > 0 && s.Returns != nil)
	})
}

// onlyGrants needs no more than each statement's first word, and so can tell even where the rest is Jinja.
func (p *Project) onlyGrants(text string) bool {
	return lists.All(sql.Split(text, p.platform.SQL()), func(statement sql.Piece) bool {
		verb := lexer.Run(statement.Text, p.platform.SQL()).Tokens[0].Text
		return verb == "grant" || verb == "revoke"
	})
}

// hooks gives the hooks that use columns. Their Jinja is not compiled, so only names can be filled in.
func (p *Project) hooks(node *artifact.Node) []lineage.Query {
	var queries []lineage.Query
	for _, hook := range node.Hooks() {
		text := jinjaValue.ReplaceAllStringFunc(hook, func(call string) string {
			inner := jinjaValue.FindStringSubmatch(call)[1]
			if inner == "this" {
				return p.manifest.Relation(node)
			}
			if other := p.manifest.Ref(inner, node); other != nil && other.HasRelation() && strings.Count(inner, "(") == 1 {
				return p.manifest.Relation(other)
			}
			return call
		})
		switch {
		case p.onlyGrants(text):
		case strings.Contains(text, "{{") || strings.Contains(text, "{%"):
			p.warnAbout(unreadHook, node)
		case p.usesColumns(text):
			queries = append(queries, p.query(node, text))
		}
	}
	return queries
}

// script declares an analysis, which dbt compiles and never runs, or a hook of the whole project.
func (p *Project) script(node *artifact.Node) *lineage.Consumer {
	job := p.job(node)
	job.Upkeep = node.Type == artifact.TypeAnalysis
	if !p.onlyGrants(node.SQL()) && p.usesColumns(node.SQL()) {
		job.Queries = []lineage.Query{p.query(node, node.SQL())}
	}
	if job.Inputs == nil && job.Queries == nil {
		return nil
	}
	return job
}

// exposure declares a dashboard or application. It names tables and metrics, and never columns.
func (p *Project) exposure(node *artifact.Node) *lineage.Consumer {
	exposure := p.job(node)
	exposure.Kind = lineage.KindApplication
	if strings.EqualFold(node.Subtype, "dashboard") {
		exposure.Kind = lineage.KindDashboard
	}
	exposure.Tool, exposure.Label, exposure.URL = "", node.Label, node.URL
	exposure.Keys = append(exposure.Keys, node.Name)
	exposure.Properties = properties("path", node.Path, "type", node.Subtype, "maturity", node.Maturity)
	p.readsMetrics(exposure, node)
	return exposure
}
