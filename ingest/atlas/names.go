package atlas

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/ingest/powerbi"
	"github.com/downwind-data/downwind/ingest/source"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/platform"
)

var (
	// powerBIItem matches the end of an item's address, which is its name in Purview.
	powerBIItem = regexp.MustCompile(`(?i)^https://[^/]*powerbi\.[^/]+/groups/[^/]+/(dataset|report|dashboard)s/([^/#]+)`)
	// azureStorage matches an account's host and a container.
	azureStorage = regexp.MustCompile(`^https://([^/]+\.(dfs|blob)\.core\.[^/]+)/([^/]+)/?(.*)`)
	// levels are the words with which Purview labels the parts of some names, as in databases/SHOP/schemas/RAW.
	levels = []string{"dbs", "databases", "catalogs", "projects", "schemas", "datasets", "tables", "views", "materialized_views", "streams"}
)

// powerBI gives the kind and the id of a report, a dashboard or a dataset.
func powerBI(qualified string) (kind, id string) {
	if match := powerBIItem.FindStringSubmatch(qualified); match != nil {
		return strings.ToLower(match[1]), strings.ToLower(match[2])
	}
	return "", ""
}

// datasetName spells a qualified name as OpenLineage would, so that it meets what the other sources say.
func datasetName(qualified, typeName string, options source.Options) lineage.DatasetName {
	if kind, id := powerBI(qualified); kind == "dataset" {
		return powerbi.ModelName(id)
	}
	if match := azureStorage.FindStringSubmatch(qualified); match != nil {
		scheme := map[string]string{"dfs": "abfss", "blob": "wasbs"}[match[2]]
		return lineage.DatasetName{Namespace: scheme + "://" + match[3] + "@" + match[1], Name: cmp.Or(strings.TrimSuffix(match[4], "/"), "/")}
	}
	scheme, rest, isURL := strings.Cut(qualified, "://")
	if !isURL {
		return clusterName(qualified, typeName, options)
	}
	host, path, _ := strings.Cut(strings.TrimPrefix(rest, "servers/"), "/")
	system := platform.Of(scheme)
	if system.Dialect == "" {
		return lineage.DatasetName{Namespace: scheme + "://" + host, Name: cmp.Or(path, "/")}
	}
	name := lineage.DatasetName{Namespace: system.Scheme + "://" + host, Name: tableName(strings.Split(strings.Trim(path, "/"), "/"), system)}
	if system.Example == system.Scheme {
		name.Namespace = system.Scheme
	}
	return name
}

// tableName takes the steps of a path. A server's instance may come before the database.
func tableName(steps []string, system platform.Platform) string {
	var parts []string
	for i := 0; i < len(steps); i++ {
		if slices.Contains(levels, steps[0]) && len(steps)%2 == 0 {
			i++
		}
		part, err := url.PathUnescape(steps[i])
		if err != nil {
			part = steps[i]
		}
		parts = append(parts, spelled(part, system))
	}
	return strings.Join(parts[max(0, len(parts)-3):], ".")
}

// spelled marks a name as exact, unless it is in lower case: Purview lowers some, and Snowflake must still find them.
func spelled(name string, system platform.Platform) string {
	if system.Dialect == "" || name == strings.ToLower(name) && !strings.ContainsAny(name, `."`) {
		return name
	}
	return lineage.Exact(name)
}

// clusterName reads Atlas's own form, such as sales.orders@prod, where only the type tells the system.
func clusterName(qualified, typeName string, options source.Options) lineage.DatasetName {
	name, cluster := qualified, ""
	if at := strings.LastIndexByte(qualified, '@'); at >= 0 {
		name, cluster = qualified[:at], qualified[at+1:]
	}
	scheme, _, _ := strings.Cut(typeName, "_")
	system, given := platform.Of(scheme), platform.Of(options.Namespace)
	isTable := strings.Contains(typeName, "table") || strings.Contains(typeName, "view") || strings.HasSuffix(typeName, "column")
	switch {
	case options.Namespace != "" && (isTable && given.Dialect != "" && (system.Dialect == "" || system.Family() == given.Family()) || scheme == given.Scheme):
		return lineage.DatasetName{Namespace: options.Namespace, Name: name}
	case system.Family() == "":
		scheme = Kind
	}
	return lineage.DatasetName{Namespace: strings.TrimSuffix(scheme+"://"+cluster, "://"), Name: name}
}

// columnName splits a column's qualified name into its table's and its own.
func columnName(qualified string) (table, column string) {
	if table, rest, ok := strings.Cut(qualified, "#"); ok {
		return table, rest[strings.LastIndexAny(rest, "#/")+1:]
	}
	if table, column, ok := strings.Cut(qualified, "/columns/"); ok {
		return table, column
	}
	name, cluster, hasCluster := strings.Cut(qualified, "@")
	end := strings.LastIndexAny(name, "./")
	table = name[:max(end, 0)]
	if hasCluster {
		table += "@" + cluster
	}
	return table, name[end+1:]
}
