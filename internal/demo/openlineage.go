package demo

import (
	"io"
	"maps"
	"time"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/internal/lists"
)

const producer = "https://airflow.example.com"

func facet(name, version string, members document) document {
	f := document{"_producer": producer, "_schemaURL": "https://openlineage.io/spec/facets/" + version + "/" + name + "Facet.json"}
	maps.Copy(f, members)
	return f
}

// writeEvents writes a START and a COMPLETE for each run. Only the second knows what was run.
func (h *history) writeEvents(w io.Writer) error {
	encoder := json.NewEncoder(w)
	for _, run := range h.runs {
		start, complete := h.event(run, "START", run.statement.start), h.event(run, "COMPLETE", run.statement.end)
		complete["run"] = document{"runId": run.id, "facets": document{
			"externalQuery": facet("ExternalQueryRun", "1-0-2", document{"externalQueryId": run.statement.id, "source": h.plan.Namespace}),
		}}
		complete["inputs"], complete["outputs"] = lists.Map(run.job.table.query.tables, h.datasetName), []document{h.output(run.job.table)}
		for _, event := range []document{start, complete} {
			if err := encoder.Encode(event); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *history) event(run jobRun, state string, at time.Time) document {
	return document{
		"eventType": state,
		"eventTime": at.Format(time.RFC3339Nano),
		"producer":  producer,
		"schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
		"run":       document{"runId": run.id},
		"job": document{"namespace": "airflow", "name": run.job.Name, "facets": document{
			"jobType":   facet("JobTypeJob", "2-0-3", document{"processingType": "BATCH", "integration": "AIRFLOW", "jobType": "TASK"}),
			"ownership": facet("OwnershipJob", "1-0-1", document{"owners": []document{{"name": h.plan.Groups[run.job.Group]}}}),
		}},
	}
}

func (h *history) datasetName(t *table) document {
	return document{"namespace": h.plan.Namespace, "name": t.fullName()}
}

// output states column lineage as Airflow does: values only, with no word of filters.
func (h *history) output(t *table) document {
	var schema []document
	fields := document{}
	for _, output := range t.query.outputs {
		sources := lists.Map(output.sources, func(c column) document {
			return document{"namespace": h.plan.Namespace, "name": c.table.fullName(), "field": c.name}
		})
		schema, fields[output.name] = append(schema, document{"name": output.name}), document{"inputFields": sources}
	}
	dataset := h.datasetName(t)
	dataset["facets"] = document{
		"schema":        facet("SchemaDataset", "1-1-1", document{"fields": schema}),
		"columnLineage": facet("ColumnLineageDataset", "1-2-0", document{"fields": fields}),
	}
	return dataset
}
