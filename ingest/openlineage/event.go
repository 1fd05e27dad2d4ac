// Package openlineage reads OpenLineage run, job and dataset events.
//
// It reports what one event says. The events of a run are added up when lineage is derived.
package openlineage

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/downwind-data/downwind/ingest/timestamp"
	"github.com/downwind-data/downwind/internal/lineage"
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

// entity is a job or a dataset.
type entity struct {
	reference
	Facets facets `json:"facets"`
}

// parser holds what is learned while one event is read.
type parser struct {
	// zone is that of a time which has none. Nil stands for UTC.
	zone *time.Location

	event
	at   time.Time
	tool string
	// listed holds the event's datasets in order, with the repeats of each merged.
	listed []*lineage.Dataset
	byName map[lineage.DatasetName]*lineage.Dataset
	// unread names the facets that could not be read.
	unread     []string
	incomplete bool
	others     []lineage.Fact
}

func (p *parser) parse(text []byte) ([]lineage.Fact, error) {
	if err := decodeEvent(text, &p.event); err != nil {
		return nil, explain(err)
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	var err error
	if p.at, err = eventTime(p.Time, p.zone); err != nil {
		return nil, err
	}
	declaration := &lineage.Declaration{Source: Kind, At: p.at}
	if p.Job == nil {
		p.describe(*p.Dataset)
		p.describeOrigin(*p.Dataset)
		declaration.Content.Datasets = []lineage.Dataset{*p.listed[0]}
	} else {
		if declaration.Run, err = p.run(); err != nil {
			return nil, err
		}
		declaration.Content = p.jobContent(declaration.Run)
	}
	return append([]lineage.Fact{declaration}, p.others...), nil
}

// explain rewords a decoder's error, which may quote the text and names Go types.
func explain(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return errors.New("an event must be a JSON object")
		}
		kind, _, _ := strings.Cut(wrong.Value, " ")
		return fmt.Errorf("%s cannot be a JSON %s", strings.ReplaceAll(wrong.Field, ".reference", ""), kind)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the event is not valid JSON at byte %d", syntax.Offset)
	}
	return errors.New("the event is not valid JSON")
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
	for i, input := range p.Inputs {
		if err := input.validate(fmt.Sprintf("inputs[%d]", i)); err != nil {
			return err
		}
	}
	for i, output := range p.Outputs {
		if err := output.validate(fmt.Sprintf("outputs[%d]", i)); err != nil {
			return err
		}
	}
	return p.Job.validate("job")
}

func eventTime(text string, zone *time.Location) (time.Time, error) {
	// Java appends the zone's name in brackets.
	text, _, _ = strings.Cut(text, "[")
	times := timestamp.Parser{Zone: zone}
	at, err := times.Parse(text)
	if err != nil || at.IsZero() {
		return at, errors.New("eventTime is not an RFC 3339 time such as 2026-01-31T09:30:00Z")
	}
	return at, nil
}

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
	if query, state := facet[externalQueryFacet](p, p.Run.Facets, "externalQuery"); state == present && query.ID != "" {
		run.QueryID, run.QuerySource = query.ID, withoutCredentials(query.Source)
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
