package review_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/testkit/scenario"
)

// edits maps the id of a resource to the fields that replace its own, as JSON. An empty text removes it.
type edits map[string]string

func (e edits) apply(t *testing.T, file change.File) change.File {
	var manifest map[string]map[string]any
	check(t, json.Unmarshal([]byte(file.Content), &manifest))
	for id, fields := range e {
		section := manifest["nodes"]
		if kind, _, _ := strings.Cut(id, "."); kind != "model" && kind != "seed" && kind != "operation" {
			if manifest[kind+"s"] == nil {
				manifest[kind+"s"] = map[string]any{}
			}
			section = manifest[kind+"s"]
		}
		entry := map[string]any{}
		old, _ := section[id].(map[string]any)
		maps.Copy(entry, old)
		delete(section, id)
		if fields != "" {
			check(t, json.Unmarshal([]byte(fields), &entry))
			section[id] = entry
		}
	}
	text, err := json.Marshal(manifest)
	check(t, err)
	return change.File{Name: file.Name, Content: string(text) + "\n"}
}

func TestDbtTerms(t *testing.T) {
	t.Parallel()
	const (
		orders   = "model.shop.orders"
		public   = `{"access": "public"}`
		enforced = `{"contract": {"enforced": true}, "config": {"materialized": "table", "contract": {"enforced": true}}}`
		narrower = `{"compiled_code": "select id from shop.raw.orders"}`
		merged   = `{"config": {"materialized": "incremental", "unique_key": "id"},
			"raw_code": "select id, tax from orders {% if is_incremental() %} where id > (select max(id) from {{ this }}) {% endif %}",
			"compiled_code": "select id, tax from shop.raw.orders where id > (select max(id) from shop.prod.orders)"}`
		parsed = `{"compiled_code": null, "depends_on": {"nodes": ["model.shop.inlined"], "macros": ["macro.shop.outer", "macro.dbt.own"]}}`
	)
	plain := project{"orders": "select id, tax from shop.raw.orders"}.manifest(t, "prod")
	uncompiled := edits{orders: parsed, "model.shop.inlined": `{"name": "inlined", "config": {"materialized": "ephemeral"}, "checksum": {"checksum": "a"}}`,
		"macro.shop.outer": `{"depends_on": {"macros": ["macro.shop.inner"]}}`, "macro.shop.inner": `{"macro_sql": "1"}`,
		"macro.dbt.own": `{"package_name": "dbt", "macro_sql": "1"}`}
	hooked := edits{orders: `{"config": {"post-hook": [{"sql": "{{ fix() }}"}]}}`, "macro.shop.fix": `{"macro_sql": "delete from {{ this }} where tax < 0"}`}
	sourced := edits{"source.shop.raw.orders": `{"database": "shop", "schema": "raw", "identifier": "orders", "relation_name": "shop.raw.orders"}`,
		orders: `{"depends_on": {"nodes": ["source.shop.raw.orders"]}}`}
	measured := edits{"semantic_model.shop.sales": `{"name": "sales", "depends_on": {"nodes": ["model.shop.orders"]}, "measures": [{"name": "tax", "agg": "sum"}]}`}
	story := scenario.Parse(t, "-- file manifest.json --\n"+plain.Content)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	for _, c := range []struct {
		title      string
		base, head edits
		want       string
	}{
		{"a protected model loses a column", nil, edits{orders: narrower}, "UNKNOWN [COLUMN_REMOVED]"},
		{"a public one does", edits{orders: public}, edits{orders: narrower}, "NEEDS_REVIEW [COLUMN_REMOVED NOTICE_TOO_SHORT VERSION_NOT_RAISED]"},
		{"one with a contract does", edits{orders: enforced}, edits{orders: narrower}, "NEEDS_REVIEW [COLUMN_REMOVED NOTICE_TOO_SHORT VERSION_NOT_RAISED]"},
		{"a new version does", edits{orders: public}, edits{orders + ".v2": `{"name": "orders", "version": 2, "alias": "orders_v2",
			"relation_name": "shop.prod.orders_v2", "compiled_code": "select id from shop.raw.orders"}`}, "SAFE [DATASET_ADDED]"},
		{"access narrows", edits{orders: public}, edits{orders: `{"access": "private"}`}, "NEEDS_REVIEW [ACCESS_NARROWED NOTICE_TOO_SHORT VERSION_NOT_RAISED]"},
		{"access widens", nil, edits{orders: public}, "SAFE []"},
		{"a contract is dropped", edits{orders: enforced}, edits{orders: `{"contract": {}, "config": {"materialized": "table"}}`},
			"NEEDS_REVIEW [CONTRACT_DROPPED NOTICE_TOO_SHORT VERSION_NOT_RAISED]"},
		{"a week's notice", edits{orders: public}, edits{orders: `{"deprecation_date": "2027-01-08T00:00:00Z"}`}, "NEEDS_REVIEW [NOTICE_TOO_SHORT]"},
		{"a quarter's notice", edits{orders: public}, edits{orders: `{"deprecation_date": "2027-04-01T00:00:00Z"}`}, "SAFE []"},
		{"removed after its notice", edits{orders: `{"access": "public", "deprecation_date": "2026-06-01T00:00:00Z"}`}, edits{orders: ""}, "UNKNOWN [DATASET_REMOVED]"},
		{"another database", nil, edits{orders: `{"config": {"materialized": "table", "database": "other"}}`}, "UNKNOWN [DATASET_RENAMED]"},
		{"a database for each target", edits{orders: `{"config": {"database": "prod"}, "unrendered_config": {"database": "{{ target.name }}"}}`},
			edits{orders: `{"config": {"database": "ci"}}`}, "SAFE []"},
		{"merging becomes appending", edits{orders: merged}, edits{orders: `{"config": {"materialized": "incremental", "unique_key": "id",
			"incremental_strategy": "append"}}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"a table comes to be merged", nil, edits{orders: `{"config": {"materialized": "incremental", "unique_key": "id"}}`}, "SAFE []"},
		{"a hook deletes", nil, edits{orders: `{"config": {"post-hook": [{"sql": "delete from {{ this }} where tax = 0"}]}}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"a hook grants", nil, edits{orders: `{"config": {"post-hook": [{"sql": "grant select, update on {{ this }} to bi"}]}}`}, "SAFE []"},
		{"a snapshot's open rows get an end", edits{orders: `{"resource_type": "snapshot"}`},
			edits{orders: `{"config": {"dbt_valid_to_current": "'9999-12-31'", "snapshot_meta_column_names": {"dbt_valid_to": null}}}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"built afresh, with a comment", edits{orders: merged}, edits{orders: `{"compiled_code": "-- new\nselect id, tax from shop.raw.orders",
			"checksum": {"checksum": "b"}}`}, "SAFE []"},
		{"built afresh, with another variable", edits{orders: merged}, edits{orders: `{"compiled_code": "select id, tax * 2 as tax from shop.raw.orders"}`},
			"UNKNOWN [MEANING_CHANGED]"},
		{"built afresh, with another branch", edits{orders: merged}, edits{orders: `{"compiled_code": "select id, tax from shop.raw.orders",
			"raw_code": "select id, tax from orders {% if is_incremental() %} where tax > 0 {% endif %}"}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"compiled a second later", edits{orders: `{"compiled_code": "select '2026-02-01 00:00:01.000001+00:00' as loaded"}`},
			edits{orders: `{"compiled_code": "select '2026-02-01 00:00:02.000002+00:00' as loaded"}`}, "SAFE []"},
		{"another date", edits{orders: `{"compiled_code": "select '2026-02-01' as since"}`},
			edits{orders: `{"compiled_code": "select '2026-01-31' as since"}`}, "UNKNOWN [MEANING_CHANGED]"},
		{"not compiled, and a macro changes", uncompiled, edits{"macro.shop.inner": `{"macro_sql": "2"}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"not compiled, and an ephemeral parent changes", uncompiled, edits{"model.shop.inlined": `{"checksum": {"checksum": "b"}}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"the macro of a hook deletes more", hooked, edits{"macro.shop.fix": `{"macro_sql": "delete from {{ this }} where tax < 9"}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"it comes to write elsewhere", hooked, edits{"macro.shop.fix": `{"macro_sql": "delete from audit"}`}, "UNKNOWN [MEANING_UNKNOWN NOT_UNDERSTOOD]"},
		{"a macro that nothing calls changes", hooked, edits{"macro.shop.spare": `{"macro_sql": "drop table x"}`}, "SAFE []"},
		{"a hook stops granting", edits{orders: `{"config": {"post-hook": "grant select on {{ this }} to bi"}}`}, edits{orders: `{"config": {}}`}, "UNKNOWN [ACCESS_NARROWED]"},
		{"the project gains a hook", nil, edits{"operation.shop.end": `{"raw_code": "{{ purge() }}"}`}, "UNKNOWN [NOT_UNDERSTOOD]"},
		{"it gains one that analyzes", nil, edits{"operation.shop.end": `{"raw_code": "analyze; grant usage on schema {{ target.schema }} to bi"}`}, "SAFE []"},
		{"it takes over a materialization", nil, edits{"macro.shop.materialization_table_default": `{"macro_sql": "1"}`}, "UNKNOWN [NOT_UNDERSTOOD]"},
		{"a branch for production is edited", edits{orders: `{"raw_code": "select 1 {% if target.name == 'prod' %} where a {% endif %}"}`},
			edits{orders: `{"raw_code": "select 1 {% if target.name == 'prod' %} where b {% endif %}"}`}, "UNKNOWN [MEANING_UNKNOWN]"},
		{"Python is indented anew", edits{orders: `{"language": "python", "raw_code": "if a:\n  b()\n  c()"}`}, edits{orders: `{"raw_code": "if a:\n  b()\nc()"}`},
			"UNKNOWN [MEANING_UNKNOWN]"},
		{"a longer lag", edits{orders: `{"config": {"target_lag": "1 minute"}}`}, edits{orders: `{"config": {"target_lag": "7 days"}}`}, "UNKNOWN [DELIVERY_LATER]"},
		{"a shorter one", edits{orders: `{"config": {"target_lag": "2 hours"}}`}, edits{orders: `{"config": {"target_lag": "30 minutes"}}`}, "SAFE []"},
		{"a setting for each target", edits{orders: `{"config": {"file_format": "a"}, "unrendered_config": {"file_format": "{{ env_var('F') }}"}}`},
			edits{orders: `{"config": {"file_format": "b"}}`}, "SAFE []"},
		{"a table becomes a view, with tags and a description", nil,
			edits{orders: `{"description": "x", "columns": {"id": {"name": "id", "description": "y"}}, "config": {"materialized": "view", "tags": ["z"], "lookback": 1}}`}, "SAFE []"},
		{"a seed's column narrows", edits{"seed.shop.rates": `{"name": "rates", "config": {"column_types": {"rate": "numeric(10,4)"}}}`},
			edits{"seed.shop.rates": `{"config": {"column_types": {"rate": "numeric(10,1)"}}}`}, "UNKNOWN [TYPE_NARROWED]"},
		{"a source stands for another table", sourced, edits{"source.shop.raw.orders": `{"identifier": "old", "relation_name": "shop.raw.old"}`,
			orders: `{"compiled_code": "select id, tax from shop.raw.old"}`}, "UNKNOWN [GRAIN_CHANGED MEANING_CHANGED MEANING_CHANGED MEANING_CHANGED]"},
		{"a measure is averaged", measured, edits{"semantic_model.shop.sales": `{"measures": [{"name": "tax", "agg": "average"}]}`}, "UNKNOWN [MEANING_CHANGED]"},
		{"a measure is added", measured, edits{"semantic_model.shop.sales": `{"measures": [{"name": "n", "agg": "count", "expr": "id"}, {"name": "tax", "agg": "sum"}]}`},
			"SAFE [COLUMN_ADDED]"},
		{"a star over unknown columns replaces one", edits{orders: `{"compiled_code": "select * from shop.raw.events"}`},
			edits{orders: `{"compiled_code": "select * replace (tax / 100 as tax) from shop.raw.events"}`}, "UNKNOWN [MEANING_CHANGED]"},
		{"a new model names a column that its parent has", nil, edits{"model.shop.new": `{"name": "new", "compiled_code": "select tax from shop.prod.orders"}`}, "SAFE [DATASET_ADDED]"},
		{"it names one that the parent lacks", nil, edits{"model.shop.new": `{"name": "new", "compiled_code": "select taks from shop.prod.orders"}`},
			"UNKNOWN [DATASET_ADDED UNKNOWN_NAME]"},
		{"it names one that the parent gains", nil, edits{"model.shop.new": `{"name": "new", "compiled_code": "select vat from shop.prod.orders"}`,
			orders: `{"compiled_code": "select id, tax, 1 as vat from shop.raw.orders"}`}, "SAFE [COLUMN_ADDED DATASET_ADDED]"},
		{"it does not parse", nil, edits{"model.shop.new": `{"name": "new", "compiled_code": "select ((( from"}`}, "UNKNOWN [DATASET_ADDED NOT_UNDERSTOOD]"},
		{"not compiled, and dbt is upgraded", uncompiled, edits{"macro.dbt.own": `{"macro_sql": "2"}`}, "SAFE []"},
	} {
		base := c.base.apply(t, plain)
		compared, err := formats.Compare(t.Context(), []change.File{base}, []change.File{c.head.apply(t, base)}, change.Options{Now: scenario.Now})
		check(t, err)
		answer, err := review.Run(t.Context(), world.Graph(), march, review.Request{Set: compared.Set})
		check(t, err)
		var codes []change.Code
		for _, f := range answer.Findings {
			codes = append(codes, f.Code)
		}
		slices.Sort(codes)
		if fmt.Sprint(answer.Outcome, " ", codes) != c.want {
			t.Errorf("%s: got %s %s, want %s", c.title, answer.Outcome, codes, c.want)
		}
		if !slices.ContainsFunc(answer.Gaps, func(gap impact.Gap) bool { return gap.Code == impact.GapNoLogs }) {
			t.Errorf("%s: no logs were read, and the gaps are %v", c.title, answer.Gaps)
		}
	}
}

// A metric does not list among its parents the semantic model that it only filters by.
func TestAMetricDependsOnItsFilter(t *testing.T) {
	t.Parallel()
	const regions, metric = "semantic_model.shop.regions", "metric.shop.northern"
	base := edits{
		"semantic_model.shop.sales": `{"name": "sales", "depends_on": {"nodes": ["model.shop.orders"]},
			"measures": [{"name": "tax", "agg": "sum"}, {"name": "n", "agg": "count", "expr": "id"}]}`,
		regions: `{"name": "regions", "depends_on": {"nodes": ["model.shop.regions"]}, "dimensions": [{"name": "area", "expr": "area"}]}`,
		metric: `{"name": "northern", "depends_on": {"nodes": ["semantic_model.shop.sales"]}, "type_params": {"measure": {"name": "tax"}},
			"filter": {"where_filters": [{"where_sql_template": "{{ Dimension('region__area') }} = 'north'"}]}}`,
	}.apply(t, project{"orders": "select id, tax from shop.raw.orders", "regions": "select id, area from shop.raw.regions"}.manifest(t, "prod"))
	story := scenario.Parse(t, "-- file manifest.json --\n"+base.Content)
	world := scenario.NewWorld(t, story.Config)
	world.Load(story.Records)
	const redefined, removed = `{"dimensions": [{"name": "area", "expr": "upper(area)"}]}`, `{"dimensions": []}`
	for _, c := range []struct {
		title string
		head  edits
		want  review.Effect
	}{
		{"the dimension is redefined", edits{regions: redefined}, review.ChangesSilently},
		{"the metric also takes more measures", edits{regions: redefined, metric: `{"type_params": {"input_measures": [{"name": "n"}, {"name": "tax"}]}}`},
			review.ChangesSilently},
		{"the dimension is removed", edits{regions: removed}, review.Fails},
		{"the filter goes with it", edits{regions: removed, metric: `{"filter": null}`}, review.Unaffected},
	} {
		compared, err := formats.Compare(t.Context(), []change.File{base}, []change.File{c.head.apply(t, base)}, change.Options{Now: scenario.Now})
		check(t, err)
		answer, err := review.Run(t.Context(), world.Graph(), march, review.Request{Set: compared.Set})
		check(t, err)
		var got []string
		for _, f := range answer.Findings {
			for _, a := range f.Affected {
				if f.Column == "dimension_area" {
					got = append(got, string(a.Effect))
				}
			}
		}
		if !slices.Equal(got, []string{string(c.want)}) {
			t.Errorf("%s: the metric's effect is %v, want %s", c.title, got, c.want)
		}
	}
}
