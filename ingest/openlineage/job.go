package openlineage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
)

type jobTypeFacet struct{ Integration, JobType, ProcessingType string }

type parentFacet struct {
	Run struct{ RunID string }
	Job reference
}

func (p *parser) jobContent(run *lineage.Run) lineage.Content {
	jobType, _ := facet[jobTypeFacet](p, p.Job.Facets, "jobType")
	p.tool = p.toolOf(jobType)
	job := &lineage.Consumer{ConsumerName: p.Job.job(), Kind: lineage.KindJob, Tool: p.tool}
	parent := p.parent()
	if p.isStatementOfNode(parent) {
		// The model, which declares the datasets, has to account for the statement.
		job.ConsumerName, run.ID, run.State = parent.Job.job(), parent.Run.RunID, lineage.RunOther
		return lineage.Content{Consumer: job}
	}
	if parent.Job.isNamed() && parent.Job != p.Job.reference {
		job.Parent = new(parent.Job.job())
	}
	switch p.tool {
	case "dbt":
		p.identifyNode(job, jobType.JobType)
	case "airflow":
		if strings.EqualFold(jobType.JobType, "TASK") || (jobType.JobType == "" && strings.Contains(job.Name, ".")) {
			job.Keys = []string{job.Name}
		}
	}
	p.describeJob(job, jobType)
	p.connect(job)
	p.addQuery(job, run)
	job.Incomplete = p.incomplete || p.extractionFailed()
	return lineage.Content{Consumer: job, Datasets: p.described()}
}

var producerTool = regexp.MustCompile(`(?i)\b(dbt|airflow|spark|flink|hive|trino|dagster)\b`)

func (p *parser) toolOf(jobType jobTypeFacet) string {
	if jobType.Integration != "" {
		return strings.ToLower(jobType.Integration)
	}
	producer, _ := p.Producer.(string)
	if names := producerTool.FindAllString(producer, -1); names != nil {
		return strings.ToLower(names[len(names)-1])
	}
	run := p.runFacets()
	switch {
	case run.Exact("dbt_version") != nil, run.Exact("dbt_run") != nil, p.Job.Facets.Exact("dbt_node") != nil:
		return "dbt"
	case run.Exact("airflow") != nil:
		return "airflow"
	}
	return ""
}

func (p *parser) parent() parentFacet {
	parent, state := facet[parentFacet](p, p.runFacets(), "parent")
	if state != present {
		parent, _ = facet[parentFacet](p, p.runFacets(), "parentRun")
	}
	return parent
}

func (p *parser) describeJob(job *lineage.Consumer, jobType jobTypeFacet) {
	job.Owners = p.owners(p.Job.Facets, &job.Cleared)
	job.Tier = cmp.Or(p.tier(p.Job.Facets), p.tier(p.runFacets()))
	location, _ := facet[struct{ URL string }](p, p.Job.Facets, "sourceCodeLocation")
	job.URL = secrets.StripLink(location.URL)
	if jobType.ProcessingType != "" {
		job.Properties = map[string]string{"processingType": strings.ToUpper(jobType.ProcessingType)}
	}
}

func (p *parser) connect(job *lineage.Consumer) {
	listings := map[lineage.DatasetName][]entity{}
	for _, input := range p.Inputs {
		job.Inputs = append(job.Inputs, lineage.Input{DatasetName: p.describe(input).DatasetName})
		if job.Upkeep {
			p.tested(&job.Inputs[len(job.Inputs)-1], input)
		}
	}
	for _, output := range p.Outputs {
		name := p.describe(output).DatasetName
		listings[name] = append(listings[name], output)
	}
	// Lineage comes second, since it needs every dataset's spelling and columns.
	for _, input := range p.Inputs {
		if listings[input.dataset()] == nil {
			p.describeLineage(input)
		}
	}
	for _, dataset := range p.listed.All {
		if listed := listings[dataset.DatasetName]; listed != nil && dataset.Change != lineage.ChangeDrop {
			job.Outputs = append(job.Outputs, lineage.Output{DatasetName: dataset.DatasetName, Lineage: p.ownLineage(listed...)})
		}
	}
	p.applyExplicit(job)
	job.Inputs = mergeInputs(job.Inputs)
	slices.SortFunc(job.Outputs, func(a, b lineage.Output) int { return compareNames(a.DatasetName, b.DatasetName) })
}

func (p *parser) extractionFailed() bool {
	extraction, state := facet[struct {
		FailedTasks *int
		Errors      []any
	}](p, p.runFacets(), "extractionError")
	noneFailed := extraction.FailedTasks != nil && *extraction.FailedTasks == 0 && len(extraction.Errors) == 0
	return state == unreadable || (state == present && !noneFailed)
}
