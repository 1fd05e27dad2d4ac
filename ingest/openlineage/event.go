// Package openlineage reads OpenLineage run, job and dataset events.
//
// It reports what one event says. The events of a run are added up when lineage is derived.
package openlineage

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/jsonstream"
	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lineage/secrets"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/platform"
)

// Kind names the file format, and the source of every declaration.
const Kind = "openlineage"

// Parse reads one event. The first fact is the event's own declaration. Any others are about the
// jobs and dashboards that it mentions. A time with no zone is taken as UTC.
func Parse(event []byte) ([]lineage.Fact, error) {
	var p parser
	return p.parse(event)
}

type event struct {
	Time string `json:"eventTime"`
	Type string `json:"eventType"`
	// Producer should be a URI, and is only a hint.
	Producer any `json:"producer"`
	Run      *struct {
		ID     string `json:"runId"`
		Facets facets `json:"facets"`
	} `json:"run"`
	Job     *entity  `json:"job"`
	Inputs  []entity `json:"inputs"`
	Outputs []entity `json:"outputs"`
	Dataset *entity  `json:"dataset"`
}

type entity struct {
	reference
	Facets      facets `json:"facets"`
	InputFacets facets `json:"inputFacets"`
}

type parser struct {
	// times has the zone of a time which has none, and notes whether the event's was such.
	times timestamp.Parser

	event
	at   time.Time
	tool string
	// listed holds the event's datasets in order, with the repeats of each merged.
	listed lists.Ordered[lineage.DatasetName, *lineage.Dataset]
	// unread names the facets that could not be read.
	unread     []string
	incomplete bool
	others     []lineage.Fact
}

func (p *parser) parse(text []byte) ([]lineage.Fact, error) {
	if err := jsonstream.Unmarshal(text, &p.event); err != nil {
		return nil, explain(err)
	}
	err := p.validate()
	if err != nil {
		return nil, err
	}
	// Java appends the zone's name in brackets.
	written, _, _ := strings.Cut(p.Time, "[")
	if p.at, err = p.times.Parse(written); err != nil || p.at.IsZero() {
		return nil, errors.New("eventTime is not an RFC 3339 time such as 2026-01-31T09:30:00Z")
	}
	declaration := &lineage.Declaration{Source: Kind, At: p.at}
	if p.Job == nil {
		p.describe(*p.Dataset)
		p.describeLineage(*p.Dataset)
		declaration.Content.Datasets = []lineage.Dataset{*p.listed.All[0]}
	} else {
		if declaration.Run, err = p.run(); err != nil {
			return nil, err
		}
		declaration.Content = p.jobContent(declaration.Run)
	}
	return append([]lineage.Fact{declaration}, p.others...), nil
}

func explain(err error) error {
	switch wrong, ok := errors.AsType[*jsonstream.TypeError](err); {
	case !ok:
		return fmt.Errorf("the event is %w", err)
	case wrong.Path == "":
		return errors.New("an event must be a JSON object")
	}
	return err
}

func (p *parser) validate() error {
	switch {
	case p.Job == nil && p.Run != nil:
		return errors.New("the event has a run and no job")
	case p.Job == nil && p.Dataset == nil:
		return errors.New("the event has neither a job nor a dataset")
	case p.Time == "":
		return errors.New("the event has no eventTime")
	case p.Job == nil:
		return p.Dataset.validate("dataset")
	case p.Run != nil && p.Run.ID == "":
		return errors.New("run has no runId")
	}
	incomplete := func(e entity) bool { return !e.isNamed() }
	if i := slices.IndexFunc(p.Inputs, incomplete); i >= 0 {
		return p.Inputs[i].validate(fmt.Sprintf("inputs[%d]", i))
	}
	if i := slices.IndexFunc(p.Outputs, incomplete); i >= 0 {
		return p.Outputs[i].validate(fmt.Sprintf("outputs[%d]", i))
	}
	return p.Job.validate("job")
}

// bigQueryJob matches PROJECT:LOCATION.JOB and its like, of which the logs have only the last part.
var bigQueryJob = regexp.MustCompile(`^.+[:./]([\w-]+)$`)

func (p *parser) run() (*lineage.Run, error) {
	if p.Run == nil {
		return nil, nil
	}
	run := &lineage.Run{ID: p.Run.ID, State: lineage.RunState(strings.ToUpper(p.Type))}
	switch run.State {
	case "":
		run.State = lineage.RunOther
	case lineage.RunStart, lineage.RunRunning, lineage.RunComplete, lineage.RunAbort, lineage.RunFail, lineage.RunOther:
	default:
		return nil, errors.New("eventType must be START, RUNNING, COMPLETE, ABORT, FAIL or OTHER")
	}
	query, _ := facet[struct{ ExternalQueryID, Source string }](p, p.Run.Facets, "externalQuery")
	if query.ExternalQueryID != "" {
		run.QueryID, run.QuerySource = query.ExternalQueryID, secrets.Strip(query.Source)
		if platform.Of(query.Source).Dialect == "bigquery" {
			run.QueryID = bigQueryJob.ReplaceAllString(run.QueryID, "$1")
		}
	}
	return run, nil
}

func (p *parser) runFacets() facets {
	if p.Run == nil {
		return nil
	}
	return p.Run.Facets
}

// mention reports a consumer that the event speaks of and does not belong to.
func (p *parser) mention(consumer *lineage.Consumer, runID string) {
	declaration := &lineage.Declaration{Source: Kind, At: p.at, Content: lineage.Content{Consumer: consumer}}
	if runID != "" {
		declaration.Run = &lineage.Run{ID: runID, State: lineage.RunOther}
	}
	p.others = append(p.others, declaration)
}
