package formats_test

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/contract"
	"github.com/downwind-data/downwind/internal/change/dbt"
	"github.com/downwind-data/downwind/internal/change/fields"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// noticed reports whether changing a leaf one way or the other gives a finding, or is refused.
func noticed(t *testing.T, document object, l leaf) bool {
	a, b := file(t, with(document, l.path, l.values[0])), file(t, with(document, l.path, l.values[1]))
	for range 2 {
		compared, err := formats.Compare(t.Context(), a, b, change.Options{Now: time.Now()})
		if err != nil {
			t.Fatalf("%s: %v", l.path, err)
		}
		if len(compared.Changes)+len(compared.Problems) > 0 {
			return true
		}
		a, b = b, a
	}
	return false
}

// The manifest has a resource of each type that holds data, named after its type.
func TestEachFieldOfAManifestIsComparedOrListed(t *testing.T) {
	t.Parallel()
	root := parse(t, read(t, testenv.Shared(t, "data", "dbt", "schemas", "manifest", "manifest_v12.json")))
	manifest := parse(t, read(t, "testdata/manifest.json"))
	if noticed(t, manifest, leaf{fields.Path{"docs"}, [2]any{nil, nil}}) {
		t.Fatal("the manifest differs from itself")
	}
	tried := 0
	try := func(l leaf, listed bool) {
		tried++
		if !listed && !noticed(t, manifest, l) {
			t.Errorf("%s gives no finding, and is not listed as harmless", l.path)
		}
	}
	sections := root["properties"].(object)
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		if section == "metadata" || fields.Listed(dbt.HarmlessSections, fields.Path{section}) {
			for _, l := range leavesOf(root, []object{sections[section].(object)}, fields.Path{section}) {
				try(l, fields.Listed(dbt.HarmlessSections, l.path))
			}
			continue
		}
		for _, resource := range alternatives(root, sections[section].(object)["additionalProperties"].(object)) {
			properties, _ := resource["properties"].(object)
			if properties == nil {
				continue
			}
			kind := typeOf(properties["resource_type"].(object))
			if kind == "function" && section == "nodes" {
				// It is the same schema as that of the section where dbt puts them.
				continue
			}
			for _, l := range leavesOf(root, []object{resource}, nil) {
				listed := fields.Listed(dbt.HarmlessTypes, fields.Path{kind}) || fields.Listed(dbt.HarmlessFields, l.path) ||
					kind != "model" && fields.Listed(dbt.HarmlessOutsideModels, l.path) || kind == "operation" && l.path[0] != "raw_code"
				if l.path[0] != "resource_type" {
					l.path = slices.Concat(fields.Path{section, kind + ".shop." + kind}, l.path)
					try(l, listed)
				}
			}
		}
	}
	t.Logf("%d fields", tried)
}

func typeOf(schema object) string {
	if choices, ok := schema["enum"].([]any); ok {
		return choices[0].(string)
	}
	return schema["const"].(string)
}

func TestEachFieldOfAContractIsComparedOrListed(t *testing.T) {
	t.Parallel()
	document := parse(t, read(t, "testdata/contract.json"))
	if noticed(t, document, leaf{fields.Path{"tags"}, [2]any{nil, nil}}) {
		t.Fatal("the contract differs from itself")
	}
	for _, version := range []string{"v3.0.2", "v3.1.0"} {
		root := parse(t, read(t, testenv.Shared(t, "data", "odcs", "schemas", "odcs-json-schema-"+version+".json")))
		leaves := leavesOf(root, []object{root}, nil)
		for _, l := range leaves {
			// A field of a part follows the step into the list that holds the part.
			listed := l.path[0] == "kind"
			for i := range l.path {
				startsPart := i == 0 || l.path[i-1] == item || l.path[i-1] == "items"
				listed = listed || startsPart && fields.Listed(contract.Harmless, l.path[i:])
			}
			if !listed && !noticed(t, document, l) {
				t.Errorf("%s: %s gives no finding, and is not listed as harmless", version, l.path)
			}
		}
		t.Logf("%s: %d fields", version, len(leaves))
	}
}

func TestAFieldThatNobodyThoughtOfGivesAFinding(t *testing.T) {
	t.Parallel()
	for name, paths := range map[string][]string{
		"manifest": {"later", "nodes/model.shop.model/later", "nodes/model.shop.model/config/later", "nodes/model.shop.model/columns/x/later",
			"sources/source.shop.source/later", "metrics/metric.shop.metric/later", "nodes/later.shop.later/later"},
		"contract": {"later", "servers/0/later", "roles/0/later", "slaProperties/0/later", "schema/0/later", "schema/0/properties/0/later",
			"schema/0/properties/0/items/later", "schema/0/properties/0/properties/0/later"},
	} {
		document := parse(t, read(t, "testdata/"+name+".json"))
		for _, path := range paths {
			if !noticed(t, document, leaf{strings.Split(path, "/"), [2]any{"alpha", "beta"}}) {
				t.Errorf("%s: %s gives no finding", name, path)
			}
		}
	}
}

func TestHarmlessFieldsAreDocumented(t *testing.T) {
	t.Parallel()
	path := filepath.Join(testenv.Root(t), "docs", "reference", "harmless.md")
	page := read(t, path)
	for _, rows := range [][]fields.Harmless{dbt.HarmlessSections, dbt.HarmlessTypes, dbt.HarmlessFields, dbt.HarmlessOutsideModels, contract.Harmless} {
		for _, row := range rows {
			if line := "| `" + strings.Join(strings.Fields(string(row.Fields)), "`, `") + "` | " + row.Why + " |"; !strings.Contains(page, line) {
				t.Errorf("%s lacks:\n%s", path, line)
			}
		}
	}
}
