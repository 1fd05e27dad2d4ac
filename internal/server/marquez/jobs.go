package marquez

import (
	"net/http"
	"slices"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/internal/report/conv"
)

// nullTimes has the keys whose values Marquez keeps and Downwind does not. They are always null.
type nullTimes struct {
	CreatedAt *string `json:"createdAt"`
	UpdatedAt *string `json:"updatedAt"`
}

type datasetData struct {
	ID name `json:"id"`
	name
	nullTimes
	Type               string   `json:"type"`
	PhysicalName       string   `json:"physicalName"`
	SourceName         string   `json:"sourceName"`
	Fields             []field  `json:"fields"`
	Tags               []string `json:"tags"`
	Description        *string  `json:"description"`
	LastModifiedAt     *string  `json:"lastModifiedAt"`
	LastLifecycleState *string  `json:"lastLifecycleState"`
}

type field struct {
	Name        string   `json:"name"`
	Type        *string  `json:"type"`
	Tags        []string `json:"tags"`
	Description *string  `json:"description"`
}

type jobData struct {
	ID name `json:"id"`
	name
	nullTimes
	Type          string    `json:"type"`
	SimpleName    string    `json:"simpleName"`
	Inputs        []name    `json:"inputs"`
	Outputs       []name    `json:"outputs"`
	Location      *string   `json:"location"`
	ParentJobName *string   `json:"parentJobName"`
	Description   *string   `json:"description"`
	LatestRun     *struct{} `json:"latestRun"`
}

// jobLineage joins any jobs that share a dataset, depth times over, as Marquez does. From a dataset
// it starts with the jobs that write it, or if there is none, with those that read it.
func (q *question) jobLineage() *refusal {
	if q.origin.Place.Column != nil {
		return refuse(http.StatusBadRequest, "nodeId must be a dataset or a job; /api/v1/column-lineage takes a field")
	}
	flows, start := q.g.JobFlows(q.at), q.origin.Place.Dataset
	touching := map[*impact.Dataset][]*impact.JobFlow{}
	var level []*impact.JobFlow
	for i := range flows {
		flow := &flows[i]
		for _, d := range slices.Concat(flow.Inputs, flow.Outputs) {
			touching[d] = append(touching[d], flow)
		}
		if flow.Job == q.origin.Workload || slices.Contains(flow.Outputs, start) {
			level = append(level, flow)
		}
	}
	if start != nil {
		q.datasetNode(start)
		if len(level) == 0 {
			level = touching[start]
		}
	}
	added := map[*impact.JobFlow]bool{}
	for depth := 0; depth <= q.depth && len(level) > 0; depth++ {
		var next []*impact.JobFlow
		for _, flow := range level {
			if added[flow] {
				continue
			}
			added[flow] = true
			q.addJob(flow)
			for _, d := range slices.Concat(flow.Inputs, flow.Outputs) {
				next = append(next, touching[d]...)
				delete(touching, d)
			}
		}
		level = next
	}
	if slices.ContainsFunc(level, func(flow *impact.JobFlow) bool { return !added[flow] }) {
		q.warnings = append(q.warnings, "More jobs lie beyond this depth.")
	}
	return nil
}

func (q *question) addJob(flow *impact.JobFlow) {
	id := name{flow.Job.Namespace, flow.Job.Name}
	data := &jobData{ID: id, name: id, Type: "BATCH", SimpleName: id.Name, Location: conv.Optional(flow.Job.URL), Inputs: []name{}, Outputs: []name{}}
	job := q.add(id.nodeID("job"), "JOB", func() any { return data })
	join := func(from, to *node) {
		from.OutEdges, to.InEdges = append(from.OutEdges, edge{from.ID, to.ID}), append(to.InEdges, edge{from.ID, to.ID})
	}
	for _, d := range flow.Inputs {
		data.Inputs = append(data.Inputs, q.datasetName(d))
		join(q.datasetNode(d), job)
	}
	for _, d := range flow.Outputs {
		data.Outputs = append(data.Outputs, q.datasetName(d))
		join(job, q.datasetNode(d))
	}
}

func (q *question) datasetNode(d *impact.Dataset) *node {
	id := q.datasetName(d)
	return q.add(id.nodeID("dataset"), "DATASET", func() any {
		data := datasetData{ID: id, name: id, Type: "DB_TABLE", PhysicalName: id.Name, SourceName: id.Namespace,
			Fields: []field{}, Tags: []string{}, Description: conv.Optional(d.Description)}
		if d.Dropped {
			data.LastLifecycleState = new("DROP")
		}
		for _, c := range d.Columns {
			if !c.Dropped {
				data.Fields = append(data.Fields, field{c.Name, conv.Optional(c.Type), []string{}, conv.Optional(c.Description)})
			}
		}
		return data
	})
}
