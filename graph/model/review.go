package model

import (
	"cmp"
	"context"

	"github.com/go-json-experiment/json/v1"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/review"
	"github.com/downwind-data/downwind/internal/change"
	"github.com/downwind-data/downwind/internal/change/formats"
	"github.com/downwind-data/downwind/internal/change/registry"
	"github.com/downwind-data/downwind/internal/lineage"
	"github.com/downwind-data/downwind/internal/lists"
	"github.com/downwind-data/downwind/internal/report"
	"github.com/downwind-data/downwind/internal/report/conv"
)

type ReviewInput struct {
	Namespace     string        `json:"namespace,omitempty"`
	SQL           *string       `json:"sql,omitempty"`
	Migration     []change.File `json:"migration,omitempty"`
	Base          []change.File `json:"base,omitempty"`
	Head          []change.File `json:"head,omitempty"`
	Subject       string        `json:"subject,omitempty"`
	Compatibility string        `json:"compatibility,omitempty"`
	Dataset       string        `json:"dataset,omitempty"`
	change.Set
	Updates []string        `json:"updates,omitempty"`
	Waivers []review.Waiver `json:"waivers,omitempty"`
}

type Review struct {
	*review.Review
	view    View
	request review.Request
}

func (Queries) Review(ctx context.Context, input ReviewInput, window *Window) (*Review, error) {
	v, err := viewOf(ctx).during(window)
	if err != nil {
		return nil, err
	}
	r := &Review{view: v, request: review.Request{Namespace: input.Namespace, Migration: input.Migration, Set: input.Set,
		Updates: input.Updates, Waivers: input.Waivers, NoticeDays: v.request.backend.NoticeDays()}}
	if input.SQL != nil {
		r.request.Migration = append(r.request.Migration, change.File{Name: "sql", Content: *input.SQL})
	}
	var topic *impact.Dataset
	if input.Subject != "" {
		if topic, err = input.takeSubject(v.graph); err != nil {
			return nil, err
		}
	}
	if input.Base != nil || input.Head != nil {
		compared, err := formats.Compare(ctx, input.Base, input.Head, change.Options{Namespace: input.Namespace,
			Compatibility: input.Compatibility, Dataset: input.Dataset, Now: v.request.now})
		if err != nil {
			return nil, badInput("%v", err)
		}
		for i, c := range compared.Changes {
			if topic != nil && c.Dataset == topic.Name {
				compared.Changes[i].Namespace = topic.Namespace
			}
		}
		r.request.Add(compared.Set)
	} else if r.request.Migration == nil && input.Changes == nil && input.Definitions == nil && input.Contracts == nil && input.Problems == nil && input.Upgrade == "" {
		return nil, badInput("there is nothing to review: give `sql`, `migration`, `changes`, or `base` and `head`")
	}
	r.Review, err = r.in(ctx, v)
	return r, err
}

// takeSubject fills in the base and the mode from a registry's subject, and gives its topic.
func (input *ReviewInput) takeSubject(g *impact.Graph) (*impact.Dataset, error) {
	key := lineage.SubjectProperty + input.Subject
	topics := lists.Filter(g.Datasets(input.Namespace), func(d *impact.Dataset) bool { return d.Properties[key] != "" })
	switch {
	case input.Base != nil:
		return nil, badInput("`subject` takes the place of `base`")
	case topics == nil:
		return nil, badInput("no schema_registry source has pulled the subject %q", input.Subject)
	case len(topics) > 1:
		return nil, badInput("the subject %q is in %s and in %s: give the namespace", input.Subject, topics[0].Namespace, topics[1].Namespace)
	}
	var subject registry.Subject
	err := json.Unmarshal([]byte(topics[0].Properties[key]), &subject)
	input.Base, input.Compatibility, input.Dataset = subject.Files(), cmp.Or(input.Compatibility, subject.Mode), cmp.Or(input.Dataset, topics[0].Name)
	return topics[0], err
}

func (r *Review) VersionBump() review.Bump { return r.Bump }

func (r *Review) Coverage() *report.Coverage { return newCoverage(r.Gaps) }

// in gives the review as of a view, since a cursor may pin another.
func (r *Review) in(ctx context.Context, v View) (*review.Review, error) {
	return once(v, question{"review", v, r}, func() (*review.Review, error) { return review.Run(ctx, v.graph, v.window, r.request) })
}

func (r *Review) findings(ctx context.Context, v View) ([]*review.Finding, error) {
	answer, err := r.in(ctx, v)
	return conv.Value(answer).Findings, err
}

func (r *Review) Findings(ctx context.Context, first *int, after *string) (*FindingConnection, error) {
	p, err := paginate(r.view, first, after, []any{"findings"}, func(v View) ([]*review.Finding, error) { return r.findings(ctx, v) })
	nodes := lists.Map(p.items, func(f *review.Finding) *Finding { return r.newFinding(p.View, f) })
	return &FindingConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}

func (r *Review) Finding(ctx context.Context, id string) (*Finding, error) {
	f, err := r.find(ctx, r.view, id)
	if f == nil {
		return nil, err
	}
	return r.newFinding(r.view, f), nil
}

func (r *Review) find(ctx context.Context, v View, id string) (*review.Finding, error) {
	all, err := r.findings(ctx, v)
	return lists.Find(all, func(f *review.Finding) bool { return f.ID == id }), err
}

type Finding struct {
	*review.Finding
	Code, Before, After string

	review *Review
	view   View
}

func (r *Review) newFinding(v View, f *review.Finding) *Finding {
	return &Finding{Finding: f, Code: string(f.Code), Before: f.From, After: f.To, review: r, view: v}
}

func (f *Finding) Affected(ctx context.Context, effect *review.Effect, first *int, after *string) (*AffectedConnection, error) {
	p, err := paginate(f.view, first, after, []any{"affected", f.ID, conv.Value(effect)}, func(v View) ([]review.Affected, error) {
		found, err := f.review.find(ctx, v, f.ID)
		if found == nil {
			return nil, cmp.Or[error](err, errCursorExpired)
		}
		return lists.Filter(found.Affected, func(a review.Affected) bool { return isOrAny(effect, a.Effect) }), nil
	})
	batches := map[*impact.Impact]*pathBatch{}
	nodes := lists.Map(p.items, func(a review.Affected) *Affected {
		batch := lists.Ensure(&batches, a.Answer(), func() *pathBatch { return &pathBatch{view: p.View, answer: a.Answer()} })
		if !a.Proposed() {
			batch.consumers = append(batch.consumers, a.Consumer)
		}
		return &Affected{Consumer: batch.newConsumer(a.Consumer), Effect: a.Effect, Reason: a.Reason, Certainty: certainty(a.Certain), Counts: a.Counts,
			Updated: a.Updated, BuiltBy: conv.Optional(a.BuiltBy)}
	})
	return &AffectedConnection{Nodes: nodes, TotalCount: p.total, PageInfo: p.info}, err
}
