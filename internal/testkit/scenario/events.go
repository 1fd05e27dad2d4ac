package scenario

import (
	"cmp"
	"maps"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/downwind-data/downwind/ingest"
	"github.com/downwind-data/downwind/internal/testkit/testenv"
)

// event is the short form of an OpenLineage event. A dataset is "NAME" in the current warehouse or
// "NAMESPACE NAME", and may end in its schema, as in "shop.raw.orders(id, amount)".
type event struct {
	At  string `yaml:"at"`
	Job string `yaml:"job"`
	// Run is by default one of its own, and Type COMPLETE.
	Run     string   `yaml:"run"`
	Type    string   `yaml:"type"`
	Inputs  []string `yaml:"inputs"`
	Outputs []string `yaml:"outputs"`
	// Columns gives the first output's column lineage, each source as "DATASET.COLUMN" with an optional
	// ":SUBTYPE". Rows are its whole-dataset sources. With Plain there are no transformations, as dbt sends it.
	Columns map[string][]string `yaml:"columns"`
	Rows    []string            `yaml:"rows"`
	Plain   bool                `yaml:"plain"`
	SQL     string              `yaml:"sql"`
	QueryID string              `yaml:"query_id"`
	// Facets are added to the first output's, and JobFacets to the job's.
	Facets    object `yaml:"facets"`
	JobFacets object `yaml:"job_facets"`
}

func eventRecords(t testing.TB, body, namespace string) []Record {
	var events []event
	decoder := yaml.NewDecoder(strings.NewReader(body))
	decoder.KnownFields(true)
	testenv.Check(t, decoder.Decode(&events))
	var records []Record
	for _, e := range repeatEvents(t, events) {
		jobFacets, runFacets := object{}, object{}
		maps.Copy(jobFacets, e.JobFacets)
		if e.SQL != "" {
			jobFacets["sql"] = object{"query": e.SQL}
		}
		if e.QueryID != "" {
			runFacets["externalQuery"] = object{"externalQueryId": e.QueryID, "source": namespace}
		}
		outputs := datasets(e.Outputs, namespace)
		if len(outputs) > 0 {
			facets := outputs[0]["facets"].(object)
			maps.Copy(facets, e.Facets)
			if e.Columns != nil {
				facets["columnLineage"] = e.columnLineage(namespace)
			}
		}
		text := jsonLine(t, object{
			"eventType": cmp.Or(e.Type, "COMPLETE"), "eventTime": parseTime(t, e.At), "producer": "https://example.com",
			"run": object{"runId": cmp.Or(e.Run, e.Job+"@"+e.At), "facets": runFacets},
			"job": object{"namespace": "jobs", "name": e.Job, "facets": jobFacets}, "inputs": datasets(e.Inputs, namespace), "outputs": outputs,
		})
		records = append(records, Record{Name: "events", Text: text, Request: ingest.Request{Kind: "openlineage"}, Line: true})
	}
	return records
}

func dataset(name, namespace string) object {
	if other, rest, ok := strings.Cut(name, " "); ok {
		namespace, name = other, rest
	}
	return object{"namespace": namespace, "name": name}
}

func datasets(names []string, namespace string) []object {
	all := []object{}
	for _, text := range names {
		name, schema, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
		var fields []object
		for field := range strings.FieldsSeq(strings.ReplaceAll(schema, ",", " ")) {
			fields = append(fields, object{"name": field})
		}
		d := dataset(name, namespace)
		d["facets"] = object{}
		if fields != nil {
			d["facets"] = object{"schema": object{"fields": fields}}
		}
		all = append(all, d)
	}
	return all
}

func (e event) columnLineage(namespace string) object {
	sources := func(texts []string, subtype string) []object {
		all := []object{}
		for _, text := range texts {
			dot := strings.LastIndexByte(text, '.')
			column, stated, _ := strings.Cut(text[dot+1:], ":")
			source, kind := dataset(text[:dot], namespace), "INDIRECT"
			if stated = cmp.Or(stated, subtype); stated == "IDENTITY" || stated == "AGGREGATION" {
				kind = "DIRECT"
			}
			source["field"] = column
			if !e.Plain {
				source["transformations"] = []object{{"type": kind, "subtype": stated}}
			}
			all = append(all, source)
		}
		return all
	}
	fields := object{}
	for name, from := range e.Columns {
		fields[name] = object{"inputFields": sources(from, "IDENTITY")}
	}
	facet := object{"fields": fields}
	if len(e.Rows) > 0 {
		facet["dataset"] = sources(e.Rows, "FILTER")
	}
	return facet
}
