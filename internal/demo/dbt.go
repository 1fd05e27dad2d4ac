package demo

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lists"
)

const dbtVersion = "1.10.6"

func (h *history) writeManifest(w io.Writer) error {
	nodes, sources, groups, exposures := document{}, document{}, document{}, document{}
	for _, t := range h.plan.raw {
		source := relation("source", t)
		source["source_name"], source["identifier"], source["loader"] = "app", t.name, "fivetran"
		source["meta"] = document{"owner": h.plan.Groups["platform"]}
		sources[nodeID(t)] = source
	}
	for _, m := range h.plan.Models {
		nodes[m.nodeID()] = m.node()
		if m.test != nil {
			nodes[m.testID()] = m.testNode()
		}
	}
	for name, email := range h.plan.Groups {
		groups["group."+project+"."+name] = document{"resource_type": "group", "name": name, "owner": document{"name": name, "email": email}}
	}
	for _, d := range h.plan.Dashboards {
		if e := d.Exposure; e != nil {
			exposures["exposure."+project+"."+e.Name] = document{
				"resource_type": "exposure", "package_name": project, "name": e.Name, "label": e.Label, "type": "dashboard",
				"url":        fmt.Sprintf("https://metabase.example.com/dashboard/%d-%s", d.ID, strings.ReplaceAll(e.Name, "_", "-")),
				"owner":      document{"name": e.Group, "email": h.plan.Groups[e.Group]},
				"meta":       document{"tier": e.Tier},
				"depends_on": dependsOn(d.queries...),
			}
		}
	}
	// A struct keeps the metadata first, as dbt does.
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		Metadata  document `json:"metadata"`
		Nodes     document `json:"nodes"`
		Sources   document `json:"sources"`
		Groups    document `json:"groups"`
		Exposures document `json:"exposures"`
	}{
		document{
			"dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json", "dbt_version": dbtVersion,
			"generated_at": h.lastBuild.Format(time.RFC3339Nano), "project_name": project, "adapter_type": "snowflake",
		},
		nodes, sources, groups, exposures,
	})
}

func nodeID(t *table) string {
	if t.query == nil {
		return "source." + project + ".app." + t.name
	}
	return "model." + project + "." + t.name
}

func dependsOn(queries ...*query) document {
	var ids []string
	for _, q := range queries {
		for _, t := range q.tables {
			ids = lists.AddNew(ids, nodeID(t))
		}
	}
	return document{"nodes": ids}
}

func relation(resourceType string, t *table) document {
	return document{
		"resource_type": resourceType, "package_name": project, "name": t.name, "unique_id": nodeID(t),
		"database": database, "schema": t.schema, "relation_name": t.fullName(),
	}
}

func (m *model) node() document {
	config := document{"enabled": true, "materialized": "table"}
	if m.table.view {
		config["materialized"] = "view"
	}
	if m.Tier > 0 {
		config["meta"] = document{"tier": m.Tier}
	}
	node := relation("model", m.table)
	node["alias"], node["config"], node["group"] = m.table.name, config, cmp.Or(m.Group, "platform")
	node["original_file_path"] = fmt.Sprintf("models/%s/%s.sql", m.table.schema, m.table.name)
	node["language"], node["compiled_code"], node["depends_on"] = "sql", m.table.query.sql, dependsOn(m.table.query)
	return node
}

func (m *model) testNode() document {
	return document{
		"resource_type": "test", "package_name": project, "name": "unique_" + m.table.name + "_" + m.Key, "unique_id": m.testID(),
		"test_metadata": document{"name": "unique", "kwargs": document{"column_name": m.Key}},
		"column_name":   m.Key, "attached_node": m.nodeID(), "compiled_code": m.test.sql, "depends_on": dependsOn(m.test),
	}
}
