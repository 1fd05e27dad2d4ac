// Package review says who a change hurts, and how.
//
// Each change starts signals on its dataset: a column is missing, rows repeat, values move. A signal is
// put to each dependent of that dataset, whose SQL decides its effect and what signals it passes on.
package review

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/downwind-data/downwind/impact"
	"github.com/downwind-data/downwind/impact/deprecation"
	"github.com/downwind-data/downwind/internal/change"
)

// Request is a proposal, and the policy to judge it by.
type Request struct {
	Namespace string
	// Migration is DDL, to be run in order.
	Migration []change.File
	change.Set
	Waivers []Waiver
	// NoticeDays is the notice that a contract needs. With 0 it is DefaultNoticeDays.
	NoticeDays int
}

// DefaultNoticeDays is the notice needed where the configuration names none.
const DefaultNoticeDays = 30

// Outcome is the judgement on a finding, or on them all.
type Outcome string

// The outcomes, as the API spells them.
const (
	Safe        Outcome = "SAFE"
	Unknown     Outcome = "UNKNOWN"
	NeedsReview Outcome = "NEEDS_REVIEW"
	Breaking    Outcome = "BREAKING"
)

func (o Outcome) rank() int { return slices.Index([]Outcome{Safe, Unknown, NeedsReview, Breaking}, o) }

func worse(a, b Outcome) Outcome {
	if b.rank() > a.rank() {
		return b
	}
	return a
}

// Effect is what a change does to a consumer.
type Effect string

// The effects, as the API spells them.
const (
	Unaffected      Effect = "UNAFFECTED"
	UnknownEffect   Effect = "UNKNOWN"
	MayChange       Effect = "MAY_CHANGE"
	ChangesSilently Effect = "CHANGES_SILENTLY"
	GoesStale       Effect = "GOES_STALE"
	Fails           Effect = "FAILS"
)

var effects = []Effect{Unaffected, UnknownEffect, MayChange, ChangesSilently, GoesStale, Fails}

func (e Effect) rank() int { return slices.Index(effects, e) }

// Bump is a step of a semantic version.
type Bump string

// The bumps, as the API spells them.
const (
	Patch Bump = "PATCH"
	Minor Bump = "MINOR"
	Major Bump = "MAJOR"
)

// Review is the answer.
type Review struct {
	Outcome Outcome
	// FailsGate is set when a finding that is not waived fails the default gate.
	FailsGate bool
	// Understood is unset when a finding that is not waived stands for something unread or unknown.
	Understood bool
	// Bump is empty when the change could not be classified.
	Bump    Bump
	Upgrade change.Upgrade
	// Findings are worst first.
	Findings []*Finding
	Gaps     []impact.Gap
}

// Finding is one change, or one fault of the proposal as a whole.
type Finding struct {
	change.Change
	// ID is the same for the same change, wherever it is written.
	ID      string
	Message string
	// Outcome and FailsGate are what they would be with no waiver.
	Outcome   Outcome
	FailsGate bool
	// Advice is the safe path, or the test that would catch the harm.
	Advice []string
	Waiver *Waiver
	// Affected is worst first.
	Affected []Affected

	dataset *impact.Dataset
	column  *impact.Column
	retirement
}

// Affected is what a finding does to one consumer.
type Affected struct {
	*impact.Consumer
	Effect Effect
	Reason string
	// Certain is set when the evidence settles that the change reaches it.
	Certain bool
	// Counts is unset for upkeep, which never decides an outcome. A production loader that breaks does count.
	Counts bool
}

// reviewer holds what the findings of one review share.
type reviewer struct {
	Request
	ctx    context.Context
	g      *impact.Graph
	window impact.Window
	review *Review

	impacts      map[impact.Place]*survey
	dependents   map[*impact.Dataset][]*dependent
	proposal     proposal
	texts        texts
	deprecations *deprecation.Book
}

// Run reviews a proposal. For a stated change to something that is not known, the error is an *impact.NameError,
// and for a request that makes no sense an *InputError.
func Run(ctx context.Context, g *impact.Graph, window impact.Window, request Request) (*Review, error) {
	r := &reviewer{Request: request, ctx: ctx, g: g, window: window, review: &Review{},
		impacts: map[impact.Place]*survey{}, dependents: map[*impact.Dataset][]*dependent{}, texts: newTexts(g)}
	var err error
	if r.deprecations, err = deprecation.Open(g, window.Now); err != nil {
		return nil, err
	}
	r.Set = change.Set{}
	r.Add(request.Set)
	if r.Migration != nil {
		migrated, err := r.migrate()
		if err != nil {
			return nil, err
		}
		r.Add(migrated)
	}
	for _, c := range r.Changes {
		f, err := r.newFinding(c)
		if err != nil {
			return nil, err
		}
		if f != nil && !slices.ContainsFunc(r.review.Findings, func(other *Finding) bool { return other.ID == f.ID }) {
			r.review.Findings = append(r.review.Findings, f)
		}
	}
	r.propose()
	for _, f := range r.review.Findings {
		if err := r.assess(f); err != nil {
			return nil, err
		}
	}
	r.conclude()
	return r.review, nil
}

// InputError is a request that cannot be reviewed.
type InputError struct{ Message string }

func (e *InputError) Error() string { return e.Message }

func (r *reviewer) conclude() {
	review := r.review
	review.Bump, review.Upgrade = Patch, change.AnyOrder
	classified := r.Problems == nil
	for _, f := range review.Findings {
		traits := traitsOf(f.Code)
		if review.Bump != Major && traits.bump != Patch {
			review.Bump = cmp.Or(traits.bump, review.Bump)
		}
		classified = classified && traits.bump != ""
		if review.Upgrade = review.Upgrade.With(traits.upgrade); f.Outcome == Breaking && traits.upgrade == change.AnyOrder {
			review.Upgrade = review.Upgrade.With(change.ConsumersFirst)
		}
	}
	if review.Upgrade = cmp.Or(r.Upgrade, review.Upgrade); !classified && review.Bump != Major {
		review.Bump = ""
	}
	review.Findings = append(review.Findings, r.contractFindings()...)
	for _, p := range r.Problems {
		review.Findings = append(review.Findings, &Finding{Change: change.Change{Code: p.Code, File: p.File, Line: p.Line},
			ID: change.Digest(string(p.Code), p.Message, p.Digest), Message: p.Message, Outcome: Unknown})
	}

	review.Outcome, review.Understood = Safe, true
	for _, f := range review.Findings {
		if r.waive(f); f.Waiver == nil {
			review.Outcome, review.FailsGate = worse(review.Outcome, f.Outcome), review.FailsGate || f.FailsGate
			review.Understood = review.Understood && f.Code != change.NotUnderstood && f.Code != change.UnknownName
		}
	}
	slices.SortStableFunc(review.Findings, func(a, b *Finding) int {
		return cmp.Or(falseFirst(a.Waiver != nil, b.Waiver != nil), b.Outcome.rank()-a.Outcome.rank(), falseFirst(b.FailsGate, a.FailsGate),
			falseFirst(a.Kind == "", b.Kind == ""), strings.Compare(a.Dataset, b.Dataset))
	})
	r.completeGaps()
	slices.SortStableFunc(review.Gaps, func(a, b impact.Gap) int { return falseFirst(Blocking(b.Code), Blocking(a.Code)) })
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}
